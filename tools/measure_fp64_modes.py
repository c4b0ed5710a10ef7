"""Measures the time and the error of each `--fp64` mode on OpenCL, with the device's own doubles switched off.

python -m tools.measure_fp64_modes [DEVICE]
"""

import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import transpile

KERNELS = """
__global__ void arithmetic(const real* in, real* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    real x = in[i], sum = x;
    #pragma unroll 8
    for (int k = 0; k < 512; k++) sum = sum * x + x;
    out[i] = sum;
}
__global__ void roots(const real* in, real* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    real x = in[i], value = x;
    #pragma unroll 1
    for (int k = 0; k < 64; k++) value = sqrt(value + x / value);
    out[i] = value;
}
__global__ void functions(const real* in, real* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    real x = in[i], value = x;
    #pragma unroll 1
    for (int k = 0; k < 16; k++) value = exp(-x * value) + log(1 + sin(value));
    out[i] = value;
}
"""
NAMES = ("arithmetic", "roots", "functions")
MODES: dict[str, dict[str, Any]] = {
    "the device's doubles": {},
    "--fp64 exact": {"software_fp64": True},
    "--fp64 pair": {"software_fp64": True, "fp64": "pair"},
    "--fp64 float": {"software_fp64": True, "fp64": "float"},
}
THREADS = 1 << 20


def run(path: Path, device: str | None, values: np.ndarray, **options: Any) -> list[tuple[float, np.ndarray]]:
    """For each kernel, its median time and its results."""
    real = "float" if values.dtype == np.float32 else "double"
    module = transpile.load(path, to="opencl", device=device, defines=[f"real={real}"], **options)
    measured = []
    for name in NAMES:
        out = np.zeros_like(values)
        times = [module.get_function(name)((THREADS // 256,), (256,), (values, out)) for _ in range(6)]
        measured.append((statistics.median(times[1:]), out))
    return measured


def main(device: str | None) -> None:
    values = np.random.default_rng(0).uniform(0.25, 0.75, THREADS)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "modes.cu")
        path.write_text(KERNELS, encoding="utf-8")
        floats = run(path, device, values.astype(np.float32))
        modes = {mode: run(path, device, values, **options) for mode, options in MODES.items()}
    truths = next(iter(modes.values()))
    print(f"| Time / `float`'s | {' | '.join(NAMES)} | Largest relative error |\n{'|---' * (len(NAMES) + 2)}|")
    for mode, measured in modes.items():
        ratios = (f"{own[0] / base[0]:.1f}" for own, base in zip(measured, floats, strict=True))
        error = max(np.abs(own[1] / true[1] - 1).max() for own, true in zip(measured, truths, strict=True))
        print(f"| {mode} | {' | '.join(ratios)} | {error:.0e} |")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else None)
