"""Loads, stores, atomics, asynchronous copies, fences and address conversions."""

from collections.abc import Callable
from functools import partial

from transpile.frontends.cuda.ptx.operation import Operation
from transpile.frontends.cuda.ptx.syntax import parts_of
from transpile.frontends.cuda.ptx.values import (
    C_TYPES,
    Unsupported,
    Value,
    bits_of,
    cast,
    library,
    literal,
    unsigned,
    vector,
    vector_of,
)

_HINTS = r"nc|ca|cs|lu|wb|wt|weak|L[12]::\w+"
_FENCES = {"cta": "__threadfence_block()", "sys": "__threadfence_system()"}
_SCOPES = ("cta", "cluster", "gpu", "gl", "sys")
_ATOMICS = ("add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas")


def is_shared(op: Operation) -> bool:
    """Any other address is a pointer as it stands."""
    return op.take("global", "shared", "shared::cta").startswith("shared")


def mbarrier_at(op: Operation, index: int, *, shared: bool) -> str:
    return library("mbarrier", "", op.address(index, shared=shared)).code


def _fence(op: Operation) -> str:
    return _FENCES.get(op.take(*_SCOPES), "__threadfence()")


def _count(op: Operation, index: int) -> int:
    count = int(op.take("v2", "v4", "v8")[1:] or 1)
    if len(parts_of(op.operand(index))) != count:
        raise Unsupported
    return count


def _load(op: Operation) -> None:
    order, fence = op.take("volatile", "relaxed", "acquire", "cg", "cv"), _fence(op)
    op.ignore(_HINTS)
    count, type_ = _count(op, 0), op.type
    whole = vector_of(type_, count) if count > 1 else type_
    address = op.address(1, shared=is_shared(op), qualifier="const ")
    name = "load" if not order else "load_volatile" if count == 1 else "load_uncached"
    op.results(library(name, whole, address, of=whole), type_)
    if order == "acquire":
        op.perform(fence)


def _store(op: Operation) -> None:
    order, fence = op.take("volatile", "relaxed", "release"), _fence(op)
    op.ignore(f"cg|{_HINTS}")
    count = _count(op, 1)
    address, value = op.address(0, shared=is_shared(op)), vector(op.elements(1, op.type))
    if order == "release":
        value = op.keep(value)
        op.perform(fence)
    name = "store" if not order else "store_volatile" + (f"_v{count}" if count > 1 else "")
    op.perform(library(name, "", address, value, of=value.type))


def _atomic(op: Operation) -> None:
    name, order, fence = op.need(*_ATOMICS), op.take("relaxed", "acquire", "release", "acq_rel"), _fence(op)
    op.ignore("noftz|L2::cache_hint")
    first = int(op.name == "atom")
    type_ = unsigned(op.type) if name == "add" and op.type == "s64" else op.type
    count = _count(op, first + 1)
    address = op.address(first, shared=is_shared(op))
    values = [value for at in range(1, 3 if name == "cas" else 2) for value in op.elements(first + at, type_)]
    if count > 1:  # Each element of a vector is atomic on its own.
        address = op.keep(Value(f"({C_TYPES[type_]}*)({address})", "auto")).code
    if order in ("release", "acq_rel") or count > 1:
        values = [op.keep(value) for value in values]
    if order in ("release", "acq_rel"):
        op.perform(fence)
    atomic = partial(library, f"atom_{name}", values[0].type, of=values[0].type)
    olds = (
        [atomic(f"{address} + {at}", each) for at, each in enumerate(values)]
        if count > 1
        else [atomic(address, *values)]
    )
    if first:
        op.write_each(parts_of(op.operand(0)), olds)
    else:
        for old in olds:
            op.perform(old)
    if order in ("acquire", "acq_rel"):
        op.perform(fence)


def _copy(op: Operation) -> None:
    op.need("async")
    if op.take("bulk"):
        _copy_in_bulk(op)
        return
    if op.take("mbarrier") and op.need("arrive"):
        # Without `.noinc` it also expects one more arrival, so the two cancel.
        barrier = mbarrier_at(op, 0, shared=is_shared(op))
        if op.take("noinc"):
            op.perform(f"{barrier}->arrive(1)")
        return
    if action := op.take("commit_group", "wait_group", "wait_all"):
        op.perform(library(f"cp_async_{action}", "", of=op.constant(0) if action == "wait_group" else ""))
        return
    level, hinted = op.need("ca", "cg"), op.take("L2::cache_hint")
    op.need("shared", "shared::cta")
    op.need("global")
    op.ignore(_HINTS)
    arguments: list[Value | str] = [op.address(0, shared=True), op.address(1, shared=False, qualifier="const ")]
    size = op.constant(2)
    if len(op.operands) > 3 + bool(hinted):
        try:
            arguments.append(op.read(op.operands[3], "u32"))
        except Unsupported:  # It is a predicate, which says to read nothing.
            arguments.append(f"{op.read(op.operands[3], 'pred')} ? 0 : {size}")
    op.perform(library(f"cp_async_{level}_shared_global", "", *arguments, of=size))


def _copy_in_bulk(op: Operation) -> None:
    """A cluster is one block, so its shared memory is the block's own."""
    if op.take("commit_group", "wait_group"):
        op.ignore("read")
        return
    spaces = [op.need("global", "shared::cta", "shared::cluster") for _ in range(2)]
    op.ignore(f"bulk_group|{_HINTS}")
    to, source = op.address(0, shared=spaces[0] != "global"), op.address(1, shared=spaces[1] != "global")
    size = op.keep(op.read(op.operand(2), "u32"))
    op.perform(library("copy_in_bulk", "", to, source, size))
    if op.take("mbarrier::complete_tx::bytes"):
        op.perform(f"{mbarrier_at(op, 3, shared=True)}->complete_bytes({size})")


def _convert_address(op: Operation) -> None:
    inward, shared = op.take("to"), is_shared(op)
    [address] = op.sources(op.type)
    if bits_of(op.type) != 64:
        raise Unsupported
    if shared and inward:
        op.result(library("shared_address", "u64", f"(const void*)({address.pointer or address.code})"))
    elif shared:
        op.result(Value(f"({C_TYPES['u64']}){library('shared_pointer', '', cast(address, 'u32'))}", "u64"))
    else:
        op.result(address)


def _order_accesses(op: Operation) -> None:
    op.ignore("sc|acq_rel|acquire|release|mbarrier_init|proxy|async|alias|global|shared::cta")
    op.perform(_fence(op))


def _hint(op: Operation) -> None:
    """These change no value. A port's launches never overlap, so none has to wait for the one before."""
    op.modes.clear()
    if op.name == "createpolicy":
        op.result(literal(0, "u64"))


INSTRUCTIONS: dict[str, Callable[[Operation], None]] = {
    **dict.fromkeys(("ld", "ldu"), _load),
    **dict.fromkeys(("atom", "red"), _atomic),
    **dict.fromkeys(("membar", "fence"), _order_accesses),
    **dict.fromkeys(("prefetch", "prefetchu", "createpolicy", "applypriority", "discard"), _hint),
    **dict.fromkeys(("griddepcontrol", "setmaxnreg"), _hint),
    "st": _store,
    "cp": _copy,
    "cvta": _convert_address,
}
