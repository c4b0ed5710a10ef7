"""HIP text on the emulator, compiled as C++ against `templates/emulator/hip`."""

from transpile.core.program import Program
from transpile.runtimes.emulator import EmulatedDevice, Unit, entry_points, line_marker
from transpile.runtimes.emulator.standard_library import library_flags
from transpile.runtimes.hip.compiler import without_hip_includes


class HipEmulator(EmulatedDevice):
    def __init__(self, width: int) -> None:
        name = "emulator" if width == 32 else f"emulator{width}"
        super().__init__("hip", name, f"emulated {width}-wide wavefronts", warp_size=width)

    def translate(self, program: Program) -> Unit:
        flags = [*library_flags(program.options), f"-D__AMDGCN_WAVEFRONT_SIZE={self.warp_size}", "-Wno-narrowing"]
        if "hip_fp16.h" not in program.source:
            flags.append("-DHIP_NO_HALF")
        code = line_marker(program.path) + without_hip_includes(program.source) + entry_points(program)
        symbols = tuple(variable.name for variable in program.variables)
        return Unit(f'#include "hip/prelude.h"\n{code}', tuple(flags), symbols=symbols)
