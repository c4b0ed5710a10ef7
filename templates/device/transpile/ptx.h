// What inline PTX computes from numbers. transpile/frontends/cuda/ptx calls these in place of `asm` statements.
// A function whose name spells a whole instruction becomes that instruction again on NVIDIA's OpenCL.
#pragma once
#include <transpile/warp.h>

namespace transpile::ptx {

template <int Bytes> struct integers;
template <> struct integers<1> { typedef signed char with_sign; typedef unsigned char without_sign; };
template <> struct integers<2> { typedef short with_sign; typedef unsigned short without_sign; };
template <> struct integers<4> { typedef int with_sign; typedef unsigned without_sign; };
template <> struct integers<8> { typedef long long with_sign; typedef unsigned long long without_sign; };
template <class Type> using unsigned_of = typename integers<sizeof(Type)>::without_sign;
template <class Type> constexpr bool has_sign = (Type(-1) < Type(0));
template <class Type> constexpr unsigned width_of = 8 * sizeof(Type);

// nvcc writes an "n" operand into the text as a signed number, whatever its type.
template <class Type> __device__ constexpr long long immediate(Type value) {
    return (typename integers<sizeof(Type)>::with_sign)value;
}

// A 64-bit output may be a pointer.
template <class Type> __device__ void assign(Type& output, unsigned long long value) { output = (Type)value; }

template <class Type> __device__ Type select(bool condition, Type a, Type b) { return condition ? a : b; }

__device__ inline unsigned laneid() { return lane(); }
// PTX promises only a number that no other warp of the block has.
__device__ inline unsigned warpid() { return thread_rank() / 32; }
__device__ inline unsigned lanemask_eq() { return 1u << lane(); }
__device__ inline unsigned lanemask_ge() { return 0xffffffffu << lane(); }
__device__ inline unsigned lanemask_gt() { return 0xfffffffeu << lane(); }
__device__ inline unsigned lanemask_lt() { return ~lanemask_ge(); }
__device__ inline unsigned lanemask_le() { return ~lanemask_gt(); }

// Each thread's carry flag, where it passes from one function to another.
__device__ inline bool& carry() {
    __shared__ bool flags[1024];
    return flags[thread_rank()];
}

template <class Type> __device__ Type add_with_carry(Type a, Type b, bool carry_in, bool& carry_out) {
    const Type partial = a + b, sum = partial + carry_in;
    carry_out = partial < a || sum < partial;
    return sum;
}

template <class To, class From> __device__ To saturate(From value) {
    constexpr To highest = To(unsigned_of<To>(-1) >> has_sign<To>), lowest = To(~highest);
    if constexpr (has_sign<From>) {
        if (value < 0) return (long long)value < (long long)lowest ? lowest : To(value);
    }
    return (unsigned_of<From>)value > (unsigned_of<To>)highest ? highest : To(value);
}

__device__ inline int add_sat(int a, int b) { return saturate<int>((long long)a + b); }
__device__ inline int sub_sat(int a, int b) { return saturate<int>((long long)a - b); }

template <class Type> __device__ Type min(Type a, Type b) { return a < b ? a : b; }
template <class Type> __device__ Type max(Type a, Type b) { return a > b ? a : b; }
template <class Type> __device__ Type abs(Type a) { return a < 0 ? Type(0u - unsigned_of<Type>(a)) : a; }

template <class Type> __device__ Type sad(Type a, Type b, Type c) {
    return unsigned_of<Type>(c) + unsigned_of<Type>(max<Type>(a, b)) - unsigned_of<Type>(min<Type>(a, b));
}

template <class Type> __device__ Type mul_hi(Type a, Type b) {
    if constexpr (sizeof(Type) == 2) return (long long)a * b >> 16;
    else if constexpr (sizeof(Type) == 4 && has_sign<Type>) return __mulhi(a, b);
    else if constexpr (sizeof(Type) == 4) return __umulhi(a, b);
    else if constexpr (has_sign<Type>) return __mul64hi(a, b);
    else return __umul64hi(a, b);
}

template <class Type> __device__ Type shl(Type a, unsigned count) {
    return count < width_of<Type> ? Type(a << count) : Type(0);
}

template <class Type> __device__ Type shr(Type a, unsigned count) {
    if constexpr (has_sign<Type>) return a >> min<unsigned>(count, width_of<Type> - 1);
    else return count < width_of<Type> ? Type(a >> count) : Type(0);
}

template <class Type> __device__ Type low_bits(unsigned count) { return ~shl<Type>(Type(-1), count); }

// The manual takes a field's place and length from their low bytes. For 64 bits, a GPU takes the whole numbers.
template <class Type> __device__ unsigned field_count(unsigned count) { return sizeof(Type) == 4 ? count & 0xff : count; }

template <class Type> __device__ Type bfe(Type a, unsigned start, unsigned length) {
    typedef unsigned_of<Type> Word;
    length = field_count<Type>(length);
    const Word field = shr<Type>(a, field_count<Type>(start)) & low_bits<Word>(length);
    if constexpr (has_sign<Type>) {
        // Flipping the field's sign bit and taking it away again extends it.
        const Word sign = shl<Word>(1, length - 1);
        return (field ^ sign) - sign;
    } else {
        return field;
    }
}

template <class Type> __device__ Type bfi(Type field, Type base, unsigned start, unsigned length) {
    start = field_count<Type>(start);
    const Type mask = shl<Type>(low_bits<Type>(field_count<Type>(length)), start);
    return (shl<Type>(field, start) & mask) | (base & ~mask);
}

template <class Type> __device__ unsigned bfind(Type a) {
    if constexpr (has_sign<Type>) a = a < 0 ? ~a : a;
    if constexpr (sizeof(Type) == 4) return 31 - __clz((int)a);
    else return 63 - __clzll((long long)a);
}

template <class Type> __device__ unsigned bfind_shiftamt(Type a) {
    const unsigned position = bfind<Type>(a);
    return position == 0xffffffffu ? position : width_of<Type> - 1 - position;
}

template <class Type> __device__ Type szext_wrap(Type a, unsigned length) { return bfe<Type>(a, 0, length & 31); }
template <class Type> __device__ Type szext_clamp(Type a, unsigned length) { return length < 32 ? bfe<Type>(a, 0, length) : a; }
template <class Type> __device__ Type bmsk_clamp(Type start, unsigned length) { return shl<Type>(low_bits<Type>(length), start); }
template <class Type> __device__ Type bmsk_wrap(Type start, unsigned length) { return bmsk_clamp<Type>(start & 31, length & 31); }

template <class Type> __device__ long long product_of_24_bits(Type a, Type b) {
    return (long long)bfe<Type>(a, 0, 24) * bfe<Type>(b, 0, 24);
}
template <class Type> __device__ Type mul24_lo(Type a, Type b) { return product_of_24_bits<Type>(a, b); }
template <class Type> __device__ Type mul24_hi(Type a, Type b) { return product_of_24_bits<Type>(a, b) >> 16; }

// Bit `4a + 2b + c` of the table is the result for those three bits.
template <int Table> __device__ unsigned lop3_b32(unsigned a, unsigned b, unsigned c) {
    unsigned result = 0;
    if constexpr ((Table & 0x80) != 0) result |= a & b & c;
    if constexpr ((Table & 0x40) != 0) result |= a & b & ~c;
    if constexpr ((Table & 0x20) != 0) result |= a & ~b & c;
    if constexpr ((Table & 0x10) != 0) result |= a & ~b & ~c;
    if constexpr ((Table & 0x08) != 0) result |= ~a & b & c;
    if constexpr ((Table & 0x04) != 0) result |= ~a & b & ~c;
    if constexpr ((Table & 0x02) != 0) result |= ~a & ~b & c;
    if constexpr ((Table & 0x01) != 0) result |= ~a & ~b & ~c;
    return result;
}

// Unlike `__byte_perm`, this fills a byte with its sign where the selector's fourth bit is set.
__device__ inline unsigned prmt_b32(unsigned a, unsigned b, unsigned selector) {
    const unsigned chosen = __byte_perm(a, b, selector & 0x7777), signs = (chosen >> 7 & 0x01010101) * 0xff;
    const unsigned filled = __byte_perm(0xff00, 0, selector >> 3 & 0x1111);
    return (signs & filled) | (chosen & ~filled);
}

// The selector for each of `prmt`'s modes.
__device__ inline unsigned f4e_selector(unsigned c) { return 0x6543210u >> 4 * (c & 3); }
__device__ inline unsigned b4e_selector(unsigned c) { return (0x5670 + 0x1111 * (c & 3)) & 0x7777; }
__device__ inline unsigned rc8_selector(unsigned c) { return 0x1111 * (c & 3); }
__device__ inline unsigned ecl_selector(unsigned c) { return (unsigned)(0x3333322232113210ull >> 16 * (c & 3)); }
__device__ inline unsigned ecr_selector(unsigned c) { return (unsigned)(0x3210221011100000ull >> 16 * (c & 3)); }
__device__ inline unsigned rc16_selector(unsigned c) { return c & 1 ? 0x3232 : 0x1010; }

// Lane `index` of a word, with the sign that its type has.
template <int Bits, class Type> __device__ int lane_of(Type word, int index) {
    return Type((unsigned)word << (32 - Bits - Bits * index)) >> (32 - Bits);
}

template <class Left, class Right> __device__ unsigned dp4a(Left a, Right b, unsigned c) {
    for (int i = 0; i < 4; ++i) c += lane_of<8>(a, i) * lane_of<8>(b, i);
    return c;
}

template <class Left, class Right> __device__ unsigned dp2a_lo(Left a, Right b, unsigned c) {
    return c + lane_of<16>(a, 0) * lane_of<8>(b, 0) + lane_of<16>(a, 1) * lane_of<8>(b, 1);
}
template <class Left, class Right> __device__ unsigned dp2a_hi(Left a, Right b, unsigned c) { return dp2a_lo(a, b >> 16, c); }

template <int Bits, class Type> __device__ unsigned saturated_lane(int value) {
    constexpr int highest = (1 << (Bits - has_sign<Type>)) - 1, lowest = has_sign<Type> ? ~highest : 0;
    return min<int>(max<int>(value, lowest), highest) & ((1 << Bits) - 1);
}

template <int Bits, class Type> __device__ unsigned pack_saturated(int high, int low, unsigned above = 0) {
    return shl<unsigned>(above, 2 * Bits) | saturated_lane<Bits, Type>(high) << Bits | saturated_lane<Bits, Type>(low);
}

struct lane_add { static __device__ int of(int a, int b) { return a + b; } };
struct lane_sub { static __device__ int of(int a, int b) { return a - b; } };
struct lane_absdiff { static __device__ int of(int a, int b) { return abs<int>(a - b); } };
struct lane_min { static __device__ int of(int a, int b) { return min<int>(a, b); } };
struct lane_max { static __device__ int of(int a, int b) { return max<int>(a, b); } };
struct lane_eq { static __device__ int of(int a, int b) { return a == b; } };
struct lane_ne { static __device__ int of(int a, int b) { return a != b; } };
struct lane_lt { static __device__ int of(int a, int b) { return a < b; } };
struct lane_le { static __device__ int of(int a, int b) { return a <= b; } };
struct lane_gt { static __device__ int of(int a, int b) { return a > b; } };
struct lane_ge { static __device__ int of(int a, int b) { return a >= b; } };
struct lane_avrg { static __device__ int of(int a, int b) { return (a + b + (a + b >= 0)) >> 1; } };

template <class Operation, int Bits, bool Saturates, class Result, class Left, class Right>
__device__ unsigned video(Left a, Right b, unsigned) {
    unsigned result = 0;
    for (int i = 0; i < 32 / Bits; ++i) {
        const int value = Operation::of(lane_of<Bits>(a, i), lane_of<Bits>(b, i));
        result |= (Saturates ? saturated_lane<Bits, Result>(value) : value & ((1u << Bits) - 1)) << Bits * i;
    }
    return result;
}

template <class Operation, int Bits, class Left, class Right> __device__ unsigned video_sum(Left a, Right b, unsigned c) {
    for (int i = 0; i < 32 / Bits; ++i) c += Operation::of(lane_of<Bits>(a, i), lane_of<Bits>(b, i));
    return c;
}

// A subnormal becomes a zero of its sign.
__device__ inline float flush(float x) {
    const unsigned bits = __float_as_uint(x);
    return __uint_as_float(bits & 0x7f800000 ? bits : bits & 0x80000000);
}

__device__ inline unsigned flush_halves(unsigned pair, unsigned exponent) {
    return pair & (0x80008000 | (pair & exponent ? 0x7fff : 0) | (pair >> 16 & exponent ? 0x7fff0000 : 0));
}

template <class Real> __device__ bool is_notanumber(Real x) { return x != x; }
template <class Real> __device__ bool is_number(Real x) { return x == x; }
template <class Real> __device__ bool is_infinite(Real x) { return isinf(x); }
template <class Real> __device__ bool is_finite(Real x) { return isfinite(x); }

template <class Real> __device__ bool is_subnormal(Real x) {
    if constexpr (sizeof(Real) == 4) return (__float_as_uint(x) & 0x7fffffff) - 1 < 0x7fffff;
    else return ((unsigned long long)__double_as_longlong(x) << 1 >> 1) - 1 < 0xfffffffffffffull;
}

// PTX counts zero among the normal numbers.
template <class Real> __device__ bool is_normal(Real x) { return is_finite<Real>(x) && !is_subnormal<Real>(x); }

template <class Real> __device__ bool are_ordered(Real a, Real b) { return a == a && b == b; }
template <class Real> __device__ bool differ(Real a, Real b) { return a < b || a > b; }

template <class Real> __device__ Real fabs_of(Real x) {
    if constexpr (sizeof(Real) == 4) return fabsf(x);
    else return fabs(x);
}

template <class Real> __device__ Real fcopysign_of(Real sign, Real magnitude) {
    if constexpr (sizeof(Real) == 4) return copysignf(magnitude, sign);
    else return copysign(magnitude, sign);
}

template <class Real> __device__ Real fmin_of(Real a, Real b) {
    if constexpr (sizeof(Real) == 4) return fminf(a, b);
    else return fmin(a, b);
}

template <class Real> __device__ Real fmax_of(Real a, Real b) {
    if constexpr (sizeof(Real) == 4) return fmaxf(a, b);
    else return fmax(a, b);
}

template <class Real> __device__ Real fmin_nan_of(Real a, Real b) { return are_ordered<Real>(a, b) ? fmin_of<Real>(a, b) : a + b; }
template <class Real> __device__ Real fmax_nan_of(Real a, Real b) { return are_ordered<Real>(a, b) ? fmax_of<Real>(a, b) : a + b; }

__device__ inline float with_product_sign(float magnitude, float a, float b) {
    return __uint_as_float(__float_as_uint(magnitude) | ((__float_as_uint(a) ^ __float_as_uint(b)) & 0x80000000));
}

__device__ inline unsigned halves_with_product_sign(unsigned magnitudes, unsigned a, unsigned b) {
    return magnitudes | ((a ^ b) & 0x80008000);
}

template <class Real> __device__ Real round_rn(Real x) {
    if constexpr (sizeof(Real) == 4) return rintf(x);
    else return rint(x);
}

template <class Real> __device__ Real round_rz(Real x) {
    if constexpr (sizeof(Real) == 4) return truncf(x);
    else return trunc(x);
}

template <class Real> __device__ Real round_rd(Real x) {
    if constexpr (sizeof(Real) == 4) return floorf(x);
    else return floor(x);
}

template <class Real> __device__ Real round_ru(Real x) { return -round_rd<Real>(-x); }

template <class Real> __device__ Real clamp_to_unit(Real x) { return x > 1 ? Real(1) : x > 0 ? x : Real(0); }

// A double that is NaN converts to the integer that has only its top bit set.
__device__ inline double nan_as(double x, double number) { return x != x ? number : x; }

// These two keep NaN.
__device__ inline float relu(float x) { return x <= 0.0f ? 0.0f : x; }
__device__ inline float clamp_magnitude(float x, float largest) { return fabsf(x) > largest ? copysignf(largest, x) : x; }

// TF32 is a float without its last 13 bits.
__device__ inline unsigned cvt_rz_tf32_f32(float x) { return x != x ? 0x7fffe000 : __float_as_uint(x) & 0xffffe000; }

__device__ inline unsigned cvt_rna_tf32_f32(float x) {
    return (__float_as_uint(x) + (x != x ? 0 : 0x1000)) & 0xffffe000;
}

__device__ inline unsigned cvt_rn_tf32_f32(float x) {
    const unsigned bits = __float_as_uint(x);
    return x != x ? 0x7fffe000 : (bits + 0xfff + (bits >> 13 & 1)) & 0xffffe000;
}

__device__ inline float ex2_approx_f32(float x) { return exp2f(x); }
__device__ inline float lg2_approx_f32(float x) { return __log2f(x); }
__device__ inline float rcp_approx_f32(float x) { return 1.0f / x; }
__device__ inline float rsqrt_approx_f32(float x) { return rsqrtf(x); }
__device__ inline float sqrt_approx_f32(float x) { return sqrtf(x); }
__device__ inline float sin_approx_f32(float x) { return __sinf(x); }
__device__ inline float cos_approx_f32(float x) { return __cosf(x); }
__device__ inline float tanh_approx_f32(float x) { return __tanhf(x); }
// It multiplies by a reciprocal, which is zero for the largest divisors.
__device__ inline float div_approx_f32(float a, float b) { return fabsf(b) > 0x1p126f ? a * copysignf(0.0f, b) : __fdividef(a, b); }
__device__ inline float div_full_f32(float a, float b) { return a / b; }
__device__ inline float ex2_approx_ftz_f32(float x) { return flush(exp2f(x)); }
__device__ inline float lg2_approx_ftz_f32(float x) { return __log2f(flush(x)); }
__device__ inline float rcp_approx_ftz_f32(float x) { return flush(1.0f / flush(x)); }
__device__ inline float rsqrt_approx_ftz_f32(float x) { return rsqrtf(flush(x)); }
__device__ inline float sqrt_approx_ftz_f32(float x) { return sqrtf(flush(x)); }
__device__ inline float sin_approx_ftz_f32(float x) { return __sinf(flush(x)); }
__device__ inline float cos_approx_ftz_f32(float x) { return __cosf(x); }
__device__ inline float div_approx_ftz_f32(float a, float b) { return flush(div_approx_f32(flush(a), flush(b))); }
__device__ inline float div_full_ftz_f32(float a, float b) { return flush(flush(a) / flush(b)); }
__device__ inline double rsqrt_approx_f64(double x) { return rsqrt(x); }
__device__ inline double rsqrt_approx_ftz_f64(double x) { return rsqrt(is_subnormal<double>(x) ? 0.0 * x : x); }
__device__ inline double rcp_approx_ftz_f64(double x) { return 1.0 / (is_subnormal<double>(x) ? 0.0 * x : x); }

// The lane that a shuffle reads, or -1 if that is out of range. `limits` holds the bits that name the lane's part of
// the warp, above the last lane within a part that may be read.
__device__ inline int shfl_limit(unsigned limits) { return (lane() & limits >> 8) | (limits & ~(limits >> 8) & 31); }
__device__ inline int shfl_up_to(int source, unsigned limits) { return source <= shfl_limit(limits) ? source : -1; }
__device__ inline int shfl_down_source(unsigned delta, unsigned limits) { return shfl_up_to(lane() + (delta & 31), limits); }
__device__ inline int shfl_bfly_source(unsigned flips, unsigned limits) { return shfl_up_to(lane() ^ (flips & 31), limits); }

__device__ inline int shfl_idx_source(unsigned index, unsigned limits) {
    return shfl_up_to((lane() & limits >> 8) | (index & ~(limits >> 8) & 31), limits);
}

__device__ inline int shfl_up_source(unsigned delta, unsigned limits) {
    const int source = (int)lane() - (int)(delta & 31);
    return source >= shfl_limit(limits) ? source : -1;
}

__device__ inline unsigned shfl_from(unsigned mask, unsigned value, int source) {
    return __shfl_sync(mask, value, source < 0 ? (int)lane() : source);
}

template <class Type> __device__ unsigned match_all(unsigned mask, Type value) {
    int all_match;
    return __match_all_sync(mask, value, &all_match);
}

}
