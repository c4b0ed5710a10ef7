// What PyTorch's CUDA libraries give an extension. There is one device and one stream, so a guard has nothing to do.
#pragma once
#include <ATen/Context.h>
#include <ATen/DeviceGuard.h>
#include <ATen/ceil_div.h>
#include <ATen/core/Tensor.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_runtime.h>

#include <ATen/cuda/detail/IndexUtils.cuh>

#define C10_CUDA_API
#define TORCH_CUDA_CPP_API
#define TORCH_CUDA_CU_API
#define C10_CUDA_CHECK(...) ::transpile::pytorch::check_cuda(__VA_ARGS__)
#define C10_CUDA_IGNORE_ERROR(...) ((__VA_ARGS__) == cudaSuccess ? void() : void(cudaGetLastError()))
#define AT_CUDA_CHECK C10_CUDA_CHECK
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())
#define TORCH_CUDABLAS_CHECK(...)                                                              \
    do {                                                                                       \
        const cublasStatus_t transpile_status = __VA_ARGS__;                                   \
        TORCH_CHECK(!transpile_status, "CUDA error: ", cublasGetStatusName(transpile_status)); \
    } while (0)

namespace c10::cuda {

struct CUDAStream {
    operator cudaStream_t() const { return nullptr; }
    cudaStream_t stream() const { return nullptr; }
    Device device() const { return Device(transpile::pytorch::device_in_use()); }
    DeviceIndex device_index() const { return 0; }
    StreamId id() const { return 0; }
    bool query() const { return cudaStreamQuery(nullptr) == cudaSuccess; }
    void synchronize() const { C10_CUDA_CHECK(cudaStreamSynchronize(nullptr)); }
    bool operator==(const CUDAStream&) const { return true; }
    bool operator!=(const CUDAStream&) const { return false; }
};

inline CUDAStream getCurrentCUDAStream(DeviceIndex = -1) { return {}; }
inline CUDAStream getDefaultCUDAStream(DeviceIndex = -1) { return {}; }
inline CUDAStream getStreamFromPool(bool = false, DeviceIndex = -1) { return {}; }
inline void setCurrentCUDAStream(CUDAStream) {}
inline DeviceIndex device_count() { return 1; }
inline DeviceIndex current_device() { return 0; }
inline void set_device(DeviceIndex) {}
inline cudaError_t GetDevice(DeviceIndex* device) { return *device = 0, cudaSuccess; }
inline cudaError_t SetDevice(DeviceIndex, bool = false) { return cudaSuccess; }
inline cudaError_t MaybeSetDevice(DeviceIndex) { return cudaSuccess; }
inline void device_synchronize() { C10_CUDA_CHECK(cudaDeviceSynchronize()); }
inline void stream_synchronize(cudaStream_t stream) { C10_CUDA_CHECK(cudaStreamSynchronize(stream)); }

struct CUDAGuard {
    CUDAGuard() = default;
    template <class Place> explicit CUDAGuard(const Place&) {}
    ~CUDAGuard() {}
    void set_device(Device) {}
    void reset_device(Device) {}
    void set_index(DeviceIndex) {}
    void reset_stream(CUDAStream) {}
};
using OptionalCUDAGuard = CUDAGuard;
using CUDAStreamGuard = CUDAGuard;
using OptionalCUDAStreamGuard = CUDAGuard;

struct CUDAEvent {
    explicit CUDAEvent(unsigned = 0) { C10_CUDA_CHECK(cudaEventCreate(&handle)); }
    CUDAEvent(CUDAEvent&& other) : handle(std::exchange(other.handle, nullptr)) {}
    ~CUDAEvent() { if (handle) cudaEventDestroy(handle); }
    operator cudaEvent_t() const { return handle; }
    cudaEvent_t event() const { return handle; }
    void record(CUDAStream = {}) { C10_CUDA_CHECK(cudaEventRecord(handle)); }
    void block(CUDAStream) {}
    bool query() const { return cudaEventQuery(handle) == cudaSuccess; }
    void synchronize() const { C10_CUDA_CHECK(cudaEventSynchronize(handle)); }
    float elapsed_time(const CUDAEvent& end) const {
        float milliseconds;
        C10_CUDA_CHECK(cudaEventElapsedTime(&milliseconds, handle, end));
        return milliseconds;
    }

private:
    cudaEvent_t handle = nullptr;
};

// Scratch memory for kernels. It cannot become a tensor's storage.
namespace CUDACachingAllocator {

inline void* raw_alloc(size_t size) {
    void* memory;
    C10_CUDA_CHECK(cudaMalloc(&memory, size));
    return memory;
}
inline void raw_delete(void* memory) { cudaFree(memory); }
inline void emptyCache() {}

struct CUDAAllocator {
    void* raw_alloc(size_t size) const { return CUDACachingAllocator::raw_alloc(size); }
    void raw_delete(void* memory) const { CUDACachingAllocator::raw_delete(memory); }
    DataPtr allocate(size_t size) const {
        void* const memory = raw_alloc(size);
        return {memory, memory, CUDACachingAllocator::raw_delete, getCurrentCUDAStream().device()};
    }
};

inline CUDAAllocator* get() {
    static CUDAAllocator only;
    return &only;
}

}  // namespace CUDACachingAllocator
}  // namespace c10::cuda

namespace at::cuda {

using namespace c10::cuda;

inline cudaDeviceProp* getCurrentDeviceProperties()
{
    static cudaDeviceProp properties = [] {
        cudaDeviceProp found;
        C10_CUDA_CHECK(cudaGetDeviceProperties(&found, 0));
        return found;
    }();
    return &properties;
}
inline cudaDeviceProp* getDeviceProperties(DeviceIndex) { return getCurrentDeviceProperties(); }
inline cublasHandle_t getCurrentCUDABlasHandle() {
    static thread_local cublasHandle_t handle;
    if (!handle) TORCH_CUDABLAS_CHECK(cublasCreate(&handle));
    return handle;
}
inline int warp_size() { return 32; }
inline bool is_available() { return true; }
inline int64_t getNumGPUs() { return 1; }

template <class Integer> constexpr Integer ATenCeilDiv(Integer a, Integer b) { return (a + b - 1) / b; }
inline dim3 getApplyBlock(int threads = 512) { return dim3(threads); }
template <int step = 1> bool getApplyGrid(uint64_t count, dim3& grid, DeviceIndex, int threads = 512) {
    grid = dim3(std::min<uint64_t>(ATenCeilDiv<uint64_t>(count, uint64_t(threads) * step), INT32_MAX));
    return true;
}

}  // namespace at::cuda
