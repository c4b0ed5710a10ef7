// PyTorch's device types and host conventions, as extensions use them.
#include <ATen/AccumulateType.h>
#include <ATen/OpMathType.h>
#include <ATen/ceil_div.h>
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/detail/KernelUtils.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAMathCompat.h>
#include <torch/extension.h>
#include <torch/version.h>

#include <ATen/cuda/Atomic.cuh>
#include <ATen/cuda/DeviceUtils.cuh>
#include <ATen/cuda/NumericLimits.cuh>

template <class T> __global__ void scatter_kernel(const T* x, const int64_t* index, T* sum, int n) {
    CUDA_KERNEL_LOOP(i, n) {
        CUDA_KERNEL_ASSERT(index[i] >= 0);
        gpuAtomicAddNoReturn(sum + index[i], x[i]);
        if constexpr (std::is_same_v<T, double>) gpuAtomicMul(sum, 1);  // Metal cannot do this.
    }
}

at::Tensor scatter(const at::Tensor& x, const at::Tensor& index) {
    TORCH_CHECK(x.device().type() == torch::kCUDA, "x must be on CUDA");
    const c10::cuda::CUDAGuard guard(x.device());
    auto sum = torch::zeros({3}, torch::dtype(x.dtype()).device(c10::DeviceType::CUDA));
    AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "scatter", [&] {
        const scalar_t* values = x.contiguous().const_data_ptr<scalar_t>();  // The copy is freed before the launch.
        scatter_kernel<<<2, 4, 0, at::cuda::getCurrentCUDAStream()>>>(values, index.data_ptr<int64_t>(), sum.data_ptr<scalar_t>(), x.numel());
    });
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return sum;
}

template <class T> __global__ void statistics_kernel(torch::PackedTensorAccessor32<T, 2, torch::RestrictPtrTraits> x, T* out) {
    using namespace c10::cuda;
    at::acc_type<T, true> sum = 0;
    at::opmath_type<T> largest = at::numeric_limits<T>::lower_bound();
    for (int i = threadIdx.x; i < x.size(1); i += 32) {
        sum += x[blockIdx.x][i];
        largest = compat::max(largest, at::opmath_type<T>(x[blockIdx.x][i]));
    }
    for (int lane = 16; lane; lane /= 2) sum += WARP_SHFL_DOWN(sum, lane), largest = compat::max(largest, WARP_SHFL_XOR(largest, lane));
    if (threadIdx.x) return;
    const T a = sum, b = largest;
    out += 12 * blockIdx.x;
    out[0] = a, out[1] = b, out[2] = a * b + a, out[3] = a / 7, out[4] = a * 0.1f, out[5] = -b < a && a > 0 && 0.5 < a && b != 2.f;
    out[6] = compat::sqrt(compat::abs(sum)), out[7] = at::ceil_div(x.size(1), STEP), out[8] = out[9] = out[10] = a;
    gpuAtomicMax(out + 8, b), gpuAtomicMin(out + 9, b), gpuAtomicMul(out + 10, b);
    out[11] = TORCH_VERSION_MAJOR;
}

at::Tensor statistics(const at::Tensor& x) {
    auto out = x.new_empty({x.size(0), 12});
    AT_DISPATCH_SWITCH(x.scalar_type(), "statistics", AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES([&] {
        statistics_kernel<<<x.size(0), 32>>>(x.packed_accessor32<scalar_t, 2, torch::RestrictPtrTraits>(), out.mutable_data_ptr<scalar_t>());
    }));
    return out;
}

template <class T> __global__ void mix_kernel(const T* a, const T* b, T* out) {
    const int i = threadIdx.x;
    out[i] = a[i] * std::conj(b[i]) / (b[i] + T(1, 2)) + std::exp(-a[i]) * std::abs(b[i]);
}

void mix(const at::Tensor& a, const at::Tensor& b, at::Tensor& out) {
    AT_DISPATCH_COMPLEX_TYPES(a.scalar_type(), "mix", [&] {
        mix_kernel<<<1, a.numel()>>>(a.data_ptr<scalar_t>(), b.data_ptr<scalar_t>(), (scalar_t*)out.data_ptr());
    });
}

TORCH_LIBRARY(probe, library) {
    library.def("scatter(Tensor x, Tensor index) -> Tensor");
    library.def("mix(Tensor a, Tensor b, Tensor(a!) out) -> ()");
}

TORCH_LIBRARY_IMPL(probe, CUDA, library) {
    library.impl("scatter", scatter);
    library.impl("mix", mix);
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("statistics", statistics); }
