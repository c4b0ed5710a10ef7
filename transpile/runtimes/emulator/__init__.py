"""The CPU emulator: runs kernel text of any language whose built-ins a dialect supplies.

A dialect is a header in `templates/emulator` and a subclass of `EmulatedDevice`.
"""

from transpile.runtimes.emulator.device import EmulatedDevice
from transpile.runtimes.emulator.unit import Unit, entry_points, line_marker, without_shared_alignas

__all__ = ["EmulatedDevice", "Unit", "entry_points", "line_marker", "without_shared_alignas"]
