#pragma once
#include <transpile/cub/calling.h>

namespace cub {

namespace detail {

// Each gives a sample's bin, or -1 if it is in none.
template <class Level> struct even_bins {
    int bins;
    Level lower, upper;

    __device__ int operator()(Level sample) const {
        if (!(sample >= lower && sample < upper)) return -1;
        if constexpr (std::is_integral_v<Level>) {
            typedef unsigned long long Wide;
            return ((Wide)sample - (Wide)lower) * bins / ((Wide)upper - (Wide)lower);
        } else {
            return min((int)((sample - lower) * ((Level)bins / (upper - lower))), bins - 1);
        }
    }
};

template <class Level> struct listed_bins {
    int bins;
    const Level* levels;

    __device__ int operator()(Level sample) const {
        int bin = thrust::upper_bound(thrust::seq, levels, levels + bins + 1, sample) - levels - 1;
        return bin < bins ? bin : -1;
    }
};

// One channel of an image whose rows may be padded.
template <class In> struct channel_samples {
    In in;
    ptrdiff_t width, pitch;
    int channels;

    __device__ value_t<In> operator[](ptrdiff_t index) { return in[pitch ? index / width * pitch + index % width * channels : index * channels]; }
};

constexpr int most_shared_bins = 4096;

template <class In, class Bins, class Counter>
__global__ void __launch_bounds__(parallel::block_threads) count_samples(In in, parallel::even_ranges ranges, Bins bin_of, Counter* counts) {
    __shared__ unsigned seen[most_shared_bins];
    int shared_bins = min(bin_of.bins, most_shared_bins);
    for (int bin = threadIdx.x; bin < shared_bins; bin += parallel::block_threads) seen[bin] = 0;
    __syncthreads();
    for (ptrdiff_t index = ranges.begin(blockIdx.x) + threadIdx.x; index < ranges.end(blockIdx.x); index += parallel::block_threads) {
        int bin = bin_of(in[index]);
        if (bin >= shared_bins) atomicAdd(counts + bin, (Counter)1);
        else if (bin >= 0) atomicAdd(seen + bin, 1u);
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < shared_bins; bin += parallel::block_threads)
        if (seen[bin] != 0) atomicAdd(counts + bin, (Counter)seen[bin]);
}

// `bins_of` gives a channel's bins.
template <int Channels, int Active, class In, class Counters, class BinsOf>
cudaError_t histogram(void* storage, size_t& bytes, In in, Counters counts, BinsOf bins_of, ptrdiff_t width, ptrdiff_t rows, size_t row_bytes,
                      cudaStream_t stream) {
    return call(storage, bytes, stream, [&](auto& work) {
        parallel::even_ranges ranges(width * rows, 64 * parallel::block_threads);
        for (int channel = 0; channel < Active; ++channel) {
            auto bins = bins_of(channel);
            channel_samples<In> samples{in + channel, width, rows > 1 ? (ptrdiff_t)(row_bytes / sizeof(value_t<In>)) : 0, Channels};
            parallel::clear(work, counts[channel], bins.bins);
            using Counter = std::remove_reference_t<decltype(*counts[0])>;
            work.launch(count_samples<decltype(samples), decltype(bins), Counter>, ranges.blocks(), samples, ranges, bins, counts[channel]);
        }
    });
}

}

// A channel's settings may be given in a plain array or a `cuda::std::array`.
struct DeviceHistogram {
    template <int Channels, int Active, class In, class Counters, class Counts, class Levels>
    static cudaError_t MultiHistogramEven(void* storage, size_t& bytes, In in, Counters counts, Counts levels, Levels lower, Levels upper,
                                          long long width, long long rows, size_t row_bytes, cudaStream_t stream = 0) {
        using Level = std::common_type_t<std::decay_t<decltype(lower[0])>, detail::value_t<In>>;
        auto bins_of = [&](int channel) { return detail::even_bins<Level>{levels[channel] - 1, (Level)lower[channel], (Level)upper[channel]}; };
        return detail::histogram<Channels, Active>(storage, bytes, in, counts, bins_of, width, rows, row_bytes, stream);
    }
    template <int Channels, int Active, class In, class Counters, class Counts, class Levels>
    static cudaError_t MultiHistogramEven(void* storage, size_t& bytes, In in, Counters counts, Counts levels, Levels lower, Levels upper,
                                          long long pixels, cudaStream_t stream = 0) {
        return MultiHistogramEven<Channels, Active>(storage, bytes, in, counts, levels, lower, upper, pixels, 1, 0, stream);
    }
    template <class In, class Counter, class Level>
    static cudaError_t HistogramEven(void* storage, size_t& bytes, In in, Counter* counts, int levels, Level lower, Level upper, long long width,
                                     long long rows, size_t row_bytes, cudaStream_t stream = 0) {
        return MultiHistogramEven<1, 1>(storage, bytes, in, &counts, &levels, &lower, &upper, width, rows, row_bytes, stream);
    }
    template <class In, class Counter, class Level>
    static cudaError_t HistogramEven(void* storage, size_t& bytes, In in, Counter* counts, int levels, Level lower, Level upper, long long count,
                                     cudaStream_t stream = 0) {
        return HistogramEven(storage, bytes, in, counts, levels, lower, upper, count, 1, 0, stream);
    }

    template <int Channels, int Active, class In, class Counters, class Counts, class Levels>
    static cudaError_t MultiHistogramRange(void* storage, size_t& bytes, In in, Counters counts, Counts sizes, Levels levels, long long width,
                                           long long rows, size_t row_bytes, cudaStream_t stream = 0) {
        using Level = std::decay_t<decltype(*levels[0])>;
        auto bins_of = [&](int channel) { return detail::listed_bins<Level>{sizes[channel] - 1, levels[channel]}; };
        return detail::histogram<Channels, Active>(storage, bytes, in, counts, bins_of, width, rows, row_bytes, stream);
    }
    template <int Channels, int Active, class In, class Counters, class Counts, class Levels>
    static cudaError_t MultiHistogramRange(void* storage, size_t& bytes, In in, Counters counts, Counts sizes, Levels levels, long long pixels,
                                           cudaStream_t stream = 0) {
        return MultiHistogramRange<Channels, Active>(storage, bytes, in, counts, sizes, levels, pixels, 1, 0, stream);
    }
    template <class In, class Counter, class Level>
    static cudaError_t HistogramRange(void* storage, size_t& bytes, In in, Counter* counts, int size, const Level* levels, long long width,
                                      long long rows, size_t row_bytes, cudaStream_t stream = 0) {
        return MultiHistogramRange<1, 1>(storage, bytes, in, &counts, &size, &levels, width, rows, row_bytes, stream);
    }
    template <class In, class Counter, class Level>
    static cudaError_t HistogramRange(void* storage, size_t& bytes, In in, Counter* counts, int size, const Level* levels, long long count,
                                      cudaStream_t stream = 0) {
        return HistogramRange(storage, bytes, in, counts, size, levels, count, 1, 0, stream);
    }
};

}
