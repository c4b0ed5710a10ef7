"""What is rewritten for NVRTC, which no machine without NVIDIA's toolkit can compile."""

import pytest

from transpile.runtimes.nvrtc import without_compound_literals


@pytest.mark.parametrize(
    ("source", "rewritten"),
    [
        ("v = (float3){1, 2, 3};", "v =  __literal<float3>{1, 2, 3};"),
        ("return (struct P) {a, b};", "return  __literal<struct P> {a, b};"),
        ("f((const int[]){1, 2})", "f( __literal<const int[]>{1, 2})"),
        ("#define MAKE(T) (T){0}", "#define MAKE(T)  __literal<T>{0}"),
    ],
)
def test_a_compound_literal_becomes_a_temporary(source, rewritten):
    assert without_compound_literals(source) == rewritten


@pytest.mark.parametrize(
    "source", ["if (x) {", "void f(int a) {", "[](int a) {", "P& operator=(P other) {", "P() : a(b) {", "f<int>(T x) {"]
)
def test_the_head_of_a_function_or_statement_stays(source):
    assert without_compound_literals(source) == source
