// The emulator's core, linked into every emulated program. `launch.h` is what Python sees of it.
#include "launch.h"

#include "../../runtime/src/emulated_grid.h"
#include "arithmetic.h"
#include "scheduler.h"
#include "sanitizer.h"

namespace core {

static char output[1 << 20];
static size_t output_length;

// Set in a whole program, where several copies of the library share a grid, and kernels print for themselves.
static emu_u64* next_block;

// A write just past the launch's dynamic shared memory changes these bytes.
constexpr unsigned CANARY = 0xC5, CANARY_BYTES = 4096;

static void fill_shared_memory() {
    for (const Global* global = launch->globals; global && global->base; ++global)
        if (global->kind == SHARED) __builtin_memset(global->base, garbage(), global->size);
    __builtin_memset(emu_dynamic_shared, garbage(), emu_shared_size);
}

// Any step that shares no factor with the count visits every block once.
static emu_u64 block_step(emu_u64 count) {
    if (launch->schedule <= 1) return launch->schedule ? count - 1 : 1;
    for (emu_u64 step = random_bits() % count + 1;; ++step) {
        emu_u64 a = step, b = count;
        while (b) {
            emu_u64 rest = a % b;
            a = b, b = rest;
        }
        if (a == 1) return step;
    }
}

// Blocks start in order, as on a GPU, so one may wait for an earlier one.
static void share_grid(emu_dim3 grid) {
    const emu_u64 count = (emu_u64)grid.x * grid.y * grid.z;
    for (emu_u64 index; !stopped && (index = __atomic_fetch_add(next_block, 1, __ATOMIC_RELAXED)) < count;) {
        emu_block = position(index, grid);
        run_block();
    }
}

static void run_grid() {
    const emu_dim3 grid = launch->grid;
    if (next_block) return share_grid(grid);
    const emu_u64 count = launch->block_count ? launch->block_count : (emu_u64)grid.x * grid.y * grid.z;
    const emu_u64 step = block_step(count);
    emu_u64 index = launch->schedule ? step % count : 0;
    for (emu_u64 done = 0; done < count && !stopped; ++done, index = (index + step) % count) {
        emu_block = position(launch->block_count ? launch->blocks[index] : index, grid);
        fill_shared_memory();
        if (launch->sites) order_new_block();
        run_block();
    }
}

}  // namespace core

using namespace core;

EMU_EXPORT void emu_run(Launch* description) {
    launch = description;
    stopped = false;
    output_length = clock_ticks = 0;
    random_state = launch->schedule * 0x10001ull + launch->jitter;
    emu_grid_dim = launch->grid, emu_block_dim = launch->block;
    emu_warp_size = launch->warp_size, emu_shared_size = launch->shared_size;
    emu_jitter = launch->jitter;
    __builtin_memset(emu_dynamic_shared + emu_shared_size, CANARY, CANARY_BYTES);
    arrange_threads();
    if (launch->sites) start_watching();
    run_grid();
    if (launch->sites) stop_watching();
    for (unsigned i = 0; i < CANARY_BYTES && !stopped; ++i)
        if (emu_dynamic_shared[emu_shared_size + i] != CANARY)
            stop("out-of-bounds", "a write past the end of dynamic shared memory");
    output[output_length] = 0;
    launch->output = output, launch->stopped = stopped;
}

EMU_EXPORT void emu_run_grid(emu_grid* grid) {
    static Launch shared;
    shared.entry = grid->entry, shared.arguments = grid->arguments;
    shared.stacks = grid->stacks, shared.stack_size = grid->stack_size;
    shared.grid = emu::bits<emu_dim3>(grid->blocks), shared.block = emu::bits<emu_dim3>(grid->threads);
    shared.warp_size = grid->warp_size, shared.shared_size = grid->shared_size;
    shared.strict_barriers = grid->strict_barriers, shared.finding_count = 0;
    next_block = grid->next_block;
    emu_flush_denormals(grid->flush_denormals);
    emu_run(&shared);
    emu_flush_denormals(0);
    grid->failure = nullptr;
    if (!stopped) return;
    const Finding& last = shared.findings[shared.finding_count - 1];
    grid->failure = last.text, grid->asserted = !__builtin_strcmp(last.kind, "assert");
    __builtin_memcpy(grid->block, &last.block, sizeof last.block);
    __builtin_memcpy(grid->thread, &last.thread, sizeof last.thread);
}

EMU_EXPORT void* emu_dynamic_shared_address() { return emu_dynamic_shared; }

int emu_printf(const char* format, ...) {
    __builtin_va_list arguments;
    __builtin_va_start(arguments, format);
    const size_t room = sizeof output - output_length;
    const int length = next_block ? vprintf(format, arguments) : vsnprintf(output + output_length, room, format, arguments);
    __builtin_va_end(arguments);
    if (!next_block && length > 0 && (size_t)length < room) output_length += length;
    return length;
}

emu_u64 emu_clock() { return clock_ticks += 16; }

void emu_suspect(const char* what) {
    if (launch->sites) report("undefined", what, emu_call_site);
}

void emu_fail(const char* what) { abandon("undefined", what); }

void emu_assert_failed(const char* condition) { abandon("assert", condition); }

extern "C" void __cxa_pure_virtual() { abandon("undefined", "calls a pure virtual function"); }
// The table of a class with a virtual destructor names `operator delete`, whether or not anything is deleted.
extern "C" void sized_delete(void*, unsigned long) asm("_ZdlPvm");
extern "C" void sized_delete(void*, unsigned long) { abandon("undefined", "deletes what `new` did not make"); }
