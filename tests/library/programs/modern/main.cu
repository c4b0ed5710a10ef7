// Thrust and CUB as newer programs call them: views of managed and pinned vectors, streams, and results that are structs.
#include <cub/cub.cuh>
#include <cuda/functional>
#include <cuda/std/mdspan>
#include <cuda/std/span>
#include <thrust/binary_search.h>
#include <thrust/complex.h>
#include <thrust/device_vector.h>
#include <thrust/extrema.h>
#include <thrust/host_vector.h>
#include <thrust/inner_product.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/system/cuda/memory.h>
#include <thrust/tabulate.h>
#include <thrust/transform_reduce.h>
#include <thrust/universal_vector.h>

#include <cstdio>

template <class Vector> void show(const char* name, const Vector& vector) {
    long long sum = 0;
    for (auto value : thrust::host_vector<typename Vector::value_type>(vector)) sum = (sum * 31 + (long long)value) % 1000003;
    printf("%s: %zu %lld\n", name, vector.size(), sum);
}

__host__ __device__ int diagonal(cuda::std::mdspan<const int, cuda::std::dims<2>> grid, int row) { return grid(row, row % grid.extent(1)); }

struct Divide {
    int divisor;
    __host__ __device__ int operator()(int sum) const { return sum / divisor; }
};

struct Box {
    int low, high;
    double weight;
};

struct Pool {
    typedef char value_type;
    char* allocate(ptrdiff_t bytes) { return thrust::cuda::malloc<char>(bytes).get(); }
    void deallocate(char* memory, size_t) { thrust::cuda::free(thrust::cuda::pointer<char>(memory)); }
};

int main() {
    constexpr int rows = 300, columns = 70;
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    thrust::universal_vector<int> cells(rows * columns);
    thrust::tabulate(thrust::device, cells.begin(), cells.end(), [] __host__ __device__(int i) { return i * 7919 % 1009; });
    cuda::std::mdspan grid(thrust::raw_pointer_cast(cells.data()), rows, columns);
    thrust::device_vector<int> picked(rows), sums(rows);
    cub::DeviceTransform::Transform(thrust::make_counting_iterator(0), picked.begin(), rows, [=] __host__ __device__(int row) { return diagonal(grid, row); }, stream);
    thrust::universal_host_pinned_vector<int> pinned(rows);
    cudaMemcpyAsync(thrust::raw_pointer_cast(pinned.data()), picked.data().get(), rows * sizeof(int), cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
    show("pinned", pinned);
    int& first = cells[0];
    first = 5;
    printf("by reference: %d\n", cells[1]);
    long long total = 0;
    for (const int& cell : cells) total += cell;
    printf("on the host: %lld %d\n", total, *std::max_element(cells.begin(), cells.end()));

    auto row_of = thrust::make_transform_iterator(thrust::make_counting_iterator(0), cuda::proclaim_return_type<int>([] __device__(int i) { return i / columns; }));
    auto means = thrust::make_transform_output_iterator(sums.begin(), Divide{columns});
    thrust::reduce_by_key(thrust::cuda::par_nosync.on(stream), row_of, row_of + cells.size(), cells.begin(), thrust::make_discard_iterator(), means);
    cudaStreamSynchronize(stream);
    show("means", sums);

    const Box box = thrust::transform_reduce(
        thrust::device, cells.begin(), cells.end(), [] __host__ __device__(int cell) { return Box{cell, cell, cell * 0.5}; }, Box{9999, -1, 0},
        [] __host__ __device__(Box a, Box b) { return Box{min(a.low, b.low), max(a.high, b.high), a.weight + b.weight}; });
    printf("box: %d %d %.1f\n", box.low, box.high, box.weight);

    Pool pool;
    thrust::sort(thrust::cuda::par(pool).on(stream), picked.begin(), picked.end(), cuda::std::greater<>());
    show("sorted", picked);
    cuda::std::span<int> view(picked.data().get(), picked.size());
    cub::DeviceFor::ForEachInExtents(cuda::std::extents<int, 20, 15>(), [=] __device__(int at, int row, int column) { view[at] += row * column; });
    cub::DeviceFor::ForEachCopyN(sums.begin(), rows, [=] __device__(int mean) { atomicAdd(&view[mean % 9], 1); });
    show("visited", picked);
    thrust::device_vector<thrust::complex<float>> waves(999, thrust::complex<float>(1, -2));
    const auto product = thrust::inner_product(waves.begin(), waves.end(), waves.begin(), thrust::complex<float>());
    printf("product: %.0f %.0f\n", product.real(), product.imag());
    for (int count : {0, 1, 2047, 2048, 4097, rows * columns}) printf("first %d: %d\n", count, thrust::reduce(cells.begin(), cells.begin() + count, 3));
}
