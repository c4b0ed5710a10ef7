// What the runtime offers beyond CUDA's API, to code that extends or embeds it.
#pragma once
#include <cuda_runtime_api.h>

#include <functional>
#include <string>
#include <vector>

namespace transpile {

// Makes `error` the thread's last error, unless it is cudaSuccess, and returns it.
cudaError_t record_error(cudaError_t error);

// For what CUDA could do and this runtime or device cannot. A program may check no return code, so it is ended.
[[noreturn]] void fail(const std::string& message);
// The handler takes the place of printing and exiting, and must throw.
void set_failure_handler(void (*handler)(const char* message));

// From now on no call returns before the device has done its work.
void make_calls_blocking();

struct DeviceFacts {
    std::string name, description, target;
    bool is_gpu, shares_host_memory;
};

DeviceFacts device_facts();

// The language that the kernels were ported to, or "none". Asking opens no device.
std::string port_target();
// Takes the place of TRANSPILE_DEVICE, until a device is open. An empty name means the best.
void choose_device(const std::string& name);

struct Range {
    void* base;
    size_t size;
};

bool find_allocation(const void* pointer, Range* found);
std::vector<Range> allocations();

// Lets kernels take pointers into memory that is not ours. Each returns the address to use, and calls are counted.
void* register_host_memory(void* pointer, size_t size);
void* register_device_buffer(void* metal_buffer);
void unregister_memory(void* address);

struct Launch {
    struct Argument {
        const void* data;
        size_t size;
    };
    struct Variable {
        const char* name;
        void* address;
        size_t size;
    };

    const char *name, *source;
    dim3 grid, block;
    size_t shared_bytes;
    std::vector<Argument> arguments;
    std::vector<Variable> variables;
    const char* recipe = "";  // JSON with the source's absolute path and the flags that it was built with, if known.
    size_t kernels_in_program = 0;
};

// How many kernels have been launched.
unsigned long launch_count();

// The hook is given each launch, which is made only if it calls `start`.
using LaunchHook = void (*)(const Launch& launch, const std::function<void()>& start);
void set_launch_hook(LaunchHook hook);

// For a hook, which runs when its launch's turn has come. Unlike CUDA's calls, these do not wait for other streams.
bool read_now(void* to, const void* from, size_t bytes);
void finish_now();

using MetalEncoding = std::function<void(void* command_buffer)>;

// Puts our launches and copies in the id<MTLCommandBuffer> of another library, which commits them itself.
// `lend` calls `encode` with that buffer, while it has no open encoder and no other thread can use it.
// `wait` commits it, and returns when it has run.
void set_metal_encoder_source(void (*lend)(MetalEncoding& encode), void (*wait)());

}  // namespace transpile
