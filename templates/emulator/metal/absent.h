// What C++ has and Metal lacks, and names that Metal reserves. This comes last, as our own code uses some of them.
#pragma once

#ifdef METAL_CHECK
typedef struct metal_reserved_name quad, llong, ullong, complex, imaginary, int8, uint8, int16, uint16, float8, float16,
    half8, double2, double3, double4;

#define METAL_LACKS(what) _Pragma(METAL_STRING(GCC error what))
#define double METAL_LACKS("Metal has no 'double'") float
#define goto METAL_LACKS("Metal has no 'goto'") goto
#define register METAL_LACKS("Metal has no 'register'")
#define thread_local METAL_LACKS("Metal has no 'thread_local'")
#define virtual METAL_LACKS("Metal has no virtual functions")
#define noexcept METAL_LACKS("Metal has no exceptions") noexcept
#define throw METAL_LACKS("Metal has no exceptions") throw
#define try METAL_LACKS("Metal has no exceptions") try
#define new METAL_LACKS("Metal has no 'new'") new
#define asm METAL_LACKS("Metal has no inline assembly") __asm
#define __asm__ METAL_LACKS("Metal has no inline assembly") __asm
#define vertex METAL_LACKS("'vertex' is a keyword of Metal") vertex
#define fragment METAL_LACKS("'fragment' is a keyword of Metal") fragment
#define ray_data METAL_LACKS("'ray_data' is a keyword of Metal") ray_data
#define object_data METAL_LACKS("'object_data' is a keyword of Metal") object_data
#define threadgroup_imageblock METAL_LACKS("'threadgroup_imageblock' is a keyword of Metal") threadgroup_imageblock
#endif
