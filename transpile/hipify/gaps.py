"""Sets aside the code that HIP has no equal for, so that the rest of its file still compiles.

A function keeps its signature, and traps. Any other declaration goes under `#if 0`, and so in turn does what uses it.
The original text stays in both cases, for whoever ports it by hand.
"""

from collections import defaultdict
from collections.abc import Mapping

from transpile.core.diagnostics import Diagnostic
from transpile.frontends.cuda.syntax import (
    DEVICE_WORDS,
    Declaration,
    KernelIndex,
    Position,
    SourceFile,
    closing_index,
    head_of,
)
from transpile.hipify.edits import Changes, Gap


def set_aside(changes: Mapping[SourceFile, Changes], kernel_index: KernelIndex) -> dict[Declaration, list[Diagnostic]]:
    """Edits the declarations that have gaps, and returns the reasons for each. Each file gets its own as notes."""
    finder = _Finder(changes, kernel_index)
    finder.run()
    for declaration, reasons in finder.reasons.items():
        change = changes[declaration.file]
        change.notes += reasons
        opening = f"#if 0  // Not ported: {reasons[0].message}."
        if declaration in finder.removed:
            change.insert_line(declaration.start, opening)
            change.insert_line(declaration.end, "#endif")
        else:
            change.insert_line(_body_start(declaration), opening)
            change.insert_line(declaration.tokens[-1].start, "#endif\n    __builtin_trap();")
    return finder.reasons


class _Finder:
    def __init__(self, changes: Mapping[SourceFile, Changes], kernel_index: KernelIndex) -> None:
        self.changes, self.kernel_index = changes, kernel_index
        self.reasons: dict[Declaration, list[Diagnostic]] = defaultdict(list)
        self.removed: set[Declaration] = set()
        self._lost_names: list[tuple[str, Gap]] = []
        """Macros that hold a gap, and the names of removed declarations."""

    def run(self) -> None:
        for file, change in self.changes.items():
            for gap in change.gaps:
                if not self.kernel_index.preprocessed.is_skipped(file, gap.offset):
                    self._locate(change, gap)
        if self._lost_names:
            self._spread()

    def _locate(self, change: Changes, gap: Gap) -> None:
        directive = next(iter(change.file.directives_between(gap.offset, gap.offset + 1)), None)
        if directive is None:
            if declaration := self.kernel_index.outline.at(Position(change.file, gap.offset)):
                self._add(declaration, gap)
        elif directive.name == "define":
            self._lost_names.append((directive.operands[0].text, gap))
        elif directive.name == "include":
            change.notes.append(gap.diagnostic)

    def _spread(self) -> None:
        users: dict[str, list[tuple[Declaration, int]]] = defaultdict(list)
        macro_users: dict[str, set[str]] = defaultdict(set)
        for declaration in self.kernel_index.outline:
            for token in declaration.tokens:
                users[token.text].append((declaration, token.start))
        for macro in self.kernel_index.preprocessed.macros:
            for token in macro.body:
                macro_users[token.text].add(macro.name)
        seen = set()
        for name, gap in self._lost_names:
            if (name, gap.device_only) not in seen:
                seen.add((name, gap.device_only))
                self._lost_names += [(macro, gap) for macro in sorted(macro_users[name])]
                for declaration, offset in users[name]:
                    self._add(declaration, gap._replace(offset=offset))

    def _add(self, declaration: Declaration, gap: Gap) -> None:
        if gap.device_only and DEVICE_WORDS.isdisjoint(self.kernel_index.graph.expanded(head_of(declaration))):
            return
        if gap.diagnostic not in self.reasons[declaration]:
            self.reasons[declaration].append(gap.diagnostic)
        if gap.offset < _body_start(declaration) and declaration not in self.removed:
            self.removed.add(declaration)
            self._lost_names += [(name, gap._replace(device_only=False)) for name in sorted(declaration.names)]


def _body_start(declaration: Declaration) -> int:
    """Just inside a function's braces. For anything else, its end."""
    tokens = declaration.tokens
    is_function = declaration.is_function or (not declaration.cursors and not declaration.members)
    opening = closing_index(tokens, len(tokens) - 1, -1) if is_function and tokens[-1].text == "}" else None
    return tokens[opening].end if opening else declaration.end
