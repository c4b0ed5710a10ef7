"""Paths: telling whether two name one file, showing them to the user, and listing a project's."""

import os
from collections.abc import Iterator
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


def project_files(root: Path) -> Iterator[tuple[str, str]]:
    """The folder and name of each file that a search of a project can find, in a fixed order."""
    for folder, subfolders, names in os.walk(root):
        is_environment = "pyvenv.cfg" in names or "conda-meta" in subfolders
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(".") and not is_environment)
        for name in sorted(names):
            yield folder, name


def is_build_file(name: str) -> bool:
    """Whether a file of this name may hold a compiler's flags."""
    is_named = name in ("CMakeLists.txt", "meson.build", "setup.py") or name.endswith((".mk", ".cmake"))
    return is_named or name.startswith(("Makefile", "makefile", "GNUmakefile"))


def learned_path(script: Path) -> Path:
    """Where `transpile run --learn` saves a script's kernels. It is hidden from packages that list their files."""
    return script.parent / ".learned" / f"{script.stem}.json"


def launch_path(source: Path) -> Path:
    """`kernel.launch.toml`, or `kernel.cuh.launch.toml` where `kernel.cu` has the first claim to that name."""
    if source.suffix != ".cu" and source.with_suffix(".cu").exists():
        return source.with_name(f"{source.name}.launch.toml")
    return source.with_suffix(".launch.toml")
