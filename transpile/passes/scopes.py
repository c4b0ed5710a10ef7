"""Moves declarations to where C and C++ both allow them."""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import walk_with_extents
from transpile.ir.places import locals_in
from transpile.passes.context import Context
from transpile.passes.helpers import change_functions


def lift_declarations(body: ir.Body, later: ir.Body) -> tuple[ir.Body, ir.Body]:
    """Split off the declarations that `later` needs, so that the rest of `body` can go into a scope of its own."""
    if not _declares(body):
        return (), body
    needed = {*locals_in(*later), *(constant.name for constant in walk_with_extents(*later))}
    lifted: list[ir.Stmt] = []
    rest: list[ir.Stmt] = []
    for statement in body:
        match statement:
            case ir.DeclareConstant() if needed:
                lifted.append(statement)
            case ir.Declare(variable, init) if variable.name in needed:
                lifted.append(ir.Declare(replace(variable, const=False), span=statement.span))
                rest += _initialise(build.local(variable), init) if init else ()
            case _:
                rest.append(statement)
    return tuple(lifted), tuple(rest)


def _initialise(place: ir.Expr, value: ir.Expr) -> list[ir.Stmt]:
    if not isinstance(place.type, ir.Array):
        return [build.assign(place, value)]
    assert isinstance(value, ir.Construct), value
    items = value.items + (build.zero(place.type.element),) * ((place.type.count or 0) - len(value.items))
    return [s for i, item in enumerate(items) for s in _initialise(build.index(place, ir.Number(i, ir.I32)), item)]


def settle_scopes(module: ir.Module, context: Context) -> ir.Module:
    """Ensures: no case label jumps past a declaration, and a `for` declares variables of one plain type only."""

    def change(statement: ir.Stmt) -> ir.Stmt:
        match statement:
            case ir.Switch():
                return _scope_cases(statement)
            case ir.For(init) if len(init) > 1 and not _one_declaration(init):
                return ir.Block((*init, replace(statement, init=())), span=statement.span)
        return statement

    def settle(body: ir.Body) -> ir.Body:
        return tuple(change(ir.map_bodies(statement, settle)) for statement in body)

    return change_functions(module, _is_unsettled, lambda f: replace(f, body=settle(f.body)), ir.Switch | ir.For)


def _is_unsettled(node: ir.Node) -> bool:
    return isinstance(node, ir.Switch) or (isinstance(node, ir.For) and len(node.init) > 1)


def _one_declaration(init: ir.Body) -> bool:
    kinds = {replace(part.variable, name="") if isinstance(part, ir.Declare) else None for part in init}
    kind = kinds.pop()
    return not kinds and (kind is None or (isinstance(kind.type, ir.Scalar) and not kind.align))


def _scope_cases(switch: ir.Switch) -> ir.Stmt:
    outside: list[ir.Stmt] = []
    cases = []
    for position, case in enumerate(switch.cases):
        later = (
            tuple(statement for other in switch.cases[position + 1 :] for statement in other.body)
            if _declares(case.body)
            else ()
        )
        lifted, body = lift_declarations(case.body, later)
        outside += lifted
        cases.append(replace(case, body=(ir.Block(body),) if _declares(body) else body))
    switch = replace(switch, cases=tuple(cases))
    return ir.Block((*outside, switch), span=switch.span) if outside else switch


def _declares(body: ir.Body) -> bool:
    return any(isinstance(statement, ir.Declare | ir.DeclareConstant) for statement in body)
