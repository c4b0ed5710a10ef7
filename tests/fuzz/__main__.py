import argparse
import gc
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.fuzz.runner import COLUMNS, KINDS, run_seeds, shrunk

parser = argparse.ArgumentParser(prog="python -m tests.fuzz")
parser.add_argument("kind", choices=KINDS)
parser.add_argument("--kernels", type=int, default=100)
parser.add_argument("--seed", type=int, default=0, help="of the first kernel")
parser.add_argument("--to", help=f"any of {', '.join(COLUMNS)}; by default the emulators")
parser.add_argument("--batch", type=int, default=25, help="kernels in one file")
parser.add_argument("--jobs", type=int, default=1, help="files at a time")
parser.add_argument("--shrink", type=int, default=1, help="how many failures to shrink and print")

if __name__ == "__main__":
    options = parser.parse_args()
    columns = options.to.split(",") if options.to else KINDS[options.kind].EMULATORS
    seeds, failures = range(options.seed, options.seed + options.kernels), []
    batches = [seeds[start : start + options.batch] for start in range(0, len(seeds), options.batch)]
    with ProcessPoolExecutor(options.jobs, initializer=gc.set_threshold, initargs=(100_000,)) as pool:
        outcomes = pool.map(partial(run_seeds, options.kind, columns=columns), batches)
        for batch, found in zip(batches, outcomes, strict=True):
            for failure in found:
                failures.append(failure)
                print(f"seed {failure.seed}, {failure.column}: {failure.kind}: {failure.detail}", flush=True)
                if len(failures) <= options.shrink:
                    print(shrunk(options.kind, failure), flush=True)
            print(f"{batch.stop - options.seed} done", end="\r", file=sys.stderr)
    print(f"{len(seeds)} kernels on {','.join(columns)}: {len({failure.seed for failure in failures})} failed")
    sys.exit(bool(failures))
