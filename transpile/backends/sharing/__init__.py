"""Prints the instances of a template once, where that provably changes nothing.

The passes work on instances. Afterwards, those whose printed tokens differ only in types, in integer constants and in
the instances that they call get one text again, from which the target's compiler makes each one's tokens.
"""

from transpile.backends.sharing.functions_and_macros import FunctionsAndMacros
from transpile.backends.sharing.sharer import Sharer, has_instances
from transpile.backends.sharing.templates import Templates

SHARERS: dict[str, type[Sharer]] = {"templates": Templates, "functions and macros": FunctionsAndMacros}

__all__ = ["SHARERS", "has_instances"]
