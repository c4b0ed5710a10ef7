// Runs the threads of one block.
//
// A warp runs in rounds: each lane that can run does so until it waits, and only then are waiting lanes released.
// Threads that never wait run one after another on one fiber, with no switch between them.
#pragma once
#include "fiber.h"
#include "launch.h"
#include "ordering.h"

namespace core {

enum State : unsigned char { NEW, READY, AT_BARRIER, AT_EXCHANGE, AT_JOIN, AT_LOOP_END, YIELDED, DONE };

struct Thread {
    Fiber fiber;
    emu_dim3 position;
    unsigned short index, warp, lane, turn;
    unsigned call_site, idle_atomics, woken_at;
    emu_u64 key;  // The mask of an exchange, or the rank of a join.
    emu_u64 offer, partners;
    bool only_keeps_step;
};

struct Warp {
    emu_u64 values[64];
    unsigned spins, volatile_accesses;  // Since every waiting lane was last released.
};

// A warp hands over after this many rounds, in case it is waiting for another.
constexpr unsigned ROUNDS_PER_TURN = 256;
// How much spinning the other lanes of a warp sit through before they go on alone, as they may since Volta.
constexpr unsigned IDLE_ATOMICS_PER_YIELD = 64, MAX_SPINS = 64, MAX_VOLATILE_ACCESSES = 1 << 18;

static Thread threads[MAX_THREADS];
static State states[MAX_THREADS];
static Warp warps[MAX_WARPS];
static unsigned short turns[MAX_THREADS], warp_turns[MAX_WARPS];  // The order to run in. A warp's lanes are adjacent.
static unsigned thread_count, warp_count, live_count, stacks_used;
static unsigned barrier_count, barrier_votes, barrier_result, barrier_memories;
static bool any_waited, any_at_loop_end;
static Thread* current;
static Fiber scheduler;

static emu_dim3 position(emu_u64 index, emu_dim3 size) {
    return {unsigned(index % size.x), unsigned(index / size.x % size.y), unsigned(index / size.x / size.y)};
}

static unsigned lane_count(unsigned warp) {
    const unsigned rest = thread_count - warp * emu_warp_size;
    return rest < emu_warp_size ? rest : emu_warp_size;
}

static void arrange(unsigned short* order, unsigned first, unsigned count) {
    for (unsigned i = 0; i < count; ++i) {
        const unsigned place = launch->schedule == 0 ? i : launch->schedule == 1 ? 0 : random_bits() % (i + 1);
        for (unsigned later = i; later > place; --later) order[later] = order[later - 1];
        order[place] = first + i;
    }
}

static void arrange_threads() {
    thread_count = emu_block_dim.x * emu_block_dim.y * emu_block_dim.z;
    warp_count = (thread_count + emu_warp_size - 1) / emu_warp_size;
    arrange(warp_turns, 0, warp_count);
    for (unsigned i = 0, turn = 0; i < warp_count; turn += lane_count(warp_turns[i++]))
        arrange(turns + turn, warp_turns[i] * emu_warp_size, lane_count(warp_turns[i]));
    for (unsigned turn = 0; turn < thread_count; ++turn) {
        Thread& thread = threads[turns[turn]] = Thread{};
        thread.index = turns[turn], thread.turn = turn;
        thread.position = position(thread.index, emu_block_dim);
        thread.warp = thread.index / emu_warp_size, thread.lane = thread.index % emu_warp_size;
    }
}

static inline void enter(Thread* thread) {
    current = thread;
    emu_thread = thread->position, emu_lane = thread->lane, emu_warp = thread->warp;
    emu_call_site = thread->call_site;
}

static void wait(State state) {
    any_waited = true;
    states[current->index] = state;
    current->call_site = emu_call_site;
    switch_fiber(&current->fiber, &scheduler);
    current->woken_at = now;
}

[[noreturn, gnu::noinline]] static void abandon(const char* kind, const char* text) {
    stop(kind, text);
    wait(DONE);
    __builtin_unreachable();
}

static void run_threads() {
    for (;;) {
        launch->entry(launch->arguments);
        --live_count;
        if (any_waited || current->turn + 1u == thread_count) wait(DONE);
        states[current->index] = DONE;
        enter(&threads[turns[current->turn + 1]]);
    }
}

static void resume(Thread* thread) {
    if (states[thread->index] == NEW) {
        // Staggered, or the tops of all stacks would compete for the same cache lines.
        ++stacks_used;
        char* top = launch->stacks + stacks_used * launch->stack_size - stacks_used % 64 * 320;
        thread->fiber = new_fiber(top, run_threads);
    }
    enter(thread);
    switch_fiber(&scheduler, &thread->fiber);
}

#define FOR_EACH_LANE(lane, mask) \
    for (emu_u64 rest_ = (mask), lane; rest_ && (lane = __builtin_ctzll(rest_), true); rest_ &= rest_ - 1)

static emu_u64 lanes_with_key(const Thread* lanes, emu_u64 among, emu_u64 key) {
    emu_u64 found = 0;
    FOR_EACH_LANE(lane, among) found |= emu_u64(lanes[lane].key == key) << lane;
    return found;
}

static void release(unsigned warp, emu_u64 group, emu_u64 live) {
    FOR_EACH_LANE(lane, group) {
        Thread& thread = threads[warp * emu_warp_size + lane];
        warps[warp].values[lane] = thread.offer;
        thread.partners = group;
        states[thread.index] = READY;
    }
    if (!launch->sites) return;
    const Thread& first = threads[warp * emu_warp_size + __builtin_ctzll(group)];
    (first.only_keeps_step ? in_step : synchronised).note(warp, group, live);
}

// Lanes at the join of lowest rank are the ones that the others, further on in the program, are waiting for.
static emu_u64 first_join(const Thread* lanes, emu_u64 joining) {
    emu_u64 rank = ~0ull;
    FOR_EACH_LANE(lane, joining) rank = lanes[lane].key < rank ? lanes[lane].key : rank;
    return lanes_with_key(lanes, joining, rank);
}

// Returns whether any lane can run again.
static bool release_lanes(unsigned index) {
    const unsigned first = index * emu_warp_size;
    const Thread* lanes = threads + first;
    Warp& warp = warps[index];
    emu_u64 in[DONE + 1] = {};
    for (unsigned lane = 0, count = lane_count(index); lane < count; ++lane) in[states[first + lane]] |= 1ull << lane;
    const emu_u64 live = in[AT_BARRIER] | in[AT_EXCHANGE] | in[AT_JOIN] | in[AT_LOOP_END] | in[YIELDED];

    bool exchanged = false;
    for (emu_u64 rest = in[AT_EXCHANGE], group; rest; rest &= ~group) {
        const emu_u64 mask = lanes[__builtin_ctzll(rest)].key;
        group = lanes_with_key(lanes, rest, mask);
        if (!(mask & live & ~group)) release(index, group, live), exchanged = true;
    }
    FOR_EACH_LANE(lane, in[YIELDED]) states[first + lane] = READY;
    warp.spins = in[YIELDED] ? warp.spins + 1 : 0;
    if (exchanged || (warp.spins && warp.spins < MAX_SPINS)) return true;

    for (emu_u64 rest = in[AT_JOIN], group; rest; rest &= ~group) {
        release(index, group = first_join(lanes, rest), live);
        if (group == in[AT_JOIN]) warp.volatile_accesses = 0;
        if (warp.volatile_accesses < MAX_VOLATILE_ACCESSES) break;
    }
    return in[AT_JOIN] | in[YIELDED];
}

// Returns whether the warp could go on without the others.
static bool run_warp(unsigned warp, const unsigned short* order) {
    for (unsigned round = 0; round < ROUNDS_PER_TURN; ++round) {
        for (unsigned i = 0, count = lane_count(warp); i < count && !stopped; ++i)
            if (states[order[i]] <= READY) resume(&threads[order[i]]);
        if (stopped || !live_count || !release_lanes(warp)) return false;
    }
    return true;
}

static Thread* first_thread(State state) {
    for (unsigned i = 0; i < thread_count; ++i)
        if (states[i] == state) return &threads[i];
    return nullptr;
}

static void check_barrier() {
    enter(first_thread(AT_BARRIER));
    if (launch->strict_barriers && live_count < thread_count)
        return stop("divergence", "some threads of the block exited without reaching this barrier");
    for (unsigned i = 0; i < thread_count; ++i) {
        if (states[i] != AT_BARRIER || threads[i].call_site == emu_call_site) continue;
        const char* text = "threads of one block wait at different barriers";
        stopped = launch->strict_barriers;
        report("divergence", text, emu_call_site)->other_site = threads[i].call_site;
        return;
    }
}

static void release_barrier() {
    if (launch->strict_barriers || launch->sites) check_barrier();
    if (launch->sites) order_block(barrier_memories);
    for (unsigned i = 0; i < thread_count; ++i) states[i] = states[i] == AT_BARRIER ? READY : states[i];
    barrier_result = barrier_votes;
    barrier_count = barrier_votes = 0;
}

static void run_block() {
    __builtin_memset(states, NEW, thread_count);
    for (unsigned i = 0; i < warp_count; ++i) warps[i].spins = warps[i].volatile_accesses = 0;
    live_count = thread_count;
    barrier_count = barrier_votes = stacks_used = 0;
    any_waited = any_at_loop_end = false;
    for (;;) {
        bool busy = false;
        for (unsigned i = 0, turn = 0; i < warp_count && live_count; turn += lane_count(warp_turns[i++]))
            busy |= run_warp(warp_turns[i], turns + turn);
        if (stopped || !live_count) return;
        if (any_at_loop_end) {
            for (unsigned i = 0; i < thread_count; ++i) states[i] = states[i] == AT_LOOP_END ? READY : states[i];
            any_at_loop_end = false, busy = true;
        }
        if (busy) continue;
        if (barrier_count < live_count) {
            enter(first_thread(AT_EXCHANGE));
            return stop("divergence", "deadlock: a warp operation waits for lanes in its mask that never come to it");
        }
        release_barrier();
    }
}

static emu_u64 meet(State state, emu_u64 key, emu_u64 value, bool only_keeps_step = false) {
    current->key = key, current->offer = value, current->only_keeps_step = only_keeps_step;
    wait(state);
    return current->partners;
}

}  // namespace core

void emu_barrier_for(unsigned memories) {
    ++core::barrier_count;
    core::barrier_memories = memories;
    core::wait(core::AT_BARRIER);
}

unsigned emu_barrier(int predicate) {
    core::barrier_votes += predicate != 0;
    emu_barrier_for(EMU_SHARED_MEMORY | EMU_GLOBAL_MEMORY);
    return core::barrier_result;
}

emu_u64 emu_exchange(emu_u64 mask, emu_u64 value) {
    if (!(mask >> emu_lane & 1)) emu_suspect("a warp operation's mask leaves out the lane that calls it");
    return core::meet(core::AT_EXCHANGE, mask, value);
}

// Instrumented programs call `emu_join` instead. Addresses follow the program's order well enough for the rest.
emu_u64 emu_exchange_active(emu_u64 value) {
    return core::meet(core::AT_JOIN, (emu_u64)__builtin_return_address(0), value);
}

extern "C" emu_u64 emu_join(emu_u64 rank, emu_u64 value) { return core::meet(core::AT_JOIN, rank, value); }

extern "C" void emu_keep_step(emu_u64 rank) { core::meet(core::AT_JOIN, rank, 0, true); }

extern "C" void emu_keep_step_at_volatile(emu_u64 rank) {
    ++core::warps[emu_warp].volatile_accesses;
    emu_keep_step(rank);
}

// Lets the other threads catch up. The other schedules are meant to expose races.
extern "C" void emu_end_iteration() {
    if (core::launch->schedule) return;
    core::any_at_loop_end = true;
    core::wait(core::AT_LOOP_END);
}

emu_u64 emu_lane_value(unsigned lane) {
    const bool present = lane < 64 && core::current->partners >> lane & 1;
    return present ? core::warps[emu_warp].values[lane] : core::garbage() * 0x0101010101010101ull;
}

emu_u64 emu_shuffled_value(unsigned lane) {
    if (core::launch->sites && !(core::current->partners >> lane & 1)) core::report("absent", "", 0);
    return emu_lane_value(lane);
}

void emu_exit() {
    --core::live_count;
    core::wait(core::DONE);
    __builtin_unreachable();
}

void emu_inactive_lane(const char* what) { core::abandon("inactive-lane", what); }

void emu_unsupported(const char* what) { core::abandon("unsupported", what); }

void emu_yield() {
    if (++core::current->idle_atomics % core::IDLE_ATOMICS_PER_YIELD == 0) core::wait(core::YIELDED);
}
