"""Attaches to each declaration the reasons, if any, why a kernel that depends on it must be refused."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from transpile.core.cuda_use import names_other_platform
from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.frozen import frozen
from transpile.frontends.cuda.clang.errors import INSTANCES, UNKNOWN, ClangError, Problem, Remark
from transpile.frontends.cuda.clang.text import Directive, SourceFile, Token
from transpile.frontends.cuda.clang.unit import (
    MAX_BRACKET_DEPTH,
    MAX_TEMPLATE_DEPTH,
    SEPARATOR,
    Position,
    Unit,
    macro_definitions,
)
from transpile.frontends.cuda.index import unknown_names
from transpile.frontends.cuda.index.declarations import Declaration, Outline, cut, function_name
from transpile.frontends.cuda.index.preprocessor import (
    BRANCHING,
    OPENING,
    Conditional,
    Doubt,
    Inclusion,
    tokens_outside,
)
from transpile.frontends.cuda.index.reachable import DEVICE_WORDS
from transpile.frontends.cuda.index.user_rules import added_rules
from transpile.options import RUN_TIME_VALUE, Options

_DECLARED = re.compile(r"(?:(?<=struct )|\b(?=[a-z_]\w*\)?\())(\w+)")
_LIMITS = {
    Problem.INCLUDES_TOO_DEEP: "these headers include each other without end; add `#pragma once` to one",
    Problem.BRACKETS_TOO_DEEP: f"brackets may be nested {MAX_BRACKET_DEPTH} deep; split the expression",
    Problem.TEMPLATES_TOO_DEEP: f"templates may be nested {MAX_TEMPLATE_DEPTH} deep",
}
_REDECLARED = (Problem.REDECLARATION, Problem.OTHER_EXECUTION_SPACE)
_SETTINGS = "if nvcc compiles it, give the `-D` and `-I` of its build, or else report it as a bug in transpile"


@frozen
class InstanceFault:
    """An error that only one instance of a template has."""

    declaration: Declaration
    instance: str
    """As clang names it."""
    diagnostic: Diagnostic


class Faults:
    def __init__(self, outline: Outline) -> None:
        self.outline, self.preprocessed, self.unit = outline, outline.preprocessed, outline.unit
        self.everywhere: list[Diagnostic] = []
        """What stops every kernel."""
        self.of_instances: list[InstanceFault] = []
        self.in_appendix: list[tuple[int, str]] = []
        """Clang's messages about our own code, each with its line there, from 0."""
        self.placeholders: list[Declaration] = []
        """Stand for the macros and functions in branches that were perhaps wrongly left out."""
        self.errors: list[Diagnostic] = []
        """All of clang's errors in the user's code, those that are tolerated too."""
        self.causes: dict[Diagnostic, ClangError] = {}
        """What clang said, for each of those."""
        self.switches: dict[Diagnostic, tuple[str, str]] = {}
        """For an error about an unknown name: that name, and the `-D` under which the source would define it."""
        self.lacking: dict[Diagnostic, set[str]] = {}
        """For an error that a `-D` might fix: the unknown name, or those that the `#if` around an `#error` tests."""
        self.redefined: set[str] = set()
        """The types and variables of our headers whose names the user's code gives to something else, and the
        functions of the user's rules that it declares for itself."""
        self._inclusions = {inclusion.file: inclusion for inclusion in reversed(list(_walk(self.preprocessed.root)))}
        self._unsupported: set[Diagnostic] = set()
        self._under_way: InstanceFault | None = None
        """The last error, if it was an instance's. Clang names the instance only at its first error."""
        for error in self.unit.errors:
            known = len(self.of_instances)
            self._sort(error)
            self._under_way = self.of_instances[-1] if len(self.of_instances) > known else None
        for conditional in self.preprocessed.conditionals:
            if conditional.doubt:
                self._doubt(conditional, _undecided(conditional.file, conditional.doubt, self.unit.options))
        for declaration in outline:
            if not declaration.cursors and not declaration.owner and _defines_device_function(declaration):
                self._mark_lost(declaration)

    def _mark_lost(self, declaration: Declaration) -> None:
        """Clang made nothing of this text. Were it an overload, a call would quietly get another."""
        if name := function_name(declaration.tokens):
            declaration.names = {name.text}
            if not declaration.faults and self.errors:
                span = declaration.file.span(name.start, name.end)
                before = (
                    error for error in reversed(self.errors) if error.span.file == span.file and error.span < span
                )
                cause = next(before, self.errors[0])
                message = f"clang skipped `{name.text}` after an error at {cause.span}: {cause.message}"
                declaration.faults.append(Diagnostic("E0110", span, message, cause.hint))

    def _sort(self, error: ClangError) -> None:
        """By whose code an error is in: our appendix, the settings, our headers or the user's."""
        file, offset = self.unit.position(error.location)
        appendix = self.unit.input.appendix.encode()
        is_beyond = file is self.unit.main and offset >= len(file.data)
        if appendix and is_beyond and error.kind is not Problem.UNCLOSED_BRACE:
            reason = next((f": {note.message}" for note in error.notes if note.kind is Remark.CANDIDATE), "")
            line = appendix.count(b"\n", 0, max(offset - len(file.data) - len(SEPARATOR), 0))
            self.in_appendix.append((line, error.message + reason))
        elif file is self.unit.settings:
            is_header = error.kind is Problem.MISSING_HEADER
            message = f"in {'an `-include`' if is_header else 'a `-D`'} setting: {error.message}"
            hint = _include_hint(error.name) if is_header else "write NAME or NAME=VALUE"
            self.everywhere.append(Diagnostic("E0105", Span(self.unit.main.name), message, hint))
        elif error.kind is Problem.MISSING_HEADER:
            pass
        elif file.ours:
            self._place_ours(error)
        else:
            self._place(error)
            if error.notes and self.unit.position(error.notes[-1].location).file.ours:
                file, offset = self.unit.spelling_position(error.location)
                for name in (token.text for token in file.tokens_between(offset, offset + 1)):
                    is_ruled = error.kind in _REDECLARED and added_rules(self.unit.options, name)
                    if is_ruled or error.kind is Problem.REDEFINITION:
                        self.redefined.add(name)

    def _place_ours(self, error: ClangError) -> None:
        """Clang reports a failed declaration or instance once, then quietly drops its uses. So mark its name."""
        names: set[str] = set()
        for note in (note for note in error.notes if note.kind in (*INSTANCES, Remark.SUBSTITUTION)):
            names.update(re.findall(r"^(?:\w+::)*(\w+)", note.name))
            if not self.unit.position(note.location).file.ours:
                diagnostic = self._place(error._replace(location=note.location))
                break
        else:
            file, offset = self.unit.position(error.location)
            line = file.data[file.line_starts[file.line_of(offset) - 1] :].partition(b"\n")[0].decode()
            names.update(_DECLARED.findall(line)[:1])
            message = f"a macro or declaration of this file breaks `{Path(file.name).name}`: {error.message}"
            diagnostic = Diagnostic("E0110", Span(self.unit.main.name), message, "include that header first")
        names.discard("operator")  # Lowering finds a failed one.
        names |= {f".{name}" for name in names}
        self.placeholders.append(Declaration(self.unit.main, 0, 0, [], names=names, faults=[diagnostic]))

    def _place(self, error: ClangError) -> Diagnostic:
        position = self.unit.position(error.location)
        diagnostic = self._diagnostic(error)
        self.errors.append(diagnostic)
        self.causes.setdefault(diagnostic, error)
        directive, declaration = _directive_at(position), self.outline.at(position)
        if directive and directive.name != "pragma":
            self._place_in_directive(position.file, directive, diagnostic)
        elif declaration is None:
            self.everywhere += [] if directive else [diagnostic]
        elif self._breaks_file(error, declaration):
            self.everywhere.append(diagnostic)
        elif requests := [note.name for note in error.notes if note.kind is Remark.FUNCTION_INSTANCE]:
            self.of_instances.append(InstanceFault(declaration, requests[0], diagnostic))
        elif (last := self._under_way) and last.declaration is declaration and not error.has_context:
            self.of_instances.append(InstanceFault(declaration, last.instance, diagnostic))
        else:
            declaration.faults.append(diagnostic)
        return diagnostic

    def _breaks_file(self, error: ClangError, declaration: Declaration) -> bool:
        """Whether an error casts doubt on every declaration, as a lost brace does on where each one ends."""
        if error.kind is Problem.STATIC_ASSERTION:
            return declaration.tokens[0].text == "static_assert"
        return error.kind in (Problem.UNCLOSED_BRACE, Problem.STRAY_BRACE) and self._is_unbalanced

    @cached_property
    def _is_unbalanced(self) -> bool:
        texts = [token.text for file in self.preprocessed.files for token in self.preprocessed.code(file)]
        return texts.count("{") != texts.count("}")

    def foremost(self, faults: Sequence[Diagnostic]) -> list[Diagnostic]:
        """Only the errors about unknown names, if there are any, since clang misreads the code around one."""
        causes = [(fault, self.causes.get(fault)) for fault in faults]
        unknown = {error.name: fault for fault, error in reversed(causes) if error and error.kind in UNKNOWN}
        lines = {(fault.span.file, fault.span.line) for fault in unknown.values()}
        for name, fault in list(unknown.items()):
            others = lines - {(fault.span.file, fault.span.line)}
            if any(self._names_on(*line).get(name) == "[" for line in others):
                del unknown[name]  # It is an array whose length is unknown.
            elif any(self._declares(other, name, fault.span.file) for other in unknown.keys() - {name}):
                del unknown[name]
        lacking = [fault for fault in reversed(unknown.values()) if fault in self._unsupported]
        kept = [fault for fault, error in causes if error is None or fault in unknown.values()]
        return lacking or (kept if unknown else list(faults))

    def _declares(self, type_: str, name: str, file_name: str) -> bool:
        """Whether a file has `type_ a, name;`, of which clang reads nothing if it does not know the type."""
        pattern = rf"[;{{}}]\s*(?:(?://.*|const)\s+)*{re.escape(type_)}\s[^;(){{}}]*[,\s*]{re.escape(name)}\s*[,;=\[]"
        return any(re.search(pattern.encode(), file.data) for file in self.preprocessed.files if file.name == file_name)

    def _names_on(self, name: str, line: int) -> dict[str, str]:
        """Those that follow a type or a comma, each with the token after it."""
        for file in (file for file in self.preprocessed.files if file.name == name):
            tokens = file.tokens_between(file.line_starts[line - 1], [*file.line_starts, len(file.data)][line])
            triples = zip(tokens, tokens[1:], tokens[2:], strict=False)
            return {it.text: after.text for before, it, after in triples if before.kind == "name" or before.text == ","}
        return {}

    def _diagnostic(self, error: ClangError) -> Diagnostic:
        file, offset = self.unit.written_position(error.location)
        token = file.tokens_between(offset, offset + 1)
        span = file.span(min(offset, len(file.data.rstrip())), token[0].end if token else None)
        if error.kind in _LIMITS:
            return Diagnostic("E0104", span, error.message, _LIMITS[error.kind])
        if error.kind is Problem.LONG_DOUBLE:
            return Diagnostic("E0202", span, "the type `long double` is not supported", "use `double`")
        if error.kind in UNKNOWN and RUN_TIME_VALUE.startswith(f"{error.name}("):
            unset = [name for name, value in macro_definitions(self.unit.input) if value == RUN_TIME_VALUE]
            name = token[0].text if token and token[0].text in unset else " or ".join(unset)
            message = f"the project's build script works out `{name}` only when it runs"
            return Diagnostic("E0132", span, message, f"give its value, as in `-D {unset[0]}=64`")
        is_bare = error.kind in (Problem.UNKNOWN_NAME, Problem.UNKNOWN_TYPE)
        if is_bare and len(switches := self._hidden_names.get(error.name, set())) == 1:
            (switch,) = switches
            diagnostic = Diagnostic("E0110", span, error.message, f"the source defines it only under `-D{switch}`")
            self.switches[diagnostic] = error.name, switch.partition("=")[0]
            return diagnostic
        if re.search(r"cannot initialize .*'cuda(Texture|Surface)Object_t'.* of type '[\w ]*long'", error.message):
            return Diagnostic("E0110", span, error.message, "in a port an object is no integer: add a cast")
        what = unknown_names.unsupported(error, (header.name for header in self.preprocessed.missing.values()))
        hint = f"transpile does not know {what}; write what the kernel needs of it in plain C++"
        diagnostic = Diagnostic("E0110", span, error.message, hint if what else self._hint(error.name * is_bare))
        if what:
            self._unsupported.add(diagnostic)
        if is_bare:
            self.lacking[diagnostic] = {error.name}
        return diagnostic

    def _hint(self, unknown: str) -> str:
        if lost := self.preprocessed.missing_project_headers:
            return f"`{lost[0].name}` was not found; {_include_hint(lost[0].name)}"
        if unknown and (library := self._opened_libraries or "CUDA" * unknown_names.may_be_toolkits(unknown)):
            return f"if it is from {library}, transpile does not know it; otherwise give the `-D` and `-I` of its build"
        return _SETTINGS

    @cached_property
    def _opened_libraries(self) -> str:
        files = (file for file in self.preprocessed.files if not file.ours)
        return " or ".join(f"`{name}`" for name in unknown_names.opened_namespaces(file.data for file in files))

    @cached_property
    def _hidden_names(self) -> dict[str, set[str]]:
        """The macros, typedefs and device functions that conditionals left out, each with the `-D` that they lack."""
        hidden: dict[str, set[str]] = defaultdict(set)
        for conditional in (each for each in self.preprocessed.conditionals if each.undefined):
            file, ends = conditional.file, (*(each.start for each in conditional.branches[1:]), conditional.end)
            for branch, end in zip(conditional.branches, ends, strict=True):
                tested = [token.text for token in branch.operands if token.text not in ("defined", "(", ")")]
                has_value = len(tested) == 3 and tested[1] in ("==", ">", ">=")
                is_switch = not branch.name.endswith("ndef") and (len(tested) == 1 or has_value)
                if not is_switch or names_other_platform(tested[0]):
                    continue
                macros = (d for d in file.directives_between(branch.end, end) if d.name == "define" and d.operands)
                declarations = cut(file, tokens_outside(file, branch.end + 1, end, []))
                for name in filter(None, (*(d.operands[0] for d in macros), *map(_defined_name, declarations))):
                    hidden[name.text].add(f"{tested[0]}=..." if has_value else tested[0])
        return hidden

    def _place_in_directive(self, file: SourceFile, directive: Directive, diagnostic: Diagnostic) -> None:
        if directive.name in (*OPENING, *BRANCHING) and self.causes[diagnostic].kind != Problem.UNCLOSED_CONDITIONAL:
            for conditional in self.preprocessed.conditionals:
                if conditional.file is file and directive in conditional.branches:
                    self._doubt(conditional, diagnostic)
                    return
        if directive.name == "error":
            around = [c for c in self.preprocessed.conditionals if c.file is file and c.start < directive.start < c.end]
            if any(conditional.doubt for conditional in around):
                return  # The missing header may choose another branch, for which all of them are in doubt.
            self.lacking[diagnostic] = {t.text for c in around[-1:] for branch in c.branches for t in branch.operands}
        self.everywhere.append(diagnostic)

    def _doubt(self, conditional: Conditional, diagnostic: Diagnostic) -> None:
        """Another branch may be the right one, so nothing that any branch touches can be trusted."""
        file, start, end = conditional.file, conditional.start, conditional.end
        self._doubt_range(file, start, end, diagnostic)
        for offset, child in self._inclusions[file].children.items():
            for inclusion in _walk(child) if start < offset < end else ():
                self._doubt_range(inclusion.file, 0, len(inclusion.file.data), diagnostic)

    def _doubt_range(self, file: SourceFile, start: int, end: int, diagnostic: Diagnostic) -> None:
        enclosing = self.outline.at(Position(file, start))
        if enclosing:
            enclosing.faults.append(diagnostic)
        for declaration in self.outline.starting_between(file, start, end):
            declaration.faults.append(diagnostic)
        directives = file.directives_between(start, end)
        macros = {d.operands[0].text for d in directives if d.name in ("define", "undef") and d.operands}
        self.placeholders.append(Declaration(file, start, start, [], names=macros, is_macro=True, faults=[diagnostic]))
        if any(d.name == "pragma" and d.operands and d.operands[0].text == "pack" for d in directives):
            self.placeholders.append(
                Declaration(file, start, start, [], names={"struct", "class", "union"}, faults=[diagnostic])
            )
        if enclosing:
            return
        for gap_start, gap_end in self.preprocessed.skipped.get(file, ()):
            for placeholder in (
                cut(file, tokens_outside(file, gap_start, gap_end, [])) if start <= gap_start < end else ()
            ):
                if _defines_device_function(placeholder) and (name := function_name(placeholder.tokens)):
                    placeholder.names, placeholder.faults = {name.text}, [diagnostic]
                    self.placeholders.append(placeholder)


def first_error(unit: Unit) -> Diagnostic | None:
    """For text in which no error is tolerated."""
    for error in unit.errors[:1]:
        file, offset = unit.position(error.location)
        return Diagnostic("E0110", file.span(offset), error.message)
    return None


def _undecided(file: SourceFile, doubt: Doubt, options: Options) -> Diagnostic:
    token, macro, header, is_stand_in = doubt
    hint = f"give its value with `-D {macro}=...`, or say that it has none with `-U {macro}`"
    span = file.span(token.start, token.end)
    if macro == "__has_include":
        return Diagnostic("E0111", span, f"this depends on whether `{header}` is installed", _include_hint(header))
    if macro in options.undecided:
        return Diagnostic("E0132", span, f"the project's build script decides on `{macro}` only when it runs", hint)
    if not header:
        why = "nvcc's own compiler and headers define otherwise than transpile's"
    elif is_stand_in:
        why = f"the real `{header}` may define, and transpile's version does not"
    else:
        why, hint = f"the missing header `{header}` may define", f"{_include_hint(header)}; or {hint}"
    return Diagnostic("E0111", span, f"this depends on `{macro}`, which {why}", hint)


def _include_hint(header: str) -> str:
    return f"add the folder that holds `{header}` with `-I`"


def _defines_device_function(declaration: Declaration) -> bool:
    words = {token.text for token in declaration.tokens}
    return "{" in words and not words.isdisjoint(DEVICE_WORDS)


def _defined_name(declaration: Declaration) -> Token | None:
    """Of a typedef or a device function that clang has not read."""
    tokens = declaration.tokens
    if tokens[0].text in ("typedef", "using") and len(tokens) > 2:
        return tokens[-2] if tokens[0].text == "typedef" else tokens[1]
    return function_name(tokens) if _defines_device_function(declaration) else None


def _directive_at(position: Position) -> Directive | None:
    return next(iter(position.file.directives_between(position.offset, position.offset + 1)), None)


def _walk(inclusion: Inclusion) -> Iterator[Inclusion]:
    yield inclusion
    for child in inclusion.children.values():
        yield from _walk(child)
