"""`transpile SOURCE --program`: a whole program as source to keep."""

from collections.abc import Sequence
from pathlib import Path

from transpile.core.diagnostics import NOWHERE, Diagnostic, reject
from transpile.core.paths import absolute, real
from transpile.core.storage import read_bytes
from transpile.options import TargetName
from transpile.programs import hipcc, standalone
from transpile.project import writing
from transpile.project.discovery import SourceFile, included_names
from transpile.project.outcome import Output
from transpile.project.stamp import source_digest, stamped

_COMPILED = (".cu", ".c", ".cc", ".cpp", ".cxx")


def plan_program(
    paths: Sequence[Path], files: Sequence[SourceFile], targets: Sequence[TargetName], output: Path | None, force: bool
) -> tuple[list[writing.Change], Sequence[Diagnostic]]:
    if len(targets) != 1 or targets[0] == "cuda" or not output:
        reject("E0002", NOWHERE, "--program writes a folder for one target", "write: --to metal --program -o out")
    included = {name for file in files for name in included_names(read_bytes(file.path))}
    units = [file for file in files if file.path.suffix in _COMPILED and (file.named or file.path.name not in included)]
    for file in units:
        file.require_usable_flags()
    sources = {file.path: file.options for file in units}
    if not sources:
        reject("E0002", NOWHERE, "there is no .cu, .cpp or .c file to make a program of")
    name = absolute(paths[0]).stem
    tree = (
        hipcc.program_tree(sources, name) if targets[0] == "hip" else standalone.program_tree(sources, targets[0], name)
    )
    made_from, originals = source_digest(sources), {real(path) for path in tree.dependencies}
    outputs: dict[str, list[Output]] = {}  # A port and its manifest are replaced together, or not at all.
    for path, data in sorted(tree.files.items()):
        data = stamped(data.decode(errors="surrogateescape"), made_from)
        if path.name == "CMakeLists.txt":
            data = data.replace(b"\n// transpile-stamp", b"\n# transpile-stamp")
        outputs.setdefault(str(path).removesuffix(".manifest"), []).append(Output(output / path, data))
    changes = [change for each in outputs.values() for change in writing.changes_for(each, originals, force=force)]
    return changes, [*(note for file in units for note in file.notes), *tree.diagnostics]
