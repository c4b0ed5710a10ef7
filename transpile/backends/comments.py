"""Turns any text into `//` lines that cannot end early or swallow the next line."""

import textwrap
import unicodedata

from transpile.backends.wrapping import WIDTH

# Controls, direction overrides, and the surrogates that stand for bytes that were not UTF-8.
_UNSAFE_CATEGORIES = frozenset({"Cc", "Cf", "Cs"})


def comment_lines(text: str) -> list[str]:
    return [_line(line) for line in text.expandtabs(4).splitlines()]


def paragraph(text: str, indent: str = "", hang: str = "") -> list[str]:
    """Words of our own, filled to the page."""
    lines = textwrap.wrap(
        text, WIDTH - 3, initial_indent=indent, subsequent_indent=indent + hang, break_on_hyphens=False
    )
    return [comment for line in lines for comment in comment_lines(line)]


def _line(text: str) -> str:
    if not text.isprintable():
        text = "".join("?" if unicodedata.category(letter) in _UNSAFE_CATEGORIES else letter for letter in text)
    line = f"//{'' if text.startswith('//') else ' '}{text}".rstrip()
    # A last backslash, or the trigraph for one, would make the next line part of the comment.
    return f"{line} //" if line.endswith(("\\", "??/")) else line
