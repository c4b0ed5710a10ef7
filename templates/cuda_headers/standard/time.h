#pragma once

#define CLOCKS_PER_SEC 1000000L
typedef long time_t, clock_t;
struct timespec { time_t tv_sec; long tv_nsec; };
extern "C" time_t time(time_t *);
