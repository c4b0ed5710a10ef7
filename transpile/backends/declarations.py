"""What a port defines before its functions: constants, typedefs, structs and tables."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from transpile import ir
from transpile.backends.comments import comment_lines
from transpile.backends.expressions import Level
from transpile.backends.layout import REMARK, Line, as_text, lay_out
from transpile.backends.macros import definition_lines
from transpile.backends.statements import FunctionPrinter, aligned
from transpile.backends.wrapping import INDENT, WIDTH, flat
from transpile.core.diagnostics import Span
from transpile.ir.constants import file_constants, types_of, value_of
from transpile.ir.graph import prune, structs_in_order, structs_seen_by_host
from transpile.ir.places import innermost
from transpile.rulebook.target_tables import is_predefined

_WHY_ALIASING = "// Exempt from strict aliasing, since CUDA lets pointers of different types refer to the same memory."


class DeclarationPrinter:
    def __init__(self, module: ir.Module, functions: FunctionPrinter) -> None:
        self.module, self.structs = module, module.structs_by_name()
        self.functions, self.expressions, self.dialect = functions, functions.expressions, functions.dialect
        self._described: set[tuple[Span, str]] = set()
        self.types = list(types_of(module))
        own = tuple(function for function in module.functions if not function.support)
        used = {node.name for node in ir.find(ir.Global, *own)}
        self._tables = tuple(entry for entry in module.variables if entry.variable.name in used)
        # A prototype may name a constant too, as an array's length.
        heads = (replace(function, body=()) for function in module.functions if function.support)
        early = prune(replace(module, functions=(*heads, *own), variables=self._tables), [f.name for f in own])
        self._early, self._early_structs = file_constants(early), set(early.structs_by_name())
        self._struct_lines = list(self._structs())

    def early_sections(self) -> list[str]:
        """The paragraphs before the user's code, in an order in which each needs only those before it."""
        sections = [
            self._constants(self._early, self.expressions.macros.definitions.values()),
            self._typedefs(),
            *(lines for name, lines in self._struct_lines if name in self._early_structs),
            *map(self._variable, self._tables),
        ]
        return [_text(lines) for lines in sections if lines]

    def early_macros(self) -> set[str]:
        return {name for name, constant in self._early.items() if not is_predefined(constant, self.dialect.target)}

    def late_sections(self) -> list[str]:
        """What only the support code needs."""
        constants = {name: value for name, value in file_constants(self.module).items() if name not in self._early}
        structs = (lines for name, lines in self._struct_lines if name not in self._early_structs)
        early = {entry.variable.name for entry in self._tables}
        tables = (self._variable(entry) for entry in self.module.variables if entry.variable.name not in early)
        return [_text(lines) for lines in (self._constants(constants), *structs, *tables) if lines]

    def scalars(self) -> set[ir.Scalar]:
        parts = (type_.element if isinstance(type_, ir.Vector) else type_ for type_ in self.types)
        return {part for part in parts if isinstance(part, ir.Scalar)}

    def _constants(
        self, constants: dict[str, ir.Constant], macros: Iterable[tuple[ir.Macro, list[str]]] = ()
    ) -> list[str]:
        """In the source's order and paragraphs, after its headers'. A blank line sets off one that takes several."""
        defined = [(macro.span, _commented(definition_lines(macro, text), macro.comment)) for macro, text in macros]
        for constant in constants.values():
            if not is_predefined(constant, self.dialect.target):
                value = flat(self.expressions.exact_code(constant.value).at(Level.POSTFIX))
                defined.append((constant.defined_at, self._definition(constant, value)))
        lines: list[str] = []
        file = None
        for span, own in sorted(defined, key=lambda pair: (pair[0].file == self.module.span.file, pair[0])):
            is_apart = span.file != file or own[-1][0] == " " or lines[-1][0] == " "
            lines += [""] * (is_apart and bool(own[0])) + own
            file = span.file
        return lines[1:]

    def _definition(self, constant: ir.Constant, value: str) -> list[str]:
        """One that `-D` gave can still be given so."""
        comment, line = self._once(constant.defined_at, constant.comment), f"#define {constant.name} {value}"
        if any(define.partition("=")[0] == constant.name for define in self.dialect.options.defines):
            return [f"#ifndef {constant.name}", line, "#endif"]
        if constant.formula and isinstance(constant.value, ir.Number):
            is_bare = not comment.rpartition("\n")[2]
            comment += f"// {constant.formula}" if is_bare else f": {constant.formula}"
        return _commented([line], comment)

    def _once(self, definition: Span, comment: str) -> str:
        """The instances of a template need not repeat its comment."""
        is_repeated = (definition, comment) in self._described
        self._described.add((definition, comment))
        return "" if is_repeated and definition.line else comment

    def _typedefs(self) -> list[str]:
        aliases: dict[str, ir.Type] = {t.alias: t for t in self.types if isinstance(t, ir.Aliasable) and t.alias}
        aliases |= {name: type_ for type_, name in self.dialect.aliases.items() if type_ in self.types}
        lines = [f"typedef {self.dialect.builtin_type(type_)} {name};" for name, type_ in aliases.items()]
        aliasing = [line for type_, line in self._aliasing_typedefs() if not isinstance(type_, ir.Struct)]
        return [*lines, "", _WHY_ALIASING, *aliasing] if aliasing else lines

    def _aliasing_typedefs(self) -> list[tuple[ir.Type, str]]:
        pointees = (innermost(t.pointee) for t in self.types if isinstance(t, ir.Pointer) and t.may_alias)
        named = {self.expressions.aliasing_name(type_): type_ for type_ in pointees}
        return [
            (type_, f"typedef {self.expressions.type_name(type_)} __attribute__((may_alias)) {name};")
            for name, type_ in named.items()
        ]

    def _structs(self) -> Iterator[tuple[str, list[str]]]:
        aliasing, checked = dict(self._aliasing_typedefs()), structs_seen_by_host(self.module)
        known: set[str] = set()

        def introduce(name: str) -> list[str]:
            known.add(name)
            return [aliasing[ir.Struct(name)]] if ir.Struct(name) in aliasing else []

        for struct in sorted(structs_in_order(self.module), key=lambda each: each.name not in self._early_structs):
            lines: list[str] = []
            for part in (inner for field in struct.fields for inner in ir.walk_type(field.type)):
                if isinstance(part, ir.Struct) and part.name not in known:
                    lines.append(self.dialect.struct_declaration(_keyword(self.structs[part.name]), part.name))
                    lines += introduce(part.name)
            lines += self._struct(struct, declared=struct.name in known)
            lines += [] if struct.name in known else introduce(struct.name)
            if struct.name in checked and self._could_differ(struct):
                size = ir.layout_of(ir.Struct(struct.name), self.structs).size
                lines.append(self.dialect.size_check(struct.name, size))
            yield struct.name, lines

    def _could_differ(self, struct: ir.StructDef) -> bool:
        """Every compiler lays out plain numbers as CUDA does."""
        parts = (innermost(field.type) for field in struct.fields)
        is_plain = all(
            not self._could_differ(self.structs[part.name])
            if isinstance(part, ir.Struct)
            else isinstance(part, ir.Int | ir.Float | ir.Half)
            for part in parts
        )
        return not is_plain or struct.packed or bool(struct.align) or any(field.align for field in struct.fields)

    def _struct(self, struct: ir.StructDef, declared: bool) -> list[str]:
        attributes = " __attribute__((packed))" * struct.packed + aligned(struct.align)
        start, end = self.dialect.struct_ends(_keyword(struct), struct.name, attributes, declared)
        lines = [*comment_lines(self._once(struct.span, struct.comment)), start]
        # C has no empty struct, and in C++ one takes a byte.
        for position, field in enumerate(struct.fields or (ir.Field("unused", ir.I8),) * self.dialect.is_c):
            text = f"{self.expressions.declare(field.type, field.name)}{aligned(field.align)};"
            comment = field.comment if position else field.comment.lstrip("\n")
            lines += [line and INDENT + line for line in _commented([text], comment)]
        return [*lines, end]

    def _variable(self, entry: ir.ModuleVariable) -> list[str]:
        init = entry.init
        if init and self.dialect.is_c:
            init = ir.rewrite(init, _computed_nan, only=ir.Number | ir.Constant)
        return _commented([f"{self.functions.declaration(entry.variable, init)};"], entry.comment)


def _computed_nan(node: ir.Number | ir.Constant) -> ir.Expr:
    """In the OpenCL headers of clang 15 and earlier, `NAN` is no constant expression."""
    value = value_of(node) or 0
    if not math.isnan(value):
        return node
    zero = ir.Number(0.0, node.type)
    nan = ir.Binary(ir.Op.DIV, zero, zero, node.type)
    return nan if math.copysign(1, value) > 0 else ir.Unary(ir.UnaryOp.NEGATE, nan, node.type)


def _keyword(struct: ir.StructDef) -> str:
    return "union" if struct.union else "struct"


def _commented(code: list[str], comment: str) -> list[str]:
    """The comment's last line ends the code's if it can, and an empty first line is kept."""
    gap, lines = [""] * comment.startswith("\n"), comment_lines(comment)
    if len(code) == 1 and lines and not comment.endswith("\n") and len(flat(code[0] + lines[-1])) < WIDTH - 6:
        return [*gap, *lines[:-1], code[0] + REMARK + lines[-1]]
    return [*gap, *lines, *code]


def _text(lines: Iterable[str]) -> str:
    return as_text(lay_out(map(Line, lines))).strip("\n")
