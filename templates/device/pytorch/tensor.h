// Enough of PyTorch's host API to see which instances of a kernel its callers launch, and with what types.
// Nothing here is defined: an extension's host code is built against PyTorch's real headers.
#pragma once
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <pytorch/dispatch.h>
#include <type_traits>

namespace c10 {

using std::nullopt;
using std::optional;

enum class DeviceType : int8_t { CPU, CUDA };
constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA;

struct Device {
    Device(DeviceType, int = -1);
    DeviceType type() const;
    int8_t index() const;
    bool is_cuda() const, is_cpu() const, operator==(const Device&) const, operator!=(const Device&) const;
};

struct IntArrayRef {
    IntArrayRef(std::initializer_list<int64_t>);
    template <class... Sizes> IntArrayRef(const Sizes&...);
    int64_t operator[](size_t) const, back() const, front() const;
    size_t size() const;
    const int64_t *data() const, *begin() const, *end() const;
    bool operator==(IntArrayRef) const, operator!=(IntArrayRef) const;
};

struct TensorOptions {
    template <class... Parts> TensorOptions(const Parts&...);
    template <class... Parts> TensorOptions dtype(const Parts&...) const;
    template <class... Parts> TensorOptions device(const Parts&...) const;
    TensorOptions requires_grad(bool) const;
};

// What `dtype()` and the older `type()` give.
struct TypeMeta {
    operator ScalarType() const;
    ScalarType scalarType() const, toScalarType() const;
    bool is_cuda() const;
};

namespace cuda {
struct CUDAStream {
    operator cudaStream_t() const;
    cudaStream_t stream() const;
    void synchronize() const;
};
CUDAStream getCurrentCUDAStream(int = -1), getDefaultCUDAStream(int = -1);
int8_t current_device();
struct CUDAGuard { template <class... Place> CUDAGuard(const Place&...); };
using OptionalCUDAGuard = CUDAGuard;
using CUDAStreamGuard = CUDAGuard;
}  // namespace cuda

}  // namespace c10

namespace at {

namespace cuda {
using namespace c10::cuda;
struct cudaDeviceProp *getCurrentDeviceProperties(), *getDeviceProperties(int);
int warp_size();
}
using DeviceGuard = c10::cuda::CUDAGuard;
using OptionalDeviceGuard = DeviceGuard;

#define TRANSPILE_TORCH_METHOD(name) template <class... Arguments> Tensor name(const Arguments&...) const;
#define TRANSPILE_TORCH_SHAPER(name) template <class... Rest> Tensor name(IntArrayRef, const Rest&...) const;
#define TRANSPILE_TORCH_ACCESSOR(name, Type) \
    template <class Element, size_t rank, template <class> class Traits = DefaultPtrTraits> Type<Element, rank, Traits> name() const;

class Tensor {
public:
    int64_t size(int64_t) const, stride(int64_t) const, numel() const, dim() const, ndimension() const;
    int64_t element_size() const, storage_offset() const;
    int8_t get_device() const;
    size_t nbytes() const;
    IntArrayRef sizes() const, strides() const;
    ScalarType scalar_type() const;
    TypeMeta dtype() const, type() const;
    Device device() const;
    TensorOptions options() const;
    bool defined() const, is_cuda() const, is_cpu() const, is_contiguous(...) const, requires_grad() const;

    void *data_ptr() const, *mutable_data_ptr() const;
    const void* const_data_ptr() const;
    template <class Element> Element* data() const;
    template <class Element> Element* data_ptr() const;
    template <class Element> Element* mutable_data_ptr() const;
    template <class Element> const Element* const_data_ptr() const;
    template <class Element> Element item() const;

    TRANSPILE_TORCH_ACCESSOR(accessor, TensorAccessor)
    TRANSPILE_TORCH_ACCESSOR(packed_accessor32, PackedTensorAccessor32)
    TRANSPILE_TORCH_ACCESSOR(packed_accessor64, PackedTensorAccessor64)
    template <class Element, size_t rank, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
    PackedTensorAccessor<Element, rank, Traits, Index> packed_accessor() const;
    template <class Element, size_t rank, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
    PackedTensorAccessor<Element, rank, Traits, Index> generic_packed_accessor() const;

    Tensor operator[](int64_t) const;
    Tensor to(std::initializer_list<DeviceType>) const;
    TRANSPILE_TORCH_METHOD(contiguous) TRANSPILE_TORCH_METHOD(clone) TRANSPILE_TORCH_METHOD(to) TRANSPILE_TORCH_METHOD(cpu)
    TRANSPILE_TORCH_METHOD(toType) TRANSPILE_TORCH_METHOD(detach) TRANSPILE_TORCH_METHOD(select) TRANSPILE_TORCH_METHOD(t)
    TRANSPILE_TORCH_METHOD(narrow) TRANSPILE_TORCH_METHOD(slice) TRANSPILE_TORCH_METHOD(transpose) TRANSPILE_TORCH_METHOD(sum)
    TRANSPILE_TORCH_METHOD(flatten) TRANSPILE_TORCH_METHOD(squeeze) TRANSPILE_TORCH_METHOD(unsqueeze)
    TRANSPILE_TORCH_METHOD(zero_) TRANSPILE_TORCH_METHOD(fill_) TRANSPILE_TORCH_METHOD(copy_) TRANSPILE_TORCH_METHOD(view_as)
    TRANSPILE_TORCH_METHOD(index_select) TRANSPILE_TORCH_METHOD(cumsum) TRANSPILE_TORCH_METHOD(expand_as)
    TRANSPILE_TORCH_METHOD(squeeze_) TRANSPILE_TORCH_METHOD(unsqueeze_) TRANSPILE_TORCH_METHOD(transpose_)
    TRANSPILE_TORCH_METHOD(max) TRANSPILE_TORCH_METHOD(min) TRANSPILE_TORCH_METHOD(prod) TRANSPILE_TORCH_METHOD(mean)
    TRANSPILE_TORCH_METHOD(add) TRANSPILE_TORCH_METHOD(sub) TRANSPILE_TORCH_METHOD(mul) TRANSPILE_TORCH_METHOD(div)
    TRANSPILE_TORCH_METHOD(add_) TRANSPILE_TORCH_METHOD(sub_) TRANSPILE_TORCH_METHOD(mul_) TRANSPILE_TORCH_METHOD(div_)
    TRANSPILE_TORCH_METHOD(clamp) TRANSPILE_TORCH_METHOD(argsort) TRANSPILE_TORCH_METHOD(nonzero) TRANSPILE_TORCH_METHOD(gather)
    TRANSPILE_TORCH_METHOD(masked_select) TRANSPILE_TORCH_METHOD(masked_fill_) TRANSPILE_TORCH_METHOD(type_as) TRANSPILE_TORCH_METHOD(cuda)
    TRANSPILE_TORCH_SHAPER(repeat) TRANSPILE_TORCH_SHAPER(flip)
    TRANSPILE_TORCH_SHAPER(view) TRANSPILE_TORCH_SHAPER(reshape) TRANSPILE_TORCH_SHAPER(expand) TRANSPILE_TORCH_SHAPER(permute)
    TRANSPILE_TORCH_SHAPER(resize_) TRANSPILE_TORCH_SHAPER(new_empty) TRANSPILE_TORCH_SHAPER(new_zeros)
    TRANSPILE_TORCH_SHAPER(new_full) TRANSPILE_TORCH_SHAPER(new_ones)
};

#define TRANSPILE_TORCH_ARITHMETIC(op) \
    Tensor operator op(const Tensor&, const Tensor&), operator op(const Tensor&, double), operator op(double, const Tensor&);
TRANSPILE_TORCH_ARITHMETIC(+) TRANSPILE_TORCH_ARITHMETIC(-) TRANSPILE_TORCH_ARITHMETIC(*) TRANSPILE_TORCH_ARITHMETIC(/)
TRANSPILE_TORCH_ARITHMETIC(<) TRANSPILE_TORCH_ARITHMETIC(>) TRANSPILE_TORCH_ARITHMETIC(<=) TRANSPILE_TORCH_ARITHMETIC(>=)
TRANSPILE_TORCH_ARITHMETIC(==) TRANSPILE_TORCH_ARITHMETIC(!=)
Tensor operator-(const Tensor&);

#define TRANSPILE_TORCH_FACTORY(name)                                   \
    template <class... Rest> Tensor name(IntArrayRef, const Rest&...); \
    template <class... Rest> Tensor name##_like(const Tensor&, const Rest&...);
TRANSPILE_TORCH_FACTORY(empty) TRANSPILE_TORCH_FACTORY(zeros) TRANSPILE_TORCH_FACTORY(ones) TRANSPILE_TORCH_FACTORY(full)
TRANSPILE_TORCH_FACTORY(rand) TRANSPILE_TORCH_FACTORY(randn)
template <class... Parts> TensorOptions device(const Parts&...);
template <class... Parts> TensorOptions dtype(const Parts&...);
Device device_of(const Tensor&);

}  // namespace at

namespace torch::stable { using at::Tensor; }

#define TORCH_CHECK(...) (void)0
#define TORCH_CHECK_VALUE TORCH_CHECK
#define TORCH_CHECK_TYPE TORCH_CHECK
#define TORCH_CHECK_INDEX TORCH_CHECK
#define TORCH_INTERNAL_ASSERT TORCH_CHECK
#define TORCH_WARN TORCH_CHECK
#define STD_TORCH_CHECK TORCH_CHECK
#define AT_CHECK TORCH_CHECK
#define AT_ASSERT TORCH_CHECK
#define AT_ASSERTM TORCH_CHECK
#define AT_ERROR TORCH_CHECK
#define AT_CUDA_CHECK(...) (void)(__VA_ARGS__)
#define C10_CUDA_CHECK AT_CUDA_CHECK
#define THCudaCheck AT_CUDA_CHECK
#define C10_CUDA_KERNEL_LAUNCH_CHECK() (void)0
