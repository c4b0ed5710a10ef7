"""What a run writes and counts, and when it does its work again."""

import json

import pytest
from typer.testing import CliRunner

from tests.support import write
from transpile.cli.app import app
from transpile.core import progress
from transpile.project import batch

FILL = "template <class T, int N> __global__ void fill(T *x) { x[0] = N; }\n"


@pytest.fixture
def port(tmp_path, monkeypatch):
    """Runs the command in this process, files one after the other."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(batch, "map_in_workers", lambda work, jobs, *_: map(work, jobs))
    return lambda *words: CliRunner().invoke(app, [*words, "--to", "opencl"], catch_exceptions=False)


@pytest.mark.parametrize(
    ("head", "newcomer"),
    [
        ('#if __has_include("local.h")\n#include "local.h"\n#else\n#define K 1\n#endif', "src/local.h"),
        ("#define NAME <a/b.h>\n#if __has_include(NAME)\n#include NAME\n#else\n#define K 1\n#endif", "inc/a/b.h"),
        ('#include "sub/cfg.h"', "src/sub/cfg.h"),
    ],
)
def test_a_header_that_appears_makes_a_port_stale(port, tmp_path, head, newcomer):
    write(tmp_path, "#define K 1", "inc/sub/cfg.h")
    write(tmp_path, head + "\n__global__ void k(int *o) { *o = K; }", "src/k.cu")
    port("src/k.cu", "-I", "inc")
    assert "up to date" in port("src/k.cu", "-I", "inc").stdout
    write(tmp_path, "#define K 271", newcomer)
    port("src/k.cu", "-I", "inc")
    assert "271" in (tmp_path / "src" / "k.cl").read_text()


@pytest.mark.parametrize("folder", ["out", "x"])
def test_the_port_of_another_source_is_kept(port, tmp_path, folder):
    first = write(tmp_path, "__global__ void first(int *o) { *o = 1; }", "x/k.cu")
    write(tmp_path, "__global__ void second(int *o) { *o = 2; }", "y é/k.cu")
    written = tmp_path / folder / "k.cl"
    port("x/k.cu", "-o", folder)
    done = port("y é/k.cu", "-o", folder)
    assert (done.exit_code, "port of x/k.cu" in done.stderr, "first" in written.read_text()) == (1, True, True)
    assert port("y é/k.cu", "-o", folder, "--force").exit_code == 0
    assert "port of y é/k.cu" in port("x/k.cu", "-o", folder).stderr
    (tmp_path / "y é").rename(tmp_path / "moved")
    assert (port(str(first), "-o", folder).exit_code, "first" in written.read_text()) == (0, True)


def test_causes_and_instances_are_counted_truly(port, tmp_path):
    write(tmp_path, "".join(f"__global__ void k{n}(int *x) {{ *x = {n[0]}; }}\n" for n in ("A1", "A2", "B")), "a.cu")
    write(tmp_path, FILL + "void run() { fill<float, 1><<<1, 1>>>(0); fill<long double, 1><<<1, 1>>>(0); }", "b.cu")
    lines = port(".", "--dry-run").stdout.splitlines()
    assert "opencl  0 of 4 kernels ported (0%); 1 of 5 instances" in lines
    assert [(line.split()[0], line.split("'")[1]) for line in lines if "E0110" in line] == [("2", "A"), ("1", "B")]
    done = port(".", "--dry-run", "--kernel", "fill<float*")
    assert (done.exit_code, "opencl  1 of 1 kernel ported (100%)" in done.stdout) == (0, True)


def test_a_template_needs_an_instance_in_one_file_and_all_its_instances_count(port, tmp_path):
    write(tmp_path, FILL, "fill.h")
    write(tmp_path, '#include "fill.h"\n__global__ void plain() {}', "a.cu")
    write(tmp_path, '#include "fill.h"\nvoid run() { fill<int, 1><<<1, 1>>>(0); }', "b.cu")
    assert port(".", "--dry-run").exit_code == 0
    write(tmp_path, '#include "fill.h"\nvoid run() { fill<long double, 1><<<1, 1>>>(0); }', "c.cu")
    assert "1 of 2 kernels ported (50%); 2 of 3 instances" in port(".", "--dry-run").stdout


def test_a_file_that_takes_long_tells_how_far_it_is(port, tmp_path, monkeypatch):
    write(tmp_path, FILL + "template __global__ void fill<int, 1>(int *);\n__global__ void plain() {}", "k.cu")
    assert port("k.cu").stderr == ""
    monkeypatch.setattr(progress, "SECONDS_BETWEEN", 0)
    said = port("k.cu", "--force", "-j1").stderr
    assert said.startswith("k.cu: reading kernel 1 of 2\nk.cu: reading kernel 2 of 2\n")


def test_instances_are_chosen_and_share_their_signature_in_a_manifest(port, tmp_path):
    write(tmp_path, FILL + "".join(f"template __global__ void fill<int, {n}>(int *);\n" for n in range(20)), "k.cu")

    def manifest(*words):
        assert port("k.cu", "--manifest", *words).exit_code == 0
        return json.loads((tmp_path / "k.cl.json").read_text())

    few, all_ = manifest("-k", "fill<int,7>"), manifest()
    assert (few["version"], [kernel["name"] for kernel in few["kernels"]]) == (1, ["fill<int, 7>"])
    assert (all_["version"], len(all_["kernels"]), len(all_["signatures"])) == (2, 20, 1)
    shared = all_["kernels"][7]
    assert all_["signatures"][shared.pop("signature")] | shared == few["kernels"][0]
    assert "did you mean `fill" in port("k.cu", "-k", "fil").stderr


def test_a_kernel_in_a_cpp_file_is_not_passed_over(port, tmp_path):
    for name in ("compiled.cpp", "included.h", "alone.hpp"):
        write(tmp_path, f"__global__ void {name.partition('.')[0]}(int *o)\n{{ *o = 1; }}", name)
    write(tmp_path, '#include "included.h"', "main.cu")
    write(tmp_path, 'const char *text = "__global__ void quoted() {}";\n__global__ void declared();', "host.cpp")
    assert "3 of 3 kernels" in port(".").stdout
    assert sorted(path.name for path in tmp_path.glob("*.cl")) == ["alone.hpp.cl", "compiled.cpp.cl", "main.cl"]
