"""What `c_syntax` makes of a text, by way of the cache: loading pycparser takes longer than a port's rules do."""

from functools import cache as memoized

from transpile.core import cache
from transpile.rulebook.rule import Prototype, Term


@memoized
def expression(text: str) -> Term:
    def parse() -> Term:
        from transpile.rulebook.c_syntax import parse_expression

        return parse_expression(text)

    return cache.cached_object(_key("expression", text), parse)


@memoized
def prototype(text: str) -> Prototype:
    def parse() -> Prototype:
        from transpile.rulebook.c_syntax import parse_prototype

        return parse_prototype(text)

    return cache.cached_object(_key("prototype", text), parse)


def _key(kind: str, text: str) -> str:
    return cache.digest(f"parsed {kind}", cache.tool_stamp("transpile/rulebook", "transpile/ir"), text)
