// Streams, their backlogs and their callbacks.
#include "streams.h"

#include <thread>

#include "host_views.h"

namespace transpile {
namespace {

constexpr std::chrono::seconds PATIENCE_AT_EXIT{1};

// Its promise is broken when it leaves the backlog, which wakes those who wait.
struct Marker {
    std::shared_ptr<std::promise<void>> reached = std::make_shared<std::promise<void>>();
    void operator()() const {}
};

// It is called even after a kernel has failed.
struct Callback {
    cudaStream_t stream;
    cudaStreamCallback_t function;
    void* data;

    void operator()() const {
        const cudaError_t status = api(synchronize);
        state().lock.without([&] { function(stream, status, data); });
    }
};

Mark end_of(Backlog& backlog) {
    const Marker marker;
    backlog.operations.push_back(marker);
    return marker.reached->get_future().share();
}

// The default stream waits for the others and they for it, but for those that are non-blocking.
bool must_follow(const CUstream_st& stream, const Backlog& other) {
    return stream.is_default() ? !other.is_default && other.is_blocking : other.is_default && stream.is_blocking();
}

void work_off(std::shared_ptr<Backlog> backlog) {
    for (bool more = true; more;) {
        api([&] {
            const Operation& next = backlog->operations.front();
            if (!state().exiting) api(std::cref(next), next.target<Callback>());
            backlog->operations.pop_front();
            // A mark at the end goes at once, so that whoever waited for it finds the stream free.
            while (!backlog->operations.empty() && backlog->operations.front().target<Marker>()) backlog->operations.pop_front();
            if (!(more = !backlog->operations.empty())) state().backlogs.erase(std::exchange(backlog, nullptr));
        }, true);
    }
}

std::vector<Mark> ends_of_backlogs() {
    std::vector<Mark> ends;
    for (auto& backlog : state().backlogs) ends.push_back(end_of(*backlog));
    return ends;
}

// CUDA ends a program whose kernel or callback still waits.
struct Finisher {
    ~Finisher() {
        std::vector<Mark> ends;
        api([&] { ends = ends_of_backlogs(); });
        for (const Mark& end : ends) end.wait_for(PATIENCE_AT_EXIT);
        api(synchronize);
    }
};

}  // namespace

CUstream_st& stream_object(cudaStream_t stream) {
    static thread_local CUstream_st of_thread;
    static CUstream_st* const legacy = new CUstream_st;
    if (!stream || stream == cudaStreamLegacy) return *legacy;
    if (stream == cudaStreamPerThread) return of_thread;
    require(state().streams.count(stream), cudaErrorInvalidResourceHandle);
    return *stream;
}

bool is_held_up(cudaStream_t stream) {
    for (auto& backlog : state().backlogs)
        if (const CUstream_st& object = stream_object(stream); backlog == object.backlog.lock() || must_follow(object, *backlog)) return true;
    return false;
}

void defer(cudaStream_t stream, Operation operation) {
    if (state().blocking || state().exiting) return operation();
    CUstream_st& object = stream_object(stream);
    std::shared_ptr<Backlog> backlog = object.backlog.lock();
    if (!backlog) {
        object.backlog = backlog = std::make_shared<Backlog>(Backlog{object.is_default(), object.is_blocking(), {}});
        state().backlogs.insert(backlog);
        finish_at_exit();
        std::thread(work_off, backlog).detach();
    }
    for (auto& other : state().backlogs)
        if (must_follow(object, *other)) backlog->operations.push_back([mark = end_of(*other)] { wait_for(mark); });
    backlog->operations.push_back(std::move(operation));
}

Mark mark_of(cudaStream_t stream) {
    if (!is_held_up(stream)) return {};
    if (stream_object(stream).backlog.expired() || state().backlogs.size() > 1) defer(stream, Marker());  // After those that it follows.
    const std::shared_ptr<Backlog> backlog = stream_object(stream).backlog.lock();
    return backlog ? end_of(*backlog) : Mark();
}

bool is_reached(const Mark& mark) { return !mark.valid() || mark.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }

void wait_for(Mark mark) {
    if (is_reached(mark) || state().exiting) return;
    state().lock.without([&] { mark.wait(); });
    require(!state().fault, state().fault);
}

void catch_up(cudaStream_t stream) { wait_for(mark_of(stream)); }

void catch_up_all() {
    for (const Mark& end : ends_of_backlogs()) wait_for(end);
}

void wait_beside_queue(const Mark& end) {
    ++state().kernels_aside;
    state().lock.without([&] { end.wait(); });
    --state().kernels_aside;
}

void synchronize() {
    State& all = state();
    if (all.exiting) return;
    migrate_back();
    if (all.busy) device().finish();
    all.busy = all.queue_may_poll = false;
    report_status();
}

void finish_now() { api(synchronize); }

void finish_at_exit() {
    static thread_local Finisher finisher;
}

Work host_work(const cudaHostNodeParams& call) {
    require(call.fn);
    const auto run = [call] { synchronize(), state().lock.without([&] { call.fn(call.userData); }); };
    return {cudaGraphNodeTypeHost, [run](cudaStream_t stream) { defer(stream, run); }, std::make_shared<cudaHostNodeParams>(call)};
}

}  // namespace transpile

using namespace transpile;

bool CUstream_st::is_default() const { return this == &stream_object(cudaStreamLegacy); }

cudaError_t cudaDeviceSynchronize() { return api([] { catch_up_all(), synchronize(); }); }
cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
    return api([&] {
        require(stream && flags <= cudaStreamNonBlocking);
        // This stream may be the one that a kernel in the queue waits for.
        if (flags == cudaStreamNonBlocking && std::exchange(state().queue_may_poll, false))
            if (const Mark end = device().set_aside().share(); end.valid()) defer(cudaStreamLegacy, [end] { wait_beside_queue(end), end.get(); });
        state().streams.insert(*stream = new CUstream_st{flags, {}, nullptr, {}});
    });
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, cudaStreamDefault); }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int) { return cudaStreamCreateWithFlags(stream, flags); }

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return api([&] {
        require(state().streams.erase(stream), cudaErrorInvalidResourceHandle);
        delete stream;
    });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
    return api([&] { require(flags), *flags = stream_object(stream).flags; });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
    return api([&] { stream_object(stream), require(priority), *priority = 0; });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* number) {
    return api([&] { stream_object(stream), require(number), *number = 0; });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
    return api([&] {
        static unsigned long long given;
        unsigned long long& own = stream_object(stream).id;
        require(id), *id = own = own ? own : ++given;
    });
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID, const cudaStreamAttrValue* value) {
    return api([&] { stream_object(stream), require(value); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return api([&] { require_not_capturing(stream), catch_up(stream), synchronize(); });
}

// What is in the device's queue waits for nothing, so a query waits for that.
cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return api([&] { require_not_capturing(stream), require(!is_held_up(stream), cudaErrorNotReady), synchronize(); });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
    return api([&] { issue(stream, host_work({function, data})); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data, unsigned) {
    return api([&] { require(callback), require_not_capturing(stream), defer(stream, Callback{stream, callback, data}); });
}
