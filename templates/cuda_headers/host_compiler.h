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
