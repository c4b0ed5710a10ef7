"""CUDA's built-in functions as data: the rows of `rules/builtins/`, and of the user's own rule files."""

import pickle
from functools import lru_cache
from pathlib import Path

from transpile import cache
from transpile.diagnostics import Span, reject
from transpile.rulebook.book import Rulebook
from transpile.rulebook.rule import Accuracy, Param, Prototype, Rule, Translation
from transpile.storage import data_folder

__all__ = ["Accuracy", "Param", "Prototype", "Rule", "Rulebook", "Translation", "load"]


def load(extra: tuple[Path, ...] = ()) -> Rulebook:
    """Our rules, then those of the `extra` files, which take precedence."""
    return _with_user_rules(tuple((str(path), _read(path)) for path in extra)) if extra else _packaged()


@lru_cache(maxsize=1)
def _packaged() -> Rulebook:
    """Parsing every prototype takes longer than most ports do, so the result is kept in the cache."""
    paths = sorted((data_folder("rules") / "builtins").glob("*.toml"))
    texts = {f"rules/builtins/{path.name}": _read(path) for path in paths}
    code = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    code.append(Path(__file__).parents[1].joinpath("ir", "types.py").read_bytes())

    def parse() -> bytes:
        from transpile.rulebook.rows import read_rules

        return pickle.dumps([rule for file, text in texts.items() for rule in read_rules(file, text)])

    return Rulebook(pickle.loads(cache.cached(cache.digest("rulebook", *code, *texts, *texts.values()), parse)))


@lru_cache(maxsize=8)
def _with_user_rules(files: tuple[tuple[str, str], ...]) -> Rulebook:
    from transpile.rulebook.rows import read_rules

    rules = [rule for file, text in files for rule in read_rules(file, text)]
    book = Rulebook([*_packaged().rules, *rules])
    return book


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        reject("E0310", Span(str(path)), f"cannot read this rule file: {error.strerror}")
    except UnicodeDecodeError:
        reject("E0310", Span(str(path)), "this rule file is not UTF-8", "save it as UTF-8, which TOML requires")
