"""Gathers the support code that a port uses, each piece after those that it needs."""

import re
from collections.abc import Iterable
from string import Template
from typing import NamedTuple

from transpile import ir
from transpile.core import device_library
from transpile.frontends.cuda.syntax import SourceFile
from transpile.hipify import tables
from transpile.hipify.builtins import PREFIX, Builtins, Definition, Piece, written_pieces
from transpile.hipify.edits import Changes, apply, comment
from transpile.hipify.facts import Facts
from transpile.hipify.library import Carried, carried, rule_functions
from transpile.hipify.library_uses import Uses
from transpile.hipify.spelling import respell
from transpile.options import Options
from transpile.rulebook import Rule

# The piece that a port has whenever it uses the types of a CUDA header.
_TYPES = {"cuda_fp16.h": "half_header", "cuda_bf16.h": "compat_bfloat16"}
_TYPE_NAMES = {"half_header": "half", "vector_bindings": "tuples"}
"""The pieces that declare common names, such as `half` and `get`."""

GUARDED = "#ifndef"
"""Among the words of a port that may be compiled together with another, which may bring the same pieces."""


class Support(NamedTuple):
    text: str
    needs: frozenset[str]
    """The few words that call for it."""
    libraries: tuple[str, ...]
    """Those that it has and that declare names which a file without them may use for its own."""


def support_for(
    words: set[str], builtins: Builtins, options: Options, uses: Uses | None = None, *, standalone: bool = False
) -> Support:
    """`words` are as in `Changes`. `standalone` adds our version of what a port would take from ROCm's libraries."""
    library = _device_library(words, uses, standalone=standalone)
    text, own_words = _as_hip(library, builtins) if library.text else ("", set())
    gatherer = _Gatherer({*words, *own_words, *library.headers}, builtins)
    known = -1
    while known < len(gatherer.pieces):
        known = len(gatherer.pieces)
        gatherer.gather()
    # One guard serves the whole library, as a port carries all that the ports which it includes do.
    pieces = {**gatherer.pieces, "device_library": text}
    texts = [_guard(name, text) if GUARDED in words else text for name, text in pieces.items() if text]
    lines = (tables.load().includes.get(name, f"#include <{name}>") for name in library.headers)
    includes = "\n".join(dict.fromkeys(filter(None, (*(each for each in texts if _is_include(each)), *lines))))
    texts = list(filter(None, (includes, *(each for each in texts if not _is_include(each)))))
    needs = {*library.names, *gatherer.triggers(), GUARDED}
    needs |= {new for old, new in tables.load().renamed.items() if old in library.names}
    libraries = {header.partition("/")[0] for header in library.headers if header.startswith("hipcub/")}
    libraries |= _public_libraries(library.files) | {name for piece, name in _TYPE_NAMES.items() if piece in pieces}
    return Support(
        Template("\n\n".join(texts)).safe_substitute(arch=options.cuda_arch),
        frozenset(word for word in words if word in needs or word.removesuffix("()") in library.names),
        tuple(sorted(libraries)),
    )


def _as_hip(library: Carried, builtins: Builtins) -> tuple[str, set[str]]:
    """Its text, and the words by which it calls for other support."""
    text, words = respelled(library.text, builtins)
    if "narrowing" in words:
        allowed = written_pieces()["narrowing"].text
        text = f"#pragma clang diagnostic push\n{allowed}\n\n{text}\n\n#pragma clang diagnostic pop"
    reasons = (why for start, why in tables.load().reasons.items() if any(f.startswith(start) for f in library.files))
    # The names of its types say nothing of the user's atomics.
    idle = () if any(word.startswith("atomic") for word in words) else ("short", "long")
    return "\n\n".join(filter(None, ("\n".join(map(comment, reasons)), text))), words - {"narrowing", *idle}


def _device_library(words: set[str], uses: Uses | None, *, standalone: bool) -> Carried:
    """The part that a port with these words carries. Its names include the words that chose its files."""
    files = device_library.implied_by(" ".join(words), with_host=not standalone)
    implied = {word for word in words if device_library.implied_by(word, with_host=True)} if files else set()
    words = {*words, *files}
    if "texture_reference" in words or "surface_reference" in words:
        words.add("transpile/textures/references.h")
    if not device_library.files_for(words):
        return Carried([], "", set(), set())
    as_written = {word.removesuffix("()") for word in words}
    as_written.update(name for name, new_name in tables.load().renamed.items() if new_name in words)
    found = carried(as_written, uses, standalone=standalone)
    headers = (word for word in words if not word.isidentifier() and device_library.files_for([word]))
    return found._replace(names={*found.names, *implied, *headers})


def _public_libraries(files: set[str]) -> set[str]:
    """Each by its main header. What nvcc declares with no include is in files of our own naming."""
    libraries = map(device_library.library_of, files)
    headers = {next(iter(library.headers)) for library in libraries if library}
    stems = (re.split(r"[/.]", header)[0] for header in headers)
    return {stem.removeprefix("cuda_").removesuffix("_kernel") for stem in stems} - {"transpile"}


def _is_include(text: str) -> bool:
    return text.startswith("#include") and "\n" not in text


def respelled(cuda: str, builtins: Builtins) -> tuple[str, set[str]]:
    """A piece of our own CUDA text as HIP, and its words."""
    changes = Changes(SourceFile("", cuda.encode()))
    respell(changes, Facts(), builtins)
    return apply(changes.file, changes.edits), changes.words


def _promoting(name: str, rule: Rule, where: str) -> str:
    """The overload by which integers and mixed arguments become doubles, as in <cmath>."""
    params = rule.prototype.params
    free = {param.name: param.name.upper() + "Number" for param in params if param.type == ir.F64}
    classes = ", ".join(f"class {type_}" for type_ in free.values())
    declared = ", ".join(f"{free.get(param.name, param.spelling)} {param.name}" for param in params)
    passed = ", ".join(f"double({param.name})" if param.name in free else param.name for param in params)
    condition = f"typename compat_if_numbers<{', '.join(free.values())}>::type = 0"
    head = f"template <{classes}, {condition}>\n{where} inline {rule.prototype.returns_spelling} {name}({declared})"
    return f"{head} {{\n    return {name}({passed});\n}}"


def _guard(name: str, text: str) -> str:
    if all(line.startswith(("//", "#include", "#pragma")) for line in text.splitlines()):
        return text  # It does no harm twice.
    macro = f"COMPAT_HAS_{name.removeprefix(PREFIX)}"
    return f"#ifndef {macro}\n#define {macro}\n{text}\n#endif"


class _Gatherer:
    def __init__(self, words: set[str], builtins: Builtins) -> None:
        self.words, self.builtins = words, builtins
        self.pieces: dict[str, str] = {}
        self._started: set[str] = set()

    def gather(self) -> None:
        """One round. The pieces that it adds may call for more."""
        self._require(word for word in self.words if not word.endswith("()"))
        for addition in tables.load().additions:
            if all(not words.isdisjoint(self.words | self.pieces.keys()) for words in addition.when):
                self._require(addition.when[0] & self.pieces.keys())
                self._require([addition.piece])
        headers = ["", *(header for header, piece in _TYPES.items() if piece in self.pieces)]
        self._require((word for word in self.words if word.endswith("()")), headers)

    def triggers(self) -> set[str]:
        """The words that may have called for a piece."""
        additions = (each for each in tables.load().additions if each.piece in self.pieces)
        calls = (word for word in self.words if word.endswith("()"))
        defined = (w for w in calls if any(key.startswith(self.builtins.spelling(w[:-2])) for key in self.pieces))
        return {*self.pieces, *defined, *(word for each in additions for words in each.when for word in words)}

    def _require(self, words: Iterable[str], headers: Iterable[str] = ("",)) -> None:
        for word in sorted(words):
            if word.endswith("()"):
                self._define_builtin(word.removesuffix("()"), set(headers))
            elif piece := written_pieces().get(word):
                self._add_written(word, piece)

    def _start(self, name: str) -> bool:
        is_new = name not in self._started
        self._started.add(name)
        return is_new

    def _add_written(self, name: str, piece: Piece) -> None:
        if self._start(name):
            self._require(piece.needs)
            self._require_mentioned(piece.text)
            self.pieces[name] = piece.text

    def _define_builtin(self, name: str, headers: set[str]) -> None:
        """Defines the overloads for the types in use, or all of them if the function is for other types alone."""
        if self.builtins.is_written(name):
            return
        overloads = self.builtins.overloads(name)
        wanted = [rule for rule in overloads if rule.header in headers] or overloads
        for header in sorted({rule.header for rule in wanted}):
            key = self.builtins.spelling(name) + (f"_{header[5:-2]}" if header else "")
            if self._start(key):
                self._require(filter(None, [_TYPES.get(header)]))
                texts = [self._function(name, rule) for rule in wanted if rule.header == header]
                if any(texts):
                    self.pieces[key] = "\n".join(filter(None, (self._reason(name), *texts)))

    def _reason(self, name: str) -> str:
        if tables.load().is_builtin("retyped", name):
            return f"// With CUDA's types. HIP's {name} has others."
        if tables.load().is_builtin("unfused", name):
            return f"// HIP's {name} may be fused with the operation next to it."
        return ""

    def _function(self, name: str, rule: Rule) -> str:
        definition: Definition | None = self.builtins.definition(name, rule)
        if definition is None:
            return ""
        head = definition.head.replace("__nv_bfloat16", "compat_bfloat16")
        self._require_mentioned(f"{head} {definition.expression}")
        expression = definition.expression if definition.is_hip else self._ported(definition.expression, rule.header)
        statement = f"{expression};" if rule.prototype.returns_spelling == "void" else f"return {expression};"
        where = "__device__" if definition.device_only else "__host__ __device__"
        if tables.load().is_builtin("unfused", name):
            return f"{where} inline {head} {{\n#pragma clang fp contract(off)\n    {statement}\n}}"
        if rule.promotes and rule.uses_double and len(rule.prototype.params) == 1:
            # As a template it takes integers too, as <cmath>'s functions do.
            where, head = f"template <class Number> {where}", head.replace("(double ", "(Number ")
        line = f"{where} inline {head} {{ {statement} }}"
        line = line if len(line) <= 120 else f"{where} inline {head} {{\n    {statement}\n}}"
        if rule.promotes and rule.uses_double and len(rule.prototype.params) > 1:
            self._require(["compat_if_numbers"])
            line += "\n" + _promoting(self.builtins.spelling(name), rule, where)
        return line

    def _require_mentioned(self, text: str) -> None:
        self._require(set(re.findall(r"\w+", text)) & written_pieces().keys())

    def _add_library_function(self, name: str) -> None:
        if (text := rule_functions().get(name)) and self._start(name):
            self.pieces[name] = self._ported(text, "")

    def _ported(self, cuda: str, header: str) -> str:
        text, words = respelled(cuda, self.builtins)
        self._require(words, ("", header))
        for word in sorted(words - written_pieces().keys()):
            if word.startswith(PREFIX) and word in cuda:
                self._add_library_function(word)
        return text
