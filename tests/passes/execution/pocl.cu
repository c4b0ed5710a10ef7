// Each of these is miscompiled by some version of PoCL, unless its port works around that.
#define START                 \
    __shared__ int s[64];     \
    int t = threadIdx.x;      \
    int odd = 0;              \
    s[t] = p[t];
#define SWAP         \
    __syncthreads(); \
    odd = s[63 - t] & 1;
#define FINISH \
    if (odd && p[t] > 3) p[t] = -1;

__global__ void branch_after_a_loop(int* p, unsigned n) {
    START
    for (unsigned k = 0; k < n; ++k) { SWAP }
    FINISH
}

__global__ void branch_after_a_branch(int* p, unsigned n) {
    START
    if (n) { SWAP }
    FINISH
}

__global__ void barrier_in_one_arm(int* p, unsigned n) {
    START
    if (n > 3) {
        __syncthreads();
        if (t < n) p[t] = s[63 - t];
    } else if (t & 1) {
        p[t] = 0;
    }
}

__global__ void reversal_in_place(int* p, unsigned n) {
    int other = p[63 - threadIdx.x];
    __syncthreads();
    p[threadIdx.x] = other;
}

__global__ void break_and_continue(int* p, unsigned n) {
    __shared__ int job;
    for (;;) {
        __syncthreads();
        if (threadIdx.x == 0) job = atomicAdd(p + 64, 1);
        __syncthreads();
        const int j = job;
        if (j >= 68) break;
        if (j == 65) continue;
        p[threadIdx.x] += __syncthreads_count(threadIdx.x < j - 60);
    }
}
