// The table of allocations, and the calls that add to it and take from it.
#include <unistd.h>

#include <cstdlib>

#include "streams.h"

namespace transpile {

Allocation* allocation_at(uintptr_t address) {
    auto& table = state().allocations;
    auto after = table.upper_bound(address);
    if (after == table.begin()) return nullptr;
    Allocation& found = std::prev(after)->second;
    return address - found.base < found.size ? &found : nullptr;
}

Allocation* allocation_for_pointer(uintptr_t value) {
    Allocation* found = allocation_at(value);
    return found || !value ? found : allocation_at(value - 1);
}

Allocation* allocation_near(uintptr_t value) {
    auto& table = state().allocations;
    Allocation* nearest = nullptr;
    size_t least = SIZE_MAX;
    const auto consider = [&](Allocation& each, size_t distance) {
        if (distance <= each.size && distance < least) nearest = &each, least = distance;
    };
    const auto after = table.upper_bound(value);
    if (after != table.end()) consider(after->second, after->first - value);
    if (after != table.begin()) consider(std::prev(after)->second, value - std::prev(after)->first - std::prev(after)->second.size);
    return nearest;
}

Allocation& add_allocation(Allocation allocation) {
    State& all = state();
    all.allocated_bytes += allocation.device_bytes();
    all.host_allocations += allocation.on_host();
    return all.allocations.insert_or_assign(allocation.base, allocation).first->second;
}

// Sizes are rounded up as CUDA's are. Many programs read a little past the end, and work there.
Allocation& allocate(Allocation::Kind kind, size_t size) {
    Allocation made{kind, 0, size, {}};
    // Some drivers promise any amount, and fail or hang when it is used.
    const size_t room = device().memory_bytes - std::min(device().memory_bytes, state().allocated_bytes);
    require(size <= room || kind == Allocation::PINNED, cudaErrorMemoryAllocation);
    require(size < SIZE_MAX / 2, cudaErrorMemoryAllocation);
    if (made.on_host() && !device().shares_host_memory) {
        made.pinned = device().allocate_pinned(round_up(size + 1, getpagesize()));
        void* pointer = made.pinned.host;
        require(pointer || !posix_memalign(&pointer, ALIGNMENT, round_up(size, ALIGNMENT)), cudaErrorMemoryAllocation);
        made.base = uintptr_t(pointer), made.mirrored = kind == Allocation::MANAGED || !made.pinned.address;
        if (!made.mirrored) made.memory = made.pinned;
    } else {
        made.memory = device().allocate(round_up(size + 1, ALIGNMENT), made.on_host());
        require(made.memory.address, cudaErrorMemoryAllocation);
        made.base = made.on_host() ? uintptr_t(made.memory.host) : made.memory.address;
    }
    return add_allocation(made);
}

Allocation& register_on_host(Allocation::Kind kind, void* pointer, size_t size) {
    Allocation made{kind, uintptr_t(pointer), size, device().adopt_host(pointer, size)};
    made.mirrored = !made.memory.address;
    made.owns_memory = false;
    return add_allocation(made);
}

void remove_allocation(Allocation& allocation) {
    State& all = state();
    const Allocation gone = allocation;
    all.allocations.erase(gone.base);
    all.allocated_bytes -= gone.device_bytes();
    all.host_allocations -= gone.on_host();
    if (all.exiting) return;
    if (gone.pinned.host) device().release_pinned(gone.pinned);
    else if (gone.mirrored && gone.owns_memory) free(reinterpret_cast<void*>(gone.base));
    const bool is_ours = gone.owns_memory || (gone.mirrored && !gone.is_symbol) || gone.memory.handle;
    if (gone.memory.address && gone.memory.address != gone.pinned.address && is_ours) device().release(gone.memory);
}

void require_freeable(void* pointer, Allocation::Kind kind, Allocation::Kind other_kind) {
    const Allocation* found = allocation_at(uintptr_t(pointer));
    require(found && found->base == uintptr_t(pointer) && found->owns_memory);
    require(found->kind == kind || found->kind == other_kind);
}

void release_for_program(void* pointer) {
    if (release_graph_memory(pointer)) return;
    synchronize();
    if (Allocation* found = allocation_at(uintptr_t(pointer))) remove_allocation(*found);
}

namespace {

cudaError_t allocate_for_program(Allocation::Kind kind, void** pointer, size_t size) {
    return api([&] {
        require(pointer);
        *pointer = nullptr;
        if (size) *pointer = reinterpret_cast<void*>(allocate(kind, size).base);
    });
}

cudaError_t free_for_program(void* pointer, Allocation::Kind kind, Allocation::Kind other_kind) {
    return api([&] {
        if (!pointer) return;
        require_freeable(pointer, kind, other_kind);
        catch_up_all();
        release_for_program(pointer);
    });
}

bool overlaps_allocation(uintptr_t start, size_t size) {
    const auto next = state().allocations.lower_bound(start);
    return allocation_at(start) || (next != state().allocations.end() && next->first - start < size);
}

}  // namespace

bool find_allocation(const void* pointer, Range* found) {
    const Allocation* allocation = nullptr;
    api([&] {
        if ((allocation = allocation_for_pointer(uintptr_t(pointer)))) *found = {(void*)allocation->base, allocation->size};
    }, true);
    return allocation;
}

std::vector<Range> allocations() {
    std::vector<Range> ranges;
    api([&] { for (auto& entry : state().allocations) ranges.push_back({(void*)entry.first, entry.second.size}); }, true);
    return ranges;
}

void* register_host_memory(void* pointer, size_t size) {
    api([&] {
        Allocation* known = allocation_at(uintptr_t(pointer));
        if (known && uintptr_t(pointer) - known->base + size <= known->size) ++known->registrations;
        else if (overlaps_allocation(uintptr_t(pointer), size)) throw Unsupported{"two registered ranges of memory overlap in part"};
        else if (size) register_on_host(Allocation::REGISTERED, pointer, size);
    }, true);
    return pointer;
}

void* register_device_buffer(void* buffer) {
    Memory memory;
    api([&] {
        if (!(memory = device().adopt_buffer(buffer)).address) throw Unsupported{device().description + " cannot use Metal's buffers"};
        if (Allocation* known = allocation_at(memory.address)) ++known->registrations, device().release(memory);
        else add_allocation({Allocation::BUFFER, memory.address, memory.size, memory}).owns_memory = false;
    }, true);
    return reinterpret_cast<void*>(memory.address);
}

void unregister_memory(void* address) {
    api([&] {
        Allocation* found = allocation_at(uintptr_t(address));
        if (!found || --found->registrations) return;
        if (found->on_host()) synchronize();
        remove_allocation(*found);
    }, true);
}

}  // namespace transpile

using namespace transpile;

cudaError_t cudaMalloc(void** pointer, size_t bytes) { return allocate_for_program(Allocation::DEVICE, pointer, bytes); }
cudaError_t cudaMallocHost(void** pointer, size_t bytes) { return allocate_for_program(Allocation::PINNED, pointer, bytes); }
cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned) { return cudaMallocHost(pointer, bytes); }

cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned) {
    return allocate_for_program(Allocation::MANAGED, pointer, bytes);
}

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
    size_t bytes;
    if (!pitch) return record_error(cudaErrorInvalidValue);
    if (width > INT_MAX || __builtin_mul_overflow(round_up(width, ALIGNMENT), height, &bytes)) return record_error(cudaErrorMemoryAllocation);
    *pitch = round_up(width, ALIGNMENT);
    return cudaMalloc(pointer, bytes);
}

cudaError_t cudaFree(void* pointer) { return free_for_program(pointer, Allocation::DEVICE, Allocation::MANAGED); }
cudaError_t cudaFreeHost(void* pointer) { return free_for_program(pointer, Allocation::PINNED, Allocation::PINNED); }

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned) {
    return api([&] {
        require(pointer && bytes);
        const Allocation* known = allocation_at(uintptr_t(pointer));
        require(!known || known->kind == Allocation::REGISTERED);
        require(!overlaps_allocation(uintptr_t(pointer), bytes), cudaErrorHostMemoryAlreadyRegistered);
        register_on_host(Allocation::REGISTERED, pointer, bytes);
    });
}

cudaError_t cudaHostUnregister(void* pointer) {
    return api([&] {
        catch_up_all();
        Allocation* found = allocation_at(uintptr_t(pointer));
        require(found && found->kind == Allocation::REGISTERED, cudaErrorHostMemoryNotRegistered);
        synchronize();
        remove_allocation(*found);
    });
}

// Launches translate host addresses, so one pointer serves both sides, as under unified addressing.
cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned) {
    return api([&] {
        const Allocation* found = allocation_at(uintptr_t(on_host));
        require(on_device && found && found->on_host());
        *on_device = on_host;
    });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
    return api([&] {
        require(attributes);
        void* const same = const_cast<void*>(pointer);
        const Allocation* found = allocation_at(uintptr_t(pointer));
        if (!found) *attributes = {cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, same};
        else if (!found->on_host()) *attributes = {cudaMemoryTypeDevice, 0, same, nullptr};
        else *attributes = {found->kind == Allocation::MANAGED ? cudaMemoryTypeManaged : cudaMemoryTypeHost, 0, same, same};
    });
}

cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
    return api([&] {
        const size_t size = device().memory_bytes;
        if (total) *total = size;
        if (available) *available = size - std::min(size, state().allocated_bytes);
    });
}

// These three say where managed memory is best kept, which changes no result.

cudaError_t cudaMemAdvise(const void* pointer, size_t bytes, cudaMemoryAdvise, int location) {
    return api([&] {
        require(location == 0 || location == cudaCpuDeviceId, cudaErrorInvalidDevice);
        require(pointer && bytes);
    });
}

cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t bytes, int location, cudaStream_t) {
    return cudaMemAdvise(pointer, bytes, cudaMemAdviseSetPreferredLocation, location);
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* pointer, size_t, unsigned) {
    return api([&] { capture_of(stream), require(pointer); });
}
