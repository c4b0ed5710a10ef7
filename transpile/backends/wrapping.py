"""Breaks long lines.

Printed code carries marks. A group lies between `OPEN` and `CLOSE`, and `SPACE` is a space at which its group may
break. A group stays on one line if it fits, and else is filled like a paragraph whose margin is where it began.
A `RELUCTANT` space, as after `=`, breaks only if the rest then fits on one line or would else start far to the right.
"""

import re
from dataclasses import dataclass, field

WIDTH = 120
INDENT = "    "
OPEN, CLOSE, SPACE, RELUCTANT = "\x01", "\x02", "\x03", "\x04"

_MARKS = re.compile(f"([{OPEN}{CLOSE}{SPACE}{RELUCTANT}])")
_FLAT = str.maketrans({OPEN: None, CLOSE: None, SPACE: " ", RELUCTANT: " "})
_STARTS_LIST = re.compile(r"([\w)>]\(|\{)$")
_LAST_MARGIN, _STUB = 64, 8


def group(text: str) -> str:
    return f"{OPEN}{text}{CLOSE}"


def listed(items: list[str]) -> str:
    return group(f",{SPACE}".join(items))


def flat(text: str) -> str:
    return text.translate(_FLAT)


@dataclass(slots=True)
class _Run:
    """The text and inner groups between two of a group's spaces."""

    parts: list["str | list[_Run]"] = field(default_factory=list)
    width: int = 0
    reluctant: bool = False


def wrap(text: str, indent: str = "") -> list[str]:
    if len(plain := indent + flat(text)) <= WIDTH:
        return [plain]
    lines = [indent]
    _fill(_parse(text), lines, len(indent + INDENT), 0)
    return lines


def _width(part: str | list[_Run]) -> int:
    return len(part) if isinstance(part, str) else sum(run.width + 1 for run in part) - 1


def _parse(text: str) -> list[_Run]:
    groups = [[_Run()]]
    for token in _MARKS.split(text):
        if token == OPEN:
            groups.append([_Run()])
        elif token in (SPACE, RELUCTANT):
            groups[-1].append(_Run(reluctant=token == RELUCTANT))
        elif token:
            part = groups.pop() if token == CLOSE else token
            groups[-1][-1].parts.append(part)
            groups[-1][-1].width += _width(part)
    return groups[0]


def _fill(runs: list[_Run], lines: list[str], margin: int, after: int) -> None:
    """`after` is the width of the text that must follow on the last line."""
    broke = False
    for position, run in enumerate(runs):
        tail = after if position == len(runs) - 1 else 0
        if position:
            too_long = len(lines[-1]) + 1 + run.width + tail > WIDTH
            helps = not run.reluctant or margin + run.width + tail <= WIDTH or len(lines[-1]) > _LAST_MARGIN // 2
            # `x *` would stand alone on its line, and what follows would be broken all the same.
            helps = helps and (len(lines[-1]) - margin > _STUB or margin + run.width + tail <= WIDTH or broke)
            if (too_long or (broke and not run.reluctant)) and helps and len(lines[-1]) >= margin:
                lines.append(" " * margin)
            else:
                lines[-1] += " "
        first_line = len(lines)
        for index, part in enumerate(run.parts):
            if isinstance(part, str):
                lines[-1] += part
            else:
                following = run.parts[index + 1 : index + 2]
                rest = sum(map(_width, following)) + (tail if index + 2 >= len(run.parts) else 0)
                cramped = len(lines[-1]) > _LAST_MARGIN and len(lines[-1]) + _width(part) + rest > WIDTH
                if cramped and _STARTS_LIST.search(lines[-1][-2:]):
                    lines.append(" " * min(margin + len(INDENT), _LAST_MARGIN - 2 * len(INDENT)))
                column = len(lines[-1])
                _fill(part, lines, column if column <= _LAST_MARGIN else min(margin + len(INDENT), _LAST_MARGIN), rest)
        broke = len(lines) > first_line
