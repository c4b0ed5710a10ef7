"""What the preprocessor did with the user's files: what it entered, left out, defined and could not find."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from transpile.core.diagnostics import Span
from transpile.frontends.cuda.clang import headers, libclang, unread_macros
from transpile.frontends.cuda.clang.text import Directive, SourceFile, Token, closing_index, split_at
from transpile.frontends.cuda.clang.unit import Position, Unit, macro_definitions

OPENING = ("if", "ifdef", "ifndef")
BRANCHING = ("elif", "elifdef", "elifndef", "else")
_HEADER_NAME = re.compile(r'["<]([\w./+-]{1,200})[">]')
_NOT_A_SETTING = re.compile(
    r"defined|true|false|and|or|not|NDEBUG|MACOSX|_?WIN(32|64)|_(MSC|M)_\w+|_OPENMP|__(has|cpp)_\w+"
    r"|__(APPLE|MACH|ANDROID|QNX|CYGWIN|MINGW|FreeBSD|i386|arm|ARM|aarch64|powerpc|SSE|AVX|clang|INTEL|PGI)\w*"
    r"|__(CUDACC|CUDA_ARCH|CUDA_NO|NVCOMPILER|HIP|OPENCL|DEVICE_EMULATION)\w*"
)


@dataclass(eq=False, slots=True)
class Inclusion:
    """One reading of a file."""

    file: SourceFile
    children: dict[int, "Inclusion"] = field(default_factory=dict)
    """By the offset of the directive. Those of `-include` are negative; the appendix lies beyond the end."""


class MissingHeader(NamedTuple):
    name: str
    span: Span


class Doubt(NamedTuple):
    """Why nvcc may take another branch of a conditional."""

    token: Token
    macro: str
    """It is the token, or in what the token expands to."""
    header: str = ""
    """The one that may define the macro. With none, the compilers' own macros differ, or the build may give it."""
    is_stand_in: bool = False


class Macro(NamedTuple):
    name: str
    body: list[Token]
    """Without its parameters."""
    file: SourceFile
    start: int


@dataclass(eq=False, slots=True)
class Conditional:
    """From an `#if` to its `#endif`."""

    file: SourceFile
    branches: list[Directive]
    end: int
    undefined: Token | None = None
    """The first name in an evaluated condition that is, or expands to, something that nothing had defined."""
    doubt: Doubt | None = None

    @property
    def start(self) -> int:
        return self.branches[0].start


class Preprocessed:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.root, self.entries = _inclusion_tree(unit)
        self.files = tuple(self.entries)
        self.skipped = _skipped_every_time(unit, self.entries)
        self.missing: dict[Position, MissingHeader] = {}
        self.stand_ins: dict[Position, str] = {}
        """Each `#include` of a header of ours, with that header's name."""
        self.system: dict[Position, str] = {}
        """Each `#include` of the C or C++ library, but for the few C headers that are ours."""
        self.included_ours: dict[Position, str] = {}
        """Each `#include` of either kind, with the name as it is written."""
        for inclusion in unit.inclusions:
            position, included = unit.position(inclusion.location), unit.included_file(inclusion)
            if included is None:
                self.missing[position] = MissingHeader(inclusion.spelling, unit.span(inclusion))
            elif included.ours:
                self.included_ours[position] = inclusion.spelling
                name = headers.aliases().get(inclusion.spelling, inclusion.spelling)
                is_system = headers.is_system(included.name) or headers.is_cpp_header(name)
                (self.system if is_system else self.stand_ins)[position] = name
        self.macros: list[Macro] = []
        self.conditionals: list[Conditional] = []
        self._defined: dict[str, Macro] = {}
        self.undefined: set[str] = set()
        """The names that conditionals tested and that nothing had defined."""
        self._unread: dict[str, bool] = {}
        """The headers so far that are missing, or that are stand-ins, which is what the value tells."""
        self._undone = set(unit.options.undefines)
        self._followed: set[SourceFile] = set()
        settings = "".join(f"#define {name} {value}\n" for name, value in macro_definitions(unit.input))
        self._follow(Inclusion(SourceFile("", settings.encode())))
        self._follow(self.root)

    @cached_property
    def missing_project_headers(self) -> list[MissingHeader]:
        return [header for header in self.missing.values() if not headers.is_system_header(header.name)]

    def header_names(self) -> set[tuple[SourceFile, str]]:
        """Each header that was asked for, by `#include` or `__has_include`, with the file that asked."""
        names = {(self.unit.position(each.location).file, each.spelling) for each in self.unit.inclusions}
        asking = [file for file in self.files if b"__has_include" in file.data]
        # Its operand may come from a macro, so every directive counts.
        texts = (file.text(d.start, d.end) for file in asking for d in file.directives)
        found = {name for text in (*texts, *self.unit.options.defines) for name in _HEADER_NAME.findall(text)}
        return names | {(file, name) for file in asking for name in found}

    def is_skipped(self, file: SourceFile, offset: int) -> bool:
        """Whether conditionals left this place out. The directive that begins a gap is not in it."""
        ranges = self.skipped.get(file, [])
        index = bisect_right(ranges, (offset, 0)) - 1
        return index >= 0 and offset < ranges[index][1]

    def code(self, file: SourceFile) -> list[Token]:
        """The tokens that reached the parser, before macros were expanded."""
        return tokens_outside(file, 0, len(file.data), self.skipped.get(file, []))

    def _follow(self, inclusion: Inclusion) -> None:
        """Go through the directives in the order in which the preprocessor met them."""
        file = inclusion.file
        if file in self._followed:
            return
        self._followed.add(file)
        for child in (child for offset, child in inclusion.children.items() if offset < 0):
            self._follow(child)
        conditionals = {conditional.start: conditional for conditional in _conditionals(file)}
        for directive in file.directives:
            if self.is_skipped(file, directive.start):
                continue
            position = Position(file, directive.start)
            if header := self.missing.get(position):
                self._unread.setdefault(header.name, False)
                self._undone = set(self.unit.options.undefines)
            elif position in self.included_ours:
                self._unread.setdefault(self.included_ours[position], True)
            elif directive.start in inclusion.children:
                self._follow(inclusion.children[directive.start])
            elif directive.start in conditionals:
                self._evaluate(conditionals[directive.start])
            elif directive.name == "define" and directive.operands:
                self.macros.append(macro := _macro(file, directive))
                self._defined[macro.name] = macro
            elif directive.name == "undef" and directive.operands:
                self._defined.pop(directive.operands[0].text, None)
                self._undone.add(directive.operands[0].text)
        for child in inclusion.children.values():
            self._follow(child)

    def _evaluate(self, conditional: Conditional) -> None:
        self.conditionals.append(conditional)
        if _is_include_guard(conditional):
            return
        for branch in conditional.branches:
            doubts = dict(self._doubts_in(conditional, branch))
            if doubts and self._truth(branch.operands, doubts, conditional.file) is None:
                conditional.doubt = conditional.doubt or next(iter(doubts.values()))
            if not self.is_skipped(conditional.file, branch.end + 1):
                return

    def _doubts_in(self, conditional: Conditional, branch: Directive) -> Iterator[tuple[Token, Doubt]]:
        for index, token in enumerate(branch.operands):
            before = [earlier.text for earlier in branch.operands[max(index - 2, 0) : index]]
            only_tested = branch.name.endswith("def") or before[-1:] == ["defined"] or before == ["defined", "("]
            if token.text == "__has_include":
                found = list(self._ask_for_header(conditional.file, branch.operands[index + 1 :]))
            elif token.kind == "name" and not _is_in_query(branch.operands, index):
                found = list(self._test(conditional, token, expand=not only_tested))
            else:
                continue
            yield from ((token, doubt) for doubt in found[:1])

    def _truth(self, operands: Sequence[Token], doubts: Collection[Token], file: SourceFile) -> bool | None:
        """Of a condition that is settled by `defined` on macros in no doubt, as `defined(HIP) && VERSION > 5` is."""
        names = self._expansion(token.text for token in operands)
        bodies = (part.text for name in names if name in self._defined for part in self._defined[name].body)
        if not {"||", "?"}.isdisjoint(bodies) or len(split_at(list(operands), "?", ",")) > 1:
            return None
        for operator, deciding in (("||", True), ("&&", False)):
            if len(parts := split_at(list(operands), operator)) > 1:
                truths = {self._truth(part, doubts, file) for part in parts}
                return deciding if deciding in truths else None if None in truths else not deciding
        match [token.text for token in operands]:
            case ["(", *_] if closing_index(operands, 0) == len(operands) - 1:
                return self._truth(operands[1:-1], doubts, file)
            case ["!", *_]:
                return None if (truth := self._truth(operands[1:], doubts, file)) is None else not truth
            case ["defined", name] | ["defined", "(", name, ")"]:
                token = next(token for token in operands[1:] if token.text == name)
                is_defined = name in self._defined or Position(file, token.start) in self.unit.macro_uses
                return None if token in doubts else is_defined
        return None

    def _expansion(self, written: Iterable[str]) -> list[str]:
        """These names, and all that the user's macros may turn them into."""
        names = list(written)
        for name in (name for name in names if name in self._defined):
            names += sorted({part.text for part in self._defined[name].body if part.kind == "name"}.difference(names))
        return names

    def _test(self, conditional: Conditional, token: Token, *, expand: bool) -> Iterator[Doubt]:
        for name in self._expansion([token.text]) if expand else [token.text]:
            if name in self._defined:
                continue
            if self._is_predefined(name, Position(conditional.file, token.start) if name == token.text else None):
                yield from [Doubt(token, name)] if unread_macros.nvcc_defines_otherwise(name) else ()
            else:
                self.undefined.add(name)
                conditional.undefined = conditional.undefined or (token if _may_be_setting(name) else None)
                yield from filter(None, [self._doubt(token, name)])

    def _is_predefined(self, name: str, written: Position | None) -> bool:
        """Clang shows a macro's use only where the text names it."""
        if written:
            return written in self.unit.macro_uses
        return unread_macros.nvcc_defines_otherwise(name) or name in unread_macros.defined_by_stand_ins()

    def _doubt(self, token: Token, name: str) -> Doubt | None:
        """Of a name that nothing has defined."""
        if name in self._undone:
            return None
        if unread_macros.only_nvcc_defines(name) or name in self.unit.options.undecided:
            return Doubt(token, name)
        doubts = [
            Doubt(token, name, header, is_stand_in)
            for header, is_stand_in in (self._unread.items() if _may_be_setting(name) else ())
            if (unread_macros.stand_in_lacks if is_stand_in else unread_macros.missing_may_define)(header, name)
        ]
        return max(doubts, key=lambda doubt: unread_macros.is_named_after(doubt.header, name), default=None)

    def _ask_for_header(self, file: SourceFile, operands: Sequence[Token]) -> Iterator[Doubt]:
        """`operands` follow a `__has_include`."""
        if operands[:1] and (close := closing_index(operands, 0)):
            name = "".join(token.text for token in operands[1:close])[1:-1]
            folders = (Path(file.name).parent, *self.unit.options.includes, *self.unit.input.folders)
            if unread_macros.may_be_installed(name) and not any((folder / name).exists() for folder in folders):
                yield Doubt(operands[1], "__has_include", name)


def tokens_outside(file: SourceFile, start: int, end: int, gaps: list[tuple[int, int]]) -> list[Token]:
    """The tokens of a range that are in no comment, directive or gap."""
    found: list[Token] = []
    for gap_start, gap_end in sorted(
        [*gaps, *((d.start, d.end) for d in file.directives_between(start, end)), (end, end)]
    ):
        found += (token for token in file.tokens_between(start, min(gap_start, end)) if token.kind != "comment")
        start = max(start, gap_end)
    return found


def _may_be_setting(name: str) -> bool:
    """Whether a project's header might define this. The rest describe the compiler or the platform."""
    return not _NOT_A_SETTING.fullmatch(name)


def _is_in_query(operands: Sequence[Token], index: int) -> bool:
    """Whether a name is an operand of `__has_include`, `__has_builtin` or their like, and so no macro."""
    opening = next((at for at in range(index, 0, -1) if operands[at].text in ("(", ")")), 0)
    return bool(opening) and operands[opening].text == "(" and operands[opening - 1].text.startswith("__has_")


def _macro(file: SourceFile, directive: Directive) -> Macro:
    name, *body = directive.operands
    if body and body[0].text == "(" and body[0].start == name.end and (close := closing_index(body, 0)):
        parameters = {token.text for token in body[:close] if token.kind == "name"}
        body = [token for token in body[close + 1 :] if token.text not in parameters]
    return Macro(name.text, body, file, directive.start)


def _conditionals(file: SourceFile) -> Iterator[Conditional]:
    open_: list[Conditional] = []
    for directive in file.directives:
        if directive.name in OPENING:
            open_.append(Conditional(file, [directive], len(file.data)))
            yield open_[-1]
        elif directive.name in BRANCHING and open_:
            open_[-1].branches.append(directive)
        elif directive.name == "endif" and open_:
            open_.pop().end = directive.end


def _is_include_guard(conditional: Conditional) -> bool:
    directives = list(islice((directive for directive in conditional.file.directives if directive.name != "pragma"), 3))
    if len(directives) < 3 or conditional.branches != directives[:1] or directives[1].name != "define":
        return False
    tested = [token.text for token in directives[0].operands if token.text not in "()"]
    guard = [token.text for token in directives[1].operands[:1]]
    is_negative = tested == (guard if directives[0].name == "ifndef" else ["!", "defined", *guard])
    is_whole_file = not tokens_outside(conditional.file, conditional.end, len(conditional.file.data), [])
    has_code = directives[2].end != conditional.end or tokens_outside(conditional.file, 0, conditional.end, [])
    return is_negative and is_whole_file and bool(has_code)


def _inclusion_tree(unit: Unit) -> tuple[Inclusion, Counter[SourceFile]]:
    """The main file's inclusion, and how often each of the user's files was entered."""
    root, entries = Inclusion(unit.main), Counter([unit.main])
    stack = [root]
    for handle, _, location in libclang.inclusions(unit.translation_unit):
        (includer, offset), file = unit.position(location), unit.file(handle)
        if includer is unit.settings:
            includer, offset = unit.main, offset - len(includer.data) - 1
        if includer.ours or file.ours:
            continue
        if 0 <= offset < len(includer.data):
            offset = next((directive.start for directive in includer.directives_between(offset, offset + 1)), offset)
        while len(stack) > 1 and (stack[-1].file is not includer or offset in stack[-1].children):
            stack.pop()
        stack[-1].children[offset] = Inclusion(file)
        stack.append(stack[-1].children[offset])
        entries[file] += 1
    return root, entries


def _skipped_every_time(unit: Unit, entries: Counter[SourceFile]) -> dict[SourceFile, list[tuple[int, int]]]:
    """For each file, the ranges that none of its readings saw."""
    edges: dict[SourceFile, list[tuple[int, int]]] = defaultdict(list)
    for file, start, end in unit.skipped:
        edges[file] += [(start, 1), (min(end, len(file.data)), -1)]
    skipped: dict[SourceFile, list[tuple[int, int]]] = {file: [] for file in edges}
    for file, changes in edges.items():
        count = 0
        for (offset, change), (following, _) in pairwise(sorted(changes)):
            count += change
            if count >= entries[file] and offset < following:
                skipped[file].append((offset, following))
    return skipped
