// NVTX's marks and ranges, which do nothing when no profiler of NVIDIA's listens.
#pragma once
#include <cuda_runtime_api.h>
#include <stdint.h>

typedef uint64_t nvtxRangeId_t;

#define NVTX_NO_PUSH_POP_TRACKING (-2)
#define nvtxMark nvtxMarkA
#define nvtxRangePush nvtxRangePushA
#define nvtxRangeStart nvtxRangeStartA

static inline void nvtxMarkA(const char* text) { (void)text; }
static inline int nvtxRangePushA(const char* text) { return (void)text, NVTX_NO_PUSH_POP_TRACKING; }
static inline int nvtxRangePop(void) { return NVTX_NO_PUSH_POP_TRACKING; }
static inline nvtxRangeId_t nvtxRangeStartA(const char* text) { return (void)text, 0; }
static inline void nvtxRangeEnd(nvtxRangeId_t range) { (void)range; }
static inline void nvtxNameCudaStreamA(cudaStream_t stream, const char* name) { (void)stream, (void)name; }
static inline void nvtxNameCudaEventA(cudaEvent_t event, const char* name) { (void)event, (void)name; }
