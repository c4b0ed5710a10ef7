"""One copy of a function, with the spaces of one solution."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from transpile import ir
from transpile.core.diagnostics import refuse
from transpile.ir import build
from transpile.ir.places import has_effects, pointer_like, pointer_to, root_of
from transpile.passes.spaces.cells import Spaces
from transpile.passes.spaces.concrete import Solution
from transpile.passes.spaces.flow import Flow
from transpile.passes.spaces.tagged import Operand, TaggedPointers

Use = Callable[[ir.Expr, list[ir.Expr]], ir.Expr]


class Rewriter:
    """Each expression gets the type that a C compiler will give it, so that a needed cast is never missed."""

    def __init__(
        self,
        flow: Flow,
        solution: Solution,
        tagged: TaggedPointers,
        instance: Callable[[str, tuple[Spaces, ...]], ir.Function],
    ) -> None:
        self.flow, self.solution, self.instance = flow, solution, instance
        self.tagged, self.types = tagged, tagged.types
        self.variables = {
            name: replace(variable, type=self.types.of(variable.type, flow.of_variable[name], solution))
            for name, variable in flow.variables.items()
        }
        self.returns = self.types.of(flow.function.returns, flow.result, solution)

    def function(self) -> ir.Function:
        original = self.flow.function
        params, prologue = [], []
        names = build.Names(self.variables)
        for given in original.params:
            param = self.variables[given.name]
            if original.entry and isinstance(given.type, ir.Pointer) and (choices := self.types.choices(param.type)):
                # The kernel points its own parameter at another space.
                space = ir.Space.GLOBAL if given.type.space is ir.Space.GENERIC else given.type.space
                name = names.fresh(f"{build.spelling(param.name)}_argument")
                bound = replace(param, name=name, type=next(choice for choice in choices if choice.space is space))
                prologue.append(
                    ir.Declare(replace(param, origin=None), self.tagged.convert(build.local(bound), param.type))
                )
                param = bound
            params.append(param)
        body = (*prologue, *map(self.node, original.body))
        return replace(original, params=tuple(params), returns=self.returns, body=body)

    def node(self, node: Any) -> Any:
        match node:
            case ir.Declare(ir.Variable(name), init):
                variable = self.variables[name]
                return replace(node, variable=variable, init=init and self._as(init, variable.type))
            case ir.Return(value) if value:
                return replace(node, value=self._as(value, self.returns))
            case ir.Local(name, type_) if self.flow.of_variable[name]:
                return replace(node, type=self.variables[name].type)
            case ir.Deref() | ir.Index() | ir.Member():
                return self._access("load", node, (), lambda place, _: place)
            case ir.AddressOf() | ir.Decay():
                return self._address(node)
            case ir.Assign(target, value):
                stored = self.node(value)
                if self.flow.of(target):
                    stored = self.tagged.convert(stored, self._type_of(target))
                return self._access(
                    "store", target, [("value", stored)], lambda p, v: self._assign(node, p, v[0]), True
                )
            case ir.Update(_, target, value):
                operands = [("value", self.node(value))]
                return self._access("update", target, operands, lambda p, v: self._update(node, p, v[0]), True)
            case ir.Step(target):
                return self._access("increment", target, (), lambda place, _: self._step(node, place), True)
            case ir.Binary(_, left) if isinstance(left.type, ir.Pointer):
                return self._pointer_arithmetic(node)
            case ir.Call():
                given = tuple(map(self.solution.of, self.flow.calls[id(node)]))
                callee = self.instance(node.function, given)
                args = tuple(self._as(arg, param.type) for arg, param in zip(node.args, callee.params, strict=True))
                return ir.Call(callee.name, args, callee.returns, span=node.span)
            case ir.Builtin(_, args) | ir.Native(_, args) if args:
                return self._builtin(replace(node, type=self._type_of(node)), list(map(self.node, args)))
            case ir.PointerCast():
                return self._cast(node)
            case ir.Convert(operand, type_) if isinstance(operand.type, ir.Pointer) and type_ == ir.BOOL:
                return self.tagged.dispatch("is_set", self.node(operand), (), lambda p, _: replace(node, operand=p))
            case ir.SizeOf(of, value) if self.flow.shapes.has_cells(of):
                return ir.Number(value, ir.U64, span=node.span)
            case ir.Number() | ir.Select() | ir.Construct() | ir.Sequence() if self.flow.of(node):
                return self._holding_pointers(node)
        return ir.map_children(node, self.node)

    def _type_of(self, expr: ir.Expr) -> ir.Type:
        return self.types.of(expr.type, self.flow.of(expr), self.solution)

    def _as(self, expr: ir.Expr, wanted: ir.Type) -> ir.Expr:
        return self.tagged.convert(self.node(expr), wanted)

    def _holding_pointers(self, expr: ir.Number | ir.Select | ir.Construct | ir.Sequence) -> ir.Expr:
        type_ = self._type_of(expr)
        match expr:
            case ir.Number():
                return replace(expr, type=type_)
            case ir.Select(condition, then, otherwise):
                arms = self._as(then, type_), self._as(otherwise, type_)
                return ir.Select(self.node(condition), *arms, type_, span=expr.span)
            case ir.Sequence(first, second):
                value = self.node(second)
                return ir.Sequence(self.node(first), value, value.type, span=expr.span)
        if isinstance(type_, ir.Array):
            return ir.Construct(tuple(self._as(item, type_.element) for item in expr.items), type_, span=expr.span)
        assert isinstance(type_, ir.Struct)
        parts = zip(expr.items, self.types.structs[type_.name].fields, strict=False)
        return ir.Construct(tuple(self._as(item, field.type) for item, field in parts), type_, span=expr.span)

    def _access(
        self, name: str, place: ir.Expr, operands: Sequence[Operand], use: Use, writes: bool = False
    ) -> ir.Expr:
        """`use(place, operands)`, in each space that the place may be in."""
        root, pointer = root_of(place), pointer_to(place)
        steps: list[ir.Expr] = [root] if pointer else []
        part = place
        while part is not root:
            assert isinstance(part, ir.Index | ir.Member)
            steps.insert(1 if pointer else 0, part)
            part = part.base
        indices = [("i", self.node(step.index)) for step in steps if isinstance(step, ir.Index)]

        def operate(start: ir.Expr, values: list[ir.Expr]) -> ir.Expr:
            current = self._writable(start, place) if writes else start
            pending = iter(values)
            for step in steps:
                current = self._follow(current, step, next(pending) if isinstance(step, ir.Index) else None)
            return use(current, list(pending))

        if pointer is None:
            return operate(self.node(root), [value for _, value in (*indices, *operands)])
        return self.tagged.dispatch(name, self.node(pointer), [*indices, *operands], operate, writes)

    def _follow(self, base: ir.Expr, step: ir.Expr, index: ir.Expr | None) -> ir.Expr:
        type_ = step.type
        if self.flow.shapes.has_cells(type_):
            match base.type:
                case ir.Pointer(type_) | ir.Array(type_):
                    pass
                case ir.Struct(name) if isinstance(step, ir.Member):
                    type_ = self.types.structs[name].field_named(step.name).type
        if isinstance(step, ir.Member):
            return ir.Member(base, step.name, type_, span=step.span)
        return ir.Index(base, index, type_, span=step.span) if index else ir.Deref(base, type_, span=step.span)

    def _writable(self, start: ir.Expr, place: ir.Expr) -> ir.Expr:
        """A `mutable` member is written through a pointer to const."""
        pointer = start.type if pointer_to(place) and isinstance(start.type, ir.Pointer) else None
        if (holder := pointer or self.flow.variable_of(place)) and holder.space is ir.Space.CONSTANT:
            hint = "make the variable `__device__`, or copy it before changing it"
            refuse("E0421", place.span, "this may write to constant memory", hint)
        return self.tagged.convert(start, replace(pointer, const=False)) if pointer and pointer.const else start

    def _address(self, node: ir.AddressOf | ir.Decay) -> ir.Expr:
        original = node.place if isinstance(node, ir.AddressOf) else node.array
        wanted = self._type_of(node)

        def take(place: ir.Expr, _: list[ir.Expr]) -> ir.Expr:
            type_ = pointer_like(place, self.variables, self.flow.program.tables)
            if isinstance(node, ir.Decay) and isinstance(place.type, ir.Array):
                type_ = replace(type_, pointee=place.type.element)
            address = type(node)(place, type_, span=node.span)
            return self.tagged.convert(address, wanted) if self.types.choices(wanted) else address

        return self._access("address_of", original, (), take)

    def _assign(self, node: ir.Assign, place: ir.Expr, value: ir.Expr) -> ir.Expr:
        return ir.Assign(place, self.tagged.convert(value, place.type), place.type, span=node.span)

    def _update(self, node: ir.Update, place: ir.Expr, value: ir.Expr) -> ir.Expr:
        if self.types.choices(place.type):
            return self._move(place, node.op, value)
        computed_in = place.type if isinstance(place.type, ir.Pointer) else node.computed_in
        return ir.Update(node.op, place, value, computed_in, place.type, span=node.span)

    def _step(self, node: ir.Step, place: ir.Expr) -> ir.Expr:
        if not self.types.choices(place.type):
            return replace(node, target=place, type=place.type)
        moved = self._move(place, ir.Op.ADD, ir.Number(node.delta, ir.I32))
        return moved if node.prefix else self.tagged.offset(ir.Op.ADD, moved, ir.Number(-node.delta, ir.I32))

    def _move(self, place: ir.Expr, op: ir.Op, count: ir.Expr) -> ir.Expr:
        if has_effects(place):
            message = "finding this pointer, whose memory space is known only at run time, has side effects"
            refuse("E0422", place.span, message, "compute the index in a statement of its own")
        return ir.Assign(place, self.tagged.offset(op, place, count), place.type, span=place.span)

    def _pointer_arithmetic(self, node: ir.Binary) -> ir.Expr:
        left, right = self.node(node.left), self.node(node.right)
        if not isinstance(node.right.type, ir.Pointer):
            if self.types.choices(left.type):
                return self.tagged.offset(node.op, left, right)
            return ir.Binary(node.op, left, right, left.type, span=node.span)
        common = self.types.of(node.left.type, self.flow.meetings[id(node)], self.solution)
        if isinstance(common, ir.Pointer):
            common = replace(common, const=True, volatile=True)
        left, right = self.tagged.convert(left, common), self.tagged.convert(right, common)
        if self.types.choices(common):
            return self.tagged.compare(node.op, left, right)
        return replace(node, left=left, right=right)

    def _builtin(self, node: ir.Builtin | ir.Native, args: list[ir.Expr]) -> ir.Expr:
        position = next((i for i, arg in enumerate(args) if self.types.choices(arg.type)), None)
        if position is None:
            return replace(node, args=tuple(args))
        others = [("value", arg) for i, arg in enumerate(args) if i != position]
        name = node.name if isinstance(node, ir.Builtin) else node.spelling.rpartition(":")[2]

        def call(pointer: ir.Expr, values: list[ir.Expr]) -> ir.Expr:
            return self._builtin(node, [*values[:position], pointer, *values[position:]])

        writes = not self.types.choices(args[position].type)[0].const
        return self.tagged.dispatch(f"{name.strip('_')}_anywhere", args[position], others, call, writes)

    def _cast(self, node: ir.PointerCast) -> ir.Expr:
        operand, type_ = self.node(node.operand), self._type_of(node)
        if not isinstance(node.type, ir.Pointer):
            return self.tagged.dispatch("address_bits", operand, (), lambda p, _: replace(node, operand=p))
        if isinstance(node.operand.type, ir.Pointer):
            converted = self.tagged.convert(operand, type_)
            if isinstance(converted, ir.PointerCast):
                converted = replace(converted, span=node.span)  # It may be a macro's.
            # C would add `volatile` unasked only on the way into a variable, and not for an access.
            if isinstance(type_, ir.Pointer) and isinstance(converted.type, ir.Pointer) and type_.volatile:
                return converted if converted.type.volatile else ir.PointerCast(converted, type_, span=node.span)
            return converted
        if self.types.choices(type_):
            message = "this integer may be an address in more than one memory space"
            refuse("E0420", node.span, message, "do the arithmetic on a `char` pointer")
        return ir.PointerCast(operand, type_, span=node.span)
