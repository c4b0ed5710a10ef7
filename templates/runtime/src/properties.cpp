// The one device as CUDA describes it: its properties, limits and occupancy.
#include <cstdio>

#include "streams.h"

namespace transpile {
namespace {

constexpr int THREADS_PER_UNIT = 2048, BLOCKS_PER_UNIT = 32, REGISTERS = 64 << 10;

unsigned device_flags = cudaDeviceMapHost;
cudaFuncCache cache_preference;
size_t limits[] = {1 << 10, 8 << 20, 8 << 20, 2, 2048, 64, 0};

// Sizes are the device's own, up to CUDA's. What no device API reports, such as the memory's clock, is nominal.
cudaDeviceProp describe_device() {
    const Device& opened = device();
    cudaDeviceProp p{};
    snprintf(p.name, sizeof p.name, "%s", opened.description.c_str());
    p.major = main_manifest().architecture / 10, p.minor = main_manifest().architecture % 10;
    p.totalGlobalMem = opened.memory_bytes, p.totalConstMem = 64 << 10, p.memPitch = INT_MAX;
    p.textureAlignment = p.surfaceAlignment = ALIGNMENT, p.texturePitchAlignment = 32;
    p.sharedMemPerBlock = std::min(opened.shared_bytes, SHARED_BYTES);
    p.sharedMemPerBlockOptin = p.sharedMemPerMultiprocessor = std::min(opened.shared_bytes, OPT_IN_SHARED_BYTES);
    p.warpSize = 32, p.multiProcessorCount = opened.units, p.regsPerBlock = p.regsPerMultiprocessor = REGISTERS;
    p.maxThreadsPerBlock = p.maxThreadsDim[0] = p.maxThreadsDim[1] = int(std::min(opened.max_threads, MAX_THREADS));
    p.maxThreadsDim[2] = MAX_BLOCK_DEPTH, p.maxGridSize[0] = MAX_GRID_X, p.maxGridSize[1] = p.maxGridSize[2] = MAX_GRID_YZ;
    p.maxThreadsPerMultiProcessor = THREADS_PER_UNIT, p.maxBlocksPerMultiProcessor = BLOCKS_PER_UNIT;
    p.clockRate = p.memoryClockRate = opened.megahertz * 1000, p.memoryBusWidth = 128;
    p.l2CacheSize = int(std::min<size_t>(opened.cache_bytes, INT_MAX));
    p.maxTexture1D = p.maxTexture2D[0] = 1 << 17, p.maxTexture2D[1] = 1 << 16, p.maxTexture1DLinear = 1 << 28;
    p.maxTexture3D[0] = p.maxTexture3D[1] = p.maxTexture3D[2] = 1 << 14;
    p.maxTexture1DLayered[0] = p.maxTexture2DLayered[0] = p.maxTexture2DLayered[1] = 1 << 15;
    p.maxTexture1DLayered[1] = p.maxTexture2DLayered[2] = 1 << 11;
    p.integrated = opened.shares_host_memory;
    // Programs give up without these, and they promise nothing that running in order breaks.
    p.deviceOverlap = p.asyncEngineCount = p.concurrentKernels = p.streamPrioritiesSupported = 1;
    p.canMapHostMemory = p.hostRegisterSupported = p.unifiedAddressing = p.managedMemory = p.concurrentManagedAccess = 1;
    p.memoryPoolsSupported = p.globalL1CacheSupported = p.localL1CacheSupported = p.canUseHostPointerForRegisteredMem = 1;
    p.singleToDoublePrecisionPerfRatio = 32;
    return p;
}

size_t most_threads(const KernelState& kernel) {
    const size_t bound = kernel.info->launch_bound;
    return std::min({kernel.function->max_threads, bound ? bound : MAX_THREADS, MAX_THREADS});
}

cudaError_t give(int* place, int value) {
    return api([&] { require(place), *place = value; }, true);
}

cudaError_t require_kernel(const void* kernel) {
    return api([&] { require(state().kernels.count(kernel), cudaErrorInvalidResourceHandle); });
}

}  // namespace
}  // namespace transpile

using namespace transpile;

cudaError_t cudaGetDeviceCount(int* count) { return give(count, 1); }
cudaError_t cudaGetDevice(int* number) { return give(number, 0); }
cudaError_t cudaChooseDevice(int* number, const cudaDeviceProp*) { return give(number, 0); }
cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaRuntimeGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaSetDevice(int number) { return api([&] { require_device(number), device(); }, true); }
cudaError_t cudaInitDevice(int number, unsigned, unsigned) { return cudaSetDevice(number); }
cudaError_t cudaSetDeviceFlags(unsigned flags) { return api([&] { device_flags = flags | cudaDeviceMapHost; }); }
cudaError_t cudaGetDeviceFlags(unsigned* flags) { return api([&] { require(flags), *flags = device_flags; }); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int number) {
    return api([&] { require(properties), require_device(number), *properties = describe_device(); }, true);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int number) {
    return api([&] {
        require(value), require_device(number);
        const cudaDeviceProp properties = describe_device();
#define TRANSPILE_ATTRIBUTE(name, code, member) if (attribute == name) return void(*value = int(properties.member));
        TRANSPILE_ATTRIBUTES(TRANSPILE_ATTRIBUTE)
        throw ApiError{cudaErrorInvalidValue};
    }, true);
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
    return api([&] { require(size_t(limit) < std::size(limits)), limits[limit] = value; });
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
    return api([&] { require(value && size_t(limit) < std::size(limits)), *value = limits[limit]; });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
    for (int* priority : {least, greatest})
        if (priority) *priority = 0;
    return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int number, int peer) {
    return number || peer ? record_error(cudaErrorInvalidDevice) : give(can, 0);
}

cudaError_t cudaDeviceEnablePeerAccess(int, unsigned) { return record_error(cudaErrorInvalidDevice); }
cudaError_t cudaDeviceGetP2PAttribute(int*, cudaDeviceP2PAttr, int, int) { return record_error(cudaErrorInvalidDevice); }
cudaError_t cudaDeviceDisablePeerAccess(int) { return record_error(cudaErrorInvalidDevice); }

cudaError_t cudaDeviceGetPCIBusId(char* text, int length, int number) {
    return api([&] { require(text && length > 0), require_device(number), snprintf(text, length, "0000:00:00.0"); });
}

cudaError_t cudaDeviceReset() {
    cudaDeviceSynchronize();
    const cudaError_t status = api([] {
        State& all = state();
        if (all.exiting) return;
        while (!all.allocations.empty()) remove_allocation(all.allocations.begin()->second);
        reset_modules();
        all.fault = cudaSuccess;
    }, true);
    cudaGetLastError();
    return status;
}

cudaError_t cudaThreadExit() { return cudaDeviceReset(); }

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* address) {
    return api([&] {
        require(attributes);
        const KernelState& kernel = kernel_at(address);
        const size_t used = kernel.function->static_shared_bytes, room = std::min(device().shared_bytes, SHARED_BYTES);
        *attributes = {};
        attributes->sharedSizeBytes = used;
        attributes->maxThreadsPerBlock = int(most_threads(kernel));
        attributes->numRegs = REGISTERS / THREADS_PER_UNIT;
        attributes->ptxVersion = attributes->binaryVersion = kernel.module->manifest.architecture;
        attributes->maxDynamicSharedSizeBytes = int(kernel.opted_in_bytes ? kernel.opted_in_bytes : room - std::min(room, used));
        attributes->preferredShmemCarveout = cudaSharedmemCarveoutDefault;
    });
}

// Whether the device has that much shared memory shows at a launch that asks for it.
cudaError_t cudaFuncSetAttribute(const void* address, cudaFuncAttribute attribute, int value) {
    if (const cudaError_t status = require_kernel(address)) return status;
    return api([&] {
        if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return;
        require(value >= 0 && size_t(value) <= OPT_IN_SHARED_BYTES);
        state().kernels.at(address).opted_in_bytes = value;
    });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* address, int threads, size_t shared_bytes) {
    return api([&] {
        require(blocks && threads > 0);
        const KernelState& kernel = kernel_at(address);
        const size_t shared = kernel.function->static_shared_bytes + shared_bytes;
        const size_t by_shared = shared ? std::min(device().shared_bytes, OPT_IN_SHARED_BYTES) / shared : BLOCKS_PER_UNIT;
        const size_t by_threads = size_t(threads) <= MAX_THREADS ? THREADS_PER_UNIT / round_up(threads, 32) : 0;
        *blocks = int(std::min({by_shared, by_threads, size_t(BLOCKS_PER_UNIT)}));
    });
}

// Preferences about caches and profilers change no result.
cudaError_t cudaFuncSetCacheConfig(const void* kernel, cudaFuncCache) { return require_kernel(kernel); }
cudaError_t cudaFuncSetSharedMemConfig(const void* kernel, cudaSharedMemConfig) { return require_kernel(kernel); }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache preference) { return api([&] { cache_preference = preference; }); }
cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* preference) { return api([&] { require(preference), *preference = cache_preference; }); }
cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig* banks) { return api([&] { require(banks), *banks = cudaSharedMemBankSizeFourByte; }); }
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig) { return cudaSuccess; }
cudaError_t cudaCtxResetPersistingL2Cache() { return cudaSuccess; }
cudaError_t cudaProfilerStart() { return cudaSuccess; }
cudaError_t cudaProfilerStop() { return cudaSuccess; }
