"""What the edit needs to know about a token, beyond its spelling."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import chain, pairwise

from transpile.frontends.cuda.syntax import (
    FUNCTIONS,
    Cursor,
    CursorKind,
    KernelIndex,
    Position,
    SourceFile,
    SourceLocation,
    Token,
    Type,
    TypeKind,
    has_attribute,
    is_device_code,
    libclang,
    number_kind,
    why_unsupported,
)
from transpile.hipify.arguments import as_written
from transpile.hipify.edits import code_tokens
from transpile.hipify.meanings import Meanings
from transpile.hipify.vectors import VECTOR, brace_items, member_types

_BEFORE_A_DECLARED_NAME = ("*", "&", "&&", ">", ",", "{", "}", ")")


class Facts:
    """The answers for text that was not parsed: our own, which declares no name of CUDA's and skips nothing."""

    @cached_property
    def words(self) -> set[str]:
        """The tokens of the user's files."""
        return set()

    def declarations(self, name: str) -> list[Cursor]:
        """Where the user declares a name or defines it as a macro."""
        return []

    def is_skipped(self, file: SourceFile, offset: int) -> bool:
        """Whether a conditional leaves this place out."""
        return False

    def declares(self, file: SourceFile, token: Token) -> bool:
        """Whether this is the name in a declaration, not a use of it."""
        return False

    def why_ptx_is_left(self, file: SourceFile, statement: Token) -> str | None:
        return None

    def may_narrow(self, file: SourceFile, brace: Token) -> bool:
        """Whether an item in these braces may be converted to a type that does not hold all its values."""
        return True

    def owns(self, name: str) -> bool:
        """Whether the name means something of the user's, who has not merely declared CUDA's function again."""
        return any(
            cursor.is_definition() or cursor.kind != CursorKind.FUNCTION_DECL for cursor in self.declarations(name)
        )


class ParsedFacts(Facts):
    def __init__(self, kernel_index: KernelIndex) -> None:
        self.kernel_index, self.unit = kernel_index, kernel_index.unit
        self.meanings = Meanings(kernel_index)
        self._declarations: dict[str, list[Cursor]] = {}

    def declarations(self, name: str) -> list[Cursor]:
        if name not in self._declarations:
            cursors = (self.cursor_at(file, token) for file, token in self._possible_declarations.get(name, ()))
            self._declarations[name] = [
                cursor
                for cursor in cursors
                if (cursor.kind.is_declaration() or cursor.kind == CursorKind.MACRO_DEFINITION)
                and cursor.spelling == name
            ]
        return self._declarations[name]

    def declares(self, file: SourceFile, token: Token) -> bool:
        places = (self.unit.spelling_position(cursor.location) for cursor in self.declarations(token.text))
        return Position(file, token.start) in places

    def is_skipped(self, file: SourceFile, offset: int) -> bool:
        return self.kernel_index.preprocessed.is_skipped(file, offset)

    def why_ptx_is_left(self, file: SourceFile, statement: Token) -> str | None:
        return why_unsupported(self.kernel_index.preprocessed, Position(file, statement.start))

    def may_narrow(self, file: SourceFile, brace: Token) -> bool:
        if self.is_skipped(file, brace.start):
            return False
        braces = self.cursor_at(file, brace)
        _, start, end = self.unit.extent(braces)
        if braces.kind == CursorKind.INIT_LIST_EXPR and start == brace.start:
            is_known = braces.type.get_canonical().kind in (TypeKind.RECORD, TypeKind.CONSTANTARRAY)
            items = brace_items(braces) if is_known else ((braces.type, each) for each in libclang.children(braces))
            return any(_narrows(member, item) for member, item in items)
        if braces.kind == CursorKind.CALL_EXPR and file.data[end - 1 : end] == b"}":
            return any(_narrows(item.type, item) for item in libclang.children(braces) if item.kind.is_expression())
        is_scope = braces.kind in (CursorKind.LINKAGE_SPEC, CursorKind.NAMESPACE)
        return not is_scope and (braces.kind != CursorKind.COMPOUND_STMT or start != brace.start)

    def cursor_at(self, file: SourceFile, token: Token) -> Cursor:
        parsed = self.unit.translation_unit
        return Cursor.from_location(parsed, SourceLocation.from_offset(parsed, parsed.get_file(file.name), token.start))

    @cached_property
    def words(self) -> set[str]:
        return {token.text for file in self.kernel_index.preprocessed.files for token in file.tokens}

    @cached_property
    def unread_words(self) -> set[str]:
        """Those of the branches that conditionals leave out, and of the macros there."""
        skipped = (token for file, start, end in self.unit.skipped for token in file.tokens_between(start, end))
        return self.kernel_index.graph.expanded(skipped)

    @cached_property
    def cursors(self) -> libclang.Cursors:
        """All the user's code, with the instances of its templates, parents first."""
        found = libclang.Cursors(self.unit.translation_unit)
        for top in self.unit.declarations:
            found.append(top)
            found.extend(self._below(top))
        return found

    @cached_property
    def _below(self) -> Callable[[Cursor], libclang.Cursors]:
        """Shared by the lists of cursors, as a template's instances may have millions."""
        return cache(libclang.Cursors.below)

    @cached_property
    def device_cursors(self) -> libclang.Cursors:
        """All that may run on the device, parents first.

        That is what device functions and lambdas hold, with the `constexpr` functions that they call and the default
        values of the members that they construct.
        """
        found = libclang.Cursors(self.unit.translation_unit)
        pending = list(self.unit.declarations)
        while pending:
            cursor = pending.pop()
            if cursor.kind not in FUNCTIONS:
                pending += (child for child in libclang.children(cursor) if child.kind.is_declaration())
            elif _is_in_device_code(cursor):
                found.extend(self._below(cursor))
            elif "__device__" in self.kernel_index.graph.expanded(self.unit.tokens(cursor)):
                pending += _local_classes(cursor)
        seen: set[Cursor] = set()
        for cursor in found.of(CursorKind.CALL_EXPR, CursorKind.INIT_LIST_EXPR):
            for code in self._unmarked_code(cursor):
                if code not in seen:
                    seen.add(code)
                    found.extend(self._below(code))
        return found

    @cached_property
    def names_vectors(self) -> bool:
        """In the text, or by a name that a macro pastes together."""
        types = (cursor.spelling for cursor in self.cursors.of(CursorKind.TYPE_REF))
        return any(map(VECTOR.fullmatch, chain(self.words, types)))

    def _unmarked_code(self, use: Cursor) -> Iterator[Cursor]:
        """The user's functions and members that an expression runs, and that are not marked `__device__`."""
        kind = use.kind
        function = use.referenced if kind == CursorKind.CALL_EXPR else None
        is_users = function and function.kind in FUNCTIONS and not self.unit.is_ours(function)
        if function and is_users and (definition := function.get_definition()) and not _is_in_device_code(definition):
            yield definition
        if kind == CursorKind.INIT_LIST_EXPR or (function and function.kind == CursorKind.CONSTRUCTOR):
            yield from _fields_within(use.type.get_canonical())

    @cached_property
    def _possible_declarations(self) -> dict[str, list[tuple[SourceFile, Token]]]:
        """Asking clang about a token is slow, so those that can only be uses are left out."""
        places = defaultdict(list)
        for file in self.kernel_index.preprocessed.files:
            tokens = code_tokens(file)
            for before, token in pairwise(tokens):
                if token.kind == "name" and (before.kind == "name" or before.text in _BEFORE_A_DECLARED_NAME):
                    places[token.text].append((file, token))
        return places


def _narrows(member: Type, item: Cursor) -> bool:
    """A template's parameter may be any type, and a struct whose braces are left out may have any members."""
    wanted, given = member.get_canonical(), as_written(item).type.get_canonical()
    to, from_ = number_kind(wanted), number_kind(given)
    if not (to and from_):
        may_be_number = bool(from_) or given.kind in (TypeKind.UNEXPOSED, TypeKind.DEPENDENT)
        return may_be_number and wanted.kind != TypeKind.POINTER
    if from_ == "float" and to != "float":
        return True
    room, size = wanted.get_size(), given.get_size()
    if (to == from_ and room >= size) or from_ == "bool" or ((to, from_) == ("int", "uint") and room > size):
        return False
    if (value := libclang.evaluate(as_written(item))) is None:
        return True
    if to == "float":
        return abs(value) > (1e38 if from_ == "float" else 2**24)
    bits = 1 if to == "bool" else 8 * room - (to == "int")
    return not (-(2**bits) if to == "int" else 0) <= value < 2**bits


def runs_only_on_device(expression: Cursor) -> bool:
    function = expression.semantic_parent
    while function is not None and function.kind not in FUNCTIONS:
        function = function.semantic_parent
    return function is not None and is_device_code(function) and not has_attribute(function, CursorKind.CUDAHOST_ATTR)


def _is_in_device_code(scope: Cursor | None) -> bool:
    """An instance of a generic lambda stands at the top level, and only the function around it says where it runs."""
    while scope is not None and not (scope.kind in FUNCTIONS and is_device_code(scope)):
        scope = scope.semantic_parent
    return scope is not None


def _local_classes(code: Cursor) -> Iterator[Cursor]:
    """With those of its lambdas."""
    pending = libclang.children(code)
    while pending:
        cursor = pending.pop()
        if cursor.kind == CursorKind.LAMBDA_EXPR:
            yield cursor.type.get_declaration()
        elif cursor.kind in (CursorKind.STRUCT_DECL, CursorKind.CLASS_DECL):
            yield cursor
        else:
            pending += libclang.children(cursor)


def _fields_within(type_: Type) -> Iterator[Cursor]:
    """With those of its bases and members, whose construction the parse may not show."""
    yield from type_.get_fields() if type_.kind == TypeKind.RECORD else ()
    for member in member_types(type_, 1):
        yield from _fields_within(member)
