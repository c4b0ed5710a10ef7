"""A run's facts as JSON, and as one HTML page that needs nothing else."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transpile import __version__
from transpile.core.diagnostics import Diagnostic, Span, reject
from transpile.core.paths import absolute, relative_path
from transpile.core.storage import data_folder, read_bytes, require_replaceable, write_file
from transpile.options import TargetName
from transpile.project.tally import Definition, Standing, Tally

if TYPE_CHECKING:
    from transpile.check.results import Result

VERSION = 1
_MARK = "transpile-report"
_WORST_FIRST = ("different", "refused", "not run", "inconclusive", "equivalent")


def require_report_path(path: Path, *, force: bool) -> None:
    if path.suffix not in (".html", ".json"):
        reject("E0002", Span(str(path)), "a report is a .html or a .json file", "write --report report.html")
    if not force:
        require_replaceable(path, _MARK)


def write_report(path: Path, facts: dict[str, Any]) -> None:
    text = json.dumps(facts, indent=1) + "\n" if path.suffix == ".json" else _page(facts)
    write_file(path, text.encode())


def report_facts(counts: Tally, targets: Sequence[TargetName], results: Sequence["Result"]) -> dict[str, Any]:
    texts: dict[str, str] = {}
    checked: dict[tuple[Path, str, TargetName], Result] = {(r.path, r.kernel, r.target): r for r in results}

    def cell(standing: Standing) -> dict[str, Any]:
        from transpile.check.reports import as_json

        outcome = standing.outcome
        keys = [(standing.source, instance.name, outcome.target) for instance in standing.instances]
        checks = [checked[key] for key in keys if key in checked]
        verdicts = [check.verdict for check in checks] + (["refused"] if standing.refused_by else [])
        port = outcome.outputs[0] if outcome.outputs and not all(k.refused_by for k in standing.instances) else None
        if port:
            tested = read_bytes(port.path) if any(check.port for check in checks) else port.data
            texts[_name(port.path)] = tested.decode(errors="replace")
        warnings = [note for note in outcome.notes if note.severity != "error"]
        diagnostics = (*standing.refused_by, *(d for check in checks for d in check.diagnostics), *warnings)
        return {
            "status": min(verdicts, key=_WORST_FIRST.index, default="ported"),
            "instances": [instance.name for instance in standing.instances],
            "port": port and _name(port.path),
            "diagnostics": [_diagnostic(diagnostic) for diagnostic in dict.fromkeys(diagnostics)],
            "checks": [
                as_json(check) | {"errors": [e if math.isfinite(e) else None for e in check.errors]} for check in checks
            ],
        }

    def row(definition: Definition) -> dict[str, Any]:
        name = _name(definition.span.file)
        if name not in texts and Path(definition.span.file).is_file():
            texts[name] = Path(definition.span.file).read_text(encoding="utf-8-sig", errors="replace")
        cells = {target: cell(standing) for target, standing in definition.standings.items()}
        return {"name": definition.name, "file": name, "line": definition.span.line, "targets": cells}

    return {
        "format": _MARK,
        "version": VERSION,
        "transpile": __version__,
        "totals": {target: dict(zip(("ported", "kernels"), counts.count(target), strict=True)) for target in targets},
        "causes": [asdict(cause) | {"example": _diagnostic(cause.example)} for cause in counts.causes()],
        "kernels": [row(definition) for definition in counts.definitions],
        "diagnostics": [_diagnostic(diagnostic) for diagnostic in counts.diagnostics],
        "files": texts,
    }


def _name(path: Path | str) -> str:
    return relative_path(absolute(path))


def _diagnostic(diagnostic: Diagnostic) -> dict[str, Any]:
    return diagnostic.as_json(_name) | {"severity": diagnostic.severity}


def _page(facts: dict[str, Any]) -> str:
    import jinja2

    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(data_folder("templates") / "report"), autoescape=True)
    pages.policies["json.dumps_kwargs"] = {"sort_keys": False}
    return pages.get_template("page.html.j2").render(facts=facts)
