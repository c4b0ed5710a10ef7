"""A shift by the width or more gives NVIDIA's result in a HIP port."""

import re

import numpy as np
import pytest

import transpile
from tests.support import command, refusal_codes, run_kernel, write
from transpile.options import Options
from transpile.pipeline import porting
from transpile.runtimes import hip

SOURCE = r"""
#define EXTRA 1
#define BRACKETED(x, n) ((x) << (n))
#define BARE(x, n) (x >> n | 0)
#define OUTER(x, n) BARE(x, n)
#define REST(x, n) ((x) << 32 - static_cast<int>(n) ^ 5)
#define MOVE(x, n) x <<= n > 3 ? n : 1;
#define SAME(x) (x)
#define FIELD(x, i) ((x) >> times<2>(i))
#if defined(BRACKETED) && EXTRA
#endif
__device__ int place() { return threadIdx.x % 32; }
template <int N> __device__ int times(int i) { return N * i; }
struct Wide {
    int all;
    __device__ Wide operator>>(int count) const { return {all + count}; }
};
struct Narrow { unsigned bits : 5; };
template <class T> __device__ T down(T value, int count) { return value >> count; }
template <int N> __device__ unsigned mask() { return (1u << N) - 1; }
struct Bits {
    unsigned word;
    __host__ __device__ unsigned from(int bit) const { return word >> bit; }
};

__global__ void shifts(long long* out, unsigned word) {
    int n = threadIdx.x, lane = threadIdx.x % 32;
    out += 20 * n;
    unsigned moved = word, by_macro = word;
    volatile unsigned char small = 0x81;
    moved >>= n + EXTRA;
    small <<= n;
    MOVE(by_macro, n)
    *out++ = word << /* why */ n - EXTRA;
    *out++ = word << (32 - lane) >> lane ^ word >> (32 - place());
    *out++ = BRACKETED(word, n);
    *out++ = OUTER(word, n);
    *out++ = REST(word, lane);
    *out++ = SAME(word << n + 1 | 1);
    *out++ = down(-5 - (int)word % 1000, n);
    *out++ = down((long long)word << 20, n);
    *out++ = BARE(word, n | 1);
    *out++ = FIELD(word, n);
    *out++ = down(Wide{7}, n).all;
    *out++ = (Narrow{word % 32}.bits >> n) - 1;
    *out++ = Bits{word}.from(n);
    *out++ = [=] { return word << n; }();
    *out++ = moved + 0LL + small + by_macro;
    *out++ = (1u << lane) + (word >> (n & 31)) + (word << 3) + mask<5>();  // safe
}
int host(int x, int n) { return x << n; }  // safe
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write(tmp_path_factory.mktemp("shifts"), SOURCE)


def test_long_shifts_give_what_cudas_do(path):
    arguments = [np.zeros((80, 20), np.int64), np.uint32(0x9E3779B9)]
    modules = (transpile.load(path, to=target, device="emulator") for target in ("cuda", "hip"))
    wanted, got = (run_kernel(module, "shifts", 1, 80, arguments)[0] for module in modules)
    np.testing.assert_equal(got, wanted)
    assert wanted[40, :4].tolist() == [0, 0xB9009E, 0, 0]
    hip.compile_for_real(porting.port_source(porting.read(path, Options()), "hip").program)


def test_shifts_that_cannot_be_too_long_stay_as_written(path):
    lines = transpile.port(path, to="hip").source.splitlines()
    assert {line for line in SOURCE.splitlines() if "// safe" in line or "mask()" in line} <= set(lines)


@pytest.mark.parametrize(
    "text",
    [
        "struct S { unsigned f : 9; }; __global__ void k(S* s, int n) { s->f <<= n; }",
        "#define BIT(n) (1 << (n))\n#define SOME (BIT(0) | BIT(2))\n#if SOME > 1\n"
        "__global__ void k(int* p) { *p = BIT(*p); }\n#endif",
    ],
)
def test_a_count_that_cannot_be_wrapped_is_refused(tmp_path, text):
    assert "E0708" in str(refusal_codes(write(tmp_path, text), "hip"))


def test_a_header_is_inlined_where_its_own_port_would_not_serve(tmp_path):
    funnel = "#define FUNNEL(low, high, n) (((low) >> (n)) | ((high) << (32 - (n))))"
    write(tmp_path, f"#pragma once\n{funnel}\n", "src/funnel.cuh")
    write(tmp_path, '#pragma once\n#include "funnel.cuh"\n__device__ inline int two() { return 2; }\n', "src/all.cuh")
    write(tmp_path, "#pragma once\n__device__ inline unsigned bit(int n) { return 1u << n; }\n", "src/bit.cuh")
    body = "int n = threadIdx.x % 33; out[threadIdx.x] = FUNNEL(in[0], in[1], n) + bit(n) + two();"
    includes = "".join(f'#include "{name}.cuh"\n' for name in ("funnel", "all", "bit"))
    write(tmp_path, f"{includes}__global__ void k(const unsigned* in, unsigned* out) {{ {body} }}", "src/k.cu")
    assert command("src", "--to", "hip", "-o", "out", cwd=tmp_path).returncode == 0
    assert re.findall(r'#include "(.*)"', (tmp_path / "out/k.hip").read_text()) == [
        "hip_compat.h",
        "funnel.hip.h",
        "all.hip.h",
        "bit.hip",
    ]
    assert command("check", "src", "--to", "hip", "-o", "out", cwd=tmp_path).returncode == 0


def test_a_masked_count_needs_no_guard_even_on_a_bit_field(tmp_path):
    text = """template <int N> __device__ unsigned next(unsigned x) { return x + N; }
    struct Bits { unsigned low : 5; };
    __global__ void k(Bits* b) { b->low >>= next<2>(7) & 7; }"""
    assert "b->low >>= next<2>(7) & 7;" in transpile.port(write(tmp_path, text), to="hip").source
