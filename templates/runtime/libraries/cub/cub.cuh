// CUB in a whole program: what kernels have, and the device-wide calls.
#pragma once
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_run_length_decode.cuh>
#include <cub/block/block_store.cuh>
#include <transpile/cub/elementwise.h>
#include <transpile/cub/histogram.h>
#include <transpile/cub/reduce.h>
#include <transpile/cub/scan.h>
#include <transpile/cub/select.h>
#include <transpile/cub/sort.h>
