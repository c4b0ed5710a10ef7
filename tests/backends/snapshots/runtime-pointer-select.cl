// Ported from kernel.cu to OpenCL C 1.2 by transpile.
// Build options: -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt
// The local size is CUDA's block, and the global size is its grid times its block, with no offset.
//
// bucket_lookup
//   arguments 0 to 4: edges, table_start, queries, bucket, slack, as in the original

// Each block finds the bucket of its queries in its own sorted table; tables that fit are cached first.

// NVIDIA's compiler would carry all 64 bits of a global id into addresses. Only 32 are used here.
#ifdef __NV_CL_C_VERSION
#define get_global_id(axis) ((uint)get_group_id(axis) * (uint)get_local_size(axis) + (uint)get_local_id(axis))
#define get_global_size(axis) ((uint)get_num_groups(axis) * (uint)get_local_size(axis))
#endif

// Intel's driver for CPUs vectorizes `4 * id / 4` wrongly, unless it cannot see how the id counts. The offset is 0.
#ifdef cl_intel_vec_len_hint
#define get_local_id(axis) (get_local_id(axis) + get_global_offset(axis))
#define get_global_id(axis) (get_group_id(axis) * get_local_size(axis) + get_local_id(axis))
#endif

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

#define IN_LOCAL 1
#define IN_GLOBAL 0
#define CACHE 48

// A pointer whose memory space is known only at run time. The members for other spaces are null.
typedef struct {
    int space;
    __global const int* in_global;
    __local const int* in_local;
} tagged_pointer;

static int load(tagged_pointer p, int i);

static int lower_bound(tagged_pointer table, int size, int key)
{
    int lo = 0;
    int hi = size;
    while (lo < hi) {
        int mid = (lo + hi) / 2;
        if (load(table, mid) < key) {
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
    __local int cache[CACHE] __attribute__((aligned(16)));
    const int begin = table_start[get_group_id(0)];
    const int size = table_start[(uint)get_group_id(0) + 1] - begin;
    const bool fits = size <= CACHE;

    if (fits && (uint)get_local_id(0) < size) {
        cache[get_local_id(0)] = edges[begin + (uint)get_local_id(0)];
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    tagged_pointer table = fits ? (tagged_pointer){IN_LOCAL, 0, cache} : (tagged_pointer){IN_GLOBAL, edges + begin, 0};
    const int i = get_global_id(0);
    const int b = lower_bound(table, size, queries[i]);
    bucket[i] = b;
    slack[i] = b < size ? load(table, b) - queries[i] : -1;
}

// ---------------------------------------------------------------------------------------------------------------------
// Support code: what the original has from its language and libraries.

static int load(tagged_pointer p, int i)
{
    if (p.space == IN_GLOBAL) return p.in_global[i];
    return p.in_local[i];
}
