// What the libraries' collective operations share.
#pragma once
#include <type_traits>

namespace transpile {

__device__ inline unsigned thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
__device__ inline unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ inline unsigned lane() { return thread_rank() % 32; }

// The lanes of the calling thread's part of its warp, where parts have `width` lanes.
__device__ inline unsigned part_mask(unsigned width) { return 0xffffffffu >> (32 - width) << (lane() & ~(width - 1)); }

// A whole warp's mask is a constant, so that no shuffle has to test it.
template <unsigned Width> __device__ unsigned part_mask() {
    if constexpr (Width == 32) return 0xffffffffu;
    else return part_mask(Width);
}

// A value of any type as words, which the shuffle built-ins can move.
template <class Type> struct words {
    static constexpr int count = (sizeof(Type) + 3) / 4;
    unsigned word[count];
};

template <class Type> __device__ words<Type> to_words(Type value) {
    words<Type> parts;
    if constexpr (sizeof(Type) % 4 != 0) parts.word[parts.count - 1] = 0;
    memcpy(&parts, &value, sizeof(Type));
    return parts;
}

template <class Type> __device__ Type load_volatile(const Type* from) {
    if constexpr (!__is_class(Type)) {
        return *(const volatile Type*)from;
    } else if constexpr (sizeof(Type) == 2) {
        unsigned short bits = *(const volatile unsigned short*)from;
        Type value;
        memcpy(&value, &bits, 2);
        return value;
    } else {
        static_assert(alignof(Type) % 4 == 0, "only whole words can be loaded past the cache");
        words<Type> parts;
        for (int i = 0; i < parts.count; ++i) parts.word[i] = ((const volatile unsigned*)from)[i];
        Type value;
        memcpy(&value, &parts, sizeof(Type));
        return value;
    }
}

template <class Type, class Value> __device__ void store_volatile(Type* to, Value value) {
    if constexpr (!__is_class(Type)) {
        *(volatile Type*)to = value;
    } else if constexpr (sizeof(Type) == 2) {
        *(volatile unsigned short*)to = to_words<Type>(value).word[0];
    } else {
        static_assert(alignof(Type) % 4 == 0, "only whole words can be stored past the cache");
        words<Type> parts = to_words<Type>(value);
        for (int i = 0; i < parts.count; ++i) ((volatile unsigned*)to)[i] = parts.word[i];
    }
}

template <class Type> __device__ Type shuffle(unsigned mask, Type value, int source, int width = 32) {
    if constexpr (std::is_arithmetic_v<Type>) {
        return __shfl_sync(mask, value, source, width);
    } else {
        words<Type> parts = to_words(value);
        for (int i = 0; i < parts.count; ++i) parts.word[i] = __shfl_sync(mask, parts.word[i], source, width);
        memcpy(&value, &parts, sizeof(Type));
        return value;
    }
}

// For a type that the built-ins lack, these three find the source lane themselves. A lane with none keeps its value.
template <class Type> __device__ Type shuffle_up(unsigned mask, Type value, unsigned delta, int width = 32) {
    if constexpr (std::is_arithmetic_v<Type>) return __shfl_up_sync(mask, value, delta, width);
    else return shuffle(mask, value, lane() - (lane() % width >= delta % 32 ? delta : 0), width);
}

template <class Type> __device__ Type shuffle_down(unsigned mask, Type value, unsigned delta, int width = 32) {
    if constexpr (std::is_arithmetic_v<Type>) return __shfl_down_sync(mask, value, delta, width);
    else return shuffle(mask, value, lane() + (lane() % width + delta % 32 < width ? delta : 0), width);
}

template <class Type> __device__ Type shuffle_xor(unsigned mask, Type value, int flips, int width = 32) {
    if constexpr (std::is_arithmetic_v<Type>) return __shfl_xor_sync(mask, value, flips, width);
    else return shuffle(mask, value, lane() ^ ((lane() ^ flips) % 32 <= (lane() | (width - 1)) ? flips : 0));
}

}
