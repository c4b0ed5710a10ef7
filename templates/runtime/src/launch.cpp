// Checks a launch as CUDA does, binds its arguments as the manifest says, and hands it to the device.
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "host_views.h"
#include "streams.h"

namespace transpile {
namespace {

struct Configuration {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
    bool is_aside = false;
};

constexpr double POLLING_SECONDS = 20;

// A stack, since the arguments of one launch may make another.
constexpr unsigned MAX_PENDING = 16;
thread_local Configuration configurations[MAX_PENDING];
thread_local unsigned configured;

LaunchHook launch_hook;
std::atomic<unsigned long> launches;

void require_valid(const KernelState& kernel, const Configuration& launch) {
    const dim3 grid = launch.grid, block = launch.block;
    const size_t bound = kernel.info->launch_bound ? kernel.info->launch_bound : MAX_THREADS;
    require(volume(grid) && grid.x <= MAX_GRID_X && grid.y <= MAX_GRID_YZ && grid.z <= MAX_GRID_YZ);
    require(block.x <= bound && block.y <= bound && block.z <= MAX_BLOCK_DEPTH && volume(block) && volume(block) <= bound);
    require(launch.shared_bytes <= std::max(SHARED_BYTES, kernel.opted_in_bytes));
}

uintptr_t pointer_in(const void* argument, size_t offset) {
    uintptr_t pointer;
    memcpy(&pointer, static_cast<const char*>(argument) + offset, sizeof pointer);
    return pointer;
}

// No length is known, so each may reach all its allocation. An input could meet an output that starts elsewhere only in a race.
void require_distinct(const KernelInfo& info, const void* const* arguments) {
    for (const Distinct& pair : info.distinct) {
        const uintptr_t first = pointer_in(arguments[pair.first], 0), second = pointer_in(arguments[pair.second], 0);
        const Allocation* allocation = allocation_for_pointer(first);
        if (allocation && (pair.one_is_const ? first == second : allocation == allocation_for_pointer(second)))
            throw Unsupported{"arguments " + std::to_string(pair.first + 1) + " and " + std::to_string(pair.second + 1) + " of `" + info.name +
                              "` share memory, which its 64-bit atomics cannot allow on Metal; declare them `__restrict__` if they do not overlap"};
    }
}

const Memory& scratch_memory(size_t size) {
    Memory& scratch = state().scratch;
    if (scratch.size >= size && scratch.address) return scratch;
    synchronize();
    if (scratch.address) device().release(scratch);
    scratch = device().allocate(round_up(size + 1, ALIGNMENT), false);
    if (!scratch.address) throw Unsupported{device().description + " has no room for " + std::to_string(size) + " bytes of scratch memory"};
    return scratch;
}

class Binder {
public:
    Binder(KernelState& launched, const Configuration& configuration, const void* const* values)
        : kernel(launched), launch(configuration), arguments(values), views(launched.module->manifest, is_in_place) {}

    void run() {
        static Dispatch dispatch;  // Its vectors keep their room.
        const KernelInfo& info = *kernel.info;
        dispatch.grid = launch.grid, dispatch.block = launch.block, dispatch.shared_bytes = launch.shared_bytes;
        dispatch.arguments.clear(), dispatch.reached.clear();
        // Making room for these may synchronize, which would take back what has been lent.
        for (const Binding& binding : info.bindings)
            if (binding.kind == Binding::SCRATCH || binding.kind == Binding::STATUS) bind(binding);
        if (is_in_place) migrate_back();
        if (info.follows_pointers) follow_pointers();
        for (const Binding& binding : info.bindings) dispatch.arguments.push_back(bind(binding));
        for (unsigned number : info.variables) address(nullptr, variable_of(*kernel.module, number).allocation->base);
        if (info.hides_pointers && views.needs_translation()) views.require_no_hidden_pointers(info, dispatch.arguments);
        if ((info.reaches_all || has_stray_pointer) && device().has_addresses)
            for (auto& entry : state().allocations)
                if (entry.second.memory.address) dispatch.reached.push_back(&entry.second.memory);
        if (launch.is_aside) device().prepare_to_set_aside();
        state().busy = true;
        kernel.function->launch(dispatch);
        if (launch.is_aside) wait_aside();
        else state().queue_may_poll |= info.polls;
        views.take_back();
    }

private:
    // Other work goes on meanwhile, unless that would share with this kernel what is meant for one launch at a time.
    void wait_aside() {
        const auto& bindings = kernel.info->bindings;
        const bool has_scratch = std::any_of(bindings.begin(), bindings.end(), [](auto& each) { return each.kind == Binding::SCRATCH; });
        const Mark end = device().set_aside().share();
        if (!end.valid()) return;
        if (views.is_direct() && !has_scratch) {
            wait_beside_queue(end);
        } else if (end.wait_for(std::chrono::duration<double>(timeout_seconds(POLLING_SECONDS))) == std::future_status::timeout) {
            warn("error: `" + kernel.info->name + "` still waits, and " + device().description + " cannot show it what the host or another "
                 "stream writes to a `__managed__` variable or registered memory; TRANSPILE_TIMEOUT sets the seconds");
            _Exit(1);  // A driver's handlers would wait for the kernel.
        }
        end.get();
    }

    bool may_write(const Binding* binding) const {
        const KernelInfo& info = *kernel.info;
        return !binding || info.head.empty() || info.reaches_all || std::count(info.written.begin(), info.written.end(), binding - info.bindings.data());
    }

    // A pointer that is in no allocation moves with the nearest. A kernel may never use it, or only with an offset.
    Argument address(const Binding* binding, uintptr_t pointer) {
        Allocation* allocation = allocation_for_pointer(pointer);
        has_stray_pointer |= pointer && (!allocation || pointer - allocation->base == allocation->size);
        Allocation* owner = allocation || !pointer ? allocation : allocation_near(pointer);
        if (!owner) return {binding, nullptr, 0, nullptr, pointer};
        const Memory& memory = views.lend(*owner, may_write(binding));
        return {binding, nullptr, 0, allocation ? &memory : nullptr, memory.address + (pointer - owner->base)};
    }

    static Argument whole(const Binding& binding, const Memory& memory) { return {&binding, nullptr, 0, &memory, memory.address}; }

    Argument bind(const Binding& binding) {
        switch (binding.kind) {
        case Binding::VALUE: return {&binding, value(binding.argument), kernel.info->parameters[binding.argument].size, nullptr, 0};
        case Binding::BUFFER: return address(&binding, pointer_in(arguments[binding.argument], binding.offset));
        case Binding::VARIABLE: return address(&binding, variable_of(*kernel.module, binding.argument).allocation->base);
        case Binding::SHARED: return {&binding, nullptr, launch.shared_bytes, nullptr, 0};
        case Binding::SHARED_SIZE: return {&binding, &shared_size, sizeof shared_size, nullptr, 0};
        case Binding::SCRATCH: return whole(binding, scratch_memory(binding.offset * volume(launch.grid)));
        case Binding::STATUS: break;
        }
        return whole(binding, status_buffer(kernel.info->prints || kernel.info->polls));
    }

    // Where the code is C++, a struct is passed whole, with its pointers.
    const void* value(unsigned position) {
        const ParameterInfo& parameter = kernel.info->parameters[position];
        if (parameter.layout < 0 || !state().host_allocations) return arguments[position];
        const char* bytes = static_cast<const char*>(arguments[position]);
        copies.emplace_back(bytes, bytes + parameter.size);
        for (const Layout::Pointer& pointer : kernel.module->manifest.layouts[parameter.layout].pointers) {
            const uintptr_t on_device = address(nullptr, pointer_in(bytes, pointer.offset)).address;
            memcpy(&copies.back()[pointer.offset], &on_device, sizeof on_device);
        }
        return copies.back().data();
    }

    void follow_pointers() {
        const KernelInfo& info = *kernel.info;
        const Manifest& manifest = kernel.module->manifest;
        if (!device().has_addresses)
            throw Unsupported{"`" + info.name + "` loads pointers from memory, and " + device().description + " has no shared virtual memory"};
        if (!views.needs_translation()) return;
        for (size_t i = 0; i < info.parameters.size(); ++i) {
            if (info.parameters[i].layout < 0) continue;
            for (const Layout::Pointer& pointer : manifest.layouts[info.parameters[i].layout].pointers)
                views.follow(pointer_in(arguments[i], pointer.offset), pointer.target);
        }
        for (unsigned number : info.variables)
            views.follow(variable_of(*kernel.module, number).allocation->base, manifest.variables[number].layout);
    }

    KernelState& kernel;
    const Configuration& launch;
    const void* const* arguments;
    const uint32_t shared_size = uint32_t(launch.shared_bytes);
    // A copy has another address, and shows nothing that the host or another kernel writes meanwhile.
    const bool is_in_place = kernel.info->hides_pointers || kernel.info->polls || state().kernels_aside;
    HostViews views;
    bool has_stray_pointer = false;  // Such as `x - 1`, which may lead into any allocation.
    std::vector<std::vector<char>> copies;
};

Launch described(KernelState& kernel, const Configuration& launch, const void* const* arguments) {
    const Manifest& manifest = kernel.module->manifest;
    Launch seen{kernel.info->name.c_str(), manifest.source.c_str(), launch.grid, launch.block, launch.shared_bytes, {}, {}};
    for (const ParameterInfo& parameter : kernel.info->parameters) seen.arguments.push_back({*arguments++, parameter.size});
    for (unsigned number : kernel.info->variables) {
        const Allocation& allocation = *variable_of(*kernel.module, number).allocation;
        seen.variables.push_back({manifest.variables[number].name.c_str(), (void*)allocation.base, allocation.size});
    }
    seen.recipe = manifest.recipe.c_str();
    seen.kernels_in_program = state().kernels.size();
    return seen;
}

void run(KernelState& kernel, const Configuration& launch, const void* const* arguments) {
    place_managed_variables();
    require_distinct(*kernel.info, arguments);
    finish_at_exit();
    ++launches;
    const auto start = [&] { Binder(kernel, launch, arguments).run(); };
    launch_hook ? launch_hook(described(kernel, launch, arguments), start) : start();
}

KernelState& checked_kernel(const void* address, const Configuration& launch, const void* const* arguments) {
    KernelState& kernel = kernel_at(address);
    require_valid(kernel, launch);
    require(arguments || kernel.info->parameters.empty());
    return kernel;
}

// With its own copy of the arguments.
struct StoredLaunch : cudaKernelNodeParams {
    explicit StoredLaunch(const cudaKernelNodeParams& given) : cudaKernelNodeParams(given) {
        const void* const* next = kernelParams;
        for (const ParameterInfo& parameter : checked_kernel(func, configuration(), next).info->parameters)
            values.emplace_back(static_cast<const char*>(*next++), parameter.size);
        for (std::string& value : values) pointers.push_back(value.data());
        kernelParams = pointers.data();
    }

    Configuration configuration(bool is_aside = false) const { return {gridDim, blockDim, sharedMemBytes, nullptr, is_aside}; }

    std::vector<std::string> values;
    std::vector<void*> pointers;
};

// Only its own threads can answer a kernel in the default stream, if no memory is the host's and no stream runs beside it.
bool must_run_aside(const KernelState& kernel, cudaStream_t stream) {
    if (!kernel.info->polls) return false;
    const auto& all = state().streams;
    return !stream_object(stream).is_default() || state().host_allocations ||
           std::any_of(all.begin(), all.end(), [](cudaStream_t each) { return !each->is_blocking(); });
}

// With `as_copy`, the arguments may lie in managed memory, which the launch itself takes from the host.
void submit_launch(const void* address, const Configuration& launch, const void* const* arguments, bool as_copy = false) {
    KernelState& kernel = checked_kernel(address, launch, arguments);
    if (!as_copy && !capture_of(launch.stream) && !is_held_up(launch.stream) && !must_run_aside(kernel, launch.stream)) return run(kernel, launch, arguments);
    issue(launch.stream, kernel_work({const_cast<void*>(address), launch.grid, launch.block, unsigned(launch.shared_bytes),
                                      const_cast<void**>(arguments), nullptr}));
}

}  // namespace

Work kernel_work(const cudaKernelNodeParams& launch) {
    if (launch.extra) throw Unsupported{"a kernel node takes its arguments from `kernelParams`, and not from `extra`"};
    const auto stored = std::make_shared<const StoredLaunch>(launch);
    const bool polls = kernel_at(launch.func).info->polls;
    const auto operation = [stored, polls] { run(kernel_at(stored->func), stored->configuration(polls), stored->kernelParams); };
    const auto to_stream = [operation, polls](cudaStream_t stream) {
        if (polls) defer(stream, operation);
        else submit(stream, cudaGraphNodeTypeKernel, operation);
    };
    return {cudaGraphNodeTypeKernel, to_stream, std::shared_ptr<const cudaKernelNodeParams>(stored)};
}

unsigned long launch_count() { return launches; }

void set_launch_hook(LaunchHook hook) { launch_hook = hook; }

void configure(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
    // An argument that throws leaves its configuration behind, so old ones are overwritten.
    configurations[configured++ % MAX_PENDING] = {grid, block, shared_bytes, stream};
}

void launch_configured(const Stub& stub, const void* const* arguments) {
    api([&] {
        require(configured, cudaErrorMissingConfiguration);
        const Configuration launch = configurations[--configured % MAX_PENDING];
        if (!state().kernels.count(stub.address)) register_kernel(stub);  // It is launched by a static initializer.
        submit_launch(stub.address, launch, arguments);
    });
}

}  // namespace transpile

using namespace transpile;

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes, cudaStream_t stream) {
    return api([&] { submit_launch(kernel, {grid, block, shared_bytes, stream}, arguments, state().host_allocations); });
}

// A kernel that waits for its whole grid has no port, and any other needs nothing more.
cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                                        cudaStream_t stream) {
    return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launch, const void* kernel, void** arguments) {
    if (!launch) return record_error(cudaErrorInvalidValue);
    return cudaLaunchKernel(kernel, launch->gridDim, launch->blockDim, arguments, launch->dynamicSmemBytes, launch->stream);
}
