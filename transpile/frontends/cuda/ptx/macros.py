"""Expands the macros that put the text of an `asm` statement together, so that it can be read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from transpile.core.reachability import closure
from transpile.core.splicing import Edit, spliced
from transpile.frontends.cuda.clang.text import Directive, SourceFile, Token, closing_index, tokens_of
from transpile.frontends.cuda.clang.unit import Input
from transpile.frontends.cuda.index.preprocessor import Preprocessed
from transpile.frontends.cuda.ptx.statements import Statement, macro_definitions, statements_in

_MAX_WORDS = 100_000
_REST = (["(", "..."], [",", "..."])
Words = list[tuple[str, bool]]
"""Each token's text, and whether a space comes before it."""


def expanded(preprocessed: Preprocessed) -> Input | None:
    """The input to parse instead. Each such use, or statement, becomes its expansion, on as many lines."""
    unread = [each for file in preprocessed.files for each in statements_in(preprocessed, file) if each.text is None]
    if not unread:
        return None
    expander = _Expander(macro_definitions(preprocessed))
    builders = expander.leading_to({each.macro.operands[0].text for each in unread if each.macro})
    edits = {file: list(_edits(preprocessed, file, unread, builders, expander)) for file in preprocessed.files}
    if not any(edits.values()):
        return None
    given = preprocessed.unit.input
    texts = dict(given.overlay) | {file.name: spliced(file.data, found) for file, found in edits.items() if found}
    return replace(given, text=texts.pop(preprocessed.unit.main.name, given.text), overlay=tuple(texts.items()))


def _edits(
    preprocessed: Preprocessed, file: SourceFile, unread: list[Statement], builders: set[str], expander: "_Expander"
) -> Iterator[Edit]:
    lengths = {each.start: len(each.tokens) for each in unread if each.file is file and not each.macro}
    tokens, index = preprocessed.code(file), 0
    while index < len(tokens):
        end = index + lengths.get(tokens[index].start, 0)
        if tokens[index].text in builders:
            takes_arguments = expander.macros[tokens[index].text].parameters is not None
            is_call = takes_arguments and index + 1 < len(tokens) and tokens[index + 1].text == "("
            end = (closing_index(tokens, index + 1) or index if is_call else index) + 1
        if end > index and not file.directives_between(start := tokens[index].start, stop := tokens[end - 1].end):
            text = "".join(" " * spaced + word for word, spaced in expander.expand(_words(tokens[index:end])))
            yield Edit(start, stop, text.lstrip() + "\n" * file.data.count(b"\n", start, stop))
        index = max(end, index + 1)


def _words(tokens: Sequence[Token]) -> Words:
    return [(token.text, not at or token.start != tokens[at - 1].end) for at, token in enumerate(tokens)]


class _Macro:
    def __init__(self, definition: Directive) -> None:
        name, *body = definition.operands
        self.parameters: list[str] | None = None
        if body and body[0].text == "(" and body[0].start == name.end and (closing := closing_index(body, 0)):
            self.parameters = [token.text for token in body[1:closing] if token.kind == "name"]
            self.parameters += ["__VA_ARGS__"] if [each.text for each in body[closing - 2 : closing]] in _REST else []
            body = body[closing + 1 :]
        self.body = _words(body)


class _Expander:
    """A macro with several meanings is left as it stands, and then its statement stays unread."""

    def __init__(self, definitions: list[Directive]) -> None:
        meanings: dict[str, dict[tuple[str, ...], Directive]] = defaultdict(dict)
        for each in definitions:
            meanings[each.operands[0].text][tuple(token.text for token in each.operands)] = each
        self.macros = {name: _Macro(*found.values()) for name, found in meanings.items() if len(found) == 1}
        self.budget = _MAX_WORDS

    def leading_to(self, names: set[str]) -> set[str]:
        users: dict[str, set[str]] = defaultdict(set)
        for name, macro in self.macros.items():
            for word, _ in macro.body:
                users[word].add(name)
        return set(closure(names & self.macros.keys(), users))

    def expand(self, words: Words, active: frozenset[str] = frozenset()) -> Words:
        if not active:
            self.budget = _MAX_WORDS
        done: Words = []
        index = 0
        while index < len(words):
            name, spaced = words[index]
            macro = self.macros.get(name) if name not in active and self.budget > 0 else None
            arguments, end = _arguments(words, index + 1, macro.parameters) if macro else (None, 0)
            if macro and arguments is not None:
                body = self.expand(self._substituted(macro, arguments, active | {""}), active | {name})
                self.budget -= len(body) + 1
                done += [(word, has_space if at else spaced) for at, (word, has_space) in enumerate(body)]
                index = end
            else:
                done.append(words[index])
                index += 1
        return done

    def _substituted(self, macro: _Macro, arguments: dict[str, Words], active: frozenset[str]) -> Words:
        made: Words = []
        texts = ["", *(word for word, _ in macro.body), ""]
        for (word, spaced), before, after in zip(macro.body, texts, texts[2:], strict=False):
            if word == "##" or (word == "#" and after in arguments):
                continue
            part = arguments.get(word, [(word, spaced)])
            if word in arguments and before == "#":
                text = "".join(" " * has_space + each for each, has_space in part).lstrip()
                part, spaced = [('"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"', True)], True
            elif word in arguments and "##" not in (before, after):
                part = self.expand(part, active)
            if before == "##" and made and part:
                left, spaced = made.pop()
                part = [*_words(tokens_of(left + part[0][0])), *part[1:]]
            elif before == "##" and word == "__VA_ARGS__" and made[-1:] and made[-1][0] == ",":
                made.pop()
            made += [(each, has_space if at else spaced) for at, (each, has_space) in enumerate(part)]
            made += [("", spaced)] if after == "##" and not part else []
        return [each for each in made if each[0]]


def _arguments(words: Words, opening: int, parameters: list[str] | None) -> tuple[dict[str, Words] | None, int]:
    """Those of a use, and where it ends. There are none if it is not a whole call."""
    if parameters is None:
        return {}, opening
    found: list[Words] = [[]]
    depth = 0
    for index in range(opening, len(words) if words[opening:][:1] and words[opening][0] == "(" else 0):
        word = words[index][0]
        depth += (word == "(") - (word == ")")
        if not depth:
            return dict(zip(parameters, [*found, *[[]] * len(parameters)], strict=False)), index + 1
        if word == "," and depth == 1 and len(found) < len(parameters):
            found.append([])
        elif index > opening:
            found[-1].append(words[index])
    return None, opening
