// Ported from flawed.cu to OpenCL C 1.2 by transpile.
// Build options: -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt
// The local size is CUDA's block, and the global size is its grid times its block, with no offset.
//
// total
//   arguments 0 to 1: sum, x, as in the original

#define STEP 2

__kernel void total(__global int* sum, __global const int* x)
{
    *sum += STEP * x[get_local_id(0)];
}

// transpile-stamp: source dbed0a49d453, output 5eed774479e5
