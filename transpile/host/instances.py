"""The kernel instances that the host compiler made stubs for, as the CUDA front end must be asked for them."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.frozen import frozen
from transpile.frontends.cuda import CudaSource
from transpile.frontends.cuda.syntax import Cursor, CursorKind, libclang
from transpile.host.editing import TEMPLATE_WRAPPER, Stub
from transpile.host.lambdas import Closure, in_namespaces

_PROBE = "transpile_instance_"
# A compiler may split a long string over several directives.
_STRING = re.compile(rb'(?:\t\.ascii\t".*"\n)*\t\.(?:string|asciz|ascii)\t".*(?:"|\\0")$', re.MULTILINE)
_ESCAPES = {b"n": b"\n", b"t": b"\t"}
_MARK = "transpile::Instance<"
_HOST_ONLY = re.compile(
    r"\{anonymous\}::|\(anonymous namespace\)::|\b__(?:cxx11|1|ndk1)::|\(lambda at .*?:\d+:\d+\)|\[abi:\w+\]"
)
_NEGATIVE_CHAR = re.compile(r"'\\([0-7]{11})'")
"""GCC prints one with 32 bits, which would be read as several characters."""
_PIECE = re.compile(r"'(?:\\.|[^'\\])+'|\boperator(?:\(\)|[^\w\s(]+)|->|[\w:]+|.", re.DOTALL)


@frozen
class Request:
    key: str
    """The string by which its stub asks the runtime for it."""
    stub: Stub
    name: str
    signature: str
    refusals: tuple[Diagnostic, ...] = ()

    @property
    def qualified_name(self) -> str:
        return "::".join((*self.stub.namespaces, self.name))


def requests_in(assembly: bytes, stubs: Sequence[Stub], closures: Sequence[Closure]) -> list[Request]:
    """In the order of the definitions."""
    found = []
    for key in dict.fromkeys(text for text in map(_string, _STRING.findall(assembly)) if _MARK in text):
        speller = _Speller(_HOST_ONLY.sub("", key.partition(_MARK)[2]), closures)
        number, signature, *arguments = speller.arguments()
        stub = stubs[int(number)]
        name = f"{stub.name}<{', '.join(arguments)}>" if stub.is_template else stub.name
        found.append((int(number), name, Request(key, stub, name, signature, tuple(dict.fromkeys(speller.refusals)))))
    return [request for *_, request in sorted(found, key=lambda row: row[:2])]


def host_arguments(request: Request, closure_numbers: Mapping[int, int]) -> list[str]:
    """Its template arguments as `transpile::Named` takes them, with other numbers for its lambdas."""
    return _HostSpeller(_HOST_ONLY.sub("", request.key.partition(_MARK)[2]), closure_numbers).arguments()[2:]


def _string(directives: bytes) -> str:
    text = b"".join(line.partition(b'"')[2][:-1] for line in directives.split(b"\n"))
    plain = re.sub(
        rb"\\([0-7]{1,3}|.)", lambda m: bytes([int(m[1], 8)]) if m[1].isdigit() else _ESCAPES.get(m[1], m[1]), text
    )
    return os.fsdecode(plain.partition(b"\0")[0])


class _Speller:
    """Reads template arguments as a compiler prints them, and takes off the wrappers of <transpile/stubs.h>."""

    def __init__(self, text: str, closures: Sequence[Closure]) -> None:
        text = _NEGATIVE_CHAR.sub(lambda found: f"'\\{int(found[1], 8) & 0xFF:o}'", text)
        self._pieces, self._closures = iter(_PIECE.findall(text)), closures
        self.refusals: list[Diagnostic] = []

    def arguments(self, closer: str = ">") -> list[str]:
        found: list[list[str]] = [[]]
        for piece in self._pieces:
            if piece == closer:
                break
            if piece == ",":
                found.append([])
            elif piece == "<":
                found[-1].append(self._applied(found[-1].pop() if found[-1] else "", self.arguments()))
            else:
                found[-1].append(f"({', '.join(self.arguments(')'))})" if piece == "(" else piece)
        return ["".join(pieces).strip() for pieces in found]

    def _applied(self, template: str, arguments: list[str]) -> str:
        match template:
            case "transpile::Value":
                return f"({arguments[0]})({arguments[1]})"
            case _ if template == "transpile::Lambda" or TEMPLATE_WRAPPER in template:
                return arguments[0]
            case "transpile::Closure":
                closure = self._closures[int(arguments[0])]
                self.refusals += [closure.refusal] if closure.refusal else []
                return f"{'::'.join((*closure.namespaces, closure.name))}<{', '.join(arguments[1:])}>"
        return _specialization(template, arguments)


class _HostSpeller(_Speller):
    def __init__(self, text: str, closure_numbers: Mapping[int, int]) -> None:
        super().__init__(text, ())
        self._numbers = closure_numbers

    def _applied(self, template: str, arguments: list[str]) -> str:
        if template == "transpile::Lambda":
            return arguments[0]
        if template == "transpile::Closure":
            arguments[0] = str(self._numbers[int(arguments[0])])
        return _specialization(template, arguments)


def _specialization(template: str, arguments: list[str]) -> str:
    if template == "transpile::Constant":
        return f"({arguments[0]})({arguments[1]})"
    if template == "transpile::OfConstants":
        template, *arguments = arguments
    return f"{template}<{', '.join(arguments)}>"


class Appendix:
    """Code that follows a file, and makes clang instantiate each request. It starts at `first_line` of `file`."""

    def __init__(self, requests: Sequence[Request], closures: Sequence[Closure], file: str, first_line: int) -> None:
        self._requests, self._file = requests, file
        self._origins: list[tuple[range, Span]] = []
        parts = ["template <class Type> using transpile_type = Type;"]
        for closure in (closure for closure in closures if not closure.refusal):
            parts += (f'#pragma push_macro("{name}")\n#undef {name}' for name in closure.hidden_macros)
            start = first_line + sum(part.count("\n") + 1 for part in parts)
            parts.append(closure.in_device_code())
            height = parts[-1].count("\n")
            self._origins.append(
                (range(start, start + height + 1), Span(closure.span.file, closure.last_line - height))
            )
            parts += (f'#pragma pop_macro("{name}")' for name in closure.hidden_macros)
        self._first_probe = first_line + sum(part.count("\n") + 1 for part in parts)
        stubs = {request.stub for request in requests}
        namesakes = Counter((stub.namespaces, stub.name.partition("<")[0]) for stub in stubs)
        for number, request in enumerate(requests):
            stub = request.stub
            # The compiler names types from the global scope. Only an explicit specialization is as the user wrote it.
            scope, name = (stub.namespaces, request.name) if "<" in stub.name else ((), request.qualified_name)
            # The two sides may spell a parameter's type differently, so only overloads rely on it.
            typed = f"static_cast<transpile_type<{request.signature}>*>(&{name})"
            probes = [typed] if namesakes[stub.namespaces, stub.name.partition("<")[0]] > 1 else [f"&{name}", typed]
            code = " ".join(f"void {_PROBE}{number}_{n}() {{ (void){probe}; }}" for n, probe in enumerate(probes))
            parts.append("" if request.refusals else in_namespaces(scope, code))
        self.text = "\n".join(parts) + "\n"

    def instances(self, source: CudaSource) -> list[Cursor | None]:
        """What each request came to mean."""
        found: dict[int, Cursor] = {}
        pending = list(reversed(source.unit.declarations))
        while pending:
            cursor = pending.pop()
            if cursor.kind == CursorKind.NAMESPACE:
                pending += reversed(libclang.children(cursor))
            elif cursor.kind == CursorKind.FUNCTION_DECL and cursor.spelling.startswith(_PROBE):
                named = (
                    each.referenced for each in libclang.descendants(cursor) if each.kind == CursorKind.DECL_REF_EXPR
                )
                if kernel := next(
                    (each for each in named if each is not None and each.kind == CursorKind.FUNCTION_DECL), None
                ):
                    found.setdefault(
                        int(cursor.spelling.removeprefix(_PROBE).partition("_")[0]), kernel.get_definition() or kernel
                    )
        return [found.get(number) for number in range(len(self._requests))]

    def error_for(self, number: int, source: CudaSource) -> Diagnostic:
        """Why a request means nothing in device code."""
        request, line = self._requests[number], self._first_probe + number
        errors = (
            e.message for e in source.kernel_index.faults.errors if (e.span.file, e.span.line) == (self._file, line)
        )
        message = f"device code has no `{request.qualified_name}`: {next(errors, 'it is not defined there')}"
        hint = "a kernel and its template arguments must exist whether or not `__CUDA_ARCH__` is defined"
        return Diagnostic("E1006", request.stub.span, message, hint)

    def original_place(self, span: Span) -> Span:
        """Where the code of a lambda was written."""
        for lines, origin in self._origins if span.file == self._file else ():
            if span.line in lines:
                return replace(
                    span,
                    file=origin.file,
                    line=origin.line + span.line - lines.start,
                    column=span.column if span.line > lines.start else 0,
                )
        return span
