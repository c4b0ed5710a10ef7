"""Compilers that we did not write must take the ports."""

import re
import shutil
import subprocess
import tomllib
from itertools import cycle
from pathlib import Path

import pytest

import transpile
from tests.support import CONFORMANCE, need, write
from transpile.runtimes import hip

SOURCES = sorted(CONFORMANCE.glob("*/*/kernel.cu"))


def name_of(value):
    return value.parent.name if isinstance(value, Path) else value


def port_of(source, target):
    [launch] = tomllib.loads(source.with_suffix(".launch.toml").read_text())["launch"]
    instances = [launch["kernel"]] * ("<" in launch["kernel"])
    return transpile.port(source, target, instantiate=instances, allow_locks=source.with_name("may-refuse").exists())


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.parent.name)
def test_clang_has_no_warning_for_the_opencl_port(source):
    clang = need(shutil.which("clang") or shutil.which("clang-15"), "clang")
    run = [clang, "-x", "cl", "-cl-std=CL1.2", "-fsyntax-only", "-"]
    if source.parent.name == "literal-double-promotion":  # Its own `x == 7.6` is never true, and the port keeps that.
        run.append("-Wno-literal-range")
    done = subprocess.run(run, input=port_of(source, "opencl").source, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(("source", "gpu"), list(zip(SOURCES, cycle(("gfx90a", "gfx1030")))), ids=name_of)
def test_the_opencl_port_becomes_amd_machine_code_that_takes_its_largest_block(source, gpu):
    clang = need(shutil.which("clang-15"), "clang 15")
    libraries = need(next(Path("/usr/lib").glob("*/amdgcn/bitcode"), None), "ROCm's device library")
    program = port_of(source, "opencl").program
    run = [clang, "-x", "cl", *program.build_options, "--target=amdgcn-amd-amdhsa", f"-mcpu={gpu}", "-O2", "-S"]
    run += [f"--rocm-device-lib-path={libraries}", "-o", "-", "-"]
    done = subprocess.run(run, input=program.source, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    limits = [int(count) for count in re.findall(r"max_flat_workgroup_size: (\d+)", done.stdout)]
    assert sorted(limits) == sorted(kernel.max_threads or 1024 for kernel in program.kernels)


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.parent.name)
def test_rocm_compiles_the_hip_port(source):
    need(hip.find_compiler(), "ROCm's compiler")
    assert "gfx942 and gfx1100" in hip.compile_for_real(port_of(source, "hip").program)


def test_rocm_takes_the_standard_headers(tmp_path):
    need(hip.find_compiler(), "ROCm's compiler")
    names = ["algorithm", "array", "cfloat", "climits", "cmath", "cstdint", "limits", "type_traits", "utility"]
    kernel = "__managed__ int least;\n__global__ void k(int* p) { p[0] = std::max({p[1], p[2], least}); }\n"
    source = write(tmp_path, "".join(f"#include <{name}>\n" for name in names) + kernel)
    assert hip.compile_for_real(transpile.port(source, "hip").program)
