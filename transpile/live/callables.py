"""The objects that users call, each as its original library would have it called."""

import operator
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from transpile.core.diagnostics import reject
from transpile.frontends.python import foreign
from transpile.frontends.python.assumptions import Assumptions
from transpile.frontends.python.script.objects import RawKernel
from transpile.live import stored_pointers
from transpile.live.arguments import argument_key, launch_facts
from transpile.live.definitions import Definition
from transpile.live.site import Call, Site, require_own_device
from transpile.runtimes.arrays import DeviceArray, as_array, to_device
from transpile.runtimes.function import Extents, Function
from transpile.runtimes.memory import LOCK, Memory
from transpile.runtimes.module import Module
from transpile.runtimes.warm import Started, WarmLaunches

THREADS = 256
MOST_BLOCKS = 1 << 16


class Launcher:
    def __init__(self, definition: Definition, site: Site) -> None:
        self._definition, self._site = definition, site
        self._built: dict[Hashable, tuple[Module, Function]] = {}
        self._warm = WarmLaunches()
        self.original = getattr(definition, "original", None)
        """What was given to `transpile.jit`."""

    @property
    def ports(self) -> list[str]:
        """The text of each port made so far."""
        return [module.program.source for module, _ in self._built.values()]

    def to_device(self, array: ArrayLike) -> DeviceArray:
        """A copy that stays on the device between launches. `copy_to_host` brings it back."""
        return to_device(array, self._site.device)

    def device_array(self, shape: int | Sequence[int], dtype: DTypeLike = np.float64) -> DeviceArray:
        return DeviceArray.empty(self._site.device, shape, dtype)

    def port_for(self, args: Sequence[Any], threads: int = 1) -> tuple[Module, Function]:
        """The port for these arguments, and for a grid with at most this many threads on an axis."""
        if isinstance(self._definition.cuda_text, RawKernel):
            args, facts = (), (False, False, True)
        else:
            facts = launch_facts(args, threads)
        if (built := self._built.get(key := (facts, *map(argument_key, args)))) is None:
            module = self._definition.build(self._site, args, Assumptions(*facts))
            built = self._built[key] = module, module.get_function(self._definition.name)
        return built

    def _launch(self, grid: Extents, block: Extents, shared_mem: int, *args: Any) -> None:
        require_own_device()
        if self._warm.start(shape := (grid, block, shared_mem), args) is None:
            self._warm.learn(shape, args, self.start(grid, block, shared_mem, args))

    def start(
        self, grid: Extents, block: Extents, shared_mem: int, args: Sequence[Any], linked: Sequence[Memory] = ()
    ) -> Started | None:
        """Launch by the long way. Gives the launch, if one like it may take the short cut."""
        args = tuple(map(as_array, args))
        with LOCK:
            function = self.port_for(args, _most_threads(grid, block))[1]
            for observer in self._site.observers:
                observer(Call(self._definition, grid, block, shared_mem, args, linked))
            if linked:
                with stored_pointers.translated(linked) as arrays:
                    function(grid, block, args, shared_mem, linked=arrays)
                return None
            started = function.start(grid, block, args, shared_mem)
        return None if self._site.observers else started

    def _reject(self, message: str, hint: str) -> NoReturn:
        reject("E0611", self._definition.span, f"`{self._definition.name}` {message}", hint)


def _most_threads(grid: Any, block: Any) -> int:
    try:
        blocks, threads = (max(extents) if isinstance(extents, tuple | list) else extents for extents in (grid, block))
        return operator.index(blocks) * operator.index(threads)
    except (TypeError, ValueError):
        return 1  # The launch itself says what is wrong.


class Kernel(Launcher):
    @property
    def py_func(self) -> Any:
        """With `decoration`, this lets another kernel call it."""
        return foreign.python_function(self.original)

    @property
    def decoration(self) -> foreign.Decoration:
        return foreign.decoration(self.original) or ("transpile", {}, [])

    def __getitem__(self, configuration: tuple[Any, ...]) -> Callable[..., None]:
        """Numba's `kernel[grid, block, stream, shared bytes](...)`. Launches run in order, so the stream is ignored."""
        if not isinstance(configuration, tuple) or not 2 <= len(configuration) <= 4:
            self._reject("needs a grid and a block", "launch it as `kernel[grid, block](...)`")
        return partial(self._launch, *configuration[:2], configuration[3] if len(configuration) == 4 else 0)

    def __call__(self, *launch: Any, shared_mem: int = 0, stream: Any = None) -> None:
        """CuPy's `kernel(grid, block, args)`."""
        if len(launch) not in (3, 4) or not isinstance(launch[2], tuple | list):
            self._reject("needs a grid and a block", "launch it as `kernel[grid, block](...)`, or use `.forall(n)`")
        self._launch(launch[0], launch[1], launch[3] if len(launch) == 4 else shared_mem, *launch[2])

    def _most_block_threads(self, args: tuple[Any, ...], threads: int) -> int | None:
        with LOCK:
            return self.port_for(tuple(map(as_array, args)), threads)[1].kernel.max_threads

    def forall(self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0) -> Callable[..., None]:
        """Launch at least `ntasks` threads in a row."""
        if ntasks < 0:
            self._reject(f"cannot run {ntasks} threads", "pass the number of elements")

        def launch(*args: Any) -> None:
            require_own_device()
            if ntasks and self._warm.start(how := ("forall", ntasks, tpb, sharedmem), args) is None:
                threads = tpb or min(THREADS, self._most_block_threads(args, ntasks) or THREADS)
                self._warm.learn(how, args, self.start(-(-ntasks // threads), threads, sharedmem, args))

        return launch
