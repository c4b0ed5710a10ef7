"""The instances of kernel templates that a file means and that clang did not make, or made by a guess.

Host code is read without some of its headers. Clang then drops a launch that has an error in or near it, takes a
typedef of an unknown type for `int`, and numbers an enumerator whose value is unknown. A second parse recovers what
does not rest on such an error, and each other use of a template is refused.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from transpile.core.diagnostics import Diagnostic
from transpile.core.splicing import Change
from transpile.frontends.cuda.clang import Cursor, CursorKind
from transpile.frontends.cuda.clang.describe import qualified_name
from transpile.frontends.cuda.clang.errors import UNKNOWN, ClangError
from transpile.frontends.cuda.clang.text import SourceFile, split_at
from transpile.frontends.cuda.clang.unit import Unit
from transpile.frontends.cuda.index.declarations import FUNCTIONS, Declaration
from transpile.frontends.cuda.index.instances import instance_name, template_arguments
from transpile.frontends.cuda.index.kernel_index import Definition, KernelIndex
from transpile.frontends.cuda.recovery.bare_bodies import dependencies
from transpile.frontends.cuda.recovery.reparse import (
    MARKED,
    PARAMETERS,
    TYPEDEFS,
    parse_again,
    required_arguments,
    unknown_typedefs,
)
from transpile.frontends.cuda.recovery.template_uses import Place, Reference, Resolved, Use, Uses, resolved_in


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
    unused = _without_instances(index, named)
    return [f"{each.name}<>" for each in unused if each.cursor and not required_arguments(index.unit, each.cursor)]


def likely_instances(index: KernelIndex, named: Sequence[str]) -> list[str]:
    """For each template that still has none, those that its neighbours suggest. They may not compile."""
    unused = _without_instances(index, named)
    return [each.name + arguments for each in unused for arguments in _like_neighbours(index, each)]


def _without_instances(index: KernelIndex, named: Sequence[str]) -> list[Definition]:
    covered = {name.partition("<")[0] for name in named}
    return [each for each in index.definitions if each.is_template and not each.instances and each.name not in covered]


def _like_neighbours(index: KernelIndex, definition: Definition) -> list[str]:
    """The arguments of the file's other kernels that are templates over just the same names of types."""
    neighbours = [each for each in index.definitions if each.declaration.file is index.unit.main and each.is_template]
    if definition not in neighbours or not (own := _type_parameters(definition)):
        return []
    alike = [[*map(template_arguments, each.instances)] for each in neighbours if _type_parameters(each) == own]
    used = [arguments for arguments in alike if arguments]
    return [each for each in used[0] if all(each in others for others in used) and "(" not in each] if used else []


def _type_parameters(definition: Definition) -> list[str]:
    """Their names, or none if it has other parameters too."""
    assert definition.cursor
    parameters = [child for child in definition.cursor.get_children() if child.kind in PARAMETERS]
    are_types = all(each.kind == CursorKind.TEMPLATE_TYPE_PARAMETER for each in parameters)
    return [each.spelling for each in parameters if are_types]


def recover(index: KernelIndex) -> Recovery:
    is_in_doubt = index.faults.errors or any(conditional.doubt for conditional in index.preprocessed.conditionals)
    if not is_in_doubt or not any(definition.is_template for definition in index.definitions):
        return Recovery()
    uses = Uses(index)
    aliases = (each for each in index.graph.device_side if any(cursor.kind in TYPEDEFS for cursor in each.cursors))
    typedefs = {name for declaration in aliases for name in declaration.names}
    broken: dict[Use, Diagnostic] = {}
    recovery = Recovery()
    for use in uses.all:
        for fault in _faults_behind(index, use, typedefs):
            if fault.code == "E0111":  # The instance is right for this branch, but another may be the one meant.
                recovery.lost |= dict.fromkeys(_unknown_instances(uses, use.kernels), fault)
            else:
                broken.setdefault(use, fault)
    first = _Parse(uses, index.unit, {})
    if index.faults.errors and (broken or any(unknown_typedefs(index)) or any(map(first.may_be_lost, uses.all))):
        _recover_by_parsing(uses, first, broken, recovery)
    return recovery


def _recover_by_parsing(uses: Uses, first: "_Parse", broken: Mapping[Use, Diagnostic], recovery: Recovery) -> None:
    """`broken` has the uses whose template arguments rest on an error."""
    index = uses.index
    unit, changes, causes = parse_again(uses, list(filter(first.is_open, uses.all)))
    second = _Parse(uses, unit, changes)
    guesses = second.guesses(broken, [cause for _, cause in causes])
    known = {instance_name(cursor) for definition in index.definitions for cursor in definition.instances}
    made = (c for c in unit.declarations if c.kind == CursorKind.FUNCTION_DECL and c.spelling in uses.kernels)
    names = {instance_name(cursor): cursor for cursor in made if cursor.get_num_template_arguments() > 0}
    sound = [name for name, cursor in names.items() if cursor.canonical not in guesses]
    recovery.found = [name for name in sound if name not in known]
    explained: set[str] = set()
    for name in (name for name in names if name not in sound):
        kernel = name.partition("<")[0]
        shown = MARKED.sub(lambda each: causes[int(each[1])][0], name) if MARKED.search(name) else f"{kernel}<?>"
        recovery.lost[shown] = _reason(shown, guesses[names[name].canonical])
        recovery.guessed |= {each for each in known.difference(sound) if each.partition("<")[0] == kernel}
        explained.add(names[name].spelling)
    # An instance is often named twice, to set its attributes and to launch it.
    settled = {(use.declaration, use.text) for use in uses.all if use.arguments and not second.is_open(use)}
    for use in (use for use in uses.all if use.text not in known and use.text not in sound):
        error = second.error_in(use)
        is_dropped = error or (first.is_open(use) and second.is_dropped(use))
        is_unseen = use in broken and not use.is_call and not use.declaration.is_macro and not use.kernels & explained
        if is_unseen or (is_dropped and (use.declaration, use.text) not in settled):
            cause = broken.get(use) or _cause(index, use, error)
            recovery.lost |= {name: _reason(name, cause, use) for name in _unknown_instances(uses, use.kernels)}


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

    def may_be_lost(self, use: Use) -> bool:
        """`is_open`, but not in a function template without instances: some use of that would be open itself."""
        host = use.declaration
        is_template = not host.owner and [each.kind for each in host.cursors] == [CursorKind.FUNCTION_TEMPLATE]
        is_unused = is_template and not host.faults and self._resolved.functions.isdisjoint(self._names_of(host))
        return self.is_open(use) and not (use.is_call and is_unused and not self._errors_between(use, whole=True))

    def is_dropped(self, use: Use) -> bool:
        """Whether a function that exists lacks it. One that `if constexpr` discards is not meant to exist."""
        words = [token.text for token in use.declaration.tokens]
        has_choice = ("if", "constexpr") in pairwise(words)
        exists = not use.declaration.cursors or not self._resolved.functions.isdisjoint(self._names_of(use.declaration))
        is_resolved = self._place(use.file, use.name.start) in self._resolved.names
        return use.is_call and exists and not is_resolved and not has_choice and self._has_errors(use.declaration)

    def guesses(self, broken: Mapping[Use, Diagnostic], causes: Sequence[Diagnostic]) -> dict[Cursor, Diagnostic]:
        """The instances, of kernels and of the host's templates, that only a marker or a broken use leads to."""
        at_fault = {self._place(use.file, use.name.start): fault for use, fault in broken.items()}
        functions = (cursor for cursor in self.unit.declarations if cursor.kind in FUNCTIONS)
        marked = ((cursor, MARKED.search(_full_name(cursor))) for cursor in functions)
        found = {cursor.canonical: causes[int(marker[1])] for cursor, marker in marked if marker}
        callers: dict[Cursor, list[Reference]] = defaultdict(list)
        for reference in self._resolved.references:
            callers[reference.target].append(reference)
        is_growing = True
        while is_growing:
            is_growing = False
            for target, references in callers.items():
                faults = [found.get(each.user) or at_fault.get(each.place) for each in references]
                if target not in found and (fault := faults[0]) and all(faults):
                    found[target], is_growing = fault, True
        return found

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


def _full_name(function: Cursor) -> str:
    """With the arguments of its class and its own, if it is an instance."""
    is_named = function.spelling.isidentifier() and function.kind != CursorKind.CONSTRUCTOR
    return instance_name(function) if is_named else qualified_name(function)


def _faults_behind(index: KernelIndex, use: Use, typedefs: set[str]) -> Iterator[Diagnostic]:
    """The errors and doubts in the types and constants that a use's template arguments are made of."""
    host, is_explicit = use.declaration, bool(use.arguments) and use.arguments[0].text == "<"
    if is_explicit or not use.is_call:
        names, statements = dependencies(host.tokens if use.is_call else (), index.graph.expanded(use.arguments))
        extents = [(host.file.span(each[0].start), host.file.span(each[-1].end)) for each in statements]
        yield from (fault for fault in host.faults if any(start <= fault.span < end for start, end in extents))
        reached = index.graph.reach((), names)
        yield from (fault for each in reached if not each.is_function and each is not host for fault in each.faults)
    else:  # They may be deduced from any variable, and a marker shows what an error does to its type.
        reached = index.graph.reach((), index.graph.expanded(host.tokens) & typedefs)
        yield from (fault for each in reached for fault in each.faults if fault.code == "E0111")


def _unknown_instances(uses: Uses, kernels: Collection[str]) -> list[str]:
    return [f"{each.name}<?>" for each in uses.index.definitions if each.cursor and each.cursor.spelling in kernels]


def _cause(index: KernelIndex, use: Use, error: ClangError | None) -> Diagnostic:
    """The error of the first parse that best explains why a use has no instance."""
    span, host = use.file.span(use.name.start, use.end), use.declaration
    own = [*host.faults, *(fault.diagnostic for fault in index.faults.of_instances if fault.declaration is host)]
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
