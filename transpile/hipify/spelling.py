"""Respells a file's tokens, in conditionals and macros too. Strings, comments and the user's own names stay."""

import re
from itertools import pairwise, takewhile

from transpile.core.device_library import declares
from transpile.frontends.cuda.syntax import CursorKind, Token, closing_index, split_at
from transpile.hipify import tables
from transpile.hipify.builtins import Builtins
from transpile.hipify.edits import Changes, bracketed, code_tokens, qualified
from transpile.hipify.facts import Facts
from transpile.hipify.library import LIBCU_NAMESPACE, is_libcu

_NOTHING = Token("punctuation", "", 0, 0)
_ARRAY_TYPES = ("cudaArray", "cudaArray_t", "cudaArray_const_t")
_MAY_COPY_ARRAYS = (
    "cudaGraphAddMemcpyNode",
    "cudaGraphMemcpyNodeSetParams",
    "cudaGraphExecMemcpyNodeSetParams",
    "cudaGraphNodeTypeMemcpy",
)
"""A port's arrays are the device library's, which HIP's own functions cannot take."""
_OUR_NAMESPACE = "transpile"
"""The libraries of whole programs open it, and count as the user's files."""
_ASSEMBLY = ("asm", "__asm", "__asm__")
_MEMBER_ACCESS = (".", "->")
_KEYWORDS = ("return", "else", "do", "case", "sizeof", "throw")
"""Those that an expression can follow."""


def respell(changes: Changes, facts: Facts, builtins: Builtins) -> None:
    _Speller(changes, facts, builtins).run()


def _barrier_registers(operands: list[Token]) -> list[Token]:
    """The constraints of an empty `asm`, if each names one of PTX's registers and keeps its operand's value."""
    constraints = [token for token, after in pairwise(operands) if token.kind == "string" and after.text == "("]
    return constraints if all(re.fullmatch(r'"\+?[hrlfd]"', token.text) for token in constraints) else []


class _Speller:
    def __init__(self, changes: Changes, facts: Facts, builtins: Builtins) -> None:
        self.changes, self.facts, self.builtins = changes, facts, builtins
        self.file = changes.file
        self.tables = tables.load()
        includes = [directive for directive in self.file.directives if directive.name == "include"]
        header_names = {token.start for directive in includes for token in directive.operands}
        # The padding gives every token its neighbours.
        self.tokens = [*(token for token in code_tokens(self.file) if token.start not in header_names), *[_NOTHING] * 4]
        self._missing: dict[str, tables.Missing | None] = {}

    def run(self) -> None:
        for index, token in enumerate(self.tokens):
            if token.kind == "name":
                self._name(index)
            elif token.kind == "string":
                self._string(token, self.tokens[index + 1])
            elif token.text == "{" and self._may_narrow(index):
                self.changes.words.add("narrowing")
            elif token.text in ("<<", "<<<"):
                self._launch(index)

    def _name(self, index: int) -> None:
        before, token, after = self.tokens[index - 1], self.tokens[index], self.tokens[index + 1]
        name = token.text
        if after.text == "##" or (before.text == "##" and self.tokens[index - 2].kind != "punctuation"):
            self.changes.words.add(name)  # It is a part of a name, and `pasting` sees to the whole.
        elif name == "warpSize":
            self._warp_size(index)
        elif name in _ASSEMBLY:
            self._assembly(index)
        elif name == "cuda" and after.text == "::" and not self._is_nested(index) and not self.facts.owns(name):
            self._standard_library(index)
        elif name == "cuda" and [each.text for each in self.tokens[index - 2 : index]] == ["thrust", "::"]:
            self.changes.write(token, "hip")
        elif name in _MAY_COPY_ARRAYS and not self.facts.words.isdisjoint(_ARRAY_TYPES):
            hint = "copy with `cudaMemcpy3DAsync`, in a stream that the graph captures"
            self.changes.gap(token, "E0701", f"`{name}` is unsupported in HIP in a program that has arrays", hint)
        elif name in self.tables.renamed and not self._is_users(name):
            self._rename(token, self.tables.renamed[name])
        elif self._is_builtin(index):
            self._builtin(index)
        else:
            self._unchanged(index)

    def _rename(self, token: Token, name: str) -> None:
        """What follows keeps its column, if spaces lined it up."""
        following = self.file.data[token.end : token.end + 80]
        spaces = len(following) - len(following.lstrip(b" "))
        wanted = max(spaces + len(token.text) - len(name), 1) if spaces > 1 else spaces if name else 0
        if wanted == spaces:
            self.changes.write(token, name)
        else:
            self.changes.write(token, name + " " * wanted, token._replace(end=token.end + spaces))

    def _is_nested(self, index: int) -> bool:
        """Whether a name is in another's namespace, as PyTorch's `at::cuda` is."""
        scope, before = self.tokens[index - 2], self.tokens[index - 1]
        return before.text == "::" and scope.kind == "name" and scope.end == before.start

    def _is_users(self, name: str) -> bool:
        """Names with two underscores are the compiler's, and a macro for an API call must stay one."""
        if name.startswith("__") or name == _OUR_NAMESPACE or not self.facts.owns(name):
            return False
        return any(cursor.kind != CursorKind.MACRO_DEFINITION for cursor in self.facts.declarations(name))

    def _is_builtin(self, index: int) -> bool:
        name = self.tokens[index].text
        if not (self.builtins.is_written(name) or self.builtins.overloads(name)):
            return False
        if self.builtins.is_added(name) and (
            self.facts.owns(name) or self.facts.declares(self.file, self.tokens[index])
        ):
            return False
        if name.startswith("__"):
            return True
        is_call = self.tokens[index + 1].text == "(" and self.tokens[index - 1].text not in _MEMBER_ACCESS
        if not is_call or self.builtins.spelling(name) == name:
            return is_call
        return not self.facts.owns(name) and not self._is_librarys(index)

    def _is_librarys(self, index: int) -> bool:
        """As Thrust's `norm(z)` is, where the built-in takes two arguments."""
        name, count = self.tokens[index].text, len(split_at(bracketed(self.tokens, index + 1), ","))
        return declares(name) and all(len(rule.prototype.params) != count for rule in self.builtins.overloads(name))

    def _builtin(self, index: int) -> None:
        token = self.tokens[index]
        if refusal := self.builtins.refusal(token.text):
            reason, hint = refusal
            self.changes.gap(token, "E0701", f"`{token.text}` is unsupported in HIP: {reason}", hint, device_only=True)
        else:
            self.changes.words.add(f"{token.text}()")
            spelling = self.builtins.spelling(token.text)
            first = qualified(self.tokens, index) if spelling != token.text else token
            self.changes.write(first, spelling, token)

    def _unchanged(self, index: int) -> None:
        before, token, after = self.tokens[index - 1], self.tokens[index], self.tokens[index + 1]
        name = token.text
        self.changes.words.add(name)
        if name not in self._missing:
            row = self.tables.missing_name(name)
            self._missing[name] = row if row and not (self.facts.declarations(name) or declares(name)) else None
        if (row := self._missing[name]) and (before.text, after.text) == ("case", ":"):
            family = name.partition("_")[0] + "_"
            is_ported = any(each.startswith(family) for each in self.tables.renamed)
            if is_ported or not self.facts.is_skipped(self.file, token.start):
                # A `return` that only this label leads to goes with it.
                texts = [each.text for each in self.tokens[index - 4 : index + 5]]
                is_alone = (texts[0], texts[2], texts[6], texts[8]) == ("return", ";", "return", ";")
                last = self.tokens[index + 4] if is_alone else after
                self.changes.replace(before, f"/* HIP never gives {name}. */", last)
        elif row:
            self.changes.gap(token, "E0701", f"`{name}` is unsupported in HIP: it belongs to {row.what}", row.hint)

    def _warp_size(self, index: int) -> None:
        """The host's `properties.warpSize` must agree with the kernels', whatever the wavefront is."""
        is_users = any(cursor.kind == CursorKind.FIELD_DECL for cursor in self.facts.declarations("warpSize"))
        first = index if is_users else self._start_of_access(index)
        if first < index and self._is_only_printed(first, index):
            return
        if any(token.text in ("(", "++", "--") for token in self.tokens[first + 1 : index]):
            self.changes.insert(self.tokens[first].start, "((void)")  # The object may have side effects.
            self.changes.write(self.tokens[index - 1], ", compat_warpSize)", self.tokens[index])
        else:
            self.changes.write(self.tokens[first], "compat_warpSize", self.tokens[index])

    def _is_only_printed(self, first: int, last: int) -> bool:
        """Whether these tokens are a whole item of a `printf` or of a stream. A report should tell the truth."""
        start = next((index for index in range(first, 0, -1) if self.tokens[index - 1].text in (";", "{", "}")), 0)
        head = [token.text for token in self.tokens[start:first]]
        before, after = self.tokens[first - 1].text, self.tokens[last + 1].text
        if before == "<<":
            return after in ("<<", ";") and "cout" in head and head.count("(") == head.count(")")
        is_item = before == "," and after in (",", ")") and head.count("(") == head.count(")") + 1
        return is_item and head[0] in ("printf", "fprintf")

    def _start_of_access(self, index: int) -> int:
        """Where an expression such as `a::b(c)[d].name` starts, given its last name."""
        while index > 1 and self.tokens[index - 1].text in (*_MEMBER_ACCESS, "::") and self._ends_operand(index - 2):
            index -= 2
            while self.tokens[index].text in ("]", ")") and (opening := closing_index(self.tokens, index, -1)):
                index = opening - 1 if self._ends_operand(opening - 1) else opening
        return index

    def _ends_operand(self, index: int) -> bool:
        """Brackets that are followed by more are taken for a cast or a statement's condition."""
        token = self.tokens[index]
        if token.text == ")":
            return self.tokens[index + 1].text != "("
        return token.text == "]" or (token.kind == "name" and token.text not in _KEYWORDS)

    def _assembly(self, index: int) -> None:
        """The reader has rewritten the PTX that it knows."""
        first, opening = self.tokens[index], index + 1 + (self.tokens[index + 1].kind == "name")
        inside = bracketed(self.tokens, opening)
        strings = list(takewhile(lambda token: token.kind == "string", inside))
        operands = [token for token in inside[len(strings) :] if token.text not in (":", "::", '"memory"')]
        code = re.sub(r"\\[nt]|[\s;]", "", "".join(token.text[1:-1] for token in strings))
        if strings and not code and (registers := _barrier_registers(operands)):
            for constraint in registers:
                self.changes.write(constraint, '"+" COMPAT_REGISTER' if "+" in constraint.text else "COMPAT_REGISTER")
        elif code or operands or not strings:
            hint = "write it with built-in functions"
            message = ": ".join(filter(None, ("unsupported inline PTX", self.facts.why_ptx_is_left(self.file, first))))
            self.changes.gap(first, "E0702", message, hint, device_only=True)

    def _standard_library(self, index: int) -> None:
        """Most of `cuda::std` is the standard library, which HIP's device code can use. A port carries the rest."""
        cuda, _, member, scope, name = self.tokens[index : index + 5]
        if member.text == "std" and scope.text == "::" and not is_libcu(name.text):
            self.changes.write(cuda, "std", member)
        elif member.text == "std" or is_libcu(member.text):
            self.changes.words.update(("cuda", LIBCU_NAMESPACE))
        else:
            message = f"libcu++'s `cuda::{member.text}` is unsupported in HIP"
            self.changes.gap(cuda, "E0701", message, "use `atomicAdd` and its kin, fences and `__syncthreads()`")

    def _launch(self, index: int) -> None:
        """nvcc takes `<< <` and `>> >` for a launch's brackets, and clang does not."""
        opening = self.tokens[index]
        if opening.text == "<<":
            if self.tokens[index + 1].text != "<" or self.tokens[index - 1].text == "operator":
                return
            self.changes.replace(opening, "<<<", self.tokens[index + 1])
        hint = "launch it from the host"
        self.changes.gap(opening, "E0701", "a HIP kernel cannot launch another", hint, device_only=True)
        while self.tokens[index].text not in (">>>", ";", ""):
            if [token.text for token in self.tokens[index : index + 3]] == [">>", ">", "("]:
                self.changes.replace(self.tokens[index], ">>>", self.tokens[index + 1])
                return
            index += 1

    def _string(self, token: Token, after: Token) -> None:
        if "\ufffd" in token.text:
            # The port is UTF-8, so a string's other bytes are written as escapes.
            data = self.file.data[token.start : token.end]
            self.changes.replace(token, re.sub(rb"[\x80-\xff]", lambda byte: b"\\%o" % byte[0][0], data).decode())
        if after.start == token.end and after.kind == "name" and not re.fullmatch(r"_\w*|sv?", after.text):
            # In `"%"PRIu64`, clang takes the macro for a suffix.
            self.changes.insert(after.start, " ")

    def _may_narrow(self, index: int) -> bool:
        """Whether these are braces that initialise, around something other than whole numbers."""
        if "narrowing" in self.changes.words or "enum" in (
            each.text for each in self.tokens[max(index - 3, 0) : index]
        ):
            return False
        following = map(self.tokens.__getitem__, range(index + 1, len(self.tokens)))
        inside = list(takewhile(lambda token: token.text not in ("{", "}", ";", ""), following))
        is_list = self.tokens[index + 1 + len(inside)].text == "}"
        is_mixed = any(token.kind == "name" or token.text == "-" or "." in token.text for token in inside)
        return is_list and is_mixed and self.facts.may_narrow(self.file, self.tokens[index])
