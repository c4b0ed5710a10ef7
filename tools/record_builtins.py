"""Records what every built-in gives on an NVIDIA GPU, for `tests/rulebook/test_recorded.py`.

It needs nvcc and CuPy. From the top of the repository:

    python -m tools.record_builtins [OUTPUT]
"""

import json
import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

import cupy

from tests.rulebook import cases
from transpile import rulebook


def main(output: Path) -> None:
    rules = [rule for rule in rulebook.load().rules if cases.recordable(rule)]
    arguments = [cases.arguments(rule) for rule in rules]
    data = cupy.asarray(cases.pack(arguments))
    with tempfile.TemporaryDirectory() as folder:
        source, binary = Path(folder, "calls.cu"), Path(folder, "calls.cubin")
        source.write_text(cases.kernel(rules), encoding="utf-8")
        # CuPy's own builds flush subnormals to zero, which nvcc's do not.
        subprocess.run(["nvcc", "-cubin", "-arch=native", "-o", binary, source], check=True)
        cupy.RawModule(path=str(binary)).get_function("calls")((cases.COUNT // 32,), (32,), (data,))
    calls = {
        str(rule.prototype): {"given": [part.hex() for part in given], "got": [part.hex() for part in got]}
        for rule, given, got in zip(rules, arguments, cases.unpack(rules, data.get()), strict=True)
    }
    device = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    recording = {"recorded_on": f"{device}, CUDA {cupy.cuda.runtime.runtimeGetVersion()}", "calls": calls}
    output.write_bytes(lzma.compress(json.dumps(recording, indent=0).encode()))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else cases.RECORDING)
