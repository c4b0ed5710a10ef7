"""Builds what a hot kernel's launches have in common into a variant of it, and uses that if it is faster.

`templates/runtime/src/variants.cpp` does the same for programs.
"""

import os
import re
from concurrent.futures import Future
from dataclasses import replace
from functools import cached_property
from typing import Literal

from transpile.core.diagnostics import Error
from transpile.core.program import Kernel, Program
from transpile.core.variants import Facts, variant_source
from transpile.runtimes import background
from transpile.runtimes.base import Address, Buffer, Device, Executable, Launch, Value

When = Literal["never", "hot", "always"]

_FIRST_SAMPLE = 16
_SHORTEST = 20e-6
"""Seconds below which a launch costs more than its kernel."""
_REPAID = 32
"""How many times the cost of all its builds and trials a kernel must have run.

A build counts although it is on another thread: a driver may hold up launches meanwhile, and a program that ends waits.
"""
_READ_PER_SECOND, _BUILT_PER_SECOND = 2e9, 50e3
"""Bytes of arrays, and of source."""
_QUICKEST_BUILD = 0.02
_FASTER = 0.97
_MOST_VARIANTS = 4
_ROUNDS = 2
_RETRIAL = 4
"""A variant is tried again each time that the launches have grown so many times, as their data may have changed."""


def specializing(executable: Executable, program: Program, device: Device, when: When) -> Executable:
    """`TRANSPILE_SPECIALIZE` can change `hot` to `never` or `always`. A CPU's driver specializes for itself."""
    if when == "hot":
        chosen = os.environ.get("TRANSPILE_SPECIALIZE")
        when = "always" if chosen == "always" else "hot" if chosen != "never" and device.kind == "gpu" else "never"
    kernels = [kernel for kernel in program.kernels if kernel.variant and kernel.variant.head in program.source]
    if when == "never" or not kernels:
        return executable
    return Specializing(
        executable, {k.name: Variants(executable, program, k, device, when == "always") for k in kernels}
    )


class Specializing(Executable):
    def __init__(self, plain: Executable, variants: dict[str, "Variants"]) -> None:
        self._plain, self.variants = plain, variants

    def run(self, launch: Launch) -> float:
        variants = self.variants.get(launch.kernel.name)
        return variants.run(launch) if variants else self._plain.run(launch)

    def enqueue(self, launch: Launch) -> None:
        if variants := self.variants.get(launch.kernel.name):
            variants.enqueue(launch)
        else:
            self._plain.enqueue(launch)

    def variable(self, name: str) -> Buffer:
        return self._plain.variable(name)

    def forget(self) -> None:
        self._plain.forget()


class Variants:
    """Of one kernel. It looks at ever fewer launches, so a kernel that gets no variant pays next to nothing."""

    def __init__(self, plain: Executable, program: Program, kernel: Kernel, device: Device, always: bool) -> None:
        assert kernel.variant
        self._plain, self._program, self._kernel, self._device, self._always = plain, program, kernel, device, always
        self._written = kernel.variant.written
        wanted = set(re.findall(r"TP_\w+", kernel.variant.preamble + kernel.variant.new_head))
        self._wants_grid = "TP_GRID" in wanted
        self._values, self._arrays, self._pointers = (
            {n: name for n in range(len(kernel.bindings)) if (name := f"{prefix}_{n}") in wanted}
            for prefix in ("TP_VALUE", "TP_ALONE", "TP_ALIGNED")
        )
        self._launches, self._next_sample = 0, _FIRST_SAMPLE
        self._spent, self._last_trial = 0.0, 0
        self._sampled: Facts = {}
        self._building: tuple[Facts, Future[Executable]] | None = None
        self._tried: list[Facts] = []
        self.kept: list[tuple[Facts, Executable]] = []

    def run(self, launch: Launch) -> float:
        chosen = self._choose(launch)
        seconds = chosen.run(launch)
        if self._launches >= self._next_sample:
            self._next_sample = self._launches * 3 // 2 + 1
            if not self._always:
                self._sample(launch, chosen, seconds)
        return seconds

    def enqueue(self, launch: Launch) -> None:
        if self._launches + 1 >= self._next_sample:
            self.run(launch)
        else:
            self._choose(launch).enqueue(launch)

    def _choose(self, launch: Launch) -> Executable:
        self._launches += 1
        if not (self.kept or self._building or self._always):
            return self._plain
        facts = self._facts(launch)
        if self._always:
            self._build(facts)
        if self._building and (self._always or self._building[1].done()) and self._building[0].items() <= facts.items():
            self._try(launch)
        return next((variant for needed, variant in self.kept if needed.items() <= facts.items()), self._plain)

    def _facts(self, launch: Launch) -> Facts:
        facts = {"TP_BLOCK": "{}, {}, {}".format(*launch.block)}
        if self._wants_grid:
            facts["TP_GRID"] = "{}, {}, {}".format(*launch.grid)
        slots = launch.slots
        for position, name in self._values.items():
            if isinstance(slot := slots[position], Value):
                facts[name] = f"{int.from_bytes(slot.data, 'little')}ul"
        for position, name in self._pointers.items() if self._device.kind == "gpu" else ():  # A CPU's may be lent.
            if isinstance(slot := slots[position], Address) and slot.offset % 16 == 0:
                facts[name] = ""
        buffers = [slot.buffer if isinstance(slot, Address) else None for slot in slots] if self._arrays else []
        facts |= {name: "" for position, name in self._arrays.items() if buffers.count(buffers[position]) == 1}
        return facts

    def _sample(self, launch: Launch, chosen: Executable, seconds: float) -> None:
        earlier, self._sampled = self._sampled, self._facts(launch)
        steady = {name: value for name, value in self._sampled.items() if earlier.get(name) == value}
        trial = (1 + 2 * _ROUNDS) * seconds + 2 * sum(each.size for each in self._outputs(launch)) / _READ_PER_SECOND
        budget = seconds * self._launches / _REPAID - self._spent
        if budget < _QUICKEST_BUILD or budget < (cost := trial + (self._build_seconds if chosen is self._plain else 0)):
            return
        if chosen is self._plain:
            is_due = seconds >= _SHORTEST and "TP_BLOCK" in steady and self._build(steady)
        elif is_due := not self._building and self._launches >= _RETRIAL * self._last_trial:
            facts, _ = self.kept.pop([variant for _, variant in self.kept].index(chosen))
            self._building = facts, Future()
            self._building[1].set_result(chosen)
        if is_due:
            self._spent, self._last_trial = self._spent + cost, self._launches

    @cached_property
    def _build_seconds(self) -> float:
        return _QUICKEST_BUILD + len(variant_source(self._program, self._kernel, {})) / _BUILT_PER_SECOND

    def _build(self, facts: Facts) -> bool:
        if len(self._tried) == _MOST_VARIANTS or facts in self._tried:
            return False
        self._tried.append(facts)
        source = variant_source(self._program, self._kernel, facts)
        program = replace(self._program, source=source, kernels=(self._kernel,), variables=())
        self._building = facts, background.start(lambda: self._device.build(program))
        return True

    def _outputs(self, launch: Launch) -> list[Buffer]:
        slots = (launch.slots[position] for position in self._written)
        return list(dict.fromkeys(slot.buffer for slot in slots if isinstance(slot, Address)))

    def _try(self, launch: Launch) -> None:
        """Runs both on copies of the launch's arrays. The variant is kept if it is faster and no bit differs."""
        assert self._building
        (facts, built), self._building = self._building, None
        try:
            variant = built.result()
            copies = {buffer: self._device.allocate(buffer.size) for buffer in self._outputs(launch)}
            slots = [
                Address(copies.get(s.buffer, s.buffer), s.offset) if isinstance(s, Address) else s for s in launch.slots
            ]

            def timed(side: Executable) -> float:
                for buffer, copy in copies.items():
                    copy.copy_at(0, Address(buffer), buffer.size)
                return side.run(replace(launch, slots=slots))

            timed(variant)  # A first launch is slow.
            results = [_contents(copy) for copy in copies.values()]
            rounds = [(timed(variant), timed(self._plain)) for _ in range(_ROUNDS)]
            is_same = all(_contents(copy) == result for copy, result in zip(copies.values(), results, strict=True))
            if is_same and self._is_faster(*map(min, zip(*rounds, strict=True))):
                self.kept.append((facts, variant))
        except Error:
            pass  # It does not build, or there is no room for the copies. The plain kernel serves.

    def _is_faster(self, seconds: float, plain: float) -> bool:
        """A CPU's times vary too much to tell, and it has variants only where they were asked for."""
        return seconds < _FASTER * plain or self._device.kind != "gpu"


def _contents(buffer: Buffer) -> bytearray:
    data = bytearray(buffer.size)
    buffer.read(memoryview(data))
    return data
