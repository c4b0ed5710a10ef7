// What every asynchronous copy comes to: it is made at once, so that waiting for it is only a barrier.
#pragma once
#include <type_traits>

namespace transpile {

// One thread's share, of `threads` that copy together.
template <class To, class From> __device__ void copy_share(To* to, const From* from, size_t bytes, unsigned rank, unsigned threads) {
    size_t copied = 0;
    if constexpr (std::is_same_v<To, From> && !std::is_void_v<To> && !std::is_array_v<To>) {
        unsigned count = bytes / sizeof(To);
        for (unsigned i = rank; i < count; i += threads) to[i] = from[i];
        copied = count * sizeof(To);
    }
    for (size_t i = copied + rank; i < bytes; i += threads) ((char*)to)[i] = ((const char*)from)[i];
}

}
