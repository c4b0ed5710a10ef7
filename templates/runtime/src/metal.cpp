// Apple's GPUs. Metal is called through the Objective-C runtime, so any C++ compiler builds this with no SDK.
//
// Written from Metal's documentation and tested against a mock of its API. It has not been run on a Mac.
#include <dlfcn.h>
#include <transpile/runtime.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <set>

#include "state.h"

namespace transpile {
namespace metal {

using Id = void*;

struct Size {
    size_t width, height, depth;
};

constexpr size_t STORAGE_SHARED = 0, USAGE_READ_WRITE = 3, STATUS_COMPLETED = 4, VERSION_3_2 = 3 << 16 | 2;
constexpr long MATH_SAFE = 0, FUNCTIONS_PRECISE = 1;
constexpr double SPIN_SECONDS = 1e-3, TIMEOUT_SECONDS = 600;
constexpr size_t MAX_INLINE_BYTES = 4096, GRANULE = 16, SIMD_WIDTH = 32, LAUNCHES_PER_COMMIT = 64;
// On macOS a blit takes whole words, and one of 4 GiB does nothing and reports no error.
constexpr size_t BLIT_WORD = 4, MAX_BLIT_BYTES = size_t(1) << 31;

static void* message_sender;
static Id (*class_named)(const char*), (*selector_named)(const char*), (*all_devices)(), (*push_pool)();
static void (*pop_pool)(Id);
static void (*with_foreign_commands)(MetalEncoding&);
static void (*wait_for_foreign)();

template <class Result = Id, class... Arguments> Result send(Id receiver, const char* selector, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Id, Id, Arguments...)>(message_sender)(receiver, selector_named(selector), arguments...);
}

struct Pool {
    Id token = push_pool();
    ~Pool() { pop_pool(token); }
};

static Id string_of(const char* text) { return send(class_named("NSString"), "stringWithUTF8String:", text); }
static std::string text_of(Id string) { return string ? send<const char*>(string, "UTF8String") : ""; }
static std::string describe(Id error) { return text_of(send(error, "localizedDescription")); }

// The libraries are found by name where they are already loaded, which is how a test puts its mock in their place.
static bool load() {
    dlopen("/System/Library/Frameworks/Metal.framework/Metal", RTLD_LAZY | RTLD_GLOBAL);
    const auto find = [](auto& pointer, const char* name) {
        return (pointer = reinterpret_cast<std::remove_reference_t<decltype(pointer)>>(dlsym(RTLD_DEFAULT, name))) != nullptr;
    };
    return find(all_devices, "MTLCopyAllDevices") && find(message_sender, "objc_msgSend") && find(class_named, "objc_getClass") &&
           find(selector_named, "sel_registerName") && find(push_pool, "objc_autoreleasePoolPush") && find(pop_pool, "objc_autoreleasePoolPop");
}

class Gpu : public Device {
public:
    Gpu(Id device, const std::string& called) : handle(send(device, "retain")), queue(send(device, "newCommandQueue")) {
        name = called, description = text_of(send(handle, "name")) + " (Metal)";
        is_gpu = shares_host_memory = true;
        memory_bytes = send<uint64_t>(handle, "recommendedMaxWorkingSetSize");
        shared_bytes = send<size_t>(handle, "maxThreadgroupMemoryLength");
        max_threads = 1024, units = 16;  // Metal does not tell the number of cores.
    }

    Memory allocate(size_t size, bool) override {
        if (size > send<size_t>(handle, "maxBufferLength")) return {};
        return memory_of(send(handle, "newBufferWithLength:options:", size, STORAGE_SHARED));
    }

    // Metal takes whole pages only.
    Memory adopt_host(void* pointer, size_t size) override {
        if ((uintptr_t(pointer) | size) % getpagesize()) return {};
        return memory_of(send(handle, "newBufferWithBytesNoCopy:length:options:deallocator:", pointer, size, STORAGE_SHARED, Id{}));
    }

    Memory adopt_buffer(void* buffer) override { return memory_of(send(buffer, "retain")); }

    void release(const Memory& memory) override {
        resident.erase(memory.handle);
        send<void>(memory.handle, "release");
    }

    void write(const Memory& to, size_t offset, const void* from, size_t size) override {
        on_host(to, offset, size, true, [&](char* bytes) { memmove(bytes, from, size); });
    }

    void read(void* to, const Memory& from, size_t offset, size_t size) override {
        on_host(from, offset, size, false, [&](char* bytes) { memmove(to, bytes, size); });
    }

    // Where a blit can do them, these two stay in the queue's order without waiting for it.
    void copy(const Memory& to, size_t to_offset, const Memory& from, size_t from_offset, size_t size) override {
        if (to.handle != from.handle && (to_offset | from_offset | size) % BLIT_WORD == 0) return blit_copy(to, to_offset, from, from_offset, size);
        on_host(from, from_offset, size, false, [&](char* bytes) { write(to, to_offset, bytes, size); });
    }

    void fill(const Memory& to, size_t offset, unsigned char value, size_t size) override {
        struct Range {
            size_t location, length;
        };
        if ((offset | size) % BLIT_WORD) return on_host(to, offset, size, true, [&](char* bytes) { memset(bytes, value, size); });
        blit(size, [&](Id blitter, size_t done, size_t part) {
            send<void>(blitter, "fillBuffer:range:value:", to.handle, Range{offset + done, part}, value);
        });
    }

    void finish() override {
        const Pool pool;
        if (with_foreign_commands) wait_for_foreign();
        commit();
        reap(0);
    }

    std::unique_ptr<Program> build(const Manifest& manifest) override;

    // Calls `body`, which must not throw, with an encoder that runs its dispatches one after another.
    template <class Body> void compute(Body body) {
        encode([&] {
            if (!encoder) encoder = send(send(commands, "computeCommandEncoder"), "retain");
            body(encoder);
        });
        if (with_foreign_commands) return;
        // Launches gather in one command buffer only while the GPU has others to work on.
        reap(MAX_IN_FLIGHT);
        if (++uncommitted == LAUNCHES_PER_COMMIT || committed.size() < 2) commit();
    }

    // Metal must be told of each buffer that a kernel reaches by its address alone.
    void make_resident(Id buffer) {
        if (resident.insert(buffer).second) send<void>(encoder, "useResource:usage:", buffer, USAGE_READ_WRITE);
    }

    Id handle;

private:
    static constexpr size_t MAX_IN_FLIGHT = 16;

    static Memory memory_of(Id buffer) {
        if (!buffer) return {};
        char* const host = send<size_t>(buffer, "storageMode") == STORAGE_SHARED ? send<char*>(buffer, "contents") : nullptr;
        return {send<uint64_t>(buffer, "gpuAddress"), host, send<size_t>(buffer, "length"), buffer};
    }

    // Calls `use` with a range's bytes once the GPU has finished. Those of a private buffer, as PyTorch's may be, are a copy.
    template <class Use> void on_host(const Memory& memory, size_t offset, size_t size, bool changes, Use use) {
        if (!size) return;
        if (memory.host) return finish(), use(memory.host + offset);
        const size_t skipped = offset % BLIT_WORD, length = round_up(skipped + size, BLIT_WORD);
        const Memory staging = allocate(length, true);
        if (!staging.handle) throw ApiError{cudaErrorMemoryAllocation};
        const Pool pool;
        send(staging.handle, "autorelease");
        blit_copy(staging, 0, memory, offset - skipped, length);
        finish();
        use(staging.host + skipped);
        if (changes) blit_copy(memory, offset - skipped, staging, 0, length);
    }

    // Calls `body` while `commands` may be added to. Another library's buffer is only lent for that long.
    template <class Body> void encode(Body body) {
        const Pool pool;
        if (!with_foreign_commands) {
            if (!commands) commands = send(send(queue, "commandBuffer"), "retain");
            return body();
        }
        MetalEncoding on_loan = [&](Id lent) {
            commands = lent;
            body();
            end_encoding();
            commands = nullptr;
        };
        with_foreign_commands(on_loan);
    }

    template <class Part> void blit(size_t size, Part part) {
        encode([&] {
            end_encoding();
            Id blitter = send(commands, "blitCommandEncoder");
            for (size_t done = 0; done < size; done += MAX_BLIT_BYTES) part(blitter, done, std::min(size - done, MAX_BLIT_BYTES));
            send<void>(blitter, "endEncoding");
        });
    }

    void blit_copy(const Memory& to, size_t to_offset, const Memory& from, size_t from_offset, size_t size) {
        blit(size, [&](Id blitter, size_t done, size_t part) {
            send<void>(blitter, "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", from.handle, from_offset + done, to.handle,
                       to_offset + done, part);
        });
    }

    void end_encoding() {
        if (!encoder) return;
        send<void>(encoder, "endEncoding");
        send<void>(std::exchange(encoder, nullptr), "release");
        resident.clear();
    }

    void commit() {
        end_encoding();
        uncommitted = 0;
        if (!commands) return;
        send<void>(commands, "commit");
        committed.push_back(std::exchange(commands, nullptr));
    }

    static bool has_ended(Id buffer) { return send<size_t>(buffer, "status") >= STATUS_COMPLETED; }

    // `waitUntilCompleted` has no limit, and a GPU that hangs would hold the program for ever.
    void wait_for(Id buffer) const {
        static const double limit = timeout_seconds(TIMEOUT_SECONDS);
        const double started = seconds_now();
        for (double waited = 0; !has_ended(buffer); waited = seconds_now() - started) {
            if (waited > limit)
                throw DeviceFault{cudaErrorLaunchTimeout, description + " did not finish in time; TRANSPILE_TIMEOUT sets the seconds", true};
            if (waited > SPIN_SECONDS) usleep(useconds_t(std::min(waited * 1e4, 1e3)));
        }
    }

    // Releases the command buffers that have ended, and waits until no more than `left` have not.
    void reap(size_t left) {
        while (committed.size() > left || (!committed.empty() && has_ended(committed.front()))) {
            Id oldest = committed.front();
            committed.erase(committed.begin());
            wait_for(oldest);
            const bool failed = send<size_t>(oldest, "status") != STATUS_COMPLETED;
            const std::string reason = failed ? describe(send(oldest, "error")) : "";
            send<void>(oldest, "release");
            if (failed) throw DeviceFault{cudaErrorLaunchFailure, description + " failed: " + reason, true};
        }
    }

    Id queue, commands = nullptr, encoder = nullptr;
    std::vector<Id> committed;
    std::set<Id> resident;
    size_t uncommitted = 0;
};

class Pipeline : public Function {
public:
    Pipeline(Gpu& owner, const Manifest& manifest, const KernelInfo& launched, Id library) : gpu(owner), info(launched) {
        const Pool pool;
        if (!(function = send(library, "newFunctionWithName:", string_of(info.entry.c_str()))))
            throw Unsupported{"the port of " + manifest.source + " has no kernel `" + info.entry + "`"};
        make(0);
        const size_t width = send<size_t>(pipeline, "threadExecutionWidth");
        if (width != SIMD_WIDTH && strstr(manifest.code, "simd"))
            throw Unsupported{"`" + info.name + "` needs SIMD groups of 32 threads, and " + gpu.description + " has " + std::to_string(width)};
    }

    ~Pipeline() override { send<void>(pipeline, "release"), send<void>(function, "release"); }

    void launch(const Dispatch& dispatch) override {
        const Pool pool;
        // A kernel with launch bounds states its own number, which no other may contradict.
        if (volume(dispatch.block) > max_threads && !info.launch_bound) make(round_up(volume(dispatch.block), SIMD_WIDTH));
        require_room(gpu, *this, info, dispatch);
        gpu.compute([&](Id encoder) { encode(encoder, dispatch); });
    }

private:
    void encode(Id encoder, const Dispatch& dispatch) {
        send<void>(encoder, "setComputePipelineState:", pipeline);
        std::map<size_t, std::string> values;  // By buffer index.
        for (const Argument& argument : dispatch.arguments) bind(encoder, argument, values);
        for (auto& [index, bytes] : values) set_bytes(encoder, index, bytes);
        for (const Memory* memory : dispatch.reached) gpu.make_resident(memory->handle);
        const dim3 grid = dispatch.grid, block = dispatch.block;
        send<void>(encoder, "dispatchThreadgroups:threadsPerThreadgroup:", Size{grid.x, grid.y, grid.z}, Size{block.x, block.y, block.z});
    }

    // Told of a number of threads, the compiler keeps to the registers that allow it.
    void make(size_t threads) {
        Id descriptor = send(send(class_named("MTLComputePipelineDescriptor"), "new"), "autorelease"), error = nullptr;
        send<void>(descriptor, "setComputeFunction:", function);
        send<void>(descriptor, "setMaxTotalThreadsPerThreadgroup:", threads);
        Id made = send(gpu.handle, "newComputePipelineStateWithDescriptor:options:reflection:error:", descriptor, size_t(0), Id{}, &error);
        if (!made) throw Unsupported{gpu.description + " cannot build `" + info.name + "`: " + describe(error)};
        if (pipeline) send<void>(pipeline, "release");
        pipeline = made;
        max_threads = send<size_t>(pipeline, "maxTotalThreadsPerThreadgroup");
        static_shared_bytes = send<size_t>(pipeline, "staticThreadgroupMemoryLength");
    }

    void bind(Id encoder, const Argument& argument, std::map<size_t, std::string>& values) {
        const size_t index = argument.binding->index;
        const long packed_at = argument.binding->packed_at;
        if (argument.binding->kind == Binding::SHARED)
            return send<void>(encoder, "setThreadgroupMemoryLength:atIndex:", round_up(std::max<size_t>(argument.size, 1), GRANULE), index);
        // A port takes the program's own pointers as addresses, since they may be null. These are the runtime's.
        if (!argument.data && packed_at < 0) return send<void>(encoder, "setBuffer:offset:atIndex:", argument.memory->handle, size_t(0), index);
        if (argument.memory) gpu.make_resident(argument.memory->handle);
        const size_t start = std::max(packed_at, 0L), size = argument.data ? argument.size : sizeof argument.address;
        std::string& bytes = values[index];
        bytes.resize(std::max(bytes.size(), round_up(start + size, GRANULE)));
        memcpy(&bytes[start], argument.data ? argument.data : &argument.address, size);
    }

    void set_bytes(Id encoder, size_t index, const std::string& bytes) {
        if (bytes.size() <= MAX_INLINE_BYTES) return send<void>(encoder, "setBytes:length:atIndex:", bytes.data(), bytes.size(), index);
        Id buffer = send(send(gpu.handle, "newBufferWithBytes:length:options:", bytes.data(), bytes.size(), STORAGE_SHARED), "autorelease");
        send<void>(encoder, "setBuffer:offset:atIndex:", buffer, size_t(0), index);
    }

    Gpu& gpu;
    const KernelInfo& info;
    Id function = nullptr, pipeline = nullptr;
};

struct Library : Program {
    Library(Gpu& owner, const Manifest& described) : gpu(owner), manifest(described) {
        const Pool pool;
        Id options = send(send(class_named("MTLCompileOptions"), "new"), "autorelease"), error = nullptr;
        if (!send<bool>(options, "respondsToSelector:", selector_named("setMathMode:")))
            throw Unsupported{"ports are Metal 3.2, which needs macOS 15"};
        send<void>(options, "setLanguageVersion:", VERSION_3_2);
        // Without these, Metal takes fast math. A port that may have it names the fast functions itself.
        send<void>(options, "setMathMode:", MATH_SAFE);
        send<void>(options, "setMathFloatingPointFunctions:", FUNCTIONS_PRECISE);
        if (!(handle = send(gpu.handle, "newLibraryWithSource:options:error:", string_of(manifest.code), options, &error)))
            throw Unsupported{"Apple's compiler cannot build the port of " + manifest.source + ":\n" + describe(error)};
    }

    ~Library() override { send<void>(handle, "release"); }

    std::unique_ptr<Function> function(const KernelInfo& kernel) override { return std::make_unique<Pipeline>(gpu, manifest, kernel, handle); }

    Gpu& gpu;
    const Manifest& manifest;
    Id handle;
};

std::unique_ptr<Program> Gpu::build(const Manifest& manifest) { return std::make_unique<Library>(*this, manifest); }

}  // namespace metal

void set_metal_encoder_source(void (*lend)(MetalEncoding&), void (*wait)()) {
    metal::with_foreign_commands = lend, metal::wait_for_foreign = wait;
}

std::unique_ptr<Device> open_metal(const std::string& wanted) {
    using namespace metal;
    if (!load()) return nullptr;
    const Pool pool;
    Id devices = send(all_devices(), "autorelease");
    for (size_t i = 0; i < send<size_t>(devices, "count"); ++i) {
        const std::string name = i ? "apple-" + std::to_string(i + 1) : "apple";
        if (wanted.empty() || wanted == name) return std::make_unique<Gpu>(send(devices, "objectAtIndex:", i), name);
    }
    return nullptr;
}

}  // namespace transpile
