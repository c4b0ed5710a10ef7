"""Forms of PTX instructions, with the kind of each operand, and the kernels and inputs that try them."""

import numpy as np

# kind: C type, constraint, bytes
KINDS = {
    "w": ("unsigned short", "h"), "b": ("unsigned", "r"), "B": ("unsigned long long", "l"), "c": ("unsigned", "r"),
    "f": ("float", "f"), "d": ("double", "d"), "h": ("unsigned short", "h"), "H": ("unsigned", "r"),
    "g": ("unsigned short", "h"), "G": ("unsigned", "r"), "p": ("unsigned", "r"),
}  # fmt: skip
OF_TYPE = {
    "8": "b",
    "16": "w",
    "32": "b",
    "64": "B",
    "f32": "f",
    "f64": "d",
    "f16": "h",
    "f16x2": "H",
    "bf16": "g",
    "bf16x2": "G",
}
COUNT = 96
ROUNDINGS = ("rn", "rz", "rm", "rp")


def kind(type_):
    return OF_TYPE.get(type_) or OF_TYPE[type_[1:]]


def integer_forms():
    for t in ("u16", "s16", "u32", "s32", "u64", "s64"):
        k = kind(t)
        for name in ("add", "sub", "mul.lo", "mul.hi", "min", "max"):
            yield f"{name}.{t}", k * 3
        for name in ("mad.lo", "mad.hi", "sad"):
            yield f"{name}.{t}", k * 4
        yield f"shr.{t}", k * 2 + "c"
        if t[0] == "s":
            yield from ((f"{name}.{t}", k * 2) for name in ("abs", "neg"))
        if k != "B":
            wide = {"w": "b", "b": "B"}[k]
            yield f"mul.wide.{t}", wide + k * 2
            yield f"mad.wide.{t}", wide + k * 2 + wide
        if k != "w":
            yield f"bfe.{t}", k * 2 + "cc"
            yield from ((f"{name}.{t}", "b" + k) for name in ("bfind", "bfind.shiftamt"))
        for relation in ("eq", "lt", "ge") + (("lo", "hs") if t[0] == "u" else ()):
            yield f"setp.{relation}.{t}", "p" + k * 2
    for t in ("b16", "b32", "b64"):
        k = kind(t)
        yield from ((f"{name}.{t}", k * 3) for name in ("and", "or", "xor"))
        yield from ((f"{name}.{t}", k * 2) for name in ("not", "cnot"))
        yield f"shl.{t}", k * 2 + "c"
        yield f"selp.{t}", k * 3 + "p"
        if k != "w":
            yield from ((f"{name}.{t}", "b" + k) for name in ("popc", "clz"))
            yield f"brev.{t}", k * 2
            yield f"bfi.{t}", k * 3 + "cc"
    for t in ("u32", "s32"):
        yield from ((f"mul24.{part}.{t}", "bbb") for part in ("lo", "hi"))
        yield from ((f"mad24.{part}.{t}", "bbbb") for part in ("lo", "hi"))
        for other in ("u32", "s32"):
            yield from ((f"{name}.{t}.{other}", "bbbb") for name in ("dp4a", "dp2a.lo", "dp2a.hi"))
        yield from ((f"szext.{mode}.{t}", "bbc") for mode in ("clamp", "wrap"))
    yield from ((f"{name}.sat.s32", "bbb") for name in ("add", "sub"))
    yield from ((f"bmsk.{mode}.b32", "bcc") for mode in ("clamp", "wrap"))
    yield from ((f"shf.{way}.{mode}.b32", "bbbc") for way in "lr" for mode in ("clamp", "wrap"))
    yield from ((f"prmt.b32{mode}", "bbbb") for mode in ("", ".f4e", ".b4e", ".rc8", ".ecl", ".ecr", ".rc16"))
    yield from ((f"setp.lt.{join}.s32", "pbbp") for join in ("and", "or", "xor"))
    yield from (("set.lt.u32.s32", "bbb"), ("set.gt.f32.f32", "fff"), ("set.ne.s32.f32", "bff"))
    yield from (("slct.b32.s32", "bbbb"), ("slct.f32.f32", "ffff"))
    yield from ((f"cvt.pack.sat.{t}.s32", "bbb") for t in ("u16", "s16"))
    yield from ((f"cvt.pack.sat.{t}.s32.b32", "bbbb") for t in ("u8", "s8", "u4", "s4"))
    for name in ("vadd4", "vsub4", "vabsdiff4", "vmin4", "vmax4", "vavrg4", "vadd2", "vsub2", "vabsdiff2", "vavrg2"):
        for types in (
            "u32.u32.u32",
            "s32.s32.s32",
            "u32.u32.u32.sat",
            "s32.s32.s32.sat",
            "u32.u32.u32.add",
            "s32.s32.s32.add",
        ):
            yield f"{name}.{types}", "bbbb"


def float_forms():
    for t in ("f32", "f64"):
        k = kind(t)
        for mode in ROUNDINGS + (("rn.ftz", "rn.sat") if k == "f" else ()):
            yield from ((f"{name}.{mode}.{t}", k * 3) for name in ("add", "sub", "mul"))
            yield f"fma.{mode}.{t}", k * 4
            if "sat" not in mode:
                yield f"div.{mode}.{t}", k * 3
                yield from ((f"{name}.{mode}.{t}", k * 2) for name in ("rcp", "sqrt"))
        yield from ((f"{name}.{t}", k * 3) for name in ("add", "min", "max", "copysign"))
        yield from ((f"{name}.{t}", k * 2) for name in ("abs", "neg"))
        yield f"mad.rn.{t}", k * 4
        for test in ("finite", "infinite", "number", "notanumber", "normal", "subnormal"):
            yield f"testp.{test}.{t}", "p" + k
        for relation in ("eq", "ne", "lt", "ge", "equ", "neu", "ltu", "geu", "num", "nan"):
            yield f"setp.{relation}.{t}", "p" + k * 2
    yield from ((f"{name}.f32", "fff") for name in ("min.NaN", "max.NaN", "max.ftz", "min.xorsign.abs"))
    yield from ((f"{name}.f32", "fff") for name in ("div.approx", "div.full", "div.approx.ftz"))
    for name in ("ex2", "lg2", "rcp", "rsqrt", "sqrt", "sin", "cos"):
        yield from ((f"{name}.approx{flush}.f32", "ff") for flush in ("", ".ftz"))
    yield from (("tanh.approx.f32", "ff"), ("rsqrt.approx.f64", "dd"), ("rcp.approx.ftz.f64", "dd"))
    for t in ("f16", "f16x2", "bf16", "bf16x2"):
        k = kind(t)
        yield from (
            (f"{name}.{t}", k * 3) for name in ("add", "sub", "mul.rn", "min", "max", "max.NaN", "min.xorsign.abs")
        )
        yield from ((f"{name}.{t}", k * 4) for name in ("fma.rn", "fma.rn.relu"))
        yield from ((f"{name}.{t}", k * 2) for name in ("neg", "abs", "tanh.approx"))
        yield f"ex2.approx{'.ftz' if t[0] == 'b' else ''}.{t}", k * 2
        if t[0] == "f":
            yield from ((f"add.sat.{t}", k * 3), (f"mul.ftz.{t}", k * 3), (f"fma.rn.sat.{t}", k * 4))
        yield f"set.lt.{t}.{t}", k * 3
        yield (f"set.geu.u32.{t}", "b" + k * 2) if k.isupper() else (f"setp.gt.{t}", "p" + k * 2)


def conversion_forms():
    integers = ("u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64")
    for to in integers:
        for source in ("s8", "u16", "s32", "u32", "s64"):
            yield f"cvt.{to}.{source}", kind(to) + kind(source)
        for source in ("f32", "f64", "f16"):
            for mode in ROUNDINGS if to == "s32" else ("rn", "rz"):
                yield f"cvt.{mode}i.{to}.{source}", kind(to) + kind(source)
        for mode in ROUNDINGS if to[1:] in ("32", "64") else ("rn",):
            yield from ((f"cvt.{mode}.{t}.{to}", kind(t) + kind(to)) for t in ("f32", "f64", "f16"))
    for to, source in (
        ("u8", "s32"),
        ("s8", "s32"),
        ("s16", "u32"),
        ("u32", "s32"),
        ("s32", "u32"),
        ("s32", "s64"),
        ("u64", "s32"),
    ):
        yield f"cvt.sat.{to}.{source}", kind(to) + kind(source)
    for mode in ROUNDINGS:
        for to, source in (("f32", "f64"), ("f16", "f32"), ("bf16", "f32")):
            yield f"cvt.{mode}.{to}.{source}", kind(to) + kind(source)
        yield from ((f"cvt.{mode}i.{t}.{t}", kind(t) * 2) for t in ("f32", "f64", "f16"))
    yield from (
        ("cvt.f32.f16", "fh"),
        ("cvt.f32.bf16", "fg"),
        ("cvt.f64.f32", "df"),
        ("cvt.f64.f16", "dh"),
        ("cvt.rn.f16.f64", "hd"),
    )
    yield from (
        ("cvt.sat.f32.f32", "ff"),
        ("cvt.ftz.f32.f32", "ff"),
        ("cvt.rn.sat.f16.f32", "hf"),
        ("cvt.rpi.ftz.s32.f32", "bf"),
    )
    yield from (
        ("cvt.rn.bf16.f16", "gh"),
        ("cvt.rn.f16.bf16", "hg"),
        ("cvt.rn.bf16.s32", "gb"),
        ("cvt.rni.s32.bf16", "bg"),
    )
    for mode in ("rn", "rz", "rn.relu", "rn.satfinite"):
        yield from ((f"cvt.{mode}.{t}.f32", kind(t) + "ff") for t in ("f16x2", "bf16x2"))
    yield from ((f"cvt.{mode}.tf32.f32", "bf") for mode in ("rna", "rn", "rz", "rna.satfinite"))
    for t in ("e4m3x2", "e5m2x2"):
        yield from ((f"cvt.rn.satfinite{relu}.{t}.f32", "wff") for relu in ("", ".relu"))
        yield f"cvt.rn.satfinite.{t}.f16x2", "wH"
        yield f"cvt.rn.f16x2.{t}", "Hw"


FORMS = dict([*integer_forms(), *float_forms(), *conversion_forms()])


def statement(row, form):
    """Row `row` of `out` gets what `form` makes of the inputs."""
    result, *sources = FORMS[form]
    names = ["%0", *(f"%{at}" for at in range(1, len(sources) + 1))]
    before = "".join(f"setp.ne.u32 q, {names[at]}, 0; " for at, k in enumerate(sources, 1) if k == "p")
    operands = ["p" if result == "p" else "%0", *("q" if k == "p" else names[at] for at, k in enumerate(sources, 1))]
    text = f"{before}{form} {', '.join(operands)};{' selp.u32 %0, 1, 0, p;' if result == 'p' else ''}"
    if "p" in FORMS[form]:
        text = f"{{ .reg .pred p, q; {text} }}"
    read = ", ".join(
        f'"{KINDS[k][1]}"(read<{KINDS[k][0]}>(in, {list(KINDS).index(k) * 3 + at}))' for at, k in enumerate(sources[:3])
    )
    read += "".join(f', "r"(read<unsigned>(in, {list(KINDS).index(k) * 3}))' for k in sources[3:])
    return f'    {{ {KINDS[result][0]} r; asm("{text}" : "={KINDS[result][1]}"(r) : {read}); write(out, {row}, r); }}\n'


def source(forms):
    return (
        "typedef unsigned long long Word;\n"
        f"#define AT(row) (row * {COUNT} + threadIdx.x)\n"
        "template <class T> __device__ T read(const Word *in, int row) { return *(const T *)&in[AT(row)]; }\n"
        "template <class T> __device__ void write(Word *out, int row, T v) { *(T *)&out[AT(row)] = v; }\n"
        'extern "C" __global__ void forms(const Word *in, Word *out)\n{\n'
        + "".join(statement(row, form) for row, form in enumerate(forms))
        + "}\n"
    )


def inputs():
    """Three rows for each kind of operand: edge values, in a different order in each, and then random ones."""
    random = np.random.RandomState(7)
    edges = [
        0.0,
        -0.0,
        1,
        -1,
        0.5,
        1.5,
        2.5,
        -2.5,
        np.inf,
        -np.inf,
        np.nan,
        1e-40,
        -1e-39,
        3e38,
        -3e38,
        65504,
        65520,
        7e4,
    ]
    edges += [
        448,
        464,
        465,
        57344,
        61440,
        127.5,
        -128.5,
        255.5,
        2**31,
        -(2**31),
        2**32,
        2**63,
        1e-5,
        6e-8,
        2**-10,
        1.5 * 2**-9,
        1 + 2**-11,
        1 + 2**-8,
    ]

    def floats(dtype):
        rest = random.normal(size=COUNT - len(edges)) * 2.0 ** random.randint(-6, 9, COUNT - len(edges))
        with np.errstate(over="ignore"):
            values = np.concatenate([random.permutation(edges), rest]).astype(dtype)
        return values.view(f"u{values.itemsize}").astype(np.uint64)

    def integers(bits):
        ends = [
            0,
            1,
            2,
            127,
            128,
            255,
            256,
            2 ** (bits - 1) - 1,
            2 ** (bits - 1),
            2**bits - 1,
            2**bits - 2,
            2**bits - 128,
        ] * 2
        rest = [
            int.from_bytes(random.bytes(8), "little") % 2**bits >> (at % 3 == 0) * random.randint(bits)
            for at in range(COUNT - len(ends))
        ]
        return np.concatenate([random.permutation(np.array(ends, np.uint64)), np.array(rest, np.uint64)])

    counts = [*range(34), *range(0, 68, 2), *range(1, 24), 63, 65, 255, 256, 260]
    makers = {
        "w": lambda: integers(16), "b": lambda: integers(32), "B": lambda: integers(64),
        "c": lambda: random.permutation(counts).astype(np.uint64),
        "f": lambda: floats("f4"), "d": lambda: floats("f8"), "h": lambda: floats("f2"),
        "H": lambda: floats("f2") | floats("f2") << np.uint64(16), "g": lambda: floats("f4") >> np.uint64(16),
        "G": lambda: floats("f4") >> np.uint64(16) | floats("f4") & np.uint64(0xFFFF0000),
        "p": lambda: random.randint(0, 2, COUNT).astype(np.uint64),
    }  # fmt: skip
    return np.array([makers[k]() for k in KINDS for _ in range(3)])
