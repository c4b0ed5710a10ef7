// The barriers of inline PTX: the sixteen that a block has by number, and those in memory.
#pragma once
#include <transpile/barriers.h>
#include <transpile/ptx_memory.h>

namespace transpile::ptx {

// For each barrier, the times that it has opened, and in the low half the threads that have arrived since.
__device__ inline unsigned* barrier_states() {
    __shared__ unsigned states[16];
    return states;
}

__device__ inline void start_counted_barriers() {
    for (unsigned i = thread_rank(); i < 16; i += block_size()) barrier_states()[i] = 0;
    __syncthreads();
}

// Gives the times that it had opened. Barrier 0 of the whole block may be `__syncthreads()`, which counts no arrival.
__device__ inline unsigned arrive_at_barrier(unsigned number, unsigned threads) {
    if (threads >= block_size()) threads = block_size();
    if (number == 0 && threads == block_size()) __trap();
    const unsigned before = count_arrival(barrier_states() + number, 1);
    if ((before & 0xffff) + 1 == threads) count_arrival(barrier_states() + number, 0x10000 - threads);
    return before >> 16;
}

__device__ inline void counted_barrier(unsigned number, unsigned threads) {
    const unsigned opened = arrive_at_barrier(number, threads);
    wait_until([number, opened] { return current(barrier_states() + number) >> 16 != opened; });
}

// These two serve where every thread that arrives also waits.
#if defined(__HIPCC__) || defined(EMU_SHARED)
__device__ inline void start_named_barriers() { start_counted_barriers(); }

__device__ inline void named_barrier(unsigned number, unsigned threads) {
    if (threads >= block_size()) __syncthreads();
    else counted_barrier(number, threads);
}
#else
// These ports take the whole block through any code that has a barrier, so the block's barrier serves for a group's.
__device__ inline void start_named_barriers() {}

__device__ inline void named_barrier(unsigned, unsigned) {
    __threadfence_block();
    __syncthreads();
}
#endif

// How many of the threads that meet have the predicate.
__device__ inline unsigned named_barrier_count(unsigned number, unsigned threads, bool predicate) {
    __shared__ unsigned counts[16];
    atomicExch(counts + number, 0u);
    named_barrier(number, threads);
    if (predicate) atomicAdd(counts + number, 1u);
    named_barrier(number, threads);
    const unsigned count = counts[number];
    named_barrier(number, threads);
    return count;
}

__device__ inline phased_barrier* mbarrier(void* address) { return (phased_barrier*)address; }

__device__ inline void copy_in_bulk(void* to, const void* from, unsigned bytes) {
    for (unsigned done = 0; done < bytes; done += 16) copy_aligned<16>((char*)to + done, (const char*)from + done);
}

}
