import os
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT, need

DRIVER = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")


def test_oclgrind_finds_no_race_or_divergent_barrier_in_the_execution_cases(tmp_path):
    need(DRIVER.exists(), "Oclgrind")
    (tmp_path / "oclgrind.icd").write_text(str(DRIVER))
    log = tmp_path / "reports.txt"
    settings = {"OCL_ICD_VENDORS": str(tmp_path), "OCLGRIND_DATA_RACES": "1", "OCLGRIND_LOG": str(log)}
    cases = ["tests/conformance/test_recordings.py", "-k", "execution and opencl and not emulator"]
    run = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *cases]
    done = subprocess.run(run, cwd=ROOT, env=os.environ | settings, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert log.read_text() == ""
