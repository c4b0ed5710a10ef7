"""Whole Python programs, under `transpile run` and `transpile.install`."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.programs.cases import assert_prints_expected, cases_in
from tests.support import ROOT, command, write

TARGETS = ("opencl", "metal", "hip")
RUNS = [
    pytest.param(case, target, id=f"{case.name}-{target}")
    for number, case in enumerate(cases_in("scripts"))
    for target in (TARGETS if os.environ.get("TRANSPILE_ALL_DEVICES") else [TARGETS[number % len(TARGETS)]])
]
INCREMENT = """
import numpy as np
from numba import cuda

@cuda.jit
def increment(x, y):
    i = cuda.grid(1)
    if i < y.size:
        y[i] = x[i] + 1
"""


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    """This environment, less Numba, CuPy and NVIDIA's packages."""
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not any(word in entry.name for word in ("numba", "cupy", "cuda", "__pycache__")):
            (packages / entry.name).symlink_to(entry)
    return folder / "bin" / "python"


def output_of(python, *args, cwd=ROOT):
    done = subprocess.run([python, "-B", *args], cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run(folder, text, *words):
    write(folder, text, "main.py")
    return output_of(sys.executable, "-m", "transpile", "run", "main.py", "--to", "opencl", *words, cwd=folder)


@pytest.mark.parametrize(("case", "target"), RUNS)
def test_a_script_prints_what_it_did_on_a_gpu(bare_python, case, target):
    assert_prints_expected(output_of(bare_python, "-m", "transpile", "run", "main.py", "--to", target, cwd=case), case)


def test_the_libraries():
    paths = sorted((Path(__file__).parent / "installed").glob("*.py"))
    output_of(sys.executable, "-m", "transpile", "run", "--to", "opencl", "-m", "pytest", "-q", *paths)


def test_arguments_streams_and_status(tmp_path):
    write(tmp_path, "import sys\nprint(sys.argv[1:], input())\nsys.exit(7)", "main.py")
    done = command("run", "main.py", "--to", "metal", "--", "--to", "x y", cwd=tmp_path, stdin="typed")
    assert (done.returncode, done.stdout, done.stderr) == (7, "['--to', 'x y'] typed\n", "")


def test_a_refusal_and_a_wrong_device_show_none_of_our_frames(tmp_path):
    write(tmp_path, INCREMENT + "increment[1, 1](1, 2)", "main.py")
    for words, code in (([], "E0606"), (["--device", "none"], "E0807"), (["--learn", "absent"], "E0002")):
        done = command("run", "main.py", "--to", "opencl", *words, cwd=tmp_path)
        assert done.returncode
        assert code in done.stderr
        assert str(ROOT / "transpile") not in done.stderr


def test_install_reaches_children_and_a_fork_is_refused(tmp_path):
    write(tmp_path, INCREMENT + "def work(n):\n    increment[1, 1](x := np.array([n]), x)\n    return x[0]", "lib.py")
    text = """
import multiprocessing, transpile
transpile.install("opencl")
import lib
if __name__ == "__main__":
    print(lib.work(1))
    for method in ("spawn", "fork"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            try:
                print(pool.apply(lib.work, [2]))
            except transpile.Error as error:
                print(error.diagnostics[0].code)
"""
    assert output_of(sys.executable, write(tmp_path, text, "main.py"), cwd=tmp_path).split() == ["2", "3", "E0620"]


def test_a_second_start_ports_nothing(tmp_path):
    text = INCREMENT + "import sys\nincrement[1, 1](x := np.ones(1), x)\nprint(x[0], 'libcst' in sys.modules)"
    assert [run(tmp_path, text) for _ in range(2)] == ["2.0 True\n", "2.0 False\n"]


def test_a_second_metal_kernel_may_be_the_first_to_need_the_cuda_reader(tmp_path):
    """Software doubles load it, by which time the stand-in has used libclang's bindings."""
    script = """
import numpy as np
from numba import cuda

@cuda.jit
def count(x):
    x[0] = 1

@cuda.jit
def scale(x):
    product = x[0] * 0.1
    x[0] = product * product

count[1, 1](np.zeros(1, np.int32))
scale[1, 1](x := np.full(1, 30.0))
print(x[0])
"""
    cache = {"TRANSPILE_CACHE": str(tmp_path / "cache")}
    done = command("run", write(tmp_path, script, "main.py"), "--to", "metal", env=cache)
    assert done.stdout == "9.0\n", done.stderr
