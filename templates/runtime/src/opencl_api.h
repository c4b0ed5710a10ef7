// The part of OpenCL's interface that the runtime uses. It is loaded at run time, so building needs no SDK.
#pragma once
#include <cstddef>
#include <cstdint>

namespace transpile::cl {

using Handle = void*;
using Status = int32_t;

enum : Status { SUCCESS = 0, OUT_OF_RESOURCES = -5, INVALID_WORK_GROUP_SIZE = -54, INVALID_WORK_ITEM_SIZE = -55 };
enum : uint64_t { TYPE_CPU = 2, TYPE_GPU = 4, TYPE_ALL = 0xFFFFFFFF };
enum : uint64_t { READ_WRITE = 1, ALLOC_HOST_PTR = 16, FINE_GRAIN_BUFFER = 1 << 10, MAP_READ_WRITE = 3 };
enum : uint64_t { SVM_COARSE = 1, SVM_FINE = 2, CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7 };
enum : uint32_t {
    PLATFORM_NAME = 0x902,
    DEVICE_TYPE = 0x1000,
    DEVICE_UNITS = 0x1002,
    DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
    DEVICE_MEGAHERTZ = 0x100C,
    DEVICE_BASE_ALIGNMENT_BITS = 0x1019,
    DEVICE_SINGLE_FP_CONFIG = 0x101B,
    DEVICE_CACHE_SIZE = 0x101E,
    DEVICE_MEMORY_SIZE = 0x101F,
    DEVICE_LOCAL_MEMORY_SIZE = 0x1023,
    DEVICE_NAME = 0x102B,
    DEVICE_EXTENSIONS = 0x1030,
    DEVICE_SVM_CAPABILITIES = 0x1053,
    PROGRAM_BUILD_LOG = 0x1183,
    KERNEL_WORK_GROUP_SIZE = 0x11B0,
    KERNEL_LOCAL_MEMORY_SIZE = 0x11B2,
    KERNEL_EXEC_INFO_SVM_POINTERS = 0x11B6,
    BUFFER_REGION = 0x1220,
};

#define TRANSPILE_EVENTS uint32_t, const Handle*, Handle*
#define TRANSPILE_OPENCL_FUNCTIONS(ROW) \
    ROW(Status, GetPlatformIDs, uint32_t, Handle*, uint32_t*) \
    ROW(Status, GetPlatformInfo, Handle, uint32_t, size_t, void*, size_t*) \
    ROW(Status, GetDeviceIDs, Handle, uint64_t, uint32_t, Handle*, uint32_t*) \
    ROW(Status, GetDeviceInfo, Handle, uint32_t, size_t, void*, size_t*) \
    ROW(Handle, CreateContext, const intptr_t*, uint32_t, const Handle*, void*, void*, Status*) \
    ROW(Handle, CreateCommandQueue, Handle, Handle, uint64_t, Status*) \
    ROW(Status, Finish, Handle) \
    ROW(Handle, CreateBuffer, Handle, uint64_t, size_t, void*, Status*) \
    ROW(Handle, CreateSubBuffer, Handle, uint64_t, uint32_t, const void*, Status*) \
    ROW(Status, ReleaseMemObject, Handle) \
    ROW(Status, EnqueueReadBuffer, Handle, Handle, uint32_t, size_t, size_t, void*, TRANSPILE_EVENTS) \
    ROW(Status, EnqueueWriteBuffer, Handle, Handle, uint32_t, size_t, size_t, const void*, TRANSPILE_EVENTS) \
    ROW(Status, EnqueueCopyBuffer, Handle, Handle, Handle, size_t, size_t, size_t, TRANSPILE_EVENTS) \
    ROW(Status, EnqueueFillBuffer, Handle, Handle, const void*, size_t, size_t, size_t, TRANSPILE_EVENTS) \
    ROW(void*, SVMAlloc, Handle, uint64_t, size_t, uint32_t) \
    ROW(void, SVMFree, Handle, void*) \
    ROW(Status, EnqueueSVMMemcpy, Handle, uint32_t, void*, const void*, size_t, TRANSPILE_EVENTS) \
    ROW(Status, EnqueueSVMMemFill, Handle, void*, const void*, size_t, size_t, TRANSPILE_EVENTS) \
    ROW(Handle, CreateProgramWithSource, Handle, uint32_t, const char* const*, const size_t*, Status*) \
    ROW(Status, BuildProgram, Handle, uint32_t, const Handle*, const char*, void*, void*) \
    ROW(Status, GetProgramBuildInfo, Handle, Handle, uint32_t, size_t, void*, size_t*) \
    ROW(Status, ReleaseProgram, Handle) \
    ROW(Handle, CreateKernel, Handle, const char*, Status*) \
    ROW(Status, ReleaseKernel, Handle) \
    ROW(Status, GetKernelWorkGroupInfo, Handle, Handle, uint32_t, size_t, void*, size_t*) \
    ROW(Status, SetKernelArg, Handle, uint32_t, size_t, const void*) \
    ROW(Status, SetKernelArgSVMPointer, Handle, uint32_t, const void*) \
    ROW(Status, SetKernelExecInfo, Handle, uint32_t, size_t, const void*) \
    ROW(Status, EnqueueNDRangeKernel, Handle, Handle, uint32_t, const size_t*, const size_t*, const size_t*, TRANSPILE_EVENTS)

// One that the loader lacks is null.
#define TRANSPILE_POINTER(Result, name, ...) inline Result (*name)(__VA_ARGS__);
TRANSPILE_OPENCL_FUNCTIONS(TRANSPILE_POINTER)
#undef TRANSPILE_POINTER

}  // namespace transpile::cl
