// The common part of CuPy's `complex<T>`.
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
COMPLEX exp(complex<T> z) { return polar(exp(z.re), z.im); }
COMPLEX log(complex<T> z) { return complex<T>(log(abs(z)), arg(z)); }

template <typename T> __device__ bool operator==(complex<T> a, complex<T> b) { return a.re == b.re && a.im == b.im; }
template <typename T> __device__ bool operator!=(complex<T> a, complex<T> b) { return !(a == b); }

#undef COMPLEX
#undef REAL
