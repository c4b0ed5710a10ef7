// Calls that only tune or annotate, pointers outside their arrays, and the newer ways to allocate and launch.
#include <nvtx3/nvToolsExt.h>

#include <cstdint>
#include <cstdio>

__global__ void add(int *x, long amount) { x[threadIdx.x] += amount; }
__global__ void from_one(int *x) { if (x) x[1] *= 2; }

int main() {
    nvtxRangePushA("all");
    cudaStream_t stream;
    cudaMemPool_t pool;
    uint64_t threshold = UINT64_MAX;
    int *x, result[4];
    cudaStreamCreate(&stream);
    cudaDeviceGetDefaultMemPool(&pool, 0);
    cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold);
    cudaMallocFromPoolAsync(&x, sizeof result, pool, stream);
    cudaMemsetAsync(x, 0, sizeof result, stream);

    cudaStreamAttrValue window = {};
    window.accessPolicyWindow = {x, sizeof result, 1.0f, cudaAccessPropertyPersisting, cudaAccessPropertyStreaming};
    cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &window);

    cudaLaunchConfig_t launch = {};
    launch.gridDim = 1, launch.blockDim = 3, launch.stream = stream;
    cudaLaunchKernelEx(&launch, add, x, 'a');
    from_one<<<1, 1, 0, stream>>>(x - 1);
    from_one<<<1, 1, 0, stream>>>(nullptr);

    cudaGraphExec_t executable = nullptr;
    for (int amount : {1000, 20000}) {
        cudaGraph_t graph;
        cudaGraphExecUpdateResultInfo update;
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        add<<<1, 2, 0, stream>>>(x + 2, amount);
        cudaStreamEndCapture(stream, &graph);
        executable ? cudaGraphExecUpdate(executable, graph, &update) : cudaGraphInstantiate(&executable, graph);
        cudaGraphLaunch(executable, stream);
    }
    cudaMemcpyAsync(result, x, sizeof result, cudaMemcpyDeviceToHost, stream);
    cudaFreeAsync(x, stream);
    cudaStreamSynchronize(stream);
    nvtxRangePop();
    printf("%d %d %d %d %s\n", result[0], result[1], result[2], result[3], cudaGetErrorName(cudaGetLastError()));
}
