// The description of a launch and its results. `transpile.runtimes.emulator_child` declares the same structs.
#pragma once
#include "../emulator.h"

typedef __SIZE_TYPE__ size_t;

extern "C" {
void* calloc(size_t, size_t);
void free(void*);
int vprintf(const char*, __builtin_va_list);
int vsnprintf(char*, size_t, const char*, __builtin_va_list);
}

#pragma GCC visibility push(hidden)
extern "C" {
emu_dim3 emu_thread, emu_block, emu_block_dim, emu_grid_dim;
unsigned emu_lane, emu_warp, emu_warp_size, emu_shared_size, emu_jitter;

// The place in the user's code that last called into a dialect. Instrumented programs keep it up to date.
unsigned emu_call_site;

alignas(1024) unsigned char emu_dynamic_shared[256 << 10];
}
#pragma GCC visibility pop

namespace core {

enum RegionKind : emu_u64 { BUFFER, SHARED, VARIABLE, READ_ONLY };

// A variable of the program. Its table ends with a null base.
struct Global {
    char* base;
    emu_u64 size;
    RegionKind kind;
};

// Memory that a watched run tracks, and the byte ranges in it, or outside it, that were read and written.
struct Region {
    char* base;
    emu_u64 size;
    RegionKind kind;
    long long read_start, read_stop, write_start, write_stop;
    struct Cell** pages;
};

struct Finding {
    const char *kind, *text;
    long long offset;
    int region;
    unsigned site, other_site;
    emu_dim3 block, thread;
};

constexpr unsigned MAX_FINDINGS = 64;

struct Launch {
    void (*entry)(void**);
    void** arguments;
    const char *values, *values_end;  // Where the arguments and their table lie.
    char* stacks;
    emu_u64 stack_size;
    const Global* globals;
    const emu_u64* blocks;  // Unless their count is 0, the only ones to run.
    emu_u64 block_count;
    emu_dim3 grid, block;
    unsigned warp_size, shared_size, strict_barriers, schedule, in_step, jitter;

    // For a watched run, whose `sites` is not null: region 0 is dynamic shared memory, then come globals and buffers.
    unsigned region_count;
    Region* regions;
    struct Site* sites;
    emu_u64 max_steps;

    emu_u64 steps, stopped;
    const char* output;
    unsigned finding_count;
    Finding findings[MAX_FINDINGS];
};

static Launch* launch;
static bool stopped;
static emu_u64 clock_ticks, random_state;

// SplitMix64.
static emu_u64 random_bits() {
    emu_u64 bits = random_state += 0x9E3779B97F4A7C15ull;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ull;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBull;
    return bits ^ bits >> 31;
}

// The byte that stands for a value that the language leaves unspecified. As a float it is 0, huge, 0.75 or NaN.
static unsigned char garbage() {
    const unsigned char kinds[] = {0, 0x5A, 0x3F, 0xFF};
    return launch->schedule < sizeof kinds ? kinds[launch->schedule] : kinds[1];
}

// Keeps the first finding of each kind at each site. The last place is kept free for the one that stops the run.
static Finding* report(const char* kind, const char* text, unsigned site, int region = -1, long long offset = 0) {
    static Finding ignored;
    for (unsigned i = 0; i < launch->finding_count && !stopped; ++i) {
        const Finding& earlier = launch->findings[i];
        if (earlier.site == site && earlier.kind == kind && earlier.region == region) return &ignored;
    }
    if (launch->finding_count >= MAX_FINDINGS - !stopped) return &ignored;
    return &(launch->findings[launch->finding_count++] = {kind, text, offset, region, site, 0, emu_block, emu_thread});
}

static void stop(const char* kind, const char* text) {
    stopped = true;
    report(kind, text, emu_call_site);
}

}  // namespace core
