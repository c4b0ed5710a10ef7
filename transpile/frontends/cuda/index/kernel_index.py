"""Accounts for every kernel in a parsed file: each is an instance that can be ported, or a refusal with reasons."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.program import Binding, DataType, DeviceVariable, Kernel, Origin
from transpile.frontends.cuda.clang import Cursor, CursorKind, describe, libclang
from transpile.frontends.cuda.clang.text import Token, tokens_of
from transpile.frontends.cuda.clang.unit import Unit
from transpile.frontends.cuda.index import host_types
from transpile.frontends.cuda.index.declarations import RECORDS, Declaration, Outline, function_name
from transpile.frontends.cuda.index.faults import Faults
from transpile.frontends.cuda.index.features import features_in
from transpile.frontends.cuda.index.instances import Instance, instance_name, template_arguments, tidy
from transpile.frontends.cuda.index.overloads import Overloads
from transpile.frontends.cuda.index.preprocessor import Preprocessed
from transpile.frontends.cuda.index.reachable import DEVICE_WORDS, Graph, head_of, names_in
from transpile.frontends.cuda.index.user_rules import added_rules
from transpile.frontends.source import Refusal

MAX_INSTANCES = 4096
MAX_FIELDS = 65_536
_MAX_REASONS = 3
_VARIABLE_ATTRIBUTES = (CursorKind.CUDADEVICE_ATTR, CursorKind.CUDACONSTANT_ATTR)


@dataclass(eq=False, slots=True)
class Definition:
    """A `__global__` function or template, as it is written."""

    name: str
    span: Span
    declaration: Declaration
    cursor: Cursor | None
    """None where clang made nothing of it."""
    instances: list[Cursor] = field(default_factory=list)

    @property
    def is_template(self) -> bool:
        return self.cursor is not None and self.cursor.kind == CursorKind.FUNCTION_TEMPLATE


class KernelIndex:
    def __init__(self, unit: Unit, preprocessed: Preprocessed | None = None) -> None:
        self.unit = unit
        self.preprocessed = preprocessed or Preprocessed(unit)
        self.outline = Outline(self.preprocessed)
        self.faults = Faults(self.outline)
        self.graph = Graph(self.outline, self.faults.placeholders)
        self._mark_host_types()
        self.definitions = self._definitions()
        self.undefined = self._undefined()
        """Device functions and variables that are declared and never defined, by name."""
        self._own_names = {name for declaration in self.graph.device_side for name in declaration.names}
        self._reached: dict[tuple[Definition, frozenset[str]], list[Declaration]] = {}
        self._narrowed: dict[tuple[Definition, Cursor | None], tuple[list[Declaration], set[Cursor]]] = {}
        self._instance_faults: dict[Cursor, list[Diagnostic]] = defaultdict(list)
        self._failed_helpers: set[Declaration] = set()
        self._types: dict[int, DataType] = {}
        self._variables: dict[Declaration, list[DeviceVariable]] = {}
        self._field_counts: dict[str, int] = {}
        self._features: dict[Declaration, list[Diagnostic]] = {}
        self._overloads = Counter(instance_name(cursor) for d in self.definitions for cursor in d.instances)
        self._place_instance_faults()

    def reach(self, definition: Definition, instance: Cursor | None = None) -> list[Declaration]:
        """What a kernel depends on, itself first."""
        named = names_in(tokens_of(template_arguments(instance))) if instance else ()
        key = definition, frozenset(filter(self.graph.declares, named))
        # Its own name leads to its prototypes, but also to its overloads, which it does not depend on.
        others = {other.declaration for other in self._namesakes[definition.name]} - {definition.declaration}
        roots = [definition.declaration, *self._prototypes(definition)]
        if key not in self._reached:
            self._reached[key] = self.graph.reach(roots, key[1], others)
        if not self.reasons(reached := self._reached[key]) and self._failed_helpers.isdisjoint(reached):
            return reached
        if (definition, instance) not in self._narrowed:
            self._narrowed[definition, instance] = self._chosen_overloads.reach(roots, key[1], others, instance)
        return self._narrowed[definition, instance][0]

    @cached_property
    def _chosen_overloads(self) -> Overloads:
        return Overloads(self.graph)

    def outcomes(self, definition: Definition, names: Mapping[str, str]) -> Iterator[Instance | Refusal]:
        """Each instance of a kernel, or why it has none. `names` gives those that the user spelled differently."""
        if not definition.instances or len(definition.instances) > MAX_INSTANCES:
            reasons = self.reasons(self.reach(definition))
            # A template that lacks only an instance says so, but an error may well be why it has none.
            if not any(reason.code in ("E0110", "E0104") for reason in reasons) and not (
                reasons and not definition.is_template
            ):
                reasons.append(_without_instances(definition))
            yield Refusal(definition.name, definition.span, tuple(reasons))
            return
        # The arguments of one template may suit another of its name, which then has no instance to show it.
        has_namesake = sum(other.is_template and other.name == definition.name for other in self.definitions) > 1
        for cursor in definition.instances:
            name = entry = instance_name(cursor)
            reached = self.reach(definition, cursor)
            reasons = self.reasons(reached) or self._faults_of_instances(definition, cursor)
            if has_namesake or self._overloads[name] > 1 or cursor.spelling in self._stray_prototypes:
                types = ", ".join(type_.spelling for type_ in cursor.type.get_canonical().argument_types())
                entry = f"static_cast<void (*)({types})>({name})"
                name += f"({types})" if self._overloads[name] > 1 else ""
            if not is_nameable(cursor):
                name = re.sub(r"\((lambda|unnamed).*?:(\d+):\d+\)", r"\1 at line \2", name)
                message = (
                    "a template argument of this kernel is a lambda or class that exists only inside a host function"
                )
                reasons.append(Diagnostic("E0114", definition.span, message, "make it a functor at file scope"))
            elif not reasons and (crowded := self._too_many_fields(cursor.get_arguments())):
                reasons += crowded
            elif not reasons and (libclang.is_invalid(cursor) or not cursor.is_definition()):
                reasons.append(_not_understood(definition))
            if reasons:
                yield Refusal(names.get(name, name), definition.span, tuple(reasons))
            else:
                yield Instance(cursor, self._kernel(cursor, names.get(name, name), entry, definition.span, reached))

    def _too_many_fields(self, declared: Iterable[Cursor]) -> list[Diagnostic]:
        """Of classes, or of the types of parameters."""
        crowded = (each for each in declared if describe.field_count(each.type, self._field_counts) > MAX_FIELDS)
        message = f"this type has more than {MAX_FIELDS:,} fields, counting those of its fields"
        return [Diagnostic("E0104", self.unit.span(each), message, "make arrays of like fields") for each in crowded]

    @cached_property
    def _stray_prototypes(self) -> set[str]:
        """The names of kernels that are never defined. One may overload another, whose bare name is then ambiguous."""
        return {
            cursor.spelling
            for cursor in self.outline.functions
            if cursor.get_definition() is None and describe.has_attribute(cursor, CursorKind.CUDAGLOBAL_ATTR)
        }

    def variables(self, declarations: Iterable[Declaration]) -> list[DeviceVariable]:
        """The variables among these that the host can set and read."""
        found: dict[str, DeviceVariable] = {}
        for declaration in declarations:
            if declaration not in self._variables:
                defined = (c for c in declaration.cursors if c.kind == CursorKind.VAR_DECL and c.is_definition())
                self._variables[declaration] = list(map(describe.device_variable, filter(_is_settable, defined)))
            found.update((variable.name, variable) for variable in self._variables[declaration])
        return list(found.values())

    def _kernel(self, cursor: Cursor, name: str, entry: str, span: Span, reached: list[Declaration]) -> Kernel:
        parameters = describe.parameters_of(cursor, self._types)
        bindings = tuple(
            Binding(parameter.name, Origin("buffer" if parameter.type.kind == "pointer" else "value", index), index)
            for index, parameter in enumerate(parameters)
        )
        variables = tuple(variable.name for variable in self.variables(reached))
        return Kernel(name, entry, parameters, bindings, span, describe.max_threads(cursor), variables)

    def reasons(self, reached: list[Declaration]) -> list[Diagnostic]:
        """Unsupported features come first, since they explain the errors that follow from them."""
        features: dict[str, Diagnostic] = {}
        for declaration in reached:
            if declaration not in self._features:
                self._features[declaration] = list(features_in(declaration, self._own_names))
                for cursor in declaration.cursors:
                    self._mark_host_layouts(declaration, host_types.measured(self.unit, cursor))
                    declaration.faults += self._too_many_fields([cursor] if cursor.kind in RECORDS else [])
            for feature in self._features[declaration]:
                features.setdefault(feature.code, feature)
        faults = dict.fromkeys((*self.faults.everywhere, *(fault for d in reached for fault in d.faults)))
        explained = {(each.span.file, each.span.line) for each in features.values()}
        others = [fault for fault in faults if (fault.span.file, fault.span.line) not in explained]
        return [*features.values(), *self.faults.foremost(others)[: 1 if features else _MAX_REASONS]]

    def _mark_host_types(self) -> None:
        for declaration in self.graph.device_side:
            for cursor in declaration.cursors:
                self._mark_host_layouts(declaration, host_types.host_parts(self.unit, cursor, nested=True))

    def _mark_host_layouts(self, declaration: Declaration, uses: Iterable[tuple[Cursor, str]]) -> None:
        for use, name in uses:
            message = f"the size of `std::{name}` depends on the compiler and C++ library that the host is built with"
            hint = "give the kernel a struct that holds only numbers, pointers and arrays"
            holder = self.outline.at(self.unit.position(use.location)) or declaration
            holder.faults.append(Diagnostic("E0130", self.unit.span(use), message, hint))

    def _prototypes(self, definition: Definition) -> list[Declaration]:
        """What must be kept for the definition to compile: an earlier declaration, or the template it specialises."""
        if definition.cursor is None:
            return []
        earlier = [definition.cursor.canonical, definition.cursor.specialized_template]
        places = (self.outline.at(self.unit.position(cursor.location)) for cursor in earlier if cursor is not None)
        return [declaration for declaration in places if declaration]

    def _definitions(self) -> list[Definition]:
        by_place: dict[object, Definition] = {}
        kernels = [
            cursor for cursor in self.outline.functions if describe.has_attribute(cursor, CursorKind.CUDAGLOBAL_ATTR)
        ]
        # Templates first, since an instance is known by sharing its template's place.
        for cursor in sorted(dict.fromkeys(kernels), key=lambda cursor: cursor.kind != CursorKind.FUNCTION_TEMPLATE):
            declaration = self.outline.at(self.unit.position(cursor.location))
            if declaration is None or not (cursor.is_definition() or self._lost_body(cursor, declaration)):
                continue
            place = (declaration, cursor.spelling, cursor.location.int_data)
            if place not in by_place:
                by_place[place] = Definition(
                    describe.qualified_name(cursor), self.unit.span(cursor), declaration, cursor
                )
            if cursor.kind != CursorKind.FUNCTION_TEMPLATE:
                by_place[place].instances.append(cursor)
        definitions = list(by_place.values())
        definitions += self._misread({definition.declaration for definition in definitions})
        order = {file: index for index, file in enumerate(self.preprocessed.files)}
        definitions.sort(
            key=lambda d: (d.declaration.file is self.unit.main, order[d.declaration.file], d.declaration.start)
        )
        self._namesakes: dict[str, list[Definition]] = defaultdict(list)
        for definition in definitions:
            self._namesakes[definition.name].append(definition)
        return definitions

    def _lost_body(self, cursor: Cursor, declaration: Declaration) -> bool:
        """Whether a function that clang has no body for has one in the text, which an error made it drop."""
        return declaration.tokens[-1].text == "}" and (libclang.is_invalid(cursor) or bool(declaration.faults))

    def _misread(self, known: set[Declaration]) -> Iterator[Definition]:
        """Kernels that only the text shows: clang dropped them, or read them as part of something else."""
        names = {name for declaration in known for name in declaration.names}
        for declaration in (*self.outline, *self.faults.placeholders):
            if declaration in known or not declaration.faults:
                continue
            tokens = declaration.tokens
            for index in (index for index, token in enumerate(tokens) if token.text == "__global__"):
                end = next((token.text for token in tokens[index:] if token.text in ("{", ";")), "{")
                name = function_name(tokens[index:]) or tokens[index]
                if end == "{" and not (declaration in self.faults.placeholders and name.text in names):
                    yield Definition(name.text, declaration.file.span(name.start, name.end), declaration, None)
            if name := self._marked_by_unknown_macro(declaration):
                yield Definition(name.text, declaration.file.span(name.start, name.end), declaration, None)

    def _marked_by_unknown_macro(self, declaration: Declaration) -> Token | None:
        """The name of a `void` function that asks for its thread's index, if a macro may make it `__global__`."""
        head, causes = head_of(declaration), self.faults.causes
        unknown = {causes[fault].name for fault in declaration.faults if fault in causes}
        specifiers = [token.text for token in takewhile(lambda token: token.text != "void", head)]
        if len(specifiers) == len(head) or unknown.isdisjoint(specifiers) or declaration.owner:
            return None
        words = self.graph.expanded(declaration.tokens)
        is_kernel = words.isdisjoint(DEVICE_WORDS - {"__shared__"}) and not words.isdisjoint(("threadIdx", "blockIdx"))
        return function_name(head[len(specifiers) :]) if is_kernel and "{" in words else None

    def _undefined(self) -> dict[str, Declaration]:
        declared: dict[str, Declaration] = {}
        defined: set[str] = set()
        for declaration in self.graph.device_side:
            words = self.graph.expanded(head_of(declaration))
            if "__global__" in words or "__shared__" in words or words.isdisjoint(DEVICE_WORDS) or declaration.owner:
                continue
            for cursor in declaration.cursors:
                if (
                    declaration.is_function and not describe.guided_class(cursor)
                ) or cursor.kind == CursorKind.VAR_DECL:
                    is_builtin = self.unit.is_ours(cursor.canonical) or added_rules(self.unit.options, cursor.spelling)
                    if cursor.get_definition() is not None or declaration.faults or is_builtin:
                        defined.add(cursor.spelling)
                    else:
                        declared.setdefault(cursor.spelling, declaration)
        undefined = {name: declaration for name, declaration in declared.items() if name not in defined}
        for name, declaration in undefined.items():
            cursor = next(cursor for cursor in declaration.cursors if cursor.spelling == name)
            hint = "include the file that defines it, or port the folder that holds both"
            if declaration.is_function:
                hint += "; a function can also be given a rule, with `--rules`"
            declaration.faults.append(
                Diagnostic("E0113", self.unit.span(cursor), f"`{name}` is declared here and defined elsewhere", hint)
            )
        return undefined

    def _place_instance_faults(self) -> None:
        """An error in one instance spares the others, if it is known which kernels lead to that one."""
        kernels = {definition.declaration: definition.instances for definition in self.definitions}
        for fault in self.faults.of_instances:
            if is_helper := fault.declaration not in kernels and self._chosen_overloads.fails_alone(fault.declaration):
                self._failed_helpers.add(fault.declaration)
            instances = (self._chosen_overloads.functions if is_helper else kernels).get(fault.declaration, [])
            # Clang leaves out the arguments that have their default values.
            wanted = tidy(fault.instance)
            matches = [
                each
                for each in instances
                if (name := instance_name(each)) == wanted or name.startswith(f"{wanted[:-1]},")
            ]
            for cursor in matches:
                self._instance_faults[cursor].append(fault.diagnostic)
            if not matches:
                fault.declaration.faults.append(fault.diagnostic)

    def _faults_of_instances(self, definition: Definition, instance: Cursor) -> list[Diagnostic]:
        """Those of a kernel's instance, and of the instances that it calls."""
        _, running = self._narrowed.get((definition, instance), ((), {instance}))
        faults = [each for cursor, found in self._instance_faults.items() if cursor in running for each in found]
        return self.faults.foremost(list(dict.fromkeys(faults)))[:_MAX_REASONS]


def _is_settable(variable: Cursor) -> bool:
    in_device_memory = describe.has_attribute(variable, *_VARIABLE_ATTRIBUTES)
    is_shared = describe.has_attribute(variable, CursorKind.CUDASHARED_ATTR)
    return in_device_memory and not is_shared and not variable.type.get_canonical().is_const_qualified()


def is_nameable(instance: Cursor) -> bool:
    """Whether code outside every host function can name this instance of a kernel."""
    return not re.search(r"\((lambda|unnamed)", instance_name(instance)) and not _has_local_argument(instance)


def _has_local_argument(instance: Cursor) -> bool:
    for index in range(max(instance.get_num_template_arguments(), 0)):
        if instance.get_template_argument_kind(index).name == "TYPE":
            declaration = instance.get_template_argument_type(index).get_declaration()
            scope = declaration.semantic_parent if declaration.kind.is_declaration() else None
            if scope is not None and scope.kind in (CursorKind.FUNCTION_DECL, CursorKind.CXX_METHOD):
                return True
    return False


def _not_understood(definition: Definition) -> Diagnostic:
    hint = "give the `-D` and `-I` of its build, so that the declarations which it uses are found"
    return Diagnostic("E0110", definition.span, f"clang could not understand `{definition.name}`", hint)


def _without_instances(definition: Definition) -> Diagnostic:
    if not definition.is_template or definition.cursor is None:
        return _not_understood(definition)
    if definition.instances:
        message = f"`{definition.name}` has more than {MAX_INSTANCES} instances"
        return Diagnostic("E0104", definition.span, message, "make some template parameters ordinary arguments")
    kinds = (CursorKind.TEMPLATE_TYPE_PARAMETER, CursorKind.TEMPLATE_NON_TYPE_PARAMETER)
    parameters = [child for child in definition.cursor.get_children() if child.kind in kinds]
    example = ", ".join(_example_argument(parameter) for parameter in parameters)
    names = ", ".join(parameter.spelling for parameter in parameters)
    message = f"nothing says which instances of `{definition.name}<{names}>` are wanted"
    return Diagnostic(
        "E0112", definition.span, message, f"name one, as in --instantiate '{definition.name}<{example}>'"
    )


def _example_argument(parameter: Cursor) -> str:
    if parameter.kind == CursorKind.TEMPLATE_TYPE_PARAMETER:
        return "float"
    described = describe.data_type(parameter.type)
    return "true" if described.kind == "bool" else parameter.spelling if described.enumerators else "128"
