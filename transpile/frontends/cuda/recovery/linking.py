"""Reads the files that define what a kernel only declares, as if they followed its own."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from transpile.core.diagnostics import Diagnostic
from transpile.core.paths import same_file
from transpile.core.splicing import edited
from transpile.frontends.cuda.clang import CursorKind
from transpile.frontends.cuda.clang.text import SourceFile
from transpile.frontends.cuda.clang.unit import Input
from transpile.frontends.cuda.index.declarations import Declaration
from transpile.frontends.cuda.index.kernel_index import KernelIndex
from transpile.frontends.cuda.recovery.project_search import Project


def with_definitions(index: KernelIndex, project: Project, notes: list[Diagnostic]) -> Input | None:
    """The input to parse instead, if another file has a definition that a kernel needs."""
    input_ = index.unit.input
    reached = set(index.graph.reach(each.declaration for each in index.definitions)) if index.undefined else set()
    lines: dict[str, None] = {}
    for name, declaration in index.undefined.items():
        found = project.find_definition(name, index.unit.path) if declaration in reached else None
        if found is None or any(same_file(file.name, found) for file in index.preprocessed.files):
            continue
        line = f'#include "{found.resolve().as_posix()}"\n'
        if line not in input_.appendix and line.count('"') == 2 and line.count("\n") == 1:
            lines[line] = None
            notes.append(Diagnostic("N0140", declaration.faults[-1].span, f"`{name}` is taken from {found}"))
    return replace(input_, appendix=input_.appendix + "".join(lines)) if lines else None


def with_statics_apart(index: KernelIndex) -> Input | None:
    """The input to parse instead, if such a file has a `static` of a name that an earlier one has too."""
    root, input_ = index.preprocessed.root, index.unit.input
    appended = [child.file for offset, child in root.children.items() if offset >= len(root.file.data)]
    files_of: dict[str, set[SourceFile]] = defaultdict(set)
    for declaration in index.outline if appended else ():
        for name in declaration.names:
            files_of[name].add(declaration.file)
    texts = {}
    for number, file in enumerate(appended, 2):
        others = {each for each in index.preprocessed.files if each is not file and each not in appended[number - 1 :]}
        own = (declaration for declaration in index.outline.by_file.get(file, ()) if _is_internal(declaration))
        names = {name for declaration in own for name in declaration.names if files_of[name] & others}
        tokens = (token for token in file.tokens if token.kind == "name" and token.text in names)
        suffix = f"_{Path(file.name).stem}" if Path(file.name).stem.isidentifier() else f"_{number}"
        if changes := [(token.end, token.end, suffix.encode()) for token in tokens]:
            texts[file.name] = edited(file.data, changes)
    return replace(input_, overlay=tuple((dict(input_.overlay) | texts).items())) if texts else None


def _is_internal(declaration: Declaration) -> bool:
    cursors = declaration.cursors
    is_named = all(cursor.kind in (CursorKind.FUNCTION_DECL, CursorKind.VAR_DECL) for cursor in cursors)
    return bool(cursors) and is_named and all(cursor.linkage.name == "INTERNAL" for cursor in cursors)
