"""A float that its integer cannot hold gives NVIDIA's result in a HIP port."""

import numpy as np
import pytest

import transpile
from tests.hipify.hipcc import build_with_hipcc
from tests.support import marked_line, need, run_kernel, write
from transpile import hipify
from transpile.options import Options
from transpile.pipeline import porting
from transpile.runtimes import hip, open_device
from transpile.runtimes.module import Module

VALUES = [0, 2.5, -0.5, -1, -300, 300, 5e9, -5e9, 2.0**63, -(2.0**63), 1.5e19, -1.5e19, 1e30, np.inf, -np.inf, np.nan]
SOURCE = r"""
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdint.h>
#define FIXED(x) ((long long)((x) * 4))
#define BARE(x) (uint64_t)x
#define LAST(...) (long)(__VA_ARGS__)
#define HALVED(x) (x) / 2
#define THIRD (1.0 / 3)
#define AT(array, i) array[i]
#define STORE(to, x) to = x
struct Count { size_t n; __device__ Count(size_t n) : n(n) {} __device__ Count(float x, int) : n(x) {} };
struct Cell { float weight; long index; };
__device__ float operator*(float2 a, float s) { return a.x * s; }
__host__ __device__ long long returned(double x) { return(x); }
__device__ long long bound(const long long& n) { return n; }
template <class To, class From> __device__ To cast(From x) { return static_cast<To>(x); }
template <class To, class From> __device__ To assigned(From x) { To y = x; y = x; return y; }
template <class T> struct Same { using type = T; };
template <class T> __device__ T made(typename Same<T>::type x) { return x; }
template <> __device__ float made<float>(float x) { return -x; }
template <class T> __device__ T passed(float x) { return made<T>(x); }
template <class T, class U> __device__ T added(T sum, U x) { return sum += x; }

__global__ void convert(const double* in, long long* out) {
    const double d = in[threadIdx.x];
    float f = d;
    out += 40 * threadIdx.x;
    *out++ = f;
    *out++ = d;
    *out++ = (unsigned long long)f;
    *out++ = uint64_t(d);
    *out++ = (unsigned char)fminf(f, 255);
    *out++ = make_uchar2(1, fmin(d, 255.0)).y;
    *out++ = FIXED(f);
    *out++ = BARE(d);
    *out++ = HALVED(f);
    *out++ = THIRD * d;
    *out++ = AT(in, threadIdx.x) * 2;
    *out++ = LAST(f) ^ LAST((void)0, d / 2);
    const auto generic = [](auto x) { return (size_t)x; };
    *out++ = generic(f) ^ generic(3);
    STORE(*out++, f);
    *out++ = returned(d);
    *out++ = bound(f);
    *out++ = Count(f).n + 2 * Count(f, 0).n;
    *out++ = Cell{f, f}.index;
    *out++ = ulonglong2{f}.x;
    *out++ = cast<long>(f) ^ cast<long>(7) ^ (cast<__half>(f) > __half(1)) ^ (cast<float>(d) < 0);
    *out++ = cast<size_t>(d) ^ (cast<__nv_bfloat16>(f) > __nv_bfloat16(1.0f));
    *out++ = assigned<long>(d) ^ (assigned<float>(f) > 1) ^ assigned<int>(2);
    *out++ = added(5ull, f) ^ added(1, 2) ^ (added(0.5f, d) > 3);
    *out++ = make_float2(f, 0) * 2;
    *out++ = 1ll << (size_t)fminf(f, 70);
    *out++ = (threadIdx.x % 2 ? d : 3);
    *out++ = passed<long>(f) ^ (passed<float>(f) > 0) ^ (passed<double>(f) > 2);
    const __half h = f;
    const __nv_bfloat16 b = f;
    *out++ = (long long)h ^ (size_t)b;
    *out++ = (int8_t)h + 1000 * (uint8_t)h;
    *out++ = (short)b + 100000ll * (unsigned short)h;
    *out++ = cast<char>(b) + 1000 * assigned<unsigned char>(h) + (cast<float>(h) > 2) + (cast<__half>(h) > __half(1));
    volatile long long scaled = 3;
    scaled *= f;
    *out++ = scaled;
    atomicAdd((unsigned long long*)out++, f);
    *out++ = (long long)1e18 + (size_t)threadIdx.x + (unsigned char)255.0f;  // safe
}
size_t host(float x) { return x; }  // safe
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write(tmp_path_factory.mktemp("conversions"), SOURCE)


def _results(module):
    return run_kernel(module, "convert", 1, len(VALUES), [np.array(VALUES), np.zeros((len(VALUES), 40), np.int64)])[1]


def test_floats_out_of_range_give_what_cudas_do(path):
    wanted, got = (_results(transpile.load(path, to=target, device="emulator")) for target in ("cuda", "hip"))
    np.testing.assert_equal(got, wanted)
    assert wanted[VALUES.index(1e30), :4].tolist() == [2**63 - 1, 2**63 - 1, -1, -1]
    assert wanted[VALUES.index(-1), :6].tolist() == [-1, -1, 0, 0, 0, 0]
    assert wanted[-1, :4].tolist() == [-(2**63)] * 4
    port = transpile.port(path, to="hip")
    assert not port.notes
    assert {line for line in SOURCE.splitlines() if "// safe" in line} <= set(port.source.splitlines())
    assert need(hip.compile_for_real(port.program), "ROCm")


def test_rocm_keeps_a_cast_that_it_finds_to_be_out_of_range(tmp_path):
    text = "__global__ void k(int* o) { float x = 1e9f; for (int i = 0; i < 2; ++i) x *= 10; *o = (int)x - 0x12345; }"
    program = transpile.port(write(tmp_path, text), to="hip").program
    code = need(hip.find_compiler(), "ROCm").compile(program, ["--offload-arch=gfx942"])
    assert (2**31 - 1 - 0x12345).to_bytes(4, "little") in code.data


def test_hipcc_builds_them_for_the_host_too(path, tmp_path):
    build_with_hipcc(tmp_path, transpile.port(path, to="hip").source, "-std=c++17")


def test_the_emulator_converts_as_amds_code_does(tmp_path):
    body = "o[0] = x[0]; o[1] = (double)x[0]; o[2] = (unsigned long long)x[1]; o[3] = (unsigned char)x[1]; o[4] = x[2];"
    text = f"__global__ void k(const float* x, long long* o) {{ {body} }}"
    program = hipify.program_of(text, porting.read(write(tmp_path, text), Options()))
    arguments = [np.float32([1e30, -1, np.nan]), np.ones(5, np.int64)]
    _, got = run_kernel(Module(program, open_device("hip", "emulator")), "k", 1, 1, arguments)
    assert got.tolist() == [-(2**32), 2**63 - 2**32, 2**32 - 1, 255, 0]


def test_a_type_that_only_the_host_or_a_setting_names_is_seen(tmp_path):
    kernel = "__global__ void k(T* o, float x) { *o = x; }"
    template = write(
        tmp_path, f"template <class T> {kernel}\nvoid run(long* o) {{ k<<<1, 1>>>(o, 1); }}", "template.cu"
    )
    assert "compat_saturating(x);" in transpile.port(template, to="hip").source
    assert "compat_saturating(x);" in transpile.port(write(tmp_path, kernel), to="hip", defines=["T=long"]).source


def test_a_float_that_cannot_be_wrapped_is_refused(tmp_path):
    text = """#define SPLIT(x, whole, rest) whole = x, rest = x - 1
    __global__ void k(long* whole, float* x) {
        SPLIT(x[0], whole[0], x[1]);  // first
        SPLIT(x[2], whole[1], x[3]);  // second
    }"""
    errors = transpile.port(write(tmp_path, text), to="hip", partial=True).errors
    lines = [marked_line(text, mark) for mark in ("first", "second")]
    assert [(note.code, note.span.line) for note in errors] == [("E0708", line) for line in lines]


def test_device_code_inside_host_functions_is_guarded(tmp_path):
    text = """#define ANYWHERE [=] __host__ __device__
    void run(const float* x, long* o, int n) {
        auto first = [=] __device__ (int i) { o[i] = x[i]; o[i] <<= n; };
        auto second = ANYWHERE (int i) { o[i] = x[i]; o[i] <<= n; };
        struct Third { __device__ void operator()(const float* x, long* o, int i, int n) { o[i] = x[i]; o[i] <<= n; } };
        auto host = [=](int i) { o[i] = x[i]; o[i] <<= n; };
    }"""
    source = transpile.port(write(tmp_path, text), to="hip").source
    assert source.count("{ o[i] = compat_saturating(x[i]); o[i] <<= compat_shift_count(n); }") == 3
    assert "auto host = [=](int i) { o[i] = x[i]; o[i] <<= n; };" in source
    build_with_hipcc(tmp_path, source, "-std=c++17")


def test_code_whose_types_are_unknown_is_reported(tmp_path):
    text = """#include <other/library.h>
    [[nodiscard]] __device__ int attributed() { return 1; }
    void run(other::vector<float>& v, long* o) {
        other::for_each(v, [=] __device__ (float x) { *o = x; });  // dropped
    }
    template <class T> __global__ void store(T* o, float x) { *o = x; }  // open
    template <int N> __global__ void fill(int* o) { *o = N; }  // by value
    void read(long* o) { auto store = [=] __device__ (float x) { *o = x; }; }"""
    port = transpile.port(write(tmp_path, text), to="hip")
    lines = [note.span.line for note in port.notes if note.code == "W0709"]
    assert lines == [marked_line(text, mark) for mark in ("dropped", "open", "by value")]
    assert port.source.count("compat_saturating(x);") == 1
