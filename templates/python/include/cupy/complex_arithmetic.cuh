// The common part of CuPy's and PyCUDA's `complex<T>`.
#pragma once

template <typename T> struct alignas(2 * sizeof(T)) complex {
    typedef T value_type;
    T re, im;

    complex() = default;
    __device__ complex(T real, T imag = T()) : re(real), im(imag) {}
    template <typename U> __device__ complex(const complex<U>& other) : re(T(other.re)), im(T(other.im)) {}

    __device__ T real() const { return re; }
    __device__ T imag() const { return im; }
    __device__ void real(T value) { re = value; }
    __device__ void imag(T value) { im = value; }

    template <typename U> __device__ complex& operator+=(const U& other) { return *this = *this + complex(other); }
    template <typename U> __device__ complex& operator-=(const U& other) { return *this = *this - complex(other); }
    template <typename U> __device__ complex& operator*=(const U& other) { return *this = *this * complex(other); }
    template <typename U> __device__ complex& operator/=(const U& other) { return *this = *this / complex(other); }
};

#define COMPLEX template <typename T> __device__ complex<T>
#define REAL template <typename T> __device__ T

COMPLEX operator+(complex<T> a) { return a; }
COMPLEX operator-(complex<T> a) { return complex<T>(-a.re, -a.im); }
COMPLEX operator+(complex<T> a, complex<T> b) { return complex<T>(a.re + b.re, a.im + b.im); }
COMPLEX operator+(complex<T> a, T b) { return complex<T>(a.re + b, a.im); }
COMPLEX operator+(T a, complex<T> b) { return complex<T>(a + b.re, b.im); }
COMPLEX operator-(complex<T> a, complex<T> b) { return complex<T>(a.re - b.re, a.im - b.im); }
COMPLEX operator-(complex<T> a, T b) { return complex<T>(a.re - b, a.im); }
COMPLEX operator-(T a, complex<T> b) { return complex<T>(a - b.re, -b.im); }
COMPLEX operator*(complex<T> a, complex<T> b) { return complex<T>(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re); }
COMPLEX operator*(complex<T> a, T b) { return complex<T>(a.re * b, a.im * b); }
COMPLEX operator*(T a, complex<T> b) { return b * a; }
COMPLEX operator/(complex<T> a, T b) { return complex<T>(a.re / b, a.im / b); }
COMPLEX conj(complex<T> z) { return complex<T>(z.re, -z.im); }

REAL real(complex<T> z) { return z.re; }
REAL imag(complex<T> z) { return z.im; }
REAL norm(complex<T> z) { return z.re * z.re + z.im * z.im; }
REAL abs(complex<T> z) { return hypot(z.re, z.im); }
REAL arg(complex<T> z) { return atan2(z.im, z.re); }

// Both operands are scaled first, so that the divisor's square cannot overflow.
COMPLEX operator/(complex<T> a, complex<T> b) {
    const T scale = T(1) / (fabs(b.re) + fabs(b.im));
    return a * scale * conj(b * scale) * (T(1) / norm(b * scale));
}
COMPLEX operator/(T a, complex<T> b) { return complex<T>(a) / b; }

COMPLEX polar(T radius, T angle) { return complex<T>(radius * cos(angle), radius * sin(angle)); }
// An infinite real part, which the logarithm of zero has, must not meet a zero or a NaN in a product.
COMPLEX exp(complex<T> z) {
    const T radius = exp(z.re);
    if (z.im == 0) return complex<T>(radius, z.im);
    if (isinf(z.re) && !isfinite(z.im)) return complex<T>(radius, z.re < 0 ? T(0) : z.im - z.im);
    return polar(radius, z.im);
}
COMPLEX log(complex<T> z) { return complex<T>(log(abs(z)), arg(z)); }
COMPLEX sin(complex<T> z) { return complex<T>(sin(z.re) * cosh(z.im), cos(z.re) * sinh(z.im)); }
COMPLEX cos(complex<T> z) { return complex<T>(cos(z.re) * cosh(z.im), -sin(z.re) * sinh(z.im)); }
COMPLEX sinh(complex<T> z) { return complex<T>(sinh(z.re) * cos(z.im), cosh(z.re) * sin(z.im)); }
COMPLEX cosh(complex<T> z) { return complex<T>(cosh(z.re) * cos(z.im), sinh(z.re) * sin(z.im)); }

COMPLEX log10(complex<T> z) { return log(z) / T(2.30258509299404568402); }
COMPLEX log2(complex<T> z) { return log(z) / log(T(2)); }
COMPLEX log1p(complex<T> z) { return log(z + T(1)); }
COMPLEX expm1(complex<T> z) { return exp(z) - T(1); }
COMPLEX rint(complex<T> z) { return complex<T>(rint(z.re), rint(z.im)); }

template <typename T> __device__ bool isnan(complex<T> z) { return isnan(z.re) || isnan(z.im); }
template <typename T> __device__ bool isinf(complex<T> z) { return isinf(z.re) || isinf(z.im); }
template <typename T> __device__ bool isfinite(complex<T> z) { return isfinite(z.re) && isfinite(z.im); }

// By the real parts and then by the imaginary ones. A NaN loses.
COMPLEX min(complex<T> a, complex<T> b) {
    return !isnan(a) && (isnan(b) || a.re < b.re || (a.re == b.re && a.im < b.im)) ? a : b;
}
COMPLEX max(complex<T> a, complex<T> b) {
    return !isnan(a) && (isnan(b) || a.re > b.re || (a.re == b.re && a.im >= b.im)) ? a : b;
}

// The smaller part is a quotient, because a difference would cancel.
COMPLEX sqrt(complex<T> z) {
    const T larger = sqrt(fabs(z.re) / 2 + abs(z) / 2);
    const T smaller = larger == 0 ? larger : fabs(z.im) / (2 * larger);
    return z.re < 0 ? complex<T>(smaller, copysign(larger, z.im)) : complex<T>(larger, copysign(smaller, z.im));
}

// CuPy works a mixed power out in the larger type, or in the exponent's if they are of one size. Where that is an
// integer type, as for a `complex<float>` and an `int`, it does not compile.
namespace complex_detail {
template <typename T> struct real_only {};
template <> struct real_only<float> { typedef float type; };
template <> struct real_only<double> { typedef double type; };
template <typename B, typename E, bool = (sizeof(B) > sizeof(E))> struct power : real_only<B> {};
template <typename B, typename E> struct power<B, E, false> : real_only<E> {};
}

COMPLEX pow(complex<T> base, complex<T> exponent) { return exp(log(base) * exponent); }
template <typename B, typename E, typename T = typename complex_detail::power<B, E>::type, typename = decltype(T(E()))>
__device__ complex<T> pow(complex<B> base, E exponent) { return exp(log(complex<T>(base)) * T(exponent)); }
template <typename B, typename E, typename T = typename complex_detail::power<B, E>::type, typename = decltype(T(B()))>
__device__ complex<T> pow(B base, complex<E> exponent) { return exp(log(T(base)) * complex<T>(exponent)); }

template <typename T> __device__ bool operator==(complex<T> a, complex<T> b) { return a.re == b.re && a.im == b.im; }
template <typename T> __device__ bool operator!=(complex<T> a, complex<T> b) { return !(a == b); }
template <typename T> __device__ bool operator==(complex<T> a, T b) { return a == complex<T>(b); }
template <typename T> __device__ bool operator!=(complex<T> a, T b) { return a != complex<T>(b); }

#undef COMPLEX
#undef REAL
