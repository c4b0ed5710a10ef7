"""64-bit atomics, on a target that has only a minimum and a maximum that give no result.

Some whose result is unused are made of 32-bit atomics, and never wait. The rest take a lock. One that only a block's
threads share is safe, since they all make progress. One in global memory may hang, and needs `--allow-locks`.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Set
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from transpile import ir
from transpile.core.diagnostics import Diagnostic, Refused
from transpile.ir import build
from transpile.ir.graph import callees
from transpile.ir.places import address_of, stored_types
from transpile.passes.atomic_places import Word, are_other_words, words_at
from transpile.passes.atomic_retries import WIDE, fold_retry_loops, same_bits
from transpile.passes.context import Context
from transpile.passes.execution import MAY_HANG
from transpile.passes.execution.effects import address_parts, is_volatile, variables_of
from transpile.passes.helpers import in_order
from transpile.passes.link_library import link_library
from transpile.passes.spaces.origins import Instance, Origins, kernel_instances, may_overlap
from transpile.rulebook.library import library_call

_NAME = re.compile(r"atomic(Add|And|Or|Xor|Exch|CAS|Min|Max|Replace)(_block|_system)?")
_BY_HALVES = ("add", "and", "or", "xor")
_BLOCK_LOCK = ir.Variable("atomic_lock", ir.Array(ir.U32, 1), ir.Space.SHARED)
_DEVICE_LOCKS = ir.Variable("atomic_locks", ir.Array(ir.U32, 1024), ir.Space.GLOBAL)
_PARKED_VALUES = ir.Variable("parked_values", ir.Array(ir.U32, 3 << 18), ir.Space.GLOBAL)
_HINT = (
    "pass `--allow-locks` to use one, at the risk of a hang; or use 32 bits, or a plain `atomicAdd` whose result is "
    "unused, or combine per-block results later"
)


class _Access(NamedTuple):
    node: ir.Expr
    origins: Origins
    is_volatile: bool = False
    words: Set[Word] = frozenset()

    @property
    def is_shared(self) -> bool:
        return _is_shared(self.origins)

    @property
    def kind(self) -> object:
        """Only updates of one kind give the same result whichever half of a word each takes first."""
        extra = self.node.args[2:] if isinstance(self.node, ir.Builtin) else ()
        return _operation(self.node), self.node.type == ir.F64, extra


class _Overlaps:
    """Says whether two accesses of a kernel may meet, and keeps what its launches must be checked for."""

    def __init__(self, kernel: Instance) -> None:
        self._parameters = kernel.pointer_parameters()
        self.distinct: set[tuple[int, int]] = set()

    def may_share(self, first: _Access, second: _Access) -> bool:
        """For two updates. Arguments that hold doubles and integers are apart, or the sums would mean nothing."""
        is_mixed = (first.node.type == ir.F64) != (second.node.type == ir.F64)
        return (not is_mixed or may_overlap(first.origins, second.origins)) and self.may_meet(first, second)

    def may_meet(self, first: _Access, second: _Access, *, is_race: bool = False) -> bool:
        """With `is_race`, CUDA too leaves their meeting undefined, so what no launch can check is let pass."""
        if are_other_words(first.words, second.words) or not _spaces(first.origins) & _spaces(second.origins):
            return False
        if may_overlap(first.origins, second.origins):
            return True
        sources = [[self._parameters.get(each) for each in _sources(access.origins)] for access in (first, second)]
        for one, other in product(*sources):
            if any(each and isinstance(each.type, ir.Pointer) and each.type.restrict for each in (one, other)):
                continue
            if one and one.origin and other and other.origin:
                self.distinct.add((min(a := one.origin.argument, b := other.origin.argument), max(a, b)))
            elif not is_race and any(isinstance(each, int) for each in first.origins | second.origins):
                return True
        return False


class _Locks(NamedTuple):
    """A lock excludes only those who take it, so in one kernel and space either all 64-bit atomics do or none."""

    in_block: bool
    in_device: bool
    distinct: tuple[tuple[int, int], ...] = ()
    """The pairs of arguments that must not overlap, for those that take none."""

    def guard(self, origins: Origins) -> bool:
        return self.in_device or (self.in_block and _is_shared(origins))


def lower_wide_atomics(module: ir.Module, context: Context) -> ir.Module:
    """Requires: spins are checked, barriers and fences are not yet lowered, and variables are not yet hoisted."""
    if context.target.wide_atomics or not any(map(_operation, ir.walk(*module.functions))):
        return module
    module = fold_retry_loops(module)
    lowering, refusals = _Lowering(module), list[Diagnostic]()
    for kernel in kernel_instances(module):
        locks, reasons = lowering.locks_for(kernel)
        lowering.function(kernel, locks)
        refusals += (Diagnostic("E0431", at.span, why.format(context.target.title), _HINT) for at, why in reasons)
    if refusals and not context.options.allow_locks:
        raise Refused(*dict.fromkeys(refusals))
    return link_library(lowering.module(), context)


class _Lowering:
    def __init__(self, module: ir.Module) -> None:
        self.original, self.unused = module, _unused_values(module)
        self.affected = _reaching(module, lambda node: bool(_operation(node)) or _is_wide_store(node))
        self.function_names = build.Names(function.name for function in module.functions)
        self.variable_names = build.Names(entry.variable.name for entry in module.variables)
        self.variables: dict[ir.Variable, ir.Variable] = {}
        self.copies: dict[str, list[ir.Function]] = {}
        self.made: dict[tuple[Instance, _Locks], str] = {}

    def locks_for(self, kernel: Instance) -> tuple[_Locks, list[tuple[ir.Expr, str]]]:
        """Also the atomics for which it needs a lock in global memory, each with the reason."""
        instances = list(kernel.with_callees()) if kernel.function.name in self.affected else []
        atomics = [self._update(each, n, n.args[0], instances) for each in instances for n in _atomics(each.function)]
        instances = instances if atomics else []
        reads = [read for each in instances for read in self._reads(each)]
        stores = [
            self._update(each, n, address_of(n.target), instances) for each in instances for n in self._stores(each)
        ]
        overlaps, updates = _Overlaps(kernel), [*atomics, *stores]
        needs = [(atomic, why) for atomic in atomics if (why := self._why_lock(atomic, reads, updates, overlaps))]
        in_block = any(atomic.is_shared for atomic, _ in needs)
        reasons = [(atomic.node, why) for atomic, why in needs if not atomic.is_shared]
        if in_block:
            either = (atomic for atomic in atomics if ir.Space.SHARED in atomic.origins and not atomic.is_shared)
            either = (atomic for atomic in either if all(atomic is not other for other, _ in needs))
            reasons += ((each.node, _needs_lock(each.node, " as it may be in shared memory")) for each in either)
        return _Locks(False, True) if reasons else _Locks(in_block, False, tuple(sorted(overlaps.distinct))), reasons

    def _why_lock(self, atomic: _Access, reads: list[_Access], updates: list[_Access], overlaps: _Overlaps) -> str:
        call, operation = atomic.node, _operation(atomic.node)
        is_native = operation in ("min", "max") and call.type == ir.U64 and ir.Space.SHARED not in atomic.origins
        if atomic.is_shared if call.type == ir.F64 else not (is_native or operation in _BY_HALVES):
            return _needs_lock(call)
        if id(call) not in self.unused:
            return _needs_lock(call, " when its result is used")
        # Halves are seen apart only by a read that races. A `double` is not even a number meanwhile.
        watching = () if is_native else (read for read in reads if read.is_volatile or call.type == ir.F64)
        if read := next(
            (read for read in watching if overlaps.may_meet(atomic, read, is_race=not read.is_volatile)), None
        ):
            return _needs_lock(call, f" when the kernel also reads that memory, as at line {read.node.span.line}")
        rivals = (each for each in updates if each.kind != atomic.kind)
        if not is_native and (rival := next((each for each in rivals if overlaps.may_share(atomic, each)), None)):
            return _needs_lock(
                call, f" when that memory also changes in another way, as at line {rival.node.span.line}"
            )
        return ""

    def _update(self, instance: Instance, node: ir.Expr, address: ir.Expr, reached: list[Instance]) -> _Access:
        functions = [each.function for each in reached]
        words = words_at(address, instance.function, functions, self.original.structs_by_name())
        return _Access(node, instance.of_pointer(address), words=words)

    def _stores(self, instance: Instance) -> list[ir.Assign]:
        """Those of 64 bits that may race."""
        variables = variables_of(self.original, instance.function)
        stores = filter(_is_wide_store, ir.find(ir.Assign, instance.function))
        return [store for store in stores if is_volatile(store.target, variables)]

    def _reads(self, instance: Instance) -> Iterator[_Access]:
        """Those that may take in a 64-bit number."""
        variables, structs = variables_of(self.original, instance.function), self.original.structs_by_name()
        pending: list[ir.Node] = list(instance.function.body)
        while pending:
            match node := pending.pop():
                case ir.AddressOf(place) | ir.Decay(place):
                    pending += address_parts(place)
                case ir.Assign(place, value):
                    pending += (*address_parts(place), value)
                case ir.Local() | ir.Global() | ir.Deref() | ir.Index() | ir.Member():
                    pending += address_parts(node)
                    if any(type_ in WIDE for type_ in stored_types(node.type, structs)):
                        yield _Access(node, instance.of_place(node), is_volatile(node, variables))
                case ir.Builtin(name, args) if name.startswith("__ld"):
                    pending += args
                    yield _Access(node, instance.of_pointer(args[0]), name in ("__ldcg", "__ldcv"))
                case _:
                    pending += ir.children(node)

    def function(self, instance: Instance, locks: _Locks) -> str:
        """The name of the copy that serves this instance."""
        original = instance.function
        if original.name not in self.affected:
            return original.name

        stores = {id(store) for store in self._stores(instance)} & self.unused

        def visit(node: Any) -> Any:
            changed = ir.map_children(node, visit)
            if id(node) in stores and locks.guard(origins := instance.of_place(node.target)):
                return self._atomic(_as_exchange(changed), origins, locks)
            if isinstance(node, ir.Call):
                return replace(changed, function=self.function(instance.callee(node), locks))
            return self._atomic(changed, instance.of_pointer(node.args[0]), locks) if _operation(node) else changed

        if (instance, locks) not in self.made:
            made, copies = self._started(visit(original), locks), self.copies.setdefault(original.name, [])
            if not (same := [copy for copy in copies if replace(copy, name=made.name) == made]):
                same = [replace(made, name=self.function_names.fresh(made.name)) if copies else made]
                copies += same
            self.made[instance, locks] = same[0].name
        return self.made[instance, locks]

    def _started(self, function: ir.Function, locks: _Locks) -> ir.Function:
        if locks.in_device:
            return _remarked(function, MAY_HANG)
        if (entry := function.entry) and locks.distinct:
            pairs = "; ".join(" and ".join(entry.parameters[at].name for at in pair) for pair in locks.distinct)
            function = replace(function, entry=replace(entry, distinct=locks.distinct))
            function = _remarked(function, f"Its 64-bit atomics need these not to overlap: {pairs}.")
        if entry and locks.in_block:
            start = library_call("start_block_lock", (self._pointer(_BLOCK_LOCK),), ir.VOID, function.span)
            return replace(function, body=(ir.Evaluate(start), *function.body))
        return function

    def _atomic(self, call: ir.Builtin, origins: Origins, locks: _Locks) -> ir.Expr:
        if locks.in_device:
            return _locked(call, "hashed_lock", self._pointer(_DEVICE_LOCKS))
        if locks.in_block and _is_shared(origins):
            return _locked(call, "locked", self._pointer(_BLOCK_LOCK))
        if call.type == ir.F64:
            arguments = (self._pointer(_PARKED_VALUES), *_arguments(call, ir.F64))
            effect = library_call(f"{_operation(call)}_or_hand_over", arguments, ir.VOID, call.span)
        elif (operation := _operation(call)) in _BY_HALVES:
            effect = library_call(f"atomic_{operation}_halves", _arguments(call, ir.U64), ir.VOID, call.span)
        else:
            effect = replace(call, type=ir.VOID)
        return in_order([effect], build.zero(call.type))

    def _pointer(self, array: ir.Variable) -> ir.Expr:
        if array not in self.variables:
            self.variables[array] = replace(array, name=self.variable_names.fresh(array.name))
        return ir.Decay(ir.Global(self.variables[array].name, array.type), ir.Pointer(ir.U32))

    def module(self) -> ir.Module:
        functions = (copy for each in self.original.functions for copy in self.copies.get(each.name, [each]))
        variables = (*self.original.variables, *map(ir.ModuleVariable, self.variables.values()))
        module = replace(self.original, functions=tuple(functions), variables=variables)
        if not (parked := self.variables.get(_PARKED_VALUES)):
            return module
        parking = _reaching(module, lambda node: isinstance(node, ir.Global) and node.name == parked.name)
        remark = f"{parked.name} is scratch memory for atomics on doubles, which are emulated. Zero it once."
        remarked = (
            _remarked(function, remark) if function.name in parking else function for function in module.functions
        )
        return replace(module, functions=tuple(remarked))


def _reaching(module: ir.Module, matches: Callable[[ir.Node], bool]) -> set[str]:
    """The functions that hold a matching node of any kind, or call one that does."""
    found: set[str] = set()
    for function in module.functions:
        if not found.isdisjoint(callees(function)) or any(map(matches, ir.walk(function))):
            found.add(function.name)
    return found


def _remarked(function: ir.Function, remark: str) -> ir.Function:
    """A kernel's header says it once."""
    if not (entry := function.entry) or remark in entry.remarks:
        return function
    return replace(function, entry=replace(entry, remarks=(*entry.remarks, remark)))


def _operation(node: ir.Node) -> str:
    """Which 64-bit atomic it is, or nothing."""
    if isinstance(node, ir.Builtin) and node.type in WIDE and (found := _NAME.fullmatch(node.name)):
        return found[1].lower()
    return ""


def _atomics(function: ir.Function) -> Iterator[ir.Builtin]:
    return (node for node in ir.walk(function) if isinstance(node, ir.Builtin) and _operation(node))


def _is_wide_store(node: ir.Node) -> bool:
    return isinstance(node, ir.Assign) and node.type in WIDE


def _as_exchange(store: ir.Assign) -> ir.Builtin:
    bits = ir.BitCast(store.value, ir.U64) if store.type == ir.F64 else store.value
    return ir.Builtin("atomicExch", (address_of(store.target), bits), ir.U64, span=store.span)


def _spaces(origins: Origins) -> Origins:
    return frozenset(origin for origin in origins if isinstance(origin, ir.Space))


def _sources(origins: Origins) -> Origins:
    """The kernel's pointers and the variables among them."""
    return origins - _spaces(origins)


def _is_shared(origins: Origins) -> bool:
    return ir.Space.SHARED in origins and ir.Space.GLOBAL not in origins


def _needs_lock(call: ir.Expr, when: str = "") -> str:
    assert isinstance(call, ir.Builtin)
    return f"`{call.name}` on {'a `double`' if call.type == ir.F64 else '64 bits'} needs a lock on {{}}{when}"


def _unused_values(module: ir.Module) -> set[int]:
    """The `id` of each expression whose value is dropped, at once or by every caller that it is returned to."""
    unused: set[int] = set()
    wanted: set[str] = set()
    reads: Counter[str] = Counter()

    def drop(expr: ir.Expr) -> None:
        unused.add(id(expr))
        match expr:
            case ir.Local():
                reads[expr.name] -= 1
            case ir.Convert(inner) | ir.BitCast(inner) | ir.Sequence(_, inner):
                drop(inner)
            case ir.Builtin() if operand := same_bits(expr):
                drop(operand)
            case ir.Select(_, then, otherwise):
                drop(then)
                drop(otherwise)
            case ir.Binary(op, left, right) if op not in ir.LOGICAL:
                drop(left)
                drop(right)

    for function in reversed(module.functions):
        nodes = list(ir.walk(function))
        reads.clear()
        reads.update(node.name for node in nodes if isinstance(node, ir.Local))
        for node in nodes:
            match node:
                case ir.Evaluate(value) | ir.Sequence(value) | ir.For(step=value) if value:
                    drop(value)
                case ir.Return(value) if value and function.name not in wanted:
                    drop(value)
        for node in reversed(nodes):
            if isinstance(node, ir.Declare) and node.init and not reads[node.variable.name]:
                drop(node.init)
        wanted.update(node.function for node in nodes if isinstance(node, ir.Call) and id(node) not in unused)
    return unused


def _arguments(call: ir.Builtin, type_: ir.Type) -> tuple[ir.Expr, ...]:
    address, *values = call.args
    pointer = ir.Pointer(type_)
    plain = isinstance(address.type, ir.Pointer) and address.type.pointee == type_ and not address.type.volatile
    converted = (build.convert(value, type_) if value.type in WIDE else value for value in values)
    return address if plain else ir.PointerCast(address, pointer), *converted


def _locked(call: ir.Builtin, stem: str, locks: ir.Expr) -> ir.Expr:
    name, type_ = _operation(call), call.type
    if type_ == ir.F64 or (type_ == ir.I64 and name in ("min", "max")):
        name += "_double" if type_ == ir.F64 else "_signed"
    else:
        type_ = ir.U64
    result = library_call(f"{stem}_{name}", (locks, *_arguments(call, type_)), type_, call.span)
    return build.convert(result, call.type)
