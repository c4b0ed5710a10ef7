"""Finds functions that may end without their `return`. It reads tokens, as the parse drops statements with errors."""

from transpile.frontends.cuda.syntax import FUNCTIONS, Token, TypeKind, closing_index
from transpile.hipify.facts import ParsedFacts

_LEAVING = ("return", "throw", "exit", "abort")


def may_lack_a_return(facts: ParsedFacts) -> bool:
    """In host code too, which hipcc optimizes unasked."""
    seen = set()
    for function in facts.cursors.of(*FUNCTIONS):
        has_result = function.result_type.get_canonical().kind not in (TypeKind.VOID, TypeKind.INVALID, TypeKind.AUTO)
        if has_result and function.spelling != "main" and (extent := facts.unit.extent(function)) not in seen:
            seen.add(extent)
            file, start, end = extent
            directives = file.directives_between(start, end)
            tokens = [
                token
                for token in file.tokens_between(start, end)
                if token.kind != "comment"
                and not any(each.start <= token.start < each.end for each in directives)
                and not (directives and facts.is_skipped(file, token.start))
            ]
            if tokens and tokens[-1].text == "}" and _start_if_it_leaves(tokens, len(tokens) - 1) is None:
                return True
    return False


def _start_if_it_leaves(tokens: list[Token], last: int) -> int | None:
    """Where the simple statement or block that ends at `last` starts, if it is sure to leave the function."""
    if tokens[last].text == "}":
        return closing_index(tokens, last, -1) if _leaves(tokens, last - 1) else None
    index = last - 1
    while tokens[last].text == ";" and index > 0 and tokens[index].text not in (";", "{"):
        if tokens[index].text in _LEAVING:
            return index
        index = (closing_index(tokens, index, -1) or 0 if tokens[index].text in (")", "}") else index) - 1
    return None


def _leaves(tokens: list[Token], last: int) -> bool:
    """Whether the last statement of a block does. It may be a chain of `if` and `else`."""
    if not (start := _start_if_it_leaves(tokens, last)):
        return False
    while tokens[start - 1].text == "else":
        arm = _start_if_it_leaves(tokens, start - 2)
        condition = closing_index(tokens, arm - 1, -1) if arm and tokens[arm - 1].text == ")" else None
        if not condition:
            return False
        start = condition - 1 - (tokens[condition - 1].text == "constexpr")
    return tokens[start - 1].text in (";", "{", "}", ":")
