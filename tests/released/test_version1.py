"""The first release wrote the ports, manifests, recordings and baseline in `version1/`. Never rewrite them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support import command
from transpile.check.baseline import read_baseline
from transpile.launches.description import Data, Fill
from transpile.launches.launch_file import read_launches
from transpile.project.settings import find_settings
from transpile.project.stamp import read_stamp

RELEASED = Path(__file__).parent / "version1"
OUTPUTS = sorted(path.relative_to(RELEASED) for path in (RELEASED / "ports" / "src").iterdir())


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "project")


def check(project, *args):
    done = command("check", *args, "--device", "emulator", "--jobs", 1, "--json", "report.json", cwd=project)
    results = json.loads((project / "report.json").read_text())["results"]
    return done, {(each["kernel"], each["target"]): each for each in results}


def test_settings():
    settings = find_settings(RELEASED / "src")
    assert (settings.to, settings.output) == (("opencl", "hip", "metal"), RELEASED / "ports")
    assert settings.exclude == ("skipped/",)
    assert settings.options["includes"] == [RELEASED / "include"]
    assert (settings.options["defines"], settings.options["arch"]) == (["BIAS=3"], "sm_75")
    assert settings.files == {"src/flawed.cu": {"defines": ["STEP=2"]}}


def test_launch_file():
    gather, from_file, in_place, *recorded = read_launches(RELEASED / "src" / "gather.launch.toml")
    assert (gather.grid, gather.block, gather.seed, gather.rtol, gather.atol) == ((2, 1, 1), (32, 1, 1), 5, 1e-4, 1e-5)
    assert gather.args == {
        "nodes": Data((5, 10)),
        "nodes.kind": Data(fill=Fill("choice", values=(1, 2, 7))),
        "nodes.weight": Data(fill=Fill("normal", -1, 1)),
        "from": Data((50,), Fill("permutation")),
        "extra": Data(null=True),
        "y": Data((50,), value=0),
        "params.n": Data(value=50),
        "params.scale": Data(value=0.25),
        "params.offsets": Data(file=RELEASED / "src" / "offsets.npy"),
        "global.gain": Data(value=0.5),
    }
    assert (from_file.shared_mem, from_file.args["x"].key, in_place.args["y"].same_as) == (128, "words", "x")
    assert [(each.kernel, each.rtol, each.recorded_on) for each in recorded] == [
        ("gather", 1e-4, "the emulator"),
        ("shift<2>", None, "the emulator"),
    ]


def test_baseline():
    racy = {("src/flawed.cu", "total", target): "inconclusive" for target in ("opencl", "hip", "metal")}
    assert read_baseline(RELEASED / "transpile-baseline.toml").entries == racy | {
        ("src/gather.cu", "shift<2>", "metal"): "refused"
    }


def test_the_ports_pass_on_their_launches_and_recordings_and_none_is_stale(project):
    done, results = check(project, ".")
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(results) == 12
    assert "W0932" not in done.stdout
    for kernel, launches in (("gather", 2), ("shift<2>", 3), ("scale", 2)):
        for target in ("opencl", "hip") if kernel == "shift<2>" else ("opencl", "hip", "metal"):
            result = results[kernel, target]
            assert (result["verdict"], result["launches"]) == ("equivalent", launches)
            assert "recorded on" in result["reference"]
            assert result["port"].startswith("ports/src/")


def test_the_recorded_results_are_what_is_compared(project):
    (path,) = (project / "src" / "gather.recording").glob("gather-*.expected.npz")
    arrays = dict(np.load(path))
    arrays["y"][7] += 1
    np.savez(path, **arrays)
    _, results = check(project, "src/gather.cu", "--to", "opencl", "--kernel", "gather")
    assert results["gather", "opencl"]["differences"][0]["index"] == [7]


def test_a_launch_still_gives_the_inputs_that_were_recorded_from_it(project):
    def inputs():
        arrays = np.load(read_launches(project / "src" / "gather.launch.toml")[3].inputs)
        return {name: arrays[name].tobytes() for name in ("nodes", "from", "y", "params.offsets", "global.gain")}

    before = inputs()
    assert command("check", "src/gather.cu", "--record", cwd=project).returncode == 0
    assert inputs() == before


def test_ports_and_manifests_are_known_as_unedited_and_are_replaced_without_force(project):
    assert [read_stamp((project / path).read_bytes()).edited for path in OUTPUTS] == [False] * 18
    with (project / "src" / "gather.cu").open("a") as source:
        source.write("__global__ void added(int* y) { y[threadIdx.x] = 1; }\n")
    done = command(".", "--jobs", 1, cwd=project)
    assert done.returncode == 0, done.stderr
    assert all("added" in (project / path).read_text() for path in OUTPUTS if path.name.startswith("gather."))

    # Host code that was written from the old manifest must still call the new port rightly.
    for name in ("gather.cl.json", "gather.metal.json", "scale.cl.json", "scale.metal.json"):
        old, new = (json.loads((top / "ports" / "src" / name).read_text()) for top in (RELEASED, project))
        assert new["version"] == old["version"]
        for was, now in zip(old["kernels"], new["kernels"], strict=False):
            assert now["entry"] == was["entry"]
            assert [(b["index"], b["from"]) for b in now["bindings"]] == [
                (b["index"], b["from"]) for b in was["bindings"]
            ]
