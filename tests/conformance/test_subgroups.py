"""The form that OpenCL ports take on a GPU with subgroups, run on an emulator that is given them."""

import re
from dataclasses import replace

import pytest

from tests.conformance import test_recordings
from transpile.runtimes import registry
from transpile.runtimes.emulator.opencl import OpenClEmulator

WARP_CODE = re.compile(r"shfl|ballot|__(any|all|match_\w+|reduce_\w+)_sync|__syncwarp")
CASES = [
    case for case in test_recordings.CASES if any(WARP_CODE.search(path.read_text()) for path in case.glob("*.cu"))
]
# As in OpenCL, a shuffle is an error unless the whole subgroup comes to it.
SUBGROUPS = """
#undef __x86_64__
#undef __aarch64__
#define cl_khr_subgroups
#define cl_khr_subgroup_shuffle
extern constant uint emu_lane;
ulong emu_exchange(ulong mask, ulong value), emu_lane_value(uint lane);
static uint get_max_sub_group_size(void) { return WIDTH; }
static uint get_sub_group_local_id(void) { return emu_lane; }
static uint sub_group_shuffle(uint value, uint lane) { emu_exchange(~0ul, value); return emu_lane_value(lane) ERROR; }
static void sub_group_barrier(uint flags) { emu_exchange(~0ul, 0); }
#define FOLD(name, T, step) __attribute__((overloadable)) static T name(T value) { \\
    emu_exchange(~0ul, (uint)value); T a = emu_lane_value(0); \\
    for (uint lane = 1; lane < WIDTH; ++lane) { T b = emu_lane_value(lane); a = step; } \\
    return a; }
FOLD(sub_group_any, int, a || b) FOLD(sub_group_all, int, a && b) FOLD(sub_group_reduce_add, uint, a + b)
FOLD(sub_group_reduce_min, int, min(a, b)) FOLD(sub_group_reduce_min, uint, min(a, b))
FOLD(sub_group_reduce_max, int, max(a, b)) FOLD(sub_group_reduce_max, uint, max(a, b))
"""
WRONG = "^ 0x400000"


def give_subgroups(monkeypatch, width, error=""):
    class WithSubgroups(OpenClEmulator):
        def translate(self, program):
            subgroups = SUBGROUPS.replace("WIDTH", str(width)).replace("ERROR", error)
            return super().translate(replace(program, source=subgroups + program.source))

    device = WithSubgroups()
    device.warp_size = max(width, 32)
    monkeypatch.setattr(registry, "_opencl_devices", lambda only_emulators: [device])


@pytest.mark.parametrize("width", [16, 32, 64])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_shuffles_give_what_was_recorded(case, width, monkeypatch):
    give_subgroups(monkeypatch, width, error=WRONG if width < 32 else "")
    test_recordings.test_case(case, "opencl-emulator")


@pytest.mark.parametrize("width", [32, 64])
def test_subgroups_that_hold_whole_warps_are_used(width, monkeypatch):
    give_subgroups(monkeypatch, width, error=WRONG)
    with pytest.raises(AssertionError):
        test_recordings.test_case(next(c for c in CASES if c.name == "shuffle-block-reduce"), "opencl-emulator")
