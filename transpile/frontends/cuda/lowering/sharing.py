"""Lowers a statement of a function template once for all the instances in which it means the same.

What a statement means in an instance is settled by the template parameters and local declarations that it names.
Where those are as they were in an earlier instance, that one's IR is copied, and libclang is asked nothing.
In a kernel of a hundred instances, that is so for four fifths of the code.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from transpile import ir
from transpile.frontends.cuda.clang import libclang
from transpile.frontends.cuda.clang.text import Token
from transpile.frontends.cuda.clang.tree import CType, Kind, Node, TypeKind
from transpile.frontends.cuda.lowering import syntax
from transpile.ir import build
from transpile.ir.places import locals_in

if TYPE_CHECKING:
    from transpile.frontends.cuda.lowering.comments import Reader
    from transpile.frontends.cuda.lowering.frame import Frame

N = TypeVar("N", bound=ir.Node)
Expander = Callable[[Iterable[Token]], set[str]]
"""Gives the words of some tokens, with those of every macro that they may expand to."""

_PARAMETERS = (Kind.TEMPLATE_TYPE_PARAMETER, Kind.TEMPLATE_NON_TYPE_PARAMETER, Kind.TEMPLATE_TEMPLATE_PARAMETER)
_TYPEDEFS = (Kind.TYPEDEF_DECL, Kind.TYPE_ALIAS_DECL)
_ALIKE_IN_ALL = (Kind.STATIC_ASSERT, Kind.USING_DIRECTIVE, Kind.NAMESPACE_ALIAS)
_NAMING_ANYTHING = frozenset({"##", "__PRETTY_FUNCTION__"})
_POINTERS = (TypeKind.POINTER, TypeKind.MEMBERPOINTER)
_SHARED = frozenset({ir.Constant, ir.Comment})
_ENDS = (";", "{", "}")


class Declared(NamedTuple):
    """A template parameter, or something that the function declares."""

    name: str
    meaning: int
    """The same number in two instances only if no use of the name can tell them apart."""
    locals: tuple[str, ...] = ()
    """The IR's variables that such a use mentions."""


class _Lowered(NamedTuple):
    """A statement's IR, and all else that lowering it did to its frame."""

    body: list[ir.Stmt]
    given: list[str]
    """The `locals` of what it names."""
    variables: list[ir.Variable]
    exposed: set[str]
    constants: dict[str, ir.Constant]
    declared: list[Declared]
    bindings: list[ir.Expr | None]
    comments: Reader


class Template:
    """What the instances of one template have in common."""

    def __init__(self, pattern: Node, expand: Expander) -> None:
        self.parameters = [child.name for child in pattern.children if child.kind in _PARAMETERS]
        self.lowered: dict[Hashable, _Lowered] = {}
        self._unit, self._expand = pattern.tree.unit, expand
        self._words: dict[Hashable, set[str]] = {}
        self._meanings: dict[Hashable, int] = {}
        self._numbers = count()
        file, start, end = self._unit.extent(pattern.cursor)
        is_whole = all(each.name not in ("include", "import") for each in file.directives_between(start, end))
        self.is_plain = is_whole and not pattern.has_nested_code and "goto" not in self.words(pattern)

    def words(self, node: Node) -> set[str]:
        """From the end of the statement before it, since clang leaves some attributes out of an extent."""
        if (place := _place(node)) not in self._words:
            file, start, end = self._unit.extent(node.cursor)
            tokens, first, last = file.tokens, file.token_index(start), file.token_index(end)
            while first and tokens[first - 1].text not in _ENDS:
                first -= 1
            while last < len(tokens) and tokens[last - 1].text not in _ENDS:
                last += 1
            self._words[place] = self._expand(tokens[first:last])
        return self._words[place]

    def number(self, meaning: Hashable | None) -> int:
        """None is like no other."""
        fresh = next(self._numbers)
        return fresh if meaning is None else self._meanings.setdefault(meaning, fresh)


class Instance:
    """Stands between one instance's statements and their lowering."""

    def __init__(self, frame: Frame, template: Template) -> None:
        assert frame.function
        self._frame, self._template, function = frame, template, frame.function
        self._returns = _type_meaning(function.result), frame.returns
        arguments = map(template.number, _template_arguments(function, len(template.parameters)))
        self._outermost = list(map(Declared, template.parameters, arguments))
        self._outermost += (self._variable(parameter, ()) for parameter in function.arguments)
        self._own = 0
        """How many declarations so far were this instance's own, as a `static` variable is."""

    def statement(self, node: Node, lower: Callable[[], None]) -> None:
        frame, words = self._frame, self._template.words(node)
        if not _NAMING_ANYTHING.isdisjoint(words) or any(each.cleanups or each.next_label for each in frame.scopes):
            lower()
            return
        named = self._visible(words)
        given = [name for each in named for name in each.locals]
        exposed = tuple(map(frame.effects.exposed.__contains__, given))
        key = _place(node), tuple(each[:2] for each in named), exposed, "return" in words and self._returns
        if earlier := self._template.lowered.get(key):
            self._repeat(node, earlier, given)
        elif lowered := self._observe(node, lower, given):
            self._template.lowered[key] = lowered

    def is_closed(self, statement: Node) -> bool:
        """Whether its text shows that no jump leads into it."""
        return self._template.words(statement).isdisjoint(("case", "default", "##"))

    def declare(self, declaration: Node) -> None:
        """Called once it is lowered."""
        frame, template = self._frame, self._template
        if declaration.kind in _TYPEDEFS:
            frame.scopes[-1].declared.append(
                Declared(declaration.name, template.number(_type_meaning(declaration.type)))
            )
        elif declaration.kind is Kind.VAR_DECL and declaration.name:
            frame.scopes[-1].declared.append(self._variable(declaration, self._known_of(declaration)))
            self._own += declaration not in frame.bindings or _starts_as_text(declaration)
        elif declaration.kind not in _ALIKE_IN_ALL:
            frame.instance = None  # It may bring any name into scope.

    def _visible(self, words: set[str]) -> list[Declared]:
        scopes = (self._outermost, *(scope.declared for scope in self._frame.scopes))
        return [each for scope in scopes for each in scope if each.name in words]

    def _known_of(self, variable: Node) -> Hashable | None:
        """What a constant expression can learn from a variable besides its type."""
        type_ = variable.type
        if not (type_.const or type_.innermost.const or type_.is_reference or variable.has(Kind.ALIGNED_ATTR)):
            return ()
        is_number = not (type_.is_class or type_.is_array or type_.is_reference or type_.kind in _POINTERS)
        if is_number and not variable.has(Kind.ALIGNED_ATTR):
            return repr(variable.evaluate())
        words = self._template.words(variable)
        return tuple(each[:2] for each in self._visible(words)) if _NAMING_ANYTHING.isdisjoint(words) else None

    def _variable(self, declaration: Node, known: Hashable | None) -> Declared:
        frame = self._frame
        if known is None or (binding := frame.bindings.get(declaration)) is None:
            return Declared(declaration.name, self._template.number(None))
        names = tuple(locals_in(binding))
        spellings = {name: build.spelling(name) for name in names}
        variables = tuple(_copied(frame.variables[name], spellings) for name in names)
        written = tuple(_as_written(variable.type) for variable in variables)
        meaning = _place(declaration), _type_meaning(declaration.type), known, _copied(binding, spellings)
        return Declared(declaration.name, self._template.number((meaning, variables, written)), names)

    def _observe(self, node: Node, lower: Callable[[], None], given: list[str]) -> _Lowered | None:
        frame, scope = self._frame, self._frame.scopes[-1]
        own, variables, declared = self._own, len(frame.variables), len(scope.declared)
        exposed, constants, frame.constants = set(frame.effects.exposed), frame.constants, {}
        with frame.capture() as body:
            lower()
        frame.emit(*body)
        used, frame.constants = frame.constants, constants | frame.constants
        if not frame.instance or self._own != own or scope.cleanups or ir.contains(ir.Label | ir.Goto, *body):
            return None
        added = list(frame.variables.values())[variables:]
        this = locals_in(frame.this[0]) if frame.this else ()
        if not {*given, *this, *(each.name for each in added)}.issuperset(locals_in(*body)):
            return None
        bindings = list(map(frame.bindings.get, _declarations(node)))
        exposed = frame.effects.exposed - exposed
        return _Lowered(
            body, given, added, exposed, used, scope.declared[declared:], bindings, copy.copy(frame.comments)
        )

    def _repeat(self, node: Node, earlier: _Lowered, given: list[str]) -> None:
        frame = self._frame
        names = dict(zip(earlier.given, given, strict=True))
        names.update((variable.name, frame.add(variable).name) for variable in earlier.variables)
        frame.emit(*(_copied(statement, names) for statement in earlier.body))
        frame.effects.exposed.update(names.get(name, name) for name in earlier.exposed)
        frame.constants |= earlier.constants
        frame.comments = copy.copy(earlier.comments)
        for name, meaning, mentioned in earlier.declared:
            frame.scopes[-1].declared.append(Declared(name, meaning, tuple(names[each] for each in mentioned)))
        for declaration, binding in zip(_declarations(node), earlier.bindings, strict=True):
            if binding:
                frame.bindings[declaration] = _copied(binding, names)


def _place(node: Node) -> Hashable:
    """The same for a part of a template in all its instances."""
    return node.extent.begin_int_data, node.extent.end_int_data, node.cursor._kind_id


def _declarations(statement: Node) -> Sequence[Node]:
    """What a statement declares for those after it."""
    if statement.kind in (Kind.UNEXPOSED_STMT, Kind.LABEL_STMT) and statement.children:
        return _declarations(statement.children[-1])
    return statement.children if statement.kind is Kind.DECL_STMT else ()


def _starts_as_text(variable: Node) -> bool:
    """How such a variable is lowered depends on all its uses."""
    return variable.initialiser is not None and syntax.bare(variable.initialiser).kind is Kind.STRING_LITERAL


def _template_arguments(function: Node, parameters: int) -> Iterator[Hashable | None]:
    """Those that are one type or one integer. libclang tells too little of the others, or of an integer's type."""
    cursor = libclang.as_function(function.cursor)
    assert function.template
    declared = [child for child in function.template.children if child.kind in _PARAMETERS]
    for position in range(parameters):
        kind = cursor.get_template_argument_kind(position).name
        if kind == "TYPE":
            yield _type_meaning(function.tree.type(cursor.get_template_argument_type(position)))
        elif kind == "INTEGRAL" and declared[position].type.size in (1, 2, 4, 8):
            yield cursor.get_template_argument_value(position), "value"
        else:
            yield None


def _type_meaning(type_: CType) -> Hashable:
    return type_.canonical, type_.written.get_align()


def _as_written(type_: ir.Type) -> Hashable:
    """What a port shows of a type, and `==` does not compare."""
    return tuple(getattr(each, "extent", None) or getattr(each, "alias", "") for each in ir.walk_type(type_))


def _copied(root: N, names: Mapping[str, str]) -> N:
    """With other names for variables. Passes tell nodes apart by identity, so only constants and comments stay."""

    def visit(node: Any) -> Any:
        if type(node) is ir.Local:
            return ir.Local(names.get(node.name, node.name), node.type, span=node.span)
        if type(node) in _SHARED or (type(node) is ir.Number and type(node.type) is not ir.Pointer):
            return node
        if type(node) is ir.Variable:
            return replace(node, name=names.get(node.name, node.name))
        return replace(node) if (rebuilt := ir.map_children(node, visit)) is node else rebuilt

    copied: N = visit(root)
    return copied
