// What ROCm's 16-bit floats lack. `basics.h` describes the form of this file.

//@ compat_round_to_odd
// A float that rounds to 16 bits as `x` itself would.
__host__ __device__ inline float compat_round_to_odd(double x) {
    float nearest = x;
    if (nearest == x || x != x) return nearest;
    unsigned toward_zero = compat_bit_cast<unsigned>(nearest) - (x < 0 ? nearest < x : nearest > x);
    return compat_bit_cast<float>(toward_zero | 1);
}

//@ compat_fma_to_odd
// a * b + c for factors whose product is exact in a double. Where the sum is not, it is moved off any tie.
__host__ __device__ inline float compat_fma_to_odd(float a, float b, float c) {
    double product = (double)a * b, sum = product + c, part = sum - product;
    double lost = (product - (sum - part)) + (c - part);
    return compat_round_to_odd(lost > 0 ? sum + fabs(sum) * 0x1p-52 : lost < 0 ? sum - fabs(sum) * 0x1p-52 : sum);
}

//@ compat_rounded
// A float on its way to a half. ROCm would fuse a product into the conversion, and lose its rounding and a zero's sign.
// Any other argument passes through.
template <class T> __host__ __device__ constexpr T&& compat_rounded(T&& x) { return static_cast<T&&>(x); }
__host__ __device__ inline float compat_opaque(float x) {
#ifdef __AMDGCN__
    asm("" : "+v"(x));
#endif
    return x;
}
__host__ __device__ constexpr float compat_rounded(float x) { return __builtin_constant_p(x) ? x : compat_opaque(x); }

//@ compat_half_directed half_header
// Rounds away from zero or toward it. On the host, ROCm's directed conversions round to nearest.
__host__ __device__ inline __half compat_half_directed(float x, bool away) {
    __half nearest = __float2half(compat_rounded(x));
    float got = fabsf(__half2float(nearest)), wanted = fabsf(x);
    return compat_bit_cast<__half>(short(compat_bit_cast<short>(nearest) + (away ? got < wanted : -(got > wanted))));
}

//@ compat_widened
// Among overloads, CUDA's 16-bit floats choose the one for float. Any other argument passes through.
template <class T> __host__ __device__ constexpr T&& compat_widened(T&& x) { return static_cast<T&&>(x); }

//@ widened_half half_header
__host__ __device__ inline float compat_widened(__half x) { return __half2float(x); }

//@ widened_bfloat16
__host__ __device__ inline float compat_widened(compat_bfloat16 x) { return x; }

//@ compat_narrow_real compat_saturating
// A 16-bit float that clamps to the range of any integer that it becomes, as CUDA's do.
template <class> struct compat_clamped {};
#define COMPAT_CLAMPED(T) template <> struct compat_clamped<T> { using type = T; };
COMPAT_CLAMPED(char) COMPAT_CLAMPED(signed char) COMPAT_CLAMPED(unsigned char)
COMPAT_CLAMPED(short) COMPAT_CLAMPED(unsigned short)
COMPAT_CLAMPED(long) COMPAT_CLAMPED(unsigned long) COMPAT_CLAMPED(long long) COMPAT_CLAMPED(unsigned long long)
#undef COMPAT_CLAMPED
struct compat_narrow_real {
    float x;
    __host__ __device__ operator float() const { return x; }
    template <class Integer, class = typename compat_clamped<Integer>::type> __host__ __device__ operator Integer() const {
        return x != x && sizeof(Integer) < 8 ? 0 : compat_saturate<Integer>(x);
    }
};

//@ saturating_half half_header
__host__ __device__ inline compat_narrow_real compat_saturating(__half x) { return {__half2float(x)}; }

//@ saturating_bfloat16
__host__ __device__ inline compat_narrow_real compat_saturating(compat_bfloat16 x) { return {x}; }

//@ half_comparisons half_header
// ROCm's own are true for NaN, and its != on pairs asks for one difference where CUDA's asks for two.
__device__ inline bool COMPAT_PREFER operator<=(const __half& a, const __half& b) { return __hle(a, b); }
__device__ inline bool COMPAT_PREFER operator>=(const __half& a, const __half& b) { return __hge(a, b); }
__device__ inline bool COMPAT_PREFER operator<=(const __half2& a, const __half2& b) { return __hble2(a, b); }
__device__ inline bool COMPAT_PREFER operator>=(const __half2& a, const __half2& b) { return __hbge2(a, b); }
__device__ inline bool COMPAT_PREFER operator!=(const __half2& a, const __half2& b) {
    return __hneu(__low2half(a), __low2half(b)) && __hneu(__high2half(a), __high2half(b));
}

//@ half_on_host half_header
#if !defined(__HIPCC_RTC__) && HIP_VERSION_MAJOR < 7
// These ROCm releases have __half's operators and functions on the device alone.
#define COMPAT_OPERATOR(op) \
    template <int = 0> __host__ __half operator op(const __half& a, const __half& b) { return float(a) op float(b); } \
    template <int = 0> __host__ __half& operator op##=(__half& a, const __half& b) { return a = float(a) op float(b); }
COMPAT_OPERATOR(+) COMPAT_OPERATOR(-) COMPAT_OPERATOR(*) COMPAT_OPERATOR(/)
#undef COMPAT_OPERATOR
#define COMPAT_OPERATOR(op) template <int = 0> __host__ bool operator op(const __half& a, const __half& b) { return float(a) op float(b); }
COMPAT_OPERATOR(==) COMPAT_OPERATOR(!=) COMPAT_OPERATOR(<) COMPAT_OPERATOR(>) COMPAT_OPERATOR(<=) COMPAT_OPERATOR(>=)
#undef COMPAT_OPERATOR
template <int = 0> __host__ __half operator-(const __half& a) { return -float(a); }
#define COMPAT_ON_HOST(Result, name, value) template <int = 0> __host__ Result name(__half a, __half b) { return value; }
COMPAT_ON_HOST(__half, __hadd, a + b) COMPAT_ON_HOST(__half, __hsub, a - b) COMPAT_ON_HOST(__half, __hmul, a * b)
COMPAT_ON_HOST(__half, __hdiv, a / b) COMPAT_ON_HOST(__half, __hmin, fminf(a, b)) COMPAT_ON_HOST(__half, __hmax, fmaxf(a, b))
COMPAT_ON_HOST(bool, __heq, a == b) COMPAT_ON_HOST(bool, __hlt, a < b) COMPAT_ON_HOST(bool, __hle, a <= b)
COMPAT_ON_HOST(bool, __hgt, a > b) COMPAT_ON_HOST(bool, __hge, a >= b)
#undef COMPAT_ON_HOST
#define COMPAT_ON_HOST(To, name, From, value) template <int = 0> __host__ To name(From x) { return value; }
COMPAT_ON_HOST(short, __half_as_short, __half, compat_bit_cast<short>(x))
COMPAT_ON_HOST(unsigned short, __half_as_ushort, __half, compat_bit_cast<short>(x))
COMPAT_ON_HOST(__half, __short_as_half, short, compat_bit_cast<__half>(x))
COMPAT_ON_HOST(__half, __ushort_as_half, unsigned short, compat_bit_cast<__half>(x))
COMPAT_ON_HOST(__half, __int2half_rn, int, float(x)) COMPAT_ON_HOST(__half, __uint2half_rn, unsigned, float(x))
#undef COMPAT_ON_HOST
#endif

//@ pair_bindings half_header vector_bindings
#define COMPAT_TUPLE(cv) \
    template <> struct std::tuple_size<cv __half2> { static constexpr size_t value = 2; }; \
    template <size_t I> struct std::tuple_element<I, cv __half2> { using type = cv __half; }; \
    template <size_t I> __host__ __device__ cv __half& get(cv __half2& pair) { return ((cv __half*)&pair)[I]; } \
    template <size_t I> __host__ __device__ cv __half&& get(cv __half2&& pair) { return (cv __half&&)get<I>(pair); }
COMPAT_TUPLE() COMPAT_TUPLE(const) COMPAT_TUPLE(volatile) COMPAT_TUPLE(const volatile)
#undef COMPAT_TUPLE

//@ compat_half_raw half_header
// In ROCm's __half_raw, braces give the number, where in CUDA's they give its bits.
struct compat_half_raw : __half_raw {
    compat_half_raw() = default;
    __host__ __device__ constexpr compat_half_raw(unsigned short bits) : __half_raw{.x = bits} {}
    __host__ __device__ compat_half_raw(const __half& value) : __half_raw(value.operator __half_raw()) {}
    __host__ __device__ compat_half_raw(const volatile __half& value) : __half_raw(value.operator __half_raw()) {}
};

//@ compat_half2_raw half_header
struct alignas(4) compat_half2_raw {
    unsigned short x, y;

    compat_half2_raw() = default;
    __host__ __device__ constexpr compat_half2_raw(unsigned short x, unsigned short y = 0) : x(x), y(y) {}
    __host__ __device__ compat_half2_raw(const __half2& pair) { *this = compat_bit_cast<compat_half2_raw>(pair); }
    __host__ __device__ operator __half2() const { return compat_bit_cast<__half2>(*this); }
};

//@ compat_bfloat16
// CUDA's bfloat16, with the bits of ROCm's __hip_bfloat16. That type's operators and conversions differ between releases.
struct compat_bfloat16 {
    unsigned short bits;

    compat_bfloat16() = default;
    __host__ __device__ compat_bfloat16(float x) {
        unsigned word = compat_bit_cast<unsigned>(x);
        bits = x != x ? 0x7fff : (word + 0x7fff + (word >> 16 & 1)) >> 16;
    }
    template <class Number, class = decltype(Number() * 1.0)>
    __host__ __device__ compat_bfloat16(Number x) : compat_bfloat16(compat_round_to_odd(x)) {}
    __host__ __device__ operator float() const { return compat_bit_cast<float>(unsigned(bits) << 16); }

    // For `volatile`. They are templates so that the type stays trivially copyable.
    template <class = void> __host__ __device__ compat_bfloat16(const volatile compat_bfloat16& x) : bits(x.bits) {}
    template <class = void>
    __host__ __device__ compat_bfloat16& operator=(const volatile compat_bfloat16& x) { bits = x.bits; return *this; }
    template <class = void>
    __host__ __device__ volatile compat_bfloat16& operator=(compat_bfloat16 x) volatile { bits = x.bits; return *this; }

#define COMPAT_OPERATOR(op) \
    friend __host__ __device__ compat_bfloat16 operator op(compat_bfloat16 a, compat_bfloat16 b) { return float(a) op float(b); } \
    friend __host__ __device__ compat_bfloat16& operator op##=(compat_bfloat16& a, compat_bfloat16 b) { return a = a op b; }
    COMPAT_OPERATOR(+) COMPAT_OPERATOR(-) COMPAT_OPERATOR(*) COMPAT_OPERATOR(/)
#undef COMPAT_OPERATOR
    __host__ __device__ compat_bfloat16 operator-() const { return -float(*this); }
    __host__ __device__ compat_bfloat16 operator+() const { return *this; }
    __host__ __device__ compat_bfloat16& operator++() { return *this += 1.0f; }
    __host__ __device__ compat_bfloat16& operator--() { return *this -= 1.0f; }
    __host__ __device__ compat_bfloat16 operator++(int) { compat_bfloat16 old = *this; ++*this; return old; }
    __host__ __device__ compat_bfloat16 operator--(int) { compat_bfloat16 old = *this; --*this; return old; }
};

//@ compat_bfloat16_raw
struct compat_bfloat16_raw {
    unsigned short x;

    compat_bfloat16_raw() = default;
    __host__ __device__ constexpr compat_bfloat16_raw(unsigned short x) : x(x) {}
    __host__ __device__ compat_bfloat16_raw(compat_bfloat16 value) : x(value.bits) {}
    __host__ __device__ operator compat_bfloat16() const { return compat_bit_cast<compat_bfloat16>(x); }
};

//@ compat_bfloat162
struct alignas(4) compat_bfloat162 {
    compat_bfloat16 x, y;

    compat_bfloat162() = default;
    __host__ __device__ compat_bfloat162(compat_bfloat16 x, compat_bfloat16 y) : x(x), y(y) {}
    __host__ __device__ compat_bfloat162 operator-() const { return {-x, -y}; }
    __host__ __device__ compat_bfloat162 operator+() const { return *this; }
    __host__ __device__ compat_bfloat162& operator++() { return *this = {++x, ++y}; }
    __host__ __device__ compat_bfloat162& operator--() { return *this = {--x, --y}; }
    __host__ __device__ compat_bfloat162 operator++(int) { return {x++, y++}; }
    __host__ __device__ compat_bfloat162 operator--(int) { return {x--, y--}; }

#define COMPAT_OPERATOR(op) \
    friend __host__ __device__ compat_bfloat162 operator op(compat_bfloat162 a, compat_bfloat162 b) { return {a.x op b.x, a.y op b.y}; } \
    friend __host__ __device__ compat_bfloat162& operator op##=(compat_bfloat162& a, compat_bfloat162 b) { return a = a op b; }
    COMPAT_OPERATOR(+) COMPAT_OPERATOR(-) COMPAT_OPERATOR(*) COMPAT_OPERATOR(/)
#undef COMPAT_OPERATOR
#define COMPAT_OPERATOR(op) \
    friend __host__ __device__ bool operator op(compat_bfloat162 a, compat_bfloat162 b) { return a.x op b.x && a.y op b.y; }
    COMPAT_OPERATOR(==) COMPAT_OPERATOR(!=) COMPAT_OPERATOR(<) COMPAT_OPERATOR(>) COMPAT_OPERATOR(<=) COMPAT_OPERATOR(>=)
#undef COMPAT_OPERATOR
};

//@ compat_bfloat162_raw
struct alignas(4) compat_bfloat162_raw {
    unsigned short x, y;

    compat_bfloat162_raw() = default;
    __host__ __device__ constexpr compat_bfloat162_raw(unsigned short x, unsigned short y = 0) : x(x), y(y) {}
    __host__ __device__ compat_bfloat162_raw(compat_bfloat162 pair) : x(pair.x.bits), y(pair.y.bits) {}
    __host__ __device__ operator compat_bfloat162() const { return compat_bit_cast<compat_bfloat162>(*this); }
};

//@ compat_atomic_update
// Changes 2 or 4 bytes by compare-and-swap on the word that holds them, and returns their old value.
template <class T, class Change> __device__ inline T compat_atomic_update(T* address, Change change) {
    unsigned offset = (size_t)address & 3;
    unsigned* word = (unsigned*)((char*)address - offset);
    for (unsigned seen = *word;;) {
        T old;
        __builtin_memcpy((void*)&old, (char*)&seen + offset, sizeof old);
        T changed = change(old);
        unsigned expected = seen, wanted = seen;
        __builtin_memcpy((char*)&wanted + offset, (void*)&changed, sizeof changed);
        if ((seen = atomicCAS(word, expected, wanted)) == expected) return old;
    }
}

//@ COMPAT_ADDS_PAIRS
// These GPUs add a pair of 16-bit floats atomically in any memory. The instruction of gfx90a fails on fine-grained memory.
#if defined(__gfx942__) || defined(__gfx950__) || defined(__gfx1200__) || defined(__gfx1201__)
#define COMPAT_ADDS_PAIRS
#endif

//@ atomic_add_half half_header
// Templates, so that they yield to those that a later ROCm brings.
template <int = 0> __device__ inline __half atomicAdd(__half* address, __half value) {
    return compat_atomic_update(address, [=](__half old) { return __hadd(old, value); });
}
template <int = 0> __device__ inline __half2 atomicAdd(__half2* address, __half2 value) {
#ifdef COMPAT_ADDS_PAIRS
    typedef _Float16 Pair __attribute__((ext_vector_type(2)));
    Pair pair;
    __builtin_memcpy(&pair, (void*)&value, sizeof pair);
    pair = __builtin_amdgcn_flat_atomic_fadd_v2f16((Pair*)address, pair);
    __builtin_memcpy((void*)&value, &pair, sizeof pair);
    return value;
#else
    return compat_atomic_update(address, [=](__half2 old) { return __hadd2(old, value); });
#endif
}

//@ atomic_add_bfloat16
template <int = 0> __device__ inline compat_bfloat16 atomicAdd(compat_bfloat16* address, compat_bfloat16 value) {
    return compat_atomic_update(address, [=](compat_bfloat16 old) { return old + value; });
}
template <int = 0> __device__ inline compat_bfloat162 atomicAdd(compat_bfloat162* address, compat_bfloat162 value) {
#ifdef COMPAT_ADDS_PAIRS
    typedef short Pair __attribute__((ext_vector_type(2)));
    return compat_bit_cast<compat_bfloat162>(__builtin_amdgcn_flat_atomic_fadd_v2bf16((Pair*)address, compat_bit_cast<Pair>(value)));
#else
    return compat_atomic_update(address, [=](compat_bfloat162 old) { return old + value; });
#endif
}

//@ atomic_cas_short
template <int = 0> __device__ inline unsigned short atomicCAS(unsigned short* address, unsigned short expected, unsigned short value) {
    return compat_atomic_update(address, [=](unsigned short old) { return old == expected ? value : old; });
}

//@ atomic_add_vectors
template <int = 0> __device__ inline float2 atomicAdd(float2* address, float2 value) {
    return make_float2(atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y));
}
template <int = 0> __device__ inline float4 atomicAdd(float4* address, float4 value) {
    return make_float4(atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y), atomicAdd(&address->z, value.z),
                       atomicAdd(&address->w, value.w));
}
