"""A CUDA file that has been read."""

import copy
import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from transpile.core.diagnostics import Diagnostic
from transpile.core.paths import absolute
from transpile.core.program import Kernel, LaunchSite, Program, is_chosen
from transpile.core.storage import read_bytes
from transpile.frontends.cuda.clang.text import closing_index
from transpile.frontends.cuda.clang.unit import Input
from transpile.frontends.cuda.index import probes
from transpile.frontends.cuda.index.declarations import function_name
from transpile.frontends.cuda.index.instances import Instance
from transpile.frontends.cuda.index.preprocessor import tokens_outside
from transpile.frontends.cuda.reading import Reading, read_input
from transpile.frontends.source import Lowered, Refusal, Source

_FILES_NAMED = 3


class CudaSource(Source):
    def __init__(self, path: Path, reading: Reading) -> None:
        self.kernel_index, self.unit = reading.kernel_index, reading.kernel_index.unit
        self.path, self.options = path, self.unit.options
        self.file = reading.file
        """The text of `path`. It is `unit.main` unless it had to be read through a file that includes it."""
        self.definitions = tuple(reading.definitions)
        """Every `__global__` function and template, whatever became of it."""
        outcomes = [
            outcome
            for definition in self.definitions
            for outcome in self.kernel_index.outcomes(definition, reading.names)
        ]
        instances = [outcome for outcome in outcomes if isinstance(outcome, Instance)]
        self.instances = tuple(probes.with_launch_bounds(self.kernel_index, instances))
        self.kernels = tuple(instance.kernel for instance in self.instances)
        # An instance that was asked for in vain says more than that the template has none.
        answered = {refusal.span for refusal in reading.refusals}
        refusals = [outcome for outcome in outcomes if isinstance(outcome, Refusal)]
        refusals = [r for r in refusals if r.span not in answered or r.diagnostics[0].code != "E0112"]
        self._instance_files = reading.instance_files
        self.refusals = (*map(self._pointing_to_instances, refusals), *reading.refusals)
        self.diagnostics = (*reading.diagnostics, *self._kernels_left_out(), *self._errors_without_kernels())
        others = (Path(file.name) for file in self.unit.files if file is not self.file)
        self.dependencies = (path, *others)

    def with_every_instance(self) -> "CudaSource":
        """Also those that other files exist to make, for a port that those files will include."""
        if not self._instance_files:
            return self
        fresh = Input(self.path, self.options, read_bytes(self.path), self.unit.input.dialect)
        return CudaSource(self.path, read_input(fresh, on_disk=True, every_instance=True))

    def only(self, kernels: Collection[Kernel]) -> "CudaSource":
        narrowed = copy.copy(self)
        narrowed.instances = tuple(instance for instance in self.instances if instance.kernel in kernels)
        narrowed.kernels = tuple(instance.kernel for instance in narrowed.instances)
        return narrowed

    def sought(self) -> tuple[Path, ...]:
        folders = (*self.options.includes, *self.unit.input.folders)
        asked = self.kernel_index.preprocessed.header_names()
        places = {folder / name for file, name in asked for folder in (Path(file.name).parent, *folders)}
        return tuple(sorted(place for place in map(absolute, places) if not os.path.lexists(place)))

    def lower(self) -> Lowered:
        from transpile.frontends.cuda.lowering import lower

        return lower(self.kernel_index, [each for each in self.instances if is_chosen(each.kernel.name, self.options)])

    def original(self) -> Program:
        from transpile.frontends.cuda.original import reference_text

        sound = {instance.cursor for instance in self.instances}
        needed = dict.fromkeys(
            declaration
            for definition in self.definitions
            for cursor in definition.instances
            if cursor in sound
            for declaration in self.kernel_index.reach(definition, cursor)
        )
        variables = tuple(self.kernel_index.variables(needed))
        text = reference_text(self.kernel_index, needed)
        # As in the parse, reserved names are defined ahead of our headers, which may test them.
        reserved = tuple(f"-D{define}" for define in self.options.defines if define.startswith("__"))
        return Program("cuda", text, self.kernels, variables, reserved, self.path, self.options)

    def launch_sites(self) -> tuple[LaunchSite, ...]:
        from transpile.frontends.cuda.host.launch_sites import launch_sites

        return launch_sites(self.kernel_index, self.instances)

    def _pointing_to_instances(self, refusal: Refusal) -> Refusal:
        if not (files := self._instance_files):
            return refusal
        names = ", ".join(each.name for each in files[:_FILES_NAMED]) + ", ..." * (len(files) > _FILES_NAMED)
        hint = f"port the {len(files)} files that make its instances ({names}), or choose some here with --kernel"
        reasons = (replace(each, hint=hint) if each.code == "E0112" else each for each in refusal.diagnostics)
        return replace(refusal, diagnostics=tuple(reasons))

    def _kernels_left_out(self) -> Iterator[Diagnostic]:
        known = {definition.name.rpartition(":")[2] for definition in self.definitions}
        for start, end in self.kernel_index.preprocessed.skipped.get(self.file, ()):
            tokens = tokens_outside(self.file, start, end, [])
            for index in (index for index, token in enumerate(tokens) if token.text == "__global__"):
                if (name := function_name(tokens[index:])) and name.text not in known:
                    known.add(name.text)
                    message = f"`{name.text}` is left out by the conditional at line {self.file.line_of(start)}"
                    yield Diagnostic(
                        "N0142", self.file.span(name.start, name.end), message, "choose that branch with `-D`"
                    )

    def _launches(self) -> bool:
        """Whether it launches a kernel that it does not even declare."""
        tokens = self.kernel_index.preprocessed.code(self.unit.main)
        declared = {cursor.spelling for cursor in self.kernel_index.outline.functions}
        ends = (at - 1 for at, token in enumerate(tokens) if token.text == "<<<" and at)
        names = ((closing_index(tokens, at, -1) or 1) - 1 if tokens[at].text[0] == ">" else at for at in ends)
        return any(tokens[at].text not in declared for at in names)

    def _errors_without_kernels(self) -> Iterator[Diagnostic]:
        """Where no kernel was found, an error may be the reason."""
        faults = self.kernel_index.faults
        if not self.definitions:
            yield from faults.everywhere[:1]
        if not self.definitions and not faults.everywhere and self._launches():
            for name, span in self.kernel_index.preprocessed.missing_project_headers[:1]:
                message = f"this file launches kernels but defines none, and `{name}` was not found"
                yield Diagnostic("E0133", span, message, f"add the folder that holds `{name}` with `-I`")
        may_be_mistyped = self.path.suffix in (".cu", ".cuh") and not self.kernel_index.preprocessed.missing
        if not self.definitions and not faults.everywhere and may_be_mistyped:
            calls = {error for error, cause in faults.causes.items() if cause.name.startswith("cuda")}  # the host's
            for error in [each for each in faults.errors if each not in calls][:1]:
                yield Diagnostic("W0116", error.span, f"no kernel was found, perhaps because of this: {error.message}")
