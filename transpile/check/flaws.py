"""The reasons for which a launch proves nothing about a port."""

from collections.abc import Iterable, Sequence

import numpy as np

from transpile.check.compare import Comparison, changed, leaf_arrays
from transpile.check.results import Difference
from transpile.core.diagnostics import Diagnostic, Span
from transpile.launches.description import Launch
from transpile.launches.memory import Values
from transpile.launches.signature import Input
from transpile.runtimes.base import Finding, LaunchFailed

FAULT = "E0920"
ORDER = "E0921"
NOTHING = "E0922"
NOT_NUMBERS = "E0923"
STORE = "E0924"
ENDLESS = "E0925"
MEMORY = "E0926"
UNSTABLE = "E0927"

TOLERATED = ("overflow", "stray", "exited", "uninitialised")
"""Findings that real code has and lives with. They count against the original only where they show in a result."""

_FAULTS = {
    "out-of-bounds": "goes out of bounds",
    "misaligned": "makes a misaligned access",
    "uninitialised": "reads uninitialized memory",
    "race": "has a data race",
    "divergence": "has a barrier or warp operation that not all its threads reach",
    "undefined": "does something undefined",
    "overflow": "has a result that no integer can hold",
    "stray": "goes out of bounds",
    "exited": "has a data race",
    "assert": "fails an assertion",
}


def where_to(launch: Launch, change: str) -> str:
    """A hint that says what to change, and where."""
    if launch.span.file:
        return f"in the launch at {launch.span}, {change}"
    return f"run `transpile check --init`, and in the launch file {change}"


def _blame(launch: Launch) -> str:
    if launch.captured:
        return f"fix the original, which does so under {launch}"
    remedy = f"check the program's own launches with --run, or {where_to(launch, 'give valid arguments')}"
    return f"fix the original; or if it is never launched like this ({launch}), {remedy}"


def unwatchable(kernel: Span) -> Diagnostic:
    message = "no launch can be guessed, because the emulator's sanitizer cannot run the original"
    return Diagnostic("E0928", kernel, message, "give a whole launch in a launch file; TRANSPILE_CXX must be clang")


def fault(finding: Finding, launch: Launch) -> Diagnostic:
    span = finding.span
    if finding.kind == "unsupported":
        return Diagnostic("E0928", span, finding.message, "give a whole launch, and run or record it on an NVIDIA GPU")
    if finding.kind == "endless":
        return endless(launch, span)
    return Diagnostic(FAULT, span, f"the original {_FAULTS[finding.kind]}: {finding.message}", _blame(launch))


def absent_lane(launch: Launch, kernel: Span) -> Diagnostic:
    message = "the original shuffles from a lane that has exited or does not exist, which gives an undefined value"
    return Diagnostic(FAULT, kernel, message, _blame(launch))


def endless(launch: Launch, span: Span) -> Diagnostic:
    hint = f"if it does end ({launch}), {where_to(launch, 'give it less work, or raise --timeout')}"
    return Diagnostic(ENDLESS, span, "the original did not finish, and may loop forever", hint)


def crash(failure: LaunchFailed, launch: Launch, kernel: Span) -> Diagnostic:
    cause = failure.diagnostics[0]
    return Diagnostic(
        FAULT, cause.span if cause.span.line else kernel, f"the original fails: {cause.message}", _blame(launch)
    )


def too_large(launch: Launch, kernel: Span) -> Diagnostic:
    hint = where_to(launch, "give sizes that it can run with")
    return Diagnostic(MEMORY, kernel, "every launch that was tried needs too much memory", hint)


def order_dependence(difference: Difference, launch: Launch, kernel: Span) -> Diagnostic:
    """It keeps a port from passing only if that gives another result in the same order, or cannot be emulated."""
    message = f"the original's result depends on the order of its threads: with them reversed, {difference}"
    hint = "test such a kernel by what must hold of its result, and list it in the baseline"
    return Diagnostic(ORDER, kernel, f"{message} ({launch})", hint)


def instability(found: Comparison, launch: Launch, kernel: Span) -> Diagnostic:
    message = (
        f"{found.unstable:,} of the port's results differ, but the original's own change as much with its rounding"
    )
    return Diagnostic(UNSTABLE, kernel, f"{message} ({launch})", where_to(launch, "give better conditioned inputs"))


def results_by_leaf(inputs: Sequence[Input], before: Values, after: Values, infinity_counts: bool) -> dict[str, bool]:
    """The leaves that a run changed, each with whether most of what it wrote there are numbers."""
    results = {}
    for _, leaf, (old, new) in leaf_arrays(inputs, before, after):
        if (written := new[changed(old, new)]).size:
            useless = np.isnan(written) if infinity_counts else ~np.isfinite(written)
            results[leaf.name] = 2 * int(useless.sum()) <= written.size
    return results


def emptiness(results: Sequence[dict[str, bool]], launch: Launch, kernel: Span) -> Diagnostic | None:
    """Whether some launches, taken together, left nothing worth comparing in any array, or only NaN in one."""
    if not any(results):
        hint = where_to(launch, "set the sizes and inputs so that it has work to do")
        return Diagnostic(NOTHING, kernel, f"the original changed no memory ({launch})", hint)
    for name in (name for result in results for name in result):
        if not any(result.get(name) for result in results):
            hint = where_to(launch, "give inputs in the range that it is meant for")
            return Diagnostic(
                NOT_NUMBERS, kernel, f"most of what the original wrote to `{name}` is NaN or infinite", hint
            )
    return None


def store_not_run(span: Span, guards: Iterable[str], launch: Launch) -> Diagnostic:
    """`guards` are the arguments that decide whether it runs."""
    *others, last = [f"`{name}`" for name in sorted(guards)] or [""]
    names = f"{', '.join(others)} and {last}" if others else last
    message = "no launch executed this store, so it is untested"
    if names:
        message += f"; whether it runs depends on {names}"
    change = f"set {names} so that it runs" if names else "add a launch that reaches it"
    hint = where_to(launch, change)
    return Diagnostic(STORE, span, message, hint if launch.captured else f"try --run, or {hint}")


def only_trivial(fault: Diagnostic) -> Diagnostic:
    message = f"{fault.message}; the launches that avoid this are too simple to test that access"
    return Diagnostic(FAULT, fault.span, message, fault.hint)


def tolerated(race: Diagnostic, decides_result: bool) -> Diagnostic:
    why = "both sides were run in the same order" if decides_result else "the result was the same whichever came first"
    message = f"{race.message}; {why}"
    return Diagnostic("W0948", race.span, message, "if that is so by design, make both accesses atomic or volatile")


def relies_on_lock_step(race: Diagnostic) -> Diagnostic:
    message = f"{race.message}; that does not happen with the lanes of each warp in step, which is how it was run"
    return Diagnostic("W0957", race.span, message, "put `__syncwarp()` between one lane's store and another's access")


def garbage_dependence(difference: Difference, launch: Launch, kernel: Span) -> Diagnostic:
    message = f"the original's result depends on uninitialized memory: with other contents there, {difference}"
    return Diagnostic(FAULT, kernel, message, _blame(launch))


def in_program(fault: Diagnostic) -> Diagnostic:
    return Diagnostic("W0946", fault.span, f"a launch by the program was set aside, as {fault.message}", fault.hint)


def address_dependence(difference: Difference, launch: Launch, kernel: Span) -> Diagnostic:
    message = f"the original's result depends on where its arrays are in memory: with them moved, {difference}"
    return Diagnostic(
        "E0940", kernel, f"{message} ({launch})", "store whole pointers or offsets, or list it in the baseline"
    )


def nondeterminism(difference: Difference, device: str, launch: Launch, kernel: Span) -> Diagnostic:
    message = f"the original gives different results from run to run on {device}: the second time, {difference}"
    return Diagnostic(ORDER, kernel, f"{message} ({launch})", "look for a data race, or list it in the baseline")


def timing_dependence(difference: Diagnostic, poll: Span) -> Diagnostic:
    cause = "the original's threads share this volatile memory in no fixed order"
    message = f"{cause}, so their timing may be why {difference.message}"
    return Diagnostic(ORDER, poll, message, "check on a GPU, or test what must hold of the result")


def other_order(launch: Launch, kernel: Span) -> Diagnostic:
    message = "the port gives the original's values, but in an order that the original was not seen to give"
    return Diagnostic(
        ORDER, kernel, f"{message} ({launch})", "test what must hold of the result, and list it in the baseline"
    )


def other_output(line: str, launch: Launch, kernel: Span) -> Diagnostic:
    message = f"the original only prints, and with the lines of each side sorted, the port {line} ({launch})"
    return Diagnostic("E0954", kernel, message, "if rounding explains that, store the results in an array too")


def differs_in_order(difference: Difference, cause: Diagnostic, launch: Launch, kernel: Span) -> Diagnostic:
    message = (
        f"with both sides' threads in the same order, {difference} ({launch}); it was compared so, as {cause.message}"
    )
    hint = "mend the port; if it orders its work in another way, test what must hold of the result"
    return Diagnostic(ORDER, kernel, message, hint)


def differs_on_part(difference: Diagnostic, first: Difference | None) -> Diagnostic:
    message = f"{difference.message}{f': {first}' if first else ''}; that is only a part of the program's launch"
    hint = "mend the port; if it shares the work among its blocks in another way, give the program a smaller problem"
    return Diagnostic("E0958", difference.span, message, hint)


def narrow_index(access: str, wanted: int, got: int, launch: Launch, kernel: Span) -> Diagnostic:
    reached = f"only up to byte {got:,}" if got > 0 else "not at all, or before its start"
    message = f"the port seems to narrow an index: with {launch}, the original {access} up to byte {wanted:,}"
    hint = "give each index in the port a type as wide as it has in the original"
    return Diagnostic("E0941", kernel, f"{message}, and the port {reached}", hint)


def out_of_time(kernel: Span, seconds: float, left: str) -> Diagnostic:
    message = f"the time budget of {seconds:g} s for this kernel ran out {left}"
    return Diagnostic("E0942", kernel, message, "raise --budget, or give small launches in a launch file")
