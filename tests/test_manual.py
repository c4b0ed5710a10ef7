"""The manual must be true: its generated pages fresh, its links whole, and its examples able to run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, write
from tools.write_reference import DOCS, PAGES
from transpile.core.catalogue import explanations

MANUAL = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
CODE = re.compile(r"\b[EWN][01]\d{3}\b")
BLOCK = re.compile(r"^```(\w+) *([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def codes_in(*folders):
    paths = (path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file())
    texts = (
        path.read_text("utf-8", "replace") for path in paths if not {"diagnostics", "__pycache__"} & set(path.parts)
    )
    return {code for text in texts for code in CODE.findall(text)}


def test_each_diagnostic_is_explained():
    assert codes_in("transpile", "rules", "templates") == set(explanations())


@pytest.mark.parametrize("page", PAGES)
def test_generated_pages_are_fresh(page):
    assert (DOCS / page).read_text("utf-8") == PAGES[page](), "run `python -m tools.write_reference`"


def test_links_lead_somewhere():
    links = [(page, link) for page in MANUAL for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    "page",
    [page for page in MANUAL if re.search(r"^```\w+ run", page.read_text("utf-8"), re.M)],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path):
    """A fenced block marked `file=NAME` is saved, one marked `run` is run, and one marked `in=NAME` is in that file."""
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, mark, text in BLOCK.findall(page.read_text("utf-8")):
        if mark.startswith("file="):
            write(tmp_path, text, mark.removeprefix("file="))
        elif mark.startswith("in="):
            assert text in (tmp_path / mark.removeprefix("in=")).read_text("utf-8")
        elif mark == "run":
            program = [sys.executable, "-c", text] if language == "python" else ["bash", "-ec", text]
            done = subprocess.run(program, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
            assert done.returncode == 0, f"{text}\n{done.stdout}{done.stderr}"
