"""`transpile selftest`."""

import platform
from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from transpile import __version__
from transpile.cli.common import To
from transpile.cli.terminal import printable, progress, say
from transpile.core.diagnostics import NOWHERE, did_you_mean, reject
from transpile.core.target import USUAL_TARGETS
from transpile.core.user_options import parse_targets

if TYPE_CHECKING:
    from transpile.check.selftest import Outcome
    from transpile.runtimes.base import Device


def selftest(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[CASE]...", help="Groups or cases to run; all by default.")
    ] = None,
    to: To = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this device; see `transpile doctor`.")
    ] = None,
    jobs: Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="Cases at once; one for each core.")] = None,
) -> None:
    """Run kernels and programs that were recorded on an NVIDIA GPU on your devices, and print a report to share."""
    from transpile.check.selftest import Run, recorded_cases, recorded_programs, run_all
    from transpile.runtimes import list_devices

    cases = [*recorded_cases(), *recorded_programs()]
    known = sorted({name for case in cases for name in (case.name, case.parent.name)})
    for name in set(names or ()) - set(known):
        reject("E0002", NOWHERE, f"there is no case or group `{name}`", did_you_mean(name, known))
    cases = [case for case in cases if not names or {case.name, case.parent.name} & set(names)]

    found = [each for target in parse_targets(*to or ()) or USUAL_TARGETS for each in list_devices(target)]
    if device:
        devices = [each for each in found if each.name == device]
    else:
        devices = [each for each in found if each.kind != "emulator"] or [e for e in found if e.name == "emulator"]
    if not devices:
        hint = did_you_mean(device or "", [each.name for each in found])
        reject("E0807", NOWHERE, f"there is no working device named `{device}`", hint)

    runs = [Run(case, each.language, each.name) for each in devices for case in cases]
    outcomes = []
    with progress(len(runs), "Testing") as advance:
        for outcome in run_all(runs, jobs):
            outcomes.append(outcome)
            advance()
    _report(devices, outcomes)
    if any(outcome.kind in ("wrong", "failed") for outcome in outcomes):
        raise typer.Exit(1)


def _report(devices: "list[Device]", outcomes: "list[Outcome]") -> None:
    """Markdown, for an issue."""
    say(f"transpile {__version__}, Python {platform.python_version()}, {platform.platform()}\n")
    say("| Target | Device | Passed | Refused | Wrong | Failed |\n|---|---|---|---|---|---|")
    for device in devices:
        counts = Counter(o.kind for o in outcomes if (o.run.target, o.run.device) == (device.language, device.name))
        cells = (device.language, f"{device.name}: {printable(device.description)}".replace("|", "/"))
        numbers = (counts["passed"], counts["refused"], counts["wrong"], counts["failed"])
        say(f"| {' | '.join(map(str, (*cells, *numbers)))} |")
    for outcome in sorted(outcomes, key=lambda outcome: (outcome.run.target, outcome.run.device, outcome.run.name)):
        if outcome.kind in ("wrong", "failed"):
            say(f"\n{outcome.kind}: `{outcome.run.name}` for {outcome.run.target} on {outcome.run.device}\n")
            say("\n".join(f"    {line}" for line in printable(outcome.detail).splitlines()[:12]))
