"""Runs generated kernels, many to a file, and shrinks those that go wrong."""

import tempfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from tests.fuzz import execution, language
from tests.fuzz.tree import shrink
from transpile.options import Options
from transpile.pipeline import porting
from transpile.runtimes import open_device
from transpile.runtimes.module import Module

KINDS = {"language": language, "execution": execution}
COLUMNS = {
    "opencl": ("opencl", None),
    "opencl-emulator": ("opencl", "emulator"),
    "hip": ("hip", "emulator"),
    "hip64": ("hip", "emulator64"),
    "metal": ("metal", "emulator"),
}
ORIGINAL = "original"


@dataclass(frozen=True)
class Failure:
    seed: int
    column: str
    kind: str
    detail: str


def run_seeds(kind, seeds, columns):
    return _run(KINDS[kind], {seed: _generate(kind, seed) for seed in seeds}, columns)


def shrunk(kind, failure):
    """The text of the smallest kernel found that fails in the same way."""
    columns = [] if failure.column == ORIGINAL else [failure.column]

    def still_fails(code):
        found = _run(KINDS[kind], {failure.seed: code}, columns)
        return any((each.column, each.kind) == (failure.column, failure.kind) for each in found)

    return KINDS[kind].PRELUDE + str(shrink(_generate(kind, failure.seed), still_fails))


def _generate(kind, seed):
    return KINDS[kind].Generator(seed).kernel(f"kernel{seed}")


def _run(kind, kernels, columns):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fuzz.cu")
        path.write_text(kind.PRELUDE + "\n".join(map(str, kernels.values())))
        source = porting.read(path, Options())
        failures = []
        expected = _outputs(kind, source, ORIGINAL, kernels, failures)
        for column in columns:
            for seed, got in _outputs(kind, source, column, expected, failures).items():
                if (wrong := np.flatnonzero(got != expected[seed])).size:
                    detail = f"word {wrong[0]} is {got[wrong[0]]:#x}, and should be {expected[seed][wrong[0]]:#x}"
                    failures.append(Failure(seed, column, "different", detail))
    if len(kernels) > 1 and any(failure.seed is None for failure in failures):  # Find which kernels spoil the file.
        return [failure for seed in kernels for failure in _run(kind, {seed: kernels[seed]}, columns)]
    return [Failure(next(iter(kernels)), f.column, f.kind, f.detail) if f.seed is None else f for f in failures]


def _outputs(kind, source, column, seeds, failures):
    def note(seed, error):
        code = error.diagnostics[0].code if hasattr(error, "diagnostics") else type(error).__name__
        failures.append(Failure(seed, column, code, str(error)[:600]))

    try:
        module = _module(source, column)
    except Exception as error:
        note(None, error)
        return {}
    outputs = {}
    for seed in seeds:
        try:
            outputs[seed] = _launch(kind, module, seed)
        except Exception as error:
            note(seed, error)
    return outputs


_port = lru_cache(1)(porting.port_source)


def _module(source, column):
    if column == ORIGINAL:
        program, refusals, device = source.original(), source.refusals, open_device("cuda", isolated=True)
    else:
        port = _port(source, COLUMNS[column][0])
        program, refusals, device = port.program, port.refusals, open_device(*COLUMNS[column], isolated=True)
    return Module(program, device, {refusal.kernel: refusal.diagnostics for refusal in refusals})


def _launch(kind, module, seed):
    threads = kind.THREADS * kind.BLOCKS
    words = np.random.default_rng(seed).integers(0, 2**32, 256, dtype=np.uint32)
    out, records = np.zeros(threads * kind.OUTPUTS, np.uint64), np.zeros(threads * 8, np.uint64)
    scratch = np.zeros(threads * 4, np.int32)
    block = (kind.THREADS // 4, 4) if kind is execution and seed % 4 == 0 else kind.THREADS
    module.get_function(f"kernel{seed}")(kind.BLOCKS, block, (words, out, scratch, records), timeout=20)
    return np.concatenate([out, scratch.view(np.uint32)])
