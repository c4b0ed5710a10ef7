"""Helpers that tests of every part share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import transpile

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "samples"
CONFORMANCE = ROOT / "tests" / "conformance"


def write(folder, text, name="kernel.cu"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def marked_line(text, mark):
    """The number of the line that ends in the comment `// mark`."""
    return next(number for number, line in enumerate(text.split("\n"), 1) if line.endswith(f"// {mark}"))


def run_kernel(module, kernel, grid, block, args, shared_mem=0):
    """Launch on copies of the arguments, and return the copies."""
    copies = [arg.copy() if isinstance(arg, np.ndarray) else arg for arg in args]
    module.get_function(kernel)(grid, block, tuple(copies), shared_mem=shared_mem)
    return copies


def refusal_codes(path, to, **options):
    """The diagnostic codes of each refused kernel."""
    port = transpile.port(path, to=to, partial=True, **options)
    return {refusal.kernel: [d.code for d in refusal.diagnostics] for refusal in port.refusals}


def command(*args, cwd=None, env=None, stdin=None):
    """Run `transpile` as a user would."""
    return subprocess.run(
        [sys.executable, "-m", "transpile", *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )


def need(found, what):
    """Skip a test whose tool is absent, except in CI, which installs them all."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found
