#pragma once
#define __CUDA_FP16_H__
#include <transpile/host_halves.h>

#include "../../emulator/cuda/include/cuda_fp16.h"
