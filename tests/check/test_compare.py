import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.check.kinds import BFLOAT, DOUBLE, FLOAT, LONG, RECORD, inputs, pointer
from transpile.check.compare import Tolerance, compare
from transpile.runtimes.dtypes import dtype_of


def compared(element, want, got, before=-7, spread=None, **tolerance):
    want, got = (np.asarray(array, dtype_of(element)) for array in (want, got))
    old = np.empty_like(want)
    old[...] = before
    moved = {} if spread is None else {"x": np.array(spread, float)}
    return compare(inputs(x=pointer(element)), {"x": old}, {"x": want}, {"x": got}, Tolerance(**tolerance), moved)


@given(st.floats(1e-30, 1e30), st.sampled_from([-1, 1]))
def test_a_float_may_be_a_few_ulps_off_but_not_one_part_in_ten_thousand(size, sign):
    assert not compared(FLOAT, [size], [size * (1 + sign * 1e-6)]).wrong
    assert compared(FLOAT, [size], [size * (1 + sign * 1e-4)]).wrong


def test_a_double_computed_as_float_is_caught_unless_that_was_asked_for():
    assert compared(DOUBLE, [0.1], [np.float32(0.1)]).wrong
    assert compared(DOUBLE, [0.1], [np.float32(0.1)], fp64="pair").wrong
    assert not compared(DOUBLE, [0.1], [np.float32(0.1)], fp64="float").wrong


def test_large_integers_are_exact():
    assert compared(LONG, [2**62], [2**62 + 1], rtol=0.1, atol=10).wrong


@pytest.mark.parametrize(
    ("want", "got", "wrong"),
    [(np.nan, -np.nan, 0), (np.nan, 1, 1), (1, np.nan, 1), (np.inf, -np.inf, 1), (np.inf, 3e38, 1), (0.0, -0.0, 0)],
)
def test_values_that_are_not_finite(want, got, wrong):
    assert compared(FLOAT, [want], [got]).wrong == wrong


def test_what_the_original_left_alone_is_exact():
    assert compared(FLOAT, [5, 1], [5, 1.0000001], before=1).wrong
    assert compared(FLOAT, [5, 1], [5, 1.0000001], before=1, rtol=0.1).wrong


def test_the_originals_own_sensitivity_widens_only_its_element():
    found = compared(FLOAT, [1e-4, 1e-4, 1, 1, 1], [1.01e-4, 1.01e-4, 1, 1, 1], spread=[2e-7, 0, 0, 0, 0])
    assert (found.wrong, found.unstable, found.first.index) == (1, 0, (1,))


def test_a_gross_difference_is_never_passed_for_sensitivity():
    found = compared(FLOAT, [1], [2], spread=[1])
    assert (found.wrong, found.unstable) == (0, 1)


def test_a_stated_tolerance_is_all_that_is_allowed():
    assert compared(FLOAT, [1], [1.000001], spread=[1e-6], rtol=0).wrong
    assert not compared(FLOAT, [1], [1.05], atol=0.1).wrong


def test_bfloat_is_compared_by_value():
    assert not compared(BFLOAT, [0x3F80], [0x3F81], before=0).wrong
    assert compared(BFLOAT, [0x3F80], [0x3F88], before=0).wrong


def test_structs_are_compared_by_field_and_not_by_padding():
    want = np.array([(1, 2.0), (3, 4.0), (5, 6.0)], dtype_of(RECORD))
    got = want.copy()
    got.view(np.uint8)[1] ^= 0xFF
    assert not compared(RECORD, want, got).wrong
    got["weight"][1:] = 4.5, 60
    found = compared(RECORD, want, got)
    assert str(found.first) == "x[1].weight is 4.5, and should be 4.0 within 4e-05"
    assert (found.wrong, found.worst.index, found.largest_error, found.errors) == (2, (2,), 9, (0, 0.125, 9))
