"""Runs recorded cases on Intel's driver with subgroups of one width, and prints the device and what differs.

Usage: on_intel.py WIDTH [CASE]. Naming a case spoils the subgroup shuffles of that width, to show that it uses them.
"""

import json
import sys

from transpile.check.selftest import Run, first_difference, recorded_cases
from transpile.runtimes import registry
from transpile.runtimes.opencl import OpenClDevice

width, *spoiled = sys.argv[1:]
prefix = f"#define TP_SUBGROUP_SIZE {width}\n"
if spoiled:
    shuffle = "intel_sub_group_shuffle(value, lane)"
    prefix += f"#define {shuffle} (get_max_sub_group_size() == {width} ? 0 : {shuffle})\n"
build = OpenClDevice._compile
OpenClDevice._compile = lambda self, source, options: build(self, prefix + source, options)
registry._isolate = registry._share = registry.find_device  # A child process would not see that change.

cases = [case for case in recorded_cases() if case.name in spoiled or not spoiled]
cases = [case for case in cases if not Run(case, "opencl", "intel").may_be_refused]
differences = {case.name: first_difference(Run(case, "opencl", "intel")) for case in cases}
print(json.dumps([registry.find_device("opencl", "intel").description, differences]))
