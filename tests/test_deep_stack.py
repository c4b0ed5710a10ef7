"""Code that is too deep for the tool is refused."""

from pathlib import Path

import pytest

from transpile import Refused
from transpile.core.deep_stack import with_deep_stack


def depth_of(levels):
    return levels and 1 + depth_of(levels - 1)


def test_deep_recursion_works_and_endless_recursion_is_refused():
    assert with_deep_stack(lambda: depth_of(50_000), Path("deep.cu")) == 50_000
    with pytest.raises(Refused, match=r"deep\.cu: error\[E0010\]"):
        with_deep_stack(lambda: depth_of(-1), Path("deep.cu"))
