// Mitchell and others' shuffle: a keyed bijection of the next power of two, less the places that lie past the end.
#pragma once
#include <transpile/thrust/algorithms.h>

namespace thrust {

namespace detail {

// A Feistel network over Philox's multiplication. Its upper half has no more bits than its lower.
struct scrambling {
    static constexpr int rounds = 24;
    int upper_bits, lower_bits;
    unsigned keys[rounds];

    template <class Engine> __host__ __device__ scrambling(ptrdiff_t count, Engine& engine) {
        int bits = 4;
        while ((ptrdiff_t)1 << bits < count) ++bits;
        upper_bits = bits / 2, lower_bits = bits - upper_bits;
        for (unsigned& key : keys) key = engine();
    }
    __host__ __device__ ptrdiff_t size() const { return (ptrdiff_t)1 << (upper_bits + lower_bits); }
    __host__ __device__ ptrdiff_t operator()(ptrdiff_t index) const {
        unsigned upper_mask = (1ull << upper_bits) - 1, lower_mask = (1ull << lower_bits) - 1;
        unsigned upper = index >> lower_bits, lower = index & lower_mask;
        for (int round = 0; round < rounds; ++round) {
            unsigned long long product = 0xd2b74407b1ce6e93ull * upper;
            upper = ((unsigned)(product >> 32) ^ keys[round] ^ lower) & upper_mask;
            lower = ((unsigned)product << (lower_bits - upper_bits) | lower >> upper_bits) & lower_mask;
        }
        return (ptrdiff_t)upper << lower_bits | lower;
    }
    // Where the element that goes to `place` comes from.
    __host__ __device__ ptrdiff_t source_of(ptrdiff_t place, ptrdiff_t count) const {
        for (ptrdiff_t index = 0;; ++index)
            if (const ptrdiff_t source = (*this)(index); source < count && place-- == 0) return source;
    }
};

struct is_below {
    ptrdiff_t limit;
    __host__ __device__ bool operator()(ptrdiff_t index) const { return index < limit; }
};

}

template <class Policy, class In, class Out, class Engine, detail::if_policy<Policy> = 0>
__host__ __device__ void shuffle_copy(Policy policy, In first, In last, Out out, Engine&& engine) {
    const detail::scrambling scramble(last - first, engine);
    auto places = thrust::make_transform_iterator(counting_iterator<ptrdiff_t>(), scramble);
    auto elements = thrust::make_permutation_iterator(first, places);
    copy_if(policy, elements, elements + scramble.size(), places, out, detail::is_below{last - first});
}

// A kernel has no room for a copy. An element that an earlier swap has moved is found by following those swaps.
template <class In, class Engine> __device__ void shuffle(sequential_policy, In first, In last, Engine&& engine) {
    const ptrdiff_t count = last - first;
    const detail::scrambling scramble(count, engine);
    for (ptrdiff_t place = 0; place < count; ++place) {
        ptrdiff_t source = place;
        do source = scramble.source_of(source, count);
        while (source < place);
        thrust::swap_ranges(seq, first + place, first + place + 1, first + source);
    }
}

}
