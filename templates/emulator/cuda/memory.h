// Atomics, and loads and stores with cache hints.
#pragma once

#define EMU_UPDATE(name, T, result) \
    inline T name(T* address, T value) { return emu::atomic_update(address, [value](T old) -> T { return result; }); }
#define EMU_SWAP(name, T) \
    inline T name(T* address, T expected, T desired) { return emu::atomic_compare_swap(address, expected, desired); }
// The scopes differ only in cost, so the others are forwarded to.
#define EMU_ATOMIC(name, T, result)                                                  \
    EMU_UPDATE(name, T, result)                                                      \
    inline T name##_block(T* address, T value) { return name(address, value); }      \
    inline T name##_system(T* address, T value) { return name(address, value); }

#define EMU_ORDER_AND_BITS(T)                           \
    EMU_ATOMIC(atomicMin, T, value < old ? value : old) \
    EMU_ATOMIC(atomicMax, T, value > old ? value : old) \
    EMU_ATOMIC(atomicAnd, T, old & value)               \
    EMU_ATOMIC(atomicOr, T, old | value)                \
    EMU_ATOMIC(atomicXor, T, old ^ value)
#define EMU_INTEGER_ATOMICS(T)            \
    EMU_ORDER_AND_BITS(T)                 \
    EMU_ATOMIC(atomicAdd, T, old + value) \
    EMU_ATOMIC(atomicExch, T, value)      \
    EMU_SWAP(atomicCAS, T) EMU_SWAP(atomicCAS_block, T) EMU_SWAP(atomicCAS_system, T)

EMU_INTEGER_ATOMICS(int)
EMU_INTEGER_ATOMICS(unsigned)
EMU_INTEGER_ATOMICS(emu_u64)
EMU_ORDER_AND_BITS(long long)
EMU_SWAP(atomicCAS, unsigned short)
EMU_ATOMIC(atomicSub, int, old - value)
EMU_ATOMIC(atomicSub, unsigned, old - value)
EMU_ATOMIC(atomicInc, unsigned, old >= value ? 0 : old + 1)
EMU_ATOMIC(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
EMU_ATOMIC(atomicAdd, float, old + value)
EMU_ATOMIC(atomicAdd, double, old + value)
EMU_ATOMIC(atomicExch, float, value)

inline float2 atomicAdd(float2* to, float2 v) { return {atomicAdd(&to->x, v.x), atomicAdd(&to->y, v.y)}; }
inline float4 atomicAdd(float4* to, float4 v) {
    return {atomicAdd(&to->x, v.x), atomicAdd(&to->y, v.y), atomicAdd(&to->z, v.z), atomicAdd(&to->w, v.w)};
}

#define EMU_LOAD(name) template <class T> inline T name(const T* address) { return *address; }
#define EMU_STORE(name) \
    template <class T> inline void name(T* address, typename std::remove_cv<T>::type value) { *address = value; }
EMU_LOAD(__ldg) EMU_LOAD(__ldca) EMU_LOAD(__ldcg) EMU_LOAD(__ldcs) EMU_LOAD(__ldlu) EMU_LOAD(__ldcv)
EMU_STORE(__stwb) EMU_STORE(__stcg) EMU_STORE(__stcs) EMU_STORE(__stwt)
