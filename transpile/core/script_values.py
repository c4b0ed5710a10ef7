"""Works out the arguments of the calls in a build script from its text, without running it.

It knows strings, numbers, lists, dicts and paths, the script's own functions, and the defaults of `argparse` and of
environment variables. The machine is taken to have CUDA. Anything else is `UNKNOWN`.
"""

import ast
import glob
import os.path
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from transpile.core.partial_values import (
    HOLE,
    UNKNOWN,
    Opaque,
    copied,
    is_known,
    maybe,
    merged,
    operate,
    text_of,
    truth_of,
)

_MANY_STEPS, _MAX_STEPS = 10_000, 200_000
_MAX_CALL_DEPTH = 8
_MAX_BLIND_CALLS = 12
"""Of one function, with an unknown argument, after many steps. A module's own code makes thousands."""
_MAX_LENGTH = 100_000
_MAX_SETTERS = 50


_Scope = dict[str, Any]


class Call(NamedTuple):
    name: str
    """Without its module."""
    arguments: list[Any]
    keywords: dict[str, Any]
    line: int
    is_usual: bool
    """Whether the script may make it with its default options."""


class _Ended(Exception):
    """The path through a function returns a value, or raises."""

    def __init__(self, value: Any = UNKNOWN) -> None:
        self.value = value


_CONSTANTS = {
    "torch.version.hip": None,
    "torch.version.cuda": f"12.{HOLE}",
    "torch.utils.cpp_extension.CUDA_HOME": f"/{HOLE}",
    "torch.utils.cpp_extension.ROCM_HOME": None,
    "torch.utils.cpp_extension.IS_WINDOWS": False,
    "sys.platform": "linux",
    "os.name": "posix",
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"os.path.{name}": getattr(os.path, name) for name in ("join", "dirname", "basename", "normpath", "splitext")},
    **{kind.__name__: kind for kind in (int, float, bool, list, tuple, dict, sorted, len, min, max)},
    "pathlib.Path": Path,
    "os.fspath": os.fspath,
    "torch.cuda.is_available": lambda: True,
    "platform.system": lambda: "Linux",
    "types.SimpleNamespace": SimpleNamespace,
    "argparse.Namespace": SimpleNamespace,
    "argparse.ArgumentParser": lambda *_, **__: SimpleNamespace(),
}
_METHODS: dict[type, tuple[str, ...]] = {
    str: ("endswith", "join", "lower", "replace", "split", "startswith", "strip", "upper"),
    list: ("append", "copy", "extend", "insert"),
    dict: ("copy", "get", "setdefault", "update"),
    type(Path()): ("as_posix", "joinpath", "with_name", "with_suffix"),
}


def calls_in(script: Path, others: Sequence[Path] = ()) -> list[Call]:
    """The calls of imported functions. One of the `others` may set an environment variable that the script reads.

    Raises `SyntaxError` or `ValueError` if the script is not Python.
    """
    return _Script(script, others).calls


class _Script:
    def __init__(self, path: Path, others: Sequence[Path]) -> None:
        self.calls: list[Call] = []
        self.environment: dict[str, Any] = {}
        self._path, self._others = path, others
        self._globals: _Scope = {"__file__": str(path), "__name__": "__main__"}
        self._uncalled: dict[ast.FunctionDef, None] = {}
        self._blind_calls: Counter[ast.FunctionDef] = Counter()
        self._steps = self._depth = 0
        self._is_usual = True
        with suppress(OSError, RecursionError, _Ended), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self._run(ast.parse(path.read_bytes()).body, self._globals)
        with suppress(RecursionError):
            while self._uncalled and self._steps < _MAX_STEPS:
                self._enter(next(iter(self._uncalled)), [], {})

    def _run(self, body: Iterable[ast.stmt], scope: _Scope) -> None:
        for statement in body:
            if self._steps < _MAX_STEPS:
                self._steps += 1
                self._statement(statement, scope)

    def _statement(self, statement: ast.stmt, scope: _Scope) -> None:
        match statement:
            case ast.Import(names):
                for alias in names:
                    top = alias.name.partition(".")[0]
                    scope[alias.asname or top] = Opaque(alias.name if alias.asname else top)
            case ast.ImportFrom(module, names):
                scope.update({alias.asname or alias.name: _imported(f"{module}.{alias.name}") for alias in names})
            case ast.Assign(targets, value):
                result = self._value(value, scope)
                for target in targets:
                    self._assign(target, result, scope)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self._value(value, scope), scope)
            case ast.AugAssign(target, op, value):
                held, result = self._value(target, scope), self._value(ast.BinOp(target, op, value), scope)
                if isinstance(held, list) and isinstance(result, list):
                    held[:] = result
                else:
                    self._assign(target, result, scope)
            case ast.Expr(value):
                self._value(value, scope)
            case ast.Return(value):
                raise _Ended(value and self._value(value, scope))
            case ast.Raise():
                raise _Ended
            case ast.If(test, body, orelse):
                truth = truth_of(self._value(test, scope))
                if truth is not None:
                    self._for_calls_only(orelse if truth else body, test, scope)
                self._either([body, orelse] if truth is None else [body if truth else orelse], scope)
            case ast.For(target, items, body):
                known = self._value(items, scope)
                for item in list(known) if isinstance(known, list | tuple) else [UNKNOWN]:
                    self._assign(target, item, scope)
                    self._either([body, []] if item is UNKNOWN else [body], scope)
            case ast.While(body=body):
                self._either([body, []], scope)
            case ast.Try(body, handlers) if not all(isinstance(each.body[-1], ast.Raise) for each in handlers):
                before = {name: copied(value) for name, value in scope.items() if isinstance(value, list | dict)}
                self._run(body, scope)
                scope.update({name: merged(scope[name], value) for name, value in before.items()})
            case ast.With(body=body) | ast.Try(body=body):
                self._run(body, scope)
            case ast.ClassDef(body=body):
                self._run(body, dict(scope))
            case ast.FunctionDef(name):
                scope[name], self._uncalled[statement] = statement, None

    def _for_calls_only(self, branch: Sequence[ast.stmt], test: ast.expr, scope: _Scope) -> None:
        """A branch that other options would take may build other files."""
        usual, environment, outer = self._is_usual, dict(self.environment), self._globals
        self._is_usual, self._globals = False, copied(outer)
        scope = self._globals if scope is outer else copied(scope)
        for node in ast.walk(test):
            self._forget(node, scope)
        with suppress(_Ended):
            self._run(branch, scope)
        self._is_usual, self.environment, self._globals = usual, environment, outer

    def _forget(self, tested: ast.AST, scope: _Scope) -> None:
        """Under `if size > 0:`, `size` cannot have its default of 0."""
        match tested:
            case ast.Constant(str(name)) if name in self.environment:
                self.environment[name] = UNKNOWN
            case ast.Name(name) if isinstance(self._value(tested, scope), int | float | str):
                scope[name] = UNKNOWN
            case ast.Attribute(ast.Name(whole) as holder, name):
                if isinstance(options := self._value(holder, scope), SimpleNamespace):
                    scope[whole] = SimpleNamespace(**{**vars(options), name: UNKNOWN})

    def _either(self, branches: Sequence[Sequence[ast.stmt]], scope: _Scope) -> None:
        """Afterwards a name has what all the branches that go on agree on."""
        if len(branches) == 1:
            self._run(branches[0], scope)
            return
        scopes = [scope] if scope is self._globals else [scope, self._globals]
        before, outcomes, ends = list(map(dict, scopes)), [], []
        for branch in branches:
            for each, earlier in zip(scopes, before, strict=True):
                each.clear()
                each.update(copied(earlier))
            try:
                self._run(branch, scope)
                outcomes.append(list(map(dict, scopes)))
            except _Ended as end:
                ends.append(end.value)
        if not outcomes:
            raise _Ended(merged(*ends))
        changed: list[tuple[list[Any], list[Any]]] = []
        for each, earlier, one, other in zip(scopes, before, outcomes[0], outcomes[-1], strict=True):
            each.clear()
            each.update(merged(one, other))
            for name, held in earlier.items():  # A caller may hold the same list.
                if isinstance(held, list) and isinstance(each[name], list):
                    changed += [(held, each[name])] if each[name] != held else ()
                    each[name] = held
        for held, items in changed:
            held[:] = items

    def _assign(self, target: ast.expr, value: Any, scope: _Scope) -> None:
        match target:
            case ast.Name(name):
                scope[name] = value
            case ast.Tuple(parts) | ast.List(parts):
                fits = isinstance(value, list | tuple) and len(value) == len(parts)
                for index, part in enumerate(parts):
                    self._assign(part, value[index] if fits else UNKNOWN, scope)
            case ast.Attribute(whole, name) if isinstance(holder := self._value(whole, scope), SimpleNamespace):
                vars(holder)[name] = value
            case ast.Subscript(whole, index):
                holder = self._value(whole, scope)
                holder = self.environment if _is_environment(holder) else holder
                with suppress(TypeError, LookupError):
                    holder[self._value(index, scope)] = value

    def _value(self, node: ast.expr, scope: _Scope) -> Any:
        self._steps += 1
        try:
            value = self._evaluate(node, scope) if self._steps < _MAX_STEPS else UNKNOWN
        except (TypeError, ValueError, LookupError, ArithmeticError, AttributeError, OSError, NotImplementedError):
            return UNKNOWN
        is_huge = isinstance(value, str | list | tuple) and len(value) > _MAX_LENGTH
        return UNKNOWN if is_huge or (isinstance(value, int) and value.bit_length() > 64) else value

    def _evaluate(self, node: ast.expr, scope: _Scope) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return scope.get(name, self._globals.get(name, Opaque(name)))
            case ast.List(items) | ast.Tuple(items):
                return self._items(items, scope)
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                return {self._value(key, scope): self._value(value, scope) for key, value in pairs if key}
            case ast.JoinedStr(parts):
                return "".join(text_of(self._value(part, scope)) for part in parts)
            case ast.FormattedValue(value, -1, None):
                return self._value(value, scope)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return operate(op, self._value(left, scope), self._value(right, scope))
            case ast.UnaryOp(ast.Not(), operand):
                return UNKNOWN if (truth := truth_of(self._value(operand, scope))) is None else not truth
            case ast.UnaryOp(ast.USub(), operand):
                return -self._value(operand, scope)
            case ast.BoolOp(op, operands):
                results = [self._value(operand, scope) for operand in operands]
                deciding = (result for result in results if truth_of(result) is isinstance(op, ast.Or))
                return next(deciding, UNKNOWN if None in map(truth_of, results) else results[-1])
            case ast.IfExp(test, body, orelse):
                truth, yes, no = (
                    truth_of(self._value(test, scope)),
                    self._value(body, scope),
                    self._value(orelse, scope),
                )
                return merged(yes, no) if truth is None else yes if truth else no
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]):
                return self._comprehension(item, loop, dict(scope))
            case ast.Attribute(whole, name):
                return _attribute(self._value(whole, scope), name)
            case ast.Subscript(whole, index):
                holder, key = self._value(whole, scope), self._value(index, scope)
                return self._variable(key, UNKNOWN) if _is_environment(holder) else holder[key]
            case ast.Call():
                return self._call(node, scope)
        return UNKNOWN

    def _items(self, nodes: Iterable[ast.expr], scope: _Scope) -> list[Any]:
        items: list[Any] = []
        for node in nodes:
            value = self._value(node.value if isinstance(node, ast.Starred) else node, scope)
            items += value if isinstance(node, ast.Starred) and isinstance(value, list | tuple) else [value]
        return items

    def _comprehension(self, item: ast.expr, loop: ast.comprehension, scope: _Scope) -> list[Any]:
        items = []
        for each in self._value(loop.iter, scope):
            self._assign(loop.target, each, scope)
            if False not in (truths := [truth_of(self._value(test, scope)) for test in loop.ifs]):
                value = self._value(item, scope)
                items.append(maybe(value) if None in truths else value)
        return items

    def _call(self, node: ast.Call, scope: _Scope) -> Any:
        arguments = self._items(node.args, scope)
        keywords: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self._value(keyword.value, scope)
            keywords |= {keyword.arg: value} if keyword.arg else value if isinstance(value, dict) else {}
        if not isinstance(node.func, ast.Attribute):
            function = self._value(node.func, scope)
        elif isinstance(holder := self._value(node.func.value, scope), Opaque):
            function = Opaque(f"{holder.name}.{node.func.attr}")
        else:
            return self._method(holder, node.func.attr, arguments, keywords)
        if isinstance(function, ast.FunctionDef):
            return self._enter(function, arguments, keywords)
        name = function.name if isinstance(function, Opaque) else ""
        self.calls.append(Call(name.rpartition(".")[2], arguments, keywords, node.lineno, self._is_usual))
        match name, arguments:
            case "str", [value]:
                return text_of(value)
            case "os.getenv" | "os.environ.get" | "os.environ.setdefault", [str(key), *default]:
                return self._variable(key, next(iter(default), None))
            case "os.path.abspath" | "os.path.realpath", [path]:
                return os.path.normpath(self._path.parent / path)
            case "os.getcwd", []:
                return str(self._path.parent)
            case "glob.glob", [pattern]:
                recursive = keywords.get("recursive") is True
                return sorted(glob.glob(pattern, root_dir=self._path.parent, recursive=recursive))  # noqa: PTH207
            case "os.listdir", [folder]:
                return sorted(path.name for path in (self._path.parent / folder).iterdir())
            case _, [SimpleNamespace() as parser] if name.endswith("args"):  # A framework adds its own options.
                return parser
        if name in ("bool", "len") and truth_of(arguments[0]) is None:
            return UNKNOWN
        return _FUNCTIONS[name](*arguments, **keywords)

    def _method(self, holder: Any, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        match holder, name:
            case SimpleNamespace(), "add_argument":
                option = max(arguments, key=len).lstrip("-").replace("-", "_")
                usual = {"store_true": False, "store_false": True}.get(keywords.get("action", ""), UNKNOWN)
                vars(holder)[keywords.get("dest", option)] = keywords.get("default", usual)
                return UNKNOWN
            case SimpleNamespace(), "parse_args":
                return holder
            case SimpleNamespace(), "parse_known_args":
                return [holder, UNKNOWN]
            case Path(), "resolve" | "absolute":
                return self._path.parent / holder
            case Path(), "glob" | "rglob":
                return sorted(getattr(self._path.parent / holder, name)(*arguments))
            case str(), "format" if ":" not in holder and "." not in holder.partition("{")[2].partition("}")[0]:
                return holder.format(*map(text_of, arguments), **{key: text_of(each) for key, each in keywords.items()})
        return getattr(holder, name)(*arguments, **keywords) if name in _METHODS[type(holder)] else UNKNOWN

    def _enter(self, function: ast.FunctionDef, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if self._is_usual:
            self._uncalled.pop(function, None)
        self._blind_calls[function] += (is_blind := UNKNOWN in (*arguments, *keywords.values()))
        is_idle = is_blind and self._steps > _MANY_STEPS and self._blind_calls[function] > _MAX_BLIND_CALLS
        if is_idle or self._depth >= _MAX_CALL_DEPTH:
            return UNKNOWN
        given = function.args
        names = [each.arg for each in (*given.posonlyargs, *given.args)]
        defaults = [*zip(reversed(names), reversed(given.defaults), strict=False)]
        defaults += [
            (each.arg, value) for each, value in zip(given.kwonlyargs, given.kw_defaults, strict=True) if value
        ]
        scope: _Scope = dict.fromkeys((*names, *(each.arg for each in given.kwonlyargs)), UNKNOWN)
        scope |= {name: self._value(value, self._globals) for name, value in defaults}
        scope |= dict(zip(names, arguments, strict=False)) | keywords
        if given.kwarg:
            scope[given.kwarg.arg] = {key: value for key, value in keywords.items() if key not in names}
        self._depth += 1
        try:
            self._run(function.body, scope)
        except _Ended as end:
            return end.value
        finally:
            self._depth -= 1
        return None

    def _variable(self, name: str, default: Any) -> Any:
        """An environment variable, as this script sets it, or else the nearest one that does."""
        if name not in self.environment:
            nearest = sorted(self._others, key=lambda other: -len(os.path.commonpath((other.absolute(), self._path))))
            self.environment[name] = None
            for other in (other for other in nearest[:_MAX_SETTERS] if other.absolute() != self._path):
                value = None
                with suppress(OSError, SyntaxError, ValueError):
                    value = _Script(other, ()).environment.get(name) if name.encode() in other.read_bytes() else None
                if value and is_known(value):
                    self.environment[name] = value
                    break
        return default if self.environment[name] is None else self.environment[name]


def _imported(name: str) -> Any:
    return _CONSTANTS.get(name, Opaque(name))


def _is_environment(value: Any) -> bool:
    return isinstance(value, Opaque) and value.name == "os.environ"


def _attribute(holder: Any, name: str) -> Any:
    if isinstance(holder, Opaque):
        return _imported(f"{holder.name}.{name}")
    if isinstance(holder, Path) and name in ("parent", "parents", "name", "stem", "suffix"):
        return getattr(holder, name)
    return vars(holder)[name] if isinstance(holder, SimpleNamespace) else UNKNOWN
