"""Clang's errors, each with a kind. Its C API gives only their text, which no other module looks into."""

import re
from enum import Enum, auto
from typing import Any, NamedTuple

from clang.cindex import Diagnostic, SourceLocation, TranslationUnit


class Problem(Enum):
    OTHER = auto()
    MISSING_HEADER = auto()
    UNKNOWN_NAME = auto()
    UNKNOWN_TYPE = auto()
    UNKNOWN_MEMBER = auto()
    """Of a namespace or class, or a class that is only declared. Its `name` is qualified."""
    INCLUDES_TOO_DEEP = auto()
    BRACKETS_TOO_DEEP = auto()
    TEMPLATES_TOO_DEEP = auto()
    STATIC_ASSERTION = auto()
    UNCLOSED_BRACE = auto()
    STRAY_BRACE = auto()
    UNCLOSED_CONDITIONAL = auto()
    REDEFINITION = auto()
    REDECLARATION = auto()
    OTHER_EXECUTION_SPACE = auto()
    """Two declarations of a function disagree on `__host__` or `__device__`."""
    UNESCAPED_REGISTER = auto()
    STRING_SUFFIX = auto()
    USELESS_UNROLL = auto()
    UNCLOSED_PARENTHESIS = auto()
    EXTRA_QUALIFICATION = auto()
    VOID_POINTER_ARITHMETIC = auto()
    POINTER_ORDERED_WITH_ZERO = auto()
    POINTER_COMPARED_WITH_INTEGER = auto()
    CASE_PAST_INITIALIZATION = auto()
    INITIALIZED_SHARED = auto()
    MISSING_TEMPLATE_KEYWORD = auto()
    LONG_DOUBLE = auto()


class Remark(Enum):
    OTHER = auto()
    FUNCTION_INSTANCE = auto()
    """Its `name` is the instance in which the error is, as clang spells it."""
    OTHER_INSTANCE = auto()
    SUBSTITUTION = auto()
    CALLER = auto()
    EARLIER_DECLARATION = auto()
    CANDIDATE = auto()
    BYPASSED_VARIABLE = auto()


_TYPE = r"'(?:[^']*' \(aka ')?(?:const )?"
_PROBLEMS = {
    r"'(?P<name>.*)' file not found": Problem.MISSING_HEADER,
    r"unknown type name '(?P<name>\w+)'": Problem.UNKNOWN_TYPE,
    r"(?:use of undeclared identifier|no template named|function-like macro) '"
    r"(?P<name>\w+)'(?! in )": Problem.UNKNOWN_NAME,
    rf"no [\w ]+ named '(?P<name>\w+)' in (?:namespace )?{_TYPE}(?P<scope>[\w:]*)": Problem.UNKNOWN_MEMBER,
    rf".*(?:undefined template|incomplete (?:\w+ )?type) {_TYPE}(?P<name>\w+(?:::\w+)+)": Problem.UNKNOWN_MEMBER,
    r".*(?P<scope>std)::(?P<name>initializer_list|\w+_ordering).* was not found": Problem.UNKNOWN_MEMBER,
    r"#include nested too deeply": Problem.INCLUDES_TOO_DEEP,
    r"bracket nesting level exceeded": Problem.BRACKETS_TOO_DEEP,
    r"recursive template instantiation exceeded": Problem.TEMPLATES_TOO_DEEP,
    r"static assertion failed": Problem.STATIC_ASSERTION,
    r"expected '}'": Problem.UNCLOSED_BRACE,
    r"expected '\)'": Problem.UNCLOSED_PARENTHESIS,
    r"ordered comparison between pointer and zero": Problem.POINTER_ORDERED_WITH_ZERO,
    r"comparison between pointer and integer": Problem.POINTER_COMPARED_WITH_INTEGER,
    r"cannot jump from switch statement": Problem.CASE_PAST_INITIALIZATION,
    r"invalid value '-\d+'; must be positive": Problem.USELESS_UNROLL,
    r"extra qualification on member": Problem.EXTRA_QUALIFICATION,
    r"arithmetic on a pointer to void": Problem.VOID_POINTER_ARITHMETIC,
    r"extraneous closing brace|expected unqualified-id": Problem.STRAY_BRACE,
    r"unterminated": Problem.UNCLOSED_CONDITIONAL,
    r"typedef redefinition|redefinition of .* as different kind|definition of type .* conflicts": Problem.REDEFINITION,
    r"out-of-line definition of .* does not match|.* function .* cannot overload __|no function template matches": (
        Problem.OTHER_EXECUTION_SPACE
    ),
    r".*(?:cannot overload|follows non-static|different language linkage|constexpr declaration)": Problem.REDECLARATION,
    r"invalid % escape in inline assembly string": Problem.UNESCAPED_REGISTER,
    r"string literal with user-defined suffix cannot be used here": Problem.STRING_SUFFIX,
    r"expected a for, while, or do-while loop to follow '#pragma unroll'": Problem.USELESS_UNROLL,
    r"initialization is not supported for __shared__ variables": Problem.INITIALIZED_SHARED,
    r"missing 'template' keyword prior|reference to overloaded function could not": Problem.MISSING_TEMPLATE_KEYWORD,
    r".* requires 128 bit size .*long double": Problem.LONG_DOUBLE,
}
_REMARKS = {
    r"in instantiation of function template specialization '(?P<name>.*)' requested here": Remark.FUNCTION_INSTANCE,
    r"in instantiation of (?:(?:template class|member function) '(?P<name>.*)')?": Remark.OTHER_INSTANCE,
    r"while ": Remark.SUBSTITUTION,
    r"called by": Remark.CALLER,
    r"member declaration nearly matches|previous declaration is here|.*: target attributes do not match": (
        Remark.EARLIER_DECLARATION
    ),
    r"candidate": Remark.CANDIDATE,
    r"jump bypasses variable initialization": Remark.BYPASSED_VARIABLE,
}
_HARMLESS = "expression requires 128 bit size"
"""Leaves the expression whole. It may be part of a constant; if not, lowering refuses its type."""
INSTANCES = (Remark.FUNCTION_INSTANCE, Remark.OTHER_INSTANCE)
UNKNOWN = (Problem.UNKNOWN_NAME, Problem.UNKNOWN_TYPE, Problem.UNKNOWN_MEMBER)


class Note(NamedTuple):
    kind: Remark
    name: str
    message: str
    location: SourceLocation


class ClangError(NamedTuple):
    kind: Problem
    name: str
    """What is unknown or missing."""
    message: str
    location: SourceLocation
    notes: list[Note]

    @property
    def is_in_instance(self) -> bool:
        return any(note.kind in INSTANCES for note in self.notes)

    @property
    def has_context(self) -> bool:
        """Whether a note says what led clang to this code."""
        return any(note.kind in (*INSTANCES, Remark.SUBSTITUTION, Remark.CALLER) for note in self.notes)


def errors_of(unit: TranslationUnit) -> list[ClangError]:
    return [
        ClangError(
            *_classified(error.spelling, _PROBLEMS, Problem.OTHER),
            error.location,
            [Note(*_classified(note.spelling, _REMARKS, Remark.OTHER), note.location) for note in error.children],
        )
        for error in unit.diagnostics
        if error.severity >= Diagnostic.Error and not error.spelling.startswith(_HARMLESS)
    ]


def _classified(message: str, table: dict[str, Any], other: Any) -> tuple[Any, str, str]:
    for pattern, kind in table.items():
        if found := re.match(pattern, message):
            parts = found.groupdict()
            return kind, "::".join(filter(None, (parts.get("scope"), parts.get("name")))), message
    return other, "", message
