"""What watched runs report, and how plain runs fail."""

import numpy as np
import pytest

import transpile
from tests.support import marked_line, write
from transpile.runtimes.base import LaunchFailed, TimedOut

SOURCE = r"""
__constant__ int table[4];
struct View { float* data; int offset; };

__global__ void copy(const float* in, float* out, long from, long to) {
    out[to + threadIdx.x] = in[from + threadIdx.x];  // copy
}
__global__ void through(View view) { view.data[view.offset] = 1; }
__global__ void index_all(int* out, int shared, int constant, int local, int dynamic) {
    __shared__ int tile[4];
    extern __shared__ int rest[];
    int mine[4] = {};
    tile[shared] = 1;  // tile
    rest[dynamic] = 1;  // rest
    mine[local] = 1;  // mine
    out[0] = table[constant] + mine[0];  // table
}
__global__ void vector(float* data, int at) { *(float4*)(data + at) = *(float4*)data; }  // vector
__global__ void neighbour(int* out, int sync, int writers) {
    __shared__ int s[64];
    if (threadIdx.x < writers) s[threadIdx.x] = 1;  // write
    if (sync == 1) __syncthreads();
    if (sync == 2) __syncwarp();
    out[threadIdx.x] = s[(threadIdx.x + blockDim.x - 1) % blockDim.x];  // neighbour
}
__global__ void flag(int* out, int step) { *out = 1 + step * blockIdx.x; }  // flag
__global__ void bytes(char* out) { out[threadIdx.x] = threadIdx.x; }
__global__ void count(int* total, int atomic) {
    if (atomic) atomicAdd(total, 1);  // atomic
    else *total += 1;  // count
}
__global__ void last_block(int* parts, unsigned* done, int fence) {
    parts[blockIdx.x] = 1;
    if (fence) __threadfence();
    if (atomicInc(done, gridDim.x) == gridDim.x - 1) parts[gridDim.x] = parts[0], *done = 0;  // last
}
__global__ void split(int* out) {
    if (threadIdx.x < 32) __syncthreads();  // split
    else __syncthreads();
}
__global__ void deadlock(int* out) {
    if (threadIdx.x) __syncthreads();
    else out[0] = __shfl_sync(3, 1, 1);  // deadlock
}
__global__ void arithmetic(int* out, int a, int b) {
    out[0] = a / b;  // divide
    out[1] = a * a;  // square
    assert(a != 13);  // assert
}
__global__ void choose(int* out, int n) {
    int local = 0;
    if (n > 100) local = 1;
    switch (n) {
        case 1: case 2: out[0] = local; break;  // small
        default: out[0] = 2;  // other
    }
}
#define EITHER(out, n) if (n) out[0] = 1; else out[0] = 2;
__global__ void one_line(int* out, int n) { if (n > 1) out[0] = 3; else out[0] = 4; EITHER(out, n) }
__global__ void unset(int* out, int n) {
    int scalar, array[2], by_pointer, initialized = out[0];
    if (n) scalar = array[1] = 5;
    memset(&by_pointer, 0, 4);
    out[0] = scalar + by_pointer + initialized;  // unset
    out[1] = array[1];
}
__global__ void endless(int* out) { out[0] = 1; for (;;) {} }  // endless
__global__ void rounding(const float* x, float* out) { out[0] = x[0] + x[1]; out[1] = x[1] / x[2]; out[2] = exp(*x); }
"""


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    path = write(tmp_path_factory.mktemp("watching"), SOURCE, "wätched.cu")
    return transpile.load(path, to="cuda", device="emulator").get_function


def line(mark):
    return marked_line(SOURCE, mark)


def found(function, *launch, **how):
    observation, _ = function.watch(*launch, **how)
    assert all(finding.span.file.endswith("wätched.cu") for finding in observation.findings)
    return {(finding.kind, finding.span.line) for finding in observation.findings}


def zeros(count, dtype=np.int32):
    return np.zeros(count, dtype)


def test_footprints_reach_far_outside_and_do_no_harm(kernel):
    source, target = np.ones(4, np.float32), np.full(4, 5, np.float32)
    observation, footprints = kernel("copy").watch(1, 2, (source, target, -(10**9), 3))
    assert footprints[0, 0].read == range(-4 * 10**9, -4 * 10**9 + 8)
    assert footprints[1, 0].written == range(12, 20)
    assert not footprints[0, 0].written
    assert target.tolist() == [5, 5, 5, 0]
    assert [(f.kind, f.span.line) for f in observation.findings] == [("out-of-bounds", line("copy"))] * 2
    assert "at byte 16 of `out`, which has 16 bytes" in observation.findings[1].message


def test_a_pointer_in_a_struct_has_a_footprint(kernel):
    data = zeros(8, np.float32)
    _, footprints = kernel("through").watch(1, 1, ((data[2:], 1),))
    assert footprints[0, 0].written == range(4, 8)
    assert data[3] == 1


@pytest.mark.parametrize(("position", "name"), list(enumerate(["tile", "table", "mine", "rest"])))
def test_every_kind_of_array_has_bounds(kernel, position, name):
    indices = [3, 3, 3, 3]
    assert found(kernel("index_all"), 1, 1, (zeros(1), *indices), shared_mem=16) == set()
    indices[position] = 4
    observation, _ = kernel("index_all").watch(1, 1, (zeros(1), *indices), shared_mem=16)
    (finding,) = observation.findings
    assert (finding.kind, finding.span.line) == ("out-of-bounds", line(name))
    assert {"mine": "local array", "rest": "dynamic shared"}.get(name, f"`{name}`") in finding.message
    assert observation.shared_bytes == (20 if name == "rest" else 16)


def test_misalignment_and_null(kernel):
    assert found(kernel("vector"), 1, 1, (zeros(12, np.float32), 4)) == set()
    assert found(kernel("vector"), 1, 1, (zeros(12, np.float32), 5)) == {("misaligned", line("vector"))}
    assert found(kernel("vector"), 1, 1, (None, 4)) == {("undefined", line("vector"))}


def test_races_in_shared_memory_know_barriers_and_warps(kernel):
    def kinds(threads, sync, writers=64):
        return {kind for kind, _ in found(kernel("neighbour"), 1, threads, (zeros(64), sync, writers))}

    assert kinds(64, sync=1) == kinds(32, sync=2) == set()
    assert "race" in kinds(64, sync=2)
    assert "race" in kinds(32, sync=0)
    assert kinds(64, sync=1, writers=63) == {"uninitialised"}


def test_races_in_global_memory(kernel):
    assert found(kernel("flag"), 2, 2, (zeros(1), 0)) == set()
    assert found(kernel("flag"), 2, 2, (zeros(1), 1)) == {("race", line("flag"))}
    assert found(kernel("bytes"), 1, 8, (zeros(8, np.int8),)) == set()
    assert found(kernel("count"), 2, 2, (zeros(1), 1)) == set()
    assert found(kernel("count"), 2, 1, (zeros(1), 0)) == {("race", line("count"))}


def test_a_fence_and_an_atomic_order_blocks(kernel):
    assert found(kernel("last_block"), 3, 1, (zeros(4), zeros(1), 1)) == set()
    assert found(kernel("last_block"), 3, 1, (zeros(4), zeros(1), 0)) == {("race", line("last"))}


def test_divergent_barriers(kernel):
    assert found(kernel("split"), 1, 32, (zeros(1),)) == set()
    assert found(kernel("split"), 1, 64, (zeros(1),)) == {("divergence", line("split"))}


def test_arithmetic_faults(kernel):
    assert found(kernel("arithmetic"), 1, 1, (zeros(2), 6, 3)) == set()
    assert found(kernel("arithmetic"), 1, 1, (zeros(2), 6, 0)) == {("undefined", line("divide"))}
    assert found(kernel("arithmetic"), 1, 1, (zeros(2), 1 << 16, 1)) == {("overflow", line("square"))}
    assert found(kernel("arithmetic"), 1, 1, (zeros(2), 13, 1)) == {("assert", line("assert"))}


def test_coverage_of_branches_and_stores(kernel):
    small, large = (kernel("choose").watch(1, 1, (zeros(1), n))[0] for n in (2, 200))
    assert (len(small.branches_run), len(small.branches_run | large.branches_run), small.branches) == (2, 4, 4)
    assert [span.line for span in small.stores_not_run] == [line("other")]
    assert [span.line for span in large.stores_not_run] == [line("small")]
    plain, _ = kernel("count").watch(1, 1, (zeros(1), 0))
    assert [span.line for span in plain.stores_not_run] == [line("atomic")]


def test_stores_on_one_line_or_in_one_macro_are_told_apart(kernel):
    observation, _ = kernel("one_line").watch(1, 1, (zeros(1), 2))
    lines = SOURCE.split("\n")
    assert [lines[span.line - 1][span.column - 1 :][:3] for span, _ in observation.stores_not_run] == ["= 4", "EIT"]


def test_local_variables_that_were_never_set(kernel):
    out = zeros(2)
    assert found(kernel("unset"), 1, 1, (out, 0)) == {("uninitialised", line("unset"))}
    assert not out.any()
    kernel("unset").watch(1, 1, (out, 0), schedule=1)
    assert out.all()
    out = zeros(2)
    assert found(kernel("unset"), 1, 1, (out, 1), schedule=1) == set()
    assert out.tolist() == [5, 5]


def test_a_budget_of_steps_ends_an_endless_loop(kernel):
    assert found(kernel("endless"), 1, 1, (zeros(1),), max_steps=1000) == {("endless", line("endless"))}


def test_jitter_moves_only_inexact_results(kernel):
    def results(jitter):
        out = zeros(3, np.float32)
        kernel("rounding").watch(1, 1, (np.array([0.5, 1, 3], np.float32), out), jitter=jitter)
        return out

    runs = np.array([results(jitter) for jitter in range(12)])
    assert [len(set(column)) > 1 for column in runs.T] == [False, True, True]
    np.testing.assert_allclose(runs, [results(0)] * 12, rtol=1e-6)


@pytest.mark.parametrize("to", [4, 1000, 10**5, -(10**10)])
def test_a_plain_write_out_of_bounds_fails_at_its_line_and_changes_nothing(kernel, to):
    source, target = np.ones(4, np.float32), zeros(4, np.float32)
    with pytest.raises(LaunchFailed, match=rf"cu:{line('copy')}:.*error\[E0802\].*writes, at byte {4 * to} of `out`"):
        kernel("copy")(1, 1, (source, target, 0, to))
    assert not target.any()
    kernel("copy")(1, 4, (source, target, 0, 0))
    assert target.all()


def test_plain_failures_name_their_lines(kernel):
    with pytest.raises(LaunchFailed, match=rf"cu:{line('deadlock')}:.*deadlock"):
        kernel("deadlock")(1, 2, (zeros(1),))
    with pytest.raises(LaunchFailed, match=rf"cu:{line('assert')}:.*assertion a != 13 failed"):
        kernel("arithmetic")(1, 1, (zeros(2), 13, 1))
    with pytest.raises(LaunchFailed, match=rf"cu:{line('rest')}:.*dynamic shared memory"):
        kernel("index_all")(1, 1, (zeros(1), 0, 0, 0, 0))


def test_an_endless_loop_costs_one_launch(kernel):
    out = zeros(2)
    with pytest.raises(TimedOut, match="E0803"):
        kernel("endless")(1, 1, (out,), timeout=0.2)
    kernel("arithmetic")(1, 1, (out, 6, 3))
    assert out.tolist() == [2, 36]
