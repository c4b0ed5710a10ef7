"""Which shared variables a place may be part of."""

from collections import defaultdict
from collections.abc import Iterator

from transpile import ir
from transpile.core.reachability import closure
from transpile.ir.places import addressed_place, pointer_to, root_of
from transpile.passes.execution.effects import variables_of
from transpile.passes.execution.operations import waits_for_threads

Holder = tuple[str, str]
"""What holds or is a pointer: a function with one of its variables or "" for its result, or a struct with a field."""
DYNAMIC: Holder = ("", "extern")
"""Stands for every `extern __shared__` array."""

_PLACES = ir.Local | ir.Global | ir.Deref | ir.Index | ir.Member


class SharedPlaces:
    """Follows pointers through variables, fields and calls, without regard to order."""

    def __init__(self, module: ir.Module) -> None:
        self._variables = {function.name: variables_of(module, function) for function in module.functions}
        self._roots: set[Holder] = set()
        self._functions, self._structs = module.functions_by_name(), module.structs_by_name()
        flows: dict[Holder, list[Holder]] = defaultdict(list)
        for name, function in self._functions.items():
            for node in ir.find(ir.Declare | ir.Assign | ir.Call | ir.Return | ir.Construct, function):
                for value, holders in self._stored(name, node):
                    for source in self._sources(name, value) if isinstance(value.type, ir.Pointer) else ():
                        flows[source] += holders
        self._targets: dict[Holder, set[Holder]] = defaultdict(set)
        for root in self._roots:
            for holder in closure([root], flows):
                self._targets[holder].add(root)
        self._mattering: set[str] = set()
        for function in module.functions:
            if self.may_matter(function.name, function):
                self._mattering.add(function.name)

    def may_matter(self, function: str, code: ir.Node) -> bool:
        """Whether some code may use shared memory or wait for other threads."""
        for node in ir.find(ir.Call | ir.Builtin | ir.Local | ir.Global | ir.Member, code):
            if isinstance(node, ir.Call):
                if node.function in self._mattering:
                    return True
            elif isinstance(node, ir.Builtin):
                if waits_for_threads(node):
                    return True
            elif self.variable(function, node) or (self._holder(function, node) in self._targets):
                return True
        return False

    def _holder(self, function: str, place: ir.Expr) -> Holder | None:
        if isinstance(place, ir.Member) and isinstance(struct := place.base.type, ir.Struct):
            return struct.name, place.name
        return (function, place.name) if isinstance(place, ir.Local) else None

    def variable(self, function: str, node: ir.Node) -> Holder | None:
        """The shared variable that a node names."""
        if not isinstance(node, ir.Local | ir.Global):
            return None
        variable = self._variables[function].get((type(node), node.name))
        if variable is None or variable.space is not ir.Space.SHARED:
            return None
        is_dynamic = isinstance(variable.type, ir.Array) and variable.type.count is None
        return DYNAMIC if is_dynamic else (function if isinstance(node, ir.Local) else "", node.name)

    def of(self, function: str, place: ir.Node) -> set[Holder]:
        if not isinstance(place, _PLACES):
            return set()
        if variable := self.variable(function, root := root_of(place)):
            return {variable}
        sources = list(self._sources(function, pointer)) if (pointer := pointer_to(root)) else []
        return {root for source in sources for root in self._targets.get(source, self._roots & {source})}

    def _stored(self, function: str, node: ir.Node) -> Iterator[tuple[ir.Expr, list[Holder]]]:
        match node:
            case ir.Declare(variable, init) if init:
                yield init, [(function, variable.name)]
            case ir.Assign(target, value) if isinstance(target.type, ir.Pointer):
                yield value, list(self._sources(function, target))
            case ir.Return(value) if value:
                yield value, [(function, "")]
            case ir.Call(callee, args):
                for arg, param in zip(args, self._functions[callee].params, strict=True):
                    yield arg, [(callee, param.name)]
            case ir.Construct(items, ir.Struct(name)):
                for item, field in zip(items, self._structs[name].fields, strict=False):
                    yield item, [(name, field.name)]

    def _sources(self, function: str, pointer: ir.Expr) -> Iterator[Holder]:
        if place := addressed_place(pointer):
            if variable := self.variable(function, root := root_of(place)):
                self._roots.add(variable)
                yield variable
            elif outer := pointer_to(root):
                yield from self._sources(function, outer)
            return
        match pointer:
            case _ if holder := self._holder(function, pointer):
                yield holder
            case ir.Call(callee):
                yield callee, ""
            case ir.Index(base) if isinstance(base.type, ir.Array):
                yield from self._sources(function, base)
            case ir.Deref() | ir.Index():
                yield "", ""
            case _:
                for part in (each for each in ir.children(pointer) if isinstance(each, ir.Expr)):
                    yield from self._sources(function, part) if isinstance(part.type, ir.Pointer) else ()
