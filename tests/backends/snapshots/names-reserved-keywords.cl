// Ported from kernel.cu to OpenCL C 1.2 by transpile.
// Build options: -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt
// Launch with local size = blockDim, global size = gridDim * blockDim, and no offset.
// Each kernel takes the original's arguments, in their order.

// Smooths a per-vertex value along a closed strip with a small filter and sums it into fragments.

#ifdef __AMDGCN__  // AMD's default limit is 256 work-items in a group, and CUDA's is 1024.
#define TP_MAX_THREADS(count) __attribute__((amdgpu_flat_work_group_size(1, count)))
#else
#define TP_MAX_THREADS(count)
#endif

// PoCL 7 wrongly repeats loads after a barrier. This loop never runs, but selects its other way to compile barriers.
#if defined(POCL_DEVICE_ADDRESS_BITS) && defined(get_sub_group_size)
void tp_barrier_7(uint flags) { barrier(flags); volatile int never = 0; if (never) for (;;) barrier(0); }
#undef barrier
#define barrier tp_barrier_7
#endif

#ifdef cl_intel_vec_len_hint  // Workarounds for Intel's CPU runtime (2026).
// Its vectorizer miscompiles code such as `(int)(4 * id) / 4`. Adding the offset, which is always 0, prevents that.
#define get_local_id(axis) (get_local_id(axis) + get_global_offset(axis))
#endif

typedef struct {
    int vertex;
    int fragment;
    bool read_only_;
} Sample;

static int sampler(__global const int* device, int global_, int size)
{
    return device[(global_ + size) % size];
}

static Sample describe(int vertex, __global const uchar* constant_)
{
    Sample image2d_t_;
    image2d_t_.vertex = vertex;
    image2d_t_.fragment = vertex / 8;
    image2d_t_.read_only_ = constant_[vertex] != 0;
    return image2d_t_;
}

TP_MAX_THREADS(1024)
__kernel void smooth_mesh(
    __global const int* device,
    __global const int* kernel_,
    __global const uchar* constant_,
    __global int* write_only_,
    __global int* fragment,
    int half_,
    int size)
{
    __local int threadgroup[64];
    const int thread = get_local_id(0);
    const int global_ = (uint)get_group_id(0) * (uint)get_local_size(0) + thread;
    const Sample s = describe(global_, constant_);

    int local_2 = 0, local_ = 0;
    for (int uint_ = -half_; uint_ <= half_; ++uint_) {
        local_2 += kernel_[uint_ + half_] * sampler(device, s.vertex + uint_, size);
        local_ += kernel_[uint_ + half_];
    }
    threadgroup[thread] = s.read_only_ ? device[global_] : local_2 / local_;
    write_only_[global_] = threadgroup[thread];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    if (thread % 8 == 0) {
        int restrict_ = 0;
        for (int uchar_ = 0; uchar_ < 8; ++uchar_) {
            restrict_ += threadgroup[thread + uchar_];
        }
        fragment[s.fragment] = restrict_;
    }
}
