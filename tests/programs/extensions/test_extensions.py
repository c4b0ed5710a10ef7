"""PyTorch extensions and the scripts around them. Each expected.txt was printed on an NVIDIA GPU."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.programs.cases import assert_prints_expected
from tests.support import command, need, write

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def _needs_pytorch():
    need(find_spec("torch"), "PyTorch")


def run(*arguments, cwd):
    done = command("run", *arguments, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("inline-axpby", "opencl"),
        ("deform-sample", "opencl"),
        ("half-center-shift", "metal"),
        ("causal-conv-accessor", "metal"),
    ],
)
def test_a_loaded_extension_prints_what_it_did_on_a_gpu(name, target):
    assert_prints_expected(run(HERE / name / "main.py", "--to", target, cwd=HERE).stdout, HERE / name)


def test_a_script_uses_cuda_as_it_would_on_a_gpu():
    assert run("cuda_script.py", "--to", "opencl", cwd=HERE).stdout == "done\n"


def test_an_installed_extension(tmp_path):
    package = shutil.copytree(HERE / "package", tmp_path / "opérateur")
    run("setup.py", "--to", "metal", "--", "build_ext", "--build-lib", ".", cwd=package)
    assert_prints_expected(run("main.py", "--to", "metal", "--", "cuda", cwd=package).stdout, package)

    def python(*arguments):
        return subprocess.run([sys.executable, *arguments], cwd=package, capture_output=True, text=True)

    assert_prints_expected(python("main.py", "cpu").stdout, package)
    script = """import pytest, torch, probe
index = torch.tensor([0, 2])
with pytest.raises(RuntimeError, match="probe.cu:20:.* error.*needs a lock"):
    torch.ops.probe.scatter(torch.ones(2).double(), index)
assert torch.ops.probe.scatter(torch.ones(2), index).tolist() == [1, 0, 1]
with pytest.raises(RuntimeError, match="(?s)device-side assert.*the assertion `index.i. >= 0` failed"):
    torch.ops.probe.scatter(torch.ones(2), -index)
assert torch.ops.probe.scatter(torch.ones(2), index).tolist() == [1, 0, 1]
"""
    assert (done := python("-c", script)).returncode == 0, done.stderr

    write(package, "import torch, probe\ntorch.ops.probe.scatter(torch.ones(2), torch.tensor([0, 2]))\n", "call.py")
    assert "W1304" in run("call.py", "--to", "opencl", cwd=package).stderr
    checked = command("check", "call.py", "--run", "--to", "metal", "--kernel", "scatter*<float>", cwd=package)
    assert (checked.returncode, "1 from the program" in checked.stdout) == (0, True), checked.stdout + checked.stderr


def test_a_mistake_is_reported_at_its_line(tmp_path):
    write(tmp_path, "#include <cuda_runtime.h>\nvoid f() { cudaIpcOpenEventHandle(); }\n", "op.cu")
    write(
        tmp_path, "from torch.utils.cpp_extension import load\nload('op', ['op.cu'], [], ['-std=c++14'])\n", "main.py"
    )
    done = command("run", "main.py", "--to", "opencl", cwd=tmp_path)
    assert done.returncode == 1
    assert "RuntimeError: Error building extension 'op'" in done.stderr
    assert "op.cu:2:" in done.stderr.partition("RuntimeError: Error")[2]


def test_what_pytorch_has_dropped_is_there(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(tmp_path))
    assert run("legacy.py", "--to", "opencl", cwd=HERE).stdout == "done\n"


def test_instances_are_ported_when_they_are_launched(tmp_path):
    assert run("many_instances.py", "--to", "metal", "--", tmp_path, cwd=HERE).stdout == "done\n"


@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_generators_autocast_and_the_stable_interface(device):
    assert run("main.py", "--to", "metal", "--", device, cwd=HERE / "conventions").stdout == "done\n"
