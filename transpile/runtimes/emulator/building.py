"""From a dialect's unit to a shared library that holds it and the core."""

import re
from collections.abc import Sequence
from functools import cached_property

from transpile.core import cache
from transpile.core.diagnostics import NOWHERE, Diagnostic, Span
from transpile.core.frozen import frozen
from transpile.core.program import Program
from transpile.core.storage import data_folder
from transpile.runtimes.base import Unavailable, build_failed
from transpile.runtimes.emulator import dead_code, linkage, operators
from transpile.runtimes.emulator.convergence import insert_joins
from transpile.runtimes.emulator.llvm import Module
from transpile.runtimes.emulator.pacing import pace_iterations
from transpile.runtimes.emulator.sanitizer import instrument
from transpile.runtimes.emulator.sites import Site, Sites, mark_calls
from transpile.runtimes.emulator.toolchain import CompileError, toolchain
from transpile.runtimes.emulator.unit import GENERATED, Unit
from transpile.runtimes.emulator.unset_locals import expose_unset_locals

_CORE_NEEDS = ("emulator.h", "mathematics.h", "narrow_floats.h")


@frozen
class Build:
    library: bytes
    sites: tuple[Site, ...] = ()
    globals: tuple[linkage.Global, ...] = ()
    reach: tuple[frozenset[str], ...] = ()
    """For each kernel, the functions and variables that it can use."""
    fingerprints: tuple[str, ...] = ()
    """For each kernel, a digest of those as clang compiled them."""


class Builder:
    def __init__(self, program: Program, unit: Unit) -> None:
        self.program, self.unit, self.toolchain = program, unit, toolchain()

    @property
    def can_watch(self) -> bool:
        """Code from an object file would take the made-up addresses of a watched run for real ones."""
        return self.toolchain.is_clang and not self.unit.objects

    def build(self, watched: bool, in_step: bool = False) -> Build:
        """A watched run is to show what a race can do, so only `in_step` keeps its lanes in step on shared memory."""
        key = self._key(self.unit, [kernel.entry for kernel in self.program.kernels], watched, in_step)
        try:
            if self.program.includes_own_files:
                return self._compile(watched, in_step)
            return cache.cached_object(key, lambda: self._compile(watched, in_step))
        except CompileError as error:
            raise build_failed(self.program, "the emulator's compiler", str(error)) from None

    def unreachable(self, kernel_number: int, spans: Sequence[Span]) -> frozenset[Span]:
        """Those of the places that are known never to run in one kernel of a program in C++."""
        entry = f"@emu_entry_{kernel_number}"
        key = self._key("unreachable", self.unit, entry, spans)
        try:
            return cache.cached_object(key, lambda: dead_code.unreachable(self._module(), entry, spans))
        except CompileError:
            return frozenset()

    def _module(self) -> Module:
        ours = (GENERATED, str(data_folder("templates")), *_system_headers(self.unit))
        return Module(self._llvm, is_users=lambda file: not file.startswith(ours))

    def _key(self, *inputs: object) -> str:
        ours = cache.tool_stamp("transpile/runtimes/emulator", "templates")
        return cache.digest("emulator", ours, str(data_folder("templates")), self.toolchain.stamp, repr(inputs))

    @cached_property
    def _llvm(self) -> str:
        text, language, flags = self.unit.text, self.unit.language, self.unit.flags
        if language == "llvm":
            return text
        prelude, _, rest = text.partition("\n")
        if language != "c++" or not prelude.startswith("#include"):
            return self.toolchain.to_llvm(text, language, flags)
        precompiled = cache.cached(self._key(prelude, flags), lambda: self.toolchain.precompile(prelude, flags))
        return self.toolchain.to_llvm(f"\n{rest}", language, flags, precompiled)

    def _compile(self, watched: bool, in_step: bool) -> Build:
        if not self.toolchain.is_clang:
            if self.unit.language != "c++":
                message = f"emulating {self.program.path.name} needs clang, and `TRANSPILE_CXX` names another compiler"
                raise Unavailable(Diagnostic("E0805", NOWHERE, message, "unset `TRANSPILE_CXX`, or set it to clang++"))
            assembly = self.toolchain.to_assembly(self.unit.text, self.unit.flags)
            return Build(self._link(self.toolchain.to_object(_with_dynamic_shared(assembly), "assembler")))

        module = self._module()
        if self.unit.language == "cl":
            try:
                linkage.add_entries(module, [kernel.entry for kernel in self.program.kernels])
            except KeyError as missing:
                raise CompileError(f"error: there is no kernel {missing.args[0][1:]}") from None
        roots = list(module.functions) if self.unit.objects else linkage.exported(module)  # They may call anything.
        operators.replace_operators(module, roots)
        linkage.keep_reachable(module, roots)
        reach = tuple(frozenset(module.reachable([f"@emu_entry_{n}"])) for n in range(len(self.program.kernels)))
        fingerprints = () if self.unit.objects else tuple(cache.digest(module.text_of(each)) for each in reach)
        table = linkage.close(module, keep_visible=bool(self.unit.objects))
        sites = Sites()
        if self.unit.language != "cl":  # OpenCL promises no lock step, so a port must not pass by it.
            shared = [
                linkage.DYNAMIC_SHARED,
                *(each.symbol for each in table if each.kind == linkage.RegionKind.SHARED),
            ]
            insert_joins(module, shared if in_step or not watched else ())
        if not watched:
            pace_iterations(module)
        mark_calls(module, sites, every_call=watched)
        if watched:
            expose_unset_locals(module, sites)
            instrument(module, table, sites)
        operators.wrap_signed_overflow(module)
        code = self.toolchain.to_object(str(module), "ir", "-O1")
        return Build(self._link(code), tuple(sites.all), tuple(table), reach, fingerprints)

    def _link(self, code: bytes) -> bytes:
        folder = data_folder("templates") / "emulator"
        sources = [*(folder / name for name in _CORE_NEEDS), *sorted((folder / "core").iterdir())]
        key = cache.digest("emulator core", self.toolchain.stamp, *(path.read_bytes() for path in sources))
        text = '#include "core/core.cpp"'
        core = cache.cached(key, lambda: self.toolchain.to_object(text, "c++", "-O2", f"-I{folder}"))
        return self.toolchain.link([code, core, *self.unit.objects])


def _system_headers(unit: Unit) -> list[str]:
    return [flag.removeprefix("-isystem") for flag in unit.flags if flag.startswith("-isystem")]


def _with_dynamic_shared(assembly: str) -> str:
    """Define each thread-local symbol that GCC's assembly uses and lacks, all at one place."""
    used = {x86 or arm for x86, arm in re.findall(r"([\w.$]+)@(?:tlsgd|dtpoff)|:tlsdesc:([\w.$]+)", assembly)}
    defined = {label or alias for label, alias in re.findall(r"^([\w.$]+):|\.set\s+([\w.$]+)", assembly, re.MULTILINE)}
    labels = "".join(f"{name}:\n" for name in sorted(used - defined))
    return f'{assembly}\n.section .tbss,"awT",%nobits\n.balign 64\n{labels}.zero {256 << 10 if labels else 0}\n'
