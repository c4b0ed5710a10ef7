from pathlib import Path

import pytest

from transpile.core.diagnostics import InputError
from transpile.core.nvcc_flags import parse_nvcc_command, split_command


def parse(text, folder=Path(), **keywords):
    return parse_nvcc_command(split_command(text), folder, **keywords)


def test_a_compile_command():
    command = parse(
        "-std=c++17 -Xcompiler -Wall,-DH -arch=sm_60 -gencode arch=compute_90,code=sm_90 -O3 -dc a.cu -o a.o"
    )
    assert (command.phase, command.inputs, command.output) == ("compile", [Path("a.cu")], Path("a.o"))
    assert (command.std, command.arch, command.optimize, command.relocatable) == ("c++17", "sm_90", "3", True)
    assert (command.host_flags, command.defines, command.unsupported) == (["-Wall"], ["H"], [])


def test_macros_are_split_as_nvcc_splits_them():
    command = parse(r"""-DA=1,B=2 '-DS="a,b"' '-DG=1\,2' -D=Z=3 -D Y -DC -UC""")
    assert command.defines == ["A=1", "B=2", 'S="a,b"', "G=1,2", "Z=3", "Y"]
    assert command.undefines == ["C"]


def test_other_compilers_keep_commas_and_undefine_in_order():
    assert parse("'-DF(a,b)=a' -DA=1 -UA", nvcc=False).defines == ["F(a,b)=a"]


def test_flags_that_begin_like_a_library_are_not_libraries():
    command = parse("-lineinfo -lm -l z -lib -Llib")
    assert (command.phase, command.linker_flags) == ("library", ["-lm", "-lz", "-Llib"])


def test_no_flag_is_dropped():
    assert parse("-ptx --no-align-double -m32 -x ptx -fPIC").unsupported == [
        "-ptx",
        "--no-align-double",
        "-m32",
        "-x=ptx",
        "-fPIC",
    ]
    assert parse("-fPIC -forward-unknown-to-host-compiler").host_flags == ["-fPIC"]


def test_option_files(tmp_path):
    (tmp_path / "flags.rsp").write_text('-I"my headers" -isystem=other')
    command = parse("--options-file flags.rsp", tmp_path)
    assert (command.includes, command.system_includes) == ([tmp_path / "my headers"], [tmp_path / "other"])
    (tmp_path / "loop.rsp").write_text("@loop.rsp")
    with pytest.raises(InputError, match="names itself"):
        parse("@loop.rsp", tmp_path)


def test_a_missing_value_is_an_error():
    with pytest.raises(InputError, match="E1001"):
        parse("a.cu -o")
