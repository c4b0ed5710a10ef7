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

ROWS = """
__global__ void shift(const char* __restrict__ from, float (*to)[2]) { to[0][1] = from[-1] + to[-1][0]; }
"""

ROWS_HOST = (
    STRUCTS_HOST.partition("    cl_mem data")[0].replace(" float value = 0.5f;", "")
    + """
    char bytes[] = {1, 2, 3, 4};
    float rows[] = {10, 20, 30, 40};
    cl_mem from = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof bytes, bytes, NULL);
    cl_mem to = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof rows, rows, NULL);
    transpile_dim3 one = {.x = 1};
    if (kernel_load(&module, context, device, source)) return 3;
    const cl_int status =
        kernel_offset_launch_shift(&module, queue, one, one, 0, transpile_cl_at(from, 3), transpile_cl_at(to, 8));
    clEnqueueReadBuffer(queue, to, CL_TRUE, 0, sizeof rows, rows, 0, NULL, NULL);
    printf("%s %.0f", status ? "refused" : "ran", rows[3]);
}
"""
)

METAL_KERNELS = """
struct Table { int values[2000]; };
__global__ void unsupported(float* x) { *x = 1; }
__global__ void one(float* x) { *x = 1; }
__global__ void two(float* x, float* y) { *x = *y, x[1] = y[1]; }
__global__ void large(int* x, Table table) { *x = table.values[*x]; }
"""

METAL_HOST = """
#include "kernel.metal.h"
#define SHOW(kernel, threads, ...) \\
    printf("%s\\n", kernel_launch_##kernel(&module, device, {1}, {threads}, 0, __VA_ARGS__) ? "ran" : "refused")
int main()
{
    Mock* device = [Mock new];
    id<MTLBuffer> buffer = [device newBufferWithLength:1000 options:0];
    kernel_module module;
    if (!kernel_load(&module, device, @"", nullptr)) return 1;
    SHOW(unsupported, 1, buffer);
    SHOW(one, 1000, {buffer, 128});
    SHOW(one, 1025, buffer);
    SHOW(one, 1, nullptr);
    SHOW(two, 1, {buffer, 8}, nullptr);
    SHOW(large, 1, buffer, {});
}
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


def test_a_pointer_may_be_at_any_offset_unless_the_kernels_head_was_edited(tmp_path):
    assert command(write(tmp_path, ROWS), "--to", "opencl", "--host").returncode == 0
    assert build_and_run(tmp_path, write(tmp_path, ROWS_HOST, "main.c")) == "ran 13"
    write(tmp_path, (tmp_path / "kernel.cl").read_text().replace("void shift(", "void shift( "), "kernel.cl")
    assert build_and_run(tmp_path, "main.c") == "refused 40"


def compile_for_metal(folder, *flags):
    clang = need(shutil.which("clang++-15") or shutil.which("clang++"), "clang")
    gnu_runtime = subprocess.check_output(["cc", "-print-file-name=include"], text=True).strip()
    includes = ("-I", folder, "-isystem", Path(__file__).with_name("mocks"), "-idirafter", gnu_runtime)
    subprocess.run([clang, "-Werror", "-std=c++17", "-fobjc-runtime=gcc", *includes, *flags], cwd=folder, check=True)


@pytest.mark.parametrize("flags", [[], ["--overlap"]])
def test_the_metal_launcher_is_objective_cpp(tmp_path, flags):
    large = "__global__ void large(int* p) { __shared__ int s[12000]; s[p[0]] = 1; __syncthreads(); p[1] = s[0]; }\n"
    source = write(tmp_path, STRUCTS + large + (SAMPLES / "host" / "blur.cu").read_text())
    assert command(source, "--to", "metal", "--host", *flags).returncode == 0
    compile_for_metal(tmp_path, "-fsyntax-only", write(tmp_path, '#include "kernel.metal.h"\n', "main.mm"))


def test_the_metal_launcher_keeps_to_metals_limits(tmp_path):
    assert command(write(tmp_path, METAL_KERNELS), "--to", "metal", "--host", "--overlap").returncode == 0
    compile_for_metal(tmp_path, write(tmp_path, METAL_HOST, "main.mm"), "-lobjc")
    assert subprocess.check_output([tmp_path / "a.out"], env={"MTL_DEBUG_LAYER": "1"}, text=True).splitlines() == [
        "refused",
        "buffer 1000+128, dispatch ran",
        "refused",
        "refused",
        "use 1000, bytes 1008 0, dispatch ran",
        "buffer 1000+0, buffer 8000+0, dispatch ran",
    ]
