// c10::complex, for float and double.
#pragma once
#include <pytorch/macros.h>
#include <transpile/complex.h>

namespace c10 {

template <class Real> struct alignas(2 * sizeof(Real)) complex {
    using value_type = Real;
    Real real_ = Real(0), imag_ = Real(0);

    constexpr complex() = default;
    __host__ __device__ constexpr complex(const Real& re, const Real& im = Real()) : real_(re), imag_(im) {}
    template <class Other> __host__ __device__ constexpr complex(const complex<Other>& z) : real_(z.real_), imag_(z.imag_) {}

    __host__ __device__ constexpr Real real() const { return real_; }
    __host__ __device__ constexpr Real imag() const { return imag_; }
    __host__ __device__ constexpr void real(Real value) { real_ = value; }
    __host__ __device__ constexpr void imag(Real value) { imag_ = value; }
    __host__ __device__ constexpr explicit operator bool() const { return real_ || imag_; }

    __host__ __device__ constexpr complex& operator+=(Real x) { return real_ += x, *this; }
    __host__ __device__ constexpr complex& operator-=(Real x) { return real_ -= x, *this; }
    __host__ __device__ constexpr complex& operator*=(Real x) { return real_ *= x, imag_ *= x, *this; }
    __host__ __device__ constexpr complex& operator/=(Real x) { return real_ /= x, imag_ /= x, *this; }
    template <class Other> __host__ __device__ constexpr complex& operator+=(const complex<Other>& z)
    {
        return real_ += z.real_, imag_ += z.imag_, *this;
    }
    template <class Other> __host__ __device__ constexpr complex& operator-=(const complex<Other>& z)
    {
        return real_ -= z.real_, imag_ -= z.imag_, *this;
    }
    template <class Other> __host__ __device__ constexpr complex& operator*=(const complex<Other>& z)
    {
        return *this = complex(real_ * z.real_ - imag_ * z.imag_, real_ * z.imag_ + imag_ * z.real_);
    }
    // Smith's method, which keeps the squares of the divisor's parts from overflowing.
    template <class Other> __host__ __device__ complex& operator/=(const complex<Other>& z)
    {
        const Other along = fabs(z.real_), across = fabs(z.imag_);
        if (along == 0 && across == 0) return *this = complex(real_ / along, imag_ / across);
        const bool is_flat = along >= across;
        const Other large = is_flat ? z.real_ : z.imag_, small = is_flat ? z.imag_ : z.real_;
        const Other ratio = small / large, scale = 1 / (large + small * ratio);
        if (is_flat) return *this = complex((real_ + imag_ * ratio) * scale, (imag_ - real_ * ratio) * scale);
        return *this = complex((real_ * ratio + imag_) * scale, (imag_ * ratio - real_) * scale);
    }
};

#define TRANSPILE_TORCH_COMPLEX(Result, name, ...) template <class Real> __host__ __device__ constexpr Result name(__VA_ARGS__)
#define TRANSPILE_TORCH_COMPLEX_OPERATOR(op, update)                                                                  \
    TRANSPILE_TORCH_COMPLEX(complex<Real>, operator op, complex<Real> a, const complex<Real>& b) { return a update b; } \
    TRANSPILE_TORCH_COMPLEX(complex<Real>, operator op, complex<Real> a, const Real& b) { return a update b; }

TRANSPILE_TORCH_COMPLEX_OPERATOR(+, +=)
TRANSPILE_TORCH_COMPLEX_OPERATOR(-, -=)
TRANSPILE_TORCH_COMPLEX_OPERATOR(*, *=)
TRANSPILE_TORCH_COMPLEX_OPERATOR(/, /=)
TRANSPILE_TORCH_COMPLEX(complex<Real>, operator+, const complex<Real>& z) { return z; }
TRANSPILE_TORCH_COMPLEX(complex<Real>, operator-, const complex<Real>& z) { return {-z.real_, -z.imag_}; }
TRANSPILE_TORCH_COMPLEX(complex<Real>, operator+, const Real& a, const complex<Real>& b) { return {a + b.real_, b.imag_}; }
TRANSPILE_TORCH_COMPLEX(complex<Real>, operator-, const Real& a, const complex<Real>& b) { return {a - b.real_, -b.imag_}; }
TRANSPILE_TORCH_COMPLEX(complex<Real>, operator*, const Real& a, const complex<Real>& b) { return b * a; }
TRANSPILE_TORCH_COMPLEX(complex<Real>, operator/, const Real& a, const complex<Real>& b) { return complex<Real>(a) / b; }
TRANSPILE_TORCH_COMPLEX(bool, operator==, const complex<Real>& a, const complex<Real>& b) { return a.real_ == b.real_ && a.imag_ == b.imag_; }
TRANSPILE_TORCH_COMPLEX(bool, operator==, const complex<Real>& a, const Real& b) { return a.real_ == b && a.imag_ == 0; }
TRANSPILE_TORCH_COMPLEX(bool, operator!=, const complex<Real>& a, const complex<Real>& b) { return !(a == b); }
TRANSPILE_TORCH_COMPLEX(bool, operator!=, const complex<Real>& a, const Real& b) { return !(a == b); }

#define TRANSPILE_TORCH_COMPLEX_WITH_INTEGER(op)                                                        \
    template <class Real, class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>        \
    __host__ __device__ constexpr complex<Real> operator op(const complex<Real>& a, const Integer& b) { return a op Real(b); } \
    template <class Real, class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>        \
    __host__ __device__ constexpr complex<Real> operator op(const Integer& a, const complex<Real>& b) { return Real(a) op b; }
TRANSPILE_TORCH_COMPLEX_WITH_INTEGER(+) TRANSPILE_TORCH_COMPLEX_WITH_INTEGER(-)
TRANSPILE_TORCH_COMPLEX_WITH_INTEGER(*) TRANSPILE_TORCH_COMPLEX_WITH_INTEGER(/)

template <class Type> struct scalar_value_type { using type = Type; };
template <class Real> struct scalar_value_type<complex<Real>> { using type = Real; };

template <class Real> __host__ __device__ complex<Real> polar(const Real& length, const Real& angle = Real())
{
    return {length * cos(angle), length * sin(angle)};
}

}  // namespace c10

namespace std {
TRANSPILE_TORCH_COMPLEX(Real, real, const c10::complex<Real>& z) { return z.real_; }
TRANSPILE_TORCH_COMPLEX(Real, imag, const c10::complex<Real>& z) { return z.imag_; }
TRANSPILE_TORCH_COMPLEX(Real, norm, const c10::complex<Real>& z) { return z.real_ * z.real_ + z.imag_ * z.imag_; }
TRANSPILE_TORCH_COMPLEX(c10::complex<Real>, conj, const c10::complex<Real>& z) { return {z.real_, -z.imag_}; }
template <class Real> __host__ __device__ Real abs(const c10::complex<Real>& z) { return ::hypot(z.real_, z.imag_); }
template <class Real> __host__ __device__ Real arg(const c10::complex<Real>& z) { return ::atan2(z.imag_, z.real_); }

template <class Real> __host__ __device__ c10::complex<Real> exp(const c10::complex<Real>& z)
{
    const Real length = ::exp(z.real_);
    return z.imag_ == 0 ? c10::complex<Real>(length, z.imag_) : c10::polar(length, z.imag_);
}

// PyTorch leaves these to Thrust.
#define TRANSPILE_TORCH_COMPLEX_FUNCTION(name)                                                         \
    template <class Real> __host__ __device__ c10::complex<Real> name(const c10::complex<Real>& z)     \
    {                                                                                                  \
        const auto result = complex_numbers::name(complex_numbers::complex<Real>(z));                  \
        return {result.re, result.im};                                                                 \
    }
TRANSPILE_TORCH_COMPLEX_FUNCTION(sqrt) TRANSPILE_TORCH_COMPLEX_FUNCTION(log) TRANSPILE_TORCH_COMPLEX_FUNCTION(log10)
TRANSPILE_TORCH_COMPLEX_FUNCTION(sin) TRANSPILE_TORCH_COMPLEX_FUNCTION(cos) TRANSPILE_TORCH_COMPLEX_FUNCTION(tan)
TRANSPILE_TORCH_COMPLEX_FUNCTION(sinh) TRANSPILE_TORCH_COMPLEX_FUNCTION(cosh) TRANSPILE_TORCH_COMPLEX_FUNCTION(tanh)

template <class Real> __host__ __device__ c10::complex<Real> pow(const c10::complex<Real>& base, const c10::complex<Real>& power)
{
    const auto result = complex_numbers::pow(complex_numbers::complex<Real>(base), complex_numbers::complex<Real>(power));
    return {result.re, result.im};
}
template <class Real> __host__ __device__ c10::complex<Real> pow(const c10::complex<Real>& base, const Real& power)
{
    return pow(base, c10::complex<Real>(power));
}
}  // namespace std
