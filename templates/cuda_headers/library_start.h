// Comes before the headers of the C++ library that a file is read with. library_end.h follows them.

// Clang declares `operator new` once for each side, so the library's declarations must be the host's and not both
// sides'. The exception classes that they would bring are read later, with the classes that derive from them.
#define _LIBCPP___NEW_EXCEPTIONS_H
#include <__new/global_new_delete.h>
#undef _LIBCPP___NEW_EXCEPTIONS_H

// All of the library counts as device code, so that `cuda::std` can be made of it.
#pragma clang force_cuda_host_device begin

// The compiler's functions that the library calls and that no target has. The emulator keeps the compiler's own.
template <class Bits> constexpr int __transpile_popcount(Bits bits) {
    if constexpr (sizeof bits <= 4) return __builtin_popcount(bits);
    else if constexpr (sizeof bits == 8) return __builtin_popcountll(bits);
    else return __builtin_popcountg(bits);
}
template <class Bits> constexpr int __transpile_leading_zeros(Bits bits, int of_zero = 8 * sizeof(Bits)) {
    if constexpr (sizeof bits <= 4) return bits ? __builtin_clz(bits) - (32 - 8 * int(sizeof bits)) : of_zero;
    else if constexpr (sizeof bits == 8) return bits ? __builtin_clzll(bits) : of_zero;
    else return __builtin_clzg(bits, of_zero);
}
template <class Bits> constexpr int __transpile_trailing_zeros(Bits bits, int of_zero = 8 * sizeof(Bits)) {
    if constexpr (sizeof bits <= 4) return bits ? __builtin_ffs(bits) - 1 : of_zero;
    else if constexpr (sizeof bits == 8) return bits ? __builtin_ffsll(bits) - 1 : of_zero;
    else return __builtin_ctzg(bits, of_zero);
}
template <class Left, class Right, class Product> constexpr bool __transpile_multiply(Left a, Right b, Product *product) {
    if constexpr (__is_same(Left, Product) && __is_same(Right, Product) && sizeof a <= 8) {
        *product = Product((unsigned long long)a * (unsigned long long)b);
        return a == Left(-1) && a < 0 ? b < 0 && *product < 0 : a && *product / a != b;
    } else return __builtin_mul_overflow(a, b, product);
}
// The library asks for the order only of bytes. Of wider integers it asks whether they are equal.
template <class Left, class Right> constexpr int __transpile_compare(Left *a, Right *b, size_t bytes) {
    if constexpr (__is_integral(Left) && __is_integral(Right)) {
        for (size_t i = 0; i < bytes / sizeof *a; ++i)
            if (a[i] != Left(b[i])) return (unsigned char)a[i] < (unsigned char)b[i] ? -1 : 1;
        return 0;
    } else return __builtin_memcmp(a, b, bytes);
}
template <class Type> Type *__transpile_move_items(Type *to, const Type *from, size_t count) {
    if (to < from) for (size_t i = 0; i < count; ++i) to[i] = from[i];
    else for (size_t i = count; i-- > 0;) to[i] = from[i];
    return to;
}
template <class To, class From> constexpr void *__transpile_move(To to, From from, size_t bytes) {
    using Type = __remove_pointer(To);
    if constexpr (__is_same(const Type, const __remove_pointer(From)) && __is_trivially_copyable(Type)) {
        if constexpr (__is_trivially_assignable(Type &, const Type &)) {
            size_t count = (bytes + sizeof(Type) - 1) / sizeof(Type);
            return __builtin_is_constant_evaluated() ? __builtin_memmove(to, from, bytes) : __transpile_move_items(to, from, count);
        } else return __builtin_memmove(to, from, bytes);
    } else return __builtin_memmove(to, from, bytes);
}
// Of bytes or of wide characters, which is how the library searches for any integer of those sizes.
template <class Item, class Value> constexpr Item *__transpile_find(Item *items, Value value, size_t count) {
    for (size_t i = 0; i < count; ++i)
        if (items[i] == Item(value)) return items + i;
    return nullptr;
}
constexpr size_t __transpile_length(const char *text) {
    size_t count = 0;
    while (text[count]) ++count;
    return count;
}

#define __builtin_popcountg(...) __transpile_popcount(__VA_ARGS__)
#define __builtin_clzg(...) __transpile_leading_zeros(__VA_ARGS__)
#define __builtin_ctzg(...) __transpile_trailing_zeros(__VA_ARGS__)
#define __builtin_memchr(items, ...) ((void *)__transpile_find((char *)(items), __VA_ARGS__))
#define __builtin_wmemchr(...) __transpile_find(__VA_ARGS__)
#define __builtin_memcmp(...) __transpile_compare(__VA_ARGS__)
#define __builtin_memmove(...) __transpile_move(__VA_ARGS__)
#define __builtin_mul_overflow(...) __transpile_multiply(__VA_ARGS__)
#define __builtin_strlen(...) __transpile_length(__VA_ARGS__)
