"""An extension that was written for PyTorch 1.4."""

import pytest
import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """#include <ATen/core/Tensor.h>
#include <ATen/cuda/CUDABlas.h>
#include <THC/THC.h>
#include <torch/library.h>

#include <THC/THCDeviceUtils.cuh>

__global__ void count_blocks(const float* x, float* out) { out[threadIdx.x] = THCCeilDiv(int(x[threadIdx.x]), 64); }

void blocks(at::Tensor x) {
    AT_CHECK(x.device().type() == at::Device::Type::CUDA, "x must be on CUDA");
    CHECK_EQ(x.dim(), 1);
    THCState* state = at::globalContext().lazyInitCUDA();
    float* scratch = (float*)THCudaMalloc(state, x.nbytes());
    count_blocks<<<1, x.numel(), 0, THCState_getCurrentStream(state)>>>(x.data<float>(), scratch);
    THCudaCheck(cudaMemcpy(x.data<float>(), scratch, x.nbytes(), cudaMemcpyDeviceToDevice));
    THCudaFree(state, scratch);
}

void outer(at::Tensor x, at::Tensor y) {
    const int n = x.numel();
    at::cuda::blas::gemm<float>('n', 't', n, n, 1, 2, x.data<float>(), n, x.data<float>(), n, 0, y.data<float>(), n);
}

TORCH_LIBRARY(legacy, library) { library.def("blocks", blocks).def("outer", outer); }
"""
assert torch.has_cuda and torch.backends.cuda.is_built()
load_inline("legacy", "", SOURCE, is_python_module=False, no_implicit_headers=True)
torch.ops.legacy.blocks(x := torch.tensor([1.0, 64, 65]).cuda())
assert x.tolist() == [1, 1, 2]
torch.ops.legacy.outer(x, y := x.new_empty(3, 3))
assert y.equal(2 * x.outer(x))
for wrong, message in ((x.cpu(), "must be on CUDA"), (x[None], r"x.dim\(\) == 1")):
    with pytest.raises(RuntimeError, match=message):
        torch.ops.legacy.blocks(wrong)
print("done")
