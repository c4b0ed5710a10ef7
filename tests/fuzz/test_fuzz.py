import pytest

from tests.fuzz.runner import run_seeds
from tests.fuzz.tree import Code, shrink


@pytest.mark.parametrize("kind", ["language", "execution"])
def test_random_kernels_match_their_ports(kind):
    assert run_seeds(kind, range(20), ["opencl-emulator", "hip64", "metal"]) == []


def test_shrinking_keeps_only_what_the_failure_needs():
    inner = Code("if (c) {", (Code("a;"), Code("bad;"), Code("b;")), "}")
    code = Code("{", (Code("setup;", needed=True), Code("x;"), inner, Code("y;")), "}")
    smallest = shrink(code, lambda candidate: "bad;" in str(candidate))
    assert str(smallest).split() == ["{", "setup;", "if", "(c)", "{", "bad;", "}", "}"]
