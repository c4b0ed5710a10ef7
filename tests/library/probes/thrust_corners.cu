// Thrust's shuffles, engines made of others, and iterators within iterators.
#include <thrust/addressof.h>
#include <thrust/binary_search.h>
#include <thrust/complex.h>
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/functional.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/reverse_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/memory.h>
#include <thrust/random.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>
#include <thrust/shuffle.h>
#include <thrust/sort.h>
#include <thrust/transform.h>
#include <thrust/transform_reduce.h>

#include "probe.h"

extern "C" __global__ void shuffles(int* out, int* room) {
    Rows<int> rows(out);
    const int count = threadIdx.x + threadIdx.x / 30 * 40;
    int *own = room + 80 * threadIdx.x, few[5] = {1, 2, 3, 4, 5}, others[5] = {6, 7, 8, 9, 10}, copied[5];
    thrust::default_random_engine engine(threadIdx.x + 1);
    thrust::sequence(thrust::seq, own, own + count);
    thrust::shuffle(thrust::seq, own, own + count, engine);
    auto zipped = thrust::make_zip_iterator(thrust::make_tuple(few + 0, others + 0));
    thrust::shuffle(thrust::seq, zipped, zipped + 5, engine);
    thrust::shuffle_copy(thrust::seq, few, few + 5, copied, thrust::minstd_rand0(3));
    rows.put_all(few), rows.put_all(others), rows.put_all(copied), rows.put(engine());
}

extern "C" __global__ void composed_engines(const unsigned* in, unsigned* out) {
    Rows<unsigned> rows(out);
    using First = thrust::linear_feedback_shift_engine<unsigned, 32, 31, 13, 12>;
    using Second = thrust::linear_congruential_engine<unsigned, 1664525, 1013904223, 0>;
    First first(in[threadIdx.x]);
    thrust::xor_combine_engine<First, 0, Second, 1> both(in[threadIdx.x]);
    both.discard(3);
    rows.put(first(), first(), both(), both(), First()(), first == First(), both.base2() == Second());
    thrust::uniform_int_distribution<unsigned> range(3, 90);
    range.param({5, 7});
    thrust::minstd_rand engine;
    rows.put(range(engine), range(engine, {100, 200}), range.a(), range.max(), range.param().second);
    thrust::uniform_real_distribution<float> real(1, 3);
    thrust::normal_distribution<float> normal(2, 4);
    rows.put(real.b(), real.min(), 100 * real(engine, {0, 9}), normal.mean(), normal.stddev(), normal.param().first);
}

extern "C" __global__ void nested(const short* in, int* out) {
    using namespace thrust::placeholders;
    Rows<int> rows(out);
    const short* own = in + 8 * threadIdx.x;
    auto evens = thrust::make_permutation_iterator(own, thrust::make_transform_iterator(thrust::make_counting_iterator(0), _1 * 2));
    int doubled[4], sums[4];
    thrust::transform(thrust::seq, evens, evens + 4, thrust::make_constant_iterator(3), thrust::make_reverse_iterator(doubled + 4), _1 * _2 + 1);
    rows.put_all(doubled);
    auto ends = thrust::reduce_by_key(thrust::device, thrust::make_transform_iterator(thrust::counting_iterator<int>(0), _1 / 3),
                                      thrust::make_transform_iterator(thrust::counting_iterator<int>(8), _1 / 3), own, thrust::make_discard_iterator(), sums);
    rows.put(ends.second - sums, sums[0], sums[2], *thrust::addressof(sums[1]));
    auto indexed = thrust::make_zip_iterator(own, thrust::counting_iterator<int>(0));
    auto best = thrust::reduce(thrust::seq, indexed, indexed + 8, thrust::make_tuple(own[0], 0), thrust::maximum<thrust::tuple<short, int>>());
    rows.put(thrust::get<1>(best), thrust::min(3, 4), thrust::max(own[0], own[1]));
}

// launch: rtol 2e-5, atol 1e-5
extern "C" __global__ void complexes(const float* in, float* out) {
    Rows<float> rows(out);
    thrust::complex<float> z(in[threadIdx.x], in[32 + threadIdx.x]);
    thrust::complex<double> wide = z;
    rows.put((wide * z).real(), thrust::pow(2.0f, z).imag(), thrust::pow(z, 0.5).real(), thrust::acosh(z).real(), thrust::log10(z).imag());
    rows.put((1 / z).real(), (z + 1.0).real(), z == 2, thrust::proj(z).imag(), thrust::atanh(z).imag(), thrust::polar(2, z.real()).imag());
}
