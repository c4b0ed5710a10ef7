// CUB's small types and helpers, those that its newest version has dropped included.
#pragma once
#include <transpile/libcu.h>
#include <transpile/warp.h>

#include <float.h>
#include <type_traits>

#define CUB_VERSION 300001
#define CUB_MAJOR_VERSION 3
#define CUB_MINOR_VERSION 0
#define CUB_PTX_WARP_THREADS 32
#define CUB_PTX_LOG_WARP_THREADS 5
#define CUB_PTX_LOG_SMEM_BANKS 5
#define CUB_PTX_SMEM_BANKS 32
#define CUB_WARP_THREADS(architecture) 32
#define CUB_LOG_WARP_THREADS(architecture) 5
#define CUB_SMEM_BANKS(architecture) 32
#define CUB_LOG_SMEM_BANKS(architecture) 5
#define CUB_RUNTIME_FUNCTION __host__
#define CUB_MAX(a, b) (((b) > (a)) ? (b) : (a))
#define CUB_MIN(a, b) (((b) < (a)) ? (b) : (a))
#define CubDebug(status) (status)
#define CubDebugExit(status) if (status) { exit(1); }
#define CUB_QUOTIENT_FLOOR(x, y) ((x) / (y))
#define CUB_QUOTIENT_CEILING(x, y) (((x) + (y) - 1) / (y))
#define CUB_ROUND_UP_NEAREST(x, y) (CUB_QUOTIENT_CEILING(x, y) * (y))
#define CUB_ROUND_DOWN_NEAREST(x, y) ((x) / (y) * (y))

namespace cub {

struct NullType {};

template <int Value> struct Int2Type {
    enum { VALUE = Value };
};

// Rounded up.
template <int Number> struct Log2 {
    enum { VALUE = 1 + Log2<(Number + 1) / 2>::VALUE };
};

template <> struct Log2<1> {
    enum { VALUE = 0 };
};

template <int Number> struct PowerOfTwo {
    enum { VALUE = (Number & (Number - 1)) == 0 };
};

template <class Type> struct Traits {
    typedef std::conditional_t<sizeof(Type) == 8, unsigned long long, std::conditional_t<sizeof(Type) == 4, unsigned,
        std::conditional_t<sizeof(Type) == 2, unsigned short, unsigned char>>> UnsignedBits;
    static constexpr bool is_float = !std::is_integral_v<Type>;
    static constexpr UnsignedBits HIGH_BIT = std::is_unsigned_v<Type> ? 0 : 1ull << (8 * sizeof(Type) - 1);
    static constexpr UnsignedBits LOWEST_KEY = is_float ? -1 : HIGH_BIT, MAX_KEY = ~HIGH_BIT;

    // To and from bits that are in the numbers' order.
    __host__ __device__ static UnsignedBits TwiddleIn(UnsignedBits key) { return is_float && key & HIGH_BIT ? ~key : key ^ HIGH_BIT; }
    __host__ __device__ static UnsignedBits TwiddleOut(UnsignedBits key) { return is_float && !(key & HIGH_BIT) ? ~key : key ^ HIGH_BIT; }
    __host__ __device__ static constexpr Type Max() { return (cuda::std::numeric_limits<Type>::max)(); }
    __host__ __device__ static constexpr Type Lowest() { return cuda::std::numeric_limits<Type>::lowest(); }
};

template <bool Condition, class Then, class Else> struct If {
    typedef std::conditional_t<Condition, Then, Else> Type;
};

template <class First, class Second> struct Equals {
    enum { VALUE = std::is_same_v<First, Second>, NEGATE = !VALUE };
};

template <class Type> using NumericTraits = Traits<Type>;
template <class Type> using FpLimits = Traits<Type>;

// The widest words, of at most 16, 8 and 4 bytes, in which a type can be moved.
template <class Type> struct UnitWord {
    typedef std::conditional_t<alignof(Type) % 4 == 0, unsigned, std::conditional_t<alignof(Type) == 2, unsigned short, unsigned char>> ShuffleWord;
    typedef std::conditional_t<alignof(Type) % 8 == 0, unsigned long long, ShuffleWord> VolatileWord;
    typedef std::conditional_t<alignof(Type) % 16 == 0, ulonglong2, VolatileWord> DeviceWord;
};

template <class Type> struct Uninitialized {
    alignas(Type) unsigned char bytes[sizeof(Type)];

    __host__ __device__ Type& Alias() { return *(Type*)bytes; }
};

template <class KeyType, class ValueType> struct KeyValuePair {
    typedef KeyType Key;
    typedef ValueType Value;
    Key key;
    Value value;

    KeyValuePair() = default;
    __host__ __device__ KeyValuePair(const Key& key, const Value& value) : key(key), value(value) {}
    __host__ __device__ bool operator!=(const KeyValuePair& other) const { return key != other.key || value != other.value; }
};

template <class Type> struct DoubleBuffer {
    Type* d_buffers[2];
    int selector;

    __host__ __device__ DoubleBuffer(Type* current = nullptr, Type* alternate = nullptr)
        : d_buffers{current, alternate}, selector(0) {}
    __host__ __device__ Type* Current() { return d_buffers[selector]; }
    __host__ __device__ Type* Alternate() { return d_buffers[selector ^ 1]; }
};

template <class Number, class Divisor> __host__ __device__ constexpr Number DivideAndRoundUp(Number number, Divisor divisor) {
    return static_cast<Number>(number / divisor + (number % divisor != 0));
}

template <class Index> __host__ __device__ constexpr Index MidPoint(Index begin, Index end) { return begin + (end - begin) / 2; }

template <class Bits> __device__ unsigned BFE(Bits source, unsigned start, unsigned count) {
    return start >= 8 * sizeof(Bits) ? 0 : (unsigned)((unsigned long long)source >> start) & (count >= 32 ? ~0u : (1u << count) - 1);
}

__device__ inline unsigned LaneId() { return transpile::lane(); }
__device__ inline unsigned WarpId() { return transpile::thread_rank() / 32; }
__device__ inline unsigned LaneMaskLt() { return (1u << LaneId()) - 1; }
__device__ inline unsigned LaneMaskLe() { return (2u << LaneId()) - 1; }
__device__ inline unsigned LaneMaskGt() { return ~LaneMaskLe(); }
__device__ inline unsigned LaneMaskGe() { return ~LaneMaskLt(); }
__device__ inline void CTA_SYNC() { __syncthreads(); }
__device__ inline void WARP_SYNC(unsigned mask) { __syncwarp(mask); }

__device__ inline int CTA_SYNC_AND(int predicate) { return __syncthreads_and(predicate); }
__device__ inline int CTA_SYNC_OR(int predicate) { return __syncthreads_or(predicate); }
__device__ inline int WARP_ANY(int predicate, unsigned mask) { return __any_sync(mask, predicate); }
__device__ inline int WARP_ALL(int predicate, unsigned mask) { return __all_sync(mask, predicate); }
__device__ inline int WARP_BALLOT(int predicate, unsigned mask) { return __ballot_sync(mask, predicate); }

template <int Threads, int Architecture = 0> __host__ __device__ unsigned WarpMask(unsigned warp) {
    return 0xffffffffu >> (32 - Threads) << (PowerOfTwo<Threads>::VALUE && Threads < 32 ? warp * Threads : 0);
}

__device__ inline int RowMajorTid(int width, int height, int depth) {
    return (depth == 1 ? 0 : threadIdx.z * width * height) + (height == 1 ? 0 : threadIdx.y * width) + threadIdx.x;
}

// The lanes of the whole warp whose lowest `Bits` bits are the same as this one's.
template <int Bits, int Active = 32> __device__ unsigned MatchAny(unsigned label) {
    return __match_any_sync(0xffffffffu >> (32 - Active), label & 0xffffffffu >> (32 - Bits));
}

template <int Width, class Type> __device__ Type ShuffleIndex(Type value, int source, unsigned mask) {
    return transpile::shuffle(mask, value, source, Width);
}

template <int Width, class Type> __device__ Type ShuffleUp(Type value, int distance, int first_lane, unsigned mask) {
    Type other = transpile::shuffle_up(mask, value, distance, Width);
    return (int)(LaneId() % Width) - distance >= first_lane ? other : value;
}

template <int Width, class Type> __device__ Type ShuffleDown(Type value, int distance, int last_lane, unsigned mask) {
    Type other = transpile::shuffle_down(mask, value, distance, Width);
    return (int)(LaneId() % Width) + distance <= last_lane ? other : value;
}

enum CacheLoadModifier { LOAD_DEFAULT, LOAD_CA, LOAD_CG, LOAD_CS, LOAD_CV, LOAD_LDG, LOAD_VOLATILE };
enum CacheStoreModifier { STORE_DEFAULT, STORE_WB, STORE_CG, STORE_CS, STORE_WT, STORE_VOLATILE };

// The forms that go past the first cache see, and are seen by, other blocks.
template <CacheLoadModifier Modifier, class Iterator> __device__ auto ThreadLoad(Iterator from) {
    if constexpr (Modifier == LOAD_CG || Modifier == LOAD_CV || Modifier == LOAD_VOLATILE) return transpile::load_volatile(from);
    else return *from;
}

template <CacheStoreModifier Modifier, class Iterator, class Type> __device__ void ThreadStore(Iterator to, Type value) {
    if constexpr (Modifier == STORE_CG || Modifier == STORE_WT || Modifier == STORE_VOLATILE) transpile::store_volatile(to, value);
    else *to = value;
}

namespace detail {

template <CacheLoadModifier Modifier> struct loading {
    template <class Type> __device__ static Type at(const Type* from) { return ThreadLoad<Modifier>(from); }
};

template <CacheStoreModifier Modifier, class Type> struct storing {
    Type* to;

    __device__ static storing at(Type* to) { return {to}; }
    __device__ void operator=(Type value) const { ThreadStore<Modifier>(to, value); }
};

template <class Access, class Type> struct cached_iterator {
    typedef std::remove_const_t<Type> value_type;
    typedef ptrdiff_t difference_type;
    Type* ptr;

    __host__ __device__ cached_iterator(Type* ptr) : ptr(ptr) {}
    __device__ auto operator[](ptrdiff_t index) const { return Access::at(ptr + index); }
    __device__ auto operator*() const { return Access::at(ptr); }
    __host__ __device__ cached_iterator operator+(ptrdiff_t count) const { return ptr + count; }
    __host__ __device__ cached_iterator operator-(ptrdiff_t count) const { return ptr - count; }
    __host__ __device__ cached_iterator& operator+=(ptrdiff_t count) { return ptr += count, *this; }
    __host__ __device__ cached_iterator& operator-=(ptrdiff_t count) { return ptr -= count, *this; }
    __host__ __device__ cached_iterator& operator++() { return ++ptr, *this; }
    __host__ __device__ cached_iterator operator++(int) { return ptr++; }
    __host__ __device__ ptrdiff_t operator-(cached_iterator other) const { return ptr - other.ptr; }
    __host__ __device__ bool operator==(cached_iterator other) const { return ptr == other.ptr; }
    __host__ __device__ bool operator!=(cached_iterator other) const { return ptr != other.ptr; }
};

// `__shared__` memory is never initialised, so a type with a constructor is kept there as words.
template <class Type> struct as_words {
    transpile::words<Type> parts;

    __device__ void operator=(const Type& value) { parts = transpile::to_words(value); }
    __device__ operator Type() const {
        Type value;
        transpile::words<Type> copy = parts;
        memcpy(&value, &copy, sizeof(Type));
        return value;
    }
};

template <class Type> using stored = std::conditional_t<__is_trivially_constructible(Type), Type, as_words<Type>>;

template <class Type> __device__ Type unstored(const Type& value) { return value; }
template <class Type> __device__ Type unstored(const as_words<Type>& value) { return value; }

// For a collective that is given no storage.
template <class Storage> __device__ Storage& own_storage() {
    __shared__ Storage storage;
    return storage;
}

// The threads of a block.
template <int Width, int Height, int Depth> struct block_group {
    static constexpr int threads = Width * Height * Depth;

    __device__ static int rank() {
        if constexpr (Height * Depth == 1) return threadIdx.x;
        else return (threadIdx.z * Height + threadIdx.y) * Width + threadIdx.x;
    }
    __device__ static void sync() { __syncthreads(); }
};

// A logical warp. If its size is not a power of two, it takes a whole hardware warp.
template <int Threads> struct warp_group {
    static constexpr int threads = Threads;
    static constexpr int width = (Threads & (Threads - 1)) == 0 ? Threads : 32;

    __device__ static int rank() { return transpile::thread_rank() % width; }
    __device__ static unsigned mask() {
        if constexpr (Threads == width) return transpile::part_mask<Threads>();
        else return (1u << Threads) - 1;
    }
    __device__ static void sync() { __syncwarp(mask()); }
};

}

template <CacheLoadModifier Modifier, class Type, class Offset = ptrdiff_t>
using CacheModifiedInputIterator = detail::cached_iterator<detail::loading<Modifier>, const Type>;

template <CacheStoreModifier Modifier, class Type, class Offset = ptrdiff_t>
using CacheModifiedOutputIterator = detail::cached_iterator<detail::storing<Modifier, Type>, Type>;

}
