// The host has memory to sort in, which a kernel lacks.
#pragma once
#include <transpile/thrust/algorithms.h>

#ifndef __CUDA_ARCH__
#include <algorithm>
#include <vector>

namespace thrust {

template <class In, class Less = less<>> void stable_sort(host_policy, In first, In last, Less less = {}) {
    std::vector<detail::value_t<In>> sorted(first, last);
    std::stable_sort(sorted.begin(), sorted.end(), less);
    thrust::copy(seq, sorted.begin(), sorted.end(), first);
}

template <class Keys, class Values, class Less = less<>>
void stable_sort_by_key(host_policy, Keys keys, Keys last, Values values, Less less = {}) {
    auto pairs = thrust::make_zip_iterator(keys, values);
    thrust::stable_sort(host, pairs, pairs + (last - keys), detail::by_key<Less>{less});
}

}
#endif
