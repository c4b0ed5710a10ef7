"""From libclang's tree to the IR. Templates, overloads, classes and lambdas end here, as plain functions and structs.

- `tree` wraps libclang, and `syntax` recovers what it hides. `classes` and `overloads` answer questions about C++.
- `functions`, `statements`, `loops`, `variables`, `expressions`, `operators`, `conversions`, `calls`, `members`,
  `initialisers` and `objects` are one recursive descent, which passes a `Frame` along.
- `places`, `sequencing`, `effects` and `signatures` work on the IR that it makes, to keep order and aliasing.
- `naming`, `comments`, `macros` and `constants` keep what a reader of the port needs.
- `module` and `types` hold what a file's functions share, and `sharing` what a template's instances do.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from transpile import ir
from transpile.core.diagnostics import Refused, internal_error
from transpile.core.program import Kernel
from transpile.core.progress import tracked
from transpile.frontends.cuda.clang import Cursor
from transpile.frontends.cuda.clang.unit import Unit
from transpile.frontends.cuda.index.instances import Instance
from transpile.frontends.cuda.index.kernel_index import KernelIndex
from transpile.frontends.cuda.lowering import function_pointers, functions, variables
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.module import ModuleBuilder
from transpile.frontends.source import Lowered, Refusal
from transpile.ir.graph import prune

__all__ = ["lower", "lower_functions"]


def lower(index: KernelIndex, instances: Sequence[Instance]) -> Lowered:
    builder = ModuleBuilder(index.unit, index.graph.expanded)
    nodes = [builder.tree.node(instance.cursor) for instance in instances]
    # Kernels choose their names first, since hosts depend on them.
    names = [builder.names.fresh(builder.naming.of_function(node)) for node in nodes]
    kernels = {name: instance.kernel for name, instance in zip(names, instances, strict=True)}
    refusals: dict[str, Refusal] = {}
    for name, node in tracked(list(zip(names, nodes, strict=True)), "reading kernel"):
        with _isolated(name, kernels[name], refusals):
            builder.functions[name] = functions.kernel(builder, node, name, kernels[name])
            function_pointers.admit(builder, builder.functions[name])
        builder.tree.release(node)
    for name in names if builder.add_dispatchers() else ():
        if name not in refusals:
            with _isolated(name, kernels[name], refusals):
                builder.ordered([name], {})
    for declaration in builder.naming.device_variables():
        # The host may set one that no kernel reads.
        with suppress(Refused):
            variables.outside(Frame(builder), declaration, declaration.span)
    module = prune(builder.module([name for name in names if name not in refusals]))
    return Lowered(module, tuple(refusals.values()), has_function_pointers=bool(builder.dispatchers))


def lower_functions(unit: Unit, cursors: Sequence[Cursor]) -> ir.Module:
    """These `__device__` functions and what they use."""
    builder = ModuleBuilder(unit)
    names = [builder.callee(builder.tree.node(cursor), unit.span(cursor)).name for cursor in cursors]
    function_pointers.admit(builder, *builder.functions.values())
    builder.add_dispatchers()
    return prune(builder.module(names), names)


@contextmanager
def _isolated(name: str, kernel: Kernel, refusals: dict[str, Refusal]) -> Iterator[None]:
    """Keep whatever stops one kernel from stopping the others."""
    try:
        yield
    except Refused as refusal:
        refusals[name] = Refusal(kernel.name, kernel.span, refusal.diagnostics)
    except RecursionError:
        raise
    except Exception as error:
        refusals[name] = Refusal(kernel.name, kernel.span, (internal_error(error, kernel.span),))
