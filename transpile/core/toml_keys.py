"""Checks the keys of a TOML table and the types of their values, for settings, launch files and rules alike."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from transpile.core.diagnostics import did_you_mean

Schema = Mapping[str, tuple[Any, ...]]
"""The types that each key's value may have."""

STRINGS = list[str]
_NAMES = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "a string",
    list: "a list",
    STRINGS: "a list of strings",
    dict: "a table",
}


def check_keys(table: Mapping[str, Any], schema: Schema, reject_key: Callable[[str, str, str], NoReturn]) -> None:
    """Calls `reject_key` with the first faulty key, a message and a hint."""
    for key, value in table.items():
        if key not in schema:
            reject_key(key, f"there is no key `{key}` here", did_you_mean(key, list(schema)))
        kinds = schema[key]
        is_strings = isinstance(value, list) and all(isinstance(item, str) for item in value)
        if type(value) not in kinds and not (is_strings and STRINGS in kinds):
            names = (_NAMES[kind] for kind in kinds if kind is not int or float not in kinds)
            reject_key(key, f"`{key}` must be {' or '.join(names)}", "")
