"""What each diagnostic code means, from `rules/diagnostics/`."""

from transpile.core.diagnostics import NOWHERE, did_you_mean, reject
from transpile.core.frozen import frozen
from transpile.core.storage import data_folder, read_toml


@frozen
class Explanation:
    code: str
    title: str
    cause: str
    remedy: str


def explanations() -> dict[str, Explanation]:
    files = (data_folder("rules") / "diagnostics").glob("*.toml")
    rows = sorted((item for file in files for item in read_toml(file).items()), key=lambda item: item[0][1:])
    return {code: Explanation(code, **{key: text.strip() for key, text in row.items()}) for code, row in rows}


def explanation(code: str) -> Explanation:
    known = explanations()
    if code.upper() not in known:
        reject("E0002", NOWHERE, f"there is no diagnostic `{code}`", did_you_mean(code.upper(), list(known)))
    return known[code.upper()]
