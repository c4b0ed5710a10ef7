"""Our types and values against Numba's, on generated code. `TRANSPILE_CASES=5000` asks for more of it."""

import os
import types
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import transpile
from tests.frontends.python.generation import ARGUMENTS, HEADER, Generator, function, inputs
from tests.frontends.python.test_cmath import CALLS
from tests.support import need, write
from transpile.core.diagnostics import NOWHERE, Refused
from transpile.frontends.python import signature_of
from transpile.frontends.python.assumptions import Assumptions
from transpile.frontends.python.script.project import Project
from transpile.frontends.python.translate.kernels import translate_kernel
from transpile.frontends.python.translate.unit import Unit
from transpile.frontends.python.types import element_of
from transpile.options import Options
from transpile.pipeline import porting
from transpile.runtimes.module import Module
from transpile.runtimes.python import reference_device

BATCH = 50
CASES = int(os.environ.get("TRANSPILE_CASES", 2 * BATCH))


def our_types(cases):
    """None if we refuse the code."""
    names = ", ".join(ARGUMENTS)
    text = f"{HEADER}@cuda.jit(device=True)\n{function('f', cases)}@cuda.jit\ndef kernel({names}):\n    f({names})\n"
    kernel = Project(Options()).read(Path("generated.py"), text.encode()).find("kernel", NOWHERE).value
    unit = Unit(Assumptions())
    try:
        translate_kernel(unit, kernel, [element_of(np.dtype(name)) for name in ARGUMENTS.values()], "kernel", "kernel")
    except Refused:
        return None
    return [str(item) for item in next(v for k, v in unit.compiled.items() if k[0].name == "f").returns.items]


@pytest.fixture
def numba_types(monkeypatch):
    """Numba's inference for a GPU, which needs none, stopped before it generates code."""
    monkeypatch.setattr(np, "row_stack", np.vstack, raising=False)
    need(find_spec("numba_cuda"), "numba-cuda")
    import numba
    from numba.cuda import compiler, dispatcher
    from numba.cuda.core import typed_passes

    class Inferred(BaseException):
        pass

    def stop(self, state):
        if state.func_id.func_name != "f":
            return legalise(self, state)
        raise Inferred(state.return_type)

    legalise = typed_passes.IRLegalization.run_pass
    monkeypatch.setattr(typed_passes.IRLegalization, "run_pass", stop)
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: types.SimpleNamespace(compute_capability=(9, 0)))

    def infer(cases, name="f"):
        """Under any other name it is compiled in full, as Numba rejects some code only after typing it."""
        names = {}
        exec(HEADER + function(name, cases), names)
        try:
            arguments = tuple(numba.from_dtype(np.dtype(type_)) for type_ in ARGUMENTS.values())
            return compiler.compile_cuda(names[name], None, arguments, cc=(9, 0)).signature.return_type
        except Inferred as found:
            return [str(numba.types.unliteral(item)) for item in found.args[0]]
        except Exception:  # Numba's lowering fails with many kinds of error.
            return None

    return infer


@pytest.mark.parametrize("seed", range(CASES // BATCH))
def test_types_are_numbas(seed, numba_types):
    generator = Generator(seed)
    typed, expected, wrong = {}, [], []
    while len(typed) < BATCH:
        case = {len(typed): generator.case(len(typed))}
        if found := our_types(case):
            typed |= case
            expected += found
        elif generator.random.random() < 0.15 and (theirs := numba_types(case, "whole")):
            wrong.append((case, "refused", theirs))
    if numba_types(typed) != expected:
        apart = (({number: typed[number]}, [expected[number]]) for number in typed)
        wrong += [(case, ours, theirs) for case, ours in apart if (theirs := numba_types(case)) != ours]
    assert not wrong, "\n".join(map(str, wrong))


def test_cmath_gives_numbas_types(numba_types):
    """Some of its functions make a `complex128` of a `complex64`."""
    cases = {n: [f"r{n} = {call}".replace("values[BASE]", "z").replace("z", "c64")] for n, call in enumerate(CALLS)}
    assert our_types(cases) == numba_types(cases) is not None


@pytest.mark.parametrize("seed", range(max(CASES // BATCH // 5, 1)))
def test_branches_on_constants_are_dropped_as_numba_drops_them(seed, numba_types):
    """Each case has a function of its own, for one case can change what Numba sees of another."""
    generator = Generator(seed)
    cases = [{0: generator.constant_case(0)} for _ in range(BATCH // 2)]
    typed = [(case, ours) for case in cases if (ours := our_types(case))]
    wrong = [(case, ours, theirs) for case, ours in typed if (theirs := numba_types(case)) != ours]
    assert not wrong, "\n".join(map(str, wrong))
    assert len(typed) > 0.7 * len(cases)


@pytest.mark.parametrize("seed", range(max(CASES // BATCH // 5, 1)))
def test_values_are_numbas(seed, tmp_path):
    """The reference is a GPU where there is one."""
    need(find_spec("numba"), "Numba")
    generator, cases, kinds = Generator(seed, exact=True), {}, []
    while len(cases) < 30:
        case = {len(cases): generator.case(len(cases))}
        if (found := our_types(case)) and not found[0].startswith("complex"):
            cases |= case
            kinds += found
    stores = [f"{'reals' if 'float' in kind else 'whole'}[i, {n}] = r[{n}]" for n, kind in enumerate(kinds)]
    names = ", ".join(ARGUMENTS)
    body = ["i = cuda.grid(1)", f"r = f({', '.join(f'{name}[i]' for name in ARGUMENTS)})", *stores]
    kernel = "\n    ".join((f"def kernel({names}, whole, reals):", *body))
    path = write(
        tmp_path, f"{HEADER}@cuda.jit(device=True)\n{function('f', cases)}@cuda.jit\n{kernel}\n", "generated.py"
    )

    def results(launch):
        outputs = np.zeros((64, len(cases)), np.int64), np.zeros((64, len(cases)))
        launch(1, 64, (*inputs(64, seed), *outputs))
        return outputs

    example = (*inputs(1, 0), np.zeros((2, 2), np.int64), np.zeros((2, 2)))
    source = porting.read(path, Options(instantiate=(signature_of("kernel", example),)))
    program = source.original_of(source.kernels[0])
    whole, reals = results(Module(program, reference_device(program, isolated=False)).get_function("kernel"))
    our_whole, our_reals = results(transpile.load(path, to="opencl").kernel)
    # A product may fuse with a sum on either side.
    same = (our_whole == whole) & np.isclose(our_reals, reals, rtol=1e-6, atol=1e-6, equal_nan=True)
    first = {column: np.argmin(same[:, column]) for column in np.flatnonzero(~same.all(axis=0))}
    wrong = [
        f"{cases[n]} gives {our_whole[row, n] or our_reals[row, n]}, not {whole[row, n] or reals[row, n]}, for "
        + str(
            {name: a[row].item() for name, a in zip(ARGUMENTS, inputs(64, seed), strict=True) if name in str(cases[n])}
        )
        for n, row in first.items()
    ]
    assert not wrong, "\n".join(wrong)
