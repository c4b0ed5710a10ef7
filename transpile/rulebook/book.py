"""All the rules in force, by name."""

import pickle
from collections.abc import Iterable, Iterator

from transpile import ir
from transpile.ir.build import promoted
from transpile.options import TargetName
from transpile.rulebook.rule import Prototype, Rule, signature_of

NVRTC = "__TRANSPILE_NVRTC__"
"""The macro under which built-ins have NVRTC's overloads, as in CuPy's strings, and not nvcc's."""
# NVRTC has no promoting templates, so an integer beside a `float` chooses the `float` overload. It finds the other
# mixes ambiguous, and we take them as nvcc does.
_PROMOTION = f"""template <bool> struct __promotable {{}};
template <> struct __promotable<true> {{ typedef int type; }};
template <class... _T> constexpr bool __promotes = ((__is_arithmetic(_T) && !__is_same(_T, long double)) && ...)
#ifdef {NVRTC}
    && (!(__is_same(_T, float) || ...) || (__is_same(_T, double) || ...))
#endif
    ;
"""


class Rulebook:
    def __init__(self, rules: Iterable[Rule]) -> None:
        """Of two rules for one overload, the later is used."""
        self._rules = dict(enumerate(rules))
        self._pickled: list[bytes] = []
        self._positions: dict[str, list[int]] = {}
        for position, rule in self._rules.items():
            for name in rule.names:
                self._positions.setdefault(name, []).append(position)
        headers = ("", *sorted({rule.header for rule in self._rules.values()} - {""}))
        self.declarations = {header: _declarations(self._rules.values(), header) for header in headers}
        """The built-ins of each CUDA header in C++, "" being what every file sees.

        They must follow the definitions of `size_t`, the vectors and the 16-bit floats.
        """

    def __getstate__(self) -> dict[str, object]:
        """A port uses few of the rules, so each is pickled apart, and loaded when it is first wanted."""
        return vars(self) | {"_rules": {}, "_pickled": [pickle.dumps(rule) for rule in self.rules]}

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    @property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(map(self._rule, range(len(self._pickled or self._rules))))

    def all_names(self) -> list[str]:
        """With the internal ones. Unlike `names`, this loads no rule."""
        return list(self._positions)

    def names(self) -> list[str]:
        """The names that CUDA code can call."""
        return sorted(name for name in self._positions if not all(rule.internal for rule in self.overloads(name)))

    def overloads(self, name: str) -> tuple[Rule, ...]:
        return tuple(map(self._rule, self._positions.get(name, ())))

    def find(self, name: str, types: tuple[ir.Type, ...], target: TargetName | None = None) -> Rule | None:
        """The overload for arguments of these types, which the caller then converts to its parameters'.

        A user's rule that says nothing about the target gives way to one that does.
        """
        wanted = signature_of(types)
        candidates = [rule for rule in reversed(self.overloads(name)) if len(rule.prototype.params) == len(types)]
        candidates.sort(key=lambda rule: not (rule.packaged or rule.translations.keys() & {target, "portable"}))
        for signature in (wanted, tuple(map(promoted, wanted))):
            if exact := next((rule for rule in candidates if rule.prototype.signature == signature), None):
                return exact
        viable = [rule for rule in candidates if all(map(_converts, wanted, rule.prototype.signature))]
        if promoting := next((rule for rule in viable if rule.promotes and rule.uses_double), None):
            return promoting
        return viable[0] if len({rule.prototype.signature for rule in viable}) == 1 else None

    def _rule(self, position: int) -> Rule:
        return self._rules.get(position) or self._rules.setdefault(position, pickle.loads(self._pickled[position]))


def _declarations(rules: Iterable[Rule], header: str) -> str:
    lines = dict.fromkeys(
        line
        for rule in rules
        if rule.header == header and rule.declared and (not rule.internal or rule.prototype.name.startswith("__"))
        for line in _declare(rule)
    )
    return ("" if header else _PROMOTION) + "".join(f"{line}\n" for line in lines)


def _converts(given: ir.Type, wanted: ir.Type) -> bool:
    numbers = ir.Bool | ir.Int | ir.Float
    return given == wanted or (isinstance(given, numbers) and isinstance(wanted, numbers))


def _declare(rule: Rule) -> Iterator[str]:
    params = ", ".join(param.spelling for param in rule.prototype.params)
    for name in rule.names:
        line = f"{rule.prototype.returns_spelling} {name}({params});"
        if rule.nvrtc_returns:
            line = f"#ifdef {NVRTC}\n{rule.nvrtc_returns} {name}({params});\n#else\n{line}\n#endif"
        yield line
    if rule.promotes and rule.uses_double:
        yield _promoting_template(rule.prototype)


def _promoting_template(prototype: Prototype) -> str:
    """Takes any numbers where the prototype takes `double`. It has no body: a call of it is a built-in too."""
    free = {param.name: f"__{param.name.upper()}" for param in prototype.params if param.type == ir.F64}
    classes = "".join(f"class {name}, " for name in free.values())
    condition = f"__promotes<{', '.join(free.values())}>"
    params = ", ".join(free.get(param.name, param.spelling) for param in prototype.params)
    return (
        f"template <{classes}typename __promotable<{condition}>::type = 0> "
        f"{prototype.returns_spelling} {prototype.name}({params});"
    )
