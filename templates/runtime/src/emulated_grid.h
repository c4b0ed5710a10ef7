// How the runtime of a whole program asks a copy of an emulated library to run blocks. Both sides include this.
#pragma once

struct emu_grid {
    void (*entry)(void**);
    void** arguments;
    char* stacks;
    unsigned long long stack_size;
    unsigned blocks[3], threads[3];
    unsigned warp_size, shared_size, strict_barriers, flush_denormals;
    unsigned long long* next_block;  // Shared with the other copies of the library that run this grid.

    // Results. `failure` is null unless a thread stopped the launch.
    const char* failure;
    unsigned asserted, block[3], thread[3];
};
