#pragma once
#define __CUDA_BF16_H__
#include <transpile/host_halves.h>

#include "../../emulator/cuda/include/cuda_bf16.h"
