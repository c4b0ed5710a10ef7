#include <cuComplex.h>
#include <cuda/std/complex>
#include <thrust/complex.h>
#include "probe.h"

// launch: rtol 2e-6, atol 2e-6
extern "C" __global__ void cu_floats(const float* x, float* out) {
    Rows<float> rows(out);
    const float* v = x + 6 * threadIdx.x;
    cuFloatComplex a = make_cuFloatComplex(v[0], v[1]), c = make_cuFloatComplex(v[4], v[5]);
    cuComplex b = make_cuComplex(v[2], v[3]), large = make_cuComplex(v[2] * 1e25f, v[3] * 1e25f);
    cuComplex results[] = {cuCaddf(a, b), cuCsubf(a, b), cuCmulf(a, b), cuCdivf(a, b), cuCfmaf(a, b, c), cuConjf(a),
                           cuCdivf(cuCmulf(a, large), large), cuComplexDoubleToFloat(cuComplexFloatToDouble(c))};
    for (cuComplex z : results) rows.put(cuCrealf(z), cuCimagf(z));
    rows.put(cuCabsf(a), cuCabsf(large));
}

// launch: rtol 1e-14, atol 1e-14
extern "C" __global__ void cu_doubles(const double* x, double* out) {
    Rows<double> rows(out);
    const double* v = x + 6 * threadIdx.x;
    cuDoubleComplex a = make_cuDoubleComplex(v[0], v[1]), b = make_cuDoubleComplex(v[2], v[3]), c = make_cuDoubleComplex(v[4], v[5]);
    cuDoubleComplex results[] = {cuCadd(a, b), cuCsub(a, b), cuCmul(a, b), cuCdiv(a, b), cuCfma(a, b, c), cuConj(a)};
    for (cuDoubleComplex z : results) rows.put(cuCreal(z), cuCimag(z));
    rows.put(cuCabs(a));
}

template <class Complex> __device__ void put_arithmetic(Rows<float>& rows, const float* v) {
    Complex a(v[0], v[1]), b(v[2], v[3]), c = a, large = b * 1e25f;
    float s = v[4];
    c += b, c *= b, c -= s, c /= b, c *= s, c += s, c -= a, c /= s;
    Complex results[] = {a + b, a - b, a * b, a / b, a + s, s + a, a - s, s - a, a * s, s * a, a / s, s / a, -a, +a, c,
                         a * large / large, conj(a), proj(a), Complex(s), Complex()};
    for (Complex z : results) rows.put(z.real(), z.imag());
    c.real(s), c.imag(2 * s);
    rows.put(c.real(), c.imag(), abs(a), arg(a), norm(a), abs(large), a == b, a != b, a == a, Complex(s) == s, s != a);
    rows.put(sizeof(Complex), alignof(Complex));
}

template <class Complex> __device__ void put_functions(Rows<float>& rows, const float* v) {
    Complex a(v[0], v[1]), b(v[2] / 4, v[3] / 4);
    Complex results[] = {exp(a), log(a), log10(a), sqrt(a), pow(a, b), pow(a, b.real()), pow(fabsf(v[0]), b), sin(a), cos(a), tan(a),
                         sinh(a), cosh(a), tanh(a), asin(a), acos(a), atan(a), asinh(a), acosh(a), atanh(a),
                         sqrt(Complex(-fabsf(v[0]), -0.0f)), sqrt(Complex()), tanh(a * 100.0f), sqrt(a * 8e37f) / 1e19f};
    for (Complex z : results) rows.put(z.real(), z.imag());
}

// launch: rtol 2e-5, atol 2e-5
extern "C" __global__ void thrust_complex(const float* x, float* out) {
    Rows<float> rows(out);
    const float* v = x + 6 * threadIdx.x;
    put_arithmetic<thrust::complex<float>>(rows, v);
    put_functions<thrust::complex<float>>(rows, v);
    thrust::complex<double> wide = thrust::polar(fabsf(v[0]), v[1]);
    wide = wide * thrust::complex<float>(v[2], v[3]) + 2;
    rows.put(wide.real(), wide.imag(), alignof(thrust::complex<double>));
}

// launch: rtol 2e-5, atol 2e-5
extern "C" __global__ void libcu_complex(const float* x, float* out) {
    Rows<float> rows(out);
    const float* v = x + 6 * threadIdx.x;
    put_arithmetic<cuda::std::complex<float>>(rows, v);
    cuda::std::complex<float> z = cuda::std::exp(cuda::std::polar(fabsf(v[0]), v[1]));
    rows.put(cuda::std::real(z), cuda::std::imag(z), cuda::std::abs(z), cuda::std::abs(v[0]));
}
