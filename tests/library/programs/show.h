// Each result is printed as its length, a sum that depends on its order, and its ends.
#pragma once
#include <cstdio>
#include <vector>

template <class Type> void show_values(const char* name, const Type* values, size_t count) {
    unsigned long long sum = 0;
    for (size_t i = 0; i < count; ++i) sum = sum * 1000003 + (unsigned long long)(long long)(values[i] * 16.0);
    printf("%s: %zu %llu", name, count, sum);
    if (count > 0) printf(" %lld %lld", (long long)values[0], (long long)values[count - 1]);
    printf("\n");
}

inline std::vector<int> numbers(int count, int limit, unsigned seed) {
    std::vector<int> values(count);
    for (int& value : values) value = (int)((seed = seed * 1664525u + 1013904223u) >> 8) % limit - limit / 4;
    return values;
}

// Composing these is associative but not commutative, so it shows the order of the operands.
struct Compose {
    __host__ __device__ int operator()(int a, int b) const {
        unsigned scale = (unsigned)b >> 16 | 1;
        return (int)(((unsigned)a >> 16 | 1) * scale << 16 | ((a & 0xffffu) * scale + (b & 0xffffu) & 0xffffu));
    }
};

struct IsOdd {
    __host__ __device__ bool operator()(int value) const { return value & 1; }
};

struct ByLastDigit {
    __host__ __device__ bool operator()(int a, int b) const { return (a & 15) < (b & 15); }
};
