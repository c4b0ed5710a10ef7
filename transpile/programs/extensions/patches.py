"""Changes the parts of PyTorch that know a device by its name, and that no function mode sees."""

import ctypes
import inspect
import re
import sys
import threading
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import torch
import torch.utils._device
from torch.utils._pytree import tree_map_only

from transpile.options import Options
from transpile.programs.extensions import cuda_module, loaded, torchscript
from transpile.programs.extensions.placement import Placement, called_by_pytorch, is_cuda
from transpile.programs.extensions.retargeting import TensorDevice
from transpile.programs.extensions.stand_ins import Mps, OurDevice, uses_cuda

CUDA_VERSION = "12.8"
_NEW: Any = torch.Tensor.__new__
_active: list[Placement] = []


def place_on(kind: TensorDevice, options: Options) -> None:
    """Makes `cuda` mean that device, in this thread and in those that start later. The first call decides."""
    if _active:
        return
    cuda_module.capability = divmod(options.cuda_arch // 10, 10)
    if kind == "MPS":
        cuda_module.stand_in = Mps()
    _active.append(placement := Placement(cuda_module.stand_in).__enter__())
    for patch in _PATCHES:
        patch(placement)


def _replacing(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """The decorated function takes the place of that one, and gets it as its first argument."""

    def replace(ours: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        setattr(owner, name, wraps(original)(lambda *args, **keywords: ours(original, *args, **keywords)))

    return replace


def _cuda_module(placement: Placement) -> None:
    def either(ours: Callable[..., Any], pytorchs: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
        return (pytorchs if called_by_pytorch(3) else ours)(*args, **keywords)

    for name in cuda_module.FOR_SCRIPTS:
        _replacing(torch.cuda, name)(partial(either, getattr(cuda_module, name)))
    _replacing(torch.backends.cuda, "is_built")(partial(either, cuda_module.is_available))
    vars(torch)["has_cuda"] = True
    vars(torch._C).setdefault("_cuda_getCurrentRawStream", lambda device: 0)
    for name in cuda_module.FOR_ALL:
        setattr(torch.cuda, name, getattr(cuda_module, name))
    for name in cuda_module.TENSOR_TYPES:
        setattr(torch.cuda, name, cuda_module.TensorType(name, (), {}))
    for name in ("range_push", "range_pop", "range_start", "range_end", "mark"):
        setattr(torch.cuda.nvtx, name, lambda *label: 0)
    torch.Tensor.record_stream = lambda tensor, stream: None  # type: ignore[assignment,method-assign,unused-ignore]
    if not torch.version.cuda:  # Build scripts read it.
        hidden = property(lambda module: None if called_by_pytorch(2) else CUDA_VERSION)
        torch.version.__class__ = type("module", (type(torch.version),), {"cuda": hidden})


def _callbacks(placement: Placement) -> None:
    """A mode belongs to one thread, and is off during the calls that it passes on, which may run the script's code."""

    @_replacing(threading.Thread, "start")
    def _(start: Callable[..., None], thread: Any) -> None:
        thread.run = partial(placement.call, thread.run)
        start(thread)

    @_replacing(torch.autograd, "_engine_run_backward")
    def _(run: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
        # Autograd makes its threads once, for the devices that it knows then.
        with torch.autograd.set_multithreading_enabled(False):
            return placement.call(run, *args, **keywords)


def _operators(placement: Placement) -> None:
    """A kernel that a script registers for CUDA serves our device too."""

    @_replacing(torch.library.Library, "impl")
    def _(add: Callable[..., None], library: Any, op: Any, fn: Any, dispatch_key: str = "", **keywords: Any) -> None:
        is_scripts = not called_by_pytorch(3, but=("torch.library", "torch._library")) and library.ns != "aten"
        if not is_scripts or fn is torch.library.fallthrough_kernel:
            return add(library, op, fn, dispatch_key, **keywords)
        key, kernel = dispatch_key or library.dispatch_key, partial(placement.call, fn)
        if key in ("CUDA", "AutogradCUDA", "AutocastCUDA"):
            name, ours = op if isinstance(op, str) else op.name(), key.replace("CUDA", placement.stand_in.key)
            if not torch._C._dispatch_has_kernel_for_dispatch_key(f"{library.ns}::{name.rpartition(':')[2]}", ours):
                add(library, op, _excluding(ours, kernel) if key == "AutocastCUDA" else kernel, ours, **keywords)
        return add(library, op, kernel, dispatch_key, **keywords)


def _excluding(key: str, kernel: Callable[..., Any]) -> Callable[..., Any]:
    """For one that calls its operator again, with CUDA's key turned off."""

    def guarded(*args: Any, **keywords: Any) -> Any:
        with torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(torch._C._dispatch_key_parse(key))):
            return kernel(*args, **keywords)

    return guarded


def _autocast(placement: Placement) -> None:
    """The settings of both names stay the same, so whoever reads either is right."""
    names = ("cuda", placement.stand_in.builtin_name)

    def for_both(set_: Callable[..., None], *args: Any) -> None:
        *device, value = args
        is_ours = not device or device[0] in (*names, placement.stand_in.name)
        for name in names if is_ours else device:
            set_(name, value)

    _replacing(torch, "set_autocast_enabled")(for_both)
    _replacing(torch, "set_autocast_dtype")(for_both)


def _defaults(placement: Placement) -> None:
    @_replacing(torch.utils._device.DeviceContext, "__init__")
    def _(initialize: Callable[..., None], context: Any, device: Any) -> None:
        initialize(context, placement.placed(device))

    @_replacing(torch, "get_default_device")
    def _(get: Callable[[], Any]) -> Any:
        return get() if called_by_pytorch(3) else torch.empty(0).device

    @_replacing(torch, "set_default_tensor_type")
    def _(set_type: Callable[..., None], type_: Any) -> None:
        on_cuda = cuda_module.tensor_type(type_)
        set_type(getattr(torch, on_cuda.__name__) if on_cuda else type_)
        torch.set_default_device("cuda" if on_cuda else None)
        torch.Tensor.__new__ = _new_on_cuda if on_cuda else _NEW  # type: ignore[method-assign,assignment,unused-ignore]


def _new_on_cuda(cls: type, *args: Any, **keywords: Any) -> Any:
    """`torch.Tensor(...)` follows the default type, and not the default device."""
    made = _NEW(cls, *(arg.cpu() if isinstance(arg, torch.Tensor) else arg for arg in args), **keywords)
    return made.cuda() if cls is torch.Tensor else made


def _generators(placement: Placement) -> None:
    real = torch._C.Generator

    class Either(type(real)):  # type: ignore[misc]
        def __call__(cls, device: Any = "cpu") -> Any:
            return placement.stand_in.new_generator() if is_cuda(device) else real(device)

        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, real)

    torch.cuda.default_generators = (placement.stand_in.generator,)
    torch.Generator = Either("Generator", (real,), {"__module__": "torch"})  # type: ignore[misc,unused-ignore]


def _extensions(placement: Placement) -> None:
    def join_script() -> int:
        """Each extension calls this as it is loaded."""
        placement.stand_in.register()
        return ctypes.addressof(uses_cuda)

    vars(sys).update(transpile_join_script=join_script, transpile_add_extension=loaded.add)

    @_replacing(torch.Tensor, "data_ptr")
    def _(data_ptr: Callable[..., int], tensor: Any) -> int:
        """A script may hand it to a kernel as a number."""
        address = data_ptr(tensor)
        return loaded.address_for_kernels(tensor, address) if address and not called_by_pytorch(3) else address


def _checkpoints(placement: Placement) -> None:
    @_replacing(torch.UntypedStorage, "cuda")
    def _(cuda: Callable[..., Any], storage: Any, device: Any = None, non_blocking: bool = False) -> Any:
        return storage.to(device=placement.stand_in.device)

    @_replacing(torch.jit._serialization, "validate_map_location")
    def _(validate: Callable[..., Any], map_location: Any = None) -> Any:
        return validate(placement.placed(map_location))

    torch.serialization.register_package(
        1,
        lambda storage: "cuda:0" if storage.device.type == OurDevice.name else None,
        lambda storage, place: storage.to(device=placement.stand_in.device) if is_cuda(place) else None,
    )


def _replicas(placement: Placement) -> None:
    """With one GPU the arguments are only moved there, by a function that PyTorch builds just for CUDA."""
    vars(torch._C)["_scatter"] = lambda tensor, *plan: [tensor.to(placement.stand_in.device)]

    @_replacing(torch.nn.DataParallel, "forward")
    def _(forward: Callable[..., Any], wrapper: Any, *args: Any, **keywords: Any) -> Any:
        """It may have been made before there was a device to find."""
        if placement.stand_in.is_cuda:
            args, keywords = tree_map_only(torch.Tensor, torch.Tensor.cuda, (args, keywords))
        return wrapper.module(*args, **keywords)


def _torchscript(placement: Placement) -> None:
    """Code that asks about `cuda` stays Python, or is rewritten if it was saved.

    It looks names up in the frames of its callers, which are two further up than it expects.
    """

    @_replacing(torch.jit, "script")
    def _(script: Callable[..., Any], code: Any, *args: Any, **keywords: Any) -> Any:
        compiled = script(code, *args, **keywords | {"_frames_up": keywords.get("_frames_up", 0) + 2})
        return code if not called_by_pytorch(3) and torchscript.asks_for_cuda(compiled) else compiled

    @_replacing(torch.jit, "script_method")
    def _(script_method: Callable[..., Any], method: Any) -> Any:
        stub = script_method(method)
        if stub is method or re.search(r"\b(is_)?cuda\b", inspect.getsource(method)):
            return method
        return stub._replace(resolution_callback=torch._jit_internal.createResolutionCallbackFromFrame(3))

    @_replacing(torch.jit, "load")
    def _(load: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
        torchscript.retarget(module := load(*args, **keywords), placement.stand_in)
        return module


_PATCHES = (
    *(_cuda_module, _callbacks, _operators, _autocast, _defaults),
    *(_generators, _extensions, _checkpoints, _replicas, _torchscript),
)
