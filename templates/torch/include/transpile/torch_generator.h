// PyTorch's CUDA generator, as far as extensions use it: to give a launch a stretch of Philox's numbers.
#pragma once
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <transpile/torch_cuda.h>

#include <pytorch/philox.h>

namespace at {

// Each stretch starts at a place that the device's own generator picks, so seeding and restoring that one govern it.
struct CUDAGeneratorImpl {
    static inline std::mutex mutex_;
    std::optional<Generator> source;

    std::pair<uint64_t, uint64_t> philox_engine_inputs(uint64_t) const {
        const Tensor drawn = at::empty({2}, TensorOptions(kLong).device(c10::cuda::getCurrentCUDAStream().device())).random_(source);
        return {drawn[0].item().toLong(), drawn[1].item().toLong() & ~3};
    }

    PhiloxCudaState philox_cuda_state(uint64_t count) const { return std::make_from_tuple<PhiloxCudaState>(philox_engine_inputs(count)); }
};

namespace cuda::detail {
// It only stands for the default, and has a mutex to lock.
inline const Generator& getDefaultCUDAGenerator(DeviceIndex = -1) {
    static const Generator token = at::detail::createCPUGenerator();
    return token;
}
}

template <> inline CUDAGeneratorImpl* Generator::get() const {
    static thread_local CUDAGeneratorImpl current;
    current.source = *this == cuda::detail::getDefaultCUDAGenerator() ? std::nullopt : std::optional(*this);
    return &current;
}

template <> inline CUDAGeneratorImpl* check_generator(std::optional<Generator> given) { return given.value().get<CUDAGeneratorImpl>(); }

}  // namespace at
