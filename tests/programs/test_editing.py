"""The edit to host code reads declarations and launches from tokens alone."""

from hypothesis import given
from hypothesis import strategies as st

from transpile.core.splicing import spliced
from transpile.frontends.cuda.syntax import tokens_of
from transpile.host.editing import Editor
from transpile.host.texts import PreprocessedText

TYPES = st.recursive(
    st.sampled_from(["int", "unsigned long", "Point", "::ns::Point", "struct Point", "decltype(1 > 2)"]),
    lambda inner: st.one_of(
        inner.map("const {}".format),
        inner.map("Box<{}>".format),
        inner.map("typename Box<{}, (1 > 2)>::Item".format),
        inner.map("{} *".format),
    ),
    max_leaves=4,
)
DECLARATORS = st.sampled_from(
    ["{}", "&{}", "* __restrict__ {}", "{}[]", "(*{})[4]", "(*{})(int a, int b)", "{} = f(1, 2)"]
)
KERNELS = st.sampled_from(
    ["k", "::a::k", "k<Box<int>>", "a::template k<(1 > 2)>", "table[i + 1].k", "(*pointer)", "p->pick(1)"]
)
BEFORE = st.sampled_from(["", "if (ready)", "else", "return", "for (;;)", "f(),", "again:", "x = 1;"])
EXTENTS = st.sampled_from(["1", "dim3(a, b)", "n >> 1", "Size<Box<int>>::value", "a < b ? a : b", "dim3{1, 2}"])


def edited(code):
    text = PreprocessedText(f'# 1 "main.cu"\n{code}\n'.encode())
    return words(spliced(text.data, Editor(None, "image", relocatable=False).edits(text)).decode().partition("\n")[2])


def words(code):
    return "".join(token.text for token in tokens_of(code))


@given(st.lists(st.tuples(TYPES, DECLARATORS), max_size=4))
def test_a_stub_passes_each_parameter_in_order(parameters):
    names = [f"p{number}" for number in range(len(parameters))]
    listed = ", ".join(f"{type_} {form.format(name)}" for (type_, form), name in zip(parameters, names, strict=True))
    assert edited(f"__global__ void k({listed}) {{ work(); }}").endswith(f"launch({','.join(names)});}}")


@given(BEFORE, KERNELS, st.lists(EXTENTS, min_size=2, max_size=4).map(", ".join), st.sampled_from(["", " "]))
def test_a_launch_is_configured_and_then_called(before, kernel, extents, gap):
    launch = f"{kernel} <<{gap}< {extents} >>{gap}> (x, g(y))"
    call = f"(::transpile::configure({extents}), {kernel}(x, g(y)))"
    assert edited(f"void f() {{ {before} {launch}; }}") == words(f"void f() {{ {before} {call}; }}")
