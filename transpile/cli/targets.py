"""The targets that a command works on."""

from transpile.core.diagnostics import NOWHERE, reject
from transpile.core.user_options import parse_targets
from transpile.options import TargetName
from transpile.project.settings import Settings


def choose_targets(
    to: list[str] | None, settings: Settings, default: tuple[TargetName, ...] = ()
) -> tuple[TargetName, ...]:
    targets = parse_targets(*to or ()) or settings.to or default
    if not targets:
        reject("E0002", NOWHERE, "no target was named", "add --to opencl, --to hip or --to metal")
    return targets
