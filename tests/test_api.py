"""Wrong calls of the public functions are errors with a code."""

import pytest

import transpile
from tests.support import write


@pytest.mark.parametrize("name", ["absent.cu", "absent.py"])
def test_a_file_that_cannot_be_read(tmp_path, name):
    with pytest.raises(transpile.InputError, match=rf"{name}: error\[E0001\]"):
        transpile.port(tmp_path / name, to="opencl")


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"to": "metl"}, "did you mean `metal`"),
        ({"to": "metal,hip"}, "several targets"),
        ({"to": "cuda"}, "CUDA already"),
        ({"to": "metal", "fastmath": True}, "did you mean `fast_math`"),
        ({"to": "metal", "arch": "80"}, "not a GPU architecture"),
        ({"to": "metal", "defines": ["A=1\nB"]}, "does not define a macro"),
    ],
)
def test_wrong_usage(tmp_path, keywords, words):
    with pytest.raises(transpile.InputError, match=f"(?s)E0002.*{words}"):
        transpile.port(write(tmp_path, "__global__ void k() {}"), **keywords)
