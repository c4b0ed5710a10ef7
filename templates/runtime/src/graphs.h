// A graph is a list of nodes, each of which knows how to give its work to a stream.
#pragma once
#include "state.h"

namespace transpile {

struct Work {
    cudaGraphNodeType type;
    std::function<void(cudaStream_t)> issue;
    std::shared_ptr<const void> parameters;  // What `cudaGraph...NodeGetParams` gives.
};

struct GraphStep {
    cudaGraphNode_t node;  // Only compared, since the graph may be destroyed before its instances.
    Work work;
    bool enabled = true;
};

}  // namespace transpile

struct CUgraphNode_st {
    cudaGraph_t graph;
    transpile::Work work;
    std::vector<cudaGraphNode_t> dependencies;
    cudaGraphNode_t original = nullptr;  // In a clone.
};

struct CUgraph_st {
    std::vector<std::unique_ptr<CUgraphNode_st>> nodes;
};

struct CUgraphExec_st {
    std::vector<transpile::GraphStep> steps;
};

namespace transpile {

struct Capture {
    cudaStream_t origin;
    unsigned long long id;
    std::unique_ptr<CUgraph_st> graph = std::make_unique<CUgraph_st>();
    bool invalid = false;
};

cudaGraphNode_t add_node(cudaGraph_t graph, const cudaGraphNode_t* dependencies, size_t count, Work work);
GraphStep& step_of(cudaGraphExec_t executable, cudaGraphNode_t node);

Capture* capture_of(cudaStream_t stream);
void capture_node(cudaStream_t stream, Work work);
// Gives the work to the stream, whether that is capturing or not.
void issue(cudaStream_t stream, Work work);
// Such a call cannot be part of a graph.
void require_not_capturing(cudaStream_t stream);

Work kernel_work(const cudaKernelNodeParams& launch);
Work host_work(const cudaHostNodeParams& call);
Work graph_work(cudaGraph_t graph);
Work record_work(cudaEvent_t event);
Work wait_work(cudaEvent_t event);
Work allocation_work(void** pointer, size_t size);
Work release_work(void* pointer);

// False if no graph allocates that memory.
bool release_graph_memory(void* pointer);

}  // namespace transpile
