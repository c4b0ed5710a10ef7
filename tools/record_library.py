"""Records what the probes of the device library give on an NVIDIA GPU, built by nvcc with NVIDIA's own headers.

    python tools/record_library.py [--out FOLDER] [--compile-only] [PROBE.cu ...]

It uses nothing of transpile, so a fault of ours cannot reach a recording. docs/libraries.md describes a probe.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

PROBES = Path(__file__).parent.parent / "tests" / "library" / "probes"
INPUT_LENGTH, OUTPUT_LENGTH = 4096, 16384
_KERNEL = re.compile(r'(?:^// launch: (.*)\n)?^extern "C" __global__ void (\w+)\(([^)]*)\)', re.MULTILINE)
_PARAMETER = re.compile(r"\s*(const )?([\w ]+?)\s*\*\s*(\w+)\s*")
_TYPES = {
    **{"signed char": "i1", "short": "i2", "int": "i4", "long long": "i8"},
    **{"unsigned char": "u1", "unsigned short": "u2", "unsigned": "u4", "unsigned long long": "u8"},
    **{"__half": "f2", "float": "f4", "double": "f8"},
}


class Parameter(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    is_input: bool

    def initial(self) -> NDArray[Any]:
        """An input's values depend on its name alone. NumPy promises that the raw stream never changes."""
        if not self.is_input:
            return np.zeros(OUTPUT_LENGTH, self.dtype)
        bits = np.random.PCG64(zlib.crc32(self.name.encode())).random_raw(INPUT_LENGTH)
        return (bits / 2.0**61 - 4 if self.dtype.kind == "f" else bits).astype(self.dtype)


class Probe(NamedTuple):
    name: str
    parameters: tuple[Parameter, ...]
    grid: tuple[int, ...]
    block: tuple[int, ...]
    rtol: float
    atol: float

    def outputs(self, arguments: list[NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """Under the names that they have in a recording."""
        pairs = zip(self.parameters, arguments, strict=True)
        return {f"{self.name}.{parameter.name}": array for parameter, array in pairs if not parameter.is_input}


def probes_in(path: Path) -> list[Probe]:
    probes = []
    for launch, name, parameters in _KERNEL.findall(path.read_text()):
        settings = {"grid": "1", "block": "32", "rtol": "0", "atol": "0"}
        settings.update(setting.split() for setting in launch.split(",") if setting)
        grid, block = (tuple(map(int, settings[size].split("x"))) for size in ("grid", "block"))
        described = tuple(map(_parameter, parameters.split(",")))
        probes.append(Probe(name, described, grid, block, float(settings["rtol"]), float(settings["atol"])))
    return probes


def _parameter(text: str) -> Parameter:
    found = _PARAMETER.fullmatch(text)
    if not found or found[2] not in _TYPES:
        raise ValueError(f"`{text.strip()}` is not a pointer to one of: {', '.join(_TYPES)}")
    return Parameter(found[3], np.dtype(_TYPES[found[2]]), bool(found[1]))


def _compile(path: Path, folder: str, arch: str) -> Path | None:
    cubin = Path(folder, f"{path.stem}.cubin")
    command = ["nvcc", "-std=c++17", "-w", "--expt-relaxed-constexpr", f"-arch={arch}", "-cubin", "-o", cubin, path]
    return None if subprocess.run(list(map(str, command)), check=False).returncode else cubin


def _record(path: Path, cubin: Path, folder: Path) -> None:
    import cupy

    module = cupy.RawModule(path=str(cubin))
    recording: dict[str, Any] = {}
    for probe in probes_in(path):
        arguments = [cupy.asarray(parameter.initial()) for parameter in probe.parameters]
        module.get_function(probe.name)(probe.grid, probe.block, tuple(arguments))
        recording.update(probe.outputs([argument.get() for argument in arguments]))
    device = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    np.savez_compressed(folder / f"{path.stem}.npz", recorded_on=device, **recording)
    print(f"recorded {path.name} on {device}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("probes", nargs="*", type=Path, default=sorted(PROBES.glob("*.cu")))
    parser.add_argument("--out", type=Path, help="where the recordings go; by default, beside the probes")
    parser.add_argument("--compile-only", action="store_true", help="needs no GPU")
    options = parser.parse_args()
    arch = "sm_90" if options.compile_only else "native"
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(4) as pool:
        cubins = list(pool.map(lambda path: _compile(path, folder, arch), options.probes))
        for path, cubin in zip(options.probes, cubins, strict=True):
            probes_in(path)
            if cubin and not options.compile_only:
                _record(path, cubin, options.out or path.parent)
    return 0 if all(cubins) else 1


if __name__ == "__main__":
    sys.exit(main())
