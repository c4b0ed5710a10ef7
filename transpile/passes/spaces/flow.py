"""How pointers flow through one function, whatever it is called with."""

from collections.abc import Mapping

from transpile import ir
from transpile.core.diagnostics import refuse
from transpile.core.frozen import frozen
from transpile.ir.places import declared_variables, innermost, pointer_to, root_of
from transpile.passes.spaces.addresses import trace_addresses
from transpile.passes.spaces.cells import POINTEE, Cell, Shapes, Spaces, merge, spread


@frozen
class Effect:
    """What a function does to one pointer of its signature. The numbers are positions in `Flow.signature`."""

    same_as: int
    sources: Spaces
    feeds: tuple[int, ...]


@frozen
class Program:
    """What the flow of each function needs to know of the others."""

    shapes: Shapes
    tables: Mapping[str, ir.Variable]
    flows: Mapping[str, "Flow"]
    has_untraced_address: bool
    """Some integer of unknown origin becomes a pointer. That is taken to be global, so all that could be it must be."""


class Flow:
    def __init__(self, function: ir.Function, program: Program) -> None:
        self.function, self.program, self.shapes = function, program, program.shapes
        self.variables = declared_variables(function)
        self.cells: list[Cell] = []
        self.calls: dict[int, list[Cell]] = {}
        """For each call, by its `id`, this function's copy of the callee's signature."""
        self.meetings: dict[int, Cell | None] = {}
        """For each comparison or difference of pointers, the pointer that both operands are converted to."""
        self._of_expression: dict[int, Cell | None] = {}
        self._addresses = trace_addresses(function)
        self.of_variable = {name: self._new(variable.type) for name, variable in self.variables.items()}
        self.result = self._new(function.returns)
        self.signature = self._pointers([self.of_variable[p.name] for p in function.params], self.result, function)
        for param in function.params if function.entry else ():
            self._bind(param)
        for node in ir.walk(*function.body):
            match node:
                case ir.Declare(variable, init) if init:
                    self._copy(init, self.of_variable[variable.name])
                case ir.Return(value) if value:
                    self._copy(value, self.result)
                case _ if isinstance(node, ir.Expr):
                    self.of(node)
        self.effects = [] if function.entry else self._summarise()

    def solve(self, given: tuple[Spaces, ...]) -> dict[Cell, Spaces]:
        """The spaces of each root cell, when the signature's pointers have these."""
        solution = spread([*zip(self.signature, given, strict=False), *self._sources()])
        for cell, spaces in solution.items():
            if cell.pinned_at and spaces != {ir.Space.GLOBAL}:
                other = min(space.value for space in spaces - {ir.Space.GLOBAL})
                message = f"a pointer to {other} memory is kept where its memory space is lost"
                hint = "only pointers to global memory can be kept in buffers, unions, integers or memory that is cast"
                refuse("E0420", cell.pinned_at if cell.pinned_at.file else self.function.span, message, hint)
        return solution

    def of(self, expr: ir.Expr) -> Cell | None:
        if id(expr) not in self._of_expression:
            self._of_expression[id(expr)] = self._trace(expr)
        return self._of_expression[id(expr)]

    def _new(self, type_: ir.Type) -> Cell | None:
        return self.shapes.new(type_, self.cells)

    def _sources(self) -> list[tuple[Cell, set[ir.Space]]]:
        return [(cell, cell.sources) for cell in self.cells if cell.sources and not cell.merged_into]

    def _pointers(self, params: list[Cell | None], result: Cell | None, function: ir.Function) -> list[Cell]:
        types = [*(param.type for param in function.params), function.returns]
        return [
            p for cell, type_ in zip([*params, result], types, strict=True) for p in self.shapes.pointers(cell, type_)
        ]

    def _bind(self, param: ir.Variable) -> None:
        cell = self.of_variable[param.name]
        if cell and isinstance(param.type, ir.Pointer):
            cell.sources.add(ir.Space.GLOBAL if param.type.space is ir.Space.GENERIC else param.type.space)
            self.shapes.pin(cell.part(POINTEE), param.type.pointee, param.span)

    def _copy(self, value: ir.Expr, to: Cell | None) -> None:
        if (source := self.of(value)) and to:
            if isinstance(value.type, ir.Pointer):
                source.root.feeds.append(to)
                merge(source.part(POINTEE), to.part(POINTEE))
            else:
                merge(source, to)

    def _trace(self, expr: ir.Expr) -> Cell | None:
        match expr:
            case ir.Call():
                return self._call(expr)
            case ir.PointerCast():
                return self._cast(expr)
            case ir.Binary(_, left, right) if isinstance(left.type, ir.Pointer) and isinstance(right.type, ir.Pointer):
                self.meetings[id(expr)] = meeting = self._new(left.type)
                self._copy(left, meeting)
                self._copy(right, meeting)
                return None
        if not self.shapes.has_cells(expr.type):
            return None
        match expr:
            case ir.Local(name):
                return self.of_variable[name]
            case ir.Binary(_, inner) | ir.Sequence(_, inner) | ir.Update(_, inner) | ir.Step(inner):
                return self.of(inner)
            case ir.Assign(target, value):
                self._copy(value, self.of(target))
                return self.of(target)
            case ir.Deref(base) | ir.Index(base):
                whole = self.of(base)
                return whole.part(POINTEE) if whole and isinstance(base.type, ir.Pointer) else whole
            case ir.Member(base, name):
                return whole.part(name) if (whole := self.of(base)) else None
        cell = self._new(expr.type)
        assert cell
        self._fill(cell, expr)
        return cell

    def _fill(self, cell: Cell, expr: ir.Expr) -> None:
        """Say where a value comes from that is not part of another."""
        match expr:
            case ir.AddressOf(place) | ir.Decay(place):
                merge(cell.part(POINTEE), self.of(place))
                if (pointer := pointer_to(place)) and (through := self.of(pointer)):
                    through.root.feeds.append(cell)
                else:
                    variable = self.variable_of(place)
                    cell.root.sources.add(variable.space if variable else ir.Space.PRIVATE)
            case ir.Select(_, then, otherwise):
                self._copy(then, cell)
                self._copy(otherwise, cell)
            case ir.Construct(items, ir.Struct(name)):
                for item, field in zip(items, self.shapes.structs[name].fields, strict=False):
                    self._copy(item, cell.part(field.name))
            case ir.Construct(items):
                for item in items:
                    self._copy(item, cell)
            case ir.Number():
                pass
            case _ if isinstance(expr.type, ir.Pointer) and expr.type.space is not ir.Space.GENERIC:
                cell.sources.add(expr.type.space)
            case _:
                self.shapes.pin(cell, expr.type, expr.span)

    def variable_of(self, place: ir.Expr) -> ir.Variable | None:
        """The variable that a place is part of."""
        match root_of(place):
            case ir.Local(name):
                return self.variables[name]
            case ir.Global(name):
                return self.program.tables[name]
        return None

    def _cast(self, cast: ir.PointerCast) -> Cell | None:
        source, cell = self.of(cast.operand), self._new(cast.type)
        before, after = cast.operand.type, cast.type
        if source and cell and isinstance(before, ir.Pointer) and isinstance(after, ir.Pointer):
            source.root.feeds.append(cell)
            if _same_shape(before.pointee, after.pointee):
                merge(source.part(POINTEE), cell.part(POINTEE))
                return cell
        elif cell:
            origins = [origin for pointer in self._addresses[id(cast)] if (origin := self.of(pointer))]
            for origin in origins:
                origin.root.feeds.append(cell)
            cell.root.sources |= set() if origins else {ir.Space.GLOBAL}
        elif self.program.has_untraced_address:
            self.shapes.pin(source, before, cast.span)
        for side, type_ in ((source, before), (cell, after)):
            if side and isinstance(type_, ir.Pointer):
                self.shapes.pin(side.part(POINTEE), type_.pointee, cast.span)
        return cell

    def _call(self, call: ir.Call) -> Cell | None:
        callee = self.program.flows[call.function]
        params, result = [self._new(param.type) for param in callee.function.params], self._new(callee.function.returns)
        self.calls[id(call)] = signature = self._pointers(params, result, callee.function)
        for cell, effect in zip(signature, callee.effects, strict=True):
            merge(cell, signature[effect.same_as])
            cell.root.sources |= effect.sources
            cell.root.feeds += [signature[position] for position in effect.feeds]
        for argument, param in zip(call.args, params, strict=True):
            self._copy(argument, param)
        return result

    def _summarise(self) -> list[Effect]:
        first: dict[Cell, int] = {}
        for position, cell in enumerate(self.signature):
            first.setdefault(cell.root, position)
        own = spread(self._sources())
        effects = []
        for cell in self.signature:
            fed = spread([(cell, [ir.Space.GENERIC])])
            feeds = tuple(first[other] for other in fed if other in first and other is not cell.root)
            effects.append(Effect(first[cell.root], own.get(cell.root, frozenset()), feeds))
        return effects


def _same_shape(first: ir.Type, second: ir.Type) -> bool:
    first, second = innermost(first), innermost(second)
    if isinstance(first, ir.Pointer) and isinstance(second, ir.Pointer):
        return _same_shape(first.pointee, second.pointee)
    return first == second
