"""The functions that rules call as `library::name`.

They are written once, in CUDA C, under `templates/library/`, and are ported along with the kernel that needs them.
They are not given the integer guards that users' code is, and one for `float` uses no `double`.
"""

import pickle
import re
import tomllib
from dataclasses import dataclass
from functools import cache as memoized

from transpile import cache, support
from transpile.rulebook.c_syntax import parse_prototype
from transpile.rulebook.rule import Prototype
from transpile.storage import data_folder, read_text

_DEFINITION = re.compile(r"^__device__ ([^(){};]*?(\w+)\([^(){};]*\))\s*\{", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Library:
    text: str
    prototypes: dict[str, str]

    def prototype(self, name: str) -> Prototype:
        return parse_prototype(self.prototypes[name])


def ir_name(function: str) -> str:
    """What a library function is called in the IR, where no function of the user's can have the same name."""
    return f"{function}#library"


@memoized
def load_library() -> Library:
    key = cache.digest("library", cache.tool_stamp())
    library: Library = pickle.loads(cache.cached(key, lambda: pickle.dumps(_render())))
    return library


def _render() -> Library:
    environment = support.environment("library")
    polynomials = tomllib.loads(read_text(data_folder("templates") / "library" / "polynomials.toml"))
    files = [name for name in environment.list_templates() if name.endswith(".cu.j2")]
    text = "\n\n".join(environment.get_template(name).render(polynomials=polynomials) for name in files)
    prototypes = {name: prototype for prototype, name in _DEFINITION.findall(text)}
    declarations = "".join(f"__device__ {prototype};\n" for prototype in prototypes.values())
    return Library(f"{declarations}\n{text}\n", prototypes)
