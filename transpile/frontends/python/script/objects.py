"""What a name in a script can stand for, besides plain data and the types in `types`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from transpile.core.diagnostics import NOWHERE, Span
from transpile.core.frozen import frozen
from transpile.frontends.python import types as t

if TYPE_CHECKING:
    from transpile.frontends.python.script.syntax import Definition, File

DialectName = Literal["numba", "cupyx", "cupyx-numpy"]


@frozen
class Symbol:
    """Something of a library's, by its dotted name, such as `numba.cuda.atomic.add`. It need not be installed."""

    name: str

    def __str__(self) -> str:
        return self.name.removeprefix("builtins.")


@frozen
class Partial:
    """What `functools.partial` makes."""

    callee: Any
    args: tuple[Any, ...]
    keywords: Mapping[str, Any] = field(hash=False)


class Found(NamedTuple):
    value: Any
    span: Span = NOWHERE
    """Where the name got it."""
    comment: str = ""


class Namespace(ABC):
    """A module, a class or a call of a function, in which names are looked up."""

    @abstractmethod
    def find(self, name: str, used_at: Span) -> Found | None:
        """None if nothing binds the name. Refuses a name whose value only running the script would tell."""


@frozen
class Signature:
    parameters: tuple[t.Type, ...]
    returns: t.Type | None = None


@frozen
class Jit:
    """What a decorator such as `cuda.jit(device=True)` says."""

    dialect: DialectName = "numba"
    device: bool = False
    signatures: tuple[Signature, ...] = ()
    fast_math: bool = False
    debug: bool = False
    """Dividing by zero raises, and a kernel tells the host of an exception."""
    inline: bool | None = None
    is_inlined: bool = False
    """Numba pastes it into its callers before it infers types, so that its signatures count for nothing."""
    max_threads: int | None = None
    unsupported: tuple[str, ...] = ()
    """Its options that change the kernel in a way that a port cannot follow."""
    is_support: bool = False
    """The function is one of ours."""
    is_inner: bool = False
    """It is defined inside a kernel or device function."""
    calls_plain_functions: bool = False
    """It was itself a plain function given to `transpile.jit`, so its helpers need no decorators either."""


@frozen
class Function:
    name: str
    node: "Definition"
    file: "File"
    scope: Namespace
    """Where its free names are found."""
    jit: Jit | None = None
    defaults: Mapping[str, Any] | None = field(default=None, compare=False)
    """A live function's. Otherwise they are evaluated from the text."""

    @property
    def span(self) -> Span:
        return self.file.span(getattr(self.node, "name", self.node))

    def __str__(self) -> str:
        return self.name


@frozen
class RawModule:
    code: str
    options: tuple[str, ...] = ()
    name_expressions: tuple[str, ...] = ()
    span: Span = field(default=NOWHERE, compare=False)
    library: Literal["cupy", "pycuda"] = "cupy"
    """CuPy compiles with NVRTC and flushes denormals. PyCUDA uses nvcc."""


@frozen
class RawKernel:
    module: RawModule
    entry: str


@frozen
class Elementwise:
    in_params: str
    out_params: str
    operation: str
    name: str = "kernel"
    reduce_dims: bool = True
    preamble: str = ""
    no_return: bool = False
    return_tuple: bool = False
    options: tuple[str, ...] = ()
    loop_prep: str = ""
    after_loop: str = ""
    span: Span = field(default=NOWHERE, compare=False)


@frozen
class Reduction:
    in_params: str
    out_params: str
    map_expr: str
    reduce_expr: str
    post_map_expr: str
    identity: str | None
    name: str = "reduce_kernel"
    reduce_type: str | None = None
    reduce_dims: bool = True
    preamble: str = ""
    options: tuple[str, ...] = ()
    span: Span = field(default=NOWHERE, compare=False)


KernelObject = Function | RawKernel | Elementwise | Reduction
