// Complex numbers, for both Thrust and libcu++.
#pragma once
#include <math.h>
#include <type_traits>
#include <utility>

namespace complex_numbers {

template <class Real> struct alignas(2 * sizeof(Real)) complex {
    typedef Real value_type;
    Real re, im;

    complex() = default;
    __host__ __device__ constexpr complex(Real real, Real imaginary = 0) : re(real), im(imaginary) {}
    template <class Other, class = decltype(std::declval<const Other&>().imag())>
    __host__ __device__ constexpr complex(const Other& other) : re((Real)other.real()), im((Real)other.imag()) {}

    __host__ __device__ constexpr Real real() const { return re; }
    __host__ __device__ constexpr Real imag() const { return im; }
    __host__ __device__ void real(Real value) { re = value; }
    __host__ __device__ void imag(Real value) { im = value; }
    template <class Other> __host__ __device__ complex& operator+=(const Other& other) { return *this = *this + other; }
    template <class Other> __host__ __device__ complex& operator-=(const Other& other) { return *this = *this - other; }
    template <class Other> __host__ __device__ complex& operator*=(const Other& other) { return *this = *this * other; }
    template <class Other> __host__ __device__ complex& operator/=(const Other& other) { return *this = *this / other; }
};

// The result of mixing two precisions.
template <class Left, class Right> using mixed = complex<decltype(Left() + Right())>;
template <class Type> using if_real = std::enable_if_t<std::is_arithmetic_v<Type>>;

template <class Left, class Right>
__host__ __device__ mixed<Left, Right> operator+(complex<Left> a, complex<Right> b) {
    return mixed<Left, Right>(a.re + b.re, a.im + b.im);
}

template <class Left, class Right, class = if_real<Right>>
__host__ __device__ mixed<Left, Right> operator+(complex<Left> a, Right b) {
    return mixed<Left, Right>(a.re + b, a.im);
}

template <class Left, class Right, class = if_real<Left>>
__host__ __device__ mixed<Left, Right> operator+(Left a, complex<Right> b) {
    return mixed<Left, Right>(a + b.re, b.im);
}

template <class Left, class Right>
__host__ __device__ mixed<Left, Right> operator-(complex<Left> a, complex<Right> b) {
    return mixed<Left, Right>(a.re - b.re, a.im - b.im);
}

template <class Left, class Right, class = if_real<Right>>
__host__ __device__ mixed<Left, Right> operator-(complex<Left> a, Right b) {
    return mixed<Left, Right>(a.re - b, a.im);
}

template <class Left, class Right, class = if_real<Left>>
__host__ __device__ mixed<Left, Right> operator-(Left a, complex<Right> b) {
    return mixed<Left, Right>(a - b.re, -b.im);
}

template <class Left, class Right>
__host__ __device__ mixed<Left, Right> operator*(complex<Left> a, complex<Right> b) {
    return mixed<Left, Right>(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

template <class Left, class Right, class = if_real<Right>>
__host__ __device__ mixed<Left, Right> operator*(complex<Left> a, Right b) {
    return mixed<Left, Right>(a.re * b, a.im * b);
}

template <class Left, class Right, class = if_real<Left>>
__host__ __device__ mixed<Left, Right> operator*(Left a, complex<Right> b) {
    return mixed<Left, Right>(a * b.re, a * b.im);
}

// Scaled, so that the squares neither overflow nor vanish.
template <class Left, class Right>
__host__ __device__ mixed<Left, Right> operator/(complex<Left> a, complex<Right> b) {
    decltype(a.re + b.re) scale = ::fabs(b.re) + ::fabs(b.im);
    scale = 1 / scale;
    mixed<Left, Right> conjugate(b.re * scale, -b.im * scale);
    return a * scale * conjugate * (1 / (conjugate.re * conjugate.re + conjugate.im * conjugate.im));
}

template <class Left, class Right, class = if_real<Right>>
__host__ __device__ mixed<Left, Right> operator/(complex<Left> a, Right b) {
    return mixed<Left, Right>(a.re / b, a.im / b);
}

template <class Left, class Right, class = if_real<Left>>
__host__ __device__ mixed<Left, Right> operator/(Left a, complex<Right> b) {
    return mixed<Left, Right>(a) / b;
}

template <class Left, class Right>
__host__ __device__ bool operator==(complex<Left> a, complex<Right> b) {
    return a.re == b.re && a.im == b.im;
}

template <class Left, class Right, class = if_real<Right>>
__host__ __device__ bool operator==(complex<Left> a, Right b) {
    return a.re == b && a.im == 0;
}

template <class Left, class Right, class = if_real<Left>>
__host__ __device__ bool operator==(Left a, complex<Right> b) {
    return b == a;
}

template <class Left, class Right>
__host__ __device__ bool operator!=(complex<Left> a, complex<Right> b) {
    return !(a == b);
}

template <class Left, class Right, class = if_real<Right>>
__host__ __device__ bool operator!=(complex<Left> a, Right b) {
    return !(a == b);
}

template <class Left, class Right, class = if_real<Left>>
__host__ __device__ bool operator!=(Left a, complex<Right> b) {
    return !(a == b);
}

template <class Real> __host__ __device__ complex<Real> operator+(complex<Real> z) { return z; }
template <class Real> __host__ __device__ complex<Real> operator-(complex<Real> z) { return {-z.re, -z.im}; }
template <class Real> __host__ __device__ Real real(complex<Real> z) { return z.re; }
template <class Real> __host__ __device__ Real imag(complex<Real> z) { return z.im; }
template <class Real> __host__ __device__ complex<Real> conj(complex<Real> z) { return {z.re, -z.im}; }
template <class Real> __host__ __device__ Real abs(complex<Real> z) { return ::hypot(z.re, z.im); }
template <class Real> __host__ __device__ Real arg(complex<Real> z) { return ::atan2(z.im, z.re); }
template <class Real> __host__ __device__ Real norm(complex<Real> z) { return z.re * z.re + z.im * z.im; }
template <class Real> __host__ __device__ complex<Real> times_i(complex<Real> z) { return {-z.im, z.re}; }
template <class Real> __host__ __device__ complex<Real> over_i(complex<Real> z) { return {z.im, -z.re}; }

template <class Real> __host__ __device__ complex<Real> proj(complex<Real> z) {
    return ::isinf(z.re) || ::isinf(z.im) ? complex<Real>(__builtin_huge_valf(), ::copysign((Real)0, z.im)) : z;
}

template <class Left, class Right = Left> __host__ __device__ mixed<Left, Right> polar(Left radius, Right angle = 0) {
    decltype(radius + angle) turned = angle;
    return mixed<Left, Right>(radius * ::cos(turned), radius * ::sin(turned));
}

template <class Real> __host__ __device__ complex<Real> exp(complex<Real> z) {
    return z.im == 0 ? complex<Real>(::exp(z.re), z.im) : polar(::exp(z.re), z.im);
}

template <class Real> __host__ __device__ complex<Real> log(complex<Real> z) {
    Real larger = ::fmax(::fabs(z.re), ::fabs(z.im)), smaller = ::fmin(::fabs(z.re), ::fabs(z.im));
    bool is_near_one = larger > (Real)0.5 && larger < 2;
    return {is_near_one ? ::log1p((larger - 1) * (larger + 1) + smaller * smaller) / 2 : ::log(abs(z)), arg(z)};
}

template <class Real> __host__ __device__ complex<Real> log10(complex<Real> z) { return log(z) / (Real)2.302585092994046; }

template <class Real> __host__ __device__ complex<Real> sqrt(complex<Real> z) {
    if (z.re == 0 && z.im == 0) return {0, z.im};
    if (::isinf(z.im)) return {::fabs(z.im), z.im};
    // Scaled, so that neither the largest numbers overflow nor the smallest lose digits.
    bool is_large = ::fabs(z.re) > 1 || ::fabs(z.im) > 1;
    complex<Real> scaled = z * (is_large ? (Real)0.125 : (Real)2);
    Real larger = ::sqrt(::fabs(scaled.re) + abs(scaled)) * (is_large ? 2 : (Real)0.5), smaller = ::fabs(z.im) / (2 * larger);
    return z.re >= 0 ? complex<Real>(larger, ::copysign(smaller, z.im)) : complex<Real>(smaller, ::copysign(larger, z.im));
}

template <class Left, class Right>
__host__ __device__ mixed<Left, Right> pow(complex<Left> a, complex<Right> b) {
    return exp(log(mixed<Left, Right>(a)) * b);
}

template <class Left, class Right, class = if_real<Right>>
__host__ __device__ mixed<Left, Right> pow(complex<Left> a, Right b) {
    return exp(log(mixed<Left, Right>(a)) * b);
}

template <class Left, class Right, class = if_real<Left>>
__host__ __device__ mixed<Left, Right> pow(Left a, complex<Right> b) {
    return exp(log(mixed<Left, Right>(a)) * b);
}

template <class Real> __host__ __device__ complex<Real> sinh(complex<Real> z) {
    return {::sinh(z.re) * ::cos(z.im), ::cosh(z.re) * ::sin(z.im)};
}

template <class Real> __host__ __device__ complex<Real> cosh(complex<Real> z) {
    return {::cosh(z.re) * ::cos(z.im), ::sinh(z.re) * ::sin(z.im)};
}

// This and the inverse functions follow Kahan's formulas, which lose no digits near the branch cuts.
template <class Real> __host__ __device__ complex<Real> tanh(complex<Real> z) {
    if (::fabs(z.re) > 20) return {::copysign((Real)1, z.re), 2 * ::sin(2 * z.im) * ::exp(-2 * ::fabs(z.re))};
    Real tangent = ::tan(z.im), sine = ::sinh(z.re), secant2 = 1 + tangent * tangent;
    return complex<Real>(secant2 * ::sqrt(1 + sine * sine) * sine, tangent) / (1 + secant2 * sine * sine);
}

template <class Real> __host__ __device__ complex<Real> sin(complex<Real> z) { return over_i(sinh(times_i(z))); }
template <class Real> __host__ __device__ complex<Real> cos(complex<Real> z) { return cosh(times_i(z)); }
template <class Real> __host__ __device__ complex<Real> tan(complex<Real> z) { return over_i(tanh(times_i(z))); }

template <class Real> __host__ __device__ complex<Real> asin(complex<Real> z) {
    complex<Real> a = sqrt((Real)1 - z), b = sqrt((Real)1 + z);
    return {::atan2(z.re, a.re * b.re - a.im * b.im), ::asinh(a.re * b.im - a.im * b.re)};
}

template <class Real> __host__ __device__ complex<Real> acos(complex<Real> z) {
    complex<Real> a = sqrt((Real)1 - z), b = sqrt((Real)1 + z);
    return {2 * ::atan2(a.re, b.re), ::asinh(b.re * a.im - b.im * a.re)};
}

template <class Real> __host__ __device__ complex<Real> acosh(complex<Real> z) {
    complex<Real> a = sqrt(z - (Real)1), b = sqrt(z + (Real)1);
    return {::asinh(a.re * b.re + a.im * b.im), 2 * ::atan2(a.im, b.re)};
}

template <class Real> __host__ __device__ complex<Real> atanh(complex<Real> z) {
    Real x = ::fabs(z.re), square = z.im * z.im;
    return {::copysign(::log1p(4 * x / ((1 - x) * (1 - x) + square)) / 4, z.re), ::atan2(2 * z.im, (1 - x) * (1 + x) - square) / 2};
}

template <class Real> __host__ __device__ complex<Real> asinh(complex<Real> z) { return over_i(asin(times_i(z))); }
template <class Real> __host__ __device__ complex<Real> atan(complex<Real> z) { return over_i(atanh(times_i(z))); }

}
