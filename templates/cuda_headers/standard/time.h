#pragma once

#ifdef _TRANSPILE_HOSTED
#define clock __host_clock
#include_next <time.h>
#undef clock
#else
#define CLOCKS_PER_SEC 1000000L
typedef long time_t, clock_t;
#endif
