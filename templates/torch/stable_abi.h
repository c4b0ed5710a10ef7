// The functions of PyTorch's C interface that concern addresses and CUDA. Within an extension these hide PyTorch's own.
#pragma once
#include <ATen/core/TensorBase.h>
#include <cuda_runtime_api.h>
#include <transpile/torch_prelude.h>

#include <cstring>

namespace transpile::pytorch {

c10::DeviceType device_type_of(const void* handle) { return static_cast<const at::TensorBase*>(handle)->device().type(); }

static int32_t give_address(const at::TensorBase* tensor, void** address) {
    *address = address_of(*tensor, tensor->const_data_ptr());
    return 0;
}

extern "C" {
int32_t aoti_torch_get_data_ptr(const at::TensorBase* tensor, void** address) { return give_address(tensor, address); }
int32_t torch_get_const_data_ptr(const at::TensorBase* tensor, void** address) { return give_address(tensor, address); }
int32_t torch_get_mutable_data_ptr(const at::TensorBase* tensor, void** address) { return give_address(tensor, address); }

int32_t aoti_torch_get_current_cuda_stream(int32_t, cudaStream_t* stream) { return *stream = nullptr, 0; }
int32_t torch_get_cuda_stream_from_pool(bool, int32_t, cudaStream_t* stream) { return *stream = nullptr, 0; }
int32_t torch_set_current_cuda_stream(cudaStream_t, int32_t) { return 0; }
int32_t torch_cuda_stream_synchronize(cudaStream_t stream, int32_t) { return cudaStreamSynchronize(stream); }

int32_t torch_c10_cuda_check_msg(cudaError_t error, const char*, const char*, uint32_t, bool, char** message) {
    *message = error ? strdup((std::string("CUDA error: ") + cudaGetErrorString(error)).c_str()) : nullptr;
    if (error) cudaGetLastError();
    return 0;
}
void torch_c10_cuda_free_error_msg(char* message) { free(message); }
}

}  // namespace transpile::pytorch
