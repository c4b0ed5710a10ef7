#include <thrust/adjacent_difference.h>
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/equal.h>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/fill.h>
#include <thrust/find.h>
#include <thrust/for_each.h>
#include <thrust/functional.h>
#include <thrust/gather.h>
#include <thrust/generate.h>
#include <thrust/inner_product.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/reverse_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/logical.h>
#include <thrust/merge.h>
#include <thrust/pair.h>
#include <thrust/partition.h>
#include <thrust/random.h>
#include <thrust/reduce.h>
#include <thrust/remove.h>
#include <thrust/replace.h>
#include <thrust/reverse.h>
#include <thrust/scan.h>
#include <thrust/scatter.h>
#include <thrust/sequence.h>
#include <thrust/set_operations.h>
#include <thrust/sort.h>
#include <thrust/swap.h>
#include <thrust/tabulate.h>
#include <thrust/transform.h>
#include <thrust/transform_reduce.h>
#include <thrust/transform_scan.h>
#include <thrust/tuple.h>
#include <thrust/unique.h>
#include "probe.h"

struct IsOdd { __host__ __device__ bool operator()(int v) const { return v & 1; } };
struct Squared { __host__ __device__ int operator()(int v) const { return v * v; } };
struct Product {
    template <class Pair> __host__ __device__ int operator()(Pair pair) const { return thrust::get<0>(pair) * thrust::get<1>(pair); }
};

__device__ int digest(const int* first, const int* last) {
    unsigned total = last - first;
    for (; first != last; ++first) total = total * 31 + *first;
    return total;
}

constexpr int length = 21;
#define FRESH for (int i = 0; i < length; ++i) a[i] = n[threadIdx.x * length + i] % 13, b[i] = i, c[i] = 0

// launch: block 8
extern "C" __global__ void queries(const unsigned* n, int* out) {
    Rows<int> rows(out);
    int a[length], b[length], c[length], *end = a + length;
    FRESH;
    using thrust::seq;
    rows.put(thrust::reduce(seq, a, end), thrust::reduce(seq, a, end, 5, thrust::maximum<int>()), thrust::reduce(thrust::device, a, end, 3));
    rows.put(thrust::transform_reduce(seq, a, end, Squared(), 1, thrust::plus<int>()), thrust::inner_product(seq, a, end, b, 2));
    rows.put(thrust::count(seq, a, end, 3), thrust::count_if(seq, a, end, IsOdd()), thrust::equal(seq, a, end, b), thrust::is_sorted(seq, b, b + length));
    rows.put(thrust::find(seq, a, end, 4) - a, thrust::find_if(seq, a, end, IsOdd()) - a, thrust::find_if_not(seq, a, end, IsOdd()) - a);
    rows.put(thrust::all_of(seq, a, a + 2, IsOdd()), thrust::any_of(seq, a, a + 2, IsOdd()), thrust::none_of(seq, a, a + 2, IsOdd()));
    rows.put(thrust::min_element(seq, a, end) - a, thrust::max_element(seq, a, end) - a);
    auto extremes = thrust::minmax_element(seq, a, end);
    rows.put(extremes.first - a, *extremes.second, thrust::min(a[0], a[1]), thrust::max(a[0], a[1]));
    thrust::sort(seq, a, end);
    auto range = thrust::equal_range(seq, a, end, 6);
    rows.put(thrust::lower_bound(seq, a, end, 5) - a, thrust::upper_bound(seq, a, end, 5) - a, thrust::binary_search(seq, a, end, 7));
    rows.put(range.first - a, range.second - a);
}

// launch: block 8
extern "C" __global__ void changes(const unsigned* n, int* out) {
    Rows<int> rows(out);
    int a[length], b[length], c[length], d[2 * length], *end = a + length;
    using thrust::seq;
#define AFTER(call) FRESH; call; rows.put(digest(a, end), digest(b, b + length), digest(c, c + length))
#define RANGE(first, call) FRESH; rows.put(digest(first, call))
    AFTER(thrust::sort(seq, a, end, thrust::greater<int>()));
    AFTER(thrust::stable_sort(seq, a, end));
    AFTER(thrust::sort_by_key(seq, a, end, b));
    AFTER(thrust::stable_sort_by_key(seq, a, end, b, thrust::greater<int>()));
    AFTER((thrust::fill(seq, a, a + 3, 9), thrust::fill_n(seq, b, 2, 8), thrust::sequence(seq, c, c + 9, 4, 3)));
    AFTER((thrust::copy(seq, a, a + 5, c), thrust::copy_n(seq, a, 3, b), thrust::reverse(seq, a, end)));
    AFTER((thrust::transform(seq, a, end, c, Squared()), thrust::transform(seq, a, end, b, a, thrust::minus<int>())));
    AFTER((thrust::replace(seq, a, end, 3, -1), thrust::replace_if(seq, b, b + length, IsOdd(), -2), thrust::tabulate(seq, c, c + 7, Squared())));
    AFTER((thrust::for_each(seq, a, end, [](int& v) { v += 2; }), thrust::generate(seq, c, c + 2, [] { return 6; })));
    AFTER((thrust::inclusive_scan(seq, a, end, c), thrust::exclusive_scan(seq, a, end, a, 7)));
    AFTER(thrust::transform_inclusive_scan(seq, a, end, c, Squared(), thrust::plus<int>()));
    AFTER((thrust::gather(seq, a, end, b, c), thrust::swap_ranges(seq, a, a + 4, b), thrust::swap(a[7], b[9])));
    AFTER((thrust::reverse(seq, b, b + length), thrust::scatter(seq, a, end, b, c), thrust::adjacent_difference(seq, a, end, a)));
    AFTER(thrust::stable_partition(seq, a, end, IsOdd()));
    RANGE(c, thrust::copy_if(seq, a, end, c, IsOdd()));
    RANGE(c, thrust::copy_if(seq, b, b + length, a, c, IsOdd()));
    RANGE(a, thrust::remove(seq, a, end, 3));
    RANGE(a, thrust::remove_if(seq, a, end, IsOdd()));
    FRESH;
    thrust::sort(seq, a, end);
    rows.put(digest(d, thrust::merge(seq, a, end, b, b + length, d)), digest(c, thrust::set_intersection(seq, a, end, b + 4, b + 9, c)));
    rows.put(digest(d, thrust::reduce_by_key(seq, a, end, b, c, d).second));
    rows.put(digest(c, thrust::inclusive_scan_by_key(seq, a, end, b, c)));
    rows.put(digest(c, thrust::exclusive_scan_by_key(seq, a, end, b, c)));
    rows.put(digest(a, thrust::unique(seq, a, end)));
}

// launch: block 8
extern "C" __global__ void iterators(const unsigned* n, int* out) {
    Rows<int> rows(out);
    int a[length], b[length], c[length], *end = a + length;
    FRESH;
    using thrust::seq;
    thrust::counting_iterator<int> from(a[0]);
    auto squares = thrust::make_transform_iterator(from, Squared());
    auto zipped = thrust::make_zip_iterator(thrust::make_tuple(a + 0, b + 0));
    auto picked = thrust::make_permutation_iterator(a, a);
    auto fives = thrust::make_constant_iterator(5);
    rows.put(thrust::reduce(seq, from, from + 5), thrust::reduce(seq, squares, squares + 4), picked[3], thrust::reduce(seq, fives, fives + 3));
    rows.put(thrust::transform_reduce(seq, zipped, zipped + length, Product(), 0, thrust::plus<int>()), thrust::make_reverse_iterator(end)[2]);
    rows.put(thrust::copy_if(seq, a, end, thrust::make_discard_iterator(), IsOdd()) - thrust::make_discard_iterator());
    zipped[1] = thrust::make_tuple(40, 50);
    thrust::tuple<int, int> second = zipped[1];
    thrust::pair<int, float> pair = thrust::make_pair(a[2], 0.5f);
    thrust::tie(c[0], c[1]) = second;
    rows.put(a[1], b[1], thrust::get<1>(second), c[0], pair.first, pair < thrust::make_pair(6, 0.0f));
    int x = a[3], y = a[4] + 1;
    rows.put(thrust::multiplies<int>()(x, y), thrust::divides<int>()(x, y), thrust::modulus<int>()(x, y), thrust::negate<int>()(x));
    rows.put(thrust::minimum<int>()(x, y), thrust::less_equal<int>()(x, y), thrust::bit_xor<int>()(x, y), thrust::square<int>()(x));
}

template <class Engine> __device__ void put_draws(Rows<unsigned long long>& rows, unsigned seed) {
    Engine engine(seed), unseeded;
    rows.put(engine(), unseeded(), Engine::min, Engine::max);
    engine.discard(threadIdx.x * 29);
    rows.put(engine());
    engine.seed(0);
    rows.put(engine());
}

extern "C" __global__ void engines(const unsigned* n, unsigned long long* out, float* reals) {
    Rows<unsigned long long> rows(out);
    Rows<float> floats(reals);
    put_draws<thrust::default_random_engine>(rows, n[threadIdx.x]);
    put_draws<thrust::minstd_rand0>(rows, n[threadIdx.x]);
    put_draws<thrust::taus88>(rows, n[threadIdx.x]);
    thrust::minstd_rand engine(n[threadIdx.x]);
    thrust::uniform_int_distribution<int> die(-3, 1000);
    thrust::uniform_real_distribution<float> unit;
    for (int i = 0; i < 3; ++i) rows.put(die(engine)), floats.put(unit(engine));
}

// launch: rtol 1e-5, atol 1e-5
extern "C" __global__ void distributions(const unsigned* n, float* out) {
    Rows<float> rows(out);
    thrust::default_random_engine engine(n[threadIdx.x]);
    thrust::uniform_real_distribution<float> uniform(-2, 5);
    thrust::normal_distribution<float> normal(1, 2);
    thrust::random::normal_distribution<double> standard;
    for (int i = 0; i < 3; ++i) rows.put(uniform(engine)), rows.put(normal(engine)), rows.put(standard(engine));
}
