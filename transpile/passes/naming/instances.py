"""Shortens the names of a helper's instances and overloads to what tells apart those that are in the port."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import zip_longest

from transpile import ir
from transpile.ir.build import spelling
from transpile.options import TargetName
from transpile.rulebook.target_tables import scalar_spelling

_LONGEST_WORDS, _SHORT_CLASS = 48, 20
_WORDS: dict[ir.Type, str] = {ir.F16: "half", ir.BF16: "bfloat16", ir.F64: "double"}

Column = list[str]
"""A word for each function."""


def telling_names(module: ir.Module, target: TargetName) -> dict[str, str]:
    """Kernels are left out: hosts use their names, which must not change when another instance is added."""
    families = defaultdict(list)
    for function in module.functions:
        if not function.entry:
            families[function.support, _stem_and_ending(function)[0]].append(function)
    names = {}
    for (_, stem), functions in families.items():
        endings = [_stem_and_ending(function)[1] for function in functions]
        chosen = _telling([endings], _columns(functions, target) if len(functions) > 1 else ())
        for function, *words in zip(functions, *chosen[1:], endings, strict=True):
            if len(suffix := "_".join(filter(None, words))) <= _LONGEST_WORDS:
                names[function.name] = f"{stem}_{suffix}" if suffix else stem
    return names


def class_shortener(module: ir.Module, names: Collection[str]) -> Callable[[str], str]:
    """Leaves in a name only those arguments of a class template that tell apart its instances among these names."""
    text = " ".join(names)
    used: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for instance, (template, *arguments) in module.class_templates:
        if instance in text:
            used[template][instance] = arguments
    shorter: dict[str, str] = {}
    for template, instances in used.items():
        rows = zip(instances, *_telling([[template] * len(instances)], _transposed(instances.values())), strict=True)
        if len(instances) == 1 or max(map(len, instances)) > _SHORT_CLASS:
            shorter |= {instance: "_".join(filter(None, words)) for instance, *words in rows}
    pattern = re.compile(rf"(?<![^\W_])({'|'.join(sorted(shorter, key=len, reverse=True))})(?![^\W_])")

    def shortened(name: str) -> str:
        short = pattern.sub(lambda instance: shorter[instance[0]], spelling(name)) if shorter else name
        return short if short not in names else name if short == spelling(name) else f"{short}_t"

    return shortened


def _telling(chosen: list[Column], candidates: Iterable[Column]) -> list[Column]:
    """With each of the candidates that tells more rows apart."""
    for column in candidates:
        if len(set(zip(column, *chosen, strict=True))) > len(set(zip(*chosen, strict=True))):
            chosen = [*chosen, column]
    return chosen


def _transposed(rows: Iterable[Sequence[str]]) -> Iterator[Column]:
    return map(list, zip_longest(*rows, fillvalue=""))


def _stem_and_ending(function: ir.Function) -> tuple[str, str]:
    """The ending is what passes have added, such as an address space."""
    name, family = spelling(function.name), function.family
    if family and name.startswith(family.instance):
        return family.name, name.removeprefix(family.instance).lstrip("_")
    return name, ""


def _columns(functions: Sequence[ir.Function], target: TargetName) -> Iterator[Column]:
    """What could tell them apart, the most telling first."""
    parameters = [[spelling(param.name) for param in function.params] for function in functions]
    shortest = min(parameters, key=len)
    extra = [next((name for name in own if name not in shortest), "") for own in parameters]
    if len({function.span for function in functions if not function.support}) > 1:
        yield [name if len(own) > len(shortest) else "" for name, own in zip(extra, parameters, strict=True)]
    arguments = [function.family.arguments if function.family else () for function in functions]
    types = [[_word(type_, target) for type_ in _written_types(function)] for function in functions]
    # An overload that is no template has no arguments, so the types of all are tried first.
    for rows in (arguments, types) if all(arguments) else (types, arguments):
        yield from _transposed(rows)


def _written_types(function: ir.Function) -> list[ir.Type]:
    """Less the parameters that passes have added."""
    return [*(param.type for param in function.params if param.span.file or not function.family), function.returns]


def _word(type_: ir.Type, target: TargetName) -> str:
    match type_:
        case ir.Pointer(inner) | ir.Array(inner):
            return _word(inner, target)
        case ir.Struct(name):
            return spelling(name)
        case ir.Vector(element, count):
            return f"{_word(element, target)}{count}"
        case ir.NativeType(name):
            return name
    return _WORDS.get(type_) or scalar_spelling(type_, target).name.replace(" ", "_")
