"""How a caller's values reach a kernel, and what is said when they cannot."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import transpile
from tests.support import write
from transpile.core.program import Binding, DataType, Kernel, Origin, Parameter, Program
from transpile.runtimes import list_devices, open_device
from transpile.runtimes.module import Module

SOURCE = r"""
#include <cuda_bf16.h>
struct Range { float* data; short limits[2]; };
struct Job { char tag; Range range; double scale; };
namespace settings { __constant__ float weights[3] = {1, 2, 3}; }
__device__ unsigned launches;

__global__ void scalars(double* out, bool b, signed char c, unsigned long long u, float f, __half h, __nv_bfloat16 g) {
    out[0] = b, out[1] = c, out[2] = u, out[3] = f, out[4] = (float)h, out[5] = (float)g;
}
__global__ void job(Job j) { j.range.data[0] = (j.tag + j.range.limits[1]) * j.scale; }
__global__ void vector(float4 v, float* out) { out[0] = v.w; }
__global__ void __launch_bounds__(64) shift(const int* in, int* out) { out[0] = in[0] + 1; out[1] = in[1] + 1; }
__global__ void add(float* out, float amount, int times) { out[threadIdx.x] += amount * times; }
__global__ void weigh(float* out) {
    static int calls;
    out[0] = settings::weights[0] + settings::weights[2], out[1] = ++launches, out[2] = ++calls;
}
namespace math { template <class T, int N> __global__ void fill(T* out) { *out = N; } }
template __global__ void math::fill<int, 3>(int*);
__global__ void twin(int* out) { *out = 1; }
__global__ void twin(float* out) { *out = 2; }
"""


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return transpile.load(write(tmp_path_factory.mktemp("module"), SOURCE), to="cuda")


def test_numbers_take_their_parameters_types(module):
    out = np.zeros(6)
    module.get_function("scalars")(1, 1, (out, True, np.int64(-3), 2**63, 2, np.float64(0.5), 1.0 + 3 / 256))
    assert out.tolist() == [1, -3, 2.0**63, 2, 0.5, 1 + 4 / 256]


def test_structs_by_bytes_tuples_and_dicts(module):
    out = np.zeros(1, np.float32)
    module.get_function("job")(1, 1, ({"tag": 1, "scale": 2.0, "range": (out, [0, 4])},))
    assert out[0] == 10
    for value in ((0, 0, 0, 7), np.arange(5, 9, dtype=np.float32), np.array((0, 0, 0, 9), "f4,f4,f4,f4")):
        module.get_function("vector")(1, 1, (value, out))
        assert out[0] == list(value[()] if isinstance(value, np.ndarray) else value)[3]


def test_overlapping_views_share_memory(module):
    data = np.zeros(3, np.int32)
    module.get_function("shift")(1, 1, (data[:2], data[1:]))
    assert data.tolist() == [0, 1, 2]


def test_device_arrays_stay_between_launches(module):
    data = module.to_device(np.zeros(2, np.int32))
    for _ in range(3):
        module.get_function("shift").enqueue(1, 1, (data, data))
    assert data.copy_to_host().tolist() == [3, 3]
    columns = np.arange(6.0).reshape(2, 3).T
    assert (module.to_device(columns).copy_to_host() == columns).all()
    assert (module.to_device(columns[::2]).copy_to_host() == columns[::2]).all()


def test_a_repeated_launch_still_sees_every_change(module):
    add = module.get_function("add").enqueue
    one, other = (module.to_device(np.zeros(2, np.float32)) for _ in range(2))
    for threads, array, amount in [(1, one, 1), (1, other, 2), (1, one, 4.5), (2, one, 8), (2, other, np.int8(16))]:
        add(1, threads, (array, amount, 1))
    assert (one.copy_to_host().tolist(), other.copy_to_host().tolist()) == ([13.5, 8], [18, 16])
    for wrong in [(one, 1, 1.5), (one, 1, 2**31), (module.to_device(np.zeros(2)), 1, 1), (one, one, 1), (one, 1)]:
        with pytest.raises(transpile.InputError):
            add(1, 2, wrong)


def test_device_variables_keep_their_values_until_reset(module):
    def weigh():
        module.get_function("weigh")(1, 1, (out := np.zeros(3, np.float32),))
        return out.tolist()

    assert weigh() == [4, 1, 1]
    module.set_global("weights", [10])
    module.set_global("launches", 5)
    assert weigh() == [13, 6, 2]
    assert module.get_global("settings::weights").tolist() == [10, 2, 3]
    module.reset()
    assert weigh()[: 3 if module.device.kind == "emulator" else 2] in ([4, 1, 1], [4, 1])


def test_names_of_templates_and_overloads(module):
    out = np.zeros(1, np.int32)
    module.get_function("fill<int,3>")(1, 1, (out,))
    assert out[0] == 3
    module.get_function("twin(int*)")(1, 1, (out,))
    assert out[0] == 1
    with pytest.raises(transpile.InputError, match=r"(?s)E0808.*did you mean `shift`"):
        module.get_function("shfit")
    with pytest.raises(transpile.InputError, match="E0808"):
        module.get_global("nothing")


INTS = np.zeros(4, np.int32)


@pytest.mark.parametrize(
    ("name", "launch", "problem"),
    [
        ("shift", (1, 1, (INTS,)), "E0810.*2 arguments, and got 1"),
        ("shift", (1, 1, INTS), "E0810"),
        ("shift", (1, 1, (INTS, np.zeros(4))), "E0811.*`out`.*int32, not of float64"),
        ("shift", (1, 1, (INTS, [0, 0])), "E0811.*takes an array"),
        ("shift", (1, 1, (INTS[::2], INTS)), "E0811.*strides"),
        ("shift", (1, 1, (INTS, np.frombuffer(bytes(8), np.int32))), "E0811.*read-only"),
        ("scalars", (1, 1, (np.zeros(6), 0, 128, 0, 0, 0, 0)), "E0811.*cannot hold 128"),
        ("scalars", (1, 1, (np.zeros(6), 0, 1.5, 0, 0, 0, 0)), "E0811.*`c`.*not a `float`"),
        ("job", (1, 1, ({"tag": 1},)), "E0811.*has the fields tag, range, scale"),
        ("job", (1, 1, (np.ones(32, np.uint8),)), "E0811.*holds a pointer"),
        ("shift", (0, 1, (INTS, INTS)), "E0812.*grid=0"),
        ("shift", (1.5, 1, (INTS, INTS)), "E0812"),
        ("shift", (1, (8, 9), (INTS, INTS)), "(?s)E0812.*72 threads.*__launch_bounds__"),
        ("shift", (1, 1, (INTS, INTS), -1), "E0812.*shared_mem"),
    ],
)
def test_wrong_calls_are_explained(module, name, launch, problem):
    with pytest.raises(transpile.InputError, match=problem):
        module.get_function(name)(*launch)


def test_wrong_values_for_a_variable(module):
    with pytest.raises(transpile.InputError, match="holds float32, not float64"):
        module.set_global("weights", np.zeros(3))
    with pytest.raises(transpile.InputError, match="has 12 bytes"):
        module.set_global("weights", np.zeros(4, np.float32))


def test_an_impossible_allocation(module):
    with pytest.raises(transpile.Error, match="E0804"):
        module.device.allocate(1 << 44)


def test_choosing_devices(monkeypatch):
    assert [device.name for device in list_devices("opencl")][-1] == "emulator"
    with pytest.raises(transpile.InputError, match=r"(?s)E0807.*did you mean `emulator`"):
        open_device("opencl", "emulater")
    monkeypatch.setenv("TRANSPILE_DEVICE", "emulator")
    assert open_device("opencl").kind == "emulator"


@pytest.fixture(scope="module")
def increment():
    """A kernel that takes a 2-D array of any strides, as those made from Python do."""
    text = """kernel void k(global int* a, long rows, long columns, long down, long across, long start) {
        for (long i = 0; i < rows * columns; i++) a[start + i / columns * down + i % columns * across] += 1 + i;
    }"""
    origins = [Origin("buffer"), *(Origin(kind, axis=axis) for kind in ("shape", "stride") for axis in (0, 1))]
    bindings = tuple(Binding("a", origin, index) for index, origin in enumerate([*origins, Origin("start")]))
    array = DataType("ndarray", 8, 8, element=DataType("int", 4, 4), count=2)
    program = Program("opencl", text, (Kernel("k", "k", (Parameter("a", array),), bindings),))
    return Module(program, open_device("opencl")).get_function("k")


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(rows=st.slices(5), columns=st.slices(7), transpose=st.booleans())
def test_any_view_is_updated_in_place(increment, rows, columns, transpose):
    got, want = np.zeros((2, 5, 7), np.int32)
    view, expected = (whole[rows, columns].T if transpose else whole[rows, columns] for whole in (got, want))
    expected += np.arange(1, 1 + view.size, dtype=np.int32).reshape(view.shape)
    increment(1, 1, (view,))
    assert (got == want).all()
