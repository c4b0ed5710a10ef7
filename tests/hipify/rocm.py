"""Reads a port's device code against the header that ROCm 7's hiprtc has built in.

`TRANSPILE_ROCM7_HEADER` names that `hiprtc_runtime.h`, which the `rocm-llvm-python` wheel holds.
"""

import os

from clang.cindex import Diagnostic, Index

from tests.support import need
from transpile.runtimes.hip.compiler import with_prelude

PYTORCH_FLAGS = ("-D__HIP_NO_HALF_OPERATORS__=1", "-D__HIP_NO_HALF_CONVERSIONS__=1")
"""What PyTorch adds when it builds an extension for ROCm."""
_AS_HIPRTC = ("-x", "hip", "--cuda-device-only", "--offload-arch=gfx942", "-nogpulib", "-nogpuinc", "-std=c++17", "-w")


def read_by_rocm7(source, *options):
    """The port's declarations. Any error fails the test."""
    header = need(os.environ.get("TRANSPILE_ROCM7_HEADER"), "ROCm 7's header")
    text, flags = with_prelude(source)
    arguments = [*_AS_HIPRTC, "-D__HIPCC_RTC__", *flags, "-include", header, "-isystem", os.devnull, *options]
    unit = Index.create().parse("port.hip", arguments, [("port.hip", text)])
    assert not [str(each) for each in unit.diagnostics if each.severity >= Diagnostic.Error]
    return list(unit.cursor.get_children())
