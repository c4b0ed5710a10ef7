#pragma once
#include <transpile/cub/calling.h>
#include <transpile/parallel/scan.h>

namespace cub {

namespace detail {

template <class Out, class Index> struct writing_apart {
    Out out;
    Index index;

    template <class Pair> __device__ void operator()(ptrdiff_t, const Pair& found) {
        out[0] = found.value;
        index[0] = found.key;
    }
};

// A segment's index counts from its start.
template <class Out, class Ranges> struct writing_in_segment {
    Out out;
    Ranges ranges;

    template <class Pair> __device__ void operator()(ptrdiff_t segment, Pair found) {
        if (ranges.begin(segment) < ranges.end(segment)) found.key -= ranges.begin(segment);
        out[segment] = found;
    }
};

// What an empty input gives.
template <class Operation, class Index, class Type> KeyValuePair<Index, Type> no_extremum() {
    return {1, std::is_same_v<Operation, ArgMin> ? ::cuda::std::numeric_limits<Type>::max() : ::cuda::std::numeric_limits<Type>::lowest()};
}

template <class Operation, class Index, class In, class Store>
cudaError_t find_extremum(void* storage, size_t& bytes, In in, ptrdiff_t count, Store store, cudaStream_t stream) {
    return call(storage, bytes, stream, [&](auto& work) {
        parallel::indexed<Index, value_t<In>, In> values{in};
        parallel::reduce(work, values, count, Operation(), no_extremum<Operation, Index, value_t<In>>(), false, store);
    });
}

template <class Operation, class In, class Out, class Begins, class Ends>
cudaError_t find_extrema(void* storage, size_t& bytes, In in, Out out, ptrdiff_t segments, Begins begins, Ends ends, cudaStream_t stream) {
    return call(storage, bytes, stream, [&](auto& work) {
        parallel::given_ranges<Begins, Ends> ranges{begins, ends};
        parallel::reduce_each(work, parallel::indexed<int, value_t<In>, In>{in}, ranges, segments, Operation(),
                              no_extremum<Operation, int, value_t<In>>(), false, writing_in_segment<Out, decltype(ranges)>{out, ranges});
    });
}

}

struct DeviceReduce {
    template <class In, class Out, class Count, class Operation, class Initial>
    static cudaError_t Reduce(void* storage, size_t& bytes, In in, Out out, Count count, Operation operation, Initial initial, cudaStream_t stream = 0) {
        using Type = detail::accumulator<Operation, Initial, detail::value_t<In>>;
        return detail::call(storage, bytes, stream, [&](auto& work) {
            detail::parallel::reduce(work, in, count, operation, (Type)initial, true, detail::parallel::writing<Out>{out});
        });
    }
    template <class In, class Out, class Count, class Operation, class Function, class Initial>
    static cudaError_t TransformReduce(void* storage, size_t& bytes, In in, Out out, Count count, Operation operation, Function function,
                                       Initial initial, cudaStream_t stream = 0) {
        using Value = detail::known_or<decltype(function(std::declval<detail::value_t<In>&>())), Initial>;
        return Reduce(storage, bytes, thrust::transform_iterator<Function, In, Value>(in, function), out, count, operation, initial, stream);
    }
    template <class In, class Out, class Count>
    static cudaError_t Sum(void* storage, size_t& bytes, In in, Out out, Count count, cudaStream_t stream = 0) {
        return Reduce(storage, bytes, in, out, count, cub::Sum(), detail::result_t<Out, In>(), stream);
    }
    template <class In, class Out, class Count>
    static cudaError_t Min(void* storage, size_t& bytes, In in, Out out, Count count, cudaStream_t stream = 0) {
        return Reduce(storage, bytes, in, out, count, cub::Min(), ::cuda::std::numeric_limits<detail::value_t<In>>::max(), stream);
    }
    template <class In, class Out, class Count>
    static cudaError_t Max(void* storage, size_t& bytes, In in, Out out, Count count, cudaStream_t stream = 0) {
        return Reduce(storage, bytes, in, out, count, cub::Max(), ::cuda::std::numeric_limits<detail::value_t<In>>::lowest(), stream);
    }
    template <class In, class Out> static cudaError_t ArgMin(void* storage, size_t& bytes, In in, Out out, int count, cudaStream_t stream = 0) {
        return detail::find_extremum<cub::ArgMin, int>(storage, bytes, in, count, detail::parallel::writing<Out>{out}, stream);
    }
    template <class In, class Out> static cudaError_t ArgMax(void* storage, size_t& bytes, In in, Out out, int count, cudaStream_t stream = 0) {
        return detail::find_extremum<cub::ArgMax, int>(storage, bytes, in, count, detail::parallel::writing<Out>{out}, stream);
    }
    template <class In, class Out, class Index, detail::if_iterator<Index> = 0>
    static cudaError_t ArgMin(void* storage, size_t& bytes, In in, Out out, Index index, long long count, cudaStream_t stream = 0) {
        return detail::find_extremum<cub::ArgMin, ptrdiff_t>(storage, bytes, in, count, detail::writing_apart<Out, Index>{out, index}, stream);
    }
    template <class In, class Out, class Index, detail::if_iterator<Index> = 0>
    static cudaError_t ArgMax(void* storage, size_t& bytes, In in, Out out, Index index, long long count, cudaStream_t stream = 0) {
        return detail::find_extremum<cub::ArgMax, ptrdiff_t>(storage, bytes, in, count, detail::writing_apart<Out, Index>{out, index}, stream);
    }
    template <class Keys, class KeysOut, class In, class Out, class Runs, class Operation, class Count>
    static cudaError_t ReduceByKey(void* storage, size_t& bytes, Keys keys, KeysOut keys_out, In in, Out out, Runs runs, Operation operation,
                                   Count count, cudaStream_t stream = 0) {
        using Type = detail::accumulator<Operation, detail::value_t<In>, detail::value_t<In>>;
        return detail::call(storage, bytes, stream, [&](auto& work) {
            detail::parallel::reduce_by_key<Type>(work, keys, in, count, keys_out, out, runs, Equality(), operation);
        });
    }
};

struct DeviceSegmentedReduce {
    template <class In, class Out, class Begins, class Ends, class Operation, class Initial>
    static cudaError_t Reduce(void* storage, size_t& bytes, In in, Out out, long long segments, Begins begins, Ends ends, Operation operation,
                              Initial initial, cudaStream_t stream = 0) {
        using Type = detail::accumulator<Operation, Initial, detail::value_t<In>>;
        return detail::call(storage, bytes, stream, [&](auto& work) {
            detail::parallel::given_ranges<Begins, Ends> ranges{begins, ends};
            detail::parallel::reduce_each(work, in, ranges, segments, operation, (Type)initial, true, detail::parallel::writing<Out>{out});
        });
    }
    template <class In, class Out, class Begins, class Ends>
    static cudaError_t Sum(void* storage, size_t& bytes, In in, Out out, long long segments, Begins begins, Ends ends, cudaStream_t stream = 0) {
        return Reduce(storage, bytes, in, out, segments, begins, ends, cub::Sum(), detail::result_t<Out, In>(), stream);
    }
    template <class In, class Out, class Begins, class Ends>
    static cudaError_t Min(void* storage, size_t& bytes, In in, Out out, long long segments, Begins begins, Ends ends, cudaStream_t stream = 0) {
        return Reduce(storage, bytes, in, out, segments, begins, ends, cub::Min(), ::cuda::std::numeric_limits<detail::value_t<In>>::max(), stream);
    }
    template <class In, class Out, class Begins, class Ends>
    static cudaError_t Max(void* storage, size_t& bytes, In in, Out out, long long segments, Begins begins, Ends ends, cudaStream_t stream = 0) {
        return Reduce(storage, bytes, in, out, segments, begins, ends, cub::Max(), ::cuda::std::numeric_limits<detail::value_t<In>>::lowest(), stream);
    }
    template <class In, class Out, class Begins, class Ends>
    static cudaError_t ArgMin(void* storage, size_t& bytes, In in, Out out, long long segments, Begins begins, Ends ends, cudaStream_t stream = 0) {
        return detail::find_extrema<cub::ArgMin>(storage, bytes, in, out, segments, begins, ends, stream);
    }
    template <class In, class Out, class Begins, class Ends>
    static cudaError_t ArgMax(void* storage, size_t& bytes, In in, Out out, long long segments, Begins begins, Ends ends, cudaStream_t stream = 0) {
        return detail::find_extrema<cub::ArgMax>(storage, bytes, in, out, segments, begins, ends, stream);
    }
};

}
