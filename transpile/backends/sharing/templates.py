"""Gives Metal back the source's templates and overloads."""

import re
from functools import cached_property

from transpile.backends.sharing.overloads import can_overload
from transpile.backends.sharing.sharer import Sharer, alike
from transpile.backends.sharing.tokens import ARGUMENTS, END, Differ, Instance
from transpile.backends.sharing.unifier import Unifier
from transpile.backends.statements import Printed
from transpile.backends.wrapping import WIDTH

_BRACKETS = re.compile(
    rf'//.*|"(?:\\.|[^"\\])*"|(?P<instance>\w+{ARGUMENTS}[^{END}]*{END})|(?P<opener>\w*)\(|\w+|\)',
)


class Templates(Sharer):
    has_text_parameters = False

    def spelled(self, text: str) -> str:
        opened = [""]

        def spell(found: re.Match[str]) -> str:
            if found["instance"]:
                instance = found[0].replace(ARGUMENTS, "<").replace(END, ">")
                # Its commas would part a macro's arguments.
                return f"({instance})" if "," in instance and opened[-1] in self._macros else instance
            if found["opener"] is not None:
                opened.append(found["opener"])
            elif found[0] == ")" and len(opened) > 1:
                opened.pop()
            return found[0]

        return _BRACKETS.sub(spell, text) if ARGUMENTS in text else text

    @cached_property
    def _macros(self) -> set[str]:
        return {macro.name for macro in self.module.macros} | {"tp_printf"}

    def _share_family(self, members: list[Printed]) -> list[Printed]:
        printed = []
        for group in alike(members):
            try:
                printed.append(self._as_template(group))
            except Differ:
                printed += map(self._alone, group)
        functions = [member.function for member in members]
        is_unshared = len(members) > 1 and self.instances.keys().isdisjoint(each.name for each in functions)
        if is_unshared and (name := self._name_for(members)) and can_overload(functions, self.module):
            self.overloads |= dict.fromkeys((function.name for function in functions), name)
            self.words.add(name)
            printed = [each._replace(head=list(map(self.renamed, each.head))) for each in printed]
        return printed

    def _as_template(self, members: list[Printed]) -> Printed:
        first = members[0].function
        if not self._is_worth_sharing(members) or not (name := self._name_for(members)):
            raise Differ
        assert first.family
        unifier = Unifier(self, members)
        head, body = unifier.head([member.head for member in members], name), unifier.body()
        parameters = unifier.parameters
        instances = {each.function.name: Instance(name, parameters, n, first.family) for n, each in enumerate(members)}
        if not parameters or len({tuple(each.arguments) for each in instances.values()}) < len(members):
            raise Differ
        self.instances |= instances
        self.words.add(name)
        after = []
        for entry, instance in instances.items() if first.entry else ():
            spelled = f"{name}<{', '.join(instance.arguments)}>"
            parts = [f'template [[host_name("{entry}")]]', f"kernel decltype({spelled}) {spelled};"]
            after += parts if len(" ".join(parts)) > WIDTH else [" ".join(parts)]
        declared = ", ".join(f"{each.kind} {each.name}" for each in parameters)
        return Printed(first, [f"template <{declared}>", *head], body, after=after)
