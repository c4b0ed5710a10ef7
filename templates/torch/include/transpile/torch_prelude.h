// Read ahead of each file of an extension. transpile makes PyTorch's `data_ptr` call these.
#pragma once

namespace at { class TensorBase; }

namespace transpile::pytorch {
// The address by which kernels reach `data`, which lies in the tensor's storage.
void* address_of(const at::TensorBase& tensor, const void* data);
// Raises PyTorch's own error unless the tensor's elements have that c10::ScalarType.
void require_type(const at::TensorBase& tensor, int scalar_type);
}

// AT_DISPATCH_*(tensor.type(), ...), which most older extensions have and newer PyTorch has dropped.
namespace detail {
template <class Properties> auto scalar_type(const Properties& type) -> decltype(type.scalarType()) { return type.scalarType(); }
}
