"""Port GPU kernels between vendors, and check each port by running it."""

from typing import Any

from transpile.api import install, jit, load, port, random_states
from transpile.core.diagnostics import Diagnostic, Error, InputError, Refused

__version__ = "0.1.0"
__all__ = [
    "Diagnostic",
    "Error",
    "InputError",
    "Refused",
    "Surface",
    "Texture",
    "install",
    "jit",
    "load",
    "port",
    "random_states",
]


def __getattr__(name: str) -> Any:
    """`Texture` and `Surface` need NumPy, which a port does not."""
    if name not in ("Surface", "Texture"):
        raise AttributeError(f"module 'transpile' has no attribute '{name}'")
    from transpile.runtimes import textures

    return getattr(textures, name)
