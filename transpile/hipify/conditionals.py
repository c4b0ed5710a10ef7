"""Makes a port's conditionals take the branches that the original's take under nvcc.

A source may have branches of its own for AMD or for clang. They were neither read nor checked, and one that takes a
warp for 64 lanes would be wrong beside the port's shuffles. So the macros that they test get undefined names.
"""

from collections.abc import Iterator, Mapping
from itertools import permutations

from transpile.core import device_library
from transpile.frontends.cuda.syntax import Conditional, Directive, SourceFile, Token, closing_index
from transpile.hipify import tables
from transpile.hipify.edits import Changes, code_tokens
from transpile.hipify.facts import ParsedFacts
from transpile.options import split_define

_TESTS = ("if", "elif")


def keep_branches(changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
    table = tables.load()
    settings = {name for name, _ in map(split_define, facts.unit.options.defines)}
    of_rocm = {word for word in facts.words - settings if table.is_macro("rocm", word)}
    of_clang = {word for word in facts.words - settings if table.is_macro("clang", word)}
    for change in changes.values():
        for_both = [each for each in change.file.directives if _is_for_both(each)]
        change.edits[:] = (edit for edit in change.edits if not _is_within(edit.start, for_both))
        for token in (token for token in code_tokens(change.file) if token.text in of_rocm):
            if not _is_within(token.start, for_both):
                _undefine(change, token)
        for directive in (directive for directive in change.file.directives if directive.name in _TESTS):
            _answer_queries(change, directive)
    # Host code keeps its branches for clang, which is what compiles it now.
    for conditional in deciding_device_code(facts) if of_clang else ():
        for token in (token for branch in conditional.branches for token in branch.operands):
            if token.text in of_clang and conditional.file in changes:
                _undefine(changes[conditional.file], token)


def _is_for_both(directive: Directive) -> bool:
    """Whether it asks only if either vendor's compiler is at work, and so needs no edit."""
    words = [token.text for token in directive.operands if token.text not in ("(", ")")]
    forms = (["defined", first, "||", "defined", second] for first, second in permutations(("__CUDACC__", "__HIPCC__")))
    return directive.name in _TESTS and words in forms


def _is_within(offset: int, directives: list[Directive]) -> bool:
    return any(each.start <= offset < each.end for each in directives)


def _undefine(change: Changes, macro: Token) -> None:
    change.write(macro, f"COMPAT_NO_{macro.text.strip('_')}")
    change.words.add("undefined_macros")


def _answer_queries(change: Changes, condition: Directive) -> None:
    """`__has_include` and `__has_builtin`, where they ask about either vendor's toolkit."""
    tokens, table = condition.operands, tables.load()
    for index, token in enumerate(tokens[:-1]):
        if token.text not in ("__has_include", "__has_builtin") or tokens[index + 1].text != "(":
            continue
        if last := closing_index(tokens, index + 1):
            name = change.file.text(tokens[index + 1].end, tokens[last].start).strip(' <>"')
            is_cudas = name in table.includes or bool(device_library.file_of(name))
            if is_cudas or table.is_macro("rocm_queries", name):
                change.replace(token, f"{int(is_cudas)} /* has {name} */", tokens[last])


def deciding_device_code(facts: ParsedFacts) -> Iterator[Conditional]:
    """The conditionals that hold or lie in device code, or define a macro on which that depends."""
    graph = facts.kernel_index.graph
    used = graph.expanded(token for declaration in graph.device_side for token in declaration.tokens)
    pending = list(facts.kernel_index.preprocessed.conditionals)

    def decides(conditional: Conditional) -> bool:
        file, start, end = conditional.file, conditional.start, conditional.end
        if any(each.file is file and each.start < end and start < each.end for each in graph.device_side):
            return True
        inside = file.directives_between(start, end)
        return any(each.name in ("define", "undef") and _first_word(each) in used for each in inside)

    while found := [conditional for conditional in pending if decides(conditional)]:
        yield from found
        pending = [conditional for conditional in pending if conditional not in found]
        used |= graph.expanded(token for each in found for branch in each.branches for token in branch.operands)


def _first_word(directive: Directive) -> str:
    return directive.operands[0].text if directive.operands else ""
