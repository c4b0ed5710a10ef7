"""Turns any text into `//` lines that cannot end early or swallow the next line."""

import textwrap
import unicodedata

from transpile.backends.wrapping import WIDTH

# Controls, direction overrides, and the surrogates that stand for bytes that were not UTF-8.
_UNSAFE_CATEGORIES = frozenset({"Cc", "Cf", "Cs"})


def comment_lines(text: str) -> list[str]:
    """Plain words, or comments as they were written, with the blank lines between them."""
    text = text.strip("\n").expandtabs(4)
    return [_line(line) if line or not text.startswith("//") else "" for line in text.splitlines()]


def paragraph(text: str, indent: str = "", hang: str = "") -> list[str]:
    """Words of our own, filled to the page."""
    lines = textwrap.wrap(
        text, WIDTH - 3, initial_indent=indent, subsequent_indent=indent + hang, break_on_hyphens=False
    )
    return [comment for line in lines for comment in comment_lines(line)]


def _line(text: str) -> str:
    if not text.isprintable():
        text = "".join("?" if unicodedata.category(letter) in _UNSAFE_CATEGORIES else letter for letter in text)
    line = (text if text.startswith("//") else f"// {text}").rstrip()
    # A last backslash, or the trigraph for one, would make the next line part of the comment.
    return f"{line} //" if line.endswith(("\\", "??/")) else line
