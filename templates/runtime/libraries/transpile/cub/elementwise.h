#pragma once
#include <transpile/cub/calling.h>

#include <tuple>

namespace cub {

namespace detail {

template <int Step, class In, class Out, class Operation>
cudaError_t subtract(void* storage, size_t& bytes, In in, Out out, ptrdiff_t count, Operation operation, cudaStream_t stream) {
    return call(storage, bytes, stream, [&](auto& work) { parallel::adjacent_difference<Step>(work, in, count, out, operation); });
}

// A block copies each range: of bytes, or of the elements that its iterators have.
template <bool OfBytes, class Sources, class Targets, class Sizes>
__global__ void __launch_bounds__(parallel::block_threads) copy_ranges(Sources sources, Targets targets, Sizes sizes) {
    for (ptrdiff_t index = threadIdx.x, size = sizes[blockIdx.x]; index < size; index += parallel::block_threads) {
        if constexpr (OfBytes) ((char*)targets[blockIdx.x])[index] = ((const char*)sources[blockIdx.x])[index];
        else targets[blockIdx.x][index] = sources[blockIdx.x][index];
    }
}

// Gives a function an index, and then its coordinates, of which the last changes fastest.
template <class Extents, class Function, class = std::make_index_sequence<Extents::rank()>> struct in_extents;

template <class Extents, class Function, size_t... Axes> struct in_extents<Extents, Function, std::index_sequence<Axes...>> {
    Extents extents;
    Function function;

    __device__ void operator()(typename Extents::index_type index) {
        function(index, index / extents.product(Axes + 1, Extents::rank()) % extents.extent(Axes)...);
    }
};

template <bool OfBytes> struct batched_copies {
    template <class Sources, class Targets, class Sizes>
    static cudaError_t Batched(void* storage, size_t& bytes, Sources sources, Targets targets, Sizes sizes, long long count, cudaStream_t stream = 0) {
        return call(storage, bytes, stream, [&](auto& work) { work.launch(copy_ranges<OfBytes, Sources, Targets, Sizes>, count, sources, targets, sizes); });
    }
};

}

typedef detail::batched_copies<false> DeviceCopy;
typedef detail::batched_copies<true> DeviceMemcpy;

struct DeviceAdjacentDifference {
    template <class In, class Out, class Operation = Difference>
    static cudaError_t SubtractLeftCopy(void* storage, size_t& bytes, In in, Out out, long long count, Operation operation = {}, cudaStream_t stream = 0) {
        return detail::subtract<-1>(storage, bytes, in, out, count, operation, stream);
    }
    template <class In, class Out, class Operation = Difference>
    static cudaError_t SubtractRightCopy(void* storage, size_t& bytes, In in, Out out, long long count, Operation operation = {}, cudaStream_t stream = 0) {
        return detail::subtract<1>(storage, bytes, in, out, count, operation, stream);
    }
    template <class In, class Operation = Difference>
    static cudaError_t SubtractLeft(void* storage, size_t& bytes, In in, long long count, Operation operation = {}, cudaStream_t stream = 0) {
        return detail::subtract<-1>(storage, bytes, in, in, count, operation, stream);
    }
    template <class In, class Operation = Difference>
    static cudaError_t SubtractRight(void* storage, size_t& bytes, In in, long long count, Operation operation = {}, cudaStream_t stream = 0) {
        return detail::subtract<1>(storage, bytes, in, in, count, operation, stream);
    }
};

struct DeviceFor {
    template <class In, class Function> static cudaError_t ForEachN(In in, long long count, Function function, cudaStream_t stream = 0) {
        return detail::call(stream, [&](auto& work) { detail::parallel::for_each_index(work, count, detail::parallel::applying<In, Function>{in, function}); });
    }
    template <class In, class Function> static cudaError_t ForEach(In first, In last, Function function, cudaStream_t stream = 0) {
        return ForEachN(first, last - first, function, stream);
    }
    template <class Count, class Function> static cudaError_t Bulk(Count count, Function function, cudaStream_t stream = 0) {
        return ForEachN(thrust::counting_iterator<Count>(), count, function, stream);
    }
    template <class In, class Function>
    static cudaError_t ForEachN(void* storage, size_t& bytes, In in, long long count, Function function, cudaStream_t stream = 0) {
        return storage ? ForEachN(in, count, function, stream) : (bytes = 1, cudaSuccess);
    }
    template <class In, class Function> static cudaError_t ForEach(void* storage, size_t& bytes, In first, In last, Function function, cudaStream_t stream = 0) {
        return ForEachN(storage, bytes, first, last - first, function, stream);
    }
    template <class... Arguments> static cudaError_t ForEachCopy(Arguments&&... arguments) { return ForEach(arguments...); }
    template <class... Arguments> static cudaError_t ForEachCopyN(Arguments&&... arguments) { return ForEachN(arguments...); }
    template <class Extents, class Function> static cudaError_t ForEachInExtents(const Extents& extents, Function function, cudaStream_t stream = 0) {
        return Bulk(extents.product(0, Extents::rank()), detail::in_extents<Extents, Function>{extents, function}, stream);
    }
    template <class Count, class Function> static cudaError_t Bulk(void* storage, size_t& bytes, Count count, Function function, cudaStream_t stream = 0) {
        return ForEachN(storage, bytes, thrust::counting_iterator<Count>(), count, function, stream);
    }
};

struct DeviceTransform {
    template <class In, class Out, class Function> static cudaError_t Transform(In in, Out out, long long count, Function function, cudaStream_t stream = 0) {
        return detail::call(stream, [&](auto& work) {
            detail::parallel::for_each_index(work, count, detail::parallel::transforming<Out, Function, In>{in, out, function});
        });
    }
    template <class... Ins, class Out, class Function>
    static cudaError_t Transform(std::tuple<Ins...> ins, Out out, long long count, Function function, cudaStream_t stream = 0) {
        auto zipped = std::apply([](Ins... each) { return thrust::make_zip_iterator(each...); }, ins);
        return Transform(zipped, out, count, thrust::make_zip_function(function), stream);
    }
};

}
