"""A rule: one overload of a built-in, and what each target makes of it. `docs/arithmetic.md` describes the rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.core.frozen import frozen

Signature = tuple[ir.Type, ...]
Term = tuple[Any, ...]
"""A rule's parsed expression: a word for its kind, and then its parts. `c_syntax` lists them."""

SCOPE = "$"
"""Stands for `::` in parsed names, since C has no namespaces and pycparser allows it in a name."""


class RuleSyntaxError(ValueError):
    """Says what is wrong with the C in a rule. The caller knows where the rule is."""


@frozen
class Param:
    name: str
    type: ir.Type
    spelling: str
    """The type in C, which tells `long` from `long long`."""


@frozen
class Prototype:
    name: str
    params: tuple[Param, ...]
    returns: ir.Type
    returns_spelling: str

    @property
    def signature(self) -> Signature:
        return signature_of(tuple(param.type for param in self.params))

    @property
    def types(self) -> Signature:
        return (self.returns, *(param.type for param in self.params))

    def __str__(self) -> str:
        params = ", ".join(f"{param.spelling} {param.name}" for param in self.params)
        return f"{self.returns_spelling} {self.name}({params})"


@frozen
class Translation:
    """A C expression over the rule's parameters, or the reason why there is none."""

    code: str = ""
    support: str = ""
    """The support template that the target's functions in `code` need.

    `$space` is the memory that it works on, and `$subnormals` is `flushed` or `kept`, as the port is built.
    """
    spaces: tuple[ir.Space, ...] = ()
    """If any are given, it serves only pointers into these."""
    unused: bool = False
    """It gives no result, so it serves only calls whose result is not used."""
    refuse: str = ""
    hint: str = ""

    def serves(self, space: ir.Space, result_used: bool) -> bool:
        return (not self.spaces or space in self.spaces) and not (self.unused and result_used)


@frozen
class Accuracy:
    """How far CUDA documents that a result may be from the true one."""

    ulps: float
    absolute: float = 0.0
    domain: tuple[float, float] | None = None
    """Where the bounds hold, if not everywhere."""


@frozen
class Rule:
    prototype: Prototype
    translations: Mapping[str, Translation]
    """By target. Under `portable` is the meaning in terms of other built-ins, which serves where a target has none."""
    span: Span
    aliases: tuple[str, ...] = ()
    fast: str = ""
    """What it means under `--fast-math`, in terms of other built-ins."""
    ptx: str = ""
    """The instruction that OpenCL uses on NVIDIA's GPUs, from architecture `ptx_arch` on."""
    ptx_arch: int = 0
    lanes: ir.Vector | None = None
    """The arguments and result are taken as this vector, and `portable` gives one component."""
    accuracy: Accuracy | None = None
    """None for a result that is defined bit for bit."""
    header: str = ""
    """The CUDA header that declares it, or empty for what every file sees."""
    promotes: bool = False
    """As in `<cmath>`, integer and mixed arguments choose the `double` overload."""
    internal: bool = False
    """CUDA has no such function. Other rules can call it, and so can the library if its name starts with `__`."""
    declared: bool = True
    """If not, it is no overload of CUDA's: it ports those calls of the promoting template that have these types."""
    converts: bool = False
    """It only converts its arguments for another overload. HIP's would convert otherwise, so ports write that out."""
    nvrtc_returns: str = ""
    """The result's type under NVRTC, if that differs from nvcc's."""
    packaged: bool = False
    """It is ours, not from a file of the user's."""

    @property
    def names(self) -> tuple[str, ...]:
        return (self.prototype.name, *self.aliases)

    @property
    def uses_double(self) -> bool:
        return any(holds_double(type_) for type_ in self.prototype.types)

    def named(self, name: str) -> Prototype:
        return replace(self.prototype, name=name)


def signature_of(types: tuple[ir.Type, ...]) -> Signature:
    """What selects an overload: the argument types, without the spaces and qualifiers of pointers."""
    return tuple(ir.Pointer(type_.pointee) if isinstance(type_, ir.Pointer) else type_ for type_ in types)


def space_of(args: tuple[ir.Expr, ...]) -> ir.Space:
    """Where the first pointer among the arguments points. With no pointer, all that they name is private."""
    return next((arg.type.space for arg in args if isinstance(arg.type, ir.Pointer)), ir.Space.PRIVATE)


def holds_double(type_: ir.Type) -> bool:
    """Whether it is `double`, or a vector of, array of or pointer to it."""
    *_, core = ir.walk_type(type_)
    return (core.element if isinstance(core, ir.Vector) else core) == ir.F64
