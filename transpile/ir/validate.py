"""Checks that a module keeps the IR's rules. A failure is our bug, never the user's."""

from typing import NoReturn, assert_never

from transpile import ir
from transpile.ir.text import dump


class InvalidIR(AssertionError):
    pass


def validate(module: ir.Module, stage: str) -> None:
    _Validator(module, stage).module()


def is_place(expr: ir.Expr) -> bool:
    match expr:
        case ir.Local() | ir.Global() | ir.Deref():
            return True
        case ir.Index(base):
            return isinstance(base.type, ir.Pointer) or is_place(base)
        case ir.Member(base):
            return is_place(base)
        case _:
            return False


def _agree(first: ir.Type, second: ir.Type) -> bool:
    """Qualifiers may differ, and a pointer whose space is not yet inferred stands for any."""
    if isinstance(first, ir.Pointer) and isinstance(second, ir.Pointer):
        spaces = {first.space, second.space} - {ir.Space.GENERIC}
        return len(spaces) < 2 and _agree(first.pointee, second.pointee)
    if isinstance(first, ir.Array) and isinstance(second, ir.Array):
        return first.count == second.count and _agree(first.element, second.element)
    return first == second


class _Validator:
    def __init__(self, module: ir.Module, stage: str) -> None:
        self.source, self.stage = module, stage
        self.structs = module.structs_by_name()
        self.globals = {entry.variable.name: entry.variable for entry in module.variables}
        self.functions: dict[str, ir.Function] = {}
        self.function: ir.Function | None = None
        self.visible: dict[str, ir.Variable] = {}
        self.labels: list[str] = []

    def require(self, holds: bool, node: ir.Node, problem: str) -> None:
        if not holds:
            self.fail(node, problem)

    def fail(self, node: ir.Node, problem: str) -> NoReturn:
        inside = f" in {self.function.name}" if self.function else ""
        shown = dump(node)[:600] if isinstance(node, ir.Expr | ir.Stmt) else ""
        raise InvalidIR(f"after {self.stage}{inside} ({node.span}): {problem}\n{shown}")

    def same(self, node: ir.Node, found: ir.Type, wanted: ir.Type) -> None:
        if found is not wanted and not _agree(found, wanted):
            self.fail(node, f"found {dump(found)} where {dump(wanted)} is wanted")

    def module(self) -> None:
        for entry in self.source.variables:
            stored = entry.variable.space is not ir.Space.PRIVATE or bool(entry.variable.attribute)
            self.require(stored, entry, "a module variable is private")
            if entry.init:
                self.typed(entry.init, entry.variable.type)
        for function in self.source.functions:
            self.function, self.visible = function, {param.name: param for param in function.params}
            self.require(function.name not in self.functions, function, "two functions have one name")
            self.require(len(self.visible) == len(function.params), function, "two parameters have one name")
            if function.entry:
                bound = all(param.origin or param.attribute for param in function.params)
                self.require(bound, function, "a kernel parameter has no origin")
            self.body(function.body, frozenset())
            self.functions[function.name] = function

    def body(self, body: ir.Body, exits: frozenset[type]) -> None:
        """`exits` says whether `Break` and `Continue` have somewhere to go."""
        outer_variables, outer_labels = len(self.visible), len(self.labels)
        self.labels += [statement.name for statement in reversed(body) if isinstance(statement, ir.Label)]
        for statement in body:
            self.statement(statement, exits)
        del self.labels[outer_labels:]
        self.close_scope(outer_variables)

    def close_scope(self, keep: int) -> None:
        while len(self.visible) > keep:
            self.visible.popitem()

    def statement(self, statement: ir.Stmt, exits: frozenset[type]) -> None:
        assert self.function
        in_loop = frozenset({ir.Break, ir.Continue})
        match statement:
            case ir.Declare(variable, init):
                self.require(variable.name not in self.visible, statement, "a variable hides another")
                in_kernel = variable.space is ir.Space.SHARED and self.function.entry is not None
                self.require(variable.space is ir.Space.PRIVATE or in_kernel, statement, "must be a module variable")
                self.visible[variable.name] = variable
                if init:
                    self.typed(init, variable.type)
            case ir.DeclareConstant(expr) | ir.Evaluate(expr):
                self.expression(expr)
            case ir.Block(body):
                self.body(body, exits)
            case ir.If(_, then, otherwise) | ir.CompileTimeIf(_, then, otherwise):
                if isinstance(statement, ir.If):
                    self.typed(statement.condition, ir.BOOL)
                self.body(then, exits)
                self.body(otherwise, exits)
            case ir.For(init, condition, step, body):
                outer = len(self.visible)
                for part in init:
                    self.require(isinstance(part, ir.Declare | ir.Evaluate), statement, "bad start of a `for`")
                    self.statement(part, exits)
                if condition:
                    self.typed(condition, ir.BOOL)
                if step:
                    self.expression(step)
                self.body(body, in_loop)
                self.close_scope(outer)
            case ir.While(condition, body) | ir.DoWhile(body, condition):
                self.typed(condition, ir.BOOL)
                self.body(body, in_loop)
            case ir.Switch(value, cases):
                self.expression(value)
                self.require(isinstance(value.type, ir.Int), statement, "a switch needs an integer")
                for case in cases:
                    if case.label:
                        self.typed(case.label, value.type)
                self.body(tuple(inner for case in cases for inner in case.body), exits | {ir.Break})
            case ir.Break() | ir.Continue():
                self.require(type(statement) in exits, statement, "nothing to leave")
            case ir.Return(value):
                if value:
                    self.expression(value)
                self.same(statement, value.type if value else ir.VOID, self.function.returns)
            case ir.Goto(label):
                self.require(label in self.labels, statement, "no such label ahead")
            case ir.Label(name):
                self.labels.remove(name)
            case ir.Comment():
                pass
            case _:
                self.require(False, statement, f"{type(statement).__name__} is no statement")
                assert_never(statement)

    def typed(self, expr: ir.Expr, wanted: ir.Type) -> None:
        self.expression(expr)
        self.same(expr, expr.type, wanted)

    def expression(self, root: ir.Expr) -> None:
        for expr in ir.walk(root):
            if not isinstance(expr, ir.Expr):
                self.fail(expr, f"{type(expr).__name__} is no expression")
            self.node(expr)

    def node(self, expr: ir.Expr) -> None:
        match expr:
            case ir.Number(value, ir.Int(bits, signed)):
                low = -(1 << bits - 1) if signed else 0
                self.require(isinstance(value, int) and low <= value < low + (1 << bits), expr, "out of range")
            case ir.Number(value, type_):
                self.require(isinstance(type_, ir.Bool | ir.Float) or value == 0, expr, "not a number's type")
            case ir.Constant(_, inner, type_) | ir.Sequence(_, inner, type_):
                self.same(expr, inner.type, type_)
            case ir.Local(name, type_) | ir.Global(name, type_):
                scope = self.visible if isinstance(expr, ir.Local) else self.globals
                self.require(name in scope, expr, "not declared")
                self.same(expr, type_, scope[name].type)
            case ir.Unary(op, operand, type_):
                self.same(expr, operand.type, type_)
                self.require(isinstance(type_, ir.Bool) == (op is ir.UnaryOp.NOT), expr, "wrong operand type")
            case ir.Binary(op, left, right, type_):
                self.same(expr, type_, self.operation(expr, op, left.type, right.type))
            case ir.Select(condition, then, otherwise, type_):
                self.same(expr, condition.type, ir.BOOL)
                self.same(expr, then.type, type_)
                self.same(expr, otherwise.type, type_)
            case ir.Assign(target) | ir.Update(target=target) | ir.Step(target):
                self.require(is_place(target) and not isinstance(target.type, ir.Array), expr, "cannot be assigned")
                self.same(expr, expr.type, target.type)
                if isinstance(expr, ir.Assign):
                    self.same(expr, expr.value.type, target.type)
                elif isinstance(expr, ir.Update):
                    self.operation(expr, expr.op, expr.computed_in, expr.value.type)
            case ir.Convert(operand, type_):
                numbers = all(isinstance(t, ir.Bool | ir.Int | ir.Float) for t in (operand.type, type_))
                test = isinstance(operand.type, ir.Pointer) and type_ == ir.BOOL
                copy = isinstance(type_, ir.Struct) and operand.type == type_
                self.require(numbers or test or copy or type_ == ir.VOID, expr, "no such conversion")
            case ir.PointerCast(operand, type_):
                self.require(any(isinstance(t, ir.Pointer) for t in (operand.type, type_)), expr, "no pointer")
            case ir.BitCast(operand, type_):
                sizes = {ir.layout_of(t, self.structs).size for t in (operand.type, type_)}
                self.require(len(sizes) == 1, expr, "sizes differ")
            case ir.AddressOf(place, type_):
                self.require(is_place(place), expr, "not a place")
                self.same(expr, self.target(expr, type_), place.type)
            case ir.Decay(array, type_):
                self.require(isinstance(array.type, ir.Array), expr, "not an array")
                self.same(expr, self.target(expr, type_), self.target(expr, array.type))
            case ir.Deref(pointer, type_):
                self.same(expr, type_, self.target(expr, pointer.type))
            case ir.Index(base, index, type_):
                self.require(isinstance(index.type, ir.Int), expr, "an index is an integer")
                self.same(expr, type_, self.target(expr, base.type))
            case ir.Member(base, name, type_):
                if not isinstance(base.type, ir.NativeType):
                    parts = self.parts(expr, base.type)
                    self.require(name in parts, expr, "no such member")
                    self.same(expr, type_, parts[name])
            case ir.Construct(items, ir.Array(element, count)):
                self.require(len(items) <= (count or 0), expr, "too many items")
                for item in items:
                    self.same(expr, item.type, element)
            case ir.Construct(items, type_):
                if not isinstance(type_, ir.NativeType):
                    parts = self.parts(expr, type_)
                    self.require(len(items) <= len(parts), expr, "too many items")
                    for item, part in zip(items, parts.values(), strict=False):
                        self.same(expr, item.type, part)
            case ir.Call(name, args, type_):
                self.require(name in self.functions, expr, "not defined before its use")
                callee = self.functions[name]
                self.require(len(args) == len(callee.params), expr, "wrong number of arguments")
                for arg, param in zip(args, callee.params, strict=True):
                    self.same(expr, arg.type, param.type)
                self.same(expr, type_, callee.returns)
            case ir.Text() | ir.SizeOf() | ir.ThreadIndex() | ir.Builtin() | ir.Native():
                pass
            case _:
                assert_never(expr)

    def operation(self, expr: ir.Expr, op: ir.Op, left: ir.Type, right: ir.Type) -> ir.Type:
        """The type of `left op right`."""
        if op in ir.LOGICAL:
            self.same(expr, left, ir.BOOL)
        if isinstance(left, ir.Pointer) and op not in ir.COMPARISONS:
            self.require(op in (ir.Op.ADD, ir.Op.SUB) and isinstance(right, ir.Int | ir.Pointer), expr, "bad operands")
            return ir.I64 if isinstance(right, ir.Pointer) else left
        if op in ir.SHIFTS:
            self.require(isinstance(right, ir.Int), expr, "a shift count is an integer")
        else:
            self.same(expr, right, left)
        if op in ir.COMPARISONS or op in ir.LOGICAL:
            return ir.BOOL
        arithmetic = op in (ir.Op.ADD, ir.Op.SUB, ir.Op.MUL, ir.Op.DIV)
        allowed = (isinstance(left, ir.Int) and left.bits >= 32) or (isinstance(left, ir.Float) and arithmetic)
        if not allowed:
            self.fail(expr, f"`{op.value}` is not done in {dump(left)}")
        return left

    def target(self, expr: ir.Expr, type_: ir.Type) -> ir.Type:
        if not isinstance(type_, ir.Pointer | ir.Array):
            self.fail(expr, f"{dump(type_)} is no pointer or array")
        return type_.pointee if isinstance(type_, ir.Pointer) else type_.element

    def parts(self, expr: ir.Expr, type_: ir.Type) -> dict[str, ir.Type]:
        if isinstance(type_, ir.Vector):
            return dict.fromkeys(type_.components, type_.element)
        if not isinstance(type_, ir.Struct) or type_.name not in self.structs:
            self.fail(expr, f"{dump(type_)} has no parts")
        return {field.name: field.type for field in self.structs[type_.name].fields}
