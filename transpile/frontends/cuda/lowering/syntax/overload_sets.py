"""The function that a name in braces means. libclang shows braces as written, before overloads were resolved."""

from transpile.frontends.cuda.clang import libclang
from transpile.frontends.cuda.clang.text import Token, split_at
from transpile.frontends.cuda.clang.tree import Kind, Node
from transpile.frontends.cuda.lowering.syntax.expressions import bare


def overload_set(item: Node) -> list[Node] | None:
    """Every function and instance that an unresolved `f`, `&f` or `f<2>` may mean. None for any other expression."""
    name = bare(item)
    name = bare(name.operands[0]) if name.kind is Kind.UNARY_OPERATOR and name.operator == "&" else name
    if name.kind is not Kind.DECL_REF_EXPR or not name.has(Kind.OVERLOADED_DECL_REF):
        return None
    tree, at = name.tree, [child.kind for child in name.children].index(Kind.OVERLOADED_DECL_REF)
    named = {tree.node(cursor).first_declaration for cursor in libclang.overloads(name.children[at].cursor)}
    functions = (tree.node(cursor).first_declaration for cursor in tree.unit.functions)
    instances = {each for each in functions if each.template and each.template.first_declaration in named}
    plain = [each for each in named if each.kind is not Kind.FUNCTION_TEMPLATE]
    if (written := _written_arguments(name)) is None:
        return [*plain, *instances]
    return [instance for instance in instances if _may_have(instance, written, name.children[at + 1 :])]


def _written_arguments(name: Node) -> list[list[Token]] | None:
    """Those in angle brackets, if they are in sight and hold no further ones."""
    tokens = name.tree.unit.tokens(name.cursor) if name.spelled == name.written else []
    angles = [(at, token.text) for at, token in enumerate(tokens) if token.text[0] in "<>"]
    if [text for _, text in angles] != ["<", ">"] or angles[1][0] != len(tokens) - 1:
        return None
    return split_at(tokens[angles[0][0] + 1 : -1], ",")


def _may_have(instance: Node, written: list[list[Token]], children: list[Node]) -> bool:
    """False only where an argument surely differs. A built-in type has no child, and a longer type may have several."""
    cursor, remaining = libclang.as_function(instance.cursor), iter(children)
    for position, tokens in enumerate(written[: max(cursor.get_num_template_arguments(), 0)]):
        kind, words = cursor.get_template_argument_kind(position).name, " ".join(token.text for token in tokens)
        if kind == "TYPE" and words in ("bool", "char", "short", "int", "long", "float", "double"):
            if instance.tree.type(cursor.get_template_argument_type(position)).spelling != words:
                return False
            continue
        child = next(remaining, None)
        if kind == "INTEGRAL" and child and child.is_expression and (value := child.evaluate()) is not None:
            given = cursor.get_template_argument_value(position), cursor.get_template_argument_unsigned_value(position)
            if value not in given:
                return False
        elif kind == "TYPE" and child and child.kind is Kind.TYPE_REF and child.token == tokens[0] and not tokens[1:]:
            if child.type.plain is not instance.tree.type(cursor.get_template_argument_type(position)).plain:
                return False
        else:
            break
    return True
