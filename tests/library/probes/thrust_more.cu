// Thrust's iterators that users derive, and its other random engines.
#include <thrust/execution_policy.h>
#include <thrust/iterator/iterator_adaptor.h>
#include <thrust/iterator/offset_iterator.h>
#include <thrust/iterator/tabulate_output_iterator.h>
#include <thrust/random.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include "probe.h"

template <class Iterator> class Repeating : public thrust::iterator_adaptor<Repeating<Iterator>, Iterator> {
public:
    typedef thrust::iterator_adaptor<Repeating<Iterator>, Iterator> super_t;
    __host__ __device__ Repeating(const Iterator& first, int times) : super_t(first), first(first), times(times) {}
    friend class thrust::iterator_core_access;

private:
    Iterator first;
    int times;

    __host__ __device__ typename super_t::reference dereference() const { return *(first + (this->base() - first) / times); }
};

class Strided : public thrust::iterator_facade<Strided, int, thrust::device_system_tag, thrust::random_access_traversal_tag, int&> {
public:
    __host__ __device__ Strided(int* place, int stride) : place(place), stride(stride) {}

private:
    friend class thrust::iterator_core_access;
    int* place;
    int stride;

    __host__ __device__ int& dereference() const { return *place; }
    __host__ __device__ bool equal(const Strided& other) const { return place == other.place; }
    __host__ __device__ void increment() { place += stride; }
    __host__ __device__ void decrement() { place -= stride; }
    __host__ __device__ void advance(ptrdiff_t count) { place += count * stride; }
    __host__ __device__ ptrdiff_t distance_to(const Strided& other) const { return (other.place - place) / stride; }
};

struct Scaling {
    int* out;
    __host__ __device__ void operator()(ptrdiff_t index, int value) const { out[index] = value * (index + 1); }
};

extern "C" __global__ void derived(const short* in, int* out, int* room) {
    Rows<int> rows(out);
    int *own = room + 8 * threadIdx.x, scaled[4];
    for (int i = 0; i < 8; ++i) own[i] = in[8 * threadIdx.x + i];
    Repeating<int*> thrice(own, 3);
    rows.put(thrice[7], *(thrice + 2), thrust::reduce(thrust::seq, thrice, thrice + 11), (thrice + 5) - thrice);
    Strided odd(own + 1, 2);
    thrust::sort(thrust::seq, odd, odd + 4);
    for (int i = 0; i < 8; ++i) rows.put(own[i]);
    thrust::inclusive_scan(thrust::seq, odd, odd + 4, thrust::make_tabulate_output_iterator(Scaling{scaled}));
    rows.put_all(scaled);
    thrust::offset_iterator<int*> shifted(own, 3);
    rows.put(shifted[1], thrust::project1st<int, int>()(4, 5), thrust::project2nd<>()(4, 5));
}

template <class Engine> __device__ void draw(Rows<unsigned long long>& rows, unsigned seed) {
    Engine plain, seeded(seed);
    seeded.discard(threadIdx.x * 3);
    rows.put(plain(), seeded(), Engine::max);
    rows.put(thrust::uniform_int_distribution<int>(-5, 1000)(seeded));
}

extern "C" __global__ void engines(const unsigned* in, unsigned long long* out) {
    Rows<unsigned long long> rows(out);
    const unsigned seed = threadIdx.x ? in[threadIdx.x] : 0;
    draw<thrust::ranlux24_base>(rows, seed), draw<thrust::ranlux48_base>(rows, seed);
    draw<thrust::ranlux24>(rows, seed), draw<thrust::ranlux48>(rows, seed);
}
