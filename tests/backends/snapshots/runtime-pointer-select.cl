// Ported from kernel.cu to OpenCL C 1.2 by transpile.
// Build options: -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt
// Launch with local size = blockDim, global size = gridDim * blockDim, and no offset.
// Each kernel takes the original's arguments, in their order.

// Each block finds the bucket of its queries in its own sorted table; tables that fit are cached first.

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

// get_global_id in 32 bits, as CUDA computes it.
#define tp_global_id(axis) ((uint)get_group_id(axis) * (uint)get_local_size(axis) + (uint)get_local_id(axis))

#define IN_LOCAL 1
#define IN_GLOBAL 0

#define CACHE 48

// A pointer whose memory space is known only at run time. The members for other spaces are null.
typedef struct {
    int space;
    __global const int* in_global;
    __local const int* in_local;
} tagged_pointer;

int tp_load(tagged_pointer p, int i)
{
    if (p.space == IN_GLOBAL) return p.in_global[i];
    return p.in_local[i];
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

TP_MAX_THREADS(1024)
__kernel void bucket_lookup(
    __global const int* edges,
    __global const int* table_start,
    __global const int* queries,
    __global int* bucket,
    __global int* slack)
{
    const uint threadIdx_x = get_local_id(0);

    __local int cache[CACHE] __attribute__((aligned(16)));
    const int begin = table_start[get_group_id(0)];
    const int size = table_start[(uint)get_group_id(0) + 1] - begin;
    const bool fits = size <= CACHE;

    if (fits && threadIdx_x < size) cache[threadIdx_x] = edges[begin + threadIdx_x];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    tagged_pointer table = fits ? (tagged_pointer){IN_LOCAL, 0, cache} : (tagged_pointer){IN_GLOBAL, edges + begin, 0};
    const int i = tp_global_id(0);
    const int b = lower_bound(table, size, queries[i]);
    bucket[i] = b;
    slack[i] = b < size ? tp_load(table, b) - queries[i] : -1;
}
