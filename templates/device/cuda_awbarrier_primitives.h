// The barrier primitives.
#pragma once
#include <cuda/barrier>

typedef transpile::phased_barrier __mbarrier_t;
typedef unsigned long long __mbarrier_token_t;

__device__ inline unsigned __mbarrier_maximum_count() { return (1u << 20) - 1; }
__device__ inline void __mbarrier_init(__mbarrier_t* barrier, unsigned count) { barrier->start(count); }
__device__ inline void __mbarrier_inval(__mbarrier_t*) {}
__device__ inline __mbarrier_token_t __mbarrier_arrive(__mbarrier_t* barrier) { return barrier->arrive(1); }

__device__ inline __mbarrier_token_t __mbarrier_arrive_and_drop(__mbarrier_t* barrier) {
    barrier->drop(1);
    return barrier->arrive(1);
}

__device__ inline bool __mbarrier_test_wait(__mbarrier_t* barrier, __mbarrier_token_t token) { return barrier->test(token); }
__device__ inline bool __mbarrier_test_wait_parity(__mbarrier_t* barrier, bool parity) { return barrier->test(parity); }
__device__ inline bool __mbarrier_try_wait(__mbarrier_t* barrier, __mbarrier_token_t token, unsigned) { return barrier->test(token); }
__device__ inline bool __mbarrier_try_wait_parity(__mbarrier_t* barrier, bool parity, unsigned) { return barrier->test(parity); }
