// Mathematical functions for any dialect: those that the C library lacks, and explicit rounding. All work in double.
#pragma once
#include "emulator.h"

namespace emu {

constexpr double PI = 3.14159265358979323846, SQRT_PI = 1.77245385090551602730, SQRT_HALF = 0.70710678118654752440;

template <class T> inline T opaque(T value) {
    volatile T copy = value;
    return copy;
}

// `operation(operands...)` in a rounding mode. The volatile copies keep the compiler from moving it out.
template <class Operation, class... T> inline auto rounded(Rounding rounding, Operation operation, T... operands) {
    const unsigned earlier = emu_set_rounding(rounding);
    const auto result = opaque(operation(opaque(operands)...));
    emu_set_rounding(earlier);
    return result;
}

// To the nearest integer, ties to even, whatever the rounding mode.
inline double round_even(double x) {
    return __builtin_fabs(x - __builtin_trunc(x)) == 0.5 ? 2 * __builtin_round(x / 2) : __builtin_round(x);
}

inline double to_integral(double x, Rounding rounding) {
    if (rounding == NEAREST) return round_even(x);
    return rounding == UP ? __builtin_ceil(x) : rounding == DOWN ? __builtin_floor(x) : __builtin_trunc(x);
}

// Truncates, and gives the nearest value of `T` for one out of its range.
template <class T> inline T saturate(double x, T for_nan = 0) {
    constexpr bool is_signed = T(-1) < 0;
    constexpr T highest = T(~0ull >> (64 - 8 * sizeof(T) + is_signed)), lowest = is_signed ? T(~highest) : 0;
    if (x != x) return for_nan;
    if (x <= (double)lowest) return lowest;
    if (x >= (double)highest) return highest;
    // By its bits, as a dialect may have made this very function the meaning of a cast.
    const emu_u64 word = bits<emu_u64>(x);
    const int exponent = int(word >> 52 & 0x7FF) - 1023;
    const emu_u64 magnitude = exponent < 0 ? 0 : (word << 11 | 1ull << 63) >> (63 - exponent);
    return T(x < 0 ? 0 - magnitude : magnitude);
}

// These ignore a NaN, and put -0 below +0.
template <class T> inline T minimum(T a, T b) { return a < b || b != b || (a == b && __builtin_signbit(a)) ? a : b; }
template <class T> inline T maximum(T a, T b) { return a > b || b != b || (a == b && !__builtin_signbit(a)) ? a : b; }

// `a + b` with its last bit set if it is inexact, so that rounding it again to a narrower type rounds only once.
inline double sum_to_odd(double a, double b) {
    const double sum = a + b, b_part = sum - a, error = (a - (sum - b_part)) + (b - b_part);
    const emu_u64 word = bits<emu_u64>(sum);
    if (!(error < 0 || error > 0) || word % 2) return sum;
    return bits<double>((error > 0) == (sum > 0) ? word + 1 : word - 1);
}

template <class T> inline double integer_to_odd(T value) {
    const T high = value / 4096 * 4096;
    return sum_to_odd((double)high, (double)(value - high));
}

inline double sinpi(double x) {
    if (x == __builtin_trunc(x)) return __builtin_copysign(0, x) + (x - x) * __builtin_copysign(0, x);
    const double turn = __builtin_remainder(x, 2),
                 near = __builtin_fabs(turn) > 0.5 ? __builtin_copysign(1, turn) - turn : turn;
    return __builtin_sin(PI * near);
}

inline double cospi(double x) {
    const double turn = __builtin_fabs(__builtin_remainder(x, 2));
    return turn < 0.25 ? __builtin_cos(PI * turn) : __builtin_sin(PI * (0.5 - turn));
}

inline double exp10(double x) { return __builtin_pow(10, x); }

inline double rcbrt(double x) {
    const double r = 1 / __builtin_cbrt(x);
    return __builtin_isnormal(x) ? __builtin_fma(r / 3, __builtin_fma(-x * r * r, r, 1), r) : r;
}

inline double erfcx(double x) {
    if (x < 25) {
        const double square = x * x, lost = square < 800 ? __builtin_fma(x, x, -square) : 0;
        return __builtin_exp(square) * __builtin_erfc(x) * (1 + lost);
    }
    double sum = 1;
    for (int k = 9; k > 0; --k) sum = 1 - (2 * k - 1) / (2 * x * x) * sum;
    return sum / SQRT_PI / x;
}

// For 0 < y <= 1/2, by Newton's method on the logarithm of erfc, which is concave.
inline double inverse_erfc_tail(double y) {
    double x = __builtin_sqrt(-__builtin_log(y));
    for (int step = 0; step < 8; ++step) {
        const double scaled = erfcx(x);
        const double excess =
            x < 5 ? __builtin_log(__builtin_erfc(x) / y) : __builtin_log(scaled) - x * x - __builtin_log(y);
        x += excess * scaled * SQRT_PI / 2;
    }
    return x;
}

inline double erfinv(double y) {
    const double size = __builtin_fabs(y);
    if (!(size < 1)) return size == 1 ? y * __builtin_inf() : __builtin_nan("");
    if (size > 0.5) return __builtin_copysign(inverse_erfc_tail(1 - size), y);
    double x = y * SQRT_PI / 2;
    for (int step = 0; step < 5; ++step) x -= (__builtin_erf(x) - y) * __builtin_exp(x * x) * SQRT_PI / 2;
    return x;
}

inline double erfcinv(double y) {
    if (y < 0) return __builtin_nan("");
    return y > 0 && y < 0.5 ? inverse_erfc_tail(y) : erfinv(1 - y);
}

inline double normcdf(double x) {
    // Far down the tail, the rounding of the argument would be magnified.
    const double z = -x * SQRT_HALF, lost = __builtin_fma(-x, SQRT_HALF, -z) + x * 4.833646656726457e-17;
    return __builtin_erfc(z) / 2 * (z > 1 && z < 30 ? 1 - 2 * lost / SQRT_PI / erfcx(z) : 1);
}

inline double normcdfinv(double p) { return 0 - erfcinv(2 * p) / SQRT_HALF; }

// The modified Bessel function of the first kind, of order 0 or 1.
inline double bessel_i(int order, double x) {
    const double size = __builtin_fabs(x);
    double term = 1, sum = 1;
    if (size < 20) {
        for (int k = 1; sum + term != sum; ++k) sum += term *= x * x / 4 / k / (k + order);
        return order ? x / 2 * sum : sum;
    }
    // Further out the power series gathers too much rounding error, and Hankel's expansion is exact enough.
    sum = 0;
    for (int k = 1; k < 36; ++k) sum += term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * size);
    const double root = __builtin_exp(size / 2);
    const double value = size > 800 ? root * root : root * (1 + sum) / __builtin_sqrt(2 * PI * size) * root;
    return order ? __builtin_copysign(value, x) : value;
}

}  // namespace emu
