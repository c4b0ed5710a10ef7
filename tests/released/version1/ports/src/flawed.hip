// Ported from flawed.cu to HIP by transpile.
// Build with: hipcc -std=c++17 -I../../include

#include <hip/hip_runtime.h>

#ifndef BIAS
#define BIAS 3
#endif
#ifndef STEP
#define STEP 2
#endif

__global__ void total(int* sum, const int* x) { *sum += STEP * x[threadIdx.x]; }

// transpile-stamp: source dbed0a49d453, output 079543bf8c15
