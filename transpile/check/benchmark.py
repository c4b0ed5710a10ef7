"""The launch on which a kernel is timed."""

import math
from dataclasses import replace

from transpile.check.checking import FileCheck
from transpile.check.evidence import guess
from transpile.check.trial import Trial
from transpile.core.diagnostics import Error
from transpile.launches.description import Launch
from transpile.launches.values import check_names, is_complete


def largest_trial(check: FileCheck, kernel: str) -> Trial:
    """The launch file's whole launch with the most threads, or else the largest guessed one."""
    original, given = check.original(kernel), check.launches_of(kernel)
    for launch in given:
        check_names(launch, original.inputs)
    launches = [replace(launch, expected=None) for launch in given if is_complete(launch, original.inputs)]
    if not launches:
        found = guess(original, given[0] if given else Launch(kernel))
        if not found.trials:
            raise Error(*found.problems)
        launches = [trial.launch for trial in found.trials]
    return Trial(original, max(launches, key=lambda launch: math.prod((*(launch.grid or ()), *(launch.block or ())))))
