"""The port under test, fresh or as it stands on disk, and the devices that run it."""

import contextlib
import re
from concurrent.futures import CancelledError, Future
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from transpile.check.edited.hidden_barriers import dropped_barriers
from transpile.check.edited.narrow_variables import NarrowVariables
from transpile.check.original import Modules, Original
from transpile.check.results import CheckSettings
from transpile.check.running import Runner
from transpile.core.deep_stack import with_deep_stack
from transpile.core.diagnostics import Diagnostic, Refused, Span
from transpile.core.program import Kernel, Program, base_name
from transpile.core.storage import read_bytes
from transpile.frontends.port import Port
from transpile.frontends.source import Source
from transpile.ir.build import spelling
from transpile.options import TargetName
from transpile.pipeline import porting
from transpile.project.stamp import read_stamp, source_digest
from transpile.runtimes import background, open_device
from transpile.runtimes.base import BuildFailed, Device, Unavailable
from transpile.runtimes.hip import compile_for_real
from transpile.runtimes.module import Module


class PortUnderTest:
    def __init__(
        self, source: Source, target: TargetName, path: Path | None, settings: CheckSettings, modules: Modules
    ) -> None:
        self.source, self.target, self.path = source, target, path
        self._settings, self._modules = settings, modules
        self._answer: Future[str | None] | None = None

    @cached_property
    def devices(self) -> list[Device]:
        """With no AMD GPU to say how wide a wavefront is, HIP must be right at both widths."""
        name = self._settings.device
        device = open_device(
            self.target, "emulator" if name == "emulator64" and self.target != "hip" else name, isolated=True
        )
        if self.target == "hip" and device.name == "emulator":
            return [device, open_device("hip", "emulator64")]
        return [device]

    @property
    def is_emulated(self) -> bool:
        return self.devices[0].kind == "emulator"

    @cached_property
    def _fresh(self) -> Port:
        is_fitted = self.target == "opencl" and not self.path
        options = self.devices[0].fitted(self.source.options) if is_fitted else None
        return porting.port_source(self.source, self.target, options=options)

    @cached_property
    def _data(self) -> bytes | None:
        return read_bytes(self.path) if self.path and self.path.is_file() else None

    @cached_property
    def warnings(self) -> tuple[Diagnostic, ...]:
        stamp = read_stamp(self._data) if self._data else None
        if not stamp or stamp.source == source_digest((*self.source.dependencies, *self.source.options.rules)):
            return ()
        message = f"this port is stale: it was made from another version of {self.source.path.name}"
        if self.source.options.rules:
            message += " or of its rules"
        hint = "carry the source's changes over to your edits" if stamp.edited else "port the source again"
        return (Diagnostic("W0932", Span(str(self.path)), message, hint),)

    @cached_property
    def _narrow(self) -> NarrowVariables | None:
        if not (self.path and self._data and self.edited):
            return None
        texts = self._fresh.source, self._data.decode(errors="replace")
        return NarrowVariables(*texts, self.path, porting.lower(self.source).module)

    def narrow_variables(self, original: Original) -> list[Diagnostic]:
        if not (narrow := self._narrow):
            return []
        return with_deep_stack(lambda: list(narrow.of(original.functions)), self.source.path)

    def dropped_barriers(self, original: Original) -> list[Diagnostic]:
        if not (self.path and self._data and self.edited and self.target == "opencl"):
            return []
        names = {spelling(function.name) for function in original.functions}
        return list(dropped_barriers(self._fresh.source, self._data.decode(errors="replace"), self.path, names))

    @cached_property
    def program(self) -> Program:
        fresh = self._fresh.program
        if self._data is None:
            return fresh
        assert self.path
        text = self._data.decode("utf-8-sig", errors="surrogateescape")
        if self.target == "hip" and self.source.path.suffix != ".py":
            from transpile import hipify
            from transpile.frontends.cuda import CudaSource

            source = self.source
            assert isinstance(source, CudaSource)
            return with_deep_stack(lambda: hipify.program_of(text, source, self.path), self.path)
        # A kernel that we refuse may have been written by hand, with its parameters as in the original.
        ported = {kernel.name for kernel in fresh.kernels}
        by_hand = [kernel for kernel in self.source.kernels if kernel.name not in ported]
        program = replace(fresh, source=text, kernels=(*fresh.kernels, *by_hand), lines=())
        defined = set(re.findall(r"(\w+)\s*\(", re.sub(r"//[^\n]*|/\*.*?\*/", "", text, flags=re.DOTALL)))
        kernels = tuple(k for k in program.kernels if base_name(k.entry).rpartition("::")[2] in defined)
        return replace(program, kernels=kernels, path=self.path)

    def require(self, kernel: str) -> None:
        """Raise `Refused` or `Unavailable` unless the port holds the kernel."""
        missing = self.path is not None and self._data is None
        if not missing and any(each.name == kernel for each in self.program.kernels):
            return
        for refusal in self._fresh.refusals:
            if refusal.kernel == kernel:
                raise Refused(*refusal.diagnostics)
        if self.path is None:
            raise Refused(*self._fresh.errors)
        entry = next((each.entry for each in self._fresh.program.kernels if each.name == kernel), kernel)
        message = "there is no such port" if missing else f"this port has no kernel `{entry}`"
        hint = f"port these same paths to {self.target}, with the same -o: its folder mirrors the paths that are given"
        hint = f"name the kernel `{entry}`, as a fresh port does" if self.edited else hint
        raise Unavailable(Diagnostic("E0933", Span(str(self.path)), message, hint))

    def required_block(self, kernel: Kernel) -> tuple[int, ...] | None:
        """The one size of block that a person's OpenCL allows. The emulator knows nothing of it."""
        sizes = rf"reqd_work_group_size\( *(\d+), *(\d+), *(\d+) *\)[^{{;]*\b{re.escape(base_name(kernel.name))} *\("
        found = re.search(sizes, self.program.source) if self.edited else None
        return tuple(map(int, found.groups())) if found else None

    @cached_property
    def edited(self) -> bool:
        """Whether a person wrote any of it. Such a port is also checked for races and overruns of its own."""
        return self._data is not None and not ((stamp := read_stamp(self._data)) and not stamp.edited)

    @property
    def compiled_by(self) -> str | None:
        """The vendor's compiler, if it has accepted a port that only the emulator can run here."""
        while answer := self._ask_vendor():
            with contextlib.suppress(CancelledError):  # By the end of another thread's check.
                return answer.result()
        return None

    def _ask_vendor(self) -> Future[str | None] | None:
        """Start the vendor's compiler, once."""
        if self.target == "hip" and self.is_emulated and (not self._answer or self._answer.cancelled()):
            self._answer = background.start(partial(compile_for_real, self.program))
        return self._answer

    @cached_property
    def emulator(self) -> Device | None:
        """A second opinion beside a driver, which cannot watch and has bugs of its own."""
        if self.is_emulated:
            return None
        device = open_device(self.target, "emulator")
        try:
            self._module(device)
        except (
            BuildFailed,
            Unavailable,
        ):  # The driver has the last word on that, and may know more than the emulator does.
            return None
        return device

    def build_ahead(self) -> None:
        with contextlib.suppress(Exception):  # It will fail again, where that gives this port's verdict.
            if self.program.kernels:
                for device in self.devices:
                    device.build_ahead(self.program, watched=self.edited)
                self._ask_vendor()

    def runner(self, original: Original, device: Device) -> Runner:
        return original.runner(self._module(device))

    def fingerprints(self, original: Original) -> list[str | None]:
        return [self.runner(original, device).fingerprint for device in self.devices]

    def _module(self, device: Device) -> Module:
        overlapping = None if self.path else partial(porting.overlapping_form, self.source, self.target)
        watched = self.edited and device.kind == "emulator"
        try:
            return self._modules.get(self.program, device, overlapping=overlapping, watched=watched)
        except BuildFailed as error:
            if not self.edited or not error.is_from_compiler:
                raise
            hint = "mend the port; if it builds with its vendor's compiler, please report this"
            raise BuildFailed(*(replace(each, hint=hint) for each in error.diagnostics)) from None
