// PyTorch's portability and assertion macros, as nvcc sees them.
#pragma once
#include <cstddef>
#include <cstdint>

#define C10_HOST __host__
#define C10_DEVICE __device__
#define C10_HOST_DEVICE __host__ __device__
#define C10_ALWAYS_INLINE __attribute__((always_inline)) inline
#define C10_NOINLINE __attribute__((noinline))
#define C10_RESTRICT __restrict
#define C10_UNUSED __attribute__((unused))
#define C10_NODISCARD [[nodiscard]]
#define C10_FALLTHROUGH [[fallthrough]]
#define C10_ALWAYS_INLINE_ATTRIBUTE __attribute__((always_inline))
#define C10_DEPRECATED
#define C10_DEPRECATED_MESSAGE(message)
#define C10_DIAGNOSTIC_PUSH_AND_IGNORED_IF_DEFINED(warning)
#define C10_DIAGNOSTIC_POP()
#define C10_CLANG_DIAGNOSTIC_PUSH()
#define C10_CLANG_DIAGNOSTIC_POP()
#define __ubsan_ignore_undefined__
#define __ubsan_ignore_float_divide_by_zero__
#define __ubsan_ignore_signed_int_overflow__
#define C10_LIKELY(condition) (condition)
#define C10_UNLIKELY(condition) (condition)
#define C10_CONCATENATE_IMPL(first, second) first##second
#define C10_CONCATENATE(first, second) C10_CONCATENATE_IMPL(first, second)
#define C10_STRINGIZE_IMPL(text) #text
#define C10_STRINGIZE(text) C10_STRINGIZE_IMPL(text)
#define C10_API
#define C10_EXPORT
#define TORCH_CUDA_CPP_API
#define TORCH_API
#define C10_WARP_SIZE 32
#define C10_MAX_THREADS_PER_BLOCK(threads) ((threads) <= 1024 ? (threads) : 256)
#define C10_LAUNCH_BOUNDS_0 __launch_bounds__(256)
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(C10_MAX_THREADS_PER_BLOCK(threads))
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(C10_MAX_THREADS_PER_BLOCK(threads))

// These hold under NDEBUG too.
#define CUDA_KERNEL_ASSERT(condition) CUDA_KERNEL_ASSERT_MSG(condition, #condition)
#if defined(__CUDACC_RTC__) && !defined(__HIPCC_RTC__)
#define CUDA_KERNEL_ASSERT_MSG(condition, message) if (!(condition)) { __assertfail(message, __FILE__, __LINE__, __func__, 1); }
#else
#define CUDA_KERNEL_ASSERT_MSG(condition, message) __transpile_assert(bool(condition), message);
#endif

namespace c10 {}
namespace at { using namespace c10; }
namespace torch { using namespace at; }
namespace torch::headeronly { using namespace c10; }
