"""Device code that the parse or the search for waits did not see. It gets no edit that depends on types."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from transpile.core import device_library
from transpile.core.diagnostics import Diagnostic, Span
from transpile.frontends.cuda import CudaSource
from transpile.frontends.cuda.syntax import CursorKind, Definition, Directive, SourceFile, Token
from transpile.hipify.conditionals import deciding_device_code
from transpile.hipify.edits import Changes, code_tokens
from transpile.hipify.facts import ParsedFacts
from transpile.hipify.settings import on_device
from transpile.hipify.vectors import VECTOR

_UNCHECKED = "only its names are ported, and nothing that depends on its types"
_POLL = re.compile(r"volatile|atomic(CAS|Exch|_ref|_flag)\w*|__threadfence\w*|__nanosleep")
_WARP_OPERATION = re.compile(r"__(shfl|ballot|any|all|match|reduce)\w*_sync|__syncwarp|shfl\w*|ballot")
_ONE_COMPONENT = re.compile(rf"\b(?:{VECTOR.pattern}) (?:\w+ )?(?:= )?\{{ (?!0 \}}|\}})[^,{{}}]* \}}")


def report_unread_lambdas(changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
    read = [facts.unit.extent(cursor) for cursor in facts.cursors.of(CursorKind.LAMBDA_EXPR)]
    for file, change in changes.items():
        tokens = [token for token in code_tokens(file) if token.text != "__host__"]
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if (before.text, token.text) != ("]", "__device__") or after.text not in ("(", "{"):
                continue
            is_code = not facts.is_skipped(file, token.start) and not file.directives_between(token.start, token.end)
            if is_code and not any(each.file is file and each.start <= token.start < each.end for each in read):
                message = f"the code around this lambda uses a type that transpile does not know, so {_UNCHECKED}"
                hint = "write it as a struct with a `__device__` call operator"
                change.notes.append(Diagnostic("W0709", file.span(token.start, token.end), message, hint))


def report_open_templates(changes: Mapping[SourceFile, Changes], kept: Iterable[Definition]) -> None:
    for kernel in (kernel for kernel in kept if kernel.is_template and not kernel.instances):
        if Path(kernel.span.file).is_relative_to(device_library.PROGRAMS):
            continue  # A program that does not call it has no use for it.
        message = f"nothing says which instances of `{kernel.name}` are wanted, so {_UNCHECKED}"
        hint = "name them with `--instantiate`"
        changes[kernel.declaration.file].notes.append(Diagnostic("W0709", kernel.span, message, hint))


def unsearched_waits(source: CudaSource, spans: Collection[Span]) -> Iterator[Diagnostic]:
    """For the kernels at these places, which have no IR to search, wherever their words leave room for a wait."""
    for kernel in (kernel for kernel in source.definitions if kernel.span in spans and kernel.instances):
        tokens = [token for each in source.kernel_index.reach(kernel) for token in each.tokens]
        if _may_wait(tokens, source.kernel_index.graph.expanded(tokens)):
            message = f"`{kernel.name}` could not be searched for spin locks, or for threads that meet from two places"
            hint = "port it to OpenCL to see what stops the search"
            yield Diagnostic("W0710", kernel.span, message, hint)


def bar_unread_branches(changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
    """A branch that other `-D` settings would take stops the build, if its names alone may not port it rightly."""
    graph = facts.kernel_index.graph
    for conditional in (each for each in deciding_device_code(facts) if each.file in changes):
        file, branches = conditional.file, conditional.branches
        for branch, end in zip(branches, (*(each.start for each in branches[1:]), conditional.end), strict=True):
            if not facts.is_skipped(file, branch.end) or not _is_settable(branches):
                continue
            tokens = [token for token in file.tokens_between(branch.end, end) if token.kind != "comment"]
            if _may_wait(tokens, graph.expanded(tokens)) or _ONE_COMPONENT.search(" ".join(t.text for t in tokens)):
                error = on_device('#error "this branch was not read: port again with the settings that take it"')
                changes[file].insert(file.line_starts[file.line_of(branch.end - 1)], error)


def _is_settable(branches: Sequence[Directive]) -> bool:
    """The macros of CUDA and of compilers have fixed values in a port."""
    names = {token.text for branch in branches for token in branch.operands if token.kind == "name"}
    return any(not re.match(r"defined$|__|CUDA(RT)?_VERSION|USE_ROCM", name) for name in names)


def _may_wait(tokens: Sequence[Token], words: set[str]) -> bool:
    """Whether they could hold what E0501 or E0503 refuses. `words` are theirs and those of their macros."""
    polls = not words.isdisjoint(("while", "for", "goto")) and any(map(_POLL.fullmatch, words))
    counts = Counter(token.text for token in tokens)
    twice = {word for word in words if counts[word] != 1}
    meets = "if" in words and any(map(_WARP_OPERATION.fullmatch, twice))
    return polls or meets or ("else" in words and "__syncthreads" in twice)
