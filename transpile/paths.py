"""Ways to name a file: to tell whether two are one, and to show it to the user."""

import os
from pathlib import Path


def absolute(path: Path | str) -> Path:
    """With `..` removed but links kept, so that a linked source stays where the user sees it."""
    return Path(os.path.normpath(Path(path).absolute()))


def real(path: Path | str) -> Path:
    """With links followed. Unlike `Path.resolve`, it does not raise on a loop of them."""
    return Path(os.path.realpath(path))


def same_file(first: Path | str, second: Path | str) -> bool:
    return real(first) == real(second)


def shortened(path: Path | str) -> Path:
    """As short as it can be from the current folder."""
    place = Path(path)
    return place.relative_to(Path.cwd()) if place.is_relative_to(Path.cwd()) else place


def relative_path(path: Path | str) -> str:
    """`shortened`, as reports write it on every system."""
    return shortened(path).as_posix()
