// The generator, autocast, devices by name and index, and addresses from Python.
#include <ATen/ATen.h>
#include <ATen/NumericUtils.h>
#include <ATen/autocast_mode.h>
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <curand_kernel.h>
#include <torch/cuda.h>
#include <torch/library.h>

#include <ATen/cuda/CUDAGraphsUtils.cuh>

__global__ void noise_kernel(at::PhiloxCudaState state, float* out) {
    const auto seeds = at::cuda::philox::unpack(state);
    curandStatePhilox4_32_10_t random;
    curand_init(std::get<0>(seeds), threadIdx.x, std::get<1>(seeds), &random);
    out[threadIdx.x] = curand_uniform(&random);
}

at::Tensor noise(int64_t n, std::optional<at::Generator> given) {
    auto out = at::empty({n}, at::TensorOptions().device("cuda"));
    auto generator = at::get_generator_or_default<at::CUDAGeneratorImpl>(given, at::cuda::detail::getDefaultCUDAGenerator());
    const std::lock_guard<std::mutex> lock(generator->mutex_);
    noise_kernel<<<1, n>>>(generator->philox_cuda_state(4), out.data_ptr<float>());
    torch::cuda::synchronize();
    return out;
}

__global__ void clean_kernel(const float* x, float* out) {
    const float value = x[threadIdx.x];
    out[threadIdx.x] = at::_isnan(value) || at::_isinf(at::Half(value)) ? -1 : value;
}

at::Tensor clean_at(int64_t address, const at::Tensor& like) {
    C10_CUDA_CHECK(cudaSetDevice(like.get_device()));
    auto out = at::empty_like(like);
    clean_kernel<<<1, like.numel()>>>(reinterpret_cast<const float*>(address), out.data_ptr<float>());
    return out;
}

at::Tensor clean(const at::Tensor& x) {
    return clean_at(reinterpret_cast<int64_t>(x.data_ptr<float>()), at::from_blob(x.data_ptr(), x.sizes(), at::device(at::kCUDA)));
}

__global__ void gather_kernel(const int64_t* table, int64_t out) {
    reinterpret_cast<float*>(out)[threadIdx.x] = ++*reinterpret_cast<float*>(table[threadIdx.x]);
}

void gather(const at::Tensor& table, int64_t out) { gather_kernel<<<1, table.numel()>>>(table.data_ptr<int64_t>(), out); }

static const at::Device EARLY_DEVICE(at::kCUDA);

__global__ void add_kernel(const float* x, float* sum) { sum[threadIdx.x] += x[threadIdx.x]; }

// Careless: it checks no launch, and reads a tensor that is gone.
at::Tensor add_twice(const at::Tensor& x, const at::Tensor& start, int64_t threads, at::Device device) {
    TORCH_CHECK(device.type() == at::kCUDA);
    const at::Tensor sum = start.to(EARLY_DEVICE);
    const float* values = x.to(device).contiguous().data_ptr<float>();
    for (int i = 0; i < 2; ++i) add_kernel<<<1, threads>>>(values, sum.data_ptr<float>());
    return sum;
}

TORCH_LIBRARY(classic, library) {
    library.def("add_twice", add_twice);
    library.def("noise(int n, Generator? generator=None) -> Tensor", noise);
    library.def("clean_at", clean_at);
    library.def("gather", gather);
    library.def("clean(Tensor x) -> Tensor");
}

TORCH_LIBRARY_IMPL(classic, CUDA, library) { library.impl("clean", clean); }

TORCH_LIBRARY_IMPL(classic, Autocast, library) {
    library.impl("clean", [](const at::Tensor& x) {
        const c10::impl::ExcludeDispatchKeyGuard guard(c10::DispatchKey::Autocast);
        return clean(at::autocast::cached_cast(at::kFloat, x));
    });
}
