"""Literals and named constants: macros, `constexpr` variables, enumerators and template arguments."""

import re
from dataclasses import replace
from functools import partial
from itertools import islice

from transpile import ir
from transpile.core.diagnostics import NOWHERE, Refused, Span
from transpile.frontends.cuda.clang.tree import Kind, Node, TypeKind
from transpile.frontends.cuda.lowering import expressions, places, sequencing, syntax
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.ir import build
from transpile.ir.constants import converted, value_of

_MAX_NODES_IN_A_USE = 8
_INTEGER = re.compile(r"(0[xX][\da-fA-F]+|\d+)[uUlLzZ]*")
_FLOAT = re.compile(r"(.*[\d.])[fF]?")
_CHARACTER = re.compile(r"'([ -&(-\[\]-~]|\\[0nrt\\'])'")
_SPELLINGS = {Kind.INTEGER_LITERAL: _INTEGER, Kind.FLOATING_LITERAL: _FLOAT}
_PLAIN_TYPES: dict[str, ir.Type] = {"char": ir.I8, "short": ir.I16, "int": ir.I32, "float": ir.F32, "double": ir.F64}
_PLAIN_TYPES |= {"unsigned": ir.U32, "unsigned int": ir.U32, "__half": ir.F16, "__nv_bfloat16": ir.BF16}
_PLAIN_TYPES |= {"unsigned char": ir.U8, "unsigned short": ir.U16, "long long": ir.I64, "unsigned long long": ir.U64}


def literal(frame: Frame, node: Node) -> ir.Expr:
    number = evaluated(frame, node)
    spelled = node.token.text if node.token else ""
    if node.kind is Kind.CHARACTER_LITERAL:
        return replace(number, text=spelled) if _CHARACTER.fullmatch(spelled) else number
    pattern = _SPELLINGS.get(node.kind)
    found = pattern and node.token and node.token.kind == "number" and pattern.fullmatch(spelled.replace("'", ""))
    return replace(number, text=found[1]) if found else number


def evaluated(frame: Frame, node: Node) -> ir.Number:
    """What clang computes for an expression that has no side effect."""
    value = node.evaluate()
    if value is None:
        Unsupported.CONSTRUCT.refuse(frame.span(node), "this expression is not supported")
    return number(value, frame.type(node), frame.span(node))


def number(value: int | float, type_: ir.Type, span: Span) -> ir.Number:
    """libclang gives some unsigned values as negative ones."""
    return ir.Number(converted(value, type_) or 0 if isinstance(type_, ir.Int) else value, type_, span=span)


def character(byte: int, type_: ir.Type, span: Span) -> ir.Number:
    spelled = f"'{chr(byte)}'"
    return replace(number(byte, type_, span), text=spelled if _CHARACTER.fullmatch(spelled) else "")


def required(frame: Frame, node: Node) -> ir.Expr:
    """An expression that C++ requires to be constant: as it was written if the IR can say that, else its value."""
    return as_written(frame, node) or evaluated(frame, node)


def as_written(frame: Frame, node: Node) -> ir.Expr | None:
    try:
        with frame.capture() as statements:
            value = sequencing.full(frame, partial(expressions.value, frame, node))
    except Refused:
        # A `constexpr` function may be recursive, for one. clang can still compute it.
        return None
    return value if not statements and places.is_constant(value) else None


def size_of(frame: Frame, node: Node) -> ir.Expr:
    """Also `alignof` and `noexcept`. The port keeps `sizeof` where the measured type can be told."""
    size = evaluated(frame, node)
    if syntax.identifier(node) != "sizeof":
        return size
    if not (measured := syntax.measured_type(node)):
        if any(child.kind is Kind.TEMPLATE_REF and child.name == "tuple" for child in node.children):
            Unsupported.LAYOUT.refuse(size.span, "the layout of `std::tuple` differs between libraries")
        return size
    if isinstance(measured, str):
        type_ = _PLAIN_TYPES.get(measured) or _plain_argument(frame, measured)
    else:
        frame.types.require_exact(measured, size.span)
        type_ = frame.types.of(measured, size.span)
    if type_ is None or frame.types.layout(type_).size != size.value:
        return size
    return ir.SizeOf(type_, int(size.value), span=size.span)


def _plain_argument(frame: Frame, parameter: str) -> ir.Type | None:
    """The type of number that a parameter of the function's template stands for."""
    function = frame.function
    if not (function and function.template) or function.is_ours:
        return None
    names = [child.name for child in function.template.children]
    if parameter not in names[: max(function.cursor.get_num_template_arguments(), 0)]:
        return None
    argument = function.tree.type(function.cursor.get_template_argument_type(names.index(parameter)))
    return _PLAIN_TYPES.get(argument.plain.spelling)


def folded(value: ir.Expr) -> ir.Expr:
    """For code of our own headers, whose arithmetic on template arguments is of no interest to the user."""
    known = value_of(value) if isinstance(value, ir.Binary | ir.Convert) else None
    return value if known is None else ir.Number(known, value.type, span=value.span)


def named_by_macro(frame: Frame, node: Node, value: ir.Expr) -> ir.Expr:
    if not places.is_constant(value) or isinstance(value.type, ir.Pointer):
        return value
    macros = frame.module.macros.expanding_to(node)
    if not macros or frame.module.uses_local_constants(value):
        return value
    value = _without({macro.name for macro in macros}, value)
    for name, definition in macros:
        span, comment = (definition.span, frame.module.comments.of(definition)) if definition else (NOWHERE, "")
        value = _with_formula(frame, frame.module.constant(name, value, defined_at=span, comment=comment), definition)
    return replace(value, span=frame.span(node))


def _without(names: set[str], value: ir.Expr) -> ir.Expr:
    """Undoes the naming of parts that were taken for the whole."""
    if isinstance(value, ir.Constant):
        return _without(names, value.value) if build.spelling(value.name) in names else value
    return ir.map_children(value, partial(_without, names))


def template_argument(frame: Frame, node: Node, argument: Node) -> ir.Expr:
    value = node.evaluate()
    if value is None:
        return expressions.value(frame, argument)
    result = number(value, frame.type(node), frame.span(node))
    name = syntax.identifier(node)
    if frame.function is None or node.is_ours or not name.isidentifier():
        return result
    constant = frame.module.constant(name, result, local=True)
    return frame.constants.setdefault(constant.name, constant)


def enumerator(frame: Frame, declaration: Node) -> ir.Expr:
    value = number(declaration.cursor.enum_value, frame.type(declaration), declaration.span)
    return _named(frame, declaration, value)


def of_variable(frame: Frame, variable: Node) -> ir.Expr | None:
    """A constant that is declared outside the function, or None if the variable is no such scalar."""
    type_ = variable.type
    init = variable.initialiser or (variable.definition and variable.definition.initialiser)
    if not init or not type_.const or type_.volatile or not syntax.is_variable(variable):
        return None
    if (value := (variable if variable.initialiser else variable.definition or variable).evaluate()) is None:
        return None
    result: ir.Expr = number(value, frame.type(variable), frame.span(variable))
    if variable.is_local:
        constant = frame.module.constant(variable.name, result, local=True)
        return frame.constants.setdefault(constant.name, constant)
    if not variable.is_ours and (written := as_written(Frame(frame.module), init)):
        result = build.convert(written, result.type)
    return _with_formula(frame, _named(frame, variable, result), init)


def _with_formula(frame: Frame, named: ir.Expr, source: Node | None) -> ir.Expr:
    if not (source and isinstance(named, ir.Constant) and isinstance(named.type, ir.Float)):
        return named
    if not any(operation.type == ir.F64 for operation in ir.find(ir.Binary, named.value)):
        return named
    text = " ".join(frame.module.unit.text(source.cursor).split())
    return replace(named, formula=text if source.is_expression else text.partition(" ")[2])


def _named(frame: Frame, declaration: Node, value: ir.Expr) -> ir.Expr:
    module = frame.module
    if declaration.is_ours:
        return module.constant(declaration.name, value) if declaration.name == "warpSize" else value
    name, comment = module.naming.of_variable(declaration), module.comments.of(declaration)
    return module.constant(name, value, defined_at=declaration.span, comment=comment)


def declare(frame: Frame, variable: Node) -> bool:
    """Declare a local variable as a constant if C++ treats it as one, as it does a `const int` that is known."""
    type_, init = variable.type, variable.initialiser
    if not init or not type_.const or type_.volatile or (value := variable.evaluate()) is None:
        return False
    known = number(value, frame.type(variable), frame.span(variable))
    certain = variable.is_static or "constexpr " in variable.printed()
    if not certain and isinstance(known.type, ir.Float):
        return False
    written = as_written(frame, init)
    if not written and not certain:
        return False
    constant = frame.module.constant(variable.name, build.convert(written or known, known.type), local=True)
    # Each use holds the constant's whole definition, which doubles with every constant that is made of two others.
    is_long = next(islice(ir.walk(constant), _MAX_NODES_IN_A_USE, None), None) is not None
    frame.bindings[variable] = replace(constant, value=known) if is_long and isinstance(value, int) else constant
    frame.emit(ir.DeclareConstant(constant, span=known.span))
    return True


def as_declared(frame: Frame, declaration: Node, type_: ir.Type) -> ir.Type:
    """The type of a declaration or a cast, with the macros that it was written in."""
    if alias := frame.module.macro_uses.type_name(declaration):
        type_ = frame.types.named(type_, alias)
    return _with_extents(frame, declaration, type_)


def _with_extents(frame: Frame, declaration: Node, type_: ir.Type) -> ir.Type:
    """An array type with its lengths as they were written. They come before any initialiser, the innermost first."""
    if not isinstance(type_.pointee if isinstance(type_, ir.Pointer) else type_, ir.Array) or declaration.is_expression:
        return type_
    dimensions = [inner for inner in ir.walk_type(type_) if isinstance(inner, ir.Array) and inner.count is not None]
    typedefs = (child.referenced for child in declaration.children if child.kind is Kind.TYPE_REF)
    sources = (
        *(each for each in typedefs if each and each.kind is Kind.TYPEDEF_DECL and not each.is_local),
        declaration,
    )
    written = [node for each in sources for node in each.operands if _may_be_length(node)]
    extents = {}
    for dimension, node in zip(reversed(dimensions), written, strict=False):
        if node.evaluate() == dimension.count and (extent := as_written(frame, node)):
            extents[id(dimension)] = None if isinstance(extent, ir.Number) else extent

    def restore(inner: ir.Type) -> ir.Type:
        if isinstance(inner, ir.Pointer):
            return replace(inner, pointee=restore(inner.pointee))
        if not isinstance(inner, ir.Array):
            return inner
        return ir.Array(restore(inner.element), inner.count, extents.get(id(inner)))

    return restore(type_)


def _may_be_length(node: Node) -> bool:
    return not node.type.is_array and not node.type.is_class and node.type.plain.kind is not TypeKind.POINTER
