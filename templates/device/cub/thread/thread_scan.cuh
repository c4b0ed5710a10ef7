// Scans of one thread's items. Each gives their total, with the prefix if that is applied.
#pragma once
#include <cub/util_type.cuh>

namespace cub::internal {

template <int Items, class Type, class Operation>
__device__ Type ThreadScanInclusive(Type (&items)[Items], Type (&results)[Items], Operation operation, Type prefix, bool applies = true) {
    results[0] = applies ? (Type)operation(prefix, items[0]) : items[0];
#pragma unroll
    for (int i = 1; i < Items; ++i) results[i] = operation(results[i - 1], items[i]);
    return results[Items - 1];
}

template <int Items, class Type, class Operation>
__device__ Type ThreadScanInclusive(Type (&items)[Items], Type (&results)[Items], Operation operation) {
    return ThreadScanInclusive(items, results, operation, items[0], false);
}

template <int Items, class Type, class Operation>
__device__ Type ThreadScanExclusive(Type (&items)[Items], Type (&results)[Items], Operation operation, Type prefix, bool applies = true) {
#pragma unroll
    for (int i = 0; i < Items; ++i) {
        const Type item = items[i];
        results[i] = prefix;
        prefix = i > 0 || applies ? (Type)operation(prefix, item) : item;
    }
    return prefix;
}

}
