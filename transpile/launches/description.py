"""Launches as data. A launch file, a guess and a recording all come to this form."""

from collections.abc import Mapping
from dataclasses import field
from pathlib import Path
from typing import Literal

from transpile.core.diagnostics import NOWHERE, Span
from transpile.core.frozen import frozen
from transpile.core.program import Dim3
from transpile.core.textures import Sampling

GLOBAL = "global."
"""Starts the name of a `__device__` or `__constant__` variable."""
POINTEE = "*"
"""Starts the name of the array that a stored pointer refers to. By itself it names such memory of no known type."""

Number = int | float | complex
Distribution = Literal["uniform", "integers", "normal", "log", "bits", "choice", "ascending", "permutation", "forward"]


@frozen
class Fill:
    """How to make an array's contents from a seed. Ranges include `low` and leave out `high`.

    - `uniform`, `integers`: any numbers, or whole ones, in the range.
    - `normal`: a bell curve with `low` and `high` one standard deviation from its middle.
    - `log`: magnitudes spread evenly over the orders from `abs(low)` to `high`, of either sign if `low` is negative.
    - `bits`: every bit pattern.
    - `choice`: picks from `values`.
    - `ascending`: starts at 0 and rises by whole steps in the range, as the row starts of a sparse matrix do.
    - `permutation`: 0, 1, 2 and so on, shuffled within runs of `high`, or as a whole.
    - `forward`: each element's own index plus a whole step in the range, or -1 past the end, as in a linked list.

    With any other kind than `choice`, picks from `values` replace a quarter of the elements.
    """

    kind: Distribution = "uniform"
    low: int | float | None = None
    high: int | float | None = None
    values: tuple[int | float, ...] = ()


@frozen
class Data:
    """What is said of one array, or of one field of its elements."""

    shape: tuple[int, ...] | None = None
    fill: Fill | None = None
    value: Number | tuple[Number, ...] | None = None
    """One number for every element, or all of them in order."""
    file: Path | None = None
    key: str | None = None
    """Which array of an `.npz` file."""
    dtype: str | None = None
    """For a Python kernel, which takes its types from its arguments."""
    same_as: str | None = None
    """Another parameter, whose array is passed for this one too."""
    null: bool = False
    offset: int = 0
    """How many bytes into its array, or that of `same_as`, the parameter points."""
    strides: tuple[int, ...] | None = None
    """In bytes, for a recorded array of a Python kernel."""
    into: str | None = None
    """For stored pointers, the array that they refer to. The numbers are then indices in it, and -1 is null."""
    sampling: Sampling | None = None
    """For a texture or surface object. The other fields then describe its texels."""

    @property
    def layout(self) -> "Data":
        """Where the array is, without what it holds."""
        return Data(same_as=self.same_as, offset=self.offset, strides=self.strides)

    @property
    def has_size(self) -> bool:
        return bool(self.shape is not None or self.file or self.same_as or self.null or isinstance(self.value, tuple))


@frozen
class Launch:
    """A launch, or as much of one as a launch file pins. None stands for what is still to be guessed."""

    kernel: str
    grid: Dim3 | None = None
    block: Dim3 | None = None
    shared_mem: int | None = None
    args: Mapping[str, Data] = field(default_factory=dict)
    """By name: `n`, `params.n`, `nodes.weight`, `global.table`."""
    seed: int = 0
    rtol: float | None = None
    atol: float | None = None
    inputs: Path | None = None
    """An `.npz` file with every argument, in order. `args` then gives only their layout."""
    expected: Path | None = None
    recorded_on: str = ""
    source: str = ""
    """The digest of the source that was recorded."""
    span: Span = field(default=NOWHERE, compare=False)
    """Its place in a launch file."""
    captured: bool = False
    """The user's program made it, so it cannot be guessed again."""
    adapted: bool = field(default=False, compare=False)
    """The check has since changed its size, a scalar or its data."""
    blocks: tuple[int, ...] = ()
    """If any, only these blocks of the grid are run, which takes an emulator. No launch file holds such a launch."""

    @property
    def recorded_on_gpu(self) -> bool:
        """Results that a person supplied name no device, and are taken at their word."""
        return bool(self.expected) and "emulator" not in self.recorded_on

    def __str__(self) -> str:
        def dimensions(sizes: Dim3 | None) -> str:
            return "x".join(map(str, sizes or ())).removesuffix("x1").removesuffix("x1")

        numbers = [
            f"{name}={data.value}"
            for name, data in self.args.items()
            if isinstance(data.value, int | float) and data.shape is None
        ]
        aliases = [f"{name}={data.same_as}" for name, data in self.args.items() if data.same_as]
        geometry = [f"grid {dimensions(self.grid)}", f"block {dimensions(self.block)}"]
        geometry[0] += f" ({len(self.blocks):,} of its blocks)" if self.blocks else ""
        origin = ["adapted from the program's" if self.adapted else "from the program"] if self.captured else []
        return ", ".join([*geometry, *numbers[:12], *aliases, *origin])
