"""Turns barriers, fences and warp operations into the target's own functions and our support code.

A warp operation takes one more argument than in CUDA. On Metal it is the lane. On OpenCL it is the block's scratch
memory, through which lanes talk on a device that has no warps.
"""

from dataclasses import replace

from transpile import ir
from transpile.core.limits import MAX_THREADS, WARP_SIZE
from transpile.core.target import Target
from transpile.ir import build
from transpile.ir.graph import functions_reaching
from transpile.ir.places import declared_variables, has_effects
from transpile.passes.execution import operations
from transpile.passes.execution.masks import ask, when
from transpile.passes.helpers import in_order

_SPELLED: dict[ir.Type, str] = {ir.I32: "int", ir.U32: "uint", ir.F32: "float", ir.I64: "long", ir.U64: "ulong"}
_WARP = ir.NativeType("tp_warp", 16, 8, "warp")


def spell_for_cuda(module: ir.Module) -> ir.Module:
    def spell(node: ir.Node) -> ir.Node:
        if not isinstance(node, ir.Builtin) or node.name not in operations.ALL:
            return node
        if node.name == "__laneid":
            return _lane_from_thread_index()
        if node.name == operations.GRID_SYNC:
            return ir.Native("cooperative_groups::this_grid().sync", (), ir.VOID, "grid_sync", False, span=node.span)
        return ir.Native(node.name, node.args, node.type, pure=False, span=node.span)

    return ir.rewrite_module(module, spell, ir.Builtin)


def spell_operations(module: ir.Module, target: Target) -> ir.Module:
    speller = _Speller(module, target)
    functions = tuple(speller.function(_with_skips_written_out(function)) for function in module.functions)
    added = tuple(ir.ModuleVariable(variable) for variable in speller.variables.values())
    return replace(module, functions=functions, variables=(*module.variables, *added))


def _with_skips_written_out(function: ir.Function) -> ir.Function:
    def change(node: ir.Builtin | ir.Evaluate) -> ir.Node:
        match node:
            case ir.Evaluate(ir.Builtin(operations.IF_NEEDED, (guard, barrier))):
                return ir.If(ask(operations.WARP_NEEDS, guard), (ir.Evaluate(barrier),), span=node.span)
            case ir.Builtin(operations.IF_NEEDED, (guard, barrier)) if node.type != ir.VOID:
                return when(ask(operations.WARP_NEEDS, guard), barrier)
        return node

    if all(call.name != operations.IF_NEEDED for call in ir.find(ir.Builtin, function)):
        return function
    return ir.rewrite(function, change, only=ir.Builtin | ir.Evaluate)


def _lane_from_thread_index() -> ir.Expr:
    rank: ir.Expr = ir.ThreadIndex("threadIdx", 2)
    for axis in (1, 0):
        rank = build.binary(ir.Op.MUL, rank, ir.ThreadIndex("blockDim", axis))
        rank = build.binary(ir.Op.ADD, rank, ir.ThreadIndex("threadIdx", axis))
    return build.binary(ir.Op.REM, rank, ir.Number(WARP_SIZE, ir.U32))


def _support(name: str, args: tuple[ir.Expr, ...], type_: ir.Type, template: str = "") -> ir.Expr:
    return ir.Native(f"tp_{name}", args, type_, template or name, pure=False)


class _Speller:
    def __init__(self, module: ir.Module, target: Target) -> None:
        assert target.synchronization
        self.spelled = target.synchronization
        self.module_names = build.Names(entry.variable.name for entry in module.variables)
        self.variables: dict[str, ir.Variable] = {}
        self.need_scratch = functions_reaching(module, self.uses_scratch)
        self.scratch: ir.Expr | None = None

    def uses_scratch(self, node: ir.Node) -> bool:
        exchanges = operations.WARP_OPERATIONS - {"__syncwarp"}
        return self.spelled.warps_in_memory and isinstance(node, ir.Builtin) and node.name in exchanges

    def function(self, function: ir.Function) -> ir.Function:
        if function.name not in self.need_scratch:
            return ir.rewrite(function, self.expression, ir.Builtin)
        names = build.Names(declared_variables(function))
        if not function.entry:
            param = ir.Variable(names.fresh("warps"), ir.Pointer(_WARP))
            self.scratch = build.local(param)
            return ir.rewrite_expressions(replace(function, params=(param, *function.params)), self.expression)
        threads = ir.round_up(min(function.entry.max_threads or MAX_THREADS, MAX_THREADS), WARP_SIZE)
        cells = ir.Variable(names.fresh("warp_cells"), ir.Array(ir.U32, 2 * threads), ir.Space.SHARED)
        state = ir.Variable(names.fresh("warps"), _WARP)
        start = _support("warp_start", (ir.Decay(build.local(cells), ir.Pointer(ir.U32)),), _WARP, "warp")
        self.scratch = ir.AddressOf(build.local(state), ir.Pointer(_WARP))
        spelled = ir.rewrite_expressions(function, self.expression)
        why = ir.Comment("Scratch for warp operations, on devices that emulate them: two words for each work-item.")
        body = (why, ir.Declare(cells), ir.Declare(state, start), ir.Comment(""), *spelled.body)
        return replace(spelled, body=body, entry=replace(function.entry, attributes=("TP_WARP_SUBGROUPS",)))

    def module_variable(self, wanted: ir.Variable) -> ir.Global:
        if wanted.name not in self.variables:
            self.variables[wanted.name] = replace(wanted, name=self.module_names.fresh(wanted.name))
        return ir.Global(self.variables[wanted.name].name, wanted.type)

    def lane(self) -> ir.Expr:
        if self.spelled.lane_attribute:
            return self.module_variable(ir.Variable("simd_lane", ir.U32, attribute=self.spelled.lane_attribute))
        return ir.Native("tp_lane", (), ir.U32, "warp_lane")

    def warp(self) -> ir.Expr:
        if not self.spelled.warps_in_memory:
            return self.lane()
        assert self.scratch
        return self.scratch

    def tally(self) -> ir.Expr:
        cell = self.module_variable(ir.Variable("barrier_tally", ir.U32, ir.Space.SHARED))
        return ir.AddressOf(cell, ir.Pointer(ir.U32))

    def expression(self, expr: ir.Expr) -> ir.Expr:
        if isinstance(expr, ir.Call) and expr.function in self.need_scratch:
            return replace(expr, args=(self.warp(), *expr.args))
        if isinstance(expr, ir.Builtin) and (spelled := self.builtin(expr)):
            return replace(spelled, span=expr.span)
        return expr

    def builtin(self, call: ir.Builtin) -> ir.Expr | None:
        name, args = call.name.removeprefix("__").removesuffix("_sync"), call.args
        both = ir.Native(self.spelled.memory_flags, None, ir.U32)
        match call.name:
            case "__syncthreads":
                return ir.Native(self.spelled.barrier, (both,), ir.VOID, pure=False)
            case "__threadfence_block" if self.spelled.block_fence:
                return ir.Native(self.spelled.block_fence, (both,), ir.VOID, pure=False)
            case "__threadfence_block":
                return _support(name, (), ir.VOID)
            case "__threadfence" | "__threadfence_system":
                return _support("threadfence", (), ir.VOID)
            case "__syncwarp" if not self.spelled.warps_in_memory:
                return in_order(list(filter(has_effects, args)), _support(name, (), ir.VOID, "warp_barrier"))
            case "__syncwarp":
                return _support(name, args, ir.VOID, "warp_sync")
            case "__laneid":
                return self.lane()
            case "__nanosleep":  # It may sleep for no time at all.
                return ir.Convert(args[0], ir.VOID, implicit=False)
            case operations.CONVERGED:  # No pass moves a mask away from its operation.
                return ir.Native("tp_converged", (), ir.U32, "warp_converged")
            case operations.WARP_NEEDS | operations.WARP_REPEATS if self.spelled.warp_any:
                return ir.Native(self.spelled.warp_any, args, ir.BOOL, pure=False)
            case operations.WARP_NEEDS:
                return _support(name, args, ir.BOOL)
            case operations.WARP_REPEATS:
                return _support(name, (self.tally(), *args), ir.BOOL)
        if call.name in operations.BARRIERS:
            return _support(name, (self.tally(), *args), call.type, f"syncthreads:{name.removeprefix('syncthreads_')}")
        if call.name in operations.VOTES or call.name == "__activemask":
            return _support(
                name, (*([self.warp()] if self.spelled.warps_in_memory else []), *args), call.type, f"warp_vote:{name}"
            )
        return self.exchange(call, name) if call.name in operations.WARP_OPERATIONS else None

    def exchange(self, call: ir.Builtin, name: str) -> ir.Expr:
        """A shuffle, match or reduction, on the bits of any type that has no function of its own."""
        mask, value, *rest = call.args
        size = ir.layout_of(value.type, {}).size
        bits, carrier = ir.Int(8 * size, signed=False), value.type
        if carrier not in _SPELLED or (call.name in operations.MATCHES):
            carrier = ir.U64 if size == 8 else ir.U32
            as_bits = build.convert(value, bits) if isinstance(value.type, ir.Int) else ir.BitCast(value, bits)
            value = build.convert(as_bits, carrier)
        kind = _SPELLED[carrier]
        if call.name not in operations.SHUFFLES:
            template = "warp_match" if call.name in operations.MATCHES else "warp_reduce"
            variant = f"{template}:{name.partition('_')[2]}:{kind}"
            return _support(f"{name}_{kind}", (self.warp(), mask, value, *rest), call.type, variant)
        source, width = (build.convert(arg, ir.U32) for arg in rest)
        result = _support(
            f"{name}_{kind}", (self.warp(), mask, value, source, width), carrier, f"warp_shuffle:{name}:{kind}"
        )
        if carrier == call.type:
            return result
        narrowed = build.convert(result, bits)
        return build.convert(narrowed, call.type) if isinstance(call.type, ir.Int) else ir.BitCast(narrowed, call.type)
