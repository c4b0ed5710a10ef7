// CUB's iterators, those that its newest version has dropped included. They get their operators from Thrust's.
#pragma once
#include <cub/util_type.cuh>
#include <transpile/thrust/iterators.h>

namespace cub {

template <class Type, class Offset = ptrdiff_t> using CountingInputIterator = thrust::counting_iterator<Type>;
template <class Type, class Offset = ptrdiff_t> using ConstantInputIterator = thrust::constant_iterator<Type>;
template <class Offset = ptrdiff_t> using DiscardOutputIterator = thrust::discard_iterator<>;
template <class Type, class Function, class Iterator, class Offset = ptrdiff_t>
using TransformInputIterator = thrust::transform_iterator<Function, Iterator, Type>;

template <class Iterator, class Offset = ptrdiff_t, class Type = thrust::detail::value_t<Iterator>>
struct ArgIndexInputIterator : thrust::fancy<ArgIndexInputIterator<Iterator, Offset, Type>, KeyValuePair<Offset, Type>,
                                                     KeyValuePair<Offset, Type>, thrust::detail::device_side> {
    Iterator inner;
    Offset offset;

    __host__ __device__ ArgIndexInputIterator(Iterator inner, Offset offset = 0) : inner(inner), offset(offset) {}
    __host__ __device__ KeyValuePair<Offset, Type> operator[](ptrdiff_t index) const { return {(Offset)(offset + index), inner[offset + index]}; }
    __host__ __device__ void advance(ptrdiff_t count) { offset += count; }
    __host__ __device__ ptrdiff_t position() const { return offset; }
};

}
