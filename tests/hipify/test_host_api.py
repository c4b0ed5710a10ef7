"""Host code builds where HIP's API has another form than CUDA's."""

import transpile
from tests.hipify.hipcc import build_with_hipcc
from tests.support import write

SOURCE = """
#include <cuda_fp16.h>
#include <nvtx3/nvToolsExt.h>
__half reference(__half a, __half b) { return a <= b ? a * b - a : -(a += b); }
double math(float x, __half h) {
    static_assert(sizeof(sqrt(x)) == 4 && sizeof(rsqrt(x)) == 4 && sizeof(cospi(1.0)) == 8);
    return isnan(x) + rsqrtf(x) + normcdf(1.0) + __half_as_ushort(__hadd(h, __float2half_rz(x)));
}
template <int N> __global__ void fill(int* out) { out[threadIdx.x] = N; }
bool start(int* out, cudaGraph_t graph, cudaStream_t stream) {
    nvtxRangePushA("start"), nvtxRangePop();
    float* pinned;
    cudaMallocHost(&pinned, 256);
    cudaFuncSetAttribute(fill<2>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
    cudaFuncSetAttribute(fill<2>, cudaFuncAttributePreferredSharedMemoryCarveout, cudaSharedmemCarveoutMaxShared);
    cudaFuncSetCacheConfig(fill<2>, cudaFuncCachePreferShared);
    cudaFuncSetSharedMemConfig(fill<2>, cudaSharedMemBankSizeEightByte);
    cudaFuncAttributes about;
    cudaFuncGetAttributes(&about, fill<2>);
    void* arguments[] = {&out};
    cudaLaunchKernel(fill<2>, 1, 64, arguments);

    const cudaMemLocation host{cudaMemLocationTypeHost, 0};
    cudaMemAdvise(out, 256, cudaMemAdviseSetReadMostly, 0);
    cudaMemAdvise(out, 256, cudaMemAdviseSetPreferredLocation, {cudaMemLocationTypeDevice, 0});
    cudaMemPrefetchAsync(out, 256, 0, stream);
    cudaMemPrefetchAsync(out, 256, host, 0, stream);

    cudaGraphExec_t instance;
    cudaGraphInstantiate(&instance, graph, nullptr, nullptr, 0);
    cudaGraphInstantiate(&instance, graph, 0);
    cudaGraphExecUpdateResultInfo outcome;
    cudaGraphExecUpdate(instance, graph, &outcome);
    cudaLaunchConfig_t how = {};
    cudaLaunchAttribute early;
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    how.attrs = &early, how.numAttrs = 1;
    how.blockDim = 64, how.attrs = nullptr;
    cudaLaunchKernelEx(&how, fill<2>, out);
    cudaEventRecordWithFlags(nullptr, stream, cudaEventRecordDefault);
    cudaLaunchCooperativeKernel(fill<2>, 1, 64, arguments);
    cudaLaunchCooperativeKernel((void*)fill<2>, 1, 64, arguments, 0, stream);
    cudaEventCreate(nullptr, cudaEventDisableTiming);
    cudaHostGetDevicePointer(&out, pinned, 0);
    cudaGraphAddDependencies(graph, nullptr, nullptr, NULL, 0);
    cudaStreamGetCaptureInfo(stream, nullptr);
    int warp;
    cudaDeviceGetAttribute(&warp, cudaDevAttrWarpSize, 0);
    return about.numRegs > warp;
}
"""


def test_hipcc_builds_the_calls(tmp_path):
    port = transpile.port(write(tmp_path, SOURCE), to="hip")
    assert not port.diagnostics
    build_with_hipcc(tmp_path, port.source, "-std=c++17", "--cuda-host-only")
