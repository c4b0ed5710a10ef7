"""Whether a port computes what its original does, on the launch that is to be timed."""

from itertools import product
from typing import NamedTuple

import numpy as np

from transpile.bench.resident import Resident
from transpile.check.compare import Comparison, Tolerance, compare, distance, leaf_arrays
from transpile.check.lists import find_lists, in_order
from transpile.check.original import Original
from transpile.check.sensitivity import Sensitivity
from transpile.launches.description import Launch
from transpile.launches.memory import Values, same_bytes
from transpile.runtimes.module import Module

_NUDGES = 3


class Outcome(NamedTuple):
    written: set[str]
    """The inputs that the launch changes."""
    difference: str = ""


def compare_sides(original: Original, launch: Launch, before: Values, reference: Module, port: Module) -> Outcome:
    """Runs both.

    The port is allowed the original's differences from itself, from run to run and with its inputs moved by an ulp.
    """
    inputs, options = original.inputs, original.source.options
    tolerance = Tolerance(launch.rtol, launch.atol, options.fp64, options.fast_math)

    def results(module: Module, start: Values) -> Values:
        module.reset()
        (resident := Resident(module, original, launch, start)).run()
        return resident.results()

    expected, got = results(reference, before), results(port, before)
    written = {name for name, old in before.items() if not same_bytes({name: old}, expected)}
    if same_bytes(expected, got) or not compare(inputs, before, expected, got, tolerance, {}).wrong:
        return Outcome(written)
    again = results(reference, before)
    lists = find_lists(inputs, before, [expected, again, got]) if original.usage.has_atomics else []
    expected, again, got = (in_order(lists, values) for values in (expected, again, got))
    sensitivity = Sensitivity(inputs, before, expected)
    for _, leaf, (one, other) in leaf_arrays(inputs, expected, again):  # Atomics land in any order.
        if (apart := np.nanmax(distance(one, other), initial=0)) > 0:
            sensitivity.spread[leaf.name] = np.full(one.shape, apart)

    def compared() -> Comparison:
        return compare(inputs, before, expected, got, tolerance, sensitivity.spread)

    found = compared()
    for seed, size in product(range(_NUDGES), sensitivity.precisions()):
        if found.wrong:
            sensitivity.add_nudged(size, in_order(lists, results(reference, sensitivity.nudged(size, seed))))
            found = compared()
    return Outcome(written, str(found.worst) if found.wrong else "")
