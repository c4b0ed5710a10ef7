"""A file of the device library, less the code that no HIP port needs, or that one port's instances leave out.

Each line keeps its number, by which the parse knows it. One that is cut holds a mark until `without_cuts` drops it.
"""

import re
from collections.abc import Iterator

from transpile.core import device_library
from transpile.core.splicing import Edit
from transpile.frontends.cuda.syntax import SourceFile, Token, closing_index
from transpile.hipify.edits import apply, code_tokens
from transpile.hipify.library_uses import Lines

_CUT = "//-"
_FOR_HIP = re.compile(r"#if(def | defined\()__HIPCC__(\) \|\| .*)?$")


def library_text(name: str, used: Lines | None) -> str:
    file = SourceFile(name, device_library.text_of(name).encode())
    text = apply(file, (*_other_targets(file), *(_dead_branches(file, used) if used else ())))
    # A port's shuffles take any type, so the library's own, which cut a value into words, are not needed.
    text = re.sub(r"(?:::)?transpile::shuffle(_up|_down|_xor|)\(", r"__shfl\1_sync(", text)
    # They need no mask, since the lanes of a wavefront run in step.
    text = re.sub(r"(__shfl\w*_sync\()(\w+::)?(lane_)?mask\(\),", r"\1~0u,", text)
    return re.sub(r"((::)?transpile::|(?<![\w.>:]))lane\(\)(?! [{c])", "__laneid()", text)


def without_cuts(text: str) -> str:
    return re.sub(rf"^ *{_CUT}\n", "", text, flags=re.MULTILINE)


def _cut(file: SourceFile, start: int, end: int, text: str = _CUT) -> Edit:
    return Edit(start, end, text + f"\n{_CUT}" * file.data.count(b"\n", start, end))


def _other_targets(file: SourceFile) -> Iterator[Edit]:
    open_: list[int | None] = []
    """For each conditional that is open and is one on HIP, where its next cut starts. That is 0 before its `#else`."""
    for directive in file.directives:
        if directive.name.startswith("if"):
            is_for_hip = _FOR_HIP.match(file.text(directive.start, directive.end))
            open_.append(0 if is_for_hip else None)
            yield from [_cut(file, directive.start, directive.end)] if is_for_hip else []
        elif directive.name in ("else", "elif") and open_[-1] == 0:
            open_[-1] = directive.start
        elif directive.name == "endif" and (start := open_.pop()) is not None:
            yield _cut(file, start or directive.start, directive.end)


def _dead_branches(file: SourceFile, used: Lines) -> Iterator[Edit]:
    """An `if constexpr` whose first arm is never taken, and would bring in other functions, becomes an assertion."""
    tokens = code_tokens(file)
    for at, token in enumerate(tokens):
        if token.text != "constexpr" or tokens[at - 1].text != "if" or tokens[at - 2].text not in (";", "{", "}"):
            continue
        closing = closing_index(tokens, at + 1) or 0
        end = _end_of_arm(tokens, closing + 1)
        arm, line = tokens[closing + 1 : end + 1], file.line_of(token.start)
        inside = arm[1:-1] if arm[0].text == "{" else arm
        lines = {file.line_of(each.start) for each in inside}
        calls = any(each.text in ("detail", "transpile") for each in arm) and any(each.text == "(" for each in arm)
        if not calls or line not in used.tests or not used.code.isdisjoint(lines):
            continue
        condition = file.text(tokens[at + 1].start, tokens[closing].end)
        assertion = f'static_assert(!{condition}, "port again to use this");'
        indent = " " * (tokens[at - 1].start - file.line_starts[line - 1])
        start = tokens[at - 1].start
        if tokens[end + 1].text != "else":
            yield _cut(file, start, arm[-1].end, assertion)
        elif tokens[end + 2].text == "{":
            yield from _unbraced(file, _cut(file, start, tokens[end + 2].end, assertion), tokens, end + 2)
        elif file.line_of(tokens[end + 1].start) > line:
            cut = _cut(file, start, tokens[end + 2].start, assertion)
            yield cut._replace(text=cut.text.removesuffix(_CUT) + indent)


def _unbraced(file: SourceFile, head: Edit, tokens: list[Token], opening: int) -> Iterator[Edit]:
    """Moves a block's lines out by one level."""
    closing = tokens[closing_index(tokens, opening) or 0]
    first, last = file.line_of(tokens[opening].start), file.line_of(closing.start)
    if first < last:
        yield from (head, _cut(file, closing.start, closing.end))
        starts = (start for start in file.line_starts[first : last - 1] if file.data.startswith(b"    ", start))
        yield from (Edit(start, start + 4, "") for start in starts)


def _end_of_arm(tokens: list[Token], index: int) -> int:
    if tokens[index].text == "{":
        return closing_index(tokens, index) or 0
    while tokens[index].text != ";":
        index = (tokens[index].text in ("(", "{") and closing_index(tokens, index)) or index
        index += 1
    return index
