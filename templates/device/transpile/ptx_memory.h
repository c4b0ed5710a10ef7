// The loads, stores and addresses of inline PTX.
#pragma once

namespace transpile::ptx {

// PTX reaches shared memory by a 32-bit address. Here that is the low half of a pointer, and the other half is
// recovered from a shared variable, since all of them lie close together.
__device__ inline size_t shared_address(const volatile void* pointer) { return (unsigned)(size_t)pointer; }

__device__ inline void* shared_pointer(unsigned address) {
    __shared__ char anchor;
    return (void*)((size_t)&anchor + (int)(address - (unsigned)(size_t)&anchor));
}

__device__ inline size_t global_address(const volatile void* pointer) { return (size_t)pointer; }
__device__ inline void* global_pointer(size_t address) { return (void*)address; }

// An instruction's type says nothing of the type that the memory has in C++.
template <class Type> __device__ Type load(const void* address) {
#ifdef __HIPCC__
    Type value;
    __builtin_memcpy(&value, __builtin_assume_aligned(address, sizeof(Type)), sizeof(Type));
    return value;
#else
    return *(const Type*)address;
#endif
}

template <class Type> __device__ void store(void* address, Type value) {
#ifdef __HIPCC__
    __builtin_memcpy(__builtin_assume_aligned(address, sizeof(Type)), &value, sizeof(Type));
#else
    *(Type*)address = value;
#endif
}

template <class Type> __device__ Type load_volatile(const void* address) { return *(const volatile Type*)address; }
template <class Vector> __device__ Vector load_uncached(const void* address) { return __ldcg((const Vector*)address); }
template <class Type> __device__ void store_volatile(void* address, Type value) { *(volatile Type*)address = value; }

template <class Vector> __device__ void store_volatile_v2(void* address, Vector value) {
    store_volatile(address, value.x);
    store_volatile((char*)address + sizeof(value.x), value.y);
}

template <class Vector> __device__ void store_volatile_v4(void* address, Vector value) {
    store_volatile_v2(address, value);
    store_volatile((char*)address + 2 * sizeof(value.x), value.z);
    store_volatile((char*)address + 3 * sizeof(value.x), value.w);
}

template <class Type> __device__ Type atom_add(void* address, Type value) { return atomicAdd((Type*)address, value); }
template <class Type> __device__ Type atom_min(void* address, Type value) { return atomicMin((Type*)address, value); }
template <class Type> __device__ Type atom_max(void* address, Type value) { return atomicMax((Type*)address, value); }
template <class Type> __device__ Type atom_inc(void* address, Type value) { return atomicInc((Type*)address, value); }
template <class Type> __device__ Type atom_dec(void* address, Type value) { return atomicDec((Type*)address, value); }
template <class Type> __device__ Type atom_and(void* address, Type value) { return atomicAnd((Type*)address, value); }
template <class Type> __device__ Type atom_or(void* address, Type value) { return atomicOr((Type*)address, value); }
template <class Type> __device__ Type atom_xor(void* address, Type value) { return atomicXor((Type*)address, value); }
template <class Type> __device__ Type atom_exch(void* address, Type value) { return atomicExch((Type*)address, value); }

template <class Type> __device__ Type atom_cas(void* address, Type expected, Type value) {
    return atomicCAS((Type*)address, expected, value);
}

template <int Bytes> __device__ void copy_aligned(void* to, const void* from) {
    if constexpr (Bytes == 16) store(to, load<uint4>(from));
    else if constexpr (Bytes == 8) store(to, load<uint2>(from));
    else store(to, load<unsigned>(from));
}

template <int Bytes> __device__ void copy_padded(void* to, const void* from, unsigned count) {
    if (count >= Bytes) {
        copy_aligned<Bytes>(to, from);
    } else {
        for (unsigned i = 0; i < Bytes; ++i) ((char*)to)[i] = i < count ? ((const char*)from)[i] : 0;
    }
}

// A copy that is done at once leaves nothing to wait for.
template <int Bytes> __device__ void cp_async_ca_shared_global(void* to, const void* from) { copy_aligned<Bytes>(to, from); }
template <int Bytes> __device__ void cp_async_cg_shared_global(void* to, const void* from) { copy_aligned<Bytes>(to, from); }

template <int Bytes> __device__ void cp_async_ca_shared_global(void* to, const void* from, unsigned count) {
    copy_padded<Bytes>(to, from, count);
}

template <int Bytes> __device__ void cp_async_cg_shared_global(void* to, const void* from, unsigned count) {
    copy_padded<Bytes>(to, from, count);
}

__device__ inline void cp_async_commit_group() {}
__device__ inline void cp_async_wait_all() {}
template <int Pending> __device__ void cp_async_wait_group() {}

}
