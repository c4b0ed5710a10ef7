"""Readable, stable C names for what C++ tells apart by scope, overloading or template arguments."""

import re
import zlib
from collections import Counter, defaultdict
from functools import cached_property

from transpile import ir
from transpile.frontends.cuda.clang import describe, libclang
from transpile.frontends.cuda.clang.tree import FUNCTIONS, CType, Kind, Node, Tree
from transpile.frontends.cuda.lowering import syntax

MAX_SUFFIX = 48
MAX_NEEDLESS_WORDS = 3
"""A helper's only instance is named after its template arguments only if they are this few, and hold a value."""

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
_SCOPES = (Kind.NAMESPACE, Kind.LINKAGE_SPEC)
_CLASSES = (Kind.STRUCT_DECL, Kind.CLASS_DECL, Kind.UNION_DECL)


class Naming:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._classes: dict[Node, str] = {}

    def suggest(self, type_: CType, name: str) -> None:
        """Call a class after a typedef of it, or a closure after its variable, unless it is already named."""
        self._classes.setdefault(type_.declaration, name)

    def of_class(self, declaration: Node) -> str:
        if declaration not in self._classes:
            if syntax.is_closure(declaration):
                name = joined(words(declaration.parent.name.removeprefix("operator")), "lambda")
            elif not declaration.name.isidentifier():
                name = joined(self._scope(declaration), "union" if declaration.kind is Kind.UNION_DECL else "part")
            else:
                arguments = declaration.cursor.displayname.partition("<")[2]
                name = joined(self.of_variable(declaration), words(arguments))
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
            if function.kind is Kind.FUNCTION_DECL:
                first, *others = dict.fromkeys(self._type_name(parameter.type) for parameter in function.arguments)
                return joined(first, name, *(() if symbol in ("++", "--") else others))
        suffix = _template_arguments(function)
        has_only_types = not function.is_ours and not re.search(r"(^|_)(\d|true|false)", suffix)
        if suffix and (has_only_types or suffix.count("_") >= MAX_NEEDLESS_WORDS) and self._is_only_instance(function):
            suffix = ""
        elif (
            not suffix
            and function.name not in ("operator++", "operator--")
            and (telling := self._telling_types(function))
        ):
            suffix = joined(*dict.fromkeys(map(self._type_name, telling)))
        return joined(scope, name, _shortened(suffix, name))

    def family(self, function: Node) -> ir.Family | None:
        if function.is_ours or not function.name.isidentifier() or function.kind is Kind.CONSTRUCTOR:
            return None
        cursor, parameters = function.cursor, function.template.children if function.template else ()
        types = (
            (parameter.name, words(cursor.get_template_argument_type(position).get_canonical().spelling))
            for position, parameter in enumerate(parameters[: max(cursor.get_num_template_arguments(), 0)])
            if parameter.kind is Kind.TEMPLATE_TYPE_PARAMETER and parameter.name
        )
        return ir.Family(joined(self._scope(function), function.name), tuple(types))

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
            if function.has(Kind.CUDADEVICE_ATTR):  # The host's overloads are not in the port.
                rivals = [other for other in rivals if other.has(Kind.CUDADEVICE_ATTR)]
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

    def _is_only_instance(self, function: Node) -> bool:
        """Never of a kernel: hosts use its name, which must not change when another instance is added."""
        return self._instances[function.name] <= 1 and not function.has(Kind.CUDAGLOBAL_ATTR)

    @cached_property
    def _instances(self) -> Counter[str]:
        nodes = map(self._tree.node, self._tree.unit.declarations)
        return Counter(node.name for node in nodes if node.kind in FUNCTIONS)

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


def _template_arguments(function: Node) -> str:
    if function.template is None or function.template.kind is not Kind.FUNCTION_TEMPLATE:
        return ""
    found = re.search(rf"{re.escape(function.name)}<(.*?)>\(", function.printed())
    return words(found[1]) if found else ""
