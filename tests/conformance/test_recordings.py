"""Every port, and the emulated original, must give what an NVIDIA GPU gave."""

import tomllib

import numpy as np
import pytest

import transpile
from tests.support import CONFORMANCE

COLUMNS = {
    "cuda": ("cuda", None),
    "opencl": ("opencl", None),
    "opencl-emulator": ("opencl", "emulator"),
    "hip": ("hip", "emulator"),
    "hip64": ("hip", "emulator64"),
    "metal": ("metal", None),
}
CASES = sorted(path.parent for path in CONFORMANCE.glob("*/*/kernel.launch.toml"))
VARIABLE = "global."


def assert_matches(got, want, launch, name):
    for field in want.dtype.names or ():
        assert_matches(got[field], want[field], launch, f"{name}.{field}")
    if want.dtype.kind in "fc":
        wide = np.result_type(want.dtype, np.float64)
        np.testing.assert_allclose(got.astype(wide), want.astype(wide), launch["rtol"], launch["atol"], err_msg=name)
    elif not want.dtype.names:
        np.testing.assert_array_equal(got, want, err_msg=name)


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_case(case, column):
    [launch] = tomllib.loads((case / "kernel.launch.toml").read_text())["launch"]
    [source] = [path for path in case.glob("kernel.*") if path.suffix in (".cu", ".py")]
    values = dict(np.load(case / launch["inputs"]))
    target, device = COLUMNS[column]

    def run():
        instances = [launch["kernel"]] * ("<" in launch["kernel"])
        module = transpile.load(source, to=target, instantiate=instances, device=device)
        arguments = []
        for name, value in values.items():
            if name.startswith(VARIABLE):
                module.set_global(name.removeprefix(VARIABLE), value)
            else:
                arguments.append(value if value.ndim or value.dtype.names else value[()])
        function = module.get_function(launch["kernel"])
        function(tuple(launch["grid"]), tuple(launch["block"]), tuple(arguments), shared_mem=launch["shared_mem"])
        return module

    if (case / "may-refuse").exists() and column in (case / "may-refuse").read_text().split():
        with pytest.raises(transpile.Refused):
            run()
        return
    module = run()
    for name, want in np.load(case / launch["expected"]).items():
        got = values[name]
        if name.startswith(VARIABLE):
            data = np.asarray(module.get_global(name.removeprefix(VARIABLE))).tobytes()
            got = np.frombuffer(data, want.dtype).reshape(want.shape)
        assert_matches(got, want, launch, name)
