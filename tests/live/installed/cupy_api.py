"""CuPy's and PyCUDA's. These tests run under `transpile run`."""

import itertools
import json
import types
from importlib.util import find_spec
from pathlib import Path

import cupy
import numpy as np
import pycuda.autoinit  # noqa: F401
import pytest
from cupy.testing import assert_array_equal
from cupyx import jit, profiler
from pycuda import driver, elementwise, gpuarray, reduction, scan, tools
from pycuda.compiler import SourceModule

import transpile
from tests.support import need

SHIFT = cupy.RawKernel('extern "C" __global__ void shift(int* x, int by) { x[threadIdx.x] += by; }', "shift")


def test_kernels_and_numpy_take_turns_on_one_array():
    x, expected = cupy.arange(8, dtype="int32"), np.arange(8)
    for start in (0, 1, 3, 0, 1):
        SHIFT((1,), (4,), (x[start:], start + 1))
        expected[start : start + 4] += start + 1
        x[::2] *= 2
        expected[::2] *= 2
        assert_array_equal(x, expected)
    with pytest.raises(TypeError, match="get"):
        np.asarray(x)


def test_long_sums_do_not_stall():
    ones, tenths = cupy.ones((5000, 2), "float16"), cupy.full((3_000_000, 2), 0.1, "float32")
    for total in (ones.sum(axis=0), cupy.cumsum(ones, 0)[-1], cupy.add.reduce(ones), cupy.einsum("ij->j", ones)):
        assert (total.dtype, total.tolist()) == (np.float16, [5000, 5000])
    for mean in (tenths.mean(axis=0), cupy.average(tenths, 0), cupy.nanmean(tenths, 0, dtype="float32")):
        assert (mean.dtype, mean.tolist()) == (np.float32, [np.float32(0.1)] * 2)
    assert cupy.ones(3, "complex64").var().dtype == np.float32
    assert ones.sum(axis=0, out=(out := cupy.zeros(2, "float16"))) is out
    assert out.tolist() == [5000, 5000]


def test_ufuncs_flush_subnormals_as_kernels_do():
    host = np.array([1e-40, -1e-30, 1], np.float32)
    x = cupy.asarray(host)
    assert ((x > 0).tolist(), cupy.log(x)[0].item()) == ([False, False, True], -np.inf)
    assert (x[1] * 1e-10).item() == (x[1:2] * 1e-10j).item() == 0
    assert_array_equal(x, host)
    x *= 1e-10
    assert x.tolist() == [0, 0, np.float32(1e-10)]
    assert np.signbit(x.get()[1])
    assert (gpuarray.to_gpu(host) * 2).get()[0] == host[0] * 2


def test_subnormals_are_found_however_they_reach_an_array():
    store = cupy.RawKernel("__global__ void store(int* x) { x[0] = 1; }", "store")
    tiny = np.array([1e-40, 1], np.float32)
    for write in (lambda x: x.set(tiny), lambda x: store((1,), (1,), (x,)), lambda x: x.view("int32").__iadd__(1)):
        write(x := cupy.array([0, 1], "float32") * 1)
        assert x.get()[0] > 0
        assert (x > 0).tolist() == [False, True]


def test_a_sums_dtype_may_be_given_by_position():
    assert cupy.ones((2, 2), "float32").sum(0, "float64").dtype == np.float64


def test_a_kernel_reads_the_bytes_of_a_number_of_another_type():
    module = cupy.RawModule(code="__global__ void f(float* x, float a) { *x = a; } __global__ void d(double a) {}")
    store, x, n = module.get_function("f"), cupy.zeros(1, "float32"), cupy.zeros(1, "int32")
    for _ in range(2):
        with pytest.warns(RuntimeWarning, match="`a` is a float32, and is passed a float64") as caught:
            store((1,), (1,), (x, 2.1))
        assert (x.item(), caught[0].filename) == (-107374184, __file__)
    store((1,), (1,), (x, 0, "one too many"))
    SHIFT((1,), (1,), (n, 2**32 + 5))
    assert (x.item(), n.item()) == (0, 5)
    with pytest.raises(transpile.Error, match="undefined"):
        module.get_function("d")((1,), (1,), (np.float32(2),))


def test_a_raw_array_takes_a_float_for_an_index():
    gather = cupy.ElementwiseKernel("raw T x, T at", "T y", "y = x[at]", "gather")
    assert gather(cupy.array([5.0, 6, 7]), cupy.array([2.5, 0])).tolist() == [7, 5]


def test_a_range_of_floats_does_not_drift():
    assert cupy.arange(100, 200, 0.01, "float32")[-1].item() == pytest.approx(199.99, abs=2e-5)
    assert (cupy.arange(cupy.array(3)).tolist(), cupy.arange(3, 1).size) == ([0, 1, 2], 0)


def test_division_and_powers_are_as_on_a_gpu():
    one, n = cupy.array([1.0]), cupy.array([7, -1, 1], "int32")
    assert ((one // 0.1).item(), (one % 0.1).item()) == (10, pytest.approx(0, abs=1e-16))
    assert ((n**-1).tolist(), (n**-1).dtype, (2**n).tolist()) == ([0, -1, 1], np.int32, [128, 0, 2])
    one %= 0.75
    n[n > 0] = cupy.array([np.nan, 2.5], "float32")
    assert (one.item(), n.tolist()) == (0.25, [0, -1, 2])


def test_a_narrow_integers_sign_is_not_extended():
    for by, read in ((1, 1), (-2, 254)):
        SHIFT((1,), (1,), (x := cupy.zeros(1, "int32"), np.int8(by)))
        assert x.item() == read


def test_copies_by_address():
    runtime, host = cupy.cuda.runtime, np.arange(4, dtype=np.int32)
    x, y = cupy.zeros(4, "int32"), cupy.ones(4, "int32")
    runtime.memcpy(x.data.ptr, host.ctypes.data, 16, runtime.memcpyHostToDevice)
    SHIFT((1,), (4,), (x, 10))
    runtime.memcpy(y.data.ptr + 4, x.data.ptr + 8, 8, runtime.memcpyDefault)
    runtime.memset(y.data.ptr, 0, 4)
    runtime.memcpy(host.ctypes.data, y.data.ptr, 16, runtime.memcpyDeviceToHost)
    assert host.tolist() == [0, 12, 13, 1]


def test_asynchronous_copies_through_pinned_memory():
    pinned, x, stream, seen = cupy.cuda.alloc_pinned_memory(8), cupy.zeros(2, "int32"), cupy.cuda.Stream(), []
    np.frombuffer(pinned, np.int32)[:] = 3, 4
    x.data.copy_from_async(pinned.ptr, 8, stream)
    stream.add_callback(lambda stream, status, name: seen.append((name, x.tolist())), "done")
    assert seen == [("done", [3, 4])]


def test_zeros_fills_and_copies():
    fresh, touched = cupy.zeros(4, "int32"), cupy.zeros_like(cupy.empty(4, "int32"))
    touched += 1
    for x in (fresh, touched):
        SHIFT((1,), (2,), (x, 5))
    kept = touched.copy()
    touched[1:].fill(9)
    cupy.copyto(fresh[2:], touched[:2])
    assert [x.tolist() for x in (fresh, touched, kept)] == [[5, 5, 6, 9], [6, 9, 9, 9], [6, 6, 1, 1]]


def test_the_host_casts_and_takes_as_a_gpu_does():
    x = cupy.array([-3, 700, 1e10, np.nan], "float32")
    assert x.astype("int32").tolist() == [-3, 700, 2**31 - 1, 0]
    assert cupy.asarray(x, "uint8").tolist() == [0, 188, 255, 0]
    assert x.astype("float64").astype("int32")[3] == -(2**31)
    assert x.take(cupy.array([5, -4])).tolist() == [700, -3]


def test_each_call_of_an_elementwise_kernel_has_its_own_output():
    scale = cupy.ElementwiseKernel("T x, T by", "T y", "y = x * by", "scale")
    total = cupy.ReductionKernel("T x", "T y", "x", "a + b", "y = a", "0", "total")
    x = np.arange(6).reshape(2, 3)
    scaled = [scale(cupy.asarray(x), by) for by in (1, 2, 3)]
    totals = [total(each, axis=axis) for axis in (0, 1) for each in scaled]
    assert_array_equal(cupy.stack(scaled), [x, 2 * x, 3 * x])
    assert [each.tolist() for each in totals] == [(x * by).sum(axis).tolist() for axis in (0, 1) for by in (1, 2, 3)]


def test_what_cupys_headers_give():
    operation = """
        near = x[{0L, i}];
        next = nextafter(near, float16(CUDART_INF));
        least = min(uint64_t(i), 1ull);
    """
    kernel = cupy.ElementwiseKernel(
        "raw float64 x",
        "float16 near, float16 next, uint64 least",
        operation,
        "headers",
        preamble="#include <cupy/cuda_workaround.h>",
    )
    x = np.array([[1 + 2**-11 + 2**-40, -1, 0]])  # The first is rounded up only if it is rounded once.
    near, following, least = kernel(cupy.asarray(x), size=3)
    assert_array_equal(near, x[0].astype(np.float16))
    assert_array_equal(following, np.nextafter(near.get(), np.float16(np.inf)))
    assert least.tolist() == [0, 1, 1]


def test_compiler_options():
    code = 'extern "C" __global__ void k(float* x) { x[0] = x[0] * x[0] - x[1] + SUM(1, -1); }'
    options = ("--fmad=false", "-DSUM(a,b)=(a+b)", "-std=c++14", "-default-device", "--maxrregcount=32")
    x = np.float32(1 + 2**-12)
    cupy.RawKernel(code, "k", options)((1,), (1,), (data := cupy.array([x, x * x]),))
    assert data[0] == 0


def test_a_modules_variables_and_templates():
    code = "__device__ int step; template <typename T> __global__ void add(T* x) { x[threadIdx.x] += step; }"
    module = cupy.RawModule(code=code, name_expressions=["add<float>"])
    cupy.ndarray((1,), cupy.int32, module.get_global("step"))[...] = 3
    module.get_function("add<float>")((1,), (2,), (x := cupy.ones(2, "f"),))
    assert x.tolist() == [4, 4]


def test_jit_fuse_memoize_and_benchmark():
    @jit.rawkernel()
    def twice(x):
        x[jit.threadIdx.x] *= 2

    x = cupy.ones(2, "int32")
    assert profiler.benchmark(twice[1, 2], (x,), n_repeat=3, n_warmup=1).gpu_times.shape == (1, 3)
    assert cupy.fuse()(lambda a: a + 1)(x).tolist() == [17, 17]
    make = cupy.memoize()(lambda: object())
    assert make() is make()


def test_vectorize():
    @cupy.vectorize
    def ordered(a, b):
        return max(a, b), min(a, b) * 0.5

    larger, half = ordered(cupy.array([[1], [5]]), cupy.array([2, 6]))
    assert (larger.tolist(), half.tolist()) == ([[2, 6], [5, 6]], [[0.5, 0.5], [1, 2.5]])


def test_jit_computes_halves_as_floats():
    settings = types.SimpleNamespace(step=np.float16(1))

    @cupy.vectorize
    def there_and_back(x):
        larger = x + settings.step
        return larger - x

    result = there_and_back(cupy.array([2048], "float16"))
    assert (result.dtype, result.tolist()) == (np.float16, [1])


def test_tables_of_pointers():
    code = """
        extern "C" __global__ void typed(int** rows) { rows[threadIdx.x][0] += 1; rows[threadIdx.x] += 1; }
        extern "C" __global__ void cast(long long* rows) { ((int*)rows[threadIdx.x])[0] += 10; }
    """
    rows = [cupy.zeros(3, "int32"), cupy.ones(4, "int32")[1:]]
    table = cupy.array([row.data.ptr for row in rows])
    for name in ("typed", "typed", "cast"):
        cupy.RawModule(code=code).get_function(name)((1,), (2,), (table,))
    assert [row.tolist() for row in rows] == [[1, 1, 10], [2, 2, 11]]
    assert table.tolist() == [row.data.ptr + 8 for row in rows]


def test_equal_source_modules_have_their_own_variables():
    for _ in range(2):
        count = SourceModule("__device__ int n; __global__ void count(int* o) { *o = ++n; }").get_function("count")
        count(driver.Out(counted := np.zeros(1, np.int32)), block=(1, 1, 1))
        assert counted[0] == 1


def test_pycudas_kernel_classes():
    x = gpuarray.to_gpu(np.arange(1000, dtype=np.int32))
    elementwise.ElementwiseKernel("int by, int* x", "x[i] *= by")(2, x)
    dot = reduction.ReductionKernel(np.int64, "0", "a + b", "x[i] * y[i]", "const int* x, const int* y")
    assert dot(x, x).get() == 4 * sum(n * n for n in range(1000))


@pytest.mark.parametrize("count", [1, 256, 700])
def test_pycudas_scans(count):
    values = np.random.default_rng(count).integers(-9, 9, count, dtype=np.int32)
    x = gpuarray.to_gpu(values, allocator=tools.DeviceMemoryPool().allocate)
    last_positive = scan.InclusiveScanKernel(np.int32, "b > 0 ? b : a")(x, "new")
    assert last_positive.tolist() == list(itertools.accumulate(values, lambda a, b: b if b > 0 else a))
    scan.ExclusiveScanKernel(np.int32, "a + b", "0")(x)
    assert_array_equal(x, values.cumsum() - values)


def test_pycudas_complex_numbers_and_vectors():
    z = np.array([1 + 2j, -0.5j], np.complex64)
    step = elementwise.ElementwiseKernel(
        "pycuda::complex<float>* z, float2 c",
        "z[i] = pow(z[i], -3) + exp(z[i]) * abs(z[i]) + complex(c.x, c.y)",
        preamble="typedef pycuda::complex<float> complex;",
    )
    step(on_device := gpuarray.to_gpu(z), gpuarray.vec.make_float2(3, 4))
    np.testing.assert_allclose(on_device.get(), z**-3 + np.exp(z) * abs(z) + (3 + 4j), rtol=1e-6)


def test_random_numbers_are_cupys():
    """Against the last few of each draw on an H100."""
    recorded = json.loads(Path(__file__).with_name("cupy_random.json").read_text())
    for maker, draws in recorded:
        generator = eval(maker, {"random": cupy.random})
        for call, expected in draws:
            drawn = eval(f"generator.{call}", {"generator": generator})
            np.testing.assert_allclose(drawn.get()[-3:], expected, rtol=1e-5, atol=2e-5, err_msg=f"{maker}.{call}")


def test_every_distribution_is_cupys():
    """Against an H200's draws: the type, the shape, the last few, and the sum of the inverse hyperbolic sines."""
    recorded = json.loads(Path(__file__).with_name("cupy_distributions.json").read_text())
    for maker, draws in recorded:
        generator = eval(maker, {"random": cupy.random, "np": np})
        for call, dtype, shape, last, total in draws:
            drawn = eval(f"generator.{call}", {"generator": generator, "asarray": cupy.asarray}).get()
            assert (drawn.dtype, list(drawn.shape)) == (dtype, shape), call
            found = [*drawn.ravel()[-3:], np.arcsinh(drawn.astype(float)).sum()]
            np.testing.assert_allclose(found, [*last, total], rtol=1e-6, err_msg=f"{maker}.{call}")


def test_the_programs_own_functions_get_cupys_arrays():
    def spread(row):
        assert isinstance(row, cupy.ndarray)
        return row.ptp()

    assert cupy.apply_along_axis(spread, 1, cupy.array([[1, 4], [2, 2]])).tolist() == [3, 0]


def test_tensors_reach_kernels_as_they_do_on_a_gpu():
    need(find_spec("torch"), "PyTorch")
    import torch

    add = cupy.RawKernel('extern "C" __global__ void add(int* x, const int* y) { x[threadIdx.x] += *y; }', "add")
    x = torch.zeros(4, dtype=torch.int32)
    add((1,), (2,), (x[1:].data_ptr(), torch.tensor([0, 10], dtype=torch.int32).data_ptr() + 4))
    SHIFT((1,), (4,), (cupy.from_dlpack(x), 1))
    exported = torch.from_dlpack(y := cupy.ones(1, "int32"))
    for _ in range(2):
        exported += 1
        add((1,), (1,), (y, x.data_ptr()))
    assert (x.tolist(), exported.item()) == ([1, 11, 11, 1], 5)


def test_fft_plans_and_scipys_backend():
    import scipy.fft
    from cupyx.scipy import fft

    x = cupy.ones(2, "complex64")
    cupy.fft.config.get_plan_cache().clear()
    with (plan := fft.get_fft_plan(x)), scipy.fft.set_backend(fft):
        assert fft.fft(x, plan=plan).tolist() == scipy.fft.fft(x).tolist() == [2, 0]


def test_scipys_objects():
    from cupyx.scipy import sparse

    matrix = sparse.csr_matrix(cupy.eye(2, dtype="int32"))
    SHIFT((1,), (2,), (matrix.data, 1))
    matrix.data[1] = 5
    assert isinstance(matrix.T.tocsr(), sparse.csr_matrix)
    assert (matrix @ cupy.ones(2)).get().tolist() == [2, 5]


def test_pycuda():
    twice = SourceModule("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }").get_function("twice")
    x = np.arange(4, dtype=np.float32)
    twice(driver.InOut(x), block=(4, 1, 1))
    memory = driver.mem_alloc(x.nbytes)
    driver.memcpy_htod(memory, x)
    twice(memory, block=(4, 1, 1), grid=(1, 1))
    driver.memcpy_dtoh(x, memory)
    twice(array := gpuarray.to_gpu(x), block=(4, 1, 1))
    assert array.get().tolist() == [0, 8, 16, 24]


def test_what_is_not_provided_is_named():
    with pytest.raises(AttributeError, match=r"cupy\.cuda\.nccl"):
        cupy.cuda.nccl  # noqa: B018
    with pytest.raises(NotImplementedError, match=r"kernels\.cubin"):
        cupy.RawModule(path="kernels.cubin")
