"""Other libraries' arrays as arguments, and the memory behind device arrays."""

import gc
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import transpile
from tests.support import need, write

KERNELS = """
#include <cuda_bf16.h>
__global__ void add(float* x, float by, int n) { if (threadIdx.x < n) x[threadIdx.x] += by; }
__global__ void halve(__nv_bfloat16* x) { x[threadIdx.x] = __float2bfloat16(__bfloat162float(x[threadIdx.x]) / 2); }
__global__ void poke(float* x, long long at) { x[at] = 77; }
"""


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return transpile.load(write(tmp_path_factory.mktemp("arrays"), KERNELS), to="opencl")


@transpile.jit
def number_rows(x):
    for row in range(x.shape[0]):
        x[row, 0] = row


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_dlpack_arrays_are_updated_in_place(module):
    x = np.zeros(4, np.float32)
    module.get_function("add")(1, 4, (OnlyDlpack(x), 2, 3))
    assert list(x) == [2, 2, 2, 0]


def test_tensors(module):
    need(find_spec("torch"), "PyTorch")
    import torch

    x = torch.zeros(2, 3, requires_grad=True)
    module.get_function("add")(1, 3, (x[1], torch.tensor(1.5), 3))
    number_rows[1, 1](x.T)
    assert x.tolist() == [[0, 1, 2], [1.5] * 3]
    module.get_function("halve")(1, 2, (brain := torch.tensor([3, 5], dtype=torch.bfloat16),))
    assert brain.tolist() == [1.5, 2.5]
    with pytest.raises(transpile.InputError, match="E0811"):
        module.get_function("add")(1, 3, (x.detach().to_sparse(), 1, 3))


def test_a_device_array_converts_to_its_data():
    array = number_rows.to_device(np.arange(4.0))
    assert np.asarray(number_rows.to_device(array)).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("at", [64, -1, 2000, 1 << 33])
def test_an_overrun_on_a_cpu_is_an_error_that_spares_other_arrays(module, at):
    if module.device.kind == "gpu":
        pytest.skip("a GPU does not tell")
    kept, poke = module.to_device(np.ones(3, np.float32)), module.get_function("poke")
    for launch in (poke, poke.enqueue):
        poke(1, 1, (kept, 0))
        with pytest.raises(transpile.Error, match="`poke` crashed"):
            launch(1, 1, (np.zeros(64, np.float32), at))
    module.get_function("add")(1, 3, (kept, 1, 3))
    assert list(kept.copy_to_host()) == [78, 2, 2]


def test_an_array_that_dies_in_a_cycle_is_freed_once(module):
    cycle = [module.to_device(np.zeros(77, np.float32))]
    cycle.append(cycle)
    del cycle
    gc.collect()
    arrays = [module.to_device(np.full(77, value, np.float32)) for value in range(3)]
    assert [array[0] for array in arrays] == [0, 1, 2]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["new", "launch", "write", "read", "fill", "copy"]), st.integers(0, 2), st.integers(1, 64)
        )
    )
)
def test_memory_is_reused_only_after_its_launches(module, steps):
    host = [np.zeros(1, np.float32) for _ in range(3)]
    device = list(map(module.to_device, host))
    for action, which, number in steps:
        if action == "new":
            host[which] = np.full(number, number, np.float32)
            device[which] = module.to_device(host[which])
        elif action == "launch":
            module.get_function("add").enqueue(1, 64, (device[which], number, len(host[which])))
            host[which] += number
        elif action == "fill":
            device[which][number % 2 :] = host[which][number % 2 :] = number
        elif action == "copy":
            count = min(len(host[which]), len(host[which - 1]))
            device[which][-count:], host[which][-count:] = device[which - 1][:count], host[which - 1][:count]
        elif action == "write":
            device[which][0] = host[which][0] = number
        else:
            assert device[which][-1] == host[which][-1]
    assert all(map(np.array_equal, device, host))
