"""CUDA's built-in functions as data: the rows of `rules/builtins/`, and of the user's own rule files."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from transpile import ir
from transpile.core import cache
from transpile.core.storage import data_folder, read_text
from transpile.rulebook.book import NVRTC, Rulebook
from transpile.rulebook.rule import Accuracy, Param, Prototype, Rule, Translation

__all__ = ["NVRTC", "Accuracy", "Param", "Prototype", "Rule", "Rulebook", "Translation", "load"]


def load(extra: tuple[Path, ...] = ()) -> Rulebook:
    """Our rules, then those of the `extra` files, which take precedence."""
    return _with_user_rules(tuple((path, read_text(path)) for path in extra)) if extra else _packaged()


@lru_cache(maxsize=1)
def _packaged() -> Rulebook:
    """Parsing every prototype takes longer than most ports do, so the result is kept in the cache."""
    paths = sorted((data_folder("rules") / "builtins").glob("*.toml"))
    sources = [*paths, *sorted(Path(__file__).parent.glob("*.py")), Path(ir.types.__file__)]
    key = cache.digest("rulebook", __file__, *(path.read_bytes() for path in sources))

    def parse() -> Rulebook:
        from transpile.rulebook.rows import read_rules

        return Rulebook(replace(rule, packaged=True) for path in paths for rule in read_rules(path))

    return cache.cached_object(key, parse)


@lru_cache(maxsize=8)
def _with_user_rules(files: tuple[tuple[Path, str], ...]) -> Rulebook:
    """The texts are only the key, so that a file is read again once it changes."""
    from transpile.rulebook.checks import check_rule
    from transpile.rulebook.rows import read_rules

    rules = [rule for path, _ in files for rule in read_rules(path)]
    book = Rulebook([*_packaged().rules, *rules])
    for rule in rules:
        check_rule(book, rule)
    return book
