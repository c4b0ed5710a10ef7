#pragma once
#include <transpile/cub/calling.h>
#include <transpile/parallel/scan.h>

namespace cub {

// A value that is read from device memory when the call runs.
template <class Type, class Iterator = Type*> struct FutureValue {
    Iterator place;

    explicit FutureValue(Iterator place) : place(place) {}
};

namespace detail {

template <class Type, class First, class In> struct following {
    First first;
    In in;
    __device__ Type operator[](ptrdiff_t index) { return index == 0 ? (Type)first[0] : (Type)in[index - 1]; }
};

template <class In, class Out, class Operation, class Initial, class Place>
cudaError_t scan(void* storage, size_t& bytes, In in, Out out, Operation operation, parallel::scan_kind, FutureValue<Initial, Place> initial,
                 ptrdiff_t count, cudaStream_t stream) {
    using Type = accumulator<Operation, Initial, value_t<In>>;
    return call(storage, bytes, stream, [&](auto& work) {
        auto own = parallel::apart_from(work, in, count, out);
        following<Type, Place, decltype(own)> shifted{initial.place, own};
        parallel::scan(work, shifted, count, operation, parallel::inclusive, Type(), parallel::writing<Out>{out});
    });
}

template <class In, class Out, class Operation, class Initial>
cudaError_t scan(void* storage, size_t& bytes, In in, Out out, Operation operation, parallel::scan_kind kind, Initial initial, ptrdiff_t count,
                 cudaStream_t stream) {
    using Type = accumulator<Operation, Initial, value_t<In>>;
    return call(storage, bytes, stream, [&](auto& work) { parallel::scan(work, in, count, operation, kind, (Type)initial, parallel::writing<Out>{out}); });
}

}

// The forms with one iterator scan in place.
struct DeviceScan {
    template <class In, class Out, class Operation, class Initial, class Count, detail::if_count<Count> = 0, std::enable_if_t<!std::is_arithmetic_v<Operation>, int> = 0>
    static cudaError_t ExclusiveScan(void* storage, size_t& bytes, In in, Out out, Operation operation, Initial initial, Count count, cudaStream_t stream = 0) {
        return detail::scan(storage, bytes, in, out, operation, detail::parallel::exclusive, initial, count, stream);
    }
    template <class In, class Operation, class Initial, class Count, detail::if_count<Count> = 0>
    static cudaError_t ExclusiveScan(void* storage, size_t& bytes, In in, Operation operation, Initial initial, Count count, cudaStream_t stream = 0) {
        return detail::scan(storage, bytes, in, in, operation, detail::parallel::exclusive, initial, count, stream);
    }
    template <class In, class Out, class Count, detail::if_count<Count> = 0, detail::if_iterator<Out> = 0>
    static cudaError_t ExclusiveSum(void* storage, size_t& bytes, In in, Out out, Count count, cudaStream_t stream = 0) {
        return detail::scan(storage, bytes, in, out, Sum(), detail::parallel::exclusive, detail::value_t<In>(), count, stream);
    }
    template <class In, class Count, detail::if_count<Count> = 0>
    static cudaError_t ExclusiveSum(void* storage, size_t& bytes, In in, Count count, cudaStream_t stream = 0) {
        return ExclusiveSum(storage, bytes, in, in, count, stream);
    }
    template <class In, class Out, class Operation, class Count, detail::if_count<Count> = 0, std::enable_if_t<!std::is_arithmetic_v<Operation>, int> = 0>
    static cudaError_t InclusiveScan(void* storage, size_t& bytes, In in, Out out, Operation operation, Count count, cudaStream_t stream = 0) {
        return detail::scan(storage, bytes, in, out, operation, detail::parallel::inclusive, detail::value_t<In>(), count, stream);
    }
    template <class In, class Operation, class Count, detail::if_count<Count> = 0>
    static cudaError_t InclusiveScan(void* storage, size_t& bytes, In in, Operation operation, Count count, cudaStream_t stream = 0) {
        return InclusiveScan(storage, bytes, in, in, operation, count, stream);
    }
    template <class In, class Out, class Operation, class Initial, class Count>
    static cudaError_t InclusiveScanInit(void* storage, size_t& bytes, In in, Out out, Operation operation, Initial initial, Count count, cudaStream_t stream = 0) {
        return detail::scan(storage, bytes, in, out, operation, detail::parallel::inclusive_from_initial, initial, count, stream);
    }
    template <class In, class Out, class Count, detail::if_count<Count> = 0, detail::if_iterator<Out> = 0>
    static cudaError_t InclusiveSum(void* storage, size_t& bytes, In in, Out out, Count count, cudaStream_t stream = 0) {
        return InclusiveScan(storage, bytes, in, out, Sum(), count, stream);
    }
    template <class In, class Count, detail::if_count<Count> = 0>
    static cudaError_t InclusiveSum(void* storage, size_t& bytes, In in, Count count, cudaStream_t stream = 0) {
        return InclusiveScan(storage, bytes, in, in, Sum(), count, stream);
    }

    template <class Keys, class In, class Out, class Operation, class Initial, class Count, class Same = Equality>
    static cudaError_t ExclusiveScanByKey(void* storage, size_t& bytes, Keys keys, In in, Out out, Operation operation, Initial initial, Count count,
                                          Same same = {}, cudaStream_t stream = 0) {
        using Type = detail::accumulator<Operation, Initial, detail::value_t<In>>;
        return detail::call(storage, bytes, stream, [&](auto& work) {
            detail::parallel::exclusive_scan_by_key(work, keys, in, count, out, same, operation, (Type)initial);
        });
    }
    template <class Keys, class In, class Out, class Count, class Same = Equality>
    static cudaError_t ExclusiveSumByKey(void* storage, size_t& bytes, Keys keys, In in, Out out, Count count, Same same = {}, cudaStream_t stream = 0) {
        return ExclusiveScanByKey(storage, bytes, keys, in, out, Sum(), detail::value_t<In>(), count, same, stream);
    }
    template <class Keys, class In, class Out, class Operation, class Count, class Same = Equality>
    static cudaError_t InclusiveScanByKey(void* storage, size_t& bytes, Keys keys, In in, Out out, Operation operation, Count count, Same same = {},
                                          cudaStream_t stream = 0) {
        using Type = detail::accumulator<Operation, detail::value_t<In>, detail::value_t<In>>;
        return detail::call(storage, bytes, stream, [&](auto& work) {
            detail::parallel::inclusive_scan_by_key<Type>(work, keys, in, count, out, same, operation);
        });
    }
    template <class Keys, class In, class Out, class Count, class Same = Equality>
    static cudaError_t InclusiveSumByKey(void* storage, size_t& bytes, Keys keys, In in, Out out, Count count, Same same = {}, cudaStream_t stream = 0) {
        return InclusiveScanByKey(storage, bytes, keys, in, out, Sum(), count, same, stream);
    }
};

}
