"""Rewrites the few parts of Metal's syntax that no macro can turn into C++. Lines keep their numbers."""

import re

from transpile.core.storage import data_folder

HEADERS = data_folder("templates") / "emulator" / "metal"

_PLAIN_ATTRIBUTES = ("maybe_unused", "deprecated", "noreturn", "fallthrough", "nodiscard")
_SYNTAX = re.compile(
    r"""
      (?P<method>\)[ \t]*(?:const[ \t]+)?)device(?=\s*[{;])
    | //[^\n]* | /\*.*?\*/ | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])+' | [^\W\d]\w*
    | \[\[(?P<attributes>[^\[\]]*)\]\]
    | (?P<real>0[xX][\da-fA-F.]+[pP][+-]?\d+ | (?:\d+\.\d*|\.\d+)(?:[eE][+-]?\d+)? | \d+[eE][+-]?\d+)(?P<suffix>\w*)
    | \d(?:'?\w)*
    """,
    re.VERBOSE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"([\w:]+)\s*(?:\(((?:[^()]|\([^()]*\))*)\))?")
_PART_OF_THE_LIBRARY = re.compile(
    r"#include <(?:simd/simd\.h|metal_(?:atomic|common|compute|geometric|integer|limits|math|relational|simdgroup))>"
)
_SWIZZLE = re.compile(r"(?:\.|->)\s*([xyzw]{2,4}|[rgba]{1,4})\b")


def as_cxx(metal: str) -> str:
    return _SYNTAX.sub(_rewritten, _PART_OF_THE_LIBRARY.sub("#include <metal_stdlib>", metal))


def swizzles_flag(metal: str) -> str:
    """Declares those of the 676 swizzles that a text may use, which keeps the vector classes small."""
    uses = (
        f"METAL_SWIZZLE({name}, {len(name)}, {', '.join(str('xyzwrgba'.index(letter) % 4) for letter in name)})"
        for name in sorted(set(_SWIZZLE.findall(metal)))
    )
    return f"-DMETAL_SWIZZLES={' '.join(uses)}"


def _rewritten(match: re.Match[str]) -> str:
    if match["attributes"] is not None:
        attributes = (_attribute(*found.groups()) for found in _ATTRIBUTE.finditer(match["attributes"]))
        return " ".join(attributes).replace("\n", " ") + "\n" * match[0].count("\n")
    if match["method"]:
        # Clang has no such qualifier for a method. One with none takes an object in any space.
        return f"{match['method']}METAL_ATTRIBUTE(for_device,)"
    if match["real"]:
        # With no `double`, a literal without a suffix is a `float`.
        forms = {"": "{}f", "h": "half({}f)", "bf": "bfloat({}f)"}
        return forms.get(match["suffix"].lower(), "{}" + match["suffix"]).format(match["real"])
    return match[0]


def _attribute(name: str, arguments: str | None) -> str:
    if name == "kernel":
        return name
    if name == "id":
        return ""
    if name in _PLAIN_ATTRIBUTES or "::" in name:
        return f"[[{name}]]" if arguments is None else f"[[{name}({arguments})]]"
    return f"METAL_ATTRIBUTE({name}, {arguments or ''})"
