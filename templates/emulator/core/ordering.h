// Which earlier accesses are ordered before what a thread does now. Doubt counts as ordered, so that a reported
// race is a real one.
#pragma once
#include "launch.h"

namespace core {

constexpr unsigned MAX_THREADS = 1024, MAX_WARPS = MAX_THREADS / 32, REMEMBERED_BLOCKS = 1 << 16;

// Counts synchronisations. An access is stamped with it, and each of the times below is of the latest such event.
static unsigned now;
static unsigned block_number;  // From 1, in the order run.
static unsigned barrier_time, warp_time[MAX_WARPS], lanes_time[MAX_THREADS][64];
static unsigned fence_time[REMEMBERED_BLOCKS];
static unsigned signal_time;  // An atomic or volatile access by the running block.

static void order_new_block() {
    fence_time[++block_number % REMEMBERED_BLOCKS] = signal_time = 0;
    barrier_time = ++now;
}

static void order_block() { barrier_time = ++now; }

static void order_lanes(unsigned warp, emu_u64 group, emu_u64 live) {
    ++now;
    if (group == live) {
        warp_time[warp] = now;
        return;
    }
    for (unsigned lane = 0; lane < emu_warp_size; ++lane)
        for (unsigned other = 0; other < emu_warp_size && group >> lane & 1; ++other)
            if (group >> other & 1 || !(live >> other & 1)) lanes_time[warp * emu_warp_size + lane][other] = now;
}

static void order_fence() { fence_time[block_number % REMEMBERED_BLOCKS] = ++now; }

static void order_signal() { signal_time = now; }

static inline bool is_ordered(unsigned block, unsigned thread, unsigned time, unsigned running) {
    if (block == block_number) {
        if (thread == running || time < barrier_time) return true;
        const unsigned lane = thread - emu_warp * emu_warp_size;
        if (lane < emu_warp_size && (time < warp_time[emu_warp] || time < lanes_time[running][lane])) return true;
    }
    // The other block fenced after the access, and this one has since looked at something that could be its signal.
    const bool fenced = block_number - block >= REMEMBERED_BLOCKS || time < fence_time[block % REMEMBERED_BLOCKS];
    return fenced && time < signal_time;
}

}  // namespace core
