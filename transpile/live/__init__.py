"""Runs Python kernels on any vendor, porting each for the arguments that it is called with.

`callables` are what `transpile.jit` and `transpile.load` return. `hook` makes a whole program use them, by putting the
packages `numba_cuda`, `cupy` and `pycuda` in the place of those libraries. Every child process imports it, so neither
it nor this file imports anything heavy.
"""
