"""Results whose order atomics decide, as when threads append to a list. They are compared after sorting."""

from collections.abc import Sequence

import numpy as np

from transpile.core.frozen import frozen
from transpile.launches.fills import Array
from transpile.launches.memory import Values, copy_values
from transpile.launches.signature import Input, Leaf

_LONGEST_RECORD = 16


@frozen
class Column:
    input: str
    leaf: Leaf
    places: Array
    """The flat positions of the list's part in this leaf, with a row for each of its entries."""

    def stored(self, values: Values) -> Array:
        array = values[self.input]
        assert array is not None
        return self.leaf.stored(array)

    def read(self, values: Values) -> Array:
        return np.asarray(self.stored(values).flat[self.places])


List = Sequence[Column]
"""Columns whose rows move together, such as the keys and values that one slot number indexes."""


def find_lists(inputs: Sequence[Input], before: Values, runs: Sequence[Values]) -> list[List]:
    """`runs` are results under different schedules. The lists are as wide as all of them allow."""
    lists: list[List] = []
    for each in (each for each in inputs if each.kind != "value" and before.get(each.name) is not None):
        for leaf in (*each.leaves, *each.pointers):
            whole = Column(each.name, leaf, np.zeros(0, int))
            old, first, *others = (_bits(whole.stored(values)) for values in (before, *runs))
            if all(np.array_equal(first, other) for other in others):
                continue
            places = np.flatnonzero(np.any([(other != first).any(axis=1) for other in (old, *others)], axis=0))
            widths = (width for width in range(_LONGEST_RECORD, 0, -1) if places.size % width == 0)
            columns = (Column(each.name, leaf, places.reshape(-1, width)) for width in widths)
            if column := next((column for column in columns if _is_reordered([column], runs)), None):
                alike = (n for n, other in enumerate(lists) if len(other[0].places) == len(column.places))
                joined = next((n for n in alike if _is_reordered([*lists[n], column], runs)), None)
                lists.append([column] if joined is None else [*lists.pop(joined), column])
    return lists


def in_order(lists: Sequence[List], values: Values) -> Values:
    ordered = copy_values(values) if lists else values
    for columns in lists:
        for column, rows in zip(columns, _sorted(columns, values), strict=True):
            column.stored(ordered).flat[column.places] = rows
    return ordered


def loosened(lists: Sequence[List], values: Values) -> list[List]:
    """Each leaf by itself and as a whole. A GPU may reorder more than the schedules that were tried did."""
    columns = (column for each in lists for column in each)
    return [[Column(c.input, c.leaf, np.arange(c.stored(values).size)[:, None])] for c in columns]


def _sorted(columns: List, values: Values) -> list[Array]:
    """Integers decide first, since rounding may reorder floats."""
    tables = [column.read(values) for column in columns]
    keys = [key for table in sorted(tables, key=lambda table: table.dtype.kind not in "fc") for key in table.T]
    order = np.lexsort(keys)
    return [table[order] for table in tables]


def _is_reordered(columns: List, runs: Sequence[Values]) -> bool:
    first, *others = (_sorted(columns, run) for run in runs)
    return all(np.array_equal(a, b, equal_nan=True) for other in others for a, b in zip(first, other, strict=True))


def _bits(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).reshape(-1, array.itemsize)
