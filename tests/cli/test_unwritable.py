"""Folders that cannot be written, or are full, give a clear message and cost no file. Root is held to that too."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import need, write

resource = pytest.importorskip("resource")
KERNEL = "__global__ void k(int* p) { *p = 1; }\n"


def port(source, *, cache=None, largest_file=resource.RLIM_INFINITY):
    # Without this capability, permissions bind root as they do any owner.
    bound = [need(shutil.which("setpriv"), "setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    return subprocess.run(
        [*bound, sys.executable, "-B", "-m", "transpile", source, "--to", "hip", "-o", source.parent / "out"],
        env={**os.environ, **({"TRANSPILE_CACHE": str(cache)} if cache else {})},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file)),
        capture_output=True,
        text=True,
        check=False,
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_read_only_cache_is_done_without(tmp_path):
    (cache := tmp_path / "cache").mkdir(mode=0o555)
    done = port(write(tmp_path, KERNEL), cache=cache)
    assert (done.returncode, contents(cache), list(contents(tmp_path / "out"))) == (0, {}, ["kernel.hip"]), done.stderr


def test_an_output_that_cannot_be_replaced_stays_whole(tmp_path):
    source, out = write(tmp_path, KERNEL), tmp_path / "out"
    assert port(source).returncode == 0
    before = contents(out)
    source.write_text(KERNEL.replace("1", "2"))
    full = port(source, largest_file=100)
    out.chmod(0o555)
    for done, cause in ((full, "File too large"), (port(source), "Permission denied")):
        assert done.returncode == 2
        assert f"kernel.hip: error[E0006]: cannot write this file: {cause}" in done.stderr
    assert contents(out) == before
