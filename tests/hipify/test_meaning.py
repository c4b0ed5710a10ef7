"""A HIP port computes what its original does, where the same text would not, and ROCm's compilers take it."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import transpile
from tests.hipify.hipcc import build_with_hipcc
from tests.hipify.rocm import PYTORCH_FLAGS, read_by_rocm7
from tests.support import need, refusal_codes, run_kernel, write
from transpile import hipify, rulebook
from transpile.hipify import builtins
from transpile.options import Options
from transpile.pipeline import porting
from transpile.runtimes import hip, open_device
from transpile.runtimes.hip.compiler import ARCHITECTURES
from transpile.runtimes.module import Module

TRAPS = Path(__file__).with_name("traps.cu")


def results(module):
    rows, halves = np.zeros((64, 32), np.int64), np.zeros(4, np.uint16)
    arguments = {"narrow": [rows, halves, halves], **{name: [rows] for name in ("overloads", "warps", "tail", "types")}}
    return {name: run_kernel(module, name, 1, 64, given) for name, given in arguments.items()}


@pytest.fixture(scope="module")
def wanted():
    return results(transpile.load(TRAPS, to="cuda", device="emulator"))


@pytest.mark.parametrize("device", ["emulator", "emulator64"])
def test_the_port_computes_what_the_original_does(wanted, device):
    np.testing.assert_equal(results(transpile.load(TRAPS, to="hip", device=device)), wanted)
    assert wanted["tail"][0][0, 0] == sum(range(64))


def test_a_port_on_disk_is_run_as_it_stands(wanted):
    source = porting.read(TRAPS, Options())
    edited = hipify.port(source).source.replace("*cell = threadIdx.x;", "*cell = 1;")
    got = results(Module(hipify.program_of(edited, source), open_device("hip", "emulator64")))
    assert got.pop("tail")[0][0, 0] == 64
    np.testing.assert_equal(got, {name: wanted[name] for name in got})


def test_the_emulator_keeps_rocms_meanings(tmp_path):
    body = "p[0] = warpSize; p[1] = __popc(1) - 2; p[2] = min(-1, 1u); p[3] = __ballot(1);"
    text = f"__global__ void k(long long* p) {{ {body} }}"
    program = hipify.program_of(text, porting.read(write(tmp_path, text), Options()))
    (got,) = run_kernel(Module(program, open_device("hip", "emulator64")), "k", 1, 64, [np.zeros(4, np.int64)])
    assert got.tolist() == [64, 2**32 - 1, -1, -1]


def test_lane_registers_and_group_copies(tmp_path):
    text = """#include <cooperative_groups/memcpy_async.h>
    __global__ void k(unsigned* out) {
        __shared__ unsigned masks[64];
        asm volatile("mov.u32 %0, %%lanemask_le;" : "=r"(masks[threadIdx.x]));
        asm("bar.sync 0;" ::: "memory");
        memcpy_async(cooperative_groups::this_thread_block(), out, masks, sizeof masks);
    }"""
    module = transpile.load(write(tmp_path, text), to="hip", device="emulator64")
    (got,) = run_kernel(module, "k", 1, 64, [np.zeros(64, np.uint32)])
    assert got.tolist() == [(2 << lane) - 1 for lane in range(32)] * 2


def test_rocm_compiles_the_traps():
    program = transpile.port(TRAPS, to="hip").program
    assert "gfx942 and gfx1100" in need(hip.compile_for_real(program), "ROCm")
    read_by_rocm7(program.source)


def test_rocm_compiles_a_kernel_that_cannot_be_launched():
    source = porting.read(TRAPS, Options())
    program = hipify.kept_program(source, [span for _, span in hipify.port(source).kept])
    compiled = need(hip.find_compiler(), "ROCm").compile(program, ["--offload-arch=gfx1100", "-fgpu-rdc"])
    assert compiled.kernels["flip<float>"]


def test_rocm_compiles_a_call_of_every_built_in(tmp_path):
    """In a function that is named but never called, so that the calls are resolved and no code is made."""
    compiler, known = need(hip.find_compiler(), "ROCm"), builtins.load(())
    calls = [
        f"{name}({', '.join(f'*({parameter.spelling}*)p' for parameter in rule.prototype.params)});"
        for name in rulebook.load().names()
        for rule in known.overloads(name)
        if not known.refusal(name)
    ]
    body = "\n".join(calls)
    text = f"#include <cuda_bf16.h>\n__device__ inline void all(void* p) {{\n{body}\n}}\n"
    text += "__global__ void k(void* p) { (void)sizeof(all(p), 0); }"
    program = transpile.port(write(tmp_path, text), to="hip").program
    assert len(calls) > 1000
    assert "__vsadu4" not in program.source and "compat_vsadu4" in program.source
    assert compiler.compile(program, ["--offload-arch=gfx1100", *PYTORCH_FLAGS]).kernels["k"]
    read_by_rocm7(program.source)
    read_by_rocm7(program.source, *PYTORCH_FLAGS)


def assembly_of(program, architecture, folder, monkeypatch):
    monkeypatch.chdir(folder)
    need(hip.find_compiler(), "ROCm").compile(program, [f"--offload-arch={architecture}", "-save-temps"])
    assembly = "".join(path.read_text() for path in folder.glob("*.s"))
    return {k.name: re.search(rf"^{k.name}:.*?\.Lfunc_end", assembly, re.S | re.M)[0] for k in program.kernels}


def test_what_nvcc_tolerates_survives_rocms_optimiser(tmp_path, monkeypatch):
    """The emulator tolerates these too, so only AMD's machine code can show them."""
    text = """__device__ int put(int* p) { *p = 1; }
    __device__ int first(int v) { return __shfl_sync(~0u, v, 0); }
    extern "C" {
    __global__ void unreturned(int* p) { put(p); }
    __global__ void punned(int* p, int i, int j) { p[i] = 1; ((float*)p)[j] = 2; p[0] = p[i]; }
    __global__ void passed(int* p) { int v; if (threadIdx.x == 5) v = atomicExch(p, 1); p[1] = first(v); }
    __global__ void shuffled(int* p) { int v; if (!threadIdx.x) v = atomicExch(p, 1); p[1] = __shfl(v, 0); }
    }"""
    port = transpile.port(write(tmp_path, text), to="hip")
    code = assembly_of(port.program, "gfx942", tmp_path, monkeypatch)
    assert "global_store" in code["unreturned"] and "global_load" in code["punned"] and "v_cmp_eq" in code["passed"]
    (bare := tmp_path / "bare").mkdir()
    assert "v_cmp_eq" in assembly_of(replace(port.program, build_options=()), "gfx942", bare, monkeypatch)["shuffled"]
    build_with_hipcc(tmp_path, port.source, *port.program.build_options)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_explicit_rounding_survives_rocms_optimiser(tmp_path, monkeypatch, architecture):
    expressions = {
        "plain": ("float", "p[0] * p[1] + p[2]"),
        "single": ("float", "__fadd_rn(__fmul_rn(p[0], p[1]), p[2])"),
        "product": ("float", "__fmul_rn(p[0], p[1]) + p[2]"),
        "sum": ("double", "__dsub_rn(p[0] * p[1], p[2])"),
        "narrow": ("__half", "__hadd_rn(__hmul_rn(p[0], p[1]), p[2])"),
        "called": ("float", "__half2float(__float2half(p[0] * p[1]))"),
        "cast": ("float", "(__half)__fmul_rn(p[0], p[1])"),
        "macro": ("float", "NARROW(WIDE(p[0]) * WIDE(p[1]))"),
        "pair": ("float", "__high2float(__floats2half2_rn(p[0], p[1] * p[2]))"),
        "root": ("float", "__fsqrt_rn(p[0])"),
        "quotient": ("float", "__fdiv_rn(p[0], p[1])"),
    }
    opening = "#include <cuda_fp16.h>\n#define NARROW(x) static_cast<__half>(x)\n#define WIDE(x) float(x)"
    kernels = (
        f'extern "C" __global__ void {name}({T}* p) {{ *p = {code}; }}' for name, (T, code) in expressions.items()
    )
    program = transpile.port(write(tmp_path, "\n".join((opening, *kernels))), to="hip").program
    code = assembly_of(program, architecture, tmp_path, monkeypatch)
    fused = {name for name, text in code.items() if re.search(r"v_(fma|mad|mac)", text)}
    # A root and a quotient are rounded correctly by steps that use fused operations.
    assert fused == {"plain", "root", "quotient"}
    assert "v_div_fixup" in code["quotient"]


def test_hipcc_builds_a_whole_program_with_a_refused_kernel(tmp_path):
    write(tmp_path, "#pragma once\n#include <cuda_runtime.h>\n#define TRY(x) if (x != cudaSuccess) return 1\n", "try.h")
    text = """
        #include <cstdio>
        #include <cudnn.h>
        #include "try.h"
        static cudnnHandle_t handle;
        void convolve() { cudnnCreate(&handle); }
        __constant__ float table[2];
        __global__ void lost(int* p) { asm("mov.u32 %0, %%smid;" : "=r"(*p)); }
        template <class T> __global__ void sum(T* p) { *p = __shfl_down_sync(~0u, *p, 1) + table[0]; }
        int main(int count, char**) {
            register float* p;
            float *data, values[2] = {count, min(1.5f, 2.0f)};
            cudaEvent_t done;
            TRY(cudaMalloc(&data, 4));
            TRY(cudaMemcpyToSymbol(table, values, sizeof values));
            TRY(cudaFuncSetCacheConfig(sum<float>, cudaFuncCachePreferL1));
            TRY(cudaEventCreate(&done));
            sum<<<1, 32>>>(data);
            lost<<<1, 1>>>(0);
        }
    """
    port = transpile.port(write(tmp_path, text), to="hip", partial=True)
    assert [refusal.kernel for refusal in port.refusals] == ["lost"]
    assert {error.span.line for error in port.errors} == {3, 5, 6, 8}
    build_with_hipcc(tmp_path, port.source, "-std=c++17")


@pytest.mark.parametrize(
    ("code", "standard"),
    [
        ("std::tie(p[0], p[1]) = std::make_tuple(p[1], p[0]);", "c++20"),
        ("auto both = std::make_pair(1, 2); both = std::make_pair(p[0], 3); *p = both.first;", "c++20"),
        ("cuda::std::swap(p[0], p[1]);", "c++20"),
        ("std::array<int, 2> a; a.fill(*p); *p = a[1];", "c++20"),
        ("std::array<int, 2> a{*p}, b{}; *p = a == b;", "c++20"),
        ("std::array<int, 2> a{*p}, b; b = a; auto [x, y] = std::make_tuple(b[0], 2); *p = x + y;", "c++17"),
    ],
)
def test_the_heading_gives_the_standard_that_builds(tmp_path, code, standard):
    includes = "".join(f"#include <{name}>\n" for name in ("array", "tuple", "cuda/std/utility"))
    host = "void host(std::tuple<int>& t) { t = {}; }"
    port = transpile.port(write(tmp_path, f"{includes}{host}\n__global__ void k(int* p) {{ {code} }}"), to="hip")
    assert f"hipcc -std={standard}" in port.source
    build_with_hipcc(tmp_path, port.source, f"-std={standard}", "--cuda-device-only", "-fsyntax-only")


def test_an_empty_asm_keeps_its_operands(tmp_path):
    text = """#define KEEP(x) asm volatile("" : "+r"(x) :: "memory")
    __host__ __device__ int kept(int n) { KEEP(n); return n; }
    __global__ void k(double* p) {
        float f = p[threadIdx.x];
        double d = f + 1;
        short s = threadIdx.x;
        asm volatile("" : "+f"(f), "+d"(d), "+h"(s) : "l"(p));
        p[threadIdx.x] = f + d + s + kept(threadIdx.x);
    }
    __global__ void unset(int* p) { asm("" : "=r"(*p)); }"""
    port = transpile.port(write(tmp_path, text), to="hip", partial=True)
    assert [(error.code, error.span.line) for error in port.errors] == [("E0702", 10)]
    (got,) = run_kernel(Module(port.program, open_device("hip", "emulator")), "k", 1, 2, [np.float64([3, 5])])
    assert got.tolist() == [7, 13]
    assert need(hip.compile_for_real(port.program), "ROCm")
    build_with_hipcc(tmp_path, port.source, "-std=c++17")


def test_an_operator_template_that_would_lose_to_hips_is_refused(tmp_path):
    text = """template <class V> __device__ V operator+(V a, V b) { return {a.x + b.y, a.y}; }
    __global__ void k(float2* p) { p[0] = p[1] + p[2]; }"""
    assert refusal_codes(write(tmp_path, text), "hip") == {"k": ["E0705"]}


def test_a_half_that_only_some_instances_convert_is_refused(tmp_path):
    text = """#include <cuda_fp16.h>
    __device__ int f(float, int) { return 1; } __device__ int f(double, int) { return 2; }
    __device__ int f(__half, char*) { return 3; }
    template <class T> __device__ int g(__half h, T other) { return f(h, other); }
    __global__ void k(__half* h, int* p) { *p = g(*h, 1) + g(*h, (char*)p); }"""
    (refusal,) = transpile.port(write(tmp_path, text), to="hip", partial=True).refusals
    assert [(each.code, each.span.line) for each in refusal.diagnostics] == [("E0706", 4)]


def test_a_port_on_disk_keeps_the_header_of_halves(tmp_path):
    path = write(tmp_path, "#include <cuda_fp16.h>\n__global__ void k(float* p) { *p = half(*p); }")
    program = hipify.program_of(transpile.port(path, to="hip").source, porting.read(path, Options()))
    (out,) = run_kernel(Module(program, open_device("hip", "emulator")), "k", 1, 1, [np.float32([0.1])])
    assert out[0] == np.float16(0.1)


def test_a_counting_barrier_leaves_out_threads_that_returned(tmp_path):
    body = "int t = threadIdx.x; if (t % 64 == 0) return; *p = __syncthreads_count(t % 2) + __syncthreads_and(t);"
    module = transpile.load(write(tmp_path, f"__global__ void k(int* p) {{ {body} }}"), "hip", device="emulator64")
    assert run_kernel(module, "k", 1, 128, [np.zeros(1, np.int32)])[0] == 65
    assert "compat_syncthreads_count(t % 2)" in module.program.source
    assert need(hip.compile_for_real(module.program), "ROCm")
