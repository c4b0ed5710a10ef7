"""Replaces module variables by variables of the kernels and parameters of the helpers."""

from dataclasses import replace

from transpile import ir
from transpile.core.frozen import frozen
from transpile.ir import build
from transpile.ir.places import declared_variables


@frozen
class Hoisted:
    """Each form is either the variable itself or a pointer to it, which for an array points to its first element."""

    in_kernel: ir.Variable
    """A parameter if the host or the target supplies it, and else a declaration."""
    in_helper: ir.Variable
    comment: str = ""


def pointer_form(variable: ir.Variable) -> ir.Variable:
    pointee = variable.type.element if isinstance(variable.type, ir.Array) else variable.type
    type_ = ir.Pointer(pointee, variable.space, variable.const, variable.volatile)
    return ir.Variable(variable.name, type_, span=variable.span)


def pass_down(module: ir.Module, hoisted: dict[str, Hoisted]) -> ir.Module:
    """Ensures: no `Global` names one of `hoisted`, and the added parameters follow the others, in its order."""
    if not hoisted:
        return module
    rank = {name: position for position, name in enumerate(hoisted)}
    needs: dict[str, list[str]] = {}
    functions = []
    for function in module.functions:
        needed: set[str] = set()
        for node in ir.find(ir.Global | ir.Call, function):
            if isinstance(node, ir.Global) and node.name in hoisted:
                needed.add(node.name)
            elif isinstance(node, ir.Call):
                needed.update(needs[node.function])
        needs[function.name] = sorted(needed, key=rank.__getitem__)
        functions.append(_supply(function, hoisted, needs) if needed else function)
    variables = tuple(entry for entry in module.variables if entry.variable.name not in hoisted)
    return replace(module, functions=tuple(functions), variables=variables)


def _supply(function: ir.Function, hoisted: dict[str, Hoisted], needs: dict[str, list[str]]) -> ir.Function:
    names = build.Names(declared_variables(function))
    forms = {
        name: hoisted[name].in_kernel if function.entry else hoisted[name].in_helper for name in needs[function.name]
    }
    own = {name: replace(form, name=names.fresh(form.name)) for name, form in forms.items()}

    def argument(name: str) -> ir.Expr:
        value, wanted = build.local(own[name]), hoisted[name].in_helper.type
        if value.type == wanted:
            return value
        return ir.Decay(value, wanted) if isinstance(value.type, ir.Array) else ir.AddressOf(value, wanted)

    def change(node: ir.Node) -> ir.Node:
        match node:
            case ir.Global(name) if name in own:
                return place_in(own[name], node)
            case ir.Call(callee, args) if needs[callee]:
                return replace(node, args=(*args, *map(argument, needs[callee])))
        return use_element_pointer(node)

    function = ir.rewrite(function, change, only=ir.Global | ir.Call | ir.AddressOf | ir.Decay | ir.Index)
    params: list[ir.Variable] = []
    declared: list[ir.Stmt] = []
    for name, variable in own.items():
        if not function.entry or variable.origin or variable.attribute:
            params.append(variable)
        else:
            declared += [ir.Comment(hoisted[name].comment)] if hoisted[name].comment else []
            declared.append(ir.Declare(variable, span=variable.span))
    return replace(function, params=(*function.params, *params), body=(*declared, *function.body))


def place_in(form: ir.Variable, use: ir.Local | ir.Global) -> ir.Expr:
    """The place that `use` names, for code that has the variable in this form."""
    value = ir.Local(form.name, form.type, span=use.span)
    if form.type == use.type or not isinstance(form.type, ir.Pointer):
        return value
    if isinstance(use.type, ir.Array):
        return build.deref(ir.PointerCast(value, replace(form.type, pointee=use.type), span=use.span))
    return build.deref(value)


def use_element_pointer(node: ir.Node) -> ir.Node:
    """Undo the detours that `place_in` leaves, where an array is only indexed or a variable's address taken."""
    match node:
        case ir.AddressOf(ir.Deref(pointer)):
            return pointer
        case ir.Decay(ir.Deref(ir.PointerCast(first), array)) | ir.Index(ir.Deref(ir.PointerCast(first), array)):
            if (
                isinstance(array, ir.Array)
                and isinstance(first.type, ir.Pointer)
                and first.type.pointee == array.element
            ):
                return replace(node, base=first) if isinstance(node, ir.Index) else first
    return node
