"""Calls hiprtc. Run as a script, since its LLVM must not share a process with libclang's or an OpenCL driver's.

It reads a pickled list of `(library, text, options, name expressions, GPU)`,
and writes one of `(code object or None, log, lowered names)`.
"""

import ctypes
import pickle
import sys
from ctypes import byref, c_char_p, c_size_t, c_void_p
from pathlib import Path


def compile_text(
    library: str, text: str, options: list[str], names: list[str], gpu: int
) -> tuple[bytes | None, str, list[str]]:
    hiprtc, program = ctypes.CDLL(library), c_void_p()

    def fetch(what: str) -> bytes:
        size = c_size_t()
        getattr(hiprtc, f"hiprtcGet{what}Size")(program, byref(size))
        data = ctypes.create_string_buffer(size.value + 1)
        getattr(hiprtc, f"hiprtcGet{what}")(program, data)
        return data.raw[: size.value]

    def lowered(name: str) -> str:
        symbol = c_char_p()
        hiprtc.hiprtcGetLoweredName(program, name.encode(), byref(symbol))
        return (symbol.value or b"").decode()

    if gpu:
        # With no architecture among its options, hiprtc compiles for the runtime's current device.
        runtime = min(Path(library).parent.glob("*amdhip64*"))
        ctypes.CDLL(str(runtime)).hipSetDevice(gpu)
    hiprtc.hiprtcCreateProgram(byref(program), text.encode(errors="surrogateescape"), b"port.hip", 0, None, None)
    for name in names:
        hiprtc.hiprtcAddNameExpression(program, name.encode())
    status = hiprtc.hiprtcCompileProgram(program, len(options), (c_char_p * len(options))(*map(str.encode, options)))
    log = fetch("ProgramLog").decode(errors="replace")
    return (None, log, []) if status else (fetch("Code"), log, [lowered(name) for name in names])


if __name__ == "__main__":
    pickle.dump([compile_text(*request) for request in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
