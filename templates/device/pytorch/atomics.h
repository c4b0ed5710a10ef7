// gpuAtomicAdd and its kin, for every element type.
#pragma once
#include <pytorch/numeric.h>
#include <transpile/atomics.h>
#include <type_traits>

namespace transpile {

// Replaces an element by `change(element)`, and returns what it was. A narrow one is changed within its 32-bit word.
template <class Element, class Change> __device__ Element atomic_update(Element* address, Change change)
{
    using Word = std::conditional_t<sizeof(Element) == 8, unsigned long long, unsigned>;
    using Bits = std::conditional_t<sizeof(Element) == 1, uint8_t, std::conditional_t<sizeof(Element) == 2, uint16_t, Word>>;
    const unsigned offset = sizeof(Element) < 4 ? (size_t)address & 3 : 0, shift = 8 * offset;
    Word* word = (Word*)((char*)address - offset);
    Word seen = *word, expected;
    do {
        expected = seen;
        const Element changed = change(bits_as<Element>(Bits(expected >> shift)));
        const Word others = expected & ~(Word(Bits(-1)) << shift);
        seen = atomicCAS(word, expected, others | Word(bits_as<Bits>(changed)) << shift);
    } while (seen != expected);
    return bits_as<Element>(Bits(seen >> shift));
}

}  // namespace transpile

inline __device__ float gpuAtomicAdd(float* address, float value) { return atomicAdd(address, value); }
inline __device__ double gpuAtomicAdd(double* address, double value) { return atomicAdd(address, value); }
inline __device__ int32_t gpuAtomicAdd(int32_t* address, int32_t value) { return atomicAdd(address, value); }
inline __device__ void gpuAtomicAdd(int64_t* address, int64_t value)
{
    atomicAdd((unsigned long long*)address, (unsigned long long)value);
}
inline __device__ at::Half gpuAtomicAdd(at::Half* address, at::Half value)
{
    return atomicAdd((__half*)address, __ushort_as_half(value.x));
}
inline __device__ at::BFloat16 gpuAtomicAdd(at::BFloat16* address, at::BFloat16 value)
{
    return atomicAdd((__nv_bfloat16*)address, __ushort_as_bfloat16(value.x));
}
template <class Real> __device__ void gpuAtomicAdd(c10::complex<Real>* address, c10::complex<Real> value)
{
    gpuAtomicAdd(&address->real_, value.real_);
    gpuAtomicAdd(&address->imag_, value.imag_);
}

#define TRANSPILE_TORCH_NARROW_ADD(Element)                                                          \
    inline __device__ void gpuAtomicAdd(Element* address, Element value)                             \
    {                                                                                                \
        transpile::atomic_update(address, [value](Element old) { return Element(old + value); });    \
    }                                                                                                \
    inline __device__ void atomicAdd(Element* address, Element value) { gpuAtomicAdd(address, value); }
TRANSPILE_TORCH_NARROW_ADD(bool)
TRANSPILE_TORCH_NARROW_ADD(uint8_t)
TRANSPILE_TORCH_NARROW_ADD(int8_t)
TRANSPILE_TORCH_NARROW_ADD(int16_t)

inline __device__ void atomicAdd(int64_t* address, int64_t value) { gpuAtomicAdd(address, value); }
inline __device__ at::Half atomicAdd(at::Half* address, at::Half value) { return gpuAtomicAdd(address, value); }
inline __device__ at::BFloat16 atomicAdd(at::BFloat16* address, at::BFloat16 value) { return gpuAtomicAdd(address, value); }

// The value is converted to the element's type, and has no say in it.
#define TRANSPILE_TORCH_ATOMIC(Result, name) \
    template <class Element> __device__ Result name(Element* address, std::common_type_t<Element> value)

TRANSPILE_TORCH_ATOMIC(void, gpuAtomicAddNoReturn) { gpuAtomicAdd(address, value); }
TRANSPILE_TORCH_ATOMIC(Element, gpuAtomicMul)
{
    return transpile::atomic_update(address, [value](Element old) { return Element(old * value); });
}
// A NaN on either side stays.
TRANSPILE_TORCH_ATOMIC(Element, gpuAtomicMax)
{
    return transpile::atomic_update(address, [value](Element old) { return value != value || old < value ? value : old; });
}
TRANSPILE_TORCH_ATOMIC(Element, gpuAtomicMin)
{
    return transpile::atomic_update(address, [value](Element old) { return value != value || value < old ? value : old; });
}

namespace at::native {
template <class Element, class Index>
__device__ void fastAtomicAdd(Element* tensor, Index index, const Index, Element value, bool)
{
    gpuAtomicAdd(tensor + index, value);
}
}
