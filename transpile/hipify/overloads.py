"""Keeps each call on the function that CUDA chose, although HIP's headers offer other candidates.

HIP's vectors are classes with constructors and operators where CUDA's are plain structs, and it has more atomic
functions. Its `__half` converts to every type equally well.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial

from transpile.frontends.cuda.syntax import (
    Cursor,
    CursorKind,
    Extent,
    Position,
    SourceFile,
    Token,
    Type,
    TypeKind,
    closing_index,
    libclang,
)
from transpile.hipify import tables
from transpile.hipify.arguments import argument_extent, as_written, operand_extent, without_implicit_casts
from transpile.hipify.builtins import Builtins
from transpile.hipify.edits import Changes, bracketed, code_tokens, gap_in
from transpile.hipify.facts import ParsedFacts, runs_only_on_device
from transpile.hipify.forwarders import Forwarder, forwarder
from transpile.hipify.meanings import Use
from transpile.hipify.vectors import (
    NARROW_FLOATS,
    REFERENCES,
    VECTOR,
    holds_vector,
    is_or_extends_vector,
    member_types,
    record_name,
    referent,
    vector_size,
)

_WIDE_VECTOR = re.compile(r"(make_)?(u?long(long)?|double)4")
"""The vectors that the port defines as CUDA does."""
_FREE_FUNCTIONS = (CursorKind.FUNCTION_DECL, CursorKind.FUNCTION_TEMPLATE)
_VECTOR_OPERATOR = re.compile(r"operator([-+*/%&|^]|<<|>>)=?|operator[=!]=")
_OPERATOR = re.compile(r"operator([-+*/<>]|[=!]=)")
_HALVES = ("__half", "__half2", "__nv_bfloat16", "__nv_bfloat162")
_RAW_FLOAT = re.compile(r"__(half|nv_bfloat16)2?_raw")
_PLACES = (CursorKind.DECL_REF_EXPR, CursorKind.MEMBER_REF_EXPR, CursorKind.ARRAY_SUBSCRIPT_EXPR)
_FILE_SCOPES = (CursorKind.TRANSLATION_UNIT, CursorKind.NAMESPACE)
_DIFFERS = "this would need another edit for each instance of its template or macro"
_ZERO = re.compile(r"(0+\.?0*|\.0+)[fFuUlL]*|,")


def keep_overloads(changes: Mapping[SourceFile, Changes], facts: ParsedFacts, builtins: Builtins) -> None:
    preferred = set()
    for file, change in changes.items():
        tokens = code_tokens(file)
        for index, token in enumerate(tokens[:-2]):
            if _clashes(facts, file, tokens, index):
                change.insert(token.start, "COMPAT_PREFER ")
                change.words.add("COMPAT_PREFER")
                preferred.add(Position(file, token.start))
            elif token.text == "struct" and VECTOR.fullmatch(tokens[index + 1].text) and tokens[index + 2].text != "{":
                change.replace(token, tokens[index + 1].text, tokens[index + 1])
    _Expressions(changes, facts, builtins, preferred).run()


def _clashes(facts: ParsedFacts, file: SourceFile, tokens: list[Token], index: int) -> bool:
    """Whether a declaration starts here that HIP's headers may have too."""
    token, before = tokens[index], tokens[index - 1]
    if before.text in (".", "->", "::", "return", "=", "("):
        return False
    opening = index + (4 if tokens[index + 2].text == "##" else 2)
    if token.text == "operator" and opening < len(tokens) and tokens[opening].text == "(":
        cursor = facts.cursor_at(file, token)
        if cursor.kind in _FREE_FUNCTIONS:
            # A template loses to HIP's more specialised ones, preferred or not, unless it names a vector itself.
            written = cursor.specialized_template or cursor
            parameters = (child for child in written.get_children() if child.kind == CursorKind.PARM_DECL)
            return any(vector_size(each.type) or record_name(each.type) in _HALVES for each in parameters)
        in_macro = cursor.kind == CursorKind.MACRO_DEFINITION
        inside = bracketed(tokens, opening)
        if in_macro or facts.is_skipped(file, token.start):
            may_take_vectors = in_macro and facts.names_vectors and any(part.text == "," for part in inside)
            return may_take_vectors or any(VECTOR.fullmatch(part.text) for part in inside)
    elif token.kind == "name" and tables.load().is_builtin("clashing", token.text):
        functions = (cursor for cursor in facts.declarations(token.text) if _is_global_function(cursor))
        places = (facts.unit.written_position(cursor.location) for cursor in functions)
        return Position(file, token.start) in places and (facts.owns(token.text) or token.text.startswith("atomic"))
    return False


def _is_global_function(cursor: Cursor) -> bool:
    return cursor.kind in _FREE_FUNCTIONS and cursor.semantic_parent.kind in (*_FILE_SCOPES, CursorKind.LINKAGE_SPEC)


def _is_copied(file: SourceFile, brace: int) -> bool:
    """Whether no type or variable is named right before the brace at this index."""
    before = next(file.tokens[index] for index in range(brace - 1, -1, -1) if file.tokens[index].kind != "comment")
    return before.text == "return" or (before.kind != "name" and before.text != ">")


def _is_narrow_float(type_: Type) -> bool:
    return type_.get_canonical().get_declaration().spelling in NARROW_FLOATS


def _differ(wanted: Type, given: Type) -> bool:
    if wanted.kind == given.kind == TypeKind.POINTER:
        return bool(wanted.get_pointee() != given.get_pointee())
    return wanted.kind != given.kind or record_name(wanted) != record_name(given)


def _becomes(parameter: Type, use: Use) -> bool:
    """Whether a cast to the parameter's type does only what happens to this use anyway."""
    wanted, value = referent(parameter), use.expression
    given = value.type.get_canonical()
    if _differ(wanted, given):
        return False
    if parameter.kind in REFERENCES and wanted.kind == TypeKind.RECORD:
        is_read = use.parent.kind == CursorKind.MEMBER_REF_EXPR and use.parent.referenced.kind == CursorKind.FIELD_DECL
        return bool(is_read or wanted.is_const_qualified() == given.is_const_qualified())
    while value.kind == CursorKind.PAREN_EXPR:
        (value,) = libclang.children(value)
    return value.kind not in _PLACES or bool(given.is_const_qualified())


def _may_be_signed(use: Use) -> bool:
    """`compat_signed` cannot tell a vector's component from a `char` that is plain in CUDA too."""
    is_plain = as_written(use.expression).type.get_canonical().kind in (TypeKind.CHAR_S, TypeKind.CHAR_U)
    return not is_plain or use.parent.kind in (CursorKind.BINARY_OPERATOR, CursorKind.COMPOUND_ASSIGNMENT_OPERATOR)


class _Expressions:
    """Fixes the braces and operators that would mean something else, in every instance of the user's templates."""

    def __init__(
        self, changes: Mapping[SourceFile, Changes], facts: ParsedFacts, builtins: Builtins, preferred: set[Position]
    ) -> None:
        self.changes, self.facts, self.unit = changes, facts, facts.unit
        self.builtins, self.preferred = builtins, preferred
        self.insertions: dict[Position, set[str]] = defaultdict(set)
        """What each instance wants at a place. They must agree."""
        self.widened: dict[Extent, set[bool]] = defaultdict(set)
        """Whether each instance converts the 16-bit float that is an argument here."""
        self.wrapped: dict[Extent, dict[str, Callable[[Use], bool]]] = defaultdict(dict)
        """The casts and functions that are wanted round an operand, each with a test of the uses that it suits."""
        self.forwarders: dict[Extent, set[Forwarder | None]] = defaultdict(set)
        """What could take the place of each of those."""
        self.changed_braces: set[Position] = set()
        self.constructor_braces: set[Position] = set()
        """Those that are a list of arguments in some use, which an edit for a vector would change too."""

    def run(self) -> None:
        uses = (CursorKind.INIT_LIST_EXPR, CursorKind.CALL_EXPR, CursorKind.TYPE_REF, CursorKind.UNARY_OPERATOR)
        for cursor in self.facts.cursors.of(*uses, CursorKind.STRUCT_DECL, CursorKind.CLASS_DECL, CursorKind.VAR_DECL):
            kind = cursor.kind
            if kind == CursorKind.INIT_LIST_EXPR:
                self._braces(cursor)
            elif kind == CursorKind.CALL_EXPR:
                self._call(cursor)
            elif kind == CursorKind.TYPE_REF and _WIDE_VECTOR.fullmatch(cursor.spelling):
                self._ask_for("wide_vectors")  # Its name may have been pasted together.
            elif kind in (CursorKind.STRUCT_DECL, CursorKind.CLASS_DECL) and is_or_extends_vector(cursor.type):
                self._refuse_hidden_names(cursor)
            elif kind == CursorKind.UNARY_OPERATOR and cursor.type.kind == TypeKind.POINTER:
                self._keep_signed(libclang.children(cursor)[0])
            elif kind == CursorKind.VAR_DECL and cursor.type.kind in REFERENCES:
                self._keep_signed(libclang.initializer(cursor) or cursor)
        for (file, start, end), choices in self.widened.items():
            if len(choices) > 1:
                self._refuse_narrow(Position(file, start))
            elif True in choices:
                self.changes[file].wrap(start, end, "compat_widened")
        for place in self.changed_braces & self.constructor_braces:
            self._refuse(place, _DIFFERS)
        forwarders: set[Forwarder] = set()
        for extent, functions in sorted(self.wrapped.items(), key=lambda item: -item[0].end):
            function, fits = functions.popitem()
            if not functions and self.facts.meanings.allow(extent, fits):
                self.changes[extent.file].wrap(extent.start, extent.end, function)
            elif None in self.forwarders[extent]:
                self._refuse(Position(extent.file, extent.start), _DIFFERS)
            else:
                forwarders.update(filter(None, self.forwarders[extent]))
        for (file, offset), text in sorted(forwarders, key=lambda each: each.text):
            self.changes[file].insert(offset, text)
        for (file, offset), texts in self.insertions.items():
            if len(texts) > 1:
                self._refuse(Position(file, offset), _DIFFERS)
            elif text := texts.pop():
                self.changes[file].insert(offset, text)

    def _ask_for(self, piece: str) -> None:
        for change in self.changes.values():
            change.words.add(piece)

    def _call(self, call: Cursor) -> None:
        if (function := call.referenced) is None:
            return
        name = call.spelling
        if name.startswith("operator") or name == "__half":
            self._note_half_operator(call, function)
        if name.startswith("operator"):
            self._operator(call, function)
        elif name == "atomicAdd" and vector_size(call.type):
            self._ask_for("atomic_add_vectors")
        elif _WIDE_VECTOR.fullmatch(name):
            self._ask_for("wide_vectors")
        arguments = list(call.get_arguments())
        if function.kind == CursorKind.CONSTRUCTOR and arguments and not self.unit.is_ours(function):
            self._note_braces(arguments[0])
        for index, argument in enumerate(arguments):
            if argument.type.get_canonical().kind == TypeKind.SCHAR and not self.unit.is_ours(function):
                is_bound = argument.kind == CursorKind.MEMBER_REF_EXPR
                if is_bound or function.specialized_template or self._is_overloaded(function):
                    self._keep_signed(argument)
            converts = self._converts_narrow_float(argument)
            if (converts or _is_narrow_float(argument.type)) and self._is_overloaded(function):
                if (extent := argument_extent(self.unit, call, index)) and extent.file in self.changes:
                    self.widened[extent].add(converts)
                elif converts:
                    self._refuse_narrow(self.unit.written_position(call.location))

    def _note_half_operator(self, call: Cursor, function: Cursor) -> None:
        """Those that `__HIP_NO_HALF_OPERATORS__` and `__HIP_NO_HALF_CONVERSIONS__` would take away."""
        types = [function.semantic_parent.type, *(each.type for each in function.get_arguments())]
        is_copy = call.spelling in ("__half", "operator=") and all(map(record_name, types))
        if not is_copy and self.unit.is_ours(function) and any(record_name(each) in _HALVES[:2] for each in types[:2]):
            self._ask_for("half_operators")
            if _OPERATOR.match(call.spelling) and not runs_only_on_device(call):
                self._ask_for("half_on_host")

    def _note_braces(self, first_argument: Cursor) -> None:
        start = first_argument.extent.start
        for file, offset in {self.unit.spelling_position(start), self.unit.position(start)}:
            if file in self.changes and (before := file.tokens[file.token_index(offset) - 1]).text == "{":
                self.constructor_braces.add(Position(file, before.start))

    def _refuse_hidden_names(self, struct: Cursor) -> None:
        """A struct that extends a vector inherits more members in HIP."""
        for use in libclang.descendants(struct):
            named = use.referenced if use.kind in (CursorKind.DECL_REF_EXPR, CursorKind.TYPE_REF) else None
            if named and named.spelling in ("data", "value_type") and named.semantic_parent.kind in _FILE_SCOPES:
                file, offset = place = self.unit.spelling_position(use.location)
                if file.text(offset - 2, offset) != "::":
                    message = f"HIP's vector has a member `{named.spelling}`, which hides this one"
                    gap_in(self.changes, place, "E0705", message, "qualify the name with `::`")

    def _keep_signed(self, place: Cursor) -> None:
        """The components of `char4` and its kin are `signed char` in CUDA, and `char` in HIP."""
        place = without_implicit_casts(place)
        if place.kind != CursorKind.MEMBER_REF_EXPR or place.type.get_canonical().kind != TypeKind.SCHAR:
            return
        if place.referenced and vector_size(place.referenced.semantic_parent.type):
            message = "HIP's vector has `char` here, where CUDA's has `signed char`"
            self._wrap(place, "compat_signed", _may_be_signed, message)

    def _converts_narrow_float(self, argument: Cursor) -> bool:
        """Whether it is a 16-bit float that becomes a float with no cast."""
        call = without_implicit_casts(argument)
        if call.kind != CursorKind.CALL_EXPR or call.spelling != "operator float":
            return False
        return _is_narrow_float(call.referenced.semantic_parent.type)

    def _is_overloaded(self, function: Cursor) -> bool:
        name = function.spelling
        if self.unit.is_ours(function):
            return len(self.builtins.overloads(name)) > 1 or name in ("min", "max")
        if function.kind == CursorKind.CONSTRUCTOR or not name.isidentifier():
            return True
        own = {cursor.canonical for cursor in self.facts.declarations(name) if cursor.kind.is_declaration()}
        return len(own) != 1 or bool(self.builtins.overloads(name))

    def _braces(self, braces: Cursor) -> None:
        """HIP's `float4{1}` is four ones, and its vectors take neither designators nor elided braces."""
        file, start = place = self.unit.spelling_position(braces.extent.start)
        type_, items = braces.type.get_canonical(), list(braces.get_children())
        if file not in self.changes or not items or type_.kind == TypeKind.VOID:
            return
        first = file.token_index(start)
        if file.tokens[first].text != "{" or not (last_index := closing_index(file.tokens, first)):
            return
        closing = file.tokens[last_index]
        inside = [token for token in file.tokens_between(start + 1, closing.start) if token.kind != "comment"]
        if not inside:
            return
        size, last = vector_size(type_), inside[-2] if inside[-1].text == "," else inside[-1]
        is_short = len(items) < size and not vector_size(items[0].type)
        members = [] if size else member_types(type_, len(items))
        is_elided = any(
            holds_vector(member) and item.type.get_canonical().kind not in (TypeKind.RECORD, TypeKind.CONSTANTARRAY)
            for member, item in zip(members, items, strict=False)
        )
        if is_short or is_elided or size == 1:
            self.changed_braces.add(place)
        if (is_short or is_elided or size == 1) and all(_ZERO.fullmatch(token.text) for token in inside):
            self.changes[file].replace(file.tokens[first], "{}", closing)
        elif (is_elided and inside[0].text != ".") or (size and inside[0].text == "."):
            self._refuse(place, "HIP's vectors take neither elided braces nor designators")
        elif size and any(item.kind == CursorKind.INIT_LIST_EXPR for item in items):
            self._refuse(place, "HIP's vectors take no braces round a component")
        elif inside[0].text == "." and _RAW_FLOAT.fullmatch(record_name(type_)):
            gap_in(self.changes, place, "E0706", "the bits of a 16-bit float take no designator in HIP", "leave it out")
        elif size == 1 and not vector_size(items[0].type) and _is_copied(file, first):
            # The constructor from one value is explicit.
            self.insertions[Position(file, inside[0].start)].add(f"{type_.get_declaration().spelling}(")
            self.insertions[Position(file, last.end)].add(")")
        else:
            zeros = ", 0" * (size - len(items)) if is_short else ""
            self.insertions[Position(file, last.end)].add(zeros)

    def _operator(self, call: Cursor, function: Cursor) -> None:
        parameters = [parameter.type.get_canonical() for parameter in function.get_arguments()]
        file, _ = place = self.unit.written_position(call.location)
        if self.unit.is_ours(function):
            if call.spelling[8:] in ("<=", ">=", "!=") and "__half" in parameters[0].spelling and file in self.changes:
                self.changes[file].words.add("half_comparisons")
            elif call.spelling == "operator=" and record_name(call.type) in ("__half", "__half2"):
                self._name_braces(call)
            return
        arguments = list(call.get_arguments())
        if not _VECTOR_OPERATOR.fullmatch(call.spelling):
            arguments = arguments if any(map(vector_size, parameters)) else []
        if not any(is_or_extends_vector(type_) for each in arguments for type_ in (each.type, as_written(each).type)):
            return
        if function.kind == CursorKind.FUNCTION_DECL:
            loses = any(map(vector_size, parameters))
            loses &= self.unit.spelling_position(function.location) not in self.preferred
        else:
            template = function.specialized_template
            is_binary = bool(re.fullmatch(r"operator([-+*/%&|^]|<<|>>|[=!]=)", call.spelling)) and len(arguments) == 2
            loses = is_binary and template is not None and template.kind == CursorKind.FUNCTION_TEMPLATE
            if is_binary and is_or_extends_vector(arguments[1].type):
                loses |= record_name(as_written(arguments[0]).type) != function.semantic_parent.spelling
            arguments = arguments[1:] if is_binary else []
        if loses:
            self._refuse(place, "HIP would choose its own operator for vectors over this one")
        for parameter, argument in zip(parameters, arguments, strict=False):
            self._convert(argument, parameter, partial(forwarder, self.facts, function, arguments))

    def _name_braces(self, assignment: Cursor) -> None:
        """In `h = {}`, HIP cannot choose among its assignments to a half."""
        value = list(assignment.get_arguments())[-1]
        file, start = place = self.unit.spelling_position(value.extent.start)
        if file in self.changes and file.text(start, start + 1) == "{":
            self.insertions[place].add(record_name(assignment.type))

    def _convert(self, argument: Cursor, parameter: Type, forward: Callable[[], Forwarder | None]) -> None:
        """HIP's operators take an operand of any type, so the user's wins only if it too needs no conversion."""
        wanted, argument = referent(parameter), as_written(argument)
        if _differ(wanted, argument.type.get_canonical()):
            is_compound = wanted.kind in (TypeKind.RECORD, TypeKind.POINTER)
            type_ = parameter.spelling if is_compound else wanted.spelling.removeprefix("const ")
            message = "HIP would choose its own operator for these operands"
            self._wrap(argument, f"static_cast<{type_}>", partial(_becomes, parameter), message, forward())

    def _wrap(
        self,
        operand: Cursor,
        function: str,
        fits: Callable[[Use], bool],
        otherwise: str,
        instead: Forwarder | None = None,
    ) -> None:
        extent = operand_extent(self.unit, operand)
        if extent is None or extent.file not in self.changes:
            self._refuse(self.unit.position(operand.extent.start), otherwise)
        else:
            self.wrapped[extent][function] = fits
            self.forwarders[extent].add(instead)

    def _refuse(self, place: Position, message: str) -> None:
        hint = "write each vector with `make_float4` or its kin, and each operand in its parameter's type"
        gap_in(self.changes, place, "E0705", message, hint)

    def _refuse_narrow(self, place: Position) -> None:
        message = "HIP cannot choose among the overloads for this 16-bit float"
        gap_in(self.changes, place, "E0706", message, "cast it to `float` where that is meant")
