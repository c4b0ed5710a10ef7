"""A kernel that can be ported for any arguments, whether it is a live object or stands in a script."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transpile.core.diagnostics import NOWHERE, Span, reject
from transpile.frontends.python import foreign
from transpile.frontends.python import types as t
from transpile.frontends.python.assumptions import Assumptions
from transpile.frontends.python.script.objects import Elementwise, Function, Jit, KernelObject, RawKernel, Reduction
from transpile.frontends.source import Source
from transpile.live.arguments import argument_key
from transpile.live.fingerprint import fingerprint
from transpile.live.site import Site
from transpile.live.snapshots import snapshot
from transpile.options import Options
from transpile.runtimes.module import Module

if TYPE_CHECKING:
    from transpile.frontends.python.instances import Instance
    from transpile.frontends.python.live import Converter


class Definition(ABC):
    name: str
    span: Span
    cuda_text: RawKernel | Elementwise | Reduction | None
    """None for a Python function."""

    @abstractmethod
    def kernel(self, converter: "Converter", args: Sequence[Any]) -> KernelObject: ...

    def identity(self, args: Sequence[Any]) -> str | None:
        """What a port depends on besides the files that it includes, if it may be cached."""
        text = self.cuda_text
        return f"{self.name} {text!r} {self.span} {list(map(argument_key, args))}" if text else None

    def build(self, site: Site, args: Sequence[Any], assumptions: Assumptions) -> Module:
        identity = self.identity(args)
        return site.build(
            lambda options: self.read(options, args, assumptions), identity and f"{identity} {assumptions}"
        )

    def read(self, options: Options, args: Sequence[Any], assumptions: Assumptions) -> Source:
        """The kernel alone, typed for these arguments."""
        from transpile.frontends.python.source import PythonSource

        return PythonSource(Path(self.span.file or self.name), options, [self.instance(args)], assumptions)

    def instance(self, args: Sequence[Any]) -> "Instance":
        from transpile.frontends.python.instances import Instance, fit_signature
        from transpile.frontends.python.live import Converter

        converter = Converter()
        kernel = self.kernel(converter, args)
        if isinstance(kernel, RawKernel):
            return Instance(self.name, self.span, kernel)
        if isinstance(kernel, Elementwise):
            kernel = replace(kernel, reduce_dims=False)  # The launcher has joined the axes.
        narrow = isinstance(kernel, Function) and (kernel.jit or Jit()).dialect == "cupyx"
        types = tuple(self._type_of(arg, narrow, converter) for arg in args)
        if isinstance(kernel, Function):
            types = fit_signature(kernel, types)
        return Instance(self.name, self.span, kernel, types)

    def _type_of(self, arg: Any, narrow: bool, converter: "Converter") -> t.Type:
        if foreign.python_function(arg):
            return t.Known(converter.convert(arg))
        try:
            return t.type_of(arg, t.I32, t.F32) if narrow else t.type_of(arg)
        except TypeError as error:
            reject(
                "E0611", self.span, f"`{self.name}` cannot be launched so: {error}", "pass arrays, numbers and tuples"
            )


class ScriptDefinition(Definition):
    def __init__(self, name: str, span: Span, kernel: KernelObject) -> None:
        self.name, self.span, self._kernel = name, span, kernel
        self.cuda_text = None if isinstance(kernel, Function) else kernel

    def kernel(self, converter: "Converter", args: Sequence[Any]) -> KernelObject:
        return self._kernel

    def identity(self, args: Sequence[Any]) -> str | None:
        if self.cuda_text:
            return super().identity(args)
        from transpile.frontends.python.packing import UNDESCRIBED, described

        text = described(self._kernel)
        is_known = UNDESCRIBED not in text and not any(map(callable, args))
        return f"{self.name} {self.span} {text} {list(map(argument_key, args))}" if is_known else None


class BuiltDefinition(ScriptDefinition):
    """A kernel in a string of CUDA that is already built."""

    def __init__(self, span: Span, kernel: RawKernel, module: Module) -> None:
        super().__init__(kernel.entry, span, kernel)
        self._module = module

    def build(self, site: Site, args: Sequence[Any], assumptions: Assumptions) -> Module:
        return self._module


class LiveDefinition(Definition):
    def __init__(self, original: Any) -> None:
        self.original, self.cuda_text = original, foreign.cuda_text_kernel(original)
        self._snapshots: dict[object, Any] = {}
        if function := foreign.python_function(original):
            self.name = function.__name__ if function.__name__.isidentifier() else "kernel_function"
            self.span = Span(function.__code__.co_filename, function.__code__.co_firstlineno)
        elif self.cuda_text:
            self.name, self.span = original.name, NOWHERE
        else:
            hint = "pass a Numba or CuPy kernel, or a plain function"
            reject("E0611", NOWHERE, f"a `{type(original).__name__}` is not a kernel", hint)

    def kernel(self, converter: "Converter", args: Sequence[Any]) -> KernelObject:
        kernel: KernelObject = self.cuda_text or converter.convert(self._snapshot(args))
        if isinstance(kernel, Function) and kernel.jit is None:
            return replace(kernel, jit=Jit(calls_plain_functions=True))
        return kernel

    def identity(self, args: Sequence[Any]) -> str | None:
        if self.cuda_text:
            return super().identity(args)
        described = (fingerprint(arg) if foreign.python_function(arg) else repr(argument_key(arg)) for arg in args)
        return " ".join((fingerprint(self._snapshot(args)), *described))

    def _snapshot(self, args: Sequence[Any]) -> Any:
        """The function as it was at its first launch with these types."""
        if (key := tuple(map(argument_key, args))) not in self._snapshots:
            self._snapshots[key] = snapshot(self.original)
        return self._snapshots[key]
