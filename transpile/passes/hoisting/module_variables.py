"""Decides what becomes of each module variable: a table, a buffer of the host's, or a kernel's shared memory."""

from dataclasses import replace

from transpile import ir
from transpile.core.program import DeviceVariable, Origin
from transpile.ir import build
from transpile.ir.places import holds
from transpile.passes.context import Context
from transpile.passes.hoisting.host_data import data_type, initial_bytes
from transpile.passes.hoisting.pass_down import Hoisted, pass_down, pointer_form
from transpile.rulebook.target_tables import spaces_of

# What every OpenCL device, and CUDA itself, has of constant memory.
_CONSTANT_BYTES = 64 << 10


def hoist_variables(module: ir.Module, context: Context) -> ir.Module:
    """Ensures: the only module variables left are tables in constant memory, each with an initialiser."""
    structs, budget = module.structs_by_name(), _ConstantMemory(module, context)
    host_names = build.Names(entry.host_name for entry in module.variables)
    hoisted: dict[str, Hoisted] = {}
    tables: list[ir.ModuleVariable] = []
    buffers: list[DeviceVariable] = []
    for entry in module.variables:
        variable = entry.variable
        if variable.attribute:
            hoisted[variable.name] = Hoisted(variable, replace(variable, attribute=""))
            continue
        if variable.origin:
            pointer = pointer_form(variable)
            hoisted[variable.name] = Hoisted(replace(pointer, origin=variable.origin), pointer)
            continue
        if variable.space is ir.Space.SHARED:
            hoisted[variable.name] = Hoisted(variable, pointer_form(variable), entry.comment)
            continue
        read_only = variable.const or variable.space is ir.Space.CONSTANT
        is_table = read_only and not entry.host_name and not holds(variable.type, ir.Pointer, structs)
        constant = (is_table or variable.space is ir.Space.CONSTANT) and budget.take(variable, is_argument=not is_table)
        variable = replace(variable, space=ir.Space.CONSTANT if constant else ir.Space.GLOBAL, const=read_only)
        if is_table and constant:
            tables.append(replace(entry, variable=variable, init=entry.init or build.zero(variable.type)))
            continue
        name, pointer = entry.host_name or host_names.fresh(variable.name), pointer_form(variable)
        hoisted[variable.name] = Hoisted(replace(pointer, origin=Origin("variable", name=name)), pointer)
        initial = initial_bytes(entry.init, structs) if entry.init else None
        buffers.append(DeviceVariable(name, data_type(variable.type, structs), read_only, initial))
    return pass_down(
        replace(module, variables=tuple(tables), host_variables=(*module.host_variables, *buffers)), hoisted
    )


class _ConstantMemory:
    """What is left of the target's constant memory. A variable that finds no room goes to global memory."""

    def __init__(self, module: ir.Module, context: Context) -> None:
        self.structs, self.limit = module.structs_by_name(), spaces_of(context.target.name).constant_arguments
        self.bytes_left = _CONSTANT_BYTES
        reached: dict[str, set[str]] = {}
        for function in module.functions if module.variables else ():
            reached[function.name] = set()
            for node in ir.find(ir.Global | ir.Call, function):
                reached[function.name] |= {node.name} if isinstance(node, ir.Global) else reached[node.function]
        self.reached = {kernel.name: reached.get(kernel.name, set()) for kernel in module.kernels}
        self.arguments = dict.fromkeys(self.reached, 0)

    def take(self, variable: ir.Variable, is_argument: bool) -> bool:
        size = ir.layout_of(variable.type, self.structs).size
        users = [kernel for kernel, names in self.reached.items() if variable.name in names and is_argument]
        if size > self.bytes_left or any(self.arguments[kernel] == self.limit for kernel in users):
            return False
        self.bytes_left -= size
        for kernel in users:
            self.arguments[kernel] += 1
        return True
