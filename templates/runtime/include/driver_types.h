// The types and constants of CUDA's runtime API. Their names, members and values are CUDA's.
#pragma once
#define __DRIVER_TYPES_H__
#include <limits.h>
#include <stddef.h>

// A CUDA file keeps these words for the edit to host code, which removes them.
#ifdef TRANSPILE_KEEP_SPECIFIERS
#define __global__ __global__
#define __host__ __host__
#define __device__ __device__
#define __constant__ __constant__
#define __managed__ __managed__
#elif !defined(__device__)
#define __global__
#define __host__
#define __device__
#define __constant__
#define __managed__
#endif
#define __shared__
#define __grid_constant__
#define __launch_bounds__(...)
#define __maxnreg__(registers)
#define __inline_hint__
#ifdef __CUDACC__
#define __noinline__
#endif
#ifndef __forceinline__
#define __forceinline__ inline
#endif
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define CUDARTAPI
#define CUDART_CB

#ifdef __cplusplus
#define __VECTOR_TYPES_H__
extern "C++" {
#include <vector_types.h>
}
#else
typedef struct dim3 { unsigned x, y, z; } dim3;
#endif

#define TRANSPILE_ERRORS(ROW) \
    ROW(cudaSuccess, 0, "no error") \
    ROW(cudaErrorInvalidValue, 1, "invalid argument") \
    ROW(cudaErrorMemoryAllocation, 2, "out of memory") \
    ROW(cudaErrorInitializationError, 3, "initialization error") \
    ROW(cudaErrorCudartUnloading, 4, "driver shutting down") \
    ROW(cudaErrorProfilerDisabled, 5, "the profiler is disabled") \
    ROW(cudaErrorInvalidConfiguration, 9, "invalid configuration argument") \
    ROW(cudaErrorInvalidPitchValue, 12, "invalid pitch argument") \
    ROW(cudaErrorInvalidSymbol, 13, "invalid device symbol") \
    ROW(cudaErrorInvalidHostPointer, 16, "invalid host pointer") \
    ROW(cudaErrorInvalidDevicePointer, 17, "invalid device pointer") \
    ROW(cudaErrorInvalidTexture, 18, "invalid texture reference") \
    ROW(cudaErrorInvalidTextureBinding, 19, "invalid texture binding") \
    ROW(cudaErrorInvalidChannelDescriptor, 20, "invalid channel descriptor") \
    ROW(cudaErrorInvalidMemcpyDirection, 21, "invalid copy direction for memcpy") \
    ROW(cudaErrorInvalidFilterSetting, 26, "invalid filter setting") \
    ROW(cudaErrorInvalidNormSetting, 27, "invalid normalization setting") \
    ROW(cudaErrorNotYetImplemented, 31, "not implemented") \
    ROW(cudaErrorInsufficientDriver, 35, "the driver is too old") \
    ROW(cudaErrorInvalidSurface, 37, "invalid surface reference") \
    ROW(cudaErrorDevicesUnavailable, 46, "the device is busy or unavailable") \
    ROW(cudaErrorMissingConfiguration, 52, "the launch is not configured") \
    ROW(cudaErrorPriorLaunchFailure, 53, "an earlier launch failed") \
    ROW(cudaErrorInvalidDeviceFunction, 98, "invalid device function") \
    ROW(cudaErrorNoDevice, 100, "no CUDA-capable device is detected") \
    ROW(cudaErrorInvalidDevice, 101, "invalid device ordinal") \
    ROW(cudaErrorStartupFailure, 127, "the runtime failed to start") \
    ROW(cudaErrorInvalidKernelImage, 200, "invalid kernel image") \
    ROW(cudaErrorNoKernelImageForDevice, 209, "no kernel image for the device") \
    ROW(cudaErrorECCUncorrectable, 214, "uncorrectable memory error") \
    ROW(cudaErrorUnsupportedLimit, 215, "unsupported limit") \
    ROW(cudaErrorDeviceAlreadyInUse, 216, "another thread has the device") \
    ROW(cudaErrorPeerAccessUnsupported, 217, "peer access is unsupported") \
    ROW(cudaErrorInvalidResourceHandle, 400, "invalid resource handle") \
    ROW(cudaErrorIllegalState, 401, "the operation is not allowed in this state") \
    ROW(cudaErrorSymbolNotFound, 500, "named symbol not found") \
    ROW(cudaErrorNotReady, 600, "device not ready") \
    ROW(cudaErrorIllegalAddress, 700, "an illegal memory access was encountered") \
    ROW(cudaErrorLaunchOutOfResources, 701, "too many resources requested for launch") \
    ROW(cudaErrorLaunchTimeout, 702, "the launch timed out") \
    ROW(cudaErrorPeerAccessAlreadyEnabled, 704, "peer access is already enabled") \
    ROW(cudaErrorPeerAccessNotEnabled, 705, "peer access is not enabled") \
    ROW(cudaErrorSetOnActiveProcess, 708, "the device is already in use") \
    ROW(cudaErrorAssert, 710, "device-side assert triggered") \
    ROW(cudaErrorHostMemoryAlreadyRegistered, 712, "the memory is already registered") \
    ROW(cudaErrorHostMemoryNotRegistered, 713, "the memory is not registered") \
    ROW(cudaErrorMisalignedAddress, 716, "misaligned address") \
    ROW(cudaErrorLaunchFailure, 719, "unspecified launch failure") \
    ROW(cudaErrorCooperativeLaunchTooLarge, 720, "too many blocks in cooperative launch") \
    ROW(cudaErrorNotPermitted, 800, "operation not permitted") \
    ROW(cudaErrorNotSupported, 801, "operation not supported") \
    ROW(cudaErrorStreamCaptureUnsupported, 900, "operation not permitted when stream is capturing") \
    ROW(cudaErrorStreamCaptureInvalidated, 901, "an earlier error invalidated the capture") \
    ROW(cudaErrorStreamCaptureMerge, 902, "the wait would join two captures") \
    ROW(cudaErrorStreamCaptureUnmatched, 903, "the capture began in another stream") \
    ROW(cudaErrorCapturedEvent, 907, "the event was recorded in a capturing stream") \
    ROW(cudaErrorGraphExecUpdateFailure, 910, "the graph cannot be updated") \
    ROW(cudaErrorUnknown, 999, "unknown error")

#define TRANSPILE_ENUMERATOR(name, value, text) name = value,
typedef enum cudaError { TRANSPILE_ERRORS(TRANSPILE_ENUMERATOR) } cudaError_t;
#undef TRANSPILE_ENUMERATOR

typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
typedef struct CUgraph_st* cudaGraph_t;
typedef struct CUgraphExec_st* cudaGraphExec_t;
typedef struct CUgraphNode_st* cudaGraphNode_t;
typedef struct CUmemPoolHandle_st* cudaMemPool_t;
typedef void (*cudaHostFn_t)(void* data);
typedef void (*cudaStreamCallback_t)(cudaStream_t stream, cudaError_t status, void* data);

#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)
#define cudaStreamDefault 0
#define cudaStreamNonBlocking 1
#define cudaEventDefault 0
#define cudaEventBlockingSync 1
#define cudaEventDisableTiming 2
#define cudaEventRecordDefault 0
#define cudaEventRecordExternal 1
#define cudaEventWaitDefault 0
#define cudaEventWaitExternal 1
#define cudaHostAllocDefault 0
#define cudaHostAllocPortable 1
#define cudaHostAllocMapped 2
#define cudaHostAllocWriteCombined 4
#define cudaHostRegisterDefault 0
#define cudaHostRegisterPortable 1
#define cudaHostRegisterMapped 2
#define cudaHostRegisterReadOnly 8
#define cudaMemAttachGlobal 1
#define cudaMemAttachHost 2
#define cudaMemAttachSingle 4
#define cudaDeviceScheduleAuto 0
#define cudaDeviceScheduleSpin 1
#define cudaDeviceScheduleYield 2
#define cudaDeviceScheduleBlockingSync 4
#define cudaDeviceBlockingSync 4
#define cudaDeviceMapHost 8
#define cudaDeviceLmemResizeToMax 16
#define cudaOccupancyDefault 0
#define cudaCpuDeviceId (-1)
#define cudaInvalidDeviceId (-2)

enum cudaMemcpyKind {
    cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaMemcpyDefault
};
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice, cudaMemoryTypeManaged };
enum cudaMemoryAdvise {
    cudaMemAdviseSetReadMostly = 1, cudaMemAdviseUnsetReadMostly, cudaMemAdviseSetPreferredLocation,
    cudaMemAdviseUnsetPreferredLocation, cudaMemAdviseSetAccessedBy, cudaMemAdviseUnsetAccessedBy
};
enum cudaMemLocationType { cudaMemLocationTypeInvalid, cudaMemLocationTypeDevice, cudaMemLocationTypeHost };
enum cudaComputeMode {
    cudaComputeModeDefault, cudaComputeModeExclusive, cudaComputeModeProhibited, cudaComputeModeExclusiveProcess
};
enum cudaFuncCache { cudaFuncCachePreferNone, cudaFuncCachePreferShared, cudaFuncCachePreferL1, cudaFuncCachePreferEqual };
enum cudaSharedMemConfig { cudaSharedMemBankSizeDefault, cudaSharedMemBankSizeFourByte, cudaSharedMemBankSizeEightByte };
enum cudaSharedCarveout { cudaSharedmemCarveoutDefault = -1, cudaSharedmemCarveoutMaxL1, cudaSharedmemCarveoutMaxShared = 100 };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8, cudaFuncAttributePreferredSharedMemoryCarveout };
enum cudaLimit {
    cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize, cudaLimitDevRuntimeSyncDepth,
    cudaLimitDevRuntimePendingLaunchCount, cudaLimitMaxL2FetchGranularity, cudaLimitPersistingL2CacheSize
};
enum cudaStreamCaptureMode { cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal, cudaStreamCaptureModeRelaxed };
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive, cudaStreamCaptureStatusInvalidated };
enum cudaDeviceP2PAttr { cudaDevP2PAttrPerformanceRank = 1, cudaDevP2PAttrAccessSupported, cudaDevP2PAttrNativeAtomicSupported };
enum cudaRoundMode { cudaRoundNearest, cudaRoundZero, cudaRoundPosInf, cudaRoundMinInf };

// Each attribute, with the member of `cudaDeviceProp` that holds it.
#define TRANSPILE_ATTRIBUTES(ROW) \
    ROW(cudaDevAttrMaxThreadsPerBlock, 1, maxThreadsPerBlock) \
    ROW(cudaDevAttrMaxBlockDimX, 2, maxThreadsDim[0]) \
    ROW(cudaDevAttrMaxBlockDimY, 3, maxThreadsDim[1]) \
    ROW(cudaDevAttrMaxBlockDimZ, 4, maxThreadsDim[2]) \
    ROW(cudaDevAttrMaxGridDimX, 5, maxGridSize[0]) \
    ROW(cudaDevAttrMaxGridDimY, 6, maxGridSize[1]) \
    ROW(cudaDevAttrMaxGridDimZ, 7, maxGridSize[2]) \
    ROW(cudaDevAttrMaxSharedMemoryPerBlock, 8, sharedMemPerBlock) \
    ROW(cudaDevAttrTotalConstantMemory, 9, totalConstMem) \
    ROW(cudaDevAttrWarpSize, 10, warpSize) \
    ROW(cudaDevAttrMaxPitch, 11, memPitch) \
    ROW(cudaDevAttrMaxRegistersPerBlock, 12, regsPerBlock) \
    ROW(cudaDevAttrClockRate, 13, clockRate) \
    ROW(cudaDevAttrTextureAlignment, 14, textureAlignment) \
    ROW(cudaDevAttrGpuOverlap, 15, deviceOverlap) \
    ROW(cudaDevAttrMultiProcessorCount, 16, multiProcessorCount) \
    ROW(cudaDevAttrKernelExecTimeout, 17, kernelExecTimeoutEnabled) \
    ROW(cudaDevAttrIntegrated, 18, integrated) \
    ROW(cudaDevAttrCanMapHostMemory, 19, canMapHostMemory) \
    ROW(cudaDevAttrComputeMode, 20, computeMode) \
    ROW(cudaDevAttrMaxTexture1DWidth, 21, maxTexture1D) \
    ROW(cudaDevAttrMaxTexture2DWidth, 22, maxTexture2D[0]) \
    ROW(cudaDevAttrMaxTexture2DHeight, 23, maxTexture2D[1]) \
    ROW(cudaDevAttrMaxTexture3DWidth, 24, maxTexture3D[0]) \
    ROW(cudaDevAttrMaxTexture3DHeight, 25, maxTexture3D[1]) \
    ROW(cudaDevAttrMaxTexture3DDepth, 26, maxTexture3D[2]) \
    ROW(cudaDevAttrSurfaceAlignment, 30, surfaceAlignment) \
    ROW(cudaDevAttrConcurrentKernels, 31, concurrentKernels) \
    ROW(cudaDevAttrEccEnabled, 32, ECCEnabled) \
    ROW(cudaDevAttrPciBusId, 33, pciBusID) \
    ROW(cudaDevAttrPciDeviceId, 34, pciDeviceID) \
    ROW(cudaDevAttrTccDriver, 35, tccDriver) \
    ROW(cudaDevAttrMemoryClockRate, 36, memoryClockRate) \
    ROW(cudaDevAttrGlobalMemoryBusWidth, 37, memoryBusWidth) \
    ROW(cudaDevAttrL2CacheSize, 38, l2CacheSize) \
    ROW(cudaDevAttrMaxThreadsPerMultiProcessor, 39, maxThreadsPerMultiProcessor) \
    ROW(cudaDevAttrAsyncEngineCount, 40, asyncEngineCount) \
    ROW(cudaDevAttrUnifiedAddressing, 41, unifiedAddressing) \
    ROW(cudaDevAttrPciDomainId, 50, pciDomainID) \
    ROW(cudaDevAttrTexturePitchAlignment, 51, texturePitchAlignment) \
    ROW(cudaDevAttrMaxTexture1DLinearWidth, 69, maxTexture1DLinear) \
    ROW(cudaDevAttrComputeCapabilityMajor, 75, major) \
    ROW(cudaDevAttrComputeCapabilityMinor, 76, minor) \
    ROW(cudaDevAttrStreamPrioritiesSupported, 78, streamPrioritiesSupported) \
    ROW(cudaDevAttrGlobalL1CacheSupported, 79, globalL1CacheSupported) \
    ROW(cudaDevAttrLocalL1CacheSupported, 80, localL1CacheSupported) \
    ROW(cudaDevAttrMaxSharedMemoryPerMultiprocessor, 81, sharedMemPerMultiprocessor) \
    ROW(cudaDevAttrMaxRegistersPerMultiprocessor, 82, regsPerMultiprocessor) \
    ROW(cudaDevAttrManagedMemory, 83, managedMemory) \
    ROW(cudaDevAttrIsMultiGpuBoard, 84, isMultiGpuBoard) \
    ROW(cudaDevAttrMultiGpuBoardGroupID, 85, multiGpuBoardGroupID) \
    ROW(cudaDevAttrHostNativeAtomicSupported, 86, hostNativeAtomicSupported) \
    ROW(cudaDevAttrSingleToDoublePrecisionPerfRatio, 87, singleToDoublePrecisionPerfRatio) \
    ROW(cudaDevAttrPageableMemoryAccess, 88, pageableMemoryAccess) \
    ROW(cudaDevAttrConcurrentManagedAccess, 89, concurrentManagedAccess) \
    ROW(cudaDevAttrComputePreemptionSupported, 90, computePreemptionSupported) \
    ROW(cudaDevAttrCanUseHostPointerForRegisteredMem, 91, canUseHostPointerForRegisteredMem) \
    ROW(cudaDevAttrCooperativeLaunch, 95, cooperativeLaunch) \
    ROW(cudaDevAttrCooperativeMultiDeviceLaunch, 96, cooperativeMultiDeviceLaunch) \
    ROW(cudaDevAttrMaxSharedMemoryPerBlockOptin, 97, sharedMemPerBlockOptin) \
    ROW(cudaDevAttrHostRegisterSupported, 99, hostRegisterSupported) \
    ROW(cudaDevAttrPageableMemoryAccessUsesHostPageTables, 100, pageableMemoryAccessUsesHostPageTables) \
    ROW(cudaDevAttrDirectManagedMemAccessFromHost, 101, directManagedMemAccessFromHost) \
    ROW(cudaDevAttrMaxBlocksPerMultiprocessor, 106, maxBlocksPerMultiProcessor) \
    ROW(cudaDevAttrMaxPersistingL2CacheSize, 108, persistingL2CacheMaxSize) \
    ROW(cudaDevAttrMaxAccessPolicyWindowSize, 109, accessPolicyMaxWindowSize) \
    ROW(cudaDevAttrReservedSharedMemoryPerBlock, 111, reservedSharedMemPerBlock) \
    ROW(cudaDevAttrMemoryPoolsSupported, 115, memoryPoolsSupported) \
    ROW(cudaDevAttrClusterLaunch, 120, clusterLaunch)

#define TRANSPILE_ENUMERATOR(name, value, member) name = value,
enum cudaDeviceAttr { TRANSPILE_ATTRIBUTES(TRANSPILE_ENUMERATOR) };
#undef TRANSPILE_ENUMERATOR

typedef struct CUuuid_st { char bytes[16]; } cudaUUID_t;

struct cudaDeviceProp {
    char name[256];
    cudaUUID_t uuid;
    size_t totalGlobalMem, totalConstMem, memPitch, textureAlignment, texturePitchAlignment, surfaceAlignment;
    size_t sharedMemPerBlock, sharedMemPerBlockOptin, sharedMemPerMultiprocessor, reservedSharedMemPerBlock;
    int major, minor, warpSize, multiProcessorCount, regsPerBlock, regsPerMultiprocessor;
    int maxThreadsPerBlock, maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor, maxThreadsDim[3], maxGridSize[3];
    int clockRate, memoryClockRate, memoryBusWidth, l2CacheSize, persistingL2CacheMaxSize, accessPolicyMaxWindowSize;
    int maxTexture1D, maxTexture1DLinear, maxTexture2D[2], maxTexture3D[3], maxTexture1DLayered[2], maxTexture2DLayered[3];
    int deviceOverlap, asyncEngineCount, concurrentKernels, streamPrioritiesSupported, kernelExecTimeoutEnabled;
    int integrated, canMapHostMemory, hostRegisterSupported, unifiedAddressing, managedMemory, concurrentManagedAccess;
    int pageableMemoryAccess, directManagedMemAccessFromHost, memoryPoolsSupported, hostNativeAtomicSupported, clusterLaunch;
    int computeMode, computePreemptionSupported, cooperativeLaunch, cooperativeMultiDeviceLaunch;
    int globalL1CacheSupported, localL1CacheSupported, ECCEnabled, tccDriver, isMultiGpuBoard;
    int multiGpuBoardGroupID, singleToDoublePrecisionPerfRatio, canUseHostPointerForRegisteredMem, pageableMemoryAccessUsesHostPageTables;
    int pciBusID, pciDeviceID, pciDomainID;
};

struct cudaFuncAttributes {
    size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
    int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA;
    int maxDynamicSharedSizeBytes, preferredShmemCarveout;
};

struct cudaPointerAttributes {
    enum cudaMemoryType type;
    int device;
    void *devicePointer, *hostPointer;
};

struct cudaMemLocation { enum cudaMemLocationType type; int id; };

typedef enum cudaDataType_t {
    CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_8I, CUDA_C_32F, CUDA_C_64F, CUDA_C_16F, CUDA_C_8I, CUDA_R_8U, CUDA_C_8U,
    CUDA_R_32I, CUDA_C_32I, CUDA_R_32U, CUDA_C_32U, CUDA_R_16BF, CUDA_C_16BF, CUDA_R_64I = 24, CUDA_R_64U = 26,
    CUDA_R_8F_E4M3 = 28, CUDA_R_8F_E5M2
} cudaDataType;
typedef cudaDataType cudaDataType_t;

enum cudaMemPoolAttr { cudaMemPoolReuseFollowEventDependencies = 1, cudaMemPoolReuseAllowOpportunistic,
                       cudaMemPoolReuseAllowInternalDependencies, cudaMemPoolAttrReleaseThreshold,
                       cudaMemPoolAttrReservedMemCurrent, cudaMemPoolAttrReservedMemHigh, cudaMemPoolAttrUsedMemCurrent,
                       cudaMemPoolAttrUsedMemHigh };
enum cudaMemAllocationType { cudaMemAllocationTypeInvalid, cudaMemAllocationTypePinned };
enum cudaMemAllocationHandleType { cudaMemHandleTypeNone };
enum cudaMemAccessFlags { cudaMemAccessFlagsProtNone, cudaMemAccessFlagsProtRead, cudaMemAccessFlagsProtReadWrite = 3 };
struct cudaMemAccessDesc { struct cudaMemLocation location; enum cudaMemAccessFlags flags; };
struct cudaMemPoolProps {
    enum cudaMemAllocationType allocType;
    enum cudaMemAllocationHandleType handleTypes;
    struct cudaMemLocation location;
    void* win32SecurityAttributes;
    size_t maxSize;
};

// The attributes of launches and streams that change no result. Those that do, such as clusters, are not declared.
enum cudaAccessProperty { cudaAccessPropertyNormal, cudaAccessPropertyStreaming, cudaAccessPropertyPersisting };
struct cudaAccessPolicyWindow {
    void* base_ptr;
    size_t num_bytes;
    float hitRatio;
    enum cudaAccessProperty hitProp, missProp;
};
typedef enum cudaLaunchAttributeID {
    cudaLaunchAttributeIgnore, cudaLaunchAttributeAccessPolicyWindow, cudaLaunchAttributeCooperative,
    cudaLaunchAttributeProgrammaticStreamSerialization = 6, cudaLaunchAttributePriority = 8
} cudaLaunchAttributeID, cudaStreamAttrID;
#define cudaStreamAttributeAccessPolicyWindow cudaLaunchAttributeAccessPolicyWindow
typedef union cudaLaunchAttributeValue {
    struct cudaAccessPolicyWindow accessPolicyWindow;
    int cooperative, programmaticStreamSerializationAllowed, priority;
} cudaLaunchAttributeValue, cudaStreamAttrValue;
typedef struct cudaLaunchAttribute_st {
    cudaLaunchAttributeID id;
    cudaLaunchAttributeValue val;
} cudaLaunchAttribute;
typedef struct cudaLaunchConfig_st {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
    cudaLaunchAttribute* attrs;
    unsigned numAttrs;
} cudaLaunchConfig_t;
