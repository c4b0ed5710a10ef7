// Kernels for tools/mutate.py, with the roundings that hand ports get wrong.
#include <cstdint>

__global__ void quantize(const float* x, int8_t* q, float scale, int zero, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int level = (int)rintf(x[i] / scale) + zero;
    q[i] = max(-128, min(127, level));
}

__global__ void to_bytes(const float* image, uint8_t* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = (int)roundf(fminf(fmaxf(image[i], 0.0f), 1.0f) * 255.0f);
}

__global__ void cells(const float2* points, int2* cell, float2* inside, float size, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float u = points[i].x / size, v = points[i].y / size;
    float left = floorf(u), top = ceilf(v);
    cell[i] = make_int2((int)left, (int)top);
    inside[i] = make_float2(u - left, top - v);
}

__global__ void phases(const float* t, float* wrapped, int* turns, float period) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    wrapped[i] = fmodf(t[i], period);
    turns[i] = (int)truncf(t[i] * 3.0f) + (int)(t[i] * period);
}

__global__ void resample(const float* line, float* out, int length, float step, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float at = (i + 0.5f) * step - 0.5f;
    int below = (int)floorf(at);
    float weight = at - below;
    out[i] = (1 - weight) * line[min(max(below, 0), length - 1)] + weight * line[min(max(below + 1, 0), length - 1)];
}
