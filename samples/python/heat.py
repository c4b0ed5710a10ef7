"""One explicit step of the heat equation on a plate whose edges are held fixed."""

from numba import cuda, float32


@cuda.jit
def heat_step(old, new, rate):
    x, y = cuda.grid(2)
    if 0 < y < old.shape[0] - 1 and 0 < x < old.shape[1] - 1:
        around = old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1]
        new[y, x] = old[y, x] + rate * (around - float32(4) * old[y, x])
