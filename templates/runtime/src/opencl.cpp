// OpenCL devices. Addresses come from shared virtual memory, or where there is none from buffers and offsets.
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "device.h"
#include "opencl_locator.h"
#include "opencl_staging.h"

namespace transpile {
namespace {

using cl::Handle;

constexpr const char* KERNEL_START = "\n__kernel ";

// None in a port that the user keeps, which may have been laid out anew.
size_t separable_kernels(const Manifest& manifest) {
    size_t count = 0;
    for (const char* at = manifest.code; !manifest.cache.empty() && (at = strstr(at, KERNEL_START)); ++at) ++count;
    return count;
}

template <class Query> std::string text_from(Query query) {
    size_t size = 0;
    query(0, nullptr, &size);
    std::string text(size, 0);
    query(size, text.data(), nullptr);
    return text.c_str();
}

class OpenClDevice : public Device {
public:
    OpenClDevice(Handle owner, Handle device) : platform(owner), handle(device) {
        const std::string vendor = text_from([&](auto... rest) { cl::GetPlatformInfo(platform, cl::PLATFORM_NAME, rest...); });
        for (char letter : vendor.substr(0, vendor.find(' '))) name += char(tolower(letter));
        name = name == "portable" ? "pocl" : name == "intel(r)" ? "intel" : name;
        description = text(cl::DEVICE_NAME) + " (OpenCL, " + vendor + ")";
        is_gpu = (number(cl::DEVICE_TYPE) & (cl::TYPE_GPU | cl::TYPE_CPU)) == cl::TYPE_GPU;  // A simulator claims every type.
        const uint64_t svm = text(cl::DEVICE_VERSION) >= "OpenCL 2" ? number(cl::DEVICE_SVM_CAPABILITIES) : 0;
        has_addresses = svm & cl::SVM_COARSE, shares_host_memory = svm & cl::SVM_FINE;
        // PoCL runs a CPU's kernels in this process, though its older versions do not say so.
        takes_any_address = !is_gpu && (svm & cl::SVM_SYSTEM || (name == "pocl" && shares_host_memory));
        memory_bytes = number(cl::DEVICE_MEMORY_SIZE), shared_bytes = number(cl::DEVICE_LOCAL_MEMORY_SIZE);
        max_threads = number(cl::DEVICE_MAX_WORK_GROUP_SIZE), cache_bytes = number(cl::DEVICE_CACHE_SIZE);
        units = number(cl::DEVICE_UNITS), megahertz = number(cl::DEVICE_MEGAHERTZ);
    }

    bool open() {
        cl::use_platform(platform);
        context = cl::CreateContext(nullptr, 1, &handle, nullptr, nullptr, nullptr);
        if (!context || !(queue = cl::CreateCommandQueue(context, handle, 0, nullptr))) return false;
        if (is_nvidia() && has_addresses && !shares_host_memory) locator = cl::Locator::open(context, handle, queue);
        if (locator) create_on_host = reinterpret_cast<decltype(create_on_host)>(cl::GetExtensionFunctionAddressForPlatform(platform, "clCreateBufferNV"));
        return true;
    }

    bool is_nvidia() const { return name == "nvidia"; }

    uint64_t number(uint32_t key) const {
        uint64_t value = 0;
        cl::GetDeviceInfo(handle, key, sizeof value, &value, nullptr);
        return value;
    }

    std::string text(uint32_t key) const {
        return text_from([&](auto... rest) { cl::GetDeviceInfo(handle, key, rest...); });
    }

    Memory allocate(size_t size, bool for_host) override {
        if (has_addresses && !locator) {
            void* address = cl::SVMAlloc(context, cl::READ_WRITE | (for_host ? +cl::FINE_GRAIN_BUFFER : 0), size, 0);
            return {uintptr_t(address), for_host ? static_cast<char*>(address) : nullptr, size, nullptr};
        }
        Handle buffer = cl::CreateBuffer(context, cl::READ_WRITE, size, nullptr, nullptr);
        if (!buffer) return {};
        if (locator) finish();
        const uintptr_t address = locator ? locator->add(buffer, size) : reserve_addresses(size);
        if (!address) cl::ReleaseMemObject(buffer);
        return {address, nullptr, size, buffer};
    }

    Memory adopt_host(void* pointer, size_t size) override {
        return takes_any_address ? Memory{uintptr_t(pointer), static_cast<char*>(pointer), size, nullptr} : Memory{};
    }

    void release(const Memory& memory) override {
        ++releases;
        if (!memory.handle) return cl::SVMFree(context, at(memory, 0));
        if (locator) locator->remove(memory.handle, memory.size);
        else munmap(at(memory, 0), memory.size);
        cl::ReleaseMemObject(memory.handle);
    }

    // Drivers lock such a buffer's pages, and copy them several times as fast as others. NVIDIA's kernels can reach them in place.
    Memory allocate_pinned(size_t size) override {
        Handle buffer = create_on_host ? create_on_host(context, cl::READ_WRITE, cl::LOCATION_HOST_NV, size, nullptr, nullptr)
                                       : cl::CreateBuffer(context, cl::READ_WRITE | cl::ALLOC_HOST_PTR, size, nullptr, nullptr);
        void* host = buffer ? cl::EnqueueMapBuffer(queue, buffer, true, cl::MAP_READ_WRITE, 0, size, 0, nullptr, nullptr, nullptr) : nullptr;
        if (buffer && !host) cl::ReleaseMemObject(buffer);
        if (host) pinned[static_cast<char*>(host)] = size;
        const bool is_reached = host && create_on_host && locator->locate(buffer) == uintptr_t(host);
        return {is_reached ? uintptr_t(host) : 0, static_cast<char*>(host), size, buffer};
    }

    void release_pinned(const Memory& memory) override {
        ++releases;
        pinned.erase(memory.host);
        cl::EnqueueUnmapMemObject(queue, memory.handle, memory.host, 0, nullptr, nullptr);
        cl::ReleaseMemObject(memory.handle);
    }

    void write(const Memory& to, size_t offset, const void* from, size_t size) override {
        if (size <= cl::Staging::SMALL_BYTES && has_staging(ring, cl::Staging::RING_BYTES, to))
            return check(staging.write_small(queue, ring.host, to.handle, offset, from, size));
        if (copy_in_parallel(to, offset, const_cast<void*>(from), size, true)) return;
        check(to.handle ? cl::EnqueueWriteBuffer(queue, to.handle, true, offset, size, from, 0, nullptr, nullptr)
                        : cl::EnqueueSVMMemcpy(queue, true, at(to, offset), from, size, 0, nullptr, nullptr));
    }

    void read(void* to, const Memory& from, size_t offset, size_t size) override {
        if (copy_in_parallel(from, offset, to, size, false)) return;
        check(from.handle ? cl::EnqueueReadBuffer(queue, from.handle, true, offset, size, to, 0, nullptr, nullptr)
                          : cl::EnqueueSVMMemcpy(queue, true, to, at(from, offset), size, 0, nullptr, nullptr));
    }

    void copy(const Memory& to, size_t to_offset, const Memory& from, size_t from_offset, size_t size) override {
        if (to.address == from.address && std::max(to_offset, from_offset) - std::min(to_offset, from_offset) < size) {
            std::vector<char> bytes(size);  // OpenCL refuses ranges that overlap.
            read(bytes.data(), from, from_offset, size);
            return write(to, to_offset, bytes.data(), size);
        }
        check(to.handle ? cl::EnqueueCopyBuffer(queue, from.handle, to.handle, from_offset, to_offset, size, 0, nullptr, nullptr)
                        : cl::EnqueueSVMMemcpy(queue, false, at(to, to_offset), at(from, from_offset), size, 0, nullptr, nullptr));
    }

    void fill(const Memory& to, size_t offset, unsigned char value, size_t size) override {
        unsigned char pattern[16];
        memset(pattern, value, sizeof pattern);
        const size_t width = (offset | size) % 4 ? 1 : (offset | size) % 16 ? 4 : 16;
        check(to.handle ? cl::EnqueueFillBuffer(queue, to.handle, pattern, width, offset, size, 0, nullptr, nullptr)
                        : cl::EnqueueSVMMemFill(queue, at(to, offset), pattern, width, size, 0, nullptr, nullptr));
    }

    void finish() override { check(cl::Finish(queue)); }

    std::future<void> set_aside() override {
        const Handle fresh = cl::CreateCommandQueue(context, handle, 0, nullptr);
        if (!fresh) return Device::set_aside();
        cl::Flush(queue);
        return std::async(std::launch::async, [this, old = std::exchange(queue, fresh)] {
            const cl::Status status = cl::Finish(old);
            cl::ReleaseCommandQueue(old);
            check(status);
        });
    }

    std::unique_ptr<Program> build(const Manifest& manifest) override;

    bool has_staging(Memory& staged, size_t size, const Memory& other_side) {
        if (!is_gpu || shares_host_memory || !other_side.handle) return false;
        return staged.host || (staged = allocate_pinned(size)).host;
    }

    bool copy_in_parallel(const Memory& memory, size_t offset, void* host, size_t size, bool to_device) {
        if (size < cl::Staging::LARGE_BYTES) return false;
        const auto after = pinned.upper_bound(static_cast<char*>(host));
        const bool is_pinned = after != pinned.begin() && host < std::prev(after)->first + std::prev(after)->second;
        if (is_pinned || !has_staging(lanes, cl::Staging::LANES_BYTES, memory)) return false;
        check(cl::Staging::copy_large(queue, lanes.host, memory.handle, offset, static_cast<char*>(host), size, to_device));
        return true;
    }

    // With `only`, the other kernels are merely declared.
    Handle compile(const Manifest& manifest, std::string options, bool with_offsets, const KernelInfo* only) {
        const DriverScope scope;  // Variants are built on a thread of their own.
        // Oclgrind cannot run all that its optimizer makes.
        if (name == "oclgrind") options += " -cl-opt-disable";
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
        Handle program = cl::CreateProgramWithSource(context, 1, &code, nullptr, nullptr);
        if (!cl::BuildProgram(program, 1, &handle, (options + " -w").c_str(), nullptr, nullptr)) return program;
        const std::string log = text_from([&](auto... rest) { cl::GetProgramBuildInfo(program, handle, cl::PROGRAM_BUILD_LOG, rest...); });
        throw Unsupported{description + " cannot build the port of " + manifest.source + ":\n" + log};
    }

    void check(cl::Status status) const {
        if (status)
            throw DeviceFault{cudaErrorLaunchFailure, description + " failed with OpenCL error " + std::to_string(status) +
                                                          ", as it does when a kernel goes outside its memory", true};
    }

    static char* at(const Memory& memory, size_t offset) { return reinterpret_cast<char*>(memory.address + offset); }

    // Addresses that nothing else can have stand for a buffer's.
    static uintptr_t reserve_addresses(size_t size) {
        void* reserved = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
        return reserved == MAP_FAILED ? 0 : uintptr_t(reserved);
    }

    std::unique_ptr<cl::Locator> locator;
    Handle (*create_on_host)(Handle, uint64_t, uint64_t, size_t, void*, cl::Status*) = nullptr;
    std::map<char*, size_t> pinned;
    cl::Staging staging;
    Memory anchor, ring, lanes;
    bool takes_any_address;
    Handle platform, handle, context = nullptr, queue = nullptr;
    uint64_t releases = 0;  // A driver may hold more of an argument than its address, and addresses are used again.
};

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
        Handle built = device.compile(manifest, options, has_offsets, separable_kernels(manifest) ? &info : nullptr);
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
        built.push_back(device.compile(manifest, manifest.options, !device.has_addresses, only));
        is_whole = !only;
    }

    OpenClDevice& device;
    const Manifest& manifest;
    const size_t kernels;
    std::vector<Handle> built;
    bool is_whole = false;
};

std::unique_ptr<Program> OpenClDevice::build(const Manifest& manifest) {
    if (manifest.only_on_nvidia && !is_nvidia())
        throw Unsupported{manifest.source + " waits on a lock, which may hang " + description + ": port it with --allow-locks to try"};
    if (manifest.needs_fp64 && text(cl::DEVICE_EXTENSIONS).find("cl_khr_fp64") == std::string::npos)
        throw Unsupported{manifest.source + " uses doubles, which " + description + " lacks: port it with --software-fp64"};
    if (manifest.options.find("correctly-rounded") != std::string::npos && !(number(cl::DEVICE_SINGLE_FP_CONFIG) & cl::CORRECTLY_ROUNDED_DIVIDE_SQRT))
        throw Unsupported{description + " lacks the exact division of " + manifest.source + ": port it with --software-divide"};
    return std::make_unique<OpenClProgram>(*this, manifest);
}

// NVIDIA's driver starts and ends in less than half the time with one hardware queue, where by default it makes eight.
class OneHardwareQueue {
public:
    explicit OneHardwareQueue(bool is_wanted) : is_set(is_wanted && !getenv(NAME) && !setenv(NAME, "1", 0)) {}
    ~OneHardwareQueue() { if (is_set) unsetenv(NAME); }

private:
    static constexpr const char* NAME = "CUDA_DEVICE_MAX_CONNECTIONS";
    const bool is_set;
};

}  // namespace

// Devices are ranked and named as `transpile doctor` lists them.
std::unique_ptr<Device> open_opencl(const std::string& wanted, bool one_queue) {
    const OneHardwareQueue while_it_opens(one_queue);
    std::vector<std::unique_ptr<OpenClDevice>> found;
    for (const cl::Driver& driver : cl::installed_drivers()) {
        // A CPU's driver takes longer to load than many programs take to run.
        if (driver.is_for_cpus && wanted.empty() && std::any_of(found.begin(), found.end(), [](auto& each) { return each->is_gpu; })) break;
        for (Handle platform : cl::platforms_of(driver)) {
            cl::use_platform(platform);
            for (Handle handle : cl::handles_from([&](auto... rest) { return cl::GetDeviceIDs(platform, cl::TYPE_ALL, rest...); }))
                found.push_back(std::make_unique<OpenClDevice>(platform, handle));
        }
    }
    std::stable_sort(found.begin(), found.end(), [](auto& a, auto& b) { return std::pair(a->is_gpu, a->units) > std::pair(b->is_gpu, b->units); });
    std::map<std::string, int> seen;
    for (auto& device : found) {
        const int count = ++seen[device->name];
        if ((wanted.empty() || wanted == device->name + (count > 1 ? "-" + std::to_string(count) : "")) && device->open()) return std::move(device);
    }
    return nullptr;
}

}  // namespace transpile
