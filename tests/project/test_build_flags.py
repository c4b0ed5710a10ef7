"""A source is read with the flags that its project's build gives it."""

import json
import re

import pytest

import transpile
from tests.support import write
from transpile.options import RUN_TIME_VALUE
from transpile.pipeline import porting
from transpile.project.discovery import find_sources
from transpile.project.job import Job, run_job

KERNEL = "__global__ void k(int *o) { o[0] = TILE; }"


def listed(folder, command):
    write(folder, json.dumps([{"directory": ".", "file": "k.cu", "command": command}]), "compile_commands.json")
    (file,) = find_sources([folder], {})
    return file


def scripted(folder, script, others=(), **flags):
    write(folder, KERNEL, "cuda/k.cu")
    write(folder, "from torch.utils.cpp_extension import CUDAExtension, load\n" + script, "src/model.py")
    for name, text in dict(others).items():
        write(folder, text, name)
    return next(file for file in find_sources([folder], flags) if file.path.name == "k.cu")


def own(options):
    """Without the macros that PyTorch adds to every build."""
    assert "__CUDA_NO_HALF_OPERATORS__" in options.defines
    return [define for define in options.defines if not define.startswith("__CUDA")]


def test_flags_have_nvccs_meaning(tmp_path):
    write(tmp_path, "#define TILE 16", "inc/cfg.h")
    write(tmp_path, "__global__ void k(int *o) { *o = TILE + HOST + A + B + __CUDA_ARCH__; }", "k.cu")
    flags = (
        "-Iinc -include cfg.h -Xcompiler=-DHOST=4 -arch=sm_60 -DA=1,B=2 -UC -std=c++14 -ftz=true -fmad=false -rdc=true"
    )
    file = listed(tmp_path, f"ccache nvcc {flags} -c k.cu")
    options = file.options
    assert (options.defines, options.undefines, file.notes) == (("__CUDACC_RDC__", "HOST=4", "A=1", "B=2"), ("C",), ())
    assert (options.arch, options.std, options.flush_denormals, options.fmad) == ("sm_60", "c++14", True, False)
    assert [kernel.name for kernel in porting.read(file.path, options).kernels] == ["k"]


def test_the_api_takes_the_flags_of_the_project_that_it_is_given(tmp_path):
    path = write(tmp_path, f"#ifndef TILE\n#define TILE 101\n#endif\n{KERNEL}", "k.cu")
    listed(tmp_path, "nvcc -DTILE=202 k.cu")
    calls = ({}, {"root": tmp_path}, {"root": tmp_path, "defines": {"TILE": 303}})
    sources = [transpile.port(path, to="opencl", **options).source for options in calls]
    assert [re.findall(r"#define TILE (\d+)", source) for source in sources] == [["101"], ["202"], ["303"]]


def test_a_comma_in_another_compilers_macro_is_part_of_it(tmp_path):
    write(tmp_path, KERNEL, "k.cu")
    file = listed(tmp_path, "clang++ -x cuda -Wall -DPAIR=1,2 -c k.cu")
    assert (file.options.defines, file.notes) == (("PAIR=1,2",), ())


@pytest.mark.parametrize(("flag", "code"), [("--new-flag", "W0030"), ("-Xcompiler -funsigned-char", "E0032")])
def test_a_flag_that_is_not_applied_is_reported(tmp_path, flag, code):
    write(tmp_path, KERNEL, "k.cu")
    file = listed(tmp_path, f"nvcc {flag} -DTILE=1 -c k.cu")
    (note,) = file.notes
    assert (note.code, note.span.line, flag.split()[-1] in note.message) == (code, 1, True)
    assert bool(run_job(Job(file, {"opencl": tmp_path / "k.cl"})).targets) == (code == "W0030")


def test_a_header_has_the_flags_of_the_file_that_includes_it(tmp_path):
    write(tmp_path, KERNEL, "k.cuh")
    write(tmp_path, '#include "k.cuh"', "k.cu")
    write(tmp_path, '[{"directory": ".", "file": "k.cu", "command": "nvcc -DTILE=2 k.cu"}]', "compile_commands.json")
    assert [file.options.defines for file in find_sources([tmp_path], {})] == [("TILE=2",)] * 2


@pytest.mark.parametrize(
    "script",
    [
        'T = 4 * 4\nload(name="k", sources=["cuda/k.cu"], extra_cuda_cflags=["-Xptxas -O3", f"-DTILE={T}"])',
        'flags = ["-D", "TILE=%d" % 16]\nif unknown():\n    flags += ["-DDEBUG"]\nload("k", ["cuda/k.cu"], [], flags)',
        """flags = []
def add(to, verbose=False):
    to += ["-DTILE=16"]
    if verbose:
        flags.append("-DVERBOSE")
add(flags)
load("k", ["cuda/k.cu"], [], flags)""",
        """import argparse
parser = argparse.ArgumentParser()
parser.add_argument("-t", "--tile-size", default=16, type=int)
args = parser.parse_args()
class Model:
    def build(self):
        load(name="k", sources=["cuda/k.cu"], extra_cuda_cflags=["-DTILE=" + str(args.tile_size)])""",
        """import glob, os.path as osp, torch
def extension(name, **more):
    here = osp.dirname(osp.dirname(osp.abspath(__file__)))
    sources, macros = [], []
    if torch.cuda.is_available():
        sources += glob.glob(osp.join(here, "*", "*.cu"))
        macros.append(("TILE", more["tile"]))
    else:
        raise SystemExit
    return CUDAExtension(name, [osp.join(here, each) for each in sources], define_macros=macros)
setup(ext_modules=[extension("k", tile=16)])""",
        """from pathlib import Path
CUDAExtension("k", sources=[str(p) for p in (Path(__file__).parent.parent / "cuda").glob("*.cu")],
              extra_compile_args={"cxx": ["-DTILE=1"], "nvcc": ["-DTILE={}".format(16)]})""",
    ],
)
def test_a_script_is_read_for_its_macros(tmp_path, script):
    file = scripted(tmp_path, script)
    assert own(file.options) == ["TILE=16"]
    assert [(note.code, note.span.file) for note in file.notes] == [("N0031", str(tmp_path / "src" / "model.py"))]


@pytest.mark.parametrize(
    "script",
    [
        'if unknown():\n    flags += ["-D", "FAST"]',
        'flags.append("-DFAST" if unknown() else "")',
        'flags += ["-DFAST=1"] if unknown() else ["-DFAST=2"]',
        'def add(to):\n    if unknown():\n        to.append("-O3 -DFAST")\nadd(flags)',
        'def add():\n    if unknown():\n        flags.append("-DFAST")\nadd()',
        'try:\n    import fast\n    flags.append("-DFAST")\nexcept ImportError:\n    pass',
        'flags += [f"-D{name}" for name in ["FAST"] if unknown(name)]',
        'for each in unknown():\n    flags.append("-DFAST")',
        'macros += [("FAST", None)] if unknown() else []',
        "from helpers import more\nflags += more()",
    ],
)
def test_a_macro_that_a_script_may_or_may_not_give_is_asked_for(tmp_path, script):
    call = 'CUDAExtension("k", ["cuda/k.cu"], define_macros=macros, extra_compile_args={"nvcc": flags})'
    script = f'flags, macros = ["-D", "TILE=16"], []\n{script}\n{call}'
    text = f"{KERNEL}\n__global__ void tests(int *o) {{\n#ifdef FAST\n*o = 1;\n#endif\n}}"
    others = {"cuda/k.cu": text, "helpers.py": 'def more():\n    return ["-DFAST"]'}

    def refusals(**flags):
        file = scripted(tmp_path, script, others, **flags)
        return [
            (r.kernel, d.code, d.span.line)
            for r in porting.read(file.path, file.options).refusals
            for d in r.diagnostics
        ]

    assert refusals() == [("tests", "E0132", 3)]
    assert refusals(defines=["FAST"]) == refusals(undefines=["FAST"]) == []


def test_fast_math_under_an_unknown_condition_is_left_out_and_reported(tmp_path):
    file = scripted(tmp_path, 'load("k", ["cuda/k.cu"], [], ["--use_fast_math"] if unknown() else [])')
    assert (file.options.fast_math, [(note.code, note.span.line) for note in file.notes]) == (False, [("W0030", 2)])


def test_scripts_that_disagree_are_named(tmp_path):
    call = 'load("k", ["cuda/k.cu"], extra_cuda_cflags=["-DTILE=%d"])'
    file = scripted(tmp_path, call % 1, {"src/other.py": call % 2})
    assert (own(file.options), "other.py:1 gives -DTILE=2" in file.notes[0].message) == (["TILE=1"], True)


@pytest.mark.parametrize("tile", ["size", "options.size", "int(os.getenv('SIZE', 0))"])
def test_a_default_does_not_hold_in_the_branch_that_it_rules_out(tmp_path, tile):
    script = f"""import os, types
size, options = 0, types.SimpleNamespace(size=0, other=2)
if {tile} > 0:
    load("k", ["cuda/k.cu"], [], [f"-DTILE={{{tile}}}", f"-DOTHER={{options.other}}"])"""
    assert sorted(own(scripted(tmp_path, script).options)) == ["OTHER=2", f"TILE={RUN_TIME_VALUE}"]


def test_a_script_that_cannot_be_parsed_is_named(tmp_path):
    assert [(note.code, note.span.line) for note in scripted(tmp_path, "print 'old'").notes] == [("W0030", 2)]


def test_a_script_is_not_run_and_another_may_set_its_environment(tmp_path):
    script = f"""import os
open({str(tmp_path / "ran")!r}, "w")
while True: pass
load(name="k", sources=["cuda/k.cu"], extra_include_paths=["cuda"],
     extra_cuda_cflags=[f"-DTILE={{int(os.environ['TILE'])}}"])"""
    options = scripted(tmp_path, script, {"train.py": "import os\nos.environ['TILE'] = str(2 ** 3)"}).options
    assert (own(options), options.includes, (tmp_path / "ran").exists()) == (
        ["TILE=8"],
        (tmp_path / "cuda",),
        False,
    )


@pytest.mark.parametrize("use", ["*o = TILE;", "\n#if TILE > 4\n*o = 1;\n#endif\n"])
def test_a_value_that_only_a_run_can_tell_is_asked_for(tmp_path, use):
    script = 'load(name="k", sources=["cuda/k.cu"], extra_cuda_cflags=[f"-DTILE={measure()}"])'
    text = f"#ifndef TILE\n#define TILE 1\n#endif\n__global__ void k(int *o) {{ {use} }}\n__global__ void other() {{}}"
    file = scripted(tmp_path, script, {"cuda/k.cu": text})
    assert own(file.options) == [f"TILE={RUN_TIME_VALUE}"]
    (refusal,) = porting.read(file.path, file.options).refusals
    assert [(d.code, "`TILE`" in d.message) for d in refusal.diagnostics] == [("E0132", True)]
    assert own(scripted(tmp_path, script, defines=["TILE=3"]).options) == ["TILE=3"]
