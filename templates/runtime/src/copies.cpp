// Every copy and set, as a box of rows.
#include <cstring>

#include "streams.h"

namespace transpile {

namespace {

struct Box {
    size_t width, height;

    bool is_empty() const { return !width || !height; }
};

struct Side {
    uintptr_t start;
    size_t pitch;

    size_t span(Box box) const { return (box.height - 1) * pitch + box.width; }
    bool is_dense(Box box) const { return span(box) == box.width * box.height; }
    bool fits(Box box) const { return box.height == 1 || box.width <= pitch; }
    uintptr_t row(size_t y) const { return start + y * pitch; }
};

// The allocation that holds these bytes, if they are not plain host memory.
const Allocation* holder(uintptr_t start, size_t size) {
    require(start);
    const Allocation* found = allocation_at(start);
    require(!found || size <= found->size - (start - found->base));
    return found;
}

const Allocation* on_device(uintptr_t start, size_t size) {
    const Allocation* found = holder(start, size);
    return found && !found->on_host() ? found : nullptr;
}

void copy_bytes(uintptr_t to, uintptr_t from, size_t size) {
    const Allocation *target = on_device(to, size), *source = on_device(from, size);
    if (target && source) {
        state().busy = true;
        device().copy(target->memory, to - target->base, source->memory, from - source->base, size);
    } else if (target) {
        // A kernel may be writing the source, or the program may take this copy for the end of one that uses the host's memory.
        if (state().host_allocations) synchronize();
        state().busy = true;
        device().write(target->memory, to - target->base, reinterpret_cast<void*>(from), size);
    } else if (source) {
        if (!state().migrated.empty()) synchronize();
        device().read(reinterpret_cast<void*>(to), source->memory, from - source->base, size);
        state().busy = false;
        report_status();
    } else {
        synchronize();
        memmove(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), size);
    }
}

// A box of a device's memory, changed on the host. That costs two transfers, where each row would cost one.
class Staged {
public:
    Staged(Side original, Box box) : side(original), start(original.start) {
        const size_t span = side.span(box);
        if (!on_device(start, span) || box.height * ROW_COST < span) return;
        bytes.resize(span);
        side.start = uintptr_t(bytes.data());
        copy_bytes(side.start, start, span);
    }

    void store() const {
        if (!bytes.empty()) copy_bytes(start, side.start, bytes.size());
    }

    Side side;

private:
    static constexpr size_t ROW_COST = 32 << 10;  // The bytes that could be moved in the time to start a transfer.
    uintptr_t start;
    std::vector<char> bytes;
};

void copy_box(Side to, Side from, Box box) {
    if (to.is_dense(box) && from.is_dense(box)) return copy_bytes(to.start, from.start, to.span(box));
    const Staged target(to, box), source(from, box);
    for (size_t y = 0; y < box.height; ++y) copy_bytes(target.side.row(y), source.side.row(y), box.width);
    target.store();
}

void set_bytes(uintptr_t to, unsigned char value, size_t size) {
    if (const Allocation* target = on_device(to, size)) {
        state().busy = true;
        device().fill(target->memory, to - target->base, value, size);
    } else {
        synchronize();
        memset(reinterpret_cast<void*>(to), value, size);
    }
}

// As under unified addressing, the pointers say where the data goes. `kind` only must not promise device memory in vain.
void submit_copy(Side to, Side from, Box box, cudaMemcpyKind kind, cudaStream_t stream) {
    require(unsigned(kind) <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
    if (box.is_empty()) return;
    require(to.fits(box) && from.fits(box), cudaErrorInvalidPitchValue);
    require(holder(to.start, to.span(box)) || (kind != cudaMemcpyHostToDevice && kind != cudaMemcpyDeviceToDevice));
    require(holder(from.start, from.span(box)) || (kind != cudaMemcpyDeviceToHost && kind != cudaMemcpyDeviceToDevice));
    const auto copy = [=] { copy_box(to, from, box); };
    if (!allocation_at(to.start) || !allocation_at(from.start)) {
        // The program may use plain memory of the host's as soon as the call returns.
        const auto in_turn = [=](cudaStream_t own) { catch_up(own), copy(); };
        return capture_of(stream) ? capture_node(stream, {cudaGraphNodeTypeMemcpy, in_turn, nullptr}) : in_turn(stream);
    }
    submit(stream, cudaGraphNodeTypeMemcpy, copy);
}

void submit_copy(uintptr_t to, uintptr_t from, size_t size, cudaMemcpyKind kind, cudaStream_t stream) {
    submit_copy(Side{to, size}, Side{from, size}, Box{size, 1}, kind, stream);
}

// Whatever ends in the host's memory is done once its turn has come, so the synchronous forms need only wait for that.
cudaError_t in_default_stream(cudaError_t status) {
    return status ? status : api([] { catch_up(cudaStreamLegacy); });
}

uintptr_t symbol_bytes(const void* symbol, size_t offset, size_t size) {
    const Allocation& allocation = *variable_for_shadow(symbol).allocation;
    require(offset <= allocation.size && size <= allocation.size - offset);
    return allocation.base + offset;
}

}  // namespace

bool read_now(void* to, const void* from, size_t bytes) {
    return !bytes || !api([&] { copy_bytes(uintptr_t(to), uintptr_t(from), bytes); });
}

}  // namespace transpile

using namespace transpile;

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    return api([&] { submit_copy(uintptr_t(to), uintptr_t(from), bytes, kind, stream); });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, size_t bytes, cudaStream_t stream) {
    if (to_device || from_device) return record_error(cudaErrorInvalidDevice);
    return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                              cudaMemcpyKind kind, cudaStream_t stream) {
    return api([&] { submit_copy({uintptr_t(to), to_pitch}, {uintptr_t(from), from_pitch}, Box{width, height}, kind, stream); });
}

cudaError_t cudaMemset2DAsync(void* pointer, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
    return api([&] {
        const Box box{width, height};
        const Side side{uintptr_t(pointer), pitch};
        if (box.is_empty()) return;
        require(side.fits(box) && holder(side.start, side.span(box)));
        submit(stream, cudaGraphNodeTypeMemset, [=] {
            if (side.is_dense(box)) return set_bytes(side.start, value, side.span(box));
            const Staged target(side, box);
            for (size_t y = 0; y < height; ++y) set_bytes(target.side.row(y), value, width);
            target.store();
        });
    });
}

cudaError_t cudaMemsetAsync(void* pointer, int value, size_t bytes, cudaStream_t stream) {
    return cudaMemset2DAsync(pointer, bytes, value, bytes, 1, stream);
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind,
                                    cudaStream_t stream) {
    return api([&] {
        const uintptr_t to = symbol_bytes(symbol, offset, bytes);
        require(kind != cudaMemcpyHostToHost && kind != cudaMemcpyDeviceToHost, cudaErrorInvalidMemcpyDirection);
        submit_copy(to, uintptr_t(from), bytes, kind, stream);
    });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
    return api([&] {
        const uintptr_t from = symbol_bytes(symbol, offset, bytes);
        require(kind != cudaMemcpyHostToHost && kind != cudaMemcpyHostToDevice, cudaErrorInvalidMemcpyDirection);
        submit_copy(uintptr_t(to), from, bytes, kind, stream);
    });
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) {
    return api([&] { require(pointer), *pointer = reinterpret_cast<void*>(symbol_bytes(symbol, 0, 0)); });
}

cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
    return api([&] { require(bytes), *bytes = variable_for_shadow(symbol).allocation->size; });
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
    return in_default_stream(cudaMemcpyAsync(to, from, bytes, kind, 0));
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t bytes) {
    return in_default_stream(cudaMemcpyPeerAsync(to, to_device, from, from_device, bytes, 0));
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
    return in_default_stream(cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, 0));
}

cudaError_t cudaMemset(void* pointer, int value, size_t bytes) { return in_default_stream(cudaMemsetAsync(pointer, value, bytes, 0)); }

cudaError_t cudaMemset2D(void* pointer, size_t pitch, int value, size_t width, size_t height) {
    return in_default_stream(cudaMemset2DAsync(pointer, pitch, value, width, height, 0));
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind) {
    return in_default_stream(cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind, 0));
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
    return in_default_stream(cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind, 0));
}
