"""What a port keeps of its source for the people who will read it."""

from functools import cache
from pathlib import Path

import pytest

from transpile import ir
from transpile.options import Options
from transpile.pipeline import porting

SOURCE = """/*
 * Licence text,
 *   indented.
 */
#include <cfloat>
#include <cooperative_groups.h>

#define TILE 16  // threads per side
// Padded to avoid bank conflicts.
#define PITCH (TILE + 1)
#define SIDE TILE
#define FAR (FLT_MAX / 2)
#define SUM 2 + 3
#define AT(r, c) ((r) * PITCH + (c))
typedef float real;
constexpr real EPS = 1e-3f;  ///< tolerance

/// A point in the plane.
typedef struct point_tag {
    real xy[TILE];  // where
    // How heavy.
    real mass;
} Point;

struct Complex {
    float re, im;  // Both parts.
    __device__ Complex(float re, float im) : re(re), im(im) {}
    __device__ Complex operator*(const Complex& o) const { return {re * o.re, im * o.im}; }
};
struct Negate { __device__ float operator()(float v) const { return -v; } };

/** Adds N copies.
 *  Slowly. */
template <typename T, int N>
__device__ T block_sum(T x /* the value */)
{
    T parts[N];
#pragma unroll N
    for (int i = 0; i < N; i++) {
        parts[i] = x;  // fill
    }  // end of filling
    return parts[0];
}

// The kernel.
__global__ void smooth(Point* points, float* out, int* counts)
{
    __shared__ real tile[TILE][PITCH];
    cooperative_groups::thread_block block = cooperative_groups::this_thread_block();
    Negate negate;

    // First paragraph.
    // Second line.
    int i = threadIdx.x, mask = 0xff;
#if 0
    // never compiled
#endif
    tile[i][0] = out[AT(i, SIDE)] * EPS + FAR;
    block.sync();
    out[i] = negate((Complex(1, 2) * Complex(tile[0][i], 0)).re) + block_sum<float, 64>(points->mass);
    counts[i++] = mask * SUM;
    counts[atomicAdd(counts, 1)] = i;
    auto scaled = [=](float v) { return v * mask; };
    out[1] = scaled(fmaxf(out[1], 0.5f));
}
"""


def ported(data):
    return porting.port_source(porting.read(Path("kernel.cu"), Options(), data), "opencl").source


@cache
def words():
    return " ".join(ported(SOURCE.encode()).split())


@pytest.mark.parametrize(
    "kept",
    [
        "// Licence text, // indented.",
        "threads per side",
        "// Padded to avoid bank conflicts. #define PITCH (TILE + 1)",
        "#define SIDE TILE",
        "#define FAR (FLT_MAX / 2)",
        "typedef float real;",
        "#define EPS 1e-3f",
        "// A point in the plane. typedef struct {",
        "real xy[TILE];",
        "How heavy.",
        "Both parts.",
        "} Point;",
        "/// Adds N copies. /// Slowly.",
        "float block_sum( float x) // the value",
        "float parts[N]; #pragma unroll 64 for (int i = 0; i < N; i++) { parts[i] = x; // fill } // end of filling",
        "// The kernel. TP_MAX_THREADS(1024) __kernel void smooth(",
        "real tile[TILE][PITCH]",
        "// First paragraph. // Second line.",
        "int i = get_local_id(0), mask = 0xff;",
        "out[AT(i, SIDE)] * EPS + FAR;",
        "Complex Complex_mul(Complex self, Complex o)",
        "out[i] = Negate_call(Complex_mul(make_Complex(",
        "counts[i++] = mask * 2 + 3;",
        "scaled_call(scaled, ",
    ],
)
def test_port_keeps(kept):
    assert kept in words()


@pytest.mark.parametrize("gone", ["never compiled", "thread_block", "negate", "_value", "_result"])
def test_port_is_free_of(gone):
    assert gone not in words()


def test_the_way_a_file_was_saved_does_not_show():
    saved = b"\xef\xbb\xbf" + SOURCE.replace("\n", "\r\n").encode()
    assert ported(saved) == ported(SOURCE.encode())


def test_an_expression_of_thousands_of_terms():
    terms = " + ".join(f"x[{k}] * {k}.5f" for k in range(3000))
    source = porting.read(Path("long.cu"), Options(), f"__global__ void k(float* x) {{ *x = {terms}; }}".encode())
    (kernel,) = porting.lower(source).module.functions
    assert len(kernel.body) == 1
    assert sum(isinstance(node, ir.Index) for node in ir.walk(kernel)) == 3000


def test_comments_that_stand_alone_go_with_the_next_function():
    text = "int unused;  // Host.\n\n// Section.\n\n/* A\n   note. */\n\n\n\n// Own.\n__global__ void k() {}"
    (kernel,) = porting.lower(porting.read(Path("alone.cu"), Options(), text.encode())).module.functions
    assert kernel.comment == "// Section.\n\n// A\n// note.\n\n// Own."


def test_a_credit_that_stands_apart_opens_the_port():
    text = "int unused;\n\n// Based on Foo,\n// http://foo.example\n\nvoid host() {}\n\n// Own.\n__global__ void k() {}"
    module = porting.lower(porting.read(Path("credit.cu"), Options(), text.encode())).module
    assert (module.comment, module.functions[0].comment) == ("// Based on Foo,\n// http://foo.example", "// Own.")


def test_a_comment_at_the_end_of_a_line_keeps_its_continuation():
    text = (
        "__global__ void k(int* a) {\n  a[0] =  // x\n  a[1] = 1;  // y\n             // z\n  // Next.\n  a[2] = 2;\n}"
    )
    (kernel,) = porting.lower(porting.read(Path("ends.cu"), Options(), text.encode())).module.functions
    assert list(ir.find(ir.Comment, kernel)) == [ir.Comment("// x, y\n// z", trailing=True), ir.Comment("// Next.")]
