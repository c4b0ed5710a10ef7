"""Finds the mistakes in a rule's expressions before any kernel uses it."""

from collections.abc import Callable, Iterator
from functools import partial

from transpile import ir
from transpile.core import support_code
from transpile.core.diagnostics import reject
from transpile.core.target import SUFFIXES
from transpile.rulebook.book import Rulebook
from transpile.rulebook.expressions import Code, meaning
from transpile.rulebook.ptx import instruction
from transpile.rulebook.rule import Rule, RuleSyntaxError


def check_rule(book: Rulebook, rule: Rule) -> None:
    name = rule.prototype.name
    if not rule.translations:
        reject("E0310", rule.span, f"the rule for `{name}` has no meaning", "give it `portable`, or one for a target")
    args = tuple(ir.Local(param.name, param.type) for param in rule.prototype.params)
    for field, read in _readers(book, rule):
        try:
            read(args)
        except RuleSyntaxError as error:
            reject("E0310", rule.span, f"cannot use `{field}` of the rule for `{name}`: {error}")
    for target in SUFFIXES:
        if (own := rule.translations.get(target)) and own.support and not support_code.exists(own.support, target):
            reject("E0310", rule.span, f"there is no support template `{own.support}` for {target}")


def _readers(book: Rulebook, rule: Rule) -> Iterator[tuple[str, Callable[[tuple[ir.Expr, ...]], ir.Expr]]]:
    """Each field that holds code, and what turns it into IR."""
    for column, translation in rule.translations.items():
        if translation.code:
            yield column, partial(meaning, book, rule, Code(translation.code, native=column != "portable"))
    if rule.fast:
        yield "fast", partial(meaning, book, rule, Code(rule.fast))
    if rule.ptx:
        yield "ptx", partial(instruction, rule)
