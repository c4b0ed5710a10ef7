// Ported from kernel.cu to Metal 3.2 by transpile.
// Build options: -std=metal3.2 -fmetal-math-mode=safe -fmetal-math-fp32-functions=precise
// Launch with dispatchThreadgroups: threadgroups = gridDim, threadsPerThreadgroup = blockDim.
// Each kernel takes the original's arguments, in their order from buffer(0).

// Each block finds the bucket of its queries in its own sorted table; tables that fit are cached first.

#include <metal_stdlib>
using metal::mem_flags;
using metal::threadgroup_barrier;

#define IN_THREADGROUP 1
#define IN_DEVICE 0

#define CACHE 48

// A pointer whose memory space is known only at run time. The members for other spaces are null.
struct tagged_pointer {
    int space;
    device const int* in_device;
    threadgroup const int* in_threadgroup;
};

// Metal assumes that buffer arguments never overlap, and so may reorder their loads and stores.
// A volatile copy hides which argument a pointer came from.
template <typename Pointer>
static inline Pointer tp_may_overlap(Pointer argument)
{
    volatile Pointer copy = argument;
    return copy;
}

static int tp_load(tagged_pointer p, int i)
{
    if (p.space == IN_DEVICE) return p.in_device[i];
    return p.in_threadgroup[i];
}

static int lower_bound(tagged_pointer table, int size, int key)
{
    int lo = 0, hi = size;
    while (lo < hi) {
        int mid = (lo + hi) / 2;
        if (tp_load(table, mid) < key) {
            lo = mid + 1;
        } else {
            hi = mid;
        }
    }
    return lo;
}

kernel void bucket_lookup(
    device const int* edges [[buffer(0)]],
    device const int* table_start [[buffer(1)]],
    device const int* queries [[buffer(2)]],
    device int* bucket [[buffer(3)]],
    device int* slack [[buffer(4)]],
    uint3 threadIdx [[thread_position_in_threadgroup]],
    uint3 blockIdx [[threadgroup_position_in_grid]],
    uint3 blockDim [[threads_per_threadgroup]])
{
    // CUDA lets these buffers overlap. If they never do, these lines can go.
    edges = tp_may_overlap(edges);
    table_start = tp_may_overlap(table_start);
    queries = tp_may_overlap(queries);
    bucket = tp_may_overlap(bucket);
    slack = tp_may_overlap(slack);

    threadgroup int cache[CACHE] __attribute__((aligned(16)));
    const int begin = table_start[blockIdx.x];
    const int size = table_start[blockIdx.x + 1] - begin;
    const bool fits = size <= CACHE;

    if (fits && threadIdx.x < size) cache[threadIdx.x] = edges[begin + threadIdx.x];
    threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);

    tagged_pointer table =
        fits ? tagged_pointer{IN_THREADGROUP, nullptr, cache} : tagged_pointer{IN_DEVICE, edges + begin, nullptr};
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const int b = lower_bound(table, size, queries[i]);
    bucket[i] = b;
    slack[i] = b < size ? tp_load(table, b) - queries[i] : -1;
}
