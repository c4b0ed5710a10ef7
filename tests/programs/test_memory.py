"""100,000 allocations from four host threads."""

import sys
from pathlib import Path

import pytest

from tests.support import command

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def churn(target, device, *flags):
    done = command("run", Path(__file__).with_name("churn.cu"), "--to", target, "--device", device, *flags)
    assert (done.returncode, "Sanitizer" in done.stderr) == (0, False), done.stderr
    wrong, kibibytes = map(int, done.stdout.split())
    assert wrong == 0
    return kibibytes


@pytest.mark.parametrize(("target", "device"), [("opencl", "pocl"), ("metal", "emulator")])
def test_the_process_does_not_grow(target, device):
    assert churn(target, device) < 1024  # The smallest block of the heap for each allocation would make 3,125.


@pytest.mark.parametrize("sanitizer", ["address,undefined", "thread"])
def test_sanitizers_find_nothing_in_the_runtime(sanitizer):
    churn("hip", "emulator", "-Xcompiler", f'"-fsanitize={sanitizer}",-fno-sanitize-recover=all')
