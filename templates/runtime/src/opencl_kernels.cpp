// Building ports on an OpenCL device, and launching their kernels.
#include "opencl_device.h"

namespace transpile {
namespace {

constexpr const char* KERNEL_START = "\n__kernel ";

// None in a port that the user keeps, which may have been laid out anew.
size_t separable_kernels(const Manifest& manifest) {
    size_t count = 0;
    for (const char* at = manifest.code; !manifest.cache.empty() && (at = strstr(at, KERNEL_START)); ++at) ++count;
    return count;
}

// With `only`, the other kernels are merely declared.
Handle compile(const OpenClDevice& device, const Manifest& manifest, std::string options, bool with_offsets, const KernelInfo* only) {
    const DriverScope scope;  // Variants are built on a thread of their own.
    // Oclgrind cannot run all that its optimizer makes.
    if (device.name == "oclgrind") options += " -cl-opt-disable";
    std::string source = manifest.code;
    for (size_t head = 0; only && (head = source.find(KERNEL_START, head + 1)) != std::string::npos;) {
        const size_t body = source.find("\n{\n", head);
        if (source.substr(head, body - head).find(" " + only->entry + "(") == std::string::npos)
            source.replace(body, source.find("\n}\n", body) + 2 - body, ";");
    }
    for (const KernelInfo& kernel : manifest.kernels)
        if (const size_t start = source.find(kernel.plain_head); with_offsets && start != std::string::npos)
            source.replace(start, kernel.plain_head.size(), kernel.head_with_offsets);
    const char* const code = source.c_str();
    Handle program = cl::CreateProgramWithSource(device.context, 1, &code, nullptr, nullptr);
    if (!cl::BuildProgram(program, 1, &device.handle, (options + " -w").c_str(), nullptr, nullptr)) return program;
    const std::string log = text_from([&](auto... rest) { cl::GetProgramBuildInfo(program, device.handle, cl::PROGRAM_BUILD_LOG, rest...); });
    throw Unsupported{device.description + " cannot build the port of " + manifest.source + ":\n" + log};
}

class OpenClFunction : public Function {
public:
    OpenClFunction(OpenClDevice& owner, const Manifest& described, const KernelInfo& launched, Handle built)
        : device(owner), manifest(described), info(launched), program(built), options(described.options) {
        if (!device.has_addresses) take_offsets();
        form.assign(info.bindings.size(), false);
        const Handle kernel = instance().kernel;
        uint64_t local_bytes = 0;
        cl::GetKernelWorkGroupInfo(kernel, device.handle, cl::KERNEL_WORK_GROUP_SIZE, sizeof max_threads, &max_threads, nullptr);
        cl::GetKernelWorkGroupInfo(kernel, device.handle, cl::KERNEL_LOCAL_MEMORY_SIZE, sizeof local_bytes, &local_bytes, nullptr);
        static_shared_bytes = local_bytes;
        if (device.is_nvidia()) max_threads = device.max_threads;  // It answers 256 for every kernel.
    }

    ~OpenClFunction() override { release(); }

    void launch(const Dispatch& dispatch) override {
        // A GPU's driver refuses for itself, and may count a few bytes of its own. A CPU's may crash.
        if (!device.is_gpu && static_shared_bytes + dispatch.shared_bytes > device.shared_bytes) refuse(dispatch, cl::OUT_OF_RESOURCES);
        // NVIDIA's driver refuses an address that lies in no allocation, even one that the kernel never uses.
        const auto is_stray = [](const Argument& argument) { return argument.address && !argument.memory; };
        if (device.is_nvidia() && !has_offsets && std::any_of(dispatch.arguments.begin(), dispatch.arguments.end(), is_stray))
            take_offsets(), rebuild();
        cl::Status status = enqueue(dispatch);
        if (status == cl::OUT_OF_RESOURCES && device.is_nvidia()) {
            // NVIDIA's compiler knows no launch bounds here, and may have used more registers than this block can have.
            const size_t registers = std::min<size_t>(255, (64 << 10) / round_up(volume(dispatch.block), 128) / 8 * 8);
            options = manifest.options + " -cl-nv-maxrregcount=" + std::to_string(registers);
            rebuild();
            status = enqueue(dispatch);
        }
        if (status) refuse(dispatch, status);
    }

private:
    struct Instance {
        Handle kernel = nullptr;
        std::vector<std::string> bound;  // What each parameter was last set to.
        uint64_t releases_seen = 0;
    };

    // Once a parameter has been given an address, NVIDIA's driver takes no buffer or null for it.
    Instance& instance() {
        Instance& found = instances[form];
        if (!found.kernel && !(found.kernel = cl::CreateKernel(program, info.entry.c_str(), nullptr)))
            throw Unsupported{"the port of " + manifest.source + " has no kernel `" + info.entry + "`"};
        if (std::exchange(found.releases_seen, device.releases) != device.releases) found.bound.clear();
        found.bound.resize(form.size());
        return found;
    }

    void take_offsets() {
        if (!strstr(manifest.code, info.plain_head.c_str()))
            throw Unsupported{"the parameters of `" + info.entry + "` were edited, and no longer match the manifest of " + manifest.source};
        has_offsets = true;
    }

    void rebuild() {
        Handle built = compile(device, manifest, options, has_offsets, separable_kernels(manifest) ? &info : nullptr);
        release();
        program = built, owns_program = true;
    }

    void release() {
        for (auto& entry : std::exchange(instances, {}))
            if (entry.second.kernel) cl::ReleaseKernel(entry.second.kernel);
        if (owns_program) cl::ReleaseProgram(program);
    }

    cl::Status enqueue(const Dispatch& dispatch) {
        for (size_t i = 0; i < form.size(); ++i) form[i] = is_address(dispatch.arguments[i]);
        Instance& chosen = instance();
        cl::Status status = cl::SUCCESS;
        next_offset = form.size();
        for (size_t i = 0; i < form.size() && !status; ++i) status = bind(chosen.kernel, dispatch.arguments[i], chosen.bound[i]);
        if (device.locator) {
            if (!dispatch.reached.empty() || form.find(true) != std::string::npos) require_unmoved();
        } else if (!status && !dispatch.reached.empty()) {
            std::vector<uintptr_t> addresses;
            for (const Memory* memory : dispatch.reached) addresses.push_back(memory->address);
            status = cl::SetKernelExecInfo(chosen.kernel, cl::KERNEL_EXEC_INFO_SVM_POINTERS, addresses.size() * sizeof addresses[0], addresses.data());
        }
        const size_t local[] = {dispatch.block.x, dispatch.block.y, dispatch.block.z};
        const size_t global[] = {local[0] * dispatch.grid.x, local[1] * dispatch.grid.y, local[2] * dispatch.grid.z};
        return status ? status : cl::EnqueueNDRangeKernel(device.queue, chosen.kernel, 3, nullptr, global, local, 0, nullptr, nullptr);
    }

    cl::Status bind(Handle kernel, const Argument& argument, std::string& last) {
        const unsigned index = argument.binding->index;
        const bool is_local = argument.binding->kind == Binding::SHARED;
        if (argument.binding->kind == Binding::BUFFER && has_offsets) return bind_with_offset(kernel, argument);
        const uintptr_t word = is_local ? round_up(std::max<size_t>(argument.size, 1), 16) : argument.address;
        const std::string_view bytes(static_cast<const char*>(argument.data ? argument.data : &word), argument.data ? argument.size : sizeof word);
        if (bytes == last) return cl::SUCCESS;
        last = bytes;
        if (argument.data) return cl::SetKernelArg(kernel, index, argument.size, argument.data);
        if (is_local) return cl::SetKernelArg(kernel, index, word, nullptr);
        if (is_address(argument)) return cl::SetKernelArgSVMPointer(kernel, index, reinterpret_cast<void*>(word));
        const Handle buffer = argument.memory ? argument.memory->handle : nullptr;
        return cl::SetKernelArg(kernel, index, sizeof buffer, &buffer);
    }

    // Any other pointer is null, or is passed as its buffer.
    bool is_address(const Argument& argument) const {
        const bool starts_buffer = argument.memory && argument.memory->handle && argument.address == argument.memory->address;
        return argument.address && (has_offsets ? !base_of(argument).handle : !starts_buffer);
    }

    void require_unmoved() const {
        if (device.locator->are_unmoved()) return;
        device.finish();
        throw Unsupported{device.description + " ran out of memory, and moved an array that the program has a pointer into"};
    }

    // A stray pointer is an offset from some other memory, since a compiler takes an offset from null to be null.
    Memory base_of(const Argument& argument) const {
        if (argument.memory || !argument.address) return argument.memory ? *argument.memory : Memory{};
        if (!device.anchor.address) device.anchor = device.allocate(1, false);
        return device.anchor;
    }

    cl::Status bind_with_offset(Handle kernel, const Argument& argument) {
        const Memory whole = base_of(argument);
        const uint64_t offset = argument.address - whole.address;
        const cl::Status status = is_address(argument) ? cl::SetKernelArgSVMPointer(kernel, argument.binding->index, OpenClDevice::at(whole, 0))
                                                       : cl::SetKernelArg(kernel, argument.binding->index, sizeof(Handle), &whole.handle);
        return status ? status : cl::SetKernelArg(kernel, next_offset++, sizeof offset, &offset);
    }

    [[noreturn]] void refuse(const Dispatch& dispatch, cl::Status status) const {
        device.finish();  // An earlier kernel may be what failed.
        require_room(device, *this, info, dispatch);
        throw Unsupported{device.description + " cannot launch `" + info.name + "`: OpenCL error " + std::to_string(status)};
    }

    OpenClDevice& device;
    const Manifest& manifest;
    const KernelInfo& info;
    Handle program;
    std::string options;
    bool owns_program = false, has_offsets = false;
    std::string form;  // For each argument of the latest launch, whether it is an address.
    std::map<std::string, Instance> instances;
    size_t next_offset = 0;
};

// A file with many instances mostly launches few, so each is built alone until that stops paying.
class OpenClProgram : public Program {
public:
    OpenClProgram(OpenClDevice& owner, const Manifest& described) : device(owner), manifest(described), kernels(separable_kernels(described)) {
        if (kernels < MANY_KERNELS) build(nullptr);
    }

    ~OpenClProgram() override {
        for (Handle each : built) cl::ReleaseProgram(each);
    }

    std::unique_ptr<Function> function(const KernelInfo& kernel) override {
        if (!is_whole) build(built.size() < kernels / 4 ? &kernel : nullptr);
        return std::make_unique<OpenClFunction>(device, manifest, kernel, built.back());
    }

private:
    static constexpr size_t MANY_KERNELS = 24;

    void build(const KernelInfo* only) {
        built.push_back(compile(device, manifest, manifest.options, !device.has_addresses, only));
        is_whole = !only;
    }

    OpenClDevice& device;
    const Manifest& manifest;
    const size_t kernels;
    std::vector<Handle> built;
    bool is_whole = false;
};

}  // namespace

std::unique_ptr<Program> OpenClDevice::build(const Manifest& manifest) {
    if (manifest.only_on_nvidia && !is_nvidia())
        throw Unsupported{manifest.source + " waits on a lock, which may hang " + description + ": port it with --allow-locks to try"};
    if (manifest.needs_fp64 && text(cl::DEVICE_EXTENSIONS).find("cl_khr_fp64") == std::string::npos)
        throw Unsupported{manifest.source + " uses doubles, which " + description + " lacks: port it with --software-fp64"};
    if (manifest.options.find("correctly-rounded") != std::string::npos && !(number(cl::DEVICE_SINGLE_FP_CONFIG) & cl::CORRECTLY_ROUNDED_DIVIDE_SQRT))
        throw Unsupported{description + " lacks the exact division of " + manifest.source + ": port it with --software-divide"};
    return std::make_unique<OpenClProgram>(*this, manifest);
}

}  // namespace transpile
