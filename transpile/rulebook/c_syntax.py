"""Reads the C in a rule with pycparser."""

import re
from functools import cache
from typing import Any

from pycparser import CParser, c_ast
from pycparser.c_parser import ParseError

from transpile import ir
from transpile.rulebook.rule import SCOPE, Param, Prototype, RuleSyntaxError, Term

_INTEGERS = {"char": 8, "short": 16, "int": 32, "long": 64, "longlong": 64}
_ELEMENTS: dict[str, ir.Int | ir.Float] = {
    **{name: ir.Int(bits, signed=True) for name, bits in _INTEGERS.items()},
    **{f"u{name}": ir.Int(bits, signed=False) for name, bits in _INTEGERS.items()},
    "float": ir.F32,
    "double": ir.F64,
}
_KEYWORD_TYPES: dict[str, ir.Type] = {"void": ir.VOID, "float": ir.F32, "double": ir.F64}
_NAMED_TYPES: dict[str, ir.Type] = {
    "bool": ir.BOOL,
    "size_t": ir.U64,
    "__half": ir.F16,
    "__half2": ir.Vector(ir.F16, 2),
    "__nv_bfloat16": ir.BF16,
    "__nv_bfloat162": ir.Vector(ir.BF16, 2),
    **{f"{name}{count}": ir.Vector(element, count) for name, element in _ELEMENTS.items() for count in (1, 2, 3, 4)},
    **{f"metal{SCOPE}atomic_{name}": ir.NativeType(f"metal::atomic_{name}", 4, 4) for name in ("int", "uint", "float")},
    f"metal{SCOPE}atomic_ulong": ir.NativeType("metal::atomic_ulong", 8, 8),
}


@cache
def parse_prototype(text: str) -> Prototype:
    match _parse(f"{text};", "a C prototype"):
        case c_ast.Decl(name=str(name), type=c_ast.FuncDecl() as function):
            params = function.args.params if function.args else ()
            return Prototype(
                name,
                tuple(_param(param) for param in params if not _is_void(param)),
                _type_of(function.type),
                _spelling(function.type),
            )
    raise RuleSyntaxError("it is not a C prototype")


def parse_expression(text: str) -> Term:
    function = _parse(f"void rule(void) {{ {text.replace('::', SCOPE)}; }}", "a C expression")
    if not isinstance(function, c_ast.FuncDef) or len(function.body.block_items) != 1:
        raise RuleSyntaxError("it is not a single C expression")
    return _term(function.body.block_items[0])


def parse_type(text: str) -> ir.Type:
    return _type_of(_parse(f"{text} name;", "a type").type)


def _term(node: Any) -> Term:
    match node:
        case c_ast.ID(name=name):
            return "name", name
        case c_ast.Constant(type=kind, value=text):
            return "literal", kind, text
        case c_ast.UnaryOp(op=op, expr=operand):
            return "unary", op, _term(operand)
        case c_ast.BinaryOp(op=op, left=left, right=right):
            return "binary", op, _term(left), _term(right)
        case c_ast.TernaryOp(cond=condition, iftrue=then, iffalse=otherwise):
            return "select", _term(condition), _term(then), _term(otherwise)
        case c_ast.ExprList(exprs=items):
            return "sequence", *map(_term, items)
        case c_ast.Assignment(op="=", lvalue=target, rvalue=value):
            return "assign", _term(target), _term(value)
        case c_ast.Cast(to_type=type_, expr=c_ast.FuncCall(name=c_ast.ID(name="bit_cast"), args=args)) if args:
            return "bit cast", _type_of(type_), _term(args)
        case c_ast.Cast(to_type=type_, expr=operand):
            return "cast", _type_of(type_), _term(operand)
        case c_ast.CompoundLiteral(type=type_, init=init):
            return "vector", _type_of(type_), *map(_term, init.exprs)
        case c_ast.StructRef(name=base, type=".", field=field):
            return "component", _term(base), field.name
        case c_ast.ArrayRef(name=base, subscript=subscript):
            return "index", _term(base), _term(subscript)
        case c_ast.FuncCall(name=c_ast.ID(name=name), args=args):
            return "call", name, *map(_term, args or ())
    raise RuleSyntaxError("it uses a part of C that rules do not have")


def _type_of(node: Any) -> ir.Type:
    match node:
        case c_ast.PtrDecl(type=pointee):
            qualifiers = getattr(pointee, "quals", ())
            return ir.Pointer(_type_of(pointee), const="const" in qualifiers, volatile="volatile" in qualifiers)
        case c_ast.Typename(type=inner) | c_ast.TypeDecl(type=inner):
            return _type_of(inner)
        case c_ast.IdentifierType(names=names):
            return _basic_type(names)
    raise RuleSyntaxError("a rule's types are numbers, CUDA's vectors and pointers to them")


def _parse(text: str, wanted: str) -> Any:
    """The one declaration in the text. C can only be parsed knowing which names are types, so those come first."""
    names = sorted(_NAMED_TYPES.keys() & set(re.findall(r"[\w$]+", text)))
    try:
        declarations = CParser().parse("".join(f"typedef int {name};" for name in names) + text).ext[len(names) :]
    except ParseError as error:
        raise RuleSyntaxError(f"it is not {wanted} ({re.sub(r'^[:0-9 ]*', '', str(error))})") from error
    if len(declarations) != 1:
        raise RuleSyntaxError(f"it is not {wanted}")
    return declarations[0]


def _basic_type(words: list[str]) -> ir.Type:
    if found := _KEYWORD_TYPES.get(" ".join(words)) or _NAMED_TYPES.get(" ".join(words)):
        return found
    size = "".join(word for word in words if word not in ("signed", "unsigned", "int")) or "int"
    if size not in _INTEGERS:
        raise RuleSyntaxError(f"`{' '.join(words)}` is not a type that a rule can use")
    return ir.Int(_INTEGERS[size], signed="unsigned" not in words)


def _is_void(param: Any) -> bool:
    return isinstance(param, c_ast.Typename) and _type_of(param) == ir.VOID


def _param(node: Any) -> Param:
    if not isinstance(node, c_ast.Decl) or not node.name:
        raise RuleSyntaxError("each parameter needs a type and a name")
    return Param(node.name, _type_of(node.type), _spelling(node.type))


def _spelling(node: Any) -> str:
    if isinstance(node, c_ast.PtrDecl):
        return f"{_spelling(node.type)}*"
    return " ".join([*node.quals, *node.type.names])
