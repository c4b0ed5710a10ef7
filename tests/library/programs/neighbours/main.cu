// The rarer host calls of CUB and Thrust.
#include <cub/cub.cuh>
#include <cuda/std/tuple>
#include <thrust/device_delete.h>
#include <thrust/device_new.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/iterator/iterator_adaptor.h>
#include <thrust/iterator/tabulate_output_iterator.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>

#include <cstdlib>

#include "../show.h"

#define RUN(call, ...)                                                            \
    {                                                                             \
        void* storage = nullptr;                                                  \
        size_t bytes = 0;                                                         \
        cub::call(storage, bytes, __VA_ARGS__);                                   \
        cudaMalloc(&storage, bytes);                                              \
        if (cub::call(storage, bytes, __VA_ARGS__) || cudaFree(storage)) exit(1); \
    }

template <class Type> Type* raw(thrust::device_vector<Type>& values) { return values.data().get(); }

void show(const char* name, const thrust::device_vector<int>& values, size_t count = -1) {
    thrust::host_vector<int> copied = values;
    show_values(name, copied.data(), count < copied.size() ? count : copied.size());
}

struct IsNegative {
    __host__ __device__ bool operator()(int value) const { return value < 0; }
};

struct Entry {
    int score;
    short group;
};

struct ByGroupAndScore {
    __host__ __device__ cuda::std::tuple<short&, int&> operator()(Entry& entry) const { return {entry.group, entry.score}; }
};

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

int main() {
    const int count = 5000;
    const std::vector<int> given = numbers(count, 1000, 1);
    thrust::device_vector<int> in = given, first(count), second(count), rest(count), counts(2);
    RUN(DevicePartition::If, raw(in), raw(first), raw(second), raw(rest), raw(counts), count, IsNegative(), IsOdd());
    show("counts", counts), show("first", first, counts[0]), show("second", second, counts[1]), show("rest", rest, count - counts[0] - counts[1]);

    RUN(DeviceScan::ExclusiveScan, raw(in), raw(first), cuda::std::plus<>(), cub::FutureValue<int>(raw(counts)), count);
    show("scan from a future value", first);

    thrust::device_vector<int*> from(std::vector<int*>{raw(in) + 7, raw(in), raw(in) + 100}), to(std::vector<int*>{raw(rest), raw(rest) + 50, raw(rest) + 60});
    thrust::device_vector<int> sizes(std::vector<int>{40, 0, 3000});
    RUN(DeviceCopy::Batched, raw(from), raw(to), raw(sizes), 3);
    show("batched copies", rest, 40);
    thrust::fill(rest.begin(), rest.end(), 0);
    RUN(DeviceMemcpy::Batched, raw(from), raw(to), raw(sizes), 3);
    show("batched bytes", rest);

    std::vector<Entry> entries;
    for (int value : given) entries.push_back({value / 8, (short)(value % 7)});
    thrust::device_vector<Entry> keys = entries, sorted(count);
    thrust::sequence(first.begin(), first.end());
    RUN(DeviceRadixSort::SortPairs, raw(keys), raw(sorted), raw(first), raw(second), count, ByGroupAndScore());
    show("decomposed keys", second);
    RUN(DeviceRadixSort::SortPairsDescending, raw(keys), raw(sorted), raw(first), raw(second), count, ByGroupAndScore(), 3, 34);
    show("some of their bits", second);

    Repeating<thrust::device_vector<int>::iterator> thrice(in.begin(), 3);
    printf("repeated: %d %d\n", thrust::reduce(thrice, thrice + 1000), (int)thrice[10]);

    thrust::device_ptr<int> made = thrust::device_new<int>(thrust::device_malloc<int>(9), 4, 9);
    printf("new: %d\n", thrust::reduce(made, made + 9));
    thrust::device_delete(made, 9);
}
