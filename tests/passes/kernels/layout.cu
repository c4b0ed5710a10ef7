// Every kernel takes 64 inputs and writes 64 outputs, in one block of 32 threads.
#include <cstring>

struct Empty {};
struct Mixed { char tag; int3 position; bool seen; longlong4 wide; short2 pair; };
struct __attribute__((packed)) Tight { char tag; int value; };
union Bits { float real; unsigned word; unsigned char bytes[4]; };

__device__ void twice(int& value) { value *= 2; }
__device__ int write_both(int* whole, float* real) { *whole = 1; *real = 2.0f; return *whole; }

__global__ void sizes_and_strides(const int* in, int* out)
{
    int t = threadIdx.x;
    Mixed m[2] = {};
    out[32 + t] = sizeof(Mixed) + 1000 * ((char*)&m[1].wide - (char*)m) + 1000000 * (sizeof(char3) + sizeof(Tight) + sizeof(Empty));
    if (t < 10) reinterpret_cast<int3*>(out)[t] = reinterpret_cast<const int3*>(in)[t + 1];
    if (t == 10) out[30] = reinterpret_cast<const Tight*>(in)[3].value + m[1].position.z;
}

__global__ void vector_elements(const int* in, int* out)
{
    __shared__ int4 quads[8];
    int t = threadIdx.x;
    int4 v = make_int4(1, 2, in[t], 4);
    twice(v.z);
    (&v.x)[t & 3] += 5;
    if (t < 8) quads[t].x = v.x;
    if (t >= 24) quads[t - 24].z = v.z;
    __syncthreads();
    int2* pairs = reinterpret_cast<int2*>(out);
    pairs[t].x = quads[t / 4].z;
    pairs[t].y += make_int2(t, v.z).y;
}

__global__ void punning(const int* in, int* out)
{
    int t = threadIdx.x;
    float real = in[t];
    Bits bits;
    bits.real = real;
    int word = in[t];
    short* halves = reinterpret_cast<short*>(&word);
    halves[1] = 3;
    int lanes[4];
    *reinterpret_cast<int4*>(lanes) = reinterpret_cast<const int4*>(in)[t & 7];
    out[t] = *(int*)&real + bits.bytes[3] + word + lanes[t & 3];
    out[t + 32] = write_both(out + t + 32, reinterpret_cast<float*>(out) + in[t] * 0 + t + 32) + 1;
}

__global__ void bytes(const int* in, int* out)
{
    __shared__ char staged[32][8];
    int t = threadIdx.x, word;
    float real = in[t];
    memcpy(&word, &real, sizeof word);
    memset(staged[t], t, 8);
    memcpy(staged[t] + 1, in + t, 3);
    memcpy(out + 2 * t, staged[t], 8);
    out[2 * t + 1] ^= word;
}

struct alignas(16) Packed { short payload[8]; };

__global__ void whole_objects(const int* in, int* out)
{
    int4 bits = reinterpret_cast<const int4*>(in)[threadIdx.x & 7];
    Packed packed;
    Tight tight;
    char five[5];
    memcpy(packed.payload, &bits, sizeof bits);
    packed.payload[3] += 9;
    memcpy(&bits, &packed, sizeof bits);
    memcpy(five, in + threadIdx.x, 5);
    memcpy(&tight, five, 5);
    out[threadIdx.x] = bits.y + packed.payload[4] + tight.value;
}

__global__ void fields_by_index(const int* in, int* out)
{
    int3 point = {in[threadIdx.x], 1, 2};
    (&point.x)[threadIdx.x % 3] += 10;
    *(&point.x + threadIdx.x % 2) += 100;
    out[threadIdx.x] = point.x + 3 * point.y + 7 * point.z;
}
