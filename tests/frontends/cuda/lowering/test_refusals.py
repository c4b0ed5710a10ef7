"""What has no port is refused at its line, with its own code, and the file's other kernels are still lowered."""

from functools import cache
from pathlib import Path

import pytest

from transpile.core.diagnostics import Refused
from transpile.frontends.cuda import compile_library
from transpile.options import Options
from transpile.pipeline import porting

# Each case is one line: what the kernel needs, and then its body.
CASES = {
    "member_pointer_of_another_class": (
        "E0201",
        "struct M { int a; }; struct N { int b; }; struct MN : N, M {};",
        "MN m{}; int MN::*p = &M::a; *out = m.*p;",
    ),
    "bytes_of_member_pointer": ("E0210", "struct O { int a; };", "int O::*p = &O::a; *out = *(int*)&p;"),
    "address_of_flexible_array": ("E0202", "struct F { int n, items[]; };", "*out = *(int*)&((F*)out)->items;"),
    "tail_call_that_sees_the_last": (
        "E0205",
        "__device__ int walk(int* p, int n) { int own = n; return n ? walk(&own, n - 1) : *p; }",
        "*out = walk(out, *out);",
    ),
    "recursion_that_changes_its_depth": (
        "E0205",
        "__device__ int down(int x, int n) { n -= x; return n > 0 ? 2 * down(x, n - 1) : x; }",
        "*out = down(*out, 3);",
    ),
    "recursion_too_wide": (
        "E0205",
        "__device__ int wide(int x, int n) { return n ? wide(x, n - 1) * wide(x + 1, n - 1) : x; }",
        "*out = wide(*out, 20);",
    ),
    "recursion_without_end": (
        "E0205",
        "__device__ int up(int x, int n) { return x > n ? 2 * up(x, n + 1) : x; }",
        "*out = up(*out, 0);",
    ),
    "table_of_strings_that_changes": ("E0212", '__device__ const char* names[] = {"a", "b"};', 'names[*out] = "c";'),
    "case_range": ("E0201", "", "switch (*out) { case 1 ... 4: *out = 0; }"),
    "unknown_builtin": ("E0201", "", "*out = __builtin_parity(*out);"),
    "unexposed_node": ("E0201", "", "*out = __builtin_choose_expr(1, *out, 2);"),
    "long_integer": ("E0202", "", "__int128 wide = *out; *out = wide >> 3;"),
    "wide_string": ("E0202", "", '*out = L"ab"[*out];'),
    "assembly": ("E0203", "", 'asm("mov.u32 %0, %%smid;" : "=r"(*out));'),
    "barrier_of_a_cluster": ("E0203", "", 'asm volatile("barrier.cluster.arrive;");'),
    "assembly_that_branches_out": ("E0203", "", 'asm("{ add.s32 %0, %0, 1; bra elsewhere; }" : "+r"(*out));'),
    "register_from_afar": ("E0203", "", 'asm(".reg .b32 t; mov.b32 t, 1;"); asm("mov.b32 %0, t;" : "=r"(*out));'),
    "assembly_that_copies": ("E0203", "", 'asm("" : "=r"(out[0]) : "0"(out[1]));'),
    "virtual_call_in_a_buffer": (
        "E0204",
        "struct V { __device__ virtual int f() { return 1; } };",
        "*out = reinterpret_cast<V*>(out)->f();",
    ),
    "virtual_base": ("E0204", "struct Top { int a; }; struct Side : virtual Top {};", "Side side; *out = side.a;"),
    "virtual_call_of_itself": (
        "E0205",
        "struct Link { Link* next; __device__ virtual int f() { return next ? next->f() + 1 : 0; } };",
        "Link link; link.next = nullptr; *out = link.f();",
    ),
    "recursion": ("E0205", "__device__ int down(int n) { return n ? down(n - 1) + 1 : 0; }", "*out = down(*out);"),
    "recursion_by_pointer": (
        "E0205",
        "__device__ int again(int (*f)(char)) { return f(1); } __device__ int loop(char) { return again(nullptr); }",
        "*out = again(loop);",
    ),
    "allocation": ("E0206", "", "int* p = new int(1); *out = *p;"),
    "allocation_of_a_pointer": ("E0206", "", "*out = !new (void*)(out);"),
    "placed_array": ("E0206", "", "new (out) size_t[2]();"),
    "placed_by_the_class": (
        "E0206",
        "struct A { __device__ static void* operator new(size_t, void* p) { return (int*)p + 1; } }; struct B : A {};",
        "new (out) B();",
    ),
    "heap": ("E0206", "", "*out = *(int*)malloc(4);"),
    "backward_goto": ("E0207", "", "for (;;) { top: if (out[1]) break; if (--*out) goto top; }"),
    "goto_into_block": ("E0207", "", "if (*out) goto inside; if (out[1]) { inside: *out = 1; }"),
    "case_in_loop": ("E0207", "", "switch (*out) { case 0: do { case 1: ++*out; } while (*out < 4); }"),
    "shared_padding": (
        "E0210",
        "struct P { long a; char b; __device__ P() {} }; struct Q : P { char c; };",
        "((Q*)out)->c = 1;",
    ),
    "host_function": ("E0211", "__device__ int (*chosen)(int);", "*out = chosen(1);"),
    "address_as_value": ("E0212", "__device__ int cell; __device__ int* where = &cell;", "*out = *where;"),
    "self_pointer": (
        "E0213",
        "struct S { int v, *p; __device__ S() : v(1), p(&v) {} }; __device__ S made() { return S(); }",
        "*out = *made().p;",
    ),
    "captured_destructor": (
        "E0213",
        "struct D { int* p; __device__ ~D() { ++*p; } };",
        "D d{out}; auto f = [d] { return *d.p; }; out[1] = f();",
    ),
    "extended_temporary": (
        "E0213",
        "struct E { int* p; __device__ ~E() { ++*p; } }; struct R { const E& e; };",
        "R r{E{out}}; out[1] = *r.e.p;",
    ),
    "constructor_template": (
        "E0214",
        "struct T { int v; __device__ T(int v) : v(v) {} template <class U> __device__ T(U) : v(0) {} };",
        "T list[] = {1.5f}; *out = list[0].v;",
    ),
    "hidden_initialiser": ("E0214", "", "switch (++*out; *out) { case 1: *out = 5; }"),
}


@cache
def lowered():
    lines = [f"{needs} __global__ void {name}(int* out) {{ {body} }}" for name, (_, needs, body) in CASES.items()]
    text = "\n".join([*lines, "__global__ void fine(int* out) { *out = 1; }"])
    return porting.lower(porting.read(Path("cases.cu"), Options(), text.encode()))


@pytest.mark.parametrize(("line", "name"), list(enumerate(CASES, start=1)))
def test_is_refused_at_its_line(line, name):
    (diagnostic,) = next(refusal for refusal in lowered().refusals if refusal.kernel == name).diagnostics
    assert (diagnostic.code, diagnostic.span.file, diagnostic.span.line) == (CASES[name][0], "cases.cu", line)
    assert diagnostic.hint


def test_a_refusal_spares_the_other_kernels():
    assert [function.name for function in lowered().module.functions] == ["fine"]


def test_a_function_with_no_body_is_never_taken_for_a_builtin():
    with pytest.raises(Refused, match="E0209"):
        compile_library("__device__ int g(int);\n__device__ int f(int x) { return g(x); }", ("f",))
