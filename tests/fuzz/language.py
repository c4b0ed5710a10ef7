"""Kernels over types, conversions, control flow, structs and pointers. Threads never meet.

Every result is exact: no signed operation can overflow, no product can fuse with a sum, and no float is out of range.
"""

import re

from tests.fuzz.choosing import Chooser
from tests.fuzz.tree import Code

THREADS, BLOCKS, OUTPUTS = 8, 1, 24
EMULATORS = ("opencl-emulator", "hip", "metal")
"""With no warp operations, one width of wavefront is enough."""

INTEGERS = ["bool", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long long", "u64"]
FLOATS = ["float", "float", "double"]
FIELDS = {"c": "signed char", "v.y": "float", "l": "long long", "s[1]": "short", "b": "bool", "q.z": "unsigned char"}

REAL_PLACES = ["dd.x", "dd[1]", "dd[t & 1]", "ff.r", "ff[0]", "d2.y", "held", "kept"]
REAL_CONSTANTS = [
    *("0.1f", "0.3", "2.5f", "(-7.0)", "1e-3", "THIRD", "weights[t % 3]", "corners[t & 1].y", "right::bias"),
    *("unit<float>", "unit<double>", "offset<float>", "offset<double>", "Pair<float>::scale", "dd.first()"),
]
PRELUDE = """\
typedef unsigned long long u64;
struct Record { signed char c; float3 v; long long l; short s[3]; bool b; uchar4 q; };
struct Bits { unsigned low : 5; int middle : 11; unsigned high : 9; };
struct Span { int* data; int size; __device__ int& at(unsigned i) const { return data[i % size]; } };
struct Tracer {
    unsigned& log;
    unsigned mark;
    __device__ Tracer(unsigned& into, unsigned mark) : log(into), mark(mark) { log = log * 3 + 1; }
    __device__ ~Tracer() { log = log * 5 + mark; }
};
union Pun { unsigned whole; unsigned char bytes[4]; short halves[2]; };
__constant__ int table[4] = {7, -300, 65537, -1};
template <typename T> __device__ T tame(T x) { return x > T(900) ? T(900) : x < T(-900) ? T(-900) : x; }
template <typename T> __device__ void exchange(T& a, T& b) { T held = a; a = b; b = held; }
__device__ int fold(const int* p, int n = 4) { unsigned s = 0; while (n--) s = s * 31 + *p++; return s; }
__device__ int* either(bool first, int* a, int* b) { return first ? a : b; }
__device__ unsigned bump(unsigned& n) { n = n * 7 + 3; return n >> 2; }
__device__ Record turned(Record r) { r.c = (signed char)r.s[1]; r.b = !r.b; r.v.y = -r.v.y; return r; }
#define THIRD (1.0 / 3)
#define LOOSE 3 ^ 9
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define BLEND(a, b) (a) | (b) & 0x55
#define CELL(p, i) p[(i) & 3]
#define HALVED(x) ((x) * 0.5)
#define STIR(x, by) do { (x) ^= (by); log += 1; } while (0)
__constant__ double weights[3] = {0.1, -THIRD, 1e3};
__device__ const float2 corners[2] = {{0.5f, -3}, {7, 0.1f}};
namespace left { __device__ int bias = 5; }
namespace right { __device__ double bias = -2.25; }
template <typename T> constexpr T unit = T(7) / T(2);
template <typename T> __device__ T offset = T(10) / 4;
template <int N, typename T> __device__ T stepped(T x) { constexpr T step = T(N) / 2; return N % 2 ? x + step : x - N; }
template <typename A, typename B> __device__ auto larger(A a, B b) { return a < b ? b : a; }
template <typename T> struct Pair {
    union { T x, r; };
    T y;
    static constexpr double scale = sizeof(T) / 16.0;
    __device__ T& operator[](int i) { switch (i) { case 0: return x; default: return y; } }
    __device__ T first() const { return r; }
    __device__ Pair operator-() const { return {{T(-y)}, T(-x)}; }
};
template <typename T> __device__ Pair<T> operator+(const Pair<T>& a, const Pair<T>& b) {
    return {{tame<T>(a.x + b.x)}, tame<T>(a.y + b.y)};
}
__device__ u64 digest(const Record& r) {
    return r.c + (u64)r.l * 3 + r.s[1] * 5 + r.b + r.q.z + __float_as_uint(r.v.y + 0.0f);
}
"""

# How each thing that statements can use is set up, and the number that shows what became of it.
STATE = {
    "log": ("unsigned log = in[t];", "log"),
    "own": ("int own[4] = {t, 3};", "fold(own)"),
    "near": (
        f"__shared__ int tile[{THREADS}][4]; int* near = tile[t]; for (int i = 0; i < 4; ++i) near[i] = in[t + i];",
        "fold(near)",
    ),
    "far": ("int* far = scratch + 4 * t;", "far[0]"),
    "p": ("int* p = own;", "fold(p)"),
    "r": ("Record r = {(signed char)in[t + 1], {1, 2.5f}, (int)in[t + 2]};", "digest(r)"),
    "stored": ("Record& stored = reinterpret_cast<Record*>(records)[t]; stored = r;", "digest(stored)"),
    "dd": ("Pair<double> dd = {{t / 3.0}, 0.7};", "__double_as_longlong(dd.x + dd.y + 0.0)"),
    "ff": ("Pair<float> ff = {{t / 7.0f}, -2};", "__float_as_uint(ff.x + ff.y + 0.0f)"),
    "d2": ("double2 d2 = make_double2(0.1, t);", "__double_as_longlong(d2.x - d2.y + 0.0)"),
    "held": (
        f"__shared__ double doubles[{THREADS}]; volatile double& held = doubles[t]; held = t;",
        "__double_as_longlong(held + 0.0)",
    ),
    "kept": (
        f"static __device__ double lasting[{THREADS}] = {{1.5, -0.1}}; double& kept = lasting[t];",
        "__double_as_longlong(kept + 0.0)",
    ),
    "bits": ("Bits bits = {};", "bits.low + bits.middle * 32 + bits.high"),
}


class Generator(Chooser):
    def __init__(self, seed):
        super().__init__(seed)
        self.variables = {f"v{n}": self.random.choice(INTEGERS + FLOATS) for n in range(4)}
        self.counters = []
        self.constants = []
        """The local floating-point constants that are in scope."""

    def kernel(self, name):
        """Only the state that the statements use is set up, and written out afterwards."""
        statements = self.statements(self.pick(2, 2, 2, 4), 2, 4)
        used = {"log", *re.findall(r"\w+", "".join(map(str, statements)))}
        state = dict(STATE)
        for at, (variable, type_) in enumerate(self.variables.items()):
            value = f"(int)in[t + {at}] % 4000 / 8.0f" if type_ in FLOATS else f"in[t + {at}] * 0x9e3779b97f4a7c15"
            state[variable] = f"{type_} {variable} = {value};", self.bits_of(variable)
        needed = used | {other for name in used & state.keys() for other in re.findall(r"\w+", state[name][0])}
        parts = [part for name, part in state.items() if name in needed]
        body = (
            Code(f"const int t = threadIdx.x; out += t * {OUTPUTS};", needed=True),
            *(Code(start, needed=True) for start, _ in parts),
            *statements,
            *(Code(f"out[{at}] = {result};") for at, (_, result) in enumerate(parts)),
        )
        return Code(f"__global__ void {name}(const unsigned* in, u64* out, int* scratch, u64* records) {{", body, "}")

    def bits_of(self, variable):
        casts = {"float": "__float_as_uint({} + 0.0f)", "double": "__double_as_longlong({} + 0.0)"}
        return casts.get(self.variables[variable], "{}").format(variable)

    def place(self, floating):
        places = {**self.variables, **{f"{record}.{f}": t for record in ("r", "stored") for f, t in FIELDS.items()}}
        if not floating and self.random.random() < 0.3:
            index = self.pick("0", "3", "t & 3", "log % 4")
            return self.pick(f"{self.pointer()}[{index}]", "*p", "bits.low", "bits.middle", "bits.high"), "int"
        if floating and self.random.random() < 0.3:
            return self.pick(*REAL_PLACES), "double"
        return self.random.choice([(place, t) for place, t in places.items() if (t in FLOATS) == floating])

    def pointer(self):
        return self.pick("own", "near", "far", "p")

    def integer(self, depth):
        """An expression of some integer type."""
        if depth <= 0:
            literal = self.pick("0", "1", "7", "-5", "200u", "0x80000000", "65535", "-1ll", "0xfedcba9876543210", "'a'")
            return self.pick(literal, lambda: self.place(False)[0], lambda: self.place(False)[0], "t", *self.counters)
        a, b = self.integer(depth - 1), self.integer(self.random.randrange(depth))
        arithmetic, shift = self.pick("+", "-", "*"), self.pick("<<", ">>")
        return self.pick(
            f"(({self.pick('unsigned', 'u64')}){a} {arithmetic} (unsigned){b})",
            f"((short){a} {arithmetic} ({self.pick('short', 'unsigned char', 'bool')}){b})",
            f"((long long)(int){a} {arithmetic} (int){b})",
            f"({a} {self.pick('&', '|', '^')} {b})",
            f"({a} {self.pick('/', '%')} ((int)({b} & 7) {self.pick('+ 1', '- 9')}))",
            f"((unsigned){a} {shift} ({b} & 31))",
            f"((u64){a} {shift} ({b} & 63))",
            f"({a} >> ({b} & 15))",
            f"({self.pick('~', '!', '+')}{a})" if not a.startswith("-") else f"(- {a})",
            f"(-(short){a})",
            f"(({self.pick(*INTEGERS)}){a})",
            lambda: f"({self.condition(depth - 1)} ? {a} : {b})",
            lambda: self.condition(depth),
            lambda: f"(({self.pick('int', 'short', 'long long')})tame({self.real(depth - 1)}))",
            f"{self.pick('min', 'max')}((int){a}, ({self.pick('int', 'unsigned')}){b})",
            f"{self.pick('__popc', '__clz', '__ffs', '__brev')}({a})",
            f"table[{a} & 3]",
            f"{self.pick('min', 'max')}(({self.pick('long long', 'u64')}){a}, ({self.pick('long long', 'u64')}){b})",
            f"abs(({self.pick('short', 'signed char')}){a} * {self.pick('1', '3ll', '5l')})",
            f"((int)((unsigned char){a} * {self.pick('0.92', '1.1', '-0.7', 'THIRD')}))",
            f"larger({a}, {b})",
            f"LARGER({a}, {b})",
            f"(BLEND({a}, {b}) & LOOSE)",
            lambda: f"CELL({self.pointer()}, {a})",
            f"stepped<{self.pick(1, 2, 5)}>((unsigned){a})",
            f"({a} ^ {self.pick('left::bias', 'unit<int>', 'offset<int>', 'offset<short>')})",
            lambda: f"fold({self.pointer()} + 1, 2)",
            f"((int)sizeof({a} + {b}))",
        )

    def real(self, depth):
        """An expression of type float or double."""
        if depth <= 0:
            constant = self.pick(self.pick(*REAL_CONSTANTS), *self.constants[-2:])
            return self.pick(constant, lambda: self.place(True)[0])
        a = self.real(depth - 1)
        return self.pick(
            lambda: f"({a} {self.pick('+', '-')} {self.real(depth - 1)})",
            lambda: f"({a} {self.pick('+', '-')} {self.integer(depth - 1)})",
            lambda: f"({a} / (fabs({self.real(0)}) + 1))",
            lambda: f"__fmul_rn(tame({a}), tame({self.real(0)}))",
            lambda: f"(({self.pick(*FLOATS)}){self.integer(depth - 1)})",
            lambda: f"({self.condition(depth - 1)} ? {a} : {self.integer(0)})",
            f"({a} * {self.pick('2', '0.5', '0.25f')})",
            f"{self.pick('floor', 'ceil', 'rint', 'trunc', 'fabs')}({a})",
            f"sqrt(fabs({a}))",
            f"HALVED({a})",
            lambda: f"(LARGER({a}, {self.random.choice([self.real, self.integer])(0)}) + 0.0f)",
            f"(({self.pick(*FLOATS)}){a})",
            f"(-{a})",
            lambda: f"({self.pick('fmin', 'fmax', 'min', 'max', 'larger')}({a}, {self.real(0)}) + 0)",
            lambda: f"{self.pick('fdim', 'fdimf')}({a}, {self.real(0)})",
            lambda: f"copysign({a}, {self.real(0)} + 0)",
            lambda: f"fma(tame({a}), tame({self.real(0)}), {self.real(0)})",
            lambda: f"{self.pick('sqrt', 'floor', 'sqrtf')}((unsigned short){self.integer(0)})",
            f"ldexp({a}, t - 4)",
            f"((float)({a} {self.pick('*', '/', '+', '-')} {self.pick('0.1', '0.92', 'THIRD')}))",
            f"stepped<{self.pick(1, 2, 5)}>({a} + 0)",
        )

    def condition(self, depth):
        number = self.pick(lambda: self.integer, lambda: self.integer, lambda: self.real)
        comparison = f"({number(depth - 1)} {self.pick('<', '<=', '>', '>=', '==', '!=')} {self.integer(depth - 1)})"
        if depth <= 0:
            return self.pick(comparison, lambda: f"((bool)({self.integer(0)} & 2))")
        return self.pick(comparison, lambda: f"({comparison} {self.pick('&&', '||')} {self.condition(depth - 1)})")

    def assignment(self):
        if self.random.random() < 0.25:
            return f"{self.place(True)[0]} {self.pick('=', '+=', '-=')} tame({self.real(2)});"
        (place, type_), value = self.place(False), self.integer(2)
        narrow = type_ in INTEGERS[1:5]
        return self.pick(
            f"{place} = {value};",
            f"{place} {self.pick('^=', '|=', '&=')} {value};",
            f"{place} {self.pick('+=', '-=', '*=')} (u64){value};",
            f"{place} {self.pick('/=', '%=')} (int)({value} & 7) - 9;",
            f"{place} >>= {value} & 7;",
            f"log += {self.pick(place + '++', '--' + place)};" if narrow else f"log = log * 3 + (unsigned){value};",
        )

    def simple(self):
        pointer, other = self.pointer(), self.pointer()
        return self.pick(
            *[self.assignment] * 10,
            lambda: f"p = {self.pick(pointer, f'either({self.condition(0)}, {pointer}, {other})')};",
            lambda: f"p = {self.condition(0)} ? {pointer} : {other};",
            f"exchange({pointer}[1], {other}[2]);",
            lambda: f"STIR({pointer}[1], {self.integer(1)});",
            f"{{ unsigned most = LARGER(bump(log), 1u << 29); CELL({pointer}, most) ^= most; }}",
            lambda: f"Span{{{pointer}, 3}}.at({self.integer(1)}) ^= log;",
            f"{pointer}[bump(log) & 3] = bump(log);",
            lambda: f"if ({self.condition(0)} && bump(log) % 3) ++log;",
            self.pick("r = turned(stored);", "stored = turned(r);", "exchange(r, stored);"),
            lambda: f"({self.condition(0)} ? r : stored).l ^= log;",
            lambda: f"{{ Pun u; u.whole = {self.integer(1)}; u.bytes[t & 3] ^= 5; log += u.halves[1]; }}",
            f"reinterpret_cast<unsigned char*>({pointer})[t + 3] = log;",
            f"for (int& each : own) each ^= {self.integer(0)};",
            self.pick(
                "dd = dd + -dd + dd;", "ff = -(ff + ff);", "d2 = make_double2(d2.y, dd.y);", "exchange(dd.r, kept);"
            ),
            lambda: f"Tracer {self.fresh('tracer')}(log, {self.serial});",
        )

    def statements(self, depth, least=1, most=3, jumps=("return;",)):
        return tuple(self.statement(depth, jumps) for _ in range(self.random.randint(least, most)))

    def statement(self, depth, jumps):
        if self.random.random() < 0.1 * (len(jumps) - 0.7):
            return Code(f"if ({self.condition(0)} && log % 2) {self.pick(*jumps)}")
        if depth <= 0 or self.random.random() < 0.6:
            return Code(self.simple())

        def body(*more):
            return self.statements(depth - 1, jumps=tuple(dict.fromkeys((*jumps, *more))))

        def loop():
            counter = self.fresh("i")
            self.counters.append(counter)
            inner = body("break;", "continue;")
            self.counters.pop()
            return self.pick(
                Code(f"for (int {counter} = 0; {counter} < t % 3 + 1; ++{counter}) {{", inner, "}"),
                Code(f"{{ int {counter} = 3; while ({counter}--) {{", inner, "} }"),
                Code(f"{{ int {counter} = 0; do {{", inner, f"}} while (++{counter} < 2); }}"),
            )

        def switch():
            labels = self.random.sample(["case 0:", "case 1:", "case 3:", "default:"], 3)
            cases = tuple(Code(f"{label} {{", body("break;"), self.pick("}", "} break;")) for label in labels)
            return Code(f"switch ({self.integer(1)} & 3) {{", cases, "}")

        def skip():
            label = self.fresh("done")
            return Code("{", body(f"goto {label};"), f"}} {label}:;")

        def closure():
            name, inner = self.fresh("visit"), self.statements(depth - 1)
            return Code(f"{{ auto {name} = [&](auto by) {{ log ^= by;", inner, f"}}; {name}(t); {name}(5u); }}")

        def constants():
            name, type_ = self.fresh("c"), self.pick(*FLOATS, "double")
            value = self.pick("0.7", "1.0f / 3", "THIRD * 3", "unit<double> / 9", "5", "sizeof(Record) / 7.0")
            declaration, use = self.pick(
                (
                    f"{self.pick('constexpr', 'const', 'static const', 'static constexpr')} {type_} {name} = {value};",
                    name,
                ),
                (f"{self.pick('constexpr', 'static const')} {type_} {name}[] = {{{value}, 0.2}};", f"{name}[t & 1]"),
                (f"enum {{ {name}n = 3 }}; constexpr {type_} {name} = {name}n * {value};", name),
            )
            self.constants.append(use)
            inner = body()
            self.constants.pop()
            return Code(f"{{ {declaration}", inner, "}")

        def branch():
            arms = Code(f"if ({self.condition(1)}) {{", body(), "}", needed=True), Code("else {", body(), "}")
            return Code("{", arms[: self.random.randint(1, 2)], "}")

        return self.pick(branch, branch, loop, loop, switch, skip, closure, constants, constants)
