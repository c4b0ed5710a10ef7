#include <cub/cub.cuh>
#include <cuda/std/functional>

#include <cstdlib>

#include "../show.h"

template <class Type> Type* on_device(const std::vector<int>& values) {
    std::vector<Type> converted(values.begin(), values.end());
    Type* memory;
    cudaMalloc(&memory, values.size() * sizeof(Type));
    cudaMemcpy(memory, converted.data(), values.size() * sizeof(Type), cudaMemcpyHostToDevice);
    return memory;
}

template <class Type> std::vector<Type> fetch(const Type* values, int count) {
    std::vector<Type> copied(count);
    cudaMemcpy(copied.data(), values, count * sizeof(Type), cudaMemcpyDeviceToHost);
    return copied;
}

template <class Type> void show(const char* name, const Type* values, int count) { show_values(name, fetch(values, count).data(), count); }

#define RUN(call, ...)                                                        \
    {                                                                         \
        void* storage = nullptr;                                              \
        size_t bytes = 0;                                                     \
        cub::call(storage, bytes, __VA_ARGS__);                               \
        cudaMalloc(&storage, bytes);                                          \
        if (cub::call(storage, bytes, __VA_ARGS__) || cudaFree(storage)) exit(1); \
    }

int main() {
    const int count = 9001, segments = 4;
    const std::vector<int> data = numbers(count, 3000, 1), zeros(count);
    int *in = on_device<int>(data), *few = on_device<int>(numbers(count, 3, 2));
    int *out = on_device<int>(zeros), *other = on_device<int>(zeros), *one = on_device<int>({-1, -1});
    int *begins = on_device<int>({0, 700, 700, 5000}), *ends = on_device<int>({650, 700, 5000, 9000});

    RUN(DeviceReduce::Reduce, in, one, count, cuda::minimum<>(), 4000, 0)
    show("least", one, 1);
    RUN(DeviceReduce::ArgMax, few, one, out, count)
    show("place of the greatest", out, 1);
    RUN(DeviceSegmentedReduce::Sum, in, out, segments, begins, ends)
    show("segment sums", out, segments);
    RUN(DeviceScan::InclusiveScanInit, in, out, cuda::std::plus<>(), 5, count)
    RUN(DeviceScan::ExclusiveSum, out, 3000)
    show("scanned twice", out, count);
    RUN(DeviceScan::InclusiveSumByKey, few, in, out, count)
    show("scan by key", out, count);

    RUN(DevicePartition::Flagged, in, few, out, one, count)
    show("partitioned", out, count);
    RUN(DeviceSelect::If, out, one, count, IsOdd())
    show("selected in place", out, fetch(one, 1)[0]);
    RUN(DeviceSelect::If, in, out, one, 0, IsOdd())
    show("selected from none", one, 1);
    RUN(DeviceRunLengthEncode::Encode, few, out, other, one, count)
    show("run lengths", other, fetch(one, 1)[0]);

    RUN(DeviceHistogram::HistogramEven, in, out, 38, -500, 1777, count)
    show("even bins", out, 37);
    RUN(DeviceHistogram::HistogramRange, in, out, 4, ends, count)
    show("listed bins", out, 3);

    cub::DoubleBuffer<double> keys(on_device<double>(data), on_device<double>(zeros));
    cub::DoubleBuffer<short> values(on_device<short>(numbers(count, 9999, 3)), on_device<short>(zeros));
    RUN(DeviceRadixSort::SortPairsDescending, keys, values, count)
    show("descending keys", keys.Current(), count);
    show("their values", values.Current(), count);
    RUN(DeviceRadixSort::SortKeys, in, out, count, 2, 11, NULL)
    show("sorted by some bits", out, count);
    cudaMemset(out, 0, count * sizeof(int));
    RUN(DeviceSegmentedRadixSort::SortKeysDescending, in, out, count, segments, begins, ends)
    show("sorted segments", out, count);
    RUN(DeviceMergeSort::StableSortKeys, in, count, ByLastDigit())
    show("merge sorted", in, count);
}
