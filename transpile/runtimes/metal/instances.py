"""Writes out the instances of kernel templates, since C++ for OpenCL has no such templates."""

import re

_INSTANCE = re.compile(r'^template\s*(\[\[host_name\("\w+"\)\]\])\s*kernel .*?(\w+)<([^<>]*)>;\n', re.MULTILINE)
_TEMPLATE = re.compile(
    r"^template ?<(?P<parameters>[^<>]*)>\s*(?P<code>(?:\[\[.*\]\]\s*)*kernel void (?P<name>\w+)\((?s:.*?)^\}\n)",
    re.MULTILINE,
)
_LINE = re.compile(r"#line (\d+) // instance")


def with_instances(text: str) -> str:
    """Each instance is a plain kernel in a namespace that defines its arguments.

    The emulator's compiler still instantiates the template itself, and so finds what is wrong only in one.
    """
    instances = _INSTANCE.findall(text)

    def expanded(template: re.Match[str]) -> str:
        def line(offset: int) -> str:
            number = text.count("\n", 0, offset) + 1
            return f"#line {number} // instance\n"

        own = [(attribute, given) for attribute, name, given in instances if name == template["name"]]
        uses = "".join(f"auto tp_use_{template['name']}_{n} = {template['name']}<{a}>;" for n, (_, a) in enumerate(own))
        parts = [f"#ifndef METAL_CHECK\nnamespace {{\n{line(template.start())}{template[0]}{uses}}}\n#endif\n"]
        for number, (attribute, given) in enumerate(own):
            arguments = "".join(map(_definition, template["parameters"].split(","), given.split(",")))
            code = template["code"].replace(
                f"void {template['name']}(", f"void {template['name']}_instance_{number}(", 1
            )
            opening = f"namespace tp_{template['name']}_{number} {{ {arguments} {attribute}"
            parts.append(f"{line(template.start('code'))}{opening} {code}}}\n")
        return "".join(parts) + line(template.end())

    if not instances:
        return text
    return _INSTANCE.sub(lambda found: "\n" * found[0].count("\n"), _TEMPLATE.sub(expanded, text))


def _definition(parameter: str, argument: str) -> str:
    kind, name = parameter.partition("=")[0].rsplit(maxsplit=1)
    is_type = kind.strip() in ("typename", "class")
    return f"typedef {argument} {name};" if is_type else f"constant {kind} {name} = {argument};"


def original_line(expanded: str, line: int) -> int:
    for distance, earlier in enumerate(reversed(expanded.split("\n")[: max(line - 1, 0)])):
        if found := _LINE.fullmatch(earlier):
            return int(found[1]) + distance
    return line
