// An OpenCL device and its memory. Addresses come from shared virtual memory, or where there is none from buffers and offsets.
#pragma once
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "device.h"
#include "opencl_locator.h"
#include "opencl_staging.h"

namespace transpile {

using cl::Handle;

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

    void move_pinned(const Memory& on_host, const Memory& own, size_t size, bool to_device) override {
        check(locator->exchange(own.handle, on_host.address, size, to_device));
    }

    void write(const Memory& to, size_t offset, const void* from, size_t size) override {
        if (size <= cl::Staging::SMALL_BYTES && to.handle && has_staging(ring, cl::Staging::RING_BYTES))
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

    void prepare_to_set_aside() override { has_staging(ring, cl::Staging::RING_BYTES), has_staging(lanes, cl::Staging::LANES_BYTES), finish(); }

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

    bool has_staging(Memory& staged, size_t size) { return is_gpu && !shares_host_memory && (staged.host || (staged = allocate_pinned(size)).host); }

    bool copy_in_parallel(const Memory& memory, size_t offset, void* host, size_t size, bool to_device) {
        if (size < cl::Staging::LARGE_BYTES || !memory.handle) return false;
        const auto after = pinned.upper_bound(static_cast<char*>(host));
        const bool is_pinned = after != pinned.begin() && host < std::prev(after)->first + std::prev(after)->second;
        if (is_pinned || !has_staging(lanes, cl::Staging::LANES_BYTES)) return false;
        check(cl::Staging::copy_large(queue, lanes.host, memory.handle, offset, static_cast<char*>(host), size, to_device));
        return true;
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

}  // namespace transpile
