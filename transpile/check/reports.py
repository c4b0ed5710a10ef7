"""Results as text, JSON, JUnit XML and GitHub annotations."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from transpile.check.results import VERDICTS, Result
from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.paths import relative_path
from transpile.core.storage import require_replaceable

VERSION = 1


def headline(result: Result) -> str:
    """What follows the verdict on a result's line."""
    facts = ["accepted by the baseline"] if result.accepted else []
    if result.remembered:
        facts.append("remembered")
    if result.largest_error is not None:
        facts.append(f"largest error {result.largest_error:.2g}")
    if result.launches:
        facts += _coverage(result)
    text = f"{relative_path(result.path)}: {result.kernel} -> {result.target}"
    if facts:
        text += f": {', '.join(facts)}"
    if result.reference:
        text += f"; original {result.reference}, {result.port or 'fresh port'} on {result.device}"
    return text


def _coverage(result: Result) -> Iterator[str]:
    launches = "1 launch" if result.launches == 1 else f"{result.launches} launches"
    yield f"{launches} ({result.captured} from the program)" if result.captured else launches
    yield from (f"{name} in any order" for name in result.unordered)
    if result.set_aside:
        yield f"{result.set_aside} more undecided"
    if result.branches is None:
        yield "branches not measured"
    else:
        yield f"{result.branches_run}/{result.branches} branches" if result.branches else "no branches"


def details(result: Result) -> list[str]:
    """What follows a result's diagnostics."""
    lines = [f"{label}: {each}" for label, each in zip(("first", "worst"), result.differences, strict=False)]
    if len(lines) == 1:
        lines = [lines[0].replace("first", "first and worst", 1)]
    return [*lines, f"reproduce: {result.reproduce}"] if result.verdict == "different" else lines


def lines(result: Result) -> list[str]:
    """All that is known of a result, as plain text."""
    said = [line for each in result.diagnostics for line in (str(each), each.hint and f"  hint: {each.hint}") if line]
    return [f"{result.verdict}  {headline(result)}", *said, *details(result)]


def summary(results: Sequence[Result]) -> str:
    counts = Counter(result.verdict for result in results)
    parts = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in VERDICTS if counts[verdict])
    accepted = sum(result.accepted for result in results)
    text = f"{len(results):,} check{'s' * (len(results) != 1)}{': ' * bool(parts)}{parts}"
    return f"{text} ({accepted:,} accepted by the baseline)" if accepted else text


def as_json(result: Result) -> dict[str, Any]:
    """JSON has no infinity, so an error that is infinite is the string `inf`."""

    def number(value: float | None) -> float | str | None:
        return value if value is None or math.isfinite(value) else str(value)

    plain = ("kernel", "target", "verdict", "accepted", "reference", "device", "launches", "branches_run", "branches")
    return {
        "file": relative_path(result.path),
        "line": result.span.line,
        **{name: getattr(result, name) for name in plain},
        "set_aside": result.set_aside,
        "launched": result.launched,
        "captured": result.captured,
        "unordered": result.unordered,
        "port": result.port or None,
        "largest_error": number(result.largest_error),
        "differences": [asdict(each) | {"allowed": number(each.allowed)} for each in result.differences],
        "diagnostics": [each.as_json(relative_path) for each in result.diagnostics],
        "reproduce": result.reproduce,
    }


def require_report_paths(json_path: Path | None, junit_path: Path | None) -> None:
    require_replaceable(json_path, '"seed"', '"passed"', '"counts"')
    require_replaceable(junit_path, "<testsuite ", 'name="transpile"')


def json_report(results: Sequence[Result], problems: Sequence[Diagnostic], seed: int, *, passed: bool) -> str:
    """`problems` kept whole files from being checked."""
    report = {
        "version": VERSION,
        "seed": seed,
        "passed": passed,
        "counts": {verdict: sum(result.verdict == verdict for result in results) for verdict in VERDICTS},
        "problems": [problem.as_json(relative_path) for problem in problems],
        "results": [as_json(result) for result in results],
    }
    return json.dumps(report, indent=2) + "\n"


def junit(results: Sequence[Result], problems: Sequence[Diagnostic] = ()) -> str:
    from xml.etree import ElementTree

    def legal(text: str) -> str:
        return "".join(c if c.isprintable() or c == "\n" else "\ufffd" for c in text)

    def outcome(result: Result) -> str:
        return "skipped" if result.accepted else "error" if result.verdict == "not run" else "failure"

    counts = Counter(outcome(result) for result in results if not result.passed)
    totals = {"tests": len(results) + len(problems), "failures": counts["failure"], "skipped": counts["skipped"]}
    totals["errors"] = counts["error"] + len(problems)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", {key: str(n) for key, n in totals.items()}, name="transpile")
    for result in results:
        file, name = legal(relative_path(result.path)), legal(f"{result.kernel}[{result.target}]")
        case = ElementTree.SubElement(
            suite, "testcase", classname=file, name=name, file=file, line=str(result.span.line)
        )
        if result.passed:
            body = ElementTree.SubElement(case, "system-out")
        else:
            body = ElementTree.SubElement(case, outcome(result), type=result.verdict, message=legal(_reason(result)))
        body.text = legal("\n".join(lines(result)))
    for problem in problems:
        case = ElementTree.SubElement(
            suite, "testcase", classname=legal(relative_path(problem.span.file)), name="(file)"
        )
        ElementTree.SubElement(case, "error", type=problem.code, message=legal(problem.message)).text = legal(
            str(problem)
        )
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def annotations(results: Sequence[Result], problems: Sequence[Diagnostic] = ()) -> list[str]:
    """Workflow commands that make GitHub show each failure and warning at its line."""
    commands = [_annotation("error", each.span, each.code, f"{each.message}\n{each.hint}") for each in problems]
    for result in results:
        if result.fails or any(each.severity == "warning" for each in result.diagnostics):
            span = next((each.span for each in result.diagnostics if each.span.line), result.span)
            title = f"{result.kernel} -> {result.target}: {result.verdict}"
            commands.append(
                _annotation("error" if result.fails else "warning", span, title, "\n".join(lines(result)[1:]))
            )
    return commands


def _annotation(level: str, span: Span, title: str, text: str) -> str:
    def data(text: str) -> str:
        return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

    def field(text: str) -> str:
        return data(text).replace(":", "%3A").replace(",", "%2C")

    place = f"file={field(relative_path(span.file))},line={max(span.line, 1)}"
    return f"::{level} {place},title={field(title)}::{data(text.strip())}"


def _reason(result: Result) -> str:
    return f"{result.verdict}: {result.diagnostics[0].message}" if result.diagnostics else result.verdict
