"""The headers of support code that HIP ports share. One keeps what the ports of earlier runs need."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from transpile.core.cache import digest
from transpile.core.storage import read_bytes
from transpile.project.outcome import FileOutcome, Output
from transpile.project.stamp import stamp_at, stamped

if TYPE_CHECKING:
    from transpile.frontends.port import SupportHeader


def support_headers(outcomes: Sequence[FileOutcome], written: Container[Path]) -> Iterator[Output]:
    """For the folders of the ports that are `written`. One that no port needs any more has no data."""
    folders: dict[Path, dict[str, SupportHeader | None]] = defaultdict(dict)
    for target in (target for outcome in outcomes for target in outcome.targets):
        if target.target == "hip" and target.outputs and (port := target.outputs[0].path) in written:
            folders[port.parent][port.name] = target.support
    for folder, ports in folders.items():
        on_disk = {path.name for path in folder.glob("hip_compat*.h") if stamp_at(path)}
        for name in sorted(on_disk.union(each.name for each in ports.values() if each)):
            yield from _updated(folder / name, ports, is_on_disk=name in on_disk)


def _updated(path: Path, ports: "dict[str, SupportHeader | None]", *, is_on_disk: bool) -> Iterator[Output]:
    from transpile.hipify import header_text, needs_in

    earlier = needs_in(read_bytes(path).decode(errors="replace")) if is_on_disk else {}
    users = {port: header for port, header in ports.items() if header and header.name == path.name}
    if not users and earlier.keys().isdisjoint(ports):
        return
    needs = {port: words for port, words in earlier.items() if port not in ports and path.with_name(port).exists()}
    needs |= {port: header.needs for port, header in users.items()}
    code = next(iter(users.values())).code if len(needs) == len(users) == 1 else None
    text = header_text(needs, code) if needs else ""
    yield Output(path, stamped(text, digest(*sorted(needs))[:12]) if needs else b"")
