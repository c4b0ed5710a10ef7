// Makes glibc's uint64_t agree with that of our <stdint.h>.
#include <bits/types.h>
#ifdef _TRANSPILE_LONG_LONG_INT64
#define __uint64_t unsigned long long
#endif
#include_next <bits/stdint-uintn.h>
#undef __uint64_t
