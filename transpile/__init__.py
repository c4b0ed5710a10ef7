"""Port GPU kernels between vendors, and check each port by running it."""

from transpile.api import install, jit, load, port, random_states
from transpile.core.diagnostics import Diagnostic, Error, InputError, Refused

__version__ = "0.1.0"
__all__ = ["Diagnostic", "Error", "InputError", "Refused", "install", "jit", "load", "port", "random_states"]
