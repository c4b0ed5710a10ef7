// Graphs that are made by capturing streams.
#include "streams.h"

namespace transpile {

Capture* capture_of(cudaStream_t stream) {
    Capture* capture = stream_object(stream).capture.get();
    require(!capture || !capture->invalid, cudaErrorStreamCaptureInvalidated);
    return capture;
}

void require_not_capturing(cudaStream_t stream) {
    Capture* capture = capture_of(stream);
    if (capture) capture->invalid = true;
    require(!capture, cudaErrorStreamCaptureUnsupported);
}

void capture_node(cudaStream_t stream, Work work) {
    CUstream_st& object = stream_object(stream);
    object.frontier = {add_node(object.capture->graph.get(), object.frontier.data(), object.frontier.size(), std::move(work))};
}

void issue(cudaStream_t stream, Work work) {
    if (capture_of(stream)) capture_node(stream, std::move(work));
    else work.issue(stream);
}

}  // namespace transpile

using namespace transpile;

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
    return api([&] {
        static unsigned long long captures;
        CUstream_st& object = stream_object(stream);
        require(!object.is_default(), cudaErrorStreamCaptureUnsupported);
        require(!object.capture, cudaErrorIllegalState);
        object.capture = std::make_shared<Capture>(Capture{stream, ++captures});
    });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
    return api([&] {
        const std::shared_ptr<Capture> capture = stream_object(stream).capture;
        require(capture.get(), cudaErrorIllegalState);
        require(capture->origin == stream, cudaErrorStreamCaptureUnmatched);
        const auto leave = [&](CUstream_st& joined) {
            if (joined.capture == capture) joined.capture.reset(), joined.frontier.clear();
        };
        leave(stream_object(cudaStreamPerThread));
        for (cudaStream_t other : state().streams) leave(*other);
        if (graph) *graph = capture->invalid ? nullptr : capture->graph.release();
        require(!capture->invalid, cudaErrorStreamCaptureInvalidated);
    });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id, cudaGraph_t* graph,
                                     const cudaGraphNode_t** dependencies, size_t* count) {
    return api([&] {
        require(status);
        const CUstream_st& object = stream_object(stream);
        *status = !object.capture ? cudaStreamCaptureStatusNone : object.capture->invalid ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
        if (*status != cudaStreamCaptureStatusActive) return;
        if (id) *id = object.capture->id;
        if (graph) *graph = object.capture->graph.get();
        if (dependencies) *dependencies = object.frontier.data();
        if (count) *count = object.frontier.size();
    });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) { return cudaStreamGetCaptureInfo(stream, status); }

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* dependencies, size_t count, unsigned flags) {
    return api([&] {
        require(capture_of(stream), cudaErrorIllegalState), require(dependencies || !count);
        std::vector<cudaGraphNode_t>&frontier = stream_object(stream).frontier, given(dependencies, dependencies + count);
        if (flags == cudaStreamSetCaptureDependencies) frontier.clear();
        frontier.insert(frontier.end(), given.begin(), given.end());
    });
}

// The mode says which unsafe calls CUDA refuses during a capture. Here they are all safe.
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
    static thread_local cudaStreamCaptureMode current;
    return api([&] { require(mode), std::swap(*mode, current); });
}
