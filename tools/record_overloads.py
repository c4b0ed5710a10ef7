"""Records the result type that nvcc and NVRTC give each built-in, for `tests/rulebook/test_overloads.py`.

It needs the CUDA toolkit and no GPU, and asks only what the recording lacks. From the top of the repository:

    python -m tools.record_overloads PATH/libnvrtc.so.13
"""

import ctypes
import json
import lzma
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from ctypes import byref, c_char_p, c_size_t, c_void_p
from functools import partial
from pathlib import Path

from tests.rulebook import overloads

ARCHITECTURE = "-arch=sm_90"
CALLS_AT_ONCE = 40
"""nvcc takes many gigabytes for all of them."""


def nvcc(text: str) -> tuple[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        source, binary = Path(folder, "calls.cu"), Path(folder, "calls.cubin")
        source.write_text(text, encoding="utf-8")
        subprocess.run(["nvcc", "-cubin", "-w", ARCHITECTURE, "-o", binary, source], check=True)
        banner = subprocess.run(["nvcc", "--version"], capture_output=True, text=True, check=True).stdout
        return re.findall(r"V([\d.]+)", banner)[0], binary.read_bytes()


def nvrtc(library: str, text: str) -> tuple[str, bytes]:
    for builtins in Path(library).parent.glob("libnvrtc-builtins.so*"):
        ctypes.CDLL(str(builtins))  # NVRTC opens it by name alone.
    api, program = ctypes.CDLL(library), c_void_p()

    def fetch(what: str) -> bytes:
        size = c_size_t()
        getattr(api, f"nvrtcGet{what}Size")(program, byref(size))
        data = ctypes.create_string_buffer(size.value)
        getattr(api, f"nvrtcGet{what}")(program, data)
        return data.raw

    plan = subprocess.run(["nvcc", "--dryrun", "-c", "none.cu"], capture_output=True, text=True, check=True).stderr
    options = [ARCHITECTURE, "-w", "-std=c++17", re.findall(r'INCLUDES="(-I[^"]*)"', plan)[0]]
    api.nvrtcCreateProgram(byref(program), text.encode(), b"calls.cu", 0, None, None)
    if api.nvrtcCompileProgram(program, len(options), (c_char_p * len(options))(*map(str.encode, options))):
        sys.exit(fetch("ProgramLog").decode())
    major, minor = ctypes.c_int(), ctypes.c_int()
    api.nvrtcVersion(byref(major), byref(minor))
    return f"{major.value}.{minor.value}", fetch("CUBIN")


def main(library: str) -> None:
    recording = overloads.recording() if overloads.RECORDING.exists() else {}
    compilers: dict[str, Callable[[str], tuple[str, bytes]]] = {"nvcc": nvcc, "nvrtc": partial(nvrtc, library)}
    for name, compile_ in compilers.items():
        calls = [call for call in overloads.calls() if name == "nvcc" or not call.startswith("std::")]
        known = recording.setdefault(name, {"rows": {}})
        rows, new = known["rows"], [call for call in calls if call not in known["rows"]]
        for first in range(0, len(new), CALLS_AT_ONCE):
            asked = {call: overloads.mixes(call) for call in new[first : first + CALLS_AT_ONCE]}
            known["version"], binary = compile_(overloads.source(asked))
            rows |= overloads.answers_in(binary, asked)
        known["rows"] = {call: rows[call] for call in calls}
    overloads.RECORDING.write_bytes(lzma.compress(json.dumps(recording, indent=0).encode()))


if __name__ == "__main__":
    main(sys.argv[1])
