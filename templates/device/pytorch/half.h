// at::Half and at::BFloat16. Each operation is done in float; the result is rounded unless an operand is wider.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <limits>
#include <pytorch/macros.h>
#include <type_traits>

#define TRANSPILE_TORCH_FLOAT(Narrow, Native, round, widen, bits_of, with_bits)                         \
    struct alignas(2) Narrow {                                                                          \
        unsigned short x;                                                                               \
        struct from_bits_t {};                                                                          \
        __host__ __device__ static constexpr from_bits_t from_bits() { return from_bits_t(); }          \
        Narrow() = default;                                                                             \
        __host__ __device__ constexpr Narrow(unsigned short bits, from_bits_t) : x(bits) {}             \
        __host__ __device__ Narrow(float value) : x(bits_of(round(value))) {}                           \
        __host__ __device__ Narrow(const Native& value) : x(bits_of(value)) {}                          \
        __host__ __device__ operator float() const { return widen(with_bits(x)); }                      \
        TRANSPILE_TORCH_TO_NATIVE __host__ __device__ operator Native() const { return with_bits(x); }  \
    };                                                                                                  \
    inline __host__ __device__ Narrow operator-(const Narrow& a) { return -float(a); }                  \
    inline __device__ Narrow __ldg(const Narrow* address) { return *address; }                          \
    TRANSPILE_TORCH_OPERATOR(Narrow, +, +=)                                                             \
    TRANSPILE_TORCH_OPERATOR(Narrow, -, -=)                                                             \
    TRANSPILE_TORCH_OPERATOR(Narrow, *, *=)                                                             \
    TRANSPILE_TORCH_OPERATOR(Narrow, /, /=)

#define TRANSPILE_TORCH_OPERATOR(Narrow, op, update)                                                               \
    inline __host__ __device__ Narrow operator op(const Narrow& a, const Narrow& b) { return float(a) op float(b); } \
    inline __host__ __device__ Narrow& operator update(Narrow& a, const Narrow& b) { return a = a op b; }          \
    inline __host__ __device__ float& operator update(float& a, const Narrow& b) { return a update float(b); }     \
    inline __host__ __device__ float operator op(Narrow a, float b) { return float(a) op b; }                      \
    inline __host__ __device__ float operator op(float a, Narrow b) { return a op float(b); }                      \
    inline __host__ __device__ double operator op(Narrow a, double b) { return double(float(a)) op b; }            \
    inline __host__ __device__ double operator op(double a, Narrow b) { return a op double(float(b)); }            \
    inline __host__ __device__ Narrow operator op(Narrow a, int b) { return a op Narrow(float(b)); }               \
    inline __host__ __device__ Narrow operator op(int a, Narrow b) { return Narrow(float(a)) op b; }               \
    inline __host__ __device__ Narrow operator op(Narrow a, int64_t b) { return a op Narrow(float(b)); }           \
    inline __host__ __device__ Narrow operator op(int64_t a, Narrow b) { return Narrow(float(a)) op b; }

namespace c10 {
#define TRANSPILE_TORCH_TO_NATIVE
TRANSPILE_TORCH_FLOAT(Half, __half, __float2half, __half2float, __half_as_ushort, __ushort_as_half)
#undef TRANSPILE_TORCH_TO_NATIVE
#define TRANSPILE_TORCH_TO_NATIVE explicit
TRANSPILE_TORCH_FLOAT(BFloat16, __nv_bfloat16, __float2bfloat16, __bfloat162float, __bfloat16_as_ushort, __ushort_as_bfloat16)

// PyTorch builds without __half's operators, so that two Halfs are compared as floats. No other operand converts to these.
#define TRANSPILE_TORCH_COMPARISON(op)                                          \
    template <class Both, std::enable_if_t<std::is_same_v<Both, Half>, int> = 0> \
    __host__ __device__ bool operator op(const Both& a, const Both& b) { return float(a) op float(b); }
TRANSPILE_TORCH_COMPARISON(==) TRANSPILE_TORCH_COMPARISON(!=) TRANSPILE_TORCH_COMPARISON(<)
TRANSPILE_TORCH_COMPARISON(<=) TRANSPILE_TORCH_COMPARISON(>) TRANSPILE_TORCH_COMPARISON(>=)

inline __host__ __device__ bool operator<(BFloat16& a, BFloat16& b) { return float(a) < float(b); }
inline __host__ __device__ bool operator>(BFloat16& a, BFloat16& b) { return float(a) > float(b); }
}  // namespace c10

#define TRANSPILE_TORCH_LIMIT(Narrow, name, bits) \
    __host__ __device__ static constexpr c10::Narrow name() { return c10::Narrow(bits, c10::Narrow::from_bits()); }
#define TRANSPILE_TORCH_LIMITS(Narrow, precision, least, most, step, endless, nan)                         \
    template <> class numeric_limits<c10::Narrow> {                                                        \
    public:                                                                                                \
        static constexpr bool is_specialized = true, is_signed = true, is_integer = false, is_exact = false; \
        static constexpr bool has_infinity = true, has_quiet_NaN = true;                                   \
        static constexpr int digits = precision, radix = 2;                                                \
        TRANSPILE_TORCH_LIMIT(Narrow, min, least)                                                          \
        TRANSPILE_TORCH_LIMIT(Narrow, max, most)                                                           \
        TRANSPILE_TORCH_LIMIT(Narrow, lowest, 0x8000 | most)                                               \
        TRANSPILE_TORCH_LIMIT(Narrow, epsilon, step)                                                       \
        TRANSPILE_TORCH_LIMIT(Narrow, infinity, endless)                                                   \
        TRANSPILE_TORCH_LIMIT(Narrow, quiet_NaN, nan)                                                      \
        TRANSPILE_TORCH_LIMIT(Narrow, denorm_min, 1)                                                       \
    };

namespace std {
TRANSPILE_TORCH_LIMITS(Half, 11, 0x0400, 0x7BFF, 0x1400, 0x7C00, 0x7E00)
TRANSPILE_TORCH_LIMITS(BFloat16, 8, 0x0080, 0x7F7F, 0x3C00, 0x7F80, 0x7FC0)
}
