// The state that all of CUDA's API shares, and the boundary at which its calls take the lock and return codes.
#pragma once
#include <transpile/runtime.h>

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "device.h"

namespace transpile {

struct Backlog;

// Calls of the API hold it, and may nest.
class ApiLock {
public:
    void lock() { mutex.lock(), ++DriverScope::depth; }
    void unlock() { --DriverScope::depth, mutex.unlock(); }

    // Runs `body` as if this thread were in no call.
    template <class Body> void without(Body body) {
        struct Pause {
            ApiLock& owner;
            const unsigned depth = DriverScope::depth;
            ~Pause() { for (unsigned i = 0; i < depth; ++i) owner.lock(); }
        } pause{*this};
        for (unsigned i = 0; i < pause.depth; ++i) unlock();
        body();
    }

private:
    std::recursive_mutex mutex;
};

// CUDA's limits, as on every GPU since Volta.
constexpr size_t MAX_THREADS = 1024, MAX_BLOCK_DEPTH = 64, MAX_GRID_X = 0x7FFFFFFF, MAX_GRID_YZ = 65535;
constexpr size_t SHARED_BYTES = 48 << 10, OPT_IN_SHARED_BYTES = 227 << 10, ALIGNMENT = 512;

struct Allocation {
    enum Kind { DEVICE, VARIABLE, MANAGED, PINNED, REGISTERED, BUFFER } kind;
    uintptr_t base;  // As the program sees it.
    size_t size;
    Memory memory;
    // The host's bytes are the real ones, and `memory` is a copy for the launches that reach them.
    bool mirrored = false;
    bool owns_memory = true;
    bool is_symbol = false;  // The copy is part of a program's code.
    unsigned registrations = 1;
    Memory pinned = {};  // The host's bytes, if the device gave them.

    bool on_host() const { return kind == MANAGED || kind == PINNED || kind == REGISTERED; }
    size_t device_bytes() const { return kind == PINNED || kind == REGISTERED ? 0 : size; }
};

struct Variable {
    const volatile void* shadow = nullptr;
    size_t size = 0;
    bool managed = false;
    Allocation* allocation = nullptr;
};

struct Module {
    explicit Module(const Image& image) : text(image.manifest), manifest(image) {}
    const char* text;
    Manifest manifest;
    std::unique_ptr<Program> program;
    std::map<std::string, Variable> variables;
    std::vector<Variable*> by_number;
    size_t shadows_seen = 0;
    // Deferred kernels are in modules of their own, which share the variables of the whole file.
    std::map<std::string, std::string> parts;  // The manifest and code of each.
    Module* whole = nullptr;
};

struct KernelState {
    explicit KernelState(const Stub& registered) : stub(registered) {}
    Stub stub;
    Module* module = nullptr;
    const KernelInfo* info = nullptr;
    std::unique_ptr<Function> function;
    size_t opted_in_bytes = 0;
};

struct State {
    ApiLock lock;
    std::optional<std::string> chosen_device;
    std::unique_ptr<Device> opened;
    cudaError_t fault = cudaSuccess;
    bool busy = false, exiting = false;

    std::map<uintptr_t, Allocation> allocations;
    size_t allocated_bytes = 0, host_allocations = 0;
    bool blocking = false;
    void (*failure_handler)(const char*) = nullptr;  // Set where an interpreter embeds the runtime.
    std::map<Allocation*, bool> migrated;  // Managed memory that is on the device, and whether a kernel may have written it.
    unsigned kernels_aside = 0;            // Those that poll, and run beside the queue.
    bool queue_may_poll = false;           // One that nothing else could answer was left in it.

    std::map<const char*, std::unique_ptr<Module>> modules;  // By manifest, which linked files share.
    const Image* first_image = nullptr;
    std::unordered_map<const void*, KernelState> kernels;
    std::unordered_map<const void*, std::string> kernel_keys;
    struct Shadow {
        const Image* image;
        std::string name;
        size_t size;
        bool managed;
    };
    std::map<const volatile void*, Shadow> shadows;
    std::vector<const void*> unplaced;  // Managed variables that are not in the table of allocations yet.
    Memory scratch, status;
    bool status_pending = false;
    double build_seconds = 0;

    std::unordered_set<cudaStream_t> streams;
    std::unordered_set<std::shared_ptr<Backlog>> backlogs;
};

State& state();
Device& device();
const Manifest& main_manifest();
double seconds_now();
void warn(const std::string& message);

inline void require(bool condition, cudaError_t code = cudaErrorInvalidValue) {
    if (!condition) throw ApiError{code};
}

inline void require_device(int number) { require(number == 0, cudaErrorInvalidDevice); }

// Runs one call of the API. After a device fault only those that `survive` it are run.
cudaError_t api_call(void (*body)(void*), void* context, bool survives);

template <class Body> cudaError_t api(Body body, bool survives = false) {
    return api_call([](void* context) { (*static_cast<Body*>(context))(); }, &body, survives);
}

// memory.cpp
Allocation* allocation_at(uintptr_t address);        // It holds that byte.
Allocation* allocation_for_pointer(uintptr_t value);  // Or it ends just before it.
Allocation* allocation_near(uintptr_t value);         // For a pointer that is in none, such as `x - 1`.
Allocation& add_allocation(Allocation allocation);
Allocation& allocate(Allocation::Kind kind, size_t size);
Allocation& register_on_host(Allocation::Kind kind, void* pointer, size_t size);
void remove_allocation(Allocation& allocation);
void require_freeable(void* pointer, Allocation::Kind kind, Allocation::Kind other_kind);
void release_for_program(void* pointer);

// driver_state.cpp
bool drivers_have_own_rand();

// Where they do not, the program's state is put aside while one opens or builds.
class SpareRand {
public:
    SpareRand();
    ~SpareRand();

private:
    alignas(int) char spare[128];
    char* const programs;
};

// modules.cpp
Module& module_of(const Image* image);
KernelState& kernel_at(const void* address);
Variable& variable_of(Module& module, unsigned number);
Variable& variable_for_shadow(const void* shadow);
void place_managed_variables();
void reset_modules();

// status.cpp
const Memory& status_buffer(bool prints);
void report_status();

}  // namespace transpile
