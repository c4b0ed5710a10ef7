"""Finds the mistakes in a rule's expressions before any kernel uses it."""

import re
from collections.abc import Iterator

from transpile import ir, support
from transpile.diagnostics import reject
from transpile.options import SUFFIXES
from transpile.rulebook.book import Rulebook
from transpile.rulebook.c_syntax import RuleSyntaxError
from transpile.rulebook.expressions import Code, meaning
from transpile.rulebook.rule import Rule


def check_rule(book: Rulebook, rule: Rule) -> None:
    name = rule.prototype.name
    if not rule.translations:
        reject("E0310", rule.span, f"the rule for `{name}` has no meaning", "give it `portable`, or one for a target")
    args = tuple(ir.Local(param.name, param.type) for param in rule.prototype.params)
    for field, code in _expressions(rule):
        try:
            meaning(book, rule, code, args)
        except RuleSyntaxError as error:
            reject("E0310", rule.span, f"cannot use `{field}` of the rule for `{name}`: {error}")
    for target in SUFFIXES:
        if (own := rule.translations.get(target)) and own.support and not support.exists(own.support, target):
            reject("E0310", rule.span, f"there is no support template `{own.support}` for {target}")
    if not re.fullmatch(r"[\w.$]*", rule.ptx, re.ASCII):
        reject("E0310", rule.span, "`ptx` must be the name of one instruction, such as `brev.b32`")


def _expressions(rule: Rule) -> Iterator[tuple[str, Code]]:
    for column, translation in rule.translations.items():
        if translation.code:
            yield column, Code(translation.code, native=column != "portable")
    if rule.fast:
        yield "fast", Code(rule.fast)
