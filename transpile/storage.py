"""Our own files on disk: the packaged data, the cache folder, and writes that cannot be left half done."""

import os
import secrets
from pathlib import Path


def data_folder(name: str) -> Path:
    """The packaged `rules` or `templates` folder."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("TRANSPILE_CACHE") or platformdirs.user_cache_dir("transpile", appauthor=False))


def write_atomically(path: Path, data: bytes) -> None:
    """Leave `path` with all of the new contents or all of the old, whatever else is running."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
