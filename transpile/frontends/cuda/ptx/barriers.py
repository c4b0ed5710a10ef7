"""The barriers that a block has by number, and those in memory."""

from collections.abc import Callable

from transpile.frontends.cuda.ptx.memory import is_shared, mbarrier_at
from transpile.frontends.cuda.ptx.operation import Operation
from transpile.frontends.cuda.ptx.values import Unsupported, Value, call, cast, expression, library, literal, truth

_WHOLE_BLOCK = Value("transpile::block_size()", "u32")


def _numbered(op: Operation) -> None:
    op.ignore("cta|aligned")
    if op.take("warp") and op.need("sync"):
        op.perform(call("__syncwarp", "", op.read(op.operand(0), "u32")))
        return
    action = op.need("sync", "arrive", "red")
    if action == "red":
        _reduce(op)
        return
    number, *threads = (op.read(operand, "u32") for operand in (op.operand(0), *op.operands[1:2]))
    if action == "arrive":
        if not threads:
            raise Unsupported
        op.perform(library("arrive_at_barrier", "", number, *threads))
    elif op.counts_arrivals and (threads or number.known != 0):
        op.perform(library("counted_barrier", "", number, *(threads or [_WHOLE_BLOCK])))
    else:
        op.perform(library("named_barrier", "", number, *threads) if threads else "__syncthreads()")


def _reduce(op: Operation) -> None:
    mode = op.need("popc", "and", "or")
    if len(op.operands) == 3:
        _, predicate = op.sources("u32", "pred")
        outcome = call(f"__syncthreads_{'count' if mode == 'popc' else mode}", "s32", predicate)
        op.result(cast(outcome, "u32") if mode == "popc" else truth(outcome))
        return
    number, threads, predicate = op.sources("u32", "u32", "pred")
    count = library("named_barrier_count", "u32", number, threads, f"!{predicate}" if mode == "and" else predicate)
    op.result(count if mode == "popc" else truth(count) if mode == "or" else expression(f"{count} == 0", "pred"))


def _in_memory(op: Operation) -> None:
    action = op.need("init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait", "expect_tx", "complete_tx")
    op.ignore("parity|noComplete|acquire|release|relaxed|cta|cluster")
    first = int(action in ("arrive", "arrive_drop", "test_wait", "try_wait"))
    barrier = mbarrier_at(op, first, shared=is_shared(op))
    given = [op.read(operand, "u32") for operand in op.operands[first + 1 : first + 2]]
    if action.startswith("arrive"):
        if expects_bytes := op.take("expect_tx"):
            op.perform(call(f"{barrier}->expect_bytes", "", *given))
        count = given[0] if given and not expects_bytes else literal(1)
        if action == "arrive_drop":
            op.perform(call(f"{barrier}->drop", "", count := op.keep(count)))
        op.result(cast(call(f"{barrier}->arrive", "u32", count), "u64"))
    elif first:
        op.result(call(f"{barrier}->test", "pred", *given))
    elif action != "inval":
        op.perform(call(f"{barrier}->{'start' if action == 'init' else action.replace('tx', 'bytes')}", "", *given))


INSTRUCTIONS: dict[str, Callable[[Operation], None]] = {"bar": _numbered, "barrier": _numbered, "mbarrier": _in_memory}
