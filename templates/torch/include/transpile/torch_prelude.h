// Read ahead of each file of an extension. transpile makes `data_ptr`, `is_cuda` and `kCUDA` call these.
#pragma once

#include <cstdint>

namespace at { class TensorBase; }
namespace c10 { enum class DeviceType : int8_t; struct Device; }

namespace transpile::pytorch {
// The device that stands for CUDA. In plain Python, with no tensor on that one, it is the CPU.
c10::DeviceType device_in_use();
constexpr c10::DeviceType cuda_device(c10::DeviceType usual) { return __builtin_is_constant_evaluated() ? usual : device_in_use(); }
// That device does, and so does the CPU until the script asks for `cuda`.
bool counts_as_cuda(c10::DeviceType type);
// What `kCUDA` is on the right of `==` or `!=`.
struct AnyCuda {
    c10::DeviceType usual;
    constexpr operator c10::DeviceType() const { return cuda_device(usual); }
};
constexpr bool operator==(c10::DeviceType type, AnyCuda cuda) { return __builtin_is_constant_evaluated() ? type == cuda.usual : counts_as_cuda(type); }
bool operator==(const c10::Device& device, AnyCuda);
constexpr bool operator!=(c10::DeviceType type, AnyCuda cuda) { return !(type == cuda); }
inline bool operator!=(const c10::Device& device, AnyCuda cuda) { return !(device == cuda); }
// The script calls that device `cuda`.
c10::Device from_script(const c10::Device& device), to_script(const c10::Device& device);
// Of a tensor of the stable C interface.
c10::DeviceType device_type_of(const void* handle);

// The address by which kernels reach `data`, which lies in the tensor's storage.
void* address_of(const at::TensorBase& tensor, const void* data);
// Returns `data`, unless it is a GPU's memory, which no tensor here can have.
void* as_blob(void* data);
// Raises PyTorch's own error unless the tensor's elements have that c10::ScalarType.
void require_type(const at::TensorBase& tensor, int scalar_type);
// Raises PyTorch's error for any cudaError_t but cudaSuccess, and clears it.
void check_cuda(int status);
}

// AT_CHECK and AT_DISPATCH_*(tensor.type(), ...), which most older extensions have and newer PyTorch has dropped.
#define AT_CHECK TORCH_CHECK
namespace detail {
template <class Properties> auto scalar_type(const Properties& type) -> decltype(type.scalarType()) { return type.scalarType(); }
}
