"""OpenCL text on a driver and on the emulator, in this process and in a child."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest

from tests.support import ROOT, need
from transpile.core.program import Binding, DataType, Kernel, Origin, Parameter, Program
from transpile.runtimes import list_devices, open_device
from transpile.runtimes.base import BuildFailed, LaunchFailed, TimedOut, Unavailable
from transpile.runtimes.module import Module

WORDS = DataType("pointer", 8, 8, element=DataType("void", 1, 1))


def program_of(text, *names):
    """Each kernel takes two buffers and dynamic local memory."""
    parameters = Parameter("in", WORDS), Parameter("out", WORDS)
    origins = Origin("buffer", 0), Origin("buffer", 1), Origin("shared")
    bindings = tuple(Binding(name, origins[n], n) for n, name in enumerate(("in", "out", "scratch")))
    return Program("opencl", text, tuple(Kernel(name, name, parameters, bindings) for name in names))


TEXT = """
#define KERNEL(name) kernel void name(global int* in, global int* out, local int* scratch)
KERNEL(reverse) {
    local int offset[1];
    size_t i = get_local_id(0);
    if (i == 0) offset[0] = get_group_id(0);
    scratch[i] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = scratch[get_local_size(0) - 1 - i] + offset[0];
}
KERNEL(wild) { out[(long)in[0] << 16] = 1; }
KERNEL(endless) { while (((volatile global int*)in)[0]) {} }
KERNEL(leave) { if (get_local_id(0)) return; barrier(CLK_LOCAL_MEM_FENCE); }
"""
PROGRAM = program_of(TEXT, "reverse", "wild", "endless", "leave")


def driver(isolated=False):
    name = need(next((d.name for d in list_devices("opencl") if d.name == "pocl"), None), "PoCL")
    return open_device("opencl", name, isolated=isolated)


def reverses(module):
    out = np.zeros(8, np.int32)
    seconds = module.get_function("reverse")(2, 4, (np.arange(8, dtype=np.int32), out), shared_mem=16)
    return seconds > 0 and out.tolist() == [3, 2, 1, 0, 8, 7, 6, 5]


def test_a_driver_in_this_process():
    module = Module(PROGRAM, driver())
    assert reverses(module)
    data = np.zeros(1024, np.int32)
    with pytest.raises(Unavailable, match=r"E0806.*multiple of"):
        module.get_function("reverse")(1, 1, (data, data[1:]), shared_mem=4)
    data[0] = 9
    module.get_function("reverse")(1, 1, (data, data[512:]), shared_mem=4)
    assert data[512] == 9


@pytest.mark.parametrize("where", ["driver", "emulator"])
def test_a_child_process_takes_crashes_and_endless_loops(where):
    module = Module(PROGRAM, driver(isolated=True) if where == "driver" else open_device("opencl", "emulator"))
    far, out = np.array([1 << 30], np.int32), np.zeros(1, np.int32)
    with pytest.raises(LaunchFailed, match="E0802"):
        module.get_function("wild")(1, 1, (far, out))
    with pytest.raises(TimedOut):
        module.get_function("endless")(1, 1, (far, out), timeout=0.3)
    assert reverses(module)


@pytest.mark.parametrize("where", ["driver", "emulator"])
def test_a_build_error_carries_the_compilers_words(where):
    with pytest.raises(BuildFailed, match=r"(?s)E0801.*no_such_name"):
        (driver(isolated=True) if where == "driver" else open_device("opencl", "emulator")).build(
            program_of("kernel void k() { no_such_name = 1; }", "k")
        )


def test_the_emulator_is_strict_about_barriers_and_can_watch_a_port():
    device, data = open_device("opencl", "emulator"), np.zeros(8, np.int32)
    with pytest.raises(LaunchFailed, match="exited without reaching this barrier"):
        Module(PROGRAM, device).get_function("leave")(1, 2, (data, data))
    racy = Module(program_of(TEXT.replace("barrier(CLK_LOCAL_MEM_FENCE);", ""), "reverse"), device)
    observation, _ = racy.get_function("reverse").watch(1, 4, (data, data.copy()), shared_mem=16)
    assert {finding.kind for finding in observation.findings} == {"race", "uninitialised"}


BUILTIN_CASES = """
    convert_int_sat_rte(x) | convert_uchar_sat(x) | convert_float_rtn(i) | convert_float_rtp((ulong)i) | rint(x)
    | fmin(x, y) | fmod(x, y) | sinpi(x) | exp10(x) | pown(x, i % 4) | ldexp(x, i % 9) | fma(x, y, x) | rsqrt(x)
    | nextafter(x, y) | convert_int4_sat_rtp((float4)x).z | isnan((float2)x).y | select(x, y, i)
    | select((float2)x, (float2)y, (int2)i).y | (frexp(x, &j), isfinite(x) ? j : 0) | (sincos(y / 1e38f, &z), z)
    | dot((float2)(x, 1), (float2)(2, 0)) | (vstore_half_rtp(x, 0, (half*)&j), vload_half(0, (half*)&j))
    | clamp(i, -3, 70) | clz(i) | clz((short)i) | mul_hi(i, i) | (int)mul_hi((ulong)i, (ulong)i) | popcount((char)i)
    | rotate(i, i) | add_sat(i, i) | rhadd(i, 4) | abs(i) | convert_short_sat(i) | convert_uint_sat((long)i * 3)
    | vload2(0, in).y | bitselect(i, 5, 12) | any((int2)(0, i)) | PASTE(convert_, ushort_sat)(i)
    | (out[0] = i, atomic_max(out, 7), out[0])
"""


def test_the_emulators_built_ins_agree_with_a_drivers():
    cases = [case.strip() for case in BUILTIN_CASES.split("|")]
    text = f"""#define PASTE(a, b) a##b
        kernel void k(global int* in, global int* out, local int* scratch) {{
            int i = in[get_global_id(0)], j; float x = as_float(i), y = as_float(in[get_global_id(0) ^ 5]), z;
            out += get_global_id(0) * {len(cases)};
            {" ".join(f"out[{n}] = as_int((float)({case}));" for n, case in reversed(list(enumerate(cases))))}
        }}"""
    floats = np.array([0, 0.5, -2.5, 3.5, 1e-3, 300.25, -1e12, 4e9, np.inf, np.nan, 7, -7.75], np.float32)
    values = np.concatenate([floats.view(np.int32), np.array([-1, 77, -(2**31) + 1, 2**24 + 1], np.int32)])
    results = np.zeros((2, 16, len(cases)), np.float32)
    for out, device in zip(results, (driver(), open_device("opencl", "emulator")), strict=True):
        Module(program_of(text, "k"), device).get_function("k")(1, 16, (values, out))
    for case, want, got in zip(cases, results[0].T, results[1].T, strict=True):
        approximate = case.startswith(("sinpi", "exp10", "pown", "rsqrt", "(sincos"))
        np.testing.assert_allclose(got, want, rtol=1e-6 * approximate, atol=1e-44 * approximate, err_msg=case)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_child_outlives_a_killed_parent():
    script = """if True:
        import numpy as np
        from tests.runtimes.test_opencl import PROGRAM, Module, open_device
        from transpile.runtimes.emulator.device import _worker
        endless = Module(PROGRAM, open_device("opencl", "emulator")).get_function("endless")
        print(_worker.start().process.pid, flush=True)
        endless(1, 1, (np.ones(1, np.int32), None))
    """
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, stdout=subprocess.PIPE) as parent:
        child = int(parent.stdout.readline())
        time.sleep(0.1)
        parent.kill()
    for _ in range(600):
        if not os.access(f"/proc/{child}/exe", os.F_OK):
            return
        time.sleep(0.05)
    pytest.fail("the child is still running")
