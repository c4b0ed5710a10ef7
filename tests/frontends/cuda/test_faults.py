"""Which errors and missing headers stop which kernels."""

import pytest

GOOD = "\n__global__ void good(int *out) { *out = 1; }\n"


def test_errors_in_host_code_stop_nothing(outcomes):
    text = """
        #include <vector>
        #include <cublas_v2.h>
        #include "nowhere.h"
        using namespace std::chrono;
        std::vector<int> size;
        struct Timer { Clock start; };
        struct Grid {
            int n;
            Grid(std::vector<int> v) : n(v.size()) {}
            void show(std::ostream &out) { out << n; }
            friend std::ostream &operator<<(std::ostream &out, Grid grid) { return out; }
            __device__ int size() const { return n; }
        };
        TEST(grid, works) { EXPECT(1); }
        __global__ void measure(Grid grid, int *out) { int size = grid.size(); *out = size; }
        int main() { Unknown x; x.run(); }
    """
    assert outcomes(text) == {"measure": "ok"}


@pytest.mark.parametrize(
    ("declaration", "use"),
    [
        ("typedef Missing real;", "real x = 1.5; *out = x;"),
        ("struct Pair { Missing a; int b; };", "*out = sizeof(Pair);"),
        ("const int N = MISSING;", "*out = N;"),
        ("enum { FIRST = MISSING, SECOND };", "*out = SECOND;"),
        ("__device__ int f() { missing(); return 1; }\n#define F f()", "*out = F;"),
        ("__device__ int f_1() { missing(); return 1; }\n#define F(n) f_##n()", "*out = F(1);"),
        ("struct Guard { __device__ ~Guard() { missing(); } };", "Guard guard;"),
        ("struct S { __device__ int f(); }; __device__ int S::f() { return missing; }", "*out = S().f();"),
        ("struct R { __device__ int *begin() { return missing; } __device__ int *end(); };", "for (int x : R()) {}"),
        ("__device__ int2 operator+(int2 a, int2 b) { missing(); return a; }", "int2 a = {}; *out = (a + a).x;"),
        ("__device__ int f(Missing) { return 1; } __device__ int f(long) { return 2; }", "*out = f(1.0f);"),
        ("template <class T> __device__ int f(T t) { return t.missing; }", "*out = f(1);"),
        ("template <class T> struct B { T v; }; template <> struct B<int> { Missing v; };", "*out = sizeof(B<int>);"),
        ("__device__ int f(int x = MISSING) { return x; }", "*out = f();"),
        ("__constant__ Missing table[4];", "*out = table[0];"),
        ("struct Base { Missing m; }; struct Derived : Base { int x; };", "*out = sizeof(Derived);"),
    ],
)
def test_an_error_stops_the_kernels_that_reach_it_and_no_other(read, declaration, use):
    source = read(f"{declaration}\n__global__ void bad(int *out) {{ {use} }}{GOOD}")
    assert [kernel.name for kernel in source.kernels] == ["good"]
    (refusal,) = source.refusals
    assert ("E0110", 1) in [(error.code, error.span.line) for error in refusal.diagnostics]


def test_a_local_name_or_an_unused_namesake_brings_no_error_along(outcomes):
    text = """
        typedef struct { Missing m; } data;
        namespace slow { __device__ int load(int x) { return missing; } }
        namespace fast { __device__ int load(int x) { return x; } }
        struct S { __device__ int used() { return 1; } __device__ int unused() { return missing; } };
        __global__ void k(int *data) { *data = fast::load(S().used()); }
    """
    assert outcomes(text) == {"k": "ok"}


def test_every_kernel_is_accounted_for_however_broken(outcomes):
    text = """
        __global__ void typed(Missing *p) {}
        __global__ MISSING void decorated(int *p) {}
        template <Missing N> __global__ void templated(int *p) {}
        __global__ void unfinished(int *p) { *p = (1; }
        __global__ void declared(int *p);
    """
    found = outcomes(text + GOOD)
    assert found.pop("good") == "ok"
    assert found == {
        "typed": ("E0110", 2),
        "decorated": ("E0110", 3),
        "templated": ("E0110", 4),
        "unfinished": ("E0110", 5),
    }


def test_a_function_that_clang_skips_after_an_error_is_not_lost_quietly(outcomes):
    text = """__device__ int f(long) { return 1; }
        using Bad = std::missing<int> { }
        __device__ int f(int) { return 2; }
        __global__ void skipped() {};
        __global__ void k(int *out) { *out = f(1); }"""
    assert outcomes(text + GOOD) == {"good": "ok", "k": ("E0110", 3), "skipped": ("E0110", 4)}


@pytest.mark.parametrize(
    "damage",
    [
        "#error give the size",
        'static_assert(sizeof(int) == 2, "");',
        "__global__ void cut(int *p) { if (*p) *p = 1; } *p = 2; }",
        "namespace open {",
        "/* unfinished",
        "#if 1",
    ],
)
def test_what_no_compiler_would_pass_stops_every_kernel(read, damage):
    source = read(GOOD + damage)
    assert not source.kernels
    assert source.refusals[0].diagnostics[0].code == "E0110"


@pytest.mark.parametrize(
    ("conditional", "use"),
    [
        ("#ifdef WIDE\ntypedef double real;\n#else\ntypedef float real;\n#endif", "*out = sizeof(real);"),
        ("#ifndef TILE\n#define TILE 16\n#endif", "*out = TILE;"),
        ("#if defined(WIDE)\n#define short long\n#endif", "*out = sizeof(short);"),
        ("#define ORDER LEVEL\n#if ORDER > 1\nconst int n = 2;\n#else\nconst int n = 1;\n#endif", "*out = n;"),
        ("struct S {\nint a;\n#if EXTRA\nint b;\n#endif\n};", "*out = sizeof(S);"),
        ("#if FAST\n__device__ int f(int) { return 1; }\n#endif\n__device__ int f(long) { return 2; }", "*out = f(1);"),
        ("", "\n#ifdef __TWICE__\n*out *= 2;\n#endif\n"),
        ('#ifndef WIDE\n#include "narrow.h"\n#endif', "*out = BITS;"),
    ],
)
def test_a_conditional_that_a_missing_header_may_decide_is_refused(read, conditional, use):
    text = f"{conditional}\n__global__ void bad(int *out) {{ {use} }}{GOOD}"
    files = {"narrow.h": "#define BITS 32\n"}
    source = read('#include "config.h"\n' + text, files)
    assert [kernel.name for kernel in source.kernels] == ["good"]
    (error,) = source.refusals[0].diagnostics
    assert error.code == "E0111"
    assert "config.h" in error.message
    assert not read("#include <unistd.h>\n" + text + '#include "config.h"\n', files).refusals


@pytest.mark.parametrize("header", ["cuda_utils.h", "cuda/common.h", "cudaConfig.h", "io.h"])
def test_a_header_is_the_projects_however_official_it_sounds(outcomes, header):
    text = f"#include <{header}>\n#ifndef N\n#define N 1\n#endif\n__global__ void k(int *out) {{ *out = N; }}"
    assert outcomes(text) == {"k": ("E0111", 2)}


def test_a_failed_template_of_ours_stops_each_kernel_that_uses_it(read):
    text = """#include <array>
        #include <cooperative_groups.h>
        __global__ void a() { std::array<void, 2> x; }
        __global__ void b() { std::array<void, 2> x; }
        __global__ void c() { cooperative_groups::tiled_partition<48>(cooperative_groups::this_thread_block()).sync(); }
        __global__ void d() { cooperative_groups::tiled_partition<48>(cooperative_groups::this_thread_block()).sync(); }
        __global__ void e() { cooperative_groups::tiled_partition<8>(cooperative_groups::this_thread_block()).sync(); }
    """
    assert [kernel.name for kernel in read(text).kernels] == ["e"]


def test_guards_and_known_macros_are_not_doubted(outcomes):
    text = """
        #include "config.h"
        #include "guarded.h"
        #include "guarded.h"
        #if __CUDA_ARCH__ >= 600 && !defined(_WIN32) && GIVEN && defined(INT_MAX)
        __global__ void k(int *out) { *out = one(); }
        #endif
    """
    guarded = "// A header\n#ifndef GUARDED_H\n#define GUARDED_H\n__device__ int one() { return 1; }\n#endif\n"
    assert outcomes(text, {"guarded.h": guarded}, defines=("GIVEN",)) == {"k": "ok"}


def test_a_kernel_in_a_branch_not_taken_is_mentioned(read, outcomes):
    text = "#ifdef EXTRA\n__global__ void extra() {}\n#endif\n"
    assert [(note.code, note.span.line) for note in read(text).diagnostics] == [("N0142", 2)]
    assert outcomes('#include "config.h"\n' + text) == {"extra": ("E0111", 2)}


def test_an_unknown_macro_is_traced_to_its_switch(read):
    source = read("#ifdef GPU\n#define BLOCK 64\n#endif\n__global__ void k(int *out) { *out = BLOCK; }")
    assert "-DGPU" in source.refusals[0].diagnostics[0].hint


def test_a_mistyped_qualifier_is_pointed_at(read):
    assert [(note.code, note.span.line) for note in read("\n__globl__ void k() {}").diagnostics] == [("W0116", 2)]
    assert not read("void f(size_t *n) { cudaMemGetInfo(n, n); }").diagnostics


def test_unsupported_features_are_refused_by_name(outcomes):
    text = """#include <curand_kernel.h>
        texture<float, 1> table;
        __global__ void reference(float *out) { *out = tex1Dfetch(table, 0); }
        __global__ void object(float *out, cudaTextureObject_t t) { *out = tex2D<float>(t, 0, 0); }
        __global__ void write(cudaSurfaceObject_t s) { surf2Dwrite(1.0f, s, 0, 0); }
        __global__ void draw(float *out, curandStateMtgp32 *state) { *out = curand_uniform(state); }
        __global__ void sum(float *out) { typedef cub::BlockMystery<32, 4> R; }
        __global__ void order(float *out) { thrust::mystery(thrust::seq, out, out + 4); }
        __global__ void multiply() { cutlass::Array<int, 2> a; }
        __global__ void parent(float *out) { order<<<1, 1>>>(out); }
        __global__ void wait() { __shared__ cuda::mystery<cuda::thread_scope_block> b; }
        __global__ void compare(int *out, int texture, int surface) { *out = texture < surface; }
    """
    assert outcomes(text) == {
        "compare": "ok",
        "reference": "ok",
        "object": "ok",
        "write": "ok",
        "draw": ("E0122", 6),
        "sum": ("E0123", 7),
        "order": ("E0124", 8),
        "multiply": ("E0123", 9),
        "parent": ("E0126", 10),
        "wait": ("E0127", 11),
    }


def test_what_is_defined_in_no_file_is_refused(outcomes):
    text = """extern __device__ int f(int);
        extern __constant__ int table[4];
        __global__ void calls(int *out) { *out = f(1); }
        __global__ void reads(int *out) { *out = table[0]; }
    """
    assert outcomes(text + GOOD) == {"good": "ok", "calls": ("E0113", 1), "reads": ("E0113", 2)}


def test_rules_are_offered_for_an_undefined_function_and_not_for_a_variable(read):
    text = """__device__ int f(int);
        extern __device__ int v;
        __global__ void calls(int *out) { *out = f(1); }
        __global__ void reads(int *out) { *out = v; }
    """
    offered = {refusal.kernel: "--rules" in refusal.diagnostics[0].hint for refusal in read(text).refusals}
    assert offered == {"calls": True, "reads": False}


def test_a_feature_is_named_behind_a_macro(outcomes):
    text = """#include <curand_kernel.h>
    #define State curandStateMtgp32
    #define draw curand_mtgp32_single
    __global__ void k(State *state, float *out) { *out = draw(state); }"""
    assert outcomes(text)["k"][0] == "E0122"


def test_a_broken_overload_stops_only_the_instances_that_choose_it(outcomes):
    text = """__device__ float f(float x) { return x; }
        __device__ long double f(long double x) { return x * 2; }
        template <class T> __device__ T g(T x) { return f(x); }
        struct S {
            __device__ float m(float x) { return x; }
            __device__ float m(double x) { return unknown(x); }
        };
        template <class T> __global__ void plain(T *o) { *o = g(*o); }
        template <class T> __global__ void method(T *o) { *o = S().m(*o); }"""
    wanted = ("plain<float>", "plain<long double>", "method<float>", "method<double>")
    found = outcomes(text, instantiate=wanted)
    assert [found[name] for name in wanted] == ["ok", ("E0202", 2), "ok", ("E0110", 6)]


def test_an_error_in_a_helper_stops_only_the_instances_that_lead_to_it(outcomes):
    text = """template <class T> __device__ int low(T x) { return x & 1; }
        template <class T> __device__ int middle(T x) { return low(x); }
        template <class T> struct Hidden { T x; __device__ ~Hidden() { low(x); } };
        template <class T> __global__ void direct(T *o) { *o = low(*o); }
        template <class T> __global__ void indirect(T *o) { *o = middle(*o); }
        template <class T> __global__ void destroys(T *o) { Hidden<T> hidden{*o}; }"""
    wanted = ("direct<float>", "direct<int>", "indirect<float>", "indirect<int>", "destroys<float>")
    found = outcomes(text, instantiate=wanted)
    assert found.keys() == set(wanted)
    assert [name for name in wanted if found[name] == "ok"] == ["direct<int>", "indirect<int>"]


def test_a_type_that_lacks_a_setting_is_the_one_error(read):
    text = """#if PRECISION == 2
        typedef double Real;
        #endif
        __global__ void k(Real *out) { Real a, b; b = 1; *out = b; }"""
    ((error,),) = (refusal.diagnostics for refusal in read(text).refusals)
    assert "'Real'" in error.message and "-DPRECISION=..." in error.hint


def test_an_error_in_an_override_stops_the_kernels_that_may_call_it(outcomes):
    text = """struct Base { __device__ virtual int f() { return 1; } };
        struct Derived : Base { __device__ int f() override; };
        __device__ int Derived::f() { unknown(); return 2; }
        __global__ void k(int *o) { Derived d; Base &b = d; *o = b.f(); }"""
    assert outcomes(text) == {"k": ("E0110", 3)}
