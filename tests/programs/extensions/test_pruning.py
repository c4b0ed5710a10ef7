"""A program does the same without the declarations of a library that it cannot reach."""

import subprocess

from tests.support import write
from transpile.programs.compilers import host_compiler
from transpile.programs.extensions.pruning import compile_pruned, pruned

LIBRARY = r"""#pragma once
#include <cstdio>

namespace lib {
inline int unused_function() { return '}' + sizeof("{;") + sizeof(R"x(})")x"); }
struct UnusedClass { int x; };
constexpr int unused_constant = 3;
using UnusedAlias = int;
inline int operator+(UnusedClass, int) { return 0; }
namespace far { inline int helper() { return unused_function(); } }

struct Counter { Counter() { ++count; } static inline int count; };
static Counter never_named;
static struct Declarator { Declarator() { ++Counter::count; } } also_never_named;

struct Base {
    virtual int kind() const { return 1; }
    int ask() const { return kind(); }
    int unused_method() const;
private:
    int (*pointer)(int) = nullptr;
    decltype(0L) padding{};
};
inline int Base::unused_method() const {
#pragma GCC unroll 2
    for (int i = 0; i < 2; ++i) {}
    return 0;
}
struct Derived : Base {
    Derived() : first{1}, second(2) {}
    int kind() const { return first + second; }
    const int* begin() const { return &first; }
    const int* end() const { return &first + 1; }
    int first, second;
};
namespace far { struct amount {}; }
inline int operator-(const Derived&, int amount) { return amount; }

template <class T> struct Trait { static constexpr int value = 0; };
template <int N> struct Fixed { static constexpr int value = N; };
template <> struct Trait<Derived> : Fixed<5> {};
template <> struct Trait<UnusedClass> : Fixed<6> {};
template <class T> struct Trait<T*> : Fixed<7> {};

inline int pick(long) { return 1; }
namespace near { inline int helper() { return 8; } struct Tag {}; inline int pick(Tag) { return 2; } }
namespace other = near;
inline int through_alias() { return other::helper(); }
}
"""
PROGRAM = r"""#include <library.h>
int main() {
    lib::Derived d;
    for (int each : d) printf("%d ", each);
    printf("%d %d %d %d ", lib::Counter::count, d.ask(), int(sizeof d), d - 4);
    printf("%d %d %d", lib::Trait<lib::Derived>::value, lib::Trait<int*>::value, lib::through_alias());
    printf(" %d %d", pick(lib::near::Tag()), __builtin_LINE());
}
"""


def preprocessed(folder, program):
    (library := folder / "include").mkdir()
    write(library, LIBRARY, "library.h")
    return host_compiler().run("-std=c++17", f"-isystem{library}", "-E", write(folder, program, "main.cpp"))[0], library


def output_of(folder, text):
    compiler = host_compiler()
    (source := folder / compiler.preprocessed_name).write_bytes(text)
    compiler.run("-std=c++17", source, "-o", folder / "program")
    return subprocess.run([folder / "program"], capture_output=True, text=True, check=True).stdout


def test_only_what_is_unreachable_goes(tmp_path):
    text, library = preprocessed(tmp_path, PROGRAM)
    smaller = pruned(text, library)
    assert output_of(tmp_path, smaller) == "1 2 3 32 4 5 7 8 2 7"
    assert b"unused_" not in smaller
    assert b"Unused" not in smaller
    assert smaller.count(b"\n") == text.count(b"\n")


def test_the_whole_text_is_compiled_if_too_much_went(tmp_path):
    text, library = preprocessed(tmp_path, PROGRAM)
    tried = []

    def run(code):
        tried.append(code)
        return output_of(tmp_path, code if code == text else b"error")

    assert compile_pruned(text, library, run).startswith("1 2 3")
    assert len(tried) == 2
