"""Drops `metal::` from the library's names, where the port has nothing else of that name.

Each gets a using-declaration. `using namespace metal` would also bring in names that could clash with the user's.
"""

import re
from collections import defaultdict
from dataclasses import replace

from transpile import ir
from transpile.ir.constants import types_of
from transpile.passes.naming.spellings import identifiers_in

_QUALIFIED = re.compile(r"\bmetal::(?:precise::)?(?!fast::)(\w+)")
_NAMED = ir.Variable | ir.Function | ir.Constant | ir.Label


def declare_usings(module: ir.Module, support: str) -> ir.Module:
    """Requires: names are final."""
    own = [function for function in module.functions if not function.support]
    found = defaultdict(set)
    for node in ir.find(ir.Native, *own):
        for match in _QUALIFIED.finditer(node.spelling):
            found[match[1]].add(match[0])
    taken = {node.name for node in ir.find(_NAMED, *module.variables, *module.functions)} | identifiers_in(support)
    taken |= {*module.structs_by_name(), *(macro.name for macro in module.macros)}
    taken |= {type_.alias for type_ in types_of(module) if isinstance(type_, ir.Aliasable)}
    usings = {whole for name, (whole, *others) in found.items() if not others and name not in taken}

    def shorten(node: ir.Native) -> ir.Native:
        return replace(node, spelling=_QUALIFIED.sub(lambda m: m[1] if m[0] in usings else m[0], node.spelling))

    return replace(ir.rewrite_module(module, shorten, only=ir.Native), usings=tuple(sorted(usings)))
