// Makes glibc's int64_t agree with that of our <stdint.h>.
#include <bits/types.h>
#ifdef _TRANSPILE_LONG_LONG_INT64
#define __int64_t long long
#endif
#include_next <bits/stdint-intn.h>
#undef __int64_t
