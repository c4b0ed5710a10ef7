"""Divides the text of the support code, so that as little as possible of it stands before the user's code."""

import re
from collections.abc import Iterable, Iterator

_NAME = re.compile(r"[A-Za-z_]\w*")
_COMMENT = re.compile(r"//.*")
_FUNCTION = re.compile(
    r"(?:^//.*\n)*(?P<head>(?:^template .*\n)?^(?:static|int|bool|tp_warp) [^;{}=#]*?(?P<name>\w+)\([^;{}#]*\))"
    r"(?: \{.*\}.*|\n\{\n(?:.*\n)*?\})$\n?",
    re.MULTILINE,
)
_CONDITIONAL = re.compile(r"^#(?:if|elif|else|endif).*\n?", re.MULTILINE)
_EMPTY_CONDITIONAL = re.compile(r"^#if.*\n(?:#el.*\n)*#endif.*\n", re.MULTILINE)
_PLAIN_CONDITIONAL = re.compile(r"(?P<condition>#ifdef .*\n)(?P<inner>(?:(?!#if|#el).*\n)*)#endif\n")
_DEFINED = re.compile(r"^#(?:define|undef) (\w+)|^\} (\w+);|^(?:enum class|struct) (\w+)", re.MULTILINE)


def divide_support(support: str, code: str, macros: set[str]) -> tuple[str, str, str]:
    """What must precede `code`, the prototypes that it needs, and what can follow it.

    `macros` are those that stand between the first and the last.
    """
    needed, needed_early = _names(code), set[str]()
    prototypes: list[str] = []
    before: list[str] = []
    after: list[str] = []
    for item in reversed(_gathered(_items(support))):
        rest = _COMMENT.sub("", _CONDITIONAL.sub("", _FUNCTION.sub("", item))).strip()
        defined = {name for names in _DEFINED.findall(rest) for name in names if name}
        functions = {found["name"] for found in _FUNCTION.finditer(item)}
        if macros & _names(item) or (rest and (not defined or "#pragma" in rest or (defined | functions) & needed)):
            before.append(item + "\n")
        else:
            after.append(item + "\n")
            if not functions & needed:
                continue
            declared = _prototypes(item, needed)
            needed |= _names(declared)
            if not functions & needed_early:
                prototypes.append(declared)
                continue
            before.append(declared + "\n")
        needed_early |= _names(before[-1])
        needed |= needed_early
    return "".join(reversed(before)).strip(), "".join(reversed(prototypes)).strip(), "".join(reversed(after)).strip()


def _gathered(items: Iterable[str]) -> list[str]:
    """Those under one condition share it, if they need nothing else of ours."""
    gathered: list[str] = []
    positions: dict[str, int] = {}
    for item in items:
        block = _PLAIN_CONDITIONAL.fullmatch(item)
        own = {found["name"] for found in _FUNCTION.finditer(item)}
        if not block or any(name.lower().startswith("tp_") for name in _names(item) - own):
            gathered.append(item)
        elif (position := positions.setdefault(block["condition"], len(gathered))) < len(gathered):
            gathered[position] = gathered[position].removesuffix("#endif\n") + block["inner"] + "#endif\n"
        else:
            gathered.append(item)
    return gathered


def _names(text: str) -> set[str]:
    return set(_NAME.findall(_COMMENT.sub("", text)))


def _items(support: str) -> Iterator[str]:
    """The paragraphs, but that a function or a conditional is never divided."""
    item, depth = "", 0
    for line in (*support.splitlines(), ""):
        if line or depth:
            item += line + "\n"
            code = _COMMENT.sub("", line)
            depth += line.startswith("#if") - line.startswith("#endif") + (code == "{") - (code == "}")
        elif item:
            yield item
            item = ""


def _prototypes(item: str, wanted: set[str]) -> str:
    text = _FUNCTION.sub(lambda found: f"{found['head']};\n" if found["name"] in wanted else "", item)
    text = "".join(line + "\n" for line in text.splitlines() if line and not line.startswith("//"))
    while _EMPTY_CONDITIONAL.search(text):
        text = _EMPTY_CONDITIONAL.sub("", text)
    return text
