import argparse
import gc
import sys

from tests.fuzz.runner import COLUMNS, KINDS, run_seeds, shrunk

parser = argparse.ArgumentParser(prog="python -m tests.fuzz")
parser.add_argument("kind", choices=KINDS)
parser.add_argument("--kernels", type=int, default=100)
parser.add_argument("--seed", type=int, default=0, help="of the first kernel")
parser.add_argument("--to", default="opencl-emulator,hip,hip64,metal", help=f"any of {', '.join(COLUMNS)}")
parser.add_argument("--batch", type=int, default=25, help="kernels in one file")
parser.add_argument("--shrink", type=int, default=1, help="how many failures to shrink and print")
options = parser.parse_args()
gc.set_threshold(100_000)

seeds, failures = range(options.seed, options.seed + options.kernels), []
for start in range(0, len(seeds), options.batch):
    for failure in run_seeds(options.kind, seeds[start : start + options.batch], options.to.split(",")):
        failures.append(failure)
        print(f"seed {failure.seed}, {failure.column}: {failure.kind}: {failure.detail}", flush=True)
        if len(failures) <= options.shrink:
            print(shrunk(options.kind, failure), flush=True)
    print(f"{min(start + options.batch, len(seeds))} done", end="\r", file=sys.stderr)
print(f"{len(seeds)} kernels on {options.to}: {len({failure.seed for failure in failures})} failed")
sys.exit(bool(failures))
