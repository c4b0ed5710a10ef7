// The interface between the emulator's core and a dialect: the headers that give one GPU language its built-ins.
//
// A copy of the library runs blocks one after another on one host thread. A block's threads take turns, and a thread
// loses its turn only inside the functions declared here.
//
// What a dialect must know:
// - It defines `emu_entry_N` for the program's Nth kernel, most easily with EMU_ENTRY.
// - Shared memory is `thread_local` (EMU_SHARED). An `extern` one is the launch's dynamic shared memory.
// - Atomics and fences use the `__atomic` built-ins, which is how a watched run tells them from races.
// - In a watched run, pointers to buffers, shared memory and variables are not host addresses. Do not hand them to
//   the C library: give `frexp` and its like a local, and copy.
// - A function made with EMU_OPERATOR replaces an LLVM instruction everywhere outside such functions:
//   `emu_op_srem_i32` is `%` on int, and `emu_op_fptosi_float_i32` converts float to int.
// - Operators, lock step for `volatile`, exact reconvergence, source lines and watched runs need clang.
#pragma once

typedef unsigned long long emu_u64;
struct emu_dim3 {
    unsigned x, y, z;
};

// A dialect may see the positions as types of its own, laid out alike.
#ifndef EMU_INDEX
#define EMU_INDEX emu_dim3
#define EMU_EXTENT emu_dim3
#endif

#pragma GCC visibility push(hidden)
extern "C" {

extern EMU_INDEX emu_thread, emu_block;
extern EMU_EXTENT emu_block_dim, emu_grid_dim;
extern unsigned emu_lane, emu_warp, emu_warp_size, emu_shared_size;

// Waits for every thread of the block that has not exited. Returns how many passed a nonzero predicate.
unsigned emu_barrier(int predicate);

// A barrier after which threads may rely on each other's writes to these memories only. The values are OpenCL's.
enum { EMU_SHARED_MEMORY = 1, EMU_GLOBAL_MEMORY = 2 };
void emu_barrier_for(unsigned memories);

// Waits until every lane in `mask` has exited or called this with the same mask. Returns the lanes that called.
emu_u64 emu_exchange(emu_u64 mask, emu_u64 value);

// Waits for the lanes that a GPU would run together with this one, those that took the same path here, and returns
// them. Paths join again after each branch, loop and call.
emu_u64 emu_exchange_active(emu_u64 value);

// What a lane gave to the exchange that this thread has just left. It is arbitrary for a lane that took no part.
emu_u64 emu_lane_value(unsigned lane);

// The same, for a shuffle that the user wrote. A watched run notes it if the lane took no part.
emu_u64 emu_shuffled_value(unsigned lane);

// Lets other threads run. Call it when an atomic operation changes nothing, as this thread may be spinning.
void emu_yield(void);

// Ends this thread, as returning from the kernel does.
[[noreturn]] void emu_exit(void);

// End the launch: the kernel did something that its language leaves undefined, or an assertion failed.
[[noreturn]] void emu_fail(const char* what);
[[noreturn]] void emu_assert_failed(const char* condition);

// End the launch: a shuffle read a lane that took no part, in a language where the read itself is undefined.
[[noreturn]] void emu_inactive_lane(const char* what);

// End the launch through no fault of the kernel's: the emulator cannot run what it does.
[[noreturn]] void emu_unsupported(const char* what);

// Something undefined that a GPU survives. A watched run reports it, and every run goes on.
void emu_suspect(const char* what);

int emu_printf(const char* format, ...);

// Counts up at each call, and stands in for a GPU's clock.
emu_u64 emu_clock(void);

// Nonzero in a run that measures how rounding errors grow. Then inexact functions add noise, drawn from -1 to 1.
extern unsigned emu_jitter;
double emu_noise(void);

// Sets the processor's rounding to an `emu::Rounding`, and returns what it was.
unsigned emu_set_rounding(unsigned rounding);
}
#pragma GCC visibility pop

#ifdef _WIN32
#define EMU_EXPORT extern "C" __declspec(dllexport)
#else
#define EMU_EXPORT extern "C" __attribute__((visibility("default")))
#endif

#define EMU_SHARED thread_local
#define EMU_ALIGN_SHARED(...) __attribute__((aligned(1024)))
#define EMU_OPERATOR extern "C" inline __attribute__((used, always_inline))

// `arguments[i]` points to the value of the kernel's ith binding; for a buffer, that value is a pointer.
#define EMU_ENTRY(number, ...)                                                                  \
    EMU_EXPORT void emu_entry_##number(void** arguments) { emu::call(__VA_ARGS__, arguments); } \
    EMU_EXPORT emu_u64 emu_parameter_##number(emu_u64 at) { return emu::parameter_size(__VA_ARGS__, at); }

// For a device variable that is a symbol of the program.
#define EMU_VARIABLE(number, ...)                                          \
    EMU_EXPORT void emu_variable_##number(const volatile void** address) { \
        *address = __builtin_addressof(__VA_ARGS__);                       \
    }

namespace emu {

enum Rounding { NEAREST, UP, DOWN, TO_ZERO };

template <unsigned... I> struct Indices {};
template <unsigned N, unsigned... I> struct Count : Count<N - 1, N - 1, I...> {};
template <unsigned... I> struct Count<0, I...> : Indices<I...> {};

// A kernel's reference parameter is passed as a pointer.
template <class T> struct Passed {
    typedef T Type;
    static T&& from(void* argument) { return static_cast<T&&>(*static_cast<T*>(argument)); }
};
template <class T> struct Passed<T&> {
    typedef T* Type;
    static T& from(void* argument) { return **static_cast<T**>(argument); }
};

template <class... Parameters, unsigned... I>
inline void call_with(void (*kernel)(Parameters...), void** arguments, Indices<I...>) {
    kernel(Passed<Parameters>::from(arguments[I])...);
}

template <class... Parameters> inline void call(void (*kernel)(Parameters...), void** arguments) {
    call_with(kernel, arguments, Count<sizeof...(Parameters)>());
}

// 0 after the last. It is called outside a launch, so it must have no branch for the core to hear of.
template <class... Parameters> inline emu_u64 parameter_size(void (*)(Parameters...), emu_u64 at) {
    emu_u64 size = 0, position = 0;
    ((size += (position++ == at) * sizeof(typename Passed<Parameters>::Type)), ...);
    return size;
}

// The bytes of `from` as another type, cut or padded with zeros.
template <class To, class From> inline To bits(const From& from) {
    To to{};
    __builtin_memcpy((void*)&to, (const void*)&from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to;
}

// Replaces `*address` by `change(*address)` atomically, and returns the old value.
template <class T, class Change> inline T atomic_update(T* address, Change change) {
    T old;
    __atomic_load(address, &old, __ATOMIC_RELAXED);
    T updated = change(old);
#ifdef EMU_MANY_CORES  // Other blocks run at the same time.
    while (!__atomic_compare_exchange(address, &old, &updated, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) updated = change(old);
#else
    __atomic_exchange(address, &updated, &old, __ATOMIC_RELAXED);
#endif
    if (bits<emu_u64>(old) == bits<emu_u64>(updated)) emu_yield();
    return old;
}

// Compare and swap. A watched run allows plain reads beside it, since its loops begin with one.
template <class T> inline T atomic_compare_swap(T* address, T expected, T desired) {
    if (!__atomic_compare_exchange(address, &expected, &desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED) ||
        bits<emu_u64>(expected) == bits<emu_u64>(desired))
        emu_yield();
    return expected;
}

}  // namespace emu
