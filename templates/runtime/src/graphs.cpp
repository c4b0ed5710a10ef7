// The shapes of graphs, and their launches, which give each node to one stream after those that it depends on.
#include <algorithm>

#include "streams.h"

namespace transpile {
namespace {

std::vector<GraphStep> steps_of(cudaGraph_t graph) {
    require(graph);
    std::unordered_map<cudaGraphNode_t, size_t> missing;
    std::unordered_multimap<cudaGraphNode_t, cudaGraphNode_t> dependents;
    std::vector<GraphStep> steps;
    for (auto& node : graph->nodes) {
        if (!(missing[node.get()] = node->dependencies.size())) steps.push_back({node.get(), node->work});
        for (cudaGraphNode_t dependency : node->dependencies) dependents.emplace(dependency, node.get());
    }
    for (size_t i = 0; i < steps.size(); ++i)
        for (auto [edge, end] = dependents.equal_range(steps[i].node); edge != end; ++edge)
            if (!--missing[edge->second]) steps.push_back({edge->second, edge->second->work});
    require(steps.size() == graph->nodes.size());  // It has no cycle.
    return steps;
}

void launch_steps(const std::vector<GraphStep>& steps, cudaStream_t stream) {
    for (const GraphStep& step : steps)
        if (step.enabled) step.work.issue(stream);
}

// With no array, the count. Otherwise as many as fit, and nulls in the rest.
void give_nodes(const std::vector<cudaGraphNode_t>& found, cudaGraphNode_t* nodes, size_t* count) {
    require(count);
    for (size_t i = 0; nodes && i < *count; ++i) nodes[i] = i < found.size() ? found[i] : nullptr;
    *count = nodes ? std::min(*count, found.size()) : found.size();
}

template <class Wanted> std::vector<cudaGraphNode_t> nodes_of(cudaGraph_t graph, Wanted wanted) {
    require(graph);
    std::vector<cudaGraphNode_t> found;
    for (auto& node : graph->nodes)
        if (wanted(*node)) found.push_back(node.get());
    return found;
}

bool depends_on(const CUgraphNode_st& node, cudaGraphNode_t other) { return std::count(node.dependencies.begin(), node.dependencies.end(), other); }

void remove_edge(cudaGraphNode_t from, CUgraphNode_st& to) {
    to.dependencies.erase(std::remove(to.dependencies.begin(), to.dependencies.end(), from), to.dependencies.end());
}

template <class Change> cudaError_t change_edges(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to, size_t count, Change change) {
    return api([&] {
        require(graph && (!count || (from && to)));
        for (size_t i = 0; i < count; ++i) require(from[i] && to[i] && from[i]->graph == graph && to[i]->graph == graph), change(from[i], *to[i]);
    });
}

}  // namespace

cudaGraphNode_t add_node(cudaGraph_t graph, const cudaGraphNode_t* dependencies, size_t count, Work work) {
    require(graph && (dependencies || !count));
    require(std::all_of(dependencies, dependencies + count, [&](cudaGraphNode_t each) { return each && each->graph == graph; }));
    return graph->nodes.emplace_back(new CUgraphNode_st{graph, std::move(work), {dependencies, dependencies + count}}).get();
}

GraphStep& step_of(cudaGraphExec_t executable, cudaGraphNode_t node) {
    require(executable);
    const auto found = std::find_if(executable->steps.begin(), executable->steps.end(), [&](auto& step) { return step.node == node; });
    require(found != executable->steps.end());
    return *found;
}

Work graph_work(cudaGraph_t graph) {
    return {cudaGraphNodeTypeGraph, [steps = steps_of(graph)](cudaStream_t stream) { launch_steps(steps, stream); }, nullptr};
}

}  // namespace transpile

using namespace transpile;

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned flags) { return api([&] { require(graph && !flags), *graph = new CUgraph_st; }); }
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return api([&] { require(graph), delete graph; }); }

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
    return api([&] {
        require(clone && graph);
        const cudaGraph_t made = new CUgraph_st;
        std::unordered_map<cudaGraphNode_t, cudaGraphNode_t> twins;
        for (auto& node : graph->nodes) (twins[node.get()] = add_node(made, nullptr, 0, node->work))->original = node.get();
        for (auto& node : made->nodes)
            for (cudaGraphNode_t dependency : node->original->dependencies) node->dependencies.push_back(twins[dependency]);
        *clone = made;
    });
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t* node, cudaGraphNode_t original, cudaGraph_t clone) {
    return api([&] {
        const auto found = nodes_of(clone, [&](auto& each) { return each.original == original; });
        require(node && original && !found.empty()), *node = found[0];
    });
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to, size_t count) {
    return change_edges(graph, from, to, count, [](auto first, auto& second) { require(!depends_on(second, first)), second.dependencies.push_back(first); });
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to, size_t count) {
    return change_edges(graph, from, to, count, [](auto first, auto& second) { require(depends_on(second, first)), remove_edge(first, second); });
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) {
    return api([&] {
        require(node);
        auto& nodes = node->graph->nodes;
        for (auto& other : nodes) remove_edge(node, *other);
        nodes.erase(std::find_if(nodes.begin(), nodes.end(), [&](auto& each) { return each.get() == node; }));
    });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
    return api([&] { give_nodes(nodes_of(graph, [](auto&) { return true; }), nodes, count); });
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
    return api([&] { give_nodes(nodes_of(graph, [](auto& each) { return each.dependencies.empty(); }), nodes, count); });
}

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to, size_t* count) {
    return api([&] {
        require(graph && !from == !to);
        std::vector<cudaGraphNode_t> starts, ends;
        for (auto& node : graph->nodes)
            for (cudaGraphNode_t dependency : node->dependencies) starts.push_back(dependency), ends.push_back(node.get());
        give_nodes(starts, from, count), give_nodes(ends, to, count);
    });
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t* nodes, size_t* count) {
    return api([&] { require(node), give_nodes(node->dependencies, nodes, count); });
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t* nodes, size_t* count) {
    return api([&] { require(node), give_nodes(nodes_of(node->graph, [&](auto& each) { return depends_on(each, node); }), nodes, count); });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
    return api([&] { require(node && type), *type = node->work.type; });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long) {
    return api([&] { require(executable), *executable = new CUgraphExec_st{steps_of(graph)}; });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
    return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return api([&] { require(executable), delete executable; }); }

// A graph of as many nodes can take another's place, where CUDA asks that they have one shape.
cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph, cudaGraphExecUpdateResultInfo* result) {
    return api([&] {
        require(executable);
        const std::vector<GraphStep> steps = steps_of(graph);
        const bool fits = steps.size() == executable->steps.size();
        if (result) *result = {fits ? cudaGraphExecUpdateSuccess : cudaGraphExecUpdateErrorTopologyChanged, nullptr, nullptr};
        require(fits, cudaErrorGraphExecUpdateFailure);
        for (size_t i = 0; i < steps.size(); ++i) executable->steps[i].work = steps[i].work;
    });
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t executable, cudaGraphNode_t node, unsigned enabled) {
    return api([&] { step_of(executable, node).enabled = enabled; });
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t executable, cudaGraphNode_t node, unsigned* enabled) {
    return api([&] { require(enabled), *enabled = step_of(executable, node).enabled; });
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream) {
    return api([&] { require(executable), stream_object(stream); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
    return api([&] {
        require(executable);
        if (!capture_of(stream)) return launch_steps(executable->steps, stream);
        capture_node(stream, {cudaGraphNodeTypeGraph, [steps = executable->steps](cudaStream_t later) { launch_steps(steps, later); }, nullptr});
    });
}
