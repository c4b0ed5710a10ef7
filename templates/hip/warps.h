// Warps of 32 threads on wavefronts of 32 or 64. `basics.h` describes the form of this file.

//@ compat_warpSize
// A warp is 32 threads here on every GPU: a whole wavefront, or half of one that has 64.
constexpr int compat_warpSize = 32;

//@ compat_laneid
__device__ inline unsigned compat_laneid() { return __lane_id() % compat_warpSize; }

//@ compat_from_lane
// As in CUDA, a narrow integer or a plain enumerator is promoted.
template <class T, bool = __is_class(T), class = void> struct compat_promoted { using type = T; };
template <class T> struct compat_promoted<T, false, decltype(void(+T()))> { using type = decltype(+T()); };

// The value that another lane of this warp has.
template <class T> __device__ inline auto compat_from_lane(T own, unsigned lane) {
    typename compat_promoted<T>::type value = own;
    int words[(sizeof value + 3) / 4] = {};
    __builtin_memcpy(words, (const void*)&value, sizeof value);
    for (int& word : words) word = __shfl(word, lane, compat_warpSize);
    __builtin_memcpy((void*)&value, words, sizeof value);
    return value;
}

//@ COMPAT_MAYBE_UNSET
// The shuffled value may be uninitialized in some lanes.
#define COMPAT_MAYBE_UNSET __attribute__((maybe_undef))

//@ compat_shfl_sync
template <class T> __device__ inline auto
compat_shfl_sync(unsigned, COMPAT_MAYBE_UNSET T value, int source, int width = compat_warpSize) {
    return compat_from_lane(value, (compat_laneid() & -width) | (source & (width - 1)));
}

//@ compat_shfl_up_sync
template <class T> __device__ inline auto
compat_shfl_up_sync(unsigned, COMPAT_MAYBE_UNSET T value, unsigned delta, int width = compat_warpSize) {
    unsigned lane = compat_laneid(), distance = delta % compat_warpSize;
    return compat_from_lane(value, (lane & (width - 1)) < distance ? lane : lane - distance);
}

//@ compat_shfl_down_sync
template <class T> __device__ inline auto
compat_shfl_down_sync(unsigned, COMPAT_MAYBE_UNSET T value, unsigned delta, int width = compat_warpSize) {
    unsigned lane = compat_laneid(), source = lane + delta % compat_warpSize;
    return compat_from_lane(value, source > (lane | (width - 1)) ? lane : source);
}

//@ compat_shfl_xor_sync
template <class T> __device__ inline auto
compat_shfl_xor_sync(unsigned, COMPAT_MAYBE_UNSET T value, int flips, int width = compat_warpSize) {
    unsigned lane = compat_laneid(), source = lane ^ (flips & (compat_warpSize - 1));
    return compat_from_lane(value, source > (lane | (width - 1)) ? lane : source);
}

//@ compat_shfl
template <class T> __device__ inline auto
compat_shfl(COMPAT_MAYBE_UNSET T value, int source, int width = compat_warpSize) {
    return compat_shfl_sync(~0u, value, source, width);
}

//@ compat_shfl_up
template <class T> __device__ inline auto
compat_shfl_up(COMPAT_MAYBE_UNSET T value, unsigned delta, int width = compat_warpSize) {
    return compat_shfl_up_sync(~0u, value, delta, width);
}

//@ compat_shfl_down
template <class T> __device__ inline auto
compat_shfl_down(COMPAT_MAYBE_UNSET T value, unsigned delta, int width = compat_warpSize) {
    return compat_shfl_down_sync(~0u, value, delta, width);
}

//@ compat_shfl_xor
template <class T> __device__ inline auto
compat_shfl_xor(COMPAT_MAYBE_UNSET T value, int flips, int width = compat_warpSize) {
    return compat_shfl_xor_sync(~0u, value, flips, width);
}

//@ compat_ballot
// The votes of this warp, which is the upper half of a wavefront for lanes 32 to 63.
__device__ inline unsigned compat_ballot(int vote) { return __ballot(vote) >> (__lane_id() & compat_warpSize); }

//@ compat_any
__device__ inline int compat_any(int vote) { return compat_ballot(vote) != 0; }

//@ compat_all
__device__ inline int compat_all(int vote) { return compat_ballot(!vote) == 0; }

//@ compat_activemask
__device__ inline unsigned compat_activemask() { return compat_ballot(1); }

//@ compat_ballot_sync
__device__ inline unsigned compat_ballot_sync(unsigned mask, int vote) { return compat_ballot(vote) & mask; }

//@ compat_any_sync
__device__ inline int compat_any_sync(unsigned mask, int vote) { return compat_ballot_sync(mask, vote) != 0; }

//@ compat_all_sync
__device__ inline int compat_all_sync(unsigned mask, int vote) { return compat_ballot_sync(mask, !vote) == 0; }

//@ compat_uni_sync
__device__ inline int compat_uni_sync(unsigned mask, int vote) {
    return compat_all_sync(mask, vote) | !compat_any_sync(mask, vote);
}

//@ compat_syncwarp
// A wavefront runs in lock step, so only the order of its memory accesses needs keeping.
__device__ inline void compat_syncwarp(unsigned = ~0u) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

//@ compat_syncthreads_count
// ROCm's own needs every thread of the block. In CUDA, those that have returned do not count.
__device__ inline int compat_syncthreads_count(int vote) {
    __shared__ int tally;
    tally = 0;
    __syncthreads();
    if (vote) atomicAdd(&tally, 1);
    __syncthreads();
    const int count = tally;
    __syncthreads();
    return count;
}

//@ compat_syncthreads_or
__device__ inline int compat_syncthreads_or(int vote) { return compat_syncthreads_count(vote) != 0; }

//@ compat_syncthreads_and
__device__ inline int compat_syncthreads_and(int vote) { return compat_syncthreads_count(!vote) == 0; }

//@ compat_match_any_sync
template <class T> __device__ inline unsigned compat_match_any_sync(unsigned mask, T value) {
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    unsigned matches = compat_ballot_sync(mask, 1);
    for (unsigned bit = 0; bit < 8 * sizeof value; bit++) {
        unsigned ones = compat_ballot(bits >> bit & 1);
        matches &= bits >> bit & 1 ? ones : ~ones;
    }
    return matches;
}

//@ compat_match_all_sync
template <class T> __device__ inline unsigned compat_match_all_sync(unsigned mask, T value, int* alike) {
    unsigned lanes = compat_ballot_sync(mask, 1);
    *alike = compat_match_any_sync(mask, value) == lanes;
    return *alike ? lanes : 0;
}

//@ compat_reduce_sync
template <class T, class Combine> __device__ inline T compat_reduce_sync(unsigned mask, T value, Combine combine) {
    unsigned lanes = compat_ballot_sync(mask, 1);
    if (lanes == ~0u) {
        for (int flips = 16; flips; flips /= 2) value = combine(value, compat_from_lane(value, compat_laneid() ^ flips));
        return value;
    }
    T total = compat_from_lane(value, __builtin_ctz(lanes));
    for (lanes &= lanes - 1; lanes; lanes &= lanes - 1) total = combine(total, compat_from_lane(value, __builtin_ctz(lanes)));
    return total;
}

//@ compat_reduce_add_sync
template <class T> __device__ inline auto compat_reduce_add_sync(unsigned mask, T value) {
    return decltype(+value)(compat_reduce_sync<unsigned>(mask, value, [](unsigned a, unsigned b) { return a + b; }));
}

//@ compat_reduce_min_sync
template <class T> __device__ inline auto compat_reduce_min_sync(unsigned mask, T value) {
    return compat_reduce_sync(mask, +value, [](auto a, auto b) { return a < b ? a : b; });
}

//@ compat_reduce_max_sync
template <class T> __device__ inline auto compat_reduce_max_sync(unsigned mask, T value) {
    return compat_reduce_sync(mask, +value, [](auto a, auto b) { return a > b ? a : b; });
}

//@ compat_reduce_and_sync
__device__ inline unsigned compat_reduce_and_sync(unsigned mask, unsigned value) {
    return compat_reduce_sync(mask, value, [](unsigned a, unsigned b) { return a & b; });
}

//@ compat_reduce_or_sync
__device__ inline unsigned compat_reduce_or_sync(unsigned mask, unsigned value) {
    return compat_reduce_sync(mask, value, [](unsigned a, unsigned b) { return a | b; });
}

//@ compat_reduce_xor_sync
__device__ inline unsigned compat_reduce_xor_sync(unsigned mask, unsigned value) {
    return compat_reduce_sync(mask, value, [](unsigned a, unsigned b) { return a ^ b; });
}

//@ compat_in_step
// For a store that other lanes of the warp use with no barrier. It keeps the compiler from moving accesses across it.
struct compat_fence_around {
    __device__ compat_fence_around() { compat_syncwarp(); }
    __device__ ~compat_fence_around() { compat_syncwarp(); }
};
template <class T> __device__ inline T&& compat_in_step(T&& place, const compat_fence_around& = {}) { return (T&&)place; }
#if defined(__HIP__) && !defined(__HIP_DEVICE_COMPILE__)
template <class T> __host__ inline T&& compat_in_step(T&& place) { return (T&&)place; }
#endif
