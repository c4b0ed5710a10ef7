"""The reasons for which a launch proves nothing about a port."""

from collections.abc import Sequence

import numpy as np

from transpile.check.compare import Comparison, changed, leaf_arrays
from transpile.check.results import Difference
from transpile.core.diagnostics import Diagnostic, Span
from transpile.launches.description import Launch
from transpile.launches.signature import Input
from transpile.launches.values import Values
from transpile.runtimes.base import Finding, LaunchFailed

FAULT = "E0920"
ORDER = "E0921"
NOTHING = "E0922"
NOT_NUMBERS = "E0923"
STORE = "E0924"
ENDLESS = "E0925"
MEMORY = "E0926"
UNSTABLE = "E0927"

BLEMISHES = ("overflow", "stray", "uninitialised")
"""Findings that real code has and lives with. They count against the original only where they show in a result."""

_FAULTS = {
    "out-of-bounds": "goes out of bounds",
    "misaligned": "makes a misaligned access",
    "uninitialised": "reads uninitialised memory",
    "race": "has a data race",
    "divergence": "has a barrier or warp operation that not all its threads reach",
    "undefined": "does something undefined",
    "overflow": "has a result that no integer can hold",
    "stray": "goes out of bounds",
    "assert": "fails an assertion",
}


def mend(launch: Launch, change: str) -> str:
    """A hint that says what to change, and where."""
    if launch.span.file:
        return f"in the launch at {launch.span}, {change}"
    return f"run `transpile check --init`, and in the launch file {change}"


def _blame(launch: Launch) -> str:
    return f"mend the original; or if it is never launched so ({launch}), {mend(launch, 'give what it needs')}"


def unwatchable(kernel: Span) -> Diagnostic:
    message = "no launch can be guessed, because the emulator cannot watch the original"
    return Diagnostic("E0928", kernel, message, "give a whole launch in a launch file; TRANSPILE_CXX must be clang")


def holds_pointers(name: str, kernel: Span) -> Diagnostic:
    message = f"no launch could be guessed: `{name}` holds pointers, which a check cannot fill"
    return Diagnostic("E0928", kernel, message, "pass the arrays as parameters, or accept the kernel in the baseline")


def is_emulators_limit(finding: Finding) -> bool:
    return finding.message.startswith("the emulator cannot")


def fault(finding: Finding, launch: Launch) -> Diagnostic:
    span = finding.span
    if is_emulators_limit(finding):
        return Diagnostic("E0928", span, finding.message, "give a whole launch, and run or record it on an NVIDIA GPU")
    if finding.kind == "endless":
        return endless(launch, span)
    return Diagnostic(FAULT, span, f"the original {_FAULTS[finding.kind]}: {finding.message}", _blame(launch))


def absent_lane(launch: Launch, kernel: Span) -> Diagnostic:
    message = "the original shuffles from a lane that has exited or does not exist, which gives an undefined value"
    return Diagnostic(FAULT, kernel, message, _blame(launch))


def endless(launch: Launch, span: Span) -> Diagnostic:
    hint = f"if it does end ({launch}), {mend(launch, 'give it less work, or raise --timeout')}"
    return Diagnostic(ENDLESS, span, "the original did not finish, and may loop for ever", hint)


def crash(failure: LaunchFailed, launch: Launch, kernel: Span) -> Diagnostic:
    cause = failure.diagnostics[0]
    return Diagnostic(
        FAULT, cause.span if cause.span.line else kernel, f"the original fails: {cause.message}", _blame(launch)
    )


def too_large(launch: Launch, kernel: Span) -> Diagnostic:
    hint = mend(launch, "give sizes that it can run with")
    return Diagnostic(MEMORY, kernel, "every launch that was tried needs too much memory", hint)


def order_dependence(difference: Difference, launch: Launch, kernel: Span) -> Diagnostic:
    message = f"the original's result depends on the order of its threads: with them reversed, {difference}"
    hint = "test such a kernel by what must hold of its result, and list it in the baseline"
    return Diagnostic(ORDER, kernel, f"{message} ({launch})", hint)


def instability(found: Comparison, launch: Launch, kernel: Span) -> Diagnostic:
    message = (
        f"{found.unstable:,} of the port's results differ, but the original's own change as much with its rounding"
    )
    return Diagnostic(UNSTABLE, kernel, f"{message} ({launch})", mend(launch, "give better conditioned inputs"))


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
        hint = mend(launch, "set the sizes and inputs so that it has work to do")
        return Diagnostic(NOTHING, kernel, f"the original changed no memory ({launch})", hint)
    for name in (name for result in results for name in result):
        if not any(result.get(name) for result in results):
            hint = mend(launch, "give inputs in the range that it is meant for")
            return Diagnostic(
                NOT_NUMBERS, kernel, f"most of what the original wrote to `{name}` is NaN or infinite", hint
            )
    return None


def store_not_run(span: Span, launch: Launch) -> Diagnostic:
    hint = mend(launch, "add a launch that reaches it")
    return Diagnostic(STORE, span, "no launch executed this store, so a port could get it wrong unseen", hint)
