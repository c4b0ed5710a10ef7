// Ported from kernel.cu to OpenCL C 1.2 by transpile.
// Build options: -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt
// Launch with local size = blockDim, global size = gridDim * blockDim, and no offset.
// Each kernel takes the original's arguments, in their order, except as listed below.
//
// assign_clusters
//   argument 7: dynamic_shared, the launch's dynamic shared memory, rounded up to a multiple of 16 bytes

// Assigns 2-D points to their nearest centre and reports per-block membership and the XOR of member tags.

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

// Exempt from strict aliasing, since CUDA lets pointers of different types refer to the same memory.
typedef int __attribute__((may_alias)) int_may_alias;
typedef ulong __attribute__((may_alias)) ulong_may_alias;
typedef ushort __attribute__((may_alias)) ushort_may_alias;

TP_MAX_THREADS(1024)
__kernel void assign_clusters(
    __global const float2* points,
    __global const ulong* tags,
    __global const float2* centres,
    __global int_may_alias* members,
    __global ulong* digest,
    __global int_may_alias* farthest,
    int k,
    __local uint4* dynamic_shared)
{
    const uint blockIdx_x = get_group_id(0);
    const uint blockDim_x = get_local_size(0);

    __local uchar* arena = (__local uchar*)dynamic_shared;
    __local ulong_may_alias* s_tag = (__local ulong_may_alias*)arena;
    __local float2* s_centre = (__local float2*)(s_tag + blockDim_x);
    __local int_may_alias* s_count = (__local int_may_alias*)&s_centre[k];
    __local ushort_may_alias* s_dist = (__local ushort_may_alias*)(s_count + k);
    __local uchar* s_label = arena + blockDim_x * (sizeof(ulong) + sizeof(short)) + k * (sizeof(float2) + sizeof(int));

    const int t = get_local_id(0), i = blockIdx_x * blockDim_x + t;
    s_tag[t] = tags[i];
    if (t < k) {
        s_centre[t] = centres[t];
        s_count[t] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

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
    s_dist[t] = (ushort)convert_uint_sat(best);
    atomic_add(&s_count[label], 1);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    if (t < k) {
        ulong x = 0;
        int worst = 0;
        for (int j = 0; j < blockDim_x; ++j) {
            if (s_label[j] != t) continue;
            x ^= s_tag[j];
            worst = max(worst, (int)s_dist[j]);
        }
        members[blockIdx_x * k + t] = s_count[t];
        digest[blockIdx_x * k + t] = x;
        farthest[blockIdx_x * k + t] = worst;
    }
}
