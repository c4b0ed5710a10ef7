// What each misuse of the runtime returns, and whether it is remembered.
#include <cstdio>
#include <cstdlib>

#define SHOW(...) do { int code = (__VA_ARGS__); printf("%s: %d %d\n", #__VA_ARGS__, code, (int)cudaGetLastError()); } while (0)
#define LAUNCH(...) do { __VA_ARGS__; printf("%s: %d\n", #__VA_ARGS__, (int)cudaGetLastError()); } while (0)

__device__ int table[4];
int on_host[4];

__global__ void touch(int *p) { extern __shared__ int s[]; if (p) p[0] = 1; }
__global__ void __launch_bounds__(64) bounded(int *p) { if (p) p[0] = 2; }
void not_a_kernel() {}

int main() {
    int *d, *pinned, *managed, *none = (int *)8, h[64] = {};
    cudaMalloc(&d, 256);
    cudaMallocHost(&pinned, 256);
    cudaMallocManaged(&managed, 256);

    LAUNCH(touch<<<0, 1>>>(d));
    LAUNCH(touch<<<1, 0>>>(d));
    LAUNCH(touch<<<1, 1025>>>(d));
    LAUNCH(touch<<<1, dim3(1, 1, 65)>>>(d));
    LAUNCH(touch<<<1, dim3(64, 32)>>>(d));
    LAUNCH(touch<<<dim3(1, 65536), 1>>>(d));
    LAUNCH(touch<<<1, 1, 49153>>>(d));
    LAUNCH(bounded<<<1, 65>>>(d));
    LAUNCH(touch<<<1, 1>>>(nullptr));
    SHOW(cudaLaunchKernel((void *)not_a_kernel, 1, 1, nullptr, 0, 0));
    SHOW(cudaFuncSetAttribute(touch, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));

    SHOW(cudaMalloc(&none, 0));
    printf("empty is null: %d\n", none == nullptr);
    SHOW(cudaMalloc((void **)nullptr, 4));
    SHOW(cudaMallocManaged(&none, 0));
    SHOW(cudaMallocHost(&none, 0));
    SHOW(cudaFree(nullptr));
    SHOW(cudaFree(d + 1));
    SHOW(cudaFree(h));
    SHOW(cudaFree(pinned));
    SHOW(cudaFreeHost(d));
    SHOW(cudaFreeHost(nullptr));
    SHOW(cudaMemcpy(d, h, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d + 1, h, 256, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(h, d + 1, 256, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(nullptr, h, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(h, nullptr, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(d, h, 4, (cudaMemcpyKind)7));
    SHOW(cudaMemcpy(h, h + 8, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(h, h + 8, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(h, d, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d, h, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(d, h, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(h, d, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(d, d + 8, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d, d + 8, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(d, h, 4, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(pinned, managed, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2D(d, 8, h, 16, 16, 2, cudaMemcpyHostToDevice));
    SHOW(cudaMemset(d + 1, 0, 256));
    SHOW(cudaMemset(h, 0, 4));
    SHOW(cudaMemset(nullptr, 0, 0));
    SHOW(cudaMemset(pinned, 0, 4));
    SHOW(cudaMemcpyToSymbol(table, h, 20));
    SHOW(cudaMemcpyToSymbol(table, h, 8, 12));
    SHOW(cudaMemcpyToSymbol(on_host, h, 4));
    SHOW(cudaMemcpyToSymbol(table, h, 4, 0, cudaMemcpyDeviceToHost));
    SHOW(cudaHostGetDevicePointer((void **)&none, h, 0));
    SHOW(cudaHostUnregister(h));
    SHOW(cudaHostRegister(pinned, 256, 0));
    SHOW(cudaSetDevice(99));

    cudaPointerAttributes attributes;
    for (int *p : {d + 3, pinned + 3, managed + 3, h + 3}) {
        SHOW(cudaPointerGetAttributes(&attributes, p));
        printf("type %d host %d device %d\n", attributes.type, attributes.hostPointer == p, attributes.devicePointer != nullptr);
    }

    cudaEvent_t first, second, untimed;
    float ms;
    cudaEventCreate(&first);
    cudaEventCreate(&second);
    cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
    SHOW(cudaEventQuery(first));
    SHOW(cudaEventSynchronize(first));
    SHOW(cudaEventElapsedTime(&ms, first, second));
    cudaEventRecord(first);
    cudaEventRecord(untimed);
    cudaDeviceSynchronize();
    SHOW(cudaEventElapsedTime(&ms, first, untimed));
    SHOW(cudaEventRecord(nullptr));
    SHOW(cudaStreamDestroy(0));

    cudaStream_t stream;
    cudaGraph_t graph;
    cudaStreamCreate(&stream);
    SHOW(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamEndCapture(stream, &graph));
    SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamSynchronize(stream));
    LAUNCH(touch<<<1, 1, 0, stream>>>(d));
    SHOW(cudaStreamEndCapture(stream, &graph));

    SHOW(cudaFree(d));
    SHOW(cudaFree(d));
    for (int code : {0, 1, 2, 9, 13, 21, 98, 100, 101, 400, 600, 700, 701, 710, 719, 801, 900, 901, 999})
        printf("%d %s\n", code, cudaGetErrorName((cudaError_t)code));
}
