// Indices, barriers, atomics and wavefronts. __AMDGCN_WAVEFRONT_SIZE is 32 or 64.
#pragma once

constexpr const HipIndex &threadIdx = emu_thread, &blockIdx = emu_block, &blockDim = emu_block_dim, &gridDim = emu_grid_dim;
constexpr int warpSize = __AMDGCN_WAVEFRONT_SIZE;

inline void __syncthreads() { emu_barrier(0); }
inline int __syncthreads_count(int predicate) { return emu_barrier(predicate); }
inline int __syncthreads_or(int predicate) { return emu_barrier(predicate) != 0; }
inline int __syncthreads_and(int predicate) { return emu_barrier(!predicate) == 0; }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
#define __builtin_amdgcn_fence(order, scope) __atomic_thread_fence(order)
#define __builtin_amdgcn_wave_barrier() void(emu_exchange_active(0))
#define __builtin_amdgcn_s_sleep(time) emu_yield()

namespace cooperative_groups {
struct grid_group {
    bool is_valid() const { return false; }
    void sync() const { emu_unsupported("the emulator cannot synchronise a grid"); }
};
inline grid_group this_grid() { return {}; }
}  // namespace cooperative_groups

inline unsigned __lane_id() { return emu_lane; }

inline emu_u64 __ballot(int predicate) {
    emu_u64 votes = emu_exchange_active(predicate != 0);
    for (unsigned lane = 0; lane < warpSize; lane++)
        if (!emu_lane_value(lane)) votes &= ~(1ull << lane);
    return votes;
}
inline int __any(int predicate) { return __ballot(predicate) != 0; }
inline int __all(int predicate) { return __ballot(!predicate) == 0; }

// A lane that is not active reads as zero.
template <class T> T hip_permute(T value, int source) {
    const emu_u64 active = emu_exchange_active(emu::bits<emu_u64>(value));
    return emu::bits<T>(active >> (source &= warpSize - 1) & 1 ? emu_lane_value(source) : 0);
}
#define HIP_SHUFFLES(T) \
    template <int = 0> T __shfl(T value, int source, int width = warpSize) { \
        return hip_permute(value, (source & (width - 1)) + (emu_lane & -width)); \
    } \
    template <int = 0> T __shfl_up(T value, unsigned delta, int width = warpSize) { \
        return hip_permute(value, int(emu_lane - delta) < int(emu_lane & -width) ? emu_lane : emu_lane - delta); \
    } \
    template <int = 0> T __shfl_down(T value, unsigned delta, int width = warpSize) { \
        return hip_permute(value, int((emu_lane & (width - 1)) + delta) >= width ? emu_lane : emu_lane + delta); \
    } \
    template <int = 0> T __shfl_xor(T value, int flips, int width = warpSize) { \
        return hip_permute(value, int(emu_lane ^ flips) >= int((emu_lane + width) & -width) ? emu_lane : emu_lane ^ flips); \
    }
HIP_SHUFFLES(int) HIP_SHUFFLES(unsigned) HIP_SHUFFLES(long) HIP_SHUFFLES(unsigned long) HIP_SHUFFLES(long long)
HIP_SHUFFLES(emu_u64) HIP_SHUFFLES(float) HIP_SHUFFLES(double) HIP_SHUFFLES(__half) HIP_SHUFFLES(__half2)

// Templates, so that they yield to the overloads that CUDA programs define, whichever compiler builds this.
#define HIP_ATOMIC(T, name, ...) \
    template <int = 0> T name(T* address, T value) { return emu::atomic_update(address, [=](T old) -> T { return __VA_ARGS__; }); } \
    template <int = 0> T name##_system(T* address, T value) { return name(address, value); }
#define HIP_EXTREME_ATOMICS(T) HIP_ATOMIC(T, atomicMin, min(old, value)) HIP_ATOMIC(T, atomicMax, max(old, value))
#define HIP_ATOMICS(T) \
    HIP_ATOMIC(T, atomicAdd, old + value) HIP_ATOMIC(T, atomicSub, old - value) HIP_ATOMIC(T, atomicExch, value) \
    HIP_EXTREME_ATOMICS(T) \
    template <int = 0> T atomicCAS(T* address, T expected, T value) { return emu::atomic_compare_swap(address, expected, value); } \
    template <int = 0> T atomicCAS_system(T* address, T expected, T value) { return atomicCAS(address, expected, value); }
#define HIP_INTEGER_ATOMICS(T) \
    HIP_ATOMICS(T) HIP_ATOMIC(T, atomicAnd, old & value) HIP_ATOMIC(T, atomicOr, old | value) HIP_ATOMIC(T, atomicXor, old ^ value)
HIP_INTEGER_ATOMICS(int) HIP_INTEGER_ATOMICS(unsigned) HIP_INTEGER_ATOMICS(unsigned long) HIP_INTEGER_ATOMICS(emu_u64)
HIP_ATOMICS(float) HIP_ATOMICS(double) HIP_EXTREME_ATOMICS(long long)
HIP_ATOMIC(unsigned, atomicInc, old >= value ? 0 : old + 1)
HIP_ATOMIC(unsigned, atomicDec, old == 0 || old > value ? value : old - 1)
