// Built-ins called with arguments of mixed types, where the overload that is chosen shows in the value.
#include <cmath>
#include <cstdlib>

enum Limit { three = 3 };

extern "C" __global__ void extremes(const int* n, const float* x, long long* out, float* real)
{
    int t = threadIdx.x, i = n[t];
    unsigned u = n[t + 32];
    short s = n[t + 64];
    unsigned char a = n[t + 96], b = n[t + 128];
    long long wide = (long long)i * 77777;
    size_t size = u;
    long long* o = out + 16 * t;
    auto level = max(a, b);
    o[0] = level *= 3;
    o[1] = min(i, u);
    o[2] = max(s, u);
    o[3] = min(s, i) / 7;
    o[4] = max(a, s) / 2;
    o[5] = min(wide, (unsigned long long)u);
    o[6] = max((long)i, size) >> 8;
    o[7] = min(s, three) / 2;
    o[8] = abs(s) + abs(wide) + std::abs(i >> 1);
    o[9] = sizeof(min(a, b)) + 10 * sizeof(max(x[t], 0.5)) + 100 * sizeof(isnan(x[t])) + 1000 * sizeof(__isnanf(x[t]));
    o[10] = lrint(i) + llround(wide);
    o[11] = ilogb(wide | 1);
    real[t] = max(x[t], 0.1) - 0.1f;
}

// launch: rtol 1e-6
extern "C" __global__ void rarely_used(const float* x, const double* d, float* out)
{
    int t = threadIdx.x;
    float huge[] = {x[t] * 1e30f, 3e30f, -4e30f};
    float* o = out + 8 * t;
    __builtin_assume(__isGlobal(out));
    o[0] = normf(t % 9 + 1, x + t);
    o[1] = rnormf(5, x + t);
    o[2] = normf(3, huge);
    o[3] = norm(7, d + t) + rnorm(2, d + t);
    o[4] = __builtin_sqrtf(__builtin_fabsf(x[t])) + __builtin_floor(d[t] * 9);
    o[5] = __builtin_isinf(huge[0] * 1e30f) != 0;
    o[6] = __builtin_fmaf(x[t], 3, __builtin_copysignf(2, x[t]));
}

// launch: rtol 1e-5
extern "C" __global__ void promotions(const int* n, const float* x, float* out)
{
    int t = threadIdx.x, i = n[t] | 1 << 28 | 1, exponent;
    float f = x[t], huge = f * 1e30f, near = 4097.0f + t;
    float* o = out + 16 * t;
    o[0] = pow(near, 2) - pow(near - 1, 2);
    o[1] = std::pow(huge, 3) * 1e-90;
    o[2] = pow(f, three);
    o[3] = pow(huge, (short)-2) * 1e60;
    o[4] = fmax(f, i & 0x7fffffff) - (i & 0x7fffff00);
    o[5] = fmod(i, 7.0f);
    o[6] = fabs(i) - abs(i & ~255);
    o[7] = fma(near, 4097, -near * 4097);
    o[8] = ldexp(i, -3) - (i >> 3);
    o[9] = frexp(i, &exponent);
    o[10] = copysign(i, f) - copysign((float)i, f);
    o[11] = sizeof(rsqrt(f)) + 10 * sizeof(exp10(f)) + 100 * sizeof(j0(f)) + 1000 * sizeof(rhypot(f, f));
    o[12] = exp10(f + 50) > 1e99;
    o[13] = norm3d(huge * 1e7f, 3e38f, 3e38f) * 1e-38;
    o[14] = exponent;
}
