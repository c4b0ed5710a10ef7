// Each kind of node: adding one, and changing it in its graph or in an instance of that.
#include <cuda_runtime.h>

#include <cstring>

#include "streams.h"

namespace transpile {
namespace {

// The node makes the call that does the same in a stream.
template <class Call> Work call_work(cudaGraphNodeType type, Call call, std::shared_ptr<const void> parameters = nullptr) {
    const auto checked = [call](cudaStream_t stream) {
        const cudaError_t status = call(stream);
        require(!status, status);
    };
    return {type, checked, std::move(parameters)};
}

Work work_for(const cudaKernelNodeParams& launch) { return kernel_work(launch); }
Work work_for(const cudaHostNodeParams& call) { return host_work(call); }

Work work_for(const cudaMemcpy3DParms& copy) {
    const auto call = [copy](cudaStream_t stream) { return cudaMemcpy3DAsync(&copy, stream); };
    return call_work(cudaGraphNodeTypeMemcpy, call, std::make_shared<cudaMemcpy3DParms>(copy));
}

Work copy_work(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
    const auto row = [&](const void* start) { return make_cudaPitchedPtr(const_cast<void*>(start), bytes, bytes, 1); };
    return work_for(cudaMemcpy3DParms{nullptr, {}, row(from), nullptr, {}, row(to), {bytes, 1, 1}, kind});
}

// Devices fill with one byte, so a wider value is copied from the host unless its bytes are all alike.
Work work_for(const cudaMemsetParams& set) {
    require(set.elementSize == 1 || set.elementSize == 2 || set.elementSize == 4);
    const size_t bytes = set.width * set.elementSize, pitch = set.height > 1 ? set.pitch : bytes;
    const std::string element(reinterpret_cast<const char*>(&set.value), set.elementSize);
    std::string rows;
    if (element.find_first_not_of(element[0]) != std::string::npos)
        for (size_t i = 0; i < set.width * set.height; ++i) rows += element;
    const auto call = [=](cudaStream_t stream) {
        return rows.empty() ? cudaMemset2DAsync(set.dst, pitch, element[0], bytes, set.height, stream)
                            : cudaMemcpy2DAsync(set.dst, pitch, rows.data(), bytes, bytes, set.height, cudaMemcpyHostToDevice, stream);
    };
    return call_work(cudaGraphNodeTypeMemset, call, std::make_shared<cudaMemsetParams>(set));
}

// Each of these is given a function that makes the work, which may fail as a call of the API does.

template <class Make> cudaError_t add(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count, Make make) {
    return api([&] { require(node), *node = add_node(graph, after, count, make()); });
}

void replace_work(Work& work, Work other) { require(work.type == other.type), work = std::move(other); }

template <class Make> cudaError_t change(cudaGraphNode_t node, Make make) {
    return api([&] { require(node), replace_work(node->work, make()); });
}

template <class Make> cudaError_t change(cudaGraphExec_t executable, cudaGraphNode_t node, Make make) {
    return api([&] { replace_work(step_of(executable, node).work, make()); });
}

template <class Parameters> auto maker_of(const Parameters* parameters) {
    return [=] { return require(parameters), work_for(*parameters); };
}

template <class Parameters> cudaError_t describe(cudaGraphNode_t node, cudaGraphNodeType type, Parameters* parameters) {
    return api([&] {
        require(node && node->work.type == type && parameters);
        if (!node->work.parameters) throw Unsupported{"the parameters of a copy or set that was captured cannot be read"};
        *parameters = *static_cast<const Parameters*>(node->work.parameters.get());
    });
}

}  // namespace
}  // namespace transpile

using namespace transpile;

#define TRANSPILE_DEFINE(Kind, Parameters) \
    cudaError_t cudaGraphAdd##Kind##Node(TRANSPILE_NEW_NODE, const Parameters* given) { return add(node, graph, after, count, maker_of(given)); } \
    cudaError_t cudaGraph##Kind##NodeGetParams(cudaGraphNode_t node, Parameters* wanted) { return describe(node, cudaGraphNodeType##Kind, wanted); } \
    cudaError_t cudaGraph##Kind##NodeSetParams(cudaGraphNode_t node, const Parameters* given) { return change(node, maker_of(given)); } \
    cudaError_t cudaGraphExec##Kind##NodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node, const Parameters* given) { \
        return change(executable, node, maker_of(given)); \
    }
TRANSPILE_NODE_KINDS(TRANSPILE_DEFINE)

cudaError_t cudaGraphAddMemcpyNode1D(TRANSPILE_NEW_NODE, void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
    return add(node, graph, after, count, [&] { return copy_work(to, from, bytes, kind); });
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
    return change(node, [&] { return copy_work(to, from, bytes, kind); });
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable, cudaGraphNode_t node, void* to, const void* from, size_t bytes,
                                               cudaMemcpyKind kind) {
    return change(executable, node, [&] { return copy_work(to, from, bytes, kind); });
}

cudaError_t cudaGraphAddEmptyNode(TRANSPILE_NEW_NODE) {
    return add(node, graph, after, count, [] { return Work{cudaGraphNodeTypeEmpty, [](cudaStream_t) {}, nullptr}; });
}

cudaError_t cudaGraphAddChildGraphNode(TRANSPILE_NEW_NODE, cudaGraph_t child) {
    return add(node, graph, after, count, [&] { return graph_work(child); });
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node, cudaGraph_t child) {
    return change(executable, node, [&] { return graph_work(child); });
}

cudaError_t cudaGraphAddEventRecordNode(TRANSPILE_NEW_NODE, cudaEvent_t event) {
    return add(node, graph, after, count, [&] { return record_work(event); });
}

cudaError_t cudaGraphAddEventWaitNode(TRANSPILE_NEW_NODE, cudaEvent_t event) {
    return add(node, graph, after, count, [&] { return wait_work(event); });
}

cudaError_t cudaGraphAddMemAllocNode(TRANSPILE_NEW_NODE, cudaMemAllocNodeParams* wanted) {
    return add(node, graph, after, count, [&] { return require(wanted), allocation_work(&wanted->dptr, wanted->bytesize); });
}

cudaError_t cudaGraphAddMemFreeNode(TRANSPILE_NEW_NODE, void* pointer) {
    return add(node, graph, after, count, [&] { return release_work(pointer); });
}
