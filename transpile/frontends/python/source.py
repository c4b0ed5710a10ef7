"""Python kernels, with their types known."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from transpile import ir
from transpile.core.diagnostics import Diagnostic, Refused
from transpile.core.program import Kernel, LaunchSite, Program
from transpile.frontends.python import cuda_text, packing
from transpile.frontends.python.assumptions import Assumptions
from transpile.frontends.python.instances import Instance
from transpile.frontends.python.script import discovery, syntax
from transpile.frontends.python.script.objects import Function, RawKernel, RawModule
from transpile.frontends.python.script.scopes import Scope
from transpile.frontends.python.tidy import tidy
from transpile.frontends.python.translate.kernels import translate_kernel
from transpile.frontends.python.translate.unit import Unit, tuple_name
from transpile.frontends.source import Lowered, Refusal, Source
from transpile.options import Options


class PythonSource(Source):
    def __init__(
        self,
        path: Path,
        options: Options,
        instances: Sequence[Instance],
        assumptions: Assumptions,
        refusals: Sequence[Refusal] = (),
        script: Scope | None = None,
    ) -> None:
        """`script` is absent for live kernels."""
        path = path if path.suffix == ".py" else Path(f"{path}.py")  # As for a notebook's cell, or a generated text.
        self.path, self.options, self._script, self._assumptions = path, options, script, assumptions
        self._instances = {instance.name: instance for instance in instances}
        failed = list(refusals)
        self._module = _translate(instances, assumptions, failed)
        self._texts = list(cuda_text.read_all(path, options, instances, failed))
        if not all(text.fuses for text in self._texts):
            self.options = replace(options, fmad=False)  # No kernel is promised that it will fuse.
        own = (
            Kernel(
                k.entry.name,
                k.entry.name,
                k.entry.parameters,
                packing.bindings(k.entry.parameters),
                k.span,
                k.entry.max_threads,
            )
            for k in self._module.kernels
            if k.entry
        )
        kernels = (*own, *(kernel for text in self._texts for kernel in text.kernels))
        self.kernels = tuple(sorted(kernels, key=lambda kernel: kernel.span))
        self.refusals = tuple(sorted(failed, key=lambda refusal: refusal.span))
        self.diagnostics: tuple[Diagnostic, ...] = ()
        imported = (module.file.path for module in script.project.modules.values()) if script else ()
        included = (header for text in self._texts for header in text.headers)
        self.dependencies = tuple(dict.fromkeys((path, *(file for file in imported if file.is_file()), *included)))

    def sought(self) -> tuple[Path, ...]:
        return tuple(path for text in self._texts for path in text.sought())

    def lower(self) -> Lowered:
        lowered = [text.lower(self._assumptions.offsets) for text in self._texts]
        module = cuda_text.merge([self._module, *(part.module for part in lowered)])
        comment = _opening_comment(self._script) if self._script else ""
        refusals = tuple(refusal for part in lowered for refusal in part.refusals)
        return Lowered(replace(module, comment=comment), refusals, tuple(n for part in lowered for n in part.notes))

    def original(self) -> Program:
        """That of the first kernel, since a file's kernels may need different compilers. See `original_of`."""
        if not self.kernels:
            return Program("cuda", "", (), path=self.path, options=self.options)
        return self.original_of(self.kernels[0])

    def original_of(self, kernel: Kernel) -> Program:
        instance = self._instances.get(kernel.name)
        cuda = next((text.original() for text in self._texts if kernel in text.kernels), None)
        if instance and not isinstance(instance.kernel, RawKernel | RawModule):
            return packing.pack(instance, kernel, self.path, self.options, cuda)
        assert cuda
        return cuda

    def launch_sites(self) -> tuple[LaunchSite, ...]:
        names = defaultdict(list)
        for kernel in self.kernels:
            names[kernel.name.partition("(")[0]].append(kernel.name)
        return tuple(discovery.launch_sites(self._script, names)) if self._script else ()


def _translate(instances: Sequence[Instance], assumptions: Assumptions, refusals: list[Refusal]) -> ir.Module:
    unit = Unit(assumptions)
    for instance in instances:
        if isinstance(instance.kernel, Function):
            name, several, _ = instance.name.partition("(")
            words = dict.fromkeys(tuple_name(getattr(type_, "element", type_)) for type_ in instance.types if several)
            try:
                spelling = "_".join((name.replace("@", "_"), *words))
                translate_kernel(unit, instance.kernel, instance.types, instance.name, spelling)
            except Refused as refused:
                refusals.append(Refusal(instance.name, instance.span, refused.diagnostics))
    return tidy(unit.module(), unit.roles, assumptions)


def _opening_comment(script: Scope) -> str:
    module = script.file.module
    lines = (line.comment for line in module.header if line.comment)
    kept = (
        syntax.comment_text(line) for line in lines if not line.value.startswith("#!") and "coding" not in line.value
    )
    return "\n".join((*kept, syntax.docstring(module))).strip()
