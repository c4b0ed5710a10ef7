"""Choosing launches for a kernel that has none, or only part of one.

`flow` learns from the IR how the kernel uses its inputs, `proposals` draws candidates from that, `probing` runs each on
the watched original, and `search` keeps those that are sound and add something.
"""
