#pragma once

#define TRANSPILE_COMPLEX(C, T, f) \
    typedef T##2 C; \
    __host__ __device__ inline C make_##C(T real, T imaginary) { return make_##T##2(real, imaginary); } \
    __host__ __device__ inline T cuCreal##f(C z) { return z.x; } \
    __host__ __device__ inline T cuCimag##f(C z) { return z.y; } \
    __host__ __device__ inline C cuConj##f(C z) { return make_##C(z.x, -z.y); } \
    __host__ __device__ inline T cuCabs##f(C z) { return hypot##f(z.x, z.y); } \
    __host__ __device__ inline C cuCadd##f(C a, C b) { return make_##C(a.x + b.x, a.y + b.y); } \
    __host__ __device__ inline C cuCsub##f(C a, C b) { return make_##C(a.x - b.x, a.y - b.y); } \
    __host__ __device__ inline C cuCmul##f(C a, C b) { return make_##C(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); } \
    __host__ __device__ inline C cuCfma##f(C a, C b, C c) { \
        return make_##C(a.x * b.x + c.x - a.y * b.y, a.x * b.y + c.y + a.y * b.x); \
    } \
    __host__ __device__ inline C cuCdiv##f(C a, C b) { \
        /* Scaled, so that the squares neither overflow nor vanish. */ \
        T scale = 1 / (fabs##f(b.x) + fabs##f(b.y)); \
        C divisor = make_##C(b.x * scale, b.y * scale); \
        C product = cuCmul##f(make_##C(a.x * scale, a.y * scale), cuConj##f(divisor)); \
        T inverse = 1 / (divisor.x * divisor.x + divisor.y * divisor.y); \
        return make_##C(product.x * inverse, product.y * inverse); \
    }
TRANSPILE_COMPLEX(cuFloatComplex, float, f)
TRANSPILE_COMPLEX(cuDoubleComplex, double, )
#undef TRANSPILE_COMPLEX

typedef cuFloatComplex cuComplex;
__host__ __device__ inline cuComplex make_cuComplex(float real, float imaginary) { return make_float2(real, imaginary); }
__host__ __device__ inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex z) { return make_double2(z.x, z.y); }
__host__ __device__ inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex z) {
    return make_float2((float)z.x, (float)z.y);
}
