#pragma once
#ifndef __CUDACC_RTC__
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
#endif
#ifdef _TRANSPILE_HOSTED
typedef struct alignas(16) { long long __widest[4]; } max_align_t;
#endif
#ifndef NULL
#define NULL __null
#endif
#if !defined(offsetof) && defined(__CUDACC_RTC__) && !defined(__clang__)  // NVRTC lacks the built-in.
#define offsetof(type, member) ((size_t)&((type *)0)->member)
#elif !defined(offsetof)
#define offsetof(type, member) __builtin_offsetof(type, member)
#endif

namespace std {
using ::ptrdiff_t;
using ::size_t;
typedef decltype(nullptr) nullptr_t;
}

namespace cuda {
namespace std {
using namespace ::std;
}
}
