"""Reports the device code whose types the parse does not know, since no edit that depends on them can be made."""

from collections.abc import Iterable, Mapping

from transpile.core.diagnostics import Diagnostic
from transpile.frontends.cuda.syntax import CursorKind, Definition, SourceFile, libclang
from transpile.hipify.edits import Changes, code_tokens
from transpile.hipify.facts import ParsedFacts

_UNGUARDED = "only its names are ported, and a conversion or shift that is out of range may give AMD's result"


def report_unread_lambdas(changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
    read = [facts.unit.extent(cursor) for cursor in facts.cursors.of(CursorKind.LAMBDA_EXPR)]
    for file, change in changes.items():
        tokens = [token for token in code_tokens(file) if token.text != "__host__"]
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if (before.text, token.text) != ("]", "__device__") or after.text not in ("(", "{"):
                continue
            is_code = not facts.is_skipped(file, token.start) and not file.directives_between(token.start, token.end)
            if is_code and not any(each.file is file and each.start <= token.start < each.end for each in read):
                message = f"the code around this lambda uses a type that transpile does not know, so {_UNGUARDED}"
                hint = "write it as a struct with a `__device__` call operator"
                change.notes.append(Diagnostic("W0709", file.span(token.start, token.end), message, hint))


def report_open_templates(changes: Mapping[SourceFile, Changes], kept: Iterable[Definition]) -> None:
    for kernel in kept:
        parts = libclang.children(kernel.cursor) if kernel.cursor and not kernel.instances else []
        if any(part.kind == CursorKind.TEMPLATE_TYPE_PARAMETER for part in parts):
            message = f"nothing says for which types `{kernel.name}` is wanted, so {_UNGUARDED}"
            hint = "name its instances with `--instantiate`"
            changes[kernel.declaration.file].notes.append(Diagnostic("W0709", kernel.span, message, hint))
