"""Ports the kernel instances that host code can launch."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from transpile.core.deep_stack import with_deep_stack
from transpile.core.diagnostics import Diagnostic
from transpile.core.paths import absolute
from transpile.core.program import Kernel, Program
from transpile.frontends.cuda import CudaSource
from transpile.frontends.cuda.syntax import CursorKind, SourceFile, instance_name, libclang
from transpile.frontends.port import Port
from transpile.host.instances import Appendix, Request
from transpile.host.lambdas import Closure
from transpile.options import Options, TargetName
from transpile.pipeline import porting
from transpile.programs.images import DeviceCode, Unported
from transpile.programs.traits import traits_of

DEFINED_ELSEWHERE = "E0113"
_PRIVATE_KINDS = (CursorKind.FUNCTION_DECL, CursorKind.FUNCTION_TEMPLATE, CursorKind.VAR_DECL)
_SEEN_BY_THE_HOST = (CursorKind.CUDAGLOBAL_ATTR, CursorKind.CUDACONSTANT_ATTR)
_ADVICE_TO_HOSTS = ("W0413",)
"""Notes on what a host must do, which the runtime does."""


def read(path: Path, options: Options, text: bytes | None = None) -> CudaSource:
    source = porting.read(path, options, text)
    assert isinstance(source, CudaSource)
    return source


def without_kernels(path: Path, options: Options, target: TargetName) -> DeviceCode:
    return DeviceCode(Program(target, "", (), path=path, options=options), {}, {})


class Instances:
    """A file, read with the instances that its stubs ask for."""

    def __init__(
        self,
        path: Path,
        text: bytes,
        options: Options,
        target: TargetName,
        requests: Sequence[Request],
        closures: Sequence[Closure],
    ) -> None:
        self._requests, self._target = requests, target
        self._addition = ("" if path.is_file() else os.fsdecode(text)) + "\n\n"
        text += b"\n\n"
        self._appendix = Appendix(requests, closures, str(path), len(SourceFile("", text).line_starts))
        self._source = read(path, options, text + self._appendix.text.encode(errors="surrogateescape"))
        self._cursors = self._appendix.instances(self._source)

    @cached_property
    def files(self) -> set[Path]:
        """Those of the user's that were read."""
        return set(map(absolute, self._source.dependencies))

    @property
    def needs_other_files(self) -> bool:
        return any(each.code == DEFINED_ELSEWHERE for refusal in self._source.refusals for each in refusal.diagnostics)

    @property
    def private_names(self) -> set[str]:
        """Of the file's own functions and constants that no other file can see, and that the host never asks for."""
        unit = self._source.unit
        return {
            cursor.spelling
            for cursor in unit.declarations
            if cursor.kind in _PRIVATE_KINDS
            and cursor.linkage.name == "INTERNAL"
            and cursor.spelling.isidentifier()
            and unit.position(cursor.location).file is self._source.file
            and (cursor.kind != CursorKind.VAR_DECL or cursor.type.is_const_qualified())
            and not any(child.kind in _SEEN_BY_THE_HOST for child in libclang.children(cursor))
        }

    def port(self, only: Sequence[int] | None = None) -> DeviceCode:
        """`only` has the positions of the requests that are wanted."""
        cursors = {number: self._cursors[number] for number in (range(len(self._requests)) if only is None else only)}
        source = self._source.only([each.kernel for each in self._source.instances if each.cursor in cursors.values()])
        if self._target == "cuda":
            original = with_deep_stack(source.original, source.path)
            port = Port(original.source, original, source.refusals)
        else:
            port = porting.port_source(source, self._target)
        program = replace(port.program, kernels=tuple(map(self._relocated, port.program.kernels)))
        kernels = {kernel.name: kernel for kernel in program.kernels}
        names = {instance.cursor: instance.kernel.name for instance in source.instances}
        entries: dict[str, Kernel | Unported] = {}
        for number, cursor in cursors.items():
            request = self._requests[number]
            name = names.get(cursor) or (instance_name(cursor) if cursor else request.qualified_name)
            is_ported = cursor in names and name in kernels
            entries[request.key] = kernels[name] if is_ported else Unported(name, self._reasons(number, name, port))
        notes = tuple(note for note in port.notes if note.severity == "warning" and note.code not in _ADVICE_TO_HOSTS)
        lowered = porting.lower(source) if self._target in ("opencl", "metal") else None
        traits = traits_of(lowered.module, with_locks=source.options.allow_locks) if lowered else {}
        addition, has_pointers = self._addition + self._appendix.text, bool(lowered and lowered.has_function_pointers)
        return DeviceCode(program, entries, traits, self._placed(notes), source.dependencies, addition, has_pointers)

    def _reasons(self, number: int, name: str, port: Port) -> tuple[Diagnostic, ...]:
        request = self._requests[number]
        refusals = dict.fromkeys((*port.refusals, *self._source.refusals))
        own = [refusal for refusal in refusals if name in (refusal.kernel, refusal.kernel.rpartition("(")[0])]
        # Where clang made nothing of a definition, it alone is refused, and the instance is merely missing.
        whole = [refusal for refusal in refusals if refusal.kernel == request.qualified_name.partition("<")[0]]
        reasons = [reason for refusal in own or whole for reason in refusal.diagnostics if reason.code != "E0112"]
        return request.refusals or self._placed(reasons) or (self._appendix.error_for(number, self._source),)

    def _placed(self, diagnostics: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
        return tuple(
            dict.fromkeys(replace(each, span=self._appendix.original_place(each.span)) for each in diagnostics)
        )

    def _relocated(self, kernel: Kernel) -> Kernel:
        place = self._appendix.original_place
        return replace(
            kernel, messages=tuple(replace(message, span=place(message.span)) for message in kernel.messages)
        )
