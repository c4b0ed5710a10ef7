"""Sends the tensors that a script puts on `cuda` to the device on which its extensions expect them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch


class Placement(torch.overrides.TorchFunctionMode):  # type: ignore[misc,unused-ignore]
    def __init__(self, device: str) -> None:
        super().__init__()
        self.device = device

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        keywords: Mapping[str, Any] | None = None,
    ) -> Any:
        keywords = dict(keywords or {})
        if function is torch.Tensor.cuda:
            return args[0].to(self.device, memory_format=keywords.get("memory_format", torch.preserve_format))
        if function is torch.Tensor.to or function is torch._C._nn._parse_to:
            args = [self._placed(arg) for arg in args]
        if "device" in keywords:
            keywords["device"] = self._placed(keywords["device"])
        return function(*args, **keywords)

    def _placed(self, place: object) -> object:
        is_cuda = isinstance(place, str | torch.device) and str(place).partition(":")[0] == "cuda"
        return self.device if is_cuda else place


_active: list[Placement] = []


def place_on(device: str) -> None:
    """For this thread, and the backward passes that it starts."""
    if not _active:
        _active.append(Placement(device).__enter__())
        torch.cuda.synchronize = _synchronize
    _active[0].device = device


def _synchronize(device: object = None) -> None:
    """A launch on CPU tensors has ended when its call returns."""
    if _active[0].device == "mps":
        torch.mps.synchronize()
