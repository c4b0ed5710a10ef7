"""Which declarations device code depends on.

The answer comes from names and not from clang's tree, because the tree has holes exactly where there are errors,
and shows no macros. So it may hold too much, as every overload of a name, but not too little.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from transpile.frontends.cuda.clang import Cursor, CursorKind, libclang
from transpile.frontends.cuda.clang.describe import guided_class, has_attribute
from transpile.frontends.cuda.clang.text import Token
from transpile.frontends.cuda.index.declarations import FUNCTIONS, RECORDS, Declaration, Outline

DEVICE_WORDS = {"__device__", "__global__", "__constant__", "__shared__", "__managed__"}
COMPILE_TIME_WORDS = {"constexpr", "consteval"}
_DEVICE_ATTRIBUTES = (CursorKind.CUDADEVICE_ATTR, CursorKind.CUDAGLOBAL_ATTR)
_LOCALS = {CursorKind.PARM_DECL, CursorKind.FIELD_DECL, CursorKind.TEMPLATE_TYPE_PARAMETER}
_LOCALS |= {CursorKind.TEMPLATE_NON_TYPE_PARAMETER}
_REFERENCES = {CursorKind.DECL_REF_EXPR, CursorKind.MEMBER_REF_EXPR, CursorKind.TYPE_REF, CursorKind.TEMPLATE_REF}
_REFERENCES |= {CursorKind.OVERLOADED_DECL_REF}
_NAMING = (*_LOCALS, *_REFERENCES, CursorKind.VAR_DECL)


class Graph:
    def __init__(self, outline: Outline, extra: Iterable[Declaration] = ()) -> None:
        self.outline = outline
        self._by_name: dict[str, list[Declaration]] = defaultdict(list)
        self._macros: dict[str, list[Declaration]] = defaultdict(list)
        self._mentions: dict[Declaration, set[str]] = {}
        for macro in outline.macros:
            for name in macro.names:
                self._macros[name].append(macro)
        self.device_side = [declaration for declaration in outline if not self._is_host_only(declaration)]
        """Everything but the functions and variables that only the host can use."""
        self._owners = {declaration.owner for declaration in self.device_side} - {""}
        self._scopes: dict[str, set[str]] = {}
        """The `nested` names of each of the host's classes. Those of namesakes count only where all have them."""
        for declaration in self.device_side:
            if declaration.nested:
                name = declaration.cursors[0].spelling
                self._scopes[name] = self._scopes.get(name, declaration.nested) & declaration.nested
        for declaration in (*self.device_side, *outline.macros, *extra):
            for name in declaration.names:
                self._by_name[name].append(declaration)
        for name in list(self._scopes):
            # Anything else of that name, such as a namespace's own class or a macro, may be what is meant.
            if any(not each.nested and each.owner != name and not _declares_only(each) for each in self._by_name[name]):
                del self._scopes[name]

    def reach(
        self, roots: Iterable[Declaration], names: Iterable[str] = (), avoiding: Iterable[Declaration] = ()
    ) -> list[Declaration]:
        """`roots`, and all that they or code that uses `names` depend on, nearest first."""
        reached = list(dict.fromkeys(roots))
        known = {*reached, *avoiding}
        seen: set[str] = set()
        owners: set[str] = set()
        waiting: dict[str, list[Declaration]] = defaultdict(list)

        def add(candidates: Iterable[Declaration]) -> None:
            for candidate in candidates:
                if candidate.owner and candidate.owner not in owners:
                    waiting[candidate.owner].append(candidate)
                elif candidate not in known:
                    known.add(candidate)
                    reached.append(candidate)

        def use(used: set[str]) -> None:
            for name in sorted(used - seen):
                seen.add(name)
                add(self._by_name.get(name, ()))

        use(set(names))
        for declaration in reached:
            # A class whose methods are all virtual has no members, but may have their definitions outside it.
            classes = declaration.names if any(each.kind in RECORDS for each in declaration.cursors) else ()
            for owner in {member.owner for member in declaration.members} or self._owners.intersection(classes):
                owners.add(owner)
                add(waiting.pop(owner, ()))
                use(set() if declaration.nested else {owner})
            use(self._mentioned(declaration))
        return reached

    def host_callees(self, declarations: Iterable[Declaration]) -> list[Declaration]:
        """What the host's methods of a class need, where a macro makes the class and so they cannot be taken out."""
        made = (each for each in declarations if each.tokens and each.tokens[0].text in self._macros)
        callers = [each for each in made if not each.members and any(c.kind in RECORDS for c in each.cursors)]
        found: list[Declaration] = []
        while callers:
            cursors = (cursor for each in callers for cursor in each.cursors)
            uses = (use for root in cursors for use in libclang.descendants_of_kind(root, CursorKind.DECL_REF_EXPR))
            targets = (target for use in uses if (target := use.referenced))
            names = {each.spelling for each in targets if each.kind == CursorKind.FUNCTION_DECL} - self._by_name.keys()
            callers = [each for each in self.outline if each.names & names and not each.owner and each not in found]
            found += callers
        return self.reach(found)

    def declares(self, name: str) -> bool:
        return name in self._by_name

    def expanded(self, tokens: Iterable[Token]) -> set[str]:
        """The text of these tokens, and of those in every macro that they may expand to."""
        words = {token.text for token in tokens}
        pending = list(words & self._macros.keys())
        while pending:
            added = {token.text for macro in self._macros[pending.pop()] for token in macro.tokens} - words
            words |= added
            pending += added & self._macros.keys()
        return words

    def _is_host_only(self, declaration: Declaration) -> bool:
        cursors = declaration.cursors
        if not cursors or any(
            cursor.kind not in FUNCTIONS and cursor.kind != CursorKind.VAR_DECL for cursor in cursors
        ):
            return False
        words = self.expanded(head_of(declaration))
        if not words.isdisjoint(DEVICE_WORDS | COMPILE_TIME_WORDS):
            return False
        if declaration.is_function:
            return not any(
                has_attribute(cursor, *_DEVICE_ATTRIBUTES) or cursor.is_default_method() or guided_class(cursor)
                for cursor in cursors
            )
        if any(map(libclang.is_invalid, cursors)):
            return False  # Clang says nothing of a kernel that uses it.
        return "const" not in words and not any(cursor.type.get_canonical().is_const_qualified() for cursor in cursors)

    def _mentioned(self, declaration: Declaration) -> set[str]:
        if declaration not in self._mentions:
            code = self.outline.preprocessed.code
            tokens = [*declaration.tokens, *(token for file in declaration.fragments for token in code(file))]
            names = names_in(tokens)
            # Two questions need the tree: what pasted tokens name, and whether a name is only a local variable's.
            pastes = bool(declaration.cursors) and "##" in self.expanded(tokens)
            if pastes or (declaration.cursors and not declaration.nested and self._may_hide(tokens)):
                local, outer = _local_and_outer_names(declaration.cursors)
                # The tree does not show what a qualified name means if that depends on a template's arguments.
                local -= {token.text for before, token in pairwise(tokens) if before.text == "::"}
                names = (names - (local - self._macros.keys())) | outer
            for name in () if pastes else names & self._scopes.keys():
                if self._is_only_a_scope(name, declaration, tokens):
                    names = names - {name} | {f"{name}::"}
            if declaration.owner in self._scopes and any(map(_needs_outermost_object, declaration.cursors)):
                names.add(declaration.owner)
            self._mentions[declaration] = names
        return self._mentions[declaration]

    def _is_only_a_scope(self, name: str, declaration: Declaration, tokens: Sequence[Token]) -> bool:
        """Whether a class of the host's is named only to get at what needs no object of it."""
        uses = [
            [token.text for token in tokens[at + 1 : at + 3]] for at, each in enumerate(tokens) if each.text == name
        ]
        uses = uses[bool(declaration.nested) and name in declaration.names :]
        return all(use[:1] == ["::"] and use[-1] in self._scopes[name] for use in uses)

    def _may_hide(self, tokens: Sequence[Token]) -> bool:
        """Whether something might be declared here under a name that is also declared at file scope."""
        return any(
            token.text in self._by_name
            and token.text not in self._macros
            and (before.kind == "name" or before.text in ("*", "&", ",", ">"))
            and after.text in ("=", ";", ",", ")", "[", ":")
            for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False)
        )


def _declares_only(declaration: Declaration) -> bool:
    return [token.text for token in declaration.tokens[::2]] in (["class", ";"], ["struct", ";"])


def _needs_outermost_object(member: Cursor) -> bool:
    outer = member.semantic_parent.semantic_parent
    is_outermost = outer is None or outer.kind not in RECORDS
    return member.kind in FUNCTIONS and is_outermost and not member.is_static_method()


def head_of(declaration: Declaration) -> list[Token]:
    """The tokens before a body or initialiser."""
    tokens = declaration.tokens
    stops = ("{",) if declaration.is_function or not declaration.cursors else ("{", "=")
    return tokens[: next((index for index, token in enumerate(tokens) if token.text in stops), len(tokens))]


def names_in(tokens: Sequence[Token]) -> set[str]:
    return {
        f".{token.text}" if index and tokens[index - 1].text in (".", "->") else token.text
        for index, token in enumerate(tokens)
        if token.kind == "name"
    }


def _local_and_outer_names(cursors: Iterable[Cursor]) -> tuple[set[str], set[str]]:
    """The names of parameters, local variables and fields; and of everything else that is referred to."""
    local: set[str] = set()
    outer: set[str] = set()
    variables: set[Cursor] = set()
    for cursor in (descendant for root in cursors for descendant in libclang.descendants_of_kind(root, *_NAMING)):
        kind = cursor.kind
        if kind in _LOCALS or (kind == CursorKind.VAR_DECL and cursor.storage_class.name != "EXTERN"):
            local.add(cursor.spelling)
            variables.add(cursor)
        elif kind in _REFERENCES and (target := cursor.referenced) is not None:
            (local if target.kind in _LOCALS or target in variables else outer).add(target.spelling)
    return local, outer
