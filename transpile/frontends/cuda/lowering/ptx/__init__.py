"""Inline PTX that runs straight through, as the IR that computes the same."""

from transpile.frontends.cuda.lowering.ptx.carries import carry_through
from transpile.frontends.cuda.lowering.ptx.statement import assembly

__all__ = ["assembly", "carry_through"]
