"""Predication of one function.

The walk keeps a stack of regions: the function, and each loop, loop body and branch that holds a waiting operation.
A region gets a mask only when it turns out to need one, and that can change what came before it, as can a variable
that starts to vary late in a loop. So the walk is repeated until it learns nothing new.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, zip_longest

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.ir.places import declared_variables
from transpile.passes.execution import operations
from transpile.passes.execution.calls import Calls, call_varies
from transpile.passes.execution.effects import escaping_jumps, final_statements
from transpile.passes.execution.guarded_body import GuardedBody
from transpile.passes.execution.masks import FALSE, TRUE, Masks, Region, ask, both, declare, when
from transpile.passes.execution.operations import Company
from transpile.passes.execution.termination import surely_ends
from transpile.passes.execution.trip_counts import same_trip_count
from transpile.passes.execution.uniformity import Uniformity, Varying, is_positive
from transpile.passes.gotos import structure_function

REMARK = (
    "Every thread must reach each barrier and warp operation, so flags replace the returns and branches around them."
)
BLANK = ir.Comment("")
_MAX_BRANCHES = 3
_HAVE_BODIES = ir.Function | ir.Block | ir.If | ir.Loop
_ALL_DONE = ir.Comment("The whole block has finished.", trailing=True)
_EXIT = ir.Evaluate(ir.Native("TP_EXIT", (), ir.VOID, "warp_exit", pure=False))
"""A real `return` where warps are native. Their other lanes would wait for one that stayed for a barrier."""

Callee = tuple[str, bool, frozenset[str]]
"""A function that waits, whether it is called under a mask, and which of its parameters vary."""


def mask_function(
    function: ir.Function, analysis: Uniformity, calls: Calls, varying: Varying, *, masked: bool
) -> tuple[ir.Function | None, list[Callee]]:
    """The predicated function, or None if it needs no change. A `masked` one takes its callers' mask first."""
    walk = _Walk(function, analysis, calls, masked=masked)
    while True:
        known = walk.knowledge()
        result = walk.run(varying)
        if walk.knowledge() == known:
            break
    if ir.contains(ir.Goto, result):
        result = structure_function(result)
    return result if walk.masks.count else None, walk.callees


def _in_any_thread(holds: ir.Expr) -> ir.Expr:
    return build.convert(ir.Builtin("__syncthreads_or", (build.convert(holds, ir.I32),), ir.I32), ir.BOOL)


class _Walk:
    def __init__(self, function: ir.Function, analysis: Uniformity, calls: Calls, *, masked: bool) -> None:
        self.function, self.calls, self.masked = function, calls, masked
        self.facts = analysis.facts(function.name)
        self.taken_names = list(declared_variables(function))
        self.masks = Masks(self.taken_names)
        self.carried: dict[int, Varying] = {}
        """For each loop, the variables that vary where it goes round again or is left."""
        self.result: ir.Local | None = None
        if masked:
            self.masks.require(Region(function, "active"))

    def knowledge(self) -> tuple[int, int, bool]:
        return self.masks.count, sum(map(len, self.carried.values())), self.result is None

    def run(self, varying: Varying) -> ir.Function:
        function = self.function
        self.names = build.Names(self.taken_names)
        self.varying = set(varying)
        self.callees: list[Callee] = []
        self.one_remains = False
        """Some thread of the block is known not to have returned."""
        self.masks.regions = [Region(function, "active", {param.name for param in function.params})]
        mask = self.masks.of(self.masks.regions[0])
        if self.masked and mask:
            self.varying.add(mask.name)
        body = self.body(function.body, Company.NONE)
        if function.returns != ir.VOID and not any(isinstance(statement, ir.Return) for statement in body):
            body += (ir.Return(self.result or build.zero(function.returns)),)
        if self.result:
            body = (declare(self.result, build.zero(function.returns)), *body)
        if self.masked and mask:
            params = (ir.Variable(mask.name, ir.BOOL), *function.params)
            return replace(function, name=self.calls.masked_names[function.name], params=params, body=body)
        return replace(function, body=(ir.Comment(REMARK), *([declare(mask, TRUE)] if mask else []), BLANK, *body))

    def guard(self) -> ir.Local | None:
        return self.masks.guard(self.varying)

    # Statements

    def body(self, body: ir.Body, after: Company) -> ir.Body:
        """`after` is what the function may still wait for once this body is done."""
        out = GuardedBody()
        ahead = list(accumulate(map(self.calls.company, reversed(body)), max, initial=Company.NONE))[::-1]
        last_jump = max((i for i, s in enumerate(body) if self.jumps_to_mask(s, max(after, ahead[i + 1]))), default=-1)
        for position, statement in enumerate(body):
            later = max(after, ahead[position + 1])
            guard = self.guard()
            if isinstance(statement, ir.Comment):
                out.comment(statement)
            elif self.calls.company(statement):
                self.waiting(statement, later, out)
            else:
                self.plain(statement, later, out, last_run=not ahead[position] and position > last_jump)
            may_leave = body is self.function.body and later is Company.WARP and self.function.returns == ir.VOID
            if may_leave and not guard and (mask := self.guard()):
                out.add(ir.If(build.logical_not(ask(operations.WARP_NEEDS, mask)), (ir.Return(),)))
        return out.finish()

    def plain(self, statement: ir.Stmt, later: Company, out: GuardedBody, *, last_run: bool = False) -> None:
        """A statement that every thread may run or skip as it likes. In the `last_run`, one guard ends the body."""
        guard = self.guard()
        if guard and isinstance(statement, ir.Return) and self.all_may_return(statement) and not out.guard_declares:
            out.add(statement)
        elif isinstance(statement, ir.Declare) and not (guard and last_run):
            out.add(self.declaration(statement, guard))
        elif isinstance(statement, ir.DeclareConstant):
            out.add(statement, guard=guard if last_run else None)
        elif isinstance(statement, ir.Evaluate) and not (guard and last_run) and self.all_may_run(statement.expr):
            self.track(statement.expr)
            out.add(statement)
        else:
            jumps_vary = self.facts.absorb(statement, self.varying, guarded=guard is not None)
            if (guard or jumps_vary) and (jumps := self.jumps_to_mask(statement, later)):
                out.add(*self.mask_jumps(statement, jumps, later), guard=guard)
                out.end_guard()
            else:
                out.add(statement, guard=guard)
            if any(escaping_jumps(statement)):
                self.carry()

    def all_may_return(self, statement: ir.Return) -> bool:
        """Outside every loop and masked branch, threads that take no part have nothing left to do either."""
        return len(self.masks.regions) == 1 and self.result is None and self.facts.is_harmless(statement)

    def declaration(self, statement: ir.Declare, guard: ir.Expr | None) -> ir.Declare:
        """All threads declare a variable. Those that take no part give it zero, since they may pass it on."""
        variable, init = statement.variable, statement.init
        self.masks.regions[-1].declared.add(variable.name)
        if init:
            init = self.only_if(guard, init)
            self.facts.absorb(init, self.varying)
        elif variable.space is ir.Space.PRIVATE and not isinstance(variable.type, ir.Array):
            init = build.zero(variable.type)
        self.set_varying(variable.name, init is not None and self.facts.varies(init, self.varying))
        return replace(statement, init=init)

    def only_if(self, guard: ir.Expr | None, value: ir.Expr) -> ir.Expr:
        if guard is None or self.facts.is_harmless(value):
            return value
        if isinstance(value, ir.Construct):
            return replace(value, items=tuple(self.only_if(guard, item) for item in value.items))
        return when(guard, value)

    def all_may_run(self, expr: ir.Expr) -> bool:
        """Whether threads that take no part can run an assignment too, which keeps its variable the same in all."""
        depth = self.masks.guarding_depth(self.varying)
        if depth is None:
            return True
        if not isinstance(expr, ir.Write) or not isinstance(expr.target, ir.Local):
            return False
        if not any(expr.target.name in region.declared for region in self.masks.regions[depth:]):
            return False  # They would see the change when they next take part.
        if isinstance(expr, ir.Update) and expr.op in (ir.Op.DIV, ir.Op.REM) and not is_positive(expr.value):
            return False
        harmless = all(map(self.facts.is_harmless, ir.children(expr)))
        return harmless and not self.facts.varies(expr, self.varying)

    def track(self, expr: ir.Expr) -> None:
        """Note the effects of an expression that all threads evaluate."""
        self.facts.absorb(expr, self.varying)
        if isinstance(expr, ir.Assign) and isinstance(expr.target, ir.Local):
            self.set_varying(expr.target.name, self.facts.varies(expr.value, self.varying))

    def set_varying(self, name: str, varies: bool) -> None:
        (self.varying.add if varies else self.varying.discard)(name)

    def carry(self) -> None:
        """What varies here also varies at the head of the innermost loop, and after it."""
        if loop := self.masks.innermost_loop():
            self.carried.setdefault(id(loop), set()).update(self.varying)

    # Jumps

    def jumps_to_mask(self, statement: ir.Stmt, later: Company) -> list[ir.Jump]:
        """The jumps out of a statement that would skip a waiting operation."""
        return [jump for jump in escaping_jumps(statement) if later or not isinstance(jump, ir.Return)]

    def mask_jumps(self, statement: ir.Stmt, jumps: list[ir.Jump], later: Company) -> ir.Body:
        """A jump becomes clearing the masks of the regions that it leaves, and skipping the rest of the statement."""
        label = ir.Label(self.names.fresh("leave"))
        last = {id(node) for node in final_statements((statement,))}
        leaving = {id(jump) for jump in jumps}

        def replace_jump(node: ir.Node) -> ir.Node | ir.Body:
            if isinstance(node, ir.Jump) and id(node) in leaving:
                return (*self.leave(node, later), *([] if id(node) in last else [ir.Goto(label.name)]))
            return node if isinstance(node, ir.Expr) else ir.map_children(node, replace_jump)

        body = ir.map_children(ir.Block((statement,)), replace_jump).body
        return body if leaving <= last else (*body, label)

    def leave(self, jump: ir.Jump, later: Company) -> Iterator[ir.Stmt]:
        if isinstance(jump, ir.Return) and jump.value:
            if jump.value.type == ir.VOID:
                yield ir.Evaluate(jump.value)
            else:
                self.result = self.result or ir.Local(self.masks.names.fresh("result"), self.function.returns)
                yield build.assign(self.result, jump.value)
        cleared: ir.Expr = FALSE
        for mask in self.masks.cleared_by(jump):
            self.varying.add(mask.name)
            cleared = ir.Assign(mask, cleared, ir.BOOL, span=jump.span)
        yield ir.Evaluate(cleared, span=jump.span)
        is_exit = isinstance(jump, ir.Return) and self.function.entry
        if is_exit and later is Company.BLOCK and self.function.name in self.calls.with_native_warps:
            yield _EXIT

    # Statements that wait

    def waiting(self, statement: ir.Stmt, later: Company, out: GuardedBody) -> None:
        guard = self.guard()
        match statement:
            case ir.Block(body):
                out.add(replace(statement, body=self.body(body, later)))
            case ir.If(condition):
                self.branch(statement, self.lift(condition, guard, out), later, out)
            case ir.For() | ir.While() | ir.DoWhile():
                was_known = self.one_remains
                if guard and not was_known and self.gains_by_one_remaining(statement):
                    out.add(ir.If(build.logical_not(_in_any_thread(guard)), (ir.Return(),)), _ALL_DONE)
                    self.one_remains = True
                out.add(self.loop(statement, max(later, self.calls.company(statement))))
                self.one_remains = was_known
            case ir.Evaluate(call) if guard and self.calls.own_company(call):
                out.add(replace(statement, expr=self.masked_call(call, guard, out)))
            case ir.Declare(variable, call) if guard and call and self.calls.own_company(call):
                out.add(replace(statement, init=self.masked_call(call, guard, out)))
                self.masks.regions[-1].declared.add(variable.name)
                self.set_varying(variable.name, call_varies(call))
            case _:
                self.plain(ir.map_children(statement, lambda part: self.lift(part, guard, out)), later, out)

    def lift(self, expr: ir.Expr, guard: ir.Local | None, out: GuardedBody) -> ir.Expr:
        """Under a guard, move each waiting call into a statement of its own that all threads run."""
        if not self.calls.company(expr):
            return expr
        if guard is None:
            self.facts.absorb(expr, self.varying)
            for call in ir.walk(expr):
                if isinstance(call, ir.Call) and self.calls.own_company(call):
                    self.callees.append((call.function, False, self.facts.varying_params(call, self.varying)))
            return expr
        if not self.calls.own_company(expr):
            return ir.map_children(expr, lambda part: self.lift(part, guard, out))
        masked = self.masked_call(expr, guard, out)
        if expr.type == ir.VOID:
            out.add(ir.Evaluate(masked, span=expr.span))
            return ir.Convert(ir.Number(0, ir.I32), ir.VOID)
        value = ir.Variable(self.names.fresh("received"), expr.type, const=True, span=expr.span)
        out.add(ir.Declare(value, masked, span=expr.span))
        self.set_varying(value.name, call_varies(expr))
        return build.local(value)

    def masked_call(self, call: ir.Expr, guard: ir.Local, out: GuardedBody) -> ir.Expr:
        assert isinstance(call, ir.Call | ir.Builtin)
        args = [self.lift(arg, guard, out) for arg in call.args]
        for arg in args:
            self.facts.absorb(arg, self.varying, guarded=True)
        if isinstance(call, ir.Call):
            passed = replace(call, args=tuple(self.only_if(guard, arg) for arg in args))
            self.callees.append((call.function, True, self.facts.varying_params(passed, self.varying)))
            return replace(passed, function=self.calls.masked_names[call.function], args=(guard, *passed.args))
        if not args:
            return self.skippable(call)
        # The first argument is a warp mask, or a barrier's vote.
        first = when(guard, args[0], ir.Number(1, args[0].type) if call.name == "__syncthreads_and" else None)
        masked = replace(call, args=(first, *(self.only_if(guard, arg) for arg in args[1:])))
        return self.skippable(masked) if call.name in operations.BARRIERS else masked

    def skippable(self, barrier: ir.Expr) -> ir.Expr:
        """With native warps, no thread that has returned from a kernel gets this far."""
        guard, depth = self.guard(), self.masks.guarding_depth(self.varying)
        has_exited = depth == 0 and self.function.entry and self.function.name in self.calls.with_native_warps
        if guard is None or has_exited or self.function.name not in self.calls.skipping_barriers:
            return barrier
        return ir.Builtin(operations.IF_NEEDED, (guard, barrier), barrier.type, span=barrier.span)

    def branch(self, statement: ir.If, condition: ir.Expr, later: Company, out: GuardedBody) -> None:
        guard = self.guard()
        self.facts.absorb(condition, self.varying, guarded=guard is not None)
        is_uniform = not self.facts.varies(condition, self.varying) and not self.is_one_of_many(statement)
        if is_uniform and (guard is None or self.facts.is_harmless(condition)):
            before = set(self.varying)
            if not self.calls.late_returns:
                later = max(later, self.calls.company(statement))
            then = self.body(statement.then, later)
            self.varying, after_then = before, self.varying
            otherwise = self.body(statement.otherwise, later)
            self.varying |= after_then
            out.add(replace(statement, condition=condition, then=then, otherwise=otherwise))
            return
        taken = Region(statement, "in_branch")
        arms = [(taken, condition, statement.then, max(later, self.calls.company(ir.Block(statement.otherwise))))]
        if statement.otherwise:
            not_taken = build.logical_not(self.masks.require(taken))
            arms.append((Region(statement, "in_else"), not_taken, statement.otherwise, later))
        for region, holds, _, _ in arms:
            out.add(declare(self.masks.require(region), both(guard, holds)))
        if operations.barriers_pair_up(statement, lambda node: self.calls.company(node) is Company.BLOCK):
            out.add(ir.Block(self.side_by_side([(region, arm) for region, _, arm, _ in arms], later)))
            return
        for region, _, arm, after in arms:
            mask = self.masks.require(region)
            self.varying.add(mask.name)
            with self.masks.inside(region):
                body = self.body(arm, after)
            company = self.calls.company(ir.Block(arm))
            if company is Company.WARP:
                out.add(ir.If(ask(operations.WARP_NEEDS, mask), body, span=statement.span))
            else:
                out.add(
                    *([ir.Block(body)] if any(isinstance(s, ir.Declare | ir.DeclareConstant) for s in body) else body)
                )

    def is_one_of_many(self, branch: ir.If) -> bool:
        """PoCL copies the rest of a kernel for each branch round a barrier. A flag, for a warp's, makes it none."""

        def counts(each: ir.If) -> bool:
            return self.calls.company(each) is Company.WARP and value_of(each.condition) is None

        if self.calls.late_returns or not counts(branch):
            return False
        bodies = (node.then if isinstance(node, ir.If) else node.body for node in ir.find(_HAVE_BODIES, self.function))
        around = next((body for body in bodies if any(each is branch for each in body)), ())
        return sum(isinstance(each, ir.If) and counts(each) for each in around) > _MAX_BRANCHES

    def side_by_side(self, arms: list[tuple[Region, ir.Body]], later: Company) -> ir.Body:
        """Both arms up to their first barriers, one barrier for the two, and so on, as threads do on NVIDIA GPUs."""
        merged: list[ir.Stmt] = []
        self.varying.update(self.masks.require(region).name for region, _ in arms)
        for parts in zip_longest(*(operations.between_barriers(arm) for _, arm in arms), fillvalue=()):
            for (region, _), part in zip(arms, parts, strict=True):
                # A barrier at the end keeps the part's variables in scope for the next.
                with self.masks.inside(region):
                    merged += self.body((*part, operations.BARRIER), later)[:-1]
            merged.append(ir.Evaluate(self.skippable(operations.BARRIER.expr)))
        return tuple(merged[:-1])

    def gains_by_one_remaining(self, loop: ir.Loop) -> bool:
        """Whether a kernel's loop after an early return would need a vote in each round only to be sure to end."""
        if not self.function.entry or len(self.masks.regions) > 1 or ir.contains(ir.Return | ir.Goto, loop):
            return False
        if self.calls.company(loop) is not Company.BLOCK or self.function.name in self.calls.skipping_barriers:
            return False
        waiting = [each for each in ir.find(ir.Loop, loop) if self.calls.company(each)]
        is_uniform = loop.condition is not None and not self.facts.varies(loop.condition, self.varying)
        return is_uniform and not all(map(surely_ends, waiting))

    def loop(self, loop: ir.Loop, later: Company) -> ir.Stmt:
        start = GuardedBody()
        for statement in loop.init if isinstance(loop, ir.For) else ():
            self.plain(statement, later, start)
        init, entry_guard = start.finish(), self.guard()
        self.varying |= self.carried.get(id(loop), set())
        region = Region(loop, "looping")
        step = loop.step if isinstance(loop, ir.For) else None
        if loop.condition:
            self.facts.absorb(loop.condition, self.varying)
        if not self.all_go_round_alike(loop, step):
            self.masks.require(region)
        with self.masks.inside(region):
            if mask := self.masks.of(region):
                self.varying.add(mask.name)
            if mask and loop.condition:
                self.facts.absorb(loop.condition, self.varying, guarded=True)
            self.carry()
            body = self.round(loop, later)
            if step:
                self.facts.absorb(step, self.varying, guarded=mask is not None)
            self.carry()
        self.varying |= self.carried[id(loop)]
        if mask:
            again = mask if loop.condition in (None, TRUE) else ir.Assign(mask, both(mask, loop.condition), ir.BOOL)
            if self.calls.company(loop) is Company.WARP or self.function.name in self.calls.skipping_barriers:
                test = ask(operations.WARP_REPEATS, again)
            else:
                test = _in_any_thread(again)
            body += (ir.If(mask, (ir.Evaluate(step),)),) if step else ()
            rounds = ir.DoWhile(body, test) if isinstance(loop, ir.DoWhile) else ir.While(test, body)
            return ir.Block((*init, declare(mask, entry_guard or TRUE), replace(rounds, span=loop.span)))
        if not isinstance(loop, ir.For):
            return replace(loop, body=body)
        if all(isinstance(statement, ir.Declare | ir.Evaluate) for statement in init):
            return replace(loop, init=init, body=body)
        return ir.Block((*init, replace(loop, init=(), body=body)))

    def all_go_round_alike(self, loop: ir.Loop, step: ir.Expr | None) -> bool:
        if loop.condition and self.facts.varies(loop.condition, self.varying):
            return self.guard() is None and same_trip_count(loop, self.function, self.facts, self.varying)
        if self.guard() is None:
            return True
        # Under a guard the loop may be run where the original never ran it, and must end there too.
        is_run_by_one = self.one_remains and self.masks.guarding_depth(self.varying) == 0
        if not (loop.condition and step and (is_run_by_one or surely_ends(loop))):
            return False
        return self.facts.is_harmless(loop.condition) and self.all_may_run(step)

    def round(self, loop: ir.Loop, later: Company) -> ir.Body:
        region, guard = Region(loop, "working"), self.guard()
        if mask := self.masks.of(region):
            self.set_varying(mask.name, guard is not None)
        with self.masks.inside(region):
            body = self.body(loop.body, later)
        return (declare(mask, guard or TRUE), *body) if mask else body
