// PyTorch's warp helpers, for warps of 32. `basics.h` describes the form of this file.

//@ COMPAT_WARP_SIZE
#define COMPAT_WARP_SIZE 32

//@ compat_WARP_SYNC
__device__ inline void compat_WARP_SYNC(unsigned mask = ~0u) { compat_syncwarp(mask); }

//@ compat_WARP_BALLOT
__device__ inline unsigned compat_WARP_BALLOT(int predicate, unsigned mask = ~0u) { return compat_ballot_sync(mask, predicate); }

//@ compat_WARP_SHFL
template <class T> __device__ inline T compat_WARP_SHFL(COMPAT_MAYBE_UNSET T value, int source, int width = 32, unsigned mask = ~0u) {
    return compat_shfl_sync(mask, value, source, width);
}

//@ compat_WARP_SHFL_XOR
template <class T> __device__ inline T compat_WARP_SHFL_XOR(COMPAT_MAYBE_UNSET T value, int flips, int width = 32, unsigned mask = ~0u) {
    return compat_shfl_xor_sync(mask, value, flips, width);
}

//@ compat_WARP_SHFL_UP
template <class T> __device__ inline T compat_WARP_SHFL_UP(COMPAT_MAYBE_UNSET T value, unsigned delta, int width = 32, unsigned mask = ~0u) {
    return compat_shfl_up_sync(mask, value, delta, width);
}

//@ compat_WARP_SHFL_DOWN
template <class T> __device__ inline T compat_WARP_SHFL_DOWN(COMPAT_MAYBE_UNSET T value, unsigned delta, int width = 32, unsigned mask = ~0u) {
    return compat_shfl_down_sync(mask, value, delta, width);
}
