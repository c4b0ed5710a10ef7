// The emulator as a device. Each core runs blocks in a copy of the emulated library, whose state is all global.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <thread>

#include "device.h"
#include "emulated_grid.h"

namespace transpile {
namespace emulator {

constexpr size_t STACK_BYTES = 640 << 10, MAX_THREADS = 1024, MAX_WORKERS = 16, VALUE_ALIGNMENT = 128;
constexpr size_t LEAST_THREADS_TO_SPREAD = 4096;  // Fewer take less time than starting a host thread does.

class TemporaryFile {
public:
    TemporaryFile(const std::string& folder, const std::string& contents) {
        const char* other = getenv("TMPDIR");
        for (const std::string& place : {folder, std::string(other ? other : "/tmp")}) {
            const int file = mkstemp((path = place + "/transpile-XXXXXX").data());
            if (file < 0) continue;
            const bool written = write(file, contents.data(), contents.size()) == ssize_t(contents.size());
            close(file);
            if (written) return;
            unlink(path.c_str());
        }
        throw Unsupported{"the emulator cannot write a temporary file"};
    }
    ~TemporaryFile() { unlink(path.c_str()); }

    std::string path;
};

// One for each thread of a block, with a guard page at its end.
struct Stacks {
    char* base = static_cast<char*>(mmap(nullptr, MAX_THREADS * STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0));
    size_t ready = 0;

    char* for_threads(size_t count) {
        for (const size_t page = getpagesize(); ready < count; ++ready)
            if (base == MAP_FAILED || mprotect(base + ready * STACK_BYTES + page, STACK_BYTES - page, PROT_READ | PROT_WRITE))
                throw Unsupported{"the emulator has no room for its threads' stacks"};
        return base;
    }
};

class Machine : public Device {
public:
    Machine(const std::string& called, const std::string& target, bool is_discrete) : separate_addresses(target == "metal" || is_discrete) {
        name = called, description = target == "none" ? "the emulator" : "the " + target + " emulator";
        shares_host_memory = !is_discrete, holds_symbols = target == "hip" || target == "cuda";
        memory_bytes = size_t(sysconf(_SC_PHYS_PAGES)) * getpagesize();
        shared_bytes = target == "metal" ? 32 << 10 : target == "hip" ? 64 << 10 : 227 << 10;
        max_threads = MAX_THREADS, cache_bytes = 1 << 20;
        units = std::min<size_t>(std::max(std::thread::hardware_concurrency(), 1u), MAX_WORKERS);
        stacks.resize(units);
    }

    Memory allocate(size_t size, bool for_host) override {
        if (separate_addresses && for_host) return mapped_twice(size);
        void* pointer = nullptr;
        if (posix_memalign(&pointer, 512, size)) return {};
        return {uintptr_t(pointer), static_cast<char*>(pointer), size, nullptr};
    }

    Memory adopt_host(void* pointer, size_t size) override {
        return separate_addresses ? Memory{} : Memory{uintptr_t(pointer), static_cast<char*>(pointer), size, nullptr};
    }

    // The handle is a second view, through which it is copied while the first is protected.
    Memory allocate_pinned(size_t size) override {
        const Memory views = mapped_twice(size);
        return {views.address, reinterpret_cast<char*>(views.address), size, views.host};
    }

    void release_pinned(const Memory& memory) override { release({memory.address, static_cast<char*>(memory.handle), memory.size, nullptr}); }

    void move_pinned(const Memory& pinned, const Memory& own, size_t size, bool to_device) override {
        to_device ? memcpy(own.host, pinned.handle, size) : memcpy(pinned.handle, own.host, size);
    }

    void release(const Memory& memory) override {
        if (memory.address == uintptr_t(memory.host)) return free(memory.host);
        munmap(memory.host, memory.size);
        munmap(reinterpret_cast<void*>(memory.address), memory.size);
    }

    void finish() override {
        if (fault.code) throw std::exchange(fault, {});
    }

    std::unique_ptr<Program> build(const Manifest& manifest) override;

    std::vector<Stacks> stacks;
    DeviceFault fault{};  // As on a GPU, it shows at the next synchronization.

private:
    // As a Metal buffer, which the host and kernels see at different addresses.
    static Memory mapped_twice(size_t size) {
#ifdef __linux__
        const int file = memfd_create("transpile", 0);
#else
        const std::string name = "/transpile-" + std::to_string(getpid());
        const int file = shm_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
        shm_unlink(name.c_str());
#endif
        void* views[] = {MAP_FAILED, MAP_FAILED};
        for (void*& view : views)
            if (&view != views || !ftruncate(file, size)) view = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        close(file);
        if (views[0] == MAP_FAILED || views[1] == MAP_FAILED) return {};
        return {uintptr_t(views[0]), static_cast<char*>(views[1]), size, nullptr};
    }

    bool separate_addresses;
};

class Library : public Program {
public:
    Library(Machine& owner, const Manifest& described) : machine(owner), manifest(described) {
        code = ask_transpile(manifest, "emulate-" + machine.name, manifest.emulated);
        char* at = code.data();
        for (unsigned* fact : {&warp_size, &strict_barriers, &flush_denormals, &can_spread}) *fact = strtoul(at, &at, 10);
        while (*at == ' ') static_shared_bytes.push_back(strtoul(at, &at, 10));
        code.erase(0, at + 1 - code.data());
        dlopen("libm.so.6", RTLD_LAZY | RTLD_GLOBAL);  // Only glibc keeps its math functions apart.
    }

    ~Library() override {
        for (void* copy : copies) dlclose(copy);
    }

    template <class Pointer> Pointer find(size_t worker, const std::string& symbol) {
        while (copies.size() <= worker) {
            void* copy = dlopen(TemporaryFile(manifest.cache, code).path.c_str(), RTLD_NOW | RTLD_LOCAL);
            if (!copy) throw Unsupported{"the emulator cannot load the port of " + manifest.source + ": " + dlerror()};
            copies.push_back(copy);
        }
        return reinterpret_cast<Pointer>(dlsym(copies[worker], symbol.c_str()));
    }

    Memory symbol(const VariableInfo& variable) override {
        char* address = nullptr;
        if (auto locate = find<void (*)(char**)>(0, "emu_variable_" + std::to_string(variable.number))) locate(&address);
        return {uintptr_t(address), address, variable.size, nullptr};
    }

    std::unique_ptr<Function> function(const KernelInfo& kernel) override;

    Machine& machine;
    const Manifest& manifest;
    unsigned warp_size, strict_barriers, flush_denormals, can_spread;
    std::vector<size_t> static_shared_bytes;  // Of each kernel, where the language limits it.

private:
    std::string code;
    std::vector<void*> copies;
};

class Kernel : public Function {
public:
    Kernel(Library& owner, const KernelInfo& launched) : library(owner), machine(owner.machine), info(launched) {
        max_threads = MAX_THREADS, static_shared_bytes = library.static_shared_bytes[info.number];
    }

    void launch(const Dispatch& dispatch) override {
        require_room(machine, *this, info, dispatch);
        if (machine.fault.code) return;
        const size_t blocks = volume(dispatch.grid);
        const bool spreads = library.can_spread && blocks * volume(dispatch.block) >= LEAST_THREADS_TO_SPREAD;
        const size_t count = spreads ? std::min<size_t>(machine.units, blocks) : 1;
        unsigned long long next_block = 0;
        while (workers.size() < count) workers.push_back(new_worker());
        for (size_t i = 0; i < count; ++i) prepare(workers[i], dispatch, machine.stacks[i], &next_block);
        std::vector<std::thread> threads;
        for (size_t i = 1; i < count; ++i) threads.emplace_back(workers[i].run, &workers[i].grid);
        workers[0].run(&workers[0].grid);
        for (std::thread& thread : threads) thread.join();
        for (size_t i = 0; i < count; ++i) report(workers[i].grid);
    }

private:
    struct alignas(VALUE_ALIGNMENT) Chunk {
        char bytes[VALUE_ALIGNMENT];
    };

    struct Worker {
        void (*run)(emu_grid*);
        void* shared;
        emu_grid grid;
        std::vector<Chunk> values;
        std::vector<void*> slots;
    };

    Worker new_worker() {
        const size_t number = workers.size();
        Worker worker{library.find<void (*)(emu_grid*)>(number, "emu_run_grid"), library.find<void* (*)()>(number, "emu_dynamic_shared_address")(), {}, {}, {}};
        worker.grid.entry = library.find<void (*)(void**)>(number, "emu_entry_" + std::to_string(info.number));
        worker.grid.warp_size = library.warp_size, worker.grid.strict_barriers = library.strict_barriers;
        worker.grid.flush_denormals = library.flush_denormals, worker.grid.stack_size = STACK_BYTES;
        return worker;
    }

    static void prepare(Worker& worker, const Dispatch& dispatch, Stacks& stacks, unsigned long long* next_block) {
        const auto chunks = [](const Argument& argument) { return argument.data ? round_up(argument.size, sizeof(Chunk)) / sizeof(Chunk) : 1; };
        size_t at = 0;
        for (const Argument& argument : dispatch.arguments) at += chunks(argument);
        worker.values.resize(at), worker.slots.clear(), at = 0;
        for (const Argument& argument : dispatch.arguments) {
            const uintptr_t pointer = argument.binding->kind == Binding::SHARED ? uintptr_t(worker.shared) : argument.address;
            worker.slots.push_back(memcpy(&worker.values[at], argument.data ? argument.data : &pointer, argument.data ? argument.size : sizeof pointer));
            at += chunks(argument);
        }
        emu_grid& grid = worker.grid;
        grid.arguments = worker.slots.data(), grid.stacks = stacks.for_threads(volume(dispatch.block));
        memcpy(grid.blocks, &dispatch.grid, sizeof grid.blocks), memcpy(grid.threads, &dispatch.block, sizeof grid.threads);
        grid.shared_size = unsigned(dispatch.shared_bytes), grid.next_block = next_block;
    }

    void report(const emu_grid& grid) {
        if (!grid.failure || machine.fault.code) return;
        const dim3 block(grid.block[0], grid.block[1], grid.block[2]), thread(grid.thread[0], grid.thread[1], grid.thread[2]);
        if (!grid.asserted) machine.fault = {cudaErrorLaunchFailure, "`" + info.name + "` failed: " + grid.failure, true};
        else if (!*grid.failure) machine.fault = trap(library.manifest.source, block, thread);
        else machine.fault = assertion_failure(library.manifest.source, block, thread, grid.failure);
    }

    Library& library;
    Machine& machine;
    const KernelInfo& info;
    std::vector<Worker> workers;
};

std::unique_ptr<Function> Library::function(const KernelInfo& kernel) { return std::make_unique<Kernel>(*this, kernel); }
std::unique_ptr<Program> Machine::build(const Manifest& manifest) { return std::make_unique<Library>(*this, manifest); }

}  // namespace emulator

std::unique_ptr<Device> open_emulator(const std::string& wanted, const Manifest& manifest) {
    const bool is_discrete = wanted == "emulator-discrete";  // It has memory of its own, as NVIDIA's GPUs have.
    const bool known = wanted.empty() || wanted == "emulator" || is_discrete || (wanted == "emulator64" && manifest.target == "hip");
    if (manifest.target != "none" && (!known || manifest.helper_command.empty())) return nullptr;
    return std::make_unique<emulator::Machine>(wanted == "emulator64" ? wanted : "emulator", manifest.target, is_discrete);
}

}  // namespace transpile
