// Both 8-bit floats: every code, every half's top bits, and numbers of all sizes.
#include <cuda_fp8.h>

#include "../../library/probes/probe.h"

__device__ float spread(const float* in) { return ldexpf(in[threadIdx.x], (int)(threadIdx.x % 40) - 21); }

// launch: block 256
extern "C" __global__ void from_codes(float* floats, long long* integers) {
    Rows<float> rows(floats);
    Rows<long long> whole(integers);
    __nv_fp8_e4m3 a;
    __nv_fp8_e5m2 b;
    a.__x = b.__x = threadIdx.x;
    rows.put((float)a, (float)b, (double)a, (__half)a, (__half)b, (__nv_bfloat16)a, (__nv_bfloat16)b);
    rows.put(__half(__nv_cvt_fp8_to_halfraw(a.__x, __NV_E4M3)), __half(__nv_cvt_fp8_to_halfraw(a.__x, __NV_E5M2)));
    whole.put((int)a, (int)b, (unsigned)b, (short)b, (unsigned short)b, (signed char)a, (unsigned char)a, (bool)a, (bool)b);
    whole.put((long long)b, (unsigned long long)b);
    __nv_fp8x2_e4m3 pair;
    __nv_fp8x4_e5m2 four;
    pair.__x = threadIdx.x * 251, four.__x = threadIdx.x * 0x01234567u;
    const float2 two = (float2)pair;
    const float4 all = (float4)four;
    rows.put(two.x, two.y, __high2float((__half2)pair), all.x, all.y, all.z, all.w);
}

// launch: block 256
extern "C" __global__ void to_codes(const float* in, const double* wide, const int* whole, unsigned* out) {
    Rows<unsigned> rows(out);
    const float x = spread(in), y = spread(in + 256);
    const __half h = __ushort_as_half(threadIdx.x << 8 | (threadIdx.x % 3) << 6);
    const __nv_bfloat16 g = __ushort_as_bfloat16(threadIdx.x << 8 | (threadIdx.x % 32) << 3);
    const double tie = __half2float(__ushort_as_half(threadIdx.x << 7 | 0x40)) * (1 + wide[threadIdx.x] * 1e-12);
    const int n = whole[threadIdx.x] >> threadIdx.x % 32;
    for (int format = 0; format < 2; ++format) {
        for (int mode = 0; mode < 2; ++mode) {
            const auto saturation = (__nv_saturation_t)mode;
            const auto kind = (__nv_fp8_interpretation_t)format;
            rows.put(__nv_cvt_float_to_fp8(x, saturation, kind), __nv_cvt_double_to_fp8(tie, saturation, kind));
            rows.put(__nv_cvt_halfraw_to_fp8(h, saturation, kind), __nv_cvt_bfloat16raw_to_fp8(g, saturation, kind));
            rows.put(__nv_cvt_float2_to_fp8x2(make_float2(x, y), saturation, kind));
            rows.put(__nv_cvt_halfraw2_to_fp8x2(__halves2half2(h, __float2half(y)), saturation, kind));
        }
    }
    rows.put(__nv_fp8_e4m3(x).__x, __nv_fp8_e5m2(x).__x, __nv_fp8_e4m3(tie).__x, __nv_fp8_e4m3(h).__x, __nv_fp8_e5m2(g).__x);
    rows.put(__nv_fp8_e4m3(n).__x, __nv_fp8_e5m2(n).__x, __nv_fp8_e5m2((unsigned short)n).__x, __nv_fp8_e5m2((long long)n).__x);
    rows.put(__nv_fp8x2_e5m2(make_float2(x, y)).__x, __nv_fp8x2_e4m3(__floats2bfloat162_rn(x, y)).__x);
    rows.put(__nv_fp8x4_e5m2(make_float4(x, y, -x, 2 * y)).__x, __nv_fp8x4_e4m3(__floats2half2_rn(x, y), __half2half2(h)).__x);
}

// launch: block 256
extern "C" __global__ void scales(const unsigned* in, unsigned* out) {
    Rows<unsigned> rows(out);
    rows.put(__nv_cvt_e8m0_to_bf16raw(threadIdx.x).x, __nv_cvt_e8m0x2_to_bf162raw(threadIdx.x * 251).y);
    for (int kind = 0; kind < 3; ++kind) {
        const unsigned fraction = kind == 0 ? 0 : kind == 1 ? 0x400000 : in[threadIdx.x] & 0x807fffff;
        const float x = __uint_as_float(threadIdx.x << 23 | fraction);
        rows.put(__nv_cvt_float_to_e8m0(x, __NV_NOSAT, cudaRoundZero), __nv_cvt_float_to_e8m0(x, __NV_SATFINITE, cudaRoundZero));
        rows.put(__nv_cvt_float_to_e8m0(x, __NV_NOSAT, cudaRoundPosInf), __nv_cvt_float_to_e8m0(x, __NV_SATFINITE, cudaRoundPosInf));
        rows.put(__nv_fp8_e8m0(x).__x, __float_as_uint((float)__nv_fp8_e8m0(x)) >> 22);
    }
}
