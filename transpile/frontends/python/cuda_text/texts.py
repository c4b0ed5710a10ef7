"""One string of CUDA, read by the CUDA front end, and the Python kernels that come from it."""

import contextlib
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from transpile import ir, rulebook
from transpile.core.diagnostics import Diagnostic, Refused, Span, did_you_mean, refuse
from transpile.core.nvcc_flags import parse_nvcc_command
from transpile.core.program import Kernel, Origin, Program, unspaced
from transpile.core.storage import data_folder
from transpile.frontends.python.cuda_text.lines import LineMap
from transpile.frontends.python.cuda_text.starts import with_starts
from transpile.frontends.python.instances import Instance
from transpile.frontends.python.script import syntax
from transpile.frontends.python.script.objects import Elementwise, RawKernel, RawModule, Reduction
from transpile.frontends.source import Lowered, Refusal
from transpile.ir.graph import prune
from transpile.ir.places import locals_in
from transpile.options import Options

if TYPE_CHECKING:
    from transpile.frontends.python.cuda_text.ufuncs import Generated

_NVRTC_OPTION = re.compile(r"--?(default-device|device-as-default-execution-space|minimal|device-int128)")
"""Those that nvcc lacks, and that change no result."""
_FLUSHING_OPTION = re.compile(r"-use_fast_math|-ftz[= ]true")


class CudaText:
    def __init__(self, path: Path, options: Options, module: RawModule) -> None:
        from transpile.frontends import cuda

        python = Path(module.span.file or path)
        self._lines = LineMap(module.code, _lines_of(python), module.span)
        try:
            self._source = cuda.read(python, _options(options, module), module.code.encode(errors="replace"))
        except Refused as refused:
            raise Refused(*self._lines.diagnostics(refused.diagnostics)) from None
        self._flushes = module.library == "cupy" or any(map(_FLUSHING_OPTION.search, module.options))
        self.fuses = self._source.options.fmad
        self.headers = self._source.dependencies[1:]
        self.kernels: list[Kernel] = []
        self._entries: dict[str, str] = {}
        """For each of `kernels`, its name in the text."""
        self._origins: Sequence[Origin] = ()
        self._reference = b""

    @property
    def names(self) -> list[str]:
        return [*(kernel.name for kernel in self._source.kernels), *(found.kernel for found in self._source.refusals)]

    def sought(self) -> tuple[Path, ...]:
        return self._source.sought()

    def take(self, entry: str, name: str, span: Span) -> Kernel:
        """Make the text's kernel `entry` one of the file's."""
        wanted = unspaced(entry)
        for kernel in self._source.kernels:
            if unspaced(kernel.name) == wanted:
                self._entries[name] = kernel.name
                self.kernels.append(replace(kernel, name=name, span=span))
                return self.kernels[-1]
        for refusal in self._source.refusals:
            if unspaced(refusal.kernel) in (wanted, wanted.partition("<")[0]):
                raise Refused(*self._lines.diagnostics(refusal.diagnostics))
        missing = Diagnostic("E0614", span, f"the CUDA text has no kernel `{entry}`", did_you_mean(entry, self.names))
        raise Refused(*self._lines.diagnostics(self._source.diagnostics), missing)

    def take_generated(self, made: "Generated") -> None:
        """The text is ours, and its own kernel's parameters are the parts of `made.kernel`'s."""
        kernel = made.kernel
        self.take(kernel.entry, kernel.name, kernel.span)
        self.kernels, self._origins, self._reference = [kernel], made.origins, made.reference.encode(errors="replace")

    def lower(self, offsets: bool) -> Lowered:
        """`offsets` lets each array begin inside its buffer."""
        lowered, lines = self._lowered, self._lines
        by_entry = {function.entry.name: function for function in lowered.module.kernels if function.entry}
        failed = {refusal.kernel: refusal.diagnostics for refusal in lowered.refusals}
        functions = [function for function in lowered.module.functions if not function.entry]
        refusals = []
        for number, kernel in enumerate(self.kernels):
            if function := by_entry.get(self._entries[kernel.name]):
                function = self._as_kernel(function, kernel, f"{function.name}#{number}")
                functions.append(with_starts(function) if offsets else function)
            else:
                refusals.append(
                    Refusal(kernel.name, kernel.span, lines.diagnostics(failed[self._entries[kernel.name]]))
                )

        def moved(node: ir.Node) -> ir.Node:
            return node if isinstance(node, ir.Function) and node.entry else replace(node, span=lines.span(node.span))

        module = ir.rewrite_module(prune(replace(lowered.module, functions=tuple(functions))), moved)
        return Lowered(module, tuple(refusals), lines.diagnostics(lowered.notes))

    def _as_kernel(self, function: ir.Function, kernel: Kernel, name: str) -> ir.Function:
        assert function.entry
        params = function.params
        if self._origins:
            used = set(locals_in(function))
            pairs = zip(params, self._origins, strict=True)
            params = tuple(replace(p, origin=o) for p, o in pairs if p.name in used or o.kind in ("buffer", "value"))
        entry = replace(function.entry, name=kernel.name, parameters=kernel.parameters, flush_denormals=self._flushes)
        return replace(function, name=name, params=params, entry=entry, span=kernel.span)

    def original(self) -> Program:
        """Where the text is ours, this is another that does without its indexing."""
        from transpile.frontends import cuda

        own = self._source
        program = (cuda.read(own.path, own.options, self._reference) if self._reference else own).original()
        options = replace(program.options, flush_denormals=program.options.flush_denormals or self._flushes_floats())
        return replace(program, kernels=tuple(self.kernels), options=options)

    def _flushes_floats(self) -> bool:
        """A CPU that flushes floats flushes doubles too, so the reference is asked to only where there are floats."""
        nodes = (node for function in self._lowered.module.functions for node in ir.walk(function))
        return self._flushes and any(isinstance(node, ir.Expr) and node.type == ir.F32 for node in nodes)

    @cached_property
    def _lowered(self) -> Lowered:
        return self._source.lower()


def read_all(
    path: Path, options: Options, instances: Sequence[Instance], refusals: list[Refusal]
) -> Iterator[CudaText]:
    """Adds to `refusals` the kernels that cannot be read."""

    @contextlib.contextmanager
    def refusing(*kernels: tuple[str, Span]) -> Iterator[None]:
        try:
            yield
        except Refused as refused:
            refusals.extend(Refusal(name, span, refused.diagnostics) for name, span in kernels)

    groups: defaultdict[RawModule, list[Instance]] = defaultdict(list)
    for instance in instances:
        if isinstance(instance.kernel, RawKernel | RawModule):
            groups[instance.kernel.module if isinstance(instance.kernel, RawKernel) else instance.kernel].append(
                instance
            )
        elif isinstance(instance.kernel, Elementwise | Reduction):
            with refusing((instance.name, instance.span)):
                try:
                    text = _read_ufunc(path, options, instance, pointers=True)
                except Refused:  # CuPy's raw arrays are classes, which also take a float for an index.
                    text = _read_ufunc(path, options, instance, pointers=False)
                yield text
    for module, members in groups.items():
        with refusing(*((member.name, member.span) for member in members)):
            text = CudaText(path, options, module)
            wanted = [(m.kernel.entry, m.name, m.span) for m in members if isinstance(m.kernel, RawKernel)]
            if whole := [member for member in members if isinstance(member.kernel, RawModule)]:
                named = {unspaced(entry) for entry, _, _ in wanted}
                others = (name for name in text.names if unspaced(name) not in named)
                wanted += [(name, name, whole[0].span) for name in others]
            for entry, name, span in wanted:
                with refusing((name, span)):
                    text.take(entry, name, span)
            if text.kernels:
                yield text


def _read_ufunc(path: Path, options: Options, instance: Instance, *, pointers: bool) -> CudaText:
    from transpile.frontends.python.cuda_text.ufuncs import generate

    assert isinstance(instance.kernel, Elementwise | Reduction)
    made = generate(instance, pointers=pointers)
    text = CudaText(path, options, RawModule(made.text, instance.kernel.options, span=instance.kernel.span))
    text.take_generated(made)
    return text


def _lines_of(path: Path) -> list[str]:
    try:
        return syntax.decode(path, path.read_bytes()).split("\n")
    except (OSError, Refused):
        return []


def _options(options: Options, module: RawModule) -> Options:
    words = [word for option in module.options for word in shlex.split(option, posix=False)]
    command = parse_nvcc_command([w for w in words if not _NVRTC_OPTION.fullmatch(w)], nvcc=module.library != "cupy")
    for word in (*command.unsupported, *command.inputs):
        hint = "remove it if the kernel's results do not depend on it"
        refuse("E0610", module.span, f"the compiler option `{word}` cannot be ported", hint)
    return replace(
        options,
        defines=(*options.defines, *([rulebook.NVRTC] if module.library == "cupy" else []), *command.defines),
        undefines=(*options.undefines, *command.undefines),
        includes=(*options.includes, *command.includes, data_folder("templates") / "python" / "include"),
        forced_includes=(*options.forced_includes, *map(Path, command.forced_includes)),
        std=command.std if command.std == "c++20" else options.std,
        fmad=options.fmad and command.fmad,
        instantiate=module.name_expressions,
        root=None,
    )
