"""Gives every IR name its final spelling."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import dropwhile

from transpile import ir
from transpile.core.target import Target
from transpile.ir.build import spelling
from transpile.ir.constants import file_constants, rewrite_with_extents, types_of
from transpile.passes.naming.instances import class_shortener, telling_names
from transpile.passes.naming.spellings import Scope, identifiers_in, names_defined_in
from transpile.rulebook.target_tables import is_predefined, reserved_in

_LONG_NAME = 24
_DEFINED_BY_PRINTERS = {"TP_MAX_THREADS", "half_bits", "half2_bits", "bfloat16_bits", "bfloat162_bits"}
_NAMED = ir.Local | ir.Variable | ir.Global | ir.Constant | ir.Member | ir.Label | ir.Goto | ir.Call


def name_everything(module: ir.Module, target: Target, support: str) -> ir.Module:
    """Ensures: each name is legal, means what it meant, and hides no other that its scope uses."""
    return _Namer(module, target, support).renamed()


class _Namer:
    def __init__(self, module: ir.Module, target: Target, support: str) -> None:
        self.module, self.target, self.reserved = module, target, reserved_in(target.name)
        self.macros, defined = names_defined_in(support)
        self.macros |= _DEFINED_BY_PRINTERS
        roots = (*module.variables, *module.functions)
        aliases = dict.fromkeys((t.alias, t) for t in types_of(module) if isinstance(t, ir.Aliasable) and t.alias)
        constants = file_constants(module)
        inner = set(map(spelling, _declared_names(*roots)))
        inner |= {spelling(field.name) for struct in module.structs for field in struct.fields}
        defined |= _native_names(*roots)

        def forbidden(name: str) -> object:
            return self._is_reserved(name) or name in self.reserved.at_file_scope or name in defined

        functions = sorted(module.functions, key=lambda function: function.entry is None)
        tables = [entry.variable.name for entry in module.variables]
        wanted = [*(s.name for s in module.structs), *tables, *constants, *inner, *(alias for alias, _ in aliases)]
        names = _function_names(module, target, set(map(spelling, wanted)), forbidden)
        scope = Scope(forbidden, [*names.values(), *wanted])
        short = class_shortener(module, scope.wanted - {spelling(kernel.name) for kernel in module.kernels})
        self.functions = {f.name: scope.issue(names[f.name] if f.entry else short(names[f.name])) for f in functions}
        # The author may have another struct whose name is this one's without its underscores.
        bare = {s.name.lstrip("_") for s in module.structs if s.name.startswith("_")} - scope.wanted
        self.structs = {struct.name: scope.issue(short(struct.name), bare) for struct in module.structs}
        # A typedef that the target has itself, such as `uint` or `size_t`, is simply spelled as the type.
        self.aliases = {key: "" if self._is_reserved(spelling(key[0])) else scope.issue(key[0]) for key in aliases}
        self.tables = {name: scope.issue(name) for name in tables}
        # Constants become macros, which would replace a variable or a field of the same name too.
        self.constants = {
            name: spelling(name) if is_predefined(constant, target.name) else scope.issue(short(name), inner)
            for name, constant in constants.items()
        }
        self.macros |= set(self.constants.values())
        # These may be defined before support code, where `metal::max` and the like are words too.
        natives = (node.spelling for node in ir.find(ir.Native, *roots))
        words = set(re.findall(r"\w+", " ".join((support, *natives)))) if module.macros else set()
        self.kept_macros = tuple(
            replace(macro, name=scope.issue(macro.name, words | inner if macro.params is None else words))
            for macro in module.macros
        )
        self.macros |= {macro.name for macro in self.kept_macros if macro.params is None}
        self.types = {*self.structs.values(), *self.aliases.values()}
        self.fields = {struct.name: self._name_fields(struct) for struct in module.structs}

    def _is_reserved(self, name: str) -> bool:
        return name in self.macros or name in self.reserved.everywhere

    def _name_fields(self, struct: ir.StructDef) -> dict[str, str]:
        # In C++ a field cannot have the name of a type that its struct uses.
        used = {self._type(part) for field in struct.fields for part in ir.walk_type(field.type)}
        type_names = {t.name if isinstance(t, ir.Struct) else getattr(t, "alias", "") for t in used}
        scope = Scope(lambda name: self._is_reserved(name) or name in type_names, (f.name for f in struct.fields))
        return {field.name: scope.issue(field.name) for field in struct.fields}

    def renamed(self) -> ir.Module:
        structs = tuple(
            replace(
                s,
                name=self.structs[s.name],
                fields=tuple(replace(f, name=self.fields[s.name][f.name]) for f in s.fields),
            )
            for s in self.module.structs
        )
        outside = self._rename(replace(self.module, structs=structs, functions=()), {}, {})
        return replace(outside, functions=tuple(map(self._function, self.module.functions)), macros=self.kept_macros)

    def _function(self, function: ir.Function) -> ir.Function:
        used = _native_names(function) | {self.functions[node.function] for node in ir.find(ir.Call, function)}
        used |= {self.tables[node.name] for node in ir.find(ir.Global, function)}
        declared = _declared_names(function)
        scope = Scope(lambda name: self._is_reserved(name) or name in used or name in self.types, declared)
        variables: dict[str, str] = {}
        constants: dict[str, str] = {}

        def can_hide(declaration: ir.Node, opened: list[str], code: Sequence[ir.Node]) -> bool:
            """Whether the author's variable can shadow another, as it did in the source."""
            if not isinstance(declaration, ir.Declare) or not declaration.span.file or function.support:
                return False
            name = spelling(declaration.variable.name)
            if name not in scope.taken or name in opened or name in constants.values():
                return False
            rest = dropwhile(lambda node: node is not declaration, code)
            return all(variables.get(node.name) != name for node in ir.find(ir.Local, *rest))

        def visit(node: ir.Node, opened: list[str], code: Sequence[ir.Node]) -> None:
            """`code` is the innermost scope's, and `opened` gathers the names that it declares."""
            match node:
                case ir.Variable(name) | ir.Declare(ir.Variable(name)) | ir.DeclareConstant(ir.Constant(name)):
                    names = constants if isinstance(node, ir.DeclareConstant) else variables
                    if name not in names:
                        names[name] = spelling(name) if can_hide(node, opened, code) else scope.issue(name)
                    scope.taken.add(names[name])
                    opened.append(names[name])
                case ir.If(_, first, second) | ir.CompileTimeIf(_, first, second):
                    enter(first)
                    enter(second)
                case ir.For(init, condition, step, body):
                    enter((*init, *filter(None, (condition, step)), *body))
                case ir.Block(body) | ir.While(_, body) | ir.DoWhile(body):
                    enter(body)
                case ir.Switch(_, cases):
                    enter([statement for case in cases for statement in case.body])

        def enter(code: Sequence[ir.Node]) -> None:
            opened, outer = list[str](), set(scope.taken)
            for node in code:
                visit(node, opened, code)
            scope.taken = outer

        enter((*function.params, *function.body))
        labels = [node.name for node in ir.find(ir.Label, function)]
        label_scope = Scope(self._is_reserved, labels)
        label_names = {name: label_scope.issue(name) for name in labels}
        renamed = self._rename(ir.Module((function,)), variables, constants, label_names).functions[0]
        return replace(renamed, name=self.functions[function.name])

    def _rename(
        self,
        module: ir.Module,
        variables: dict[str, str],
        constants: dict[str, str],
        labels: dict[str, str] | None = None,
    ) -> ir.Module:
        def change(node: ir.Node) -> ir.Node:
            match node:
                case ir.Local(name) | ir.Variable(name) if name in variables:
                    new = variables[name]
                case ir.Global(name) | ir.Variable(name):
                    new = self.tables[name]
                case ir.Constant(name):
                    new = constants.get(name) or self.constants.get(name, name)
                case ir.Member(base, name) if isinstance(base.type, ir.Struct):
                    new = self.fields[base.type.name][name]
                case ir.Label(name) if labels:
                    new = labels[name]
                case ir.Goto(label) if labels:
                    return replace(node, label=labels[label])
                case ir.Call(function) if self.functions[function] != function:
                    return replace(node, function=self.functions[function])
                case _:
                    return node
            return node if new == name else replace(node, name=new)

        module = rewrite_with_extents(module, change, _NAMED)
        changes = any(old != new for old, new in self.structs.items()) or any(
            k[0] != new for k, new in self.aliases.items()
        )
        return ir.retype(module, self._type) if changes else module

    def _type(self, type_: ir.Type) -> ir.Type:
        if isinstance(type_, ir.Struct):
            return ir.Struct(self.structs[type_.name])
        if isinstance(type_, ir.Aliasable) and type_.alias:
            return replace(type_, alias=self.aliases.get((type_.alias, type_), ""))
        if isinstance(type_, ir.Array) and type_.extent:
            sized = ir.Module(variables=(ir.ModuleVariable(ir.Variable("", ir.VOID), type_.extent),))
            return replace(type_, extent=ir.retype(sized, self._type).variables[0].init)
        return type_


def _function_names(
    module: ir.Module, target: Target, taken: set[str], forbidden: Callable[[str], object]
) -> dict[str, str]:
    """The shortest that each can ask for. Support code has a prefix, so that a reader can tell it from the author's."""
    telling = telling_names(module, target.name)
    taken = taken | {spelling(kernel.name) for kernel in module.kernels}
    classes = sorted((f"{spelling(struct.name)}_" for struct in module.structs), key=len, reverse=True)
    names, methods = {}, {}
    for function in module.functions:
        name = telling.get(function.name, spelling(function.name))
        if function.support and not function.entry:
            # A library's method needs no `thread_block_tile_32_` before its name, where the rest is telling and unique.
            rest = next((name.removeprefix(prefix) for prefix in classes if name.startswith(prefix)), "")
            if "_" in rest and len(name) > _LONG_NAME and rest.isidentifier():
                methods[function.name] = f"tp_{rest.lstrip('_')}"
            name = f"tp_{name.lstrip('_')}"
        elif name in taken or forbidden(name):
            name = function.name
        names[function.name] = name
    counts = Counter((*names.values(), *methods.values()))
    return names | {key: name for key, name in methods.items() if counts[name] == 1 and not forbidden(name)}


def _declared_names(*roots: ir.Node) -> list[str]:
    return list(filter(None, map(_declared_name, ir.find(ir.Variable | ir.DeclareConstant | ir.Label, *roots))))


def _declared_name(node: ir.Node) -> str:
    match node:
        case ir.Variable(name, space=space) if space is not ir.Space.CONSTANT or node.origin:
            return name
        case ir.DeclareConstant(ir.Constant(name)) | ir.Label(name):
            return name
    return ""


def _native_names(*roots: ir.Node) -> set[str]:
    spelled = {node.spelling for node in ir.find(ir.Native, *roots)}
    return identifiers_in(" ".join(spelled))
