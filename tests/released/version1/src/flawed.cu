__global__ void total(int* sum, const int* x) { *sum += STEP * x[threadIdx.x]; }
