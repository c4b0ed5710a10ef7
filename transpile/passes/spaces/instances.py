"""Follows the calls from each kernel, and makes a copy of each function for each set of spaces that it meets."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from functools import partial

from transpile import ir
from transpile.ir import build
from transpile.passes.coherence import kernels_needing_coherence
from transpile.passes.context import Context
from transpile.passes.helpers import Helpers
from transpile.passes.spaces.addresses import trace_addresses
from transpile.passes.spaces.cells import Shapes, Spaces
from transpile.passes.spaces.concrete import ConcreteTypes, Solution
from transpile.passes.spaces.flow import Flow, Program
from transpile.passes.spaces.rewriting import Rewriter
from transpile.passes.spaces.tagged import TaggedPointers
from transpile.rulebook.target_tables import spaces_of

Choice = Sequence[tuple[ir.Space, ...]]
"""For each pointer of a signature or a struct, its spaces."""

_LONGEST_SUFFIX = 3


def infer_spaces(module: ir.Module, context: Context) -> ir.Module:
    """Requires: the module's variables are hoisted, and a kernel's parameters hold no pointers.

    Ensures: no pointer is generic, and every conversion between pointers that C would warn of is a cast.
    """
    words = {ir.Space(name): word.strip("_") or name for name, word in spaces_of(context.target.name).keywords.items()}

    def placed(coherent: Container[str] = ()) -> ir.Module:
        instances = _Instances(module, words)
        for kernel in module.kernels:
            instances.of(kernel.name, (), coherent=kernel.name in coherent)
        return instances.module()

    return placed(() if context.target.coherent_memory else kernels_needing_coherence(module, placed))


class _Instances:
    def __init__(self, module: ir.Module, words: Mapping[ir.Space, str]) -> None:
        self.original, self.words = module, words
        shapes = Shapes(module.structs_by_name())
        untraced = any(not origins for f in module.functions for origins in trace_addresses(f).values())
        self.flows: dict[str, Flow] = {}
        program = Program(shapes, {v.variable.name: v.variable for v in module.variables}, self.flows, untraced)
        for function in module.functions:
            self.flows[function.name] = Flow(function, program)
        self.helpers, self.types = Helpers(module), ConcreteTypes(shapes, words)
        self.tagged = TaggedPointers(self.types, self.helpers)
        self.asked: dict[tuple[str, tuple[Spaces, ...], bool], ir.Function] = {}
        self.copies: dict[str, list[tuple[ir.Function, Choice]]] = {name: [] for name in self.flows}

    def of(self, name: str, given: tuple[Spaces, ...], coherent: bool) -> ir.Function:
        if (name, given, coherent) not in self.asked:
            flow, copies = self.flows[name], self.copies[name]
            solution = Solution(flow.solve(given), coherent)
            made = Rewriter(flow, solution, self.tagged, partial(self.of, coherent=coherent)).function()
            same = next((copy for copy, _ in copies if replace(copy, name=name) == made), None)
            if same is None:
                same = replace(made, name=f"{name}#copy{len(copies)}")
                copies.append((same, [solution.declared(cell) for cell in flow.signature]))
            self.asked[name, given, coherent] = same
        return self.asked[name, given, coherent]

    def module(self) -> ir.Module:
        """A copy is named for the spaces in which it differs from the others."""
        function_names: dict[str, str] = {}
        for name, copies in self.copies.items():
            function_names |= self._names(name, {copy.name: choice for copy, choice in copies})
        struct_names: dict[str, str] = {}
        for name, made in self.types.copies.items():
            struct_names |= self._names(name, {copy: choice for (choice, _), copy in made.items()})

        def rename(node: ir.Node) -> ir.Node:
            if isinstance(node, ir.Call):
                return replace(node, function=function_names.get(node.function, node.function))
            return replace(node, name=function_names[node.name]) if isinstance(node, ir.Function) else node

        rank = {name: position for position, name in enumerate(self.types.shapes.structs)}
        rank |= {copy: rank[name] for name, made in self.types.copies.items() for copy in made.values()}
        ordered = sorted(self.types.structs.values(), key=lambda struct: rank.get(struct.name, len(rank)))
        module = replace(
            self.original,
            functions=tuple(
                ir.rewrite(copy, rename, only=ir.Call | ir.Function)
                for copies in self.copies.values()
                for copy, _ in copies
            ),
            structs=tuple(replace(struct, name=struct_names.get(struct.name, struct.name)) for struct in ordered),
        )
        module = self.helpers.add_to(module)
        renamed = {ir.Struct(old): ir.Struct(new) for old, new in struct_names.items() if old != new}
        if not renamed:
            return module
        return ir.retype(module, lambda type_: renamed.get(type_, type_) if isinstance(type_, ir.Struct) else type_)

    def _names(self, name: str, copies: Mapping[str, Choice]) -> dict[str, str]:
        if len(copies) == 1:
            return dict.fromkeys(copies, name)
        columns = list(zip(*copies.values(), strict=True))
        differing = [columns.index(column) for column in dict.fromkeys(columns) if len(set(column)) > 1]
        names = {}
        for number, (copy, choice) in enumerate(copies.items()):
            words = [self.words[choice[i][0]] if len(choice[i]) == 1 else "any" for i in differing[:_LONGEST_SUFFIX]]
            names[copy] = f"{'_'.join([build.spelling(name), *words])}#{name}.{number}"
        return names
