"""OpenCL C has no templates. Instances that differ only in values share a function, and others a macro for their body.

Each kernel keeps a head of its own, which is what the runtimes edit.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from transpile import ir
from transpile.backends.layout import Line, lay_out
from transpile.backends.sharing.sharer import Sharer, alike
from transpile.backends.sharing.tokens import ARGUMENTS, END, TEXT, TYPE, WORD, Differ, Instance
from transpile.backends.sharing.unifier import Unifier, remove_line
from transpile.backends.statements import Printed
from transpile.backends.wrapping import CLOSE, INDENT, OPEN, SPACE, listed
from transpile.ir.graph import reachable

_LEAST_SAVED = 40
"""A macro is harder to read than a function, so it must save this many lines."""
_MOST_PARAMETERS = 8
_SHORT_KERNEL = 12
_CALL = re.compile(rf"{ARGUMENTS}([^{END}]*){END}(\({OPEN}?)([{CLOSE})]?)")
_LITERALS = re.compile(rf"{INDENT}(const \w+ \w+ = -?\w+|enum \{{ {OPEN}(\w+ = -?\w+,?{SPACE}?)+{CLOSE} \}});")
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
        """Only a kernel declares local memory, and PoCL miscompiles barriers in helpers."""
        natives = ir.find(ir.Native, *reachable(self.module, [function.name]))
        waits = any(native.spelling == "barrier" or (native.support and not native.pure) for native in natives)
        declares = any(variable.space is ir.Space.SHARED for variable in ir.find(ir.Variable, function))
        return not (waits or declares or function.inline is False)

    def _as_macro(self, members: list[Printed]) -> list[Printed]:
        if not members or (len(members) - 1) * (len(members[0].body) - 1) < _LEAST_SAVED:
            raise Differ
        first, own = members[0].function, _own_constants(members)
        assert first.family
        bodies = [list(member.body) for member in members]
        for body, lines in zip(bodies, own, strict=True):
            for line in lines:
                remove_line(body, line.text)
        rest = [member._replace(body=body) for member, body in zip(members, bodies, strict=True)]
        unifier = Unifier(self, rest, takes_constants=False)
        body, parameters = unifier.body(), unifier.parameters
        stem = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", first.family.name).upper()
        name = next(filter(self._is_free, (f"{stem}_BODY", f"{first.name.upper()}_BODY")), None)
        if not name or len(parameters) > _MOST_PARAMETERS:
            raise Differ
        definition = _definition(f"#define {name}({', '.join(each.name for each in parameters)})", body)
        self.words.add(name)
        printed = []
        for number, (member, lines) in enumerate(zip(members, own, strict=True)):
            use = Line(f"{INDENT}{name}({listed([each.arguments[number] for each in parameters])})", first.span)
            printed.append(member._replace(body=[*lines, use], before=() if number else definition))
        return printed


def _own_constants(members: Sequence[Printed]) -> list[list[Line]]:
    """The declarations of literal constants that each instance keeps for itself, before the macro."""
    shared = set.intersection(*({line.text for line in member.body} for member in members))
    kept = [
        [line for line in each.body if line.text not in shared and _LITERALS.fullmatch(line.text)] for each in members
    ]
    for member, lines in zip(members, kept, strict=True):
        for line in lines:
            earlier = (other.text for other in member.body[: member.body.index(line)])
            if not set(re.findall(r"(\w+) =", line.text)).isdisjoint(WORD.findall(" ".join(earlier))):
                raise Differ
    return kept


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
    column = lengths[len(lengths) * 9 // 10]
    return [*(line._replace(text=f"{line.text.ljust(column)} \\") for line in lines[:-1]), lines[-1]]
