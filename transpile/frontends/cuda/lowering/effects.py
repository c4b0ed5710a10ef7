"""What IR code reads and writes, to tell when the order of evaluation matters and when a copy can replace a reference.

A *region* is a local variable's name, `*name` for memory reached through that variable, or `*` for any memory.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from transpile import ir
from transpile.ir.validate import is_place

MEMORY = "*"
_POINTERS = ir.Local | ir.AddressOf | ir.Decay
_NONE: frozenset[str] = frozenset()
_WRITERS = ir.Write | ir.Call | ir.Builtin


class Effects(NamedTuple):
    reads: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()

    def __or__(self, other: "Effects") -> "Effects":
        return Effects(self.reads | other.reads, self.writes | other.writes)


class Summary(NamedTuple):
    """What a caller can notice of a function. Parameters go by position."""

    written: frozenset[int]
    """The pointers that it writes through."""
    writes_elsewhere: bool
    borrowed: frozenset[int]
    """The pointers that it only dereferences: it neither keeps, compares nor offsets them."""


Summaries = Mapping[str, Summary]


class Analysis:
    """The effects of one function's expressions, each worked out once."""

    def __init__(self, summaries: Summaries) -> None:
        self.exposed: set[str] = set()
        """Locals that a pointer or another thread may reach."""
        self._summaries = summaries
        # Nodes are kept beside their answers so that their ids stay theirs.
        self._reads: dict[int, tuple[ir.Node, frozenset[str]]] = {}
        self._writes: dict[int, tuple[ir.Node, frozenset[str]]] = {}

    def reads(self, node: ir.Node) -> frozenset[str]:
        if id(node) not in self._reads:
            self._reads[id(node)] = node, _read(node).union(*map(self.reads, _operands(node)))
        return self._reads[id(node)][1]

    def writes(self, node: ir.Node) -> frozenset[str]:
        if (known := self._writes.get(id(node))) is None:
            found = _written(node, self._summaries) if isinstance(node, _WRITERS) else _NONE
            for child in ir.children(node):
                if below := self.writes(child):
                    found |= below
            known = self._writes[id(node)] = node, found
        return known[1]

    def of(self, node: ir.Node) -> Effects:
        return Effects(self.reads(node), self.writes(node))

    def conflict(self, first: Effects, second: Effects) -> bool:
        """Whether swapping them could change anything."""
        return self._overlap(first.writes, second.reads | second.writes) or self._overlap(second.writes, first.reads)

    def _overlap(self, left: frozenset[str], right: frozenset[str]) -> bool:
        return not left.isdisjoint(right) or self._reaches(left, right) or self._reaches(right, left)

    def _reaches(self, left: frozenset[str], right: frozenset[str]) -> bool:
        return any(map(_is_memory, left)) and any(_is_memory(region) or region in self.exposed for region in right)


def summarise(function: ir.Function, summaries: Summaries) -> Summary:
    written = {region for node in ir.find(_WRITERS, function) for region in _written(node, summaries)}
    kept = {_target(pointer) for pointer in _kept_pointers(function, summaries)}
    positions = {
        MEMORY + parameter.name: position
        for position, parameter in enumerate(function.params)
        if parameter.name not in written and parameter.name not in kept
    }
    return Summary(
        frozenset(positions[region] for region in written if region in positions),
        any(_is_memory(region) and region not in positions for region in written),
        frozenset(position for region, position in positions.items() if region not in kept),
    )


def always_evaluated(node: ir.Node) -> Iterator[str]:
    """The variables that running a node is sure to look at, as far as its first branch."""
    match node:
        case ir.Local(name):
            yield name
        case ir.Block(body):
            for statement in body:
                yield from always_evaluated(statement)
                if ir.contains(ir.Return | ir.Goto, statement):
                    break
        case ir.Select(first) | ir.If(first) | ir.While(first) | ir.Switch(first) | ir.For(condition=first):
            yield from always_evaluated(first) if first else ()
        case ir.Binary(op, first) if op in ir.LOGICAL:
            yield from always_evaluated(first)
        case ir.DoWhile():
            return
        case _:
            for child in ir.children(node):
                yield from always_evaluated(child)


def region(place: ir.Expr) -> str:
    match place:
        case ir.Local(name):
            return name
        case ir.Deref(pointer):
            return _target(pointer)
        case ir.Index(base) if isinstance(base.type, ir.Pointer):
            return _target(base)
        case ir.Index(base) | ir.Member(base):
            return region(base)
        case _:
            return MEMORY


def _target(pointer: ir.Expr) -> str:
    match pointer:
        case ir.Local(name):
            return MEMORY + name
        case ir.AddressOf(place) | ir.Decay(place):
            return region(place)
        case ir.PointerCast(inner) | ir.Binary(left=inner) if isinstance(inner.type, ir.Pointer):
            return _target(inner)
        case _:
            return MEMORY


def _is_memory(region: str) -> bool:
    return region.startswith(MEMORY)


def _written(node: ir.Node, summaries: Summaries) -> frozenset[str]:
    """By the node itself, apart from its operands."""
    match node:
        case ir.Assign(target) | ir.Update(target=target) | ir.Step(target):
            return frozenset({region(target)})
        case ir.Call(name, args):
            summary = summaries[name]
            return frozenset([MEMORY] * summary.writes_elsewhere + [_target(args[at]) for at in summary.written])
        case ir.Builtin(name, args, result):
            # Barriers count, since other threads' writes show after them.
            outputs = [_target(arg) for arg in args if isinstance(arg.type, ir.Pointer) and not arg.type.const]
            acts = (result == ir.VOID and not outputs) or name.startswith(("atomic", "__syncthreads", "printf"))
            return frozenset([MEMORY] * acts + outputs)
        case _:
            return frozenset()


def _read(node: ir.Node) -> frozenset[str]:
    match node:
        case ir.Update(target=place) | ir.Step(place):
            return frozenset({region(place)})
        case ir.Call():
            return frozenset({MEMORY})
        case ir.Builtin(_, args):
            return frozenset(MEMORY for arg in args if isinstance(arg.type, ir.Pointer))
        case _:
            return frozenset({region(node)}) if isinstance(node, ir.Expr) and is_place(node) else frozenset()


def _operands(node: ir.Node) -> list[ir.Node]:
    """The values that a node needs. For a place those are the pointers and indices that locate it."""
    match node:
        case ir.Assign(place, value) | ir.Update(target=place, value=value):
            return [*_operands(place), value]
        case ir.Step(place) | ir.AddressOf(place) | ir.Decay(place):
            return _operands(place)
        case ir.Member(base) if is_place(base):
            return _operands(base)
        case ir.Index(base, index) if isinstance(base.type, ir.Array) and is_place(base):
            return [*_operands(base), index]
        case _:
            return ir.children(node)


def _kept_pointers(function: ir.Function, summaries: Summaries) -> Iterator[ir.Expr]:
    """The pointers that go anywhere but straight into a dereference, or to a parameter that is borrowed."""
    for node in ir.walk(function):
        if not isinstance(node, ir.Deref):
            lent = summaries[node.function].borrowed if isinstance(node, ir.Call) else frozenset()
            for position, child in enumerate(ir.children(node)):
                if isinstance(child, _POINTERS) and position not in lent:
                    yield child
