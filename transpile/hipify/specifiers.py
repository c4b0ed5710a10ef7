"""ROCm's clang takes `alignas` before `__shared__` and its kin, which are attributes there, but not after them."""

from functools import cache

from transpile.frontends.cuda.syntax import DEVICE_WORDS, Graph, Token, closing_index, tokens_of
from transpile.hipify.edits import Changes, code_tokens


def put_alignas_first(changes: Changes, graph: Graph) -> None:
    """Moves the specifiers, since what `alignas` holds may have edits of its own. A macro may stand for either."""
    file, tokens = changes.file, code_tokens(changes.file)

    @cache
    def meaning(name: str) -> set[str]:
        return graph.expanded(tokens_of(name))

    def is_specifier(token: Token, alignas: Token) -> bool:
        words = meaning(token.text)
        same_line = file.directives_between(token.start, token.end) == file.directives_between(
            alignas.start, alignas.end
        )
        return same_line and not words.isdisjoint(DEVICE_WORDS) and words.isdisjoint(("alignas", ";", "{"))

    for index, token in enumerate(tokens[:-1]):
        if token.kind == "name" and "alignas" in meaning(token.text):
            first, last = index, closing_index(tokens, index + 1) if tokens[index + 1].text == "(" else index
            while first and is_specifier(tokens[first - 1], token):
                first -= 1
            if first < index and last:
                changes.replace(tokens[first], token.text, token)
                changes.insert(tokens[last].end, "".join(f" {each.text}" for each in tokens[first:index]))
