"""Runs Python kernels on any vendor, porting each for the arguments that it is called with."""

from pathlib import Path
from typing import Any

from transpile.live.callables import ElementwiseKernel, Kernel, Launcher, ReductionKernel, wrap
from transpile.live.definitions import LiveDefinition
from transpile.live.random import random_states
from transpile.live.script import ScriptModule
from transpile.live.site import Site
from transpile.options import Options, TargetName

__all__ = ["ElementwiseKernel", "Kernel", "ReductionKernel", "ScriptModule", "jit", "load", "random_states"]


def jit(kernel: Any, target: TargetName, device: str | None, options: Options) -> Launcher:
    """Nothing is ported, and no device is opened, until the first launch."""
    return wrap(LiveDefinition(getattr(kernel, "original", kernel)), Site(target, device, options))


def load(path: Path, target: TargetName, device: str | None, options: Options) -> ScriptModule:
    return ScriptModule(path, Site(target, device, options))
