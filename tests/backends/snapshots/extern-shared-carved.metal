// Ported from kernel.cu to Metal 3.2 by transpile.
// Build options: -std=metal3.2 -fmetal-math-mode=safe -fmetal-math-fp32-functions=precise
// Launch with dispatchThreadgroups: threadgroups = gridDim, threadsPerThreadgroup = blockDim.
// Each kernel takes the original's arguments, in their order from buffer(0), except as listed below.
//
// assign_clusters
//   threadgroup(0): arena, the launch's dynamic shared memory, rounded up to a multiple of 16 bytes

// Assigns 2-D points to their nearest centre and reports per-block membership and the XOR of member tags.

#include <metal_stdlib>
using metal::atomic_fetch_add_explicit;
using metal::max;
using metal::mem_flags;
using metal::memory_order_relaxed;
using metal::threadgroup_barrier;

#pragma METAL fp math_mode(safe)  // IEEE arithmetic, as in CUDA. Metal's default is fast math.

// Exempt from strict aliasing, since CUDA lets pointers of different types refer to the same memory.
typedef ulong __attribute__((may_alias)) ulong_may_alias;
typedef int __attribute__((may_alias)) int_may_alias;
typedef ushort __attribute__((may_alias)) ushort_may_alias;

// Metal assumes that buffer arguments never overlap, and so may reorder their loads and stores.
// A volatile copy hides which argument a pointer came from.
template <typename Pointer>
static inline Pointer tp_may_overlap(Pointer argument)
{
    volatile Pointer copy = argument;
    return copy;
}

// A cast as CUDA does it: values out of range saturate.
static uint tp_float2uint_rz(float x)
{
    return metal::isnan(x) ? 0u : x >= 4294967296.0f ? 0xffffffffu : (uint)metal::precise::fmax(x, 0.0f);
}

kernel void assign_clusters(
    device const float2* points [[buffer(0)]],
    device const ulong* tags [[buffer(1)]],
    device const float2* centres [[buffer(2)]],
    device int* members [[buffer(3)]],
    device ulong* digest [[buffer(4)]],
    device int* farthest [[buffer(5)]],
    constant int& k [[buffer(6)]],
    threadgroup uchar* arena [[threadgroup(0)]],
    uint3 threadIdx [[thread_position_in_threadgroup]],
    uint3 blockIdx [[threadgroup_position_in_grid]],
    uint3 blockDim [[threads_per_threadgroup]])
{
    // CUDA lets these buffers overlap. If they never do, these lines can go.
    points = tp_may_overlap(points);
    tags = tp_may_overlap(tags);
    centres = tp_may_overlap(centres);
    members = tp_may_overlap(members);
    digest = tp_may_overlap(digest);
    farthest = tp_may_overlap(farthest);

    threadgroup ulong_may_alias* s_tag = (threadgroup ulong_may_alias*)arena;
    threadgroup float2* s_centre = (threadgroup float2*)(s_tag + blockDim.x);
    threadgroup int_may_alias* s_count = (threadgroup int_may_alias*)&s_centre[k];
    threadgroup ushort_may_alias* s_dist = (threadgroup ushort_may_alias*)(s_count + k);
    threadgroup uchar* s_label =
        arena + blockDim.x * (sizeof(ulong) + sizeof(short)) + k * (sizeof(float2) + sizeof(int));

    const int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    s_tag[t] = tags[i];
    if (t < k) {
        s_centre[t] = centres[t];
        s_count[t] = 0;
    }
    threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);

    float best = 1e30f;
    int label = 0;
    for (int c = 0; c < k; ++c) {
        float dx = points[i].x - s_centre[c].x, dy = points[i].y - s_centre[c].y;
        float d = dx * dx + dy * dy;
        if (d < best) {
            best = d;
            label = c;
        }
    }
    s_label[t] = (uchar)label;
    s_dist[t] = (ushort)tp_float2uint_rz(best);
    atomic_fetch_add_explicit((threadgroup metal::atomic_int*)&s_count[label], 1, memory_order_relaxed);
    threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device);

    if (t < k) {
        ulong x = 0;
        int worst = 0;
        for (int j = 0; j < blockDim.x; ++j) {
            if (s_label[j] != t) continue;
            x ^= s_tag[j];
            worst = max(worst, (int)s_dist[j]);
        }
        members[blockIdx.x * k + t] = s_count[t];
        digest[blockIdx.x * k + t] = x;
        farthest[blockIdx.x * k + t] = worst;
    }
}
