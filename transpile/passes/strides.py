"""What a compiler can tell of how an integer steps from one thread to the next."""

from enum import IntEnum

from transpile import ir
from transpile.ir import build
from transpile.ir.places import pointer_to, root_of


class Stride(IntEnum):
    NONE = 0
    """It is the same in all threads, or comes from memory that they share."""
    ONE = 1
    """It is a thread's index, plus something of the first kind."""
    OTHER = 2


class Strides:
    def __init__(self, function: ir.Function) -> None:
        self._of = {param.name: Stride.NONE if function.entry else Stride.OTHER for param in function.params}
        changes = ir.find(ir.Declare | ir.Write | ir.AddressOf | ir.Decay, function)
        while True:
            before = dict(self._of)
            for node in changes:
                self._note(node)
            if self._of == before:
                break

    def _note(self, node: ir.Declare | ir.Write | ir.AddressOf | ir.Decay) -> None:
        if isinstance(node, ir.Declare):
            place: ir.Expr = build.local(node.variable)
            stride = self.of(node.init) if node.init else Stride.NONE
        elif isinstance(node, ir.AddressOf | ir.Decay):
            place, stride = node.place if isinstance(node, ir.AddressOf) else node.array, Stride.OTHER
        else:
            place, stride = node.target, self.of(node)
        if isinstance(root := root_of(place), ir.Local):
            self._of[root.name] = max(self._of.get(root.name, Stride.NONE), stride)

    def of(self, value: ir.Node) -> Stride:
        match value:
            case ir.ThreadIndex(which):
                return Stride.ONE if which == "threadIdx" else Stride.NONE
            case ir.Local(name):
                return self._of.get(name, Stride.NONE)
            case ir.Index() | ir.Deref() if (pointer := pointer_to(value)) and isinstance(pointer.type, ir.Pointer):
                return Stride.OTHER if pointer.type.space is ir.Space.PRIVATE else Stride.NONE
            case ir.Call():
                return Stride.OTHER
            case ir.Assign(_, stored):
                return self.of(stored)
        first, *others = [*map(self.of, ir.children(value))] or [Stride.NONE]
        op = value.op if isinstance(value, ir.Binary | ir.Update) else None
        if op is ir.Op.ADD or not (first or any(others)) or isinstance(value, ir.Convert | ir.Step):
            return Stride(min(first + sum(others), Stride.OTHER))
        return first if op is ir.Op.SUB and not any(others) else Stride.OTHER
