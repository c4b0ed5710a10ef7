// Barriers at which a thread may arrive and go on, or that only part of a block uses.
#pragma once
#include <transpile/warp.h>

namespace transpile {

#if defined(__HIPCC__) || defined(EMU_SHARED)
// Here the warps of a block all make progress, and a `__syncthreads()` that only some reach would pair with another.
template <class Test> __device__ void wait_until(Test is_open) {
    for (unsigned tries = 0; !is_open(); ++tries)
        if (tries == 1u << 27) __trap();
#ifdef __HIPCC__
    __syncwarp();  // Lanes may leave the loop apart.
#endif
    __threadfence_block();
}
#else
// These ports take the whole block through any code that has a barrier, so to wait is the block's own barrier. A thread
// that would have had to wait longer traps, and never goes on too soon.
template <class Test> __device__ void wait_until(Test is_open) {
    __syncthreads();
    if (!is_open()) __trap();
}
#endif

__device__ inline unsigned count_arrival(unsigned* counter, unsigned count) {
    __threadfence_block();
    return atomicAdd(counter, count);
}

__device__ inline unsigned current(unsigned* counter) { return atomicAdd(counter, 0u); }

// A phase ends when no arrival and no byte of a copy is pending. Both words count arrivals in their low 12 bits.
struct __align__(8) phased_barrier {
    unsigned pending;   // Above those, the bytes.
    unsigned expected;  // Above those, the phase.

    __device__ void start(unsigned count) {
        if (count >= 0x1000) __trap();
        pending = expected = count;
    }
    __device__ unsigned phase() { return current(&expected) >> 12; }
    __device__ bool is_last(unsigned count) { return count_arrival(&pending, -count) == count; }
    __device__ void start_next_phase() {
        count_arrival(&pending, current(&expected) & 0xfff);
        count_arrival(&expected, 0x1000);
    }
    __device__ unsigned arrive(unsigned count) {
        const unsigned ending = phase();
        if (is_last(count)) start_next_phase();
        return ending;
    }
    __device__ void drop(unsigned count) { atomicSub(&expected, count); }
    __device__ void expect_bytes(unsigned bytes) { atomicAdd(&pending, bytes << 12); }
    __device__ void complete_bytes(unsigned bytes) { arrive(bytes << 12); }
    // Only the phase's lowest bit counts, since it is the current one or the one before.
    __device__ void wait(unsigned ending) {
        wait_until([this, ending] { return (phase() ^ ending) & 1; });
    }
    // A test waits, so that a loop round it ends at once.
    __device__ bool test(unsigned ending) {
#if defined(__HIPCC__) || defined(EMU_SHARED)
        wait(ending);
#else
        // With an atomic in it, that loop would be taken for a spin. The second wait keeps this read from racing.
        wait_until([this, ending] { return (expected >> 12 ^ ending) & 1; });
        wait_until([] { return true; });
#endif
        return true;
    }
};

}
