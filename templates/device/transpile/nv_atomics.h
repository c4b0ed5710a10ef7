// nvcc's `__nv_atomic_` functions, which need no include.
#pragma once
#include <transpile/atomics.h>

enum { __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE, __NV_ATOMIC_RELEASE, __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_SEQ_CST };
enum { __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_CLUSTER, __NV_THREAD_SCOPE_DEVICE, __NV_THREAD_SCOPE_SYSTEM };

__device__ inline void __nv_atomic_thread_fence(int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    if (order == __NV_ATOMIC_RELAXED) return;
    if (scope == __NV_THREAD_SCOPE_BLOCK) __threadfence_block();
    else if (scope != __NV_THREAD_SCOPE_THREAD) __threadfence();
}

namespace transpile {

template <class Type> using undeduced = std::enable_if_t<true, Type>;

template <atomic_operation Operation, class Type> __device__ Type fenced_update(Type* place, Type value, int order, int scope) {
    __nv_atomic_thread_fence(order, scope);
    Type before = atomic_update<Operation>(place, value);
    __nv_atomic_thread_fence(order, scope);
    return before;
}

}

template <class Type>
__device__ Type __nv_atomic_load_n(const Type* place, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    __nv_atomic_thread_fence(order, scope);
    Type value = transpile::load_volatile(place);
    __nv_atomic_thread_fence(order, scope);
    return value;
}

template <class Type>
__device__ void __nv_atomic_load(const Type* place, Type* result, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    *result = __nv_atomic_load_n(place, order, scope);
}

template <class Type>
__device__ void __nv_atomic_store_n(Type* place, transpile::undeduced<Type> value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    __nv_atomic_thread_fence(order, scope);
    transpile::store_volatile(place, value);
}

template <class Type>
__device__ void __nv_atomic_store(Type* place, const Type* value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    __nv_atomic_store_n(place, *value, order, scope);
}

template <class Type>
__device__ Type __nv_atomic_exchange_n(Type* place, transpile::undeduced<Type> value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    __nv_atomic_thread_fence(order, scope);
    Type before = transpile::atomic_swap(place, value);
    __nv_atomic_thread_fence(order, scope);
    return before;
}

template <class Type>
__device__ void __nv_atomic_exchange(Type* place, const Type* value, Type* result, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    *result = __nv_atomic_exchange_n(place, *value, order, scope);
}

template <class Type>
__device__ bool __nv_atomic_compare_exchange_n(Type* place, Type* expected, transpile::undeduced<Type> value, bool, int order,
                                               int, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    __nv_atomic_thread_fence(order, scope);
    bool is_done = transpile::atomic_swap_if(place, *expected, value);
    __nv_atomic_thread_fence(order, scope);
    return is_done;
}

template <class Type>
__device__ bool __nv_atomic_compare_exchange(Type* place, Type* expected, const Type* value, bool weak, int order,
                                             int on_failure, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    return __nv_atomic_compare_exchange_n(place, expected, *value, weak, order, on_failure, scope);
}

template <class Type>
__device__ Type __nv_atomic_fetch_add(Type* place, transpile::undeduced<Type> value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    return transpile::fenced_update<transpile::atomic_sum>(place, value, order, scope);
}

template <class Type>
__device__ void __nv_atomic_add(Type* place, transpile::undeduced<Type> value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    __nv_atomic_fetch_add(place, value, order, scope);
}

template <class Type>
__device__ Type __nv_atomic_fetch_sub(Type* place, transpile::undeduced<Type> value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    return transpile::fenced_update<transpile::atomic_difference>(place, value, order, scope);
}

template <class Type>
__device__ void __nv_atomic_sub(Type* place, transpile::undeduced<Type> value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    __nv_atomic_fetch_sub(place, value, order, scope);
}

template <class Type>
__device__ Type __nv_atomic_fetch_and(Type* place, transpile::undeduced<Type> value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    return transpile::fenced_update<transpile::atomic_both>(place, value, order, scope);
}

template <class Type>
__device__ void __nv_atomic_and(Type* place, transpile::undeduced<Type> value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    __nv_atomic_fetch_and(place, value, order, scope);
}

template <class Type>
__device__ Type __nv_atomic_fetch_or(Type* place, transpile::undeduced<Type> value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    return transpile::fenced_update<transpile::atomic_either>(place, value, order, scope);
}

template <class Type>
__device__ void __nv_atomic_or(Type* place, transpile::undeduced<Type> value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    __nv_atomic_fetch_or(place, value, order, scope);
}

template <class Type>
__device__ Type __nv_atomic_fetch_xor(Type* place, transpile::undeduced<Type> value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    return transpile::fenced_update<transpile::atomic_one_of>(place, value, order, scope);
}

template <class Type>
__device__ void __nv_atomic_xor(Type* place, transpile::undeduced<Type> value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    __nv_atomic_fetch_xor(place, value, order, scope);
}

template <class Type>
__device__ Type __nv_atomic_fetch_min(Type* place, transpile::undeduced<Type> value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    return transpile::fenced_update<transpile::atomic_least>(place, value, order, scope);
}

template <class Type>
__device__ void __nv_atomic_min(Type* place, transpile::undeduced<Type> value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    __nv_atomic_fetch_min(place, value, order, scope);
}

template <class Type>
__device__ Type __nv_atomic_fetch_max(Type* place, transpile::undeduced<Type> value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    return transpile::fenced_update<transpile::atomic_greatest>(place, value, order, scope);
}

template <class Type>
__device__ void __nv_atomic_max(Type* place, transpile::undeduced<Type> value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    __nv_atomic_fetch_max(place, value, order, scope);
}
