// The order of work. Every stream feeds the device's one queue as soon as it is given something, which is one of the
// orders that CUDA allows.
//
// A callback, or a kernel that polls, may wait for what the program does next. So it runs on a thread of ours, and
// its stream gets a backlog, which that thread works off while the program and its other streams go on.
#pragma once
#include <algorithm>
#include <deque>
#include <future>

#include "graphs.h"

namespace transpile {

using Operation = std::function<void()>;
// A place in a backlog. It is empty if there was none.
using Mark = std::shared_future<void>;

struct Backlog {
    bool is_default, is_blocking;  // Of its stream, which may be destroyed before its work is done.
    std::deque<Operation> operations;
};

}  // namespace transpile

struct CUstream_st {
    unsigned flags = 0;
    std::weak_ptr<transpile::Backlog> backlog;
    std::shared_ptr<transpile::Capture> capture;
    std::vector<cudaGraphNode_t> frontier;  // What the next captured node depends on.
    unsigned long long id = 0;              // Given when it is first asked for.

    bool is_default() const;
    bool is_blocking() const { return !(flags & cudaStreamNonBlocking); }
};

namespace transpile {

CUstream_st& stream_object(cudaStream_t stream);

// Whether the stream's next work must wait for a backlog, its own or one that the default stream ties it to.
bool is_held_up(cudaStream_t stream);
// Adds to the stream's backlog.
void defer(cudaStream_t stream, Operation operation);
Mark mark_of(cudaStream_t stream);
bool is_reached(const Mark& mark);

// These let other threads use the API meanwhile.
void wait_for(Mark mark);
void catch_up(cudaStream_t stream);
void catch_up_all();

// For kernels that `Device::set_aside` has taken out of the queue.
void wait_beside_queue(const Mark& end);

// Waits for the device's queue.
void synchronize();
// Has the calling thread do that when it ends, before any driver shuts down. Some crash if kernels still run then.
void finish_at_exit();

// Does `operation` in the stream's order, or makes it a node of the graph that the stream is capturing.
template <class Body> void submit(cudaStream_t stream, cudaGraphNodeType type, Body operation) {
    if (capture_of(stream)) capture_node(stream, {type, [=](cudaStream_t later) { submit(later, type, operation); }, nullptr});
    else if (is_held_up(stream)) defer(stream, std::move(operation));
    else operation();
}

}  // namespace transpile
