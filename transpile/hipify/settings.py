"""Makes a port fail to build with another value of a macro, where it has written out a number that hangs on it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property

from clang.cindex import Cursor, CursorKind

from transpile.frontends.cuda import libclang
from transpile.frontends.cuda.text import SourceFile, tokens_of
from transpile.frontends.cuda.unit import Position
from transpile.hipify.edits import Changes
from transpile.hipify.facts import ParsedFacts

_CONDITIONALS = ("if", "ifdef", "ifndef", "elif")
_MESSAGE = "the port has written out a component that depends on {}: port again to change it"


class Settings:
    def __init__(self, changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
        self.changes, self.survey, self.unit = changes, facts.survey, facts.unit
        self.pinned: set[str] = set()
        self.barred: set[Position] = set()

    def pin(self, value: Cursor) -> bool:
        """Asserts the settings that a value hangs on. False if one of them is not a number."""
        for source in self._sources(value):
            if source.kind == CursorKind.VAR_DECL:
                self._bar_other_branches(source)
            words = self.survey.graph.expanded(self.unit.tokens(source))
            for name in sorted(words & self._settings.keys() - self.pinned):
                text = self._settings[name]
                declaration = self.survey.outline.at(self.unit.position(source.location))
                if not (declaration and self._is_number(text)):
                    return False
                self.pinned.add(name)
                assertion = f' static_assert(({name}) == ({text}), "{_MESSAGE.format(name)}");'
                self.changes[declaration.file].insert(declaration.end, assertion)
        return True

    def _bar_other_branches(self, variable: Cursor) -> None:
        """Where a conditional chooses among definitions of a variable, the others become errors."""
        file, offset = self.unit.position(variable.location)
        for skipped in (each for each in self.unit.skipped if each.file is file and file in self.changes):
            # With the directive at the near end, which is `#else` or `#elif` if both are branches of one conditional.
            between = (skipped.end - 1, offset) if skipped.end <= offset else (offset, skipped.start + 1)
            names = [
                each.name
                for each in file.directives_between(*between)
                if each.name in (*_CONDITIONALS, "else", "endif")
            ]
            if names not in (["else"], ["elif"]):
                continue
            tokens = file.tokens_between(skipped.start, skipped.end)
            for before, name, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
                line = Position(file, file.line_starts[file.line_of(name.start) - 1])
                is_declared = (
                    before.kind == "name" and name.text == variable.spelling and after.text in ("=", "{", "(", "[")
                )
                if is_declared and line not in self.barred and not file.directives_between(name.start, name.end):
                    self.barred.add(line)
                    self.changes[file].insert(line.offset, f'#error "{_MESSAGE.format(name.text)}"\n')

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
        words = self.survey.graph.expanded(tokens_of(text))
        macros = {macro.name for macro in self.survey.preprocessed.macros} | self._settings.keys()
        return bool(words) and not any(word.isidentifier() for word in words - macros - {"true", "false"})

    @cached_property
    def _settings(self) -> dict[str, str]:
        """The text of each macro that `-D` can change: one that is set so, is tested, or is defined in two branches."""
        directives = [directive for file in self.changes for directive in file.directives if directive.operands]
        tested = {token.text for each in directives if each.name in _CONDITIONALS for token in each.operands}
        written = Counter(each.operands[0].text for each in directives if each.name == "define")
        reached = Counter(macro.spelling for macro in self.unit.macro_definitions)
        pairs = (define.partition("=") for define in self.unit.options.defines)
        found = {name: value if equals else "1" for name, equals, value in pairs}
        for macro in self.unit.macro_definitions:
            name, *body = (token for token in self.unit.tokens(macro) if token.kind != "comment")
            is_object = body and body[0].start > name.end
            if is_object and reached[name.text] == 1 and (name.text in tested or written[name.text] > 1):
                found[name.text] = " ".join(token.text for token in body)
        return found
