"""Writes the pages of the manual that come from the rules and the diagnostics: `python -m tools.write_reference`."""

from collections import defaultdict
from pathlib import Path

from transpile.core.catalogue import explanations
from transpile.core.target import USUAL_TARGETS
from transpile.rulebook.builtin_facts import Builtins

DOCS = Path(__file__).parent.parent / "docs"
_WRITTEN = "<!-- Written by `python -m tools.write_reference`. -->"


def supported() -> str:
    builtins = Builtins()
    lines = [
        f"{_WRITTEN}\n# Built-ins\n",
        f"`transpile rules NAME` shows what each of these {len(builtins.names())} names becomes. [cuda.md](cuda.md),"
        " [cpp.md](cpp.md) and [python.md](python.md) say what else of each language is supported.",
    ]
    for group, names in builtins.groups().items():
        refused: dict[tuple[str, str], list[str]] = defaultdict(list)
        ported = []
        for name in names:
            overloads = builtins.overloads(name)
            for target in USUAL_TARGETS:
                for overload in (o for o in overloads if o.on[target].kind == "refused"):
                    whole = all(other.on[target] == overload.on[target] for other in overloads)
                    refused[target, overload.on[target].text].append(name if whole else overload.prototype)
            if any(o.on[target].kind != "refused" for o in overloads for target in ("opencl", "metal")):
                ported.append(name)
        lines += [f"\n## {group.capitalize()}\n", _names(ported)]
        if refused:
            lines.append("\n| Refused on | Why | Which |\n|---|---|---|")
            lines += [f"| {target} | {why} | {_names(which)} |" for (target, why), which in sorted(refused.items())]
    return "\n".join(lines) + "\n"


def diagnostics() -> str:
    lines = [
        f"{_WRITTEN}\n# Diagnostics\n",
        "E is an error, W a warning and N a note. `transpile explain CODE` prints one.",
    ]
    lines += [f"\n### {e.code}: {e.title}\n\n{e.cause}\n\n{e.remedy}" for e in explanations().values()]
    return "\n".join(lines) + "\n"


def _names(names: list[str]) -> str:
    return " ".join(f"`{name}`" for name in dict.fromkeys(names))


PAGES = {"supported.md": supported, "diagnostics.md": diagnostics}

if __name__ == "__main__":
    for page, make in PAGES.items():
        (DOCS / page).write_text(make(), encoding="utf-8")
