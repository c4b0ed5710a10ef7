"""What a port has besides the user's code: its build line, its includes and the header of support code."""

import re

import numpy as np
import pytest

import transpile
from tests.hipify.hipcc import build_with_hipcc
from tests.support import command, need, run_kernel, write
from transpile import hipify
from transpile.options import Options
from transpile.pipeline import porting
from transpile.runtimes import hip

KERNEL = "__global__ void fill(int* out) { out[threadIdx.x] = 1; }\n"
SHUFFLE = "#include <cuda.h>\n__global__ void turn(int* p) { p[threadIdx.x] = __shfl_xor_sync(~0u, threadIdx.x, 1); }\n"
SHIFT = "__global__ void bit(unsigned* p, int n) { p[threadIdx.x] = 1u << n; }\n"
REDUCTION = """#include <cub/cub.cuh>
__global__ void total(const float* in, float* out) {
    using Reduce = cub::BlockReduce<float, 64>;
    __shared__ Reduce::TempStorage storage;
    float sum = Reduce(storage).Sum(in[threadIdx.x]);
    if (threadIdx.x == 0) *out = sum;
}
"""


def text_of(folder, source):
    return transpile.port(write(folder, source), to="hip").source


@pytest.mark.parametrize(
    ("code", "flags"),
    [
        ("int f(int n) { if (n) return 1; else if (n > 2) { exit(1); } else { return f(f(2)); } }", ""),
        ("int f(int n) { if (n) return 1; }", "-fno-strict-return"),
        ("int f(int n) { if (n) { n++; } else return 1; }", "-fno-strict-return"),
        ("int f(int n) { for (; n; n--) { return 1; } }", "-fno-strict-return"),
        ("__global__ void k(float* p) { *(int*)p = 1; }", "-fno-strict-aliasing"),
        ("__global__ void k(float* p, int* q) { *q = *p; }", "-Xarch_device -fno-strict-float-cast-overflow"),
        (
            "__global__ void k(int* p) { int v; if (*p) v = 1; *p = min(v + 1, 2); }",
            "-Xclang -no-enable-noundef-analysis",
        ),
        ("__global__ void k(int* p) { int v; if (*p) v = 1; else v = 2; *p = min(v, 2); }", ""),
    ],
)
def test_the_build_line_has_only_the_options_that_the_code_calls_for(tmp_path, code, flags):
    line = text_of(tmp_path, f"#include <stdlib.h>\n{KERNEL}{code}").splitlines()[1]
    assert line == f"// Build with: hipcc -std=c++17 {flags}".strip()


def test_the_heading_names_a_kernel_that_is_refused_and_still_there(tmp_path):
    text = f"{KERNEL}__global__ void lock(int* p) {{ while (atomicCAS(p, 0, 1)) {{}} }}"
    heading = transpile.port(write(tmp_path, text), to="hip", partial=True).source.partition("\n\n")[0]
    assert re.search(r"not ported.*\n//   lock: .*E0501", heading) and "fill" not in heading


def test_code_that_was_not_analysed_gets_every_option(tmp_path):
    port = transpile.port(write(tmp_path, "template <class T> __global__ void k(T* p) {}"), to="hip", partial=True)
    assert "-fno-strict-aliasing -Xclang" in port.source
    assert "-fno-strict-aliasing -Xclang" in text_of(tmp_path, f"{KERNEL}__device__ int exported() {{ return 1; }}")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("#include <stdio.h>\n#include <cuda.h>\n#include <math.h>\n", "#include <stdio.h>\n@\n#include <math.h>\n"),
        ("// Licence.\n\n#include <stdio.h>  // puts\n\n", "// Licence.\n\n#include <stdio.h>  // puts\n@\n\n"),
        (
            "#include <cuda.h>  // CUDA\n#include <math_constants.h>  // Pi\n",
            "@\n#include <hip/hip_math_constants.h>  // Pi\n",
        ),
        ("#include <cuda/std/array>\n", "@\n#include <array>\n"),
        ("  #include <cuda.h>\n#if 1\n  #include <cuda_runtime.h>\n#endif\n", "@\n#if 1\n#endif\n"),
        ("#pragma once\n#define N 1\n#include <cuda.h>\n", "#pragma once\n@\n\n#define N 1\n"),
    ],
)
def test_hips_header_stands_among_the_includes(tmp_path, before, after):
    assert text_of(tmp_path, before + KERNEL).endswith(after.replace("@", "#include <hip/hip_runtime.h>") + KERNEL)


@pytest.mark.parametrize("text", ["#pragma once", "#include <stdio.h>", "/* A\n b */ #include <stdio.h>\n"])
def test_hips_header_is_a_directive_of_its_own(tmp_path, text):
    assert re.search(r"(^|\*/ )#include <hip/hip_runtime.h>$", text_of(tmp_path, text), re.MULTILINE)


def test_atomics_of_halves_come_only_with_a_call_of_one(tmp_path):
    text = "#include <cuda_fp16.h>\ntemplate <class T> __device__ void add(T* p) { atomicAdd(p, p[1]); }\n"
    text += "__global__ void k(float* f, __half* h) { add(%s); }"
    assert ["atomic_update" in text_of(tmp_path, text % name) for name in "fh"] == [False, True]


def test_the_text_that_is_kept_has_the_atomics_of_the_library(tmp_path):
    text = "#include <cuda/atomic>\n__global__ void k(int* p) { cuda::atomic_ref<int>(*p).fetch_add(atomicAdd(p, 1)); }"
    build_with_hipcc(tmp_path, text_of(tmp_path, text), "-std=c++17", "--cuda-device-only", "-fsyntax-only")


def test_the_kept_text_of_a_reduction_and_of_packed_atomics_can_be_checked(tmp_path):
    text = f"#include <cuda_fp16.h>\n{REDUCTION}__global__ void add(__half2* p) {{ atomicAdd(p, p[1]); }}"
    source = porting.read(write(tmp_path, text), Options())
    program = hipify.program_of(porting.port_source(source, "hip").source, source)
    assert need(hip.compile_for_real(program, ["gfx942"]), "ROCm")


def test_a_shift_in_a_macro_is_wrapped_unless_an_argument_would_part_it(tmp_path):
    text = "#define BIT(n) (1u << n)\n__global__ void k(unsigned* p, int i) { *p = BIT(%s); }"
    assert "(1u << compat_shift_count(n))" in text_of(tmp_path, text % "i + 1")
    assert "(1u << compat_shift_by() + n)" in text_of(tmp_path, text % "i | 1")


def test_a_reduction_carries_only_what_it_calls(tmp_path):
    source = text_of(tmp_path, REDUCTION)
    assert len(re.findall(r"Type (Sum|Reduce)\(|\bBlockReduce\(", source)) == 3
    assert not re.search(r"ThreadReduce|own_storage|mask|float\.h|shuffle\w*\(|\blane\(\)|transpile::", source)
    assert re.findall(r"^namespace (\S+)", source, re.MULTILINE) == ["compat", "cub::detail", "cub"]
    build_with_hipcc(tmp_path, source, "-std=c++17", "--cuda-device-only", "-fsyntax-only")


def test_a_folders_ports_share_a_header_that_keeps_what_each_needs(tmp_path):
    def port(*names):
        return command(*names, "--to", "hip", "-o", "out", cwd=tmp_path)

    write(tmp_path, SHUFFLE, "turn.cu"), write(tmp_path, SHIFT, "bit.cu")
    header = tmp_path / "out/hip_compat.h"
    assert port("turn.cu").returncode == 0 and "compat_shift_count" not in header.read_text()
    assert '#include <hip/hip_runtime.h>\n#include "hip_compat.h"\n' in (tmp_path / "out/turn.hip").read_text()
    assert port("bit.cu").returncode == 0
    checked = command("check", "turn.cu", "bit.cu", "--to", "hip", "-o", "out", cwd=tmp_path)
    assert "2 checks: 2 equivalent" in checked.stdout, checked.stdout + checked.stderr

    both = header.read_text()
    header.write_text(edited := f"// Mine.\n{both}")
    write(tmp_path, KERNEL, "bit.cu")
    assert "it was edited" in port("bit.cu").stderr and header.read_text() == edited
    header.write_text(both)
    write(tmp_path, KERNEL, "turn.cu")
    assert port("turn.cu", "bit.cu").returncode == 0 and not header.exists()


def test_an_edited_port_keeps_the_header_that_its_source_no_longer_includes(tmp_path):
    write(tmp_path, "inline void wait() { cudaDeviceSynchronize(); }\n", "api.h")
    write(tmp_path, f'#include "api.h"\n{KERNEL}')
    command("kernel.cu", "--to", "hip", cwd=tmp_path)
    port, header = tmp_path / "kernel.hip", tmp_path / "api.hip.h"
    port.write_text(f"// Mine.\n{port.read_text()}")
    write(tmp_path, KERNEL)
    assert command("kernel.cu", "--to", "hip", cwd=tmp_path).returncode == 1 and header.exists()
    assert command("kernel.cu", "--to", "hip", "--force", cwd=tmp_path).returncode == 0 and not header.exists()


def test_ports_share_the_port_of_a_header_unless_they_need_other_edits(tmp_path):
    write(tmp_path, "#pragma once\n#define BIT(n) (1u << (n))\ninline void wait() { cudaFree(0); }\n", "api.h")
    write(tmp_path, '#pragma once\n#include "api.h"\n', "all.h")
    for name, count in ("a", "1"), ("b", "2"), ("c", "*p"):
        text = f'#include "all.h"\n#include "api.h"\n__global__ void k(unsigned* p) {{ *p = BIT({count}); }}'
        write(tmp_path, text, f"{name}.cu")
        assert command(f"{name}.cu", "--to", "hip", "-o", "out", cwd=tmp_path).returncode == 0
    texts = {path.name: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert '#include "all.hip.h"\n#include "api.hip.h"\n' in texts["b.hip"]
    assert '#pragma once\n#include "api.hip.h"' in texts["all.hip.h"]
    assert "compat" not in texts["api.hip.h"] and "compat_shift_count" in texts["c.hip.all.h"]
    build_with_hipcc(tmp_path / "out", texts["a.hip"], "-std=c++17", "--cuda-host-only", "-fsyntax-only")


def test_a_fold_keeps_its_brackets_and_a_dot_product_is_one_instruction(tmp_path):
    text = """template <class... T> __device__ void add(short* s, T... each) { *s = (each + ... + 1); }
    __global__ void k(short* s, int* p) { add(s, 1e10f, *p); *p = __dp4a(*p, 0x01ff0102, 5); }"""
    module = transpile.load(write(tmp_path, text), "hip", device="emulator")
    short, word = run_kernel(module, "k", 1, 1, [np.zeros(1, np.int16), np.array([0x01020304], np.int32)])
    assert (short[0], word[0]) == (-1, 5 + 8 + 3 - 2 + 1)
    assert "amd_mixed_dot" in module.program.source


def test_a_port_on_disk_that_uses_thrust_is_checked(tmp_path):
    body = "thrust::sort(thrust::seq, y + 4 * threadIdx.x, y + 4 * threadIdx.x + 4);"
    write(tmp_path, f"#include <thrust/sort.h>\n__global__ void k(int* y) {{ {body} }}")
    done = command("kernel.cu", "--to", "hip", "--check", cwd=tmp_path)
    assert "1 check: 1 equivalent" in done.stdout, done.stdout + done.stderr
