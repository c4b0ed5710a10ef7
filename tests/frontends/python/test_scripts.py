"""Reading a script without running it, and refusing what cannot be ported."""

import re
import sys
import textwrap
import types

import numpy as np
import pytest

import transpile
from tests.support import refusal_codes, write
from transpile.frontends.python import mentions_kernels
from transpile.options import Options
from transpile.pipeline import porting

HEAD = "import math\nimport numpy as np\nfrom numba import cuda, float32\n"


def script(folder, text, head=HEAD):
    return write(folder, head + textwrap.dedent(text), "kernels.py")


def port_of(path, *instantiate, **options):
    return transpile.port(path, to="cuda", instantiate=instantiate, **options).source


def test_constants_imports_and_factories_are_followed_but_nothing_is_run(tmp_path):
    write(tmp_path, "", "package/__init__.py")
    write(
        tmp_path, "from numba import njit\nBASE = 10\n@njit\ndef lift(x):\n    return x + BASE\n", "package/shared.py"
    )
    text = """
        try:
            import numba.cuda as gpu
        except ImportError:
            gpu = None
        from math import *
        from . import shared
        from package.shared import lift as raised
        open("proof", "w")
        SIZE = 2
        SIZE *= 2
        OPTIONS = {"table": [k * k for k in range(SIZE)]}
        if not gpu.is_available():
            shared.BASE = 0
        TABLE = __import__("numpy").ones(3) if SIZE > 9 else shared.BASE

        def make(factor, extra=0.5):
            step = factor * SIZE
            @gpu.jit
            def kernel(out):
                out[0] = raised(step) + extra + floor(pi) + TABLE
            return kernel

        triple = make(3)
    """
    module, out = transpile.load(write(tmp_path, textwrap.dedent(text), "package/main.py"), to="opencl"), np.zeros(1)
    module.triple[1, 1](out)
    assert out[0] == 12 + 10 + 0.5 + 3 + 10
    assert not list(tmp_path.rglob("proof"))


FACTORIES = {
    "returned": """return cp.RawKernel('extern "C" __global__ void neg(%s* x) { *x = -*x; }' % real, "neg")""",
    "named": """k = cp.RawKernel(f'extern "C" __global__ void neg({real}* x) {{ *x = 0; }}', "neg")\n    return k""",
    "signature": """@cuda.jit(f"void({'f4' if real == 'float' else 'f8'}[:])")\n    def k(x): pass\n    return k""",
    "constant": """return cp.RawKernel('extern "C" __global__ void neg(float* x) { *x = -*x; }', "neg")""",
}


@pytest.mark.parametrize("kind", FACTORIES)
def test_a_factory_is_refused_only_for_calls_that_cannot_be_followed(tmp_path, kind):
    text = f"import cupy as cp\ndef get(real='float'):\n    {FACTORIES[kind]}\nsingle = get()\nwide = get('double')\n"
    source = porting.read(script(tmp_path, text), Options())
    assert ([kernel.name for kernel in source.kernels], source.refusals) == (["single", "wide"], ())
    source = porting.read(script(tmp_path, text + "def run(real):\n    return get(real)\n"), Options())
    assert [refusal.diagnostics[0].code for refusal in source.refusals] == ["E0602"] * (kind != "constant")


def test_gpu_code_of_other_kinds_is_refused_and_cpu_code_is_not(tmp_path):
    text = """
        import functools, sys, cupy, numba as nb
        from numba import guvectorize as rows
        WHERE = "cuda" if cuda.is_available() else "cpu"
        @nb.vectorize(["f4(f4)"], target=WHERE)  # twice
        def twice(a): return 2 * a
        @rows(["void(f4[:], f4[:])"], "(n)->()", **{"target": "cuda"})  # first
        def first(a, out): out[0] = a[0]
        @cuda.reduce  # total
        def total(a, b): return a + b
        @cuda.vectorize(["f4(f4)"])  # by_default
        def by_default(a): return a
        @cupy.fuse()  # fused
        def fused(a): return a + a
        either = nb.vectorize(["f4(f4)"], target=sys.argv[1])(abs)  # either
        def main(a):
            print(cuda.Reduce(lambda a, b: a * b)(a))  # Reduce
            return functools.reduce(max, np.vectorize(abs)(np.add.reduce(a)))
        @nb.vectorize
        def on_the_cpu(a): return a
        @nb.vectorize(["f4(f4)"], target="parallel")
        def on_all_cores(a): return a
        if not cuda.is_available():
            never = cuda.reduce(max)
        @cuda.jit
        def fine(a: float32[:]): a[0] = 1
    """
    path = script(tmp_path, text)
    port = transpile.port(path, to="opencl", partial=True)
    marked = {line.partition("# ")[2]: n for n, line in enumerate(path.read_text().split("\n"), 1) if "# " in line}
    found = {refusal.kernel: (d.code, d.span.line) for refusal in port.refusals for d in refusal.diagnostics}
    assert found == {name: ("E0616", line) for name, line in marked.items()}
    assert [kernel.name for kernel in port.program.kernels] == ["fine"]
    with pytest.raises(transpile.Refused, match="E0616"):
        transpile.load(path, to="opencl").get_function("twice")


def test_a_file_of_ufuncs_alone_counts_as_a_source():
    assert mentions_kernels(b"from numba import vectorize\n@vectorize(['f4(f4)'], target='cuda')")
    assert mentions_kernels(b"from numba import cuda\n@cuda.reduce")
    assert mentions_kernels(b"import cupy\n@cupy.fuse()")
    assert not mentions_kernels(b"from numba import vectorize\n@vectorize")


def test_kernels_in_classes_with_a_set_of_options_and_physical_constants(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.constants", types.SimpleNamespace(c=3e8))
    text = """
        from scipy.constants import c
        FLAGS = {"nsz", "contract"}
        TAPS = np.array([2.0, 3.0])
        result = np.zeros_like(TAPS)

        class Planner:
            @staticmethod
            @cuda.jit(fastmath=FLAGS)
            def rollout(out):
                out[0] = c * TAPS[1]
    """
    out = np.zeros(1)
    transpile.load(script(tmp_path, text), to="opencl").rollout[1, 1](out)
    assert out[0] == 9e8


@pytest.mark.filterwarnings("error")
def test_pythons_warnings_about_a_script_are_not_shown(tmp_path):
    text = r'''
        HALF = np.float32(np.complex64(0.5))

        @cuda.jit("void(float32[:])")
        def k(a):
            """Adds \sigma."""
            if NAME == "\d":
                print("\q" "\w", HALF)
    '''
    port = port_of(script(tmp_path, text, '"""About \\pi."""\n' + HEAD), defines=[r"NAME='\d'"])
    assert "sigma" in port
    assert "printf" in port


def test_a_branch_that_numba_may_drop_is_refused_only_where_types_depend_on_it(tmp_path):
    text = """
        ON = True
        @cuda.jit("void(float32[:])")
        def k(a):
            first = second = 0
            if ON:
                first = 1
            if first:
                second = 1
            x = a[0]
            if second:
                x = %s
            a[1] = x * x
    """
    a = np.float32([1, 3])
    transpile.load(script(tmp_path, text % "a[1]"), to="opencl").k[1, 1](a)
    assert a[1] == 9
    (refusal,) = transpile.port(script(tmp_path, text % "0.1"), to="opencl", partial=True).refusals
    assert (refusal.diagnostics[0].code, refusal.diagnostics[0].span.line) == ("E0615", 14)


def test_a_device_function_that_cannot_raise_has_no_flag(tmp_path):
    text = """
        @cuda.jit(device=True)
        def clear(a, stride):
            for i in range(cuda.threadIdx.x, a.size, stride):
                for axis in range(2):
                    a[i] += (3, 4)[axis]

        @cuda.jit("void(float32[:])")
        def k(a):
            clear(a, cuda.blockDim.x)
    """
    assert "stopped" not in port_of(script(tmp_path, text))


def test_a_port_keeps_names_comments_and_constants(tmp_path):
    text = '''
        GAIN = 1.5  # in decibels

        @cuda.jit("void(float32[::1], int32)")
        def amplify(signal, count):
            """Louder."""
            # One thread for each sample.
            i = cuda.grid(1)
            energy = 0
            for tap in range(count):
                energy += signal[tap] * GAIN  # widened
            signal[i] = energy
    '''
    port = port_of(script(tmp_path, text))
    for expected in ("#define GAIN 1.5", "in decibels", "// Louder.", "// One thread for each sample.", "// widened"):
        assert expected in port
    assert "double energy = 0.0;" in port
    assert "for (int tap = 0; tap < count; tap++)" in port
    assert "signal_shape0" not in port


def test_only_indices_that_may_be_negative_are_wrapped(tmp_path):
    text = """
        @cuda.jit
        def k(a: float32[::1], b: "float32[::1]", n: int):
            i = cuda.grid(1)
            if i - 1 >= 0:
                a[i - 1] = a[i // 2] + a[n % 7] + b[i - 2]
    """
    assert re.findall(r"(\w)\[tp_wrap_index", port_of(script(tmp_path, text))) == ["b"]


def test_instances_are_named_by_their_types(tmp_path):
    path = script(tmp_path, "@cuda.jit\ndef one(a):\n    a[0] = 1\n")
    program = transpile.port(path, to="opencl", instantiate=["one(int8[:])", "one( float64[:, ::1] )"]).program
    assert [(k.name, k.entry) for k in program.kernels] == [
        ("one(int8[:])", "one_int8"),
        ("one(float64[:, ::1])", "one_float64"),
    ]


def test_missing_types_show_the_flag_and_spare_undeclared_device_functions(tmp_path):
    path = script(
        tmp_path,
        "@cuda.jit\ndef put(m, a):\n    m[0, 0] = a\n@cuda.jit\ndef k(a, m):\n    put(m, a)\n    m[1, 1] = a\n",
    )
    (refusal,) = transpile.port(path, to="opencl", partial=True).refusals
    assert refusal.diagnostics[0].code == "E0603"
    assert "--instantiate 'k(float32, float32[:, :])'" in refusal.diagnostics[0].hint


def test_the_types_in_a_hint_fit_the_kernel(tmp_path):
    text = """
        @cuda.jit
        def k(rows, order, grid, count, sizes, gain):
            for i in range(count - len(sizes)):
                rows[order[i]][int(gain)] = gain * grid.shape[2]
    """
    (refusal,) = transpile.port(script(tmp_path, text), to="cuda", partial=True).refusals
    signature = refusal.diagnostics[0].hint.split("'")[1]
    assert signature == "k(float32[:, :], int64[:], float32[:, :, :], int64, float32[:], float32)"


def test_a_define_gives_a_value_known_only_at_run_time(tmp_path):
    path = script(tmp_path, "import sys\nN = int(sys.argv[1])\n@cuda.jit\ndef k(a: float32[:]):\n    a[0] = N\n")
    assert refusal_codes(path, "opencl") == {"k": ["E0602"]}
    assert "#define N 12" in port_of(path, defines=["N=12"])


def test_launches_are_read_from_the_host_code(tmp_path):
    text = """
        THREADS = 64
        @cuda.jit
        def k(a: float32[:], n: int): a[0] = n
        def main(data):
            k[(len(data), 2), THREADS * 2, 0, 16](data, 5)
    """
    (site,) = porting.read(script(tmp_path, text), Options()).launch_sites()
    assert (site.grid, site.block, site.shared_mem, site.arguments) == ((None, 2, 1), (128, 1, 1), 16, (None, 5))


@pytest.mark.parametrize(
    "data",
    [b"\xef\xbb\xbf# caf\xc3\xa9\n%s", b"# coding: latin-1\n# caf\xe9\n%s", b"# caf\xc3\xa9\r\n%s"],
    ids=["BOM", "Latin-1", "CRLF"],
)
def test_files_as_users_save_them(tmp_path, data):
    text = f"{HEAD}@cuda.jit\ndef k(a: float32[:]):\n\t# note\n\ta[0] = 1"
    clean = port_of(script(tmp_path, text, "# café\n"))
    (tmp_path / "kernels.py").write_bytes(data % text.replace("\n", "\r\n" if b"\r" in data else "\n").encode())
    assert port_of(tmp_path / "kernels.py") == clean


@pytest.mark.parametrize("data", [b"def k(:\n", "x = 1".encode("utf-16"), b"x = '\0'", b"x = " + b"(" * 5000])
def test_what_is_not_python(tmp_path, data):
    (tmp_path / "k.py").write_bytes(data)
    with pytest.raises(transpile.Refused, match="E0601"):
        transpile.port(tmp_path / "k.py", to="opencl")


REFUSED = {
    "set_twice": ("E0602", "a[0] = TWICE"),
    "changed": ("E0602", "a[0] = FILLED[0]"),
    "passed_on": ("E0602", "a[0] = SHUFFLED[0]"),
    "changed_row": ("E0602", "a[0] = GRID[0, 0]"),
    "changed_member": ("E0602", "a[0] = Settings.SIZE"),
    "set_by_function": ("E0602", "a[0] = COUNT"),
    "set_inline": ("E0602", "a[0] = NAMED"),
    "set_after_inline": ("E0602", "a[0] = LATER"),
    "set_by_match": ("E0602", "a[0] = CAPTURED"),
    "set_inline_by_function": ("E0602", "a[0] = STEP"),
    "names_inline": ("E0605", "a[0] = (x := a[1]) * x"),
    "huge": ("E0602", "a[0] = HUGE"),
    "allocates": ("E0605", "b = [1, 2]"),
    "catches": ("E0605", "with a: pass"),
    "float_index": ("E0606", "a[0.5] = 1"),
    "whole_array": ("E0606", "a[0] = a + 1"),
    "array_to_slice": ("E0606", "a[:2] = a[2:4]"),
    "no_output": ("E0606", "np.sin(a)"),
    "output_of_other_kind": ("E0606", "np.sin(a, a.view(np.int32))"),
    "output_of_lower_rank": ("E0606", "np.sin(a[None], a)"),
    "global_output": ("E0606", "np.sin(a, FIXED)"),
    "named_flat": ("E0605", "b = a.flat"),
    "bits_of_float": ("E0606", "a[0] = a[1] & 1"),
    "complex_store": ("E0606", "a[0] = 1j"),
    "run_time_shape": ("E0606", "cuda.shared.array(len(a), float32)"),
    "wrong_count": ("E0606", "a[0] = math.sin(1, 2)"),
    "writes_global": ("E0606", "FIXED[0] = 1"),
    "unknown": ("E0607", "a[0] = math.gcd(2, 4)"),
    "undecorated": ("E0607", "count()"),
    "undefined": ("E0608", "a[0] = nowhere"),
    "disagreeing": ("E0608", "for _ in a: a = (a, 1)"),
    "recursive": ("E0609", "a[0] = forever(1)"),
}
PREAMBLE = """
TWICE, COUNT, HUGE = 1, 0, 0
HUGE = 10**10**10
NAMED = LATER = CAPTURED = STEP = 1
if (NAMED := 2) > 5: pass
elif NAMED == 2: LATER = 2
match 2:
    case CAPTURED: pass
FIXED = np.ones(2)
FILLED = np.zeros(2)
FILLED[0] = 1
SHUFFLED = np.arange(2)
np.random.shuffle(SHUFFLED)
GRID = np.zeros((2, 2))
for row in GRID: row += 1
class Settings: SIZE = 1
if Settings.SIZE: Settings.SIZE = 2
def count():
    global COUNT, STEP
    COUNT += (STEP := 2)
@cuda.jit(device=True)
def forever(x): return forever(x)
"""


def test_refusals_are_at_their_line_and_spare_other_kernels(tmp_path):
    kernels = (f"@cuda.jit\ndef {name}(a: float32[:]):\n    {line}\n" for name, (_, line) in REFUSED.items())
    rest = (
        "TWICE = 2\n@cuda.jit(link=['x.cu'])\ndef linked(): pass\n@cuda.jit\ndef fine(a: float32[:]): a[0] = FIXED[1]\n"
    )
    path = script(tmp_path, PREAMBLE + "".join(kernels) + rest)
    port = transpile.port(path, to="cuda", partial=True, instantiate=["linked()"])
    found = {refusal.kernel: refusal.diagnostics[0] for refusal in port.refusals}
    assert {name: d.code for name, d in found.items()} == {name: row[0] for name, row in REFUSED.items()} | {
        "linked": "E0610"
    }
    lines = path.read_text().split("\n")
    for name in REFUSED.keys() - {"huge", "recursive"}:
        assert lines[found[name].span.line - 1].strip() == REFUSED[name][1]
    assert all(diagnostic.hint for diagnostic in found.values())
    assert [kernel.name for kernel in port.program.kernels] == ["fine"]


@pytest.mark.parametrize(
    "signature", ["k(float32[:], int32)", "k(flaot32[:])", "k(float32[:]", "k(float32[1:2])", "k(3)"]
)
def test_bad_signatures(tmp_path, signature):
    path = script(tmp_path, "@cuda.jit\ndef k(a):\n    a[0] = 1\n")
    assert refusal_codes(path, "cuda", instantiate=[signature]) == {"k": ["E0604"]}
