"""`--program`, whose output is built by CMake with no transpile in reach."""

import os
import shutil
import subprocess

from tests.programs.cases import FOLDER, assert_prints_expected
from tests.support import SAMPLES, command, need, write

HIDDEN = """
#define KERNEL_NAMED(name) __global__ void name(int* x)
#define BODY { *x = 1; }
KERNEL_NAMED(set) BODY
int main() { set<<<1, 1>>>(nullptr); }
"""


def cmake_build(folder, compiler):
    need(shutil.which("cmake"), "CMake")
    bare = {"PATH": os.defpath, "CXX": need(shutil.which(compiler), compiler)}
    for words in (["-B", "build", "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS_DEBUG="], ["--build", "build"]):
        subprocess.run([shutil.which("cmake"), *words], cwd=folder, env=bare, check=True, stdout=subprocess.DEVNULL)


def on_pocl(program):
    done = subprocess.run(
        [program], env={"PATH": os.defpath, "TRANSPILE_DEVICE": "pocl"}, capture_output=True, text=True
    )
    need("names no opencl device" not in done.stderr, "PoCL")
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_programs_build_with_another_compiler_and_run_after_their_sources_are_gone(tmp_path):
    cases = [FOLDER / "own" / "launch-forms", FOLDER / "own" / "lambdas"]
    for case in cases:
        shutil.copytree(case, tmp_path / "my sources" / case.name)
    shutil.copy(SAMPLES / "program" / "heat.cu", tmp_path / "my sources")
    done = command("my sources", "--to", "opencl", "--program", "-o", "first place", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    shutil.rmtree(tmp_path / "my sources")
    out = (tmp_path / "first place").rename(tmp_path / "moved")
    assert "// Heat spreading" in (out / "heat.cpp").read_text()
    assert not any(os.fsencode(tmp_path) in path.read_bytes() for path in out.rglob("*") if path.is_file())

    cmake_build(out, "clang++-15")
    for case in cases:
        assert_prints_expected(on_pocl(out / "build" / f"{case.name}_main"), case)
    assert on_pocl(out / "build" / "heat") == "after 100 steps the middle is at 3.96, and the heat adds up to 1000\n"

    port = out / "heat.cl"
    port.write_text(port.read_text().replace("distance = 16", "distance = 0"))
    cmake_build(out, "clang++-15")
    assert "adds up to 1000" not in on_pocl(out / "build" / "heat")


def test_files_share_their_device_functions_and_variables(tmp_path):
    case = FOLDER / "runtime" / "files-tonemap"
    assert command(case, "--to", "opencl", "--program", "-o", tmp_path).returncode == 0
    cmake_build(tmp_path, "g++")
    assert_prints_expected(on_pocl(tmp_path / "build" / case.name), case)


def test_an_edited_file_is_kept(tmp_path):
    words = (SAMPLES / "program" / "heat.cu", "--to", "metal", "--program", "-o", tmp_path)
    assert command(*words).returncode == 0
    edited = write(tmp_path, "# mine\n" + (tmp_path / "CMakeLists.txt").read_text(), "CMakeLists.txt")
    again = command(*words)
    assert (again.returncode, again.stderr.count("E0004")) == (1, 1)
    assert edited.read_text().startswith("# mine")


def test_a_kernel_that_macros_hide_is_refused(tmp_path):
    done = command(write(tmp_path, HIDDEN), "--to", "opencl", "--program", "-o", tmp_path / "out")
    assert (done.returncode, "E1009" in done.stderr, (tmp_path / "out").exists()) == (1, True, False)
