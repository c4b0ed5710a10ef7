"""The HIP ports of the user's headers, which the ports of a folder share as long as they need the same text."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from transpile.core.cache import digest
from transpile.core.storage import read_bytes
from transpile.project.outcome import FileOutcome, Output, TargetOutcome
from transpile.project.stamp import plain, stamp_at, stamped


def sharing_headers(outcomes: Sequence[FileOutcome]) -> list[FileOutcome]:
    """A port whose headers would replace what another port needs keeps copies of its own, and has no `sharing`."""
    ports = {each.outputs[0].path for outcome in outcomes for each in outcome.targets if each.outputs}
    claimed: dict[Path, str] = {}

    def chosen(target: TargetOutcome) -> TargetOutcome:
        if not target.sharing:
            return target
        outputs, texts = target.sharing
        paths = {outputs[0].path.with_name(name): text for name, text in texts.items()}
        if all(claimed.get(path, text) == text and _is_free(path, text, ports) for path, text in paths.items()):
            claimed.update(paths)
            return replace(target, outputs=outputs)
        return replace(target, sharing=None)

    return [replace(outcome, targets=tuple(map(chosen, outcome.targets))) for outcome in outcomes]


def ported_headers(outcomes: Sequence[FileOutcome], written: Container[Path]) -> Iterator[Output]:
    """For the folders of the ports that are `written`. One that no port needs any more has no data."""
    folders: dict[Path, dict[str, dict[str, str]]] = defaultdict(dict)
    for target in (target for outcome in outcomes for target in outcome.targets):
        if target.target == "hip" and target.outputs and (port := target.outputs[0].path) in written:
            folders[port.parent][port.name] = target.sharing[1] if target.sharing else {}
    for folder, ports in folders.items():
        texts = {name: text for each in ports.values() for name, text in each.items()}
        for path in sorted({*folder.glob("*.hip.h"), *(folder / name for name in texts)}):
            earlier = users_of(path)
            users = (earlier - ports.keys()) | {port for port, each in ports.items() if path.name in each}
            if path.name in texts:
                yield Output(path, _stamped(texts[path.name], users))
            elif earlier and not users:
                yield Output(path, b"")


def users_of(path: Path) -> set[str]:
    """The ports on disk that a header says need it."""
    if not path.name.endswith(".hip.h") or not stamp_at(path):
        return set()
    from transpile.hipify import needs_in

    return {port for port in needs_in(read_bytes(path).decode(errors="replace")) if path.with_name(port).exists()}


def _is_free(path: Path, text: str, ports: Container[Path]) -> bool:
    """One that a person has edited counts as free, so that they are told of it."""
    if not (stamp := stamp_at(path)):
        return not path.exists()
    users = users_of(path)
    is_same = plain(read_bytes(path)) == plain(_stamped(text, users))
    others = (path.with_name(port) for port in users)
    return is_same or stamp.edited or all(port in ports and not _is_edited(port) for port in others)


def _is_edited(port: Path) -> bool:
    """Such a port stays as it is, and goes on needing the header that it had."""
    return not (stamp := stamp_at(port)) or stamp.edited


def _stamped(text: str, users: set[str]) -> bytes:
    from transpile.hipify import with_needs

    return stamped(with_needs(text, dict.fromkeys(users, frozenset())), digest(text)[:12])
