"""PyCUDA's arrays have other layouts and result types than CuPy's, which a kernel that takes pointers can tell."""

from tests.support import command, write

SCRIPT = """import numpy as np
import pycuda.autoinit
from pycuda import cumath, gpuarray
from pycuda.elementwise import ElementwiseKernel

add = ElementwiseKernel("float* o, float* x, float* y", "o[i] = x[i] + y[i]")
host = np.asfortranarray(np.arange(6, dtype="f4").reshape(2, 3))
a = gpuarray.to_gpu(host)
out = gpuarray.empty_like(a)
for other, want in ((a * 2, host * 2), (cumath.floor(a), host), (a > 2, host > 2), (a == a, 1)):
    add(out, a, other)
    assert (out.get() == host + want).all(), (out.get(), want)
assert a.reshape(3, 2, order="F").flags.f_contiguous
assert a.reshape((6,)).get().tolist() == [0, 3, 1, 4, 2, 5]
counts = gpuarray.to_gpu(np.arange(4, dtype="i4"))
assert gpuarray.sum(counts).dtype == gpuarray.dot(counts, counts).dtype == np.int32
assert gpuarray.sum(counts, np.float64).get() == 6 and gpuarray.dot(counts, counts).get() == 14
"""


def test_results_are_laid_out_and_typed_as_pycudas(tmp_path):
    done = command("run", write(tmp_path, SCRIPT, "main.py"), "--to", "metal")
    assert done.returncode == 0, done.stderr
