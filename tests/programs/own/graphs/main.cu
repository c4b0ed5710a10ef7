// A graph that is captured over two streams, callbacks, and a failed assertion.
#include <cassert>
#include <cstdio>

__device__ int steps = 1;

__global__ void add(int *x, int amount) { x[threadIdx.x] += amount * steps; }
__global__ void expect_positive(const int *x) { assert(x[0] > 0); }

void CUDART_CB note(void *value) { printf("callback sees %d\n", *(int *)value); }

int main() {
    int *x, *result, two = 2;
    cudaStream_t first, second;
    cudaEvent_t forked, joined;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaMalloc(&x, 32);
    cudaMemset(x, 0, 32);
    cudaMallocHost(&result, 8);
    cudaStreamCreate(&first), cudaStreamCreate(&second);
    cudaEventCreate(&forked), cudaEventCreate(&joined);

    cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
    for (int amount = 1; amount <= 3; ++amount) add<<<1, 8, 0, first>>>(x, amount);
    cudaEventRecord(forked, first);
    cudaStreamWaitEvent(second, forked);
    add<<<1, 1, 0, second>>>(x + 1, 100);
    cudaEventRecord(joined, second);
    cudaStreamWaitEvent(first, joined);
    cudaMemcpyAsync(result, x + 1, 4, cudaMemcpyDeviceToHost, first);
    cudaLaunchHostFunc(first, note, result);
    cudaStreamEndCapture(first, &graph);

    cudaMemcpy(result, x, 8, cudaMemcpyDeviceToHost);
    printf("nothing ran: %d %d\n", result[0], result[1]);
    cudaGraphInstantiate(&executable, graph, nullptr, nullptr, 0);
    cudaGraphDestroy(graph);
    cudaGraphLaunch(executable, first);
    cudaMemcpyToSymbol(steps, &two, sizeof two);
    cudaGraphLaunch(executable, second);
    printf("status %d\n", cudaStreamSynchronize(second));
    cudaGraphExecDestroy(executable);

    cudaMemset(x, 0, 4);
    expect_positive<<<1, 1>>>(x);
    printf("assertion %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
    cudaGetLastError();
    printf("it stays %s\n", cudaGetErrorName(cudaMemset(x, 0, 4)));
}
