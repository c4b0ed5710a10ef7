"""The stand-in for Apple's compiler rejects what that is known to reject, for the right reason and at its line."""

import re

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write
from transpile.runtimes.base import BuildFailed
from transpile.runtimes.metal import compile_only

RELAXED = "memory_order_relaxed"


def shader(body="", before="", parameters=""):
    """`before` is on line 3, the parameters on line 4 and the body on line 5."""
    head = f"kernel void k(device float* d [[buffer(0)]], constant int* c [[buffer(1)]]{parameters}) {{"
    return f"#include <metal_stdlib>\nusing namespace metal;\n{before}\n{head}\n{body}\n}}\n"


IN_BODY = [
    ("double x = 0;", "no 'double'"),
    ("long long x = 0;", "no 'long long'"),
    ("d[0] = 1ll;", "no 'long long'"),
    ("float* p = d;", "must name an address space"),
    ("d[0] = *(float*)d;", "must name an address space"),
    ("(threadgroup float*)d;", "address space"),
    ("(device int*)c;", "address space"),
    ("constant float* p = d;", "cannot initialize|address space"),
    ("thread const float& r = d[0];", "address space"),
    ("c[0] = 1;", "read-only"),
    ("static int n = 0;", "static"),
    ("device float x;", "address space"),
    ("register int r = 0;", "no 'register'"),
    ("goto end; end:;", "no 'goto'"),
    ("end:;", "no labels"),
    ("new int;", "no 'new'"),
    ("throw 1;", "no exceptions"),
    ('asm("nop");', "no inline assembly"),
    ("int half = 1;", "cannot combine"),
    ("int kernel = 1;", "expected"),
    ("int vertex = 1;", "keyword"),
    ("float4 v; thread float* p = &v.x;", "address of property"),
    ("float4 v; thread float& r = v.x;", "binding reference"),
    ("float2 v; d[0] = v.z;", "no such component"),
    ("int4 i; float4 f = i;", "no viable conversion"),
    ("as_type<ushort>(1.0f);", "one size"),
    ("as_type<ulong>(d);", "deleted"),
    ("bfloat b = d[0];", "no viable conversion"),
    *((f"{name}(d[0]);", "undeclared") for name in ("erf", "sqrtf", "log1p", "printf")),
    *((f"{call};", "ambiguous") for call in ("round(1)", "max(1ul, 64)", "clamp(1.f, 0.h, 1.h)")),
    *(
        (f"atomic_fetch_add_explicit(({pointer})0, 1, {RELAXED});", "no matching function")
        for pointer in ("device int*", "device atomic_ulong*", "threadgroup atomic_float*")
    ),
    (f"atomic_fetch_max_explicit((device atomic_float*)d, 1.f, {RELAXED});", "no matching function"),
    (
        f"int e; atomic_compare_exchange_strong_explicit((device atomic_int*)d, &e, 1, {RELAXED}, {RELAXED});",
        "undeclared",
    ),
    ("atomic_load_explicit((device atomic_int*)d, memory_order_seq_cst);", "no matching function"),
    ("simd_shuffle(1ul, 0);", "no matching function"),
    ("simd_sum(true);", "no matching function"),
    ("uint m = simd_ballot(true);", "no viable conversion"),
    ("if constexpr (true) {}", "C\\+\\+17"),
    ("int a[c[0]];", "not a constant"),
]
AT_PROGRAM_SCOPE = [
    ("void f(float& x) {}", "must name an address space"),
    ("struct View { float* data; };", "must name an address space"),
    ("int g = 0;", "constant address space"),
    ("const int g = 0;", "constant address space"),
    ("constant int g;", "initializ"),
    ("constant float g = sqrt(2.f);", "global constructor"),
    ("void f() { threadgroup float s[4]; }", "non-kernel function"),
    ("struct A {}; struct B : A {};", "no derived classes"),
    ("struct A { virtual void f(); };", "no virtual"),
    ("void main() {}", "main"),
    ("kernel int other() { return 0; }", "void"),
    ("void quad() {}", "redefinition"),
    ("kernel void a() {} kernel void b() { a(); }", "cannot be called"),
]
AS_PARAMETERS = [
    ("int n", "by value"),
    ("device int* p [[buffer(31)]]", "from 0 to 30"),
    ("device int* p [[buffer(0)]]", "already"),
    ("threadgroup int* p [[buffer(2)]]", "device or constant"),
    ("uint3 a [[threadgroup_position_in_grid]], uint b [[thread_position_in_threadgroup]]", "all be scalars"),
    ("int i [[thread_position_in_grid]]", "not a type"),
    ("uint3 i [[thread_index_in_simdgroup]]", "not a type"),
    ("uint a [[thread_index_in_simdgroup]], ushort b [[threads_per_simdgroup]]", "all be 'uint'"),
    ("uint i [[thread_position]]", "not a known attribute"),
]
REJECTED = [
    *((shader(body), 5, reason) for body, reason in IN_BODY),
    *((shader(before=text), 3, reason) for text, reason in AT_PROGRAM_SCOPE),
    *((shader(parameters=f", {text}"), 4, reason) for text, reason in AS_PARAMETERS),
    (shader("f(d[0]);", "void f(thread float& x);"), 5, "no matching function"),
    (shader("max(1.f, 2.f);", "float max(float a, float b) { return a; }"), 5, "ambiguous"),
    (shader("((device S*)d)->f();", "struct S { float f() { return 1; } };"), 5, "thread address space"),
]


@pytest.mark.parametrize(("text", "line", "reason"), REJECTED, ids=[text.split("\n")[n - 1] for text, n, _ in REJECTED])
def test_rejects(text, line, reason):
    with pytest.raises(BuildFailed) as failure:
        compile_only(text)
    first = failure.value.diagnostics[0]
    assert (first.code, first.span.line) == ("E0730", line)
    assert re.search(reason, first.message)


def test_accepts_what_is_near_to_the_rejected():
    before = """
        #define TABLE constant float
        struct S { float a; device int* p; float f() const { return a; } };
        constant S one = {1.0, nullptr};
        TABLE table[2] = {1., 2e0};
        constant uint3 size [[maybe_unused]] = uint3(1u, 2u, 3u);
        float first(constant float* p) { return p[0]; }
        float first(threadgroup float* p) { return p[1]; }
        float sum(thread const float& a, thread const S& s) { return a + s.a; }
        #if 0
        double never;
        #endif
    """
    body = """
        threadgroup float local[4];  // "double" and goto
        S copy = one;
        float4 v = c[0] ? *(device float4*)d : float4(float2(1), copy.f(), 2.5h);
        v.zw = v.xy;
        S chosen = c[1] ? copy : S{2, nullptr};
        auto p = d;
        p[1] = sum(v.x + 1, S{1, nullptr}) + sum(v.y, copy);
        packed_float3 tight = v.xyz;
        p[0] = first(table) + first(local) + dot(float3(tight), v.rgb) + float(bfloat(v.x)) + precise::min(1, 2);
        static_assert(sizeof(float3) == 16 && sizeof(packed_float3) == 12 && alignof(long4) == 32, "");
    """
    (signature,) = compile_only(shader(body, before, ", threadgroup int* extra")).signatures.values()
    assert [(each.attribute, each.index) for each in signature.inputs] == [
        ("buffer", 0),
        ("buffer", 1),
        ("threadgroup", 0),
    ]
    assert signature.threadgroup_bytes == 16


def test_choices_between_spaces_and_volatile_vectors_are_accepted(tmp_path):
    choices = "h[0] = n ? h[1] : b; v[0] = n ? v[1] : w; " * 30
    text = f"""#include <cuda_bf16.h>
    __global__ void k(nv_bfloat16* h, float4* v, int n) {{ nv_bfloat16 b = 1; float4 w = {{}}; {choices}
    volatile float4 kept = v[0]; kept.y = 2; kept.y += ((volatile float4*)v)->x + 1; v[1].x = kept.y; }}"""
    module = transpile.load(write(tmp_path, text), to="metal", device="emulator")
    halves, floats, _ = run_kernel(module, "k", 1, 1, [np.zeros(2, np.uint16), np.zeros(8, np.float32), 0])
    assert (halves[0], floats[4]) == (0x3F80, 3)


def test_only_metals_classes_make_a_call_look_in_its_namespace():
    head = "#include <metal_stdlib>\nkernel void k(device float2* v, device metal::atomic_int* a) {\n"
    compile_only(head + "atomic_load_explicit(a, metal::memory_order_relaxed); }")
    for call in ("dot(v[0], v[1])", "length(packed_float3(1))", "lane(v[0], 0)"):
        with pytest.raises(BuildFailed, match="undeclared"):
            compile_only(f"{head}{call}; }}")


def test_a_port_may_have_its_own_functions_by_metals_names(tmp_path):
    names = ("dot", "normalize", "length", "reflect", "clamp", "fabs", "min", "mix", "simd_sum", "all", "lane")
    functions = (f"__device__ float {name}(float2 a, float2 b) {{ return a.x - b.y; }}" for name in names)
    total = " + ".join(f"{name}(v[0], v[1])" for name in names)
    text = "\n".join((*functions, f"__global__ void k(float2* v) {{ v->x = {total}; }}"))
    module = transpile.load(write(tmp_path, text), to="metal", device="emulator")
    (got,) = run_kernel(module, "k", 1, 1, [np.float32([7, 0, 0, 4])])
    assert got[0] == 3 * len(names)
