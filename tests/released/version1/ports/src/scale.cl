// Ported from scale.py to OpenCL C 1.2 by transpile.
// Build options: -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt
// The local size is CUDA's block, and the global size is its grid times its block, with no offset.
//
// scale
//   argument 0: image, as in the original
//   argument 1: image_shape0, image.shape[0]
//   argument 2: image_shape1, image.shape[1]
//   argument 3: image_stride0, the stride of image along axis 0, in elements
//   argument 4: image_stride1, the stride of image along axis 1, in elements
//   argument 5: image_start, the index of the first element of image in its buffer
//   argument 6: factor, the value of factor

__kernel void scale(
    __global float* image,
    long image_shape0,
    long image_shape1,
    long image_stride0,
    long image_stride1,
    long image_start,
    float factor)
{
    image += image_start;
    const long row = (long)get_group_id(0) * (long)get_local_size(0) + (long)get_local_id(0);
    const int column = (int)get_group_id(1) * (int)get_local_size(1) + (int)get_local_id(1);
    if (row < image_shape0 && column < image_shape1) {
        image[row * image_stride0 + column * image_stride1] *= factor;
    }
}

// transpile-stamp: source bdde69f7f002, output 028c27510338
