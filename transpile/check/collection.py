"""The collectors and tests of the pytest plugin."""

import warnings
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import pytest

from transpile.check import reports
from transpile.check.baseline import default_path, read_baseline
from transpile.check.checking import FileCheck
from transpile.check.jobs import ports_on_disk
from transpile.check.results import CheckSettings
from transpile.core.diagnostics import Error, Span
from transpile.core.paths import absolute
from transpile.core.target import USUAL_TARGETS
from transpile.core.user_options import parse_targets
from transpile.options import TargetName
from transpile.project.discovery import SOURCE_SUFFIXES, SourceFile, find_sources
from transpile.project.settings import find_settings


class KernelCollection:
    """The hooks, and the settings that all tests share."""

    def __init__(self, config: pytest.Config) -> None:
        def setting(name: str) -> str:
            return str(config.getoption(f"transpile_{name}") or config.getini(f"transpile_{name}"))

        def place(name: str) -> Path | None:
            base = config.invocation_params.dir if config.getoption(f"transpile_{name}") else config.rootpath
            return base / setting(name) if setting(name) else None

        if setting("seed") and not setting("seed").isdecimal():
            raise pytest.UsageError("transpile: the seed must be a whole number")
        hardware = config.getoption("transpile_require_hardware")
        self.settings = CheckSettings(int(setting("seed") or 0), (), setting("device") or None, hardware)
        named = [config.invocation_params.dir / argument.partition("::")[0] for argument in config.args]
        paths = [path for path in named if path.is_dir() or (path.suffix in SOURCE_SUFFIXES and path.is_file())]
        try:
            project = find_settings(config.rootpath)
            self.output = place("output") or project.output
            self.targets = parse_targets(*setting("to").split()) or project.to or USUAL_TARGETS
            baseline = place("baseline")
            self.baseline = read_baseline(baseline or default_path(config.rootpath), must_exist=bool(baseline))
            # An output folder mirrors the tree that was ported, whichever part of it pytest is asked for.
            tree = [config.rootpath / top for top in config.getini("testpaths") if (config.rootpath / top).exists()]
            whole = find_sources(tree, {}, (), self.output) if tree and self.output else []
            files = find_sources(paths, {}, (), self.output) if paths else []
        except Error as error:
            raise pytest.UsageError(f"transpile: {error}") from None
        self.files = {absolute(file.path): file for file in (*files, *whole)}

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> "KernelFile | None":
        if file := self.files.get(file_path):
            # pytest imports a package before it runs any test inside, and this one may need a GPU.
            package = next((node for node in parent.listchain() if isinstance(node, pytest.Package)), None)
            parent = package.parent if package and isinstance(package.parent, pytest.Collector) else parent
            return KernelFile.from_parent(parent, path=file_path, file=file, collection=self)
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(self, module_path: Path, parent: pytest.Collector) -> pytest.File | None:
        """pytest imports any Python file that is named to it, and a kernel's script must not be run."""
        is_test = any(module_path.match(pattern) for pattern in parent.config.getini("python_files"))
        return _NoTests.from_parent(parent, path=module_path) if module_path in self.files and not is_test else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Where a header alone lacks an instance or a macro that its includer has, the includer speaks for it."""
        tests = [item for item in items if isinstance(item, KernelTest)]
        readable = {test.definition: test.path for test in tests if test.readable}
        dropped = {
            test for test in tests if not test.readable and readable.get(test.definition, test.path) != test.path
        }
        items[:] = [item for item in items if item not in dropped]


@lru_cache(maxsize=1)
def _file_check(file: SourceFile, settings: CheckSettings) -> FileCheck:
    """A file's tests follow one another, and share its builds and launches."""
    return FileCheck(file.path, file.options, settings)


class _NoTests(pytest.File):
    def collect(self) -> list[pytest.Item]:
        return []


class KernelFile(pytest.File):
    def __init__(self, *, file: SourceFile, collection: KernelCollection, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.file, self.collection = file, collection

    def collect(self) -> Iterator[pytest.Item]:
        try:
            check = _file_check(self.file, self.collection.settings)
        except Error as error:
            raise self.CollectError(str(error)) from None
        readable = {kernel.name for kernel in check.source.kernels}
        for kernel, span in check.all_kernels.items():
            for target in self.collection.targets:
                if target != "cuda" or self.path.suffix == ".py":
                    name = f"{kernel.replace('::', '.')}[{target}]"
                    facts = {"kernel": kernel, "target": target, "span": span, "readable": kernel in readable}
                    yield KernelTest.from_parent(self, name=name, **facts)


class KernelTest(pytest.Item):
    def __init__(self, *, kernel: str, target: TargetName, span: Span, readable: bool, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.kernel, self.target, self.span, self.readable = kernel, target, span, readable
        self.definition = Path(span.file).resolve(), span.line
        self.add_marker("transpile")

    def runtest(self) -> None:
        assert isinstance(self.parent, KernelFile)
        file, collection = self.parent.file, self.parent.collection
        port = ports_on_disk(file, [self.target], collection.output).get(self.target)
        result = collection.baseline.apply(_file_check(file, collection.settings).check(self.kernel, self.target, port))
        self.user_properties += [("verdict", result.verdict), ("device", result.device)]
        if result.accepted:
            pytest.xfail(f"{result.verdict}, and accepted by the baseline")
        if result.fails:
            pytest.fail("\n".join(reports.lines(result)), pytrace=False)
        for diagnostic in result.diagnostics:
            if diagnostic.severity == "warning":
                warnings.warn_explicit(str(diagnostic), UserWarning, str(self.path), self.span.line)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        return str(excinfo.value) if isinstance(excinfo.value, Error) else super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, max(self.span.line - 1, 0), self.name
