"""Replaces CUDA's built-ins with what the rules give for the target."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NoReturn, TypeVar

from transpile import ir, rulebook
from transpile.core.diagnostics import Span, refuse
from transpile.ir import build, graph
from transpile.passes.context import Context
from transpile.passes.link_library import link_library, variant_name
from transpile.rulebook import Rule, Translation
from transpile.rulebook.expressions import Code, arguments_for, converted, meaning
from transpile.rulebook.ptx import ON_NVIDIA, has_ptx, instruction
from transpile.rulebook.rule import RuleSyntaxError, space_of

N = TypeVar("N", bound=ir.Node)

_HINT_RULES = "give it a rule for this target with `--rules FILE`"


def apply_rules(module: ir.Module, context: Context) -> ir.Module:
    """Requires: pointers have their memory spaces, on the targets that have spaces.

    Ensures: no `Builtin` remains, and each argument of one is still evaluated once.
    """
    if not ir.contains(ir.Builtin, *module.functions, *module.variables):
        return module
    return expand_builtins(use_fast_math(module, context), context)


def has_software_doubles(context: Context) -> bool:
    options = context.options
    return not context.target.has_doubles or (
        context.target.optional_doubles and (options.software_fp64 or options.fp64 != "exact")
    )


def use_fast_math(module: ir.Module, context: Context) -> ir.Module:
    """Under `--fast-math`, use the rules' fast forms. This is for the user's code: the library stays precise."""
    if not context.options.fast_math or context.target.cuda_builtins:
        return module
    expander = _Expander(context, module)
    return expander.with_helpers(ir.rewrite_module(module, expander.fast_form, only=ir.Builtin))


def expand_builtins(module: ir.Module, context: Context) -> ir.Module:
    """Expand built-ins, and link the library functions that they need, until none is left."""
    expander = _Expander(context, module)
    done: set[str] = set()
    while pending := {function.name for function in module.functions} - done:
        functions = tuple(expander.function(f) if f.name in pending else f for f in module.functions)
        module = expander.with_helpers(replace(module, functions=functions))
        done = {function.name for function in module.functions}
        module = link_library(module, context)
    return replace(module, variables=tuple(map(expander.expand, module.variables)), functions=_callees_first(module))


class _Expander:
    def __init__(self, context: Context, module: ir.Module) -> None:
        self._context = context
        self._book = rulebook.load(context.options.rules)
        self._names = build.Names(function.name for function in module.functions)
        self._helper_names: dict[tuple[int, Code, tuple[ir.Type, ...]], str] = {}
        self._helpers: list[ir.Function] = []
        self._active: list[Rule] = []
        self._in_users_code = False

    def with_helpers(self, module: ir.Module) -> ir.Module:
        helpers, self._helpers = self._helpers, []
        return replace(module, functions=(*helpers, *module.functions))

    def expand(self, node: N) -> N:
        return ir.rewrite(node, self._builtin, only=ir.Builtin)

    def fast_form(self, node: ir.Builtin) -> ir.Expr:
        if (rule := self._rule(node)).fast and not rule.uses_double:
            return self._apply(rule, Code(rule.fast), node, finish=lambda value: value)
        return node

    def function(self, function: ir.Function) -> ir.Function:
        if not ir.contains(ir.Builtin, function):
            return function
        self._in_users_code = not function.support
        return ir.rewrite_statements(self.expand(ir.rewrite_statements(function, _mark_unused)), _unmark_unused)

    def _builtin(self, call: ir.Builtin) -> ir.Expr:
        rule = self._rule(call)
        if any(rule is active for active in self._active):
            refuse("E0303", call.span, f"the rule for `{call.name}` at {rule.span} is defined by itself", _HINT_RULES)
        if call.name.startswith("atomic") and rule.packaged:
            call = _on_plain_memory(call)
        if (code := self._code(rule, call)) is None:
            args = arguments_for(rule.prototype, call.args)
            pure = not any(isinstance(arg.type, ir.Pointer) for arg in args)
            return ir.Native(call.name, args, call.type, pure=pure, span=call.span)
        self._active.append(rule)
        value = self._apply(rule, code, call, finish=self.expand, ptx=self._uses_ptx(rule))
        self._active.pop()
        return value

    def _rule(self, call: ir.Builtin) -> Rule:
        rule = self._book.find(call.name, tuple(arg.type for arg in call.args), self._context.target.name)
        if rule is None:
            refuse("E0303", call.span, f"there is no rule for `{call.name}` with these arguments", _HINT_RULES)
        return rule

    def _code(self, rule: Rule, call: ir.Builtin) -> Code | None:
        """What the call means on this target, or None where the target has CUDA's own function."""
        target, space = self._context.target, space_of(call.args)
        own = rule.translations.get(target.name)
        if own and own.refuse:
            self._refuse(call, own)
        in_software = rule.uses_double and has_software_doubles(self._context)
        if own and own.serves(space, result_used=call.type != ir.VOID) and not in_software:
            subnormals = "flushed" if self._context.device_flushes else "kept"
            support = own.support.replace("$space", space.value).replace("$subnormals", subnormals)
            return Code(own.code, native=True, support=support)
        if target.cuda_builtins and rule.packaged and not (rule.internal or rule.converts):
            return None
        if (portable := rule.translations.get("portable")) is None:
            self._refuse(call, Translation(refuse="no rule gives it a meaning", hint=_HINT_RULES))
        return Code(portable.code) if portable.code else self._refuse(call, portable)

    def _refuse(self, call: ir.Builtin, why: Translation) -> NoReturn:
        name = self._active[0].prototype.name if self._active else call.name
        message = f"`{name}` cannot be ported to {self._context.target.title}, where {why.refuse}"
        refuse("E0301", call.span, message, why.hint)

    def _uses_ptx(self, rule: Rule) -> bool:
        context = self._context
        in_software = rule.uses_double and has_software_doubles(context)
        return bool(rule.ptx) and context.target.inline_ptx and not in_software

    def _apply(
        self, rule: Rule, code: Code, call: ir.Builtin, finish: Callable[[ir.Expr], ir.Expr], ptx: bool = False
    ) -> ir.Expr:
        """The code in place of the call where that evaluates each argument once, and else in a function."""
        args = arguments_for(rule.prototype, call.args)
        params = tuple(
            ir.Local(param.name, _placed(param.type, arg.type))
            for param, arg in zip(rule.prototype.params, args, strict=True)
        )
        try:
            value = _located(meaning(self._book, rule, code, params), call.span)
        except RuleSyntaxError as error:
            refuse("E0303", call.span, f"cannot use the rule for `{call.name}` at {rule.span}: {error}")
        if not ptx and _fits_in_place(value, params, args) and not self._needs_its_name(rule, code, value):
            given = dict(zip(params, args, strict=True))
            value = ir.rewrite(finish(value), partial(_given, given), only=ir.Local | ir.Deref)
        else:
            key = (id(rule), code, tuple(param.type for param in params))
            if key not in self._helper_names:
                self._helper_names[key] = self._add_helper(rule, params, finish(value), ptx, call.span)
            value = ir.Call(self._helper_names[key], args, rule.prototype.returns, span=call.span)
        return build.convert(value, ir.VOID) if call.type == ir.VOID else converted(value, call.type)

    def _needs_its_name(self, rule: Rule, code: Code, value: ir.Expr) -> bool:
        """Whether a reader would not recognize it in place: it is long, or takes apart a type that is only bits."""
        steps = [node for node in ir.walk(value) if isinstance(node, ir.Builtin | ir.Call | ir.Binary | ir.Unary)]
        ours = any(isinstance(s, ir.Call) or (isinstance(s, ir.Builtin) and self._rule(s).internal) for s in steps)
        if self._in_users_code and len(self._active) == 1 and not code.native and len(steps) > (1 if ours else 2):
            return True
        if any(isinstance(type_, ir.Half) for type_ in rule.prototype.types):
            return any(isinstance(node, ir.Binary) and node.op is ir.Op.SHL for node in ir.walk(value))
        casts = any(isinstance(node, ir.BitCast | ir.Builtin) for node in ir.walk(*ir.children(value)))
        return casts and rule.prototype.returns == ir.F64 and has_software_doubles(self._context)

    def _add_helper(self, rule: Rule, params: tuple[ir.Local, ...], value: ir.Expr, ptx: bool, span: Span) -> str:
        prototype = rule.prototype
        body = _statements(value) if prototype.returns == ir.VOID else (ir.Return(value),)
        if ptx:
            native: ir.Body = (ir.Return(instruction(rule, params)),)
            if rule.ptx_arch <= self._context.options.cuda_arch:
                body = (ir.CompileTimeIf(ON_NVIDIA, native, body),)
            else:
                body = (ir.CompileTimeIf(ON_NVIDIA, (ir.If(has_ptx(rule.ptx_arch), native),)), *body)
        stem = prototype.name.lstrip("_")
        if prototype.returns == ir.F64 and "double" not in stem:
            stem += "_double"
        name = self._names.fresh(variant_name(stem, space_of(params)))
        variables = tuple(ir.Variable(param.name, param.type) for param in params)
        comment = "" if rule.internal else f"CUDA's {prototype.name}."
        if re.fullmatch(r"__(float|double)2(u?int|u?ll)_rz", prototype.name):
            comment = "A cast as CUDA does it: values out of range saturate."
        helper = ir.Function(name, variables, prototype.returns, body, comment=comment, span=span, support=True)
        self._helpers.append(helper)
        return name


def _on_plain_memory(call: ir.Builtin) -> ir.Builtin:
    """An atomic is volatile and coherent by itself, and the functions that make it take pointers that are neither."""
    address, *others = call.args
    assert isinstance(address.type, ir.Pointer)
    if address.type.space in (ir.Space.PRIVATE, ir.Space.CONSTANT):
        message = f"`{call.name}` is used on {address.type.space.value} memory, where CUDA has no atomics"
        refuse("E0302", call.span, message, "use ordinary arithmetic on a thread's own variable")
    plain = replace(address.type, volatile=False, coherent=False)
    return call if plain == address.type else replace(call, args=(ir.PointerCast(address, plain), *others))


def _mark_unused(statement: ir.Stmt) -> ir.Stmt:
    """A built-in whose result is not used is given none, which some rules need."""
    if isinstance(statement, ir.Evaluate) and isinstance(statement.expr, ir.Builtin):
        return replace(statement, expr=replace(statement.expr, type=ir.VOID))
    return statement


def _unmark_unused(statement: ir.Stmt) -> ir.Stmt:
    match statement:
        case ir.Evaluate(ir.Convert(ir.Assign() | ir.Call() | ir.Native(pure=False) as effect, ir.VOID)):
            return replace(statement, expr=effect)
    return statement


def _placed(wanted: ir.Type, given: ir.Type) -> ir.Type:
    if isinstance(wanted, ir.Pointer) and isinstance(given, ir.Pointer):
        return replace(given, const=wanted.const, restrict=False)
    return wanted


def _given(args: dict[ir.Local, ir.Expr], node: ir.Local | ir.Deref) -> ir.Expr:
    """Puts arguments for parameters, and writes `*&x[i]` and `*(x + i)` as a person would."""
    match node:
        case ir.Local():
            return args[node]
        case ir.Deref(ir.Binary(ir.Op.ADD, base, position)) if not isinstance(base, ir.Binary):
            return build.index(base, position)
    return build.deref(node.pointer)


def _located(value: ir.Expr, span: Span) -> ir.Expr:
    return ir.rewrite(value, lambda node: replace(node, span=span), only=ir.Builtin | ir.Call | ir.Native | ir.Binary)


def _fits_in_place(value: ir.Expr, params: tuple[ir.Local, ...], args: tuple[ir.Expr, ...]) -> bool:
    """Whether the value evaluates each argument exactly once, before it does anything else that the order affects."""
    nodes = list(ir.walk(value))
    uses = Counter(node for node in nodes if isinstance(node, ir.Local))
    ordered = any(
        isinstance(node, ir.Select | ir.Sequence) or (isinstance(node, ir.Binary) and node.op in ir.LOGICAL)
        for node in nodes
    )
    return not ordered and all(
        uses[param] == 1 or (uses[param] == 0 and isinstance(arg, ir.Text | ir.Number))
        for param, arg in zip(params, args, strict=True)
    )


def _statements(value: ir.Expr) -> ir.Body:
    if isinstance(value, ir.Sequence):
        return _statements(value.first) + _statements(value.second)
    return (ir.Evaluate(value, span=value.span),)


def _callees_first(module: ir.Module) -> tuple[ir.Function, ...]:
    """The same order, but for what has to move up to be defined before its use."""
    by_name = module.functions_by_name()
    ordered: dict[str, ir.Function] = {}

    def place(name: str, *callers: str) -> None:
        if name in callers:
            message = f"a rule is defined by itself, by way of `{build.spelling(name)}` in the library"
            refuse("E0303", by_name[name].span, message, "define it in terms of other built-ins")
        if name not in ordered:
            for callee in graph.callees(by_name[name]):
                place(callee, name, *callers)
            ordered[name] = by_name[name]

    for name in by_name:
        place(name)
    return tuple(ordered.values())
