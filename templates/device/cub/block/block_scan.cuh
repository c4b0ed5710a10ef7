// Every algorithm scans within each warp, and then over the warps.
#pragma once
#include <cub/thread/thread_scan.cuh>
#include <cub/warp/warp_scan.cuh>

namespace cub {

enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

// With no initial value, the first thread's exclusive result is undefined. A total leaves the initial value out.
// A callback is given the total by the first warp, and what it returns to the first thread is the initial value.
template <class Type, int Width, BlockScanAlgorithm Algorithm = BLOCK_SCAN_RAKING, int Height = 1, int Depth = 1,
          int Architecture = 0>
class BlockScan {
    using Block = detail::block_group<Width, Height, Depth>;
    static constexpr int warps = (Block::threads + 31) / 32;

    // What the earlier threads' values add up to.
    template <class Operation> __device__ Type prefix_of(Type value, Operation operation, Type& total) {
        const unsigned rank = Block::rank(), lane = rank % 32, own_warp = rank / 32;
        value = detail::warp_scan<32>(value, operation, lane);
        if (lane == 31 || rank == Block::threads - 1) storage.partials[own_warp] = value;
        Type prefix = transpile::shuffle_up(0xffffffffu, value, 1);
        __syncthreads();
        Type sum = storage.partials[0], before = sum;
#pragma unroll
        for (int warp = 1; warp < warps; ++warp) {
            Type partial = storage.partials[warp];
            if (warp == own_warp) before = sum;
            sum = operation(sum, partial);
        }
        total = sum;
        __syncthreads();
        return own_warp == 0 ? prefix : lane == 0 ? before : (Type)operation(before, prefix);
    }
    template <class Operation> __device__ static Type after(Type initial, Type prefix, Operation operation) {
        return Block::rank() == 0 ? initial : (Type)operation(initial, prefix);
    }
    template <class Operation, class Callback> __device__ Type prefix_with(Callback& callback, Type value, Operation operation) {
        Type total, prefix = prefix_of(value, operation, total);
        if (Block::rank() < 32) {
            Type initial = callback(total);
            if (Block::rank() == 0) storage.initial = initial;
        }
        __syncthreads();
        return after(storage.initial, prefix, operation);
    }

public:
    struct alignas(Type) alignas(16) TempStorage {
        detail::stored<Type> partials[warps], initial;
    };

    __device__ BlockScan() : storage(detail::own_storage<TempStorage>()) {}
    __device__ BlockScan(TempStorage& storage) : storage(storage) {}

    template <class Operation> __device__ void InclusiveScan(Type value, Type& result, Operation operation, Type& total) {
        Type prefix = prefix_of(value, operation, total);
        result = Block::rank() == 0 ? value : (Type)operation(prefix, value);
    }
    template <class Operation> __device__ void InclusiveScan(Type value, Type& result, Operation operation) {
        Type total;
        InclusiveScan(value, result, operation, total);
    }
    template <class Operation, class Callback>
    __device__ void InclusiveScan(Type value, Type& result, Operation operation, Callback& callback) {
        result = operation(prefix_with(callback, value, operation), value);
    }
    template <int Items, class Operation>
    __device__ void InclusiveScan(Type (&items)[Items], Type (&results)[Items], Operation operation, Type& total) {
        Type prefix = prefix_of(ThreadReduce(items, operation), operation, total);
        internal::ThreadScanInclusive(items, results, operation, prefix, Block::rank() != 0);
    }
    template <int Items, class Operation>
    __device__ void InclusiveScan(Type (&items)[Items], Type (&results)[Items], Operation operation) {
        Type total;
        InclusiveScan(items, results, operation, total);
    }
    template <int Items, class Operation>
    __device__ void InclusiveScan(Type (&items)[Items], Type (&results)[Items], Type initial, Operation operation, Type& total) {
        Type prefix = after(initial, prefix_of(ThreadReduce(items, operation), operation, total), operation);
        internal::ThreadScanInclusive(items, results, operation, prefix);
    }
    template <int Items, class Operation>
    __device__ void InclusiveScan(Type (&items)[Items], Type (&results)[Items], Type initial, Operation operation) {
        Type total;
        InclusiveScan(items, results, initial, operation, total);
    }
    template <int Items, class Operation, class Callback>
    __device__ void InclusiveScan(Type (&items)[Items], Type (&results)[Items], Operation operation, Callback& callback) {
        Type prefix = prefix_with(callback, ThreadReduce(items, operation), operation);
        internal::ThreadScanInclusive(items, results, operation, prefix);
    }
    __device__ void InclusiveSum(Type value, Type& result) { InclusiveScan(value, result, Sum()); }
    template <class TotalOrCallback> __device__ void InclusiveSum(Type value, Type& result, TotalOrCallback& extra) {
        InclusiveScan(value, result, Sum(), extra);
    }
    template <int Items> __device__ void InclusiveSum(Type (&items)[Items], Type (&results)[Items]) {
        InclusiveScan(items, results, Sum());
    }
    template <int Items, class TotalOrCallback>
    __device__ void InclusiveSum(Type (&items)[Items], Type (&results)[Items], TotalOrCallback& extra) {
        InclusiveScan(items, results, Sum(), extra);
    }

    template <class Operation>
    __device__ void ExclusiveScan(Type value, Type& result, Type initial, Operation operation, Type& total) {
        result = after(initial, prefix_of(value, operation, total), operation);
    }
    template <class Operation> __device__ void ExclusiveScan(Type value, Type& result, Type initial, Operation operation) {
        Type total;
        ExclusiveScan(value, result, initial, operation, total);
    }
    template <class Operation> __device__ void ExclusiveScan(Type value, Type& result, Operation operation, Type& total) {
        result = prefix_of(value, operation, total);
    }
    template <class Operation> __device__ void ExclusiveScan(Type value, Type& result, Operation operation) {
        Type total;
        result = prefix_of(value, operation, total);
    }
    template <class Operation, class Callback>
    __device__ void ExclusiveScan(Type value, Type& result, Operation operation, Callback& callback) {
        result = prefix_with(callback, value, operation);
    }
    template <int Items, class Operation>
    __device__ void ExclusiveScan(Type (&items)[Items], Type (&results)[Items], Type initial, Operation operation, Type& total) {
        Type prefix = after(initial, prefix_of(ThreadReduce(items, operation), operation, total), operation);
        internal::ThreadScanExclusive(items, results, operation, prefix);
    }
    template <int Items, class Operation>
    __device__ void ExclusiveScan(Type (&items)[Items], Type (&results)[Items], Type initial, Operation operation) {
        Type total;
        ExclusiveScan(items, results, initial, operation, total);
    }
    template <int Items, class Operation, class Callback>
    __device__ void ExclusiveScan(Type (&items)[Items], Type (&results)[Items], Operation operation, Callback& callback) {
        internal::ThreadScanExclusive(items, results, operation, prefix_with(callback, ThreadReduce(items, operation), operation));
    }
    __device__ void ExclusiveSum(Type value, Type& result) { ExclusiveScan(value, result, Type(), Sum()); }
    __device__ void ExclusiveSum(Type value, Type& result, Type& total) { ExclusiveScan(value, result, Type(), Sum(), total); }
    template <class Callback> __device__ void ExclusiveSum(Type value, Type& result, Callback& callback) {
        ExclusiveScan(value, result, Sum(), callback);
    }
    template <int Items> __device__ void ExclusiveSum(Type (&items)[Items], Type (&results)[Items]) {
        ExclusiveScan(items, results, Type(), Sum());
    }
    template <int Items> __device__ void ExclusiveSum(Type (&items)[Items], Type (&results)[Items], Type& total) {
        ExclusiveScan(items, results, Type(), Sum(), total);
    }
    template <int Items, class Callback>
    __device__ void ExclusiveSum(Type (&items)[Items], Type (&results)[Items], Callback& callback) {
        ExclusiveScan(items, results, Sum(), callback);
    }

private:
    TempStorage& storage;
};

}
