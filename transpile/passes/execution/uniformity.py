"""Which values can differ between the threads of a block.

The analysis errs towards "varies". It takes the kernel to be free of races on memory that is not volatile, so a
load from one address gives every thread the same value.
"""

from transpile import ir
from transpile.ir.places import root_of
from transpile.passes.execution import operations
from transpile.passes.execution.effects import address_parts, assignments, is_volatile, variables_of

Varying = set[str]
"""The private variables that may hold different values in different threads."""


class Uniformity:
    """The analysis of a module, which remembers what it has learnt about each function."""

    def __init__(self, module: ir.Module) -> None:
        self.module = module
        self.functions = module.functions_by_name()
        self._facts: dict[str, Facts] = {}
        self._results: dict[tuple[str, frozenset[str]], bool] = {}

    def facts(self, name: str) -> "Facts":
        if name not in self._facts:
            self._facts[name] = Facts(self, self.functions[name])
        return self._facts[name]

    def result_varies(self, name: str, params: frozenset[str]) -> bool:
        """Whether a function's result can vary, when the named parameters do."""
        if (name, params) not in self._results:
            facts, body = self.facts(name), ir.Block(self.functions[name].body)
            varying = set(params)
            jumps_vary = facts.absorb(body, varying)
            results = (node.value for node in ir.walk(body) if isinstance(node, ir.Return) and node.value)
            self._results[name, params] = jumps_vary or any(facts.varies(value, varying) for value in results)
        return self._results[name, params]


class Facts:
    """The analysis of one function."""

    def __init__(self, analysis: Uniformity, function: ir.Function) -> None:
        self.analysis = analysis
        self.variables = variables_of(analysis.module, function)
        self.assigned: set[str | None] = set()
        self.escaped: set[str | None] = set()
        """Private variables that a pointer can change."""
        for node in ir.find(ir.Write | ir.AddressOf | ir.Decay, function):
            if isinstance(node, ir.Write):
                self.assigned.add(self.private(node.target))
            elif isinstance(node, ir.AddressOf | ir.Decay) and not (
                isinstance(node.type, ir.Pointer) and node.type.const
            ):
                self.escaped.add(self.private(node.place if isinstance(node, ir.AddressOf) else node.array))

    def private(self, place: ir.Expr) -> str | None:
        """The private variable that a place is a part of."""
        whole = root_of(place)
        if not isinstance(whole, ir.Local):
            return None
        variable = self.variables.get((ir.Local, whole.name))  # Predication's own variables are not listed.
        return whole.name if variable is None or variable.space is ir.Space.PRIVATE else None

    def varying_params(self, call: ir.Call, varying: Varying) -> frozenset[str]:
        params = self.analysis.functions[call.function].params
        return frozenset(p.name for p, arg in zip(params, call.args, strict=True) if self.varies(arg, varying))

    def varies(self, expr: ir.Node, varying: Varying) -> bool:
        if type(expr) is ir.Number or type(expr) is ir.Constant:
            return False
        match expr:
            case ir.ThreadIndex(which):
                return which == "threadIdx"
            case ir.Local(name) if self.private(expr):
                return name in varying or name in self.escaped
            case ir.AddressOf(place) | ir.Decay(place):
                # Loads through a pointer that does not vary are taken not to, so it stands for what it points to.
                if (root := self.private(place)) and (root in self.assigned or self.varies(root_of(place), varying)):
                    return True
                return any(self.varies(part, varying) for part in address_parts(place))
            case ir.Assign(_, value):
                return self.varies(value, varying)
            case ir.Call(name):
                return self.analysis.result_varies(name, self.varying_params(expr, varying))
            case ir.Builtin(name) if name in operations.BARRIERS:
                return False
            case ir.Builtin(name) if not (is_arithmetic(expr) or name == "__ldg"):
                return True
        return is_volatile(expr, self.variables) or any(self.varies(child, varying) for child in ir.children(expr))

    def absorb(self, node: ir.Node, varying: Varying, *, guarded: bool = False) -> bool:
        """Add the variables that a node can make vary, and say whether a jump in it can be taken by only some threads.

        `guarded` means that only some threads run the node at all.
        """
        writes: list[tuple[str, tuple[ir.Node, ...]]] = []
        jump_conditions: list[ir.Expr] = []
        for inner, controls in assignments(node):
            if isinstance(inner, ir.Declare):
                writes += [(inner.variable.name, (inner.init,))] if inner.init else []
            elif not isinstance(inner, ir.Write):
                jump_conditions += controls
            elif name := self.private(inner.target):
                writes.append((name, (inner, *address_parts(inner.target), *controls)))
        while True:
            known = len(varying)
            jumps_vary = any(self.varies(condition, varying) for condition in jump_conditions)
            for name, inputs in writes:
                if name not in varying and (guarded or jumps_vary or any(self.varies(i, varying) for i in inputs)):
                    varying.add(name)
            if len(varying) == known:
                return jumps_vary

    def is_harmless(self, expr: ir.Node) -> bool:
        """Whether a thread that the original would not have run it in can evaluate an expression, to no effect."""
        match expr:
            case ir.AddressOf(place) | ir.Decay(place):
                return all(map(self.is_harmless, address_parts(place)))
            case ir.Assign() | ir.Update() | ir.Step() | ir.Deref() | ir.Index() | ir.Native():
                return False
            case ir.Local() | ir.Global():
                variable = self.variables.get((type(expr), expr.name))
                return variable is None or variable.space in (ir.Space.PRIVATE, ir.Space.CONSTANT)
            case ir.Binary(ir.Op.DIV | ir.Op.REM, _, divisor, ir.Int()) if not is_positive(divisor):
                return False
            case ir.Builtin() if not is_arithmetic(expr):
                return False
            case ir.Call(name):
                body = [s for s in self.analysis.functions[name].body if not isinstance(s, ir.Comment)]
                if len(body) != 1 or not isinstance(body[0], ir.Return):
                    return False
                if not self.analysis.facts(name).is_harmless(body[0]):
                    return False
        return all(map(self.is_harmless, ir.children(expr)))


def is_arithmetic(call: ir.Builtin) -> bool:
    """Whether a built-in computes its result from its arguments and does nothing else."""
    if call.name in operations.ALL or call.name == "malloc" or call.type == ir.VOID or not call.args:
        return False
    return not any(isinstance(arg.type, ir.Pointer) for arg in call.args)


def small_value(expr: ir.Expr) -> int | None:
    """The value of a literal or named integer that every integer type holds."""
    match expr:
        case ir.Number(int(value), ir.Int()) if 0 <= value < 128:
            return value
        case ir.Constant(_, inner) | ir.Convert(inner, ir.Int()):
            return small_value(inner)
    return None


def is_positive(expr: ir.Expr) -> bool:
    match expr:
        case ir.Number(value):
            return value > 0
        case ir.ThreadIndex(which):
            return which in ("blockDim", "gridDim")
        case ir.Constant(_, inner):
            return is_positive(inner)
        case ir.Convert(inner, ir.Int(32 | 64)) if isinstance(inner.type, ir.Int) and inner.type.bits <= 32:
            return is_positive(inner)
    return False
