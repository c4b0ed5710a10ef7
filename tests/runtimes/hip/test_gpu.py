"""The runtime for AMD's GPUs, against a mock of the HIP library. This shows the calls made, and no more."""

import ctypes
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

import transpile
from tests.support import need, write
from transpile.runtimes import hip
from transpile.runtimes.base import BuildFailed, LaunchFailed, Unavailable
from transpile.runtimes.hip.compiler import CodeObject
from transpile.runtimes.hip.gpu import Runtime, list_gpus
from transpile.runtimes.module import Module

KERNEL = "namespace n { __device__ int bias; }\n__global__ void k(int* out, int x) { *out = x + n::bias; }"
S_TRAP = bytes.fromhex("020092bf")


class MockHip:
    """Device memory is host memory, and a launch does what KERNEL does."""

    def __init__(self):
        self.memory, self.bias, self.failing = [], ctypes.c_int(), {}
        self.trapped = ctypes.c_uint()
        self.hipGetErrorString = Mock(return_value=b"it went wrong")

    def __getattr__(self, name):
        return lambda *_: self.failing.get(name, 0)

    def hipGetDeviceCount(self, count):
        count._obj.value = 1

    def hipMalloc(self, address, size):
        self.memory.append(ctypes.create_string_buffer(size.value))
        address._obj.value = ctypes.addressof(self.memory[-1])
        return self.failing.get("hipMalloc")

    def hipMemcpyHtoD(self, to, source, size):
        ctypes.memmove(to, source, size.value)

    hipMemcpyDtoH = hipMemcpyHtoD

    def hipModuleGetGlobal(self, address, size, _module, symbol):
        variable = {b"lowered bias": self.bias, b"__transpile_trapped": self.trapped}[symbol]
        address._obj.value, size._obj.value = ctypes.addressof(variable), 4

    def hipModuleLaunchKernel(self, _function, *arguments):
        *self.shape, _stream, values, _extra = arguments
        out = ctypes.c_int.from_address(ctypes.c_void_p.from_address(values[0]).value)
        out.value = ctypes.c_int.from_address(values[1]).value + self.bias.value
        return self.failing.get("hipModuleLaunchKernel")


@pytest.fixture
def program(tmp_path):
    return transpile.port(write(tmp_path, KERNEL), to="hip").program


def load(library, program):
    compiler = Mock(compile=lambda *_: CodeObject(b"code", {"k": "lowered k"}, {"n::bias": "lowered bias"}))
    (device,) = list_gpus(Runtime(library), compiler)
    return Module(program, device)


def test_a_launch(program):
    module, out = load(library := MockHip(), program), np.zeros(1, np.int32)
    module.set_global("n::bias", np.array([40], np.int32))
    module.get_function("k")((2, 3), 64, (out, 2), shared_mem=8)
    assert out[0] == 42
    assert library.shape == [2, 3, 1, 64, 1, 1, 8]


@pytest.mark.parametrize(
    ("call", "status", "error", "code"),
    [
        ("hipMalloc", 2, LaunchFailed, "E0804"),
        ("hipModuleLaunchKernel", 9, Unavailable, "E0806"),
        ("hipEventSynchronize", 700, LaunchFailed, "E0802"),
        ("hipModuleGetFunction", 500, LaunchFailed, "E0720"),
    ],
)
def test_failures(program, call, status, error, code):
    function = load(library := MockHip(), program).get_function("k")
    library.failing[call] = status
    with pytest.raises(error, match=code):
        function(1, 1, (np.zeros(1, np.int32), 2))


def test_a_trap_fails_its_launch_and_not_the_process(tmp_path):
    program = transpile.port(write(tmp_path, KERNEL.replace("*out =", "assert(x); *out =")), to="hip").program
    function = load(library := MockHip(), program).get_function("k")
    library.trapped.value = 1
    with pytest.raises(LaunchFailed, match="E0430"):
        function(1, 1, (np.zeros(1, np.int32), 0))
    function(1, 1, (out := np.zeros(1, np.int32), 2))
    assert out[0] == 2
    code = need(hip.find_compiler(), "ROCm").compile(program, ["--offload-arch=gfx942"]).data
    assert b"__transpile_trapped" in code
    assert S_TRAP not in code


def test_hiprtc_gives_code_and_symbols_or_the_errors(program):
    compiler = need(hip.find_compiler(), "ROCm")
    code = compiler.compile(program, ["--offload-arch=gfx942"])
    assert code.data.startswith(b"\x7fELF")
    assert (code.kernels, code.variables) == ({"k": "_Z1kPii"}, {"n::bias": "_ZN1n4biasE"})
    with pytest.raises(BuildFailed, match=r"kernel.cu:2:.*'__syncwarp'"):
        broken = replace(program, source=program.source.replace("*out =", "__syncwarp(); *out ="))
        compiler.compile(broken, ["--offload-arch=gfx942"])


def test_hiprtc_tells_overloaded_kernels_apart(tmp_path):
    path = write(tmp_path, "__global__ void k(int* out) {}\n__global__ void k(float* out) {}")
    code = need(hip.find_compiler(), "ROCm").compile(transpile.load(path, "hip").program, ["--offload-arch=gfx942"])
    assert sorted(code.kernels.values()) == ["_Z1kPf", "_Z1kPi"]


def test_rocm_is_found_in_amds_wheels(tmp_path, monkeypatch):
    write(tmp_path, "", "_rocm_sdk_core/__init__.py")
    library = write(tmp_path, "", "_rocm_sdk_core/lib/libhiprtc.so.7")
    monkeypatch.syspath_prepend(tmp_path)
    for variable in ("ROCM_PATH", "HIP_PATH", "CONDA_PREFIX"):
        monkeypatch.delenv(variable, raising=False)
    compiler = hip.find_compiler()
    assert (compiler.library, compiler.version) == (library, "7")
