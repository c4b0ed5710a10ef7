// Shuffles that host code calls.
#pragma once
#include <transpile/thrust/bijection.h>
#include <transpile/thrust/vectors.h>

namespace thrust {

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
