"""A port that was edited by hand may include a file, and a compiler's verdict must follow that file's changes."""

import pytest

from tests.support import need, write
from transpile.core.program import Program
from transpile.runtimes import hip, metal
from transpile.runtimes.base import BuildFailed


def by_metal_stand_in(text):
    metal.compile_only(text)


def by_hiprtc(text):
    need(hip.compile_for_real(Program("hip", text, ()), ["gfx1100"]), "ROCm")


@pytest.mark.parametrize(
    ("build", "include"), [(by_metal_stand_in, '"{}"'), (by_metal_stand_in, "<{}>"), (by_hiprtc, '"{}"')]
)
def test_a_pass_is_not_remembered(tmp_path, build, include):
    header = write(tmp_path, "typedef int Count;", "count.h")
    text = f"#include {include.format(header.as_posix())}\ntypedef Count Total;\n"
    build(text)
    header.write_text("")
    with pytest.raises(BuildFailed, match="Count"):
        build(text)
