// Tensors as kernels see them: accessors with any strides, and the types that sums are kept in.
#pragma once
#include <pytorch/complex.h>
#include <pytorch/half.h>

// PyTorch's headers of these types bring cuda.h, and extensions rely on that.
#define CUDA_VERSION 12080

namespace at {

template <class Element> struct DefaultPtrTraits { typedef Element* PtrType; };
template <class Element> struct RestrictPtrTraits { typedef Element* __restrict__ PtrType; };

// What indexing a packed accessor gives. PyTorch's points to its parent's sizes; a copy needs no address space.
template <class Element, size_t rank, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
class TensorAccessor {
public:
    __host__ __device__ TensorAccessor(Element* data, const Index* sizes, const Index* strides) : data_(data)
    {
        for (size_t axis = 0; axis < rank; axis++) sizes_[axis] = sizes[axis], strides_[axis] = strides[axis];
    }
    __host__ __device__ Index size(Index axis) const { return sizes_[axis]; }
    __host__ __device__ Index stride(Index axis) const { return strides_[axis]; }
    __host__ __device__ Element* data() const { return data_; }
    __host__ __device__ decltype(auto) operator[](Index i) const
    {
        if constexpr (rank == 1) return data_[strides_[0] * i];
        else return TensorAccessor<Element, rank - 1, Traits, Index>(data_ + strides_[0] * i, sizes_ + 1, strides_ + 1);
    }

protected:
    Element* data_;
    Index sizes_[rank], strides_[rank];
};

template <class Element, size_t rank, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
class GenericPackedTensorAccessor : public TensorAccessor<Element, rank, Traits, Index> {
public:
    __host__ __device__ GenericPackedTensorAccessor(Element* data, const Index* sizes, const Index* strides)
        : TensorAccessor<Element, rank, Traits, Index>(data, sizes, strides) {}
    GenericPackedTensorAccessor transpose(Index first, Index second) const;
};

template <class Element, size_t rank, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<Element, rank, Traits, Index>;
template <class Element, size_t rank, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<Element, rank, Traits, int32_t>;
template <class Element, size_t rank, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<Element, rank, Traits, int64_t>;

template <class Element> struct OpMathType { using type = Element; };
template <> struct OpMathType<Half> { using type = float; };
template <> struct OpMathType<BFloat16> { using type = float; };
template <class Element> using opmath_type = typename OpMathType<Element>::type;

template <class Element, bool on_gpu> struct AccumulateType { using type = opmath_type<Element>; };
template <> struct AccumulateType<float, false> { using type = double; };
template <> struct AccumulateType<complex<float>, false> { using type = complex<double>; };
template <bool on_gpu> struct AccumulateType<char, on_gpu> { using type = int64_t; };
template <bool on_gpu> struct AccumulateType<int8_t, on_gpu> { using type = int64_t; };
template <bool on_gpu> struct AccumulateType<uint8_t, on_gpu> { using type = int64_t; };
template <bool on_gpu> struct AccumulateType<int16_t, on_gpu> { using type = int64_t; };
template <bool on_gpu> struct AccumulateType<int32_t, on_gpu> { using type = int64_t; };
template <class Element, bool on_gpu> using acc_type = typename AccumulateType<Element, on_gpu>::type;

template <class Integer> __host__ __device__ constexpr Integer ceil_div(Integer a, Integer b) { return (a + b - 1) / b; }
template <class Integer> __host__ __device__ constexpr Integer round_up(Integer a, Integer b) { return ceil_div(a, b) * b; }
namespace cuda {
template <class Integer> __host__ __device__ constexpr Integer ATenCeilDiv(Integer a, Integer b) { return ceil_div(a, b); }
}

}  // namespace at
