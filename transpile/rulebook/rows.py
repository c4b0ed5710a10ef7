"""Turns the rows of a TOML file into rules, and says what is wrong with one that is malformed."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from string import Template
from typing import Any, get_args

from transpile import ir
from transpile.core.diagnostics import Span, did_you_mean, reject
from transpile.core.storage import read_toml, table_lines
from transpile.core.toml_keys import Schema, check_keys
from transpile.options import TargetName
from transpile.rulebook.c_syntax import parse_prototype, parse_type
from transpile.rulebook.rule import Accuracy, Rule, RuleSyntaxError, Translation

Table = Mapping[str, Any]

_COLUMNS = ("portable", *(target for target in get_args(TargetName) if target != "cuda"))
_FILE: Schema = {"rule": (list,), "sets": (dict,), "defaults": (dict,)}
_TRANSLATION: Schema = {
    "code": (str,),
    "support": (str,),
    "spaces": (list,),
    "unused": (bool,),
    "refuse": (str,),
    "hint": (str,),
}
_ROW: Schema = {
    **dict.fromkeys(("cuda", "fast", "ptx", "lanes", "header", "nvrtc_returns"), (str,)),
    **dict.fromkeys(_COLUMNS, (str, dict)),
    **dict.fromkeys(("promotes", "internal", "declared", "converts"), (bool,)),
    **dict.fromkeys(("also", "domain"), (list,)),
    **dict.fromkeys(("ulps", "absolute"), (int, float, dict)),
    "ptx_arch": (int, str),
    "each": (dict,),
}
_SPACES = {space.value: space for space in ir.Space if space is not ir.Space.GENERIC}


def read_rules(path: Path) -> list[Rule]:
    file, document = str(path), read_toml(path)
    _check(document, _FILE, Span(file))
    starts = table_lines(path, "rule")
    rules = []
    for row, start in zip(document.get("rule", ()), itertools.chain(starts, itertools.repeat(0)), strict=False):
        span = Span(file, start, 1, len("[[rule]]"))
        row = {**document.get("defaults", {}), **_check(row, _ROW, span)}
        _check(row, _ROW, span)
        for values in _combinations(row.get("each", {}), document.get("sets", {}), span):
            rules.append(_rule(_substitute(row, values), values.get("T", ""), span))
    return rules


def _check(table: Any, schema: Schema, span: Span) -> Table:
    if not isinstance(table, dict):
        reject("E0310", span, "a rule must be a table", "start each with `[[rule]]`")
    check_keys(table, schema, lambda _, message, hint: reject("E0310", span, message, hint))
    return table


def _combinations(each: Table, sets: Table, span: Span) -> Iterator[dict[str, str]]:
    """Every way to choose one item from each list. An item that is a table gives values to its own keys."""
    axes = []
    for key, items in each.items():
        listed = sets.get(items) if isinstance(items, str) else items
        if not isinstance(listed, list):
            reject("E0310", span, f"`each.{key}` must be a list, or the name of one under `[sets]`")
        axes.append([item if isinstance(item, dict) else {key: item} for item in listed])
    for chosen in itertools.product(*axes):
        yield {key: str(value) for item in chosen for key, value in item.items()}


def _substitute(value: Any, values: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return Template(value).safe_substitute(values)
    if isinstance(value, dict):
        return {key: _substitute(item, values) for key, item in value.items()}
    return [_substitute(item, values) for item in value] if isinstance(value, list) else value


def _rule(row: Table, type_name: str, span: Span) -> Rule:
    if "cuda" not in row:
        reject("E0310", span, "this rule has no prototype", 'add one, as in `cuda = "float twice(float x)"`')
    try:
        prototype = parse_prototype(row["cuda"])
        lanes = parse_type(row["lanes"]) if "lanes" in row else None
    except RuleSyntaxError as error:
        reject("E0310", span, f"cannot read `{row['cuda']}`: {error}", "write it as in `float twice(float x)`")
    aliases = row.get("also", ())
    if not all(isinstance(name, str) and name.isidentifier() for name in aliases):
        reject("E0310", span, "`also` must be a list of function names")
    if lanes is not None and not isinstance(lanes, ir.Vector):
        reject("E0310", span, "`lanes` must be a vector type")
    try:
        accuracy, ptx_arch = _accuracy(row, type_name), int(row.get("ptx_arch", 0))
    except (KeyError, TypeError, ValueError):
        reject("E0310", span, "`ulps`, `absolute` and `ptx_arch` must each give a number, and `domain` two")
    return Rule(
        prototype,
        {column: _translation(row[column], span) for column in _COLUMNS if column in row},
        span,
        aliases=tuple(name for name in aliases if name != prototype.name),
        fast=row.get("fast", ""),
        ptx=row.get("ptx", ""),
        ptx_arch=ptx_arch,
        lanes=lanes,
        accuracy=accuracy,
        header=row.get("header", ""),
        promotes=row.get("promotes", False),
        internal=row.get("internal", False),
        declared=row.get("declared", True),
        converts=row.get("converts", False),
        nvrtc_returns=row.get("nvrtc_returns", ""),
    )


def _translation(value: str | Table, span: Span) -> Translation:
    fields = dict(_check({"code": value} if isinstance(value, str) else value, _TRANSLATION, span))
    if bool(fields.get("code")) == bool(fields.get("refuse")):
        reject("E0310", span, "a target needs either `code` or `refuse`", 'as in `metal = { refuse = "the reason" }`')
    spaces = [str(name) for name in fields.pop("spaces", ())]
    for name in spaces:
        if name not in _SPACES:
            reject("E0310", span, f"there is no memory space `{name}`", did_you_mean(name, list(_SPACES)))
    return Translation(**fields, spaces=tuple(_SPACES[name] for name in spaces))


def _accuracy(row: Table, type_name: str) -> Accuracy | None:
    def bound(key: str) -> float:
        value = row.get(key, 0)
        return float(value[type_name] if isinstance(value, dict) else value)

    if "ulps" not in row and "absolute" not in row:
        return None
    if "domain" not in row:
        return Accuracy(bound("ulps"), bound("absolute"))
    low, high = row["domain"]
    return Accuracy(bound("ulps"), bound("absolute"), (float(low), float(high)))
