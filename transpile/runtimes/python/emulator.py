"""The references for Python kernels where there is no GPU. Their code for the CPU runs as the emulator's threads."""

import importlib.metadata
import json
import os
import pickle
import subprocess
import sys
from dataclasses import replace

from transpile.core import cache
from transpile.core.program import Program
from transpile.runtimes.emulator.cuda import CudaEmulator
from transpile.runtimes.emulator.unit import Unit
from transpile.runtimes.python import no_reference

_COMPILE_SECONDS = 300
_NOT_INHERITED = ("NUMBA_", "TRANSPILE_INSTALL")
# The code is edited before it is optimised, and is cached for any processor of this architecture.
_SETTINGS = {"NUMBA_OPT": "0", "NUMBA_LOOP_VECTORIZE": "0", "NUMBA_CPU_NAME": "generic", "NUMBA_DISABLE_JIT": "0"}


class NumbaEmulator(CudaEmulator):
    def __init__(self) -> None:
        super().__init__()
        self.description = f"Numba {importlib.metadata.version('numba')} for the CPU, on the emulator"

    def translate(self, program: Program) -> Unit:
        key = cache.digest(
            "numba reference",
            cache.tool_stamp("transpile/runtimes/python"),
            self.description,
            sys.version,
            program.source,
        )
        glue, code = pickle.loads(cache.cached(key, lambda: _compile(program)))
        return replace(super().translate(replace(program, source=glue, kernels=())), objects=(code,))


class SnippetEmulator(CudaEmulator):
    """Runs the user's own expressions of an `ElementwiseKernel` or `ReductionKernel`, compiled as C++."""

    def translate(self, program: Program) -> Unit:
        return super().translate(replace(program, source=json.loads(program.source)["cuda"]))


def _compile(program: Program) -> bytes:
    """In a process of its own, since it teaches Numba a `cuda` module that the user's own code must not meet."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    command = [sys.executable, "-P", "-m", "transpile.runtimes.python.compiling"]
    try:
        done = subprocess.run(
            command,
            input=program.source.encode(),
            capture_output=True,
            env=inherited | _SETTINGS,
            timeout=_COMPILE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        no_reference(program, f"Numba took more than {_COMPILE_SECONDS} s to compile it for the CPU")
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        no_reference(program, f"Numba cannot compile it for the CPU ({reason})")
    return done.stdout
