// The built-ins of one 16-bit floating type. It is read twice: to declare them for the type's own operators, and,
// once the type is complete, to define them.
//
// EMU_H is the type, EMU_H2 its pair, EMU_FORMAT its format, and EMU_NAMED(before, after) spells a name around `half`
// or `bfloat16`. EMU_BUILTIN(signature, result) declares or defines.

#define EMU_WIDE(h) ((double)emu::widen(emu::bits<unsigned short>(h), EMU_FORMAT))
#define EMU_NARROW(...) emu::bits<EMU_H>(emu::narrow(__VA_ARGS__))
#define EMU_ROUND(value) EMU_NARROW(value, EMU_FORMAT)

EMU_BUILTIN(float EMU_NAMED(__, 2float)(EMU_H a), EMU_WIDE(a))
EMU_BUILTIN(EMU_H EMU_NAMED(__float2, )(float a), EMU_ROUND(a))
EMU_BUILTIN(EMU_H EMU_NAMED(__double2, )(double a), EMU_ROUND(a))
EMU_BUILTIN(signed char EMU_NAMED(__, 2char_rz)(EMU_H a), emu::saturate<signed char>(EMU_WIDE(a)))
EMU_BUILTIN(unsigned char EMU_NAMED(__, 2uchar_rz)(EMU_H a), emu::saturate<unsigned char>(EMU_WIDE(a)))
EMU_BUILTIN(short EMU_NAMED(__, _as_short)(EMU_H a), emu::bits<short>(a))
EMU_BUILTIN(unsigned short EMU_NAMED(__, _as_ushort)(EMU_H a), emu::bits<unsigned short>(a))
EMU_BUILTIN(EMU_H EMU_NAMED(__short_as_, )(short a), emu::bits<EMU_H>(a))
EMU_BUILTIN(EMU_H EMU_NAMED(__ushort_as_, )(unsigned short a), emu::bits<EMU_H>(a))

#define EMU_WITH_INTEGER(suffix, mode, name, T)                                                            \
    EMU_BUILTIN(EMU_H EMU_NAMED(__##name##2, suffix)(T a), EMU_NARROW(emu::integer_to_odd(a), EMU_FORMAT, mode)) \
    EMU_BUILTIN(T EMU_NAMED(__, 2##name##suffix)(EMU_H a), emu::to_integer<T>((float)EMU_WIDE(a), mode))
#define EMU_FROM_FLOAT(suffix, mode, T) \
    EMU_BUILTIN(EMU_H EMU_NAMED(__float2, suffix)(T a), EMU_NARROW(a, EMU_FORMAT, mode))
EMU_FOR_ROUNDINGS(EMU_FROM_FLOAT, float)
EMU_FOR_ROUNDINGS(EMU_WITH_INTEGER, short, short)
EMU_FOR_ROUNDINGS(EMU_WITH_INTEGER, ushort, unsigned short)
EMU_FOR_ROUNDINGS(EMU_WITH_INTEGER, int, int)
EMU_FOR_ROUNDINGS(EMU_WITH_INTEGER, uint, unsigned)
EMU_FOR_ROUNDINGS(EMU_WITH_INTEGER, ll, long long)
EMU_FOR_ROUNDINGS(EMU_WITH_INTEGER, ull, emu_u64)

EMU_BUILTIN(EMU_H2 EMU_NAMED(__halves2, 2)(EMU_H a, EMU_H b), EMU_H2(a, b))
EMU_BUILTIN(EMU_H2 EMU_SPLAT(EMU_H a), EMU_H2(a, a))
EMU_BUILTIN(EMU_H2 EMU_NAMED(__floats2, 2_rn)(float a, float b), EMU_H2(EMU_ROUND(a), EMU_ROUND(b)))
EMU_BUILTIN(EMU_H2 EMU_NAMED(__float2, 2_rn)(float a), EMU_SPLAT(EMU_ROUND(a)))
EMU_BUILTIN(EMU_H2 EMU_NAMED(__float22, 2_rn)(float2 a), EMU_H2(EMU_ROUND(a.x), EMU_ROUND(a.y)))
EMU_BUILTIN(float2 EMU_NAMED(__, 22float2)(EMU_H2 a), make_float2(EMU_WIDE(a.x), EMU_WIDE(a.y)))
EMU_BUILTIN(EMU_H2 __lowhigh2highlow(EMU_H2 a), EMU_H2(a.y, a.x))

#define EMU_PART(name, part)                                                             \
    EMU_BUILTIN(EMU_H EMU_NAMED(__##name##2, )(EMU_H2 a), a.part)                        \
    EMU_BUILTIN(float __##name##2float(EMU_H2 a), EMU_WIDE(a.part))                      \
    EMU_BUILTIN(EMU_H2 EMU_NAMED(__##name##2, 2)(EMU_H2 a), EMU_SPLAT(a.part))           \
    EMU_BUILTIN(EMU_H2 EMU_NAMED(__##name##s2, 2)(EMU_H2 a, EMU_H2 b), EMU_H2(a.part, b.part))
EMU_PART(low, x)
EMU_PART(high, y)

// Each of these makes a function and its form for pairs. `result` is computed in double from x, y and z.
#define EMU_HALF_1(one, two, result)                                                   \
    EMU_BUILTIN(EMU_H one(EMU_H a), EMU_ROUND(result), const double x = EMU_WIDE(a);) \
    EMU_BUILTIN(EMU_H2 two(EMU_H2 a), EMU_H2(one(a.x), one(a.y)))
#define EMU_HALF_2(one, two, result)                                                                             \
    EMU_BUILTIN(EMU_H one(EMU_H a, EMU_H b), EMU_ROUND(result), const double x = EMU_WIDE(a), y = EMU_WIDE(b);) \
    EMU_BUILTIN(EMU_H2 two(EMU_H2 a, EMU_H2 b), EMU_H2(one(a.x, b.x), one(a.y, b.y)))
#define EMU_HALF_FMA(suffix, result)                                                   \
    EMU_BUILTIN(EMU_H __hfma##suffix(EMU_H a, EMU_H b, EMU_H c), EMU_ROUND(result),    \
                const double x = emu::sum_to_odd(EMU_WIDE(a) * EMU_WIDE(b), EMU_WIDE(c));) \
    EMU_BUILTIN(EMU_H2 __hfma2##suffix(EMU_H2 a, EMU_H2 b, EMU_H2 c),                  \
                EMU_H2(__hfma##suffix(a.x, b.x, c.x), __hfma##suffix(a.y, b.y, c.y)))

#define EMU_UNIT(value) (value > 0 ? fmin(value, 1.0) : 0)
#define EMU_HALF_ARITHMETIC(name, op, plain)            \
    EMU_HALF_2(__h##name, __h##name##2, plain)          \
    EMU_HALF_2(__h##name##_rn, __h##name##2_rn, x op y) \
    EMU_HALF_2(__h##name##_sat, __h##name##2_sat, EMU_UNIT(x op y))
EMU_HALF_ARITHMETIC(add, +, x + y)
EMU_HALF_ARITHMETIC(sub, -, x - y)
// A GPU may fuse this product with a sum, and so never round it. A jittered run rounds it either way.
EMU_HALF_ARITHMETIC(mul, *, emu_jitter ? EMU_WIDE(EMU_NARROW(x * y, EMU_FORMAT, emu_noise() > 0 ? emu::UP : emu::DOWN)) : x * y)
EMU_HALF_2(__hdiv, __h2div, x / y)
EMU_HALF_2(__hmin, __hmin2, fmin(x, y))
EMU_HALF_2(__hmax, __hmax2, fmax(x, y))
EMU_HALF_2(__hmin_nan, __hmin2_nan, x != x || y != y ? x + y : fmin(x, y))
EMU_HALF_2(__hmax_nan, __hmax2_nan, x != x || y != y ? x + y : fmax(x, y))
EMU_HALF_FMA(, x)
EMU_HALF_FMA(_sat, EMU_UNIT(x))
EMU_HALF_FMA(_relu, x <= 0 ? 0 : x)
EMU_HALF_1(__hneg, __hneg2, -x)
EMU_HALF_1(__habs, __habs2, fabs(x))
EMU_HALF_1(hrcp, h2rcp, 1 / x)
EMU_BUILTIN(EMU_H2 __hcmadd(EMU_H2 a, EMU_H2 b, EMU_H2 c),
            EMU_H2(__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))))

#define EMU_HALF_MATH(name) EMU_HALF_1(h##name, h2##name, name(x))
EMU_HALF_MATH(ceil) EMU_HALF_MATH(floor) EMU_HALF_MATH(trunc) EMU_HALF_MATH(rint)
EMU_HALF_MATH(sqrt) EMU_HALF_MATH(rsqrt)
EMU_HALF_MATH(exp) EMU_HALF_MATH(exp2) EMU_HALF_MATH(exp10) EMU_HALF_MATH(log) EMU_HALF_MATH(log2) EMU_HALF_MATH(log10)
EMU_HALF_MATH(sin) EMU_HALF_MATH(cos) EMU_HALF_MATH(tanh)
EMU_HALF_1(htanh_approx, h2tanh_approx, tanh(x))

#define EMU_HALF_TEST(name, result)                                                                       \
    EMU_BUILTIN(bool __h##name(EMU_H a, EMU_H b), result, const double x = EMU_WIDE(a), y = EMU_WIDE(b);) \
    EMU_BUILTIN(bool __hb##name##2(EMU_H2 a, EMU_H2 b), __h##name(a.x, b.x) && __h##name(a.y, b.y))       \
    EMU_BUILTIN(EMU_H2 __h##name##2(EMU_H2 a, EMU_H2 b),                                                  \
                EMU_H2(EMU_ROUND(__h##name(a.x, b.x)), EMU_ROUND(__h##name(a.y, b.y))))                   \
    EMU_BUILTIN(unsigned __h##name##2_mask(EMU_H2 a, EMU_H2 b),                                           \
                __h##name(a.x, b.x) * 0xFFFFu | __h##name(a.y, b.y) * 0xFFFF0000u)
#define EMU_HALF_COMPARISON(name, op) \
    EMU_HALF_TEST(name, x == x && y == y && x op y) EMU_HALF_TEST(name##u, x != x || y != y || x op y)
EMU_HALF_COMPARISON(eq, ==)
EMU_HALF_COMPARISON(ne, !=)
EMU_HALF_COMPARISON(lt, <)
EMU_HALF_COMPARISON(le, <=)
EMU_HALF_COMPARISON(gt, >)
EMU_HALF_COMPARISON(ge, >=)
EMU_BUILTIN(bool __hisnan(EMU_H a), isnan(EMU_WIDE(a)))
EMU_BUILTIN(EMU_H2 __hisnan2(EMU_H2 a), __hneu2(a, a))
EMU_BUILTIN(int __hisinf(EMU_H a), isinf(EMU_WIDE(a)) ? EMU_WIDE(a) < 0 ? -1 : 1 : 0)
