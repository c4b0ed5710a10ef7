"""Types with their spaces filled in, and the structs that this calls for."""

from collections.abc import Mapping
from dataclasses import replace

from transpile import ir
from transpile.core.frozen import frozen
from transpile.ir import build
from transpile.passes.spaces.cells import POINTEE, Cell, Shapes, Spaces

TAG = "space"
_ORDER = (ir.Space.GLOBAL, ir.Space.SHARED, ir.Space.CONSTANT, ir.Space.PRIVATE)


@frozen
class Solution:
    """The spaces of one function's cells, in one of the ways in which it is called."""

    reached: Mapping[Cell, Spaces]
    coherent: bool

    def of(self, cell: Cell) -> Spaces:
        return self.reached.get(cell.root, frozenset())

    def declared(self, cell: Cell) -> tuple[ir.Space, ...]:
        """A pointer that points nowhere is only ever null, and any space will do for its type."""
        return tuple(space for space in _ORDER if space in self.of(cell)) or (ir.Space.GLOBAL,)


class ConcreteTypes:
    def __init__(self, shapes: Shapes, words: Mapping[ir.Space, str]) -> None:
        self.shapes, self.words = shapes, words
        self.structs = {name: s for name, s in shapes.structs.items() if not shapes.has_cells(ir.Struct(name))}
        self.copies: dict[str, dict[tuple[tuple[tuple[ir.Space, ...], ...], bool], str]] = {}
        """For each struct that holds pointers, the name of its copy for each choice of their spaces."""
        self._names = build.Names(shapes.structs)
        self._tagged: dict[tuple[ir.Pointer, ...], ir.Struct] = {}
        self._choices: dict[ir.Type, tuple[ir.Pointer, ...]] = {}

    def of(self, type_: ir.Type, cell: Cell | None, solution: Solution) -> ir.Type:
        if cell is None:
            return type_
        if isinstance(type_, ir.Array):
            return replace(type_, element=self.of(type_.element, cell, solution))
        if isinstance(type_, ir.Pointer):
            pointer = replace(type_, pointee=self.of(type_.pointee, cell.part(POINTEE), solution))
            choices = tuple(in_space(pointer, space, solution.coherent) for space in solution.declared(cell))
            return choices[0] if len(choices) == 1 else self.tagged(choices)
        assert isinstance(type_, ir.Struct), type_
        spaces = tuple(map(solution.declared, self.shapes.pointers(cell, type_)))
        key = spaces, solution.coherent and any(ir.Space.GLOBAL in choice for choice in spaces)
        copies = self.copies.setdefault(type_.name, {})
        if key not in copies:
            copies[key] = name = self._names.fresh(type_.name)
            struct = self.shapes.structs[type_.name]
            fields = tuple(replace(f, type=self.of(f.type, cell.part(f.name), solution)) for f in struct.fields)
            self.structs[name] = replace(struct, name=name, fields=fields)
        return ir.Struct(copies[key])

    def tagged(self, choices: tuple[ir.Pointer, ...]) -> ir.Struct:
        """The struct that stands for a pointer which is one of these."""
        choices = tuple(replace(choice, restrict=False) for choice in choices)
        if choices not in self._tagged:
            name = self._names.fresh("tagged_pointer")
            fields = (ir.Field(TAG, ir.I32), *(ir.Field(self.field_for(choice), choice) for choice in choices))
            comment = "A pointer whose memory space is known only at run time. The members for other spaces are null."
            self.structs[name] = ir.StructDef(name, fields, comment=comment)
            self._tagged[choices] = ir.Struct(name)
            self._choices[ir.Struct(name)] = choices
        return self._tagged[choices]

    def choices(self, type_: ir.Type) -> tuple[ir.Pointer, ...]:
        """What a tagged pointer can be. Any other type has no choices."""
        return self._choices.get(type_, ()) if isinstance(type_, ir.Struct) else ()

    def field_for(self, choice: ir.Pointer) -> str:
        return f"in_{self.words[choice.space]}"


def in_space(pointer: ir.Pointer, space: ir.Space, coherent: bool) -> ir.Pointer:
    const = pointer.const or space is ir.Space.CONSTANT
    return replace(pointer, space=space, const=const, coherent=coherent and space is ir.Space.GLOBAL)
