// What the device library's cooperative groups take from ROCm's. `basics.h` describes the form of this file.

//@ groups_header
#include <hip/hip_cooperative_groups.h>

//@ compat_grid_sync groups_header
__device__ inline void compat_grid_sync() { cooperative_groups::this_grid().sync(); }

//@ compat_can_sync_grid groups_header
__device__ inline bool compat_can_sync_grid() { return cooperative_groups::this_grid().is_valid(); }
