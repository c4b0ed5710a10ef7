"""What each built-in becomes on each target, for `transpile rules` and the manual's support table."""

from collections.abc import Mapping
from pathlib import Path

from transpile import rulebook
from transpile.core.diagnostics import NOWHERE, did_you_mean, reject
from transpile.core.frozen import frozen
from transpile.core.storage import data_folder, read_toml
from transpile.core.target import SUFFIXES
from transpile.options import TargetName
from transpile.rulebook.describe import Description, describe


@frozen
class Overload:
    prototype: str
    group: str
    on: Mapping[TargetName, Description]


class Builtins:
    """The rulebook's rows, and the operations that passes port because they change the code around them."""

    def __init__(self, extra: tuple[Path, ...] = ()) -> None:
        self._book = rulebook.load(extra)
        rows = read_toml(data_folder("rules") / "execution.toml")["operation"]
        self._operations = {name: row for row in rows for name in row["names"]}

    def names(self) -> list[str]:
        return sorted({*self._book.names(), *self._operations})

    def groups(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name in self.names():
            groups.setdefault(self.overloads(name)[0].group, []).append(name)
        return dict(sorted(groups.items()))

    def overloads(self, name: str) -> list[Overload]:
        if row := self._operations.get(name):
            on = {target: Description(row.get("kind", "supplied"), row.get(target, name)) for target in SUFFIXES}
            return [Overload(name, "execution", on)]
        found = [
            Overload(str(rule.named(name)), Path(rule.span.file).stem, {t: describe(rule, t) for t in SUFFIXES})
            for rule in self._book.overloads(name)
            if not rule.internal
        ]
        return found or reject("E0002", NOWHERE, f"no rule covers `{name}`", did_you_mean(name, self.names()))
