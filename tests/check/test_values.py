import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.check.kinds import FLOAT, INT, RECORD, inputs, pointer
from transpile import InputError
from transpile.launches.array_files import TooLarge
from transpile.launches.description import Data, Fill, Launch
from transpile.launches.fills import generate
from transpile.launches.memory import copy_values
from transpile.launches.values import check_names, make_values
from transpile.runtimes.relocation import Linker, link

INPUTS = inputs(n=INT, x=pointer(FLOAT), y=pointer(FLOAT), records=pointer(RECORD))
USUAL = {"n": Data(value=3), "x": Data((5,)), "y": Data((5,)), "records": Data((4,))}


def values(**changes):
    launch = Launch("k", args=USUAL | changes)
    check_names(launch, INPUTS)
    return make_values(launch, INPUTS, 1 << 20)


@given(
    st.sampled_from(["uniform", "integers", "normal", "log", "bits", "ascending", "permutation"]),
    st.sampled_from(["u1", "i4", "u8", "f2", "f8", "c8"]),
    st.integers(0, 300),
    st.integers(0, 9),
)
def test_an_array_keeps_its_contents_when_it_grows(kind, dtype, count, seed):
    short, long = (generate(Fill(kind, 1, 50, (7,)), n, np.dtype(dtype), seed, "x") for n in (count, count + 77))
    assert short.tobytes() == long[:count].tobytes()


def test_fills_have_their_distributions():
    def made(fill, dtype="f8"):
        return generate(fill, 4000, np.dtype(dtype), 0, "x")

    assert set(made(Fill("integers", -2, 2), "i2")) == {-2, -1, 0, 1}
    assert sorted(made(Fill("permutation"), "i4")) == list(range(4000))
    assert set(np.diff(made(Fill("ascending", 1, 3), "i4"))) == {1, 2}
    assert set(made(Fill("choice", values=(2**64 - 1, 5)), "u8")) == {2**64 - 1, 5}
    assert made(Fill("normal", 8, 12)).std() == pytest.approx(2, rel=0.05)
    assert np.median(np.abs(made(Fill("log", -1e-3, 1e3)))) == pytest.approx(1, rel=0.5)


def test_arrays_differ_by_name_and_fields_take_their_own_contents():
    made = values(**{"records.tag": Data(value=9)})
    assert not np.array_equal(made["x"], made["y"])
    assert made["records"]["tag"].tolist() == [9] * 4
    assert len(set(made["records"]["weight"])) == 4


def test_a_list_runs_through_the_fields_of_each_element():
    assert values(records=Data(value=(1, 0.5, 2, 1.5)))["records"].tolist() == [(1, 0.5), (2, 1.5)]


def test_one_array_passed_twice_stays_one_in_a_copy():
    made = values(y=Data(same_as="x"))
    copy = copy_values(made)
    assert np.shares_memory(copy["x"], copy["y"])
    assert not np.shares_memory(copy["x"], made["x"])


def test_data_comes_from_npy_and_npz_files(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(3, dtype="f4"))
    np.savez(tmp_path / "both.npz", other=np.zeros(1), y=np.ones(2, "f4"))
    made = values(x=Data(file=tmp_path / "x.npy"), y=Data(file=tmp_path / "both.npz"))
    assert (made["x"].tolist(), made["y"].tolist()) == ([0, 1, 2], [1, 1])


@pytest.mark.parametrize("damage", ["pickle", "pickle in npz", "cut", "cut npz", "text", "empty", "missing", "double"])
def test_a_bad_data_file_is_named(tmp_path, damage):
    path = tmp_path / "x.bin"
    array = np.array([{}]) if "pickle" in damage else np.zeros(99, "f8" if damage == "double" else "f4")
    with path.open("wb") as file:
        (np.savez if "npz" in damage else np.save)(file, array)
    path.write_bytes({"text": b"1, 2", "empty": b""}.get(damage, path.read_bytes()[: -40 if "cut" in damage else None]))
    if damage == "missing":
        path.unlink()
    with pytest.raises(InputError) as caught:
        values(x=Data(file=path))
    assert (caught.value.diagnostics[0].code, caught.value.diagnostics[0].span.file) == ("E0902", str(path))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"n": Data(value=2.5)}, "cannot hold 2.5"),
        ({"n": Data(value=2**31)}, "cannot hold"),
        ({"n": Data((4,))}, "is not an array"),
        ({"recrods": Data((4,))}, "did you mean `records`"),
        ({"x.shpae": Data(value=4)}, "did you mean `shape`"),
        ({"x": Data((3,), value=(1, 2))}, "needs 3 numbers"),
        ({"x": Data(same_as="x")}, "an array of its own"),
    ],
)
def test_arguments_that_do_not_suit_the_kernel_are_errors(changes, words):
    with pytest.raises(InputError, match=words):
        values(**changes)


def test_a_terabyte_is_refused_before_it_is_allocated():
    with pytest.raises(TooLarge, match=r"E0926.*1 TiB"):
        values(x=Data((2**38,)))


def test_data_that_looks_like_a_devices_address_is_not_taken_for_a_pointer():
    start = 0x7FBC_0000_0000
    words = np.array([start + 8, link(0, 16), 0], np.uint64)
    (linker := Linker([range(start, start + 64)])).to_addresses([words])
    words[2] = start + 24
    linker.to_links([words])
    assert words.tolist() == [start + 8, link(0, 16), link(0, 24)]
