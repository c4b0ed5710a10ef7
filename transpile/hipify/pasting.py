"""Ports the CUDA names that macros paste together, such as `cuda##call`.

Such a name is nowhere in the text to be edited. The preprocessor scans what it has pasted again, so the port defines
the name as a macro for its translation.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from transpile.frontends.cuda.syntax import Directive, SourceFile, Token, closing_index
from transpile.hipify import tables
from transpile.hipify.builtins import Builtins
from transpile.hipify.edits import Changes, macro_parts
from transpile.hipify.facts import Facts, ParsedFacts
from transpile.hipify.spelling import respell


def pasted_names(changes: Mapping[SourceFile, Changes], facts: ParsedFacts, builtins: Builtins) -> dict[str, str]:
    """The translation of each CUDA name that may be pasted. One that has none is a gap in the macro that pastes it."""
    translations: dict[str, str] = {}
    if "##" not in facts.words:
        return translations
    known = "\n".join((*tables.load().renamed, *tables.load().missing_names(), *builtins.names()))
    for file, change in changes.items():
        for macro in (each for each in file.directives if each.name == "define"):
            if facts.is_skipped(file, macro.start) or not (chains := list(_chains(macro))):
                continue
            arguments = "|".join(map(re.escape, sorted(_arguments(changes, facts, macro.operands[0].text))))
            parameters = {"__VA_ARGS__", *macro_parts(macro.operands)[0]}
            for chain in chains:
                parts = (f"(?:{arguments})?" if each.text in parameters else re.escape(each.text) for each in chain)
                for name in re.findall(f"^{''.join(parts)}$", known, re.MULTILINE):
                    if name not in arguments.split("|") and not facts.owns(name):
                        translations.update(_translated(name, builtins, change, chain[0]))
    return translations


def _translated(name: str, builtins: Builtins, change: Changes, place: Token) -> dict[str, str]:
    call = Changes(SourceFile("", f"{name}(".encode()))
    respell(call, Facts(), builtins)
    for gap in call.gaps:
        found = gap.diagnostic
        change.gap(place, found.code, found.message, found.hint, device_only=gap.device_only)
    change.words |= call.words
    return {name: call.edits[0].text} if call.edits else {}


def _chains(macro: Directive) -> Iterator[list[Token]]:
    """Each run of names and numbers that `##` joins."""
    chains: list[list[Token]] = []
    for before, token in pairwise(macro.operands):
        if before.text == "##" and chains:
            chains[-1].append(token)
        elif token.text != "##":
            chains.append([token])
    return (chain for chain in chains if len(chain) > 1 and all(each.kind in ("name", "number") for each in chain))


def _arguments(changes: Mapping[SourceFile, Changes], facts: ParsedFacts, macro: str) -> set[str]:
    """The words that may be passed to a macro, directly or through the macros that use it."""
    index = facts.kernel_index
    callers = {macro}
    while more := {m.name for m in index.preprocessed.macros if any(t.text in callers for t in m.body)} - callers:
        callers |= more
    passed: list[Token] = []
    for file in changes:
        for position, token in enumerate(file.tokens[:-1]):
            if token.text in callers and file.tokens[position + 1].text == "(":
                passed += file.tokens[position + 2 : closing_index(file.tokens, position + 1) or 0]
    return {word for word in index.graph.expanded(passed) if word.replace("_", "").isalnum()}
