// CuPy's `float16`: storage in half precision, and arithmetic in single.
#pragma once
#include <cuda_fp16.h>

struct float16 {
    __half bits;

    float16() = default;
    __device__ float16(float value) : bits(__float2half(value)) {}
    template <typename T> __device__ explicit float16(T value) : bits(__float2half(float(value))) {}
    __device__ operator float() const { return __half2float(bits); }

    template <typename T> __device__ float16& operator+=(const T& other) { return *this = float16(*this + other); }
    template <typename T> __device__ float16& operator-=(const T& other) { return *this = float16(*this - other); }
    template <typename T> __device__ float16& operator*=(const T& other) { return *this = float16(*this * other); }
    template <typename T> __device__ float16& operator/=(const T& other) { return *this = float16(*this / other); }
};
