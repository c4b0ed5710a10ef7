// The part of OpenCL's interface that the runtime uses. It is loaded at run time, so building needs no SDK.
//
// Each function's number is its place in a driver's dispatch table, which the cl_khr_icd extension fixes.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace transpile::cl {

using Handle = void*;
using Status = int32_t;

enum : Status { SUCCESS = 0, OUT_OF_RESOURCES = -5, INVALID_WORK_GROUP_SIZE = -54, INVALID_WORK_ITEM_SIZE = -55 };
enum : uint64_t { TYPE_CPU = 2, TYPE_GPU = 4, TYPE_ALL = 0xFFFFFFFF };
enum : uint64_t { READ_WRITE = 1, ALLOC_HOST_PTR = 16, FINE_GRAIN_BUFFER = 1 << 10, MAP_READ_WRITE = 3, LOCATION_HOST_NV = 1 };
enum : uint64_t { SVM_COARSE = 1, SVM_FINE = 2, SVM_SYSTEM = 4, CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7 };
enum : uint32_t {
    PLATFORM_NAME = 0x902,
    DEVICE_TYPE = 0x1000,
    DEVICE_UNITS = 0x1002,
    DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
    DEVICE_MEGAHERTZ = 0x100C,
    DEVICE_SINGLE_FP_CONFIG = 0x101B,
    DEVICE_CACHE_SIZE = 0x101E,
    DEVICE_MEMORY_SIZE = 0x101F,
    DEVICE_LOCAL_MEMORY_SIZE = 0x1023,
    DEVICE_NAME = 0x102B,
    DEVICE_VERSION = 0x102F,
    DEVICE_EXTENSIONS = 0x1030,
    DEVICE_SVM_CAPABILITIES = 0x1053,
    PROGRAM_BUILD_LOG = 0x1183,
    KERNEL_WORK_GROUP_SIZE = 0x11B0,
    KERNEL_LOCAL_MEMORY_SIZE = 0x11B2,
    KERNEL_EXEC_INFO_SVM_POINTERS = 0x11B6,
};

#define TRANSPILE_EVENTS uint32_t, const Handle*, Handle*
#define TRANSPILE_OPENCL_FUNCTIONS(ROW) \
    ROW(0, Status, GetPlatformIDs, uint32_t, Handle*, uint32_t*) \
    ROW(1, Status, GetPlatformInfo, Handle, uint32_t, size_t, void*, size_t*) \
    ROW(2, Status, GetDeviceIDs, Handle, uint64_t, uint32_t, Handle*, uint32_t*) \
    ROW(3, Status, GetDeviceInfo, Handle, uint32_t, size_t, void*, size_t*) \
    ROW(4, Handle, CreateContext, const intptr_t*, uint32_t, const Handle*, void*, void*, Status*) \
    ROW(9, Handle, CreateCommandQueue, Handle, Handle, uint64_t, Status*) \
    ROW(47, Status, Finish, Handle) \
    ROW(46, Status, Flush, Handle) \
    ROW(11, Status, ReleaseCommandQueue, Handle) \
    ROW(41, Status, WaitForEvents, uint32_t, const Handle*) \
    ROW(44, Status, ReleaseEvent, Handle) \
    ROW(107, void*, GetExtensionFunctionAddressForPlatform, Handle, const char*) \
    ROW(14, Handle, CreateBuffer, Handle, uint64_t, size_t, void*, Status*) \
    ROW(18, Status, ReleaseMemObject, Handle) \
    ROW(48, Status, EnqueueReadBuffer, Handle, Handle, uint32_t, size_t, size_t, void*, TRANSPILE_EVENTS) \
    ROW(49, Status, EnqueueWriteBuffer, Handle, Handle, uint32_t, size_t, size_t, const void*, TRANSPILE_EVENTS) \
    ROW(50, Status, EnqueueCopyBuffer, Handle, Handle, Handle, size_t, size_t, size_t, TRANSPILE_EVENTS) \
    ROW(102, Status, EnqueueFillBuffer, Handle, Handle, const void*, size_t, size_t, size_t, TRANSPILE_EVENTS) \
    ROW(56, void*, EnqueueMapBuffer, Handle, Handle, uint32_t, uint64_t, size_t, size_t, TRANSPILE_EVENTS, Status*) \
    ROW(58, Status, EnqueueUnmapMemObject, Handle, Handle, void*, TRANSPILE_EVENTS) \
    ROW(126, void*, SVMAlloc, Handle, uint64_t, size_t, uint32_t) \
    ROW(127, void, SVMFree, Handle, void*) \
    ROW(129, Status, EnqueueSVMMemcpy, Handle, uint32_t, void*, const void*, size_t, TRANSPILE_EVENTS) \
    ROW(130, Status, EnqueueSVMMemFill, Handle, void*, const void*, size_t, size_t, TRANSPILE_EVENTS) \
    ROW(26, Handle, CreateProgramWithSource, Handle, uint32_t, const char* const*, const size_t*, Status*) \
    ROW(30, Status, BuildProgram, Handle, uint32_t, const Handle*, const char*, void*, void*) \
    ROW(33, Status, GetProgramBuildInfo, Handle, Handle, uint32_t, size_t, void*, size_t*) \
    ROW(29, Status, ReleaseProgram, Handle) \
    ROW(34, Handle, CreateKernel, Handle, const char*, Status*) \
    ROW(37, Status, ReleaseKernel, Handle) \
    ROW(40, Status, GetKernelWorkGroupInfo, Handle, Handle, uint32_t, size_t, void*, size_t*) \
    ROW(38, Status, SetKernelArg, Handle, uint32_t, size_t, const void*) \
    ROW(134, Status, SetKernelArgSVMPointer, Handle, uint32_t, const void*) \
    ROW(135, Status, SetKernelExecInfo, Handle, uint32_t, size_t, const void*) \
    ROW(59, Status, EnqueueNDRangeKernel, Handle, Handle, uint32_t, const size_t*, const size_t*, const size_t*, TRANSPILE_EVENTS)

// Those of the platform in use.
#define TRANSPILE_POINTER(number, Result, name, ...) inline Result (*name)(__VA_ARGS__);
TRANSPILE_OPENCL_FUNCTIONS(TRANSPILE_POINTER)
#undef TRANSPILE_POINTER

struct Driver {
    std::string library;
    bool is_for_cpus;
};

// Those for CPUs come last.
std::vector<Driver> installed_drivers();
std::vector<Handle> platforms_of(const Driver& driver);
void use_platform(Handle platform);

template <class List> std::vector<Handle> handles_from(List list) {
    uint32_t count = 0;
    std::vector<Handle> handles(list(0, nullptr, &count) ? 0 : count);
    if (!handles.empty()) list(count, handles.data(), nullptr);
    return handles;
}

}  // namespace transpile::cl
