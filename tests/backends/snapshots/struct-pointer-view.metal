// Ported from kernel.cu to Metal 3.2 by transpile.
// Build options: -std=metal3.2 -fmetal-math-mode=safe -fmetal-math-fp32-functions=precise
// Launch with dispatchThreadgroups: threadgroups = gridDim, threadsPerThreadgroup = blockDim.
// Each kernel takes the original's arguments, in their order from buffer(0).

// 2x2 max pooling of an image, staged through a padded tile.

#include <metal_stdlib>
using metal::mem_flags;
using metal::precise::fmax;
using metal::threadgroup_barrier;

#pragma METAL fp math_mode(safe)  // IEEE arithmetic, as in CUDA. Metal's default is fast math.

struct View_device {
    device float* data;
    int pitch;
};

struct View_threadgroup {
    threadgroup float* data;
    int pitch;
};

// Metal assumes that buffer arguments never overlap, and so may reorder their loads and stores.
// A volatile copy hides which argument a pointer came from.
template <typename Pointer>
static inline Pointer tp_may_overlap(Pointer argument)
{
    volatile Pointer copy = argument;
    return copy;
}

template <typename Type>
static float get(Type v, int row, int col)
{
    return v.data[row * v.pitch + col];
}

template <typename Type>
static void put(thread const Type* v, int row, int col, float value)
{
    v->data[row * v->pitch + col] = value;
}

template <typename Type>
static Type crop(Type v, int row, int col)
{
    Type part;
    part.data = v.data + row * v.pitch + col;
    part.pitch = v.pitch;
    return part;
}

kernel void max_pool(
    device float* image [[buffer(0)]],
    device float* pooled [[buffer(1)]],
    constant int& in_pitch [[buffer(2)]],
    constant int& out_pitch [[buffer(3)]],
    uint3 threadIdx [[thread_position_in_threadgroup]],
    uint3 blockIdx [[threadgroup_position_in_grid]])
{
    // CUDA lets these buffers overlap. If they never do, these lines can go.
    image = tp_may_overlap(image);
    pooled = tp_may_overlap(pooled);

    threadgroup float storage[16 * 17] __attribute__((aligned(16)));
    const int r = threadIdx.y, c = threadIdx.x;

    View_device source = {image, in_pitch};
    View_threadgroup tile = {storage, 17};
    source = crop<View_device>(source, blockIdx.y * 16, blockIdx.x * 16);
    put<View_threadgroup>(&tile, r, c, get<View_device>(source, r, c));
    threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);

    if (r < 8 && c < 8) {
        View_threadgroup quad_ = crop<View_threadgroup>(tile, 2 * r, 2 * c);
        float top = fmax(get<View_threadgroup>(quad_, 0, 0), get<View_threadgroup>(quad_, 0, 1));
        float bottom = fmax(get<View_threadgroup>(quad_, 1, 0), get<View_threadgroup>(quad_, 1, 1));
        View_device v = crop<View_device>(View_device{pooled, out_pitch}, blockIdx.y * 8, blockIdx.x * 8);
        put<View_device>(&v, r, c, fmax(top, bottom));
    }
}
