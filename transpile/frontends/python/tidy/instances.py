"""Tells apart the instances of one device function, by the argument types in which they differ."""

from collections import defaultdict
from dataclasses import replace

from transpile import ir
from transpile.frontends.python.tidy.roles import Roles
from transpile.ir import build


def name_instances(module: ir.Module, roles: Roles) -> ir.Module:
    families: defaultdict[str, list[str]] = defaultdict(list)
    for function in module.functions:
        if function.name in roles.suffixes:
            families[build.spelling(function.name)].append(function.name)
    names: dict[str, str] = {}
    for spelling, members in families.items():
        columns = zip(*(roles.suffixes[member] for member in members), strict=False)
        differing = [position for position, column in enumerate(columns) if len(set(column)) > 1]
        for member in members if differing else ():
            words = dict.fromkeys(roles.suffixes[member][position] for position in differing)
            names[member] = f"{'_'.join((spelling, *words))}#{member}"

    def rename(node: ir.Node) -> ir.Node:
        if isinstance(node, ir.Call) and node.function in names:
            return replace(node, function=names[node.function])
        return replace(node, name=names[node.name]) if isinstance(node, ir.Function) and node.name in names else node

    return ir.rewrite_module(module, rename) if names else module
