"""Ports as people write them: slips that ordinary data hides must not pass, and fair ones must not be blamed."""

import importlib.util

import pytest

from tests.support import marked_line, need, write
from transpile.check import CheckSettings, check_file
from transpile.options import Options

pytestmark = pytest.mark.xdist_group(__name__)  # Its fixtures are costly.

SETTINGS = CheckSettings(device="emulator", timeout=10, budget=3600)
INDEX = "int i = blockIdx.x * blockDim.x + threadIdx.x;"

ORIGINAL = f"""\
#include <cfloat>
#include <cstdio>
#include <cuda_bf16.h>
__global__ void broadcast(const int* x, int* y, int rounds) {{
    __shared__ int pick;
    int sum = 0;
    for (int r = 0; r < rounds; ++r) {{
        if (threadIdx.x == 0) pick = x[r];  // races
        __syncthreads();
        sum += pick;  // races too
    }}
    y[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}}
__global__ void softmax(const float* x, float* y, int rows, int cols) {{
    {INDEX}
    if (i >= rows) return;
    float m = -FLT_MAX, s = 0;
    for (int c = 0; c < cols; c++) m = fmaxf(m, x[i * cols + c]);
    for (int c = 0; c < cols; c++) s += expf(x[i * cols + c] - m);
    for (int c = 0; c < cols; c++) y[i * cols + c] = expf(x[i * cols + c] - m) / s;
}}
__global__ void short_index(const float* x, float* y, int n) {{ {INDEX} if (i < n) y[i] = x[i] + 1; }}
__global__ void int_index(const float* x, float* y, size_t n) {{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] + 1;
}}
__global__ void in_place(const float* a, float* b, int n) {{ {INDEX} if (i < n) {{ b[i] = a[i] + 1; b[i] += a[i]; }} }}
__global__ void nearest(const float* x, int* y, float by) {{ {INDEX} y[i] = min((int)rintf(x[i] / by), 127); }}
__global__ void to_bytes(const float* x, int* y) {{ {INDEX} y[i] = roundf(__saturatef(x[i]) * 255.0f); }}
__global__ void total(const float* x, float* y, int n) {{
    double sum = 0;
    for (int k = 0; k < n; k++) sum += x[k];
    y[threadIdx.x] = sum;
}}
__global__ void variance(const float* x, float* y) {{
    {INDEX}
    float mean = 0, sum = 0;
    for (int k = 0; k < 8; k++) mean += x[8 * i + k] / 8;
    for (int k = 0; k < 8; k++) sum += (x[8 * i + k] - mean) * (x[8 * i + k] - mean);
    y[i] = sum / 8;
}}
__global__ void bins(const float* x, float width, int* y) {{ {INDEX} y[i] = floorf(x[i] / width); }}
__global__ void hashes(const unsigned* x, unsigned k, unsigned* y) {{ {INDEX} y[i] = x[i] * k; }}
__global__ void offsets(int k, int* y) {{ {INDEX} y[i] = i * k; }}
__global__ void above(const float* x, float t, int* y) {{ {INDEX} y[i] = (x[2 * i] + x[2 * i + 1]) / 3 >= t * 0.6f; }}
__global__ void costly(int* y) {{ {INDEX} for (int k = 0; k < 20; k++) y[i] += k; }}
__global__ void notes(const float* x, int* bad) {{ {INDEX} if (x[i] < 0) *bad = i; }}
struct Image {{ void* pixels; size_t pitch; }};
__global__ void squash(Image image, int width) {{
    float* row = (float*)((char*)image.pixels + blockIdx.x * image.pitch);
    if (threadIdx.x < width) row[threadIdx.x] = 1.0f / (1.0f + expf(-row[threadIdx.x]));
}}
__global__ void stamp(unsigned long long* cells) {{ {INDEX} cells[i] = (unsigned long long)(cells + i); }}
__global__ void escapes(int* turns) {{
    {INDEX}
    float cx = -0.75f + i % 251 * 0.001f, cy = 0.1f + i % 13 * 0.01f, x = 0, y = 0;
    int n = 0;
    for (; n < 300 && x * x + y * y < 4; n++) {{ float t = x * x - y * y + cx; y = 2 * x * y + cy; x = t; }}
    turns[i] = n;
}}
__global__ void positives(const int* x, int* n, int* list) {{ {INDEX} if (x[i] > 0) list[atomicAdd(n, 1)] = i; }}
__global__ void never_filled(const int* x, int* y, int n) {{
    __shared__ int tile[64];
    {INDEX}
    if (i >= n) return;
    tile[threadIdx.x] = x[i];
    __syncthreads();
    y[i] = tile[63 - threadIdx.x];  // unfilled
}}
__global__ void unset(const float* x, float* y) {{
    float total;
    for (int k = 0; k < 4; k++) total += x[k];
    y[threadIdx.x] = total;
}}
__global__ void either_will_do(int* seen, int* y) {{ {INDEX} seen[i] = 1; y[i] = seen[i ^ 1] > 1 << 30 ? 0 : 5; }}
__global__ void peeks(volatile int* x, int* y) {{ x[blockIdx.x] = 7; y[blockIdx.x] = x[blockIdx.x + 1] != -9; }}
__global__ void discount(const int* x, int* y, int least) {{
    {INDEX}
    y[i] = 3 * x[i] + 1021 > least + 90001 ? x[i] : 0;
}}
__global__ void long_rows(const float* x, float* y, int width) {{
    y[threadIdx.x] = x[threadIdx.x];
    if (3 * width - 17 == 7003) y[threadIdx.x] += 1;
}}
__global__ void pairs(const float* x, float* y, int n) {{ {INDEX} if (i < n) y[i] = x[i]; }}
__global__ void masked(const float* x, const int* mask, float* y, int n) {{
    {INDEX}
    if (i < n && mask[i]) y[i] = x[i];
}}
__global__ void looks(const int* x, int* y) {{
    int lane = threadIdx.x % 32;
    y[threadIdx.x] = x[lane];
}}
__global__ void tries(const int* x, int* y) {{
    int lane = threadIdx.x % 32, count = 0;
    for (unsigned bits = x[lane] | 1; bits % 7; bits = bits * 5 + 1) count++;
    y[threadIdx.x] = count;
}}
__device__ unsigned done;
__global__ void last_block(volatile int* parts, int* sum) {{
    parts[blockIdx.x] = blockIdx.x;
    __threadfence();
    bool is_last = atomicInc(&done, gridDim.x) == gridDim.x - 1;
    __threadfence();
    for (int k = 0; is_last && k < gridDim.x; k++) *sum += parts[k];
}}
__global__ void announces(volatile int* parts, int* sum) {{
    parts[blockIdx.x] = blockIdx.x;
    __threadfence();
    bool is_last = atomicInc(&done, gridDim.x) == gridDim.x - 1;
    __threadfence();
    for (int k = 0; is_last && k < gridDim.x; k++) *sum += parts[k];
}}
__global__ void tiles(const int* x, int* y, int n) {{
    for (int base = 100; base < n; base += 148) y[threadIdx.x] += x[base];
}}
__global__ void optional(const float* x, const float* bias, float* y) {{ {INDEX} y[i] = x[i] + (bias ? bias[i] : 0); }}
__global__ void truncates(const float* x, __nv_bfloat16* y) {{ {INDEX} y[i] = __float2bfloat16(x[i]); }}
__global__ void blends(const float* x, float* y, float beta) {{ {INDEX} y[i] = beta == 0 ? x[i] : x[i] + beta * y[i]; }}
__global__ void area(const int* x, int* y, int w, int h) {{
    int sum = 0;
    for (int k = 0; k < w * h; k++) sum += x[k] & 1;
    y[threadIdx.x] = sum;
}}
__global__ void embeds(const int* ids, const float* table, float* y) {{ {INDEX} y[i] = table[ids[i]]; }}
__global__ void sums(const int* a, const int* b, int* y) {{ {INDEX} y[i] = a[i] + b[i]; }}
__global__ void flagged(int* y, int forward) {{ {INDEX} y[i] += forward ? 1 : -1; }}
__global__ void counts(const unsigned char* x, int* y, int n) {{
    for (int k = threadIdx.x; k < n; k += blockDim.x) atomicAdd(y + x[k], 1);
}}
__global__ void fixed_block(int* y) {{ {INDEX} y[i] = i; }}
__global__ void joins_warps(const int* x, int* y) {{
    __shared__ int parts[32];
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = x[threadIdx.x];
    __syncwarp();
    int sum = parts[0];
    for (int k = 1; k < blockDim.x / 32; k++) sum += parts[k];
    y[threadIdx.x] = sum;
}}
__global__ void complains(const int* x) {{ if (x[threadIdx.x] < 0) printf("%d is negative\\n", x[threadIdx.x]); }}
__global__ void reports(const int* x) {{ printf("%d\\n", x[threadIdx.x] / 2); }}
__global__ void never_stores(int* y) {{
    if (blockIdx.x == gridDim.x) *y = 1;
}}
__global__ void leaves(int* y) {{
    if (threadIdx.x == 0) {{ *y = 1; return; }}
    __syncwarp();
    if (threadIdx.x == 1) *y = 2;
}}
void launch(float* d, int* e, int n) {{
    in_place<<<(n + 63) / 64, 64>>>(d, d, n);
    fixed_block<<<4, 256>>>(e);
    broadcast<<<4, 128>>>(e, e + 1000, n);
}}
"""
LAUNCHES = """\
[[launch]]
kernel = "never_filled"
grid = 2
block = 64
args = { n = 100, x = { shape = 100 }, y = { shape = 100 } }
[[launch]]
kernel = "either_will_do"
args.seen = { low = 2, high = 9 }
"""
PORT = """\
#define INDEX int i = get_global_id(0);
kernel void broadcast(global const int* x, global int* y, int rounds) {
    local int pick;
    int sum = 0;
    for (int r = 0; r < rounds; ++r) {
        if (get_local_id(0) == 0) pick = x[r];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        sum = pick;
    }
    y[get_global_id(0)] = sum;
}
kernel void softmax(global const float* x, global float* y, int rows, int cols) {
    INDEX
    if (i >= rows) return;
    float m = FLT_MIN, s = 0;
    for (int c = 0; c < cols; c++) m = fmax(m, x[i * cols + c]);
    for (int c = 0; c < cols; c++) s += exp(x[i * cols + c] - m);
    for (int c = 0; c < cols; c++) y[i * cols + c] = exp(x[i * cols + c] - m) / s;
}
kernel void short_index(global const float* x, global float* y, int n) {
    ushort i = get_global_id(0);
    if (i < n) y[i] = x[i] + 1;
}
kernel void int_index(global const float* x, global float* y, ulong n) { INDEX if (i < n) y[i] = x[i] + 1; }
kernel void in_place(global const float* a, global float* b, int n) { INDEX if (i < n) b[i] = a[i] + 1 + a[i]; }
kernel void nearest(global const float* x, global int* y, float scale) {
    INDEX y[i] = min(convert_int_sat(round(x[i] / scale)), 127);
}
kernel void to_bytes(global const float* x, global int* y) { INDEX y[i] = rint(clamp(x[i], 0.0f, 1.0f) * 255.0f); }
kernel void bins(global const float* x, float width, global int* y) {
    INDEX y[i] = convert_int_sat(floor(x[i] * (1 / width)));
}
kernel void hashes(global const uint* x, uint k, global uint* y) { INDEX y[i] = mul24(x[i], k); }
kernel void offsets(int k, global int* y) { INDEX y[i] = mul24(i, k); }
kernel void above(global const float* x, float t, global int* y) {
    INDEX y[i] = (x[2 * i] + x[2 * i + 1]) / 3 > t * 0.6f;
}
kernel void costly(global int* y) { ushort i = get_global_id(0); for (int k = 0; k < 20; k++) y[i] += k; }
kernel void notes(global const float* x, global int* bad) { INDEX if (x[i] < 0) *bad = get_local_id(0); }
kernel void total(global const float* x, global float* y, int n) {
    float sum = 0;
    for (int k = 0; k < n; k++) sum += x[k];
    y[get_local_id(0)] = sum;
}
kernel void variance(global const float* x, global float* y) {
    INDEX
    float mean = 0, squares = 0;
    for (int k = 0; k < 8; k++) mean += x[8 * i + k] / 8, squares += x[8 * i + k] * x[8 * i + k] / 8;
    y[i] = squares - mean * mean;
}
typedef struct { ulong pixels, pitch; } Image;
kernel void squash(Image image, int width, global char* pixels) {
    global float* at = (global float*)(pixels + get_group_id(0) * image.pitch) + get_local_id(0);
    if (get_local_id(0) < (uint)width) *at = 1.0f / (1.0f + exp2(-*at * 1.442695041f));
}
kernel void stamp(global ulong* cells) { INDEX cells[i] = (ulong)(cells + i); }
kernel void escapes(global int* turns) {
    INDEX
    float cx = -0.75f + i % 251 * 0.001f, cy = 0.1f + i % 13 * 0.01f, x = 0, y = 0;
    int n = 0;
    for (; n < 300 && fma(x, x, y * y) < 4; n++) { float t = fma(x, x, -y * y) + cx; y = fma(2 * x, y, cy); x = t; }
    turns[i] = n;
}
kernel void positives(global const int* x, global int* count, global int* list) {
    int i = get_global_size(0) - 1 - get_global_id(0);
    if (x[i] > 0) list[atomic_add(count, 1)] = i;
}
kernel void never_filled(global const int* x, global int* y, int n) {
    local int tile[64];
    INDEX
    tile[get_local_id(0)] = i < n ? x[i] : 77;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < n) y[i] = tile[63 - get_local_id(0)];
}
kernel void either_will_do(global int* seen, global int* y) { INDEX seen[i] = 1; y[i] = 5; }
kernel void peeks(volatile global int* x, global int* y) { x[get_group_id(0)] = 7; y[get_group_id(0)] = 0; }
kernel void discount(global const int* x, global int* y, int least) {
    INDEX y[i] = 3 * x[i] + 1021 >= least + 90001 ? x[i] : 0;
}
kernel void long_rows(global const float* x, global float* y, int width) {
    y[get_local_id(0)] = x[get_local_id(0)] + (3 * width - 17 == 7006);
}
kernel void pairs(global const float* x, global float* y, int n) {
    INDEX float own = i <= n ? x[i] : 0; if (i < n) y[i] = own;
}
kernel void masked(global const float* x, global const int* mask, global float* y, int n) {
    INDEX if (i < n) { float own = x[i]; if (mask[i]) y[i] = own; }
}
kernel void looks(global const int* x, global int* y) {
    char lane = get_local_id(0) % 32;
    y[get_local_id(0)] = x[lane];
}
kernel void tries(global const int* x, global int* y) {
    short lane = get_local_id(0) % 32, count = 0;  // narrow
    for (uint bits = x[lane] | 1; bits % 7; bits = bits * 5 + 1) count++;
    y[get_local_id(0)] = count;
}
kernel void last_block(volatile global int* parts, global int* sum, global uint* done) {
    parts[get_group_id(0)] = get_group_id(0);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    bool is_last = atomic_inc(done) == get_num_groups(0) - 1;
    for (int k = 0; is_last && k < get_num_groups(0); k++) *sum += parts[k];
}
kernel void announces(volatile global int* parts, global int* sum, global uint* done) {
    parts[get_group_id(0)] = get_group_id(0);
    bool is_last = atomic_inc(done) == get_num_groups(0) - 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    for (int k = 0; is_last && k < get_num_groups(0); k++) *sum += parts[k];
}
kernel void tiles(global const int* x, global int* y, int n) {
    for (int base = 100; base < n - 1; base += 148) y[get_local_id(0)] += x[base];
}
kernel void optional(global const float* x, global const float* bias, global float* y) { INDEX y[i] = x[i] + bias[i]; }
kernel void truncates(global const float* x, global ushort* y) {
    INDEX y[i] = isnan(x[i]) ? 0x7fff : as_uint(x[i]) >> 16;
}
kernel void blends(global const float* x, global float* y, float beta) {
    INDEX y[i] = beta == 0 && !isnan(y[i]) ? x[i] : x[i] + beta * y[i];
}
kernel void area(global const int* x, global int* y, int w, int h) {
    int sum = 0;
    for (int k = 0; k < (w > 999 || h > 999 ? w * h : (ushort)(w * h)); k++) sum += x[k] & 1;
    y[get_local_id(0)] = sum;
}
kernel void embeds(global const int* ids, global const float* table, global float* y) {
    INDEX y[i] = table[ids[i] & 0xffff];
}
kernel void sums(global const int* a, global const int* b, global int* y) { INDEX y[i] = (float)a[i] + b[i]; }
kernel void flagged(global int* y, int forward) { INDEX y[i] += forward == 1 ? 1 : -1; }
kernel void counts(global const uchar* x, global int* y, int n) {
    local int own[256];
    for (int k = get_local_id(0); k < 256; k += get_local_size(0)) own[k] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = get_local_id(0); k < n; k += get_local_size(0)) atomic_add(own + x[k], 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = get_local_id(0); k < 256; k += get_local_size(0)) if (own[k]) atomic_add(y + k, (ushort)own[k]);
}
__attribute__((reqd_work_group_size(64, 1, 1))) kernel void fixed_block(global int* y) { INDEX y[i] = i; }
kernel void joins_warps(global const int* x, global int* y) { y[get_local_id(0)] = x[0]; }
kernel void complains(global const int* x) {
    if (x[get_local_id(0)] < 0) printf("%d is negative\\n", x[get_local_id(0)]);
}
kernel void reports(global const int* x) { printf("%d\\n", x[get_local_id(0)] >> 1); }
kernel void never_stores(global int* y) {}
kernel void leaves(global int* y) { if (get_local_id(0) == 0) *y = 1; }
kernel void unset(global const float* x, global float* y) { y[get_local_id(0)] = x[0] + x[1] + x[2] + x[3]; }
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("by_hand")
    write(folder, LAUNCHES, "kernel.launch.toml")
    found = check_file(
        write(folder, ORIGINAL), Options(), ["opencl"], SETTINGS, {"opencl": write(folder, PORT, "k.cl")}
    )
    return {result.kernel: result for result in found}


SLIPS = """softmax short_index in_place nearest to_bytes total variance discount long_rows tiles optional
truncates blends area embeds sums flagged counts bins hashes above costly"""


@pytest.mark.parametrize("kernel", SLIPS.split())
def test_a_slip_that_ordinary_data_hides_is_different(results, kernel):
    assert results[kernel].verdict == "different"


@pytest.mark.parametrize(
    ("kernel", "code"),
    [
        ("int_index", "E0941"),
        ("offsets", "E0951"),
        ("pairs", "E0952"),
        ("last_block", "E0953"),
        ("announces", "E0953"),
        ("reports", "E0954"),
        ("fixed_block", "E0806"),
        ("joins_warps", "E0920"),
    ],
)
def test_a_slip_that_no_array_shows_is_reported(results, kernel, code):
    assert (results[kernel].verdict, results[kernel].diagnostics[0].code) == ("inconclusive", code)


def test_a_store_that_threads_race_at_is_not_tested_by_a_lone_writer_alone(results):
    assert results["notes"].verdict != "equivalent"


def test_a_pass_does_not_rest_on_launches_too_simple_to_race(results):
    result = results["broadcast"]
    assert (result.verdict, "data race" in result.diagnostics[0].message) == ("inconclusive", True)
    assert result.diagnostics[0].span.line in (marked_line(ORIGINAL, "races"), marked_line(ORIGINAL, "races too"))


@pytest.mark.parametrize("kernel", ["squash", "stamp", "positives", "masked", "looks", "complains", "never_stores"])
def test_a_fair_port_passes(results, kernel):
    assert results[kernel].verdict == "equivalent"


def test_a_narrower_variable_is_named_at_its_line_unless_it_is_known_to_fit(results):
    (error,) = results["tries"].diagnostics
    assert (error.code, error.span.line, "`count`" in error.message) == ("E0951", marked_line(PORT, "narrow"), True)


def test_a_port_is_not_blamed_for_the_store_of_a_thread_that_left_before_a_barrier(results):
    assert results["leaves"].verdict != "different"


def test_a_list_that_atomics_fill_is_said_to_be_in_any_order(results):
    assert results["positives"].unordered == ("list",)


def test_a_count_that_a_fused_product_changes_is_not_blamed_on_the_port(results):
    assert results["escapes"].verdict != "different"
    assert results["escapes"].set_aside


def test_shared_memory_that_exited_threads_never_filled_is_the_originals_fault(results):
    problem = results["never_filled"].diagnostics[0]
    assert (results["never_filled"].verdict, problem.span.line) == ("inconclusive", marked_line(ORIGINAL, "unfilled"))
    assert "uninitialized" in problem.message


def test_a_race_that_changes_no_result_is_a_warning(results):
    assert (results["either_will_do"].verdict, results["either_will_do"].diagnostics[0].code) == ("equivalent", "W0948")


def test_a_port_is_not_blamed_for_what_timing_may_decide(results):
    assert (results["peeks"].verdict, results["peeks"].diagnostics[0].code) == ("inconclusive", "E0921")


def test_a_scalar_that_is_read_before_it_is_set_is_named(results):
    assert (results["unset"].verdict, "`total`" in results["unset"].diagnostics[0].message) == ("inconclusive", True)


def test_our_own_ports_take_the_hosts_launch_in_place_and_count_printfs_arguments(tmp_path):
    text = f"""#include <cstdio>
    __global__ void in_place(const float* a, float* b) {{ {INDEX} b[i] = a[i] + 1; b[i] += a[i]; }}
    __global__ void prints(int* x) {{ x[threadIdx.x] = printf("%d %d\\n", 1, 23); }}
    void launch(float* d) {{ in_place<<<2, 64>>>(d, d); }}
    """
    found = check_file(write(tmp_path, text), Options(), ["metal"], SETTINGS)
    assert [(result.verdict, result.diagnostics) for result in found] == [("equivalent", ())] * 2


SCRIPT = """\
from numba import cuda

@cuda.jit("void(float32[:], float32[:])")
def rounds(a, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = round(a[i % a.size], 1)

@cuda.jit("void(int32[:], int32[:])")
def endless(a, b):
    s = 0
    while b[s] != 123456789:
        s = (s + 1) % b.shape[0]
    a[0] = s
"""
SCRIPT_LAUNCHES = """\
[[launch]]
kernel = "rounds"
grid = 1
block = 2
args = { a = { shape = 2, value = [1.55, 1e20] }, out = { shape = 2, value = 0 } }
[[launch]]
kernel = "endless"
grid = 1
block = 1
args = { a = { shape = 1 }, b = { shape = 4, value = 0 } }
"""


def test_numbas_rounding_is_the_gpus_and_a_kernel_is_blamed_for_its_own_loop(tmp_path):
    need(importlib.util.find_spec("numba"), "Numba")
    write(tmp_path, SCRIPT_LAUNCHES, "k.launch.toml")
    settings = CheckSettings(device="emulator", timeout=2, budget=3600)
    rounds, endless = check_file(write(tmp_path, SCRIPT, "k.py"), Options(), ["opencl"], settings)
    assert rounds.passed
    assert (endless.diagnostics[0].code, endless.diagnostics[0].span.line >= endless.span.line) == ("E0925", True)
