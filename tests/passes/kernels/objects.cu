// Accessors, operators and instances, which passes fold, spell and merge.
#include <assert.h>

template <typename T>
struct vec {
    union { T x, r; };
    union { T y, g; };
    static constexpr __device__ int length() { return 2; }
    __device__ T& operator[](int i)
    {
        assert(i >= 0 && i < this->length());
        switch (i) {
        default:
        case 0: return x;
        case 1: return y;
        }
    }
};

struct matrix {
    vec<int> rows[2];
    __device__ vec<int>& operator[](int i) { return rows[i]; }
};

struct counter {
    int values[3];
    __device__ counter() {}
    __device__ int at(int i) const { return values[i]; }
    __device__ int twice(int i) const { return values[i] + values[i]; }
    __device__ int bump() { return values[1]++ & 1; }
};

__global__ void accessors(const int* in, int* out)
{
    int t = threadIdx.x, i = 0;
    matrix m = {{{{in[t]}, {2}}, {}}};
    m[1][1] = m[0][0] * 3;
    m[t & 1][t >> 1 & 1] += 5;
    m[i++].g += 7;
    counter c[2];
    c[1].values[0] = t, c[1].values[1] = in[t] | 1, c[1].values[2] = 9;
    int* second = &m[1].g;
    out[t] = m[0].r + 2 * m[0].y + 3 * m[1].r + 4 * *second + i;
    out[32 + t] = c[1].at(c[1].bump());
    out[32 + t] += c[1].twice(i++) + i;
}

struct fixed { int raw[2]; };
__device__ fixed operator+(const fixed& a, const fixed& b) { return {{a.raw[0] + b.raw[0], a.raw[1] + b.raw[1]}}; }
__device__ fixed operator-(const fixed& a, const fixed& b) { return {{a.raw[0] - b.raw[1], a.raw[1] - b.raw[0]}}; }
__device__ fixed operator-(const fixed& a) { return {{-a.raw[1], -a.raw[0]}}; }
__device__ fixed operator*(fixed a, short k) { return {{a.raw[0] * k, a.raw[1]}}; }
__device__ fixed operator*(fixed a, int k) { return {{a.raw[0], a.raw[1] * k}}; }
__device__ bool operator<(fixed a, fixed b) { return a.raw[0] < b.raw[0]; }
namespace other { __device__ bool operator<(fixed a, fixed b) { return a.raw[1] < b.raw[1]; } }
__device__ float4 operator+(float4 a, float4 b) { return make_float4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w); }
__device__ float4 operator*(float k, float4 b) { return make_float4(k * b.x, k * b.y, k * b.z, k * b.w); }
__device__ float4 operator-(float4 a, float4 b) { return make_float4(a.x - b.x, a.y - b.y, a.z - b.z, a.w); }

__global__ void operators(const int* in, int* out)
{
    int t = threadIdx.x;
    fixed a = {{in[t], t}}, b = ((const fixed*)in)[t];
    fixed c = -(a - (b + a * (short)3)) * 5 - - -b;
    out[t] = c.raw[0] + 7 * c.raw[1] + (a < b) + 2 * other::operator<(a, b);
    float4 v = make_float4(t, in[t], 2, 3), w = 2.0f * (v + v) - v;
    out[32 + t] = w.x + w.y + w.z + w.w;
}

template <typename T> struct zero;
template <> struct zero<int> { static constexpr float value = 0.0f; };
template <> struct zero<char> { static constexpr float value = -0.0f; };
template <typename T> __device__ int sign_of_zero() { return __float_as_int(zero<T>::value) >> 31; }
template <typename T> __device__ int halved(int x) { return x / 2; }
template <int N> __device__ int calls() { __shared__ int count[32]; count[threadIdx.x] = N; return 0; }

__global__ void instances(const int* in, int* out)
{
    int t = threadIdx.x;
    out[t] = halved<int>(in[t]) + halved<char>(t) + sign_of_zero<int>() + 3 * sign_of_zero<char>() + calls<1>() + calls<2>();
    out[32 + t] = powf(t, 2) + pow((double)t, 3);
}
