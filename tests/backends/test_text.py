"""Comments, literals and line breaks: whatever goes in, the code means the same."""

import math
import re
import struct
from fractions import Fraction

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from transpile import ir
from transpile.backends.comments import comment_lines, paragraph
from transpile.backends.literals import float_digits, string_literal
from transpile.backends.wrapping import WIDTH, flat, listed, wrap

HOSTILE = st.lists(st.sampled_from(["\\", "??/", "\n", "\r", "*/", " ", "\t", "\0", "\u2028", "\u202e", "\udce9", "x"]))


@given(HOSTILE.map("".join) | st.text())
def test_no_text_leaves_a_comment(text):
    for line in [*comment_lines(text), *paragraph(text)]:
        assert line.startswith("//") or not line
        assert not re.search(r"[\n\r\0\u202e]|(\\|\?\?/)\s*$", line)
        line.encode("utf-8")


@given(st.floats(min_value=0, width=32, allow_infinity=False))
@example(float(np.float32(7.038531e-26)))
def test_float_digits_are_nearest_to_their_value(value):
    written = Fraction(float_digits(value, ir.F32, ""))
    (bits,) = struct.unpack("<I", struct.pack("<f", value))
    neighbours = struct.unpack("<2f", struct.pack("<2I", max(bits - 1, 0), bits + 1))
    for other in filter(math.isfinite, neighbours):
        assert abs(written - Fraction(value)) <= abs(written - Fraction(other))


def test_float_digits_are_the_users_only_if_they_are_right():
    tenth = float(np.float32(0.1))
    assert [float_digits(tenth, ir.F32, text) for text in ("1e-1", "0.2", "1'0.0e-2")] == ["1e-1", "0.1", "0.1"]


def test_string_has_no_trigraph_and_no_escape_that_runs_on():
    assert string_literal('??/"é1\n') == r'"?\?/\"\303\2511\n"'


CALLS = st.recursive(
    st.sampled_from(["x", "a_rather_long_name"]),
    lambda inner: st.lists(inner, min_size=1, max_size=9).map(lambda items: f"f({listed(items)})"),
    max_leaves=60,
)


@given(CALLS)
def test_wrapping_changes_only_spaces(code):
    lines = wrap(code, "    ")
    assert " ".join(line.strip() for line in lines).replace("( ", "(") == flat(code)
    assert max(len(line.rstrip("),")) for line in lines) <= WIDTH
