// An operator that uses only PyTorch's stable C interface.
#include <cuda_runtime.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/macros.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>
#include <torch/headeronly/util/Half.h>

using torch::headeronly::Half;

__global__ void halve_kernel(const Half* x, Half* out) { out[threadIdx.x] = x[threadIdx.x] / 2; }

torch::stable::Tensor halve(const torch::stable::Tensor& x) {
    STD_TORCH_CHECK(x.is_cuda() && x.device().type() == torch::headeronly::DeviceType::CUDA);
    auto out = torch::stable::empty_like(x);
    void* stream;
    TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(x.get_device_index(), &stream));
    halve_kernel<<<1, x.numel(), 0, cudaStream_t(stream)>>>(x.const_data_ptr<Half>(), out.mutable_data_ptr<Half>());
    STD_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}

STABLE_TORCH_LIBRARY(stable, library) { library.def("halve(Tensor x) -> Tensor"); }
STABLE_TORCH_LIBRARY_IMPL(stable, CUDA, library) { library.impl("halve", TORCH_BOX(&halve)); }
