"""No instance comes of clang's guesses after an error, and none is dropped without a word."""

import pytest

HALVE = "#include <mystery.h>\ntemplate <class T> __global__ void halve(T *x) { *x /= 2; }\n"
START = "template <class T> void start(T *x) { halve<T><<<1, 1>>>(x); }\n"
SOUND = "void sound(float *x) { halve<<<1, 1>>>(x); }\n"


@pytest.mark.parametrize(
    "host",
    [
        "typedef my::Half real; void run(real *x) { halve<<<1, 1>>>(x); }",
        "using real = Half; void run(real *x) { start(x); }",
        "#define REAL my::Half\ntypedef REAL real; typedef real same; void run(same *x) { halve<same><<<1, 1>>>(x); }",
        "void run(void *x) { using real = my::Half; auto p = (real *)x; start(p); }",
        "void run(Half *x) { halve<<<1, 1>>>(x); }",
        "void run() { halve<my::Half><<<1, 1>>>(0); }",
        "void run() { auto x = my::allocate(); halve<<<1, 1>>>(x); }",
        "my::Buffer buffer; void run() { start(buffer.get()); }",
        "template void start<my::Half>(my::Half *);",
        "template __global__ void halve<my::Half>(my::Half *);",
        "#define MAKE(T) template void start<T>(T *);\nMAKE(float) MAKE(my::Half)",
        "#define GO(T) halve<T><<<1, 1>>>(0);\n#define ALL GO(float) GO(my::Half)\nvoid run() { ALL }",
        "void run(int type) { MY_DISPATCH(type, [&] { halve<element_t><<<1, 1>>>(0); }); }",
        "template <class T> struct Op { void go() { start<T>(0); } };\ntemplate struct Op<my::Half>;",
    ],
)
def test_an_instance_of_an_unknown_type_is_refused(read, host):
    source = read(HALVE + START + SOUND + host)
    assert [kernel.name for kernel in source.kernels] == ["halve<float>"]
    (refusal,) = source.refusals
    (reason,) = refusal.diagnostics
    assert (reason.code, reason.span.line >= 5, "mystery.h" in reason.hint) == ("E0131", True, True)


@pytest.mark.parametrize(
    "host",
    [
        "typedef my::Stream stream; void run(stream s, float *x) { halve<<<1, 1, 0, s>>>(x); }",
        "template <class T> void never_called(T *x) { my::Timer t; halve<<<1, 1>>>(x); }",
        "template <class T> void f(T *x) { my::log(); if constexpr (sizeof(T) > 4) start(x); }"
        "template void f(float *);",
        "void run(float *x) { CHECK(my::configure(halve<float>, 1)); my::Plan plan; plan.start(x); }",
        "#define GO(T, s) halve<T><<<1, 1, 0, s>>>(0)\nvoid run() { GO(float, my::stream); }",
        "template <class T> T *make(int);\n"
        "void run(my::Stream s) { halve<<<1, 1>>>(make<float>(2)); halve<float><<<1, 1, 0, s>>>(s.x); }",
    ],
)
def test_an_error_that_decides_no_instance_is_tolerated(outcomes, host):
    assert outcomes(HALVE + START + SOUND + host) == {"halve<float>": "ok"}


@pytest.mark.parametrize(
    "host",
    [
        "enum { SIZE = MY_SIZE, TWICE = 2 * SIZE }; void run() { fill<TWICE><<<1, 1>>>(0); }",
        "void run() { enum { SIZE = MY_SIZE }; constexpr int twice = 2 * SIZE; go<twice>(); }",
        "typedef my::Half real; void run() { fill<16 / sizeof(real)><<<1, 1>>>(0); }",
        "typedef my::Half real; void run(real *x) { by_width(x); }",
        "struct Item { my::Half h; }; void run() { go<sizeof(Item)>(); }",
        "constexpr int SIZE = my::size; template __global__ void fill<SIZE>(int *);",
    ],
)
def test_an_instance_of_an_unknown_value_is_refused(outcomes, host):
    text = """#include <mystery.h>
        template <int N> __global__ void fill(int *x) { *x = N; }
        template <int N> void go() { fill<N><<<1, 1>>>(0); }
        template <class T> void by_width(T *) { go<16 / sizeof(T)>(); }
        void sound() { int count = my::count(); const int size = 7; fill<size><<<count, 1>>>(0); }
    """
    assert outcomes(text + host) == {"fill<7>": "ok", "fill<?>": ("E0131", 6)}


def test_errors_in_a_host_template_lose_none_of_its_launches(outcomes):
    text = """template <class Real> struct Estimator { Real operator()(int n); };
        template <class Real> Real Estimator<Real>::operator()(int n) {
            my_status_t status = MY_SUCCESS;
            struct my_attributes attributes;
            Real *data = my_allocate<Real>(n), total = my::zero();
            typedef Real Same;
            for (int round = 0; round < attributes.rounds; ++round)
                if (status != MY_SUCCESS) throw my::Error(status); else halve<Same><<<attributes.blocks, 1>>>(data);
            switch (my::mode()) { case 1: { short *narrow = 0; start(narrow); break; } }
            return total;
        }
        template struct Estimator<double>;"""
    assert outcomes(HALVE + START + text) == {"halve<double>": "ok", "halve<short>": "ok"}


def test_an_instance_that_an_unknown_function_launches_is_found(outcomes):
    text = HALVE + "void run() { my::launch(halve<double>, 1); MY_LAUNCH((halve<short>), 1, 1); }"
    assert outcomes(text) == {"halve<double>": "ok", "halve<short>": "ok"}


def test_a_kernel_behind_an_unknown_macro_is_refused_by_its_name(outcomes):
    text = """#include <mystery.h>
        MY_KERNEL void marked(int *x) { x[threadIdx.x] = 1; }
        __global__ void MY_BOUNDS(256) bounded(int *x) {}
        MY_EXPORT void host(int *x) { *x = 1; }"""
    assert outcomes(text) == {"marked": ("E0110", 2), "bounded": ("E0110", 3)}


def test_a_variable_of_an_unknown_type_stops_its_users(outcomes):
    text = "table<float, 1, Unknown> t;\n__global__ void k(float *o) { *o = fetch(t, 0); }\n__global__ void other() {}"
    assert outcomes(text) == {"k": ("E0110", 1), "other": "ok"}


def test_an_int_instance_stays_beside_an_unknown_one(outcomes):
    text = HALVE + "typedef my::Half real; void run(real *x, int *n) { halve<<<1, 1>>>(x); halve<<<1, 1>>>(n); }"
    assert outcomes(text) == {"halve<int>": "ok", "halve<real>": ("E0131", 3)}
    assert outcomes(text, instantiate=("halve<short>",)) == {"halve<int>": "ok", "halve<short>": "ok"}


def test_a_type_that_a_missing_header_may_choose_is_in_doubt(outcomes):
    choice = "#ifdef WIDE\ntypedef double real;\n#else\ntypedef float real;\n#endif\n"
    text = HALVE + choice + "void run(real *x) { halve<<<1, 1>>>(x); }"
    assert outcomes(text) == {"halve<float>": "ok", "halve<?>": ("E0111", 3)}
    assert outcomes(text, undefines=("WIDE",)) == {"halve<float>": "ok"}


def test_pytorchs_halves_are_instances(outcomes):
    text = HALVE.replace("mystery.h", "ATen/ATen.h") + START
    text += "typedef at::Half real; void run(real *x) { start(x); }\ntemplate void start<at::BFloat16>(at::BFloat16 *);"
    assert outcomes(text) == {"halve<c10::Half>": "ok", "halve<c10::BFloat16>": "ok"}


@pytest.mark.parametrize("launch", ["<< <1, 32 >> >", "< < <1, (8 >> 1)> > >", "<<<1, 32>>\n>", " << <\n1, 32 >>>"])
def test_a_launch_may_have_spaces_in_its_chevrons(outcomes, launch):
    text = f"template <int C> __global__ void fill(int *x) {{ *x = C; }}\nvoid run(int *x) {{ fill<3>{launch}(x); }}"
    assert outcomes(text) == {"fill<3>": "ok"}


def test_the_header_that_would_hold_the_kernels_is_named(read):
    (error,) = read('#include "cuda/k.cuh"\nvoid run(float *x) { twice<float><<<1, 32>>>(x); }').diagnostics
    assert (error.code, error.span.line, "`cuda/k.cuh`" in error.message) == ("E0133", 1, True)


def test_one_cause_gives_one_message(read):
    text = """#include <cub/cub.cuh>
        template <int N> struct Traits { using Rank = cub::BlockMystery<N, 4>; };
        template <class T> __global__ void k(int *x) { __shared__ typename T::Rank::TempStorage s; *x = 1; }
        void run(int *x) { k<Traits<32>><<<1, 32>>>(x); k<Traits<64>><<<1, 64>>>(x); }"""
    reasons = {reason for refusal in read(text).refusals for reason in refusal.diagnostics}
    assert sorted((reason.code, reason.span.line) for reason in reasons) == [("E0123", 2)]


def test_instances_behind_a_launcher_with_errors_and_a_macro_that_instantiates(outcomes):
    text = """#include <mystery.h>
    template <int N> __global__ void fill(int *x) { *x = N; }
    template <int N> __global__ void finish(int *x) { *x += N; }
    template <class Kernel, class... Args> void launch(Kernel kernel, Args &&...args) {
        my_config_t config = {};
        my::prepare(&config, kernel);
        kernel<<<1, 1>>>(args...);
    }
    template <int, int N, int> void both(int *x) { launch(fill<N>, x); launch(finish<N>, x); }
    template <int N> void run(int *x) { both<0, N, 0>(x); both<0, N + 1, 0>(x); }
    #define MAKE(N) template void run<N>(int *x)
    MAKE(2); MAKE(4);"""
    assert outcomes(text) == {f"{name}<{n}>": "ok" for name in ("fill", "finish") for n in range(2, 6)}
