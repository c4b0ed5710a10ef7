"""Gives every pointer its memory space.

`flow` records, for one function at a time, where each pointer can come from. `instances` then follows the calls from
each kernel down, and has `rewriting` make a copy of a function for each way in which it is called. `concrete` does the
same for structs that hold pointers. A pointer that can be in several spaces becomes a struct: see `tagged`.
"""

from transpile.passes.spaces.instances import infer_spaces

__all__ = ["infer_spaces"]
