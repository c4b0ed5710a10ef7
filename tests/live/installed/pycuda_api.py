"""PyCUDA's arrays and memory. These tests run under `transpile run`."""

import hashlib

import numpy as np
import pycuda.autoinit  # noqa: F401
import pytest
from pycuda import characterize, cumath, curandom, driver, gpuarray, tools
from pycuda.compiler import SourceModule
from pycuda.elementwise import ElementwiseKernel

from transpile.live.pycuda.curandom import _md5_block

HOST = np.arange(6, dtype="f4").reshape(2, 3)
ADD = ElementwiseKernel("float* o, float* x, float* y", "o[i] = x[i] + y[i]")
INCREMENT = SourceModule("__global__ void increment(float* x) { x[threadIdx.x] += 1; }").get_function("increment")


def test_results_keep_their_operands_layout():
    a = gpuarray.to_gpu(np.asfortranarray(HOST))
    out = gpuarray.empty_like(a)
    for other, want in ((a * 2, HOST * 2), (cumath.floor(a), HOST), (a > 2, HOST > 2), (a == a, 1)):
        ADD(out, a, other)
        assert (out.get() == HOST + want).all()
    assert a.reshape(3, 2, order="F").flags.f_contiguous
    assert a.reshape((6,)).get().tolist() == a.ravel().get().tolist() == [0, 3, 1, 4, 2, 5]


def test_operations_and_copies_run_along_memory():
    a, fortran = gpuarray.to_gpu(HOST), np.asfortranarray(HOST)
    assert (a + gpuarray.to_gpu(fortran)).get().tolist() == [[0, 4, 3], [7, 6, 10]]
    a.set(fortran)
    assert a.get().tolist() == [[0, 3, 1], [4, 2, 5]]
    with pytest.raises(RuntimeError, match="contiguous"):
        a[:, ::2] + 1


def test_the_parts_of_complex_numbers_are_copies():
    z, out = gpuarray.to_gpu(HOST + 10j * HOST), gpuarray.empty((2, 3), "f4")
    ADD(out, z.real, z.imag)
    assert (out.get() == 11 * HOST).all()


def test_arithmetic_is_cs():
    n, x = gpuarray.to_gpu(np.array([7, -7], "i4")), gpuarray.to_gpu(np.array([np.nan, -2], "f4"))
    assert ((10 / n).get().tolist(), (n / (n * 0 + 2)).get().tolist()) == ([1, -1], [3, -3])
    assert gpuarray.sum(n).dtype == gpuarray.dot(n, n).dtype == np.int32
    assert (gpuarray.max(x).get(), gpuarray.maximum(x, 0).get().tolist()) == (-2, [0, 0])


def test_an_elementwise_kernel_converts_numbers_and_takes_ranges():
    kernel = ElementwiseKernel([tools.VectorArg("f4", "o"), tools.ScalarArg("f4", "a")], "o[i] = a * i")
    kernel(out := gpuarray.ones(5, "f4"), 2, slice=slice(1, None, 2))
    assert out.get().tolist() == [1, 2, 1, 6, 1]
    kernel(out, 0.5, range=slice(4, 2, -1))
    assert out.get().tolist() == [1, 2, 1, 1.5, 2]


def test_managed_mapped_and_borrowed_memory():
    managed = driver.managed_zeros(2, "f4", mem_flags=driver.mem_attach_flags.GLOBAL)
    mapped = driver.pagelocked_zeros(2, "f4", mem_flags=driver.host_alloc_flags.DEVICEMAP)
    whole = gpuarray.zeros(3, "f4")
    tail = gpuarray.GPUArray(2, "f4", gpudata=whole.ptr + 4)
    for pointer in (managed, np.intp(mapped.base.get_device_pointer()), tail):
        INCREMENT(pointer, block=(2, 1, 1))
    assert (managed.tolist(), mapped.tolist(), whole.get().tolist()) == ([1, 1], [1, 1], [0, 1, 1])


def test_a_pitched_copy():
    allocation, pitch = driver.mem_alloc_pitch(12, 2, 4)
    copy = driver.Memcpy2D()
    copy.set_src_host(HOST)
    copy.set_dst_device(allocation)
    copy.width_in_bytes, copy.src_pitch, copy.dst_pitch, copy.height = 12, 12, pitch, 2
    copy(aligned=True)
    assert driver.from_device(int(allocation) + pitch, 3, "f4").tolist() == [3, 4, 5]
    copy.height = 3
    with pytest.raises(driver.LogicError):
        copy(aligned=True)


def test_sizeof():
    assert characterize.sizeof("Pair", "struct Pair { char a; double b; };") == 16


def test_the_xorwow_generator_draws_what_it_did_on_a_gpu():
    np.random.seed(1)
    generator = curandom.XORWOWRandomNumberGenerator()
    assert generator.gen_uniform(5, np.float32).get()[:2].tolist() == pytest.approx([0.43361, 0.064465], abs=1e-5)
    assert generator.gen_normal(6, np.float32).get()[:2].tolist() == pytest.approx([-1.3262, -0.31647], abs=1e-4)


def test_rand_hashes_with_md5():
    padded = np.frombuffer(b"\x80".ljust(64, b"\0"), np.uint32)
    assert np.array(_md5_block(padded)).tobytes() == hashlib.md5(b"").digest()
    np.random.seed(1)
    assert curandom.rand(5).get()[:2].tolist() == pytest.approx([0.31795, 0.67406], abs=1e-5)
