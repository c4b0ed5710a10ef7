"""A CUDA file that has been read."""

from pathlib import Path

from clang.cindex import CursorKind

from transpile.frontends.cuda import describe
from transpile.frontends.cuda.instances import Instance, instance_name
from transpile.frontends.cuda.unit import Unit
from transpile.frontends.source import Lowered, Source
from transpile.options import Options
from transpile.program import Binding, Kernel, LaunchSite, Origin, Program


class CudaSource(Source):
    def __init__(self, path: Path, options: Options, text: bytes) -> None:
        self.path, self.options = path, options
        self.unit = unit = Unit(path, options, text)
        instances = []
        pending = list(unit.declarations)
        for cursor in pending:
            if cursor.kind in (CursorKind.NAMESPACE, CursorKind.LINKAGE_SPEC):
                pending += cursor.get_children()
            elif (
                cursor.kind == CursorKind.FUNCTION_DECL
                and cursor.is_definition()
                and describe.has_attribute(cursor, CursorKind.CUDAGLOBAL_ATTR)
            ):
                name, parameters = instance_name(cursor), describe.parameters_of(cursor)
                bindings = tuple(
                    Binding(p.name, Origin("buffer" if p.type.kind == "pointer" else "value", index), index)
                    for index, p in enumerate(parameters)
                )
                kernel = Kernel(name, name, parameters, bindings, unit.span(cursor), describe.max_threads(unit, cursor))
                instances.append(Instance(cursor, kernel))
        self.instances = tuple(instances)
        self.kernels = tuple(instance.kernel for instance in instances)
        self.refusals = ()
        self.diagnostics = ()
        self.dependencies = tuple(Path(file.name) for file in unit.files)

    def lower(self) -> Lowered:
        from transpile.frontends.cuda.lowering import lower

        return lower(self.unit, self.instances)

    def original(self) -> Program:
        raise NotImplementedError

    def launch_sites(self) -> tuple[LaunchSite, ...]:
        return ()
