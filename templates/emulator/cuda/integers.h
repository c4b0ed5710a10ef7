// Integer functions and intrinsics.
#pragma once

#define EMU_MIN_MAX(T, A, B)                                     \
    inline T min(A a, B b) { return (T)a < (T)b ? (T)a : (T)b; } \
    inline T max(A a, B b) { return (T)a > (T)b ? (T)a : (T)b; }
#define EMU_INTEGER(T)                              \
    EMU_MIN_MAX(T, T, T)                            \
    EMU_MIN_MAX(unsigned T, unsigned T, unsigned T) \
    EMU_MIN_MAX(unsigned T, T, unsigned T)          \
    EMU_MIN_MAX(unsigned T, unsigned T, T)          \
    inline T abs(T a) { return a < 0 ? -a : a; }
EMU_INTEGER(int)
EMU_INTEGER(long)
EMU_INTEGER(long long)

inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline emu_u64 ullmin(emu_u64 a, emu_u64 b) { return min(a, b); }
inline emu_u64 ullmax(emu_u64 a, emu_u64 b) { return max(a, b); }
inline long labs(long a) { return abs(a); }
inline long long llabs(long long a) { return abs(a); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(emu_u64 x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }

inline emu_u64 __brevll(emu_u64 x) {
    emu_u64 reversed = 0;
    for (int bit = 0; bit < 64; ++bit) reversed = reversed << 1 | (x >> bit & 1);
    return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline unsigned short __nv_bswap16(unsigned short x) { return __builtin_bswap16(x); }
inline unsigned __nv_bswap32(unsigned x) { return __builtin_bswap32(x); }
inline emu_u64 __nv_bswap64(emu_u64 x) { return __builtin_bswap64(x); }

inline unsigned __fns(unsigned mask, unsigned base, int offset) {
    if (offset == 0) return base < 32 && mask >> base & 1 ? base : ~0u;
    if (offset == -0x7FFFFFFF - 1) return 0;
    unsigned left = abs(offset);
    for (unsigned bit = base; bit < 32; bit += offset > 0 ? 1 : -1)
        if (mask >> bit & 1 && --left == 0) return bit;
    return ~0u;
}

namespace emu {
inline emu_u64 joined(unsigned low, unsigned high) { return (emu_u64)high << 32 | low; }
}

inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
    unsigned result = 0;
    for (int byte = 0; byte < 4; ++byte)
        result |= (emu::joined(x, y) >> 8 * (selector >> 4 * byte & 7) & 0xFF) << 8 * byte;
    return result;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned n) {
    return emu::joined(low, high) << min(n, 32u) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned n) {
    return emu::joined(low, high) >> min(n, 32u);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned n) { return __funnelshift_lc(low, high, n & 31); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned n) { return __funnelshift_rc(low, high, n & 31); }

inline int __mul24(int a, int b) { return unsigned(int((unsigned)a << 8) >> 8) * unsigned(int((unsigned)b << 8) >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xFFFFFF) * (b & 0xFFFFFF); }
inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (emu_u64)a * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
inline emu_u64 __umul64hi(emu_u64 a, emu_u64 b) { return (unsigned __int128)a * b >> 64; }
inline int __hadd(int a, int b) { return ((long long)a + b) >> 1; }
inline int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
inline unsigned __uhadd(unsigned a, unsigned b) { return ((emu_u64)a + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return ((emu_u64)a + b + 1) >> 1; }
inline unsigned __sad(int a, int b, unsigned c) { return abs((long long)a - b) + c; }
inline unsigned __usad(unsigned a, unsigned b, unsigned c) { return max(a, b) - min(a, b) + c; }

#define EMU_DOT_PRODUCTS(T, Bytes, Shorts)                                                                       \
    inline T __dp4a(Bytes a, Bytes b, T c) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w + (unsigned)c; } \
    inline T __dp2a_lo(Shorts a, Bytes b, T c) { return a.x * b.x + a.y * b.y + (unsigned)c; }                   \
    inline T __dp2a_hi(Shorts a, Bytes b, T c) { return a.x * b.z + a.y * b.w + (unsigned)c; }                   \
    inline T __dp4a(T a, T b, T c) { return __dp4a(emu::bits<Bytes>(a), emu::bits<Bytes>(b), c); }               \
    inline T __dp2a_lo(T a, T b, T c) { return __dp2a_lo(emu::bits<Shorts>(a), emu::bits<Bytes>(b), c); }        \
    inline T __dp2a_hi(T a, T b, T c) { return __dp2a_hi(emu::bits<Shorts>(a), emu::bits<Bytes>(b), c); }
EMU_DOT_PRODUCTS(int, char4, short2)
EMU_DOT_PRODUCTS(unsigned, uchar4, ushort2)

// SIMD within a word. `result` is computed from `a` and `b` for each part, whose range is `low` to `high`.
#define EMU_EACH_PART(Part, first, second, result)                                     \
    constexpr int width = 8 * sizeof(Part), low = (Part)-1 < 0 ? -(1 << (width - 1)) : 0; \
    constexpr int high = low + (1 << width) - 1;                                       \
    unsigned word = 0;                                                                 \
    for (int at = 0; at < 32; at += width) {                                           \
        const int a = (Part)(first >> at), b = (Part)(second >> at);                     \
        word |= ((result) & (high - low)) << at;                                       \
    }                                                                                  \
    return word;
#define EMU_SIMD(name, sign, result)                                                                       \
    inline unsigned __v##name##2(unsigned x, unsigned y) { EMU_EACH_PART(sign short, x, y, result) } \
    inline unsigned __v##name##4(unsigned x, unsigned y) { EMU_EACH_PART(sign char, x, y, result) }
#define EMU_SIMD_BOTH(name, result) EMU_SIMD(name##s, signed, result) EMU_SIMD(name##u, unsigned, result)
#define EMU_SIMD_ORDER(name, op) EMU_SIMD_BOTH(cmp##name, -(a op b)) EMU_SIMD_BOTH(set##name, a op b)

EMU_SIMD(add, signed, a + b)
EMU_SIMD(sub, signed, a - b)
EMU_SIMD(addss, signed, min(max(a + b, low), high))
EMU_SIMD(subss, signed, min(max(a - b, low), high))
EMU_SIMD(addus, unsigned, min(a + b, high))
EMU_SIMD(subus, unsigned, max(a - b, low))
EMU_SIMD(haddu, unsigned, (a + b) / 2)
EMU_SIMD(cmpeq, signed, -(a == b))
EMU_SIMD(cmpne, signed, -(a != b))
EMU_SIMD(seteq, signed, a == b)
EMU_SIMD(setne, signed, a != b)
EMU_SIMD_BOTH(min, min(a, b))
EMU_SIMD_BOTH(max, max(a, b))
EMU_SIMD_BOTH(absdiff, abs(a - b))
EMU_SIMD_BOTH(avg, (a + b + (a + b < 0 ? -1 : 1)) / 2)
EMU_SIMD_ORDER(lt, <)
EMU_SIMD_ORDER(le, <=)
EMU_SIMD_ORDER(gt, >)
EMU_SIMD_ORDER(ge, >=)

#define EMU_SIMD_DERIVED(n, sum_of_parts)                                                                   \
    inline unsigned __vneg##n(unsigned x) { return __vsub##n(0, x); }                                       \
    inline unsigned __vnegss##n(unsigned x) { return __vsubss##n(0, x); }                                   \
    inline unsigned __vabs##n(unsigned x) { return __vabsdiffs##n(x, 0); }                                  \
    inline unsigned __vabsss##n(unsigned x) { return __vmaxs##n(x, __vnegss##n(x)); }                       \
    inline unsigned __vsads##n(unsigned x, unsigned y) { return sum_of_parts(__vabsdiffs##n(x, y), 0x01010101u, 0u); } \
    inline unsigned __vsadu##n(unsigned x, unsigned y) { return sum_of_parts(__vabsdiffu##n(x, y), 0x01010101u, 0u); }
EMU_SIMD_DERIVED(2, __dp2a_lo)
EMU_SIMD_DERIVED(4, __dp4a)

// The dynamic programming intrinsics, in terms of `pick` (a minimum or maximum) and `add` for one kind of operand.
#define EMU_DYNAMIC(name, kind, T, pick, add)                                        \
    inline T __vi##name##3_##kind(T a, T b, T c) { return pick(pick(a, b), c); }     \
    inline T __viadd##name##_##kind(T a, T b, T c) { return pick(add(a, b), c); }
#define EMU_DYNAMIC_RELU(name, kind, T, pick, most)                                                         \
    inline T __vi##name##_##kind##_relu(T a, T b) { return most(pick(a, b), 0); }                           \
    inline T __vi##name##3_##kind##_relu(T a, T b, T c) { return most(__vi##name##3_##kind(a, b, c), 0); }  \
    inline T __viadd##name##_##kind##_relu(T a, T b, T c) { return most(__viadd##name##_##kind(a, b, c), 0); }
#define EMU_WORD_SUM(a, b) decltype(a)((unsigned)a + b)
#define EMU_DYNAMIC_BY_SIGN(name, sign, T)                                                                   \
    EMU_DYNAMIC(name, sign##32, T, name, EMU_WORD_SUM)                                                       \
    EMU_DYNAMIC(name, sign##16x2, unsigned, __v##name##sign##2, __vadd2)                                     \
    inline T __vib##name##_##sign##32(T a, T b, bool* first) { return *first = name(a, b) == a, name(a, b); } \
    inline unsigned __vib##name##_##sign##16x2(unsigned a, unsigned b, bool* high, bool* low) {              \
        const unsigned picked = __v##name##sign##2(a, b);                                                    \
        return *high = !((picked ^ a) >> 16), *low = !((picked ^ a) << 16), picked;                          \
    }
#define EMU_DYNAMIC_FAMILY(name)                 \
    EMU_DYNAMIC_BY_SIGN(name, s, int)            \
    EMU_DYNAMIC_BY_SIGN(name, u, unsigned)       \
    EMU_DYNAMIC_RELU(name, s32, int, name, max)  \
    EMU_DYNAMIC_RELU(name, s16x2, unsigned, __v##name##s2, __vmaxs2)
EMU_DYNAMIC_FAMILY(min)
EMU_DYNAMIC_FAMILY(max)
