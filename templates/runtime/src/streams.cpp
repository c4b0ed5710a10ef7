// Streams, events, callbacks, and graphs by capture.
#include "state.h"

struct CUevent_st {
    bool timed;
    bool recorded = false;
    double seconds = 0;
    std::weak_ptr<transpile::Capture> capture;  // The one that it was last recorded in.
};

struct CUgraph_st {
    std::vector<transpile::Operation> operations;
};

struct CUgraphExec_st {
    std::vector<transpile::Operation> operations;
};

namespace transpile {
namespace {

// The default streams have no object, but for the one of each thread, which can be captured.
CUstream_st* stream_object(cudaStream_t stream) {
    static thread_local CUstream_st of_thread;
    if (stream == cudaStreamPerThread) return &of_thread;
    if (!stream || stream == cudaStreamLegacy) return nullptr;
    require(state().streams.count(stream), cudaErrorInvalidResourceHandle);
    return stream;
}

void require_not_capturing(cudaStream_t stream) {
    Capture* capture = capture_of(stream);
    if (capture) capture->invalid = true;
    require(!capture, cudaErrorStreamCaptureUnsupported);
}

CUevent_st& event_object(cudaEvent_t event) {
    require(event, cudaErrorInvalidResourceHandle);
    return *event;
}

}  // namespace

void synchronize() {
    State& all = state();
    if (all.exiting) return;
    if (all.busy) device().finish();
    all.busy = false;
    report_status();
}

Capture* capture_of(cudaStream_t stream) {
    const CUstream_st* object = stream_object(stream);
    Capture* capture = object ? object->capture.get() : nullptr;
    require(!capture || !capture->invalid, cudaErrorStreamCaptureInvalidated);
    return capture;
}

}  // namespace transpile

using namespace transpile;

cudaError_t cudaDeviceSynchronize() { return api(synchronize); }
cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
    return api([&] {
        require(stream && flags <= cudaStreamNonBlocking);
        state().streams.insert(*stream = new CUstream_st{flags, nullptr});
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
    return api([&] { require(flags), *flags = stream_object(stream) ? stream_object(stream)->flags : 0; });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
    return api([&] { stream_object(stream), require(priority), *priority = 0; });
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID, const cudaStreamAttrValue* value) {
    return api([&] { stream_object(stream), require(value); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return api([&] { require_not_capturing(stream), synchronize(); });
}

// A query waits for the answer to be yes.
cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    return api([&] {
        CUstream_st* object = stream_object(stream);
        if (auto capture = event_object(event).capture.lock()) {
            require(object, cudaErrorStreamCaptureUnsupported);
            object->capture = capture;
        }
    });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
    return api([&] { require(function), submit(stream, [=] { synchronize(), function(data); }); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data, unsigned) {
    if (const cudaError_t status = api([&] { require(callback), require_not_capturing(stream); })) return status;
    callback(stream, cudaDeviceSynchronize(), data);
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
    return api([&] { require(event), *event = new CUevent_st{!(flags & cudaEventDisableTiming), false, 0, {}}; });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return api([&] { delete &event_object(event); }); }

// The time is the host's, once the device has caught up, less what building kernels took.
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return api([&] {
        CUevent_st& object = event_object(event);
        object.capture = capture_of(stream) ? stream_object(stream)->capture : nullptr;
        if (capture_of(stream)) return;
        object.recorded = true;
        if (!object.timed) return;
        device();
        synchronize();
        object.seconds = seconds_now() - state().build_seconds;
    });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned) { return cudaEventRecord(event, stream); }

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return api([&] { require(event_object(event).capture.expired(), cudaErrorCapturedEvent), synchronize(); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
    return api([&] {
        require(milliseconds);
        for (cudaEvent_t event : {start, end}) require(event_object(event).timed && event->recorded, cudaErrorInvalidResourceHandle);
        *milliseconds = float((end->seconds - start->seconds) * 1e3);
    });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
    return api([&] {
        CUstream_st* object = stream_object(stream);
        require(object, cudaErrorStreamCaptureUnsupported);
        require(!object->capture, cudaErrorIllegalState);
        object->capture = std::make_shared<Capture>(Capture{stream, {}});
    });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
    return api([&] {
        CUstream_st* object = stream_object(stream);
        require(object && object->capture, cudaErrorIllegalState);
        require(object->capture->origin == stream, cudaErrorStreamCaptureUnmatched);
        const std::shared_ptr<Capture> capture = std::move(object->capture);
        for (cudaStream_t joined : state().streams)
            if (joined->capture == capture) joined->capture.reset();
        if (graph) *graph = capture->invalid ? nullptr : new CUgraph_st{std::move(capture->operations)};
        require(!capture->invalid, cudaErrorStreamCaptureInvalidated);
    });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
    return api([&] {
        require(status);
        const CUstream_st* object = stream_object(stream);
        if (!object || !object->capture) *status = cudaStreamCaptureStatusNone;
        else *status = object->capture->invalid ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
    });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long) {
    return api([&] { require(executable && graph), *executable = new CUgraphExec_st{graph->operations}; });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
    return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
    return api([&] { require(clone && graph), *clone = new CUgraph_st(*graph); });
}

// Any graph can take another's place, where CUDA asks that they have one shape.
cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph, cudaGraphExecUpdateResultInfo* result) {
    if (result) *result = {cudaGraphExecUpdateSuccess, nullptr, nullptr};
    return api([&] { require(executable && graph), executable->operations = graph->operations; });
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream) {
    return api([&] { require(executable), stream_object(stream); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
    return api([&] {
        require(executable);
        for (const Operation& operation : executable->operations) capture_of(stream) ? submit(stream, operation) : operation();
    });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return api([&] { require(executable), delete executable; }); }
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return api([&] { require(graph), delete graph; }); }
