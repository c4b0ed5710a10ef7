"""What a warp does together, and what stops a thread."""

from collections.abc import Callable

from transpile.frontends.cuda.ptx.operation import Operation
from transpile.frontends.cuda.ptx.values import Unsupported, call, expression, library, truth

_SHUFFLES = {"idx": "", "up": "_up", "down": "_down", "bfly": "_xor"}


def _shuffle(op: Operation) -> None:
    op.need("sync")
    mode = op.need(*_SHUFFLES)
    value, lane, limits, mask = op.sources("u32", "u32", "u32", "u32")
    target, *in_range = op.operand(0).split("|")
    if limits.known == (0 if mode == "up" else 31) and not in_range:
        lane = lane if lane.known is not None and lane.known < 32 else expression(f"{lane} & 31", "u32")
        op.result(call(f"__shfl{_SHUFFLES[mode]}_sync", "u32", mask, value.code, lane))
        return
    source = op.keep(library(f"shfl_{mode}_source", "s32", lane, limits))
    op.write(target, library("shfl_from", "u32", mask, value, source))
    for predicate in in_range:
        op.write(predicate, expression(f"{source} >= 0", "pred"))


def _vote(op: Operation) -> None:
    op.need("sync")
    mode = op.need("all", "any", "uni", "ballot")
    predicate, mask = op.sources("pred", "u32")
    outcome = call(f"__{mode}_sync", "u32", mask, predicate)
    op.result(outcome if mode == "ballot" else truth(outcome))


def _match(op: Operation) -> None:
    op.need("sync")
    value, mask = op.sources(op.type, "u32")
    if op.need("any", "all") == "any":
        op.result(call("__match_any_sync", "u32", mask, value.code))
        return
    lanes = op.keep(library("match_all", "u32", mask, value, of=op.type))
    targets = op.operand(0).split("|")
    op.write_each(targets, [lanes, truth(lanes)][: len(targets)])


def _elect(op: Operation) -> None:
    """PTX leaves the choice open, and the GPU takes the lowest lane."""
    op.need("sync")
    [mask] = op.sources("u32")
    op.perform(call("__syncwarp", "", mask))
    leader = op.keep(expression(f"__ffs({mask}) - 1u", "u32"))
    op.write_each(op.operand(0).split("|"), [leader, expression(f"{library('laneid', 'u32')} == {leader}", "pred")])


def _reduce(op: Operation) -> None:
    op.need("sync")
    if op.type not in ("u32", "s32"):
        raise Unsupported
    value, mask = op.sources(op.type, "u32")
    op.result(call(f"__reduce_{op.need('add', 'min', 'max', 'and', 'or', 'xor')}_sync", op.type, mask, value.code))


INSTRUCTIONS: dict[str, Callable[[Operation], None]] = {
    **dict.fromkeys(("trap", "brkpt"), lambda op: op.perform("__trap()")),
    "shfl": _shuffle,
    "vote": _vote,
    "match": _match,
    "redux": _reduce,
    "elect": _elect,
    "activemask": lambda op: op.result(call("__activemask", "u32")),
    "nanosleep": lambda op: op.perform(call("__nanosleep", "", op.read(op.operand(0), "u32"))),
}
