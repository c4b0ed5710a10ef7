"""A kernel may use the structs and constants inside a host's class, but nothing that depends on the class's fields."""

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write

CLASSES = """
#include <vector>
struct Table { std::vector<int> rows; };
class Model { public: virtual void train(Table&) = 0; };
class Net : public Model {
public:
    static constexpr int WIDTH = 3;
    enum Mode { ADD = 5, SCALE };
    typedef float Real;
    struct Cache { std::vector<float> values; };
    struct Settings { Real weights[WIDTH]; } settings;
    struct Bias { int amount = 7; __device__ int twice() const { return 2 * amount; } };
    static __device__ int offset() { return 100; }
    __device__ int depth() const { return layers; }
    void train(Table&) override;
private:
    std::vector<Real> history;
    int layers;
};
struct Plugin : Model { struct Step { int size; }; void train(Table&); };
struct Wide { typedef double Real; std::vector<int> rows; };
typedef float Real;
struct Heir : Wide { struct Inner { Real value; }; };
"""


@pytest.mark.parametrize("target", ["cuda", "opencl", "hip", "metal"])
def test_nested_names_run(tmp_path, target):
    kernel = """__global__ void k(const Net::Settings* settings, Net::Real* out) {
        Net::Bias bias;
        Plugin::Step step{1000};
        *out = settings->weights[Net::WIDTH - 1] * Net::SCALE + bias.twice() + Net::offset() + step.size;
    }"""
    module = transpile.load(write(tmp_path, CLASSES + kernel), to=target, device="emulator")
    settings = np.array([([0, 0, 0.5],)], [("weights", "f4", 3)])
    assert run_kernel(module, "k", 1, 1, [settings, np.zeros(1, np.float32)])[1][0] == 3 + 14 + 100 + 1000


@pytest.mark.parametrize(
    "value",
    [
        "sizeof(Net)",
        "sizeof(Net::Cache)",
        "sizeof(Net::settings)",
        "((Net*)out)->depth()",
        "Net::WIDTH + sizeof(Net)",
        "sizeof(Heir::Inner)",
        "sizeof(std::vector<int>)",
        "sizeof(Table[2])",
    ],
)
def test_what_needs_the_fields_is_refused(outcomes, value):
    assert outcomes(f"{CLASSES}__global__ void k(int* out) {{ *out = {value}; }}")["k"][0] == "E0130"


@pytest.mark.parametrize(
    "text",
    [
        "struct Host { std::vector<int> rows; std::string name; typedef decltype(name) Part; };",
        "typedef int size_type; struct Host : Model, std::vector<int> { struct Part { size_type size; }; };",
    ],
)
def test_a_part_that_depends_on_the_hosts_library_is_refused(outcomes, text):
    kernel = "__global__ void k(int* out) { *out = sizeof(Host::Part); }"
    assert outcomes(f"#include <string>{CLASSES}{text}\n{kernel}")["k"][0] == "E0130"


def test_a_part_may_have_a_field_named_as_the_hosts_is(outcomes):
    text = "struct Host { std::vector<int> rows; struct View { int* rows; }; };"
    assert outcomes(f"{CLASSES}{text}\n__global__ void k(Host::View v) {{ *v.rows = 1; }}") == {"k": "ok"}


def test_a_size_that_nvcc_takes_from_the_host_is_its_or_is_refused(outcomes):
    text = """#include <array>
        template <class T> struct Pair { T both[2]; };
        __global__ void real() { static_assert(sizeof(Pair<long double>) == 32 && 1.0L / 3 != 1.0 / 3); }
        __global__ void used(double *o) { long double wide = *o; *o = wide; }
        __global__ void empty(int *o) { std::array<int, 0> none; *o = sizeof none; }
        __global__ void widest() { static_assert(sizeof(max_align_t) == 32 && alignof(max_align_t) == 16); }"""
    assert outcomes(text) == {"real": "ok", "used": ("E0202", 4), "empty": ("E0130", 5), "widest": "ok"}
