from hypothesis import given
from hypothesis import strategies as st

from transpile.core.splicing import Edit, Splicer, edited, spliced


def test_insertions_keep_their_order_and_precede_a_replacement():
    edits = [Edit(1, 2, "B"), Edit(1, 1, "z"), Edit(1, 1, "y")]
    assert spliced(b"abc", edits) == b"azyBc"


def test_an_edit_inside_another_is_dropped():
    assert spliced(b"abcd", [Edit(1, 2, "x"), Edit(0, 3, "y"), Edit(2, 2, "z")]) == b"yd"


@given(st.binary(max_size=12), st.binary(max_size=6), st.integers(0, 12))
def test_bytes_that_are_not_utf8_survive(data, text, offset):
    offset = min(offset, len(data))
    assert edited(data, [(offset, offset, text)]) == data[:offset] + text + data[offset:]


@given(st.permutations([(0, 5, "f("), (0, 1, "g("), (4, 5, "h(")]))
def test_enclosures_nest_in_any_order(enclosures):
    splicer = Splicer(b"a + b")
    for start, end, before in enclosures:
        splicer.enclose(start, end, before, ")")
    assert splicer.result() == b"f(g(a) + h(b))"
