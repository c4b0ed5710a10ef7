"""Relocatable device code, which is ported when the program is linked, as it may call what another file defines."""

import base64
import pickle
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from transpile.core import cache
from transpile.core.diagnostics import Span, refuse
from transpile.core.frozen import frozen
from transpile.core.paths import absolute
from transpile.core.storage import read_bytes
from transpile.frontends.cuda.syntax import SourceFile
from transpile.host.instances import Request
from transpile.host.lambdas import Closure
from transpile.options import Options, TargetName, split_define
from transpile.programs import device_code
from transpile.programs.images import DeviceCode

_PENDING = re.compile(rb"transpile: to link ([\w+/=]+)")
_LINKED = re.compile(rb"transpile: linked (\w+)")
_SHARED_OPTIONS = {
    "fast_math": "--use_fast_math",
    "flush_denormals": "--ftz",
    "fmad": "--fmad",
    "arch": "-arch",
    "undefines": "-U",
    "forced_includes": "-include",
}


@frozen
class Unit:
    """A CUDA file whose host code has been compiled."""

    symbol: str
    path: Path
    options: Options
    target: TargetName
    requests: tuple[Request, ...]
    closures: tuple[Closure, ...]
    has_variables: bool
    digests: tuple[tuple[Path, str], ...] = ()
    """Of the files as its host code was compiled from them, if its device code is ported later."""

    def sealed(self, files: Iterable[str]) -> "Unit":
        return replace(
            self,
            digests=tuple(
                (absolute(file), cache.digest(read_bytes(Path(file)))) for file in files if Path(file).is_file()
            ),
        )

    def instances(self) -> device_code.Instances:
        found = device_code.Instances(
            self.path, read_bytes(self.path), self.options, self.target, self.requests, self.closures
        )
        for path, digest in self.digests:
            if path in found.files and cache.digest(read_bytes(path)) != digest:
                message = f"this file has changed since {self.path.name} was compiled, and its kernels are ported now"
                refuse("E1007", Span(str(path)), message, "compile it again")
        return found

    def port(self) -> DeviceCode:
        if self.requests or self.has_variables:
            return self.instances().port()
        return device_code.without_kernels(self.path, self.options, self.target)

    def as_assembly(self) -> str:
        """What the object carries in place of its device code."""
        return f'\n\t.data\n\t.asciz "transpile: to link {base64.b64encode(pickle.dumps(self)).decode()}"\n'


def pending_units(objects: Sequence[Path]) -> list[Unit]:
    """Those in these objects and archives that no earlier device link has ported."""
    contents = [read_bytes(path) for path in objects]
    linked = {name.decode() for data in contents for name in _LINKED.findall(data)}
    units: list[Unit] = [pickle.loads(base64.b64decode(text)) for data in contents for text in _PENDING.findall(data)]
    return list({unit.symbol: unit for unit in units if unit.symbol not in linked}.values())


def linked_mark(symbol: str) -> str:
    return f'extern const char {symbol}_mark[] = "transpile: linked {symbol}";\n'


def port_together(units: Sequence[Unit]) -> Iterator[tuple[list[str], DeviceCode]]:
    """The device code of some of the units, with their symbols. Keys start with the symbol of their unit."""
    units = [replace(u, requests=tuple(replace(r, key=f"{u.symbol} {r.key}") for r in u.requests)) for u in units]
    alone = [unit.instances() for unit in units]
    if any(instances.needs_other_files for instances in alone):
        joined = _as_one_file(units, [each.private_names for each in alone])
        for unit, instances in zip(units, alone, strict=True):
            if hidden := sorted(instances.files - joined.files):
                message = f"read with the files that it is linked with, this file does not get {hidden[0]}"
                refuse("E1007", Span(str(unit.path)), message, "give headers of one name different names")
        yield [unit.symbol for unit in units], joined.port()
    else:
        yield from (([unit.symbol], instances.port()) for unit, instances in zip(units, alone, strict=True))


def _as_one_file(units: Sequence[Unit], private_names: Sequence[set[str]]) -> device_code.Instances:
    requests = [request for unit in units for request in unit.requests]
    places = {(request.qualified_name, request.signature, request.stub.span): None for request in requests}
    for (name, _), count in Counter(place[:2] for place in places).items():
        if count > 1:
            span = next(span for other, _, span in places if other == name)
            refuse(
                "E1007", span, f"two files whose device code is linked together define a kernel `{name}`", "rename one"
            )
    first = units[0]
    for unit, (name, flag) in product(units, _SHARED_OPTIONS.items()):
        if getattr(unit.options, name) != getattr(first.options, name):
            message = f"this file and {first.path.name} share device code, and differ in `{flag}`"
            refuse("E1007", Span(str(unit.path)), message, "compile them with the same flags")
    options = replace(
        first.options,
        includes=tuple(dict.fromkeys(folder for unit in units for folder in unit.options.includes)),
        defines=_common_defines(units),
        std=max((unit.options.std for unit in units), key=lambda std: std or "c++17"),
    )
    uses = Counter(name for names in private_names for name in names)
    renames = (
        {name: f"{name}_{n}" for name in sorted(names) if uses[name] > 1} for n, names in enumerate(private_names)
    )
    text = "".join(map(_included, units, renames)).encode(errors="surrogateescape")
    closures = [closure for unit in units for closure in unit.closures]
    return device_code.Instances(
        first.path.with_name("linked device code.cu"), text, options, first.target, requests, closures
    )


def _common_defines(units: Sequence[Unit]) -> tuple[str, ...]:
    return tuple(define for define in units[0].options.defines if all(define in unit.options.defines for unit in units))


def _included(unit: Unit, renames: Mapping[str, str]) -> str:
    """The macros of one file and of its command line do not reach the next."""
    directives = SourceFile("", read_bytes(unit.path)).directives
    settings = {**dict(map(split_define, unit.options.defines)), **renames}
    names = {d.operands[0].text for d in directives if d.name == "define" and d.operands} | {
        n.partition("(")[0] for n in settings
    }
    lines = [f'#pragma push_macro("{name}")' for name in sorted(names)]
    lines += (f"#define {name} {value}" for name, value in settings.items())
    lines += [f'#include "{unit.path.as_posix()}"', *(f'#pragma pop_macro("{name}")' for name in sorted(names))]
    return "\n".join(lines) + "\n"
