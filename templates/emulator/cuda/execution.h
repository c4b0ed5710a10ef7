// Positions, barriers, fences and warps.
#pragma once

constexpr const uint3 &threadIdx = emu_thread, &blockIdx = emu_block;
constexpr const dim3 &blockDim = emu_block_dim, &gridDim = emu_grid_dim;
constexpr int warpSize = 32;

inline void __syncthreads() { emu_barrier(0); }
inline int __syncthreads_count(int predicate) { return emu_barrier(predicate); }
inline int __syncthreads_or(int predicate) { return emu_barrier(predicate) != 0; }
inline int __syncthreads_and(int predicate) { return emu_barrier(!predicate) == 0; }
inline void __syncwarp(unsigned mask = ~0u) { emu_exchange(mask, 0); }
inline void __grid_sync() { emu_unsupported("the emulator cannot synchronise a grid, as it runs one block at a time"); }

inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
inline void __nanosleep(unsigned) { emu_yield(); }

inline unsigned __laneid() { return emu_lane; }
inline unsigned __activemask() { return emu_exchange_active(0); }

namespace emu {

// Those of the lanes that gave `value` to the last exchange.
inline unsigned lanes_giving(unsigned lanes, emu_u64 value) {
    unsigned found = 0;
    for (unsigned lane = 0; lane < 32; ++lane) found |= unsigned(emu_lane_value(lane) == value) << lane;
    return found & lanes;
}

// The lane that each kind of shuffle reads, as PTX defines it. A lane with no source reads itself.
inline unsigned source_of__shfl(unsigned operand, unsigned width) {
    return (emu_lane & -width) | (operand & (width - 1));
}
inline unsigned source_of__shfl_up(unsigned operand, unsigned width) {
    return operand <= (emu_lane & (width - 1)) ? emu_lane - operand : emu_lane;
}
inline unsigned source_of__shfl_down(unsigned operand, unsigned width) {
    return emu_lane + operand <= (emu_lane | (width - 1)) ? emu_lane + operand : emu_lane;
}
inline unsigned source_of__shfl_xor(unsigned operand, unsigned width) {
    return (emu_lane ^ operand) <= (emu_lane | (width - 1)) ? emu_lane ^ operand : emu_lane;
}

template <class T, class Combine> inline T reduce_lanes(unsigned mask, T value, Combine combine) {
    const unsigned others = emu_exchange(mask, bits<emu_u64>(value)) & ~(1u << emu_lane);
    for (unsigned lane = 0; lane < 32; ++lane)
        if (others >> lane & 1) value = combine(value, bits<T>(emu_lane_value(lane)));
    return value;
}

}  // namespace emu

inline unsigned __ballot_sync(unsigned mask, int predicate) {
    return emu::lanes_giving(emu_exchange(mask, predicate != 0), 1);
}
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, !predicate) == 0; }
inline int __uni_sync(unsigned mask, int predicate) { return __all_sync(mask, predicate) | !__any_sync(mask, predicate); }
inline unsigned __ballot(int predicate) { return emu::lanes_giving(emu_exchange_active(predicate != 0), 1); }
inline int __any(int predicate) { return __ballot(predicate) != 0; }
inline int __all(int predicate) { return __ballot(!predicate) == 0; }

#define EMU_SHUFFLE(name, T, Lane)                                                \
    inline T name##_sync(unsigned mask, T value, Lane operand, int width = 32) {  \
        emu_exchange(mask, emu::bits<emu_u64>(value));                            \
        return emu::bits<T>(emu_shuffled_value(emu::source_of##name(operand & 31, width))); \
    }                                                                             \
    inline T name(T value, Lane operand, int width = 32) { return name##_sync(__activemask(), value, operand, width); }
#define EMU_SHUFFLES(T)                   \
    EMU_SHUFFLE(__shfl, T, int)           \
    EMU_SHUFFLE(__shfl_up, T, unsigned)   \
    EMU_SHUFFLE(__shfl_down, T, unsigned) \
    EMU_SHUFFLE(__shfl_xor, T, int)
#define EMU_SHUFFLES_AND_MATCHES(T)                                                                \
    EMU_SHUFFLES(T)                                                                                \
    inline unsigned __match_any_sync(unsigned mask, T value) {                                     \
        return emu::lanes_giving(emu_exchange(mask, emu::bits<emu_u64>(value)), emu::bits<emu_u64>(value)); \
    }                                                                                              \
    inline unsigned __match_all_sync(unsigned mask, T value, int* same) {                          \
        const unsigned lanes = emu_exchange(mask, emu::bits<emu_u64>(value));                      \
        const bool all = emu::lanes_giving(lanes, emu::bits<emu_u64>(value)) == lanes;             \
        return *same = all, all ? lanes : 0;                                                       \
    }
EMU_SHUFFLES_AND_MATCHES(int)
EMU_SHUFFLES_AND_MATCHES(unsigned)
EMU_SHUFFLES_AND_MATCHES(long)
EMU_SHUFFLES_AND_MATCHES(unsigned long)
EMU_SHUFFLES_AND_MATCHES(long long)
EMU_SHUFFLES_AND_MATCHES(unsigned long long)
EMU_SHUFFLES_AND_MATCHES(float)
EMU_SHUFFLES_AND_MATCHES(double)

#define EMU_REDUCTION(name, T, result)                                          \
    inline T __reduce_##name##_sync(unsigned mask, T value) {                   \
        return emu::reduce_lanes(mask, value, [](T a, T b) { return result; }); \
    }
EMU_REDUCTION(add, int, a + b)
EMU_REDUCTION(min, int, a < b ? a : b)
EMU_REDUCTION(max, int, a > b ? a : b)
EMU_REDUCTION(add, unsigned, a + b)
EMU_REDUCTION(min, unsigned, a < b ? a : b)
EMU_REDUCTION(max, unsigned, a > b ? a : b)
EMU_REDUCTION(and, unsigned, a & b)
EMU_REDUCTION(or, unsigned, a | b)
EMU_REDUCTION(xor, unsigned, a ^ b)
