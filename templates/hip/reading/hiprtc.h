// Lets hiprtc read our stand-ins for the standard headers. It defines a few of their names itself, in other ways.
#define __CUDACC_RTC__ 1
#define std transpile_std
#define int64_t transpile_int64_t
#define uint64_t transpile_uint64_t
#define assert(condition) __hip_assert(condition)
typedef __PTRDIFF_TYPE__ ptrdiff_t;
