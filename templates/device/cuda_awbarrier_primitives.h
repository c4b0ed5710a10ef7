// The barrier primitives. A test waits, as `cuda::barrier` does, so a loop around it ends at once.
#pragma once
#include <cuda/barrier>

typedef cuda::barrier<cuda::thread_scope_block> __mbarrier_t;
typedef unsigned long long __mbarrier_token_t;

__device__ inline unsigned __mbarrier_maximum_count() { return (1u << 20) - 1; }
__device__ inline void __mbarrier_init(__mbarrier_t* barrier, unsigned count) { cuda::init(barrier, count); }
__device__ inline void __mbarrier_inval(__mbarrier_t*) {}
__device__ inline __mbarrier_token_t __mbarrier_arrive(__mbarrier_t* barrier) { return barrier->arrive().phase; }

__device__ inline __mbarrier_token_t __mbarrier_arrive_and_drop(__mbarrier_t* barrier) {
    atomicSub(&barrier->expected, 1u);
    return barrier->arrive().phase;
}

__device__ inline bool __mbarrier_test_wait(__mbarrier_t* barrier, __mbarrier_token_t token) {
#if defined(__HIPCC__) || defined(EMU_SHARED)
    barrier->wait({(unsigned)token});
#else
    // With an atomic in it, the caller's loop would be taken for a spin.
    __syncthreads();
    if (barrier->phase == (unsigned)token) __trap();
    __syncthreads();
#endif
    return true;
}

__device__ inline bool __mbarrier_test_wait_parity(__mbarrier_t* barrier, bool parity) {
#if defined(__HIPCC__) || defined(EMU_SHARED)
    barrier->wait_parity(parity);
#else
    __syncthreads();
    if (barrier->phase % 2 == parity) __trap();
    __syncthreads();
#endif
    return true;
}

__device__ inline bool __mbarrier_try_wait(__mbarrier_t* barrier, __mbarrier_token_t token, unsigned) {
    return __mbarrier_test_wait(barrier, token);
}
