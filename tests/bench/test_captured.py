"""A program's own launches are timed, each time from the memory that the program gave them."""

from dataclasses import replace

from tests.support import need, write
from transpile.bench.timing import FileTimer, Job
from transpile.check.capture.program import Command, captured
from transpile.options import Options
from transpile.pipeline import porting
from transpile.runtimes import list_devices

PROGRAM = """\
__global__ void append(int* count, int* list) {
    int slot = atomicAdd(count, 1);
    if (slot >= 512) __trap();
    list[slot] = blockIdx.x * blockDim.x + threadIdx.x;
}
__global__ void shifted(const float* x, float* y) { y[threadIdx.x] = 2 * x[(int)threadIdx.x - 1]; }
__global__ void never_launched(int* y) { y[threadIdx.x] = 1; }
int main() {
    int *count, *list;
    float *x, *y;
    cudaMalloc(&count, 4), cudaMalloc(&list, 2048), cudaMalloc(&x, 1024), cudaMalloc(&y, 1024);
    cudaMemset(x, 1, 1024);
    for (int blocks : {1, 8}) cudaMemset(count, 0, 4), append<<<blocks, 64>>>(count, list);
    shifted<<<1, 64>>>(x + 3, y), shifted<<<1, 65>>>(x + 3, x + 100);
    return cudaDeviceSynchronize();
}
"""


def test_the_largest_launch_of_each_kernel_is_timed(tmp_path):
    pocl = need([device.name for device in list_devices("opencl") if device.name.startswith("pocl")], "PoCL")[0]
    path = write(tmp_path, f"#include <initializer_list>\n{PROGRAM}")
    with captured(Command((path,), None, (), Options(), for_timing=True), "emulator", 60, 1 << 20) as run:
        timer = FileTimer(Job(path, Options(), "opencl", "emulator", pocl, rounds=3, captures=run.captures))
        timings = [timer.time(number) for number in range(len(timer.kernels))]
    assert [(each.kernel, each.origin, each.problems, len(each.port)) for each in timings] == [
        ("append", "program", (), 3),
        ("shifted", "program", (), 3),
    ]
    assert timings[0].launch.startswith("grid 8, block 64")


def test_a_port_that_differs_is_timed_only_on_request(tmp_path, monkeypatch):
    def wrong_port(*given, right=porting.port_source):
        port = right(*given)
        return replace(port, program=replace(port.program, source=port.program.source.replace("12345", "54321")))

    monkeypatch.setattr(porting, "port_source", wrong_port)
    path = write(tmp_path, "__global__ void fill(int* out) { *out = 12345; }")
    launch = 'kernel = "fill"\ngrid = 1\nblock = 1\nargs.out = { shape = 1, value = 0 }'
    path.with_suffix(".bench.toml").write_text(f"[[launch]]\n{launch}")
    job = Job(path, Options(), "opencl", "emulator", "emulator", rounds=3)
    refused, timed = (FileTimer(replace(job, differing=differing)).time(0) for differing in (False, True))
    assert ([problem.code for problem in refused.problems], refused.port) == (["E0021"], ())
    assert "is 54321, and should be 12345" in timed.difference
    assert len(timed.port) == 3
