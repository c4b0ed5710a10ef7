"""Any struct of bit-fields gets clang's layout, and each field keeps its own bits."""

import tracemalloc
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from transpile.ir.constants import value_of
from transpile.options import Options
from transpile.pipeline import porting

TYPES = {"char": 8, "short": 16, "int": 32, "long long": 64}


@st.composite
def fields(draw):
    name = draw(st.sampled_from(list(TYPES)))
    width = draw(st.none() | st.integers(1, TYPES[name]))
    return draw(st.booleans()), name, width, draw(st.integers(-(2**62), 2**62))


def held(signed, name, width, value):
    bits = width or TYPES[name]
    value %= 1 << bits
    return value - (1 << bits) if (signed or bits == 64) and value >> bits - 1 else value


@settings(max_examples=25)
@given(st.lists(fields(), min_size=1, max_size=7), st.booleans())
def test_fields_keep_their_values(members, packed):
    declarations = [
        f"{'signed' if signed else 'unsigned'} {name} f{at}{f' : {width}' if width else ''};"
        for at, (signed, name, width, _) in enumerate(members)
    ]
    stores = [f"s.f{at} = {value}ll;" for at, (*_, value) in enumerate(members)]
    loads = [f"if (which == {at}) return s.f{at};" for at in range(len(members))]
    # The table is filled by running the lowered function, and a kernel's buffer must have the exact layout.
    text = f"""
        struct {"__attribute__((packed))" * packed} S {{ {" ".join(declarations)} }};
        constexpr __device__ long long read(int which) {{ S s{{}}; {" ".join(stores + loads)} return 0; }}
        __constant__ long long table[] = {{ {", ".join(f"read({at})" for at in range(len(members)))} }};
        __global__ void k(S* s) {{ s->f0 = table[0]; }}
    """
    lowered = porting.lower(porting.read(Path("bits.cu"), Options(), text.encode()))
    assert lowered.refusals == ()
    (table,) = lowered.module.variables
    assert [value_of(item) for item in table.init.items] == [held(*member) for member in members]


def test_a_huge_struct_costs_no_memory():
    text = "struct S { char pool[1 << 24]; unsigned flag : 1; }; __global__ void k(S* s) { s->flag = s->pool[5]; }"
    source = porting.read(Path("pool.cu"), Options(), text.encode())
    tracemalloc.start()
    try:
        assert porting.lower(source).refusals == ()
        assert tracemalloc.get_traced_memory()[1] < 1 << 24
    finally:
        tracemalloc.stop()
