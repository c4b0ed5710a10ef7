"""A file's device code as the C++ runtime takes it: the port's text, and a manifest that `manifest.cpp` reads."""

import base64
import json
import os
import pickle
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from transpile.core import cache, offsets
from transpile.core.diagnostics import Diagnostic, Error, Span
from transpile.core.frozen import frozen
from transpile.core.paths import absolute
from transpile.core.program import Binding, DataType, Kernel, Program
from transpile.core.storage import PACKAGE
from transpile.programs import artifacts, runtime_library
from transpile.programs.devices import FOR_NVIDIA

_WITH_PLACES = ("source ", "message ", "  refused ")
_LONG_ARGUMENTS = re.compile(r"<.{80,}>")
_RECIPE_OPTIONS = ("undefines", "forced_includes", "std", "arch", "fast_math", "flush_denormals", "fmad")


@frozen
class Unported:
    name: str
    diagnostics: tuple[Diagnostic, ...]


@frozen
class Deferred:
    """An instance that is ported when it is first launched."""

    name: str
    number: int


@frozen
class DeviceCode:
    program: Program
    entries: Mapping[str, Kernel | Unported | Deferred]
    """By the key of each stub."""
    traits: Mapping[str, tuple[str, ...]]
    """By the name of each kernel."""
    notes: tuple[Diagnostic, ...] = ()
    dependencies: tuple[Path, ...] = ()
    addition: str = ""
    """What was read after the file's own text, or in place of a file."""
    has_function_pointers: bool = False
    snapshot: str = ""
    """What `on_demand` ports the deferred instances from."""


def diagnostics(code: DeviceCode) -> list[Diagnostic]:
    """What to say when it is built."""
    unported = [entry for entry in code.entries.values() if isinstance(entry, Unported)]
    reasons = (reason for entry in unported for reason in entry.diagnostics)
    names = [f"`{_LONG_ARGUMENTS.sub('<...>', entry.name)}`" for entry in unported]
    listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
    summary = Diagnostic(
        "W1008", Span(str(code.program.path)), f"the program ends if it launches a kernel that has no port: {listed}"
    )
    return list(dict.fromkeys((*code.notes, *reasons, *([summary] if names else []))))


def manifest(code: DeviceCode) -> str:
    return "".join(f"{line}\n" for line in (*_description(code), *_installation(code)))


def manifest_to_keep(code: DeviceCode, root: Path) -> str:
    """It names files from `root`, and has no transpile to turn to for the emulator."""
    # A message's place is its last field, and no field holds a quote.
    prefix = re.escape(_quoted(f"{root}{os.sep}")[1:-1])
    places = re.compile(rf'{prefix}(?=[^"]*"$)')
    lines = (places.sub("", line) if line.startswith(_WITH_PLACES) else line for line in _description(code))
    return "".join(f"{line}\n" for line in lines)


def _description(code: DeviceCode) -> list[str]:
    program, layouts = code.program, _Layouts()
    polls = any("polls" in traits for traits in code.traits.values())
    lines = [
        f"source {_quoted(str(program.path))}",
        f"target {program.language}",
        f"architecture {program.options.cuda_arch // 10}",
        f"options {_quoted(' '.join(program.build_options))}",
        *(["needs_fp64"] if "cl_khr_fp64" in program.source else []),
        *(["only_on_nvidia"] if FOR_NVIDIA in program.options.defines and polls else []),
    ]
    lines += (
        f"variable {_quoted(v.name)} {v.type.size} {layouts.of(v.type)} {_quoted((v.initial or b'').rstrip(bytes(1)))}"
        for v in program.variables
    )
    for message in {message.id: message for kernel in program.kernels for message in kernel.messages}.values():
        fields = (message.text, message.arguments, str(message.span))
        lines.append(f"message {message.id} {message.kind} {' '.join(map(_quoted, fields))}")
    for key, entry in code.entries.items():
        details = _entry(entry, code, layouts)
        lines += [f"kernel {_quoted(entry.name)}", f"  key {_quoted(key)}", *(f"  {line}" for line in details)]
    return lines + layouts.lines


def _entry(entry: Kernel | Unported | Deferred, code: DeviceCode, layouts: "_Layouts") -> Iterable[str]:
    if isinstance(entry, Unported):
        return [f"refused {_quoted(str(Error(*entry.diagnostics)))}"]
    return [f"deferred {entry.number}"] if isinstance(entry, Deferred) else _kernel(entry, code, layouts)


def _kernel(kernel: Kernel, code: DeviceCode, layouts: "_Layouts") -> Iterator[str]:
    program = code.program
    numbers = {variable.name: number for number, variable in enumerate(program.variables)}
    bound = (binding.origin.name for binding in kernel.bindings if binding.origin.kind == "variable")
    # A port binds just the variables that it uses. C++ holds its own.
    names = [name for name in kernel.variables if name in numbers] if program.language in ("hip", "cuda") else bound
    variables = [numbers[name] for name in names]
    types = [parameter.type for parameter in kernel.parameters]
    if "hides_pointers" in code.traits.get(kernel.name, ()):
        types = list(map(_with_hidden_pointers, types))
    pointees = [pointer.element for type_ in types for _, pointer in _pointers(type_) if pointer.element]
    yield f"entry {_quoted(kernel.entry)} {program.kernels.index(kernel)}"
    yield from (f"parameter {type_.size} {layouts.of(type_)}" for type_ in types)
    yield from (_binding(binding, numbers) for binding in kernel.bindings)
    yield from (f"reaches {number}" for number in variables)
    yield from (f"distinct {a} {b} {int(types[a].const or types[b].const)}" for a, b in kernel.distinct)
    if variant := kernel.variant:
        yield f"variant {' '.join(map(_quoted, (variant.preamble, variant.head, variant.new_head)))}"
        yield from (f"writes {position}" for position in variant.written)
    if found := offsets.heads(program, kernel):
        yield f"offsets {' '.join(map(_quoted, found))}"
    if kernel.max_threads:
        yield f"launch_bound {kernel.max_threads}"
    if any(message.kind == "printf" for message in kernel.messages):
        yield "prints"
    if any(_pointers(type_) for type_ in (*pointees, *(program.variables[number].type for number in variables))):
        yield "follows_pointers"
    yield from code.traits.get(kernel.name, ())


def _with_hidden_pointers(type_: DataType) -> DataType:
    """Any 64-bit integer, or word of untyped memory, that holds an address of the host's is then translated."""
    address, element = DataType("pointer", 8, 8), type_.element
    if type_.kind in ("int", "uint") and type_.size == address.size:
        return address
    if type_.kind == "pointer" and element and element.kind in ("void", "int", "uint") and element.size <= 1:
        return replace(type_, element=address)
    fields = tuple(replace(field, type=_with_hidden_pointers(field.type)) for field in type_.fields)
    return replace(type_, fields=fields, element=element and _with_hidden_pointers(element))


def _binding(binding: Binding, variables: Mapping[str, int]) -> str:
    origin = binding.origin
    argument = variables[origin.name] if origin.kind == "variable" else origin.argument
    packed_at = -1 if binding.offset is None else binding.offset
    return f"binding {origin.kind} {binding.index} {packed_at} {argument} {origin.offset}"


def _pointers(type_: DataType, start: int = 0) -> list[tuple[int, DataType]]:
    if type_.kind == "pointer":
        return [(start, type_)]
    if type_.kind == "array" and type_.element:
        inner, step = _pointers(type_.element), type_.element.size
        return [(start + i * step + at, pointer) for i in range(type_.count if inner else 0) for at, pointer in inner]
    return [found for field in type_.fields for found in _pointers(field.type, start + field.offset)]


class _Layouts:
    """Numbers the types that hold pointers."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._numbers: dict[tuple[str, DataType], int] = {}

    def of(self, type_: DataType, enclosing: Mapping[str, int] = {}) -> int:
        name = re.sub(r"\b(const|volatile|struct|class) |\w+::", "", type_.name)
        if type_.kind == "void":  # A struct that is reached from within itself is described so.
            return enclosing.get(name, -1)
        if (name, type_) in self._numbers or not (pointers := _pointers(type_)):
            return self._numbers.get((name, type_), -1)
        number = self._numbers[name, type_] = len(self.lines)
        self.lines.append("")
        within = {**enclosing, name: number}
        fields = (f" {at} {self.of(pointer.element, within) if pointer.element else -1}" for at, pointer in pointers)
        self.lines[number] = f"layout {type_.size}{''.join(fields)}"
        return number


def _installation(code: DeviceCode) -> Iterator[str]:
    """What the runtime needs of this transpile: a cache, and a helper that ports and builds for the emulator."""
    program = code.program
    start = "import sys; sys.path.insert(0, sys.argv.pop(1)); from transpile.programs.helper import main; main()"
    command = (sys.executable, "-P", "-c", start, str(PACKAGE.parent))
    digest = cache.digest(cache.tool_stamp(), repr(program), code.snapshot)
    yield f"cache {_quoted(str(artifacts.folder()))} {digest[:32]}"
    yield f"helper {' '.join(map(_quoted, command))}"
    yield f"emulate {packed(replace(program, lines=()))}"
    yield f"snapshot {_quoted(code.snapshot)}"
    yield f"recipe {_quoted(_recipe(program, code.addition))}"


def _recipe(program: Program, addition: str) -> str:
    """How `check --run` can read the source as the build did, from any folder."""
    options = program.options
    flags = {name: getattr(options, name) for name in _RECIPE_OPTIONS}
    flags["includes"] = [absolute(folder) for folder in options.includes if folder != runtime_library.LIBRARIES]
    flags["defines"] = [define for define in options.defines if not define.startswith("__CUDACC_")]
    return json.dumps({"source": absolute(program.path), "flags": flags, "addition": addition}, default=str)


def packed(value: object) -> str:
    return base64.b64encode(zlib.compress(pickle.dumps(value), 1)).decode()


def unpacked(text: bytes) -> Any:
    return pickle.loads(zlib.decompress(base64.b64decode(text)))


def _quoted(text: str | bytes) -> str:
    return '"' + re.sub(rb'[^ -~]|["\\]', lambda byte: b"\\%02x" % ord(byte[0]), os.fsencode(text)).decode() + '"'


def string_literal(text: str | bytes) -> str:
    """For C++ and for assemblers."""
    return '"' + re.sub(rb'[^ -~]|["\\?]', lambda byte: b"\\%03o" % ord(byte[0]), os.fsencode(text)).decode() + '"'


def as_assembly(symbol: str, code: DeviceCode) -> str:
    """A `transpile::Image` that is local to the file that it is added to."""
    label = f"_{symbol}" if sys.platform == "darwin" else symbol
    parts = {"manifest": manifest(code), "code": code.program.source, "prefix": ""}
    texts = "".join(f"{label}_{name}:\n\t.asciz {string_literal(text)}\n" for name, text in parts.items())
    return f"\n\t.data\n\t.p2align 3\n{label}:\n\t.quad {', '.join(f'{label}_{name}' for name in parts)}\n{texts}"


def as_source(symbols: list[str], code: DeviceCode) -> str:
    """One image under several names, each of which is the prefix of its own keys."""
    first = symbols[0]
    lines = [
        f"static const char {first}_manifest[] = {string_literal(manifest(code))};",
        f"static const char {first}_code[] = {string_literal(code.program.source)};",
        *(
            f'extern "C" const transpile::Image {name} = {{{first}_manifest, {first}_code, "{name} "}};'
            for name in symbols
        ),
    ]
    return "\n".join(lines) + "\n"
