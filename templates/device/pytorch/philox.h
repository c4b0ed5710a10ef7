// The seed and offset that a launch gets from PyTorch's generator. Host code has this definition too.
#pragma once
#include <cstdint>
#include <tuple>

namespace at {

struct PhiloxCudaState {
    PhiloxCudaState() = default;
    PhiloxCudaState(uint64_t seed, uint64_t offset) : seed_{seed}, offset_{offset} {}

    struct Payload { uint64_t val; };
    Payload seed_{}, offset_{};
    bool captured_ = false;  // By a graph, which it never is.
};

namespace cuda::philox {
inline __host__ __device__ std::tuple<uint64_t, uint64_t> unpack(PhiloxCudaState state) { return {state.seed_.val, state.offset_.val}; }
}

}  // namespace at
