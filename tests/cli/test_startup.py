import subprocess
import sys
from pathlib import Path

MOST_MODULES = 270


def test_a_small_port_loads_few_modules(tmp_path):
    """Loading is half of a small port's time, which must stay below nvcc's. Import what is rare where it is used."""

    def imported(factor):
        Path(tmp_path, "k.cu").write_text(f"__global__ void k(float* x) {{ x[threadIdx.x] *= {factor}; }}")
        words = [sys.executable, "-X", "importtime", "-m", "transpile", "k.cu", "--to", "metal"]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert done.stdout == "wrote k.metal\n"
        return {line.split()[-1] for line in done.stderr.splitlines()}

    imported(2)  # It fills the cache.
    assert sum(name.startswith("transpile") for name in imported(3)) <= MOST_MODULES
