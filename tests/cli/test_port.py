"""`transpile SOURCE --to TARGET`, as users run it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from tests.support import command, need, write

SCALE = (
    "__global__ void scale(float* x, float a, int n)\n{\n    int i = threadIdx.x;\n    if (i < n) x[i] = x[i] * a;\n}\n"
)
SPIN = "__global__ void spin(volatile int* flag)\n{\n    while (!*flag) {}\n}\n"


def test_ports_beside_the_source_and_to_standard_output(tmp_path):
    source = write(tmp_path, SCALE, "échelle.cu")
    assert command(source, "--to", "opencl,hip", "--to", "metal").returncode == 0
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".cl", ".cu", ".hip", ".metal"]
    assert command(source, "--to", "metal", "-o", "-").stdout == source.with_suffix(".metal").read_text("utf-8")


def test_reads_standard_input(tmp_path):
    done = command("-", "--to", "opencl", stdin=SCALE, cwd=tmp_path)
    assert (done.returncode, "void scale(" in done.stdout, list(tmp_path.iterdir())) == (0, True, [])


def test_a_refusal_points_at_its_line_and_spares_the_other_kernels(tmp_path):
    done = command(write(tmp_path, SCALE + SPIN).name, "--to", "opencl", cwd=tmp_path)
    assert done.returncode == 1
    head, excerpt, caret, hint = done.stderr.splitlines()
    assert head.startswith("kernel.cu:8:5: error[E0501]: ")
    assert excerpt.index("while") == caret.index("^")
    assert "hint:" in hint
    port = (tmp_path / "kernel.cl").read_text()
    assert ("void scale(" in port, "void spin(" in port) == (True, False)


def test_never_replaces_what_it_did_not_write(tmp_path):
    source, port = write(tmp_path, SCALE), write(tmp_path, "// mine\n", "kernel.cl")
    done = command(source, "--to", "opencl")
    assert (done.returncode, "E0004" in done.stderr, port.read_text()) == (1, True, "// mine\n")
    assert command(source, "--to", "opencl", "--force").returncode == 0

    source.write_text(SCALE.replace("* a", "/ a"))
    assert command(source, "--to", "opencl").returncode == 0
    edited = port.read_text().replace("/ a", "/ a / 1")
    port.write_text(edited)
    done = command(source, "--to", "opencl")
    assert (done.returncode, "edited" in done.stderr, port.read_text()) == (1, True, edited)


def test_a_port_that_its_source_no_longer_gives_is_removed_or_named(tmp_path):
    def port(text, *flags):
        write(tmp_path, text)
        return command("kernel.cu", "--to", "opencl,metal", *flags, cwd=tmp_path)

    def suffixes():
        return {path.name.removeprefix("kernel") for path in tmp_path.iterdir()}

    port(SCALE, "--host")
    written = suffixes()
    assert port("\0" + SCALE).stderr.count("W0009") == 2
    assert port(SCALE, "-Dscale=").stderr.count("W0009") == 2
    assert "+++ /dev/null" in port(SPIN, "--diff").stdout
    assert suffixes() == written

    write(tmp_path, "// mine\n" + (tmp_path / "kernel.cl").read_text(), "kernel.cl")
    done = port(SPIN)
    assert ("removed kernel.metal" in done.stdout, "kernel.cl: warning[W0009]" in done.stderr) == (True, True)
    assert suffixes() == {".cu", ".cl", ".cl.json", ".cl.h"}


def test_manifests_and_launchers_go_on_matching_their_port(tmp_path):
    source, port = write(tmp_path, SCALE), tmp_path / "kernel.cl"
    command(source, "--to", "opencl", "--host")
    command(write(tmp_path, SCALE.replace("scale", "second")), "--to", "opencl")
    write(tmp_path, "// mine\n" + port.read_text(), port.name)
    command(write(tmp_path, SCALE.replace("scale", "third")), "--to", "opencl", "--host")
    assert all("second" in path.read_text() for path in (port, tmp_path / "kernel.cl.json", tmp_path / "kernel.cl.h"))


def test_one_changed_operator_fails_the_check(tmp_path):
    source = write(tmp_path, SCALE)
    done = command(source, "--to", "opencl,hip,metal", "--check")
    assert (done.returncode, "3 equivalent" in done.stdout) == (0, True), done.stdout + done.stderr
    for port in (source.with_suffix(suffix) for suffix in (".cl", ".hip", ".metal")):
        port.write_text(port.read_text().replace("* a;", "+ a;"))
    done = command("check", source, "--to", "opencl,hip,metal")
    assert (done.returncode, "3 different" in done.stdout) == (1, True), done.stdout + done.stderr


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        (["kernel.cu", "--to", "metl"], 2, "did you mean `metal`"),
        (["kernel.cu"], 2, "no target"),
        (["kernal.cu", "--to", "metal"], 2, "did you mean `kernel.cu`"),
        (["chek", "kernel.cu"], 2, "did you mean `check`"),
        (["kernel.cu", "--to", "opencl,metal", "-o", "-"], 2, "only one port"),
        (["kernel.cu", "--to", "metal", "-o", "empty.cu/ports"], 2, "E0006"),
        (["kernel.cu", "--to", "metal", "--instantiate", "scael<int>"], 1, "E0008"),
        (["-", "kernel.cu", "--to", "metal"], 2, "must be the only source"),
        (["no\n::error::file.cu", "--to", "metal"], 2, "no ::error::file.cu: error"),
        (["empty.cu", "--to", "metal"], 1, "E0007"),
        (["bench", "kernel.cu", "--to", "metal"], 1, "E0020"),
        (["explain", "E9501"], 2, "did you mean"),
        (["explain", "e0501"], 0, "What to do"),
        (["rules", "rsqrtf"], 0, "metal::precise::rsqrt"),
        (["rules", "__shfl_snc"], 2, "did you mean `__shfl_sync`"),
        (["doctor"], 0, "emulat"),
        (["--version"], 0, "transpile 0."),
    ],
)
def test_says_what_is_wrong(tmp_path, args, status, words):
    write(tmp_path, SCALE)
    write(tmp_path, "", "empty.cu")
    done = command(*args, cwd=tmp_path)
    assert (done.returncode, words in done.stdout + done.stderr) == (status, True), done.stdout + done.stderr
    assert "Traceback" not in done.stderr


def test_completes_targets():
    words = {"_TRANSPILE_COMPLETE": "complete_bash", "COMP_WORDS": "transpile k.cu --to hip,m", "COMP_CWORD": "3"}
    assert command(env=words).stdout.split() == ["hip,metal"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_standard_output_is_no_internal_error(tmp_path):
    words = [sys.executable, "-m", "transpile", write(tmp_path, SCALE), "--to", "hip", "-o", "-"]
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr.startswith("error[E0006]")) == (2, True), done.stderr


def test_ctrl_c_during_start_up_is_quiet():
    script = """import sys, transpile.cli
class Interrupt:
    def find_spec(*_): raise KeyboardInterrupt
sys.meta_path.insert(0, Interrupt())
transpile.cli.main()"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (130, "")


def test_a_pyproject_that_only_mentions_us_has_no_settings(tmp_path):
    write(tmp_path, 'tool = "transpile"', "pyproject.toml")
    assert command(write(tmp_path, SCALE), "--to", "hip").returncode == 0


@pytest.fixture
def tree(tmp_path):
    write(tmp_path, "#define FACTOR 2\n", "src/include/factor.h")
    write(tmp_path, "template <int N> __global__ void fill(int* x) { x[threadIdx.x] = N; }\n", "src/lib/fill.cuh")
    host = "void run(int* x) { fill<FACTOR><<<1, 8>>>(x); }\n"
    write(tmp_path, f'#include "factor.h"\n#include "lib/fill.cuh"\n{host}', "src/main.cu")
    write(tmp_path, SCALE, "src/lib/scale.cu")
    return tmp_path


def test_a_folder_is_mirrored_and_only_changes_are_redone(tree):
    def port(*flags):
        return command("src", "--to", "opencl,hip", "-o", "src/out", *flags, cwd=tree)

    assert (port("--dry-run").returncode, (tree / "src/out").exists()) == (0, False)
    done = port()
    assert (done.returncode, done.stdout.count("2 of 2 kernels ported")) == (0, 2), done.stdout + done.stderr
    assert '#include "lib/fill.hip"' in (tree / "src/out/main.hip").read_text()
    [kernel] = json.loads((tree / "src/out/lib/scale.cl.json").read_text())["kernels"]
    assert [(b["name"], b["index"], b["from"]["kind"]) for b in kernel["bindings"]][:2] == [
        ("x", 0, "buffer"),
        ("a", 1, "value"),
    ]
    assert port("--diff").returncode == 0

    write(tree, "#define FACTOR 3\n", "src/include/factor.h")
    done = port("--diff")
    assert (done.returncode, "+++ src/out/main.cl" in done.stdout) == (1, True)
    assert "unchanged src/lib/scale.cu" in done.stderr
    assert "read src/main.cu" in done.stderr


def test_bad_files_stop_no_others(tree):
    (tree / "src/binary.cu").write_bytes(bytes(range(256)))
    (tree / "src/dangling.cu").symlink_to("dangling.cu")
    write(tree, SPIN, "src/spin.cu")
    write(tree, SCALE, "src/twin.cu")
    write(tree, "from numba import cuda\n@cuda.jit('void(int32[:])')\ndef k(x):\n    x[0] = 1\n", "src/twin.py")
    done = command("src", "--to", "metal", "-o", "out", cwd=tree)
    assert done.returncode == 2
    assert all(words in done.stderr for words in ("binary.cu", "dangling.cu", "E0005")), done.stderr
    assert "1  E0501" in done.stdout
    assert "not counted: 2 files that could not be read (src/binary.cu, src/dangling.cu)" in done.stdout
    assert ((tree / "out/lib/scale.metal").exists(), (tree / "out/twin.metal").exists()) == (True, False)


def test_porting_cuda_imports_nothing_heavy(tmp_path):
    script = "import sys, transpile; transpile.port(sys.argv[1], to='metal'); print(*sys.modules)"

    def imported(factor):
        kernel = write(tmp_path, f"__global__ void k(float* x) {{ x[0] = erfcxf(x[1]) * {factor}; }}")
        done = subprocess.run([sys.executable, "-c", script, kernel], capture_output=True, text=True, check=True)
        return set(done.stdout.split())

    assert not {"numpy", "libcst", "pyopencl", "rich"} & imported(2)
    assert not {"pycparser", "jinja2", "tomllib"} & imported(3), "what these make of our own files is in the cache"
    rare = ("frontends.cuda.ptx.rewriting", "frontends.cuda.recovery", "passes.lower_fp64.weighted_sums")
    assert not {f"transpile.{name}" for name in rare} & imported(4)


def test_the_report_shows_users_text_as_text(tmp_path):
    attack = "</script><script>document.title = 'broken'</script>"
    write(tmp_path, f"// {attack}\n{SCALE}{SPIN}", "src/a</script><img src=x>.cu")
    done = command("src", "--to", "opencl,metal", "-o", "out", "--report", "r.html", "--report", "r.json", cwd=tmp_path)
    assert done.returncode == 1
    facts = json.loads((tmp_path / "r.json").read_text())
    assert facts["totals"]["metal"] == {"ported": 1, "kernels": 2}
    assert [(cause["code"], cause["kernels"]) for cause in facts["causes"]] == [("E0501", 1)]

    page = BeautifulSoup(rendered(tmp_path / "r.html"), "html.parser")
    assert (page.title.text, page.find("img")) == ("transpile report", None)
    assert [b["title"] for b in page.select("#kernels button")] == ["ported", "ported", "refused", "refused"]
    assert "a</script><img src=x>.cu" in page.select_one("#kernels").text
    assert page.select_one(".code .line").text == f"// {attack}"
    assert "while" in page.select_one(".code .message").find_previous_sibling().text


def rendered(page):
    """The page after Chromium has run its script."""
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={page.parent / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    chromium = need(shutil.which("chromium"), "Chromium")
    return subprocess.run(
        [chromium, *flags, "--dump-dom", page.as_uri()], capture_output=True, check=True, timeout=120
    ).stdout


def test_the_report_plots_the_error_of_an_edited_port(tmp_path):
    source = write(tmp_path, SCALE)
    assert command(source, "--to", "metal").returncode == 0
    port = source.with_suffix(".metal")
    port.write_text(port.read_text().replace("* a;", "* a * 1.01f;"))
    assert command(source, "--to", "metal", "--check", "--report", "r.html", cwd=tmp_path).returncode == 1
    page = BeautifulSoup(rendered(tmp_path / "r.html"), "html.parser")
    assert [b["title"] for b in page.select("#kernels button")] == ["different"]
    assert any(float(bar["height"]) > 0 for bar in page.select("svg rect"))
    assert "* a * 1.01f;" in page.select(".code")[1].text


def test_templates_that_several_files_include_are_ported_only_with_those(tmp_path):
    write(tmp_path, "template <int N> __global__ void fill(int* x) { x[threadIdx.x] = N; }\n", "src/fill.cuh")
    for n in (1, 2):
        write(tmp_path, f'#include "fill.cuh"\nvoid run{n}(int* x) {{ fill<{n}><<<1, 1>>>(x); }}\n', f"src/{n}.cu")
    done = command("src", "--to", "opencl,hip", "-o", "out", "--no-manifest", "-j1", cwd=tmp_path)
    assert (done.returncode, done.stdout.count("1 of 1 kernel ported")) == (0, 2)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["1.cl", "1.hip", "2.cl", "2.hip", "fill.hip"]
    write(tmp_path, (tmp_path / "src/2.cu").read_text() + "// changed\n", "src/2.cu")
    command("src", "--to", "opencl", "-o", "out", "--no-manifest", "-j1", "-k", "fill<1>", cwd=tmp_path)
    assert (tmp_path / "out/2.cl").exists()
