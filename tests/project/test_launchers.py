import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import SAMPLES, command, need, write

STRUCTS = """
struct Shape { char kind; double scale; float3 at; short sides[3]; };
struct View { float* data; int size; };
__device__ int calls = 5;
__global__ void fill(View view, Shape shape, bool twice, float* id)
{
    view.data[0] = shape.kind + (float)shape.scale + shape.at.z + shape.sides[2] + view.size + twice + calls + id[0];
}
"""

STRUCTS_HOST = """
#define CL_TARGET_OPENCL_VERSION 120
#include <stdio.h>
#include "kernel.cl.h"
int main(void)
{
    static char source[1 << 16];
    if (!fread(source, 1, sizeof source - 1, fopen("kernel.cl", "rb"))) return 2;
    cl_platform_id platform; cl_device_id device; kernel_module module; float value = 0.5f;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem data = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof value, &value, NULL);
    kernel_Shape shape = {.kind = 1, .scale = 20, .at.z = 300, .sides[2] = 4000};
    kernel_View view = {.size = 50000};
    transpile_dim3 one = {.x = 1};
    if (kernel_load(&module, context, device, source)) return 3;
    if (kernel_launch_fill(&module, queue, one, one, 0, view, shape, true, data, data)) return 4;
    clEnqueueReadBuffer(queue, data, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL);
    printf("%.1f", value);
}
"""

# The declarations that a launcher uses, as Apple documents them.
METAL_API = """
#include <stddef.h>
typedef unsigned long NSUInteger;
typedef struct { NSUInteger width, height, depth; } MTLSize;
MTLSize MTLSizeMake(NSUInteger, NSUInteger, NSUInteger);
enum { MTLLanguageVersion3_2, MTLMathModeSafe, MTLMathFloatingPointFunctionsPrecise, MTLResourceStorageModeShared,
       MTLResourceStorageModePrivate, MTLResourceUsageRead, MTLResourceUsageWrite };
__attribute__((objc_root_class)) @interface NSObject + (instancetype)new; @end
@interface NSString : NSObject @end
@interface NSConstantString : NSString @end
@class NSError;
@interface MTLCompileOptions : NSObject @property int languageVersion, mathMode, mathFloatingPointFunctions; @end
@protocol MTLFunction @end
@protocol MTLBuffer @property(readonly) unsigned long long gpuAddress; @end
@protocol MTLLibrary - (id<MTLFunction>)newFunctionWithName:(NSString*)name; @end
@protocol MTLDevice;
@protocol MTLComputePipelineState
@property(readonly) NSUInteger maxTotalThreadsPerThreadgroup, staticThreadgroupMemoryLength, threadExecutionWidth;
@property(readonly) id<MTLDevice> device;
@end
@protocol MTLDevice
@property(readonly) NSUInteger maxThreadgroupMemoryLength;
- (id<MTLLibrary>)newLibraryWithSource:(NSString*)s options:(MTLCompileOptions*)o error:(NSError**)e;
- (id<MTLComputePipelineState>)newComputePipelineStateWithFunction:(id<MTLFunction>)f error:(NSError**)e;
- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)n options:(int)o;
- (id<MTLBuffer>)newBufferWithBytes:(const void*)p length:(NSUInteger)n options:(int)o;
@end
@protocol MTLComputeCommandEncoder
- (void)setComputePipelineState:(id<MTLComputePipelineState>)state;
- (void)setBuffer:(id<MTLBuffer>)buffer offset:(NSUInteger)offset atIndex:(NSUInteger)index;
- (void)setBytes:(const void*)bytes length:(NSUInteger)length atIndex:(NSUInteger)index;
- (void)setThreadgroupMemoryLength:(NSUInteger)length atIndex:(NSUInteger)index;
- (void)useResource:(id<MTLBuffer>)resource usage:(int)usage;
- (void)dispatchThreadgroups:(MTLSize)grid threadsPerThreadgroup:(MTLSize)block;
@end
"""


def build_and_run(folder, main, *args):
    need(shutil.which("cc") and Path("/usr/include/CL/cl.h").exists(), "a C compiler with OpenCL's headers")
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-I."]
    subprocess.run(["cc", *flags, main, "-lOpenCL", "-o", "program"], cwd=folder, check=True)
    return subprocess.run([folder / "program", *args], cwd=folder, check=True, capture_output=True, text=True).stdout


def test_the_sample_c_program_runs(tmp_path):
    assert command(SAMPLES / "host" / "blur.cu", "--to", "opencl", "--host", "-o", tmp_path).returncode == 0
    assert build_and_run(tmp_path, SAMPLES / "host" / "main.c", "blur.cl") == "0 1 4 6 4 1 0\n"


def test_structs_and_variables_reach_the_kernel(tmp_path):
    assert command(write(tmp_path, STRUCTS), "--to", "opencl", "--host").returncode == 0
    assert build_and_run(tmp_path, write(tmp_path, STRUCTS_HOST, "main.c")) == "54327.5"


@pytest.mark.parametrize("flags", [[], ["--overlap"]])
def test_the_metal_launcher_is_objective_cpp(tmp_path, flags):
    large = "__global__ void large(int* p) { __shared__ int s[12000]; s[p[0]] = 1; __syncthreads(); p[1] = s[0]; }\n"
    source = write(tmp_path, STRUCTS + large + (SAMPLES / "host" / "blur.cu").read_text())
    assert command(source, "--to", "metal", "--host", *flags).returncode == 0
    write(tmp_path, METAL_API, "Metal/Metal.h")
    main = write(tmp_path, '#include "kernel.metal.h"\n', "main.mm")
    clang = need(shutil.which("clang-15") or shutil.which("clang"), "clang")
    subprocess.run([clang, "-fsyntax-only", "-Werror", "-std=c++17", "-I", tmp_path, main], check=True)
