"""Makes a port fail to build with another value of a macro, where it has written out a number that hangs on it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property

from transpile.frontends.cuda.syntax import Conditional, Cursor, CursorKind, SourceFile, libclang, tokens_of
from transpile.hipify.edits import Changes
from transpile.hipify.facts import ParsedFacts
from transpile.options import split_define

_CONDITIONALS = ("if", "ifdef", "ifndef", "elif")
_MESSAGE = "the port has written out a component that depends on {}: port again to change it"


class Settings:
    def __init__(self, changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
        self.changes, self.kernel_index, self.unit = changes, facts.kernel_index, facts.unit
        self.pinned: set[str] = set()
        self.barred: set[tuple[SourceFile, int, str]] = set()
        self._passes_differ = "__CUDA_ARCH__" in facts.words
        """Whether compiling for the host may take other branches, under the same settings."""

    def pin(self, value: Cursor) -> bool:
        """Asserts the settings that a value hangs on. False if one of them is not a number."""
        for source in self._sources(value):
            self._hold_conditionals(source)
            words = self.kernel_index.graph.expanded(self.unit.tokens(source))
            for name in sorted(words & self._settings.keys() - self.pinned):
                text = self._settings[name]
                declaration = self.kernel_index.outline.at(self.unit.position(source.location))
                if not (declaration and self._is_number(text)):
                    return False
                self.pinned.add(name)
                assertion = f'static_assert(({name}) == ({text}), "{_MESSAGE.format(name)}");'
                text = f"\n{on_device(assertion)}" if self._passes_differ else f" {assertion}"
                self.changes[declaration.file].insert(declaration.end, text)
        return True

    def _hold_conditionals(self, source: Cursor) -> None:
        file, start, end = self.unit.extent(source)
        for conditional in self.kernel_index.preprocessed.conditionals if file in self.changes else ():
            if conditional.file is not file or conditional.end <= start or conditional.start >= end:
                continue
            if conditional.start > start:
                self._bar_other_branches(conditional)
            elif source.kind.is_declaration() and len(conditional.branches) > 1:
                self._bar_other_definitions(conditional, source.spelling)

    def _bar_other_branches(self, conditional: Conditional) -> None:
        """Of a conditional within a definition. Taking no branch is one of them."""
        file, is_skipped = conditional.file, self.kernel_index.preprocessed.is_skipped
        others = [branch for branch in conditional.branches if is_skipped(file, branch.end)]
        for branch in others:
            self._bar(file, file.line_of(branch.end) + 1, "this conditional")
        if len(others) < len(conditional.branches) and conditional.branches[-1].name != "else":
            self._bar(file, file.line_of(conditional.end - 1), "this conditional", "#else\n")

    def _bar_other_definitions(self, conditional: Conditional, name: str) -> None:
        """Where a conditional chooses among definitions of a name, the others become errors."""
        file = conditional.file
        tokens = file.tokens_between(conditional.start, conditional.end)
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if token.text != name or not self.kernel_index.preprocessed.is_skipped(file, token.start):
                continue
            is_declared = (before.kind == "name" and after.text in ("{", "(", "[")) or after.text == "="
            if is_declared and not file.directives_between(token.start, token.end):
                self._bar(file, file.line_of(token.start), name)

    def _bar(self, file: SourceFile, line: int, what: str, opening: str = "") -> None:
        if (place := (file, line, opening)) not in self.barred:
            self.barred.add(place)
            error = f'#error "{_MESSAGE.format(what)}"'
            text = on_device(error) if self._passes_differ else f"{error}\n"
            self.changes[file].insert(file.line_starts[line - 1], opening + text)

    def _sources(self, value: Cursor) -> Iterator[Cursor]:
        """The value, and the user's definitions that it is made from."""
        pending, seen = [value], set()
        while pending:
            yield (source := pending.pop())
            for part in libclang.descendants(source):
                named = part.referenced if part.kind in (CursorKind.DECL_REF_EXPR, CursorKind.MEMBER_REF_EXPR) else None
                if named and (named := named.get_definition()) and named not in seen and not self.unit.is_ours(named):
                    seen.add(named)
                    pending.append(named)

    def _is_number(self, text: str) -> bool:
        words = self.kernel_index.graph.expanded(tokens_of(text))
        macros = {macro.name for macro in self.kernel_index.preprocessed.macros} | self._settings.keys()
        return bool(words) and not any(word.isidentifier() for word in words - macros - {"true", "false"})

    @cached_property
    def _settings(self) -> dict[str, str]:
        """The text of each macro that `-D` can change: one that is set so, is tested, or is defined in two branches."""
        directives = [directive for file in self.changes for directive in file.directives if directive.operands]
        tested = {token.text for each in directives if each.name in _CONDITIONALS for token in each.operands}
        written = Counter(each.operands[0].text for each in directives if each.name == "define")
        reached = Counter(macro.spelling for macro in self.unit.macro_definitions)
        found = dict(map(split_define, self.unit.options.defines))
        for macro in self.unit.macro_definitions:
            name, *body = (token for token in self.unit.tokens(macro) if token.kind != "comment")
            is_object = body and body[0].start > name.end
            if is_object and reached[name.text] == 1 and (name.text in tested or written[name.text] > 1):
                found[name.text] = " ".join(token.text for token in body)
        return found


def on_device(line: str) -> str:
    return f"#ifdef __HIP_DEVICE_COMPILE__\n{line}\n#endif\n"
