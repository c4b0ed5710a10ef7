"""A crash costs the time of one kernel, and not of those after it."""

from tests.support import need, write
from transpile.bench.isolation import IsolatedTimer
from transpile.bench.timing import Job
from transpile.options import Options
from transpile.runtimes import list_devices

KERNELS = """
__global__ void original_crashes(int* out) { out[threadIdx.x + 1000] = 1; }
__global__ void port_crashes(int* out) { out[place(threadIdx.x)] = 1; }
__global__ void sound(int* out) { out[threadIdx.x] = 1; }
"""
WRONG_RULE = '[[rule]]\ncuda = "long long place(int i)"\nportable = "i"\nopencl = "(long)(i + 1) << 50"'
LAUNCH = '[[launch]]\nkernel = "{}"\ngrid = 1\nblock = 4\nargs = {{ out = {{ shape = 4 }} }}\n'


def test_kernels_after_a_crash_are_timed(tmp_path):
    pocl = need([device.name for device in list_devices("opencl") if device.name.startswith("pocl")], "PoCL")[0]
    names = ["original_crashes", "port_crashes", "sound"]
    write(tmp_path, "".join(map(LAUNCH.format, names)), "kernel.bench.toml")
    options = Options(rules=(write(tmp_path, WRONG_RULE, "rules.toml"),))
    job = Job(write(tmp_path, KERNELS), options, "opencl", "emulator", pocl, rounds=3)

    original, port, sound = IsolatedTimer().time_file(job)

    assert [timing.kernel for timing in (original, port, sound)] == names
    assert original.crashed and "byte 4000 of `out`" in original.problems[0].message
    assert port.crashed and "Segmentation fault" in port.problems[0].message
    assert not sound.problems and len(sound.original) == len(sound.port) == 3
