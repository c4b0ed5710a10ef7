"""What a runtime is given: source text and a description of its kernels' parameters.

Nothing here mentions the IR, so an original and its port are described in the same terms.
"""

import re
from dataclasses import field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from transpile.core.diagnostics import NOWHERE, Span
from transpile.core.frozen import frozen
from transpile.options import Options, TargetName

Dim3 = tuple[int, int, int]


@frozen
class DataField:
    name: str
    offset: int
    type: "DataType"


@frozen
class DataType:
    """Bytes as CUDA lays them out.

    A vector is a `struct` of x, y, z and w; an enum is its integer; the fields of a `union` overlap.
    An `ndarray` is an array argument of a Python kernel, which has a shape and strides.
    """

    kind: Literal[
        "void", "bool", "int", "uint", "float", "bfloat", "complex", "pointer", "array", "ndarray", "struct", "union"
    ]
    size: int
    align: int
    name: str = field(default="", compare=False)
    """As the source spells it."""
    fields: tuple[DataField, ...] = ()
    element: "DataType | None" = None
    """What a pointer points to, or an array or ndarray holds."""
    count: int = 0
    """An array's length, or an ndarray's rank."""
    const: bool = False
    """Whether the data behind a pointer or ndarray is read-only."""
    restrict: bool = False
    order: Literal["C", "F", "A"] = "A"
    """The layout that an ndarray must have; `A` takes any strides."""
    enumerators: tuple[int, ...] = ()


@frozen
class Parameter:
    """One argument as the caller passes it. These are the same for an original and all its ports."""

    name: str
    type: DataType


@frozen
class Origin:
    """Where the host gets the value of one parameter of a compiled entry point.

    - `value`: the bytes of argument `argument`. Pointers inside a struct may be left zero.
    - `buffer`: the array that is argument `argument`, or that the pointer at byte `offset` of that struct refers to.
    - `shape`, `stride`: a 64-bit extent, or stride in elements, along `axis` of that ndarray argument.
    - `start`: the 64-bit index of that ndarray's first element in its buffer, which is not 0 under negative strides.
    - `variable`: a buffer that holds the `__device__` or `__constant__` variable `name`.
    - `shared`: the launch's dynamic shared memory.
    - `shared_size`: its length in bytes, as a 32-bit unsigned value.
    - `scratch`: a buffer of `offset` bytes for each block of the grid, whose contents do not matter.
    - `status`: the buffer in which the kernel reports its `messages`. See `status.py`.
    """

    kind: Literal[
        "value", "buffer", "shape", "stride", "start", "variable", "shared", "shared_size", "scratch", "status"
    ]
    argument: int = 0
    offset: int = 0
    axis: int = 0
    name: str = ""


@frozen
class Binding:
    """One parameter of a compiled entry point, as the program's text declares it."""

    name: str
    origin: Origin
    index: int
    """The OpenCL, CUDA or HIP argument position, or Metal's `buffer` or `threadgroup` index."""
    declaration: str = ""
    offset: int | None = None
    """Where Metal's slots run out, values share the one buffer at `index`, each at this byte offset."""


@frozen
class Message:
    """A `printf`, `assert` or `__trap`, which a port reports by its `id` in the status buffer."""

    id: int
    """A 32-bit digest of the other fields, and never 0. So the kernels of all programs can share one buffer."""
    kind: Literal["printf", "assert", "trap"]
    text: str
    """The format of a `printf`, or the condition of an `assert` where that is known."""
    arguments: str = ""
    """A letter for each argument of a `printf`: `i` and `l` are integers of 32 and 64 bits, `f` is a float, `d` a
    double and `s` a string."""
    span: Span = NOWHERE


@frozen
class Variant:
    """The edit that lets the facts of a launch be built into a kernel. See `variants.py`."""

    preamble: str
    head: str
    """The kernel's text up to its body, which `new_head` replaces."""
    new_head: str
    written: tuple[int, ...]
    """The bindings whose memory it may change."""


@frozen
class Kernel:
    name: str
    """What users call it: `saxpy`, `billing::price`, `reduce<float, 128>`."""
    entry: str
    """What the program calls it. In CUDA and HIP this is a C++ name expression."""
    parameters: tuple[Parameter, ...]
    bindings: tuple[Binding, ...]
    span: Span = NOWHERE
    """The definition, in the user's source."""
    max_threads: int | None = None
    """From `__launch_bounds__`."""
    variables: tuple[str, ...] = ()
    """The device variables that it can reach."""
    distinct: tuple[tuple[int, int], ...] = ()
    """Pairs of arguments that this program, unlike the original, needs not to overlap. Such a launch is refused."""
    may_overlap: bool = False
    """It was printed so that its buffers may overlap, even in a language that assumes that they do not."""
    messages: tuple[Message, ...] = ()
    """What it can report, if it has a `status` binding."""
    variant: Variant | None = None
    broadcast: tuple[str, ...] = ()
    """The arrays whose shapes must agree as NumPy's broadcasting asks, as those of CuPy's `ElementwiseKernel` do."""
    reduced: tuple[str, ...] = ()
    """Those among them that have an extent of 1 on each axis that the kernel folds."""


def base_name(kernel: str) -> str:
    """A kernel's name without the arguments of a template or the types of a Python kernel."""
    return kernel.partition("<")[0].partition("(")[0].strip()


def unspaced(kernel: str) -> str:
    """A kernel's name in the form in which two spellings of it are compared."""
    return "".join(kernel.split())


def selects(pattern: str, kernel: str) -> bool:
    """Whether `--kernel PATTERN` means this kernel. It may leave out the namespace and an instance's arguments."""
    wanted, names = unspaced(pattern), (unspaced(kernel), base_name(kernel))
    return any(name == wanted or name.endswith(f"::{wanted}") or fnmatchcase(name, wanted) for name in names)


def is_chosen(kernel: str, options: Options) -> bool:
    return not options.kernels or any(selects(pattern, kernel) for pattern in options.kernels)


@frozen
class DeviceVariable:
    """A `__device__` or `__constant__` variable that the host can set and read.

    In CUDA and HIP it is a symbol of the program. Elsewhere it is a buffer, bound by a `variable` origin.
    """

    name: str
    type: DataType
    constant: bool
    initial: bytes | None = None
    """Its value before the host sets it. None means zeros, or in CUDA and HIP the symbol's own initializer.

    More than 64 KiB of zeros at the end are left off.
    """


@frozen
class Program:
    """Device code in one language, complete in `source` but for that language's own headers."""

    language: TargetName
    source: str
    kernels: tuple[Kernel, ...]
    variables: tuple[DeviceVariable, ...] = ()
    build_options: tuple[str, ...] = ()
    """For the vendor's compiler."""
    path: Path = Path("kernel")
    """The file to name in messages."""
    options: Options = field(default_factory=Options)
    library: Literal["", "numba", "cupy"] = ""
    """The Python library that compiles `source`, which is then Python."""
    lines: tuple[Span, ...] = ()
    """For a printed port, the place in the user's source that each of its lines came from."""

    @property
    def includes_own_files(self) -> bool:
        return includes_own_files(self.source)


def includes_own_files(text: str) -> bool:
    """A port that was edited by hand may, and then its text alone is no key for a cache."""
    return bool(re.search(r"#[ \t]*include\b(?![ \t]*<\w[\w/]*(\.h|\.hpp|\.cuh)?>)", text))


@frozen
class LaunchSite:
    """What the host code says about one launch of a kernel. None stands for a value known only at run time."""

    kernel: str
    span: Span
    grid: tuple[int | None, int | None, int | None]
    block: tuple[int | None, int | None, int | None]
    shared_mem: int | None
    arguments: tuple[int | float | None, ...]
    buffer_bytes: tuple[int | None, ...] = ()
    """For each argument, the size that the host allocated."""
    aliases: tuple[tuple[int, ...], ...] = ()
    """The positions of arguments that are one pointer, as in `f<<<...>>>(x, x)`."""
