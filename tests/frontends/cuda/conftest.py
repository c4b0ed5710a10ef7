import pytest

from tests.support import write
from transpile.options import Options
from transpile.pipeline import porting


@pytest.fixture
def read(tmp_path):
    """Read a text as `kernel.cu`, beside other files given by name."""

    def read(text, files=(), **options):
        for name, contents in dict(files).items():
            write(tmp_path, contents, name)
        return porting.read(write(tmp_path, text), Options(**options))

    return read


@pytest.fixture
def outcomes(read):
    """For each kernel of a text, "ok" or the code and line of the first reason against it."""

    def outcomes(text, files=(), **options):
        source = read(text, files, **options)
        refused = {r.kernel: (r.diagnostics[0].code, r.diagnostics[0].span.line) for r in source.refusals}
        return {kernel.name: "ok" for kernel in source.kernels} | refused

    return outcomes
