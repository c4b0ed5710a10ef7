// What OpenCL, Metal and the emulator each add to the runtime: allocate, copy, build and launch.
#pragma once
#include <cuda_runtime_api.h>

#include <cstdint>
#include <future>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "manifest.h"

namespace transpile {

// A call fails as it would under CUDA.
struct ApiError {
    cudaError_t code;
};

// The device failed while it ran a kernel. Every later call returns `code`.
struct DeviceFault {
    cudaError_t code;
    std::string message;
    // The driver does not say that the kernel itself gave up, so it may have run under CUDA, and the program ends.
    bool is_fatal = false;
};

// CUDA could do this and we cannot, so the program ends.
struct Unsupported {
    std::string message;
};

// While a thread has one it may be in a driver, which driver_state.cpp keeps from the program's `rand`.
struct DriverScope {
    static inline thread_local unsigned depth;
    DriverScope() { ++depth; }
    ~DriverScope() { --depth; }
};

struct Memory {
    uintptr_t address = 0;  // As kernels see it. It is 0 if the allocation failed.
    char* host = nullptr;   // As the host sees it, if it can.
    size_t size = 0;
    void* handle = nullptr;
};

struct Argument {
    const Binding* binding;
    const void* data;      // A value's bytes.
    size_t size;           // Of those, or of dynamic shared memory.
    const Memory* memory;  // What a pointer points into, if anything.
    uintptr_t address;     // A pointer's value on the device.
};

struct Dispatch {
    dim3 grid, block;
    size_t shared_bytes;
    std::vector<Argument> arguments;     // One for each binding.
    std::vector<const Memory*> reached;  // What the kernel may reach other than through those.
};

// A kernel that is ready to run.
struct Function {
    size_t max_threads = 0, static_shared_bytes = 0;
    virtual ~Function() = default;
    virtual void launch(const Dispatch& dispatch) = 0;
};

struct Program {
    virtual ~Program() = default;
    virtual std::unique_ptr<Function> function(const KernelInfo& kernel) = 0;
    // Where a variable is, if the code holds it and does not take it as an argument.
    virtual Memory symbol(const VariableInfo&) { return {}; }
};

// It has one queue, which runs everything in order.
struct Device {
    std::string name, description;
    bool is_gpu = false;
    bool shares_host_memory = false;  // It can allocate memory that the host may use at any time.
    bool has_addresses = true;        // Pointers that are stored in its memory work.
    bool holds_symbols = false;       // Its programs may hold their variables themselves.
    size_t memory_bytes = 0, shared_bytes = 0, max_threads = 0, cache_bytes = 0;
    unsigned units = 1, megahertz = 1000;

    virtual ~Device() = default;
    virtual Memory allocate(size_t size, bool for_host) = 0;
    // Makes memory of the host's, or a buffer of another library's, usable without a copy, where that is possible.
    virtual Memory adopt_host(void*, size_t) { return {}; }
    virtual Memory adopt_buffer(void*) { return {}; }
    virtual void release(const Memory& memory) = 0;
    // Memory of the host's that is quick to copy, if the device has such. If kernels can reach it too, it has one address for both.
    virtual Memory allocate_pinned(size_t) { return {}; }
    virtual void release_pinned(const Memory&) {}
    // Copies such memory that kernels can reach to the device's own, or back, and never touches it on the host.
    virtual void move_pinned(const Memory& /* pinned */, const Memory& /* own */, size_t /* size */, bool /* to_device */) {}

    // `write` returns once `from` may change, and `read` once the data has come. The defaults go through `host`.
    virtual void write(const Memory& to, size_t offset, const void* from, size_t size);
    virtual void read(void* to, const Memory& from, size_t offset, size_t size);
    virtual void copy(const Memory& to, size_t to_offset, const Memory& from, size_t from_offset, size_t size);
    virtual void fill(const Memory& to, size_t offset, unsigned char value, size_t size);

    virtual std::unique_ptr<Program> build(const Manifest& manifest) = 0;
    virtual void finish() = 0;
    // Waits for the queue, and does now what would wait for a kernel that polls.
    virtual void prepare_to_set_aside() { finish(); }
    // Later work no longer waits for what is in the queue. Gives the wait for that, unless the device has waited already.
    virtual std::future<void> set_aside() { return finish(), std::future<void>(); }
};

// Each gives the device called `name`, or with an empty name its best, or else nothing.
std::unique_ptr<Device> open_opencl(const std::string& name, bool one_queue);
std::unique_ptr<Device> open_metal(const std::string& name);
std::unique_ptr<Device> open_emulator(const std::string& name, const Manifest& manifest);

// What the transpile that built the program makes of `subject`. The answer is cached under the manifest's digest and the task.
std::string ask_transpile(const Manifest& manifest, const std::string& task, const std::string& subject);

// The same kernel, which gets variants that are built for its launches once it is hot.
std::unique_ptr<Function> specializing(std::unique_ptr<Function> plain, Device& device, const Manifest& manifest, const KernelInfo& kernel);

// Throws if the block needs more threads or shared memory than the device has for this kernel.
void require_room(const Device& device, const Function& function, const KernelInfo& kernel, const Dispatch& dispatch);

DeviceFault assertion_failure(const std::string& place, dim3 block, dim3 thread, const std::string& condition);
DeviceFault trap(const std::string& place, dim3 block, dim3 thread);

// How long to wait for a device that may hang.
double timeout_seconds(double usual);

inline size_t round_up(size_t size, size_t step) { return (size + step - 1) / step * step; }
inline size_t volume(dim3 size) { return size_t(size.x) * size.y * size.z; }

}  // namespace transpile
