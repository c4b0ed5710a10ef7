"""Each pass by itself, on the IR's text. `test_agreement` and the conformance cases show that the results run right."""

import textwrap
from dataclasses import replace

import pytest

from tests.support import write
from transpile.core.target import TARGETS
from transpile.ir.graph import prune
from transpile.ir.text import dump
from transpile.options import Options
from transpile.passes.context import Context
from transpile.pipeline import porting
from transpile.pipeline.targets import PASSES

CASES = {}


def case(name, target, source, before, after, **options):
    CASES[name] = target, source, textwrap.dedent(before).strip(), textwrap.dedent(after).strip(), options


# CASES


def around(name, target, path, options):
    """The user's functions and the structs, just before and just after a pass."""
    settings = Options(**options)
    module = prune(porting.lower(porting.read(path, settings)).module)
    context = Context(TARGETS[target], settings, porting._compile_library)
    for step in PASSES[target]:
        before, module = module, step(module, context)
        if step.__name__ == name:
            return [
                dump(replace(each, functions=tuple(f for f in each.functions if not f.support)))
                for each in (before, module)
            ]
    raise LookupError(name)


@pytest.mark.parametrize("name", CASES)
def test_pass(tmp_path, name):
    target, source, before, after, options = CASES[name]
    assert around(name, target, write(tmp_path, source), options) == [before, after]
