"""Joins modules that were read apart, and so may use one name for different things."""

from collections.abc import Sequence
from dataclasses import replace

from transpile import ir
from transpile.ir.constants import rewrite_with_extents


def merge(modules: Sequence[ir.Module]) -> ir.Module:
    present = [module for module in modules if module.functions]
    if len(present) == 1:
        return present[0]
    apart = [_with_suffix(module, f"#part{number}") for number, module in enumerate(present)]
    return ir.Module(
        tuple(function for module in apart for function in module.functions),
        tuple(struct for module in apart for struct in module.structs),
        tuple(variable for module in apart for variable in module.variables),
    )


def _with_suffix(module: ir.Module, suffix: str) -> ir.Module:
    def rename(node: ir.Node) -> ir.Node:
        match node:
            case ir.Call(function):
                return replace(node, function=function + suffix)
            case ir.Function(name) | ir.Global(name) | ir.Constant(name):
                return replace(node, name=name + suffix)
            case ir.ModuleVariable(variable):
                return replace(node, variable=replace(variable, name=variable.name + suffix))
        return node

    def rename_type(type_: ir.Type) -> ir.Type:
        return ir.Struct(type_.name + suffix) if isinstance(type_, ir.Struct) else type_

    module = ir.retype(rewrite_with_extents(module, rename), rename_type)
    return replace(module, structs=tuple(replace(struct, name=struct.name + suffix) for struct in module.structs))
