#pragma once
#define EMU_H __half
#define EMU_H2 __half2
#define EMU_FORMAT emu::HALF
#define EMU_NAMED(before, after) before##half##after
#define EMU_SPLAT __half2half2
#define EMU_STAND_IN "../../cuda_headers/toolkit/cuda_fp16.h"
#include "../half_type.h"
