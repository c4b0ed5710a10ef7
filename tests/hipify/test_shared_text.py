"""Text in a macro or template has several meanings. An edit of it is right for all of them, or the line is refused."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import transpile
from tests.hipify.hipcc import build_with_hipcc
from tests.support import need, run_kernel, write
from transpile.runtimes import hip, open_device
from transpile.runtimes.base import BuildFailed
from transpile.runtimes.module import Module

SHARED = """__device__ float3 operator*(float3 a, float s) { return make_float3(a.x * s, a.y * s, 9); }
__device__ int sign_of(signed char) { return 1; } __device__ int sign_of(char) { return 2; }
__device__ int size(dim3 d) { return d.x; }
__device__ int kind(uint3) { return 1; } __device__ int kind(dim3) { return 2; }
template <int N> __device__ int number() { return N; }
"""
SCALED = "template <class T, class S> __device__ T scaled(T v, S s) { return v * s; }"
SIGN = "template <class V> __device__ int sign(V v) { return sign_of(v.x); }"
TILE = "#ifndef WIDTH\n#define WIDTH 4\n#endif\nconstexpr int2 TILE{WIDTH, 2};"


def _source(tmp_path, declarations, body):
    return write(tmp_path, f"{SHARED}{declarations}\n__global__ void k(int* o) {{ float3 v{{1, 2, 3}}; {body} }}\n")


@pytest.mark.parametrize(
    ("declarations", "body", "wanted"),
    [
        (SCALED, "*o = scaled(v, 2).z + scaled(v, 2.0f).z + scaled(1.5f, 2);", 21),
        ("template <class T> __device__ T twice(T v) { return v * 2; }", "*o = twice(v).z + twice(2.0f);", 13),
        ("", "auto twice = [](auto a) { return a * 2; }; *o = twice(v).z;", 9),
        (SCALED, "*o = int(scaled(v, 2).z + scaled(v, 2.0).z) + scaled(1ll, 16777217);", 16777235),
        ("#define BOTH(v, count, n) v = v * n, count = count / n * n", "*o = 20; BOTH(v, *o, 7); *o += v.z;", 23),
        ("__device__ float3& operator*=(float3& a, const float& s) { a.x += s; return a; }"
         " template <class T> __device__ void f(T& t) { t *= 3; }",
         "*o = 16777217; f(v), f(*o); *o += int(v.x);", 50331655),
        ("#define TIMES(a, b) ((a) * (b))", "*o = TIMES(v, 2.0).z + (TIMES(1.0, 0.1) == 0.1);", 10),
        ("#define SQUARED(v, n) v * n * n", "*o = (SQUARED(v, 3)).y;", 18),
        (f"{SIGN} struct S {{ signed char x; }};", "*o = sign(char2{1, 2}) + sign(S{1});", 2),
        ("#define BOTH(v) (size(v) + v.y)", "*o = BOTH(make_uint3(5, 6, 7));", 11),
        ("template <class T> __device__ int f(T t) { return size(t); }", "*o = f(uint3{3, 1, 1}) + f(dim3(4));", 7),
        ("", "*o = dim3(make_uint3(5, 6, 7)).y;", 6),
        ("", "char2 c{1, 2}; auto [a, b] = c; *o = sign_of(a) + b;", 3),
        ("template <int I> __device__ int get(const int* p) { return p[I]; }",
         "auto [x, y, z] = v; int t[] = {4, 5}; *o = y + get<1>(t);", 7),
        ("#define CONSTANT constexpr\nCONSTANT dim3 BLOCK(32);", "CONSTANT int n = 4; *o = n + BLOCK.x;", 36),
        ("#define SIZE(n) const dim3 n(3)\nSIZE(A);", "SIZE(b); *o = A.x + b.x;", 6),
        ("template <class V> __device__ constexpr int lanes() { return sizeof(V) / sizeof(V{}.x); }"
         " template <class V> __device__ int f(V) { constexpr int n = lanes<V>(); return n; }",
         "*o = f(v) + f(int2{});", 5),
        ("template <class V> __device__ constexpr int bytes() { using T = decltype(V{}.x); return sizeof(T); }"
         " template <class V> __device__ int f(V) { return number<bytes<V>()>(); }", "*o = f(v) + f(short2{});", 6),
        ("", "int u = 3, f = 4; *o = int2{u}.x + int4{0, f}.y + uint2{0u}.y;", 7),
        ("#define OPS(op) __device__ int2 operator op(int2 a, float s) { return {int(a.x op s), 9}; } \\\n"
         " __device__ void operator op##=(int2& a, float s) { a = a op s; }\nOPS(*) OPS(+)\n" + SCALED,
         "int2 w = scaled(int2{3, 0}, 2); *o = w.y; w += 1; *o += w.x + w.y + scaled(16777217, 1);", 16777242),
        (f"#include <cuda_fp16.h>\n{SCALED}", "*o = scaled(v, __half(2)).z + scaled(v, 2).z + scaled(1.5, 2.0);", 21),
        (TILE, "*o = sizeof(char[TILE.x]);", 4),
        (f'{TILE}\n#define CHECK(e) if (!(e)) printf("%s", #e)', "CHECK(number<TILE.x>()); *o = 1;", 1),
    ],
)  # fmt: skip
def test_an_edit_that_suits_every_use_is_made(tmp_path, declarations, body, wanted):
    program = transpile.port(_source(tmp_path, declarations, body), to="hip").program
    out = np.zeros(1, np.int32)
    np.testing.assert_equal(run_kernel(Module(program, open_device("hip", "emulator")), "k", 1, 1, [out]), [[wanted]])
    assert need(hip.compile_for_real(program), "ROCm")


@pytest.mark.parametrize(
    ("declarations", "body", "line"),
    [
        (f"{SCALED} struct S {{ __device__ operator float() {{ return 2; }} }};"
         " __device__ int operator*(int, S) { return 1; }", "*o = scaled(v, S{}).x + scaled(1, S{});", 6),
        ("struct S { int n = 7; S() = default; __device__ S(int n) : n(n) {} };"
         " template <class T> __device__ T zero() { return T{0}; }", "*o = zero<float2>().y + zero<S>().n;", 6),
        (f"{SIGN} struct C {{ char x; }};", "*o = sign(char2{1, 2}) + sign(C{1});", 6),
        ("#define BOTH(v) (size(v) + kind(v))", "*o = BOTH(threadIdx);", 7),
        ("template <class T> __device__ int f(uint3 u) { T t = u; return kind(t); }",
         "*o = f<dim3>({}) + f<uint3>({});", 6),
        ("template <int I, class T> __device__ float get(const T& v) { return v.y; }",
         "auto [x, y, z] = v; *o = x + get<0>(v);", 7),
        ("constexpr int2 A{2, 3};\n#define BOTH(e) (number<e>() + sizeof(#e))", "*o = BOTH(A.x);", 8),
        ("#define BOTH(e) (size(e) + sizeof(#e))", "*o = BOTH(threadIdx);", 7),
    ],
)  # fmt: skip
def test_an_edit_that_would_change_another_use_is_refused(tmp_path, declarations, body, line):
    port = transpile.port(_source(tmp_path, declarations, body), to="hip", partial=True)
    assert {(error.code, error.span.line) for error in port.errors} == {("E0705", line)}


def test_a_component_that_is_written_out_holds_its_macro(tmp_path):
    port = transpile.port(_source(tmp_path, TILE, "*o = number<TILE.x>();"), to="hip")
    assert "static_assert((WIDTH) == (4)" in port.source
    program = replace(port.program, source=port.program.source.replace("#define WIDTH 4", "#define WIDTH 8"))
    with pytest.raises(BuildFailed, match="depends on WIDTH"):
        run_kernel(Module(program, open_device("hip", "emulator")), "k", 1, 1, [np.zeros(1, np.int32)])


@pytest.mark.parametrize("test", ["ifdef", "ifndef"])
def test_a_component_that_is_written_out_bars_its_other_definitions(tmp_path, test):
    tile = f"#{test} BIG\nconstexpr int2 TILE{{8, 8}};\n#else\nconstexpr int2 TILE{{4, 4}};\n#endif"
    lines = transpile.port(_source(tmp_path, tile, "*o = number<TILE.x>();"), to="hip").source.splitlines()
    barred = [after for line, after in pairwise(lines) if line.startswith("#error")]
    assert barred == ["constexpr int2 TILE{8, 8};" if test == "ifdef" else "constexpr int2 TILE{4, 4};"]


@pytest.mark.parametrize(
    "tile",
    [
        "constexpr int2 TILE{\n#ifdef BIG\n8,\n#else\n4,\n#endif\n2};",
        "constexpr int2 TILE{\n#ifdef HUGE_TILES\n16,\n#elif !defined(BIG)\n4,\n#else\n8,\n#endif\n2};",
        "constexpr int2 TILE{4\n#ifdef BIG\n* 2\n#endif\n, 2};",
        "constexpr int2 TILE{8\n#ifndef BIG\n/ 2\n#endif\n, 2};",
        "constexpr int side() {\n#if BIG\nreturn 8;\n#endif\nreturn 4; } constexpr int2 TILE{side(), 2};",
        "#ifdef BIG\nenum { SIDE = 8 };\n#else\nenum { SIDE = 4 };\n#endif\nconstexpr int2 TILE{SIDE, 2};",
        "#ifdef BIG\nconstexpr int2 TILE{8, 8};\n#else\n#if 1\nconstexpr int2 TILE{4, 4};\n#endif\n#endif",
    ],
)
def test_a_component_that_is_written_out_holds_its_conditionals(tmp_path, tile):
    port = transpile.port(_source(tmp_path, tile, "*o = number<TILE.x>();"), to="hip")
    program, compiler = replace(port.program, source=port.source), need(hip.find_compiler(), "ROCm")
    assert compiler.compile(program, ["--offload-arch=gfx1100"]).kernels
    with pytest.raises(BuildFailed, match="port again"):
        compiler.compile(program, ["--offload-arch=gfx1100", "-DBIG"])


def test_the_host_may_take_another_branch_than_a_component_holds(tmp_path):
    tile = """#if __CUDA_ARCH__ >= 500
    #define WIDTH 8
    constexpr int HEIGHT = 2;
    #else
    #define WIDTH 4
    constexpr int HEIGHT = 1;
    #endif
    constexpr int2 TILE{WIDTH, HEIGHT};"""
    port = transpile.port(_source(tmp_path, tile, "*o = number<TILE.x>();"), to="hip")
    assert "static_assert" in port.source and "#error" in port.source
    build_with_hipcc(tmp_path, port.source, "-std=c++17")
