"""`transpile check --run`: programs, scripts and test suites supply the launches."""

import importlib.util
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import transpile
from tests.support import command, need, write
from transpile.check.capture import supervision
from transpile.check.capture.program import Command, captured
from transpile.options import Options

PROGRAM = Path(__file__).parent / "recorded_program" / "lists.cu"


def check(folder, *args, program=()):
    """The exit status, and each kernel's result."""
    done = command("check", *args, "--device", "emulator", "--json", "results.json", *program, cwd=folder)
    assert (folder / "results.json").exists(), done.stderr
    return done.returncode, {r["kernel"]: r for r in json.loads((folder / "results.json").read_text())["results"]}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    shutil.copy(PROGRAM, folder)
    done = command("check", "lists.cu", "--run", "--record", "--device", "emulator", "--", "200", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


def test_a_programs_launches_verify_what_guesses_cannot(tmp_path):
    shutil.copy(PROGRAM, tmp_path)
    status, results = check(tmp_path, "lists.cu", "--to", "metal", program=("--run", "--", "200"))
    assert status == 0
    assert {name: result["captured"] > 0 for name, result in results.items()} == dict.fromkeys(results, True)
    assert results["walk"]["launches"] > results["walk"]["captured"]  # Guesses are added.


def test_recorded_launches_are_checked_without_the_program(recorded):
    right = transpile.port(recorded / "lists.cu", to="opencl").source
    assert right.count("0x5EC2E7") == 1
    write(recorded, right.replace("0x5EC2E7", "0x5EC2E8"), "wrong.cl")
    _, results = check(recorded, "lists.cu", "--against", "wrong.cl")
    assert {name: result["verdict"] for name, result in results.items()} == {
        "walk": "equivalent",
        "secret": "different",
        "halves": "equivalent",
        "again": "equivalent",
    }
    assert "from the program" in results["secret"]["diagnostics"][0]["message"]


def test_a_program_that_was_recorded_on_a_gpu_checks_without_one():
    done = command("check", PROGRAM, "--to", "opencl,metal", "--device", "emulator", "--rerun")
    assert (done.returncode, done.stdout.count("(1 from the program)"), done.stdout.count("on NVIDIA H100")) == (
        0,
        8,
        8,
    )


def test_an_executable_is_checked_with_the_flags_that_it_was_built_with(tmp_path):
    kernel = "template <int N> __global__ void fill(int* y) { y[threadIdx.x] = N + OFFSET; }"
    write(tmp_path, "#define OFFSET 3\n", "include/offset.h")
    main = "int main() { int* y; cudaMalloc(&y, 128); fill<SIZE><<<1, 32>>>(y); return cudaDeviceSynchronize(); }"
    write(tmp_path, f"#include <offset.h>\n{kernel}\n{main}\n", "src/main.cu")
    built = command(
        "build", "main.cu", "-I../include", "-DSIZE=7", "--to", "opencl", "-o", "../app", cwd=tmp_path / "src"
    )
    assert built.returncode == 0, built.stderr
    status, results = check(tmp_path, "app", "--to", "opencl", program=["--run"])
    assert (status, {name: result["captured"] for name, result in results.items()}) == (0, {"fill<7>": 1})


def test_a_hosts_lambda_and_code_from_another_file_are_checked(tmp_path):
    write(tmp_path, "__device__ int twice(int x) { return 2 * x; }\n", "twice.cu")
    text = """__device__ int twice(int x);
    template <class F> __global__ void each(F f) { f(threadIdx.x); }
    int main() {
        int* y;
        cudaMalloc(&y, 128);
        each<<<1, 32>>>([=] __device__(int i) { y[i] = twice(i); });
        return cudaDeviceSynchronize();
    }
    """
    write(tmp_path, text, "main.cu")
    status, results = check(tmp_path, ".", "--to", "opencl", program=["--run"])
    assert (status, [result["captured"] for result in results.values()]) == (0, [1])


def test_a_large_launch_is_cut_down_and_varied_until_every_store_has_run(tmp_path):
    text = """__global__ void edges(const unsigned* key, int* y, int n, int turns, bool also) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (*key * 2654435761u != 777u * 2654435761u) return;
        for (int k = 0; k < turns; k++) y[i] += k;
        if (also) y[i] *= 3;
        if (i == n - 1) y[i] = -1;
    }
    int main() {
        unsigned *key, value = 777;
        int* y;
        cudaMalloc(&key, 4), cudaMalloc(&y, 4 << 22), cudaMemset(y, 0, 4 << 22);
        cudaMemcpy(key, &value, 4, cudaMemcpyHostToDevice);
        edges<<<1 << 14, 256>>>(key, y, 1 << 22, 40, false);
        return cudaDeviceSynchronize();
    }
    """
    write(tmp_path, text, "main.cu")
    status, results = check(tmp_path, "main.cu", "--to", "opencl", program=["--run"])
    assert (status, results["edges"]["captured"]) == (0, 3)


def test_a_programs_own_overrun_and_its_failure_are_reported(tmp_path):
    text = """__global__ void fill(int* y, int n) { if (threadIdx.x <= n) y[threadIdx.x] = 1; }
    int main() { int* y; cudaMalloc(&y, 400); fill<<<1, 128>>>(y, 100); cudaDeviceSynchronize(); return 3; }
    """
    done = command("check", write(tmp_path, text), "--to", "opencl", "--device", "emulator", "--run")
    assert "goes out of bounds" in done.stdout
    assert "W0945" in done.stderr


def test_a_program_that_launches_nothing_fails_with_its_last_words(tmp_path):
    write(tmp_path, 'raise SystemExit("usage: sums FILE")\n', "sums.py")
    done = command("check", "sums.py", "--run", cwd=tmp_path)
    assert (done.returncode, "E0944" in done.stderr, "usage: sums FILE" in done.stderr) == (1, True, True)


SUITE = """\
import numpy as np
from numba import cuda, vectorize

@cuda.jit
def column_sums(table, out):
    j = cuda.grid(1)
    if j < out.size:
        for i in range(table.shape[0]):
            out[j] += table[i, j]

def adder(amount):
    @cuda.jit
    def add(x):
        x[cuda.grid(1)] += amount
    return add

@vectorize(["float32(float32)"], target="cuda")
def halved(x):
    return x / 2

def test_others():
    for amount in (1, 2):
        adder(amount)[1, 8](np.zeros(8, np.int32))
    halved(np.ones(8, np.float32))

def test_sums():
    table, out = np.arange(120, dtype=np.int32).reshape(6, 20), np.zeros(10, np.int64)
    column_sums[1, 32](table[:, ::2], out)
    assert (out == table[:, ::2].sum(0)).all()
"""


def test_a_test_suite_gives_a_python_kernel_its_types_and_launches(tmp_path):
    need(importlib.util.find_spec("numba"), "Numba")
    write(tmp_path, SUITE, "test_sums.py")
    status, results = check(
        tmp_path, ".", "--to", "opencl", program=("--run", "-m", "pytest", "--", "-q", "test_sums.py")
    )
    assert (status, [result["captured"] for result in results.values()]) == (0, [1] * 4)


TABLE = """
import cupy
code = 'extern "C" __global__ void gather(const float** rows, float* out) { out[threadIdx.x] = rows[threadIdx.x][1]; }'
gather, rows = cupy.RawKernel(code, "gather"), [cupy.arange(4, dtype="f") + n for n in range(3)]
gather((1,), (3,), (cupy.array([row.data.ptr for row in rows], "u8"), cupy.zeros(3, "f")))
"""


def test_a_scripts_table_of_pointers_is_captured_with_its_rows(tmp_path):
    write(tmp_path, TABLE, "table.py")
    status, results = check(tmp_path, "table.py", "--to", "opencl", program=("--run",))
    assert (status, [result["captured"] for result in results.values()]) == (0, [1])


@pytest.mark.parametrize("writes", ["never", "in the working folder", "elsewhere"])
def test_a_program_is_stopped_only_while_it_has_written_no_file(tmp_path, monkeypatch, writes):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    need(sys.platform == "linux" or writes != "elsewhere", "Linux")
    result = tmp_path / ("result.txt" if writes == "elsewhere" else "work/result.txt")
    result.write_text("old")
    script = f"""if 1:
        import time
        file = open({str(result)!r}, {"r" if writes == "never" else "w"!r})
        {"file.close()" if writes == "in the working folder" else ""}
        open({str(tmp_path / "begun")!r}, "w").close()
        time.sleep({600 if writes == "never" else 0.7})
        open({str(result)!r}, "w").write("new")
    """
    ending = supervision.supervise([sys.executable, "-c", script], dict(os.environ), 60, (tmp_path / "begun").exists)
    assert (ending.problem, result.read_text()) == ("", "old" if writes == "never" else "new")


def test_a_launch_is_left_out_only_where_it_would_change_nothing(tmp_path):
    text = """#include <cstdio>
    __device__ unsigned slowly(unsigned x) { for (int k = 0; k < 4000000; k++) x = x * x + 1; return x; }
    __global__ void settles(unsigned* y) { y[0] = slowly(y[1]); printf("ran\\n"); }
    __global__ void counts(unsigned* y) { y[2] += 1 + (slowly(y[1]) == 7); }
    __global__ void unused() {}
    int main(int, char** argv) {
        unsigned *y, seen[3];
        freopen(argv[1], "w", stdout);
        cudaMalloc(&y, 12), cudaMemset(y, 0, 12);
        for (int k = 0; k < 100; k++) settles<<<1, 1>>>(y);
        for (int k = 0; k < 20; k++) counts<<<1, 1>>>(y);
        cudaMemset(y, 0, 4), settles<<<1, 1>>>(y);
        cudaMemcpy(seen, y, 12, cudaMemcpyDeviceToHost);
        printf("%d %u", seen[0] != 0, seen[2]);
    }
    """
    output = tmp_path / "result.txt"
    with captured(Command((write(tmp_path, text),), None, (str(output),), Options()), "emulator", 120, 1 << 20) as run:
        *launches, result = output.read_text().splitlines()
        assert (len(launches) < 100, result, run.warnings) == (True, "1 20", ())


def test_a_library_kernel_is_checked_if_it_calls_the_users_functor(tmp_path):
    text = """#include <thrust/device_vector.h>
    #include <thrust/transform.h>
    struct Halve { __device__ float operator()(float x) const { return x / 2; } };
    int main() {
        thrust::device_vector<float> x(300, 3.0f);
        thrust::transform(x.begin(), x.end(), x.begin(), Halve());
    }
    """
    status, results = check(tmp_path, write(tmp_path, text), "--to", "opencl", program=("--run",))
    assert (status, [("Halve" in kernel, result["captured"]) for kernel, result in results.items()]) == (0, [(True, 1)])


def test_an_array_too_large_to_save_is_extended_as_far_as_its_launch_goes(tmp_path):
    text = """
    __global__ void wraps(const float* x, float* y) { y[threadIdx.x] = x[600000 - threadIdx.x] + 1; }
    int main() {
        float *x, *y;
        cudaMalloc(&x, 4 << 20), cudaMalloc(&y, 256), cudaMemset(x, 0, 4 << 20);
        wraps<<<1, 64>>>(x, y);
    }
    """
    _, results = check(tmp_path, write(tmp_path, text), "--to", "opencl", "--memory", "8", program=("--run",))
    assert results["wraps"]["captured"] == 1


def test_blocks_are_sampled_from_a_grid_that_cannot_be_cut(tmp_path):
    text = """__global__ void paths(const unsigned* key, unsigned* y) {
        if (*key * 2654435761u != 777u * 2654435761u) return;
        for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < 1 << 18; i += gridDim.x * blockDim.x) {
            unsigned x = i;
            for (int k = 0; k < 2000; k++) x = x * x + *key;
            y[i] = x;
            if (i == (1 << 18) - 1) y[i] = 12345;
        }
    }
    int main() {
        unsigned *key, *y, value = 777;
        cudaMalloc(&key, 4), cudaMalloc(&y, 4 << 18), cudaMemcpy(key, &value, 4, cudaMemcpyHostToDevice);
        paths<<<1 << 12, 64>>>(key, y);
    }
    """
    right = transpile.port(write(tmp_path, text, "main.cu"), to="opencl").source
    status, results = check(tmp_path, "main.cu", "--to", "opencl", program=["--run"])
    assert (status, results["paths"]["captured"]) == (0, 2)
    write(tmp_path, right.replace("12345", "12346"), "wrong.cl")
    status, results = check(tmp_path, "main.cu", "--against", "wrong.cl", program=["--run"])
    assert (status, results["paths"]["diagnostics"][0]["code"]) == (1, "E0958")


def test_a_script_may_run_what_was_built_for_another_target(tmp_path):
    main = "int main() { int* y; cudaMalloc(&y, 128); fill<<<1, 32>>>(y); return cudaDeviceSynchronize(); }"
    write(tmp_path, f"__global__ void fill(int* y) {{ y[threadIdx.x] = 1; }}\n{main}\n", "main.cu")
    assert command("build", "main.cu", "--to", "metal", "-o", "app", cwd=tmp_path).returncode == 0
    write(tmp_path, 'import subprocess\nsubprocess.run("./app", check=True)\n', "script.py")
    done = command("check", "script.py", "--to", "metal", "--run", cwd=tmp_path)
    assert (done.returncode, "(1 from the program)" in done.stdout) == (0, True)


def test_launches_that_any_order_may_decide_are_compared_in_one_order(tmp_path):
    text = """__global__ void last(int* y) { y[threadIdx.x % 4] = 7 * threadIdx.x; }
    __global__ void lost(int* y) { y[threadIdx.x % 4] += threadIdx.x; }
    __global__ void planes(float y[][300][300]) { y[blockIdx.x + 6][299][threadIdx.x] = 1; }
    __global__ void unused(int* y) { y[0] = 1; }
    int main() {
        int* y;
        cudaMalloc(&y, 8 << 20), cudaMemset(y, 0, 8 << 20);
        last<<<1, 64>>>(y), lost<<<1, 64>>>(y), planes<<<2, 64>>>((float(*)[300][300])y);
    }
    """
    right = transpile.port(write(tmp_path, text, "main.cu"), to="opencl").source
    run = "--run", "--only-launched"
    _, results = check(tmp_path, "main.cu", "--to", "opencl", program=run)
    assert {name: result["captured"] for name, result in results.items()} == {"last": 1, "lost": 0, "planes": 1}
    assert (results["last"]["verdict"], results["last"]["diagnostics"][0]["code"]) == ("equivalent", "W0948")
    write(tmp_path, right.replace("7 * ", "8 * "), "wrong.cl")
    _, results = check(tmp_path, "main.cu", "--against", "wrong.cl", "-k", "last", program=run)
    assert "in the same order, y[0] is 480" in results["last"]["diagnostics"][0]["message"]


def test_a_program_that_relies_on_warps_in_step_is_checked_so(tmp_path):
    text = """template <int MASK> __global__ void swaps(int* y) {
        __shared__ int s[64];
        s[threadIdx.x] = y[threadIdx.x] + threadIdx.x;
        y[threadIdx.x] = s[threadIdx.x ^ MASK];
    }
    int main() { int* y; cudaMalloc(&y, 256), cudaMemset(y, 0, 256); swaps<7><<<1, 64>>>(y), swaps<63><<<1, 64>>>(y); }
    """
    _, results = check(tmp_path, write(tmp_path, text), "--to", "metal", program=("--run",))
    found = {name: (result["verdict"], result["diagnostics"][0]["code"]) for name, result in results.items()}
    assert found == {"swaps<7>": ("equivalent", "W0957"), "swaps<63>": ("inconclusive", "E0920")}


DULL = """#define SUM(name) __global__ void name(int* y) { \\
    __shared__ int s[64]; \\
    s[threadIdx.x] = y[threadIdx.x], s[threadIdx.x + 32] = y[threadIdx.x + 32]; \\
    y[threadIdx.x] = s[threadIdx.x + 16]; \\
}
SUM(wrong_index) SUM(no_barrier)
__global__ void keyed(const unsigned* key, int* y) {
    if (key[key[0]] * 2654435761u == 777u * 2654435761u) y[threadIdx.x] = y[threadIdx.x + 48] + 1;
}
__global__ void wraps(int* y) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < 1 << 18; i += gridDim.x * blockDim.x)
        for (int k = 0; k < 1000; k++) y[i] += blockIdx.x;
}
int main() {
    int* y;
    unsigned *key, keys[] = {1, 777};
    cudaMalloc(&y, 4 << 18), cudaMalloc(&key, 8), cudaMemcpy(key, keys, 8, cudaMemcpyHostToDevice);
    cudaMemset(y, 1, 4 << 18), wrong_index<<<1, 32>>>(y), no_barrier<<<1, 32>>>(y), keyed<<<1, 32>>>(key, y);
    wraps<<<1 << 12, 64>>>(y);
}
"""
DULL_PORT = """#include <metal_stdlib>
using namespace metal;
#define T uint t [[thread_position_in_threadgroup]]
kernel void wrong_index(device int* y [[buffer(0)]], T) {
    threadgroup int s[64];
    s[t] = y[t], s[t + 32] = y[t + 32];
    simdgroup_barrier(mem_flags::mem_threadgroup);
    y[t] = s[t + 8];
}
kernel void no_barrier(device int* y [[buffer(0)]], T) {
    threadgroup int s[64];
    s[t] = y[t], s[t + 32] = y[t + 32];
    y[t] = s[t + 16];
}
kernel void keyed(device const uint* key [[buffer(0)]], device int* y [[buffer(1)]], T) {
    if (key[key[0]] * 2654435761u == 777u * 2654435761u) y[t] = y[t + 40] + 1;
}
kernel void wraps(device int* y [[buffer(0)]], uint i [[thread_position_in_grid]],
                  uint all [[threads_per_grid]], uint block [[threadgroup_position_in_grid]]) {
    for (; i < 1 << 18; i += all) for (int k = 0; k < 1000; k++) y[i] += block % 2048;
}
"""


def test_a_programs_dull_data_or_large_grid_lets_no_wrong_port_pass(tmp_path):
    port = write(tmp_path, DULL_PORT, "port.metal")
    _, results = check(tmp_path, write(tmp_path, DULL), "--against", port, program=["--run"])
    codes = {name: result["diagnostics"][0]["code"] for name, result in results.items()}
    assert codes == {"wrong_index": "E0930", "no_barrier": "E0953", "keyed": "E0930", "wraps": "E0958"}
