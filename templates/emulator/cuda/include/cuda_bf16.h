#pragma once
// As in the toolkit, this brings the other 16-bit type too.
#include <cuda_fp16.h>

#define EMU_H __nv_bfloat16
#define EMU_H2 __nv_bfloat162
#define EMU_FORMAT emu::BFLOAT
#define EMU_NAMED(before, after) before##bfloat16##after
#define EMU_SPLAT __bfloat162bfloat162
#define EMU_STAND_IN "../../cuda_headers/toolkit/cuda_bf16.h"
#include "../half_type.h"
