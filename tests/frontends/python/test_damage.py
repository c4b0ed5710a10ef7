"""Damaged kernels are ported to valid IR or refused, never met with a traceback."""

import os
import re
import warnings
from random import Random

import pytest

from tests.frontends.python import test_cupy, test_numba
from transpile.frontends.python import signature_of
from transpile.ir.validate import validate
from transpile.options import Options
from transpile.pipeline import porting

WORD = re.compile(r"(?<![\w.])[\w.]+(?:\[\w+\])?|(?<= )[-+*/%<>=&|^]+(?= )")
ODD = (
    "None",
    "()",
    "-1",
    "0",
    "1e999",
    "1j",
    "'x'",
    "True",
    "(1, 2.0)",
    "math",
    "cuda",
    "range(3)",
    "2**64",
    "len",
    "...",
)


@pytest.mark.parametrize("seed", range(int(os.environ.get("TRANSPILE_CASES", 4))))
def test_swapped_words(seed):
    random = Random(seed)
    case = (test_numba if seed % 4 else test_cupy).case
    head, *functions = re.split(r"\n\n\n(?=@)", case.path.read_text().partition("\n\n\nHELPER")[0])
    for position, function in enumerate(functions):
        decorator, signature, body = function.split("\n", 2)
        found = [
            word for word in WORD.finditer(body) if word[0] not in ("if", "for", "in", "else", "=", "def", "while")
        ]
        word = random.choice(found)
        alike = [other[0] for other in found if other[0][0].isalnum() == word[0][0].isalnum()]
        changed = body[: word.start()] + random.choice(random.choice((alike, alike, ODD))) + body[word.end() :]
        try:
            with warnings.catch_warnings(action="ignore"):
                compile(f"{signature}\n{changed}", "damaged", "exec")
        except SyntaxError:
            continue
        functions[position] = "\n".join((decorator, signature, changed))
    options = Options(instantiate=tuple(signature_of(name, launch[1]) for name, launch in case.launches.items()))
    source = porting.read(case.path, options, "\n\n\n".join((head, *functions)).encode())
    validate(porting.lower(source).module, "the Python front end")
    assert all(found.span.line and found.hint for refusal in source.refusals for found in refusal.diagnostics)
    assert source.kernels or source.refusals
