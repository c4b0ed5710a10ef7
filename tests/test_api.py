"""Wrong calls of the public functions are errors with a code."""

import numpy as np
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


@pytest.mark.parametrize("main", ["k.cu", "k.py"])
def test_a_port_is_loaded_again_only_while_its_sources_stand(tmp_path, main):
    def loaded():
        module = transpile.load(tmp_path / "src" / main, to="opencl", includes=[tmp_path / "include"])
        module.get_function("k")(1, 1, (x := np.zeros(1, np.int32),))
        return x[0]

    write(tmp_path, '#include "n.h"\n__global__ void k(int* x) { *x = N; }', "src/k.cu")
    write(tmp_path, "from numba import cuda\nfrom n import N\n@cuda.jit\ndef k(x):\n    x[0] = N", "src/k.py")
    for value, folder in enumerate(("include", "include", "src")):
        write(tmp_path, f"#define N {value}", f"{folder}/n.h")
        write(tmp_path, f"N = {value}", f"{folder}/n.py")
        assert [loaded(), loaded()] == [value, value]
