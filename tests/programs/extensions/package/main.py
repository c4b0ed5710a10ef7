"""Usage: main.py DEVICE. expected.txt is what it printed on an NVIDIA GPU."""

import sys

import torch  # isort: skip (the extension needs its libraries)
import probe

device = sys.argv[1]


def show(name, tensor):
    assert tensor.device.type == device
    numbers = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    print(name, tensor.dtype, *(f"{number:.6e}" for number in numbers.flatten().tolist()))


index = (torch.arange(20) % 3).to(device)
integers = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
for dtype in (*integers, torch.half, torch.bfloat16, torch.float, torch.cfloat):
    show("scatter", torch.ops.probe.scatter((torch.arange(40) % 23).to(device, dtype)[::2], index))
for dtype in (torch.half, torch.bfloat16):
    show("statistics", probe.statistics(((torch.arange(100.0) % 17 - 5) / 8).reshape(50, 2).to(device, dtype).t()))
for dtype in (torch.cfloat, torch.cdouble):
    z = (torch.arange(5) * (0.5 - 0.25j) + 1j).to(device, dtype)
    torch.ops.probe.mix(z[2:], z[2:], z[2:])
    show("mix", z)
for wrong in (lambda: probe.statistics(index), lambda: torch.ops.probe.scatter(index, index.int())):
    try:
        wrong()
    except RuntimeError as error:
        print(str(error).splitlines()[0])
