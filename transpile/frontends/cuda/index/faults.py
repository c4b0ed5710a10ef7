"""Attaches to each declaration the reasons, if any, why a kernel that depends on it must be refused."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.frozen import frozen
from transpile.frontends.cuda.clang import SourceLocation
from transpile.frontends.cuda.clang.text import Directive, SourceFile
from transpile.frontends.cuda.clang.unit import MAX_BRACKET_DEPTH, MAX_TEMPLATE_DEPTH, SEPARATOR, Position, Unit
from transpile.frontends.cuda.index import unknown_names
from transpile.frontends.cuda.index.declarations import Declaration, Outline, cut, function_name
from transpile.frontends.cuda.index.preprocessor import BRANCHING, OPENING, Conditional, Inclusion, tokens_outside
from transpile.frontends.cuda.index.reachable import DEVICE_WORDS
from transpile.frontends.cuda.index.user_rules import added_rules

_ERROR = 3
_REQUESTED_BY = re.compile(r"in instantiation of function template specialization '(.*)' requested here")
_REDEFINITION = re.compile(r"typedef redefinition|redefinition of .* as different kind|definition of type .* conflicts")
_REDECLARATION = re.compile(r"cannot overload|follows non-static|different language linkage|constexpr declaration")
_INSTANCE = re.compile(r"in instantiation of (?:template class|member function|function template \w+) '(?:\w+::)*(\w+)")
_DECLARED = re.compile(r"(?:(?<=struct )|\b(?=[a-z_]\w*\)?\())(\w+)")
_LIMITS = {
    "#include nested too deeply": "these headers include each other without end; add `#pragma once` to one",
    "bracket nesting level exceeded": f"brackets may be nested {MAX_BRACKET_DEPTH} deep; split the expression",
    "recursive template instantiation exceeded": f"templates may be nested {MAX_TEMPLATE_DEPTH} deep",
}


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
        self.switches: dict[Diagnostic, tuple[str, str]] = {}
        """For an error about an unknown macro: its name, and the `-D` under which the source would define it."""
        self.lacking: dict[Diagnostic, set[str]] = {}
        """For an error that a `-D` might mend: the unknown name, or those that the `#if` around an `#error` tests."""
        self.redefined: set[str] = set()
        """The types and variables of our headers whose names the user's code gives to something else, and the
        functions of the user's rules that it declares for itself."""
        self._inclusions = {inclusion.file: inclusion for inclusion in reversed(list(_walk(self.preprocessed.root)))}
        for error in self.unit.translation_unit.diagnostics:
            if error.severity >= _ERROR and "' file not found" not in error.spelling:
                self._sort(error)
        for conditional in self.preprocessed.conditionals:
            if conditional.undefined and conditional.missing:
                macro, header = conditional.undefined, conditional.missing.name
                span = conditional.file.span(macro.start, macro.end)
                message = f"this depends on `{macro.text}`, which the missing header `{header}` may define"
                self._doubt(conditional, Diagnostic("E0111", span, message, _include_hint(header)))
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

    def _sort(self, error: Any) -> None:
        """By whose code an error is in: our appendix, the settings, our headers or the user's."""
        notes = list(error.children)
        file, offset = self.unit.position(error.location)
        appendix = self.unit.input.appendix.encode()
        if appendix and file is self.unit.main and offset >= len(file.data) and error.spelling != "expected '}'":
            reason = next((f": {note.spelling}" for note in notes if note.spelling.startswith("candidate")), "")
            line = appendix.count(b"\n", 0, max(offset - len(file.data) - len(SEPARATOR), 0))
            self.in_appendix.append((line, error.spelling + reason))
        elif file is self.unit.settings:
            message = f"in a `-D` setting: {error.spelling}"
            self.everywhere.append(Diagnostic("E0105", Span(self.unit.main.name), message, "write NAME or NAME=VALUE"))
        elif file.ours:
            self._place_ours(error, notes)
        else:
            self._place(error.spelling, error.location, notes)
            if notes and self.unit.position(notes[-1].location).file.ours:
                file, offset = self.unit.spelling_position(error.location)
                for name in (token.text for token in file.tokens_between(offset, offset + 1)):
                    is_ruled = _REDECLARATION.search(error.spelling) and added_rules(self.unit.options, name)
                    if is_ruled or _REDEFINITION.match(error.spelling):
                        self.redefined.add(name)

    def _place_ours(self, error: Any, notes: list[Any]) -> None:
        """Clang reports a failed declaration or instance once, then quietly drops its uses. So mark its name."""
        names: set[str] = set()
        for note in (note for note in notes if note.spelling.startswith(("in instantiation", "while "))):
            names.update(_INSTANCE.findall(note.spelling))
            if not self.unit.position(note.location).file.ours:
                diagnostic = self._place(error.spelling, note.location, notes)
                break
        else:
            file, offset = self.unit.position(error.location)
            line = file.data[file.line_starts[file.line_of(offset) - 1] :].partition(b"\n")[0].decode()
            names.update(_DECLARED.findall(line)[:1])
            message = f"a macro or declaration of this file breaks `{Path(file.name).name}`: {error.spelling}"
            diagnostic = Diagnostic("E0110", Span(self.unit.main.name), message, "include that header first")
        names.discard("operator")  # Lowering finds a failed one.
        names |= {f".{name}" for name in names}
        self.placeholders.append(Declaration(self.unit.main, 0, 0, [], names=names, faults=[diagnostic]))

    def _place(self, message: str, location: SourceLocation, notes: list[Any]) -> Diagnostic:
        position = self.unit.position(location)
        diagnostic = self._diagnostic(message, self.unit.written_position(location))
        self.errors.append(diagnostic)
        directive, declaration = _directive_at(position), self.outline.at(position)
        if directive and directive.name != "pragma":
            self._place_in_directive(position.file, directive, diagnostic)
        elif declaration is None:
            self.everywhere += [] if directive else [diagnostic]
        elif self._breaks_file(message, declaration):
            self.everywhere.append(diagnostic)
        elif requests := [found[1] for note in notes if (found := _REQUESTED_BY.fullmatch(note.spelling))]:
            self.of_instances.append(InstanceFault(declaration, requests[0], diagnostic))
        else:
            declaration.faults.append(diagnostic)
        return diagnostic

    def _breaks_file(self, message: str, declaration: Declaration) -> bool:
        """Whether an error casts doubt on every declaration, as a lost brace does on where each one ends."""
        if message.startswith("static assertion failed"):
            return declaration.tokens[0].text == "static_assert"
        if not message.startswith(("extraneous closing brace", "expected '}'", "expected unqualified-id")):
            return False
        texts = [token.text for file in self.preprocessed.files for token in self.preprocessed.code(file)]
        return texts.count("{") != texts.count("}")

    def _diagnostic(self, message: str, position: Position) -> Diagnostic:
        file, offset = position
        token = file.tokens_between(offset, offset + 1)
        span = file.span(min(offset, len(file.data.rstrip())), token[0].end if token else None)
        if limit := next((hint for start, hint in _LIMITS.items() if message.startswith(start)), None):
            return Diagnostic("E0104", span, message, limit)
        unknown = re.fullmatch(r"(?:use of undeclared identifier|unknown type name) '(\w+)'", message)
        if unknown and len(switches := self._hidden_macros.get(unknown[1], set())) == 1:
            (switch,) = switches
            diagnostic = Diagnostic("E0110", span, message, f"the source defines it only under `-D{switch}`")
            self.switches[diagnostic] = unknown[1], switch
            return diagnostic
        diagnostic = Diagnostic("E0110", span, message, self._hint(message))
        if unknown:
            self.lacking[diagnostic] = {unknown[1]}
        return diagnostic

    def _hint(self, message: str) -> str:
        if name := unknown_names.library_name(message):
            return unknown_names.hint(f"`{name}`")
        unknown = unknown_names.bare_name(message)
        missing = (header.name for header in self.preprocessed.missing.values())
        if header := unknown_names.declaring_header(unknown, missing):
            return unknown_names.hint(f"what `{header}` declares")
        if lost := self.preprocessed.missing_project_headers:
            return f"`{lost[0].name}` was not found; {_include_hint(lost[0].name)}"
        hint = "correct the source, or give the `-D` and `-I` settings that its build uses"
        if unknown and self._opened_libraries:
            return f"if it is from {self._opened_libraries}, transpile does not know it; otherwise {hint}"
        return hint

    @cached_property
    def _opened_libraries(self) -> str:
        files = (file for file in self.preprocessed.files if not file.ours)
        return " or ".join(f"`{name}`" for name in unknown_names.opened_namespaces(file.data for file in files))

    @cached_property
    def _hidden_macros(self) -> dict[str, set[str]]:
        """The macros defined in an `#ifdef` that was false, each with the names that those test."""
        hidden: dict[str, set[str]] = defaultdict(set)
        for conditional in self.preprocessed.conditionals:
            first, *others = conditional.branches
            tested = [token.text for token in first.operands if token.text not in ("defined", "(", ")")]
            if conditional.undefined and first.name != "ifndef" and len(tested) == 1:
                for directive in conditional.file.directives_between(
                    first.end, others[0].start if others else conditional.end
                ):
                    if directive.name == "define" and directive.operands:
                        hidden[directive.operands[0].text].add(tested[0])
        return hidden

    def _place_in_directive(self, file: SourceFile, directive: Directive, diagnostic: Diagnostic) -> None:
        if directive.name in (*OPENING, *BRANCHING) and not diagnostic.message.startswith("unterminated"):
            for conditional in self.preprocessed.conditionals:
                if conditional.file is file and directive in conditional.branches:
                    self._doubt(conditional, diagnostic)
                    return
        if directive.name == "error":
            around = [c for c in self.preprocessed.conditionals if c.file is file and c.start < directive.start < c.end]
            if any(conditional.undefined and conditional.missing for conditional in around):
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
    for error in unit.translation_unit.diagnostics:
        if error.severity >= _ERROR:
            file, offset = unit.position(error.location)
            return Diagnostic("E0110", file.span(offset), error.spelling)
    return None


def _include_hint(header: str) -> str:
    return f"add the folder that holds `{header}` with `-I`"


def _defines_device_function(declaration: Declaration) -> bool:
    words = {token.text for token in declaration.tokens}
    return "{" in words and not words.isdisjoint(DEVICE_WORDS)


def _directive_at(position: Position) -> Directive | None:
    return next(iter(position.file.directives_between(position.offset, position.offset + 1)), None)


def _walk(inclusion: Inclusion) -> Iterator[Inclusion]:
    yield inclusion
    for child in inclusion.children.values():
        yield from _walk(child)
