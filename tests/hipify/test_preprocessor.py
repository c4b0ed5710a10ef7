"""A HIP port takes the branches that nvcc takes, and ports the names that its macros paste together."""

import numpy as np

import transpile
from tests.hipify.hipcc import build_with_hipcc
from tests.support import command, need, run_kernel, write
from transpile.runtimes import hip

BRANCHES = """
#ifdef __HIP_PLATFORM_AMD__
#define WARP 64
#else
#define WARP 32
#endif
#if defined(__NVCC__) && !defined(__HIPCC__) && !defined(USE_ROCM) && !__has_include(<hip/hip_runtime.h>)
#define VENDOR 1
#endif
#if defined(__clang__) || defined(__gfx1030__) || __AMDGCN_WAVEFRONT_SIZE || __HIP_DEVICE_COMPILE__
#define COMPILER 2
#elif __has_include(<cuda_fp16.h>) && defined(__CUDACC__)
#define COMPILER 1
#endif
__global__ void sum(int* total) {
    static_assert(WARP == 32 && VENDOR == 1 && COMPILER == 1, "nvcc's branches");
    int v = threadIdx.x;
    for (int d = WARP / 2; d > 0; d /= 2) v += __shfl_down_sync(~0u, v, d);
    if (threadIdx.x % WARP == 0) atomicAdd(total, v);
}
"""


def test_a_sources_own_branches_for_amd_stay_off(tmp_path):
    path = write(tmp_path, BRANCHES)
    (total,) = run_kernel(transpile.load(path, "hip", device="emulator64"), "sum", 1, 128, [np.zeros(1, np.int32)])
    assert total[0] == sum(range(128))
    port = transpile.port(path, "hip")
    build_with_hipcc(tmp_path, port.source, "-std=c++17", "-DUSE_ROCM=1", "-fsyntax-only")
    assert need(hip.compile_for_real(port.program), "ROCm")


def test_pasted_names(tmp_path):
    text = """#define OP(name) __##name
    #define CALL(name, ...) cuda##name(__VA_ARGS__)
    __global__ void k(int* p) { p[0] = OP(popc)(1) - 2 < 0; p[1 + threadIdx.x] = OP(shfl_sync)(~0u, threadIdx.x, 0); }
    int main() { int* p; return CALL(Malloc, &p, 4); }"""
    path = write(tmp_path, text)
    (got,) = run_kernel(transpile.load(path, "hip", device="emulator64"), "k", 1, 64, [np.zeros(65, np.int32)])
    assert got.tolist() == [1] + [0] * 32 + [32] * 32
    build_with_hipcc(tmp_path, transpile.port(path, "hip").source, "-std=c++17", "-fsyntax-only")


def test_a_kernel_in_a_header_is_checked_once(tmp_path):
    write(tmp_path, "#pragma once\n__global__ void twice(float* v) { v[threadIdx.x] *= 2; }\n", "src/kernels.hpp")
    write(tmp_path, '#include "kernels.hpp"\nvoid run(float* v) { twice<<<1, 64>>>(v); }\n', "src/main.cu")
    done = command("src", "--to", "hip", "-o", "out", "--check", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "1 check: 1 equivalent" in done.stdout


def test_long_headers_go_to_a_file_of_their_own(tmp_path):
    for name in ("first", "second"):
        function = f"__device__ inline int {name}(int n) {{ return __popc(n) + BIAS; }}\n"
        write(tmp_path, "#pragma once\n" + "// A large library.\n" * 1500 + function, f"lib/{name}.h")
    includes = '#define BIAS 1\n#include "lib/first.h"\n#undef BIAS\n#define BIAS 2\n#include "lib/second.h"\n'
    write(tmp_path, includes + "__global__ void k(int* p) { p[threadIdx.x] = first(7) * second(threadIdx.x); }\n")
    done = command("kernel.cu", "--to", "hip", "--check", cwd=tmp_path)
    assert "1 check: 1 equivalent" in done.stdout, done.stdout + done.stderr
    port = (tmp_path / "kernel.hip").read_text()
    assert len(port.splitlines()) < 50 and (tmp_path / "second.hip.h").exists()
    build_with_hipcc(tmp_path, port, "-std=c++17", "-fsyntax-only")
    assert "A large library" in command("kernel.cu", "--to", "hip", "-o", "-", cwd=tmp_path).stdout


def test_a_header_that_only_the_device_got_is_inlined_again_for_the_host(tmp_path):
    write(tmp_path, "#pragma once\ninline cudaError_t fine() { return cudaSuccess; }\n", "fine.h")
    text = '#ifdef __CUDA_ARCH__\n#include "fine.h"\n#endif\n#include "fine.h"\n#include "fine.h"\n'
    text += "__global__ void k() {}\nint main() { return fine(); }\n"
    source = transpile.port(write(tmp_path, text), to="hip").source
    assert source.count("fine.h is already included") == 1
    build_with_hipcc(tmp_path, source, "-fsyntax-only")
