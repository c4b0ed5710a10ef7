// Copies between a discrete GPU and plain memory of the host's, through pinned memory of our own.
//
// The driver waits for the queue before each such copy, and stages a large one with a single thread.
#pragma once
#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>

#include "device.h"
#include "opencl_api.h"

namespace transpile::cl {

class Staging {
public:
    static constexpr size_t SMALL_BYTES = 64 << 10, RING_BYTES = 1 << 20;
    static constexpr size_t LARGE_BYTES = 8 << 20, CHUNK_BYTES = 1 << 20, LANES = 4, LANES_BYTES = 2 * LANES * CHUNK_BYTES;

    // Returns at once. `ring` is used again when the queue has drained.
    Status write_small(Handle queue, char* ring, Handle buffer, size_t offset, const void* from, size_t size) {
        if (used + size > RING_BYTES) {
            if (const Status status = Finish(queue)) return status;
            used = 0;
        }
        char* const slot = static_cast<char*>(memcpy(ring + used, from, size));
        used += round_up(size, 64);
        return EnqueueWriteBuffer(queue, buffer, false, offset, size, slot, 0, nullptr, nullptr);
    }

    // Each thread has two chunks of `lanes`, and copies one on the host while the other is on its way.
    static Status copy_large(Handle queue, char* lanes, Handle buffer, size_t offset, char* host, size_t size, bool to_device) {
        std::atomic<size_t> next{0};
        std::atomic<Status> failure{Finish(queue)};
        const auto note = [&](Status status) { if (status) failure = status; };
        const auto work = [&](char* own) {
            const DriverScope scope;
            struct Chunk {
                char* slot;
                size_t at = 0, size = 0;
                Handle event = nullptr;
            } chunks[] = {{own}, {own + CHUNK_BYTES}};
            const auto complete = [&](Chunk& chunk) {
                if (!chunk.event) return;
                note(WaitForEvents(1, &chunk.event)), ReleaseEvent(std::exchange(chunk.event, nullptr));
                if (!to_device) memcpy(host + chunk.at, chunk.slot, chunk.size);
            };
            for (size_t turn = 0; !failure; ++turn) {
                Chunk& chunk = chunks[turn % 2];
                complete(chunk);
                if ((chunk.at = next.fetch_add(CHUNK_BYTES)) >= size) break;
                chunk.size = std::min(CHUNK_BYTES, size - chunk.at);
                if (to_device) memcpy(chunk.slot, host + chunk.at, chunk.size);
                note(to_device ? EnqueueWriteBuffer(queue, buffer, false, offset + chunk.at, chunk.size, chunk.slot, 0, nullptr, &chunk.event)
                               : EnqueueReadBuffer(queue, buffer, false, offset + chunk.at, chunk.size, chunk.slot, 0, nullptr, &chunk.event));
                Flush(queue);
            }
            for (Chunk& chunk : chunks) complete(chunk);
        };
        std::vector<std::thread> threads;
        for (size_t lane = 1; lane < std::min<size_t>(LANES, std::thread::hardware_concurrency()); ++lane)
            threads.emplace_back(work, lanes + 2 * lane * CHUNK_BYTES);
        work(lanes);
        for (std::thread& thread : threads) thread.join();
        return failure;
    }

private:
    size_t used = 0;
};

}  // namespace transpile::cl
