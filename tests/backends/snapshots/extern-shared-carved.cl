// Ported from kernel.cu to OpenCL C 1.2 by transpile.
// Build options: -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt
// The local size is CUDA's block, and the global size is its grid times its block, with no offset.
//
// assign_clusters
//   arguments 0 to 6: points, tags, centres, members, digest, farthest, k, as in the original
//   argument 7: dynamic_shared, the launch's dynamic shared memory, rounded up to a multiple of 16 bytes

// Assigns 2-D points to their nearest centre and reports per-block membership and the XOR of member tags.

// AMD's compiler allows a work-group only 256 work-items unless it is told of more.
#ifdef __AMDGCN__
#define TP_MAX_THREADS(count) __attribute__((amdgpu_flat_work_group_size(1, count)))
#else
#define TP_MAX_THREADS(count)
#endif

// PoCL's optimizer miscompiles barriers inside branches, and local memory that is passed to a static function.
// PoCL 5 and 6 also crash on a branch that ends in a barrier, so each is followed by a store.
#ifdef POCL_DEVICE_ADDRESS_BITS
#pragma clang optimize off
#define always_inline noinline
#define inline
#define static
#define bool volatile bool
void tp_barrier(uint flags) { barrier(flags); bool passed = true; }
#undef barrier
#define barrier tp_barrier
#endif

#ifdef cl_intel_vec_len_hint  // Intel's driver for CPUs cannot link this conversion for subgroups of 32 or more.
static inline uint tp_uint_sat(float x) { return x != x ? 0 : x >= 4294967296.0f ? 0xffffffffu : (uint)fmax(x, 0.0f); }
#define convert_uint_sat tp_uint_sat
#endif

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
    __local uchar* arena = (__local uchar*)dynamic_shared;
    __local ulong_may_alias* s_tag = (__local ulong_may_alias*)arena;
    __local float2* s_centre = (__local float2*)(s_tag + get_local_size(0));
    __local int_may_alias* s_count = (__local int_may_alias*)&s_centre[k];
    __local ushort_may_alias* s_dist = (__local ushort_may_alias*)(s_count + k);
    __local uchar* s_label =
        arena + get_local_size(0) * (sizeof(ulong) + sizeof(short)) + k * (sizeof(float2) + sizeof(int));

    const int t = get_local_id(0);
    const int i = (uint)get_group_id(0) * (uint)get_local_size(0) + t;
    s_tag[t] = tags[i];
    if (t < k) {
        s_centre[t] = centres[t];
        s_count[t] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    float best = 1e30f;
    int label = 0;
    for (int c = 0; c < k; ++c) {
        float dx = points[i].x - s_centre[c].x;
        float dy = points[i].y - s_centre[c].y;
        float d = dx * dx + dy * dy;
        if (d < best) {
            best = d;
            label = c;
        }
    }
    s_label[t] = (uchar)label;
    s_dist[t] = convert_uint_sat(best);
    atomic_add(&s_count[label], 1);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    if (t < k) {
        ulong x = 0;
        int worst = 0;
        for (int j = 0; j < (uint)get_local_size(0); ++j) {
            if (s_label[j] != t) continue;
            x ^= s_tag[j];
            worst = max(worst, (int)s_dist[j]);
        }
        members[(uint)get_group_id(0) * k + t] = s_count[t];
        digest[(uint)get_group_id(0) * k + t] = x;
        farthest[(uint)get_group_id(0) * k + t] = worst;
    }
}
