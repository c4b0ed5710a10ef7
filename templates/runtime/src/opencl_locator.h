// The addresses of buffers on NVIDIA's GPUs, which take the place of shared virtual memory there.
//
// That driver pins as much of the host's memory for each shared allocation, at 0.5 s for a gigabyte. A buffer costs
// nothing, a kernel can tell its address, and the driver takes such an address as a kernel's argument.
#pragma once
#include <algorithm>
#include <map>
#include <memory>

#include "opencl_api.h"

namespace transpile::cl {

class Locator {
public:
    // Nothing, if this driver does not take the addresses.
    static std::unique_ptr<Locator> open(Handle context, Handle device, const Handle& queue) {
        const char* source = R"(
            kernel void locate(global ulong* found, global char* buffer) { *found = (ulong)buffer; }
            kernel void exchange(global uint4* buffer, ulong address, ulong count, int to_buffer) {
                global uint4* other = (global uint4*)address;
                for (size_t i = get_global_id(0); i < count; i += get_global_size(0))
                    if (to_buffer) buffer[i] = other[i];
                    else other[i] = buffer[i];
            })";
        Handle program = CreateProgramWithSource(context, 1, &source, nullptr, nullptr);
        if (BuildProgram(program, 1, &device, "", nullptr, nullptr)) return nullptr;
        auto made = std::make_unique<Locator>();
        made->queue = &queue, made->kernel = CreateKernel(program, "locate", nullptr);
        made->exchanger = CreateKernel(program, "exchange", nullptr);
        made->found = CreateBuffer(context, READ_WRITE, 2 * sizeof(uint64_t), nullptr, nullptr);
        const Handle trial = CreateKernel(program, "locate", nullptr);
        const uintptr_t start = made->locate(made->found), inside = start + sizeof(uint64_t);
        const bool works = start && !SetKernelArgSVMPointer(trial, 1, reinterpret_cast<void*>(inside)) && made->run(trial) == inside;
        ReleaseKernel(trial);
        return works && made->locate(made->found) == start ? std::move(made) : nullptr;
    }

    // 0 if the device has no room for it.
    uintptr_t add(Handle buffer, size_t size) {
        const uintptr_t address = locate(buffer);
        if (address) addresses[buffer] = address, most_bytes = std::max(most_bytes, bytes += size);
        return address;
    }

    void remove(Handle buffer, size_t size) { addresses.erase(buffer), bytes -= size; }

    // A driver that runs out of memory may move buffers away, so they are looked for again when more has been used.
    bool are_unmoved() {
        if (most_bytes < checked_bytes + PAGE_BYTES) return true;
        checked_bytes = most_bytes;
        return std::all_of(addresses.begin(), addresses.end(), [&](auto& entry) { return locate(entry.first) == entry.second; });
    }

    uintptr_t locate(Handle buffer) { return SetKernelArg(kernel, 1, sizeof buffer, &buffer) ? 0 : run(kernel); }

    // Copies between a buffer and an address, in units of 16 bytes. The driver may make a small copy of its own on the host.
    Status exchange(Handle buffer, uint64_t address, size_t size, int to_buffer) {
        const uint64_t count = (size + 15) / 16;
        const size_t local = 256, global = local * std::min<size_t>(count / local + 1, 1024);
        SetKernelArg(exchanger, 0, sizeof buffer, &buffer), SetKernelArg(exchanger, 1, sizeof address, &address);
        SetKernelArg(exchanger, 2, sizeof count, &count), SetKernelArg(exchanger, 3, sizeof to_buffer, &to_buffer);
        return EnqueueNDRangeKernel(*queue, exchanger, 1, nullptr, &global, &local, 0, nullptr, nullptr);
    }

private:
    static constexpr size_t PAGE_BYTES = 2 << 20;

    uintptr_t run(Handle launched) {
        const size_t one = 1;
        uint64_t address = 0;
        if (SetKernelArg(launched, 0, sizeof found, &found)) return 0;
        if (EnqueueNDRangeKernel(*queue, launched, 1, nullptr, &one, &one, 0, nullptr, nullptr)) return 0;
        return EnqueueReadBuffer(*queue, found, true, 0, sizeof address, &address, 0, nullptr, nullptr) ? 0 : address;
    }

    const Handle* queue = nullptr;  // The device may take another.
    Handle kernel = nullptr, exchanger = nullptr, found = nullptr;
    std::map<Handle, uintptr_t> addresses;
    size_t bytes = 0, most_bytes = 0, checked_bytes = 0;
};

}  // namespace transpile::cl
