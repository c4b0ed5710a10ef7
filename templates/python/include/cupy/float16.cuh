// CuPy's `float16`: storage in half precision, and arithmetic in single.
#pragma once
#include <cuda_fp16.h>

struct float16 {
    __half bits;

    float16() = default;
    __device__ float16(float value) : bits(__float2half(value)) {}
    __device__ explicit float16(double value) : bits(__double2half(value)) {}
    template <typename T> __device__ explicit float16(T value) : bits(__float2half(float(value))) {}
    __device__ operator float() const { return __half2float(bits); }
    template <typename T> __device__ float16& operator=(const T& value) {
        bits = float16(value).bits;
        return *this;
    }
    __device__ unsigned short to_bits() const { return __half_as_ushort(bits); }
    __device__ static float16 from_bits(unsigned short value) {
        float16 result;
        result.bits = __ushort_as_half(value);
        return result;
    }

    template <typename T> __device__ float16& operator+=(const T& other) { return *this = float16(*this + other); }
    template <typename T> __device__ float16& operator-=(const T& other) { return *this = float16(*this - other); }
    template <typename T> __device__ float16& operator*=(const T& other) { return *this = float16(*this * other); }
    template <typename T> __device__ float16& operator/=(const T& other) { return *this = float16(*this / other); }
};

__device__ inline float16 min(float16 x, float16 y) { return fminf(x, y); }
__device__ inline float16 max(float16 x, float16 y) { return fmaxf(x, y); }
__device__ inline float16 fmin(float16 x, float16 y) { return fminf(x, y); }
__device__ inline float16 fmax(float16 x, float16 y) { return fmaxf(x, y); }
__device__ inline float16 copysign(float16 x, float16 y) { return copysignf(x, y); }
__device__ inline int iszero(float16 x) { return float(x) == 0; }
__device__ inline int isnan(float16 x) { return isnan(float(x)); }
__device__ inline int isinf(float16 x) { return isinf(float(x)); }
__device__ inline int isfinite(float16 x) { return isfinite(float(x)); }
__device__ inline int signbit(float16 x) { return x.to_bits() >> 15; }

// In CuPy an infinity has no neighbour.
__device__ inline float16 nextafter(float16 from, float16 to) {
    const float x = from, y = to;
    if (!isfinite(x) || isnan(y)) return float16::from_bits(0x7e00);
    if (x == y) return from;
    if (x == 0) return float16::from_bits(y < 0 ? 0x8001 : 1);
    return float16::from_bits(from.to_bits() + ((x < y) == (x > 0) ? 1 : -1));
}
