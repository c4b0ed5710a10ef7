// Ported from scale.py to HIP by transpile.
// Launch with the original's grid and block.
//
// scale
//   argument 0: image, as in the original
//   argument 1: image_shape0, image.shape[0]
//   argument 2: image_shape1, image.shape[1]
//   argument 3: image_stride0, the stride of image along axis 0, in elements
//   argument 4: image_stride1, the stride of image along axis 1, in elements
//   argument 5: image_start, the index of the first element of image in its buffer
//   argument 6: factor, the value of factor

#include <hip/hip_runtime.h>

extern "C" __global__ void scale(
    float* image,
    long long image_shape0,
    long long image_shape1,
    long long image_stride0,
    long long image_stride1,
    long long image_start,
    float factor)
{
    image += image_start;
    const long long row = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    const int column = (int)blockIdx.y * (int)blockDim.y + (int)threadIdx.y;
    if (row < image_shape0 && column < image_shape1) {
        image[row * image_stride0 + column * image_stride1] *= factor;
    }
}

// transpile-stamp: source bdde69f7f002, output 6f0f3b794cf4
