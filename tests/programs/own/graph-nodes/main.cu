// Graphs that are built and changed node by node, memory that graphs own, and callbacks that wait for the program.
#include <atomic>
#include <cstdio>

__global__ void scale(int *x, int factor) { x[threadIdx.x] *= factor; }
__global__ void add(int *to, const int *from) { to[threadIdx.x] += from[threadIdx.x]; }

std::atomic<int> gate;
void CUDART_CB show(void *values) { printf("host node sees %d %d\n", ((int *)values)[0], ((int *)values)[3]); }
void CUDART_CB wait_for_gate(void *) { while (!gate) {} }

void by_nodes(cudaStream_t stream, int *x, int *pinned) {
    cudaGraph_t graph, clone;
    cudaGraphExec_t executable;
    cudaGraphNode_t set, kernel, copy, host, twin;
    int factor = 3;
    void *arguments[] = {&x, &factor};
    cudaGraphCreate(&graph, 0);

    // They are added out of order.
    const cudaHostNodeParams call = {show, pinned};
    cudaGraphAddHostNode(&host, graph, nullptr, 0, &call);
    const cudaMemsetParams fill = {x, 0, 0x10002, 4, 4, 1};
    cudaGraphAddMemsetNode(&set, graph, nullptr, 0, &fill);
    cudaKernelNodeParams launch = {(void *)scale, 1, 4, 0, arguments, nullptr};
    cudaGraphAddKernelNode(&kernel, graph, &set, 1, &launch);
    cudaGraphAddMemcpyNode1D(&copy, graph, &kernel, 1, pinned, x, 16, cudaMemcpyDeviceToHost);
    cudaGraphAddDependencies(graph, &copy, &host, nullptr, 1);
    factor = 5;

    size_t nodes, roots, edges;
    cudaGraphGetNodes(graph, nullptr, &nodes), cudaGraphGetRootNodes(graph, nullptr, &roots);
    cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges);
    printf("%zu nodes, %zu roots, %zu edges\n", nodes, roots, edges);

    cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphLaunch(executable, stream);
    cudaGraphExecKernelNodeSetParams(executable, kernel, &launch);
    cudaGraphLaunch(executable, stream);
    cudaGraphNodeSetEnabled(executable, kernel, 0);
    cudaGraphLaunch(executable, stream);
    cudaStreamSynchronize(stream);

    cudaGraphClone(&clone, graph);
    cudaGraphNodeFindInClone(&twin, kernel, clone);
    cudaGraphKernelNodeGetParams(twin, &launch);
    printf("the clone's factor is %d\n", *(int *)launch.kernelParams[1]);
    cudaGraphDestroyNode(twin);
    cudaGraphExecUpdateResultInfo outcome;
    const cudaError_t status = cudaGraphExecUpdate(executable, clone, &outcome);
    printf("%s %d\n", cudaGetErrorName(status), outcome.result);
    cudaGetLastError();
}

void with_own_memory(cudaStream_t stream, int *x, int *pinned) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    int *own;
    size_t nodes;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaMallocAsync(&own, 16, stream);
    cudaMemsetAsync(own, 0, 16, stream);
    add<<<1, 4, 0, stream>>>(own, x);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphGetNodes(graph, nullptr, &nodes);
    cudaGraphInstantiate(&executable, graph, 0);
    for (int round = 0; round < 2; ++round) {
        cudaGraphLaunch(executable, stream);
        add<<<1, 4, 0, stream>>>(x, own);
        cudaFreeAsync(own, stream);
    }
    cudaMemcpy(pinned, x, 16, cudaMemcpyDeviceToHost);
    printf("%zu nodes leave %d\n", nodes, pinned[3]);
    cudaGraphExecDestroy(executable), cudaGraphDestroy(graph);
}

void behind_a_callback(cudaStream_t stream, int *x, int *pinned) {
    cudaStream_t follower;
    cudaEvent_t event;
    cudaStreamCreateWithFlags(&follower, cudaStreamNonBlocking), cudaEventCreate(&event);
    cudaLaunchHostFunc(stream, wait_for_gate, nullptr);
    scale<<<1, 4, 0, stream>>>(x, 2);
    cudaEventRecord(event, stream);
    cudaStreamWaitEvent(follower, event);
    cudaMemcpyAsync(pinned, x, 16, cudaMemcpyDeviceToHost, follower);
    printf("%s %s, still %d\n", cudaGetErrorName(cudaStreamQuery(follower)), cudaGetErrorName(cudaEventQuery(event)), pinned[3]);
    gate = 1;
    cudaStreamSynchronize(follower);
    printf("%s, now %d\n", cudaGetErrorName(cudaEventQuery(event)), pinned[3]);

    // The default stream waits for the others.
    gate = 0;
    cudaLaunchHostFunc(stream, wait_for_gate, nullptr);
    cudaMemsetAsync(x, 1, 16, stream);
    scale<<<1, 4>>>(x, 2);
    gate = 1;
    cudaMemcpy(pinned, x, 16, cudaMemcpyDeviceToHost);
    printf("%x\n", pinned[3]);
}

int main() {
    cudaStream_t stream;
    int *x, *pinned;
    cudaStreamCreate(&stream), cudaMalloc(&x, 16), cudaMallocHost(&pinned, 16);
    by_nodes(stream, x, pinned);
    with_own_memory(stream, x, pinned);
    behind_a_callback(stream, x, pinned);
    printf("%s\n", cudaGetErrorName(cudaGetLastError()));
}
