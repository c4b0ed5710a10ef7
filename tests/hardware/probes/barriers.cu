// Barriers at which some threads only arrive, as producers and consumers use them.
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/pipeline>

#include "../../library/probes/probe.h"

namespace cg = cooperative_groups;

__device__ void arrive(int number, int threads) { asm volatile("bar.arrive %0, %1;" ::"r"(number), "r"(threads) : "memory"); }
__device__ void wait(int number, int threads) { asm volatile("bar.sync %0, %1;" ::"r"(number), "r"(threads) : "memory"); }

// The consumers come first in the text, and a third team takes no part.
// launch: block 192
extern "C" __global__ void hand_over(const unsigned* in, unsigned* out) {
    __shared__ unsigned staged[64];
    const int t = threadIdx.x;
    if (t < 64) {
        asm volatile("bar.sync 1, 128;" ::: "memory");
        out[t] = staged[63 - t];
    } else if (t < 128) {
        staged[t - 64] = in[t];
        asm volatile("bar.arrive 1, 128;" ::: "memory");
    }
}

// launch: block 128
extern "C" __global__ void two_buffers(const unsigned* in, unsigned* out) {
    __shared__ unsigned staged[2][64];
    const int t = threadIdx.x % 64;
    unsigned sum = 0;
    for (int round = 0; round < 6; ++round) {
        const int slot = round % 2;
        if (threadIdx.x < 64) {
            if (round >= 2) wait(3 + slot, 128);
            staged[slot][t] = in[64 * round + t];
            arrive(1 + slot, 128);
        } else {
            wait(1 + slot, 128);
            sum = 3 * sum + staged[slot][63 - t];
            if (round < 4) arrive(3 + slot, 128);
        }
    }
    out[threadIdx.x] = sum;
}

// launch: block 192
extern "C" __global__ void team_votes(const unsigned* in, unsigned* out) {
    Rows<unsigned> rows(out);
    const unsigned team = 1 + threadIdx.x / 64;
    for (int round = 0; round < 3; ++round) {
        const unsigned x = in[192 * round + threadIdx.x];
        unsigned count, all, any;
        asm volatile("{ .reg .pred p; setp.lt.s32 p, %1, 0; bar.red.popc.u32 %0, %2, 64, p; }" : "=r"(count) : "r"(x), "r"(team));
        asm volatile("{ .reg .pred p, q; setp.lt.u32 p, %1, 0xfd000000; bar.red.and.pred q, %2, 64, p; selp.u32 %0, 1, 0, q; }" : "=r"(all) : "r"(x), "r"(team));
        asm volatile("{ .reg .pred p, q; setp.gt.u32 p, %1, 0x03000000; barrier.red.or.pred q, %2, 64, !p; selp.u32 %0, 1, 0, q; }" : "=r"(any) : "r"(x), "r"(team));
        rows.put(count, all, any);
    }
}

// launch: block 64
extern "C" __global__ void in_memory(const unsigned* in, unsigned* out) {
    __shared__ unsigned long long barriers[2];
    __shared__ unsigned staged[2][64];
    Rows<unsigned> rows(out);
    const unsigned t = threadIdx.x, first = __cvta_generic_to_shared(barriers);
    if (t < 2) asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(first + 8 * t), "r"(64));
    __syncthreads();
    for (unsigned round = 0; round < 5; ++round) {
        const unsigned slot = round % 2, barrier = first + 8 * slot;
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"((unsigned)__cvta_generic_to_shared(&staged[slot][t])), "l"(in + 64 * round + t));
        asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(barrier) : "memory");
        asm volatile("{ .reg .pred done; WAIT: mbarrier.test_wait.parity.shared.b64 done, [%0], %1; @done bra DONE; bra WAIT; DONE: }"
                     ::"r"(barrier), "r"(round / 2 % 2) : "memory");
        rows.put(staged[slot][63 - t]);
    }
    __syncthreads();
    staged[0][t] = t * t;
    unsigned long long state;
    unsigned is_done;
    asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(state) : "r"(first + 8) : "memory");
    do {
        asm volatile("{ .reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }" : "=r"(is_done) : "r"(first + 8), "l"(state) : "memory");
    } while (!is_done);
    rows.put(staged[0][63 - t]);
    __syncthreads();
    if (t < 2) asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(first + 8 * t));
}

// launch: block 64
extern "C" __global__ void bulk(const unsigned* in, unsigned* out) {
    __shared__ unsigned long long word;
    __shared__ __align__(16) unsigned staged[64];
    const unsigned barrier = __cvta_generic_to_shared(&word), tile = __cvta_generic_to_shared(staged);
    if (threadIdx.x == 0) asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;" ::"r"(barrier));
    __syncthreads();
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 256;" ::"r"(barrier) : "memory");
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];" ::"r"(tile), "l"(in), "r"(barrier) : "memory");
    }
    asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], 0; @!p bra AGAIN; }" ::"r"(barrier) : "memory");
    staged[threadIdx.x] += threadIdx.x;
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    if (threadIdx.x == 0) {
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;" ::"l"(out), "r"(tile) : "memory");
        asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
    }
}

// The producers only arrive, and go on to the block's own barrier.
// launch: block 128
extern "C" __global__ void specialized(const unsigned* in, unsigned* out) {
    __shared__ cuda::barrier<cuda::thread_scope_block> filled;
    __shared__ unsigned staged[64], turned[64];
    const unsigned t = threadIdx.x;
    if (t == 0) init(&filled, 128);
    __syncthreads();
    if (t < 64) {
        filled.arrive_and_wait();
        turned[t] = staged[63 - t];
    } else {
        staged[t - 64] = in[t];
        auto token = filled.arrive();
    }
    __syncthreads();
    out[t] = turned[t % 64];
}

// launch: block 128
extern "C" __global__ void roles(const unsigned* in, unsigned* out) {
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    __shared__ unsigned staged[2][32];
    const unsigned t = threadIdx.x;
    const auto role = t < 32 ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer;
    auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state, role);
    unsigned sum = 0;
    for (int round = 0, fetched = 0; round < 5; ++round) {
        if (role == cuda::pipeline_role::producer) {
            for (; fetched < 5 && fetched < round + 2; ++fetched) {
                pipeline.producer_acquire();
                cuda::memcpy_async(&staged[fetched % 2][t], in + 32 * fetched + t, sizeof(unsigned), pipeline);
                pipeline.producer_commit();
            }
        }
        if (role == cuda::pipeline_role::consumer) {
            pipeline.consumer_wait();
            sum = 3 * sum + staged[round % 2][t * 7 % 32];
            pipeline.consumer_release();
        }
    }
    out[t] = sum;
}
