"""Turns kernels into stubs and launches into calls, empties device functions, and registers device variables."""

from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from itertools import takewhile

from transpile.core import cache
from transpile.core.diagnostics import Span, refuse
from transpile.core.frozen import frozen
from transpile.core.splicing import Edit
from transpile.frontends.cuda.syntax import Token, closing_index, reference_at
from transpile.host import declarators
from transpile.host.declarators import Function, declared_name, listed, outermost
from transpile.host.lambdas import Closure
from transpile.host.texts import CAPTURE_LIST, Text

TEMPLATE_WRAPPER = "transpile_template_"
"""Starts the name of each struct that makes a type of a template."""
_NEVER_CALLED = "{ __builtin_trap(); }"
_OPENINGS = (["<<<"], ["<<", "<"], ["<", "<<"], ["<", "<", "<"])
_CLOSINGS = ([">>>"], [">>", ">"], [">", ">>"], [">", ">", ">"])


@frozen
class Stub:
    """A kernel's definition. Its position among those of the translation unit is part of each instance's name."""

    namespaces: tuple[str, ...]
    name: str
    """As it is written, with the arguments of an explicit specialization."""
    is_template: bool
    span: Span
    in_macro: bool = False


class Editor:
    """For one translation unit. `closure_at` describes the lambda at a line, as `Closures.at` does."""

    def __init__(
        self, closure_at: Callable[[Span, int, Sequence[str]], Closure], image: str, *, relocatable: bool
    ) -> None:
        self.image = image
        """The symbol of its device code."""
        self.stubs: list[Stub] = []
        self.closure_at, self.relocatable = closure_at, relocatable
        self.lambdas: Counter[tuple[str, int]] = Counter()
        self.declared: set[str] = set()
        """Device variables that are declared `extern` ahead of their definitions."""
        self.variables: list[str] = []
        self.own_types: set[str] = set()

    def edits(self, text: Text) -> list[Edit]:
        return list(_Scan(self, text).edits())


class _Scan:
    def __init__(self, editor: Editor, text: Text) -> None:
        self.editor, self.text, self.tokens = editor, text, text.tokens
        self.scopes: list[tuple[str, ...] | None] = []
        """The names of each open namespace, or None for any other braces."""
        self.removed: dict[int, int] = {}
        """The last position of each body that was replaced, by its first."""

    @property
    def namespaces(self) -> tuple[str, ...]:
        return tuple(name for scope in self.scopes for name in scope or ())

    def edits(self) -> Iterator[Edit]:
        tokens, index, handled = self.tokens, 0, -1
        while index < len(tokens):
            token = tokens[index]
            if index in self.removed:
                index = self.removed[index]
            elif token.text == "{":
                self.scopes.append(self._namespace_opened(index))
            elif token.text == "}":
                del self.scopes[-1:]
            elif token.text[0] == "<" and index > handled:
                handled = yield from self._launch(index)
            elif token.kind == "name" and self.text.specifiers(token):
                if not self.text.keeps_specifiers:
                    yield Edit(token.start, token.end, " " * len(token.text))
                if index > handled:
                    handled = yield from self._annotated(index)
            elif token.text in ("texture", "surface"):
                yield from self._reference(index, is_registered=index <= handled)
            index += 1

    def _namespace_opened(self, brace: int) -> tuple[str, ...] | None:
        if self.scopes and self.scopes[-1] is None:
            return None
        head = self.tokens[declarators.declaration_start(self.tokens, brace) : brace]
        words = [head[first].text for first, _ in outermost(head) if head[first].kind == "name"]
        if "namespace" in words:
            return tuple(
                word for word in words[words.index("namespace") + 1 :] if word not in ("inline", "__attribute__")
            )
        return () if head and head[-1].kind == "string" else None

    def _replace(self, first: int, last: int, text: str) -> Edit:
        start, end = self.tokens[first].start, self.tokens[last].end
        self.removed[first] = last
        return Edit(start, end, text + self.text.remains(start, end))

    def _chevrons(self, index: int, spellings: Sequence[list[str]]) -> int:
        """The number of tokens of the `<<<` or `>>>` here, which nvcc allows spaces in."""
        texts = [token.text for token in self.tokens[index : index + 3]]
        return next((len(spelling) for spelling in spellings if texts[: len(spelling)] == spelling), 0)

    def _launch(self, index: int) -> Generator[Edit, None, int]:
        tokens = self.tokens
        if not (width := self._chevrons(index, _OPENINGS)) or tokens[index - 1].text == "operator":
            return index
        close = index + width
        while close < len(tokens) and tokens[close].text != ";":
            call = close + self._chevrons(close, _CLOSINGS)
            if close < call < len(tokens) and tokens[call].text == "(" and (end := closing_index(tokens, call)):
                start = tokens[declarators.operand_start(tokens, index)].start
                yield Edit(
                    start, start, f"(::transpile::configure({self.text.joined(tokens[index + width : close])}), "
                )
                yield self._replace(index, call - 1, "")
                yield Edit(tokens[end].end, tokens[end].end, ")")
                return call - 1
            close = ((tokens[close].text in "([{" and closing_index(tokens, close)) or close) + 1
        refuse(
            "E1002",
            self.text.place(tokens[index]),
            "this launch is not of the form `kernel<<<grid, block>>>(arguments)`",
        )

    def _annotated(self, index: int) -> Generator[Edit, None, int]:
        """Edits the declaration or lambda that has a specifier here. Returns the last position of its head."""
        tokens = self.tokens
        if CAPTURE_LIST in self.text.specifiers(tokens[index]):
            return (yield from self._lambda(index, index))
        if tokens[index - 1].text == "]" and tokens[index - 2].text != "]":
            return (yield from self._lambda(closing_index(tokens, index - 1, -1) or 0, index))
        opening = declarators.declaration_start(tokens, index)
        template, start = declarators.template_head(tokens, opening)
        if not (function := declarators.function_at(tokens, min(start, index))):
            end = next((first for first, _ in outermost(tokens, start) if tokens[first].text == ";"), index)
            if template is None and None not in self.scopes:
                yield from self._variables(start, end)
            elif template is not None and "__managed__" in self._words(tokens[start:end]):
                refuse("E1003", self.text.place(tokens[index]), "a `__managed__` variable template is unsupported")
            return end
        head = tokens[start : function.name]
        words = self._words(head)
        if function.body and "__global__" in words:
            yield from self._stub(function, template, tokens[opening].start)
        elif function.body and words.isdisjoint(("__host__", "constexpr", "consteval")):
            # A constructor runs for the shadow of a device variable.
            returns = declarators.has_type([token for token in head if not self.text.specifiers(token)])
            is_operator = tokens[function.name].text == "operator"
            yield self._replace(function.body, function.end, _NEVER_CALLED if returns or is_operator else "{}")
        return function.parameters

    def _reference(self, index: int, *, is_registered: bool) -> Iterator[Edit]:
        """A texture or surface reference is a device variable, unless the program has its own type of that name."""
        tokens = self.tokens
        if tokens[index - 1].text in ("struct", "class"):
            self.editor.own_types.add(tokens[index].text)
        elif tokens[index].text not in self.editor.own_types and (reference := reference_at(tokens, index)):
            if (start := reference.declaration) is not None and not is_registered and None not in self.scopes:
                end = next((first for first, _ in outermost(tokens, start) if tokens[first].text == ";"), index)
                yield from self._variables(start, end, implied={"__device__"})
            yield reference.edit

    def _words(self, tokens: Sequence[Token]) -> set[str]:
        return {word for token in tokens for word in (token.text, *self.text.specifiers(token))}

    def _stub(self, function: Function, template: list[list[Token]] | None, start: int) -> Iterator[Edit]:
        tokens, stubs = self.tokens, self.editor.stubs
        assert function.body
        written = tokens[function.name : function.parameters]
        name, edits = self.text.joined(written), list[Edit]()

        def named(found: declarators.Name, fallback: str) -> str:
            if found.token and all(found.token.text != part.text for part in written):
                return found.token.text
            edits.append(Edit(found.offset, found.token.end if found.token else found.offset, f" {fallback}"))
            return fallback

        arguments, as_types = [], []
        for number, parameter in enumerate(template or ()):
            found, form = _template_parameter(parameter)
            if parameter[0].text == "template":  # Only a template with the same head can take its argument.
                head = self.text.joined(parameter[: (closing_index(parameter, 1) or 0) + 1])
                wrapper = TEMPLATE_WRAPPER + cache.digest(head)[:8]
                edits.append(Edit(start, start, f"template <{head} class> struct {wrapper}; "))
                form = f"{wrapper}<{{0}}>"
            argument, dots = named(found, f"TranspileArgument{number}"), "..." if found.is_pack else ""
            arguments.append(argument + dots)
            as_types.append(form.format(argument) + dots)
        values, types = [], []
        parameters = listed(tokens[function.parameters + 1 : closing_index(tokens, function.parameters)])
        for number, parameter in enumerate(each for each in parameters if self.text.joined(each) != "void"):
            found = declared_name(parameter)
            value, dots = named(found, f"transpile_parameter{number}"), "..." if found.is_pack else ""
            values.append(value + dots)
            types.append(f"decltype({value}){dots}")
        address = f"{name}<{', '.join(arguments)}>" if template else name
        kernel = ", ".join((str(len(stubs)), f"void({', '.join(types)})", address, *as_types))
        place = self.text.place(tokens[function.name])
        stubs.append(Stub(self.namespaces, name, bool(template), place, self.text.is_macro))
        yield from edits
        yield self._replace(
            function.body, function.end, f"{{ ::transpile::Kernel<{kernel}>::launch({', '.join(values)}); }}"
        )

    def _variables(self, start: int, end: int, implied: Collection[str] = ()) -> Iterator[Edit]:
        tokens, editor = self.tokens, self.editor
        items = listed(tokens[start:end])
        words = {*self._words(items[0]), *implied} if items else set()
        if "typedef" in words or words.isdisjoint(("__device__", "__constant__", "__managed__")):
            return
        registrations, is_private = [], not editor.relocatable and words.isdisjoint(("static", "extern", "inline"))
        for number, item in enumerate(items):
            if not (found := declared_name(item, typed=not number).token):
                continue
            last = item.index(found)
            written = self.text.joined(item[declarators.name_start(item, last + 1) : last + 1])
            name = "::".join((*self.namespaces, written))
            if "extern" in words and self._words(item).isdisjoint(("=", "{")):
                editor.declared.add(name)
                continue
            is_private &= name not in editor.declared
            managed = ", true" if "__managed__" in words else ""
            symbol = f'transpile_symbol_{len(editor.variables)}({editor.image}, {written}, "{name}"{managed})'
            registrations.append(f" static const ::transpile::Symbol {symbol};")
            editor.variables.append(name)
        # Without relocatable device code, each file that defines a variable has its own.
        if is_private and registrations:
            yield Edit(tokens[start].start, tokens[start].start, "static ")
        yield Edit(tokens[end].end, tokens[end].end, "".join(registrations))

    def _lambda(self, opening: int, index: int) -> Generator[Edit, None, int]:
        """Its capture list opens at one position, and its specifiers start at the other."""
        tokens = self.tokens
        words = self._words(list(takewhile(self.text.specifiers, tokens[index : index + 3])))
        body, end = next((group for group in outermost(tokens, index) if tokens[group[0]].text == "{"), (0, 0))
        if "__device__" not in words or not body:
            return index
        place = self.text.place(tokens[opening])
        items = listed(tokens[opening + 1 : index - 1])
        given = {item[0].text: self.text.joined(item[2:]) for item in items if len(item) > 2 and item[1].text == "="}
        closure = self.editor.closure_at(place, self.editor.lambdas[place.file, place.line], list(given))
        self.editor.lambdas[place.file, place.line] += 1
        name, captures = closure.in_host_code(given)
        yield self._replace(opening, max(opening, index - 1), f"::transpile::lambda<{name}>([{captures}]")
        if "__host__" not in words:
            yield self._replace(body, end, _NEVER_CALLED)
        yield Edit(tokens[end].end, tokens[end].end, ")")
        return body


def _template_parameter(parameter: Sequence[Token]) -> tuple[declarators.Name, str]:
    """Its name, and the form that makes a type of it."""
    if parameter[0].text == "template":
        return _template_parameter(parameter[(closing_index(parameter, 1) or 0) + 1 :])
    if not declarators.is_type_parameter(parameter):
        return declared_name(parameter), "::transpile::Value<decltype({0}), {0}>"
    head = list(takewhile(lambda token: token.text != "=", parameter))
    token = head[-1] if len(head) > 1 and head[-1].kind == "name" else None
    is_pack = any(each.text == "..." for each in head)
    return declarators.Name(token, token.start if token else head[-1].end, is_pack), "{0}"
