"""Makes `cuda` another name of the device on which extensions expect their tensors.

A script sees `cuda` wherever it looks. PyTorch's own Python code sees the real device, and so takes that one's paths.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Any

import torch
from torch.utils._pytree import tree_map

from transpile.programs.extensions import cuda_module, loaded
from transpile.programs.extensions.stand_ins import OurDevice, StandIn

_CUDA = torch.device("cuda", 0)
_TENSOR = torch._C.TensorBase
_IS_CUDA, _DEVICE = _TENSOR.is_cuda.__get__, _TENSOR.device.__get__
_MOVES = frozenset((torch.Tensor.to, torch._C._nn._parse_to))
_OPERATORS = (torch._ops.OpOverload, torch._ops.OpOverloadPacket)
_EXPORTS = frozenset((torch.Tensor.__dlpack__, torch.Tensor.__dlpack_device__))
_LAYERS = frozenset((torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu))
_RECURRENT = _LAYERS | {torch.lstm_cell, torch.gru_cell}
"""On any device but the CPU these call fused kernels, which the CPU lacks."""
_LIKE_SCRIPTS = (
    *("torch.amp", "torch.cuda.amp", "torch.random", "torch.utils.cpp_extension"),
    *("torch._library.custom_ops", "torch.testing._internal.optests.autograd_registration"),
)
"""The modules of PyTorch that act on `cuda` by that name, for the script."""


class Placement(torch.overrides.TorchFunctionMode):  # type: ignore[misc,unused-ignore]
    def __init__(self, stand_in: StandIn) -> None:
        super().__init__()
        self.stand_in = stand_in

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        keywords: Mapping[str, Any] | None = None,
    ) -> Any:
        if getattr(function, "__name__", "") != "__get__":
            loaded.raise_unchecked_error()
        keywords = dict(keywords or {})
        if "device" in keywords and function is not torch.device:
            keywords["device"] = self.placed(keywords["device"])
        if function in _MOVES:
            args = [self.placed(arg) if not isinstance(arg, bool) else arg for arg in args]
        elif isinstance(function, _OPERATORS):
            args = [self.placed(arg) if isinstance(arg, torch.device) else arg for arg in args]
        elif function is torch.Tensor.cuda:
            layout = keywords.get("memory_format", torch.preserve_format)
            return args[0].to(self.stand_in.device, memory_format=layout)
        elif function is torch.Tensor.type and (type_ := cuda_module.tensor_type(keywords.get("dtype", args[:2][-1]))):
            return args[0].to(self.stand_in.device, type_.dtype)
        elif function is torch.Tensor.pin_memory:
            return args[0].clone()
        elif args and isinstance(args[0], torch.Tensor) and function in self._disguises and self._holds(args[0]):
            return self._disguises[function](function, *args, **keywords)
        if keywords.get("pin_memory"):
            keywords["pin_memory"] = False
        return function(*args, **keywords)

    def call(self, function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
        """With this mode on, wherever it is called from."""
        with nullcontext() if self in torch.overrides._get_current_function_mode_stack() else self:
            return function(*args, **keywords)

    def placed(self, place: object) -> object:
        return self.stand_in.device if is_cuda(place) else place

    def _holds(self, tensor: Any) -> bool:
        return self.stand_in.is_cuda and tensor.device.type == self.stand_in.name

    @cached_property
    def _disguises(self) -> dict[Any, Callable[..., Any]]:
        """What a function of a tensor on our device does in place of the usual."""
        disguises: dict[Any, Callable[..., Any]] = {
            _IS_CUDA: lambda function, tensor: not called_by_pytorch(3),
            _DEVICE: lambda function, tensor: tensor.device if called_by_pytorch(3) else _CUDA,
            torch.Tensor.__repr__: self._shown,
            torch.Tensor.type: self._typed,
        }
        if isinstance(self.stand_in, OurDevice):
            disguises |= dict.fromkeys(_EXPORTS, _on_host_view) | dict.fromkeys(_RECURRENT, self._on_host_copies)
        return disguises

    def _shown(self, function: Callable[..., str], tensor: Any, **keywords: Any) -> str:
        return function(tensor, **keywords).replace(f"device='{self.stand_in.name}:", "device='cuda:")

    def _typed(self, function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
        result = function(*args, **keywords)
        return f"torch.cuda.{result.rpartition('.')[2]}" if isinstance(result, str) else result

    def _on_host_copies(self, function: Callable[..., Any], *args: Any) -> Any:
        """Under autocast cuDNN's layers are in `half`, whichever type was asked for."""
        narrow = torch.half if function in _LAYERS else torch.get_autocast_dtype("cuda")

        def copied(arg: Any) -> Any:
            if not isinstance(arg, torch.Tensor):
                return arg
            is_cast = torch.is_autocast_enabled() and arg.is_floating_point() and arg.dtype != torch.double
            return arg.to("cpu", narrow if is_cast else arg.dtype)

        return tree_map(lambda result: result.to(self.stand_in.device), function(*tree_map(copied, args)))


def _on_host_view(function: Callable[..., Any], tensor: Any, **keywords: Any) -> Any:
    return function(torch.ops.transpile.view_on_host(tensor.detach()), **keywords)


def is_cuda(place: object) -> bool:
    return isinstance(place, int) or (isinstance(place, str | torch.device) and str(place).partition(":")[0] == "cuda")


def called_by_pytorch(depth: int, but: tuple[str, ...] = _LIKE_SCRIPTS) -> bool:
    """Whether the frame that many above this function's is PyTorch's, and in none of those modules."""
    frame = sys._getframe(depth)
    while frame.f_code.co_name == "__torch_function__" and frame.f_back:  # Another mode has passed the call on.
        frame = frame.f_back
    module = str(frame.f_globals.get("__name__"))
    return module.partition(".")[0] == "torch" and not module.startswith(but)
