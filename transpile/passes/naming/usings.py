"""Drops `metal::` from the library's names, where the port has nothing else of that name.

Each gets a using-declaration. `using namespace metal` would also bring in names that could clash with the user's.
"""

import re
from collections import defaultdict
from dataclasses import replace

from transpile import ir
from transpile.ir.constants import file_constants, types_of
from transpile.passes.naming.spellings import identifiers_in

_QUALIFIED = re.compile(r"\bmetal::(?:precise::)?(?!fast::)(\w+)")


def declare_usings(module: ir.Module, support: str) -> ir.Module:
    """Requires: names are final."""
    own = [function for function in module.functions if not function.support]
    found = defaultdict(set)
    for node in ir.find(ir.Native, *own):
        for match in _QUALIFIED.finditer(node.spelling):
            found[match[1]].add(match[0])
    taken = {*module.functions_by_name(), *(entry.variable.name for entry in module.variables), *file_constants(module)}
    taken |= identifiers_in(support)
    taken |= {*module.structs_by_name(), *(macro.name for macro in module.macros)}
    taken |= {type_.alias for type_ in types_of(module) if isinstance(type_, ir.Aliasable)}
    usings = {whole for name, (whole, *others) in found.items() if not others and name not in taken}

    used: set[str] = set()

    def shortened(function: ir.Function) -> ir.Function:
        own = {node.name for node in ir.find(ir.Variable | ir.Constant, function)}

        def shorten(name: re.Match[str]) -> str:
            if name[0] not in usings or name[1] in own:
                return name[0]
            used.add(name[0])
            return name[1]

        def change(node: ir.Native) -> ir.Native:
            return replace(node, spelling=_QUALIFIED.sub(shorten, node.spelling)) if "::" in node.spelling else node

        return ir.rewrite(function, change, only=ir.Native)

    functions = tuple(map(shortened, module.functions))
    return replace(module, functions=functions, usings=tuple(sorted(used)))
