"""The unknowns of the inference: one cell for each pointer that a value holds or leads to."""

from collections.abc import Iterable, Iterator

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.ir.places import holds, innermost

Spaces = frozenset[ir.Space]
POINTEE = "*"


class Cell:
    """Stands for a pointer, or for a struct that holds some. An array has the cell of its elements.

    A copied pointer only *feeds* its copy, which may have more spaces than it. What two pointers lead to must have one
    type, so those cells are *merged*, as are the fields of a copied struct.
    """

    __slots__ = ("feeds", "merged_into", "parts", "pinned_at", "sources")

    def __init__(self) -> None:
        self.merged_into: Cell | None = None
        self.parts: dict[str, Cell] = {}
        self.sources: set[ir.Space] = set()
        self.feeds: list[Cell] = []
        self.pinned_at: Span | None = None
        """Code that sees the pointer's bytes, and so needs it to be a global pointer."""

    @property
    def root(self) -> "Cell":
        root = self
        while root.merged_into:
            root = root.merged_into
        if self.merged_into:
            self.merged_into = root
        return root

    def part(self, name: str) -> "Cell | None":
        return self.root.parts.get(name)


def merge(first: Cell | None, second: Cell | None) -> None:
    if not first or not second or (kept := first.root) is (gone := second.root):
        return
    if len(kept.feeds) < len(gone.feeds):
        kept, gone = gone, kept
    gone.merged_into = kept
    kept.sources |= gone.sources
    kept.feeds += gone.feeds
    kept.pinned_at = kept.pinned_at or gone.pinned_at
    for name, part in gone.parts.items():
        merge(kept.root.parts.setdefault(name, part), part)


def spread(starts: Iterable[tuple[Cell, Iterable[ir.Space]]]) -> dict[Cell, Spaces]:
    """The spaces that reach each root cell, from the cells that have some to begin with."""
    reached: dict[Cell, Spaces] = {}
    pending = [(cell, frozenset(spaces)) for cell, spaces in starts]
    while pending:
        cell, spaces = pending.pop()
        known = reached.get(cell := cell.root, frozenset())
        if not spaces <= known:
            reached[cell] = known | spaces
            pending += [(fed, spaces) for fed in cell.feeds]
    return reached


class Shapes:
    """Makes and reads the cells of a type. A struct that leads back to itself has the same cells there."""

    def __init__(self, structs: ir.Structs) -> None:
        self.structs = structs
        self._holders = {name for name in structs if holds(ir.Struct(name), ir.Pointer, structs)}

    def has_cells(self, type_: ir.Type) -> bool:
        type_ = innermost(type_)
        return isinstance(type_, ir.Pointer) or (isinstance(type_, ir.Struct) and type_.name in self._holders)

    def _parts(self, type_: ir.Type) -> list[tuple[str, ir.Type]]:
        if isinstance(type_, ir.Pointer):
            parts = [(POINTEE, type_.pointee)]
        else:
            assert isinstance(type_, ir.Struct)
            parts = [(field.name, field.type) for field in self.structs[type_.name].fields]
        return [(name, innermost(part)) for name, part in parts if self.has_cells(part)]

    def new(self, type_: ir.Type, made: list[Cell]) -> Cell | None:
        """Cells for a value of the type. All are added to `made`."""

        def make(type_: ir.Type, around: dict[ir.Type, Cell]) -> Cell:
            if type_ in around:
                return around[type_]
            made.append(cell := Cell())
            inside = {**around, type_: cell} if isinstance(type_, ir.Struct) else around
            cell.parts = {name: make(part, inside) for name, part in self._parts(type_)}
            if isinstance(type_, ir.Struct) and self.structs[type_.name].union:
                unions.append((cell, type_))
            return cell

        unions: list[tuple[Cell, ir.Struct]] = []
        whole = make(innermost(type_), {}) if self.has_cells(type_) else None
        for cell, union in unions:
            self.pin(cell, union, self.structs[union.name].span)
        return whole

    def pointers(self, cell: Cell | None, type_: ir.Type, around: tuple[ir.Type, ...] = ()) -> Iterator[Cell]:
        """The pointers that a value holds or leads to, in an order that depends on its type alone."""
        type_ = innermost(type_)
        if cell and type_ not in around:
            if isinstance(type_, ir.Pointer):
                yield cell
            inside = (*around, type_) if isinstance(type_, ir.Struct) else around
            for name, part in self._parts(type_):
                yield from self.pointers(cell.part(name), part, inside)

    def pin(self, cell: Cell | None, type_: ir.Type, span: Span) -> None:
        for pointer in self.pointers(cell, type_):
            pointer.root.sources.add(ir.Space.GLOBAL)
            pointer.root.pinned_at = pointer.root.pinned_at or span
