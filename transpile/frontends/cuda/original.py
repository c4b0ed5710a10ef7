"""The user's own device code as one text that a compiler can take with no include path: the reference."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from transpile.core.splicing import Edit, spliced
from transpile.frontends.cuda import ptx
from transpile.frontends.cuda.clang import CursorKind, headers, libclang
from transpile.frontends.cuda.clang.text import Directive, SourceFile, Token, closing_index, decode, split_at
from transpile.frontends.cuda.clang.unit import Position, macro_definitions
from transpile.frontends.cuda.index.declarations import Declaration
from transpile.frontends.cuda.index.kernel_index import KernelIndex
from transpile.frontends.cuda.index.preprocessor import BRANCHING, OPENING, Inclusion, Preprocessed, tokens_outside
from transpile.frontends.cuda.index.reachable import DEVICE_WORDS
from transpile.frontends.cuda.index.system_uses import headers_used, opens_inner_namespace, uses_libraries
from transpile.frontends.cuda.index.user_rules import added_rules, rule_definitions

_IMPLICIT_HEADERS = ["stddef.h", "stdint.h", "limits.h", "math.h", "stdio.h", "stdlib.h", "string.h", "time.h"]
# The versions that the parse saw, for conditionals to agree with it.
_VERSIONS = {"CUDART_VERSION": "12080", "__CUDACC_VER_MAJOR__": "12", "__CUDACC_VER_MINOR__": "8"}
_PLATFORM = re.compile(r"_\w+|WIN(32|64)|linux|unix|\w*(BYTE_ORDER|_VERSION)\w*")
_DEVICE = re.compile(r"__(CUDA_ARCH|HIP|AMD|gfx)")


def reference_text(kernel_index: KernelIndex, needed: Iterable[Declaration]) -> str:
    """The device text, after the functions that it takes from the user's rules."""
    preamble, edits = ptx.reference_edits(kernel_index.preprocessed)
    for file, edit in _agreed_constness(needed := list(needed)):
        edits.setdefault(file, []).append(edit)
    text = preamble + device_text(kernel_index, needed, edits)
    return rule_definitions(kernel_index.unit.options, text, kernel_index.outline.functions) + text


def device_text(
    kernel_index: KernelIndex, needed: Iterable[Declaration], edits: Mapping[SourceFile, Sequence[Edit]] = {}
) -> str:
    """The files with their includes inlined, and every declaration blanked but `needed`. Lines keep their numbers.

    `edits` are applied too, where they fall in text that is kept.
    """
    kept, options = {*needed, *_unnamed_dependencies(kernel_index)}, kernel_index.unit.options
    kept.update(kernel_index.graph.host_callees(kept))
    kept -= _unused_library_usings(kernel_index, kept)
    # A compiler that has these built in is given the same `__CUDA_ARCH__` by whoever runs it.
    defines = {**_VERSIONS, **dict(macro_definitions(kernel_index.unit.input))}
    implied = (name for name in kernel_index.unit.input.implied if not headers.is_cpp_header(name))
    lines = [f"#include <{name}>\n" for name in (*_IMPLICIT_HEADERS, *headers_used(kernel_index, kept), *implied)]
    lines += (
        f"#define {name} __users_{name}\n" for name in kernel_index.unit.input.hidden if not added_rules(options, name)
    )
    lines += (f"#ifndef {name.partition('(')[0]}\n#define {name} {value}\n#endif\n" for name, value in defines.items())
    lines.append("#include <assert.h>\n")  # It depends on `NDEBUG`, which may be one of those.
    return "".join((*lines, *_inlined(kernel_index, kernel_index.preprocessed.root, kept, edits)))


def blanked_ranges(kernel_index: KernelIndex, file: SourceFile, kept: set[Declaration]) -> Iterator[tuple[int, int]]:
    """The code of a file that the device does not need. Directives within it still count."""
    for declaration in kernel_index.outline.by_file.get(file, ()):
        unwanted = (
            [member for member in declaration.members if member not in kept] if declaration in kept else [declaration]
        )
        yield from ((part.start, part.end) for part in unwanted)
    # Host code for other platforms must not appear when the reference is compiled on one of them.
    for start, end in kernel_index.preprocessed.skipped.get(file, ()):
        words = (token.text for token in tokens_outside(file, start, end, []))
        if kernel_index.outline.at(Position(file, start)) not in kept and DEVICE_WORDS.isdisjoint(words):
            yield start, end


def _unnamed_dependencies(kernel_index: KernelIndex) -> Iterator[Declaration]:
    """What code can use without naming it, so is kept whenever it is sound: operators, `using namespace`, pragmas."""
    for declaration in kernel_index.graph.device_side:
        cursors = declaration.cursors
        is_operator = declaration.is_function and not declaration.owner and not cursors[0].spelling.isidentifier()
        is_using = any(cursor.kind == CursorKind.USING_DIRECTIVE for cursor in cursors)
        is_pragma = not cursors and "_Pragma" in kernel_index.graph.expanded(declaration.tokens)
        if is_operator or is_using or is_pragma:
            reached = kernel_index.graph.reach([declaration])
            if not kernel_index.reasons(reached):
                yield from reached


def _unused_library_usings(kernel_index: KernelIndex, kept: set[Declaration]) -> set[Declaration]:
    """`using namespace std::chrono` names nothing where the C++ library is left out."""
    usings = {each for each in kept if opens_inner_namespace(kernel_index, each)}
    return usings if usings and not uses_libraries(kernel_index, kept) else set()


def _inlined(
    kernel_index: KernelIndex, inclusion: Inclusion, kept: set[Declaration], edits: Mapping[SourceFile, Sequence[Edit]]
) -> Iterator[str]:
    file = inclusion.file
    changes = [
        _blank(file, *gap)
        for span in blanked_ranges(kernel_index, file, kept)
        for gap in _between_directives(file, *span)
    ]
    changes += _constant_floats(kernel_index, file, kept)
    changes += _settled_conditionals(kernel_index.preprocessed, file)
    for directive in file.directives:
        child = inclusion.children.get(directive.start)
        enclosing = kernel_index.outline.at(Position(file, directive.start))
        if child and (enclosing is None or enclosing in kept):
            text = "".join(_inlined(kernel_index, child, kept, edits)) + _line_marker(file, directive.end)
            changes.append(Edit(directive.start, directive.end, text))
        elif stand_in := _header_read_in_place(kernel_index.preprocessed, Position(file, directive.start)):
            text = "" if stand_in == "cuda_runtime.h" else f"#include <{stand_in}>"
            changes.append(
                Edit(directive.start, directive.end, text + _blank(file, directive.start, directive.end).text)
            )
        elif not _is_kept(directive, within_kept_code=enclosing in kept):
            changes.append(_blank(file, directive.start, directive.end))
    for child in (child for position, child in inclusion.children.items() if position < 0):
        yield from _inlined(kernel_index, child, kept, edits)
    yield _line_marker(file, 0)
    # What is blanked or inlined takes the edits that start with it along.
    taken = {change.start for change in changes}
    changes += (edit for edit in edits.get(file, ()) if edit.start != edit.end or edit.start not in taken)
    yield decode(spliced(file.data, changes)) + "\n\n"
    for position, child in inclusion.children.items():
        if position >= len(file.data):
            yield from _inlined(kernel_index, child, kept, edits)


def _header_read_in_place(preprocessed: Preprocessed, include: Position) -> str | None:
    return "assert.h" if preprocessed.system.get(include) == "cassert" else preprocessed.stand_ins.get(include)


def _constant_floats(kernel_index: KernelIndex, file: SourceFile, kept: set[Declaration]) -> Iterator[Edit]:
    """nvcc folds `const float b = -a;` for kernels to use. NVRTC does so only if both are `constexpr`."""
    for declaration in kernel_index.outline.by_file.get(file, ()):
        cursors = declaration.cursors
        if declaration not in kept or declaration.owner or {cursor.kind for cursor in cursors} != {CursorKind.VAR_DECL}:
            continue
        is_plain = kernel_index.graph.expanded(declaration.tokens).isdisjoint({*DEVICE_WORDS, "constexpr", "extern"})
        first = declaration.tokens[0]
        if is_plain and first.text in ("const", "static") and all(type(libclang.evaluate(c)) is float for c in cursors):
            yield Edit(first.start, first.end, f"constexpr {first.text}")


def _agreed_constness(declarations: Iterable[Declaration]) -> Iterator[tuple[SourceFile, Edit]]:
    """Files link a C function by its name, so one may give it pointers to `const` where another does not."""
    parameters: dict[tuple[str, int], list[tuple[SourceFile, list[Token]]]] = defaultdict(list)
    for each in declarations:
        tokens = [token for token in each.tokens if token.kind != "comment"] if each.is_function else []
        texts = [token.text for token in tokens]
        opening = next((at for at in range(1, len(texts)) if texts[at] == "(" and texts[at - 1] in each.names), 0)
        if '"C"' in texts[:opening]:
            for number, parameter in enumerate(split_at(tokens[opening + 1 : closing_index(tokens, opening)], ",")):
                parameters[texts[opening - 1], number].append((each.file, parameter))
    for alike in parameters.values():
        lacking = [(file, own) for file, own in alike if all(token.text != "const" for token in own)]
        for file, own in lacking if len(lacking) < len(alike) else ():
            if any(token.text in ("*", "[") for token in own):
                yield file, Edit(own[0].start, own[0].end, f"const {own[0].text}")


def _settled_conditionals(preprocessed: Preprocessed, file: SourceFile) -> Iterator[Edit]:
    """Questions about the platform get the answers that the parse had, whatever compiles the reference."""
    for conditional in preprocessed.conditionals if preprocessed.entries[file] == 1 else ():
        names = [token.text for branch in conditional.branches for token in branch.operands]
        if conditional.file is file and any(map(_PLATFORM.fullmatch, names)) and not any(map(_DEVICE.match, names)):
            for index, branch in enumerate(conditional.branches):
                taken = not preprocessed.is_skipped(file, branch.end + 1)
                blank = _blank(file, branch.start, branch.end)
                yield blank._replace(text=f"#{'elif' if index else 'if'} {int(taken)}{blank.text}")


def _is_kept(directive: Directive, *, within_kept_code: bool) -> bool:
    if directive.name == "pragma":
        first = directive.operands[0].text if directive.operands else ""
        return within_kept_code or first in ("pack", "push_macro", "pop_macro", "clang", "STDC")
    return directive.name in (*OPENING, *BRANCHING, "endif", "define", "undef")


def _between_directives(file: SourceFile, start: int, end: int) -> Iterator[tuple[int, int]]:
    for directive in file.directives_between(start, end):
        if start < directive.start:
            yield start, directive.start
        start = directive.end
    if start < end:
        yield start, end


def _blank(file: SourceFile, start: int, end: int) -> Edit:
    return Edit(start, end, "\n" * file.data.count(b"\n", start, end) or " ")


def _line_marker(file: SourceFile, offset: int) -> str:
    """Says that what follows is the line of `file` that holds `offset`."""
    name = json.dumps(re.sub(r"[\x00-\x1f]", " ", file.name), ensure_ascii=False)
    return f"#line {file.line_of(offset)} {name}\n"
