// Ported from scale.py to Metal 3.2 by transpile.
// Build options: -std=metal3.2 -fmetal-math-mode=safe -fmetal-math-fp32-functions=precise
// Launch with dispatchThreadgroups: the threadgroups are CUDA's grid, and the threads in each its block.
//
// scale
//   buffer(0): image, as in the original
//   buffer(1): image_shape0, image.shape[0]
//   buffer(2): image_shape1, image.shape[1]
//   buffer(3): image_stride0, the stride of image along axis 0, in elements
//   buffer(4): image_stride1, the stride of image along axis 1, in elements
//   buffer(5): image_start, the index of the first element of image in its buffer
//   buffer(6): factor, the value of factor

#include <metal_stdlib>

// Metal's default is fast math, which reorders sums and assumes that no value is infinite or NaN.
#pragma METAL fp math_mode(safe)

kernel void scale(
    device float* image [[buffer(0)]],
    constant long& image_shape0 [[buffer(1)]],
    constant long& image_shape1 [[buffer(2)]],
    constant long& image_stride0 [[buffer(3)]],
    constant long& image_stride1 [[buffer(4)]],
    constant long& image_start [[buffer(5)]],
    constant float& factor [[buffer(6)]],
    uint3 threadIdx [[thread_position_in_threadgroup]],
    uint3 blockIdx [[threadgroup_position_in_grid]],
    uint3 blockDim [[threads_per_threadgroup]])
{
    image += image_start;
    const long row = (long)blockIdx.x * blockDim.x + threadIdx.x;
    const int column = (int)blockIdx.y * (int)blockDim.y + (int)threadIdx.y;
    if (row < image_shape0 && column < image_shape1) {
        image[row * image_stride0 + column * image_stride1] *= factor;
    }
}

// transpile-stamp: source bdde69f7f002, output 6cfb85844b8b
