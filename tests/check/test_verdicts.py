"""Verdicts on kernels that are run. Each source holds many kernels, so that it is built once."""

import importlib.util
import re
import shutil

import pytest

import transpile
from tests.support import command, need, write
from transpile.check import CheckSettings, check_file
from transpile.check.checking import FileCheck
from transpile.options import Options

pytestmark = pytest.mark.xdist_group(__name__)  # Its fixtures are costly.

SETTINGS = CheckSettings(device="emulator", timeout=3, budget=3600)
INDEX = "int i = blockIdx.x * blockDim.x + threadIdx.x;"


def checked(path, port=None):
    results = check_file(path, Options(), ["opencl"], SETTINGS, {"opencl": port} if port else {})
    return {result.kernel: result for result in results}


FLAWED = f"""\
#include <cooperative_groups.h>
__global__ void sound(float* y, int n) {{ {INDEX} if (i < n) y[i] += 1; }}
__global__ void endless(unsigned* y) {{ {INDEX} for (unsigned k = 0; k != 1; k += 2) y[i] += k; }}
__global__ void underrun(float* y, int n) {{ {INDEX} if (i < n) y[i - 1] = i; }}
__global__ void overrun(float* y, int n) {{ {INDEX} if (i <= n) y[i] = i; }}
__global__ void huge(float* y) {{ y[threadIdx.x] = 1; }}
__global__ void races(float* sum, const float* x, int n) {{ {INDEX} if (i < n) *sum += x[i]; }}
__global__ void last_store(volatile int* y) {{ y[0] = threadIdx.x; }}
__global__ void low_bits(unsigned* y) {{ y[threadIdx.x] = (size_t)(y + threadIdx.x) >> 12; }}
__global__ void no_barrier(int* y) {{ __shared__ int s[64]; int t = threadIdx.x; s[t] = y[t]; y[t] = s[63 - t]; }}
__global__ void unset(int* y) {{ __shared__ int s[64]; y[threadIdx.x] = s[threadIdx.x % 64]; }}
__global__ void slots(int* next, int* y, int n) {{ {INDEX} if (i < n) y[i] = atomicExch(next, i); }}
__global__ void idle(float* y, int n) {{ {INDEX} if (i < n) y[i] = 2; }}
__global__ void nans(float* y, float* z) {{ {INDEX} y[i] = sqrtf(-1.0f - y[i] * y[i]); z[i] = 1; }}
__global__ void rare(unsigned* y) {{ {INDEX} if (y[i] * 2654435761u == 77) y[i] = 3; else y[i] = 4; }}
__global__ void in_step(int* y, volatile int* zero) {{ for (int k = 0; k < 2; k++) y[threadIdx.x + k] = k + *zero; }}
__global__ void whole_grid(int* y) {{ y[0] = 1; cooperative_groups::this_grid().sync(); }}
__global__ void ptx(int* y) {{ asm volatile("mov.u32 %0, %%pm0;" : "=r"(y[threadIdx.x])); }}
__global__ void faded(float* y) {{ __shared__ float s[1]; y[threadIdx.x] += s[0] / (1 + s[0] * s[0] * s[0]); }}
__global__ void only_reads(const int* x) {{ if (x[threadIdx.x] % 4 == 4) printf("found"); }}
__global__ void host_overrun(float* y, int n) {{ {INDEX} if (i < n) y[i + 1] = i; }}
int main() {{ float* y; cudaMalloc(&y, 100 * sizeof(float)); host_overrun<<<2, 64>>>(y, 100); }}
void must_fail() {{ float* y; cudaMalloc(&y, 100 * sizeof(float)); sound<<<1, 4096>>>(y, 100); }}
"""
FLAWED_LAUNCHES = """\
[[launch]]
kernel = "overrun"
grid = 2
block = 64
args = { y = { shape = 100 }, n = 100 }
[[launch]]
kernel = "huge"
args.y.shape = [1024, 1024, 1024, 256]
[[launch]]
kernel = "idle"
args.n = 0
"""


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flawed")
    write(folder, FLAWED_LAUNCHES, "kernel.launch.toml")
    return checked(write(folder, FLAWED))


@pytest.mark.parametrize(
    ("kernel", "code", "words"),
    [
        ("endless", "E0925", "did not finish"),
        ("underrun", "E0920", "out of bounds"),
        ("overrun", "E0920", "out of bounds"),
        ("host_overrun", "E0920", "out of bounds"),
        ("races", "E0920", "data race"),
        ("last_store", "E0920", "data race"),
        ("in_step", "E0920", "data race"),
        ("no_barrier", "E0920", ""),
        ("unset", "E0920", "uninitialized"),
        ("faded", "E0920", "uninitialized"),
        ("low_bits", "E0940", "where its arrays are"),
        ("idle", "E0922", "n=0"),
        ("only_reads", "E0922", "changed no memory"),
        ("nans", "E0923", "`y`"),
        ("rare", "E0924", "depends on `y`"),
    ],
)
def test_what_is_wrong_with_an_original_is_said_at_its_line(flawed, kernel, code, words):
    result = flawed[kernel]
    assert (result.verdict, result.diagnostics[0].code) == ("inconclusive", code)
    assert words in result.diagnostics[0].message
    assert result.diagnostics[0].span.line == result.span.line


def test_a_result_that_atomics_decide_is_compared_with_the_threads_in_the_same_order(flawed):
    assert flawed["slots"].passed


@pytest.mark.parametrize("kernel", ["whole_grid", "ptx"])
def test_an_original_is_not_blamed_for_what_the_emulator_lacks(tmp_path_factory, kernel):
    check = FileCheck(write(tmp_path_factory.mktemp("lacks"), FLAWED), Options(), SETTINGS)
    (problem,) = check.evidence(kernel)[1].problems
    assert (problem.code, problem.span.line) == ("E0928", check.all_kernels[kernel].line)


def test_a_launch_too_large_costs_only_its_own_verdict(flawed):
    assert (flawed["huge"].verdict, flawed["huge"].diagnostics[0].code) == ("inconclusive", "E0926")
    assert flawed["sound"].passed
    assert flawed["sound"].branches_run == flawed["sound"].branches > 0


SOUND = f"""\
struct Node {{ int start; char tag; int count; }};
struct View {{ float* data; int pitch; }};
enum Mode {{ Add = 3, Scale = 40 }};
__constant__ float taps[5];
__device__ unsigned calls;
__global__ void slightly(float* a) {{ {INDEX} a[i] = a[i] * 3.0f; }}
__global__ void bound(float* b, int n) {{ {INDEX} if (i < n) b[i] = 7.0f; }}
__global__ void narrowed(double* c) {{ {INDEX} double third = c[i] / 3.0; c[i] = third; }}
__global__ void threshold(const float* x, int* d, float cut) {{ {INDEX} d[i] = x[i] > cut; }}
__global__ void wild(int* e) {{ {INDEX} e[i] = 5; }}
__global__ void hangs(int* f, int n) {{ {INDEX} for (int turn = 0; turn < n; turn++) f[i] ^= f[i] + turn; }}
__global__ void barrier_lost(int* g) {{
    __shared__ int s[64];
    int t = threadIdx.x;
    s[t] = g[t];
    __syncthreads();
    g[t] = s[63 - t];
}}
__global__ void fence_lost(int* m, int* out) {{
    m[threadIdx.x] += 1;
    __syncthreads();
    out[threadIdx.x] = m[blockDim.x - 1 - threadIdx.x];
}}
__global__ void tie(const float* x, int* above) {{
    {INDEX}
    float mean = 0;
    for (int k = 0; k < 64; k++) mean += (x[64 * i + k] + 1) / 64;
    above[i] = x[64 * i] + 1 > mean;
}}
__global__ void large_block(int* out) {{ int place = threadIdx.x; out[threadIdx.x] = place; }}
__global__ void wraps(const unsigned* key, int* bins) {{ {INDEX} atomicAdd(&bins[key[i] % 5000], 1); }}
__global__ void tall(int* image, int w, int h) {{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int down = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < w && down < h) for (int k = 0; k < 40; k++) image[down * w + x] += k;
}}
__global__ void apart(const int* x, long long* gaps) {{
    {INDEX}
    long long gap = (long long)x[i] - x[i + 1];
    gaps[i] = gap;
}}
__global__ void long_loop(int* out, int turns) {{
    int done = 0;
    for (int k = 0; k < turns; k++) done += 1;
    out[threadIdx.x] = done;
}}
__global__ void capped(int* out, int wanted, int room) {{
    for (int i = threadIdx.x; i < min(wanted, room); i += blockDim.x) out[i] += 1;
}}
__global__ void ragged(const int* lengths, int* rows) {{
    int length = lengths[blockIdx.x], column = threadIdx.x;
    if (column < length) rows[blockIdx.x * blockDim.x + column] = length - column;
}}
__global__ void life(const unsigned char* cells, unsigned char* next) {{
    {INDEX}
    int alive = 0;
    for (int near = 0; near < 8; near++) alive += cells[i + near];
    next[i] = alive == 3;
}}
__global__ void far(int* h) {{ {INDEX} int row = i / 32; h[i] = row; }}
__global__ void atomic_lost(int* total, const int* x) {{ {INDEX} atomicAdd(total, x[i]); }}
__global__ void cancels(const float* u, float* v) {{
    {INDEX}
    float w = u[i] * 1.001f;
    v[i] = u[i] * u[i] - w * w * 0.997f;
}}
__global__ void projected(float* r) {{
    {INDEX}
    float k = i % 500 + 1, y = r[i] * (1 / (1 + k * k)), along = 1 / (k * k) * (k * y);
    r[i] = y - along * k;
}}
__global__ void pitched(char* image) {{
    float* row = (float*)(image + 1024 * blockIdx.x);
    row[threadIdx.x] = row[threadIdx.x] * 0.3f + 0.7f;
}}
__global__ void pitched_off(void* image) {{ ((double2*)image)[threadIdx.x].y = 1.0 / (threadIdx.x + 3); }}
__global__ void as_words(void* data) {{
    uint4 four = ((uint4*)((float*)data + 4 * threadIdx.x))[0];
    float* v = (float*)&four;
    v[0] = v[0] * 0.6f + v[1];
    ((uint4*)((float*)data + 4 * threadIdx.x))[0] = four;
}}
__global__ void gate(float* g) {{ g[threadIdx.x] = 1 + tanhf(g[threadIdx.x]); }}
__global__ void vectors(const float* in, float* out, int pitch, int offset) {{
    *(float4*)&out[blockIdx.x * pitch + 4 * threadIdx.x] = *(const float4*)&in[offset * blockIdx.x + 4 * threadIdx.x];
}}
__global__ void copied(const char* in, char* out) {{ ((float*)out)[threadIdx.x] = ((const float*)in)[threadIdx.x]; }}
__global__ void blend(float* sum, const float* p, const float* q) {{ {INDEX} sum[i] += p[i] * (1 - q[i]); }}
__global__ void float_sum(float* sum, const float* x, int n) {{ {INDEX} if (i < n) atomicAdd(sum, x[i]); }}
__global__ void graph(const Node* nodes, const int* edges, const float* x, float* y, int n) {{
    {INDEX}
    if (i >= n) return;
    y[i] = nodes[i].tag;
    for (int k = 0; k < nodes[i].count; k++) y[i] += x[edges[nodes[i].start + k]];
}}
__global__ void scatter(const int* to, int* y, int n) {{ {INDEX} if (i < n) y[to[i]] = i; }}
__global__ void modes(View view, Mode mode, const float* extra, int w, int h) {{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= w || y >= h) return;
    float* cell = view.data + y * view.pitch + x;
    if (mode == Add) *cell += taps[x % 5];
    if (mode == Scale && !extra) *cell *= 2;
    atomicAdd(&calls, 1u);
}}
__device__ void put(int* y, bool twice) {{ y[threadIdx.x] = 1; if (twice) y[threadIdx.x + 1024] = 2; }}
__global__ void flag_is_constant(int* y) {{ put(y, false); }}
__global__ void planes(double grid[][300][300]) {{ grid[blockIdx.x][threadIdx.x % 300][threadIdx.x / 300] += 1; }}
__global__ void if_aligned(const float* x, float* y) {{
    if ((size_t)x % 8) y[2 * threadIdx.x] = x[2 * threadIdx.x];
    else ((float2*)y)[threadIdx.x] = ((const float2*)x)[threadIdx.x];
}}
__global__ void notes_a_failure(const float* x, float* y, int* failed, int n) {{
    {INDEX}
    if (i < n) y[i] = 2 * x[i];
    if (i < n && x[i] <= 0) *failed = i;
}}
__global__ void past_a_constant(int* y) {{ {INDEX} if (i < 200000) y[i] += 1; else y[i] = 0; }}
__global__ void dynamic(float* y) {{
    extern __shared__ float line[];
    {INDEX}
    line[threadIdx.x] = y[i];
    __syncthreads();
    y[i] = line[blockDim.x - 1 - threadIdx.x];
}}
"""
WRONG_EDITS = {
    "slightly": (r"\* 3\.0f", "* 3.0003f"),
    "bound": (r"i < n(\)\W+b\[)", r"i <= n\1"),
    "narrowed": (r"double third", "float third"),
    "threshold": (r"> cut", ">= cut"),
    "wild": (r"\be\[i\]", "e[i * 100000]"),
    "hangs": (r"turn < n; turn\+\+", "turn < n; turn += 0"),
    "barrier_lost": (r"(= g\[t\];\s+)barrier\(.*\);", r"\1"),
    "fence_lost": (r"(\+= 1;\s+)barrier\(.*\);", r"\1barrier(CLK_LOCAL_MEM_FENCE);"),
    "tie": (r"> mean", ">= mean"),
    "large_block": (r"int place", "char place"),
    "wraps": (r"% 5000", "% 5001"),
    "tall": (r"int down", "char down"),
    "apart": (r"long gap ", "int gap "),
    "long_loop": (r"int done", "char done"),
    "capped": (r"(room\); i \+= )", r"\g<1>2 * "),
    "pitched_off": (r"1\.0 / ", "1.00000001 / "),
    "copied": (r"(out\)\[.*\] = )(\(.*in\)\[.*\]);", r"\1as_float(as_int(\2) ^ 1);"),
    "ragged": (r", column =", "; char column ="),
    "life": (r"near < 8", "near < 9"),
    "far": (r", row =", "; char row ="),
    "atomic_lost": (r"\w*atomic\w*\(total, x\[i\]\)", "*total += x[i]"),
}
FAIR_EDITS = {
    "blend": (r"\+= p\[i\] \* \(1 - q\[i\]\)", "= fma(p[i], 1 - q[i], sum[i])"),
    "projected": (r"y - along \* k", "fma(-along, k, y)"),
    "pitched": (r"= (row\[.*\]) \* 0\.3f \+ 0\.7f", r"= fma(\1, 0.3f, 0.7f)"),
    "as_words": (r"= v\[0\] \* 0\.6f \+ v\[1\]", "= fma(v[0], 0.6f, v[1])"),
    "gate": (r"1 \+ (tanh\(.*\));", r"1 + 0.99999994f * \1;"),
    "cancels": (r"u\[i\] \* u\[i\] - w \* w \* 0\.997f", "fma(u[i], u[i], -w * (w * 0.997f))"),
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return write(tmp_path_factory.mktemp("sound"), SOUND)


@pytest.fixture(scope="module")
def edited(sound):
    text = transpile.port(sound, to="opencl").source
    for pattern, replacement in (WRONG_EDITS | FAIR_EDITS).values():
        text, count = re.subn(pattern, replacement, text)
        assert count == 1, pattern
    return checked(sound, write(sound.parent, text, "edited.cl"))


def test_guessed_launches_verify_sound_ports_and_run_all_their_branches(sound):
    results = checked(sound).values()
    assert [(r.kernel, r.diagnostics) for r in results if not r.passed] == []
    assert [r.kernel for r in results if r.branches_run != r.branches] == ["flag_is_constant"]


@pytest.mark.parametrize("kernel", WRONG_EDITS)
def test_a_wrong_edit_is_different(edited, kernel):
    assert edited[kernel].verdict == "different"
    assert edited[kernel].diagnostics[0].code == ("E0930" if edited[kernel].differences else "E0931")


def test_other_rounding_under_cancellation_is_not(edited):
    assert edited["cancels"].passed
    assert edited["cancels"].largest_error > 1e-5
    assert {kernel for kernel, result in edited.items() if not result.passed} == {*WRONG_EDITS, "projected"}


def test_a_result_that_is_all_rounding_error_is_inconclusive(edited):
    assert (edited["projected"].verdict, edited["projected"].diagnostics[0].code) == ("inconclusive", "E0927")


def test_a_port_is_not_blamed_for_what_nan_becomes_as_an_integer(tmp_path):
    path = write(tmp_path, "__global__ void tenths(const double* x, int* y) { y[threadIdx.x] = x[threadIdx.x] * 10; }")
    write(tmp_path, '[[launch]]\nkernel = "tenths"\nargs.x = { values = [1, 2, 3, nan] }', "kernel.launch.toml")
    body = "int i = get_local_id(0); y[i] = isnan(x[i]) ? 7 : (int)(x[i] * 10);"
    port = write(tmp_path, f"kernel void tenths(global const double* x, global int* y) {{ {body} }}", "kernel.cl")
    result = checked(path, port)["tenths"]
    assert (result.verdict, "NaN is converted" in result.diagnostics[0].message) == ("inconclusive", True)


def test_a_chaotic_result_is_inconclusive_and_not_different(tmp_path):
    step = "r = 3.9f * r * (1.0f - r)"
    body = f"{INDEX} float r = 0.1f + i / 1000.0f; for (int k = 0; k < 200; k++) {step}; y[i] = r;"
    path = write(tmp_path, f"__global__ void chaos(float* y) {{ {body} }}")
    text = transpile.port(path, to="opencl").source.replace(step, "r = 3.9f * (r - r * r)")
    result = checked(path, write(tmp_path, text, "kernel.cl"))["chaos"]
    assert (result.verdict, result.diagnostics[0].code) == ("inconclusive", "E0927")


SCRIPT = """\
from numba import cuda

@cuda.jit
def row_sums(scale, table, out):
    i = cuda.grid(1)
    if i < table.shape[0]:
        total = 0.0
        for j in range(table.shape[1]):
            total += table[i, j]
        out[i] = scale * total

raise SystemExit("a check never runs the script")
"""
SCRIPT_LAUNCHES = """\
[[launch]]
kernel = "row_sums"
args.out = { shape = 70, dtype = "float32" }
args.table = { shape = [70, 5], dtype = "int16" }
args.scale = 0.5
[[launch]]
kernel = "row_sums"
args = { scale = 3, table = { shape = [9, 9], dtype = "float64" }, out = { shape = 9, dtype = "float64" } }
"""


def test_a_python_kernel_takes_its_types_from_launches_in_any_order(tmp_path):
    need(importlib.util.find_spec("numba"), "Numba")
    write(tmp_path, SCRIPT_LAUNCHES, "sums.launch.toml")
    results = checked(write(tmp_path, SCRIPT, "sums.py"))
    assert {kernel: result.verdict for kernel, result in results.items()} == {
        "row_sums(float64, int16[:, ::1], float32[::1])": "equivalent",
        "row_sums(int64, float64[:, ::1], float64[::1])": "equivalent",
    }


def test_both_threads_of_a_race_are_placed_in_a_python_source(tmp_path):
    need(importlib.util.find_spec("numba"), "Numba")
    text = 'from numba import cuda\n@cuda.jit("void(int32[:])")\ndef k(out):\n    out[0] += cuda.grid(1)\n'
    (result,) = checked(write(tmp_path, text, "race.py")).values()
    assert re.search(r"other thread was at .*race\.py:4$", result.diagnostics[0].message)


BY_VALUE = f"""\
struct Shape {{ int rank, sizes[6], strides[6]; }};
__global__ void permute(const float* x, float* y, Shape s, int n) {{
    {INDEX} if (i >= n) return;
    int rest = i, at = 0;
    for (int d = s.rank - 1; d >= 0; d--) {{ at += rest % s.sizes[d] * s.strides[d]; rest /= s.sizes[d]; }}
    y[i] = x[at];
}}
__global__ void beyond(int* y, Shape s) {{ y[threadIdx.x] = s.strides[6 + threadIdx.x % 2]; }}
struct Lists {{ float* rows[4]; }};
__global__ void lists(Lists all) {{ all.rows[blockIdx.x % 4][threadIdx.x] = 1; }}
"""


def test_structs_passed_by_value_have_bounds(tmp_path):
    results = checked(write(tmp_path, BY_VALUE))
    assert results["permute"].verdict == "equivalent"
    assert "outside a local array" in results["beyond"].diagnostics[0].message
    assert results["lists"].verdict == "equivalent"


FUNCTION_TABLE = f"""\
__device__ int up(int v) {{ return v + 1; }}
__device__ int twice(int v) {{ return v * 2; }}
__device__ int (*table[2])(int) = {{up, twice}};
__global__ void apply(int* y, int n) {{ {INDEX} if (i < n) y[i] = table[i % 2](y[i]); }}
"""


@pytest.mark.parametrize(("factor", "verdict"), [("* 2", "equivalent"), ("* 3", "different")])
def test_a_port_calls_its_own_functions_through_a_table(tmp_path, factor, verdict):
    path = write(tmp_path, FUNCTION_TABLE)
    port = write(tmp_path, transpile.port(path, to="hip").source.replace("* 2", factor), "edited.hip")
    (result,) = check_file(path, Options(), ["hip"], SETTINGS, {"hip": port})
    assert result.verdict == verdict


@pytest.mark.parametrize(
    ("edit", "verdict"), [("__builtin_fmaf(x[i], x[i], -1.0f)", "equivalent"), ("x[i] * x[i] - 1.0001f", "different")]
)
def test_rounding_is_allowed_for_in_a_launch_that_is_not_watched(tmp_path, monkeypatch, edit, verdict):
    monkeypatch.setenv("TRANSPILE_CXX", need(shutil.which("g++"), "g++"))
    path = write(tmp_path, f"__global__ void k(const float* x, float* y) {{ {INDEX} y[i] = x[i] * x[i] - 1.0f; }}\n")
    data = "x = { shape = 64, low = 1.0001, high = 1.001 }, y = { shape = 64 }"
    path.with_suffix(".launch.toml").write_text(
        f'[[launch]]\nkernel = "k"\ngrid = 1\nblock = 64\nargs = {{ {data} }}\n'
    )
    port = write(tmp_path, transpile.port(path, to="hip").source.replace("x[i] * x[i] - 1.0f", edit), "edited.hip")
    (result,) = check_file(path, Options(), ["hip"], SETTINGS, {"hip": port})
    assert (result.verdict, result.largest_error > 1e-5) == (verdict, True)


@pytest.mark.parametrize("type_", ["__half", "__nv_bfloat16"])
def test_16_bit_products_may_be_fused_but_not_wrong(tmp_path, type_):
    def source(name, value):
        kernel = f"__global__ void k({type_}* y, const {type_}* x, int n) {{ {INDEX} if (i < n) y[i] = {value}; }}\n"
        return write(tmp_path, f"#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n{kernel}", name)

    def verdict(value):
        port = write(tmp_path, transpile.port(source("other.cu", value), to="opencl").source, "port.cl")
        return checked(source("k.cu", "x[i] * x[i] + y[i]"), port)["k"].verdict

    assert verdict("__hfma(x[i], x[i], y[i])") != "different"
    assert verdict(f"__hfma(x[i], x[i] * {type_}(1.05f), y[i])") == "different"


UNGUARDED = """\
__global__ void product(int K, const float* A, const float* B, float* C, int lda, int ldb, int ldc) {
    __shared__ float As[32][33], Bs[32][33];
    int c = threadIdx.x, r = threadIdx.y;
    A += blockIdx.y * 32 * lda; B += blockIdx.x * 32; C += blockIdx.y * 32 * ldc + blockIdx.x * 32;
    float upper = 0, lower = 0;
    for (int k = 0; k < K; k += 32) {
        for (int i = 0; i < 32; i += 16) {
            As[r + i][c] = A[(r + i) * lda + k + c];
            Bs[r + i][c] = B[(k + r + i) * ldb + c];
        }
        __syncthreads();
        for (int d = 0; d < 32; ++d) { upper += As[r][d] * Bs[d][c]; lower += As[r + 16][d] * Bs[d][c]; }
        __syncthreads();
    }
    C[r * ldc + c] = upper; C[(r + 16) * ldc + c] = lower;
}
"""


def test_a_kernel_that_tests_no_bounds_is_given_whole_tiles_of_unequal_sizes(tmp_path):
    path = write(tmp_path, UNGUARDED)
    assert checked(path)["product"].verdict == "equivalent"
    right = transpile.port(path, "opencl").source
    for old, new in (("(k + r + i)", "(r + i)"), ("* ldb", "* lda"), ("r * ldc", "r * ldb")):
        assert old in right
        port = write(tmp_path, right.replace(old, new), "wrong.cl")
        assert checked(path, port)["product"].verdict == "different"


UNDEFINED = """\
struct Table { float scale[4]; };
__device__ float look_up(const Table& table, int kind) { return table.scale[kind]; }
__global__ void strays(Table table, const int* kind, float* y) { y[threadIdx.x] = look_up(table, kind[threadIdx.x]); }
__global__ void absent(int* y) {
    int right = __shfl_down_sync(~0u, y[threadIdx.x], 1);
    if (threadIdx.x + 1 < blockDim.x) y[threadIdx.x] = right;
}
"""
UNDEFINED_LAUNCHES = """\
[[launch]]
kernel = "strays"
grid = 1
block = 4
args = { kind = { value = [0, 3, 9, 1] }, y = { shape = 4 }, "table.scale" = { value = [1, 2, 3, 4] } }
[[launch]]
kernel = "absent"
grid = 1
block = 16
args.y.shape = 16
"""


def test_a_port_is_not_blamed_where_the_original_is_as_undefined(tmp_path):
    path = write(tmp_path, UNDEFINED)
    guessed = check_file(path, Options(), ["opencl", "metal"], SETTINGS)
    assert [result.verdict for result in guessed] == ["equivalent"] * 4
    write(tmp_path, UNDEFINED_LAUNCHES, "kernel.launch.toml")
    right = transpile.port(path, "metal").source
    port = write(tmp_path, right.replace("scale[kind]", "scale[kind % 4] + kind / 4"), "other.metal")
    strays, absent = check_file(path, Options(), ["metal"], SETTINGS, {"metal": port})
    assert (strays.verdict, strays.diagnostics[0].span.line) == ("inconclusive", 2)
    assert (absent.verdict, "shuffles from a lane" in absent.diagnostics[0].message) == ("inconclusive", True)


def test_a_library_may_call_a_lambda_before_its_barrier_and_keep_a_field_in_a_base_class(tmp_path):
    text = """#include <cub/cub.cuh>
    #include <cuda/atomic>
    __global__ void reduces(const float* x, float* y) {
        using Reduce = cub::BlockReduce<float, 96>;
        __shared__ Reduce::TempStorage room;
        float most = Reduce(room).Reduce(x[threadIdx.x], [](float a, float b) { return fmaxf(a, b); });
        if (!threadIdx.x) *y = most;
    }
    __device__ cuda::atomic<unsigned> counter{0};
    __global__ void counts(unsigned* y) { y[threadIdx.x] = counter++ > 5000; }
    """
    assert [(r.verdict, r.diagnostics) for r in checked(write(tmp_path, text)).values()] == [("equivalent", ())] * 2


def test_a_kernel_may_take_a_reference_to_managed_memory(tmp_path):
    text = """struct Sums { int n; float of[64]; };
    __global__ void by_reference(Sums& sums, const float& step) { sums.of[threadIdx.x % 64] = threadIdx.x % 64 * step; }
    """
    results = check_file(write(tmp_path, text), Options(), ["opencl", "hip", "metal"], SETTINGS)
    assert [result.verdict for result in results] == ["equivalent"] * 3


def test_a_library_may_call_a_function_pointer_and_a_refused_neighbor_does_no_harm(tmp_path):
    text = """#include <complex>
#include <cub/cub.cuh>
__global__ void divide(std::complex<float>* z) { z[0] = z[0] * z[1] / z[2]; }
__device__ float larger(float a, float b) { return fmaxf(a, b); }
__global__ __launch_bounds__(64) void top(const float* x, float* y) {
    using Reduce = cub::BlockReduce<float, 64>;
    __shared__ Reduce::TempStorage storage;
    float largest = Reduce(storage).Reduce(x[threadIdx.x], larger);
    if (threadIdx.x == 0) *y = largest;
}"""
    done = command("check", write(tmp_path, text), "--to", "metal", "--kernel", "top")
    assert "1 equivalent" in done.stdout, done.stdout + done.stderr


def test_the_sanitizer_follows_32_bit_addresses_in_shared_memory(tmp_path):
    source = """
    __device__ int load(const int* place) {
        int value;
        asm volatile("ld.shared.b32 %0, [%1];" : "=r"(value) : "r"((unsigned)__cvta_generic_to_shared(place)));
        return value;
    }
    template <bool Waits> __global__ void swap(int* y) {
        __shared__ int first[64], second[64];
        first[threadIdx.x] = y[threadIdx.x], second[threadIdx.x] = threadIdx.x;
        if (Waits) __syncthreads();
        y[threadIdx.x] = load(first + (threadIdx.x ^ 1)) + load(second + threadIdx.x);
    }
    template __global__ void swap<true>(int*);
    template __global__ void swap<false>(int*);
    """
    results = {each.kernel: each for each in check_file(write(tmp_path, source), Options(), ["opencl"], SETTINGS)}
    assert results["swap<true>"].passed
    assert "`first`" in results["swap<false>"].diagnostics[0].message


def test_a_table_that_must_start_empty_is_guessed(tmp_path):
    source = """#include <cassert>
    __global__ void insert(unsigned* keys, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= n) return;
        for (unsigned slot = i * 7 % 2048;; slot = (slot + 1) % 2048) {
            unsigned seen = atomicCAS(keys + slot, 0xffffffffu, i);
            if (seen == 0xffffffffu) return;
        }
    }
    __global__ void claim(int* owners, int* levels) {
        assert(owners[threadIdx.x] == -12345);
        assert(levels[threadIdx.x] == -777);
        owners[threadIdx.x] = threadIdx.x;
    }
    """
    assert [each.verdict for each in check_file(write(tmp_path, source), Options(), ["opencl"], SETTINGS)] == [
        "equivalent"
    ] * 2


def test_a_store_that_threads_would_race_at_is_tested_by_the_first_to_reach_it(tmp_path):
    text = f"__global__ void note(int* y, int d) {{ {INDEX} if (int part = i / d / 3) y[0] = part + i; }}"
    assert checked(write(tmp_path, text))["note"].verdict == "equivalent"


def test_the_stores_of_one_macro_may_run_in_different_launches_and_a_unions_field_may_choose(tmp_path):
    text = """#define PUT(mode) if (mode == 7) y[threadIdx.x] = 1; else if (mode == 9) y[threadIdx.x] = 2
    struct Modes { union { struct { int first, second; }; int all[2]; }; };
    __global__ void put(int* y, Modes modes) { PUT(modes.second); }
    """
    assert checked(write(tmp_path, text))["put"].verdict == "equivalent"


def test_a_barrier_that_a_warps_stands_in_for_on_a_cpu_must_stay(tmp_path):
    text = """__global__ void __launch_bounds__(64) across(int* y) {
        __shared__ int s[64];
        s[threadIdx.x] = y[threadIdx.x];
        __syncwarp();
        __syncthreads();
        y[threadIdx.x] = s[blockDim.x - 1 - threadIdx.x];
    }"""
    right = transpile.port(path := write(tmp_path, text), "opencl").source
    assert checked(path, write(tmp_path, f"{right}// edited", "right.cl"))["across"].passed
    wrong = re.sub(r"(across\(.*?tp_syncwarp.*?)\bbarrier\(.*?\);", r"\1", right, count=1, flags=re.DOTALL)
    assert checked(path, write(tmp_path, wrong, "wrong.cl"))["across"].diagnostics[0].code == "E0953"
