"""Which instances of a kernel are found, and how they are described."""

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write
from transpile.frontends.cuda.index import kernel_index

FILL = "template <class T, int N> __global__ void fill(T *out) { *out = N; }\n"


def names(source):
    assert not source.refusals
    return {kernel.name for kernel in source.kernels}


def test_instances_come_from_launches_instantiations_and_requests(read):
    text = """
        template __global__ void fill<char, 1>(char *);
        #define INSTANTIATE(T) template __global__ void fill<T, 2>(T *);
        INSTANTIATE(short)
        template <> __global__ void fill<bool, 3>(bool *out) {}
        template <int N> void run(long *p) { fill<long, 2 * N><<<1, 1>>>(p); }
        typedef unsigned word;
        int main() { run<2>(0); fill<word, 5><<<1, 1>>>(0); }
    """
    assert names(read(FILL + text, instantiate=(" fill < float,6 > ",))) == {
        "fill<char, 1>",
        "fill<short, 2>",
        "fill<bool, 3>",
        "fill<long, 4>",
        "fill<unsigned int, 5>",
        "fill<float, 6>",
    }


def test_launches_are_found_among_host_errors(read):
    text = """
        #include <vector>
        template <class T> __global__ void clear(T *out) { *out = 0; }
        #define LAUNCH(T, n) fill<T, n><<<grid, 32>>>(v.data())
        template <int N> void run(std::vector<int> &v) { std::string label; fill<int, N><<<1, 1>>>(v.data()); }
        template <class T> void start(T *p, Stream s) { fill<T, 4><<<1, 1, 0, s>>>(p); }
        template void start<char>(char *, Stream);
        template <class T> struct Runner { void go(); };
        template <class T> void Runner<T>::go() { std::vector<T> v; fill<T, 5><<<1, 1>>>(v.data()); }
        template struct Runner<short>;
        int main() {
            std::vector<int> v;
            constexpr int one = 1;
            double *p;
            fill<int, one><<<1, 1>>>(v.data());
            LAUNCH(float, 2);
            run<3>(v);
            clear<<<v.size(), 1>>>(p);
        }
    """
    expected = {"fill<int, 1>", "fill<float, 2>", "fill<int, 3>", "fill<char, 4>", "fill<short, 5>", "clear<double>"}
    assert names(read(FILL + text)) == expected


def test_pytorchs_dispatch_gives_each_of_its_types(read):
    text = """
        #include <torch/extension.h>
        std::vector<torch::Tensor> forward(const at::Tensor &x, torch::Tensor y) {
            const int blocks = x.numel();
            AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "fill", ([&] {
                fill<scalar_t, 1><<<blocks, 32>>>(x.data_ptr<scalar_t>());
            }));
            return {x};
        }
    """
    assert names(read(FILL + text)) == {"fill<float, 1>", "fill<double, 1>", "fill<c10::Half, 1>"}


def test_launches_are_found_through_pasted_names_deduction_and_macros_with_errors(read):
    text = """
        #include <torch/extension.h>
        template <int N, class T> __global__ void scale(T *out, T factor, int count) { *out *= N; }
        #define PASTED(end) fi##end<int, 1><<<1, 1>>>(x.data_ptr<int>())
        #define TIMED(n) auto start = std::chrono::now(); fill<T, n><<<1, 1>>>(p)
        template <class T> void timed(T *p) { TIMED(2); }
        template <class T> void start(cudaStream_t stream, const T *p, int n) { fill<T, 3><<<1, 1>>>(0); }
        void run(torch::Tensor x, char *text) {
            PASTED(ll);
            timed(text);
            auto part = x.select(0, 1);
            start(at::cuda::getCurrentCUDAStream(), part.data_ptr<long>() + x.size(0), x.size(1));
            scale<4><<<x.numel(), 1>>>(reinterpret_cast<short *>(x.data_ptr<char>()), x.item(), 1);
            scale<5><<<x.numel(), 1>>>(text, 'a', 1);
        }
    """
    expected = {"fill<int, 1>", "fill<char, 2>", "fill<long, 3>", "scale<4, short>", "scale<5, char>"}
    assert names(read(FILL + text)) == expected


def test_launches_are_found_through_thrusts_vectors_and_in_calls_whose_value_is_used(read):
    text = """
        #include <thrust/device_vector.h>
        template <class T> __global__ void clear(T *out, int count) { *out = 0; }
        template <class T> float largest(T *p, int n) { return fill<T, 1><<<grid, 1>>>(p), 0; }
        template <class T> void report() { float most; Missing v; most = largest<T>(v.get(), v.size()); }
        int main() {
            thrust::device_vector<short> a(8, 1);
            thrust::device_vector<long> b;
            clear<<<1, 1>>>(a.data().get(), a.size());
            clear<<<1, 1>>>(thrust::raw_pointer_cast(&b[0]), 1);
            report<char>();
        }
    """
    assert names(read(FILL + text)) == {"clear<short>", "clear<long>", "fill<char, 1>"}


def test_launches_are_found_in_a_template_that_is_declared_first_and_takes_a_string(read):
    text = """
        #include <string>
        #include <vector>
        template <class T> void run(std::string title);
        int main() { run<int>("whole numbers"); }
        template <class T> void run(std::string title) { std::vector<T> v(8); fill<T, 1><<<1, 1>>>(v.data()); }
    """
    assert names(read(FILL + text)) == {"fill<int, 1>"}


def test_default_arguments_give_an_instance_to_a_template_that_has_none(read):
    text = "template <class T = float, int N = 4> __global__ void k(T *) {}"
    assert names(read(text)) == {"k<float, 4>"}
    assert names(read(text, instantiate=("k<int, 2>",))) == {"k<int, 2>"}


def test_names_are_readable(read):
    text = """
        namespace outer { namespace {
        enum class Mode { fast, exact };
        template <class T> struct Box {};
        template <Mode M, unsigned N, bool B, class... T> __global__ void k() {}
        void run() { k<Mode::exact, 8, true><<<1, 1>>>(); k<Mode::fast, 8, false, Box<int>, char><<<1, 1>>>(); }
        } }
        __global__ void twin(int *) {}
        __global__ void twin(float *, int) {}
    """
    assert names(read(text)) == {
        "outer::k<outer::Mode::exact, 8, true>",
        "outer::k<outer::Mode::fast, 8, false, outer::Box<int>, char>",
        "twin(int *)",
        "twin(float *, int)",
    }


def test_a_requested_instance_keeps_the_name_that_was_typed(read):
    text = "namespace n { template <class T, int N = 4> __global__ void k(T *) {} }\ntypedef float real;"
    (kernel,) = read(text, instantiate=("k<real>",)).kernels
    assert (kernel.name, kernel.entry) == ("k<real>", "n::k<float, 4>")


def test_a_template_with_no_instance_shows_the_flag(read):
    (error,) = read(FILL).refusals[0].diagnostics
    assert error.code == "E0112"
    assert "--instantiate 'fill<float, 128>'" in error.hint


def test_a_bad_instance_spares_the_others(outcomes):
    text = 'template <int N> __global__ void k() {\nstatic_assert(N > 1, "too small"); }'
    requests = ("k<1>", "k<2>", "k<float>")
    assert outcomes(text, instantiate=requests) == {"k<2>": "ok", "k<1>": ("E0110", 2), "k<float>": ("E0115", 1)}


def test_a_mistyped_request_gets_a_suggestion(read):
    (warning,) = read(FILL, instantiate=("fil<int, 1>",)).diagnostics
    assert (warning.code, warning.hint) == ("W0115", "did you mean `fill`?")


@pytest.mark.parametrize("request_", ["fill<int, 1", "fill<int, 1>; int x", "fill<int,\n#define N\n1>", ""])
def test_a_request_is_one_name(read, request_):
    with pytest.raises(transpile.InputError, match="E0115"):
        read(FILL, instantiate=(request_,))


def test_an_instance_that_only_the_host_can_name_is_refused(outcomes):
    text = """template <class F> __global__ void apply(F f) { f(); }
        int main() { apply<<<1, 1>>>([] __device__() {}); }"""
    assert outcomes(text) == {"apply<lambda at line 2>": ("E0114", 1)}


def test_instances_are_limited(outcomes, monkeypatch):
    monkeypatch.setattr(kernel_index, "MAX_INSTANCES", 1)
    assert outcomes(FILL, instantiate=("fill<int, 1>", "fill<int, 2>")) == {"fill": ("E0104", 1)}


def test_launch_bounds_are_evaluated(read):
    text = """
        #define WARP 32
        constexpr __device__ int lanes() { return WARP; }
        __global__ void __launch_bounds__(4 * WARP, 2) plain() {}
        namespace n { template <int Warps> __global__ void __launch_bounds__(Warps * lanes(), 1) sized() {} }
    """
    kernels = read(text, instantiate=("sized<2>", "sized<8>")).kernels
    assert {kernel.name: kernel.max_threads for kernel in kernels} == {"plain": 128, "sized<2>": 64, "sized<8>": 256}


def test_parameters_and_variables_have_cudas_layout(read):
    text = """#include <cuda_fp16.h>
        enum Kind : short { a = 2, b = 7 };
        struct Base { char tag; };
        struct Node : Base { float3 at; __half weight; Kind kind; Node *next; double4 far; };
        namespace tables { __constant__ float taps[3][2]; }
        __device__ const int fixed = 3;
        __device__ int unused;
        __global__ void k(const Node *__restrict__ nodes, int counts[4], bool) {
            counts[0] = tables::taps[0][0] + fixed;
        }
    """
    source = read(text)
    nodes, counts, flag = source.kernels[0].parameters
    node = nodes.type.element
    assert (nodes.type.const, nodes.type.restrict, node.size, node.align) == (True, True, 64, 16)
    assert [(f.name, f.offset, f.type.kind, f.type.size) for f in node.fields] == [
        ("tag", 0, "int", 1),
        ("at", 4, "struct", 12),
        ("weight", 16, "float", 2),
        ("kind", 18, "int", 2),
        ("next", 24, "pointer", 8),
        ("far", 32, "struct", 32),
    ]
    assert node.fields[3].type.enumerators == (2, 7)
    assert (counts.type.kind, flag.name, flag.type.kind) == ("pointer", "argument2", "bool")
    (taps,) = source.original().variables
    assert (taps.name, taps.constant, taps.type.size) == ("tables::taps", True, 24)
    assert source.kernels[0].variables == ("tables::taps",)


VARIADIC = """
    template <class T> struct Wrapped { T v; };
    template <int... I> __global__ void values(int *out) { *out = (I + ... + 100); }
    template <class... A>
    __global__ void __launch_bounds__(32 * sizeof...(A)) types(int *a1, int, int argument1, A... a) {
        *a1 = (a - ...) * argument1;
    }
    template <class T, class... A> __global__ void after(T *out, A...) { *out = sizeof...(A); }
    void start(int *p) {
        values<<<1, 1>>>(p), values<1, -3><<<1, 1>>>(p);
        types<<<1, 1>>>(p, 0, 0, 1, short(2));
        after<<<1, 1>>>(p), after<<<1, 1>>>(p, p, Wrapped<Wrapped<int>>{});
    }
"""


def test_variadic_kernels_and_their_parameters_have_names_of_their_own(read):
    kernels = {kernel.name: kernel for kernel in read(VARIADIC).kernels}
    assert {name: [parameter.name for parameter in kernel.parameters] for name, kernel in kernels.items()} == {
        "values<>": ["out"],
        "values<1, -3>": ["out"],
        "types<int, short>": ["a1", "argument1_", "argument1", "a0", "a1_"],
        "after<int>": ["out"],
        "after<int, int *, Wrapped<Wrapped<int>>>": ["out", "argument1", "argument2"],
    }
    assert kernels["types<int, short>"].max_threads == 64


@pytest.mark.parametrize("target", ["cuda", "opencl", "hip", "metal"])
def test_variadic_kernels_run(tmp_path, target):
    module = transpile.load(write(tmp_path, VARIADIC), to=target, device="emulator")
    out = np.zeros(1, np.int32)
    assert run_kernel(module, "values<1, -3>", 1, 1, [out])[0] == 98
    assert run_kernel(module, "types<int, short>", 1, 1, [out, *np.int32([0, 10, 7]), np.int16(2)])[0] == 50


@pytest.mark.parametrize("target", ["cuda", "opencl", "hip"])
def test_deduction_guides_choose_the_instance_of_a_class(tmp_path, target):
    text = """
        template <class T> struct Box { T v; };
        template <class T> __host__ __device__ Box(T) -> Box<T>;
        template <class T> Box(T *) -> Box<const void *>;
        __host__ __device__ Box(char) -> Box<int>;
        __global__ void k(int *out) {
            Box a{short(3)};
            Box b{'a'};
            Box c{out};
            *out = 100 * sizeof(a) + 10 * sizeof(b) + std::is_same_v<decltype(c.v), const void *>;
        }
    """
    module = transpile.load(write(tmp_path, text), to=target, device="emulator")
    assert run_kernel(module, "k", 1, 1, [np.zeros(1, np.int32)])[0] == 241


def test_a_template_that_nothing_launches_is_made_like_its_neighbours(outcomes):
    text = """template <class F> __global__ void forward(F *x) { *x += 1; }
    template <class F> __global__ void backward(F *x) { *x -= 1; }
    template <class F> __global__ void unused(F *x) { *x *= 2; }
    template <class F> __global__ void of_classes(F *x) { x->clear(); }
    template <class Index> __global__ void other(Index *x) { *x = 0; }
    void run(float *x, int *n) { forward<<<1, 1>>>(x), forward<<<1, 1>>>(n), backward<<<1, 1>>>(x); }"""
    ported = dict.fromkeys(("forward<float>", "forward<int>", "backward<float>", "unused<float>"), "ok")
    assert outcomes(text) == ported | {"of_classes": ("E0112", 4), "other": ("E0112", 5)}
