import pickle
import re

import numpy as np
import pytest

import transpile
from tests.support import refusal_codes, run_kernel, write
from transpile import ir, rulebook
from transpile.core.diagnostics import InputError
from transpile.frontends.cuda import compile_library
from transpile.rulebook.checks import check_rule
from transpile.rulebook.describe import describe
from transpile.rulebook.library import load_library

OWN_RULES = """
[[rule]]
cuda = "$T square_plus($T x, $T y)"
each = { T = ["int", "float"] }
portable = "x * x + y"

[[rule]]
cuda = "float limit(float x)"
opencl = "clamp(x, 0.0f, 1.0f)"
metal = "metal::saturate(x)"
hip = "__saturatef(x)"

[[rule]]
cuda = "int __popc(unsigned int x)"
opencl = "42"
"""


def test_our_rules_pass_the_checks_that_users_rules_get():
    book = rulebook.load()
    for rule in book.rules:
        check_rule(book, rule)
    assert len(book.names()) >= 300


def test_a_book_from_the_cache_has_one_object_for_each_rule():
    rules = [rule for rule in rulebook.load().rules if rule.aliases][:3]
    book = pickle.loads(pickle.dumps(rulebook.Rulebook(rules)))
    assert book.overloads(rules[2].aliases[0])[-1] is book.overloads(rules[2].prototype.name)[-1] is book.rules[2]
    assert list(book.rules) == rules


def test_library_functions_for_float_use_no_double():
    library = load_library()
    module = compile_library(library.text, tuple(name for name in library.prototypes if name.endswith("_float")))
    assert len(module.functions) > 40
    assert ir.F64 not in set(ir.types_in(ir.walk(*module.functions)))


@pytest.mark.parametrize(("to", "bits"), [("opencl", 42), ("metal", 2), ("hip", 2)])
def test_users_rules_add_and_replace_built_ins(tmp_path, to, bits):
    source = """__global__ void k(float* x, int n) {
        x[0] = 2 * square_plus(n++, 1);
        x[1] = limit(x[1]);
        x[2] = __popc(n);
    }"""
    rules = write(tmp_path, "\ufeff" + OWN_RULES.replace("\n", "\r\n"), "règles.toml")
    module = transpile.load(write(tmp_path, source), to=to, rules=[rules])
    x, _ = run_kernel(module, "k", (1,), (1,), [np.float32([0, 7, 0]), np.int32(4)])
    assert x.tolist() == [34, 1, bits]


def test_a_rule_must_cover_the_target_and_not_lean_on_itself(tmp_path):
    rules = '[[rule]]\ncuda = "int f(int x)"\nportable = "f(x)"\n[[rule]]\ncuda = "int g(int x)"\nopencl = "x"'
    source = "__global__ void a(int* p) { *p = f(*p); }\n__global__ void b(int* p) { *p = g(*p); }"
    codes = refusal_codes(write(tmp_path, source), "metal", rules=[write(tmp_path, rules, "own.toml")])
    assert codes == {"a": ["E0303"], "b": ["E0301"]}


def test_a_rule_must_not_lean_on_itself_through_the_library(tmp_path):
    rules = write(tmp_path, '[[rule]]\ncuda = "float expf(float x)"\nportable = "erfcf(x)"', "own.toml")
    path = write(tmp_path, "__global__ void k(float* x) { *x = erfcf(*x); }")
    assert refusal_codes(path, "opencl", rules=[rules]) == {"k": ["E0303"]}


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ('opencl = "x"', "has no prototype"),
        ('cuda = "float f(float x)"', "has no meaning"),
        ('cuda = "float f(float x)"\nopenc = "x"', "did you mean `opencl`"),
        ('cuda = "float f(float x)"\nmetal = 3', "`metal` must be a string or a table"),
        ('cuda = "float f(float x)"\nmetal = {}', "either `code` or `refuse`"),
        ('cuda = "float f(float x"\nmetal = "x"', "not a C prototype"),
        ('cuda = "float f(float)"\nmetal = "1"', "a type and a name"),
        ('cuda = "long double f(int x)"\nmetal = "x"', "not a type that a rule can use"),
        ('cuda = "float f(float x)"\nmetal = "x +"', "not a C expression"),
        ('cuda = "float f(float x)"\nmetal = "x; x"', "not a single C expression"),
        ('cuda = "float f(float x)"\nmetal = "y"', "`y` is not one of its parameters"),
        ('cuda = "float f(float x)"\nportable = "sqrtff(x)"', "did you mean `sqrtf`"),
        ('cuda = "float f(float x)"\nportable = "x % 2"', "needs an integer"),
        ('cuda = "float f(float x)"\nportable = "x = 1"', "only through a pointer"),
        ('cuda = "long f(float x)"\nportable = "(long)bit_cast(x)"', "of one size"),
        ('cuda = "char f(char x)"\nportable = "x"\nptx = "not.b8"', "16, 32 or 64 bits"),
        ('cuda = "int f(int x)"\nportable = "x"\nptx = "not.b32; trap"', "one instruction"),
        ('cuda = "float f(float* x)"\nportable = "x"', "does not fit"),
        ('cuda = "float f(float x)"\nmetal = { code = "g(x)", support = "../g" }', "no support template"),
        ('cuda = "float f(float x)"\nmetal = "x"\neach = { T = "none" }', "must be a list"),
    ],
)
def test_a_mistake_in_a_rule_is_named_at_its_line(tmp_path, fields, complaint):
    with pytest.raises(InputError, match=re.escape(complaint)) as raised:
        rulebook.load((write(tmp_path, f"# Mine\n\n[[rule]]\n{fields}\n", "own.toml"),))
    assert [(found.code, found.span.line) for found in raised.value.diagnostics] == [("E0310", 3)]


def test_descriptions_tell_native_from_supplied_and_refused():
    book = rulebook.load()
    kinds = {name: describe(book.overloads(name)[-1], "metal").kind for name in ("sinf", "sin", "erff", "clock64")}
    assert kinds == {"sinf": "native", "sin": "supplied", "erff": "supplied", "clock64": "refused"}
