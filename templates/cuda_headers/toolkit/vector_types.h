// CUDA's vector types, with its sizes and alignments.
#pragma once

#define TRANSPILE_MAKE static inline __host__ __device__ constexpr
#define TRANSPILE_VECTORS(name, T) \
    struct name##1 { T x; }; \
    struct __attribute__((aligned(2 * sizeof(T)))) name##2 { T x, y; }; \
    struct name##3 { T x, y, z; }; \
    struct __attribute__((aligned(sizeof(T) < 4 ? 4 * sizeof(T) : 16))) name##4 { T x, y, z, w; }; \
    TRANSPILE_MAKE name##1 make_##name##1(T x) { return {x}; } \
    TRANSPILE_MAKE name##2 make_##name##2(T x, T y) { return {x, y}; } \
    TRANSPILE_MAKE name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
    TRANSPILE_MAKE name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

TRANSPILE_VECTORS(char, signed char)
TRANSPILE_VECTORS(uchar, unsigned char)
TRANSPILE_VECTORS(short, short)
TRANSPILE_VECTORS(ushort, unsigned short)
TRANSPILE_VECTORS(int, int)
TRANSPILE_VECTORS(uint, unsigned int)
TRANSPILE_VECTORS(long, long)
TRANSPILE_VECTORS(ulong, unsigned long)
TRANSPILE_VECTORS(longlong, long long)
TRANSPILE_VECTORS(ulonglong, unsigned long long)
TRANSPILE_VECTORS(float, float)
TRANSPILE_VECTORS(double, double)
#undef TRANSPILE_VECTORS
#undef TRANSPILE_MAKE

struct dim3 {
    unsigned int x, y, z;
    __host__ __device__ constexpr dim3(unsigned int x = 1, unsigned int y = 1, unsigned int z = 1) : x(x), y(y), z(z) {}
    __host__ __device__ constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    __host__ __device__ constexpr operator uint3() const { return {x, y, z}; }
};
