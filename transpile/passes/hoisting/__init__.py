"""Gives each kernel the variables that CUDA lets it find at file scope, and passes them down to its helpers."""

from transpile.passes.hoisting.module_variables import hoist_variables
from transpile.passes.hoisting.pass_down import Hoisted, pass_down
from transpile.passes.hoisting.shared_memory import place_shared_memory

__all__ = ["Hoisted", "hoist_variables", "pass_down", "place_shared_memory"]
