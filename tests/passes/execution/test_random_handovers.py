"""Random kernels of one warp that use shared memory with no barrier, against a model that runs them in step."""

import random

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write

LANES = np.arange(32)
DATA = (LANES * 7 % 23).astype(np.uint32)
KERNEL = """__global__ void k%d(const unsigned* g, unsigned* out) {
    __shared__ unsigned a[64], b[64];
    int t = threadIdx.x;
    unsigned v = g[t];
    a[t] = a[t + 32] = b[t] = b[t + 32] = t;
    __syncthreads();
    %s
    __syncthreads();
    out[t] = v + 3 * a[t] + 5 * a[t + 32] + 7 * b[t] + 11 * b[t + 32];
}
"""


def statement(rng, in_loop=False, depth=0):
    """Its CUDA, and a function that runs it on the variables for a mask of lanes. No two lanes store to one place."""
    step, kind = rng.choice([1, 2, 16]), rng.random()
    own = ["t", f"t + {step}", f"(t + {step}) % 32", f"t ^ {step}", "31 - t", *["t + i", "t + i % 2 * 32"] * in_loop]
    to, source = rng.choice("ab"), rng.choice("ab")
    at, read = rng.choice(own), rng.choice([*own, "0", "t >> 1"])

    def value(text, names):
        return np.broadcast_to(eval(text, {}, names), 32)

    def store(names, lanes):
        names[to][value(at, names)[lanes]] = (names["v"] + names[source][value(read, names)])[lanes]

    def load(names, lanes):
        names["v"] = np.where(lanes, names["v"] * 3 + names[source][value(read, names)], names["v"])

    if kind < 0.4 or depth == 2:
        return f"{to}[{at}] = v + {source}[{read}];", store
    if kind < 0.7:
        return f"v = v * 3 + {source}[{read}];", load
    is_loop = kind > 0.85 and not in_loop
    texts, steps = zip(*(statement(rng, in_loop or is_loop, depth + 1) for _ in range(2)), strict=True)
    test = rng.choice(["t < 16", "t % 2 == 0", "t == 31", "g[t] % 2 == 0"])

    def nested(names, lanes):
        for i in range(3) if is_loop else [names["i"]]:
            names["i"] = i
            for each in steps:
                each(names, lanes if is_loop else lanes & value(test, names))

    return f"{'for (int i = 0; i < 3; i++)' if is_loop else f'if ({test})'} {{ {' '.join(texts)} }}", nested


@pytest.mark.parametrize("target", ["opencl", "cuda"])
def test_results_are_those_of_the_model(tmp_path, target):
    rng = random.Random(1)
    kernels = [[statement(rng) for _ in range(3)] for _ in range(24)]
    source = "".join(KERNEL % (n, " ".join(text for text, _ in body)) for n, body in enumerate(kernels))
    module = transpile.load(write(tmp_path, source), target, device="emulator")
    for number, body in enumerate(kernels):
        a, b = (np.tile(LANES, 2).astype(np.uint32) for _ in range(2))
        names = {"t": LANES, "i": 0, "g": DATA, "v": DATA, "a": a, "b": b}
        for _, run in body:
            run(names, np.ones(32, bool))
        expected = names["v"] + 3 * a[:32] + 5 * a[32:] + 7 * b[:32] + 11 * b[32:]
        got = run_kernel(module, f"k{number}", 1, 32, [DATA, np.zeros(32, np.uint32)])[1]
        assert got.tolist() == expected.tolist(), [text for text, _ in body]
