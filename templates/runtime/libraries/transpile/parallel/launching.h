// What the device-wide algorithms share. CUB's and Thrust's calls from host code are both made of them.
// No block waits for another, since only NVIDIA promises that the other would run.
#pragma once
#include <cub/thread/thread_operators.cuh>
#include <transpile/thrust/algorithms.h>

#include <type_traits>

namespace transpile::parallel {

using thrust::detail::value_t;

constexpr int block_threads = 256;

inline ptrdiff_t blocks_for(ptrdiff_t count, ptrdiff_t per_block) { return (count + per_block - 1) / per_block; }

// An algorithm is called twice: with no memory, to add up what it takes, and then to launch its kernels.
struct workspace {
    char* memory;
    cudaStream_t stream;
    size_t used = 0;

    template <class Type> Type* take(ptrdiff_t count) {
        size_t start = used;
        used += (count * sizeof(Type) + 255) / 256 * 256;
        return memory ? (Type*)(memory + start) : nullptr;
    }
    template <class... Parameters, class... Arguments>
    void launch(void (*kernel)(Parameters...), ptrdiff_t blocks, const Arguments&... arguments) {
        if (memory && blocks > 0) kernel<<<blocks, block_threads, 0, stream>>>(arguments...);
    }
};

// It is never 0, as a null pointer would ask for the size again.
template <class Algorithm> size_t bytes_for(Algorithm& algorithm) {
    workspace counting{nullptr, 0};
    algorithm(counting);
    return counting.used ? counting.used : 1;
}

template <class Function> __global__ void __launch_bounds__(block_threads) visit_indices(ptrdiff_t count, int per_thread, Function function) {
    ptrdiff_t index = (ptrdiff_t)blockIdx.x * (block_threads * per_thread) + threadIdx.x;
    for (int i = 0; i < per_thread && index < count; ++i, index += block_threads) function(index);
}

// A thread takes several indices only when there are enough to fill a GPU.
template <class Function> void for_each_index(workspace& work, ptrdiff_t count, Function function) {
    int per_thread = count < 1 << 21 ? 1 : 4;
    work.launch(visit_indices<Function>, blocks_for(count, block_threads * per_thread), count, per_thread, function);
}

// A HIP port can give a cast NVIDIA's clamping, and not an assignment in a template.
template <class Place, class Value> __device__ void assign(Place&& place, const Value& value) {
    using Type = std::decay_t<Place>;
    if constexpr (std::is_integral_v<Type> && std::is_floating_point_v<Value>) place = (Type)value;
    else place = value;
}

// An algorithm gives each result to a function such as this.
template <class Out> struct writing {
    Out out;
    template <class Type> __device__ void operator()(ptrdiff_t index, const Type& value) { parallel::assign(out[index], value); }
};

template <class In, class Out> struct copying {
    In in;
    Out out;
    __device__ void operator()(ptrdiff_t index) { parallel::assign(out[index], in[index]); }
};

template <class In, class Out> void copy(workspace& work, In in, ptrdiff_t count, Out out) {
    if constexpr (std::is_pointer_v<In> && std::is_pointer_v<Out> && std::is_same_v<value_t<In>, value_t<Out>>) {
        if (work.memory && count > 0 && in != out)
            cudaMemcpyAsync(out, in, count * sizeof(*in), cudaMemcpyDeviceToDevice, work.stream);
    } else {
        for_each_index(work, count, copying<In, Out>{in, out});
    }
}

// For an algorithm whose output may be its input.
template <class In> const value_t<In>* copy_of(workspace& work, In in, ptrdiff_t count) {
    value_t<In>* copied = work.take<value_t<In>>(count);
    parallel::copy(work, in, count, copied);
    return copied;
}

// The input itself, unless the output is the same array.
template <class In, class Out> auto apart_from(workspace& work, In in, ptrdiff_t count, Out out) {
    if constexpr (std::is_pointer_v<In> && std::is_pointer_v<Out>) return (const void*)in == out ? copy_of(work, in, count) : in;
    else return in;
}

template <class Out> void clear(workspace& work, Out out, ptrdiff_t count) {
    if constexpr (!std::is_pointer_v<Out>) parallel::copy(work, thrust::constant_iterator<int>(0), count, out);
    else if (work.memory && count > 0) cudaMemsetAsync(out, 0, count * sizeof(*out), work.stream);
}

template <class In, class Function> struct applying {
    In in;
    Function function;
    __device__ void operator()(ptrdiff_t index) { function(in[index]); }
};

template <class Out, class Function, class... Ins> struct transforming {
    thrust::zip_iterator<thrust::tuple<Ins...>> ins;
    Out out;
    Function function;
    __device__ void operator()(ptrdiff_t index) { parallel::assign(out[index], ins[index].passed_to(function)); }
};

template <class Out, class Function, class In> struct transforming<Out, Function, In> {
    In in;
    Out out;
    Function function;
    __device__ void operator()(ptrdiff_t index) { parallel::assign(out[index], function(in[index])); }
};

// Each element less its neighbour at `Step`. One that has no such neighbour is kept.
template <int Step, class Type, class Out, class Operation> struct differencing {
    const Type* in;
    ptrdiff_t count;
    Out out;
    Operation operation;

    __device__ void operator()(ptrdiff_t index) {
        if (index + Step < 0 || index + Step == count) out[index] = in[index];
        else out[index] = operation(in[index], in[index + Step]);
    }
};

template <int Step, class In, class Out, class Operation>
void adjacent_difference(workspace& work, In in, ptrdiff_t count, Out out, Operation operation) {
    for_each_index(work, count, differencing<Step, value_t<In>, Out, Operation>{copy_of(work, in, count), count, out, operation});
}

}
