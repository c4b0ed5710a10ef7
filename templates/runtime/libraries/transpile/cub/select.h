#pragma once
#include <transpile/cub/calling.h>
#include <transpile/parallel/scan.h>

namespace cub {

namespace detail {

// Flags are made from `source`, which is the input or an array of its own.
template <class Source, class Test, class In, class Out, class Count, class Rejected = parallel::nowhere>
cudaError_t select_if(void* storage, size_t& bytes, Source source, Test test, In in, Out out, Count selected, ptrdiff_t count,
                      cudaStream_t stream, Rejected rejected = {}) {
    return call(storage, bytes, stream, [&](auto& work) {
        auto own_source = parallel::apart_from(work, source, count, out);
        parallel::passing<decltype(own_source), Test> flags{own_source, test};
        parallel::select(work, flags, parallel::apart_from(work, in, count, out), count, out, selected, rejected);
    });
}

// How many elements go to the first part, and to the second.
struct two_counts {
    ptrdiff_t first, second;

    __device__ two_counts operator+(two_counts other) const { return {first + other.first, second + other.second}; }
};

template <class In, class First, class Second> struct sorted_into_parts {
    In in;
    First is_first;
    Second is_second;

    __device__ two_counts operator[](ptrdiff_t index) {
        if (is_first(in[index])) return {1, 0};
        return {0, (bool)is_second(in[index])};
    }
};

template <class Parts, class FirstOut, class SecondOut, class RestOut, class Counts> struct writing_parts {
    Parts parts;
    ptrdiff_t count;
    FirstOut firsts;
    SecondOut seconds;
    RestOut rest;
    Counts counts;

    __device__ void operator()(ptrdiff_t index, two_counts earlier) {
        const two_counts own = parts[index];
        if (own.first) firsts[earlier.first] = parts.in[index];
        else if (own.second) seconds[earlier.second] = parts.in[index];
        else rest[index - earlier.first - earlier.second] = parts.in[index];
        if (index == count - 1) counts[0] = earlier.first + own.first, counts[1] = earlier.second + own.second;
    }
};

// Whether a run of two or more starts here, or, with `step` of -1, ends here.
template <class In> struct long_run_edges {
    In in;
    ptrdiff_t count, step;

    __device__ bool continues(ptrdiff_t index, ptrdiff_t to) { return 0 <= to && to < count && in[index] == in[to]; }
    __device__ bool operator[](ptrdiff_t index) { return continues(index, index + step) && !continues(index, index - step); }
};

template <class Offsets, class Lengths> struct writing_long_runs {
    const ptrdiff_t *firsts, *lasts, *runs;
    Offsets offsets;
    Lengths lengths;

    __device__ void operator()(ptrdiff_t run) {
        if (run >= *runs) return;
        offsets[run] = firsts[run];
        lengths[run] = lasts[run] - firsts[run] + 1;
    }
};

}

// The forms with no output select in place.
struct DeviceSelect {
    template <class In, class Flags, class Out, class Count, class Test, std::enable_if_t<!std::is_arithmetic_v<Count>, int> = 0>
    static cudaError_t FlaggedIf(void* storage, size_t& bytes, In in, Flags flags, Out out, Count selected, long long count, Test test, cudaStream_t stream = 0) {
        return detail::select_if(storage, bytes, flags, test, in, out, selected, count, stream);
    }
    template <class In, class Flags, class Count, class Test>
    static cudaError_t FlaggedIf(void* storage, size_t& bytes, In in, Flags flags, Count selected, long long count, Test test, cudaStream_t stream = 0) {
        return detail::select_if(storage, bytes, flags, test, in, in, selected, count, stream);
    }
    template <class In, class Flags, class Out, class Count, detail::if_iterator<Count> = 0>
    static cudaError_t Flagged(void* storage, size_t& bytes, In in, Flags flags, Out out, Count selected, long long count, cudaStream_t stream = 0) {
        return detail::select_if(storage, bytes, flags, thrust::identity<>(), in, out, selected, count, stream);
    }
    template <class In, class Flags, class Count>
    static cudaError_t Flagged(void* storage, size_t& bytes, In in, Flags flags, Count selected, long long count, cudaStream_t stream = 0) {
        return detail::select_if(storage, bytes, flags, thrust::identity<>(), in, in, selected, count, stream);
    }
    template <class In, class Out, class Count, class Test, detail::if_iterator<Count> = 0>
    static cudaError_t If(void* storage, size_t& bytes, In in, Out out, Count selected, long long count, Test test, cudaStream_t stream = 0) {
        return detail::select_if(storage, bytes, in, test, in, out, selected, count, stream);
    }
    template <class In, class Count, class Test>
    static cudaError_t If(void* storage, size_t& bytes, In in, Count selected, long long count, Test test, cudaStream_t stream = 0) {
        return detail::select_if(storage, bytes, in, test, in, in, selected, count, stream);
    }
    template <class In, class Out, class Count>
    static cudaError_t Unique(void* storage, size_t& bytes, In in, Out out, Count selected, long long count, cudaStream_t stream = 0) {
        return detail::call(storage, bytes, stream, [&](auto& work) {
            auto own = detail::parallel::apart_from(work, in, count, out);
            detail::parallel::select(work, detail::parallel::run_heads<decltype(own), Equality>{own, {}}, own, count, out, selected);
        });
    }
    template <class Keys, class In, class KeysOut, class Out, class Count, class Same,
              std::enable_if_t<!std::is_convertible_v<Same, cudaStream_t> && !std::is_arithmetic_v<Same>, int> = 0>
    static cudaError_t UniqueByKey(void* storage, size_t& bytes, Keys keys, In in, KeysOut keys_out, Out out, Count selected, long long count,
                                   Same same, cudaStream_t stream = 0) {
        return detail::call(storage, bytes, stream, [&](auto& work) {
            auto own = detail::parallel::apart_from(work, keys, count, keys_out);
            auto pairs = thrust::make_zip_iterator(own, detail::parallel::apart_from(work, in, count, out));
            detail::parallel::run_heads<decltype(own), Same> heads{own, same};
            detail::parallel::select(work, heads, pairs, count, thrust::make_zip_iterator(keys_out, out), selected);
        });
    }
    template <class Keys, class In, class KeysOut, class Out, class Count>
    static cudaError_t UniqueByKey(void* storage, size_t& bytes, Keys keys, In in, KeysOut keys_out, Out out, Count selected, long long count,
                                   cudaStream_t stream = 0) {
        return UniqueByKey(storage, bytes, keys, in, keys_out, out, selected, count, Equality(), stream);
    }
};

// The elements that are not selected follow the others, backwards.
struct DevicePartition {
    template <class In, class Flags, class Out, class Count>
    static cudaError_t Flagged(void* storage, size_t& bytes, In in, Flags flags, Out out, Count selected, long long count, cudaStream_t stream = 0) {
        return detail::select_if(storage, bytes, flags, thrust::identity<>(), in, out, selected, count, stream, thrust::make_reverse_iterator(out + count));
    }
    template <class In, class Out, class Count, class Test>
    static cudaError_t If(void* storage, size_t& bytes, In in, Out out, Count selected, long long count, Test test, cudaStream_t stream = 0) {
        return detail::select_if(storage, bytes, in, test, in, out, selected, count, stream, thrust::make_reverse_iterator(out + count));
    }
    // Into three parts, each in order.
    template <class In, class FirstOut, class SecondOut, class RestOut, class Counts, class First, class Second>
    static cudaError_t If(void* storage, size_t& bytes, In in, FirstOut firsts, SecondOut seconds, RestOut rest, Counts counts, long long count,
                          First is_first, Second is_second, cudaStream_t stream = 0) {
        return detail::call(storage, bytes, stream, [&](auto& work) {
            using namespace detail;
            sorted_into_parts<In, First, Second> parts{in, is_first, is_second};
            writing_parts<decltype(parts), FirstOut, SecondOut, RestOut, Counts> store{parts, count, firsts, seconds, rest, counts};
            if (count <= 0) parallel::clear(work, counts, 2);
            parallel::scan(work, parts, count, Sum(), parallel::exclusive, two_counts(), store);
        });
    }
};

struct DeviceRunLengthEncode {
    template <class In, class Out, class Lengths, class Runs>
    static cudaError_t Encode(void* storage, size_t& bytes, In in, Out out, Lengths lengths, Runs runs, long long count, cudaStream_t stream = 0) {
        return detail::call(storage, bytes, stream, [&](auto& work) {
            detail::parallel::reduce_by_key<ptrdiff_t>(work, in, thrust::constant_iterator<ptrdiff_t>(1), count, out, lengths, runs, Equality(), Sum());
        });
    }
    template <class In, class Offsets, class Lengths, class Runs>
    static cudaError_t NonTrivialRuns(void* storage, size_t& bytes, In in, Offsets offsets, Lengths lengths, Runs runs, long long count, cudaStream_t stream = 0) {
        return detail::call(storage, bytes, stream, [&](auto& work) {
            using namespace detail;
            ptrdiff_t *firsts = work.template take<ptrdiff_t>(count / 2), *lasts = work.template take<ptrdiff_t>(count / 2);
            ptrdiff_t* found = work.template take<ptrdiff_t>(1);
            thrust::counting_iterator<ptrdiff_t> indices;
            parallel::select(work, long_run_edges<In>{in, count, 1}, indices, count, firsts, found);
            parallel::select(work, long_run_edges<In>{in, count, -1}, indices, count, lasts, found);
            parallel::for_each_index(work, count / 2, writing_long_runs<Offsets, Lengths>{firsts, lasts, found, offsets, lengths});
            parallel::copy(work, found, 1, runs);
        });
    }
};

}
