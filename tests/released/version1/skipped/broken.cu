#error the settings exclude this file
__global__ void skipped(int* y) { *y = 1; }
