// The tensor cores' `wmma`, with the layout that fragments have on NVIDIA's GPUs since Ampere.
// transpile/ptx_matrix.h describes the tiles that they are made of.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <transpile/ptx_matrix.h>

namespace nvcuda::wmma {

struct matrix_a {};
struct matrix_b {};
struct accumulator {};
struct row_major {};
struct col_major {};
enum layout_t { mem_row_major, mem_col_major };

namespace precision {
struct tf32 {};
}

template <class Type> struct helper_traits {
    typedef Type element_type;
    typedef Type storage_element_type;
    typedef Type fill_argument_type;
};

template <> struct helper_traits<precision::tf32> {
    typedef precision::tf32 element_type;
    typedef float storage_element_type;
    typedef float fill_argument_type;
};

namespace detail {

template <class First, class Second> constexpr bool same = false;
template <class Type> constexpr bool same<Type, Type> = true;

template <class Use, int Rows, int Columns, int Depth, class Type> struct fragment_shape {
    typedef typename helper_traits<Type>::storage_element_type Element;
    static constexpr bool is_sum = same<Use, accumulator>;
    // A product of 8 rows is computed transposed, with `matrix_b` on the left.
    static constexpr bool is_left = same<Use, matrix_a> != (Columns == 32);
    static constexpr int per_word = is_sum ? 2 : sizeof(Element) < 4 ? 4 / sizeof(Element) : 1;
    static constexpr int extent = same<Use, matrix_a> ? Rows : Columns;
    static constexpr int held = (is_sum ? Rows * Columns : extent * Depth) / 32;
    static constexpr int tiles = held / per_word, deep = Depth / (4 * per_word);
    // A factor of halves repeats its elements up to 16.
    static constexpr int count = !is_sum && same<Type, __half> ? 16 : held;
};

}

template <class Use, int Rows, int Columns, int Depth, class Type, class Layout = void, class = void> struct fragment {
    typedef Type element_type;
    typedef typename helper_traits<Type>::storage_element_type storage_element_type;
    enum { num_elements = detail::fragment_shape<Use, Rows, Columns, Depth, Type>::count, num_storage_elements = num_elements };
    alignas(8) storage_element_type x[num_elements];
};

namespace detail {

__device__ inline unsigned word_of(const __half* x) { return __half_as_ushort(x[0]) | (unsigned)__half_as_ushort(x[1]) << 16; }
__device__ inline unsigned word_of(const __nv_bfloat16* x) { return __bfloat16_as_ushort(x[0]) | (unsigned)__bfloat16_as_ushort(x[1]) << 16; }
__device__ inline unsigned word_of(const float* x) { return __float_as_uint(*x); }
__device__ inline unsigned word_of(const unsigned char* x) { return x[0] | x[1] << 8 | x[2] << 16 | (unsigned)x[3] << 24; }
__device__ inline unsigned word_of(const signed char* x) { return word_of((const unsigned char*)x); }

template <class Element> __device__ void set_word(Element* x, unsigned word) {
    if constexpr (same<Element, __half>) {
        x[0] = __ushort_as_half((unsigned short)word);
        x[1] = __ushort_as_half((unsigned short)(word >> 16));
    } else if constexpr (sizeof(Element) == 2) {
        x[0] = __ushort_as_bfloat16((unsigned short)word);
        x[1] = __ushort_as_bfloat16((unsigned short)(word >> 16));
    } else {
#pragma unroll
        for (int i = 0; i < 4; ++i) x[i] = (Element)(word >> 8 * i);
    }
}

// A lane's word of the tile that starts at that row and depth. `Across` if memory runs across the depth, not along it.
template <bool Across, class Element> __device__ void load_word(Element* x, const Element* matrix, unsigned stride, int row, int depth) {
    constexpr int per_word = sizeof(Element) < 4 ? 4 / sizeof(Element) : 1;
    row += transpile::lane() / 4;
    depth += transpile::lane() % 4 * per_word;
    if constexpr (!Across && per_word > 1) {
        set_word(x, transpile::ptx::load<unsigned>(matrix + row * stride + depth));
    } else {
#pragma unroll
        for (int i = 0; i < per_word; ++i) x[i] = Across ? matrix[(depth + i) * stride + row] : matrix[row * stride + depth];
    }
}

// Where a lane's pair of sums starts. Its second is in the next column, or in the next row if there are 32 columns.
template <int Rows, int Columns> __device__ unsigned place_of_sum(int pair, unsigned stride, layout_t layout) {
    const unsigned left = transpile::lane() / 4 + 8 * (Rows == Columns ? pair % 2 : pair);
    const unsigned right = transpile::lane() % 4 * 2 + (Rows == Columns ? pair / 2 * 8 : 0);
    return (layout == mem_row_major) != (Columns == 32) ? left * stride + right : right * stride + left;
}

template <class Type> struct pair_of { typedef int2 type; };
template <> struct pair_of<float> { typedef float2 type; };
template <> struct pair_of<double> { typedef double2 type; };
template <> struct pair_of<__half> { typedef __half2 type; };

// One instruction's part of a product: 16 rows by 8 columns.
template <class Type, class Element, class Sum> __device__ void multiply_part(Sum* sums, const Element* left, const Element* right, bool saturates) {
    namespace ptx = transpile::ptx;
    constexpr int step = 4 / sizeof(Element);
    if constexpr (sizeof(Element) == 1) {
        const uint2 a = make_uint2(word_of(left), word_of(left + step));
        const int4 c = saturates ? make_int4(0, 0, 0, 0) : make_int4(sums[0], sums[1], sums[2], sums[3]);
        int4 d;
        if constexpr (same<Type, signed char>) d = ptx::mma_sync_aligned_m16n8k16_row_col_s32_s8_s8_s32(a, word_of(right), c);
        else d = ptx::mma_sync_aligned_m16n8k16_row_col_s32_u8_u8_s32(a, word_of(right), c);
        sums[0] = saturates ? ptx::add_sat(sums[0], d.x) : d.x;
        sums[1] = saturates ? ptx::add_sat(sums[1], d.y) : d.y;
        sums[2] = saturates ? ptx::add_sat(sums[2], d.z) : d.z;
        sums[3] = saturates ? ptx::add_sat(sums[3], d.w) : d.w;
    } else {
        const uint4 a = make_uint4(word_of(left), word_of(left + step), word_of(left + 2 * step), word_of(left + 3 * step));
        const uint2 b = make_uint2(word_of(right), word_of(right + step));
        if constexpr (same<Sum, __half>) {
            const uint2 d = ptx::mma_sync_aligned_m16n8k16_row_col_f16_f16_f16_f16(a, b, make_uint2(word_of(sums), word_of(sums + 2)));
            set_word(sums, d.x);
            set_word(sums + 2, d.y);
        } else {
            float4 d = make_float4(sums[0], sums[1], sums[2], sums[3]);
            if constexpr (same<Type, __half>) d = ptx::mma_sync_aligned_m16n8k16_row_col_f32_f16_f16_f32(a, b, d);
            else if constexpr (sizeof(Element) == 2) d = ptx::mma_sync_aligned_m16n8k16_row_col_f32_bf16_bf16_f32(a, b, d);
            else d = ptx::mma_sync_aligned_m16n8k8_row_col_f32_tf32_tf32_f32(a, b, d);
            sums[0] = d.x;
            sums[1] = d.y;
            sums[2] = d.z;
            sums[3] = d.w;
        }
    }
}

}

__device__ inline float __float_to_tf32(float x) { return __uint_as_float(transpile::ptx::cvt_rna_tf32_f32(x)); }

template <class Use, int Rows, int Columns, int Depth, class Type, class Layout>
__device__ void fill_fragment(fragment<Use, Rows, Columns, Depth, Type, Layout>& tile, const typename helper_traits<Type>::fill_argument_type& value) {
#pragma unroll
    for (int i = 0; i < tile.num_elements; ++i) tile.x[i] = value;
}

template <class Use, int Rows, int Columns, int Depth, class Type, class Layout>
__device__ void load_matrix_sync(fragment<Use, Rows, Columns, Depth, Type, Layout>& factor,
                                 const typename helper_traits<Type>::storage_element_type* matrix, unsigned stride) {
    typedef detail::fragment_shape<Use, Rows, Columns, Depth, Type> Shape;
    constexpr bool across = detail::same<Use, matrix_a> != detail::same<Layout, row_major>;
    if constexpr (sizeof(*matrix) == 2 && Shape::extent >= 16) {
#pragma unroll
        for (int part = 0; part < Shape::extent / 16; ++part) {
            uint4 words;
            if constexpr (across) words = transpile::ptx::wmma_load_a_sync_aligned_col_m16n16k16_bf16(matrix + 16 * part, stride);
            else words = transpile::ptx::wmma_load_a_sync_aligned_row_m16n16k16_bf16(matrix + 16 * part * stride, stride);
            detail::set_word(factor.x + 8 * part, words.x);
            detail::set_word(factor.x + 8 * part + 2, Shape::is_left ? words.y : words.z);
            detail::set_word(factor.x + 8 * part + 4, Shape::is_left ? words.z : words.y);
            detail::set_word(factor.x + 8 * part + 6, words.w);
        }
    } else {
        __syncwarp();
#pragma unroll
        for (int tile = 0; tile < Shape::tiles; ++tile) {
            const int row = Shape::is_left ? tile % 2 + tile / (2 * Shape::deep) * 2 : tile / Shape::deep;
            const int depth = (Shape::is_left ? tile / 2 : tile) % Shape::deep;
            detail::load_word<across>(factor.x + tile * Shape::per_word, matrix, stride, 8 * row, 4 * Shape::per_word * depth);
        }
        __syncwarp();
    }
    if constexpr (Shape::held < Shape::count) {
#pragma unroll
        for (int i = Shape::held; i < Shape::count; ++i) factor.x[i] = factor.x[i - Shape::held];
    }
}

template <int Rows, int Columns, int Depth, class Type>
__device__ void load_matrix_sync(fragment<accumulator, Rows, Columns, Depth, Type>& sums,
                                 const typename helper_traits<Type>::storage_element_type* matrix, unsigned stride, layout_t layout) {
    __syncwarp();
#pragma unroll
    for (int pair = 0; pair < sums.num_elements / 2; ++pair) {
        const Type* first = matrix + detail::place_of_sum<Rows, Columns>(pair, stride, layout);
        if ((layout == mem_row_major) != (Columns == 32)) {
            const auto both = transpile::ptx::load<typename detail::pair_of<Type>::type>(first);
            sums.x[2 * pair] = both.x;
            sums.x[2 * pair + 1] = both.y;
        } else {
            sums.x[2 * pair] = first[0];
            sums.x[2 * pair + 1] = first[stride];
        }
    }
    __syncwarp();
}

template <int Rows, int Columns, int Depth, class Type>
__device__ void store_matrix_sync(typename helper_traits<Type>::storage_element_type* matrix,
                                  const fragment<accumulator, Rows, Columns, Depth, Type>& sums, unsigned stride, layout_t layout) {
    __syncwarp();
#pragma unroll
    for (int pair = 0; pair < sums.num_elements / 2; ++pair) {
        Type* first = matrix + detail::place_of_sum<Rows, Columns>(pair, stride, layout);
        if ((layout == mem_row_major) != (Columns == 32)) {
            transpile::ptx::store(first, typename detail::pair_of<Type>::type{sums.x[2 * pair], sums.x[2 * pair + 1]});
        } else {
            first[0] = sums.x[2 * pair];
            first[stride] = sums.x[2 * pair + 1];
        }
    }
    __syncwarp();
}

namespace experimental {

namespace precision {
struct s4 { typedef int word; typedef transpile::ptx::s4 format; };
struct u4 { typedef unsigned word; typedef transpile::ptx::u4 format; };
struct b1 { typedef unsigned word; typedef transpile::ptx::b1_xor format; };
}

enum bmmaBitOp { bmmaBitOpXOR = 1, bmmaBitOpAND };
enum bmmaAccumulateOp { bmmaAccumulateOpPOPC = 1 };

}

// A factor of 4-bit integers or of bits is one tile, of which a lane has one word.
template <class Use, int Depth, class Type, class Layout> struct fragment<Use, 8, 8, Depth, Type, Layout, std::enable_if_t<(Depth > 4 && __is_class(Type))>> {
    typedef Type element_type;
    typedef typename Type::word storage_element_type;
    enum { num_elements = Depth / 4, num_storage_elements = 1 };
    storage_element_type x[1];
};

template <class Use, int Depth, class Type, class Layout, class = typename Type::word>
__device__ void fill_fragment(fragment<Use, 8, 8, Depth, Type, Layout>& factor, int value) {
    factor.x[0] = Depth == 128 ? -(value & 1) : (value & 15) * 0x11111111u;
}

template <class Use, int Depth, class Type, class Layout, class = typename Type::word>
__device__ void load_matrix_sync(fragment<Use, 8, 8, Depth, Type, Layout>& factor, const void* matrix, unsigned stride) {
    __syncwarp();
    factor.x[0] = transpile::ptx::load<unsigned>((const unsigned*)matrix + transpile::lane() / 4 * (stride / (Depth / 4)) + transpile::lane() % 4);
    __syncwarp();
}

template <class Type, class Format = typename Type::format>
__device__ void mma_sync(fragment<accumulator, 8, 8, 32, int>& d, const fragment<matrix_a, 8, 8, 32, Type, row_major>& a,
                         const fragment<matrix_b, 8, 8, 32, Type, col_major>& b, const fragment<accumulator, 8, 8, 32, int>& c, bool saturates = false) {
    const int2 product = transpile::ptx::multiply_add<Format, Format>((unsigned)a.x[0], (unsigned)b.x[0], make_int2(0, 0));
    d.x[0] = saturates ? transpile::ptx::add_sat(c.x[0], product.x) : (unsigned)c.x[0] + product.x;
    d.x[1] = saturates ? transpile::ptx::add_sat(c.x[1], product.y) : (unsigned)c.x[1] + product.y;
}

template <class Bit>
__device__ void bmma_sync(fragment<accumulator, 8, 8, 128, int>& d, const fragment<matrix_a, 8, 8, 128, Bit, row_major>& a,
                          const fragment<matrix_b, 8, 8, 128, Bit, col_major>& b, const fragment<accumulator, 8, 8, 128, int>& c,
                          experimental::bmmaBitOp product = experimental::bmmaBitOpXOR, experimental::bmmaAccumulateOp = experimental::bmmaAccumulateOpPOPC) {
    namespace ptx = transpile::ptx;
    int2 sums = make_int2(c.x[0], c.x[1]);
    if (product == experimental::bmmaBitOpAND) sums = ptx::multiply_add<ptx::b1_and, ptx::b1_and>(a.x[0], b.x[0], sums);
    else sums = ptx::multiply_add<ptx::b1_xor, ptx::b1_xor>(a.x[0], b.x[0], sums);
    d.x[0] = sums.x, d.x[1] = sums.y;
}

// Only integers saturate, as on the GPU.
template <int Rows, int Columns, int Depth, class Result, class Type, class LayoutA, class LayoutB, class Addend>
__device__ void mma_sync(fragment<accumulator, Rows, Columns, Depth, Result>& d, const fragment<matrix_a, Rows, Columns, Depth, Type, LayoutA>& a,
                         const fragment<matrix_b, Rows, Columns, Depth, Type, LayoutB>& b,
                         const fragment<accumulator, Rows, Columns, Depth, Addend>& c, bool saturates = false) {
    if constexpr (detail::same<Type, double>) {
        const double2 sums = transpile::ptx::mma_sync_aligned_m8n8k4_row_col_f64_f64_f64_f64(a.x[0], b.x[0], make_double2(c.x[0], c.x[1]));
        d.x[0] = sums.x;
        d.x[1] = sums.y;
    } else if constexpr (detail::same<Result, Addend>) {
        constexpr int part = Depth / 4;
        d = c;
        if constexpr (Columns == 32) {
            detail::multiply_part<Type>(d.x, b.x, a.x, saturates);
            detail::multiply_part<Type>(d.x + 4, b.x + 2 * part, a.x, saturates);
        } else {
            detail::multiply_part<Type>(d.x, a.x, b.x, saturates);
            detail::multiply_part<Type>(d.x + 4, a.x + (Rows == 32 ? 2 * part : 0), b.x + (Rows == 32 ? 0 : part), saturates);
        }
    } else {
        fragment<accumulator, Rows, Columns, Depth, float> sums;
#pragma unroll
        for (int i = 0; i < 8; ++i) sums.x[i] = (float)c.x[i];
        mma_sync(sums, a, b, sums);
#pragma unroll
        for (int i = 0; i < 8; ++i) d.x[i] = (Result)sums.x[i];
    }
}

}
