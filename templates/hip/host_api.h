// The forms of CUDA's host API that HIP lacks. `basics.h` describes the form of this file.
// The functions are templates, so that they yield to those that a later ROCm brings.

//@ function_attributes
#ifndef __HIPCC_RTC__
// CUDA takes a kernel where HIP takes an untyped pointer.
template <class... A> hipError_t hipFuncSetAttribute(void (*kernel)(A...), hipFuncAttribute attribute, int value) {
    return hipFuncSetAttribute((const void*)kernel, attribute, value);
}
template <class... A> hipError_t hipFuncSetCacheConfig(void (*kernel)(A...), hipFuncCache_t config) {
    return hipFuncSetCacheConfig((const void*)kernel, config);
}
template <class... A> hipError_t hipFuncSetSharedMemConfig(void (*kernel)(A...), hipSharedMemConfig config) {
    return hipFuncSetSharedMemConfig((const void*)kernel, config);
}
template <class... A> hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, void (*kernel)(A...)) {
    return hipFuncGetAttributes(attributes, (const void*)kernel);
}
#endif

//@ typed_launch
#ifndef __HIPCC_RTC__
template <class... A>
hipError_t hipLaunchKernel(void (*kernel)(A...), dim3 grid, dim3 block, void** arguments, size_t shared = 0, hipStream_t stream = 0) {
    return hipLaunchKernel((const void*)kernel, grid, block, arguments, shared, stream);
}
#endif

//@ cooperative_launch
#ifndef __HIPCC_RTC__
template <class Kernel>
hipError_t hipLaunchCooperativeKernel(Kernel* kernel, dim3 grid, dim3 block, void** arguments, size_t shared = 0) {
    return hipLaunchCooperativeKernel((const void*)kernel, grid, block, arguments, shared, 0);
}
#endif

//@ event_flags
#ifndef __HIPCC_RTC__
template <int = 0> hipError_t hipEventCreate(hipEvent_t* event, unsigned flags) { return hipEventCreateWithFlags(event, flags); }
#endif

//@ typed_mapping
#ifndef __HIPCC_RTC__
template <class T> hipError_t hipHostGetDevicePointer(T** mapped, void* host, unsigned flags) {
    return hipHostGetDevicePointer((void**)mapped, host, flags);
}
#endif

//@ capture_status
#ifndef __HIPCC_RTC__
template <int = 0> hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus* status) {
    return hipStreamIsCapturing(stream, status);
}
#endif

//@ graph_edges
#ifndef __HIPCC_RTC__
// CUDA 13 takes data for each edge, or null.
template <int = 0>
hipError_t hipGraphAddDependencies(hipGraph_t graph, const hipGraphNode_t* from, const hipGraphNode_t* to, const void* data, size_t count) {
    return data ? hipErrorNotSupported : hipGraphAddDependencies(graph, from, to, count);
}
template <class Parameters> hipError_t hipGraphAddNode(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after,
                                                       const void* data, size_t count, Parameters* parameters) {
    return data ? hipErrorNotSupported : hipGraphAddNode(node, graph, after, count, parameters);
}
#endif

//@ compat_launch_attribute
// Only `cooperative` changes what a launch does. The others let a kernel start sooner, which it need not.
struct compat_launch_attribute {
    int id;
    union { int cooperative, priority, programmaticStreamSerializationAllowed; } val;
};

//@ COMPAT_EARLY_START
constexpr int COMPAT_EARLY_START = 6;

//@ compat_launch_config
#ifndef __HIPCC_RTC__
struct compat_launch_config {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    hipStream_t stream;
    compat_launch_attribute* attrs;
    unsigned numAttrs;
};
#endif

//@ compat_launch
#ifndef __HIPCC_RTC__
template <class... P, class... A> hipError_t compat_launch(const compat_launch_config* how, void (*kernel)(P...), A&&... given) {
    return [&](P... converted) {
        void* arguments[] = {(void*)&converted..., nullptr};
        for (unsigned i = 0; i < how->numAttrs; i++)
            if (how->attrs[i].id == 2 /* hipLaunchAttributeCooperative */ && how->attrs[i].val.cooperative)
                return hipLaunchCooperativeKernel((const void*)kernel, how->gridDim, how->blockDim, arguments, how->dynamicSmemBytes, how->stream);
        return hipLaunchKernel((const void*)kernel, how->gridDim, how->blockDim, arguments, how->dynamicSmemBytes, how->stream);
    }(static_cast<A&&>(given)...);
}
#endif

//@ compat_event_record
#ifndef __HIPCC_RTC__
inline hipError_t compat_event_record(hipEvent_t event, hipStream_t stream = 0, unsigned flags = 0) {
    return flags ? hipErrorNotSupported : hipEventRecord(event, stream);
}
#endif

//@ compat_graph_update
#ifndef __HIPCC_RTC__
struct compat_graph_update {
    hipGraphExecUpdateResult result;
    hipGraphNode_t errorNode, errorFromNode;
};
inline hipError_t hipGraphExecUpdate(hipGraphExec_t instance, hipGraph_t graph, compat_graph_update* outcome) {
    *outcome = {};
    return hipGraphExecUpdate(instance, graph, &outcome->errorNode, &outcome->result);
}
#endif

//@ COMPAT_HOST_LOCATION
#if HIP_VERSION >= 70100000
#define COMPAT_HOST_LOCATION hipMemLocationType(2)
#else  // Older enums have no room for it. Whatever is not a device is taken for the host.
#define COMPAT_HOST_LOCATION hipMemLocationTypeInvalid
#endif

//@ memory_locations
#ifndef __HIPCC_RTC__
// CUDA 13 takes a location where HIP takes a device's number.
inline int compat_device_at(hipMemLocation location) { return location.type == hipMemLocationTypeDevice ? location.id : hipCpuDeviceId; }
template <int = 0> hipError_t hipMemAdvise(const void* memory, size_t bytes, hipMemoryAdvise advice, hipMemLocation location) {
    return hipMemAdvise(memory, bytes, advice, compat_device_at(location));
}
template <int = 0>
hipError_t hipMemPrefetchAsync(const void* memory, size_t bytes, hipMemLocation location, unsigned, hipStream_t stream = 0) {
    return hipMemPrefetchAsync(memory, bytes, compat_device_at(location), stream);
}
#endif

//@ compat_marker
// NVTX's markers are for NVIDIA's profilers, and do nothing without one.
template <class... A> int compat_marker(const A&...) { return 0; }

//@ math_header
#include <math.h>  // For the float overloads of sqrt and its kin. nvcc includes it unasked.

//@ math_on_host math_header
#define COMPAT_ON_HOST(name, value) \
    template <int = 0> __host__ double name(double x) { return value; } \
    template <int = 0> __host__ float name(float x) { return name(double(x)); } \
    template <int = 0> __host__ float name##f(float x) { return name(x); }
COMPAT_ON_HOST(rsqrt, 1 / sqrt(x))
COMPAT_ON_HOST(rcbrt, 1 / cbrt(x))
COMPAT_ON_HOST(normcdf, erfcl(-x / sqrtl(2)) / 2)
COMPAT_ON_HOST(sinpi, x == rint(x) ? 0 * x : sinl(remainder(x, 2) * acosl(-1)))
COMPAT_ON_HOST(cospi, sinpi(0.5 - fabs(remainder(x, 2))))
#undef COMPAT_ON_HOST
template <int = 0> __host__ float exp10(float x) { return pow(10.0, x); }
template <int = 0> __host__ void sincos(float x, float* sine, float* cosine) { *sine = sinf(x), *cosine = cosf(x); }

//@ graph_flags
#ifndef __HIPCC_RTC__
template <int = 0> hipError_t hipGraphInstantiate(hipGraphExec_t* instance, hipGraph_t graph, unsigned long long flags = 0) {
    return hipGraphInstantiateWithFlags(instance, graph, flags);
}
template <int = 0> hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* instance, hipGraph_t graph) {
    return hipGraphInstantiateWithFlags(instance, graph, 0);
}
#endif

//@ COMPAT_WARP_SIZE_ATTRIBUTE
#ifndef __HIPCC_RTC__
// The host must agree with the kernels, whatever the wavefront is.
enum compat_warp_size_attribute { COMPAT_WARP_SIZE_ATTRIBUTE };
inline hipError_t hipDeviceGetAttribute(int* value, compat_warp_size_attribute, int) { return *value = compat_warpSize, hipSuccess; }
#endif

//@ compat_set_map_flags
#ifndef __HIPCC_RTC__
// These flags only promise what a kernel will not do with a resource. HIP has no use for them.
template <class Resource> hipError_t compat_set_map_flags(Resource, unsigned) { return hipSuccess; }
#endif

//@ curand_guard
#define CURAND_H_
