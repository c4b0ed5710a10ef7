"""Measures the time and the error of each `--fp64` mode on OpenCL, with the device's own doubles switched off.

python benchmarks/fp64_modes.py [--device NAME] [--threads N]
"""

import argparse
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


def run(path: Path, device: str | None, values: np.ndarray, **options: Any) -> list[tuple[float, np.ndarray]]:
    """For each kernel, its best time and its results."""
    real = "float" if values.dtype == np.float32 else "double"
    module = transpile.load(path, to="opencl", device=device, defines=[f"real={real}"], **options)
    measured = []
    for name in NAMES:
        out = np.zeros_like(values)
        times = [module.get_function(name)((len(values) // 256,), (256,), (values, out)) for _ in range(12)]
        measured.append((min(times), out))
    return measured


def main(device: str | None, threads: int) -> None:
    values = np.random.default_rng(0).uniform(0.25, 0.75, threads)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "modes.cu")
        path.write_text(KERNELS, encoding="utf-8")
        floats = run(path, device, values.astype(np.float32))
        print(f"| Time / `float`'s | {' | '.join(NAMES)} | Largest relative error |\n{'|---' * (len(NAMES) + 2)}|")
        truths = None
        for mode, options in MODES.items():
            measured = run(path, device, values, **options)
            truths = truths or measured
            ratios = (f"{own[0] / base[0]:.1f}" for own, base in zip(measured, floats, strict=True))
            error = max(np.abs(own[1] / true[1] - 1).max() for own, true in zip(measured, truths, strict=True))
            print(f"| {mode} | {' | '.join(ratios)} | {error:.0e} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device")
    parser.add_argument("--threads", type=int, default=1 << 20, help="a multiple of 256")
    main(**vars(parser.parse_args()))
