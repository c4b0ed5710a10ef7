"""One walk through a kernel and its calls, following values roughly, to learn how it uses its inputs.

What is learnt steers guesses, each of which is then tried on the original, says which bytes may be floats, and whether
a kernel that was never seen to change memory could. None of that can pass a port that differs on a launch.
"""

import math
import operator
import re
from collections.abc import Sequence
from dataclasses import replace

from transpile import ir
from transpile.check.guess import terms
from transpile.check.guess.memory import Memory
from transpile.check.guess.terms import LOOP, POSITIONS, Term, extent_name, opaque, thread_name
from transpile.check.guess.textures import use_in
from transpile.check.guess.usage import Guard, Usage
from transpile.ir import Op
from transpile.ir.build import spelling
from transpile.ir.graph import reachable
from transpile.launches.description import GLOBAL
from transpile.launches.signature import Input

_MAX_CALLS = 2000
_MAX_MODULUS = 1 << 20
_ROUNDING_WORDS = ("round", "rint", "nearbyint", "floor", "ceil", "trunc", "2int", "2uint", "2ll", "2ull", "remainder")
_COLLECTIVE = re.compile(r"Block[A-Z]\w*?_(\d{2,4})(?!\d)")
"""As in `BlockReduce_float_256`, which is for blocks of that many threads."""
_READING_CALLS = ("printf", "assert", "__ld")
_WARP_WORDS = ("shfl", "ballot", "_sync", "syncwarp", "activemask", "laneid", "__any", "__all")


def usage_of(module: ir.Module, kernel: ir.Function, inputs: Sequence[Input]) -> Usage:
    walk = _Walk(module, inputs)
    for definition in module.variables:
        walk.define(definition)
    arguments = [walk.parameter(position, parameter) for position, parameter in enumerate(kernel.params)]
    walk.call(kernel, arguments)
    functions = list(reachable(module, [kernel.name]))
    nodes = [node for function in functions for node in ir.walk(*function.body)]
    users = (node for function in functions if not function.support for node in ir.walk(*function.body))
    walk.usage.named_axes |= {n.axis for n in users if isinstance(n, ir.ThreadIndex) and n.which == "threadIdx"}
    types = (node.type.name for node in nodes if isinstance(node, ir.Expr) and isinstance(node.type, ir.Struct))
    walk.usage.tiles[0][:0] = dict.fromkeys(int(found[1]) for name in types if (found := _COLLECTIVE.match(name)))
    named = {node.name for node in nodes if isinstance(node, ir.Global)}
    variables = [each.variable for each in module.variables if each.variable.name in named]
    variables += (node.variable for node in nodes if isinstance(node, ir.Declare))
    walk.usage.uses_shared_memory = any(each.space is ir.Space.SHARED for each in variables)
    own = walk.own_stores
    walk.usage.effects = {n.span for n in nodes if isinstance(n, ir.Write | ir.Builtin) and _may_store(n, own)}
    return walk.usage


def _may_store(node: ir.Write | ir.Builtin, own: set[int]) -> bool:
    """`own` are the nodes that the walk saw store to nothing but local and shared variables."""
    if isinstance(node, ir.Builtin):
        takes_pointer = any(isinstance(arg.type, ir.Pointer) for arg in node.args)
        return takes_pointer and not node.name.startswith(_READING_CALLS) and id(node) not in own
    return not isinstance(node.target, ir.Local) and id(node) not in own


class _Walk:
    def __init__(self, module: ir.Module, inputs: Sequence[Input]) -> None:
        self.usage = Usage()
        self.functions = module.functions_by_name()
        self.structs = module.structs_by_name()
        self.inputs = inputs
        self.images = {each.name for each in inputs if each.image}
        self.memory = Memory(inputs)
        self.roots: dict[str, str] = {}
        self.frame = self.calls = 0
        self._is_own: dict[int, bool] = {}
        self.returned = Term()
        self.control: frozenset[str] = frozenset()
        self.negated = False
        """The condition at hand is one on which the thread gives up."""
        self.in_loop_test = False

    @property
    def own_stores(self) -> set[int]:
        return {node for node, is_own in self._is_own.items() if is_own and self.calls < _MAX_CALLS}

    def define(self, definition: ir.ModuleVariable) -> None:
        name = GLOBAL + definition.host_name if definition.host_name else f"#{definition.variable.name}"
        self.roots[definition.variable.name] = name
        if definition.init is not None:
            self.usage.initial[name] = self.value(definition.init).constant

    def parameter(self, position: int, parameter: ir.Variable) -> Term:
        origin = parameter.origin
        own = [each for each in self.inputs if each.argument == (origin.argument if origin else position)]
        if not own or (origin and origin.kind not in ("value", "buffer", "shape", "stride")):
            return Term()
        if origin and origin.kind == "shape":
            return terms.named(extent_name(own[0].name, origin.axis))
        if origin and origin.kind == "stride":
            return opaque(*(terms.named(extent_name(own[0].name, a)) for a in range(origin.axis + 1, own[0].rank)))
        return Term(cells=((own[0].name,),)) if own[0].is_buffer else self.memory.read((own[0].name,), parameter.type)

    def call(self, function: ir.Function, arguments: Sequence[Term]) -> Term:
        if self.calls >= _MAX_CALLS:
            return opaque(*arguments)
        outer = self.frame, self.returned, self.control
        self.frame = self.calls = self.calls + 1
        self.returned = Term()
        for parameter, argument in zip(function.params, arguments, strict=False):
            self.memory.declare(self.local(parameter.name), argument)
        self.body(function.body)
        result = self.returned
        self.frame, self.returned, self.control = outer
        return result

    def local(self, name: str) -> str:
        return f"#{self.frame}:{name}"

    def body(self, statements: ir.Body) -> None:
        for statement in statements:
            self.statement(statement)

    def statement(self, statement: ir.Stmt) -> None:
        match statement:
            case ir.Declare(variable, init):
                self.memory.declare(self.local(variable.name), self.value(init) if init else Term())
            case ir.Evaluate(expr):
                self.value(expr)
            case ir.Block(body):
                self.body(body)
            case ir.If(condition, then, otherwise):
                code = [inner for inner in then if not isinstance(inner, ir.Comment)]
                gives_up = len(code) == 1 and isinstance(code[0], ir.Return | ir.Break | ir.Continue | ir.Goto)
                test = self.test(condition, negated=gives_up)
                self.guarded(test, then + otherwise)
                self.control |= test.sources if gives_up else frozenset()
            case ir.For(init, condition, step, body):
                self.body(init)
                self.loop(condition, body + ((ir.Evaluate(step),) if step else ()))
            case ir.While(condition, body) | ir.DoWhile(body, condition):
                self.loop(condition, body)
            case ir.Switch(value, cases):
                chosen = self.value(value)
                for label in (case.label for case in cases if case.label):
                    self.compare(Op.EQ, chosen, self.value(label))
                self.guarded(chosen, tuple(inner for case in cases for inner in case.body))
            case ir.Return(value) if value:
                result = self.value(value)
                self.returned = result if self.returned == Term() else terms.either(result, self.returned)

    def guarded(self, test: Term, body: ir.Body) -> None:
        outer, self.control = self.control, self.control | test.sources
        with self.memory.conditionally():
            self.body(body)
        self.control = outer

    def loop(self, condition: ir.Expr | None, body: ir.Body) -> None:
        for node in ir.walk(*body, *([condition] if condition else [])):
            if isinstance(node, ir.Write) and isinstance(node.target, ir.Local):
                self.memory.taint((self.local(node.target.name),), LOOP)
        self.guarded(self.test(condition, loop=True) if condition else Term(), body)

    def test(self, condition: ir.Expr, *, negated: bool = False, loop: bool = False) -> Term:
        outer = self.negated, self.in_loop_test
        self.negated, self.in_loop_test = negated, loop
        result = self.value(condition)
        self.negated, self.in_loop_test = outer
        return result

    def value(self, expr: ir.Expr) -> Term:
        term = self.evaluate(expr)
        self.usage.seen |= term.sources
        return term

    def evaluate(self, expr: ir.Expr) -> Term:
        match expr:
            case ir.Number(number) | ir.SizeOf(_, number):
                self.usage.has_infinity |= isinstance(number, float) and math.isinf(number)
                self.usage.has_identity |= abs(number) >= 1e4
                return terms.constant(number)
            case ir.Constant(_, value):
                return self.value(value)
            case ir.ThreadIndex(which, axis):
                return terms.named(thread_name(which, axis))
            case ir.Local() | ir.Global() | ir.Deref() | ir.Index() | ir.Member():
                return self.load(self.place(expr), expr.type)
            case ir.AddressOf(place) | ir.Decay(place):
                return self.place(place)
            case ir.Convert(operand, ir.Bool()):
                tested = self.value(operand)
                if isinstance(operand.type, ir.Pointer):
                    tested = Term(frozenset(cell[0] for cell in tested.cells))
                    self.usage.optional |= tested.sources
                elif len(tested.sources) == 1:
                    self.usage.flags |= tested.sources
                self.usage.compared_at[expr.span.line] |= tested.sources
                return opaque(tested)
            case ir.Convert(operand) | ir.PointerCast(operand):
                is_cast = isinstance(operand.type, ir.Pointer) != isinstance(expr.type, ir.Pointer)
                self.usage.handles_addresses |= is_cast and not isinstance(operand, ir.Number)
                self.usage.rounds |= isinstance(operand.type, ir.Float) and isinstance(expr.type, ir.Int)
                converted = self.value(operand)
                if isinstance(expr.type, ir.Pointer) and isinstance(expr.type.pointee, ir.Float | ir.Half):
                    for cell in converted.cells:
                        self.usage.cast_to[cell[0]].add(expr.type.pointee)
                return converted
            case ir.Unary(ir.UnaryOp.NOT, operand):
                return opaque(self.test(operand, negated=not self.negated, loop=self.in_loop_test))
            case ir.Unary(ir.UnaryOp.NEGATE, operand):
                return terms.apply(operator.neg, self.value(operand))
            case ir.Binary(op, left, right):
                return self.binary(op, self.value(left), self.value(right), left.type, expr)
            case ir.Select(condition, then, otherwise):
                self.test(condition)
                return terms.either(self.value(otherwise), self.value(then))
            case ir.Sequence(first, second):
                self.value(first)
                return self.value(second)
            case ir.Assign(target, value):
                return self.store(self.place(target), self.value(value), expr)
            case ir.Update(op, target, value, computed_in):
                address = self.place(target)
                result = self.binary(op, self.load(address, target.type), self.value(value), computed_in, expr)
                return self.store(address, result, expr)
            case ir.Step(target):
                return self.store(address := self.place(target), self.load(address, target.type), expr)
            case ir.Construct(items, ir.Struct(name)):
                fields = (field.name for field in self.structs[name].fields)
                return self.memory.temporary(dict(zip(fields, map(self.value, items), strict=False)))
            case ir.Call(function, args):
                values = [self.value(arg) for arg in args]
                return self.image_access(expr, values) or self.call(self.functions[function], values)
            case ir.Builtin():
                return self.builtin(expr, [self.value(arg) for arg in expr.args])
        return opaque(*(self.value(child) for child in ir.children(expr) if isinstance(child, ir.Expr)))

    def place(self, expr: ir.Expr) -> Term:
        """The address of a place, or of a copy of a value."""
        match expr:
            case ir.Local(name):
                return Term(cells=((self.local(name),),))
            case ir.Global(name):
                return Term(cells=((self.roots.get(name, name),),))
            case ir.Member(base, name):
                address = self.place(base)
                return replace(address, cells=tuple((*cell, name) for cell in address.cells))
            case ir.Deref(pointer):
                return self.addressed(self.value(pointer), expr)
            case ir.Index(base, index):
                position = self.value(index)
                if isinstance(base.type, ir.Array) and base.type.count:
                    self.indexed_fixed(base.type.count, position)
                start = self.place(base) if isinstance(base.type, ir.Array) else self.value(base)
                return self.addressed(Term(start.sources | position.sources, cells=start.cells), expr)
        return self.value(expr)

    def addressed(self, address: Term, at: ir.Expr) -> Term:
        self.usage.indices |= address.sources
        self.usage.addressed_by[at.span.line] |= address.sources
        return address

    def indexed_fixed(self, length: int, position: Term) -> None:
        for axis in range(3):
            if position.sources == {thread_name("threadIdx", axis)}:
                self.usage.tiles[axis].append(length)
        if position.sources & self.memory.data:
            self.usage.lengths.add(length)

    def load(self, address: Term, type_: ir.Type) -> Term:
        for cell in address.cells:
            self.note_access(cell, type_)
        found = [self.memory.read(cell, type_) for cell in address.cells]
        return found[0] if len(found) == 1 else opaque(*found, Term(frozenset() if found else address.sources))

    def note_access(self, cell: terms.Cell, type_: ir.Type) -> None:
        self.usage.used_as[cell[0]].add(type_)
        self.usage.handles_addresses |= isinstance(type_, ir.Pointer) and cell[0] in self.memory.buffers

    def store(self, address: Term, value: Term, at: ir.Expr) -> Term:
        self.usage.sums_doubles |= isinstance(at.type, ir.Float) and at.type.bits == 64 and LOOP in value.sources
        is_own = bool(address.cells) and all(cell[0].startswith("#") for cell in address.cells)
        self._is_own[id(at)] = is_own and self._is_own.get(id(at), True)
        for cell in address.cells:
            self.memory.write(cell, value, indexed=bool(address.sources))
            if not cell[0].startswith("#"):
                self.usage.written.add(cell[0])
                self.note_access(cell, at.type)
                self.usage.scatters |= frozenset() if isinstance(at, ir.Builtin) else address.sources
        self.usage.controlled_by[at.span.line] |= self.control
        return value

    def image_access(self, call: ir.Call, args: Sequence[Term]) -> Term | None:
        """A read or write of a texture or surface. How the device library does that says nothing of the kernel."""
        name = spelling(call.function)
        objects = [arg for arg in args if arg.cells and arg.cells[0][0] in self.images]
        writes = call.type == ir.VOID and "write" in name
        texel = call.args[0].type if writes else call.type
        if not objects or texel == ir.VOID or not (use := use_in(name, texel)):
            return None
        image, usage = objects[0].cells[0][0], self.usage
        usage.images.setdefault(image, use)
        usage.rounds |= name.startswith("tex")
        if name.startswith("surf"):
            self.addressed(opaque(*args[1 + writes :]), call)
        if writes:
            return self.store(objects[0], args[0], call.args[0])
        usage.used_as[image].add(texel)
        return Term(frozenset({image}))

    def builtin(self, call: ir.Builtin, args: Sequence[Term]) -> Term:
        self.usage.uses_warps |= any(word in call.name for word in _WARP_WORDS)
        self.usage.rounds |= any(word in call.name for word in _ROUNDING_WORDS)
        self.usage.has_barriers |= call.name.startswith("__syncthreads")
        self.usage.has_atomics |= "atomic" in call.name.lower()
        self.usage.prints |= call.name == "printf"
        if call.name in ("assert", "__trap"):
            self.usage.addressed_by[call.span.line] |= opaque(*args).sources | self.control
        if call.name.startswith("atomic") and args:
            self.store(self.addressed(args[0], call), opaque(*args[1:]), call)
            return opaque(self.load(args[0], call.type))
        if call.name == "__laneid":
            return terms.combine(Op.REM, terms.named(thread_name("threadIdx", 0)), terms.constant(32))
        if call.name.startswith("__ld") and args:
            return self.load(self.addressed(args[0], call), call.type)
        self.usage.finds_extremes |= call.name.startswith(("fmax", "fmin")) and LOOP in opaque(*args).sources
        if call.name in ("min", "max", "llmin", "llmax") and len(args) == 2:
            self.note_compared(*args)
            return terms.apply(min if "min" in call.name else max, *args)
        if "mul24" in call.name:
            return self.binary(Op.MUL, args[0], args[1], call.type, call)
        return Term(opaque(*args).sources)

    def binary(self, op: Op, left: Term, right: Term, type_: ir.Type, at: ir.Expr) -> Term:
        usage = self.usage
        if op in ir.COMPARISONS and isinstance(type_, ir.Pointer):
            tested = frozenset(cell[0] for cell in left.cells) if right.constant == 0 else frozenset()
            usage.optional |= tested
            return Term(left.sources | right.sources | tested)
        if op in (Op.REM, Op.AND) and isinstance(modulus := right.constant, int) and 0 < modulus < _MAX_MODULUS:
            usage.moduli |= {name: max(modulus, usage.moduli.get(name, 0)) for name in left.sources}
        if isinstance(type_, ir.Float) and op in (Op.MUL, Op.DIV):
            self.note_factor(left, right.constant, divides=op is Op.DIV)
            self.note_factor(right, left.constant if op is Op.MUL else None)
            usage.float_divisors |= right.sources if op is Op.DIV else set()
        if op in ir.COMPARISONS:
            usage.compared_at[at.span.line] |= left.sources | right.sources
            self.compare(ir.NEGATED[op] if self.negated else op, left, right)
        elif isinstance(type_, ir.Int) and op in (Op.DIV, Op.REM, Op.SHL, Op.SHR):
            (usage.shifts if op in ir.SHIFTS else usage.divisors).update(right.sources)
            usage.addressed_by[at.span.line] |= right.sources
        elif isinstance(type_, ir.Int) and op is Op.MUL:
            if len(left.sources) == len(right.sources) == 1:
                usage.products.append((min(left.sources), min(right.sources)))
            for factor, other in ((left, right), (right, left)):
                varies = {*POSITIONS, LOOP}
                if (other.sources & varies or (other.constant or 0) > 1) and not factor.sources & varies:
                    usage.strides |= factor.sources
                for axis in range(3):
                    if other.sources == {thread_name("blockIdx", axis)} and other.size == 1 and factor.constant:
                        usage.tiles[axis].insert(0, int(factor.constant))
        return terms.combine(op, left, right)

    def note_factor(self, scaled: Term, number: float | None, *, divides: bool = False) -> None:
        if number and 1e-9 < abs(number) < 1e9:
            for name in scaled.sources:
                self.usage.factors[name].add(1 / number if divides else number)

    def note_compared(self, left: Term, right: Term) -> None:
        usage = self.usage
        both = left.sources | right.sources
        usage.finds_extremes |= LOOP in both and not both.isdisjoint(self.memory.data)
        for one, other in ((left, right), (right, left)):
            number = other.constant
            if number != 0:
                usage.compared |= one.sources
            for source in one.sources:
                usage.peers[source] |= other.sources
                if number is not None and not math.isnan(number):
                    usage.constants[source].add(number)

    def compare(self, op: Op, left: Term, right: Term) -> None:
        usage = self.usage
        self.note_compared(left, right)
        if op in (Op.EQ, Op.NE):
            both = left.sources | right.sources
            usage.equated |= both
            usage.flags |= both if len(both) == 1 else set()
            return
        low, high = (left, right) if op in (Op.LT, Op.LE) else (right, left)
        if self.in_loop_test:
            usage.loop_limits |= low.sources | high.sources
            if low.formula and high.formula and low.sources - {LOOP} and not (low.sources | high.sources) & POSITIONS:
                usage.ranges.append(Guard(low, high))
        if low.sources & POSITIONS and low.formula and high.formula and not high.sources & POSITIONS:
            usage.guards.append(Guard(low, high))
        elif high.sources & POSITIONS and not low.sources & POSITIONS:
            usage.lower_limits |= low.sources
