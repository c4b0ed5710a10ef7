"""Says in words what a target makes of a rule, for `transpile rules` and the support table."""

from typing import Literal

from transpile.core.frozen import frozen
from transpile.options import TargetName
from transpile.rulebook.rule import Rule, Translation


@frozen
class Description:
    kind: Literal["native", "supplied", "refused"]
    """Whether the target has a function for it, or the port brings code of its own, or there is no port."""
    text: str
    """The expression that it becomes, or the reason for refusing it."""
    remark: str = ""


def describe(rule: Rule, target: TargetName) -> Description:
    own, portable = rule.translations.get(target), rule.translations.get("portable")
    if own and own.refuse:
        return Description("refused", own.refuse, own.hint)
    if not own and target in ("cuda", "hip") and rule.packaged:
        return Description("native", f"{rule.prototype.name}({', '.join(p.name for p in rule.prototype.params)})")
    in_software = target == "metal" and rule.uses_double
    if own and not in_software:
        return Description(
            "supplied" if own.code.startswith(("tp_", "library::")) else "native", own.code, _limits(own, portable)
        )
    if not portable or portable.refuse:
        return Description("refused", *((portable.refuse, portable.hint) if portable else ("no rule covers it",)))
    on_nvidia = f"PTX `{rule.ptx}` on NVIDIA GPUs" if rule.ptx and target == "opencl" else ""
    each = "for each component" if rule.lanes else ""
    return Description(
        "supplied", portable.code, "; ".join(filter(None, (each, on_nvidia, "software doubles" * in_software)))
    )


def _limits(own: Translation, portable: Translation | None) -> str:
    limits = [f"in {space.value} memory" for space in own.spaces] + ["if the result is not used"] * own.unused
    if not limits:
        return ""
    elsewhere = f"`{portable.code}`" if portable and portable.code else "refused"
    return f"{', '.join(limits)}; otherwise {elsewhere}"
