"""Reports the device lambdas that the parse dropped, since no shift or conversion in them can be guarded."""

from collections.abc import Mapping

from transpile.core.diagnostics import Diagnostic
from transpile.frontends.cuda.syntax import CursorKind, SourceFile
from transpile.hipify.edits import Changes, code_tokens
from transpile.hipify.facts import ParsedFacts

_MESSAGE = (
    "this lambda was not read, because the code around it uses a type that transpile does not know; "
    "a shift by the width or more, or a float that its integer cannot hold, gives AMD's result in it"
)


def report_unread_lambdas(changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
    read = [facts.unit.extent(cursor) for cursor in facts.cursors if cursor.kind == CursorKind.LAMBDA_EXPR]
    for file, change in changes.items():
        tokens = [token for token in code_tokens(file) if token.text != "__host__"]
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if (before.text, token.text) != ("]", "__device__") or after.text not in ("(", "{"):
                continue
            is_code = not facts.is_skipped(file, token.start) and not file.directives_between(token.start, token.end)
            if is_code and not any(each.file is file and each.start <= token.start < each.end for each in read):
                hint = "write it as a struct with a `__device__` call operator"
                change.notes.append(Diagnostic("W0709", file.span(token.start, token.end), _MESSAGE, hint))
