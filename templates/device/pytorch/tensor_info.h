// A tensor of any rank as one kernel argument, and where its elements are.
#pragma once
#include <pytorch/tensor.h>

#define MAX_TENSORINFO_DIMS 25

namespace at::cuda::detail {

template <class Element, class Index> struct TensorInfo {
    TensorInfo();
    TensorInfo(Element* data, int dims, Index* sizes, Index* strides);
    void reduceDim(int axis);
    int collapseDims(int kept_axis = -1);
    __host__ __device__ bool isContiguous() const { return dims == 1 && strides[0] == 1; }

    Element* data;
    Index sizes[MAX_TENSORINFO_DIMS], strides[MAX_TENSORINFO_DIMS];
    int dims;
};

// A rank of -1 is known only at run time.
template <class Element, class Index, int rank> struct IndexToOffset {
    static __host__ __device__ Index get(Index position, const TensorInfo<Element, Index>& tensor)
    {
        Index offset = 0;
        for (int axis = (rank < 0 ? tensor.dims : rank) - 1; axis > 0; position /= tensor.sizes[axis--])
            offset += position % tensor.sizes[axis] * tensor.strides[axis];
        return offset + position * tensor.strides[0];
    }
};

template <class Element, class Index> TensorInfo<Element, Index> getTensorInfo(const Tensor&);
bool canUse32BitIndexMath(const Tensor&);

}  // namespace at::cuda::detail
