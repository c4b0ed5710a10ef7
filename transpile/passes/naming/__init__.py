"""The one namer. It keeps the user's names, and changes as little as it can of those that a target will not have."""

from transpile.passes.naming.namer import name_everything

__all__ = ["name_everything"]
