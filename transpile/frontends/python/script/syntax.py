"""Parsed Python files: where each node is, the comments round it, and the names that it binds."""

import ast
import inspect
import io
import re
import tokenize
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from transpile.core.diagnostics import Span, refuse

Statement = cst.BaseStatement | cst.BaseSmallStatement
Definition = cst.FunctionDef | cst.Lambda


class File:
    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text = path, text
        _check_syntax(path, text)
        try:
            self.module = cst.parse_module(text)
        except (cst.ParserSyntaxError, cst.CSTValidationError) as error:
            place = Span(str(path), getattr(error, "raw_line", 0))
            refuse("E0601", place, "this Python cannot be parsed", "check that Python itself accepts the file")
        self._ranges = MetadataWrapper(self.module, unsafe_skip_copy=True).resolve(PositionProvider)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def span(self, node: cst.CSTNode) -> Span:
        start, end = self._ranges[node].start, self._ranges[node].end
        length = end.column - start.column if end.line == start.line else 1
        return Span(str(self.path), start.line, start.column + 1, max(length, 1))

    def code(self, node: cst.CSTNode) -> str:
        return self.module.code_for_node(node)

    @cached_property
    def function_names(self) -> frozenset[str]:
        return frozenset(re.findall(r"\bdef\s+(\w+)", self.text))

    @cached_property
    def compiler_aliases(self) -> frozenset[str]:
        """The names that may stand for `cuda.jit` or its kin. Working out every name of a script would be slow."""
        words = r"\b(?:jit|rawkernel|\w+Kernel|(?:Raw|Source)Module)\b"
        found = re.findall(rf"(\w+)\s*=\s*(?:[\w.]+\(\s*)?[\w.]*{words}|{words}\s+as\s+(\w+)", self.text)
        return frozenset(assigned or imported for assigned, imported in found)

    @cached_property
    def named_inline(self) -> Mapping[cst.CSTNode, list[str]]:
        """The names that `:=` binds in each statement or lambda. An `elif` counts with its `if`."""
        found: dict[cst.CSTNode, list[str]] = {}
        pending: list[tuple[cst.CSTNode, cst.CSTNode]] = [(self.module, self.module)] if ":=" in self.text else []
        while pending:
            node, owner = pending.pop()
            if isinstance(node, cst.NamedExpr):
                found.setdefault(owner, []).extend(target_names(node.target))
            for child in node.children:
                is_elif = isinstance(node, cst.If) and child is node.orelse
                pending.append((child, child if isinstance(child, Statement | cst.Lambda) and not is_elif else owner))
        return found


def decode(path: Path, data: bytes) -> str:
    """The text of a file as Python reads it, with plain newlines."""
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
        return io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except (SyntaxError, UnicodeError, LookupError) as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        message = "this file is not UTF-8 and declares no other encoding; it may be UTF-16 or Latin-1"
        refuse("E0601", Span(str(path), line), message, "save it as UTF-8")


def _check_syntax(path: Path, text: str) -> None:
    """Python's own parser gives the message that its users know, and stops at nesting that would crash libcst."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as error:
        place = Span(str(path), error.lineno or 0, error.offset or 0)
        refuse("E0601", place, f"this is not valid Python: {error.msg}", "check that Python itself accepts the file")
    except (ValueError, RecursionError, MemoryError) as error:
        refuse("E0601", Span(str(path)), f"this is not valid Python: {error}", "check that the file is Python source")


def walk(root: cst.CSTNode) -> Iterator[cst.CSTNode]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, cst.Name):
            pending.extend(reversed(node.children))


def own_nodes(statement: Statement) -> Iterator[cst.CSTNode]:
    """The nodes of a statement, less those of the statements in its blocks."""
    pending: list[cst.CSTNode] = [statement]
    while pending:
        yield (node := pending.pop())
        inner = () if isinstance(node, cst.Name) else reversed(node.children)
        pending.extend(child for child in inner if not isinstance(child, cst.BaseSuite))


def returns_value(definition: cst.FunctionDef) -> bool:
    returns = (inner for inner in nested_statements(definition.body.body) if isinstance(inner, cst.Return))
    return any(found.value is not None and dotted(found.value) != "None" for found in returns)


def simple_statements(body: Iterable[Statement]) -> Iterator[Statement]:
    """A block's statements, with each line opened into those on it."""
    for statement in body:
        yield from statement.body if isinstance(statement, cst.SimpleStatementLine) else (statement,)


def inner_blocks(statement: cst.CSTNode) -> Iterator[Sequence[Statement]]:
    """The blocks of a compound statement that run in the statement's own scope."""
    if isinstance(statement, cst.FunctionDef | cst.ClassDef):
        return
    if isinstance(body := getattr(statement, "body", None), cst.BaseSuite):
        yield body.body
    clauses = (getattr(statement, name, None) for name in ("orelse", "finalbody"))
    for clause in (*getattr(statement, "handlers", ()), *getattr(statement, "cases", ()), *filter(None, clauses)):
        yield from inner_blocks(clause)


def nested_statements(body: Iterable[Statement]) -> Iterator[Statement]:
    """Every statement of one scope."""
    for statement in simple_statements(body):
        yield statement
        for block in inner_blocks(statement):
            yield from nested_statements(block)


def targets(statement: Statement) -> list[cst.BaseExpression]:
    match statement:
        case cst.Assign():
            return [target.target for target in statement.targets]
        case cst.AugAssign() | cst.For() | cst.Del() | cst.AnnAssign(value=cst.BaseExpression()):
            return [statement.target]
        case cst.With():
            return [item.asname.name for item in statement.items if item.asname]
        case cst.FunctionDef() | cst.ClassDef():
            return [statement.name]
        case cst.Match():
            nodes = (node for case in statement.cases for node in walk(case.pattern))
            captures = (getattr(node, "name", None) or getattr(node, "rest", None) for node in nodes)
            return [name for name in captures if isinstance(name, cst.Name)]
    return []


def target_names(target: cst.BaseExpression) -> list[str]:
    if isinstance(target, cst.Tuple | cst.List):
        return [name for element in target.elements for name in target_names(element.value)]
    return [target.value] if isinstance(target, cst.Name) else []


def assignment_counts(body: Iterable[Statement]) -> Counter[str]:
    return Counter(
        name for inner in nested_statements(body) for target in targets(inner) for name in target_names(target)
    )


def assigned_names(body: Iterable[Statement]) -> tuple[str, ...]:
    return tuple(assignment_counts(body))


def names_in(root: cst.CSTNode) -> frozenset[str]:
    return frozenset(node.value for node in walk(root) if isinstance(node, cst.Name))


def has_jump(statement: Statement) -> bool:
    jumps = cst.Return | cst.Break | cst.Continue | cst.Raise | cst.Assert
    return any(isinstance(inner, jumps) for inner in nested_statements([statement]))


def parameters(definition: Definition) -> list[cst.Param]:
    params = definition.params
    return [*params.posonly_params, *params.params, *params.kwonly_params]


def dotted(node: cst.BaseExpression | None) -> str:
    if isinstance(node, cst.Attribute):
        return f"{dotted(node.value)}.{node.attr.value}"
    return node.value if isinstance(node, cst.Name) else ""


def comment_text(comment: cst.Comment | None) -> str:
    return comment.value.lstrip("#").removeprefix(" ").rstrip() if comment else ""


def comment_above(lines: Sequence[cst.EmptyLine]) -> str:
    """The comment that touches a statement from above."""
    start = max((position + 1 for position, line in enumerate(lines) if not line.comment), default=0)
    return "\n".join(comment_text(line.comment) for line in lines[start:])


def literal(written: cst.SimpleString | cst.ConcatenatedString | str) -> Any:
    """Its value, without Python's warnings about odd escapes."""
    with warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(written) if isinstance(written, str) else written.evaluated_value


def docstring(owner: cst.Module | Definition) -> str:
    with warnings.catch_warnings(action="ignore"):
        return "" if isinstance(owner, cst.Lambda) else inspect.cleandoc(owner.get_docstring(clean=False) or "")
