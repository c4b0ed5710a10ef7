"""Checking the kernels of one file."""

import copy
import shlex
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import dropwhile
from pathlib import Path

from transpile.check.evidence import Evidence, gather
from transpile.check.judge import judge
from transpile.check.original import Modules, Original
from transpile.check.pass_cache import Passes
from transpile.check.ports import PortUnderTest
from transpile.check.results import CheckSettings, Result, Verdict
from transpile.check.searches import Searches
from transpile.core.diagnostics import Diagnostic, Error, InputError, Refused, Span, internal_error
from transpile.core.paths import relative_path
from transpile.core.program import selects
from transpile.frontends.source import Source
from transpile.launches.capture import Capture
from transpile.launches.description import Launch
from transpile.options import Options, TargetName
from transpile.project.launch_instances import is_of, read_source
from transpile.runtimes import background

WHOLE_FILE = "(file)"
"""Stands for the kernel in the result for a file that has errors and no known kernel."""
_SWITCHES = ("fast_math", "software_fp64", "overlap", "allow_locks", "flush_denormals", "keep_denormals")


class FileCheck:
    """Work is done when first needed and then shared: one build for all kernels, one search for all targets."""

    def __init__(
        self,
        path: Path,
        options: Options,
        settings: CheckSettings,
        source: Source | None = None,
    ) -> None:
        """A `source` stands in for the file and its launch file."""
        self.path, self.options, self.settings = path, options, settings
        self.source, self.launches = (source, []) if source else read_source(path, options, settings.memory)
        self.is_from_file = source is None
        self.captures: dict[str, list[Capture]] = {}
        """Each kernel's launches by the user's program."""
        self.instances: dict[str, str] = {}
        """For a Python kernel that the program typed, its name with those types."""
        self.labels: dict[str, str] = {}
        """What to call a kernel in its results, where another has its name."""
        self.problems: list[Diagnostic] = []
        """Those that belong to no kernel."""
        self._modules = Modules()
        self._originals: dict[str, Original] = {}
        self._passes = Passes(self.source, settings)
        self._ports: dict[tuple[TargetName, Path | None], PortUnderTest] = {}
        self._coming: list[PortUnderTest] = []
        """Those that will be checked, and can be compiled while the first launches are looked for."""
        self._searches = Searches(self._gather)

    def again(self, seed: int, launches: list[Launch]) -> "FileCheck":
        """A check with other evidence, which shares this one's ports and builds."""
        other = copy.copy(self)
        other.settings, other.launches = replace(self.settings, seed=seed), launches
        other._passes, other._searches = Passes(self.source, other.settings), Searches(other._gather)
        other._originals = {}
        return other

    @cached_property
    def all_kernels(self) -> dict[str, Span]:
        """Refused ones too, in source order."""
        source = self.source
        found = {kernel.name: kernel.span for kernel in source.kernels} | {r.kernel: r.span for r in source.refusals}
        if not found and any(diagnostic.severity == "error" for diagnostic in source.diagnostics):
            return {WHOLE_FILE: Span(str(self.path))}
        return dict(sorted(found.items(), key=lambda item: item[1]))

    @property
    def kernels(self) -> list[str]:
        """Those that the settings select."""
        patterns = self.settings.kernels
        names = (name for name in self.all_kernels if name in self.captures or not self.settings.only_launched)
        return [name for name in names if not patterns or any(selects(each, name) for each in patterns)]

    def launches_of(self, kernel: str) -> list[Launch]:
        return [launch for launch in self.launches if is_of(launch, kernel)]

    def original(self, name: str) -> Original:
        for kernel in (each for each in self.source.kernels if each.name == name):
            if name not in self._originals:
                self._originals[name] = Original(self.source, kernel, self.settings, self._modules)
            return self._originals[name]
        own = [diagnostic for r in self.source.refusals if r.kernel == name for diagnostic in r.diagnostics]
        raise Refused(*own or (each for each in self.source.diagnostics if each.severity == "error"))

    def evidence(self, name: str) -> tuple[Original, Evidence]:
        return self._searches.evidence(name)

    def _gather(self, name: str) -> tuple[Original, Evidence]:
        original = self.original(name)
        return original, gather(original, self.launches_of(name), self.captures.get(name, ()))

    def results(
        self, targets: Sequence[TargetName], ports: Mapping[TargetName, Path], passed: Container[object] = ()
    ) -> Iterator[Result]:
        """`passed` has the definition and name of each result that is not wanted."""
        self._coming = [self._port(target, ports.get(target)) for target in targets]
        try:
            for kernel in self.kernels:
                span = self.all_kernels[kernel]
                place = Path(span.file or self.path).resolve(), span.line
                for target in (each for each in targets if (*place, each, kernel) not in passed):
                    result = self.check(kernel, target, ports.get(target))
                    yield replace(result, kernel=self.labels.get(kernel, kernel))
        finally:
            background.cancel()

    def check(self, kernel: str, target: TargetName, path: Path | None = None) -> Result:
        """Check the port in a file, or else a fresh one. Only a fault in the user's launch file or usage raises."""
        return self.check_port(kernel, self._port(target, path))

    def _port(self, target: TargetName, path: Path | None) -> PortUnderTest:
        if (target, path) not in self._ports:
            self._ports[target, path] = PortUnderTest(self.source, target, path, self.settings, self._modules)
        return self._ports[target, path]

    def check_port(self, kernel: str, port: PortUnderTest) -> Result:
        span, shown = self.all_kernels[kernel], relative_path(port.path) if port.path else ""
        result = Result(
            self.path, kernel, port.target, "not run", span, port=shown, reproduce=self._command(kernel, port)
        )
        try:
            result = replace(result, launched=kernel in self.captures, diagnostics=port.warnings)
            if not any(each.name == kernel for each in self.source.kernels):
                self.original(kernel)
            if kernel in self.captures:
                return self._judge(result, port)
            return self._passes.recall_or(lambda: self._judge(result, port), result, self.launches_of(kernel), port)
        except InputError:
            raise
        except Error as error:
            verdict: Verdict = "refused" if isinstance(error, Refused) else "not run"
            return replace(result, verdict=verdict, diagnostics=(*error.diagnostics, *result.diagnostics))
        except Exception as error:
            return replace(result, diagnostics=(internal_error(error, span),))

    def _judge(self, blank: Result, port: PortUnderTest) -> Result:
        def run() -> Result:
            return judge(blank, *self.evidence(kernel), port)

        kernel = blank.kernel
        if self._coming and self._searches.is_empty:
            self.original(kernel).build_ahead()
        port.require(kernel)
        if self._coming:
            self._search_while_building(kernel, port)
        if kernel in self.captures:
            return run()
        return self._passes.recall_code_or(run, blank, self.original(kernel), self.launches_of(kernel), port)

    def _search_while_building(self, first: str, port: PortUnderTest) -> None:
        def is_needed(kernel: str) -> bool:
            return not self._passes.may_recall(self.original(kernel), self.launches_of(kernel), port)

        with background.sparing_a_core():
            while self._coming:
                self._coming.pop(0).build_ahead()
            self._searches.work_ahead(dropwhile(first.__ne__, self.kernels), is_needed)

    def _command(self, kernel: str, port: PortUnderTest) -> str:
        options, settings, usual = self.options, self.settings, Options()
        program = settings.program if kernel in self.captures else ()
        words = ["transpile", "check", *([] if program else [relative_path(self.path)]), "--kernel", kernel]
        words += ["--against", relative_path(port.path)] if port.path else ["--to", port.target, "--fresh"]
        valued: dict[str, Sequence[object]] = {
            "--seed": [settings.seed] if settings.seed else [],
            "--device": [settings.device] if settings.device else [],
            "-I": [relative_path(folder) for folder in options.includes],
            "-D": options.defines,
            "-U": options.undefines,
            "--instantiate": options.instantiate,
            "--rules": [relative_path(file) for file in options.rules],
            "--arch": [options.arch] if options.arch != usual.arch else [],
            "--fp64": [options.fp64] if options.fp64 != usual.fp64 else [],
        }
        words += [word for flag, values in valued.items() for value in values for word in (flag, str(value))]
        words += (f"--{name.replace('_', '-')}" for name in _SWITCHES if getattr(options, name))
        return shlex.join((*words, *program))
