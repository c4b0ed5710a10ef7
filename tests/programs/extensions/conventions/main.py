"""Usage: main.py DEVICE. With `cuda` it runs as it is on an NVIDIA GPU."""

import subprocess
import sys

import pytest
import torch
from torch.utils.cpp_extension import CUDA_HOME, _get_cuda_arch_flags, load

assert "release 1" in subprocess.check_output([f"{CUDA_HOME}/bin/nvcc", "-V"], text=True)
assert "-gencode" in _get_cuda_arch_flags()[0]
load("conventions", ["classic.cu", "stable.cu"], extra_cuda_cflags=["-DUSE_CUDA"], is_python_module=False)
ops, device = torch.ops.classic, sys.argv[1]
x = torch.tensor([1, float("nan"), 1e5, 3], device=device)

assert torch.ops.stable.halve(x.half()[::3].contiguous()).tolist() == [0.5, 1.5]
other = x.flip(0)
assert ops.clean_at(other.data_ptr(), x).tolist() == [3, -1, -1, 1]
parts, out = (x[3:], other[3:]), torch.zeros(2, device=device)
ops.gather(torch.tensor([part.data_ptr() for part in parts], device=device), out.data_ptr())
assert out.tolist() == [part.item() for part in parts] == [4, 2]
x[3] -= 1
if device == "cuda":
    with torch.autocast("cuda"):
        assert ops.clean(x.half()).tolist() == [1, -1, -1, 3]

torch.manual_seed(5)
first, second = ops.noise(256), ops.noise(256)
assert first.is_cuda and 0.4 < first.mean() < 0.6 and not first.equal(second)
torch.manual_seed(5)
assert ops.noise(256, torch.Generator("cuda").manual_seed(5)).equal(first) and ops.noise(256).equal(first)

start, column = torch.ones(4), torch.arange(8.0, device=device)[::2]
assert ops.add_twice(column, start, 4, first.device).tolist() == [1, 5, 9, 13] and start.tolist() == [1] * 4
unwritten = ops.add_twice(column, start, 2000, first.device)
with pytest.raises(RuntimeError, match="CUDA error: invalid"):
    unwritten + 1
print("done")
