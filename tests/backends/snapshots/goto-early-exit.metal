// Ported from kernel.cu to Metal 3.2 by transpile.
// Build options: -std=metal3.2 -fmetal-math-mode=safe -fmetal-math-fp32-functions=precise
// Launch with dispatchThreadgroups: threadgroups = gridDim, threadsPerThreadgroup = blockDim.
// Each kernel takes the original's arguments, in their order from buffer(0).

// Finds the first 2x2 patch of each height map that is flat enough to land on; maps with holes are rejected.

#include <metal_stdlib>
using metal::abs;

#define SIDE 6

// Metal assumes that buffer arguments never overlap, and so may reorder their loads and stores.
// A volatile copy hides which argument a pointer came from.
template <typename Pointer>
static inline Pointer tp_may_overlap(Pointer argument)
{
    volatile Pointer copy = argument;
    return copy;
}

kernel void find_landing_site(
    device const short* maps [[buffer(0)]],
    device int* site [[buffer(1)]],
    device int* probes [[buffer(2)]],
    constant int& tolerance [[buffer(3)]],
    constant int& count [[buffer(4)]],
    uint3 threadIdx [[thread_position_in_threadgroup]],
    uint3 blockIdx [[threadgroup_position_in_grid]],
    uint3 blockDim [[threads_per_threadgroup]])
{
    // CUDA lets these buffers overlap. If they never do, these lines can go.
    maps = tp_may_overlap(maps);
    site = tp_may_overlap(site);
    probes = tp_may_overlap(probes);

    int id = blockIdx.x * blockDim.x + threadIdx.x;
    int result = -1, looked = 0;
    int row, col = 0;
    device const short* map;
    if (id >= count) {
        return;
    }
    map = maps + id * SIDE * SIDE;

    bool skip_to_hole = false;
    bool skip_to_found = false;
    for (row = 0; row + 1 < SIDE; ++row) {
        for (col = 0; col + 1 < SIDE; ++col) {
            bool skip_to_next_patch = false;
            for (int k = 0; k < 4; ++k) {
                int height = map[(row + k / 2) * SIDE + col + k % 2];
                ++looked;
                if (height < 0) {
                    skip_to_hole = true;
                    break;
                }
                if (abs(height - map[row * SIDE + col]) > tolerance) {
                    skip_to_next_patch = true;
                    break;
                }
            }
            if (skip_to_hole) break;
            if (!skip_to_next_patch) {
                skip_to_found = true;
                break;
            }
        }
        if (skip_to_found) break;
        if (skip_to_hole) break;
        looked += 100;
    }
    bool skip_to_record = false;
    if (!skip_to_found) {
        if (!skip_to_hole) {
            skip_to_record = true;
        }
        if (!skip_to_record) {
            result = -2 - row;
            skip_to_record = true;
        }
    }
    if (!skip_to_record) {
        result = row * SIDE + col;
    }
    site[id] = result;
    probes[id] = looked;
    return;
}
