"""Runs the passes on a large module in parts, each a module with some of the kernels, and links the results.

The parts can go to different cores. They depend on the module alone, so the port is the same on any number of cores.
"""

from dataclasses import replace

from transpile import ir
from transpile.core.diagnostics import Diagnostic
from transpile.core.forks import map_in_forks
from transpile.ir.graph import prune, reachable
from transpile.ir.places import holds
from transpile.passes.context import Context, Pass
from transpile.passes.merging import merge_instances

PART_STATEMENTS = 2000
"""About a quarter of a second of work."""
_MAX_PARTS = 16
_MAX_REPEATED = 0.08
"""The share of the work that may be added by doing a helper in each part that calls it."""
_MAX_VARIABLE_BYTES = 48 << 10
"""Each part takes all of the target's constant memory for its own, which is harmless while they all fit."""


def in_parts(run: Pass, module: ir.Module, context: Context) -> ir.Module:
    def run_part(part: ir.Module) -> tuple[ir.Module, list[Diagnostic]]:
        own = replace(context, notes=[])
        return run(part, own), own.notes

    if context.target.cuda_builtins or len(parts := _split(module)) < 2:
        return run(module, context)
    from transpile.pipeline.linking import link

    done, notes = zip(*map_in_forks(run_part, parts, f"porting to {context.target.name}, part"), strict=True)
    context.notes += dict.fromkeys(note for each in notes for note in each)
    return merge_instances(link(module, done), context)


def _split(module: ir.Module) -> list[ir.Module]:
    """Into runs of kernels, as neighbours share the most helpers."""
    sizes = {function.name: len(ir.find(ir.Stmt, function)) for function in module.functions}
    total = sum(sizes.values())
    count = min(total // PART_STATEMENTS, _MAX_PARTS)
    if count < 2 or not _can_be_split(module):
        return []
    needs = [{each.name for each in reachable(module, [kernel.name])} for kernel in module.kernels]
    for wanted in range(count, 1, -1):
        groups: list[set[str]] = [set()]
        for needed in needs:
            if sum(map(sizes.__getitem__, groups[-1])) >= total / wanted:
                groups.append(set())
            groups[-1] |= needed
        if sum(sizes[name] for group in groups for name in group) <= total * (1 + _MAX_REPEATED):
            chosen = (tuple(each for each in module.functions if each.name in group) for group in groups)
            return [prune(replace(module, functions=functions)) for functions in chosen]
    return []


def _can_be_split(module: ir.Module) -> bool:
    """A variable that needs a buffer and has no name for the host gets one from a pass, which must see them all."""
    structs = module.structs_by_name()
    stored = [each for each in module.variables if each.variable.space is not ir.Space.SHARED]
    nameless = (each.variable for each in stored if not each.host_name)
    are_tables = all(each.const and not holds(each.type, ir.Pointer, structs) for each in nameless)
    return are_tables and sum(ir.layout_of(each.variable.type, structs).size for each in stored) <= _MAX_VARIABLE_BYTES
