"""Reads a Python script without running it: its names, its constants and the kernels that it defines."""
