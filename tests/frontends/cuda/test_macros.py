"""A conditional takes the branch that it takes under nvcc, or is refused. Expansion has limits."""

import platform
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.support import command, need, write
from tools import compare_macros
from transpile import Refused
from transpile.frontends.cuda.clang import unread_macros

ENDLESS = """template <int N, long K> __device__ int f() {
    if constexpr (N == 0) return K; else return f<N - 1, 2 * K>() + f<N - 1, 2 * K + 1>(); }
    __global__ void k(int *x) { *x = f<30, 1>(); }"""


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
    done = command(write(tmp_path, ENDLESS).name, "--to", "opencl", cwd=tmp_path)
    assert (done.returncode, done.stderr.partition(": the")[0]) == (1, "kernel.cu:2:49: error[E0104]")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_process_goes_on_after_parses_that_were_stopped(tmp_path):
    """With handlers of its own for the signals, and wherever in the parse the memory runs out."""
    script = f"""if True:
        import faulthandler, os, transpile
        from transpile.frontends.cuda.clang import memory_limit
        transpile.port({str(write(tmp_path, "__global__ void k() {}", "good.cu"))!r}, to="opencl")
        faulthandler.enable()
        memory_limit._MIN_SECONDS = 0
        for memory_limit.MAX_BYTES in (20 << 20, 50 << 20):
            try:
                transpile.port({str(write(tmp_path, ENDLESS))!r}, to="opencl")
            except transpile.Refused as refusal:
                print(refusal.diagnostics[0].code)
        os.wait() if os.fork() else os._exit(0)
        print(len(transpile.port({str(tmp_path / "good.cu")!r}, to="metal").program.kernels))"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=300, check=False)
    assert (done.returncode, done.stdout.split()) == (0, ["E0104", "E0104", "1"])


@pytest.mark.parametrize(
    ("condition", "is_settled"),
    [
        ("!(defined(USE_HIP) && CUDNN_MAJOR >= 8)", True),
        ("CUDNN_MAJOR >= 8 || defined __CUDACC__", True),
        ("(!defined(USE_HIP) || CUDNN_MAJOR) && !defined(OTHER)", True),
        ("defined(USE_HIP) || CUDNN_MAJOR < 8", False),
        ("defined(__CUDACC__) && !defined(CUDNN_MAJOR)", False),
        ("defined(USE_HIP) && EITHER", False),
        ("defined(USE_HIP) && 1 ? 0 : !CUDNN_MAJOR", False),
    ],
)
def test_an_unsure_macro_counts_only_if_it_can_decide_a_condition(outcomes, condition, is_settled):
    text = "#define EITHER 0 || !CUDNN_MAJOR\n" + kernel("cudnn.h", condition)
    assert outcomes(text) == {"k": "ok" if is_settled else ("E0111", 4)}


def test_a_type_may_not_have_fields_without_end(outcomes):
    text = "struct S0 { float a; };\n" + "".join(f"struct S{n + 1} {{ S{n} l, r; }};\n" for n in range(20))
    text += "__global__ void large(S20 *p) { p[1] = p[0]; }\n__global__ void small(S4 *p) { p[1] = p[0]; }"
    text += """
        template <int N> struct T { T<N - 1> l, r; };
        template <> struct T<0> { float a; };
        __global__ void made(T<20> *p) { p[1] = p[0]; }"""
    assert outcomes(text) == {"large": ("E0104", 21), "small": "ok", "made": ("E0104", 26)}


@pytest.mark.parametrize(
    ("header", "macro", "is_doubted"),
    [
        ("opencv2/core.hpp", "HAVE_CUDA", True),
        ("ext/settings.h", "TILED", True),
        ("opencv2/core.hpp", "TILED", False),
    ],
)
def test_a_missing_header_that_may_hold_a_setting_casts_doubt_on_it(outcomes, header, macro, is_doubted):
    assert outcomes(kernel(header, f"!defined({macro})")) == {"k": ("E0111", 3) if is_doubted else "ok"}
