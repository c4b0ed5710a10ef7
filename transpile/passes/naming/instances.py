"""Shortens the names of a helper's instances and overloads to what tells apart those that are in the port."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from transpile import ir
from transpile.ir.build import spelling
from transpile.options import TargetName
from transpile.rulebook.target_tables import scalar_spelling

_LONGEST_WORDS = 48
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
        chosen = [endings]
        for column in _columns(functions, target) if len(functions) > 1 else ():
            if len(set(zip(column, *chosen, strict=True))) > len(set(zip(*chosen, strict=True))):
                chosen.insert(-1, column)
        for function, *words in zip(functions, *chosen, strict=True):
            if len(suffix := "_".join(filter(None, words))) <= _LONGEST_WORDS:
                names[function.name] = f"{stem}_{suffix}" if suffix else stem
    return names


def class_shortener(module: ir.Module, names: Collection[str]) -> Callable[[str], str]:
    """Drops the arguments of a class template from names, if these names have only one instance of it."""
    patterns = {instance: re.compile(rf"(?<![^\W_]){instance}(?![^\W_])") for instance, _ in module.class_templates}
    text, used = " ".join(names), defaultdict(list)
    for instance, template in module.class_templates:
        if instance in text and patterns[instance].search(text):
            used[template].append(instance)
    alone = sorted(((own[0], template) for template, own in used.items() if len(own) == 1), key=lambda it: -len(it[0]))

    def shortened(name: str) -> str:
        short = spelling(name)
        for instance, template in alone:
            short = patterns[instance].sub(template, short)
        return name if short in names else short

    return shortened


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
    types = [[_word(type_, target) for type_ in (*(p.type for p in f.params), f.returns)] for f in functions]
    # An overload that is no template has no arguments, so the types of all are tried first.
    for rows in (arguments, types) if all(arguments) else (types, arguments):
        for position in range(max(map(len, rows))):
            yield ["".join(row[position : position + 1]) for row in rows]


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
