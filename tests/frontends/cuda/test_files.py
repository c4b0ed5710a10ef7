"""Files as people save them, and files that are not sources at all."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import transpile
from tests.support import run_kernel, write
from transpile.frontends.cuda import reading
from transpile.frontends.cuda.clang.text import SourceFile
from transpile.options import Options
from transpile.pipeline import porting

CLEAN = """#include <stdint.h>
#define TWICE(x) \\
    (2 * (x))
#if 0
it's not code
#endif
namespace n {
// COMMENT
struct Pair { int a; __device__ int twice() const { return TWICE(a); } void show() { printf("{"); } };
template <int N> __global__ void scale(Pair *p) { /* COMMENT */ p->a = p->twice() * N; }
}
__global__ void plain(int *p) { *p = 1; }
int main() { dim3 block(4, 2); n::scale<3><<<1, block>>>(0); }
"""


def read(data, name="kernel.cu"):
    return porting.read(Path(name), Options(), data)


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.rstrip().encode(),
    ],
)
def test_marks_and_line_endings_change_nothing(data):
    clean, source = read(CLEAN.encode()), read(data)
    assert source.kernels == clean.kernels
    assert source.original().source.strip() == clean.original().source.strip()
    assert source.launch_sites() == clean.launch_sites()


@pytest.mark.parametrize(("comment", "encoding"), [("größe", "utf-8"), ("größe", "latin-1"), ("矩阵乘法。", "gbk")])
def test_comments_may_be_in_any_encoding(comment, encoding):
    source = read(CLEAN.replace("COMMENT", comment).encode(encoding), "données/кернел.cu")
    assert [kernel.name for kernel in source.kernels] == ["n::scale<3>", "plain"]
    assert not source.lower().refusals
    assert "p->twice() * N" in source.original().source


def test_columns_count_characters():
    source = read("\ufeff/* é€ */ __global__ void größe() { inconnü; }".encode())
    (refusal,) = source.refusals
    assert (refusal.kernel, refusal.span.column, refusal.span.length) == ("größe", 26, 5)
    assert (refusal.diagnostics[0].span.column, refusal.diagnostics[0].span.length) == (36, 7)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (CLEAN.encode("utf-16"), "E0101"),
        (CLEAN.encode("utf-16-le"), "E0101"),
        (b"\x7fELF\x02\x01\x01" + bytes(9) + bytes(range(1, 256)), "E0102"),
        (b" " * (reading.MAX_FILE_BYTES + 1), "E0103"),
    ],
    ids=["utf-16", "utf-16 with no mark", "binary", "large"],
)
def test_what_is_no_source_is_named(data, code):
    with pytest.raises(transpile.InputError, match=code):
        read(data)


def test_a_name_that_is_not_utf8_is_named():
    with pytest.raises(transpile.InputError, match="name is not UTF-8"):
        read(CLEAN.encode(), "caf\udce9.cu")


def test_an_empty_file_has_no_kernels():
    source = read(b"")
    assert (source.kernels, source.refusals, source.diagnostics) == ((), (), ())


def test_settings_that_clang_rejects_are_reported():
    source = porting.read(Path("kernel.cu"), Options(defines=("1X=2",)), CLEAN.encode())
    assert not source.kernels
    assert source.refusals[0].diagnostics[0].code == "E0105"


def test_headers_that_include_each_other_are_refused_unless_guarded(outcomes):
    text = '#include "a.h"\n__global__ void k() {}'
    files = {"a.h": '#include "b.h"\n#include "b.h"\n', "b.h": '#include "a.h"\n#include "a.h"\n'}
    assert outcomes(text, files)["k"][0] == "E0104"
    assert outcomes(text, {name: f"#pragma once\n{header}" for name, header in files.items()}) == {"k": "ok"}


def test_long_expressions_are_read_and_deep_ones_refused(outcomes):
    text = f"""__global__ void sum(int *p) {{ *p = {" + ".join(["p[1]"] * 5000)}; }}
        __global__ void deep(int *p) {{ *p = {"(" * 2000}1{")" * 2000}; }}"""
    assert outcomes(text) == {"sum": "ok", "deep": ("E0104", 2)}


@given(st.binary(max_size=60) | st.text("#/*\"'\\\n a1<R(", max_size=30).map(str.encode))
def test_tokens_and_directives_are_in_order_and_within_the_file(data):
    file = SourceFile("f", data)
    for parts in (file.tokens, file.directives):
        edges = [0, *(edge for part in parts for edge in (part.start, part.end)), len(data)]
        assert edges == sorted(edges)


@settings(max_examples=25)
@given(st.lists(st.integers(0, len(CLEAN)), min_size=4, max_size=4))
def test_each_kernel_of_a_damaged_file_has_an_outcome(cuts):
    start, end, first, last = cuts
    source = read((CLEAN[:start] + CLEAN[first : first + last % 20] + CLEAN[start + end % 20 :]).encode())
    source.original()
    source.launch_sites()
    assert all(refusal.diagnostics for refusal in source.refusals)
    assert len({outcome.span for outcome in (*source.kernels, *source.refusals)}) == len(
        {d.span for d in source.definitions}
    )


@pytest.mark.parametrize("target", ["opencl", "hip"])
def test_a_header_may_be_included_under_two_spellings(tmp_path, target):
    write(tmp_path, "#pragma once\n__device__ inline int lanes() { return warpSize; }", "lanes.h")
    write(tmp_path, '#include "../lanes.h"\n__device__ inline int twice() { return 2 * lanes(); }', "inner/twice.h")
    text = '#include "lanes.h"\n#include "inner/twice.h"\n__global__ void k(int *out) { *out = twice(); }'
    module = transpile.load(write(tmp_path, text), to=target, device="emulator")
    assert run_kernel(module, "k", 1, 1, [np.zeros(1, np.int32)])[0] == 64
