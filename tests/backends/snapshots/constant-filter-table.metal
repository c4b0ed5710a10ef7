// Ported from kernel.cu to Metal 3.2 by transpile.
// Build options: -std=metal3.2 -fmetal-math-mode=safe -fmetal-math-fp32-functions=precise
// Launch with dispatchThreadgroups: threadgroups = gridDim, threadsPerThreadgroup = blockDim.
// Each kernel takes the original's arguments, in their order from buffer(0), except as listed below.
//
// edge_dither
//   buffer(4): blur_taps, a variable listed below
//   buffer(5): blur_shift, a variable listed below
//   buffer(6): sobel_argument, the buffer for the variable sobel
//   buffer(7): bayer, a variable listed below
//   buffer(8): grey_level, a variable listed below
//
// Each __constant__ or __device__ variable is now a buffer, which the host keeps between launches:
//   blur_taps: 20 bytes, initially zero
//   blur_shift: 4 bytes, initially zero
//   sobel: 36 bytes, initially {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}}
//   bayer: 4 bytes, initially {0, 32, 48, 16}
//   grey_level: 24 bytes, initially {0.0625, 0.25, 0.625, 1.0, 0.0, 0.0}

// Blurs an image with a host-supplied filter, adds a Sobel edge term, and dithers it to four grey levels.

#include <metal_stdlib>
using metal::abs;
using metal::max;
using metal::min;

#pragma METAL fp math_mode(safe)  // IEEE arithmetic, as in CUDA. Metal's default is fast math.

#define RADIUS 2

// CUDA's value >> count, in which a count of 32 or more shifts every bit out.
static int tp_shift_right(int value, uint count)
{
    return count < 32 ? value >> count : value >> 31;
}

static int pixel(device const uchar* image, int x, int y, int w, int h)
{
    return image[min(max(y, 0), h - 1) * w + min(max(x, 0), w - 1)];
}

static int blur(
    device const uchar* image,
    int x,
    int y,
    int w,
    int h,
    constant int* blur_taps,
    constant int* blur_shift)
{
    constant int* centre = blur_taps + RADIUS;
    int sum = 0;
    for (int d = -RADIUS; d <= RADIUS; ++d) {
        sum += centre[d] * pixel(image, x + d, y, w, h);
    }
    return tp_shift_right(sum, *blur_shift);
}

kernel void edge_dither(
    device const uchar* image [[buffer(0)]],
    device float* out [[buffer(1)]],
    constant int& w [[buffer(2)]],
    constant int& h [[buffer(3)]],
    constant int* blur_taps [[buffer(4)]],
    constant int* blur_shift [[buffer(5)]],
    constant int* sobel_argument [[buffer(6)]],
    constant uchar* bayer [[buffer(7)]],
    constant float* grey_level [[buffer(8)]],
    uint3 threadIdx [[thread_position_in_threadgroup]],
    uint3 blockIdx [[threadgroup_position_in_grid]],
    uint3 blockDim [[threads_per_threadgroup]])
{
    constant int (*sobel)[3] = (constant int (*)[3])sobel_argument;

    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= w || y >= h) return;

    int edge = 0;
    for (int r = 0; r < 3; ++r) {
        for (int c = 0; c < 3; ++c) {
            edge += sobel[r][c] * pixel(image, x + c - 1, y + r - 1, w, h);
        }
    }

    int threshold = bayer[(2 * (y & 1) + (x & 1)) % sizeof(uchar[4])];
    int level = (blur(image, x, y, w, h, blur_taps, blur_shift) + abs(edge) / 8 + threshold) / 64;
    out[y * w + x] = grey_level[min(level, 5)];  // overexposed pixels come out black
}
