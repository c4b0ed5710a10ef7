"""`cupy.random`, on the host. A seed gives the numbers that CuPy draws on a GPU."""

import os
from typing import Any

import numpy as np

from transpile.live.cupy.arrays import call
from transpile.live.cupy.random.generator import XORWOW, Generator
from transpile.live.cupy.random.random_state import RandomState


def _default_rng(seed: Any = None) -> Generator:
    if isinstance(seed, Generator):
        return seed
    return Generator(seed if isinstance(seed, XORWOW) else XORWOW(seed))


def _tally(outcomes: Any, kinds: int) -> Any:
    """Along the last axis."""
    counts = np.zeros((*outcomes.shape[:-1], kinds), np.int64)
    np.add.at(counts, (*np.indices(outcomes.shape, sparse=True)[:-1], outcomes), 1)
    return counts


def contents() -> dict[str, Any]:
    seed = os.environ.get("CUPY_SEED")
    state = RandomState(seed and int(seed))

    def set_random_state(rs: RandomState) -> None:
        nonlocal state
        state = rs

    def of_the_state(name: str) -> Any:
        return (lambda *args, **keywords: getattr(state, name)(*args, **keywords)) if hasattr(state, name) else None

    def random_integers(low: Any, high: Any = None, size: Any = None) -> Any:
        return state.randint(1, low + 1, size) if high is None else state.randint(low, high + 1, size)

    def multinomial(n: int, pvals: Any, size: Any = None) -> Any:
        outcomes = state.choice(len(pvals), (*np.broadcast_shapes(() if size is None else size), n), p=pvals)
        return call(_tally, outcomes, len(pvals))

    return {
        **{"RandomState": RandomState, "Generator": Generator, "XORWOW": XORWOW, "default_rng": _default_rng},
        **{"get_random_state": lambda: state, "set_random_state": set_random_state, "bytes": np.random.bytes},
        **{"random_integers": random_integers, "multinomial": multinomial},
        "__getattr__": lambda name: None if name.startswith("_") else of_the_state(name),
    }
