"""The committed list of refused and inconclusive kernels that a team accepts for now."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from transpile.check.results import Result
from transpile.core.diagnostics import did_you_mean, reject
from transpile.core.frozen import frozen
from transpile.core.paths import absolute
from transpile.core.storage import read_toml, span_of_key
from transpile.core.target import SUFFIXES
from transpile.project.settings import find_settings, folders_above

NAME = "transpile-baseline.toml"
VERSION = 1
_ACCEPTABLE = ("refused", "inconclusive")

_Key = tuple[str, str, str]
"""The file of a kernel's definition, from the baseline's folder; the kernel; and the target."""


@frozen
class Baseline:
    path: Path
    entries: dict[_Key, str]

    def apply(self, result: Result) -> Result:
        accepted = result.verdict in _ACCEPTABLE and self.entries.get(self._key(result)) == result.verdict
        return replace(result, accepted=accepted)

    def accepts_refusal(self, file: str, kernel: str, target: str) -> bool:
        return self.entries.get((self._place(file), kernel, target)) == "refused"

    def outgrown(self, results: Iterable[Result]) -> list[Result]:
        """Those that are listed, but pass."""
        return [result for result in results if result.passed and self._key(result) in self.entries]

    def updated(self, results: Iterable[Result]) -> "Baseline":
        """Entries for what was not checked this time are kept, while their files last."""
        entries = {key: verdict for key, verdict in self.entries.items() if (self.path.parent / key[0]).exists()}
        for result in results:
            if result.verdict in _ACCEPTABLE:
                entries[self._key(result)] = result.verdict
            elif result.passed:
                entries.pop(self._key(result), None)
        return Baseline(self.path, entries)

    def text(self) -> str:
        import tomlkit

        document = tomlkit.document()
        document.add(
            tomlkit.comment("Kernels that `transpile check` lets pass unverified. Rewrite with --update-baseline.")
        )
        document["version"] = VERSION
        for (file, kernel, target), verdict in sorted(self.entries.items()):
            kernels = document.setdefault(file, tomlkit.table())
            kernels.setdefault(tomlkit.items.SingleKey(kernel, tomlkit.items.KeyType.Basic), tomlkit.inline_table())[
                target
            ] = verdict
        return tomlkit.dumps(document)

    def _key(self, result: Result) -> _Key:
        return self._place(result.span.file or result.path), result.kernel, result.target

    def _place(self, file: str | Path) -> str:
        return Path(os.path.relpath(absolute(file), absolute(self.path.parent))).as_posix()


def default_path(start: Path) -> Path:
    """The baseline nearest above a source, or else where a new one belongs."""
    folders = folders_above(start)
    repository = folders[-1] if (folders[-1] / ".git").exists() else folders[0]
    found = (folder / NAME for folder in folders if (folder / NAME).is_file())
    return next(found, None) or (find_settings(start).folder or repository) / NAME


def read_baseline(path: Path, *, must_exist: bool = False) -> Baseline:
    document = read_toml(path) if must_exist or path.exists() else {}
    if document.pop("version", VERSION) != VERSION:
        reject("E0903", span_of_key(path, "version"), "this baseline is for a newer transpile", "upgrade transpile")
    entries = {}
    for file, kernels in document.items():
        if not isinstance(kernels, dict) or not all(isinstance(verdicts, dict) for verdicts in kernels.values()):
            hint = 'under ["FILE"], each line is like: "KERNEL" = { metal = "refused" }'
            reject("E0903", span_of_key(path, file), f"`{file}` is not a table of kernels", hint)
        for kernel, verdicts in kernels.items():
            for target, verdict in verdicts.items():
                if target not in SUFFIXES:
                    hint = did_you_mean(target, list(SUFFIXES))
                    reject("E0903", span_of_key(path, target), f"there is no target `{target}`", hint)
                if verdict not in _ACCEPTABLE:
                    hint = "only `refused` and `inconclusive` can be accepted: a port that differs must be fixed"
                    reject("E0903", span_of_key(path, kernel), f"a baseline cannot list `{verdict}`", hint)
                entries[file, kernel, target] = verdict
    return Baseline(path, entries)
