"""A conditional takes the branch that it takes under nvcc, or is refused. Expansion has limits."""

import platform
import shutil
import sys
import tomllib

import pytest

from tests.support import command, need, write
from tools import compare_macros
from transpile import Refused
from transpile.frontends.cuda.clang import unread_macros


def kernel(header, condition):
    return f"#include <{header}>\n__global__ void k() {{\n#if {condition}\n#else\n#error other branch\n#endif\n}}"


def test_every_macro_that_differs_from_nvccs_is_recorded():
    need(shutil.which("nvcc"), "nvcc")
    recorded = tomllib.loads(unread_macros.DIFFERENCES.read_text())
    recorded |= recorded.pop("header")
    found = compare_macros.differences(["cuda_bf16.h"])
    if platform.libc_ver() != compare_macros.HOST_LIBRARY:
        del found["only_nvcc"], found["otherwise"]  # These hold the macros of the host's own headers.
    assert not {name for key, names in found.items() for name in names.difference(recorded[key].split())}


@pytest.mark.parametrize(
    ("header", "condition"),
    [
        ("stdint.h", "__WORDSIZE == 64 && defined __GNUC__ && !defined __clang__ && !defined __LITTLE_ENDIAN__"),
        ("stdio.h", "__SIZEOF_LONG_DOUBLE__ == 16"),
        ("cudnn.h", "!defined USE_DOUBLE && !defined CUDNN && CUDART_VERSION > 9000"),
        ("cooperative_groups.h", "defined FLT_MAX"),
        ("boost/any.hpp", "!TILE"),
        ("mystery.h", "!__has_include(<windows.h>) && __has_include(<cuda_fp16.h>) && !__has_feature(cxx_rtti)"),
    ],
)
def test_a_conditional_takes_nvccs_branch(outcomes, header, condition):
    assert outcomes(kernel(header, condition)) == {"k": "ok"}


@pytest.mark.parametrize(
    ("header", "macro"),
    [
        ("cudnn.h", "CUDNN_MAJOR"),
        ("torch/extension.h", "TORCH_VERSION_PATCH"),
        ("boost/version.hpp", "BOOST_NO_EXCEPTIONS"),
        ("opencv2/core.hpp", "CV_8U"),
        ("GL/glew.h", "GLEW_VERSION_4_0"),
        ("cuda.h", "CU_TRSF_SRGB"),
        ("stdio.h", "__FLT128_DIG__"),
    ],
)
def test_a_macro_that_nvcc_may_have_is_never_taken_for_zero(outcomes, header, macro):
    assert outcomes(kernel(header, f"{macro} >= 1")) == {"k": ("E0111", 3)}
    assert outcomes(f"#define WANTED {macro}\n" + kernel(header, "WANTED >= 1")) == {"k": ("E0111", 4)}
    assert outcomes(kernel(header, f"{macro} >= 1"), defines=(f"{macro}=16",)) == {"k": "ok"}


def test_whether_a_library_is_installed_is_not_guessed(outcomes):
    assert outcomes(kernel("stdio.h", "__has_include(<nccl.h>)")) == {"k": ("E0111", 3)}


@pytest.mark.parametrize(
    ("macros", "use"),
    [
        ("#define M0 ++a;\n" + "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(30)), "M30"),
        ("#define TWICE(...) __VA_ARGS__ __VA_ARGS__\n", "TWICE(" * 30 + "++a;" + ")" * 30),
    ],
)
def test_a_macro_may_not_expand_without_end(read, macros, use):
    with pytest.raises(Refused, match=rf"kernel\.cu:{macros.count('#') + 2}:1: error\[E0104\]"):
        read(f"{macros}__global__ void k(int a) {{\n{use} }}")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_template_may_not_expand_without_end(tmp_path):
    text = """template <int N, long K> __device__ int f() {
        if constexpr (N == 0) return K; else return f<N - 1, 2 * K>() + f<N - 1, 2 * K + 1>(); }
        __global__ void k(int *x) { *x = f<30, 1>(); }"""
    done = command(write(tmp_path, text).name, "--to", "opencl", cwd=tmp_path)
    assert (done.returncode, done.stderr.partition(": the")[0]) == (1, "kernel.cu:2:53: error[E0104]")


def test_a_type_may_not_have_fields_without_end(outcomes):
    text = "struct S0 { float a; };\n" + "".join(f"struct S{n + 1} {{ S{n} l, r; }};\n" for n in range(20))
    text += "__global__ void large(S20 *p) { p[1] = p[0]; }\n__global__ void small(S4 *p) { p[1] = p[0]; }"
    text += """
        template <int N> struct T { T<N - 1> l, r; };
        template <> struct T<0> { float a; };
        __global__ void made(T<20> *p) { p[1] = p[0]; }"""
    assert outcomes(text) == {"large": ("E0104", 21), "small": "ok", "made": ("E0104", 26)}
