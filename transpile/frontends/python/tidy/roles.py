"""What the translator tells the tidying passes about the names in its draft, and how those passes walk it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum

from transpile import ir
from transpile.core.frozen import frozen


class Kind(Enum):
    NAMED = "named"
    """One assignment to one of the user's names."""
    PART = "part"
    """A part of such a value, such as a view's stride."""
    TEMPORARY = "temporary"
    EFFECT = "effect"
    """The result of a call that must happen, once and in its place, whether or not the result is used."""
    COUNTER = "counter"


@frozen
class Role:
    origin: str
    """Variables of one origin are versions of one thing, and no two of them hold different live values at once."""
    kind: Kind


@dataclass(slots=True)
class Roles:
    variables: dict[str, Role] = field(default_factory=dict)
    """The draft assigns these without declaring them, and never takes their address. It declares all others."""
    support: dict[str, str] = field(default_factory=dict)
    """For each function made from our support code, its name there."""
    stop_flags: set[str] = field(default_factory=set)
    """The variables, and the pointers to them, that say whether a device function has raised."""
    suffixes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each device function, its argument types as words, to tell its instances apart."""

    def kind(self, name: str) -> Kind | None:
        return self.variables[name].kind if name in self.variables else None

    def assignment(self, node: ir.Node) -> tuple[ir.Local, ir.Expr] | None:
        """The variable and the value, if this statement assigns to one of `variables`."""
        match node:
            case ir.Evaluate(ir.Assign(ir.Local(name) as target, value)) if name in self.variables:
                return target, value
        return None


def statements_in(body: Iterable[ir.Stmt]) -> Iterator[ir.Stmt]:
    """Every statement, each before those inside it."""
    for statement in body:
        yield statement
        for block in blocks_of(statement).values():
            yield from statements_in(block)


def blocks_of(statement: ir.Stmt) -> dict[str, ir.Body]:
    """By field name. A draft has no other statements with blocks."""
    match statement:
        case ir.If():
            return {"then": statement.then, "otherwise": statement.otherwise}
        case ir.For() | ir.While():
            return {"body": statement.body}
    return {}


def own_parts(statement: ir.Stmt) -> list[ir.Node]:
    """What a statement evaluates itself, as opposed to in its blocks."""
    match statement:
        case ir.If() | ir.While():
            return [statement.condition]
        case ir.For():
            return [*statement.init, *filter(None, (statement.condition, statement.step))]
    return ir.children(statement)
