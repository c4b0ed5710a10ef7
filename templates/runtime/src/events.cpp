// Events: their times, and the streams that wait for them.
#include "streams.h"

struct CUevent_st {
    bool timed;
    std::shared_ptr<double> seconds;  // Null until it is recorded. A backlog may fill it in after the event is gone.
    transpile::Mark mark;
    // If it was last recorded in a capture.
    std::weak_ptr<transpile::Capture> capture;
    std::vector<cudaGraphNode_t> frontier;
};

namespace transpile {
namespace {

CUevent_st& event_object(cudaEvent_t event) {
    require(event, cudaErrorInvalidResourceHandle);
    return *event;
}

// The time is the host's, once the device has caught up, less what building kernels took.
void record(CUevent_st& event, cudaStream_t stream) {
    event.capture.reset();
    event.seconds = std::make_shared<double>();
    if (event.timed)
        submit(stream, cudaGraphNodeTypeEventRecord, [seconds = event.seconds] {
            device(), synchronize();
            *seconds = seconds_now() - state().build_seconds;
        });
    event.mark = mark_of(stream);
}

void wait_in(cudaStream_t stream, const CUevent_st& event) {
    if (!is_reached(event.mark)) defer(stream, [mark = event.mark] { wait_for(mark); });
}

void join_capture(cudaStream_t stream, const CUevent_st& event) {
    CUstream_st& object = stream_object(stream);
    require(!object.is_default(), cudaErrorStreamCaptureUnsupported);
    require(!object.capture || object.capture == event.capture.lock(), cudaErrorStreamCaptureMerge);
    object.capture = event.capture.lock();
    for (cudaGraphNode_t node : event.frontier)
        if (!std::count(object.frontier.begin(), object.frontier.end(), node)) object.frontier.push_back(node);
}

void require_outside_captures(cudaEvent_t event) { require(event_object(event).capture.expired(), cudaErrorCapturedEvent); }

}  // namespace

Work record_work(cudaEvent_t event) {
    return {cudaGraphNodeTypeEventRecord, [object = &event_object(event)](cudaStream_t stream) { record(*object, stream); }, nullptr};
}

Work wait_work(cudaEvent_t event) {
    return {cudaGraphNodeTypeWaitEvent, [object = &event_object(event)](cudaStream_t stream) { wait_in(stream, *object); }, nullptr};
}

}  // namespace transpile

using namespace transpile;

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
    return api([&] { require(event), *event = new CUevent_st{!(flags & cudaEventDisableTiming), nullptr, {}, {}, {}}; });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return api([&] { delete &event_object(event); }); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) { return cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault); }

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    return api([&] {
        if (!capture_of(stream) || flags == cudaEventRecordExternal) return issue(stream, record_work(event));
        event_object(event).capture = stream_object(stream).capture;
        event->frontier = stream_object(stream).frontier;
    });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    return api([&] {
        if (flags != cudaEventWaitExternal && !event_object(event).capture.expired()) join_capture(stream, *event);
        else issue(stream, wait_work(event));
    });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return api([&] { require_outside_captures(event), wait_for(event->mark), synchronize(); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    return api([&] { require_outside_captures(event), require(is_reached(event->mark), cudaErrorNotReady), synchronize(); });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
    return api([&] {
        require(milliseconds);
        for (cudaEvent_t event : {start, end}) require(event_object(event).timed && event->seconds, cudaErrorInvalidResourceHandle);
        require(is_reached(start->mark) && is_reached(end->mark), cudaErrorNotReady);
        *milliseconds = float((*end->seconds - *start->seconds) * 1e3);
    });
}
