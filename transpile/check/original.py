"""The original kernel: what it computes, and what can be seen by watching it."""

import contextlib
import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from transpile import ir
from transpile.check.budget import Budget
from transpile.check.guess.flow import usage_of
from transpile.check.guess.usage import Usage, blind_usage
from transpile.check.results import CheckSettings
from transpile.check.running import Runner
from transpile.core.deep_stack import with_deep_stack
from transpile.core.diagnostics import Diagnostic, Error, Refused, Span
from transpile.core.limits import MAX_THREADS
from transpile.core.program import Kernel, LaunchSite, Program
from transpile.frontends.source import Source
from transpile.ir.build import spelling
from transpile.ir.graph import reachable
from transpile.launches.signature import UNTYPED, Input, inputs_of, seen_through_casts
from transpile.pipeline import porting
from transpile.runtimes import open_device
from transpile.runtimes.base import BuildFailed, Device
from transpile.runtimes.module import Module


class Modules:
    """Builds each program once for each device, and remembers a failure."""

    def __init__(self) -> None:
        self._built: dict[tuple[str, str, tuple[str, ...]], Module | Error] = {}

    def get(self, program: Program, device: Device, **how: Any) -> Module:
        """The keywords are `Module`'s."""
        key = program.source, f"{device.language} {device.name}", tuple(kernel.name for kernel in program.kernels)
        if key not in self._built:
            try:
                self._built[key] = Module(program, device, **how)
            except Error as error:
                self._built[key] = error
        if isinstance(built := self._built[key], Error):
            raise built
        return built


class Original:
    def __init__(self, source: Source, kernel: Kernel, settings: CheckSettings, modules: Modules) -> None:
        self.source, self.settings, self._modules = source, settings, modules
        self.program = with_deep_stack(lambda: source.original_of(kernel), source.path)
        self.kernel = next((each for each in self.program.kernels if each.name == kernel.name), kernel)
        self._module = porting.lower(source).module
        fixed = {spelling(v.variable.name) for v in self._module.variables if not v.host_name}
        variables = [variable for variable in self.program.variables if variable.name not in fixed]
        self._declared = inputs_of(self.kernel, variables)
        self.budget = Budget(settings.budget)
        self.dead: set[Span] = set()
        """Stores that are known to be unreachable, in the sanitizer's terms."""
        self._maybe_live: set[Span] = set()
        self.runs_in_step = False
        """Set once a launch by the program has relied on its warps keeping in step. Guesses then may too."""
        self.why_unwatched: tuple[Diagnostic, ...] = ()

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        typed = (seen_through_casts(each, self.usage.used_as.get(each.name, ())) for each in self._declared)
        # Floats behind a `void*` are often loaded and stored as wide integers.
        typed = (each if each.holds else seen_through_casts(each, self.usage.cast_to[each.name]) for each in typed)
        return (*typed, UNTYPED)

    def runner(self, module: Module) -> Runner:
        """For this kernel in the original's program, or in a port's."""
        timeout, addresses = self.settings.timeout, self.usage.handles_addresses
        return Runner(module, self.kernel, self.inputs, timeout, self.budget, addresses)

    @cached_property
    def sites(self) -> list[LaunchSite]:
        sites = with_deep_stack(self.source.launch_sites, self.source.path)
        own = (site for site in sites if site.kernel == self.kernel.name)
        most = self.kernel.max_threads or MAX_THREADS  # Some programs test how a launch with more fails.
        return [site for site in own if math.prod(filter(None, site.block)) <= most]

    @cached_property
    def _function(self) -> ir.Function | None:
        return next((each for each in self._module.kernels if each.entry and each.entry.name == self.kernel.name), None)

    @property
    def functions(self) -> list[ir.Function]:
        """The kernel and all that it calls, if it has IR."""
        return list(reachable(self._module, [self._function.name])) if self._function else []

    @cached_property
    def usage(self) -> Usage:
        if function := self._function:
            return with_deep_stack(lambda: usage_of(self._module, function, self._declared), self.source.path)
        return blind_usage(self._declared, self.sites)

    @property
    def stores_nothing(self) -> bool:
        """Whether no launch can change memory, as far as `find_dead` has been asked."""
        dead = {(Path(span.file).name, span.line) for span in map(self.place, self.dead)}
        return all((Path(span.file).name, span.line) in dead for span in self.usage.effects)

    @property
    def inputs_read(self) -> set[str]:
        """Those whose contents the kernel may use."""
        seen = self.usage.seen
        return {each.name for each in self.inputs if each.pointers or any(leaf.name in seen for leaf in each.leaves)}

    @cached_property
    def device(self) -> Device:
        """Where the reference runs: an NVIDIA GPU if there is one, unless NVRTC rejects what nvcc and we accept."""
        if self.program.library:
            from transpile.runtimes.python import reference_device

            return reference_device(self.program)
        device = open_device("cuda", isolated=True)
        if device.kind == "gpu" and not self.settings.require_hardware:
            try:
                self._modules.get(self.program, device)
            except BuildFailed:
                return open_device("cuda", "emulator") if self.sanitizer else device
        return device

    @cached_property
    def reference(self) -> Runner:
        return self.runner(self._modules.get(self.program, self.device))

    @cached_property
    def watched_program(self) -> Program:
        """A kernel that a Python library compiles cannot be watched, so our CUDA port stands in, for watching only."""
        if not self.program.library:
            return self.program
        port = porting.port_source(self.source, "cuda")
        for refusal in port.refusals:
            if refusal.kernel == self.kernel.name:
                raise Refused(*refusal.diagnostics)
        return port.program

    @cached_property
    def sanitizer(self) -> Runner | None:
        try:
            module = self._modules.get(self.watched_program, open_device("cuda", "emulator"), watched=True)
            return self.runner(module)
        except Error as error:
            self.why_unwatched = error.diagnostics
            return None

    def find_dead(self, stores: Iterable[Span]) -> None:
        """This runs the compiler, so it is asked only of stores that several launches have missed."""
        if unknown := sorted(set(stores) - self.dead - self._maybe_live):
            self.dead |= open_device("cuda", "emulator").unreachable(self.watched_program, self.kernel.name, unknown)
            self._maybe_live.update(unknown)

    def build_ahead(self) -> None:
        with contextlib.suppress(Error):  # `sanitizer` will meet it again.
            open_device("cuda", "emulator").build_ahead(self.watched_program, watched=True)
            if not self.program.library and (device := open_device("cuda", isolated=True)).kind == "gpu":
                device.build_ahead(self.program)

    @property
    def sanitizer_is_reference(self) -> bool:
        return not self.program.library and self.device.kind == "emulator"

    @property
    def can_sample_blocks(self) -> bool:
        """Only the emulator can run some blocks of a grid, so its results must be allowed to count."""
        return not (self.program.library or self.settings.require_hardware)

    def place(self, span: Span) -> Span:
        """Where something that the sanitizer saw is in the user's source."""
        if not self.program.library:
            return span if span.line else self.kernel.span
        lines = self.watched_program.lines
        found = lines[span.line - 1] if 0 < span.line <= len(lines) else self.kernel.span
        found = self._first_calls.get(found, found)
        return replace(found, column=0) if found.line else self.kernel.span

    @cached_property
    def _first_calls(self) -> dict[Span, Span]:
        """A helper of ours is placed at the file's first use of it. This moves it to this kernel's first use."""
        functions, calls = self._module.functions_by_name(), dict[Span, Span]()
        reached = [self._function] if self._function else []
        for caller in reached:
            for node in ir.walk(*caller.body):
                if isinstance(node, ir.Call) and (callee := functions[node.function]) not in reached:
                    calls.setdefault(callee.span, calls.get(node.span, node.span))
                    reached.append(callee)
        return calls
