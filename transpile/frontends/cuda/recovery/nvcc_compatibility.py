"""What nvcc accepts and clang does not, respelled to mean the same to both. Lines keep their numbers."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

from transpile.core.splicing import Change, edited
from transpile.frontends.cuda.clang.errors import Problem, Remark
from transpile.frontends.cuda.clang.text import BRACKETS, SourceFile, Token, closing_index, split_at
from transpile.frontends.cuda.clang.unit import Input, Position, Unit

_BUILTIN_PROTOTYPE = re.compile(rb"[\w \t]*\b__device_builtin__\b[\w \t]*\([\w \t,*]*\);[ \t]*(?://.*)?\r?\n")
_TOOLKIT_PATH = re.compile(
    rb'#[ \t]*include[ \t]*(["<](?:\w:|/)[^">\n]*?[\\/]cuda(?:[-\\/]v?[\d.]+)?[\\/]include[\\/]([^">\n]+)[">])',
    re.IGNORECASE,
)
_SPACED = re.compile(rb"<<\s+<|<\s+<\s*<|>>\s+>|>\s+>\s*>")
_LAUNCH_TYPES = (b"dim3", b"dim3", b"size_t", b"cudaStream_t")
_SPACES = ("__host__", "__device__")


def respelled(unit: Unit) -> Input | None:
    """The input to parse instead, if clang reported any such error."""
    changes: dict[SourceFile, set[Change]] = defaultdict(set)
    for file in unit.files:
        changes[file].update(
            _join_chevrons(file), _name_launch_types(file), _quote_pragmas(file), _shorten_toolkit_paths(file)
        )
    for error in unit.errors:
        is_builtin = error.kind is Problem.UNKNOWN_TYPE and error.name == "__device_builtin__"
        if respell := _drop_builtin_prototype if is_builtin else _RESPELLINGS.get(error.kind):
            file, offset = unit.spelling_position(error.location)
            changes[file].update(() if file.ours else respell(file, offset))
        elif error.kind is Problem.CASE_PAST_INITIALIZATION:
            for note in (note for note in error.notes if note.kind is Remark.BYPASSED_VARIABLE):
                file, offset = unit.spelling_position(note.location)
                changes[file].update(() if file.ours else _initialize_later(file, offset))
        elif error.kind is Problem.OTHER_EXECUTION_SPACE:
            for earlier in (note for note in error.notes if note.kind is Remark.EARLIER_DECLARATION):
                places = [unit.spelling_position(each.location) for each in (error, earlier)]
                for file, change in _unite_spaces(places):
                    changes[file].add(change)
    texts = {file.name: edited(file.data, found) for file, found in changes.items() if found}
    if not texts:
        return None
    return replace(
        unit.input,
        text=texts.pop(unit.main.name, unit.main.data),
        overlay=tuple((dict(unit.input.overlay) | texts).items()),
    )


def _join_chevrons(file: SourceFile) -> Iterator[Change]:
    """`<< <grid, block >> >`, as editors lay a launch out."""
    tokens = [token for token in file.tokens if token.kind != "comment"] if _SPACED.search(file.data) else []
    depth = None  # Of brackets, inside a launch's configuration.
    for at, token in enumerate(tokens):
        if depth is None:
            run = _three_of("<", tokens[at : at + 3]) if at and tokens[at - 1].text != "operator" else []
            depth = 0 if run else None
        else:
            depth += BRACKETS.get(token.text, 0)
            run = [] if depth else _three_of(">", tokens[at : at + 3])
            run = run if [each.text for each in tokens[at + len(run) : at + len(run) + 1]] == ["("] else []
            depth = None if run or token.text == ";" else depth
        if run[1:]:
            gaps = b"".join(file.data[before.end : after.start] for before, after in pairwise(run))
            yield run[0].start, run[-1].end, token.text[0].encode() * 3 + gaps


def _name_launch_types(file: SourceFile) -> Iterator[Change]:
    """`<<<{x, y}, 256>>>`, for `dim3(x, y)`."""
    tokens = [token for token in file.tokens if token.kind != "comment"] if b"<<<" in file.data else []
    for at in (at for at, token in enumerate(tokens) if token.text == "<<<"):
        configuration = list(takewhile(lambda token: token.text not in (">>>", ";"), tokens[at + 1 : at + 500]))
        for type_, part in zip(_LAUNCH_TYPES, split_at(configuration, ","), strict=False):
            if part and part[0].text == "{" and part[-1].text == "}":
                yield part[0].start, part[0].end, type_ + b"("
                yield part[-1].start, part[-1].end, b")"


def _quote_pragmas(file: SourceFile) -> Iterator[Change]:
    """`#define UNROLL #pragma unroll`, for `_Pragma("unroll")`."""
    for directive in file.directives:
        match [token.text for token in directive.operands]:
            case [_, "#", "pragma", *words] if directive.name == "define" and not any('"' in word for word in words):
                start, end = directive.operands[1].start, directive.operands[-1].end
                breaks = b" \\\n" * file.data.count(b"\n", start, end)
                yield start, end, f'_Pragma("{" ".join(words)}")'.encode() + breaks


def _shorten_toolkit_paths(file: SourceFile) -> Iterator[Change]:
    """`#include "C:\\...\\CUDA\\v12.0\\include\\curand_kernel.h"`, for `<curand_kernel.h>`."""
    for found in _TOOLKIT_PATH.finditer(file.data):
        yield *found.span(1), b"<" + found[2].replace(b"\\", b"/") + b">"


def _three_of(mark: str, tokens: list[Token]) -> list[Token]:
    """The first tokens, if together they are the mark three times."""
    runs = (tokens[:count] for count in (1, 2, 3))
    return next((run for run in runs if "".join(token.text for token in run) == mark * 3), [])


def _unite_spaces(names: Sequence[Position]) -> Iterator[tuple[SourceFile, Change]]:
    """A function that only some of its declarations call `__device__` or `__host__`."""
    if any(file.ours or not file.name for file, _ in names):
        return
    heads = [{token.text for token in _specifiers(file, file.token_index(offset))} for file, offset in names]
    spaces = [space for space in _SPACES if any(space in head for head in heads)]
    for (file, offset), head in zip(names, heads, strict=True):
        tokens, index = file.tokens, file.token_index(offset)
        while index > 1 and tokens[index - 1].text == "::":
            is_instance = tokens[index - 2].text.startswith(">")
            index = (closing_index(tokens, index - 2, -1) or 1) - 1 if is_instance else index - 2
        if lacking := "".join(f"{space} " for space in spaces if space not in head):
            yield file, (tokens[index].start, tokens[index].start, lacking.encode())


def _specifiers(file: SourceFile, name_index: int) -> list[Token]:
    """What comes before a name in its declaration, backwards."""
    return list(takewhile(lambda token: token.text not in (";", "{", "}"), reversed(file.tokens[:name_index])))


def _escape_registers(file: SourceFile, offset: int) -> Iterator[Change]:
    """`%laneid` in inline PTX, for `%%laneid`."""
    string = file.tokens[file.token_index(offset + 1) - 1]
    for register in re.compile(rb"(?<!%)%[a-z]{2}").finditer(file.data, string.start, string.end):
        yield register.start(), register.start(), b"%"


def _separate_operands(file: SourceFile, offset: int) -> Iterator[Change]:
    """`"r"(a) "l"(b)` in an `asm` statement, with no comma."""
    index = file.token_index(offset)
    around = [token.kind if token.kind == "string" else token.text for token in file.tokens[index - 1 : index + 2]]
    if around == [")", "string", "("] and re.fullmatch(r'"[=+]?\w"', file.tokens[index].text):
        yield file.tokens[index - 1].end, file.tokens[index - 1].end, b","


def _compare_with_null(file: SourceFile, offset: int) -> Iterator[Change]:
    """`p > 0`, for `p != 0`."""
    for operator, zero in pairwise(file.tokens[file.token_index(offset) :][:2]):
        if operator.text in (">", "<=") and zero.text in ("0", "NULL"):
            yield operator.start, operator.end, b"!=" if operator.text == ">" else b"=="


def _compare_with_zero(file: SourceFile, offset: int) -> Iterator[Change]:
    """`p == false` and `p != '\\0'`, for `p == 0`."""
    index = file.token_index(offset)
    if index and index + 1 < len(file.tokens) and file.tokens[index].text in ("==", "!="):
        sides = (file.tokens[index - 1], file.tokens[index + 1])
        yield from ((side.start, side.end, b"0") for side in sides if side.text in ("false", r"'\0'"))


def _initialize_later(file: SourceFile, offset: int) -> Iterator[Change]:
    """`case 0: int n = 1;` before another case, for `int n; n = 1;`."""
    index = file.token_index(offset)
    after = split_at(list(takewhile(lambda token: token.text != ";", file.tokens[index:])), ",")
    before = [token.text for token in takewhile(lambda token: token.text != ":", _specifiers(file, index))]
    is_alone = len(after) == 1 and len(after[0]) > 2 and after[0][1].text == "=" and after[0][2].text != "{"
    if is_alone and {"auto", "constexpr", "&", ","}.isdisjoint(before) and ("const" not in before or before[0] == "*"):
        name = after[0][0]
        yield name.end, name.end, f"; {name.text}".encode()


def _drop_qualifier(file: SourceFile, offset: int) -> Iterator[Change]:
    """`int Box::size()` inside `Box`."""
    index = file.token_index(offset)
    if index > 1 and file.tokens[index - 1].text == "::" and file.tokens[index - 2].kind == "name":
        yield file.tokens[index - 2].start, offset, b""


def _step_by_bytes(file: SourceFile, offset: int) -> Iterator[Change]:
    """`p + n` and `p += n`, where `p` names a `void *`."""
    index = file.token_index(offset)
    if index < 2:
        return
    before, name, operator = file.tokens[index - 2 : index + 1]
    if name.kind == "name" and before.text in ("(", "=", ",", "return", ";", "{", "}", "?", ":"):
        rest = list(takewhile(lambda token: token.text != ";", file.tokens[index + 1 :]))
        if operator.text in ("+", "-"):
            yield name.start, name.start, b"(char *)"
        elif (
            operator.text in ("+=", "-=") and before.text in (";", "{", "}") and len(split_at(rest, ",")) == 1 and rest
        ):
            yield operator.start, operator.end, f"= (char *){name.text} {operator.text[0]} (".encode()
            yield rest[-1].end, rest[-1].end, b")"


def _space_after_linkage(file: SourceFile, offset: int) -> Iterator[Change]:
    """`extern "C"__global__`."""
    if file.data.endswith(b'"C"', 0, offset):
        yield offset, offset, b" "


def _add_template_keyword(file: SourceFile, offset: int) -> Iterator[Change]:
    """`Cast<T>::apply<4>(x)`, from the start of its qualifier."""
    tokens, index = file.tokens, file.token_index(offset)
    while index + 2 < len(tokens) and tokens[index].text != ";":
        if tokens[index].text == "<" and (closing := closing_index(tokens, index)):
            index = closing
            if [token.text for token in tokens[index + 1 : index + 4 : 2]] == ["::", "<"]:
                yield tokens[index + 2].start, tokens[index + 2].start, b"template "
                return
        index += 1


def _drop_unroll(file: SourceFile, offset: int) -> Iterator[Change]:
    """A `#pragma unroll` that no loop follows, or whose count is negative."""
    for directive in file.directives_between(0, offset)[-1:]:
        if directive.name == "pragma" and directive.operands and directive.operands[0].text == "unroll":
            yield directive.start, directive.start, b"// "


def _drop_builtin_prototype(file: SourceFile, offset: int) -> Iterator[Change]:
    """`extern __device__ __device_builtin__ void __syncthreads(void);`, which is there for editors' sake."""
    start = file.line_starts[file.line_of(offset) - 1]
    if _BUILTIN_PROTOTYPE.match(file.data, start):
        yield start, start, b"// "


def _leave_unconstructed(file: SourceFile, offset: int) -> Iterator[Change]:
    """No constructor or default member value runs for a `__shared__` variable. So it is bytes, seen as its type."""
    index = file.token_index(offset)
    if not file.name or index == len(file.tokens) or file.directives_between(offset, offset + 1):
        return
    name = file.tokens[index]
    before = _specifiers(file, index)
    scope = _rest_of_scope(file.tokens[index:])
    after = list(takewhile(lambda token: token.text != ";", scope))
    # A lambda that copies what it uses would copy the object that a reference stands for.
    copied = any(first.text + second.text == "[=" for first, second in pairwise(scope))
    words = {token.text for token in (*before, *after)}
    if copied or len(after) == len(scope) or "__shared__" not in words or not words.isdisjoint(("=", "{")):
        return
    for token in before:
        if token.text in ("__shared__", "static", "__device__"):
            yield token.start, token.end, b"typedef" if token.text == "__shared__" else b""
    type_, bytes_, end = f"{name.text}_type", f"{name.text}_bytes", scope[len(after)].end
    yield name.start, name.end, type_.encode()
    storage = f" __shared__ __align__(alignof({type_})) unsigned char {bytes_}[sizeof({type_})];"
    yield end, end, f"{storage} {type_}& {name.text} = *({type_}*){bytes_};".encode()


def _rest_of_scope(tokens: list[Token]) -> list[Token]:
    """Up to the brace that closes the enclosing block, or nothing if there is none."""
    depth = 0
    for position, token in enumerate(tokens):
        if (depth := depth + BRACKETS.get(token.text, 0)) < 0:
            return tokens[:position]
    return []


_RESPELLINGS: dict[Problem, Callable[[SourceFile, int], Iterator[Change]]] = {
    Problem.UNESCAPED_REGISTER: _escape_registers,
    Problem.UNCLOSED_PARENTHESIS: _separate_operands,
    Problem.POINTER_ORDERED_WITH_ZERO: _compare_with_null,
    Problem.POINTER_COMPARED_WITH_INTEGER: _compare_with_zero,
    Problem.EXTRA_QUALIFICATION: _drop_qualifier,
    Problem.VOID_POINTER_ARITHMETIC: _step_by_bytes,
    Problem.STRING_SUFFIX: _space_after_linkage,
    Problem.USELESS_UNROLL: _drop_unroll,
    Problem.INITIALIZED_SHARED: _leave_unconstructed,
    Problem.MISSING_TEMPLATE_KEYWORD: _add_template_keyword,
}
