// Read afresh at each inclusion, as C requires, since `NDEBUG` may have changed. NVRTC has `assert` built in.
#if !defined(__CUDACC_RTC__) || defined(__HIPCC_RTC__)
__host__ __device__ void __transpile_assert(bool condition, const char *text);

#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) __transpile_assert(bool(__VA_ARGS__), #__VA_ARGS__)
#endif
#elif defined(NDEBUG)
#undef assert
#define assert(...) ((void)0)
#endif
