"""Statements and functions as lines."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, takewhile
from typing import NamedTuple, assert_never

from transpile import ir
from transpile.backends import conversions
from transpile.backends.comments import comment_lines
from transpile.backends.expressions import ExpressionPrinter
from transpile.backends.layout import PARAMETER, REMARK, Line, lay_out
from transpile.backends.wrapping import INDENT, RELUCTANT, SPACE, flat, group, listed
from transpile.core.diagnostics import NOWHERE
from transpile.ir.constants import value_of

_Simple = ir.Evaluate | ir.Jump | ir.Goto
_ONE_LINE_WIDTH = 100


class Printed(NamedTuple):
    """A function's text, not yet laid out."""

    function: ir.Function
    head: Sequence[str]
    body: Sequence[Line]
    before: Sequence[Line] = ()
    after: Sequence[str] = ()


class FunctionPrinter:
    def __init__(self, expressions: ExpressionPrinter) -> None:
        self.expressions, self.dialect, self.macros = expressions, expressions.dialect, expressions.macros
        self.lines: list[Line] = []
        self.indent, self.span = "", NOWHERE

    def function(self, function: ir.Function) -> Printed:
        self.span = function.span
        self.macros.enter(function)
        ends_in_return = function.support and function.body[-1:] == (ir.Return(None),)
        body = self._apart(function.body[:-1] if ends_in_return else function.body)
        return Printed(function, self.signature(function), body)

    def head(self, function: ir.Function) -> list[str]:
        """The lines before its opening brace, as they stand in the port."""
        return [line.text for line in lay_out(map(Line, self.signature(function)))]

    def signature(self, function: ir.Function) -> list[str]:
        prefix = self.dialect.kernel_prefix(function.entry) if function.entry else self.dialect.helper_prefix(function)
        *attributes, prefix = prefix.split("\n")
        before, _, after = f"{prefix} {self.expressions.declare(function.returns, '@')}".lstrip().partition("@")
        start, params = f"{before}{function.name}(", self.parameters(function)
        lines = [*(function.entry.attributes if function.entry else ()), *attributes]
        if not params:
            return [*lines, f"{start}{'void' * self.dialect.is_c}){after}"]
        lines.append(start)
        for param, text, end in zip(function.params, params, [*"," * (len(params) - 1), f"){after}"], strict=True):
            remark = " ".join(comment_lines(param.comment))
            lines.append(PARAMETER + text + end + (remark and REMARK + remark))
        return lines

    def parameters(self, function: ir.Function) -> list[str]:
        # A parameter that lives in constant memory is a reference to the host's bytes.
        declared = [
            self.variable(param, f"& {param.name}" if param.space is ir.Space.CONSTANT else param.name)
            for param in function.params
        ]
        if not function.entry:
            return declared
        slots = zip(declared, function.params, self.dialect.slots(function), strict=True)
        return [text + self.dialect.parameter_suffix(param, slot) for text, param, slot in slots]

    def variable(self, variable: ir.Variable, name: str = "") -> str:
        const = variable.const and variable.space is not ir.Space.CONSTANT
        qualifiers = self.dialect.variable_space(variable), "const" * const, "volatile" * variable.volatile
        return self.expressions.declare(variable.type, name or self._name(variable), qualifiers) + aligned(
            variable.align
        )

    def declaration(self, variable: ir.Variable, init: ir.Expr | None) -> str:
        return self.variable(variable) + self._initialiser(init)

    def _name(self, variable: ir.Variable) -> str:
        is_argument = self.macros.is_argument(variable)
        return self.macros.parameter(variable, lambda: variable.name) if is_argument else variable.name

    def _initialiser(self, init: ir.Expr | None) -> str:
        return f" ={RELUCTANT}{self.expressions.initialiser(init)}" if init else ""

    def _declarators(self, declarations: Sequence[ir.Declare]) -> str:
        """Of variables of one type."""
        first, *others = declarations
        rest = (self._name(other.variable) + self._initialiser(other.init) for other in others)
        return f",{SPACE}".join((self.declaration(first.variable, first.init), *rest))

    def _line(self, text: str) -> None:
        self.lines.append(Line(self.indent + text, self.span))

    def _margin_line(self, text: str) -> None:
        self.lines.append(Line(text, self.span))

    def _apart(self, body: ir.Body) -> list[Line]:
        """The lines of a body, printed by itself."""
        inner = FunctionPrinter(self.expressions)
        inner.lines, inner.span = [Line("")], self.span
        inner._body(body)
        return inner.lines[1:]

    def _body(self, body: ir.Body) -> None:
        outer, around, position = self.indent, self.span, 0
        self.indent += INDENT
        while position < len(body):
            self.span = body[position].span if body[position].span.file else around
            position += self._next_of(body, position)
        if body and not self.lines[-1].text and len(self.lines) > 1:
            self.lines.pop()
        self.indent, self.span = outer, around

    def _next_of(self, body: ir.Body, position: int) -> int:
        """Prints the statement there, with any that belong on its line, and returns their number."""
        statement, site = body[position], self.macros.site_of(body[position])
        run = body[position : position + site.length] if site and site.kind == "statements" else ()
        if site and run and (call := self.macros.call(site, lambda: self._macro_text(run))):
            self._line(f"{call};")
            return len(run)
        if len(declared := _declared_together(body, position)) > 1 and self._fit_together(declared):
            self._line(f"{self._declarators(declared)};")
            return len(declared)
        if enumerators := list(takewhile(_is_enumerator, islice(body, position, None))):
            constants = (each.constant for each in enumerators if isinstance(each, ir.DeclareConstant))
            self._line(f"enum {{ {listed([f'{c.name} = {self.expressions.value(c.value)}' for c in constants])} }};")
            return len(enumerators)
        if isinstance(statement, ir.Label):
            following = next((s for s in body[position + 1 :] if not isinstance(s, ir.Comment)), None)
            end = "" if _can_be_labelled(following) else ";"
            self._margin_line(f"{self.indent[len(INDENT) :]}{statement.name}:{end}")
        else:
            self._statement(statement)
        return 1

    def _fit_together(self, declared: Sequence[ir.Declare]) -> bool:
        """Those with values share a line only if it need not be broken."""
        if not any(each.init for each in declared):
            return True
        return len(self.indent + flat(self._declarators(declared))) < _ONE_LINE_WIDTH

    def _macro_text(self, body: ir.Body) -> list[str]:
        """Less the last semicolon, which the use has."""
        *lines, last = (line.text.removeprefix(INDENT) for line in lay_out(self._apart(body)))
        return [*lines, last.removesuffix(";")]

    def _braced(self, head: str, body: ir.Body, end: str = "}") -> None:
        self._line(f"{head} {{".lstrip())
        self._body(body)
        self._line(end)

    def _statement(self, statement: ir.Stmt) -> None:
        expressions = self.expressions
        match statement:
            case ir.Evaluate() | ir.Return() | ir.Break() | ir.Continue() | ir.Goto():
                self._line(self._simple(statement))
            case ir.Declare(variable, init):
                self._line(f"{self.declaration(variable, init)};")
            case ir.DeclareConstant(constant):
                declaration, value = expressions.declare(constant.type, constant.name), constant.value
                keyword = "const" if self.dialect.is_c or value_of(value) is None else "constexpr"
                self._line(f"{keyword} {declaration} = {expressions.value(value)};")
            case ir.Block(body):
                self._braced("", body)
            case ir.If():
                self._if(statement)
            case ir.For(body=body, unroll=unroll):
                site = self.macros.site_of(statement)
                call = site and site.kind == "loop head" and self.macros.call(site, lambda: [self._for_head(statement)])
                self._unroll(unroll)
                self._braced(call or self._for_head(statement), body)
            case ir.While(condition, body, unroll):
                self._unroll(unroll)
                self._braced(f"while ({expressions.condition(condition)})", body)
            case ir.DoWhile(body, condition, unroll):
                self._unroll(unroll)
                self._braced("do", body, f"}} while ({expressions.condition(condition)});")
            case ir.Switch():
                self._switch(statement)
            case ir.Comment():
                self._comment(statement)
            case ir.CompileTimeIf():
                self._compile_time_if(statement)
            case ir.Label():
                raise AssertionError("labels are printed with their bodies")
            case _:
                assert_never(statement)

    def _simple(self, statement: _Simple) -> str:
        match statement:
            case ir.Evaluate(expr):
                return f"{self.expressions.whole(expr)};"
            case ir.Return(value):
                return f"return {self.expressions.value(value)};" if value else "return;"
            case ir.Goto(label):
                return f"goto {label};"
            case _:
                return "break;" if isinstance(statement, ir.Break) else "continue;"

    def _if(self, statement: ir.If) -> None:
        head = f"if ({self.expressions.condition(statement.condition)})"
        match statement:
            case ir.If(_, (only,), ()) if isinstance(only, _Simple) and not self.macros.site_of(only):
                line = self.indent + flat(f"{head} {self._simple(only)}")
                if len(line) <= _ONE_LINE_WIDTH and not _stood_apart(statement, only):
                    self._margin_line(line)
                    return
        while len(statement.otherwise) == 1 and isinstance(following := statement.otherwise[0], ir.If):
            self._line(f"{head} {{")
            self._body(statement.then)
            statement, head = following, f"}} else if ({self.expressions.condition(following.condition)})"
        self._braced(head, statement.then, "} else {" if statement.otherwise else "}")
        if statement.otherwise:
            self._body(statement.otherwise)
            self._line("}")

    def _for_head(self, loop: ir.For) -> str:
        declared = [part for part in loop.init if isinstance(part, ir.Declare)]
        evaluated = (self.expressions.whole(part.expr) for part in loop.init if isinstance(part, ir.Evaluate))
        start = group(self._declarators(declared)) if declared else ", ".join(evaluated)
        test = f"{SPACE}{self.expressions.condition(loop.condition)}" if loop.condition else ""
        advance = f"{SPACE}{group(self.expressions.whole(loop.step))}" if loop.step else ""
        return f"for ({group(f'{start};{test};{advance}')})"

    def _unroll(self, count: int | None) -> None:
        if count is not None:
            self._line(f"#pragma unroll {count or ''}".rstrip())

    def _switch(self, statement: ir.Switch) -> None:
        value = conversions.promotable(statement.value)
        # Compilers warn of a switch on a bool.
        self._line(f"switch ({self.expressions.whole(statement.value if value.type == ir.BOOL else value)}) {{")
        for case in statement.cases:
            label = f"case {self.expressions.value(conversions.widened(case.label))}:" if case.label else "default:"
            if len(case.body) == 1 and isinstance(case.body[0], ir.Block):
                self._braced(label, case.body[0].body)
            else:
                first = next((s for s in case.body if not isinstance(s, ir.Comment)), None)
                falls_into_next = first is None and case is not statement.cases[-1]
                self._line(label + ("" if falls_into_next or _can_be_labelled(first) else ";"))
                self._body(case.body)
        self._line("}")

    def _comment(self, comment: ir.Comment) -> None:
        lines, last = comment_lines(comment.text), self.lines[-1].text
        if not comment.text and last and not last.partition(REMARK)[0].endswith("{"):
            self._margin_line("")
        elif lines and comment.trailing and last and "//" not in last and last.lstrip()[0] != "#":
            self.lines[-1] = self.lines[-1]._replace(text=last + REMARK + lines[0])
            self.lines += [Line(REMARK + line, self.span) for line in lines[1:]]
        else:
            self.lines += [Line(line and self.indent + line, self.span) for line in lines]

    def _compile_time_if(self, statement: ir.CompileTimeIf) -> None:
        for directive, arm in ((f"#if {statement.condition}", statement.then), ("#else", statement.otherwise)):
            if arm or directive != "#else":
                self._margin_line(directive)
            if any(isinstance(inner, ir.Declare | ir.DeclareConstant | ir.Label) for inner in arm):
                self._braced("", arm)
            else:
                for inner in arm:
                    self._statement(inner)
        self._margin_line("#endif")


def _declared_together(body: ir.Body, start: int) -> list[ir.Declare]:
    """Those of `float a, b = 0, c;`."""
    first, found = body[start], list[ir.Declare]()
    for position in range(start, len(body)):
        match first, body[position]:
            case ir.Declare(model), ir.Declare(variable) as statement if (
                isinstance(model.type, ir.Scalar | ir.Vector | ir.Struct)
                and not model.align
                and 0 < statement.span.line == first.span.line
                and (statement is first or repr(replace(variable, name=model.name)) == repr(model))
                and (statement is first or statement.span.column > found[-1].span.column)
            ):
                found.append(statement)
            case _:
                break
    return found


def _stood_apart(statement: ir.If, only: ir.Stmt) -> bool:
    """Whether the author gave it a line of its own. In Python everyone does."""
    head, own = statement.span, only.span
    return head.file == own.file and 0 < head.line < own.line and not own.file.endswith(".py")


def _is_enumerator(statement: ir.Stmt) -> bool:
    return isinstance(statement, ir.DeclareConstant) and statement.enumerator


def aligned(align: int) -> str:
    return f" __attribute__((aligned({align})))" if align else ""


def _can_be_labelled(statement: ir.Stmt | None) -> bool:
    """In C a label needs a statement after it, and a declaration is none."""
    return statement is not None and not isinstance(statement, ir.Declare | ir.DeclareConstant | ir.CompileTimeIf)
