// Mitchell and others' shuffle: a keyed bijection of the next power of two, less the places that lie past the end.
#pragma once
#include <transpile/thrust/vectors.h>

namespace thrust {

namespace detail {

// A Feistel network over Philox's multiplication. Its upper half has no more bits than its lower.
struct scrambling {
    static constexpr int rounds = 24;
    int upper_bits, lower_bits;
    unsigned keys[rounds];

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
};

struct is_below {
    ptrdiff_t limit;
    __host__ __device__ bool operator()(ptrdiff_t index) const { return index < limit; }
};

}

template <class Policy, class In, class Out, class Engine, detail::if_policy<Policy> = 0>
void shuffle_copy(Policy policy, In first, In last, Out out, Engine&& engine) {
    int bits = 4;
    while ((ptrdiff_t)1 << bits < last - first) ++bits;
    detail::scrambling scramble{bits / 2, bits - bits / 2, {}};
    for (unsigned& key : scramble.keys) key = engine();
    auto places = thrust::make_transform_iterator(counting_iterator<ptrdiff_t>(), scramble);
    auto elements = thrust::make_permutation_iterator(first, places);
    thrust::copy_if(policy, elements, elements + ((ptrdiff_t)1 << bits), places, out, detail::is_below{last - first});
}

template <class Policy, class In, class Engine, detail::if_policy<Policy> = 0> void shuffle(Policy policy, In first, In last, Engine&& engine) {
    using Value = detail::value_t<In>;
    std::conditional_t<std::is_same_v<Policy, device_policy>, device_vector<Value>, host_vector<Value>> copied(last - first);
    thrust::shuffle_copy(policy, copied.begin(), thrust::copy(policy, first, last, copied.begin()), first, engine);
}

template <class In, class Out, class Engine> void shuffle_copy(In first, In last, Out out, Engine&& engine) {
    thrust::shuffle_copy(detail::policy_for<In, Out>(), first, last, out, engine);
}

template <class In, class Engine> void shuffle(In first, In last, Engine&& engine) { thrust::shuffle(detail::policy_for<In>(), first, last, engine); }

}
