// Ported from flawed.cu to Metal 3.2 by transpile.
// Build options: -std=metal3.2 -fmetal-math-mode=safe -fmetal-math-fp32-functions=precise
// Launch with dispatchThreadgroups: the threadgroups are CUDA's grid, and the threads in each its block.
//
// total
//   buffer(0) to buffer(1): sum, x, as in the original
//   A buffer that it writes must not overlap another, unless it is ported with --overlap.

#include <metal_stdlib>

// Metal's default is fast math, which reorders sums and assumes that no value is infinite or NaN.
#pragma METAL fp math_mode(safe)

#define STEP 2

kernel void total(
    device int* sum [[buffer(0)]],
    device const int* x [[buffer(1)]],
    uint3 threadIdx [[thread_position_in_threadgroup]])
{
    *sum += STEP * x[threadIdx.x];
}

// transpile-stamp: source dbed0a49d453, output 96eddafd0f33
