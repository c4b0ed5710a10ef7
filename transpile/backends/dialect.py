"""What differs between the C-like languages that we print. Each spelling here is the one that most of them share."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

from transpile import ir
from transpile.core.program import Origin
from transpile.options import Options, TargetName
from transpile.rulebook.target_tables import ScalarSpelling, scalar_spelling, spaces_of


class Dialect(ABC):
    skeleton: ClassVar[str]
    launch: ClassVar[str]
    """How CUDA's grid and block are given, for the header."""
    binding: ClassVar[str] = "Each kernel takes the original's arguments, in their order"
    is_c: ClassVar[bool] = False
    """C rather than C++: comparisons are `int`, and braces make no value by themselves."""
    copies_arms: ClassVar[bool] = False
    """A struct's address space is part of its type, so `?:` needs copies to have two arms of one type."""
    sharing: ClassVar[Literal["templates", "functions and macros"] | None] = None
    """How the instances of a template share their text."""
    aliases: ClassVar[dict[ir.Type, str]] = {}
    """Typedefs for the types that the language can only hold the bits of."""
    restrict: ClassVar[str] = "__restrict__"
    null: ClassVar[str] = "nullptr"

    def __init__(self, target: TargetName, options: Options) -> None:
        self.target, self.options = target, options
        self.spaces = spaces_of(target)

    def scalar(self, type_: ir.Scalar | ir.Void) -> ScalarSpelling:
        return scalar_spelling(type_, self.target)

    def builtin_type(self, type_: ir.Type) -> str:
        """The language's own name for a scalar or a vector."""
        if isinstance(type_, ir.Vector):
            element = self.scalar(type_.element)
            return f"{element.vector or element.name}{type_.count}"
        if isinstance(type_, ir.NativeType):
            return type_.spelling
        assert isinstance(type_, ir.Scalar | ir.Void), type_
        return self.scalar(type_).name

    def pointee_space(self, pointer: ir.Pointer) -> str:
        return self.spaces.keywords[pointer.space.value] if self.spaces.qualifies_pointers else ""

    def variable_space(self, variable: ir.Variable) -> str:
        return "" if variable.space is ir.Space.PRIVATE else self.spaces.keywords[variable.space.value]

    def non_finite(self, name: str, type_: ir.Float) -> ir.Expr:
        """`INFINITY` or `NAN` as a value of the type."""
        value = ir.Native(name, None, ir.F32)
        return value if type_ == ir.F32 else ir.Convert(value, type_, implicit=False)

    def aggregate(self, type_name: str, items: str) -> str:
        return f"{type_name}{{{items}}}"

    def struct_ends(self, keyword: str, name: str, attributes: str, declared: bool) -> tuple[str, str]:
        return f"{keyword}{attributes} {name} {{", "};"

    def struct_declaration(self, keyword: str, name: str) -> str:
        return f"{keyword} {name};"

    def size_check(self, name: str, size: int) -> str:
        return f'static_assert(sizeof({name}) == {size}, "{name} must match the host\'s layout");'

    def helper_prefix(self, function: ir.Function) -> str:
        hints = {None: "", True: "__attribute__((always_inline))", False: "__attribute__((noinline))"}
        linkage = "" if function.external else "static inline" if function.inline else "static"
        return f"{linkage} {hints[function.inline]}".strip()

    def slots(self, kernel: ir.Function) -> list[int]:
        """The index at which the host binds each parameter."""
        return list(range(len(kernel.params)))

    def slot_name(self, origin: Origin, slot: int) -> str:
        return f"argument {slot}"

    def parameter_suffix(self, param: ir.Variable, slot: int) -> str:
        return ""

    @abstractmethod
    def kernel_prefix(self, entry: ir.Entry) -> str: ...

    @abstractmethod
    def vector(self, type_name: str, items: str) -> str: ...

    @abstractmethod
    def bit_cast(self, type_name: str) -> str:
        """The function that reads bits as this type."""

    @abstractmethod
    def build_options(self) -> tuple[str, ...]: ...
