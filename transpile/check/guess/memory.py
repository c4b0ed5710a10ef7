"""What each variable holds during the walk in `flow`."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from transpile import ir
from transpile.check.guess import terms
from transpile.check.guess.terms import Cell, Term
from transpile.launches.signature import Input

_MAX_COPIES = 16
_UNNAMED = re.compile(r"\.(anonymous|members)_?\d*(?=\.)")
"""An anonymous struct or union in a path, as a kernel's types and as its IR name it."""


class Memory:
    def __init__(self, inputs: Sequence[Input]) -> None:
        self._leaves = {_UNNAMED.sub("", leaf.name): leaf for each in inputs for leaf in each.leaves}
        self.buffers = {each.name for each in inputs if each.is_buffer}
        self._targets = {leaf.name: leaf.target for each in inputs for leaf in each.pointers}
        self._held: dict[Cell, Term] = {}
        self._declared_at: dict[str, int] = {}
        self._depth = 0
        self.data = frozenset(leaf.name for leaf in self._leaves.values() if not leaf.single)
        """The leaves that are arrays."""

    @contextlib.contextmanager
    def conditionally(self) -> Iterator[None]:
        """Inside, a store to an outer variable may or may not happen."""
        self._depth += 1
        yield
        self._depth -= 1

    def declare(self, name: str, value: Term) -> None:
        self._declared_at[name] = self._depth
        self._held[name,] = value

    def temporary(self, fields: Mapping[str, Term]) -> Term:
        name = f"#{len(self._held)}"
        self._held[name,] = Term()
        self._held.update({(name, field): value for field, value in fields.items()})
        return Term(cells=((name,),))

    def taint(self, cell: Cell, source: str) -> None:
        old = self._held.get(cell, Term())
        self._held[cell] = replace(old, sources=old.sources | {source})

    def write(self, cell: Cell, value: Term, *, indexed: bool) -> None:
        old = self._held.get(cell, Term())
        if indexed or cell[0] not in self._declared_at:
            self._held[cell] = terms.opaque(old, value)
        elif self._declared_at[cell[0]] == self._depth or (old.formula is None and not old.sources and not old.cells):
            self._held[cell] = value
        else:
            self._held[cell] = terms.either(value, old)

    def read(self, cell: Cell, type_: ir.Type) -> Term:
        if isinstance(type_, ir.Struct | ir.Vector | ir.Array):
            return Term(cells=(cell,))
        for _ in range(_MAX_COPIES):
            name = ".".join(cell)
            if isinstance(type_, ir.Pointer) and name in self._targets:
                return Term(cells=((self._targets[name],),))
            if isinstance(type_, ir.Pointer) and name in self.buffers:
                return Term(cells=((name,),))
            # The second is under a pointer cast.
            if leaf := self._leaves.get(_UNNAMED.sub("", name)) or self._leaves.get(cell[0]):
                own = cell in self._held and leaf.single
                return terms.named(leaf.name) if leaf.single and not own else Term(frozenset({leaf.name}))
            if cell in self._held:
                return self._held[cell]
            length = next((n for n in range(len(cell) - 1, 0, -1) if cell[:n] in self._held), 0)
            whole = self._held.get(cell[:length], Term())
            if not whole.cells:
                return terms.opaque(whole)
            cell = whole.cells[0] + cell[length:]
        return Term()
