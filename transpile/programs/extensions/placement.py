"""Makes `cuda` another name of the device on which extensions expect their tensors.

A script sees `cuda` wherever it looks. PyTorch's own Python code sees the real device, and so takes that one's paths.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property, wraps
from typing import Any

import torch
from torch.utils._pytree import tree_map

from transpile.programs.extensions import cuda_module
from transpile.programs.extensions.retargeting import TensorDevice

OUR_DEVICE = "transpile"
_CUDA = torch.device("cuda", 0)
_TENSOR = torch._C.TensorBase
_IS_CUDA, _DEVICE = _TENSOR.is_cuda.__get__, _TENSOR.device.__get__
_MOVES = frozenset((torch.Tensor.to, torch._C._nn._parse_to))
_EXPORTS = frozenset((torch.Tensor.__dlpack__, torch.Tensor.__dlpack_device__))
_RECURRENT = frozenset((torch.lstm, torch.gru, torch.lstm_cell, torch.gru_cell))
"""On any device but the CPU these call fused kernels, which the CPU lacks."""


class Placement(torch.overrides.TorchFunctionMode):  # type: ignore[misc,unused-ignore]
    def __init__(self, kind: TensorDevice) -> None:
        super().__init__()
        self.name = "mps" if kind == "MPS" else OUR_DEVICE

    @cached_property
    def device(self) -> Any:
        """Ours is registered only now, so that a script which never asks for it runs extensions on CPU tensors."""
        if self.name == OUR_DEVICE:
            _register_our_device()
        return torch.device(self.name, 0)

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        keywords: Mapping[str, Any] | None = None,
    ) -> Any:
        keywords = dict(keywords or {})
        if "device" in keywords and function is not torch.device:
            keywords["device"] = self._placed(keywords["device"])
        if function in _MOVES:
            args = [self._placed(arg) if not isinstance(arg, bool) else arg for arg in args]
        elif function is torch.Tensor.cuda:
            return args[0].to(self.device, memory_format=keywords.get("memory_format", torch.preserve_format))
        elif function is torch.Tensor.type and isinstance(args[-1], cuda_module.TensorType):
            return args[0].to(self.device, args[-1].dtype)
        elif function is torch.Tensor.pin_memory:
            return args[0].clone()
        elif args and isinstance(args[0], torch.Tensor) and function in self._disguises and self._holds(args[0]):
            return self._disguises[function](function, *args, **keywords)
        if keywords.get("pin_memory"):
            keywords["pin_memory"] = False
        return function(*args, **keywords)

    def _placed(self, place: object) -> object:
        is_cuda = isinstance(place, str | torch.device) and str(place).partition(":")[0] == "cuda"
        return self.device if is_cuda or isinstance(place, int) else place

    def _holds(self, tensor: Any) -> bool:
        """A script that says `mps` itself, and never `cuda`, is shown no disguise."""
        return "device" in vars(self) and tensor.device.type == self.name

    @cached_property
    def _disguises(self) -> dict[Any, Callable[..., Any]]:
        """What a function of a tensor on our device does in place of the usual."""
        disguises: dict[Any, Callable[..., Any]] = {
            _IS_CUDA: lambda function, tensor: not _called_by_pytorch(3),
            _DEVICE: lambda function, tensor: tensor.device if _called_by_pytorch(3) else _CUDA,
            torch.Tensor.__repr__: self._shown,
        }
        if self.name == OUR_DEVICE:
            disguises |= dict.fromkeys(_EXPORTS, _on_host_view) | dict.fromkeys(_RECURRENT, self._on_host_copies)
        return disguises

    def _shown(self, function: Callable[..., str], tensor: Any, **keywords: Any) -> str:
        return function(tensor, **keywords).replace(f"device='{self.name}:", "device='cuda:")

    def _on_host_copies(self, function: Callable[..., Any], *args: Any) -> Any:
        copies = tree_map(lambda arg: arg.cpu() if isinstance(arg, torch.Tensor) else arg, args)
        return tree_map(lambda result: result.to(self.device), function(*copies))


def _on_host_view(function: Callable[..., Any], tensor: Any, **keywords: Any) -> Any:
    return function(torch.ops.transpile.view_on_host(tensor.detach()), **keywords)


def _called_by_pytorch(depth: int) -> bool:
    """Whether the frame that many above this function's is PyTorch's."""
    return str(sys._getframe(depth).f_globals.get("__name__")).partition(".")[0] == "torch"


def _register_our_device() -> None:
    from transpile.programs.extensions.building import device_library
    from transpile.programs.extensions.installed import installed_pytorch

    torch.ops.load_library(device_library(installed_pytorch()))
    torch.utils.rename_privateuse1_backend(OUR_DEVICE)
    torch._register_device_module(OUR_DEVICE, cuda_module)
    # Autograd makes its threads once, for the devices that it knows then.
    torch.autograd.set_multithreading_enabled(False)


_active: list[Placement] = []


def place_on(kind: TensorDevice) -> None:
    """For this thread, and the backward passes that it starts. The first call decides."""
    if _active:
        return
    _active.append(placement := Placement(kind).__enter__())
    backward = torch.autograd.function.BackwardCFunction
    backward.apply = _under(placement, backward.apply)  # type: ignore[method-assign,unused-ignore]
    for name in cuda_module.FOR_SCRIPTS:
        setattr(torch.cuda, name, _for_scripts(getattr(cuda_module, name), getattr(torch.cuda, name)))
    for name in cuda_module.CLASSES:
        setattr(torch.cuda, name, getattr(cuda_module, name))
    for name in cuda_module.TENSOR_TYPES:
        setattr(torch.cuda, name, cuda_module.TensorType(name, (), {}))
    torch.serialization.register_package(
        1,
        lambda storage: "cuda:0" if storage.device.type == OUR_DEVICE else None,
        lambda storage, place: storage.to(device=placement.device) if place.startswith("cuda") else None,
    )


def _under(placement: Placement, function: Callable[..., Any]) -> Callable[..., Any]:
    """A mode is off during the calls that it passes on, such as `backward`, which runs the script's own functions."""

    @wraps(function)
    def placed(*args: Any) -> Any:
        with nullcontext() if placement in torch.overrides._get_current_function_mode_stack() else placement:
            return function(*args)

    return placed


def _for_scripts(ours: Callable[..., Any], pytorchs: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(pytorchs)
    def either(*args: Any, **keywords: Any) -> Any:
        return (pytorchs if _called_by_pytorch(2) else ours)(*args, **keywords)

    return either
