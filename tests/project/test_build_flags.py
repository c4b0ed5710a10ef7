"""A source is read with the flags that its project's build gives it."""

import json

import pytest

from tests.support import write
from transpile.options import RUN_TIME_VALUE
from transpile.pipeline import porting
from transpile.project.discovery import find_sources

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


def test_a_comma_in_another_compilers_macro_is_part_of_it(tmp_path):
    write(tmp_path, KERNEL, "k.cu")
    file = listed(tmp_path, "clang++ -x cuda -Wall -DPAIR=1,2 -c k.cu")
    assert (file.options.defines, file.notes) == (("PAIR=1,2",), ())


@pytest.mark.parametrize("flag", ["--new-flag", "-Xcompiler -funsigned-char"])
def test_a_flag_that_is_not_applied_is_reported(tmp_path, flag):
    write(tmp_path, KERNEL, "k.cu")
    (note,) = listed(tmp_path, f"nvcc {flag} -c k.cu").notes
    assert (note.code, flag.split()[-1] in note.message) == ("W0030", True)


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
