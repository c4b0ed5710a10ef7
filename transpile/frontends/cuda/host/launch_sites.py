"""Follows the host code from `main`, to learn what it passes to each launch.

Nothing is run. Known conditions are followed, other branches are all taken, and a loop is gone through once, so a
site shows the first launch that the program makes there when it is given no arguments.
"""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from transpile.core.program import LaunchSite
from transpile.core.reachability import closure
from transpile.frontends.cuda.clang import Cursor, CursorKind, TypeKind, libclang
from transpile.frontends.cuda.host.values import (
    Address,
    Allocation,
    Place,
    Value,
    compute,
    converted,
    is_certain,
    merged,
    with_field,
)
from transpile.frontends.cuda.index.declarations import FUNCTIONS
from transpile.frontends.cuda.index.instances import Instance
from transpile.frontends.cuda.index.kernel_index import KernelIndex

_MAX_STEPS = 60_000
_MAX_CALL_DEPTH = 8
_SHORT_FUNCTION = 100
_ALLOCATORS = ("cudaMalloc", "cudaMallocManaged", "cudaMallocAsync", "cudaMallocHost")
_UNARY = dict(
    enumerate(("PostInc", "PostDec", "PreInc", "PreDec", "AddrOf", "Deref", "Plus", "Minus", "Not", "LNot"), 1)
)
_LOOPS = (CursorKind.FOR_STMT, CursorKind.WHILE_STMT, CursorKind.DO_STMT, CursorKind.CXX_FOR_RANGE_STMT)
_WRAPPERS = {CursorKind.UNEXPOSED_EXPR, CursorKind.PAREN_EXPR, CursorKind.CSTYLE_CAST_EXPR}
_WRAPPERS |= {
    CursorKind.CXX_STATIC_CAST_EXPR,
    CursorKind.CXX_REINTERPRET_CAST_EXPR,
    CursorKind.CXX_FUNCTIONAL_CAST_EXPR,
}


class _Return(Exception):
    def __init__(self, value: Value) -> None:
        self.value = value


def launch_sites(kernel_index: KernelIndex, instances: Sequence[Instance]) -> tuple[LaunchSite, ...]:
    host = _Host(kernel_index, instances)
    functions = [cursor for cursor in kernel_index.outline.functions if cursor.is_definition()]
    functions += [
        cursor for declaration in kernel_index.outline for member in declaration.members for cursor in member.cursors
    ]
    launchers = [function for function in functions if host.launches_in(function)]
    for main in (function for function in functions if launchers and function.spelling == "main"):
        host.start(main)
    # Launches that `main` does not lead to are seen without their callers' values. Callers tend to come last.
    for function in reversed(launchers):
        found = {site.kernel for site in host.sites}
        host.start(function, everywhere=True, ignoring=found)
    return tuple(host.sites)


class _Host:
    def __init__(self, kernel_index: KernelIndex, instances: Sequence[Instance]) -> None:
        self.kernel_index, self.unit = kernel_index, kernel_index.unit
        self.sites: dict[LaunchSite, None] = {}
        self._kernels = {instance.cursor.canonical: instance.kernel for instance in instances}
        self._device_side = set(kernel_index.graph.device_side)
        self._skipped = _irrelevant_functions(kernel_index)

    def launches_in(self, function: Cursor) -> bool:
        declaration = self.kernel_index.outline.at(self.unit.position(function.location))
        is_host_code = declaration not in self._device_side and function.kind != CursorKind.FUNCTION_TEMPLATE
        return (
            declaration is not None and is_host_code and "<<<" in self.kernel_index.graph.expanded(declaration.tokens)
        )

    def start(self, function: Cursor, *, everywhere: bool = False, ignoring: Iterable[str] = ()) -> None:
        self._variables: dict[Any, Value] = {}
        self._stack: list[Cursor] = []
        self._steps, self._returned_early = 0, False
        self._everywhere, self._ignored = everywhere, set(ignoring)
        self._enter(function, [])

    def _enter(self, function: Cursor, arguments: Sequence[Value]) -> Value:
        if function in self._stack or len(self._stack) > _MAX_CALL_DEPTH:
            return None
        for parameter, value in zip(function.get_arguments(), arguments, strict=False):
            self._variables[parameter] = value
        self._stack.append(function)
        outer, self._returned_early = self._returned_early, False
        try:
            self._run_all(child for child in function.get_children() if child.kind.is_statement())
        except _Return as returned:
            return None if self._returned_early else returned.value
        finally:
            self._stack.pop()
            self._returned_early = outer
        return None

    def _run_all(self, cursors: Iterable[Cursor]) -> None:
        for cursor in cursors:
            self._run(cursor)

    def _run(self, cursor: Cursor) -> None:
        kind = cursor.kind
        if kind.is_expression():
            self._value(cursor)
        elif kind == CursorKind.VAR_DECL:
            initializer = libclang.initializer(cursor)
            self._variables[cursor] = initializer and self._argument(initializer, cursor)
        elif kind.is_statement() and self._steps < _MAX_STEPS:
            children = list(cursor.get_children())
            if kind == CursorKind.RETURN_STMT:
                raise _Return(self._value(children[0]) if children else None)
            if kind == CursorKind.IF_STMT:
                self._if(children)
            elif kind == CursorKind.SWITCH_STMT:
                self._switch(children)
            elif kind in _LOOPS:
                self._loop(kind, children)
            else:
                self._run_all(children)

    def _if(self, children: list[Cursor]) -> None:
        first = next((index for index, child in enumerate(children) if child.kind.is_expression()), len(children) - 1)
        self._run_all(children[:first])
        condition, then, otherwise = (
            self._value(children[first]),
            children[first + 1 : first + 2],
            children[first + 2 :],
        )
        if is_certain(condition) and not self._everywhere:
            self._run_all(then if condition else otherwise)
        else:
            self._either([then, otherwise])

    def _switch(self, children: list[Cursor]) -> None:
        chosen = self._value(children[-2])
        cases: list[tuple[set[Value], list[Cursor]]] = []
        for statement in children[-1].get_children():
            labels: set[Value] = set()
            while statement.kind in (CursorKind.CASE_STMT, CursorKind.DEFAULT_STMT):
                *label, statement = statement.get_children()
                labels.add(libclang.evaluate(label[0]) if label else None)
            if labels or not cases:
                cases.append((labels, []))
            cases[-1][1].append(statement)
        taken = [body for labels, body in cases if is_certain(chosen) and chosen in labels]
        self._either(taken if taken and not self._everywhere else [[], *(body for _, body in cases)])

    def _either(self, branches: Sequence[Sequence[Cursor]]) -> None:
        before, outcomes = self._variables, []
        for branch in branches:
            self._variables = dict(before) if branch else before
            try:
                self._run_all(branch)
                outcomes.append(self._variables)
            except _Return:
                self._returned_early = True
        after, *others = outcomes or [before]
        for other in others:
            after = {key: merged(before.get(key), after.get(key), other.get(key)) for key in {**after, **other}}
        self._variables = after

    def _loop(self, kind: CursorKind, children: list[Cursor]) -> None:
        if kind == CursorKind.DO_STMT and libclang.evaluate(children[1]) == 0:
            self._run(children[0])
            return
        *head, body = children[::-1] if kind == CursorKind.DO_STMT else children
        self._run_all(head[:1])
        before = dict(self._variables)
        with contextlib.suppress(_Return):
            self._run_all((body, *head[1:]))
        for key, value in self._variables.items():
            if value is not before.get(key) and isinstance(value, int | float):
                self._variables[key] = None

    def _value(self, cursor: Cursor) -> Value:
        self._steps += 1
        kind = cursor.kind
        if self._steps > _MAX_STEPS or kind == CursorKind.LAMBDA_EXPR:
            return None
        operands = [child for child in cursor.get_children() if child.kind.is_expression()]
        if kind == CursorKind.CALL_EXPR:
            return self._call(cursor, operands)
        if kind in (CursorKind.DECL_REF_EXPR, CursorKind.MEMBER_REF_EXPR, CursorKind.ARRAY_SUBSCRIPT_EXPR):
            if not (place := self._place(cursor)):
                return libclang.evaluate(cursor)
            if self._load(place) is None and cursor.type.get_canonical().kind == TypeKind.POINTER:
                self._store(place, Allocation())
            return self._load(place)
        if kind == CursorKind.CXX_UNARY_EXPR or not operands:
            return libclang.evaluate(cursor)
        if kind in _WRAPPERS and len(operands) == 1:
            return converted(self._value(operands[0]), cursor.type)
        if kind in (CursorKind.BINARY_OPERATOR, CursorKind.COMPOUND_ASSIGNMENT_OPERATOR):
            return self._binary(cursor.binary_operator.name, operands[0], operands[-1], cursor)
        if kind == CursorKind.UNARY_OPERATOR:
            return self._unary(cursor, operands[0])
        values = [self._value(operand) for operand in operands]
        if kind == CursorKind.INIT_LIST_EXPR:
            fields = [field.spelling for field in cursor.type.get_canonical().get_fields()]
            return dict(zip(fields or map(str, range(len(values))), values, strict=False))
        if kind == CursorKind.CONDITIONAL_OPERATOR and isinstance(values[0], int):
            return values[1] if values[0] else values[2]
        return None

    def _binary(self, name: str, left: Cursor, right: Cursor, whole: Cursor) -> Value:
        value = self._value(right)
        if name != "Assign":
            value = converted(compute(name.removesuffix("Assign"), self._value(left), value), whole.type)
        if name.endswith("Assign"):
            self._store(self._place(left), value)
        return value

    def _unary(self, cursor: Cursor, operand: Cursor) -> Value:
        name = _UNARY.get(libclang.function("clang_getCursorUnaryOperatorKind")(cursor), "")
        if name == "AddrOf":
            return Address(place) if (place := self._place(operand)) else None
        if name == "Deref":
            return self._load(place) if (place := self._place(cursor)) else None
        value = self._value(operand)
        if name.startswith(("Pre", "Post")):
            stepped = compute("Add", value, 1 if name.endswith("Inc") else -1)
            self._store(self._place(operand), stepped)
            return stepped if name.startswith("Pre") else value
        return converted(compute(name, value), cursor.type)

    def _place(self, cursor: Cursor) -> Place | None:
        kind, inner = cursor.kind, [child for child in cursor.get_children() if child.kind.is_expression()]
        if kind == CursorKind.DECL_REF_EXPR:
            variable = cursor.referenced
            if variable is None or variable.kind not in (CursorKind.VAR_DECL, CursorKind.PARM_DECL):
                return None
            bound = self._variables.get(variable)
            return bound.place if isinstance(bound, Address) and _is_reference(variable) else (variable,)
        if kind == CursorKind.ARRAY_SUBSCRIPT_EXPR and len(inner) == 2:
            array, index = self._place(inner[0]), self._value(inner[1])
            is_listed = array and isinstance(index, int) and isinstance(self._load(array), Mapping)
            return (*array, str(index)) if array and is_listed else None
        if len(inner) != 1:
            return None
        through_pointer = inner[0].type.get_canonical().kind == TypeKind.POINTER
        if kind in (CursorKind.UNARY_OPERATOR, CursorKind.MEMBER_REF_EXPR) and through_pointer:
            pointer = self._value(inner[0])
            whole = pointer.place if isinstance(pointer, Address) else None
        else:
            whole = self._place(inner[0]) if kind in _WRAPPERS or kind == CursorKind.MEMBER_REF_EXPR else None
        return (*whole, cursor.spelling) if whole and kind == CursorKind.MEMBER_REF_EXPR else whole

    def _load(self, place: Place) -> Value:
        variable, *path = place
        if variable not in self._variables and variable.kind == CursorKind.VAR_DECL:
            self._variables[variable] = None
            self._run(variable)
        value = self._variables.get(variable)
        for name in path:
            value = value.get(name) if isinstance(value, Mapping) else None
        return value

    def _store(self, place: Place | None, value: Value) -> None:
        if place:
            self._variables[place[0]] = with_field(self._load(place[:1]), place[1:], value)

    def _argument(self, cursor: Cursor, parameter: Cursor | None) -> Value:
        place = self._place(cursor) if parameter is not None and _is_reference(parameter) else None
        return Address(place) if place else self._value(cursor)

    def _call(self, call: Cursor, operands: list[Cursor]) -> Value:
        arguments = [argument for argument in call.get_arguments() if argument is not None]
        callee, name = call.referenced, call.spelling
        if configuration := next((operand for operand in operands if operand.spelling == "cudaConfigureCall"), None):
            self._launch(call, operands[0], configuration, arguments)
            return None
        if name == "operator=":
            return self._binary("Assign", arguments[0], arguments[1], call) if len(arguments) == 2 else None
        is_known = callee is not None and callee.kind in FUNCTIONS and not self.unit.is_ours(callee)
        definition = callee.get_definition() if is_known and callee.kind == CursorKind.FUNCTION_DECL else None
        if definition is not None and name not in self._skipped:
            pairs = zip(arguments, definition.get_arguments(), strict=False)
            return self._enter(definition, [self._argument(argument, parameter) for argument, parameter in pairs])
        values = [self._value(argument) for argument in arguments]
        if callee is not None and callee.kind == CursorKind.CONSTRUCTOR and values:
            is_dim3 = name == "dim3" and len(values) == 3
            return (
                dict(zip("xyz", values, strict=True))
                if is_dim3
                else values[0]
                if isinstance(values[0], Mapping)
                else None
            )
        for value in values:
            if isinstance(value, Address):
                size = values[1] if name in _ALLOCATORS and len(values) > 1 else None
                self._store(value.place, Allocation(int(size)) if isinstance(size, int) else None)
        return None if is_known else converted(compute(name, *values), call.type)

    def _launch(self, call: Cursor, callee: Cursor, configuration: Cursor, arguments: list[Cursor]) -> None:
        named = (part.referenced for part in (callee, *libclang.descendants(callee)))
        kernel = next(
            (self._kernels[f.canonical] for f in named if f is not None and f.canonical in self._kernels), None
        )
        if kernel is None or kernel.name in self._ignored or len(arguments) != len(kernel.parameters):
            return
        grid, block, shared = [*(self._value(part) for part in configuration.get_arguments()), 0][:3]
        values = [self._value(argument) for argument in arguments]
        numbers = tuple(
            _integer(value) if isinstance(value, int) else value if isinstance(value, float) else None
            for value in values
        )
        sizes = tuple(value.size if isinstance(value, Allocation) else None for value in values)
        arrays = dict.fromkeys(value for value in values if isinstance(value, Allocation))
        groups = (tuple(position for position, value in enumerate(values) if value is array) for array in arrays)
        shape = _extents(grid), _extents(block), _integer(shared)
        aliases = tuple(group for group in groups if group[1:])
        self.sites[LaunchSite(kernel.name, self.unit.span(call), *shape, numbers, sizes, aliases)] = None


def _irrelevant_functions(kernel_index: KernelIndex) -> set[str]:
    """The long functions that lead to no launch or allocation. Most of a program's host code is in these."""
    functions = [declaration for declaration in kernel_index.outline if declaration.is_function]
    users: dict[str, set[str]] = defaultdict(set)
    for function in functions:
        for word in kernel_index.graph.expanded(function.tokens):
            users[word] |= function.names
    relevant = closure(("<<<", *_ALLOCATORS), users)
    return {
        name for function in functions if len(function.tokens) > _SHORT_FUNCTION for name in function.names
    } - relevant


def _is_reference(variable: Cursor) -> bool:
    return bool(variable.type.get_canonical().kind == TypeKind.LVALUEREFERENCE)


def _integer(value: Value) -> int | None:
    return int(value) if isinstance(value, int) else None


def _extents(value: Value) -> tuple[int | None, int | None, int | None]:
    fields = value if isinstance(value, Mapping) else {}
    return _integer(fields.get("x")), _integer(fields.get("y")), _integer(fields.get("z"))
