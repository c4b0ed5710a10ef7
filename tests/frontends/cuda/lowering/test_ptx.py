"""Inline PTX against its definitions over Python's integers."""

import itertools

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write


def signed(value, bits):
    return value - (value >> bits - 1 << bits)


def bit(value, position):
    return value >> position & 1


def extract(a, start, length, bits, is_signed):
    start, length = (start & 255, length & 255) if bits == 32 else (start, length)
    sign = is_signed and length and bit(a, min(start + length - 1, bits - 1))
    return sum((bit(a, start + i) if i < length and start + i < bits else sign) << i for i in range(bits))


def insert(a, b, start, length, bits):
    start, length = (start & 255, length & 255) if bits == 32 else (start, length)
    return sum((bit(a, i - start) if start <= i < start + length else bit(b, i)) << i for i in range(bits))


def permute(a, b, selector):
    nibbles = [selector >> 4 * i & 15 for i in range(4)]
    picked = [(b << 32 | a) >> 8 * (nibble & 7) & 255 for nibble in nibbles]
    return sum((255 * bit(x, 7) if n & 8 else x) << 8 * i for i, (n, x) in enumerate(zip(nibbles, picked, strict=True)))


def look_up(table):
    return lambda a, b, c: sum(bit(table, 4 * bit(a, i) + 2 * bit(b, i) + bit(c, i)) << i for i in range(32))


def of_width(n):
    """Each case is its text, the constraints of its result and its operands, and what it computes."""
    w = "r" if n == 32 else "l"
    mask = (1 << n) - 1
    return [
        (f"and.b{n} %0, %1, %2; not.b{n} %0, %0; or.b{n} %0, %0, 5;", w * 3, lambda a, b: ~(a & b) | 5),
        (f"neg.s{n} %0, %1; xor.b{n} %0, %0, %2; sub.s{n} %0, %0, -3;", w * 3, lambda a, b: (-a ^ b) + 3),
        (f"min.s{n} %0, %1, %2;", w * 3, lambda a, b: min(signed(a, n), signed(b, n))),
        (f"max.u{n} %0, %1, %2;", w * 3, max),
        (f"mul.hi.u{n} %0, %1, %2;", w * 3, lambda a, b: a * b >> n),
        (f"mad.hi.s{n} %0, %1, %2, %3;", w * 4, lambda a, b, c: (signed(a, n) * signed(b, n) >> n) + c),
        (f"mad.lo.s{n} %0, %1, %2, %3;", w * 4, lambda a, b, c: a * b + c),
        (f"shl.b{n} %0, %1, %2;", w + w + "r", lambda a, b: a << min(b, n)),
        (f"shr.b{n} %0, %1, %2;", w + w + "r", lambda a, b: a >> b),
        (f"shr.s{n} %0, %1, %2;", w + w + "r", lambda a, b: signed(a, n) >> b),
        (f"shr.s{n} %0, %1, 70;", w * 2, lambda a: -bit(a, n - 1)),
        (f"popc.b{n} %0, %1;", "r" + w, int.bit_count),
        (f"clz.b{n} %0, %1;", "r" + w, lambda a: n - a.bit_length()),
        (f"bfind.u{n} %0, %1;", "r" + w, lambda a: a.bit_length() - 1),
        (f"brev.b{n} %0, %1;", w * 2, lambda a: int(f"{a:0{n}b}"[::-1], 2)),
        (f"bfe.u{n} %0, %1, %2, %3;", w + w + "rr", lambda *v: extract(*v, n, False)),
        (f"bfe.s{n} %0, %1, %2, %3;", w + w + "rr", lambda *v: extract(*v, n, True)),
        (f"bfe.s{n} %0, %1, 28, 7;", w * 2, lambda a: extract(a, 28, 7, n, True)),
        (f"bfi.b{n} %0, %1, 0x5555, %2, %3;", w + w + "rr", lambda a, *v: insert(a, 0x5555, *v, n)),
        (f"add.cc.u{n} %0, %1, %2; addc.cc.u{n} %0, %2, %3; addc.u{n} %0, %0, %0;", w * 4,
         lambda a, b, c: 2 * (s := b + c + (a + b >> n)) + (s >> n)),
        (f"sub.cc.u{n} %0, %1, %2; subc.cc.u{n} %0, %2, %3; subc.u{n} %0, %0, 9;", w * 4,
         lambda a, b, c: (d := b - c - (a < b)) - 9 - (d < 0)),
        (f"mad.lo.cc.u{n} %0, %1, %2, %3; madc.hi.u{n} %0, %1, %2, 0;", w * 4, lambda a, b, c: a * b + c >> n),
        (f"{{ .reg .pred p; setp.lt.s{n} p, %1, %2; selp.b{n} %0, 3, %1, p; @!p add.u{n} %0, %0, 1; }}", w * 3,
         lambda a, b: 3 if signed(a, n) < signed(b, n) else a + 1 & mask),
    ]  # fmt: skip


CASES = [
    *of_width(32),
    *of_width(64),
    ("mul.wide.s32 %0, %1, %2;", "lrr", lambda a, b: signed(a, 32) * signed(b, 32)),
    ("mad.wide.u32 %0, %1, %2, %3;", "lrrl", lambda a, b, c: a * b + c),
    ("cvt.u64.s32 %0, %1;", "lr", lambda a: signed(a, 32)),
    ("cvt.s32.u64 %0, %1;", "rl", lambda a: a),
    ("shf.l.wrap.b32 %0, %1, %2, %3;", "rrrr", lambda a, b, c: (b << 32 | a) << c % 32 >> 32),
    ("shf.r.clamp.b32 %0, %1, %2, %3;", "rrrr", lambda a, b, c: (b << 32 | a) >> min(c, 32)),
    ("prmt.b32 %0, %1, %2, %3;", "rrrr", permute),
    ("prmt.b32 %0, %1, %2, 0xb9a0;", "rrr", lambda a, b: permute(a, b, 0xB9A0)),
    *((f"lop3.b32 %0, %1, %2, %3, {table:#x};", "rrrr", look_up(table)) for table in (0, 0x1B, 0x96, 0xD2, 0xE8, 0xFF)),
    (r"{ // swap\n\t.reg .b32 x, y; mov.b64 {x, y}, %1; prmt.b32 x, x, 0, 0x0123; mov.b64 %0, {y,x}; }", "ll",
     lambda a: permute(a % 2**32, 0, 0x123) << 32 | a >> 32),
    ("{.reg .b16 a,b; mov.b32 {a,b}, %1; mov.b32 %0, {b,a};}", "rr", lambda a: a << 16 | a >> 16),
]  # fmt: skip
TYPES = {"r": "unsigned", "l": "unsigned long long"}
VALUES = [0, 1, 7, 31, 32, 33, 64, 0x108, 0x8000_9ABC, 0xFFFF_FFFF, 0x8765_4321_7FFF_FE14, 2**64 - 1]
ROWS = list(itertools.product(VALUES, repeat=3))


def statement(position, text, constraints):
    result, *operands = constraints
    inputs = ", ".join(f'"{kind}"(({TYPES[kind]})in[{at}])' for at, kind in enumerate(operands))
    return f'{{ {TYPES[result]} r; asm("{text}" : "={result}"(r) : {inputs}); out[{position}] = r; }}\n'


SOURCE = f"""
__global__ void each(const unsigned long long* in, unsigned long long* out) {{
    in += 3 * blockIdx.x, out += {len(CASES)} * blockIdx.x;
    {"".join(statement(at, text, constraints) for at, (text, constraints, _) in enumerate(CASES))}
}}
""" + r"""
#define POINTER "l"
template <int TABLE> __device__ int combine(int a, int b, int c) {
    asm("lop3.b32 %0, %0, %1, %2, %3;" : "+r"(a) : "r"(b), "r"(c), "n"(TABLE));
    return a;
}

__global__ void operands(int* data) {
    int a = data[0], b = data[1], *next = data + 4;
    asm("mov.b32 %0, %3; mov.b32 %1, %2;" : "=r"(a), "=r"(b) : "r"(a), "r"(b));
    asm("mad.lo.s32 %0, %1, %1, %0;" : "+r"(*next) : "r"(a++));
    next++, *next++ = a, *next++ = b, *next++ = combine<0xF0 & 0xCC | 0xAA>(6, 3, 8);
    asm("" ::"r"(data[3]++));
    int2 pair;
    asm volatile("ld.global.ca.v2.u32 {%0, %1}, [%2+8];" : "=r"(pair.x), "=r"(pair.y) : POINTER(data) : "memory");
    asm volatile("add.cc.u32 %0, %0, -1;" : "+r"(pair.x));

    asm volatile("addc.u32 %0, %0, 0;" : "+r"(pair.y));  // takes the carry
    asm volatile("st.global.cs.v2.b32 [%0], {%1, %2};" ::"l"(next), "r"(pair.y), "r"(pair.x) : "memory");
    asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(data), "r"(data[1]), "r"(data[0]) : "memory");
}

__global__ void chains(unsigned* x) {
    asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(x[0]) : "r"(x[4]));
    for (int i = 1; i < 4; i++) asm volatile("addc.cc.u32 %0, %0, %1;" : "+r"(x[i]) : "r"(x[4 + i]));
    unsigned top = 5;
    asm volatile("addc.u32 %0, %0, 0;" : "+r"(top));
    if (top == 6) {
        asm volatile("sub.cc.u32 %0, %0, 7;" : "+r"(top));
        asm volatile("subc.u32 %0, 50, 0;" : "=r"(x[5]));
    }
    x[4] = top;
}

__global__ void floats(float* x) {
    float first;
    asm("ld.global.f32 %0, [%1];" : "=f"(first) : "l"(x));
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x[0]) : "f"(first));
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x[1]));
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x[2]));
    asm("lg2.approx.f32 %0, %0; sqrt.approx.f32 %0, %0; rsqrt.approx.f32 %0, %0;" : "+f"(x[3]));
    asm("tanh.approx.f32 %0, %0;" : "+f"(x[4]));
}
"""  # fmt: skip


@pytest.fixture(scope="module", params=["cuda", "opencl", "metal"])
def module(request, tmp_path_factory):
    return transpile.load(write(tmp_path_factory.mktemp("ptx"), SOURCE), to=request.param)


def test_each_instruction(module):
    out = np.zeros((len(ROWS), len(CASES)), np.uint64)
    out = run_kernel(module, "each", len(ROWS), 1, (np.array(ROWS, np.uint64), out))[1]
    wrong = []
    for (text, constraints, meaning), column in zip(CASES, out.T.tolist(), strict=True):
        result, *moduli = (1 << (32 if kind == "r" else 64) for kind in constraints)
        expected = [meaning(*(v % m for v, m in zip(row, moduli, strict=False))) % result for row in ROWS]
        wrong += [(text, *each) for each in zip(ROWS, column, expected, strict=True) if each[1] != each[2]][:1]
    assert not wrong, wrong


def test_operands_are_read_first_and_once(module):
    (data,) = run_kernel(module, "operands", 1, 1, (np.array([2, 3, 40, 50, 100, 0, 0, 0, 0, 0], np.int32),))
    assert data.tolist() == [3, 2, 40, 51, 109, 4, 2, 10, 52, 39]


def test_a_carry_goes_round_a_loop(module):
    ones = 2**32 - 1
    (x,) = run_kernel(module, "chains", 1, 1, (np.array([ones, ones, 3, ones, 2, 0, 4, 1], np.uint32),))
    assert x[:6].tolist() == [1, 0, 8, 0, ones, 49]


def test_approximate_functions(module):
    (x,) = run_kernel(module, "floats", 1, 1, (np.array([3, -130, -1e-38, 65536, 0.5], np.float32),))
    np.testing.assert_allclose(x[:4], [8, 0, -np.inf, 0.5], rtol=1e-6)
    np.testing.assert_allclose(x[4], np.tanh(0.5), rtol=2**-11)  # The manual's bound, which the original needs.
