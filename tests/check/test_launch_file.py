import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import write
from transpile import InputError
from transpile.core.paths import launch_path
from transpile.launches.description import Data, Fill, Launch
from transpile.launches.launch_file import format_launches, read_launches

TEXT = """\
version = 1
[[launch]]
kernel = "saxpy"  # précis
grid = 4
block = [16, 8]
rtol = 1e-3
[launch.args]
n = 1000
z = "1+2j"
x = { shape = [10, 100], fill = "normal", low = -1, high = 1 }
y = { file = "data/y.npy" }
table = [[1, 2], [3, 4]]
params.depth = 3
"""


def test_reads_every_form(tmp_path):
    (launch,) = read_launches(write(tmp_path, TEXT, "k.launch.toml"))
    assert (launch.grid, launch.block, launch.rtol, launch.span.line) == ((4, 1, 1), (16, 8, 1), 1e-3, 2)
    assert launch.args == {
        "n": Data(value=1000),
        "z": Data(value=1 + 2j),
        "x": Data(shape=(10, 100), fill=Fill("normal", -1, 1)),
        "y": Data(file=tmp_path / "data" / "y.npy"),
        "table": Data(value=(1, 2, 3, 4)),
        "params.depth": Data(value=3),
    }


def test_bom_and_crlf_change_nothing(tmp_path):
    saved = tmp_path / "saved.launch.toml"
    saved.write_bytes(b"\xef\xbb\xbf" + TEXT.replace("\n", "\r\n").encode())
    assert read_launches(saved) == read_launches(write(tmp_path, TEXT, "clean.launch.toml"))


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("version = 1", "version = 2", 1, "version 1"),
        ("grid = 4", "gird = 4", 4, "did you mean `grid`"),
        ("grid = 4", "grid = 0", 4, "at least 1"),
        ("grid = 4", 'grid = "4"', 4, "a whole number or a list"),
        ("[16, 8]", "[64, 32]", 5, "more than CUDA allows"),
        ("rtol = 1e-3", "rtol = inf", 6, "finite"),
        ("rtol = 1e-3", 'expected = "e.npz"', 6, "needs `inputs`"),
        ('"normal"', '"nromal"', 10, "did you mean `normal`"),
        ("low = -1", "lwo = -1", 10, "did you mean `low`"),
        ("low = -1", "low = 2", 10, "`high` above its `low`"),
        ('"1+2j"', '"z.npy"', 9, "is not a number"),
        ('kernel = "saxpy"', "", 2, "names no kernel"),
    ],
)
def test_a_mistake_is_reported_at_its_line(tmp_path, old, new, line, words):
    with pytest.raises(InputError) as caught:
        read_launches(write(tmp_path, TEXT.replace(old, new), "k.launch.toml"))
    assert (caught.value.diagnostics[0].code, caught.value.diagnostics[0].span.line) == ("E0901", line)
    assert words in str(caught.value)


def test_a_mistake_in_a_later_launch_is_not_blamed_on_the_first(tmp_path):
    text = '[[launch]]\nkernel = "a"\ngrid = 1\n[[launch]]\nkernel = "b"\ngrid = 0\n'
    with pytest.raises(InputError) as caught:
        read_launches(write(tmp_path, text, "k.launch.toml"))
    assert caught.value.diagnostics[0].span.line == 6


def test_a_header_does_not_share_its_sources_launch_file(tmp_path):
    assert launch_path(write(tmp_path, "", "k.cu")) != launch_path(write(tmp_path, "", "k.cuh"))


numbers = st.integers(-(2**63), 2**64 - 1) | st.floats(allow_nan=False)
fills = st.builds(
    Fill, st.just("uniform"), st.just(-math.pi), st.integers(0, 9), st.lists(numbers, max_size=3).map(tuple)
)
data = st.builds(Data, value=numbers) | st.builds(Data, shape=st.tuples(st.integers(0, 99)), fill=fills)
names = st.from_regex(r"(global\.)?[a-zé_]{1,5}", fullmatch=True)


@given(st.text(st.characters(codec="utf-8")), st.dictionaries(names, data, max_size=4))
def test_what_is_written_reads_back(tmp_path_factory, kernel, args):
    folder = tmp_path_factory.getbasetemp()
    launch = Launch(kernel, (3, 2, 1), (64, 1, 1), 16, args, seed=7, atol=0.5)
    assert read_launches(write(folder, format_launches([launch], folder), "k.launch.toml")) == [launch]
