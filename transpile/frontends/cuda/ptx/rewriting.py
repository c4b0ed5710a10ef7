"""Puts C++ in the place of each `asm` statement that has a translation. Lines keep their numbers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from transpile.core import device_library
from transpile.core.splicing import Edit, spliced
from transpile.frontends.cuda.clang.text import SourceFile
from transpile.frontends.cuda.clang.unit import Input, Position, Rewrite
from transpile.frontends.cuda.index.kernel_index import KernelIndex
from transpile.frontends.cuda.index.preprocessor import Preprocessed
from transpile.frontends.cuda.ptx import carries, syntax, translation
from transpile.frontends.cuda.ptx.operation import Register, Surroundings
from transpile.frontends.cuda.ptx.statements import Statement, one_line, statements_in, token_runs
from transpile.frontends.cuda.ptx.values import NAMESPACE, SOFT_BREAK, Unsupported

_HALF_HEADERS = {"cuda_fp16.h": r"(?<!b)f16", "cuda_bf16.h": "bf16"}
_BEYOND_STATEMENT = ("exit", "bar", "barrier")
"""Their translation depends on the function around them, or adds to each kernel."""
_ADDRESS_CONVERSIONS = {
    "__cvta_generic_to_shared": "shared_address",
    "__cvta_shared_to_generic": "shared_pointer",
    "__cvta_generic_to_global": "global_address",
    "__cvta_global_to_generic": "global_pointer",
}
_CHOICE = """\
#ifdef TRANSPILE_ON_NVIDIA
#define TRANSPILE_UNBRACKETED(...) __VA_ARGS__
#define TRANSPILE_PTX(original, ...) TRANSPILE_UNBRACKETED original
#else
#define TRANSPILE_PTX(original, ...) __VA_ARGS__
#endif
"""


def rewritten(preprocessed: Preprocessed, kernel_index: KernelIndex | None) -> Input | None:
    """The input to parse instead, if the files have inline PTX that can be rewritten with what is given."""
    unit = preprocessed.unit
    if unit.input.rewrites:
        return None
    edits: dict[SourceFile, list[tuple[Edit, str]]] = defaultdict(list)
    headers: list[str] = []
    parsed = _parsed(preprocessed)
    instructions = [item for _, items in parsed for item in items if isinstance(item, syntax.Instruction)]
    if not kernel_index and any(each.reads_carry or each.name in _BEYOND_STATEMENT for each in instructions):
        return None
    statements = {Position(each.file, each.start): items for each, items in parsed}
    carry = carries.place_carry(kernel_index, statements) if kernel_index else carries.Carry()
    counts_arrivals = any(re.match(r"bar(rier)?(\.cta)?\.arrive", str(each)) for each in instructions)
    around = Surroundings(_lasting_registers(parsed), carry.code, counts_arrivals)
    for statement, items in parsed:
        with suppress(Unsupported):
            can_return = kernel_index is not None and _in_kernel(kernel_index, statement)
            code = translation.translate(statement, items, around._replace(can_return=can_return))
            text = _laid_out(statement, code, is_declaration=translation.is_declaration(items))
            edits[statement.file].append((Edit(statement.start, statement.end, text), _as_written(statement)))
            if re.search("__\\w*(half|bfloat16)", text):
                headers += (name for name, type_ in _HALF_HEADERS.items() if re.search(type_, statement.text or ""))
    for file, offset in carry.declared_at:
        edits[file].append((Edit(offset, offset, f" bool {carries.VARIABLE} = false;"), ""))
    if counts_arrivals or any("named_barrier" in edit.text for found in edits.values() for edit, _ in found):
        assert kernel_index
        start = f" {NAMESPACE}start_{'counted' if counts_arrivals else 'named'}_barriers();"
        for file, offset in filter(None, (carries.body_start(each.declaration) for each in kernel_index.definitions)):
            edits[file].append((Edit(offset, offset, start), ""))
    for file in preprocessed.files:
        edits[file] += _address_conversions(preprocessed, file)
    changed = {file: sorted(found) for file, found in edits.items() if found}
    if not changed:
        return None
    texts = dict(unit.input.overlay) | {
        file.name: spliced(file.data, (e for e, _ in found)) for file, found in changed.items()
    }
    headers += device_library.implied_by(" ".join(edit.text for found in changed.values() for edit, _ in found))
    return replace(
        unit.input,
        text=texts.pop(unit.main.name, unit.input.text),
        overlay=tuple(texts.items()),
        implied=tuple(dict.fromkeys((*unit.input.implied, *headers))),
        rewrites=tuple(rewrite for file, found in changed.items() for rewrite in _rewrites(file, found)),
    )


def why_unsupported(preprocessed: Preprocessed, position: Position) -> str | None:
    """Of a statement that the rewrite has left: a reason, which may be empty, or None if the statement does nothing."""
    found = (each for each in statements_in(preprocessed, position.file) if each.start == position.offset)
    if (statement := next(found, None)) is None or statement.text is None:
        return "its text comes from a macro that has several definitions, or from a template"
    try:
        if not (items := syntax.parse(statement.text)):
            return None if all(operand.constraint.startswith("+") for operand in statement.outputs) else ""
        around = Surroundings(_lasting_registers(_parsed(preprocessed)), carries.VARIABLE)
        translation.translate(statement, items, around)
    except Unsupported as error:
        return str(error)
    return ""


def reference_edits(preprocessed: Preprocessed) -> tuple[str, dict[SourceFile, list[Edit]]]:
    """A preamble and the edits by which an NVIDIA GPU runs the PTX itself, and the emulator its rewrite."""
    edits: dict[SourceFile, list[Edit]] = defaultdict(list)
    for file in preprocessed.files:
        for name, start, end, original in preprocessed.unit.input.rewrites:
            if name == file.name:
                edits[file].append(Edit(start, end, f"TRANSPILE_PTX(({original}), {file.text(start, end)})"))
        for statement in statements_in(preprocessed, file):
            text = (statement.text if statement.text is not None else "?").strip("; \n")
            action = {"": "(void)0", "exit": "emu_exit()"}.get(
                text, 'emu_unsupported("the emulator cannot run this inline PTX")'
            )
            edits[file].append(Edit(statement.start, statement.start, "TRANSPILE_PTX(("))
            edits[file].append(Edit(statement.tokens[-1].start, statement.tokens[-1].end, f")), {action})"))
    return _CHOICE if edits else "", edits


def _parsed(preprocessed: Preprocessed) -> list[tuple[Statement, list[syntax.Item]]]:
    """An empty statement stays, since it is there to hold the optimizer back, unless an operand has an effect."""
    parsed = []
    for statement in (statement for file in preprocessed.files for statement in statements_in(preprocessed, file)):
        with suppress(Unsupported):
            items = syntax.parse(statement.text or "")
            if items or any(operand.has_effect for operand in statement.inputs):
                parsed.append((statement, items))
    return parsed


def _lasting_registers(parsed: Sequence[tuple[Statement, list[syntax.Item]]]) -> dict[str, Register]:
    """One that is declared with several types cannot be read or written."""
    registers: dict[str, Register] = {}
    declarations = (item for _, items in parsed if translation.is_declaration(items) for item in items)
    for declaration in (item for item in declarations if isinstance(item, syntax.Registers)):
        with suppress(Unsupported):
            for name, register in translation.declared_registers(declaration).items():
                registers[name] = register if registers.get(name, register) == register else Register(None)
    return registers


def _in_kernel(kernel_index: KernelIndex, statement: Statement) -> bool:
    """Directly, and not in a lambda or a local class."""
    declaration = None if statement.macro else kernel_index.outline.at(Position(statement.file, statement.start))
    if not any(definition.declaration is declaration for definition in kernel_index.definitions) or not declaration:
        return False
    words = [token.text for token in declaration.tokens if token.start < statement.start]
    body = words[words.index("{") :]
    return not {"struct", "class"} & set(body) and not any(a == "]" and b in "({" for a, b in pairwise(body))


def _address_conversions(preprocessed: Preprocessed, file: SourceFile) -> Iterator[tuple[Edit, str]]:
    """Those outside `asm` statements that are rewritten."""
    for _, tokens in token_runs(preprocessed, file) if b"__cvta_" in file.data else ():
        for token in tokens:
            if name := _ADDRESS_CONVERSIONS.get(token.text):
                yield Edit(token.start, token.end, NAMESPACE + name), token.text


def _as_written(statement: Statement) -> str:
    return one_line(statement.tokens) + (";" if statement.semicolon else "")


def _laid_out(statement: Statement, code: list[str], *, is_declaration: bool) -> str:
    """On as many lines as the statement had."""
    file = statement.file
    if is_declaration or (len(code) == 1 and not code[0].startswith("const ")):
        text = "\n".join(code) if code else ";"
        text = text if statement.semicolon else text.removesuffix(";")
    else:
        text = "\n".join(("{", *code, "}") if statement.semicolon else ("do {", *code, "} while (0)"))
    for name, ours in _ADDRESS_CONVERSIONS.items():
        text = re.sub(rf"\b{name}\b", NAMESPACE + ours, text)
    line = file.text(file.line_starts[file.line_of(statement.start) - 1], statement.start)
    indent = line[: len(line) - len(line.lstrip())]
    newline = " \\\n" if statement.macro else "\n"
    spare = file.data.count(b"\n", statement.start, statement.end)
    breaks = sorted(re.finditer(f"[\n{SOFT_BREAK}]", text), key=lambda found: found[0] != "\n")
    hard = text.count("\n")
    chosen = {found.start() for found in (breaks[:spare] if spare >= hard else _evenly(breaks[:hard], spare))}

    def gap(found: re.Match[str]) -> str:
        deeper = "" if text.startswith("}", found.end()) else "    " if found[0] == "\n" else "        "
        return newline + indent + deeper if found.start() in chosen else " "

    return re.sub(f"[\n{SOFT_BREAK}]", gap, text) + newline * (spare - len(chosen))


def _evenly(breaks: list[re.Match[str]], count: int) -> list[re.Match[str]]:
    return [breaks[(index + 1) * len(breaks) // (count + 1)] for index in range(count)]


def _rewrites(file: SourceFile, edits: list[tuple[Edit, str]]) -> Iterator[Rewrite]:
    """Where each edit lies in the new text. One inside another was dropped."""
    shift = done = 0
    for edit, original in edits:
        if edit.start >= done:
            size = len(edit.text.encode(errors="surrogateescape"))
            yield Rewrite(file.name, edit.start + shift, edit.start + shift + size, original)
            shift, done = shift + size - (edit.end - edit.start), edit.end
