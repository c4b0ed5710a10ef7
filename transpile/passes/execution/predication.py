"""Makes every thread reach every operation that waits, where the original lets some return early or branch round it.

A region that only some threads run is run by all of them instead, with a `bool` mask that says which take part.
Code whose conditions cannot vary between threads is left exactly as it is.
"""

from dataclasses import replace

from transpile import ir
from transpile.core.target import Target
from transpile.ir import build
from transpile.passes.execution.calls import Calls
from transpile.passes.execution.masking import mask_function
from transpile.passes.execution.operations import Company
from transpile.passes.execution.rejoining import rejoin
from transpile.passes.execution.uniformity import Uniformity
from transpile.passes.flattening import flatten


def predicate(module: ir.Module, target: Target) -> ir.Module:
    """Requires: no `Goto`, and masks on all warp operations."""
    calls = Calls(module, target)
    waiting = [function for function in module.functions if calls.company(function)]
    if not waiting:
        return module
    flat = {f.name: flatten(f, lambda node: calls.company(node) > Company.NONE) for f in waiting}
    analysis = Uniformity(replace(module, functions=tuple(flat.get(f.name, f) for f in module.functions)))
    names = build.Names(function.name for function in module.functions)
    calls.masked_names = {name: names.fresh(f"{build.spelling(name)}_masked") for name in flat}

    wanted: dict[tuple[str, bool], set[str]] = {(kernel.name, False): set() for kernel in module.kernels}
    functions: list[ir.Function] = []
    for function in reversed(module.functions):  # Callers first, since they say which forms are needed.
        if function.name not in flat:
            functions.append(function)
            continue
        for masked in (True, False):
            if (varying := wanted.get((function.name, masked))) is not None:
                result, callees = mask_function(flat[function.name], analysis, calls, varying, masked=masked)
                functions.append(result or function)
                for name, callee_masked, params in callees:
                    wanted.setdefault((name, callee_masked), set()).update(params)
    module = replace(module, functions=tuple(reversed(functions)))
    if calls.late_returns:
        return module
    calls = Calls(module, target)
    return replace(module, functions=tuple(rejoin(function, calls) for function in module.functions))
