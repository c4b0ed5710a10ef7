// The tensor cores' instructions, with NVIDIA's layout of fragments.
//
// A matrix is made of tiles of 8 rows by 16 bytes. Lane `4 * r + c` holds word `c` of row `r` of each tile. The left
// factor's tiles alternate between its upper and lower 8 rows. The right factor is held transposed. Of the result,
// that lane holds columns `2 * c` and `2 * c + 1` of row `r`, and then of row `r + 8`.
#pragma once
#include <cuda_fp16.h>
#include <transpile/ptx.h>
#include <transpile/ptx_fp8.h>
#include <transpile/ptx_half.h>
#include <transpile/ptx_memory.h>

namespace transpile::ptx {

// The numbers in a word.
struct f16 {
    static constexpr int count = 2;
    static __device__ float at(unsigned word, int i) { return __half2float(__ushort_as_half((unsigned short)(word >> 16 * i))); }
};

struct bf16 {
    static constexpr int count = 2;
    static __device__ float at(unsigned word, int i) { return __uint_as_float(word >> 16 * i << 16); }
};

struct tf32 {
    static constexpr int count = 1;
    static __device__ float at(unsigned word, int) { return __uint_as_float(word & 0xffffe000); }
};

struct f64 {
    static constexpr int count = 1;
    static __device__ double at(double word, int) { return word; }
};

template <int Fraction> struct fp8_lanes {
    static constexpr int count = 4;
    static __device__ float at(unsigned word, int i) { return fp8_to_float<Fraction>((unsigned char)(word >> 8 * i)); }
};

template <int Bits, class Word> struct integer_lanes {
    static constexpr int count = 32 / Bits;
    static __device__ unsigned at(unsigned word, int i) { return lane_of<Bits>((Word)word, i); }
};

typedef fp8_lanes<3> e4m3;
typedef fp8_lanes<2> e5m2;
typedef integer_lanes<8, int> s8;
typedef integer_lanes<8, unsigned> u8;
typedef integer_lanes<4, int> s4;
typedef integer_lanes<4, unsigned> u4;

// Single bits, whose product is their `and` or their `xor`.
struct b1_and { static constexpr int count = 32; };
struct b1_xor { static constexpr int count = 32; };

template <class Left, class Right, class Word, class Sum> __device__ Sum add_dot_product(Word a, Word b, Sum sum) {
    if constexpr (Left::count == 32) {
        return (unsigned)sum + __popc(std::is_same_v<Left, b1_and> ? a & b : a ^ b);
    } else {
        for (int i = 0; i < Left::count; ++i) sum += Left::at(a, i) * Right::at(b, i);
        return sum;
    }
}

// Adds the product of one tile of the right factor and one or two of the left.
template <class Left, class Right, class Word, class Sums> __device__ Sums add_tiles(Word upper, Word lower, Word b, Sums sums) {
    constexpr bool has_lower = sizeof(Sums) == 4 * sizeof(sums.x);
    const int first_column = 8 * (lane() % 4);
    for (int c = 0; c < 4; ++c) {
        const Word even = __shfl_sync(0xffffffffu, b, first_column + c), odd = __shfl_sync(0xffffffffu, b, first_column + 4 + c);
        const Word row = __shfl_sync(0xffffffffu, upper, c, 4);
        sums.x = add_dot_product<Left, Right>(row, even, sums.x);
        sums.y = add_dot_product<Left, Right>(row, odd, sums.y);
        if constexpr (has_lower) {
            const Word lower_row = __shfl_sync(0xffffffffu, lower, c, 4);
            sums.z = add_dot_product<Left, Right>(lower_row, even, sums.z);
            sums.w = add_dot_product<Left, Right>(lower_row, odd, sums.w);
        }
    }
    return sums;
}

template <class Left, class Right, class LeftTiles, class RightTiles, class Sums>
__device__ Sums multiply_add(LeftTiles a, RightTiles b, Sums sums) {
    if constexpr (sizeof(a) == sizeof(b)) return add_tiles<Left, Right>(a, a, b, sums);
    else if constexpr (sizeof(b) == 4) return add_tiles<Left, Right>(a.x, a.y, b, sums);
    else return add_tiles<Left, Right>(a.z, a.w, b.y, add_tiles<Left, Right>(a.x, a.y, b.x, sums));
}

template <class Left, class Right, class LeftTiles, class RightTiles, class Sums>
__device__ Sums multiply_add_saturated(LeftTiles a, RightTiles b, Sums sums) {
    const Sums product = multiply_add<Left, Right>(a, b, Sums{});
    sums.x = add_sat(sums.x, product.x);
    sums.y = add_sat(sums.y, product.y);
    if constexpr (sizeof(Sums) == 16) {
        sums.z = add_sat(sums.z, product.z);
        sums.w = add_sat(sums.w, product.w);
    }
    return sums;
}

// Of each four 16-bit numbers in a row of the left factor, a word has two, and four bits of `places` say which.
template <class Type> __device__ float add_sparse_product(unsigned a, unsigned places, uint2 b, float sum) {
    for (int i = 0; i < 2; ++i, places >>= 2) sum += Type::at(a, i) * Type::at(places & 2 ? b.y : b.x, places & 1);
    return sum;
}

// Sixteen columns of the left factor. The lane `holder` of each four has their places, for the upper row and then the lower.
template <class Type> __device__ float4 add_sparse_tiles(uint2 a, uint2 b, float4 sums, unsigned places, int holder) {
    places = __shfl_sync(0xffffffffu, places, holder, 4);
    for (int c = 0; c < 4; ++c, places >>= 4) {
        const unsigned tile = c < 2 ? b.x : b.y, first = 8 * (lane() % 4) + 2 * (c % 2);
        const uint2 even = make_uint2(__shfl_sync(0xffffffffu, tile, first), __shfl_sync(0xffffffffu, tile, first + 1));
        const uint2 odd = make_uint2(__shfl_sync(0xffffffffu, tile, first + 4), __shfl_sync(0xffffffffu, tile, first + 5));
        const unsigned upper = __shfl_sync(0xffffffffu, a.x, c, 4), lower = __shfl_sync(0xffffffffu, a.y, c, 4);
        sums.x = add_sparse_product<Type>(upper, places, even, sums.x);
        sums.y = add_sparse_product<Type>(upper, places, odd, sums.y);
        sums.z = add_sparse_product<Type>(lower, places >> 16, even, sums.z);
        sums.w = add_sparse_product<Type>(lower, places >> 16, odd, sums.w);
    }
    return sums;
}

template <class Type, class Tiles> __device__ float4 multiply_add_sparse(Tiles a, Tiles b, float4 sums, unsigned places, int selector) {
    if constexpr (sizeof(Tiles) == 8) {
        return add_sparse_tiles<Type>(a, b, sums, places, selector);
    } else {
        sums = add_sparse_tiles<Type>(make_uint2(a.x, a.y), make_uint2(b.x, b.y), sums, places, 2 * selector);
        return add_sparse_tiles<Type>(make_uint2(a.z, a.w), make_uint2(b.z, b.w), sums, places, 2 * selector + 1);
    }
}

// Halves are summed as floats, and rounded once.
template <class LeftTiles, class RightTiles> __device__ uint2 multiply_add_halves(LeftTiles a, RightTiles b, uint2 c) {
    const float4 sums = multiply_add<f16, f16>(a, b, make_float4(f16::at(c.x, 0), f16::at(c.x, 1), f16::at(c.y, 0), f16::at(c.y, 1)));
    return make_uint2(half2_bits(__floats2half2_rn(sums.x, sums.y)), half2_bits(__floats2half2_rn(sums.z, sums.w)));
}

__device__ inline uint2 mma_sync_aligned_m16n8k8_row_col_f16_f16_f16_f16(uint2 a, unsigned b, uint2 c) {
    return multiply_add_halves(a, b, c);
}

__device__ inline float4 mma_sync_aligned_m16n8k8_row_col_f32_f16_f16_f32(uint2 a, unsigned b, float4 c) {
    return multiply_add<f16, f16>(a, b, c);
}

__device__ inline float4 mma_sync_aligned_m16n8k8_row_col_f32_bf16_bf16_f32(uint2 a, unsigned b, float4 c) {
    return multiply_add<bf16, bf16>(a, b, c);
}

__device__ inline uint2 mma_sync_aligned_m16n8k16_row_col_f16_f16_f16_f16(uint4 a, uint2 b, uint2 c) {
    return multiply_add_halves(a, b, c);
}

__device__ inline float4 mma_sync_aligned_m16n8k16_row_col_f32_f16_f16_f32(uint4 a, uint2 b, float4 c) {
    return multiply_add<f16, f16>(a, b, c);
}

__device__ inline float4 mma_sync_aligned_m16n8k16_row_col_f32_bf16_bf16_f32(uint4 a, uint2 b, float4 c) {
    return multiply_add<bf16, bf16>(a, b, c);
}

__device__ inline float4 mma_sync_aligned_m16n8k4_row_col_f32_tf32_tf32_f32(uint2 a, unsigned b, float4 c) {
    return multiply_add<tf32, tf32>(a, b, c);
}

__device__ inline float4 mma_sync_aligned_m16n8k8_row_col_f32_tf32_tf32_f32(uint4 a, uint2 b, float4 c) {
    return multiply_add<tf32, tf32>(a, b, c);
}

__device__ inline double2 mma_sync_aligned_m8n8k4_row_col_f64_f64_f64_f64(double a, double b, double2 c) {
    return multiply_add<f64, f64>(a, b, c);
}

__device__ inline int2 mma_sync_aligned_m8n8k16_row_col_s32_s8_s8_s32(unsigned a, unsigned b, int2 c) {
    return multiply_add<s8, s8>(a, b, c);
}

__device__ inline int2 mma_sync_aligned_m8n8k16_row_col_s32_u8_u8_s32(unsigned a, unsigned b, int2 c) {
    return multiply_add<u8, u8>(a, b, c);
}

__device__ inline int4 mma_sync_aligned_m16n8k16_row_col_s32_s8_s8_s32(uint2 a, unsigned b, int4 c) {
    return multiply_add<s8, s8>(a, b, c);
}

__device__ inline int4 mma_sync_aligned_m16n8k16_row_col_s32_u8_u8_s32(uint2 a, unsigned b, int4 c) {
    return multiply_add<u8, u8>(a, b, c);
}

__device__ inline int4 mma_sync_aligned_m16n8k32_row_col_s32_s8_s8_s32(uint4 a, uint2 b, int4 c) {
    return multiply_add<s8, s8>(a, b, c);
}

__device__ inline int4 mma_sync_aligned_m16n8k32_row_col_s32_u8_u8_s32(uint4 a, uint2 b, int4 c) {
    return multiply_add<u8, u8>(a, b, c);
}

__device__ inline float4 mma_sync_aligned_m16n8k32_row_col_f32_e4m3_e4m3_f32(uint4 a, uint2 b, float4 c) {
    return multiply_add<e4m3, e4m3>(a, b, c);
}

__device__ inline float4 mma_sync_aligned_m16n8k32_row_col_f32_e5m2_e5m2_f32(uint4 a, uint2 b, float4 c) {
    return multiply_add<e5m2, e5m2>(a, b, c);
}

// Lane `8 * tile + r` has the address of row `r` of that tile. This gives a lane its place in it.
__device__ inline void* in_tile(const void* own_row, int tile, int r, int offset) {
    return shared_pointer(__shfl_sync(0xffffffffu, (unsigned)shared_address(own_row), 8 * tile + r) + offset);
}

template <bool Transposed> __device__ unsigned load_tile(const void* own_row, int tile) {
    const int r = lane() / 4, c = lane() % 4;
    if constexpr (Transposed) {
        const unsigned low = load<unsigned short>(in_tile(own_row, tile, 2 * c, 2 * r));
        return low | (unsigned)load<unsigned short>(in_tile(own_row, tile, 2 * c + 1, 2 * r)) << 16;
    } else {
        return load<unsigned>(in_tile(own_row, tile, r, 4 * c));
    }
}

template <bool Transposed> __device__ void store_tile(void* own_row, int tile, unsigned word) {
    const int r = lane() / 4, c = lane() % 4;
    if constexpr (Transposed) {
        store(in_tile(own_row, tile, 2 * c, 2 * r), (unsigned short)word);
        store(in_tile(own_row, tile, 2 * c + 1, 2 * r), (unsigned short)(word >> 16));
    } else {
        store(in_tile(own_row, tile, r, 4 * c), word);
    }
}

// Lanes read and write each other's rows, so the warp's other accesses are kept on their own side of these.
template <bool Transposed, class Tiles> __device__ Tiles load_tiles(const void* row) {
    Tiles tiles;
    __syncwarp();
    if constexpr (sizeof(Tiles) == 4) {
        tiles = load_tile<Transposed>(row, 0);
    } else {
        tiles.x = load_tile<Transposed>(row, 0);
        tiles.y = load_tile<Transposed>(row, 1);
    }
    if constexpr (sizeof(Tiles) == 16) {
        tiles.z = load_tile<Transposed>(row, 2);
        tiles.w = load_tile<Transposed>(row, 3);
    }
    __syncwarp();
    return tiles;
}

template <bool Transposed, class Tiles> __device__ void store_tiles(void* row, Tiles tiles) {
    __syncwarp();
    if constexpr (sizeof(Tiles) == 4) {
        store_tile<Transposed>(row, 0, tiles);
    } else {
        store_tile<Transposed>(row, 0, tiles.x);
        store_tile<Transposed>(row, 1, tiles.y);
    }
    if constexpr (sizeof(Tiles) == 16) {
        store_tile<Transposed>(row, 2, tiles.z);
        store_tile<Transposed>(row, 3, tiles.w);
    }
    __syncwarp();
}

__device__ inline unsigned ldmatrix_sync_aligned_m8n8_x1_shared_b16(const void* row) { return load_tiles<false, unsigned>(row); }
__device__ inline uint2 ldmatrix_sync_aligned_m8n8_x2_shared_b16(const void* row) { return load_tiles<false, uint2>(row); }
__device__ inline uint4 ldmatrix_sync_aligned_m8n8_x4_shared_b16(const void* row) { return load_tiles<false, uint4>(row); }
__device__ inline unsigned ldmatrix_sync_aligned_m8n8_x1_trans_shared_b16(const void* row) { return load_tiles<true, unsigned>(row); }
__device__ inline uint2 ldmatrix_sync_aligned_m8n8_x2_trans_shared_b16(const void* row) { return load_tiles<true, uint2>(row); }
__device__ inline uint4 ldmatrix_sync_aligned_m8n8_x4_trans_shared_b16(const void* row) { return load_tiles<true, uint4>(row); }

__device__ inline void stmatrix_sync_aligned_m8n8_x1_shared_b16(void* row, unsigned tiles) { store_tiles<false>(row, tiles); }
__device__ inline void stmatrix_sync_aligned_m8n8_x2_shared_b16(void* row, uint2 tiles) { store_tiles<false>(row, tiles); }
__device__ inline void stmatrix_sync_aligned_m8n8_x4_shared_b16(void* row, uint4 tiles) { store_tiles<false>(row, tiles); }
__device__ inline void stmatrix_sync_aligned_m8n8_x1_trans_shared_b16(void* row, unsigned tiles) { store_tiles<true>(row, tiles); }
__device__ inline void stmatrix_sync_aligned_m8n8_x2_trans_shared_b16(void* row, uint2 tiles) { store_tiles<true>(row, tiles); }
__device__ inline void stmatrix_sync_aligned_m8n8_x4_trans_shared_b16(void* row, uint4 tiles) { store_tiles<true>(row, tiles); }

// Four tiles of any 16-bit type, from a matrix in any memory. `stride` counts its elements.
__device__ inline uint4 wmma_load_a_sync_aligned_row_m16n16k16_bf16(const void* matrix, unsigned stride) {
    const unsigned short* own = (const unsigned short*)matrix + lane() / 4 * stride + lane() % 4 * 2;
    __syncwarp();
    const uint4 tiles = make_uint4(load<unsigned>(own), load<unsigned>(own + 8 * stride), load<unsigned>(own + 8), load<unsigned>(own + 8 * stride + 8));
    __syncwarp();
    return tiles;
}

__device__ inline unsigned load_pair_across(const unsigned short* first, unsigned stride) {
    return load<unsigned short>(first) | (unsigned)load<unsigned short>(first + stride) << 16;
}

__device__ inline uint4 wmma_load_a_sync_aligned_col_m16n16k16_bf16(const void* matrix, unsigned stride) {
    const unsigned short* own = (const unsigned short*)matrix + lane() % 4 * 2 * stride + lane() / 4;
    __syncwarp();
    const uint4 tiles = make_uint4(load_pair_across(own, stride), load_pair_across(own + 8, stride),
                                   load_pair_across(own + 8 * stride, stride), load_pair_across(own + 8 * stride + 8, stride));
    __syncwarp();
    return tiles;
}

__device__ inline unsigned movmatrix_sync_aligned_m8n8_trans_b16(unsigned word) {
    const int r = lane() / 4, source = 8 * (lane() % 4) + r / 2;
    const unsigned low = __shfl_sync(0xffffffffu, word, source), high = __shfl_sync(0xffffffffu, word, source + 4);
    return __byte_perm(low, high, r % 2 ? 0x7632 : 0x5410);
}

}
