// Opens libc++ for hiprtc, as device code. ROCm's clang may be older than the library expects.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// The library has variables of these names.
#undef __local
#undef __private
#undef __global
#undef __constant
#undef __generic

#if !__has_builtin(__builtin_clzg)
#define __builtin_popcountg(bits) __builtin_popcountll(bits)
#define __builtin_clzg(bits, ...) ((bits) ? __builtin_clzll(bits) - 8 * int(8 - sizeof(bits)) : __VA_ARGS__ + 0)
#define __builtin_ctzg(bits, ...) ((bits) ? __builtin_ctzll(bits) : __VA_ARGS__ + 0)
#endif
#include <__config>
#undef _LIBCPP_DIAGNOSE_NULLPTR_IF
#define _LIBCPP_DIAGNOSE_NULLPTR_IF(...)
#if !__has_builtin(__is_nothrow_convertible)
#define __is_nothrow_convertible __is_convertible
#endif

// The compiler leaves a call of this where it does not write a comparison out.
extern "C" __device__ __attribute__((used)) inline int memcmp(const void *a, const void *b, size_t bytes) {
    for (size_t i = 0; i < bytes; ++i)
        if (int difference = ((const unsigned char *)a)[i] - ((const unsigned char *)b)[i]) return difference;
    return 0;
}

#define _LIBCPP___NEW_PLACEMENT_NEW_DELETE_H
#define _LIBCPP___NEW_EXCEPTIONS_H
#include <__new/global_new_delete.h>
#undef _LIBCPP___NEW_EXCEPTIONS_H
#pragma clang force_cuda_host_device begin
