import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support import write
from transpile import Diagnostic, InputError
from transpile.check import Difference, Result, reports
from transpile.check.baseline import read_baseline
from transpile.check.results import once_each
from transpile.core.diagnostics import Span


def result(verdict, kernel="k", path="a.cu", defined="", **more):
    return Result(Path(path), kernel, "metal", verdict, Span(str(defined or path), 3), **more)


AWKWARD = result(
    "different",
    "k<float, 2>",
    "a,b: c.cu",
    diagnostics=(Diagnostic("E0930", Span("a,b: c.cu", 7), "100% <bad>\x01\n::stop-commands::x"),),
    largest_error=float("inf"),
    differences=(Difference("y", (2,), "", "1.0", "nan", 1e-5),),
)
RESULTS = [result("equivalent"), AWKWARD, result("not run"), result("refused", accepted=True)]


def test_junit_counts_each_outcome_and_stays_xml():
    problem = Diagnostic("E0901", Span("b.launch.toml", 1), "broken")
    (suite,) = ElementTree.fromstring(reports.junit(RESULTS, [problem]))
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["5", "1", "2", "1"]
    assert [case[0].tag for case in suite] == ["system-out", "failure", "error", "skipped", "error"]
    assert "y[2] is nan" in suite[1][0].text


def test_json_is_strict():
    report = json.loads(reports.json_report(RESULTS, [], 0, passed=False), parse_constant=pytest.fail)
    assert report["results"][1]["largest_error"] == "inf"
    assert report["counts"] == {"equivalent": 1, "different": 1, "inconclusive": 0, "refused": 1, "not run": 1}


def test_an_annotation_is_one_line_whatever_the_text():
    first, _ = reports.annotations(RESULTS)
    assert first.startswith("::error file=a%2Cb%3A c.cu,line=7,title=k<float%2C 2> -> metal%3A different::")
    assert "\n" not in first
    assert "100%25" in first


def test_a_headers_kernel_is_counted_once_and_never_hides_a_difference():
    alone = result("refused", "k", "k.cuh")
    passes, differs = (
        result(v, "k<int>", path, "k.cuh") for v, path in (("equivalent", "a.cu"), ("different", "b.cu"))
    )
    assert once_each([alone, passes]) == [passes]
    assert once_each([alone, passes, differs]) == [differs]


def test_a_baseline_accepts_just_what_it_lists(tmp_path):
    source = write(tmp_path, "", "é/a.cu")
    seen = [result(verdict, verdict, source) for verdict in ("refused", "inconclusive", "different", "not run")]
    path = write(tmp_path, read_baseline(tmp_path / "none").updated(seen).text(), "baseline.toml")
    baseline = read_baseline(path)
    assert [baseline.apply(each).fails for each in seen] == [False, False, True, True]
    for now in ("different", "inconclusive"):
        assert baseline.apply(result(now, "refused", source)).fails
    assert baseline.apply(result("refused", "new", source)).fails
    assert list(baseline.updated([result("equivalent", "refused", source)]).entries) == [
        ("é/a.cu", "inconclusive", "metal")
    ]


@pytest.mark.parametrize("entry", ['k = { metal = "different" }', 'k = { mteal = "refused" }', 'k = "refused"'])
def test_a_baseline_cannot_list_anything_else(tmp_path, entry):
    with pytest.raises(InputError, match="E0903"):
        read_baseline(write(tmp_path, f'["a.cu"]\n{entry}\n', "baseline.toml"))
