"""Runs the kernels of one file against Python functions of the same names. `TRANSPILE_CASES` asks for every target."""

import os
from functools import cached_property

import numpy as np

from transpile.frontends.python import signature_of
from transpile.options import Options
from transpile.pipeline import porting
from transpile.runtimes import open_device
from transpile.runtimes.module import Module
from transpile.runtimes.python import reference_device

THOROUGH = "TRANSPILE_CASES" in os.environ
TARGETS = ["opencl", *(["cuda", "hip", "metal"] if THOROUGH else [])]


def zeros(*shape, dtype=np.int64):
    return np.zeros(shape, dtype)


class Cases:
    def __init__(self, path):
        self.path, self.launches, self._ports = path, {}, {}

    def __call__(self, threads, *args, shared_mem=0, rtol=1e-13):
        """The decorated function does to the arguments what the kernel of its name should."""

        def register(expect):
            self.launches[expect.__name__] = threads, args, shared_mem, rtol, expect
            return expect

        return register

    @cached_property
    def source(self):
        signatures = tuple(signature_of(name, launch[1]) for name, launch in self.launches.items())
        found = porting.read(self.path, Options(instantiate=signatures))
        assert found.refusals == ()
        return found

    def port(self, target):
        if target not in self._ports:
            made = porting.port_source(self.source, target)
            refused = {found.kernel: found.diagnostics for found in made.refusals}
            self._ports[target] = None  # A failed build is not tried again for each kernel.
            self._ports[target] = Module(made.program, open_device(target), refused)
        return self._ports[target]

    def original(self, name):
        program = self.source.original_of(next(kernel for kernel in self.source.kernels if kernel.name == name))
        return Module(program, reference_device(program) if program.library else open_device("cuda"))

    def assert_runs(self, module, name):
        threads, args, shared_mem, rtol, expect = self.launches[name]
        found, expected = ([arg.copy("K") if isinstance(arg, np.ndarray) else arg for arg in args] for _ in "ab")
        module.get_function(name)(1, threads, found, shared_mem=shared_mem)
        expect(*expected)
        for ours, theirs in zip(found, expected, strict=True):
            if isinstance(ours, np.ndarray) and ours.dtype.kind in "fc":
                np.testing.assert_allclose(ours, theirs, rtol=rtol)
            else:
                np.testing.assert_array_equal(ours, theirs)
