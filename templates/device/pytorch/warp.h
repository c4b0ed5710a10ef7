// PyTorch's spellings of warp operations.
#pragma once
#include <pytorch/accessors.h>
#include <pytorch/half.h>

#define THCCeilDiv ::at::ceil_div
#define THCRoundUp ::at::round_up

inline __device__ unsigned ACTIVE_MASK() { return __activemask(); }
inline __device__ void WARP_SYNC(unsigned mask = 0xffffffff) { __syncwarp(mask); }
inline __device__ unsigned WARP_BALLOT(int predicate, unsigned mask = 0xffffffff) { return __ballot_sync(mask, predicate); }

#define TRANSPILE_TORCH_SHUFFLE(name, shuffle, Operand)                                                                  \
    template <class Value> __device__ Value name(Value value, Operand lane, int width = warpSize, unsigned mask = 0xffffffff) \
    {                                                                                                                    \
        return shuffle(mask, value, lane, width);                                                                        \
    }
TRANSPILE_TORCH_SHUFFLE(WARP_SHFL, __shfl_sync, int)
TRANSPILE_TORCH_SHUFFLE(WARP_SHFL_XOR, __shfl_xor_sync, int)
TRANSPILE_TORCH_SHUFFLE(WARP_SHFL_UP, __shfl_up_sync, unsigned)
TRANSPILE_TORCH_SHUFFLE(WARP_SHFL_DOWN, __shfl_down_sync, unsigned)

template <> inline __device__ c10::Half WARP_SHFL_DOWN(c10::Half value, unsigned lane, int width, unsigned mask)
{
    return c10::Half(__shfl_down_sync(mask, value.x, lane, width), c10::Half::from_bits());
}

template <class Value> __device__ Value doLdg(const Value* address) { return __ldg(address); }
