// Ported from kernel.cu to OpenCL C 1.2 by transpile.
// Build options: -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt
// Launch with local size = blockDim, global size = gridDim * blockDim, and no offset.
// Each kernel takes the original's arguments, in their order, except as listed below.
//
// edge_dither
//   argument 4: blur_taps, a variable listed below
//   argument 5: blur_shift, a variable listed below
//   argument 6: sobel, a variable listed below
//   argument 7: bayer, a variable listed below
//   argument 8: grey_level, a variable listed below
//
// Each __constant__ or __device__ variable is now a buffer, which the host keeps between launches:
//   blur_taps: 20 bytes, initially zero
//   blur_shift: 4 bytes, initially zero
//   sobel: 36 bytes, initially {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}}
//   bayer: 4 bytes, initially {0, 32, 48, 16}
//   grey_level: 24 bytes, initially {0.0625, 0.25, 0.625, 1.0, 0.0, 0.0}

// Blurs an image with a host-supplied filter, adds a Sobel edge term, and dithers it to four grey levels.

#ifdef __AMDGCN__  // AMD's default limit is 256 work-items in a group, and CUDA's is 1024.
#define TP_MAX_THREADS(count) __attribute__((amdgpu_flat_work_group_size(1, count)))
#else
#define TP_MAX_THREADS(count)
#endif

#ifdef cl_intel_vec_len_hint  // Workarounds for Intel's CPU runtime (2026).
// Its vectorizer miscompiles code such as `(int)(4 * id) / 4`. Adding the offset, which is always 0, prevents that.
#define get_local_id(axis) (get_local_id(axis) + get_global_offset(axis))
#endif

// get_global_id in 32 bits, as CUDA computes it.
#define tp_global_id(axis) ((uint)get_group_id(axis) * (uint)get_local_size(axis) + (uint)get_local_id(axis))

#define RADIUS 2

// CUDA's value >> count, in which a count of 32 or more shifts every bit out.
static int tp_shift_right(int value, uint count)
{
    return count < 32 ? value >> count : value >> 31;
}

static int pixel(__global const uchar* image, int x, int y, int w, int h)
{
    return image[min(max(y, 0), h - 1) * w + min(max(x, 0), w - 1)];
}

static int blur(
    __global const uchar* image,
    int x,
    int y,
    int w,
    int h,
    __constant int* blur_taps,
    __constant int* blur_shift)
{
    __constant int* centre = blur_taps + RADIUS;
    int sum = 0;
    for (int d = -RADIUS; d <= RADIUS; ++d) {
        sum += centre[d] * pixel(image, x + d, y, w, h);
    }
    return tp_shift_right(sum, *blur_shift);
}

TP_MAX_THREADS(1024)
__kernel void edge_dither(
    __global const uchar* image,
    __global float* out,
    int w,
    int h,
    __constant int* blur_taps,
    __constant int* blur_shift,
    __constant int (*sobel)[3],
    __constant uchar* bayer,
    __constant float* grey_level)
{
    int x = tp_global_id(0);
    int y = tp_global_id(1);
    if (x >= w || y >= h) return;

    int edge = 0;
    for (int r = 0; r < 3; ++r) {
        for (int c = 0; c < 3; ++c) {
            edge += sobel[r][c] * pixel(image, x + c - 1, y + r - 1, w, h);
        }
    }

    int threshold = bayer[(2 * (y & 1) + (x & 1)) % sizeof(uchar[4])];
    int level = (blur(image, x, y, w, h, blur_taps, blur_shift) + as_int(abs(edge)) / 8 + threshold) / 64;
    out[y * w + x] = grey_level[min(level, 5)];  // overexposed pixels come out black
}
