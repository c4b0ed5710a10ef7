"""The functions that the user's rules add to CUDA's.

Where the source defines one, the reference runs that definition, so a check tests the rule against it. Elsewhere the
reference is given the rule's `portable` expression.
"""

import re
from collections.abc import Iterable, Iterator

from transpile import rulebook
from transpile.frontends.cuda.clang import Cursor
from transpile.options import Options
from transpile.rulebook import Rule

# A rule's `(int)bit_cast(x)`, as C++.
_BIT_CAST = """template <class From> struct __rule_bits {
    From value;
    template <class To> __device__ explicit operator To() const { To to; memcpy(&to, &value, sizeof to); return to; }
};
template <class From> __device__ __rule_bits<From> __rule_bit_cast(From value) { return {value}; }
"""
_HEADERS = {"half": "cuda_fp16.h", "bfloat": "cuda_bf16.h"}


def added_rules(options: Options, name: str) -> tuple[Rule, ...]:
    """The overloads of a function that only the user's rules know. Of two rules for one, the later counts."""
    rules = rulebook.load(options.rules).overloads(name) if options.rules else ()
    if any(rule.packaged for rule in rules):
        return ()
    return tuple({rule.prototype.signature: rule for rule in rules}.values())


def rule_definitions(options: Options, code: str, functions: Iterable[Cursor]) -> str:
    """The added functions that `code` uses, but for those that are defined among its `functions`."""
    if not options.rules:
        return ""
    defined = {cursor.spelling for cursor in functions if cursor.is_definition()}
    found: dict[str, tuple[Rule, ...]] = {}
    unread = [code]
    while unread:
        for name in sorted(set(re.findall(r"(?<![.\w])(\w+)\s*\(", unread.pop())) - defined - found.keys()):
            if rules := added_rules(options, name):
                found[name] = rules
                unread += map(_portable, rules)
    if not found:
        return ""
    overloads = [(name, rule) for name, rules in found.items() for rule in rules]
    heads = (f"__device__ inline {rule.named(name)};\n" for name, rule in overloads)
    text = "".join((_BIT_CAST, *heads, *(line for name, rule in overloads for line in _definition(name, rule))))
    headers = ["math.h", "string.h", *(header for word, header in _HEADERS.items() if word in text)]
    return "".join(f"#include <{header}>\n" for header in headers) + text


def _portable(rule: Rule) -> str:
    portable = rule.translations.get("portable")
    return portable.code if portable else ""


def _definition(name: str, rule: Rule) -> Iterator[str]:
    yield f'#line {max(rule.span.line, 1)} "rules"\n'
    if code := re.sub(r"\bbit_cast\b", "__rule_bit_cast", _portable(rule)):
        yield f"__device__ inline {rule.named(name)} {{ return ({rule.prototype.returns_spelling})({code}); }}\n"
    else:
        yield f"#error nothing says what {name} computes: define it in the source, or give its rule a portable field\n"
