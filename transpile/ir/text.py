"""The IR as text, for tests and for debugging. Expressions read `(operation:type operands)`."""

from typing import assert_never

from transpile import ir

_INDENT = "  "


def dump(item: ir.Module | ir.Function | ir.Stmt | ir.Expr | ir.Type) -> str:
    if isinstance(item, ir.Module):
        parts = [*map(_struct, item.structs), *map(_module_variable, item.variables), *map(dump, item.functions)]
        return "\n".join(parts)
    if isinstance(item, ir.Function):
        params = ", ".join(map(_variable, item.params))
        head = f"{'kernel' if item.entry else 'function'} {item.name}({params}) -> {_type(item.returns)}"
        return "\n".join(_suite(head, item.body))
    if isinstance(item, ir.Stmt):
        return "\n".join(_statement(item))
    return _expression(item) if isinstance(item, ir.Expr) else _type(item)


def _flags(item: object, *names: str) -> str:
    return "".join(f"{name} " for name in names if getattr(item, name))


def _type(type_: ir.Type) -> str:
    match type_:
        case ir.Void():
            return "void"
        case ir.Bool():
            return "bool"
        case ir.Int(bits, signed):
            return f"{'i' if signed else 'u'}{bits}"
        case ir.Float(bits):
            return f"f{bits}"
        case ir.Half(brain):
            return "bf16" if brain else "f16"
        case ir.Vector(element, count):
            return f"{_type(element)}x{count}"
        case ir.Pointer(pointee, space):
            where = "" if space is ir.Space.GENERIC else f"{space.value} "
            return (
                f"ptr<{where}{_flags(type_, 'const', 'volatile', 'restrict', 'coherent', 'may_alias')}{_type(pointee)}>"
            )
        case ir.Array(element, count):
            return f"[{'?' if count is None else count}]{_type(element)}"
        case ir.Struct(name) | ir.NativeType(name):
            return name
        case _:
            assert_never(type_)


def _struct(struct: ir.StructDef) -> str:
    fields = ", ".join(f"{field.name}: {_type(field.type)}" for field in struct.fields)
    return f"{'union' if struct.union else 'struct'} {struct.name} {{{fields}}}"


def _variable(variable: ir.Variable, init: ir.Expr | None = None) -> str:
    where = "" if variable.space is ir.Space.PRIVATE else f"{variable.space.value} "
    value = f" = {_expression(init)}" if init else ""
    return f"{where}{_flags(variable, 'const', 'volatile')}{variable.name}: {_type(variable.type)}{value}"


def _module_variable(variable: ir.ModuleVariable) -> str:
    return _variable(variable.variable, variable.init)


def _expression(expr: ir.Expr) -> str:
    match expr:
        case ir.Number(value, type_):
            return f"{value!r}:{_type(type_)}"
        case ir.Text(value):
            return repr(value)
        case ir.Local(name) | ir.Constant(name):
            return name
        case ir.Global(name):
            return f"@{name}"
        case ir.ThreadIndex(which, axis):
            return f"{which}.{ir.COMPONENTS[axis]}"
        case ir.SizeOf(of):
            return f"(sizeof {_type(of)})"
        case ir.Unary(op=op) | ir.Binary(op=op):
            operation, detail = op.name.lower(), []
        case ir.Update(op, computed_in=computed_in):
            operation, detail = "update", [f"{op.name.lower()}:{_type(computed_in)}"]
        case ir.Step(_, delta, prefix):
            operation, detail = "pre" if prefix else "post", [f"{delta:+}"]
        case ir.Call(name) | ir.Builtin(name) | ir.Native(name) | ir.Member(name=name):
            operation, detail = type(expr).__name__.lower(), [name]
        case _:
            operation, detail = type(expr).__name__.lower(), []
    operands = [_expression(child) for child in ir.children(expr) if isinstance(child, ir.Expr)]
    return f"({' '.join([f'{operation}:{_type(expr.type)}', *detail, *operands])})"


def _suite(head: str, body: ir.Body) -> list[str]:
    return [f"{head}:", *(_INDENT + line for statement in body for line in _statement(statement))]


def _optional(expr: ir.Expr | None) -> str:
    return _expression(expr) if expr else "_"


def _statement(statement: ir.Stmt) -> list[str]:
    match statement:
        case ir.Declare(variable, init):
            return [f"let {_variable(variable, init)}"]
        case ir.DeclareConstant(constant):
            return [f"constant {constant.name} = {_expression(constant.value)}"]
        case ir.Evaluate(expr):
            return [_expression(expr)]
        case ir.Block(body):
            return _suite("block", body)
        case ir.If(condition, then, otherwise):
            return _suite(f"if {_expression(condition)}", then) + (_suite("else", otherwise) if otherwise else [])
        case ir.CompileTimeIf(condition, then, otherwise):
            return _suite(f"#if {condition}", then) + (_suite("#else", otherwise) if otherwise else [])
        case ir.For(init, condition, step, body):
            start = ", ".join(map(dump, init)) or "_"
            return _suite(f"for {start}; {_optional(condition)}; {_optional(step)}", body)
        case ir.While(condition, body):
            return _suite(f"while {_expression(condition)}", body)
        case ir.DoWhile(body, condition):
            return _suite(f"do while {_expression(condition)}", body)
        case ir.Switch(value, cases):
            lines = [line for case in cases for line in _suite(f"case {_optional(case.label)}", case.body)]
            return [f"switch {_expression(value)}:", *(_INDENT + line for line in lines)]
        case ir.Break() | ir.Continue():
            return [type(statement).__name__.lower()]
        case ir.Return(value):
            return [f"return {_expression(value)}" if value else "return"]
        case ir.Goto(label):
            return [f"goto {label}"]
        case ir.Label(name):
            return [f"label {name}"]
        case ir.Comment(text):
            return [f"// {line}" for line in text.splitlines()]
        case _:
            assert_never(statement)
