"""Pairs, arrays, tuples and bit functions give the values that the standard prescribes."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import transpile
from tests.support import need, refusal_codes, run_kernel, write
from transpile.runtimes import hip

SOURCE = Path(__file__).with_name("standard_library.cu")
USES = SOURCE.with_name("library_uses.cu")


@cache
def loaded(target):
    return transpile.load(SOURCE, to=target, device="emulator")


@pytest.mark.parametrize("target", ["cuda", "opencl", "hip", "metal"])
@pytest.mark.parametrize("kernel", ["arrays", "pairs", "tuples", "exchanges", "bits"])
def test_no_line_fails(kernel, target):
    _, failed = run_kernel(loaded(target), kernel, 1, 1, [np.int32([3, 5, 5, 0]), np.zeros(1, np.int32)])
    assert failed[0] == 0


@pytest.mark.parametrize("target", ["cuda", "opencl", "metal"])
def test_varied_uses_give_the_standards_values(target):
    """The original is built with the same library as its ports, so only fixed values can show a fault in that."""
    module = transpile.load(USES, to=target, device="emulator")
    kernels = re.findall(r"^USE\((\w+)", USES.read_text(), re.MULTILINE)
    failed = {name: run_kernel(module, name, 1, 1, [np.int32([3, 5, 5, 0]), np.int32([0])])[1][0] for name in kernels}
    assert len(failed) > 20
    assert failed == dict.fromkeys(kernels, 0)


def test_rocm_compiles_them():
    need(hip.find_compiler(), "ROCm's compiler")
    assert hip.compile_for_real(transpile.port(SOURCE, "hip").program)


def test_a_tuple_is_not_exchanged_with_the_host(tmp_path):
    text = "#include <tuple>\n__global__ void k(std::tuple<int, char> *p) { std::get<0>(*p) = 1; }"
    assert refusal_codes(write(tmp_path, text), "opencl") == {"k": ["E0210"]}


def test_a_tuple_has_no_size(tmp_path):
    text = "#include <tuple>\n__global__ void k(int *p) { *p = sizeof(std::tuple<int, int>); }"
    assert refusal_codes(write(tmp_path, text), "opencl") == {"k": ["E0210"]}


@pytest.mark.parametrize("target", ["cuda", "opencl", "hip", "metal"])
def test_a_tuple_in_a_constant_has_the_librarys_size(tmp_path, target):
    text = """#include <tuple>
        using std::tuple;
        enum { PAIR = sizeof(tuple<int, int>) };
        constexpr int PACKED = sizeof(tuple<char, char, int>);
        template <class T> struct Traits { enum { SIZE = sizeof(T), ALIGN = alignof(T) }; };
        template <int N> __device__ int number() { return N; }
        struct Room { char bytes[sizeof(tuple<tuple<int>>)]; };
        __global__ void k(int *p) {
            p[0] = PAIR, p[1] = PACKED, p[2] = number<sizeof(tuple<short, double, int &>)>(), p[3] = sizeof(Room);
            p[4] = Traits<tuple<char, std::pair<int, char>>>::SIZE, p[5] = Traits<tuple<char, double>>::ALIGN;
        }"""
    module = transpile.load(write(tmp_path, text), to=target, device="emulator")
    assert run_kernel(module, "k", 1, 1, [np.zeros(6, np.int32)])[0].tolist() == [8, 8, 24, 4, 12, 8]


def test_a_host_function_may_return_a_tuple_of_unknown_types(outcomes):
    text = """#include <torch/extension.h>
        #include <tuple>
        #include <vector>
        struct Cell { __device__ int get() { return 1; } };
        template <class T> __global__ void k(T *p) { *p = Cell().get(); }
        std::tuple<std::vector<int>, int> run(at::Tensor x, std::vector<int> &v, float *p) {
            k<<<1, 1>>>(p);
            std::tuple<std::vector<int>, int> t = std::make_tuple(v, 1);
            std::tie(v, x) = t;
            return {std::get<0>(t), 1};
        }"""
    assert outcomes(text) == {"k<float>": "ok"}


@pytest.mark.parametrize(
    ("code", "hint"),
    [
        ("cg::cluster_group g;", "transpile does not know `cooperative_groups::cluster_group`"),
        ("cg::this_thread_block().split_in_two();", "transpile does not know `cooperative_groups::thread_block::"),
        ("cuFileDriverOpen();", "transpile does not know what `cufile.h` declares"),
        ("using namespace cg; this_cluster();", "if it is from `cooperative_groups`, transpile does not know it"),
        ("using namespace std; *p = gcd(1, 2);", "if it is from `std`, transpile does not know it"),
        ("*p = typo;", "if nvcc compiles it"),
    ],
)
def test_a_name_that_our_headers_lack_is_not_blamed_on_the_source(read, code, hint):
    names = ("cooperative_groups.h", "cuda/std/span", "cufile.h", "optional")
    text = "".join(f"#include <{name}>\n" for name in names) + "namespace cg = cooperative_groups;\n"
    (refusal,) = read(f"{text}__global__ void k(int *p) {{ {code} }}").refusals
    (diagnostic,) = refusal.diagnostics
    assert diagnostic.hint.startswith(hint)
    assert ("fp4" in diagnostic.hint) == ("fp4" in code)


@pytest.mark.parametrize("whole", ["pair<Part, int>", "tuple<int, Part>", "array<Part, 2>"])
def test_a_comparison_that_fails_stops_only_the_kernels_that_make_it(tmp_path, whole):
    text = f"""#include <array>
        #include <tuple>
        struct Part {{ int v; __device__ Part operator+(Part o) const {{ return {{v + o.v}}; }} }};
        bool host(std::{whole} a) {{ return a != a; }}
        __global__ void adds(Part *p) {{ p[0] = p[0] + p[1]; }}
        __global__ void compares(int *p) {{ std::{whole} a; *p = a != a; }}"""
    assert list(refusal_codes(write(tmp_path, text), "opencl")) == ["compares"]
