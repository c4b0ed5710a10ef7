"""The IR's statements, functions and modules. Each body is a scope, as braces are in C."""

from dataclasses import field
from typing import TYPE_CHECKING, NamedTuple

from transpile.core.diagnostics import NOWHERE, Span
from transpile.core.frozen import frozen
from transpile.core.program import DeviceVariable, Message, Origin, Parameter
from transpile.ir.expressions import Constant, Expr, Node
from transpile.ir.types import Space, StructDef, Type

Body = tuple["Stmt", ...]


class Statement(Node):
    __slots__ = ()


@frozen
class Variable(Node):
    """Storage. `const` and `volatile` describe the variable itself, or the elements of an array.

    A function declares private variables, and a kernel shared ones too. The `__shared__` variables of helpers and
    all `static` locals are module variables, as `__device__` (global) and `__constant__` ones are.
    Every `extern __shared__` array starts at the same address.
    """

    name: str
    type: Type
    space: Space = Space.PRIVATE
    const: bool = False
    volatile: bool = False
    align: int = 0
    origin: Origin | None = None
    """For a kernel's parameter, or a module variable that is to become one, what the host binds to it."""
    attribute: str = ""
    """For a kernel's parameter that the target itself supplies, which one: `thread_position_in_threadgroup`."""
    comment: str = field(default="", compare=False, repr=False)
    """For a parameter, the remark beside it."""


@frozen
class Declare(Statement):
    """With no initialiser the contents are undefined."""

    variable: Variable
    init: Expr | None = None


@frozen
class DeclareConstant(Statement):
    """Makes a constant local to its scope, as a template argument or a `constexpr` in a function is."""

    constant: Constant
    enumerator: bool = False
    """It is declared as an `int` enumerator, which in C alone can be an array's length or a case's label."""


@frozen
class Evaluate(Statement):
    expr: Expr


@frozen
class Block(Statement):
    body: Body


@frozen
class If(Statement):
    condition: Expr
    then: Body
    otherwise: Body = ()


@frozen
class For(Statement):
    """`init` holds `Declare`s or one `Evaluate`."""

    init: Body
    condition: Expr | None
    step: Expr | None
    body: Body
    unroll: int | None = None
    """The count of a `#pragma unroll`; 0 where it gives none."""


@frozen
class While(Statement):
    condition: Expr
    body: Body
    unroll: int | None = None


@frozen
class DoWhile(Statement):
    body: Body
    condition: Expr
    unroll: int | None = None


@frozen
class Case(Node):
    """Falls through into the next case. A label of None is `default`. All cases of a switch share one scope."""

    label: Expr | None
    body: Body


@frozen
class Switch(Statement):
    value: Expr
    cases: tuple[Case, ...]


@frozen
class Break(Statement):
    pass


@frozen
class Continue(Statement):
    pass


@frozen
class Return(Statement):
    """A thread that returns from its kernel no longer counts at barriers."""

    value: Expr | None = None


@frozen
class Goto(Statement):
    """Jumps forward, to a label in this body or in one that encloses it."""

    label: str


@frozen
class Label(Statement):
    name: str


@frozen
class Comment(Statement):
    """Plain words, or `//` lines as the user wrote them, as in every `comment` field. Empty text is a blank line."""

    text: str
    trailing: bool = False
    """It stood at the end of the previous statement's line."""


@frozen
class CompileTimeIf(Statement):
    """`#if condition`, for code that differs between devices. Each arm is a scope. Only passes make these."""

    condition: str
    then: Body
    otherwise: Body = ()
    support: str = ""
    """The support template that defines the macros in the condition."""


Loop = For | While | DoWhile
Jump = Break | Continue | Return
Stmt = (
    Declare
    | DeclareConstant
    | Evaluate
    | Block
    | If
    | For
    | While
    | DoWhile
    | Switch
    | Break
    | Continue
    | Return
    | Goto
    | Label
    | Comment
    | CompileTimeIf
)
if not TYPE_CHECKING:  # As for `Expr`.
    Stmt = Statement


@frozen
class VariantPlan:
    """What a runtime may build into a kernel once it knows the launch. Parameters are listed by position."""

    integers: tuple[int, ...]
    restrictable: tuple[int, ...]
    """Those that may be `restrict` if they overlap no other."""
    written: tuple[int, ...]
    reads_grid: bool


@frozen
class Entry:
    """What makes a function a kernel. The fields are those of `transpile.core.program.Kernel`."""

    name: str
    parameters: tuple[Parameter, ...]
    max_threads: int | None = None
    remarks: tuple[str, ...] = ()
    """What the host must know to launch the port, for its header."""
    messages: tuple[Message, ...] = ()
    attributes: tuple[str, ...] = ()
    """Macros of the support code, to print before the kernel."""
    flush_denormals: bool = False
    """It takes subnormal floats for zero whatever the options say, as CuPy's kernels do."""
    variants: VariantPlan | None = None
    distinct: tuple[tuple[int, int], ...] = ()


@frozen
class Instruction:
    """The PTX instruction that does what a function does. Its operands are the function's parameters."""

    text: str
    architecture: int
    """The first `__CUDA_ARCH__` that has it."""
    immediates: tuple[int, ...] = ()


class TemplateArgument(NamedTuple):
    """One that a function's text gives in a call, as the `N` of `sum<float, N>(x)`."""

    callee: str
    position: int
    word: str
    """Empty if it is more than one token."""


@frozen
class Family:
    """What a function shares with its overloads and with its template's other instances. Only text depends on it."""

    name: str
    written: str
    """The name in the source, which lacks the class's."""
    instance: str
    """The name that the front end gave this function. Passes add endings to it."""
    parameters: tuple[str, ...] = ()
    """The template's, followed by the values that its class is a template over."""
    arguments: tuple[str, ...] = ()
    """For its own template's parameters, each as part of a name."""
    passed: tuple[TemplateArgument, ...] = ()


@frozen
class Function(Node):
    name: str
    params: tuple[Variable, ...]
    returns: Type
    body: Body
    entry: Entry | None = None
    inline: bool | None = None
    """True for `__forceinline__`, False for `__noinline__`."""
    comment: str = field(default="", compare=False)
    instruction: Instruction | None = None
    support: bool = False
    """It is not the user's, so the port has it after the user's code."""
    operator: str = ""
    """The C++ operator that it overloads, such as `+`."""
    external: bool = False
    """It must not be `static`."""
    family: Family | None = field(default=None, compare=False)


@frozen
class ModuleVariable(Node):
    """With no initialiser, global and constant variables start as zeros."""

    variable: Variable
    init: Expr | None = None
    """Uses no variable and calls nothing."""
    host_name: str = ""
    """The name by which the host sets and reads it, or empty if it cannot, as for a `const` table."""
    comment: str = field(default="", compare=False)


@frozen
class MacroUse:
    start: Span
    end: Span
    arguments: tuple[tuple[Span, Span], ...] = ()
    """The first and last token of each."""


@frozen
class Macro:
    """One of the user's that stands for code. The IR has that code, and the port names it where it can."""

    name: str
    params: tuple[str, ...] | None
    text: tuple[str, ...]
    """The tokens of its definition."""
    uses: tuple[MacroUse, ...]
    comment: str = ""
    span: Span = NOWHERE


@frozen
class Module:
    """Everything is defined before its use, but a struct may be pointed to earlier."""

    functions: tuple[Function, ...] = ()
    structs: tuple[StructDef, ...] = ()
    variables: tuple[ModuleVariable, ...] = ()
    host_variables: tuple[DeviceVariable, ...] = ()
    """Module variables that a pass has turned into buffers of the host's."""
    support: tuple[str, ...] = ()
    """Support templates that no node names, and that apply to all the code."""
    comment: str = field(default="", compare=False)
    """The comment that opens the file, which often holds its licence."""
    usings: tuple[str, ...] = ()
    """Names of the target's library that the code gives without their namespace."""
    macros: tuple[Macro, ...] = field(default=(), compare=False)
    class_templates: tuple[tuple[str, tuple[str, ...]], ...] = field(default=(), compare=False)
    """For the name of each instance of one, which starts its members' too: the template's name and its arguments."""
    span: Span = field(default=NOWHERE, compare=False)

    @property
    def kernels(self) -> tuple[Function, ...]:
        return tuple(function for function in self.functions if function.entry)

    def structs_by_name(self) -> dict[str, StructDef]:
        return {struct.name: struct for struct in self.structs}

    def functions_by_name(self) -> dict[str, Function]:
        return {function.name: function for function in self.functions}
