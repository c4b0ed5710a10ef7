// Switching between stacks. The compiler is told that every register is lost, so one switch fits every ABI.
#pragma once

namespace core {

struct Fiber {
    void *stack, *frame, *resume;
};

// `start` must never return.
static Fiber new_fiber(char* stack_top, void (*start)()) {
#if defined(__x86_64__)
    // As after a call, with room for the arguments that Windows lets a function spill above its return address.
    return {stack_top - 56, nullptr, (void*)start};
#else
    return {stack_top - 16, nullptr, (void*)start};
#endif
}

static inline void switch_fiber(Fiber* from, Fiber* to) {
#if defined(__x86_64__)
    asm volatile(
        "leaq 1f(%%rip), %%rax\n"
        "movq %%rsp, 0(%0)\n"
        "movq %%rbp, 8(%0)\n"
        "movq %%rax, 16(%0)\n"
        "movq 0(%1), %%rsp\n"
        "movq 8(%1), %%rbp\n"
        "jmpq *16(%1)\n"
        "1:"
        : "+D"(from), "+S"(to)
        :
        : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0", "xmm1", "xmm2",
          "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
          "memory", "cc");
#elif defined(__aarch64__)
    register Fiber* leaving asm("x0") = from;
    register Fiber* entering asm("x1") = to;
    asm volatile(
        "adr x3, 1f\n"
        "mov x2, sp\n"
        "stp x2, x29, [x0]\n"
        "str x3, [x0, 16]\n"
        "ldp x2, x29, [x1]\n"
        "ldr x16, [x1, 16]\n"
        "mov sp, x2\n"
        "br x16\n"
        "1:"
        : "+r"(leaving), "+r"(entering)
        :
        : "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x16", "x17",
#ifdef __linux__
          "x18",
#endif
          "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "lr", "v0", "v1", "v2", "v3", "v4",
          "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20",
          "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31", "memory", "cc");
#else
#error "the emulator runs on x86-64 and arm64"
#endif
}

}  // namespace core
