// Every kernel takes 64 inputs and writes 64 outputs, in one block of 32 threads.
#include <climits>

__global__ void remainders(const int* in, int* out)
{
    int t = threadIdx.x, divisor = t - 40, i = 32;
    long long wide = in[t] * 1000000007LL;
    out[t] = in[t] % 7 + in[t] % divisor + int(wide % 1000);
    out[t + 32] = in[t + 32];
    out[t + i++] %= 10;
    out[t] += i + -7 % 2;
}

__global__ void precedence(const int* in, int* out)
{
    int t = threadIdx.x, a = in[t], b = in[t + 32] | 1, c = t - 16;
    unsigned u = a;
    out[t] = a - (b - c) + a / (b * 3) * c - -c + (a & b | c ^ a) + (a < b == b < c) + (!a == c) + (t << 1 + 2) +
             (a > 0 ? b > 0 ? 1 : 2 : 3) + ((a ? c : 0) ? 4 : 5) + (a || b && c) + - - t + ~-t;
    out[t + 32] = (u > c) + (a > -1) + u / 3 + (short)a * (unsigned char)b + (int)((long long)a * b >> 3) +
                  (c < 0u) + (INT_MIN < a) + (-2147483647 - 1) / b % 5 + 'a' + (a ? 1u : -1) / 2;
}

__global__ void narrow_types(const int* in, int* out)
{
    int t = threadIdx.x;
    unsigned char byte = in[t];
    signed char small = 200;
    short half = in[t] * 100;
    bool flag = in[t] & 256;
    byte += 250;
    small >>= 1;
    half /= 3u;
    flag += 2;
    byte *= 0.5f;
    out[t] = byte + small + half + flag + max(byte, (unsigned char)9) + abs(t & 1 ? small : half);
    out[t + 32] = (bool)(in[t] * 0.001f) + (in[t] * 0.5f ? 3 : 4) + !(t * 0.25f);
}
