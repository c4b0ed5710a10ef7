"""The assignment step of k-means: each point's nearest centre, and how many points each centre gets."""

import math

from numba import cuda, float32


@cuda.jit(device=True)
def squared_distance(p, q):
    total = float32(0)
    for a, b in zip(p, q):  # noqa: B905 (Numba's zip takes no keywords)
        total += (a - b) ** 2
    return total


@cuda.jit
def nearest_centre(points, centres, labels, counts):
    for i in range(cuda.grid(1), len(points), cuda.gridsize(1)):
        best, least = 0, float32(math.inf)
        for k, centre in enumerate(centres):
            distance = squared_distance(points[i], centre)
            if distance < least:
                best, least = k, distance
        labels[i] = best
        cuda.atomic.add(counts, best, 1)
