"""The user's text cut into declarations, each with the names that it declares and the tokens that it consists of.

Clang's tree says where declarations start, but after an error it loses statements, bodies and whole declarations.
So the cuts are made among the tokens, and every token of code ends up in a declaration or in a namespace's frame.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, pairwise, takewhile
from typing import NamedTuple

from transpile.core.diagnostics import Diagnostic
from transpile.frontends.cuda.clang import Cursor, CursorKind, libclang
from transpile.frontends.cuda.clang.describe import guided_class, has_attribute
from transpile.frontends.cuda.clang.text import BRACKETS, SourceFile, Token, closing_index
from transpile.frontends.cuda.clang.unit import Position, Unit
from transpile.frontends.cuda.index.host_types import host_parts
from transpile.frontends.cuda.index.preprocessor import Inclusion, Preprocessed

METHODS = {CursorKind.CXX_METHOD, CursorKind.CONSTRUCTOR, CursorKind.DESTRUCTOR, CursorKind.CONVERSION_FUNCTION}
FUNCTIONS = {CursorKind.FUNCTION_DECL, CursorKind.FUNCTION_TEMPLATE, *METHODS}
RECORDS = {CursorKind.STRUCT_DECL, CursorKind.CLASS_DECL, CursorKind.UNION_DECL, CursorKind.CLASS_TEMPLATE}
RECORDS |= {CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION}
_OF_NO_OBJECT = {*RECORDS, CursorKind.ENUM_DECL, CursorKind.VAR_DECL, CursorKind.TYPEDEF_DECL}
_OF_NO_OBJECT |= {CursorKind.TYPE_ALIAS_DECL, CursorKind.TYPE_ALIAS_TEMPLATE_DECL}
_CALLED_IMPLICITLY = {"begin", "end", "get"}
_CALLED_IMPLICITLY |= {"advance", "dereference", "distance_to", "increment", "Digit", "data", "size"}
"""By the language, and by the device library, whose text is not searched for names."""
_BASIC = {"const", "volatile", "unsigned", "signed", "char", "short", "int", "long", "float", "double", "bool"}
_SPECIFIER = r"__\w+__|inline|static|constexpr|operator|template|typename|class|struct|void"


@dataclass(eq=False, slots=True)
class Declaration:
    """A declaration at file scope, a member function, a macro, or a part of a class that is the host's."""

    file: SourceFile
    start: int
    end: int
    tokens: list[Token]
    """Without those of `members`."""
    cursors: list[Cursor] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    """Code that uses one of these may depend on it. A name after `.` or `->` is written with a dot before it."""
    owner: str = ""
    """The class that such code must reach too."""
    members: list["Declaration"] = field(default_factory=list)
    fragments: list[SourceFile] = field(default_factory=list)
    """Files that are included in the middle of it."""
    is_macro: bool = False
    nested: set[str] = field(default_factory=set)
    """For a class that is the host's, the names that `Class::name` can use without depending on the class's fields."""
    faults: list[Diagnostic] = field(default_factory=list)
    """Why a kernel that depends on it cannot be ported."""

    @property
    def is_function(self) -> bool:
        return bool(self.cursors) and all(cursor.kind in FUNCTIONS for cursor in self.cursors)


class _Leaf(NamedTuple):
    start: int
    end: int
    cursor: Cursor


class Outline:
    def __init__(self, preprocessed: Preprocessed) -> None:
        self.preprocessed, self.unit = preprocessed, preprocessed.unit
        self.by_file: dict[SourceFile, list[Declaration]] = {}
        self.functions: list[Cursor] = []
        """The functions at file scope, with templates and their instances."""
        self._enclosing: dict[SourceFile, Declaration] = {}
        self._leaves: dict[SourceFile, list[_Leaf]] = defaultdict(list)
        self._frames: dict[SourceFile, list[tuple[int, bool]]] = defaultdict(list)
        self._collect(self.unit.declarations)
        self._cut(preprocessed.root, None)
        self.macros = [
            Declaration(macro.file, macro.start, macro.start + 1, macro.body, [], _both(macro.name), is_macro=True)
            for macro in preprocessed.macros
        ]

    def __iter__(self) -> Iterator[Declaration]:
        """Every declaration and member function, and no macro."""
        for declarations in self.by_file.values():
            for declaration in declarations:
                yield declaration
                yield from declaration.members

    def at(self, position: Position) -> Declaration | None:
        """The innermost declaration that holds a place, or ends at it."""
        if position.file in self._enclosing:
            return self._enclosing[position.file]
        found = _holding(self.by_file.get(position.file, []), position.offset)
        return found and (_holding(found.members, position.offset) or found)

    def starting_between(self, file: SourceFile, start: int, end: int) -> list[Declaration]:
        """The declarations in a range. If it lies within a class, the member functions."""
        declarations = self.by_file.get(file, [])
        if around := _holding(declarations, start):
            declarations = sorted((*around.members, *declarations), key=_start)
        return declarations[bisect_left(declarations, start, key=_start) : bisect_left(declarations, end, key=_start)]

    def _collect(self, cursors: Iterable[Cursor]) -> None:
        for cursor in cursors:
            if cursor.kind in (CursorKind.NAMESPACE, CursorKind.LINKAGE_SPEC):
                children = [child for child in cursor.get_children() if child.kind.is_declaration()]
                # `extern "C" void f();` has no braces, and ends where its one declaration does.
                if (
                    cursor.kind == CursorKind.NAMESPACE
                    or len(children) != 1
                    or children[0].extent.end != cursor.extent.end
                ):
                    for location, opens in ((cursor.extent.start, True), (cursor.extent.end, False)):
                        file, offset = self.unit.position(location)
                        self._frames[file].append((offset, opens))
                self._collect(children)
            elif not (extent := self.unit.extent(cursor)).file.ours and extent.start < len(extent.file.data):
                self._leaves[extent.file].append(_Leaf(extent.start, extent.end, cursor))
                if cursor.kind in FUNCTIONS:
                    self.functions.append(cursor)

    def _cut(self, inclusion: Inclusion, enclosing: Declaration | None) -> None:
        file = inclusion.file
        if enclosing:
            enclosing.fragments.append(file)
            self._enclosing.setdefault(file, enclosing)
        elif file not in self.by_file:
            tokens = self.preprocessed.code(file)
            frame = _frame_tokens(tokens, self._frames[file])
            self.by_file[file] = list(cut(file, tokens, self._without_instances(file), frame))
            for declaration in self.by_file[file]:
                self._describe(declaration)
        for offset, child in inclusion.children.items():
            self._cut(child, enclosing or self.at(Position(file, offset)))

    def _without_instances(self, file: SourceFile) -> list[_Leaf]:
        """An instantiated function has the extent of the code that it was made from, and adds nothing to it."""
        leaves = [(leaf, _may_be_instance(leaf.cursor)) for leaf in self._leaves[file]]
        kept: list[_Leaf] = []
        covered = 0
        for leaf, instance in sorted(leaves, key=lambda pair: (pair[0].start, pair[1], -pair[0].end)):
            if not instance or leaf.start >= covered:
                kept.append(leaf)
                covered = max(covered, leaf.end)
        return kept

    def _describe(self, declaration: Declaration) -> None:
        for cursor in declaration.cursors:
            parent = cursor.semantic_parent
            if parent is not None and parent.kind in RECORDS:
                declaration.owner = _outermost(parent).spelling
                names = _member_names(cursor, parent.spelling)
                declaration.names |= names | ({declaration.owner} if parent.spelling in names else set())
            else:
                declaration.names |= _declared_names(cursor, declaration.tokens)
            if cursor.kind in RECORDS and (template := cursor.specialized_template) and self.unit.is_ours(template):
                # The library or the language may use it unnamed, for code that handles these types.
                declaration.names |= _template_arguments(cursor.spelling, declaration.tokens)
            if cursor.kind in RECORDS:
                declaration.members += self._methods(declaration, cursor)
        if len(declaration.cursors) == 1 and _is_host_class(
            self.unit, record := declaration.cursors[0], declaration.tokens
        ):
            self._take_apart(declaration, record)
        if declaration.members:
            members = declaration.members = sorted(declaration.members, key=_start)
            declaration.tokens = [token for token in declaration.tokens if not _holding(members, token.start, 1)]

    def _take_apart(self, declaration: Declaration, record: Cursor) -> None:
        """A host class that holds a `std::vector`, say, is still the scope of its structs and constants."""
        parts, name, tokens = list(self._parts(declaration, record)), record.spelling, declaration.tokens
        nested = {each for part in parts for cursor in part.cursors for each in _static_names(cursor)}
        if not nested or declaration.owner or _measures_fields(parts, declaration.members):
            return
        taken = [
            part
            for part in parts
            if not any(part.start <= method.start < part.end for method in declaration.members)
            and any(cursor.kind != CursorKind.CXX_ACCESS_SPEC_DECL for cursor in part.cursors)
        ]
        head = list(takewhile(lambda token: token.text != "{", tokens))
        if bases := list(dropwhile(lambda token: token.text != ":", head)):
            inherited = _inherited_names(record)
            shown = sum(child.kind == CursorKind.CXX_BASE_SPECIFIER for child in record.get_children())
            is_lost = shown <= sum(token.text == "," for token in bases)
            if inherited is None or is_lost or any(token.text in inherited for token in tokens[len(head) :]):
                return
            taken.append(Declaration(declaration.file, bases[0].start, bases[-1].end, bases))
        for part in taken:
            names = {each for cursor in part.cursors for each in _static_names(cursor)}
            part.names, part.owner, part.cursors = {name, *(n for each in names for n in _both(each))}, name, []
        declaration.members += taken
        declaration.names.add(f"{name}::")
        declaration.nested = nested

    def _methods(self, declaration: Declaration, record: Cursor) -> Iterator[Declaration]:
        """The member functions that can be taken out of a class without changing what is left."""
        for member in self._parts(declaration, record):
            if member.is_function and not any(map(_shapes_class, member.cursors)):
                member.owner = record.spelling
                member.names = {name for cursor in member.cursors for name in _member_names(cursor, record.spelling)}
                yield member
            for nested in member.cursors:
                if nested.kind in RECORDS:
                    for method in self._methods(member, nested):
                        method.names |= {record.spelling} if method.owner in method.names else set()
                        method.owner = record.spelling
                        yield method

    def _parts(self, declaration: Declaration, record: Cursor) -> Iterator[Declaration]:
        """The declarations in a class, unless all are fields."""
        file, start, end = self.unit.extent(record)
        children = [child for child in record.get_children() if child.kind.is_declaration()]
        if file is not declaration.file or Position(file, start) in self.unit.macro_uses:
            return
        if all(child.kind == CursorKind.FIELD_DECL for child in children):
            return
        tokens = [token for token in declaration.tokens if start <= token.start < end]
        body = next((index + 1 for index, token in enumerate(tokens) if token.text == "{"), len(tokens))
        extents = [(self.unit.extent(child), _befriended(child)) for child in children]
        leaves = [
            _Leaf(e.start, e.end, child) for e, child in extents if e.file is file and e.start > tokens[body - 1].start
        ]
        yield from cut(file, tokens[body:-1], sorted(leaves, key=lambda leaf: (leaf.start, -leaf.end)))


def cut(
    file: SourceFile, tokens: Sequence[Token], leaves: Sequence[_Leaf] = (), frame: Collection[int] = ()
) -> Iterator[Declaration]:
    """Declarations, in order. One ends at the first `;`, or function's `}`, that clang's extents do not cover."""
    first = covered = depth = upcoming = 0
    cursors: list[Cursor] = []

    def finish(last: int, following: int) -> Iterator[Declaration]:
        nonlocal first, cursors, depth
        if first < last:
            yield Declaration(file, tokens[first].start, tokens[last - 1].end, list(tokens[first:last]), cursors)
        first, cursors, depth = following, [], 0

    for index, token in enumerate(tokens):
        while upcoming < len(leaves) and (leaf := leaves[upcoming]).start < token.end:
            if cursors and leaf.start >= covered:
                yield from finish(index, index)
            cursors.append(leaf.cursor)
            covered, upcoming = max(covered, leaf.end), upcoming + 1
        if token.end < covered:
            continue
        if token.start >= covered and token.start in frame:
            yield from finish(index, index + 1)
            continue
        depth = 0 if token.end == covered else depth + BRACKETS.get(token.text, 0)
        if depth > 0:
            continue
        is_function = not cursors or cursors[-1].kind in FUNCTIONS or _is_misread(cursors[-1])
        ends_definition = token.text == "}" or (token.end == covered and _is_defined_function(cursors[-1]))
        is_label = token.end == covered and cursors[-1].kind == CursorKind.CXX_ACCESS_SPEC_DECL
        if token.text == ";" or (is_function and ends_definition) or is_label:
            yield from finish(index + 1, index + 1)
    yield from finish(len(tokens), len(tokens))


def function_name(tokens: Sequence[Token]) -> Token | None:
    """The name of a function that clang did not understand: what precedes its parameters."""
    index = 0
    while index < len(tokens) and tokens[index].text not in ("{", ";"):
        if tokens[index].text == "(" and index:
            before = index - 1
            if tokens[before].text in (">", ">>", ">>>"):
                before = (closing_index(tokens, before, -1) or 1) - 1
            if tokens[before].kind == "name" and not re.fullmatch(r"__\w+__|decltype|alignas", tokens[before].text):
                after = (closing_index(tokens, index) or index) + 1
                following = [token.kind if token.kind == "name" else token.text for token in tokens[after : after + 2]]
                if following != ["name", "("] or not tokens[before].text.isupper():  # As in `BOUNDS(256) name(`.
                    return tokens[before]
            index = closing_index(tokens, index) or index
        index += 1
    return None


def _start(declaration: Declaration) -> int:
    return declaration.start


def _holding(declarations: Sequence[Declaration], offset: int, margin: int = 0) -> Declaration | None:
    index = bisect_right(declarations, offset, key=_start) - 1
    return declarations[index] if index >= 0 and offset + margin <= declarations[index].end else None


def _frame_tokens(tokens: Sequence[Token], edges: Iterable[tuple[int, bool]]) -> set[int]:
    """The offsets of the tokens in `namespace n {`, `extern "C" {` and their `}`, or of macros that stand for them."""
    frame: set[int] = set()
    for offset, opens in edges:
        first = last = bisect_right(tokens, offset if opens else offset - 1, key=lambda token: token.start) - 1
        if first < 0:
            continue
        if tokens[first].text in ("namespace", "inline", "extern", "::"):
            while last + 1 < len(tokens) and tokens[last].text != "{":
                last += 1
        elif tokens[first].text == ")" and (opening := closing_index(tokens, first, -1)):
            first = opening - 1
        elif opens and last + 1 < len(tokens) and tokens[last + 1].text in ("(", "{"):
            last = last + 1 if tokens[last + 1].text == "{" else closing_index(tokens, last + 1) or last
        frame.update(token.start for token in tokens[first : last + 1])
    return frame


def _outermost(record: Cursor) -> Cursor:
    """A nested class is reached with the one that declares it."""
    parent = record.semantic_parent
    return _outermost(parent) if parent is not None and parent.kind in RECORDS else record


def _is_defined_function(cursor: Cursor) -> bool:
    return cursor.kind in FUNCTIONS and bool(cursor.is_definition())


def _is_misread(cursor: Cursor) -> bool:
    """A function whose parameters clang does not understand becomes an invalid variable."""
    return cursor.kind in (CursorKind.VAR_DECL, CursorKind.UNEXPOSED_DECL) and libclang.is_invalid(cursor)


def _may_be_instance(cursor: Cursor) -> bool:
    return cursor.kind in METHODS or (cursor.kind in FUNCTIONS and cursor.specialized_template is not None)


def _befriended(cursor: Cursor) -> Cursor:
    if cursor.kind != CursorKind.FRIEND_DECL:
        return cursor
    return next((child for child in cursor.get_children() if child.kind in FUNCTIONS), cursor)


def _shapes_class(method: Cursor) -> bool:
    is_special = method.is_virtual_method() or method.is_default_method() or method.is_deleted_method()
    return bool(is_special or guided_class(method))


def _is_host_class(unit: Unit, cursor: Cursor, tokens: Sequence[Token]) -> bool:
    """Whether no kernel can have an object of it: its layout is unknown, or its virtual functions are the host's."""
    if cursor.kind not in (CursorKind.STRUCT_DECL, CursorKind.CLASS_DECL):
        return False
    if libclang.is_invalid(cursor) or any(host_parts(unit, cursor, nested=False)):
        return True
    members = cursor.get_children() if any(token.text in ("virtual", ":") for token in tokens) else ()
    virtual = [member for member in members if member.kind in METHODS and member.is_virtual_method()]
    return bool(virtual) and not any(has_attribute(member, CursorKind.CUDADEVICE_ATTR) for member in virtual)


def _static_names(member: Cursor) -> set[str]:
    """What a member declares that needs no object: types, enumerators, static variables and static functions."""
    if member.kind in _OF_NO_OBJECT or (member.kind in FUNCTIONS and member.is_static_method()):
        return _declared_names(member, ()) if member.kind == CursorKind.ENUM_DECL else {member.spelling}
    return set()


def _measures_fields(parts: Sequence[Declaration], methods: Sequence[Declaration]) -> bool:
    """Whether a part that needs no object names one of the class's fields all the same, as in `sizeof(rows)`."""
    fields = {cursor.spelling for part in parts for cursor in part.cursors if cursor.kind == CursorKind.FIELD_DECL}
    hosts = [m for m in methods if not any(has_attribute(c, CursorKind.CUDADEVICE_ATTR) for c in m.cursors)]
    hosts.sort(key=_start)
    for part in (part for part in parts if any(map(_static_names, part.cursors))):
        named = {
            token.text
            for before, token in pairwise(part.tokens)
            if token.text in fields and before.text not in (".", "->") and not _holding(hosts, token.start, 1)
        }
        within = (each for cursor in part.cursors for each in (cursor, *libclang.descendants(cursor)))
        if named and named - {each.spelling for each in within if each.kind.is_declaration()}:
            return True
    return False


def _inherited_names(record: Cursor) -> set[str] | None:
    """The `_static_names` in a class's bases. None where clang shows none, or not what one holds."""
    bases = [child for child in record.get_children() if child.kind == CursorKind.CXX_BASE_SPECIFIER]
    names: set[str] = set()
    for base in (base.type.get_canonical().get_declaration() for base in bases):
        members = list(base.get_children())
        derives = any(member.kind == CursorKind.CXX_BASE_SPECIFIER for member in members)
        further = _inherited_names(base) if derives else set()
        if further is None or base.specialized_template is not None:
            return None
        names |= further.union(*map(_static_names, members))
    return names if bases else None


def _both(name: str) -> set[str]:
    return {name, f".{name}"}


def _member_names(member: Cursor, owner: str) -> set[str]:
    name = member.spelling
    is_named = name.isidentifier() and member.kind != CursorKind.CONSTRUCTOR and name not in _CALLED_IMPLICITLY
    return _both(name) if is_named and name != owner and not member.is_virtual_method() else {owner}


def _template_arguments(name: str, tokens: Sequence[Token]) -> set[str]:
    """The names in the brackets of a specialization."""
    opening = next((at + 1 for at, token in enumerate(tokens[:-1]) if token.text == name), 0)
    inside = tokens[opening : closing_index(tokens, opening) or 0] if tokens[opening].text == "<" else ()
    return {token.text for token in inside if token.kind == "name"} - _BASIC


def _declared_names(cursor: Cursor, tokens: Sequence[Token]) -> set[str]:
    name = guided_class(cursor) or cursor.spelling
    if cursor.kind == CursorKind.ENUM_DECL:
        return {name, *(child.spelling for child in cursor.get_children() if child.kind.is_declaration())}
    if cursor.kind in FUNCTIONS and (not name.isidentifier() or name in _CALLED_IMPLICITLY):
        # An operator or `begin` goes unnamed: code that handles its operands' types may use it.
        head = next((index for index, token in enumerate(tokens) if token.text == "{"), len(tokens))
        pairs = pairwise(tokens[:head])
        types = {token.text for token, after in pairs if token.kind == "name" and after.text not in ",)"}
        return {text for text in types - _BASIC if not re.fullmatch(_SPECIFIER, text)}
    return {name} if name else set()
