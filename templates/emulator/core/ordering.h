// Which earlier accesses are ordered before what a thread does now. Doubt counts as ordered, so that a reported
// race is a real one.
#pragma once
#include "launch.h"

namespace core {

constexpr unsigned MAX_THREADS = 1024, MAX_WARPS = MAX_THREADS / 32, REMEMBERED_BLOCKS = 1 << 16;

// The bits of an access's mode. `transpile.runtimes.emulator.sanitizer` passes them.
enum Mode : unsigned { READS = 1, WRITES = 2, ATOMIC = 4, VOLATILE = 8, COMPARES = 16 };

struct Use {
    unsigned block, time, site;
    unsigned short thread;
    unsigned char mode, bytes;
};

// Counts synchronisations. An access is stamped with it, and each of the times below is of the latest such event.
static unsigned now;
static unsigned block_number;  // From 1, in the order run.
static unsigned barrier_time, shared_barrier_time, global_barrier_time;  // Of any, and of one that fences that memory.
static unsigned fence_time[REMEMBERED_BLOCKS];
static unsigned release_time[REMEMBERED_BLOCKS];  // Of a fence that an atomic access followed.
static unsigned signal_time, atomic_time;  // An atomic or volatile access by the running block, and an atomic one.

struct Meetings {
    unsigned warp_time[MAX_WARPS], lanes_time[MAX_THREADS][64];

    void note(unsigned warp, emu_u64 group, emu_u64 live) {
        ++now;
        if (group == live) {
            warp_time[warp] = now;
            return;
        }
        for (unsigned lane = 0; lane < emu_warp_size; ++lane)
            for (unsigned other = 0; other < emu_warp_size && group >> lane & 1; ++other)
                if (group >> other & 1 || !(live >> other & 1)) lanes_time[warp * emu_warp_size + lane][other] = now;
    }

    bool has_met(unsigned running, unsigned lane, unsigned since) const {
        return since < warp_time[emu_warp] || since < lanes_time[running][lane];
    }
};

// Lanes that merely keep in step are no guard for plain accesses, which a compiler may move, unless the launch says so.
static Meetings synchronised, in_step;

static void order_block(unsigned memories) {
    barrier_time = ++now;
    if (memories & EMU_SHARED_MEMORY) shared_barrier_time = now;
    if (memories & EMU_GLOBAL_MEMORY) global_barrier_time = now;
}

static void order_new_block() {
    fence_time[++block_number % REMEMBERED_BLOCKS] = signal_time = atomic_time = 0;
    release_time[block_number % REMEMBERED_BLOCKS] = 0;
    order_block(EMU_SHARED_MEMORY | EMU_GLOBAL_MEMORY);
}

static void order_fence() { fence_time[block_number % REMEMBERED_BLOCKS] = ++now; }

static void order_signal(unsigned mode) {
    signal_time = now;
    if (!(mode & ATOMIC)) return;
    atomic_time = now;
    release_time[block_number % REMEMBERED_BLOCKS] = fence_time[block_number % REMEMBERED_BLOCKS];
}

// Whether atomics may have handed another block's store over to the running one.
static bool is_handed_over(const Use& write) {
    return atomic_time && write.block && write.block != block_number && !(write.mode & ATOMIC);
}

// That needs a fence before the writer's atomic, and one after the reader's.
static void check_fences(const Use& write, unsigned site) {
    if (release_time[write.block % REMEMBERED_BLOCKS] <= write.time) report("no release", "", write.site);
    if (fence_time[block_number % REMEMBERED_BLOCKS] <= atomic_time) report("no acquire", "", site);
}

[[gnu::noinline]] static bool is_ordered_by_lanes_or_fences(const Use& earlier, Use use, bool shared) {
    const unsigned lane = earlier.thread - emu_warp * emu_warp_size;
    if (earlier.block == block_number && lane < emu_warp_size) {
        if (synchronised.has_met(use.thread, lane, earlier.time)) return true;
        const bool stays_in_place = (earlier.mode | use.mode) & (ATOMIC | VOLATILE) || (shared && launch->in_step);
        if (stays_in_place && in_step.has_met(use.thread, lane, earlier.time)) return true;
    }
    // The other block's atomic may be the very one that told this block to go on, as with a counter that it resets.
    if (earlier.block != block_number && earlier.mode & ATOMIC && earlier.time < signal_time) return true;
    // The other block fenced after the access, and this one has since looked at something that could be its signal.
    return earlier.time < signal_time && (block_number - earlier.block >= REMEMBERED_BLOCKS ||
                                          earlier.time < fence_time[earlier.block % REMEMBERED_BLOCKS]);
}

static inline bool is_ordered(const Use& earlier, const Use& use, bool shared) {
    if (earlier.block != block_number) {
        if (shared || !earlier.block) return true;
        if (!signal_time) return false;
    } else {
        const unsigned fenced = shared ? shared_barrier_time : global_barrier_time;
        // Ports by hand rely on any barrier to keep a store to global memory after another thread's load.
        const bool needs_fence = shared || earlier.mode & WRITES;
        if (earlier.thread == use.thread || earlier.time < (needs_fence ? fenced : barrier_time)) return true;
        if (earlier.time == now) return false;
    }
    return is_ordered_by_lanes_or_fences(earlier, use, shared);
}

}  // namespace core
