// Ported from kernel.cu to Metal 3.2 by transpile.
// Build options: -std=metal3.2 -fmetal-math-mode=safe -fmetal-math-fp32-functions=precise
// Launch with dispatchThreadgroups: threadgroups = gridDim, threadsPerThreadgroup = blockDim.
// Each kernel takes the original's arguments, in their order from buffer(0).

// Smooths a per-vertex value along a closed strip with a small filter and sums it into fragments.

#include <metal_stdlib>
using metal::mem_flags;
using metal::threadgroup_barrier;

struct Sample {
    int vertex_;
    int fragment_;
    bool read_only;
};

// Metal assumes that buffer arguments never overlap, and so may reorder their loads and stores.
// A volatile copy hides which argument a pointer came from.
template <typename Pointer>
static inline Pointer tp_may_overlap(Pointer argument)
{
    volatile Pointer copy = argument;
    return copy;
}

// C's a % b. Metal's is undefined if either is negative.
static int tp_signed_mod(int a, int b)
{
    return a - a / b * b;
}

static int sampler(device const int* device_, int global, int size)
{
    return device_[tp_signed_mod(global + size, size)];
}

static Sample describe(int vertex_, device const uchar* constant_)
{
    Sample image2d_t;
    image2d_t.vertex_ = vertex_;
    image2d_t.fragment_ = vertex_ / 8;
    image2d_t.read_only = constant_[vertex_] != 0;
    return image2d_t;
}

kernel void smooth_mesh(
    device const int* device_ [[buffer(0)]],
    device const int* kernel_ [[buffer(1)]],
    device const uchar* constant_ [[buffer(2)]],
    device int* write_only [[buffer(3)]],
    device int* fragment_ [[buffer(4)]],
    constant int& half_ [[buffer(5)]],
    constant int& size [[buffer(6)]],
    uint3 threadIdx [[thread_position_in_threadgroup]],
    uint3 blockIdx [[threadgroup_position_in_grid]],
    uint3 blockDim [[threads_per_threadgroup]])
{
    // CUDA lets these buffers overlap. If they never do, these lines can go.
    device_ = tp_may_overlap(device_);
    kernel_ = tp_may_overlap(kernel_);
    constant_ = tp_may_overlap(constant_);
    write_only = tp_may_overlap(write_only);
    fragment_ = tp_may_overlap(fragment_);

    threadgroup int threadgroup_[64];
    const int thread_ = threadIdx.x;
    const int global = blockIdx.x * blockDim.x + thread_;
    const Sample s = describe(global, constant_);

    int local = 0, local_ = 0;
    for (int uint_ = -half_; uint_ <= half_; ++uint_) {
        local += kernel_[uint_ + half_] * sampler(device_, s.vertex_ + uint_, size);
        local_ += kernel_[uint_ + half_];
    }
    threadgroup_[thread_] = s.read_only ? device_[global] : local / local_;
    write_only[global] = threadgroup_[thread_];
    threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);

    if (thread_ % 8 == 0) {
        int restrict_ = 0;
        for (int uchar_ = 0; uchar_ < 8; ++uchar_) {
            restrict_ += threadgroup_[thread_ + uchar_];
        }
        fragment_[s.fragment_] = restrict_;
    }
}
