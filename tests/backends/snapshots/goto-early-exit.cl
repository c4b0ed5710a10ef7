// Ported from kernel.cu to OpenCL C 1.2 by transpile.
// Build options: -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt
// Launch with local size = blockDim, global size = gridDim * blockDim, and no offset.
// Each kernel takes the original's arguments, in their order.

// Finds the first 2x2 patch of each height map that is flat enough to land on; maps with holes are rejected.

#ifdef __AMDGCN__  // AMD's default limit is 256 work-items in a group, and CUDA's is 1024.
#define TP_MAX_THREADS(count) __attribute__((amdgpu_flat_work_group_size(1, count)))
#else
#define TP_MAX_THREADS(count)
#endif

// get_global_id in 32 bits, as CUDA computes it.
#define tp_global_id(axis) ((uint)get_group_id(axis) * (uint)get_local_size(axis) + (uint)get_local_id(axis))

#define SIDE 6

// Exempt from strict aliasing, since CUDA lets pointers of different types refer to the same memory.
typedef int __attribute__((may_alias)) int_may_alias;

TP_MAX_THREADS(1024)
__kernel void find_landing_site(
    __global const short* maps,
    __global int_may_alias* site,
    __global int_may_alias* probes,
    int tolerance,
    int count)
{
    int id = tp_global_id(0);
    int result = -1, looked = 0;
    int row, col;
    __global const short* map;
    if (id >= count) goto finished;
    map = maps + id * SIDE * SIDE;

    for (row = 0; row + 1 < SIDE; ++row) {
        for (col = 0; col + 1 < SIDE; ++col) {
            for (int k = 0; k < 4; ++k) {
                int height = map[(row + k / 2) * SIDE + col + k % 2];
                ++looked;
                if (height < 0) goto hole;
                if (as_int(abs(height - map[row * SIDE + col])) > tolerance) goto next_patch;
            }
            goto found;
        next_patch:;
        }
        looked += 100;
    }
    goto record;

hole:
    result = -2 - row;
    goto record;
found:
    result = row * SIDE + col;
record:
    site[id] = result;
    probes[id] = looked;
finished:
    return;
}
