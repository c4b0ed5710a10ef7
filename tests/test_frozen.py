import copy
import pickle
from dataclasses import asdict, dataclass, field, replace
from typing import ClassVar

from hypothesis import given, settings
from hypothesis import strategies as st

from transpile.core.frozen import frozen


def classes(decorate):
    @decorate
    class Empty:
        pass

    @decorate
    class Base:
        place: int = field(default=0, compare=False, repr=False, kw_only=True)

    @decorate
    class One(Base):
        first: int

    @decorate
    class Many(Base):
        first: int
        second: int = 2
        made: tuple = field(default_factory=tuple)
        kept: list = field(default_factory=list, init=False, compare=False)
        shared: ClassVar[int] = 7

    return Empty, Base, One, Many


OURS, THEIRS = classes(frozen), classes(dataclass(frozen=True, slots=True))
SMALL = st.integers(0, 1)
CALLS = st.tuples(
    st.integers(0, len(OURS) - 1),
    st.lists(SMALL, max_size=4),
    st.dictionaries(st.sampled_from(["place", "first", "second", "made", "kept"]), SMALL, max_size=1),
)


@frozen
class Pair:
    left: int
    right: list[int] = field(default_factory=list)

    def __repr__(self):
        return "a pair"


def behaviour(kinds, calls):
    try:
        one, other = (kinds[index](*args, **keywords) for index, args, keywords in calls)
    except TypeError as error:
        return str(error)
    return one == other, hash(one), repr(one), asdict(one), asdict(copy.copy(one)), one.__match_args__


@settings(derandomize=True, deadline=None, max_examples=300)
@given(CALLS, CALLS)
def test_it_behaves_as_a_frozen_dataclass(first, second):
    for calls in ((first, second), (first, first)):
        assert behaviour(OURS, calls) == behaviour(THEIRS, calls)


def test_a_copy_shares_no_default():
    pair = Pair(1)
    assert (replace(pair, left=2), pair) == (Pair(2), Pair(1))
    assert pair.right is not Pair(1).right


def test_it_pickles_and_keeps_its_own_methods():
    pair = pickle.loads(pickle.dumps(Pair(1, [2])))
    assert (pair.left, pair.right, repr(pair)) == (1, [2], "a pair")
