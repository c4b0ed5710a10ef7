// The sanitizer: what a watched program calls at each access, branch and signed operation.
//
// Such a program sees each region at a made-up address, half a terabyte from the next. So an access that misses its
// buffer still says which one it meant, and can be sent somewhere harmless.
#pragma once
#include "races.h"

namespace core {

// No likely number has the top byte of these addresses, so one that a kernel stores can be told from data.
constexpr emu_u64 WATCHED = 0x5Eull << 56, REGION_BITS = 40, REGION_MIDDLE = 1ull << 39;

// Regions also differ in the low halves of their addresses, which is all that PTX keeps of one in shared memory.
constexpr emu_u64 LOW_REGION_BITS = 20;

// The stand-in for memory that is not there. It is as large as a thread's stack, so any value fits.
alignas(128) static char nowhere[1 << 20];

enum Sharing : unsigned char { CONTENDED = 1, REPEATED = 2 };

enum Outcome : unsigned char { WAS_FALSE = 1, WAS_TRUE = 2, WAS_TIED = 4, WAS_AT_EDGE = 8, EVERY_OUTCOME = 15 };

// What is known of one place in the user's code.
struct Site {
    unsigned char hits, sharing, outcomes;
    // Repeats are looked for among 64 threads of each block: the group that came first.
    unsigned char group;
    unsigned block;
    emu_u64 threads;
    double left, right;  // The unequal operands of a comparison that came closest.
};
static_assert(sizeof(Site) == 32, "`emulator_child.py` has the layout too");

static inline Site& site_at(unsigned site) { return launch->sites[site]; }

static void note_sharing(Site& site) {
    const emu_u64 thread = 1ull << current->index % 64;
    const unsigned char group = current->index / 64;
    const bool same_group = site.block == block_number && site.group == group;
    if (site.threads && (!same_group || site.threads != thread)) site.sharing |= CONTENDED;
    if (site.block != block_number) site.block = block_number, site.group = group, site.threads = thread;
    else if (same_group && site.threads & thread) site.sharing |= REPEATED;
    else if (same_group) site.threads |= thread;
}

static void start_watching() { page_count = 0; }

static void stop_watching() {
    if (overwrite.word) settle_overwrite();
    for (unsigned i = 0; i < launch->region_count; ++i) forget_uses(launch->regions[i]);
    emu_set_rounding(emu::NEAREST);
}

[[gnu::cold, gnu::noinline]] static void round_at_random() { emu_set_rounding(random_bits() % 2 ? emu::UP : emu::DOWN); }

static inline void step(unsigned site) {
    site_at(site).hits += site_at(site).hits < 255;
    if (overwrite.word) settle_overwrite();
    if (emu_jitter) round_at_random();
    if (++launch->steps > launch->max_steps) {
        emu_call_site = site;
        abandon("endless", "still running when its budget of steps ran out");
    }
}

static void* harmless(emu_u64 size, unsigned mode) {
    if (size > sizeof nowhere) abandon("out-of-bounds", "a copy of more than a megabyte is out of bounds");
    return mode & READS ? __builtin_memset(nowhere, 0, size) : nowhere;
}

static inline void widen(long long& start, long long& stop, long long offset, emu_u64 size) {
    const bool empty = start == stop;
    if (empty || offset < start) start = offset;
    if (empty || offset + (long long)size > stop) stop = offset + size;
}

static inline bool holds(const Region& region, long long offset, emu_u64 size) {
    return offset >= 0 && size <= region.size && (emu_u64)offset <= region.size - size;
}

[[gnu::noinline]]
static void* access_region(int index, long long offset, emu_u64 size, unsigned align, unsigned mode, unsigned site) {
    Region& region = launch->regions[index];
    if (region.kind == SHARED && region.size == 1 && offset) {  // The device library's anchor for 32-bit addresses.
        const long long low = ((long long)index << LOW_REGION_BITS) + offset, meant = low >> LOW_REGION_BITS;
        if (meant != index && (emu_u64)meant < launch->region_count && launch->regions[meant].kind == SHARED)
            return access_region(meant, low - (meant << LOW_REGION_BITS), size, align, mode, site);
    }
    if (mode & READS) widen(region.read_start, region.read_stop, offset, size);
    if (mode & WRITES) widen(region.write_start, region.write_stop, offset, size);
    if (!holds(region, offset, size)) {
        report("out-of-bounds", mode & WRITES ? "writes" : "reads", site, index, offset);
        return harmless(size, mode);
    }
    if (offset & (align - 1))
        report("misaligned", "makes an access that is not aligned to its type", site, index, offset);
    if (region.kind != READ_ONLY) {
        check_use(index, offset, size, mode, site);
    } else if (mode & WRITES) {
        report("undefined", "writes to a constant", site, index, offset);
        return harmless(size, mode);
    }
    return region.base + offset;
}

[[gnu::noinline]]
static void* access_host_address(char* address, emu_u64 size, unsigned align, unsigned mode, unsigned site) {
    if (emu_u64(address - launch->stacks) < stacks_used * launch->stack_size) return address;
    if (address >= launch->values && address + size <= launch->values_end) return address;
    const emu_dim3* const positions[] = {&emu_thread, &emu_block, &emu_block_dim, &emu_grid_dim};
    for (const emu_dim3* position : positions)
        if (emu_u64(address - (const char*)position) < sizeof *position) return address;
    // A string, or a variable whose address another variable was initialized with.
    for (unsigned i = 0; i < launch->region_count; ++i)
        if (emu_u64(address - launch->regions[i].base) < launch->regions[i].size)
            return access_region(i, address - launch->regions[i].base, size, align, mode, site);
    const bool null = (emu_u64)address < REGION_MIDDLE / 16;
    report("undefined", null ? "follows a null pointer" : "follows a pointer to no known memory", site);
    return harmless(size, mode);
}

}  // namespace core

// In all of these, site 0 is a place in the dialect, for which the user's call of it is to blame.

extern "C" void* emu_access(char* address, emu_u64 size, unsigned align, unsigned mode, unsigned site) {
    using namespace core;
    step(site = site ? site : emu_call_site);
    if (site_at(site).sharing != (CONTENDED | REPEATED)) note_sharing(site_at(site));
    if (!size) return nowhere;
    const emu_u64 index = ((emu_u64)address - WATCHED) >> REGION_BITS;
    if (index >= launch->region_count) return access_host_address(address, size, align, mode, site);
    const long long offset = (emu_u64)address % (1ull << REGION_BITS) - REGION_MIDDLE - (index << LOW_REGION_BITS);
    Region& region = launch->regions[index];
    const bool plain = mode == READS && holds(region, offset, size) && !(offset & (align - 1));
    if (!plain || !note_harmless_read(region, offset, size, site))
        return access_region(index, offset, size, align, mode, site);
    widen(region.read_start, region.read_stop, offset, size);
    return region.base + offset;
}

extern "C" void* emu_access_local(char* address, emu_u64 size, char* array, emu_u64 array_size, unsigned site) {
    using namespace core;
    if (size <= array_size && emu_u64(address - array) <= array_size - size) return address;
    report("out-of-bounds", "indexes outside a local array", site ? site : emu_call_site);
    return harmless(size, READS);
}

// What lies beyond a thread's own struct differs from one compiler to the next.
extern "C" void emu_index_member(char* array, emu_u64 index, emu_u64 length, unsigned site) {
    using namespace core;
    if (index >= length && ((emu_u64)array - WATCHED) >> REGION_BITS >= launch->region_count)
        report("stray", "indexes outside an array in a struct", site);
}

extern "C" void emu_reach(unsigned site) { core::step(site ? site : emu_call_site); }

extern "C" void emu_compared(double left, double right, bool holds, double edge, unsigned number) {
    using namespace core;
    Site& site = site_at(number);
    if (site.outcomes == EVERY_OUTCOME) return;
    site.outcomes |= (holds ? WAS_TRUE : WAS_FALSE) | (left == right ? WAS_TIED : 0);
    site.outcomes |= left == right + edge ? WAS_AT_EDGE : 0;
    const double gap = __builtin_fabs(left - right);
    if (gap > 0 && (site.left == site.right || gap < __builtin_fabs(site.left - site.right)))
        site.left = left, site.right = right;
}

extern "C" void emu_fill_unset(void* variable, emu_u64 size) { __builtin_memset(variable, core::garbage(), size); }

extern "C" void emu_read_unset(unsigned site) {
    core::report("uninitialised", "reads a variable before it is set", site);
}

// The volatile copies keep the multiplication between the two changes of mode.
template <typename T>
static T jittered_product(volatile T left, T right) {
    core::round_at_random();
    const volatile T product = left * right;
    core::round_at_random();
    return product;
}

extern "C" float emu_jittered_product_float(float left, float right) { return jittered_product(left, right); }

extern "C" double emu_jittered_product_double(double left, double right) { return jittered_product(left, right); }

extern "C" void emu_fence() { core::order_fence(); }

extern "C" void emu_overflowed(unsigned site) { core::report("overflow", "signed arithmetic overflows", site); }

// C++ leaves this undefined too, and vendors' GPUs give different integers.
extern "C" void emu_converted(int is_nan, unsigned site) {
    if (is_nan) core::report("overflow", "NaN is converted to an integer", site);
}

double emu_noise() { return (long long)core::random_bits() * 0x1p-63; }
