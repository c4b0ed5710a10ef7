"""OpenCL C has no templates. Instances that differ only in values share a function, and others a macro for their body.

Each kernel keeps a head of its own, which is what the runtimes edit.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from transpile import ir
from transpile.backends import conversions
from transpile.backends.layout import Line, lay_out
from transpile.backends.sharing.sharer import Sharer, alike
from transpile.backends.sharing.tokens import ARGUMENTS, END, TEXT, TYPE, Differ, Instance, Parameter, shared_words
from transpile.backends.sharing.unifier import Unifier
from transpile.backends.statements import Printed
from transpile.backends.wrapping import CLOSE, INDENT, OPEN, SPACE, listed
from transpile.ir.build import promoted
from transpile.ir.graph import reachable

_LEAST_SAVED = 30
"""A macro is harder to read than a function, so it must save this many lines."""
_MOST_PARAMETERS = 8
_SHORT_KERNEL = 12
_NEAR = 24
"""The backslashes of a macro line up after all lines but those that are this much longer than most."""
_WAITING = ("warp", "syncthreads", "instruction")
"""The support code that has barriers."""
_CALL = re.compile(rf"{ARGUMENTS}([^{END}]*){END}(\({OPEN}?)([{CLOSE})]?)")
_ENUMERATORS = re.compile(rf"{INDENT}enum \{{ {OPEN}(\w+ = -?\w+,?{SPACE}?)+{CLOSE} \}};")
_PRAGMA = re.compile(r"#pragma (.*)")
_CODE_AND_COMMENT = re.compile(r'((?:"(?:\\.|[^"\\])*"|.)*?)(?://[/!]?<?(.*))?')


class FunctionsAndMacros(Sharer):
    has_text_parameters = True

    def spelled(self, text: str) -> str:
        def spell(call: re.Match[str]) -> str:
            comma = f",{SPACE if OPEN in call[2] else ' '}"
            return call[2] + call[1].replace(", ", comma) + (call[3] or comma)

        return _CALL.sub(spell, text)

    def _share_family(self, members: list[Printed]) -> list[Printed]:
        return [printed for group in alike(members) for printed in self._share_group(group)]

    def _share_group(self, members: list[Printed]) -> list[Printed]:
        signatures: dict[tuple[str, ...], list[Printed]] = {}
        for member in members:
            unnamed = replace(member.function, name="", entry=None)
            signatures.setdefault(tuple(self.printer.signature(unnamed)), []).append(member)
        printed, unshared = [], []
        for group in signatures.values():
            try:
                printed += self._as_function(group)
            except Differ:
                unshared += group
        try:
            return printed + self._as_macro(unshared)
        except Differ:
            return printed + list(map(self._alone, unshared))

    def _as_function(self, members: list[Printed]) -> list[Printed]:
        """It is forced inline, so each call is compiled with its constants, as an instance was."""
        first = members[0].function
        if not self._is_worth_sharing(members) or not (name := self._name_for(members)) or not self._can_move(first):
            raise Differ
        assert first.family
        unifier = Unifier(self, members)
        body, parameters = unifier.body(), unifier.parameters
        if not parameters or any(each.kind in (TYPE, TEXT) or not each.constant for each in parameters):
            raise Differ
        if first.entry and len(body) < _SHORT_KERNEL:
            raise Differ
        values = (ir.Variable(each.name, each.constant.type, const=True) for each in parameters if each.constant)
        shared = replace(first, name=name, params=(*values, *first.params), entry=None, inline=True)
        printed = [Printed(first, self.printer.signature(shared), body)]
        self.words.add(name)
        for number, member in enumerate(members):
            instance = Instance(name, parameters, number, first.family)
            if first.entry:
                arguments = listed([*instance.arguments, *(param.name for param in first.params)])
                printed.append(member._replace(body=[Line(f"{INDENT}{name}({arguments});", first.span)]))
            else:
                self.instances[member.function.name] = instance
        return printed

    def _can_move(self, function: ir.Function) -> bool:
        """Only a kernel declares local memory, and PoCL takes minutes over barriers that depend on a parameter."""
        natives = ir.find(ir.Native, *reachable(self.module, [function.name]))
        waits = any(native.spelling == "barrier" or native.support.startswith(_WAITING) for native in natives)
        declares = any(variable.space is ir.Space.SHARED for variable in ir.find(ir.Variable, function))
        return not (waits or declares) and (bool(function.entry) or function.inline is not False)

    def _as_macro(self, members: list[Printed]) -> list[Printed]:
        if not members or (len(members) - 1) * (len(members[0].body) - 1) < _LEAST_SAVED:
            raise Differ
        first = members[0].function
        assert first.family
        unifier = Unifier(self, [member._replace(body=list(_enumerators_apart(member.body))) for member in members])
        body, parameters = unifier.body(), unifier.parameters
        stems = first.family.name, shared_words(member.function.name for member in members), first.name
        names = (re.sub(r"(?<=[a-z])(?=[A-Z])", "_", stem).upper() + "_BODY" for stem in stems)
        name = next(filter(self._is_free, names), None)
        if not name or len(parameters) > _MOST_PARAMETERS:
            raise Differ
        definition = _definition(f"#define {name}({', '.join(each.name for each in parameters)})", body)
        why = f"// OpenCL C has no templates, so the {len(members)} instances below share their body as a macro."
        definition.insert(0, Line(why))
        printed = []
        for number, member in enumerate(members):
            use = Line(f"{INDENT}{name}({listed([_argument(each, number) for each in parameters])})", first.span)
            printed.append(member._replace(body=[use], before=() if number else definition))
        self.words.add(name)
        return printed


def _enumerators_apart(body: Sequence[Line]) -> Iterator[Line]:
    """Each literal one on a line of its own, so that it can become a parameter."""
    for line in body:
        if _ENUMERATORS.fullmatch(line.text):
            yield from (
                line._replace(text=f"{INDENT}enum {{ {each} }};") for each in re.findall(r"\w+ = -?\w+", line.text)
            )
        else:
            yield line


def _argument(parameter: Parameter, number: int) -> str:
    """A literal must have its constant's type, since nothing converts it."""
    text, constant = parameter.arguments[number], parameter.constant
    if constant and promoted(constant.type) != promoted(conversions.assigned(constant.value).type):
        raise Differ
    return f"({text})" if text.startswith("-") else text


def _definition(head: str, body: Sequence[Line]) -> list[Line]:
    lines = [Line(head)]
    for text, span in lay_out(body):
        found = _CODE_AND_COMMENT.fullmatch(text)
        assert found
        code, comment = _PRAGMA.sub(r'_Pragma("\1")', found[1]), (found[2] or "").strip("/ ")
        if code.lstrip().startswith("#"):
            raise Differ
        safe = comment.replace("*/", "* /").replace("/*", "/ *")
        lines.append(Line(f"{code}/* {safe} */" if comment else code.rstrip(), span))
    lengths = sorted(len(line.text) for line in lines)
    column = max(length for length in lengths if length <= lengths[len(lengths) * 9 // 10] + _NEAR)
    return [*(line._replace(text=f"{line.text.ljust(column)} \\") for line in lines[:-1]), lines[-1]]
