"""Readable, stable C names for what C++ tells apart by scope, overloading or template arguments."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from transpile import ir
from transpile.frontends.cuda.clang import describe, libclang
from transpile.frontends.cuda.clang.tree import FUNCTIONS, CType, Kind, Node, Tree
from transpile.frontends.cuda.clang.unit import Position
from transpile.frontends.cuda.lowering import syntax
from transpile.ir.statements import TemplateArgument

MAX_SUFFIX = 48

_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "div", "%": "mod", "&": "and", "|": "or", "^": "xor"}
_ARITHMETIC |= {"<<": "shl", ">>": "shr"}
_BINARY = _ARITHMETIC | {f"{symbol}=": f"{word}_assign" for symbol, word in _ARITHMETIC.items()}
_BINARY |= {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge", "&&": "both", "||": "either"}
_BINARY |= {"=": "assign", "[]": "at", "()": "call", "++": "post_increment", "--": "post_decrement", ",": "then"}
_UNARY = {"-": "negate", "+": "plus", "!": "not", "~": "complement", "*": "deref", "&": "address", "->": "arrow"}
_UNARY |= {"++": "increment", "--": "decrement", "()": "call"}
_TYPE_WORDS = (
    (r"\((?:lambda|unnamed|anonymous)\b.*?(?::\d+:\d+|namespace)\)(?:::)?", " "),
    (r"\b(?:const|volatile|__restrict|struct|class|enum|union)\b|\w+::", ""),
    (r"\bunsigned (?=\w)", "u"),
    (r"\b(\d+)[UL]+\b", r"\1"),
    (r"-(?=\d)", "m"),
    (r"\*", " ptr"),
)
_EXPLICIT_CALL = re.compile(r"\b(\w+)\s*<([^<>();{}]+)>\s*\(")
_PARAMETERS = (Kind.TEMPLATE_TYPE_PARAMETER, Kind.TEMPLATE_NON_TYPE_PARAMETER, Kind.TEMPLATE_TEMPLATE_PARAMETER)
_SCOPES = (Kind.NAMESPACE, Kind.LINKAGE_SPEC)
_CLASSES = (Kind.STRUCT_DECL, Kind.CLASS_DECL, Kind.UNION_DECL)


class Naming:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._classes: dict[Node, str] = {}
        self.class_templates: dict[str, tuple[str, ...]] = {}
        self._functions: dict[Node, str] = {}
        self._arguments: dict[Node, tuple[str, ...]] = {}
        self._passed: dict[Position, tuple[TemplateArgument, ...]] = {}

    def suggest(self, type_: CType, name: str) -> None:
        """Call a class after a typedef of it, or a closure after its variable, unless it is already named."""
        self._classes.setdefault(type_.declaration, name)

    def of_class(self, declaration: Node) -> str:
        if declaration not in self._classes:
            if syntax.is_closure(declaration):
                name = joined(words(declaration.parent.name.removeprefix("operator")), "lambda")
            elif not declaration.name.isidentifier():
                function = words(declaration.parent.name.removeprefix("operator")) * (
                    declaration.parent.kind in FUNCTIONS
                )
                name = joined(
                    self._scope(declaration) or function, "union" if declaration.kind is Kind.UNION_DECL else "part"
                )
            else:
                arguments = declaration.cursor.displayname.partition("<")[2]
                name = joined(template := self.of_variable(declaration), words(arguments))
                if arguments:
                    self.class_templates[name] = (template, *map(words, _listed(arguments.removesuffix(">"))))
            self._classes[declaration] = name
        return self._classes[declaration]

    def of_object(self, declaration: Node) -> str:
        """For a temporary of this class."""
        name = declaration.name.strip("_") if declaration.name.isidentifier() else self.of_class(declaration)
        return name.lower() if name != name.lower() else f"{name}_value"

    def of_variable(self, declaration: Node) -> str:
        """Also of an enumerator, enum or class: its own name, after its scope's where that is needed."""
        arguments = describe.qualified_name(declaration.cursor).rpartition(f"{declaration.name}<")[2]
        is_instance = declaration.kind is Kind.UNEXPOSED_DECL and arguments.endswith(">")
        return joined(self._scope(declaration), declaration.name, words(arguments) if is_instance else "")

    def for_host(self, variable: Node) -> str:
        """What the host calls a device variable. One that an unnamed namespace's parent hides has no such name."""
        name = describe.qualified_name(variable.cursor)
        rivals = (other for other in self._namesakes.get(variable.name, ()) if other.kind is Kind.VAR_DECL)
        hidden = _is_in_unnamed_namespace(variable) and any(
            describe.qualified_name(other.cursor) == name and not _is_in_unnamed_namespace(other) for other in rivals
        )
        return "" if hidden else name

    def of_function(self, function: Node) -> str:
        """The namer later shortens a helper's name to what tells it from the others in the port."""
        if function not in self._functions:
            suffix = joined(*self._arguments_of(function))
            if not suffix and function.name not in ("operator++", "operator--") and not _is_free_operator(function):
                suffix = joined(*dict.fromkeys(map(self._type_name, self._telling_types(function))))
            stem = self._stem(function)
            self._functions[function] = (
                stem if _is_free_operator(function) else joined(stem, _shortened(suffix, function.name))
            )
        return self._functions[function]

    def family(self, function: Node) -> ir.Family:
        own = (
            [child.name for child in function.template.children if child.kind in _PARAMETERS]
            if function.template
            else []
        )
        parameters = () if function.is_ours else tuple(dict.fromkeys((*own, *syntax.template_parameters(function))))
        names = self._stem(function), function.name, self.of_function(function)
        return ir.Family(*names, parameters, self._arguments_of(function), self._passed_by(function))

    def _stem(self, function: Node) -> str:
        name, scope = function.name, self._scope(function)
        if function.kind is Kind.CONSTRUCTOR:
            scope, name = "make", scope
        elif function.kind is Kind.DESTRUCTOR:
            name = "destroy"
        elif function.kind is Kind.CONVERSION_FUNCTION:
            name = joined("to", words(function.result.spelling))
        elif not name.isidentifier():
            unary = len(function.arguments) + function.has_this == 1
            symbol = name.removeprefix("operator").strip()
            name = (_UNARY if unary else _BINARY).get(symbol) or words(symbol)
            if _is_free_operator(function):
                first, *others = dict.fromkeys(self._type_name(parameter.type) for parameter in function.arguments)
                return joined(first, name, *(() if symbol in ("++", "--") else others))
        return joined(scope, name)

    def _arguments_of(self, function: Node) -> tuple[str, ...]:
        if function.template is None or function.template.kind is not Kind.FUNCTION_TEMPLATE:
            return ()
        if function not in self._arguments:
            found = re.search(rf"{re.escape(function.name)} ?<(.*?)>\(", function.printed())
            self._arguments[function] = tuple(map(words, _listed(found[1]))) if found else ()
        return self._arguments[function]

    def _passed_by(self, function: Node) -> tuple[TemplateArgument, ...]:
        if function.is_ours or function.body is None:
            return ()
        if (place := function.body.written) not in self._passed:
            calls = _EXPLICIT_CALL.findall(self._tree.unit.text(function.body.cursor))
            self._passed[place] = tuple(
                TemplateArgument(callee, position, word if re.fullmatch(r"\w+", word) else "")
                for callee, listed in dict.fromkeys(calls)
                if not callee.endswith("_cast")
                for position, word in enumerate(map(str.strip, listed.split(",")))
            )
        return self._passed[place]

    def device_variables(self) -> list[Node]:
        """The user's `__device__` and `__constant__` variables that the host can change."""
        found = (node for nodes in self._namesakes.values() for node in nodes if node.kind is Kind.VAR_DECL)
        on_device = (node for node in found if node.has(Kind.CUDADEVICE_ATTR) or node.has(Kind.CUDACONSTANT_ATTR))
        return [node for node in on_device if not node.type.const and not libclang.is_invalid(node.cursor)]

    def _type_name(self, type_: CType) -> str:
        type_ = type_.referent
        return self.of_class(type_.declaration).lstrip("_") if type_.is_class else words(type_.spelling)

    def _scope(self, declaration: Node) -> str:
        parent = declaration.parent
        if parent.kind is Kind.ENUM_DECL:
            return self.of_variable(parent) if parent.cursor.is_scoped_enum() else self._scope(parent)
        if parent.kind in _CLASSES:
            return self.of_class(parent)
        namesakes = self._namesakes.get(declaration.name, ())
        ambiguous = any(other.parent.first_declaration is not parent.first_declaration for other in namesakes)
        return parent.name if ambiguous and parent.kind is Kind.NAMESPACE else ""

    def _telling_types(self, function: Node) -> list[CType]:
        """Those of its parameters that tell it from its overloads. A kernel's name must not depend on theirs."""
        if function.kind is Kind.FUNCTION_DECL:
            namesakes = self._namesakes.get(function.name, [])
            rivals = [other for other in namesakes if other.parent.name == function.parent.name]
            for place in filter(function.has, (Kind.CUDADEVICE_ATTR, Kind.CUDAGLOBAL_ATTR)):
                rivals = [other for other in rivals if other.has(place)]  # The host's overloads are not in the port.
        else:
            methods = function.parent.type.methods
            rivals = [other for other in methods if other.name == function.name and not other.is_defaulted]
        signatures = {tuple(parameter.type.plain for parameter in rival.arguments) for rival in rivals}
        own = [parameter.type for parameter in function.arguments]
        if len(signatures) < 2:
            return []
        if function.has(Kind.CUDAGLOBAL_ATTR) or any(len(signature) != len(own) for signature in signatures):
            return own
        return [type_ for type_, *others in zip(own, *signatures, strict=True) if len(set(others)) > 1]

    @cached_property
    def _namesakes(self) -> dict[str, list[Node]]:
        """The user's declarations in namespaces, by name."""
        found = defaultdict(list)
        pending = [self._tree.node(cursor) for cursor in self._tree.unit.declarations]
        for node in pending:
            if node.kind in _SCOPES:
                pending += node.children
            elif node.kind in (Kind.FUNCTION_DECL, Kind.VAR_DECL, *_CLASSES) and not node.template:
                found[node.name].append(node)
        return found


def _is_in_unnamed_namespace(declaration: Node) -> bool:
    parent = declaration.parent
    return parent.kind in _SCOPES and (
        (parent.kind is Kind.NAMESPACE and not parent.name) or _is_in_unnamed_namespace(parent)
    )


def joined(*parts: str) -> str:
    return "_".join(part for part in parts if part)


def words(text: str) -> str:
    """Types and values as part of a name: `const unsigned int *, 64U` gives `uint_ptr_64`."""
    for pattern, replacement in _TYPE_WORDS:
        text = re.sub(pattern, replacement, text)
    return "_".join(re.findall(r"[^\W_]+", text))


def _shortened(suffix: str, name: str) -> str:
    """A long suffix loses the words that the name has already, and then its start, for which a digest stands."""
    if len(suffix) <= MAX_SUFFIX:
        return suffix
    known = name.lower().split("_")
    kept = joined(*(word for word in suffix.split("_") if word.lower() not in known))
    if len(kept) <= MAX_SUFFIX:
        return kept
    return joined(kept[4 - MAX_SUFFIX :].partition("_")[2], f"{zlib.crc32(suffix.encode()) % 0x10000:04x}")


def _is_free_operator(function: Node) -> bool:
    return function.kind is Kind.FUNCTION_DECL and not function.name.isidentifier()


def _listed(arguments: str) -> Iterator[str]:
    """`int, pair<int, 2>` has two."""
    item = ""
    for part in arguments.split(","):
        item += f"{part},"
        if sum(map(item.count, "<(")) <= sum(map(item.count, ">)")):
            yield item
            item = ""
    if item:
        yield item
