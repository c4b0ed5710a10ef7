import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from tests.support import CONFORMANCE, command, need, write
from transpile.check import CheckSettings, check_file
from transpile.check.baseline import Baseline
from transpile.check.jobs import Job
from transpile.cli.verdicts import run_checks
from transpile.options import Options
from transpile.project.discovery import find_sources
from transpile.runtimes.metal.emulator import MetalEmulator

SOURCE = """\
__global__ void scale(float* y, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = y[i] * a + 1.0f;
}
"""
RACY = "__global__ void racy(int* y) { *y += threadIdx.x + 1; }\n"


@pytest.fixture
def project(tmp_path):
    write(tmp_path, SOURCE, "src/scale.cu")
    return tmp_path


def check(project, *args, **more):
    return command("check", *args, "--device", "emulator", cwd=project, **more)


def test_it_tests_the_port_beside_the_source_or_else_a_fresh_one(project):
    fresh = check(project, "src", "--to", "opencl")
    assert fresh.returncode == 0
    assert "equivalent" in fresh.stdout and "fresh port on the emulator" in fresh.stdout
    assert command("src/scale.cu", "--to", "opencl", cwd=project).returncode == 0
    port = project / "src" / "scale.cl"
    port.write_text(port.read_text().replace("+ 1.0f", "- 1.0f"))

    edited = check(
        project, "src", "--to", "opencl", "--junit", "j.xml", "--json", "r.json", env={"GITHUB_ACTIONS": "true"}
    )
    assert edited.returncode == 1
    assert "first" in edited.stdout and "y[0] is" in edited.stdout
    assert "::error file=src/scale.cu,line=1" in edited.stdout
    assert 'failures="1"' in (project / "j.xml").read_text()
    (result,) = json.loads((project / "r.json").read_text())["results"]
    assert (result["verdict"], result["port"]) == ("different", "src/scale.cl")
    again = command(*shlex.split(result["reproduce"])[1:], cwd=project)
    assert (again.returncode, again.stdout.splitlines()[0]) == (1, edited.stdout.splitlines()[0])


def test_a_missing_port_fails_and_a_stale_one_is_named(project):
    missing = check(project, "src", "--to", "opencl", "-o", "out")
    assert (missing.returncode, "E0933" in missing.stdout) == (1, True)
    command("src", "--to", "opencl", "-o", "out", cwd=project)
    write(project, SOURCE.replace("1.0f", "2.0f"), "src/scale.cu")
    stale = check(project, "src", "--to", "opencl", "-o", "out")
    assert (stale.returncode, "W0932" in stale.stdout, "different" in stale.stdout) == (1, True, True)


def test_a_port_written_by_hand(project):
    body = "{ int i = get_global_id(0); if (i < n) y[i] = fma(y[i], a, 1.0f); }"
    write(project, f"kernel void scale(global float* y, float a, int n) {body}", "mine.cl")
    assert check(project, "src/scale.cu", "--against", "mine.cl").returncode == 0


def test_init_writes_launches_that_pass_and_keeps_what_was_there(project):
    launches = write(project, "# mine\n", "src/scale.launch.toml")
    assert check(project, "src", "--init").returncode == 0
    text = launches.read_text()
    assert text.startswith("# mine\n") and 'kernel = "scale"' in text
    assert check(project, "src", "--init").returncode == 0
    assert launches.read_text() == text
    assert check(project, "src", "--to", "opencl").returncode == 0


def test_a_recording_is_replayed_until_its_source_changes(project):
    launches = write(project, '[[launch]]\nkernel = "scale"  # mine\nargs.n = 77\n', "src/scale.launch.toml")
    recorded = check(project, "src", "--record")
    assert (recorded.returncode, "W0937" in recorded.stderr or "NVIDIA" in recorded.stdout) == (0, True)
    text, files = launches.read_text(), sorted((project / "src" / "scale.recording").iterdir())
    assert "# mine" in text
    assert all(np.load(file, allow_pickle=False)["y"].size for file in files)
    assert "recorded on" in check(project, "src", "--to", "opencl").stdout

    write(project, f"// A comment changes no result.\n{SOURCE}", "src/scale.cu")
    commented = check(project, "src", "--to", "opencl")
    assert (commented.returncode, "W0955" in commented.stdout) == (0, True)
    write(project, SOURCE.replace("1.0f", "2.0f"), "src/scale.cu")
    stale = check(project, "src", "--to", "opencl")
    assert (stale.returncode, "E0929" in stale.stdout) == (1, True)
    check(project, "src", "--record")
    assert launches.read_text().count("[[launch]]") == text.count("[[launch]]")
    assert not any(file.exists() for file in files if "expected" in file.name)


def test_a_recording_from_a_gpu_is_what_the_port_must_match(tmp_path):
    case = shutil.copytree(
        CONFORMANCE / "basics" / "saxpy-grid-stride", tmp_path / "case", copy_function=shutil.copyfile
    )
    passed = check(case, "kernel.cu", "--to", "opencl")
    assert (passed.returncode, "recorded on NVIDIA H200" in passed.stdout) == (0, True)
    expected = dict(np.load(case / "expected.npz"))
    expected["y"][5] += 1
    np.savez(case / "expected.npz", **expected)
    assert "y[5] is" in check(case, "kernel.cu", "--to", "opencl").stdout


def test_what_record_wrote_on_a_gpu_replays_without_one():
    done = check(Path(__file__).parent / "recorded_on_gpu", ".", "--to", "metal")
    assert (done.returncode, "2 launches" in done.stdout, "recorded on NVIDIA" in done.stdout) == (0, True, True)


def test_a_baseline_turns_a_repository_green_and_shards_divide_it(project):
    write(project, RACY, "src/racy.cu")
    assert check(project, "src", "--to", "opencl", "--update-baseline", "--shard", "1/2").returncode == 0
    both = check(project, "src", "--to", "opencl")
    assert (both.returncode, both.stdout.splitlines()[-1]) == (
        0,
        "2 checks: 1 equivalent, 1 inconclusive (1 accepted by the baseline)",
    )
    second = check(project, "src", "--to", "opencl", "--shard", "2/2", "--require-hardware")
    assert (second.returncode, "racy" in second.stdout, "E0934" in second.stdout) == (1, False, True)


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        (["src", "--kernel", "sacle"], 2, "did you mean `scale`"),
        (["src", "--shard", "3/2"], 2, "not a shard"),
        (["src/scale.cu", "--against", "port.txt"], 2, "must end in"),
        (["empty.cu"], 1, "E0938"),
    ],
)
def test_a_check_of_nothing_does_not_pass(project, args, status, words):
    write(project, "", "empty.cu")
    done = check(project, *args)
    assert (done.returncode, words in done.stderr) == (status, True)


def test_the_pytest_plugin_in_another_project(project):
    write(project, RACY, "src/racy.cu")
    write(project, "[pytest]\ntranspile_to = opencl\ntranspile_device = emulator\n", "pytest.ini")

    def run(*args):
        arguments = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider", *args]
        return subprocess.run(arguments, cwd=project, capture_output=True, text=True, check=False)

    first = run()
    assert first.returncode == 1
    assert "src/scale.cu::scale[opencl] PASSED" in first.stdout and "data race" in first.stdout
    assert run("-k", "scale").returncode == 0
    write(project, '["src/racy.cu"]\nracy = { opencl = "inconclusive" }\n', "transpile-baseline.toml")
    assert "1 passed, 1 xfailed" in run("-n", "2").stdout


def test_init_leaves_the_check_as_strict_as_it_was(tmp_path):
    write(tmp_path, SOURCE.replace("y[i] * a + 1.0f", "y[i] < 0 ? 0 : y[i]"), "scale.cu")
    command("scale.cu", "--to", "opencl", cwd=tmp_path)
    right = check(tmp_path, "scale.cu", "--to", "opencl").stdout
    assert check(tmp_path, "scale.cu", "--init").returncode == 0
    assert check(tmp_path, "scale.cu", "--to", "opencl").stdout == right
    port = tmp_path / "scale.cl"
    port.write_text(re.sub(r"y\[i] = .*;", "y[i] = fmax(y[i], 0.0f);", port.read_text()))  # It loses NaN.
    assert check(tmp_path, "scale.cu", "--to", "opencl").stdout.startswith("different")


@pytest.mark.parametrize("flag", ["--json", "--junit"])
def test_a_report_replaces_only_an_earlier_one(project, flag):
    refused = check(project, "--to", "opencl", flag, "src/scale.cu", "src")
    assert (refused.returncode, "E0004" in refused.stderr) == (2, True)
    assert (project / "src" / "scale.cu").read_text() == SOURCE
    assert [check(project, "src", "--to", "opencl", flag, "report").returncode for _ in range(2)] == [0, 0]


def test_a_port_has_one_place_in_the_projects_output(project):
    write(project, 'to = ["opencl"]\noutput = "ports"\n', "transpile.toml")
    write(project, SOURCE.replace("1.0f", "2.0f"), "other/scale.cu")
    assert [command(path, cwd=project).returncode for path in ("src", "other/scale.cu")] == [0, 0]
    for path in (".", "src", "src/scale.cu", "other"):
        done = check(project, path)
        assert (done.returncode, "fresh" in done.stdout) == (0, False)


def test_only_a_check_of_nothing_in_any_shard_fails(project):
    write(project, "", "src/empty.cu")
    assert check(project, "src", "--to", "opencl", "--shard", "1/2", "-k", "scale").returncode == 0
    assert check(project, "src", "--to", "opencl", "--shard", "3/3").returncode == 0
    assert check(project, "src", "--shard", "1/2", "-k", "sacle").returncode == 2
    write(project, "", "src/scale.cu")
    assert check(project, "src", "--shard", "1/2").returncode == 1


def test_a_changed_rule_outdates_ports_and_recordings(project):
    rule = '[[rule]]\ncuda = "float twice(float a)"\nportable = "a * 2.0f"\n'
    write(project, rule, "rules.toml")
    write(project, 'to = ["opencl"]\nrules = ["rules.toml"]\n', "transpile.toml")
    write(project, SOURCE.replace("y[i] * a", "twice(y[i])"), "src/scale.cu")
    assert (command("src", cwd=project).returncode, check(project, "src", "--record").returncode) == (0, 0)
    write(project, f'{rule}metal = "a + a"\n', "rules.toml")
    done = check(project, "src")
    assert (done.returncode, "W0932" in done.stdout) == (0, True)
    write(project, rule.replace("2.0f", "3.0f"), "rules.toml")
    assert "E0929" in check(project, "src", "--fresh").stdout


def test_recording_again_keeps_comments_and_what_a_gpu_recorded(project):
    hidden = {"TRANSPILE_DEVICE": "emulator"}
    check(project, "src", "--record", env=hidden)
    launches = project / "src" / "scale.launch.toml"
    mine = '# my regression\n[[launch]]\nkernel = "scale"\nargs.n = 3\n'
    launches.write_text(f"{launches.read_text()}\n{mine}")
    assert check(project, "src", "--record", env=hidden).returncode == 0
    assert mine in launches.read_text()
    launches.write_text(from_gpu := launches.read_text().replace("the emulator", "NVIDIA H200"))
    assert "E0934" in check(project, "src", "--record", env=hidden).stderr
    assert launches.read_text() == from_gpu


def test_an_argument_called_source_makes_no_recording_of_a_launch(project):
    write(project, SOURCE.replace("float a", "float source").replace("* a", "* source"), "src/scale.cu")
    mine = '[[launch]]\nkernel = "scale"\n[launch.args]\nsource = 3\n'
    launches = write(project, mine, "src/scale.launch.toml")
    assert (check(project, "src", "--record").returncode, launches.read_text().startswith(mine)) == (0, True)


def test_diff_passes_over_refusals_that_the_baseline_accepts(project):
    refused = "__global__ void timed(long long* t) { *t = clock64(); }\n"
    write(project, refused, "src/timed.cu")
    port = ("src", "--to", "metal", "-o", "out")
    assert (command(*port, cwd=project).returncode, command(*port, "--diff", cwd=project).returncode) == (1, 1)
    check(project, "src", "--to", "metal", "--update-baseline")
    assert command(*port, "--diff", cwd=project).returncode == 0
    write(project, refused.replace("timed", "another"), "src/another.cu")
    assert command(*port, "--diff", cwd=project).returncode == 1


@pytest.mark.parametrize("parameters", ["long n)", "int n, int m)"])
@pytest.mark.parametrize(("target", "suffix"), [("opencl", ".cl"), ("hip", ".hip")])
def test_a_port_with_other_parameters_is_not_run(project, target, suffix, parameters):
    command("src/scale.cu", "--to", target, cwd=project)
    port = project / "src" / f"scale{suffix}"
    port.write_text(port.read_text().replace("int n)", parameters))
    done = check(project, "src", "--to", target, "--update-baseline")
    assert (done.returncode, done.stdout[:7], "does not take the arguments" in done.stdout) == (1, "not run", True)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('args.y = { dtype = "flaot32" }', "not a NumPy type"),
        ('args.y = { dtype = "float64" }', "points to float32"),
        ('args.n = "12"', "string `12`"),
    ],
)
def test_a_mistyped_argument_is_reported_at_its_line(project, line, words):
    write(project, f'[[launch]]\nkernel = "scale"\n{line}\n', "src/scale.launch.toml")
    done = check(project, "src", "--to", "opencl")
    assert (done.returncode, "scale.launch.toml:3" in done.stderr, words in done.stderr) == (2, True, True)


@pytest.mark.parametrize(("recorded_on", "verdict"), [("NVIDIA H200", "equivalent"), ("the emulator", "not run")])
def test_hardware_is_required_of_recordings_and_not_of_the_launches_beside_them(
    project, monkeypatch, recorded_on, verdict
):
    check(project, "src", "--init")
    check(project, "src", "--record", env={"TRANSPILE_DEVICE": "emulator"})
    launches = project / "src" / "scale.launch.toml"
    launches.write_text(launches.read_text().replace("the emulator", recorded_on))
    monkeypatch.setenv("TRANSPILE_DEVICE", "emulator")
    monkeypatch.setattr(MetalEmulator, "kind", "gpu")
    (result,) = check_file(project / "src" / "scale.cu", Options(), ["metal"], CheckSettings(require_hardware=True), {})
    assert result.verdict == verdict


def test_initial_launches_serve_where_none_can_be_guessed(project):
    check(project, "src", "--init")
    done = check(project, "src", "--to", "hip", env={"TRANSPILE_CXX": need(shutil.which("g++"), "g++")})
    assert (done.returncode, "3 launches" in done.stdout) == (0, True)


def test_a_report_goes_into_a_pipe_whatever_compiler_the_environment_names(project):
    os.mkfifo(pipe := project / "results.json")
    with ThreadPoolExecutor() as pool:
        report = pool.submit(pipe.read_text)
        done = check(project, "src", "--to", "opencl", "--rerun", "--json", pipe, env={"CXX": "no-such-compiler"})
    assert (done.returncode, json.loads(report.result())["passed"], pipe.is_fifo()) == (0, True, True)


def test_recording_again_keeps_a_tolerance_that_was_added(project):
    check(project, "src", "--record")
    path = project / "src" / "scale.launch.toml"
    path.write_text(path.read_text().replace('kernel = "scale"\n', 'kernel = "scale"\nrtol = 0.0\n', 1))
    for seed in (0, 1):
        assert check(project, "src", "--record", "--seed", seed).returncode == 0
        assert path.read_text().count("rtol = 0.0") == 1


def test_a_shape_with_too_many_axes_is_a_mistake_in_the_launch_file(project):
    write(project, f'[[launch]]\nkernel = "scale"\nargs.y = {{ shape = {[1] * 65} }}\n', "src/scale.launch.toml")
    done = check(project, "src")
    assert (done.returncode, "scale.launch.toml:3" in done.stderr, "E0901" in done.stderr) == (2, True, True)


def test_pytest_does_not_import_the_package_that_holds_a_kernel(tmp_path):
    write(tmp_path, "import built_by_nvcc\n", "ops/__init__.py")
    write(tmp_path, SOURCE, "ops/csrc/scale.cu")
    words = [sys.executable, "-m", "pytest", "ops", "--transpile-to", "metal", "--transpile-device", "emulator"]
    assert "1 passed" in subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=False).stdout


def test_each_verdict_reaches_a_pipe_as_it_comes_and_a_kernel_has_a_budget(project):
    endless = "__global__ void endless(unsigned* y) { for (unsigned k = 0; k != 1; k += 2) y[threadIdx.x] += k; }"
    write(project, f"{SOURCE}{endless}\n", "src/scale.cu")
    write(project, RACY, "src/sum.cu")
    words = [sys.executable, "-m", "transpile", "check", "src", "--to", "opencl", "--device", "emulator", "-j1"]
    with subprocess.Popen(words, cwd=project, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline().startswith("equivalent")
        assert process.poll() is None
        assert "E0925" in process.stdout.read()
    hurried = subprocess.run([*words, "--budget", "0.001"], cwd=project, capture_output=True, text=True, check=False)
    assert "E0942" in hurried.stdout


def test_an_included_file_is_not_checked_again_unless_it_has_a_port_of_its_own(tmp_path):
    write(tmp_path, "__global__ void inner(int* y) { y[threadIdx.x] = 7; }\n", "inner.cu")
    write(tmp_path, '#include "inner.cu"\n', "outer.cu")
    files = find_sources([tmp_path], {})
    work = [Job(file, ("opencl",), {}, CheckSettings(device="emulator")) for file in files]
    outcomes, _ = run_checks(work, 1, Baseline(tmp_path / "none", {}))
    assert {each.file.path.name: len(each.results) for each in outcomes} == {"outer.cu": 1, "inner.cu": 0}
    write(tmp_path, "kernel void inner(global int* y) { y[get_local_id(0)] = 8; }\n", "inner.cl")
    assert "different" in command("check", ".", "--to", "opencl", "--device", "emulator", cwd=tmp_path).stdout
