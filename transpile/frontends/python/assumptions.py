"""What a launch can promise beyond its arguments' types. A live kernel is specialised on these too."""

from transpile.core.frozen import frozen

COMPACT_LIMIT = 1 << 30


@frozen
class Assumptions:
    compact: bool = False
    """No array spans more than `COMPACT_LIMIT` elements, nor the grid more threads on an axis, so indices fit `int`."""
    disjoint: bool = False
    """No two array arguments share memory."""
    offsets: bool = False
    """An array may begin inside its buffer, so each needs a `start` even if it is contiguous."""
