"""What `transpile port` prints: messages, the files that change, and totals."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from transpile.cli.terminal import counted, paint, print_diagnostics, printable, say, shown
from transpile.core.diagnostics import Diagnostic
from transpile.options import TargetName
from transpile.project import writing
from transpile.project.outcome import FileOutcome
from transpile.project.tally import Tally

_CAUSES_SHOWN = 12
_FAILURES_SHOWN = 5
_MESSAGES_SHOWN = 50
_ALIKE_SHOWN = 3
_PLACES_SHOWN = 20


def print_messages(diagnostics: Sequence[Diagnostic], *, verbose: bool, each_cause: bool = False) -> None:
    """A cause that shows in many places is told once. For a large tree, a few of each code are enough to go on with."""
    alike: dict[tuple[str, str], list[Diagnostic]] = defaultdict(list)
    for diagnostic in diagnostics:
        alike[diagnostic.code, diagnostic.message].append(diagnostic)
    seen: Counter[str] = Counter()
    hidden = 0
    for diagnostic in diagnostics:
        first, *others = alike[diagnostic.code, diagnostic.message]
        is_common = len(others) >= _ALIKE_SHOWN and not verbose
        if is_common and diagnostic is not first:
            continue
        seen[diagnostic.code] += 1
        if not (verbose or each_cause) and len(alike) > _MESSAGES_SHOWN and seen[diagnostic.code] > _ALIKE_SHOWN:
            hidden += 1 + len(others) * is_common
            continue
        print_diagnostics([diagnostic])
        if is_common:
            places = list(dict.fromkeys(f"{shown(each.span.file)}:{each.span.line}" for each in others))
            say(f"{'':5} = also at {', '.join(places[:_PLACES_SHOWN])}", err=True)
            hidden += len(places[_PLACES_SHOWN:])
    if hidden:
        say(f"{counted(hidden, 'more message')} with these codes: see them with --verbose or --report", err=True)


def print_changes(changes: Sequence[writing.Change], *, dry_run: bool, diff: bool, each: bool) -> int:
    """Returns the exit status that the changes call for."""
    problems = [change.problem for change in changes if change.problem]
    print_diagnostics(problems)
    status = max((2 if p.code == "E0006" else int(p.severity == "error") for p in problems), default=0)
    if diff:
        differing = [change for change in changes if change.state != "unchanged" and change.old != change.output.data]
        for change in differing:
            say("\n".join(map(_diff_line, change.diff().split("\n"))))
        say(f"{counted(len(differing), 'file')} would change")
        return max(status, int(bool(differing)))
    wrote, removed = ("would write", "would remove") if dry_run else ("wrote", "removed")
    for change in changes:
        name = shown(change.output.path)
        if change.state == "removed":
            say(f"{removed} {name}: its source has changed, and no longer gives it")
        elif each and change.state != "blocked":
            say(f"{name} is up to date" if change.state == "unchanged" else f"{wrote} {name}")
    if not each:
        states = Counter(change.state for change in changes)
        say(f"{wrote} {counted(states['new'] + states['changed'], 'file')}; {states['unchanged']:,} up to date")
    return status


def _diff_line(line: str) -> str:
    colour = {"+": "green", "-": "red", "@": "cyan"}.get(line[:1])
    text = "\t".join(map(printable, line.split("\t")))
    return paint(text, colour) if colour else text


def print_totals(counts: Tally, targets: Sequence[TargetName]) -> None:
    for target in targets:
        ported, total = counts.count(target)
        share = f" ({100 * ported // total}%)" if total else ""
        instances, of = counts.count_instances(target)
        detail = f"; {instances:,} of {counted(of, 'instance')}" if of > total else ""
        say(f"{paint(f'{target:7}', bold=True)} {ported:,} of {counted(total, 'kernel')} ported{share}{detail}")
    if any(len(set(each.values())) > 1 for d in counts.definitions for each in d.instances.values()):
        say("a kernel counts as ported when all its instances are; choose instances with --kernel 'name<float*'")
    if causes := counts.causes():
        say(paint("\nkernels  cause of refusal", bold=True))
        for cause in causes[:_CAUSES_SHOWN]:
            message = printable(cause.example.message.partition("\n")[0])
            say(f"{cause.kernels:7,}  {paint(cause.code, 'red')} {message} ({', '.join(cause.targets)})")
        if others := len(causes[_CAUSES_SHOWN:]):
            say(f"{'':7}  and {counted(others, 'other cause')}: see them with --report")


def print_failures(outcomes: Sequence[FileOutcome]) -> None:
    """Their kernels are in no total, which must not pass for the whole."""
    if failed := [shown(outcome.file.path) for outcome in outcomes if outcome.failure]:
        names = ", ".join(failed[:_FAILURES_SHOWN]) + ", ..." * (len(failed) > _FAILURES_SHOWN)
        say(paint(f"\nnot counted: {counted(len(failed), 'file')} that could not be read ({names})", "red"))
