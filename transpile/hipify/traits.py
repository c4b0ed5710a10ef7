"""Makes type traits say of HIP's vectors, which are classes, what they say of CUDA's plain structs."""

from collections.abc import Mapping

from transpile.frontends.cuda.syntax import SourceFile
from transpile.hipify.edits import Changes, code_tokens, qualified
from transpile.hipify.facts import ParsedFacts

_TRAITS = {
    f"{trait}{form}": f"compat_{trait}{form}"
    for trait in ("is_aggregate", "is_trivial", "is_constructible")
    for form in ("", "_v")
}


def keep_traits(changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
    if not facts.names_vectors:
        return
    renamed = {name: new for name, new in _TRAITS.items() if not facts.owns(name)}
    for change in changes.values():
        tokens = code_tokens(change.file)
        for index, token in enumerate(tokens[:-1]):
            if token.text in renamed and tokens[index + 1].text == "<":
                is_libcus = [each.text for each in tokens[index - 4 : index - 1]] == ["cuda", "::", "std"]
                change.write(tokens[index - 4] if is_libcus else qualified(tokens, index), renamed[token.text], token)
