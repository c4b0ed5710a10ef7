"""What is found under a project's folder with no flags."""

import numpy as np
import pytest

import transpile
from tests.support import command, run_kernel, write
from transpile.options import Options
from transpile.pipeline import porting


def read_in(root, name, files):
    for path, text in files.items():
        write(root, text, path)
    return porting.read(root / name, Options(root=root))


def codes(source):
    return [note.code for note in source.diagnostics]


def test_headers_are_found_where_only_one_can_be_meant(tmp_path):
    files = {
        "app/k.cu": '#include <lib/size.h>\n#include "own.h"\n__global__ void k(real *p) { *p = SIZE + OWN; }',
        "include/lib/size.h": '#include "real.h"\n#define SIZE 4',
        "types/real.h": "typedef double real;",
        "app/inc/own.h": "#define OWN 1",
        "other/inc/own.h": "#define OWN 2",
    }
    source = read_in(tmp_path, "app/k.cu", files)
    assert source.kernels[0].parameters[0].type.element.size == 8
    assert codes(source) == ["N0140"] * 3
    assert [path.relative_to(tmp_path).as_posix() for path in source.dependencies] == list(files)[:4]


def test_a_header_that_could_be_either_of_two_is_not_chosen(tmp_path):
    files = {
        "app/k.cu": '#include "n.h"\n__global__ void k(int *p) { *p = N; }',
        "a/n.h": "#define N 1",
        "b/n.h": "#define N 2",
    }
    (refusal,) = read_in(tmp_path, "app/k.cu", files).refusals
    assert "`n.h` was not found" in refusal.diagnostics[0].hint


def test_a_file_that_is_only_included_is_read_in_that_context(tmp_path):
    files = {
        "main.cu": '#define WIDE\n#include "types.h"\n#include "part.cu"\n__global__ void other() {}',
        "types.h": "",
        "part.cu": "#ifdef WIDE\n#define real double\n#else\n#define real float\n#endif\n__global__ void k(real *p) {}",
    }
    source = read_in(tmp_path, "part.cu", files)
    (kernel,) = source.kernels
    assert (kernel.name, kernel.parameters[0].type.element.size, codes(source)) == ("k", 8, ["N0141"])
    assert source.dependencies[0] == tmp_path / "part.cu"
    assert [kernel.name for kernel in read_in(tmp_path, "main.cu", {}).kernels] == ["k", "other"]


def test_instances_come_from_every_file_that_launches_them(tmp_path):
    files = {
        "fill.cuh": "template <int N> __global__ void fill(int *p) { *p = N; }",
        "a.cu": '#include "fill.cuh"\nvoid a() { fill<1><<<1, 1>>>(0); }',
        "b.cu": '#include "fill.cuh"\nvoid b() { fill<2><<<1, 1>>>(0); }',
    }
    assert [kernel.name for kernel in read_in(tmp_path, "fill.cuh", files).kernels] == ["fill<1>", "fill<2>"]


def test_device_functions_and_variables_are_found_in_other_files(tmp_path):
    files = {
        "lib.h": "__device__ int twice(int);\nextern __constant__ int base;",
        "k.cu": '#include "lib.h"\n__global__ void k(int *p) { *p = twice(base); }',
        "twice.cu": '#include "lib.h"\n__device__ int twice(int x) { return 2 * x; }\n__global__ void theirs() {}',
        "base.cu": "__constant__ int base = 21;",
    }
    source = read_in(tmp_path, "k.cu", files)
    assert [(kernel.name, kernel.variables) for kernel in source.kernels] == [("k", ("base",))]
    assert "return 2 * x" in source.original().source
    assert not source.lower().refusals


def test_a_switch_is_taken_from_the_build_files_only(tmp_path):
    files = {"k.cu": "#ifdef GPU\n#define BLOCK 64\n#endif\n__global__ void k(int *p) { *p = BLOCK; }"}
    assert not read_in(tmp_path / "bare", "k.cu", files).kernels
    assert not read_in(tmp_path / "either", "k.cu", files | {"Makefile": "FLAGS = -DGPU -DBLOCK=32"}).kernels
    source = read_in(tmp_path / "built", "k.cu", files | {"Makefile": "FLAGS = -DGPU"})
    assert (len(source.kernels), codes(source), source.options.defines) == (1, ["N0143"], ("GPU",))


@pytest.mark.parametrize("otherwise", ["", "#else\n#error choose a platform\n"])
def test_a_switch_for_another_vendors_compiler_is_never_taken(tmp_path, otherwise):
    text = f"#if defined(USE_ROCM)\n#define WARP 64\n#elif defined(USE_CUDA)\n#define WARP 32\n{otherwise}#endif\n"
    files = {"k.cu": text + "__global__ void k(int *p) { *p = WARP; }", "Makefile": "HIPFLAGS = -DUSE_ROCM\n"}
    assert not read_in(tmp_path / "amd", "k.cu", files).kernels
    files["Makefile"] += "NVCCFLAGS = -DUSE_CUDA"
    source = read_in(tmp_path / "both", "k.cu", files)
    assert (len(source.kernels), source.options.defines) == (1, ("USE_CUDA",))


def test_values_are_taken_from_the_nearest_build_file_that_is_sure_of_them(tmp_path):
    text = """#if defined(SHORT)
        typedef short whole;
        #elif defined(LONG)
        typedef long whole;
        #else
        #error choose a size
        #endif
        __global__ void k(real *p, whole *q) {}"""
    files = {"app/k.cu": text, "other/Makefile": "FLAGS = -Dreal=float"}

    def sizes(folder, flags):
        kernels = read_in(tmp_path / folder, "app/k.cu", files | {"app/Makefile": flags}).kernels
        return [parameter.type.element.size for kernel in kernels for parameter in kernel.parameters]

    assert sizes("own", "FLAGS = -Dreal=double -DSHORT # -DLONG") == [8, 2]
    assert sizes("elsewhere", "FLAGS = -DLONG") == [4, 8]
    assert not sizes("variable", "FLAGS = -Dreal=$(REAL) -DLONG")
    assert not sizes("two_values", "A = -Dreal=double -DLONG\nB = -Dreal=float")
    assert not sizes("two_branches", "A = -DSHORT\nB = -DLONG")


def test_a_well_known_library_casts_no_doubt_and_its_copy_is_found(tmp_path):
    text = "#include <glog/logging.h>\n#include <glm/glm.hpp>\n#ifndef CPU_ONLY\n__global__ void k(vec2 *p) {}\n#endif"
    source = read_in(tmp_path, "k.cu", {"k.cu": text, "third/glm/glm.hpp": "struct vec2 { float x, y; };"})
    assert [kernel.name for kernel in source.kernels] == ["k"]


def test_an_include_guard_among_pragmas_is_no_setting(outcomes):
    header = "#ifndef K_H\n#define K_H\n#pragma once\n#pragma warning(push)\n__global__ void k() {}\n#endif"
    assert outcomes('#include "config.h"\n#include "k.h"', {"k.h": header}) == {"k": "ok"}


def test_an_edit_to_a_build_file_reaches_the_port(tmp_path):
    write(tmp_path, "__global__ void k(real *p) { *p = 1; }", "k.cu")
    for real in ("short", "float"):
        write(tmp_path, f"FLAGS = -Dreal={real}", "Makefile")
        command(tmp_path, "--to", "opencl")
        assert real in (tmp_path / "k.cl").read_text()


def test_an_error_directive_that_a_missing_header_may_avoid_stops_only_its_users(outcomes):
    text = """#ifdef HAVE_CLOCK
        #define TICKS 1000
        #else
        #define TICKS 1
        #error no timer
        #endif
        __global__ void timed(int *p) { *p = TICKS; }
        __global__ void plain(int *p) { *p = 1; }"""
    assert outcomes(f'#include "config.h"\n{text}') == {"timed": ("E0111", 2), "plain": "ok"}
    assert outcomes(text) == {"timed": ("E0110", 5), "plain": ("E0110", 5)}


@pytest.mark.parametrize("target", ["cuda", "opencl", "hip"])
def test_statics_of_one_name_in_two_files_stay_apart(tmp_path, target):
    own = "static __device__ int step({} x) {{ return x + {}; }}\nconst int SCALE = {};\n"
    write(tmp_path, own.format("int", 1, 10) + "__device__ int first(int x) { return step(x) * SCALE; }", "first.cu")
    write(tmp_path, own.format("long", 2, 100) + "__device__ int other(int x) { return step(x) * SCALE; }", "other.cu")
    text = "__device__ int first(int), other(int);\n__global__ void k(int *o) { o[0] = first(1), o[1] = other(1); }"
    module = transpile.load(write(tmp_path, text), to=target, device="emulator", root=tmp_path)
    assert run_kernel(module, "k", 1, 1, [np.zeros(2, np.int32)])[0].tolist() == [20, 300]


def test_a_file_that_is_included_only_under_the_builds_macro_is_read_so(tmp_path):
    files = {
        "main.cu": '#define SIZE 4\n#ifdef USE_GPU\n#include "part.cuh"\n#endif',
        "part.cuh": "__global__ void k(int *p) { *p = SIZE; }",
        "Makefile": "FLAGS = -DUSE_GPU",
    }
    source = read_in(tmp_path, "part.cuh", files)
    assert ([kernel.name for kernel in source.kernels], codes(source)) == (["k"], ["N0143", "N0141"])


def test_instances_belong_to_the_files_that_exist_to_make_them(read, tmp_path):
    text = "__global__ void plain() {}\ntemplate <int N> __global__ void k(int *o) { *o = N; }"
    files = {f"k{n}.cu": f'// {{\n#include "kernel.cu"\ntemplate __global__ void k<{n}>(int *);' for n in (1, 2)}
    source = read(text, files, root=tmp_path)
    assert [kernel.name for kernel in source.kernels] == ["plain"]
    assert "(k1.cu, k2.cu)" in source.refusals[0].diagnostics[0].hint
    for whole in (source.with_every_instance(), read(text, files, root=tmp_path, kernels=("k<2>",))):
        assert [kernel.name for kernel in whole.kernels] == ["plain", "k<1>", "k<2>"]


def test_a_c_function_may_lack_a_const_that_another_file_declares(tmp_path):
    files = {
        "k.cu": 'extern "C" __device__ int first(const int a[]);\n__global__ void k(int *p) { *p = first(p + 1); }',
        "first.cu": 'extern "C" __device__ int first(int a[]) { return a[0]; }',
    }
    assert "first(const int a[]) {" in read_in(tmp_path, "k.cu", files).original().source


def test_a_function_that_needs_a_setting_gets_the_builds(outcomes, tmp_path):
    text = "#ifdef SAVE\n__device__ void save(int *p) { *p = 1; }\n#endif\n__global__ void k(int *p) { save(p); }"
    assert outcomes(text, {"Makefile": "FLAGS += -DSAVE"}, root=tmp_path) == {"k": "ok"}


def test_a_folder_that_was_found_for_one_header_hides_none_of_the_compilers(read, tmp_path):
    files = {"compat/config.h": "", "compat/stdbool.h": "#define bool int"}
    source = read('#include "config.h"\n#include <stdbool.h>\n__global__ void k(bool *p) {}', files, root=tmp_path)
    assert source.kernels[0].parameters[0].type.element.size == 1
