"""The instances of kernel templates that a file means and that clang did not make, or made by a guess.

Host code is read without some of its headers. Clang then drops a launch that has an error in or near it, and takes a
typedef of an unknown type for `int`. So the files are parsed again with each launch cut to the bone, and with a marker
for each unknown type. A use that this does not explain either is refused.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import dropwhile, pairwise, takewhile

from transpile.core.diagnostics import Diagnostic
from transpile.core.splicing import Change, edited
from transpile.frontends.cuda.clang import Cursor, CursorKind, headers, libclang
from transpile.frontends.cuda.clang.errors import UNKNOWN, ClangError, Problem
from transpile.frontends.cuda.clang.text import BRACKETS, SourceFile, Token, closing_index, split_at
from transpile.frontends.cuda.clang.unit import Position, Unit
from transpile.frontends.cuda.index.declarations import Declaration
from transpile.frontends.cuda.index.instances import instance_name
from transpile.frontends.cuda.index.kernel_index import KernelIndex
from transpile.frontends.cuda.recovery.bare_bodies import bare_body, declared_in
from transpile.frontends.cuda.recovery.template_uses import Place, Resolved, Use, Uses, code_of, resolved_in

_MARKERS = headers.FOLDER / "unknown_types.h"
_MARKER = "__transpile_unknown"
_MARKED = re.compile(rf"{_MARKER}<(\d+)>")
_TENSOR_DATA = re.compile(r"(?:\w+_cast < (.+?) > \( )?.*(?:\.|->) (?:\w+_)?data(?:_ptr)? < (.+?) > \( \)")
_ANYTHING = "{}"
"""An argument that fits any parameter and decides no template argument."""
_BEFORE_OPERAND = ("=", "+=", "<<", "return")
"""After these, a function's name cannot stand in for its call."""
_TYPEDEFS = (CursorKind.TYPEDEF_DECL, CursorKind.TYPE_ALIAS_DECL)
_PARAMETERS = (
    CursorKind.TEMPLATE_TYPE_PARAMETER,
    CursorKind.TEMPLATE_NON_TYPE_PARAMETER,
    CursorKind.TEMPLATE_TEMPLATE_PARAMETER,
)


@dataclass
class Recovery:
    found: list[str] = field(default_factory=list)
    """The instances that clang dropped."""
    guessed: set[str] = field(default_factory=set)
    """Those that it made of a type which it did not know."""
    lost: dict[str, Diagnostic] = field(default_factory=dict)
    """Those that cannot be told, named as far as they are known, each with the reason."""


def default_instances(index: KernelIndex, named: Sequence[str]) -> list[str]:
    """For each template that has no other instance, the one that its own default arguments make."""
    covered = {name.partition("<")[0] for name in named}
    return [
        f"{definition.name}<>"
        for definition in index.definitions
        if definition.cursor and definition.is_template and not definition.instances
        if definition.name not in covered and not _required_arguments(index.unit, definition.cursor)
    ]


def recover(index: KernelIndex) -> Recovery:
    is_in_doubt = index.faults.errors or any(conditional.doubt for conditional in index.preprocessed.conditionals)
    if not is_in_doubt or not any(definition.is_template for definition in index.definitions):
        return Recovery()
    uses = Uses(index)
    first = _Parse(uses, index.unit, {})
    known = {instance_name(cursor) for definition in index.definitions for cursor in definition.instances}
    typedefs = list(_unknown_typedefs(index))
    recovery = Recovery(lost=dict(_in_doubt(uses)))
    may_be_guessed = typedefs and any(re.search(r"\bint\b", name) for name in known)
    if not index.faults.errors or not (may_be_guessed or any(map(first.is_open, uses.all))):
        return recovery

    causes: list[tuple[str, Diagnostic]] = []
    second = _parse_again(uses, typedefs, causes)
    made = (c for c in second.unit.declarations if c.kind == CursorKind.FUNCTION_DECL and c.spelling in uses.kernels)
    names = [name for name in dict.fromkeys(map(instance_name, made)) if name.endswith(">")]
    for name in names:
        if marked := _MARKED.search(name):
            shown = _MARKED.sub(lambda each: causes[int(each[1])][0], name)
            recovery.lost[shown] = _reason(shown, causes[int(marked[1])][1])
            recovery.guessed |= {_MARKED.sub("int", name)}.intersection(known).difference(names)
        elif name not in known:
            recovery.found.append(name)
    # An instance is often named twice, to set its attributes and to launch it.
    settled = {(use.declaration, use.text) for use in uses.all if use.arguments and not second.is_open(use)}
    for use in (use for use in uses.all if (use.declaration, use.text) not in settled and use.text not in known):
        if (error := second.error_in(use)) or (first.is_open(use) and second.is_dropped(use)):
            cause = _cause(index, use, error)
            recovery.lost |= {name: _reason(name, cause, use) for name in _unknown_instances(uses, use)}
    return recovery


class _Parse:
    """What became of each use in one parse, whose text is the files' with some changes."""

    def __init__(self, uses: Uses, unit: Unit, changes: Mapping[SourceFile, Sequence[Change]]) -> None:
        self.unit, self._changes, self._index = unit, changes, uses.index
        holders = {place for use in uses.all if use.is_call for place in self._names_of(use.declaration)}
        self._resolved: Resolved = resolved_in(unit, holders, set(uses.leads_to))
        self._errors: dict[str, list[tuple[int, ClangError]]] = defaultdict(list)
        for error in unit.errors:
            for file, offset in {unit.spelling_position(error.location), unit.written_position(error.location)}:
                self._errors[file.name].append((offset, error))

    def is_open(self, use: Use) -> bool:
        """Whether this parse may lack an instance that the use makes."""
        if use.is_call:
            is_resolved = self._place(use.file, use.name.start) in self._resolved.names
            return not is_resolved or any(error.is_in_instance for error in self._errors_between(use, whole=True))
        return bool(self.error_in(use) or self._errors_between(use, whole=not use.declaration.is_macro))

    def is_dropped(self, use: Use) -> bool:
        """Whether a function that exists lacks it. One that `if constexpr` discards is not meant to exist."""
        words = [token.text for token in use.declaration.tokens]
        has_choice = ("if", "constexpr") in pairwise(words)
        exists = not use.declaration.cursors or not self._resolved.functions.isdisjoint(self._names_of(use.declaration))
        is_resolved = self._place(use.file, use.name.start) in self._resolved.names
        return use.is_call and exists and not is_resolved and not has_choice and self._has_errors(use.declaration)

    def error_in(self, use: Use) -> ClangError | None:
        """One in the arguments of a template, or in a macro's argument that is a name alone."""
        tokens = use.arguments
        parts = [tokens] if not tokens or tokens[0].text == "<" else split_at(tokens[1:-1], ",")
        for part in filter(None, parts):
            is_name = all(token.kind == "name" or token.text == "::" for token in part)
            start, end = (self._place(use.file, offset)[1] for offset in (part[0].start, part[-1].start))
            for offset, error in self._errors[use.file.name]:
                if start <= offset <= end and error.kind in UNKNOWN and (part is tokens or is_name):
                    return error
        return None

    def _errors_between(self, use: Use, *, whole: bool) -> list[ClangError]:
        start, end = (use.declaration.start, use.declaration.end) if whole else (use.name.start, use.end)
        return [error for offset, error in self._errors[use.file.name] if start <= offset < end]

    def _has_errors(self, declaration: Declaration) -> bool:
        """In it, or in anything that it names. Without one, nothing was dropped."""
        faults = self._index.faults
        reached = self._index.graph.reach([declaration])
        names = {token.text for token in declaration.tokens}
        named = (each for each in self._index.outline if not each.names.isdisjoint(names))
        of_instances = {fault.declaration for fault in faults.of_instances}
        return any(each.faults or each in of_instances for each in (*reached, *named))

    def _names_of(self, declaration: Declaration) -> Iterator[Place]:
        return (self._place(*self._index.unit.position(cursor.location)) for cursor in declaration.cursors)

    def _place(self, file: SourceFile, offset: int) -> Place:
        shift = done = 0
        for start, end, text in self._changes.get(file, ()):
            if start >= done and end <= offset:
                shift, done = shift + len(text) - (end - start), end
        return file.name, offset + shift


def _parse_again(
    uses: Uses, typedefs: Sequence[tuple[Position, list[Token], Diagnostic]], causes: list[tuple[str, Diagnostic]]
) -> _Parse:
    """`causes` gets the name that each marker stands for, and the error that made it unknown."""
    index, input_ = uses.index, uses.index.unit.input

    def marker(name: str, error: Diagnostic) -> str:
        causes.append((name, error))
        return f"{_MARKER}<{len(causes) - 1}>"

    device_side = set(index.graph.device_side)
    hosts = [host for host in uses.hosts if host not in device_side]
    functions = [host for host in hosts if host.is_function]
    templates = uses.kernels | {
        c.spelling: c for host in functions for c in host.cursors if c.kind == CursorKind.FUNCTION_TEMPLATE
    }
    required = {name: _required_arguments(index.unit, cursor) for name, cursor in templates.items()}
    edits: dict[SourceFile, list[Change]] = {file: [] for file in index.preprocessed.files}
    for host in (host for host in hosts if host.file in edits):
        tokens = code_of(host)
        body = 0 if host.is_macro else next((i for i, token in enumerate(tokens) if token.text == "{"), len(tokens))
        edits[host.file] += _bare_launches(tokens[body:], required)
    unknown = {error.name: each for each, error in index.faults.causes.items() if error.kind is Problem.UNKNOWN_TYPE}
    aliases = "".join(f"using {name} = {marker(name, error)};\n" for name, error in sorted(unknown.items()))
    for (file, _), tokens, error in typedefs:
        name = _typedef_name(tokens)
        text = f"using {name} = {marker(name, error)}"
        edits.get(file, []).append((tokens[0].start, tokens[-1].end, text.encode()))
    for host in functions:
        is_template = host.owner or host.cursors[0].kind == CursorKind.FUNCTION_TEMPLATE
        if is_template and not index.graph.expanded(host.tokens).isdisjoint(("<<<", *templates)):
            edits.get(host.file, []).extend(_bare_template(uses, host, edits.get(host.file, ())))
            for file, change in _without_invalid_locals(index.unit, host.cursors[0], set(unknown)):
                edits.get(file, []).append(change)
    changes = {file: _applicable(found) for file, found in edits.items() if found}
    texts = dict(input_.overlay) | {file.name: edited(file.data, found) for file, found in changes.items()}
    texts[str(_MARKERS)] = _MARKERS.read_bytes() + aliases.encode()
    unit = Unit(
        replace(
            input_,
            text=texts.pop(index.unit.main.name, input_.text),
            overlay=tuple(texts.items()),
            options=replace(input_.options, forced_includes=(_MARKERS, *input_.options.forced_includes)),
        )
    )
    return _Parse(uses, unit, changes)


def _bare_template(uses: Uses, host: Declaration, cuts: Sequence[Change]) -> list[Change]:
    """`cuts` are the changes so far. What they take out of a launch is not needed."""
    index = uses.index
    if not host.faults and all(fault.declaration is not host for fault in index.faults.of_instances):
        return []
    body = list(dropwhile(lambda token: token.text != "{", host.tokens))
    needed: set[str] = set()
    for use in (use for use in uses.all if use.declaration is host):
        statement = takewhile(lambda token: token.text != ";", (t for t in body if t.start >= use.name.start))
        needed |= index.graph.expanded(t for t in statement if not any(a <= t.start < b for a, b, _ in cuts))
    declaring = (macro.name for macro in index.preprocessed.macros if needed & declared_in(macro.body))
    return list(bare_body(body, {*uses.leads_to, *declaring}, needed))


def _applicable(changes: Sequence[Change]) -> list[Change]:
    """In order, without those that lie in another."""
    kept: list[Change] = []
    for change in sorted(set(changes), key=lambda change: (change[0], -change[1])):
        if not kept or change[0] >= kept[-1][1]:
            kept.append(change)
    return kept


def _unknown_typedefs(index: KernelIndex) -> Iterator[tuple[Position, list[Token], Diagnostic]]:
    """Each `typedef` and alias that has an error whatever the template arguments, without its `;`."""
    seen: set[Position] = set()
    for diagnostic, error in index.faults.causes.items():
        places = (index.unit.written_position(error.location), index.unit.spelling_position(error.location))
        for file, offset in () if error.is_in_instance else places:
            tokens = _statement_at(file, offset)
            start = next((at for at, token in enumerate(tokens) if token.text in ("typedef", "using")), len(tokens))
            tokens = tokens[start:]
            if tokens and tokens[0].start < offset and _typedef_name(tokens):
                position = Position(file, tokens[0].start)
                yield from [(position, tokens, diagnostic)] if position not in seen else ()
                seen.add(position)


def _statement_at(file: SourceFile, offset: int) -> list[Token]:
    tokens = file.tokens
    start = end = file.token_index(offset)
    while start and tokens[start - 1].text not in (";", "{", "}"):
        start -= 1
    while end < len(tokens) and tokens[end].text not in (";", "{", "}"):
        end += 1
    is_whole = end < len(tokens) and tokens[end].text == ";"
    return [token for token in tokens[start:end] if token.kind != "comment"] if is_whole else []


def _typedef_name(tokens: Sequence[Token]) -> str:
    if tokens[0].text == "using":
        return tokens[1].text if len(tokens) > 2 and tokens[2].text == "=" else ""
    end = next((at for at, token in enumerate(tokens) if token.text == "["), len(tokens))
    return tokens[end - 1].text if tokens[end - 1].kind == "name" else ""


def _in_doubt(uses: Uses) -> Iterator[tuple[str, Diagnostic]]:
    """The uses whose types or constants come from a conditional that an unread header may decide."""
    index = uses.index
    types = {
        name
        for declaration in index.graph.device_side
        if any(cursor.kind in _TYPEDEFS for cursor in declaration.cursors)
        for name in declaration.names
    }
    for use in uses.all if any(conditional.doubt for conditional in index.preprocessed.conditionals) else ():
        is_explicit = use.arguments and use.arguments[0].text == "<"
        names = index.graph.expanded(use.arguments if is_explicit else use.declaration.tokens)
        if is_explicit or use.is_call:
            reached = index.graph.reach((), names if is_explicit else names & types)
            for fault in [fault for each in reached for fault in each.faults if fault.code == "E0111"][:1]:
                yield from ((name, fault) for name in _unknown_instances(uses, use))


def _unknown_instances(uses: Uses, use: Use) -> list[str]:
    return [f"{each.name}<?>" for each in uses.index.definitions if each.cursor and each.cursor.spelling in use.kernels]


def _cause(index: KernelIndex, use: Use, error: ClangError | None) -> Diagnostic:
    """The error of the first parse that best explains why a use has no instance."""
    span = use.file.span(use.name.start, use.end)
    own = [
        *use.declaration.faults,
        *(f.diagnostic for f in index.faults.of_instances if f.declaration is use.declaration),
    ]
    alike = [each for each in index.faults.errors if error and each.message == error.message]
    on_line = [each for each in (*alike, *own) if (each.span.file, each.span.line) == (span.file, span.line)]
    return next(iter((*on_line, *alike, *own, *index.faults.errors)))


def _reason(name: str, cause: Diagnostic, use: Use | None = None) -> Diagnostic:
    kernel = name.partition("<")[0]
    span = use.file.span(use.name.start, use.end) if use else cause.span
    place = "" if (cause.span.file, cause.span.line) == (span.file, span.line) else f" at {cause.span}"
    message = f"cannot tell which instance of `{kernel}` this asks for: {cause.message}{place}"
    return Diagnostic(
        "E0131", span, message, f"{cause.hint}; or name the instances, with --instantiate '{kernel}<...>'"
    )


def _required_arguments(unit: Unit, template: Cursor) -> int:
    parameters = (child for child in template.get_children() if child.kind in _PARAMETERS)
    return sum(all(token.text != "=" for token in unit.tokens(parameter)) for parameter in parameters)


def _bare_launches(tokens: Sequence[Token], required: Mapping[str, int]) -> Iterator[Change]:
    """A macro may paste a kernel's name together or be handed it, so every launch counts, whatever its name."""
    launches = any(token.text == "<<<" for token in tokens)
    for index, token in enumerate(tokens[:-1]):
        if token.kind != "name" or not (launches or token.text in required):
            continue
        end = closing_index(tokens, index + 1) if tokens[index + 1].text == "<" else index
        if end is None or end + 1 == len(tokens):
            continue
        call = end + 1
        if tokens[call].text == "<<<":
            call = next(
                (i + 1 for i in range(call, len(tokens) - 1) if tokens[i].text == ">>>" and tokens[i + 1].text == "("),
                call,
            )
        elif token.text not in required:
            continue
        if tokens[call].text != "(" or (close := closing_index(tokens, call)) is None:
            continue
        is_complete = end != index and len(_listed(tokens[index + 2 : end + 1])) >= required.get(token.text, 0)
        if is_complete and not (index and tokens[index - 1].text in _BEFORE_OPERAND):
            yield tokens[end].end, tokens[close].end, b""
            continue
        if call != end + 1:
            yield tokens[end].end, tokens[call].start, b"<<<1, 1>>>"
        # With something left to deduce, the arguments are what decides the instance.
        arguments = [_plain_argument(argument) for argument in _listed(tokens[call + 1 : close]) if argument]
        if is_complete or any(argument != _ANYTHING for argument in arguments):
            yield tokens[call].end, tokens[close].start, ", ".join(arguments).encode()


def _listed(tokens: Sequence[Token]) -> list[str]:
    """The texts that commas part."""
    items, depth = [""], 0
    for token in tokens:
        depth += BRACKETS.get(token.text, 0)
        if token.text == "," and not depth:
            items.append("")
        else:
            items[-1] += f"{token.text} "
    return items


def _plain_argument(text: str) -> str:
    """A null pointer of the type that PyTorch's `x.data_ptr<T>()` gives."""
    match = _TENSOR_DATA.match(text)
    return f"({match[1] or f'{match[2]} *'})0" if match else _ANYTHING


def _without_invalid_locals(unit: Unit, template: Cursor, marked: set[str]) -> Iterator[tuple[SourceFile, Change]]:
    """Clang abandons a block of a template at the first declaration that it could not understand."""
    for cursor in libclang.descendants(template):
        if cursor.kind == CursorKind.DECL_STMT and any(map(_is_invalid_variable, cursor.get_children())):
            file, start, end = unit.extent(cursor)
            # Of a macro that declares it, the rest is kept.
            macro_file, spelled = unit.spelling_position(cursor.extent.start)
            for macro in macro_file.directives_between(spelled, spelled + 1):
                if ends := [token.end for token in macro.operands if token.text == ";" and token.start > spelled]:
                    file, start, end = macro_file, spelled, ends[0]
            yield file, (start, end, b";")
        elif (
            cursor.kind == CursorKind.PARM_DECL
            and libclang.is_invalid(cursor)
            and marked.isdisjoint(token.text for token in unit.tokens(cursor))
        ):
            file, start, end = unit.extent(cursor)
            yield file, (start, end, f"int {cursor.spelling}".encode())


def _is_invalid_variable(cursor: Cursor) -> bool:
    return cursor.kind not in _TYPEDEFS and libclang.is_invalid(cursor)
