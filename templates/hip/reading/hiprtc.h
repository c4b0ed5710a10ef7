// Lets hiprtc read our stand-ins for the standard headers. It defines a few of their names itself, in other ways.
#define __CUDACC_RTC__ 1
// Structured bindings look in the real `std`.
namespace transpile_std {
template <class> struct tuple_size;
template <size_t, class> struct tuple_element;
template <class T, class = void> struct size_if_tuple {};
template <class T> struct size_if_tuple<T, decltype(void(tuple_size<T>::value))> : tuple_size<T> {};
}
namespace std {
template <class T> struct tuple_size : transpile_std::size_if_tuple<T> {};
template <size_t I, class T> struct tuple_element : transpile_std::tuple_element<I, T> {};
}
#define std transpile_std
#define int64_t transpile_int64_t
#define uint64_t transpile_uint64_t
#define assert(condition) __hip_assert(condition)
typedef __PTRDIFF_TYPE__ ptrdiff_t;

// What hipcc gives device code, and hiprtc does not.
#include <hip_api_types.h>
#ifndef __managed__
#define __managed__ __device__
#endif
__device__ inline void* operator new(__SIZE_TYPE__, void* place) noexcept { return place; }
__device__ inline void* operator new[](__SIZE_TYPE__, void* place) noexcept { return place; }
__device__ inline void* operator new(__SIZE_TYPE__ bytes) { return malloc(bytes ? bytes : 1); }
__device__ inline void* operator new[](__SIZE_TYPE__ bytes) { return operator new(bytes); }
__device__ inline void operator delete(void* memory) noexcept { if (memory) free(memory); }
__device__ inline void operator delete[](void* memory) noexcept { operator delete(memory); }
__device__ inline void operator delete(void* memory, __SIZE_TYPE__) noexcept { operator delete(memory); }
__device__ inline void operator delete[](void* memory, __SIZE_TYPE__) noexcept { operator delete(memory); }
