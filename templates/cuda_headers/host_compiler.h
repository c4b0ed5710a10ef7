// nvcc preprocesses with GCC, and the user's conditionals must not see which compiler stands in for it.
// The C library has by now seen clang for what it is.
#undef __clang__
#undef __clang_major__
#undef __clang_minor__
#undef __clang_patchlevel__
#undef __clang_version__
#undef __llvm__
#undef __CUDA__
#undef __NVPTX__
#undef __PTX__
#undef __LITTLE_ENDIAN__
#undef __GNUC_GNU_INLINE__
#define __GNUC_STDC_INLINE__ 1
#define __FLOAT_WORD_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __GCC_IEC_559 2
#define __NVCC_DIAG_PRAGMA_SUPPORT__ 1

// GCC 12 cannot be asked these. Clang's own headers ask, so they stay defined.
#undef __has_extension
#undef __has_feature
#undef __has_warning
#define __has_extension(...) 0
#define __has_feature(...) 0
#define __has_warning(...) 0

// Clang takes these features of later standards in C++17 too.
#undef __cpp_static_assert
#undef __cpp_structured_bindings
#undef __cpp_unicode_characters
#define __cpp_static_assert 201411L
#define __cpp_structured_bindings 201606L
#define __cpp_unicode_characters 201411L
#undef __cpp_constexpr_in_decltype
#undef __cpp_deleted_function
#undef __cpp_named_character_escapes
#undef __cpp_pack_indexing
#undef __cpp_placeholder_variables
#undef __cpp_static_call_operator
#undef __cpp_trivial_relocatability
#undef __cpp_variadic_friend

// Headers ask for these guards, to learn whether they are compiled with CUDA's or C's own declarations.
#define _ASSERT_H 1
#define _MATH_H 1
#define _STDDEF_H
#define __DEVICE_FUNCTIONS_H__
#define __DEVICE_LAUNCH_PARAMETERS_H__
#define __DEVICE_TYPES_H__
#define __HOST_DEFINES_H__
#define __MATH_FUNCTIONS_H__
#define __VECTOR_FUNCTIONS_H__

#undef __GNUC__
#undef __GNUG__
#undef __GNUC_MINOR__
#undef __GNUC_PATCHLEVEL__
#define __GNUC__ 12
#define __GNUG__ 12
#define __GNUC_MINOR__ 2
#define __GNUC_PATCHLEVEL__ 0

#undef _LIBCPP_VERSION
#define __GLIBCXX__ 20220819
#define _GLIBCXX_RELEASE 12
#define _GLIBCXX_USE_CXX11_ABI 1
