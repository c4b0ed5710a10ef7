import json

import pytest

from tests.support import write
from transpile import InputError
from transpile.project.discovery import find_sources
from transpile.project.stamp import stamped


def found(*paths, flags=None, **more):
    return {file.relative.as_posix(): file.options for file in find_sources(paths, flags or {}, **more)}


def test_a_walk_takes_sources_and_nothing_else(tmp_path):
    for name in [
        "a.cu",
        "sub/b.cuh",
        "sub/kept.gen.cu",
        "x.gen.cu",
        "build/c.cu",
        "old/d.cu",
        "out/e.cu",
        ".cache/f.cu",
    ]:
        write(tmp_path, "", name)
    write(tmp_path, "from numba import cuda\n@cuda.jit\ndef k(): pass\n", "kernels.py")
    write(tmp_path, "print('plain')\n", "script.py")
    write(tmp_path, "\ufeffbuild/\r\n*.gen.cu\r\n", ".gitignore")
    write(tmp_path, "!kept.gen.cu\n", "sub/.gitignore")
    (tmp_path / "kernels.cu").write_bytes(stamped("// a port of kernels.py", "0" * 12))
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    names = found(tmp_path, exclude=["old"], output=tmp_path / "out")
    assert list(names) == ["a.cu", "kernels.py", "sub/b.cuh", "sub/kept.gen.cu"]


def test_options_come_from_the_build_then_the_settings_then_the_flags(tmp_path):
    write(tmp_path, "", "src/a.cu")
    write(tmp_path, "", "src/b.cu")
    write(tmp_path, "-I../gen\n", "build/includes.rsp")
    line = "nvcc -DBUILD=1 -D 'NAME=a b' -DGONE -UGONE -isystem=../lib --options-file includes.rsp -c ../src/a.cu"
    commands = [{"directory": str(tmp_path / "build"), "file": "../src/a.cu", "command": line}]
    write(tmp_path, json.dumps(commands), "build/compile_commands.json")
    settings = '[tool.transpile]\ndefines = ["ALL"]\narch = "sm_70"\n[tool.transpile.files."b.cu"]\nfast-math = true\n'
    write(tmp_path, settings, "pyproject.toml")

    a, b = found(tmp_path / "src", flags={"defines": ["FLAG"], "arch": "sm_90"}).values()
    assert a.defines == ("BUILD=1", "NAME=a b", "ALL", "FLAG")
    assert a.includes == (tmp_path / "gen", tmp_path / "lib")
    assert (a.arch, a.fast_math, a.root) == ("sm_90", False, tmp_path)
    assert (b.defines, b.fast_math) == (("ALL", "FLAG"), True)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (b'\n\ndefnes = ["A"]', "transpile.toml:3:1.*did you mean `defines`"),
        (b'to = ["metl"]', "transpile.toml:1:1.*did you mean `metal`"),
        (b'includes = "src"', "must be a list of strings"),
        (b'fp64 = "par"', "did you mean `pair`"),
        (b"version = 2", "newer transpile"),
        (b"to = [", "not TOML"),
        ('arch = "sm_80"'.encode("utf-16"), "UTF-16"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, settings, words):
    (tmp_path / "transpile.toml").write_bytes(settings)
    with pytest.raises(InputError, match=f"(?s){words}") as caught:
        found(write(tmp_path, ""))
    assert caught.value.diagnostics[0].code == ("E0001" if words == "UTF-16" else "E0003")


def test_settings_saved_on_windows(tmp_path):
    (tmp_path / "transpile.toml").write_bytes('\ufeff# réglages\r\ndefines = ["A"]\r\n'.encode())
    assert found(write(tmp_path, ""))["kernel.cu"].defines == ("A",)


def test_a_header_does_not_take_its_sources_port(tmp_path):
    files = find_sources([write(tmp_path, "", name) for name in ("a.cu", "a.cuh", "b.cuh")], {})
    assert [file.port_path("opencl", None).name for file in files] == ["a.cl", "a.cuh.cl", "b.cl"]


def test_only_our_own_outputs_are_skipped(tmp_path):
    port = stamped("// Ported from kernels.py to CUDA by transpile.\n__global__ void k() {}", "0" * 12)
    line = port.splitlines(keepends=True)[-1]
    files = {
        "kernels.py": b"",
        "kernels.cu": port + b"// edited\n",
        "untouched.cu": port,
        "adopted/kernels.cu": port + b"// edited, and its Python is gone\n",
        "quotes.py": b"",
        "quotes.cu": b"__global__ void k() {}\n" + line,
        "quotes.h": b"__device__ int x;\n" + line,
        "quotes.cl": stamped("// a port", "0" * 12),
        "quotes.cl.h": stamped("// launchers for a __global__", "0" * 12) + b"// edited\n",
    }
    for name, data in files.items():
        write(tmp_path, "", name).write_bytes(data)
    assert list(found(tmp_path, host_files=True)) == ["adopted/kernels.cu", "quotes.cu", "quotes.h"]
