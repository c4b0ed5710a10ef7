// Barriers, atomics and SIMD-group functions.
#pragma once

namespace metal {

enum class mem_flags { mem_none = 0, mem_device = 1, mem_threadgroup = 2, mem_texture = 4 };
constexpr mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(int(a) | int(b)); }

inline void threadgroup_barrier(mem_flags flags) METAL_BODY(
    emu_barrier_for((int(flags) & int(mem_flags::mem_threadgroup) ? EMU_SHARED_MEMORY : 0) |
                    (int(flags) & int(mem_flags::mem_device) ? EMU_GLOBAL_MEMORY : 0));)
inline void simdgroup_barrier(mem_flags) METAL_BODY(emu_exchange_active(0);)

// Two types, since only a fence takes any order but the relaxed one.
enum memory_order { memory_order_relaxed };
enum fence_order { memory_order_seq_cst = 5 };
enum thread_scope { thread_scope_thread, thread_scope_simdgroup, thread_scope_threadgroup, thread_scope_device };
inline void atomic_thread_fence(mem_flags, memory_order, thread_scope = thread_scope_device) METAL_BODY()
inline void atomic_thread_fence(mem_flags, fence_order, thread_scope = thread_scope_device) METAL_BODY(__atomic_thread_fence(__ATOMIC_SEQ_CST);)

template <class T> struct atomic {
    T value_;
    atomic() = default;
    atomic(const atomic&) = delete;
    void operator=(const atomic&) = delete;
};
typedef atomic<int> atomic_int;
typedef atomic<uint> atomic_uint;
typedef atomic<ulong> atomic_ulong;
typedef atomic<float> atomic_float;

#define METAL_UPDATE(Result, name, space, T, ...) \
    inline Result name(volatile space atomic<T>* object, T value, memory_order) \
    METAL_BODY(return Result(emu::atomic_update((T*)object, [=](T old) -> T { return __VA_ARGS__; }));)
// The exchange is weak, and does fail now and then for no reason.
#define METAL_ATOMICS(space, T, Sum) \
    inline T atomic_load_explicit(const volatile space atomic<T>* object, memory_order) \
    METAL_BODY(T value; __atomic_load((T*)object, &value, __ATOMIC_RELAXED); emu_yield(); return value;) \
    METAL_UPDATE(void, atomic_store_explicit, space, T, value) \
    METAL_UPDATE(T, atomic_exchange_explicit, space, T, value) \
    METAL_UPDATE(T, atomic_fetch_add_explicit, space, T, Sum(old) + value) \
    METAL_UPDATE(T, atomic_fetch_sub_explicit, space, T, Sum(old) - value) \
    inline bool atomic_compare_exchange_weak_explicit(volatile space atomic<T>* object, thread T* expected, T desired, memory_order, memory_order) \
    METAL_BODY( \
        const T wanted = *expected; \
        const bool gives_up = emu_clock() % 7 == 0; \
        *expected = emu::atomic_compare_swap((T*)object, wanted, gives_up ? wanted : desired); \
        return !gives_up && as_type<uint>(*expected) == as_type<uint>(wanted);)
#define METAL_INTEGER_ATOMICS(space, T) \
    METAL_ATOMICS(space, T, uint) \
    METAL_UPDATE(T, atomic_fetch_min_explicit, space, T, min(old, value)) \
    METAL_UPDATE(T, atomic_fetch_max_explicit, space, T, max(old, value)) \
    METAL_UPDATE(T, atomic_fetch_and_explicit, space, T, old & value) \
    METAL_UPDATE(T, atomic_fetch_or_explicit, space, T, old | value) \
    METAL_UPDATE(T, atomic_fetch_xor_explicit, space, T, old ^ value)

METAL_INTEGER_ATOMICS(device, int)
METAL_INTEGER_ATOMICS(device, uint)
METAL_ATOMICS(device, float, float)
METAL_UPDATE(void, atomic_min_explicit, device, ulong, min(old, value))
METAL_UPDATE(void, atomic_max_explicit, device, ulong, max(old, value))
#ifdef METAL_CHECK
METAL_INTEGER_ATOMICS(threadgroup, int)
METAL_INTEGER_ATOMICS(threadgroup, uint)
#endif

namespace stand_in {

template <class T> constexpr bool is_shuffled = sizeof(T) <= 4 && !__is_class(T) && !__is_enum(T);
template <> constexpr bool is_shuffled<bool> = false;
template <class T> using Shuffled = enable_if_t<is_shuffled<typename Traits<T>::Element>, typename Traits<T>::Plain>;

#ifndef METAL_CHECK
template <class T, class Operation> T each_component(T x, Operation operation) {
    if constexpr (lanes<T> == 0) return operation(x);
    else {
        for (int i = 0; i < lanes<T>; i++) x[i] = operation(x[i]);
        return x;
    }
}

template <class T> T shuffle(T value, uint source) {
    return each_component(value, [=](auto x) {
        const emu_u64 active = emu_exchange_active(emu::bits<emu_u64>(x));
        if (source >= emu_warp_size) emu_inactive_lane("Metal leaves undefined a shuffle from a lane that does not exist");
        if (!(active >> source & 1)) emu_inactive_lane("Metal leaves undefined a shuffle from a lane that is not active");
        return emu::bits<decltype(x)>(emu_lane_value(source));
    });
}

inline uint uniform(uint n) {
    const emu_u64 active = emu_exchange_active(n);
    if (emu_lane_value(__builtin_ctzll(active)) != n) emu_fail("only `simd_shuffle` lets its second argument differ between lanes");
    return n;
}

// Combines the values of the active lanes below `end`, or gives `none`.
template <class T, class Combine> T fold(T value, uint end, int none, Combine combine) {
    return each_component(value, [=](auto x) {
        typedef decltype(x) E;
        emu_u64 rest = emu_exchange_active(emu::bits<emu_u64>(x)) & ((1ull << end) - 1);
        if (!rest) return E(none);
        E total = emu::bits<E>(emu_lane_value(__builtin_ctzll(rest)));
        while (rest &= rest - 1) total = E(combine(total, emu::bits<E>(emu_lane_value(__builtin_ctzll(rest)))));
        return total;
    });
}
#endif

}  // namespace stand_in

#define METAL_SHUFFLE(name, ...) \
    template <class T> stand_in::Shuffled<T> name(T value, ushort n) METAL_BODY(return stand_in::shuffle(value, __VA_ARGS__);)
METAL_SHUFFLE(simd_shuffle, n)
METAL_SHUFFLE(simd_broadcast, stand_in::uniform(n))
METAL_SHUFFLE(simd_shuffle_xor, emu_lane ^ stand_in::uniform(n))
METAL_SHUFFLE(simd_shuffle_up, stand_in::uniform(n) > emu_lane ? emu_lane : emu_lane - n)
METAL_SHUFFLE(simd_shuffle_down, emu_lane + stand_in::uniform(n) >= emu_warp_size ? emu_lane : emu_lane + n)
METAL_SHUFFLE(simd_shuffle_rotate_up, (emu_lane - stand_in::uniform(n)) % emu_warp_size)
METAL_SHUFFLE(simd_shuffle_rotate_down, (emu_lane + stand_in::uniform(n)) % emu_warp_size)

#define METAL_FOLD(name, end, none, ...) \
    template <class T> stand_in::Shuffled<T> name(T value) \
    METAL_BODY(return stand_in::fold(value, end, none, [](auto a, auto b) { return __VA_ARGS__; });)
METAL_FOLD(simd_broadcast_first, emu_warp_size, 0, a)
METAL_FOLD(simd_sum, emu_warp_size, 0, a + b)
METAL_FOLD(simd_product, emu_warp_size, 1, a * b)
METAL_FOLD(simd_min, emu_warp_size, 0, min(a, b))
METAL_FOLD(simd_max, emu_warp_size, 0, max(a, b))
METAL_FOLD(simd_and, emu_warp_size, 0, a & b)
METAL_FOLD(simd_or, emu_warp_size, 0, a | b)
METAL_FOLD(simd_xor, emu_warp_size, 0, a ^ b)
METAL_FOLD(simd_prefix_inclusive_sum, emu_lane + 1, 0, a + b)
METAL_FOLD(simd_prefix_exclusive_sum, emu_lane, 0, a + b)
METAL_FOLD(simd_prefix_inclusive_product, emu_lane + 1, 1, a * b)
METAL_FOLD(simd_prefix_exclusive_product, emu_lane, 1, a * b)

class simd_vote {
    ulong bits_;

public:
    typedef ulong vote_t;
    constexpr explicit simd_vote(vote_t bits = 0) : bits_(bits) {}
    constexpr explicit operator vote_t() const { return bits_; }
};

// The bits past the last lane are undefined, so they are not left zero.
inline simd_vote simd_ballot(bool vote) METAL_BODY(return simd_vote(simd_or(uint(vote) << emu_lane) | 0xA5A5A5A5ul << 32);)
inline simd_vote simd_active_threads_mask() METAL_BODY(return simd_ballot(true);)
inline bool simd_any(bool vote) METAL_BODY(return simd_or(uint(vote));)
inline bool simd_all(bool vote) METAL_BODY(return simd_and(uint(vote));)
inline bool simd_is_first() METAL_BODY(return simd_broadcast_first(emu_lane) == emu_lane;)

#ifndef METAL_CHECK
namespace stand_in {

// A kernel's argument, from the address of a buffer or of the three numbers of a position.
template <class T> struct Argument {
    static T from(void* position) {
        const uint* numbers = (const uint*)position;
        if constexpr (lanes<T> == 0) return numbers[0];
        else if constexpr (lanes<T> == 2) return T(numbers[0], numbers[1]);
        else return T(numbers[0], numbers[1], numbers[2]);
    }
};
template <class T> struct Argument<T*> { static T* from(void* buffer) { return (T*)buffer; } };
template <class T> struct Argument<T&> { static T& from(void* buffer) { return *(T*)buffer; } };

template <class... Parameters, class... Addresses> void call(void (*function)(Parameters...), Addresses... addresses) {
    function(Argument<Parameters>::from(addresses)...);
}

// One member for each attribute that a kernel's parameter can have.
struct Positions {
    typedef emu_dim3 Three;
    Three thread_position_in_threadgroup = emu_thread, threadgroup_position_in_grid = emu_block;
    Three threads_per_threadgroup = emu_block_dim, dispatch_threads_per_threadgroup = emu_block_dim;
    Three threadgroups_per_grid = emu_grid_dim;
    Three threads_per_grid = {emu_grid_dim.x * emu_block_dim.x, emu_grid_dim.y * emu_block_dim.y, emu_grid_dim.z * emu_block_dim.z};
    Three thread_position_in_grid = {emu_block.x * emu_block_dim.x + emu_thread.x, emu_block.y * emu_block_dim.y + emu_thread.y,
                                     emu_block.z * emu_block_dim.z + emu_thread.z};
    uint thread_index_in_threadgroup = emu_warp * emu_warp_size + emu_lane;
    uint thread_index_in_simdgroup = emu_lane, simdgroup_index_in_threadgroup = emu_warp;
    uint threads_per_simdgroup = emu_warp_size, thread_execution_width = emu_warp_size;
    uint simdgroups_per_threadgroup = (emu_block_dim.x * emu_block_dim.y * emu_block_dim.z + emu_warp_size - 1) / emu_warp_size;
    uint dispatch_simdgroups_per_threadgroup = simdgroups_per_threadgroup;
};

}  // namespace stand_in
#endif

}  // namespace metal
