"""What stands before the user's code in a port, and where it goes among the user's own includes."""

import re
import shlex
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import pairwise
from pathlib import Path

from transpile.core.program import base_name
from transpile.core.splicing import Edit
from transpile.frontends.cuda import CudaSource
from transpile.frontends.cuda.syntax import Directive, SourceFile
from transpile.frontends.source import Refusal
from transpile.hipify.edits import Changes, code_tokens, comment
from transpile.hipify.includes import Includes, includes_of, is_guarded, is_pragma_once, relative
from transpile.hipify.programs import LENIENCIES
from transpile.options import split_define

RUNTIME = "#include <hip/hip_runtime.h>"
_CONFIGURES_HEADERS = re.compile(r"NDEBUG\b|_[A-Z]")
"""The `-D` settings that the C and C++ libraries read. Others follow HIP's header, whose names they may hide."""
_STANDARD = re.compile(r"<(sys/)?[\w.]+>")
_HALF_OPERATORS = """// This code needs the operators and conversions of __half, which some builds turn off.
#undef __HIP_NO_HALF_OPERATORS__
#undef __HIP_NO_HALF_CONVERSIONS__"""


def heading(
    source: CudaSource, options: Iterable[str], undefined: Collection[str], folder: Path, includes: Includes
) -> str:
    """`undefined` are the `LENIENCIES` that the code may need."""
    needed = [each for name, each in LENIENCIES.items() if name in undefined]
    optional = {flag for each in LENIENCIES.values() for flag in each.flags}
    flags = [flag for flag in options if flag not in optional]
    flags += (flag for each in needed for flag in each.flags)
    flags += ["-iquote", relative(includes.quoted, folder)] if includes.quoted else []
    flags += (f"-I{relative(path, folder)}" for path in source.options.includes if includes.may_use(path))
    if source.kernel_index.undefined or "#include" in source.unit.input.appendix:
        flags.append("-fgpu-rdc")
    reasons = [f"  {each.flags[-1]}: {each.reason}." for each in needed]
    lines = (
        f"Ported from {source.path.name} to HIP by transpile.",
        f"Build with: hipcc {shlex.join(flags)}",
        *(
            reasons
            if len(needed) < 3
            else ["  The -f and -X options make clang as lenient as nvcc with undefined behaviour."]
        ),
    )
    return "\n".join(map(comment, lines))


def with_refusals(text: str, refusals: Iterable[Refusal]) -> str:
    """A refused kernel's text is still in the port, so the heading warns of it."""
    kernels = defaultdict[str, dict[str, None]](dict)
    for refusal in refusals:
        reason = refusal.diagnostics[0]
        kernels[f"{reason.message.splitlines()[0]} ({reason.code})"][base_name(refusal.kernel)] = None
    lines = [comment(f"  {', '.join(names)}: {reason}") for reason, names in kernels.items()]
    top, _, rest = text.partition("\n\n")
    warning = "// These kernels are not ported. As they stand they may trap, hang or be wrong:"
    return "\n".join((top, warning, *lines, "", rest)) if lines else text


def add_preamble(
    changes: Changes, includes: Includes, support: str, defines: Collection[str], *, half_operators: bool
) -> None:
    """HIP's header takes the place of CUDA's. The support code follows the includes that open the file."""
    file = changes.file
    ending = [Edit(each.end, each.end, "\n") for each in file.directives[-1:] if each.end == len(file.data)]
    early = [define for define in defines if _CONFIGURES_HEADERS.match(define)]
    before = "\n\n".join(filter(None, (_HALF_OPERATORS if half_operators else "", _defines(early))))
    after = "\n\n".join(filter(None, (support, _defines(define for define in defines if define not in early))))
    after = f"\n{after}" if after and not after.startswith("#include") else after
    start, opening = _opening(file, includes)
    if not opening or before:
        text = "\n\n".join(filter(None, (before, f"{RUNTIME}\n{after}".rstrip())))
        joins = _includes_at(file, start) and not text.endswith("#endif")
        changes.edits[:0] = *ending, Edit(start, start, text + ("\n" if joins else "\n\n"))
        return
    # Only the C and C++ libraries are sure not to count on what nvcc includes unasked.
    edited = {each.start for each in opening if any(edit.start <= each.start < edit.end for edit in changes.edits)}
    standard = (each.start not in edited and _STANDARD.search(file.text(each.start, each.end)) for each in opening)
    end = _line_after(file, opening[-1].end)
    first = next((each.start for each, is_standard in zip(opening, standard, strict=True) if not is_standard), None)
    start = end if first is None else _start_of_line(file, first)
    changes.edits[:0] = *ending, Edit(start, start, f"{RUNTIME}\n"), Edit(end, end, f"{after}\n" if after else "")


def _opening(file: SourceFile, includes: Includes) -> tuple[int, list[Directive]]:
    """Where the file's code starts, below its licence and guard, and the includes of libraries that stand there."""
    directives, code = list(file.directives), code_tokens(file)
    start, skipped = _end_of_title(file), 2 if is_guarded(file) else 0
    skipped += any(map(is_pragma_once, directives[skipped : skipped + 1]))
    opening, index = [], 0
    for number, directive in enumerate(directives):
        if code[index].start != directive.start:
            break
        if number < skipped:
            start = _line_after(file, directive.end)
        elif directive.name == "include" and includes.is_of_a_library(directive):
            opening.append(directive)
        else:
            break
        index = next((at for at in range(index, len(code)) if code[at].start >= directive.end), -1)
    return start, opening


def _end_of_title(file: SourceFile) -> int:
    """The comments that stand apart at the top of a file often hold its licence."""
    end = _start_of_line(file, 0)
    for token, after in pairwise(file.tokens):
        if token.kind != "comment":
            break
        if after.text == "#" or file.line_of(after.start) > file.line_of(token.end) + 1:
            end = _start_of_line(file, after.start)
    return end


def _includes_at(file: SourceFile, offset: int) -> bool:
    return any(directive.start == offset for directive, _ in includes_of(file))


def _start_of_line(file: SourceFile, offset: int) -> int:
    """Unless a comment ends in it before this place."""
    start = file.line_starts[file.line_of(offset) - 1] or len(BOM_UTF8) * file.data.startswith(BOM_UTF8)
    return offset if file.data[start:offset].strip() else start


def _line_after(file: SourceFile, offset: int) -> int:
    return file.data.find(b"\n", offset) + 1 or len(file.data)


def _defines(settings: Iterable[str]) -> str:
    """The `-D` settings that the port was made and checked under."""
    pairs = map(split_define, settings)
    lines = [f"#ifndef {name.partition('(')[0]}\n#define {name} {value}\n#endif" for name, value in pairs]
    return "\n".join(("// The -D settings that this port was made for.", *lines)) if lines else ""
