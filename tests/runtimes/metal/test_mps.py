"""Launches on MPS tensors, with CPU tensors in their place and the emulator behind a stand-in for `compile_shader`."""

import re
from dataclasses import replace
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest

import transpile
from tests.support import need, write
from transpile.runtimes import open_device
from transpile.runtimes.arrays import Visit
from transpile.runtimes.base import Launch, LaunchFailed, Unavailable, Value
from transpile.runtimes.metal import compile_only, mps
from transpile.runtimes.metal.signatures import is_address

KERNEL = """__constant__ int scale;
__global__ void reverse(const float* in, float* out, const float* bias, long long add) {  // à l'envers
    extern __shared__ float staged[];
    int i = threadIdx.x, first = blockIdx.x * blockDim.x;
    staged[i] = in[first + i];
    __syncthreads();
    assert(add >= 0);
    out[first + i] = staged[blockDim.x - 1 - i] * scale + (bias ? bias[0] : 0) + (add >> 32);
}"""


class Shader:
    """Keeps PyTorch's contract: argument i is buffer(i), and there is no dynamic threadgroup memory and no None."""

    thread_execution_width = 32

    def __init__(self, program, text):
        assert text.isascii()
        [kernel] = program.kernels
        signature = compile_only(text).signatures[kernel.entry]
        assert all(each.attribute != "threadgroup" for each in signature.inputs)
        self.static_thread_group_memory_length = signature.threadgroup_bytes
        self.max_threads_per_threadgroup = int((re.findall(r"per_threadgroup\((\d+)", text) or [64])[0])
        self.kernel = replace(kernel, bindings=tuple(each for each in kernel.bindings if each.origin.kind != "shared"))
        self.device = open_device("metal", "emulator")
        self.built = self.device.build(replace(program, source=text, kernels=(self.kernel,)))

    def __call__(self, *arguments, threads, group_size):
        assert np.prod(group_size) <= self.max_threads_per_threadgroup
        given = [each if isinstance(each, list) else each.numpy() for each in arguments]
        visit = Visit(self.device, [each for each in given if not isinstance(each, list)])
        slots = []
        for binding in self.kernel.bindings:
            if isinstance(value := given[binding.index], list):
                slots.append(None if is_address(binding) else Value(np.array(value, np.int64).tobytes()))
            else:
                slots.append(visit.addresses[id(value)])
        grid = tuple(count // extent for count, extent in zip(threads, group_size, strict=True))
        self.built.run(Launch(self.kernel, grid, tuple(group_size), slots))
        visit.copy_back()


@pytest.fixture
def torch(monkeypatch):
    need(find_spec("torch"), "PyTorch")
    import torch

    class OnMps(torch.Tensor):
        is_mps = True

    def build(device, program):
        def compile_shader(text):
            compiled.append(text)
            return SimpleNamespace(**{program.kernels[0].entry: Shader(program, text)})

        monkeypatch.setattr(torch.mps, "compile_shader", compile_shader)
        return usual(device, program)

    usual, compiled = mps.MpsDevice.build, []
    monkeypatch.setattr(mps.MpsDevice, "build", build)
    monkeypatch.setattr(mps, "TENSOR_DEVICE", "cpu")
    monkeypatch.setattr(torch.mps, "synchronize", lambda: None)
    return SimpleNamespace(arange=lambda count: torch.arange(float(count)).as_subclass(OnMps), compiled=compiled)


def test_offsets_variables_null_and_dynamic_memory(torch, tmp_path):
    module = transpile.load(write(tmp_path, KERNEL), "metal", device="emulator")
    module.set_global("scale", 2)
    reverse, x = module.get_function("reverse"), torch.arange(10)
    reverse(2, 4, (x[2:], x[2:], None, 1 << 32), shared_mem=16)
    assert x.tolist() == [0, 1, 11, 9, 7, 5, 19, 17, 15, 13]
    out, x = np.zeros(128, np.float32), torch.arange(128)
    for _ in range(2):
        reverse.enqueue(1, 128, (x, out, x[3:], 0), shared_mem=512)
    assert out.tolist() == [2 * (127 - i) + 3 for i in range(128)]
    assert len(torch.compiled) == 3  # The last is built for 128 threads.
    with pytest.raises(LaunchFailed, match="assertion"):
        reverse(1, 128, (x, out, x, -1), shared_mem=512)


def test_a_python_kernel_on_a_transposed_tensor(torch):
    from numba import cuda

    @transpile.jit(to="metal", device="emulator")
    def add_row(x):
        i, j = cuda.grid(2)
        x[i, j] += 10 * i

    x = torch.arange(8)
    add_row[1, (3, 2)](x[2:].view(2, 3).t())
    assert x.tolist() == [0, 1, 2, 13, 24, 5, 16, 27]
    assert torch.compiled


def test_a_pytorch_without_compile_shader(torch, tmp_path, monkeypatch):
    module = transpile.load(write(tmp_path, "__global__ void k(float* a) { *a = 1; }"), "metal", device="emulator")
    monkeypatch.setattr(mps.MpsDevice, "build", lambda _, program: mps._Shaders(program))
    monkeypatch.delattr("torch.mps.compile_shader")
    with pytest.raises(Unavailable, match=r"PyTorch 2\.7"):
        module.get_function("k")(1, 1, (torch.arange(2),))


def test_what_cannot_be_bound(torch, tmp_path):
    source, x = write(tmp_path, "__global__ void k(float* a, float* b) { *a = *b; }"), torch.arange(2)
    with pytest.raises(Unavailable, match="cannot bind"):
        transpile.load(source, "metal", device="emulator", overlap=True).get_function("k")(1, 1, (x, x))
    with pytest.raises(transpile.InputError, match="on the metal device `mps`"):
        transpile.load(source, "opencl", device="emulator").get_function("k")(1, 1, (x, x))
