// Support code for HIP ports, in pieces. Each starts at a `//@` line that names it, and may list pieces that it needs.
// A piece also needs every piece whose name it mentions. One named `compat_NAME` takes the place of CUDA's `__NAME`.
// `$arch` is the value of `__CUDA_ARCH__`.

//@ half_header
#include <hip/hip_fp16.h>

//@ register_keyword
#pragma clang diagnostic ignored "-Wregister"

//@ narrowing
// nvcc only warns of a narrowing conversion in braces.
#pragma clang diagnostic ignored "-Wc++11-narrowing"

//@ COMPAT_CUDA_ARCH
// Stands for __CUDA_ARCH__, so that conditionals take the branches that were ported.
#ifdef __HIP_DEVICE_COMPILE__
#define COMPAT_CUDA_ARCH $arch
#endif

//@ COMPAT_CUDA_MAJOR
#define COMPAT_CUDA_MAJOR 12

//@ COMPAT_CUDA_MINOR
#define COMPAT_CUDA_MINOR 8

//@ COMPAT_CUDA_VERSION
// The version of CUDA that the source was read as.
#define COMPAT_CUDA_VERSION 12080

//@ COMPAT_MAXNREG
#define COMPAT_MAXNREG(registers)

//@ COMPAT_PREFER
// Makes a function win against the equally good one in HIP's headers.
#define COMPAT_PREFER __attribute__((enable_if(true, "")))

//@ COMPAT_CONSTANT
// hiprtc constructs vectors and dim3 in device code only.
#ifdef __HIPCC_RTC__
#define COMPAT_CONSTANT __device__
#else
#define COMPAT_CONSTANT
#endif

//@ COMPAT_REGISTER
// The constraint for a thread's own value in an empty asm. On AMD's GPUs, "r" is one register for a whole wavefront.
#ifdef __AMDGCN__
#define COMPAT_REGISTER "v"
#else
#define COMPAT_REGISTER "r"
#endif

//@ compat_threadIdx
__device__ inline const uint3 compat_threadIdx() { return make_uint3(threadIdx.x, threadIdx.y, threadIdx.z); }

//@ compat_blockIdx
__device__ inline const uint3 compat_blockIdx() { return make_uint3(blockIdx.x, blockIdx.y, blockIdx.z); }

//@ compat_blockDim
__device__ inline const dim3 compat_blockDim() { return dim3(blockDim.x, blockDim.y, blockDim.z); }

//@ compat_gridDim
__device__ inline const dim3 compat_gridDim() { return dim3(gridDim.x, gridDim.y, gridDim.z); }

//@ compat_dim3
// CUDA converts a uint3 to a dim3 unasked. Any other argument passes through.
template <class T> __host__ __device__ constexpr T&& compat_dim3(T&& other) { return static_cast<T&&>(other); }
__host__ __device__ inline dim3 compat_dim3(uint3 v) { return dim3(v.x, v.y, v.z); }

//@ compat_uint3
// CUDA converts a dim3 to a uint3 unasked. Any other argument passes through.
template <class T> __host__ __device__ constexpr T&& compat_uint3(T&& other) { return static_cast<T&&>(other); }
__host__ __device__ constexpr uint3 compat_uint3(dim3 d) { return uint3(d.x, d.y, d.z); }

//@ compat_signed
// The components of CUDA's char vectors are signed char. Any other argument passes through.
template <class T> __host__ __device__ constexpr T&& compat_signed(T&& other) { return static_cast<T&&>(other); }
__host__ __device__ inline signed char& compat_signed(char& c) { return (signed char&)c; }
__host__ __device__ inline const signed char& compat_signed(const char& c) { return (const signed char&)c; }
__host__ __device__ inline volatile signed char& compat_signed(volatile char& c) { return (volatile signed char&)c; }
__host__ __device__ inline signed char compat_signed(char&& c) { return c; }

//@ vector_bindings
// HIP's vectors are unions, which a structured binding can take apart only as tuples.
#if defined(__HIPCC_RTC__) && !defined(_LIBCPP_VERSION)
namespace std {
template <class> struct tuple_size;
template <size_t, class> struct tuple_element;
}
#else
#include <utility>
#endif
template <class T> struct compat_component { using type = T; };
template <> struct compat_component<char> { using type = signed char; };
#define COMPAT_TUPLE(cv) \
    template <class T, unsigned N> struct std::tuple_size<cv HIP_vector_type<T, N>> { static constexpr size_t value = N; }; \
    template <size_t I, class T, unsigned N> struct std::tuple_element<I, cv HIP_vector_type<T, N>> { \
        using type = cv typename compat_component<T>::type; \
    }; \
    template <size_t I, class T, unsigned N, class C = typename compat_component<T>::type> \
    __host__ __device__ cv C& get(cv HIP_vector_type<T, N>& v) { return ((cv C*)&v)[I]; } \
    template <size_t I, class T, unsigned N, class C = typename compat_component<T>::type> \
    __host__ __device__ cv C&& get(cv HIP_vector_type<T, N>&& v) { return ((cv C&&)((cv C*)&v)[I]); }
COMPAT_TUPLE() COMPAT_TUPLE(const) COMPAT_TUPLE(volatile) COMPAT_TUPLE(const volatile)
#undef COMPAT_TUPLE

//@ compat_is_vector
// CUDA's vectors are plain structs, where HIP's are classes with constructors.
#include <type_traits>
template <class T> constexpr bool compat_is_vector = false;
template <class T, unsigned N> constexpr bool compat_is_vector<const volatile HIP_vector_type<T, N>> = true;

//@ compat_is_aggregate_v
template <class T> constexpr bool compat_is_aggregate_v = std::is_aggregate_v<T> || compat_is_vector<const volatile T>;

//@ compat_is_aggregate
template <class T> struct compat_is_aggregate : std::bool_constant<compat_is_aggregate_v<T>> {};

//@ compat_is_trivial_v
template <class T> constexpr bool compat_is_trivial_v = __is_trivial(T) || compat_is_vector<const volatile T>;

//@ compat_is_trivial
template <class T> struct compat_is_trivial : std::bool_constant<compat_is_trivial_v<T>> {};

//@ compat_is_constructible_v
template <class T, class... From> constexpr bool compat_is_constructible_v = std::is_constructible_v<T, From...> &&
    !(__cplusplus < 202002 && compat_is_vector<const volatile T> && (std::is_arithmetic_v<std::decay_t<From>> || ...));

//@ compat_is_constructible
template <class T, class... From> struct compat_is_constructible : std::bool_constant<compat_is_constructible_v<T, From...>> {};

//@ wide_vectors
// CUDA aligns these to 16 bytes. HIP's own have 32, which would move the members of a struct that holds one.
#define COMPAT_WIDE_VECTOR(name, T) \
    struct alignas(16) compat_##name { T x, y, z, w; }; \
    __host__ __device__ inline compat_##name compat_make_##name(T x, T y, T z, T w) { return {x, y, z, w}; }
COMPAT_WIDE_VECTOR(double4, double)
COMPAT_WIDE_VECTOR(long4, long)
COMPAT_WIDE_VECTOR(ulong4, unsigned long)
COMPAT_WIDE_VECTOR(longlong4, long long)
COMPAT_WIDE_VECTOR(ulonglong4, unsigned long long)
#define double4 compat_double4
#define make_double4 compat_make_double4
#define long4 compat_long4
#define make_long4 compat_make_long4
#define ulong4 compat_ulong4
#define make_ulong4 compat_make_ulong4
#define longlong4 compat_longlong4
#define make_longlong4 compat_make_longlong4
#define ulonglong4 compat_ulonglong4
#define make_ulonglong4 compat_make_ulonglong4

//@ compat_nanosleep
__device__ inline void compat_nanosleep(unsigned) { __builtin_amdgcn_s_sleep(1); }

//@ compat_isShared
#define compat_isShared(address) __builtin_amdgcn_is_shared((const __attribute__((address_space(0))) void*)(address))

//@ compat_isGlobal
#define compat_isGlobal(address) \
    (!compat_isShared(address) && !__builtin_amdgcn_is_private((const __attribute__((address_space(0))) void*)(address)))

//@ compat_bit_cast
template <class To, class From> __host__ __device__ inline To compat_bit_cast(const From& from) {
    To to;
    __builtin_memcpy((void*)&to, (const void*)&from, sizeof to);
    return to;
}

//@ compat_each_lane
// Applies `operation` to the parts of packed words.
template <class Lane, class Word, class Operation, class... Words>
__host__ __device__ inline Word compat_each_lane(Operation operation, Words... words) {
    struct Lanes { Lane at[sizeof(Word) / sizeof(Lane)]; } result;
    for (unsigned i = 0; i < sizeof(Word) / sizeof(Lane); i++)
        result.at[i] = operation(compat_bit_cast<Lanes>(words).at[i]...);
    return compat_bit_cast<Word>(result);
}

//@ compat_saturate
// CUDA's conversions to integers clamp, where ROCm's are undefined. Only 32-bit ones from float give 0 for NaN.
template <class Integer, class Real> __host__ __device__ constexpr Integer compat_saturate(Real x) {
    constexpr Integer top_bit = Integer(1ull << (8 * sizeof(Integer) - 1));
    constexpr Integer lowest = top_bit < 0 ? top_bit : 0, highest = ~lowest;
    if (x != x) return sizeof(Integer) == 4 && sizeof(Real) == 4 ? 0 : top_bit;
    return x <= Real(lowest) ? lowest : x >= Real(highest) ? highest : Integer(x);
}

//@ compat_saturating
// A float that becomes an integer as it does in CUDA, even if it is out of range or NaN: a narrow integer takes the low
// bits of a clamped 32-bit one. Any other argument passes through.
template <class> struct compat_word {};
#define COMPAT_WORD(T, Word) \
    template <> struct compat_word<signed T> { using type = Word; }; \
    template <> struct compat_word<unsigned T> { using type = unsigned Word; };
COMPAT_WORD(char, int) COMPAT_WORD(short, int) COMPAT_WORD(int, int) COMPAT_WORD(long, long) COMPAT_WORD(long long, long long)
#undef COMPAT_WORD
template <> struct compat_word<char> { using type = int; };
template <class Real> struct compat_real {
    Real x;
    __host__ __device__ constexpr operator Real() const { return x; }
#ifdef __HIP_DEVICE_COMPILE__  // The host converts as it did.
    template <class Integer, class Word = typename compat_word<Integer>::type>
    __host__ __device__ constexpr operator Integer() const { return compat_saturate<Word>(x); }
#endif
};
template <class T> __host__ __device__ constexpr T&& compat_saturating(T&& other) { return static_cast<T&&>(other); }
__host__ __device__ constexpr compat_real<float> compat_saturating(float x) { return {x}; }
__host__ __device__ constexpr compat_real<double> compat_saturating(double x) { return {x}; }

//@ saturating_updates compat_saturating
#define COMPAT_UPDATE(op) \
    template <class T, class Real> __host__ __device__ constexpr T& operator op##=(T& n, compat_real<Real> r) { \
        n = compat_saturating(n op r.x); \
        return n; \
    }
COMPAT_UPDATE(+) COMPAT_UPDATE(-) COMPAT_UPDATE(*) COMPAT_UPDATE(/)
#undef COMPAT_UPDATE

//@ compat_ldca
template <class T> __device__ inline T compat_ldca(const T* address) { return *address; }

//@ compat_ldcs
template <class T> __device__ inline T compat_ldcs(const T* address) { return *address; }

//@ compat_ldlu
template <class T> __device__ inline T compat_ldlu(const T* address) { return *address; }

//@ compat_ldcv
// Reads memory afresh.
template <class T> __device__ inline T compat_ldcv(const T* address) {
    typedef unsigned char Bytes __attribute__((vector_size(sizeof(T)), may_alias));
    Bytes bytes = *(const volatile Bytes*)address;
    return compat_bit_cast<T>(bytes);
}

//@ compat_ldcg
template <class T> __device__ inline T compat_ldcg(const T* address) { return compat_ldcv(address); }

//@ compat_stwb
template <class T, class U> __device__ inline void compat_stwb(T* address, U value) { *address = value; }

//@ compat_stcg
template <class T, class U> __device__ inline void compat_stcg(T* address, U value) { *address = value; }

//@ compat_stcs
template <class T, class U> __device__ inline void compat_stcs(T* address, U value) { *address = value; }

//@ compat_stwt
template <class T, class U> __device__ inline void compat_stwt(T* address, U value) { *address = value; }

//@ COMPAT_EXTREMES
// CUDA's overloads of min or max. HIP's turn mixed arguments into doubles, do not promote, and take only int on the host.
#define COMPAT_EXTREME(name, op, T, A, B) __host__ __device__ inline T name(A a, B b) { return (T)a op (T)b ? a : b; }
#define COMPAT_INTEGER_EXTREMES(name, op, T) \
    COMPAT_EXTREME(name, op, T, T, T) COMPAT_EXTREME(name, op, unsigned T, unsigned T, unsigned T) \
    COMPAT_EXTREME(name, op, unsigned T, T, unsigned T) COMPAT_EXTREME(name, op, unsigned T, unsigned T, T)
#define COMPAT_EXTREMES(name, op, real) \
    COMPAT_INTEGER_EXTREMES(name, op, int) \
    COMPAT_INTEGER_EXTREMES(name, op, long) \
    COMPAT_INTEGER_EXTREMES(name, op, long long) \
    __host__ __device__ inline float name(float a, float b) { return real##f(a, b); } \
    __host__ __device__ inline double name(double a, double b) { return real(a, b); } \
    __host__ __device__ inline double name(double a, float b) { return real(a, double(b)); } \
    __host__ __device__ inline double name(float a, double b) { return real(double(a), b); }

//@ compat_min
COMPAT_EXTREMES(compat_min, <, fmin)

//@ compat_max
COMPAT_EXTREMES(compat_max, >, fmax)

//@ compat_if
template <bool> struct compat_if {};
template <> struct compat_if<true> { using type = int; };

//@ compat_if_numbers
template <class... T> struct compat_if_numbers : compat_if<(... && !(__is_enum(T) || __is_class(T)))> {};

//@ compat_if_class
template <class A, class B> struct compat_if_class : compat_if<__is_class(A) || __is_class(B)> {};

//@ min_of_classes
template <class A, class B, typename compat_if_class<A, B>::type = 0>
__host__ __device__ inline auto compat_min(const A& a, const B& b) { return min(a, b); }

//@ max_of_classes
template <class A, class B, typename compat_if_class<A, B>::type = 0>
__host__ __device__ inline auto compat_max(const A& a, const B& b) { return max(a, b); }

//@ compat_pow
// In CUDA a float to the power of an int is a double. In HIP it is a float.
template <class A, class B> __host__ __device__ inline auto compat_pow(A&& x, B&& y) -> decltype(pow(x, y)) { return pow(x, y); }
__host__ __device__ inline double compat_pow(float x, int n) { return n == 2 ? double(x) * x : pow(double(x), n); }

//@ compat_printf
// On the device, CUDA's printf returns the number of arguments that its format takes.
#ifdef __HIP_DEVICE_COMPILE__
__host__ __device__ constexpr int compat_arguments_of(const char* format) {
    int count = 0;
    for (bool in_conversion = false; *format; format++) {
        if (*format == '%') count += (in_conversion = !in_conversion) ? 1 : -1;
        else if (*format == '*') count += in_conversion;
        else if (*format >= 'A') in_conversion = false;
    }
    return count;
}
#define compat_printf(format, ...) (printf(format, ##__VA_ARGS__), compat_arguments_of(format))
#else
#define compat_printf printf
#endif

//@ undefined_macros
// Nothing defines the COMPAT_NO_ macros, so conditionals take the branches that they take under nvcc.

//@ atomic_logic_signed
#define COMPAT_SIGNED_ATOMIC(name) \
    template <int = 0> __device__ inline long long name(long long* address, long long bits) { \
        return name((unsigned long long*)address, bits); \
    }
COMPAT_SIGNED_ATOMIC(atomicAnd) COMPAT_SIGNED_ATOMIC(atomicAnd_system)
COMPAT_SIGNED_ATOMIC(atomicOr) COMPAT_SIGNED_ATOMIC(atomicOr_system)
COMPAT_SIGNED_ATOMIC(atomicXor) COMPAT_SIGNED_ATOMIC(atomicXor_system)

//@ load_ushort4
template <int = 0> __device__ inline ushort4 __ldg(const ushort4* address) { return *address; }

//@ compat_shift_count
// In CUDA, a shift by the operand's width or more shifts every bit out. AMD GPUs take the count modulo the width.
struct compat_shift_count {
    unsigned bits;
    __host__ __device__ constexpr explicit compat_shift_count(unsigned bits) : bits(bits) {}
    __host__ __device__ constexpr operator int() const { return bits; }
};

//@ compat_shift_by
// For a macro, where the count's end may depend on the arguments: `x << compat_shift_by() + n`, `x <<= compat_shift_by() = n`.
struct compat_shift_by : compat_shift_count {
    __host__ __device__ constexpr explicit compat_shift_by(unsigned bits = 0) : compat_shift_count(bits) {}
    template <class N> __host__ __device__ constexpr compat_shift_by operator+(N n) const { return *this = bits + n; }
    template <class N> __host__ __device__ constexpr compat_shift_by operator-(N n) const { return *this = bits - n; }
    template <class N> __host__ __device__ constexpr compat_shift_by operator=(N n) const { return compat_shift_by(n); }
};

//@ guarded_left_shift
template <class T> __host__ __device__ constexpr auto operator<<(T value, compat_shift_count count) -> decltype(+value) {
    return count.bits < 8 * sizeof(+value) ? value << count.bits : 0;
}

//@ guarded_right_shift
template <class T> __host__ __device__ constexpr auto operator>>(T value, compat_shift_count count) -> decltype(+value) {
    return count.bits < 8 * sizeof(+value) ? value >> count.bits : value >> (8 * sizeof(+value) - 1) >> 1;
}

//@ guarded_left_update guarded_left_shift
template <class T> __host__ __device__ constexpr auto operator<<=(T& value, compat_shift_count count)
    -> decltype(void(+value), value) {
    value = value << count;
    return value;
}

//@ guarded_right_update guarded_right_shift
template <class T> __host__ __device__ constexpr auto operator>>=(T& value, compat_shift_count count)
    -> decltype(void(+value), value) {
    value = value >> count;
    return value;
}
