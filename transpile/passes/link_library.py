"""Adds the library functions that a module calls."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from transpile import ir
from transpile.core import cache
from transpile.core.diagnostics import Span
from transpile.ir.build import spelling
from transpile.passes.context import Context
from transpile.rulebook.library import ir_name, load_library
from transpile.rulebook.rule import space_of

_Compile = Callable[[str, tuple[str, ...]], ir.Module]


def link_library(module: ir.Module, context: Context) -> ir.Module:
    """Requires: the pointers passed to one library function all have the same memory space, if they have one yet.

    Ensures: every function that is called is defined. The new ones come first, may use built-ins, and have the span of
    the user's call, so that a refusal inside one points there.
    """
    defined = {function.name for function in module.functions}
    missing = [node for node in ir.find(ir.Call, *module.functions) if node.function not in defined]
    if not missing:
        return module
    wanted = tuple(sorted({spelling(call.function) for call in missing}))
    linker = _Linker(_compiled(context.compile_library, wanted), defined)

    def link(call: ir.Call) -> ir.Call:
        return call if call.function in defined else linker.call(call, call.span)

    functions = [ir.rewrite(function, link, only=ir.Call) for function in module.functions]
    return replace(module, functions=(*linker.added.values(), *functions))


def variant_name(name: str, space: ir.Space) -> str:
    """A function has one copy for each memory space that it is used on."""
    return name if space in (ir.Space.GENERIC, ir.Space.PRIVATE) else f"{name}_{space.value}"


class _Linker:
    def __init__(self, library: ir.Module, defined: set[str]) -> None:
        self._originals = {spelling(function.name): function for function in library.functions}
        self._defined = defined
        self.added: dict[str, ir.Function] = {}

    def call(self, call: ir.Call, span: Span) -> ir.Call:
        original, space = self._originals[spelling(call.function)], space_of(call.args)
        name = ir_name(variant_name(spelling(original.name), space))
        if name not in self._defined and name not in self.added:
            self.added[name] = replace(self._adopted(original, space, span), name=name, span=span, support=True)
        return replace(call, function=name)

    def _adopted(self, function: ir.Function, space: ir.Space, span: Span) -> ir.Function:
        def place(type_: ir.Type) -> ir.Type:
            return replace(type_, space=space) if isinstance(type_, ir.Pointer) else type_

        def adopt(node: ir.Constant | ir.Call | ir.Builtin) -> ir.Node:
            if isinstance(node, ir.Constant):
                return replace(node, name=ir_name(spelling(node.name)))
            return replace(self.call(node, span) if isinstance(node, ir.Call) else node, span=span)

        if any(isinstance(type_, ir.Pointer) for type_ in ir.types_in(ir.walk(function))):
            function = ir.retype(ir.Module((function,)), place).functions[0]
        return ir.rewrite(function, adopt, only=ir.Constant | ir.Call | ir.Builtin)


@lru_cache(maxsize=64)
def _compiled(compile_library: _Compile, names: tuple[str, ...]) -> ir.Module:
    text = load_library().text
    key = cache.digest(
        "library functions",
        cache.tool_stamp("transpile/frontends/cuda", "transpile/ir", "templates", "rules"),
        text,
        *names,
    )
    return cache.cached_object(key, lambda: compile_library(text, names))
