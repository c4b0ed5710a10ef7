"""Parses a file, and parses it again for as long as that brings in something that its kernels lack."""

import codecs
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from transpile.core.diagnostics import Diagnostic, Span, did_you_mean, refuse, reject
from transpile.core.paths import same_file
from transpile.frontends.cuda import ptx, texture_references
from transpile.frontends.cuda.clang import expansion, headers
from transpile.frontends.cuda.clang.text import SourceFile
from transpile.frontends.cuda.clang.unit import Input, Unit, macro_definitions
from transpile.frontends.cuda.index import probes
from transpile.frontends.cuda.index.instances import instance_name, tidy
from transpile.frontends.cuda.index.kernel_index import Definition, KernelIndex
from transpile.frontends.cuda.index.preprocessor import Preprocessed
from transpile.frontends.source import Refusal

if TYPE_CHECKING:  # Each means of recovery is imported only for a file that may need it.
    from transpile.frontends.cuda.recovery.lost_instances import Recovery
    from transpile.frontends.cuda.recovery.project_search import Project

MAX_FILE_BYTES = 32 << 20
_MAX_INCLUDERS = 4
_PLAIN_SETTING = re.compile(r"\w+(=-?[\w.]+)?")
"""One whose value does not depend on the build's own variables or quoting."""


@dataclass(eq=False, slots=True)
class Reading:
    kernel_index: KernelIndex
    file: SourceFile
    """The file that was asked for. It is the unit's main file unless it had to be read through one that includes it."""
    definitions: list[Definition]
    """The kernels that belong to it."""
    names: dict[str, str] = field(default_factory=dict)
    """The user's own spelling of each instance that they asked for."""
    refusals: list[Refusal] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    instance_files: list[Path] = field(default_factory=list)
    """The files that exist to make instances of its templates. Those instances are theirs, and are left out here."""


def read_input(input_: Input, *, on_disk: bool, every_instance: bool = False) -> Reading:
    _check_is_text(input_.path, input_.text)
    if macro := expansion.oversized_macro(file := SourceFile(str(input_.path), input_.text)):
        message = f"`{macro.text}` expands to more than {expansion.MAX_MACRO_TOKENS:,} tokens"
        refuse("E0104", file.span(macro.start, macro.end), message, "write a loop or a function in its place")
    project = None
    if input_.options.root:
        from transpile.frontends.cuda.recovery.project_search import project_at

        project = project_at(input_.options.root)
    reading = _read(input_, project)
    if not (project and on_disk and (reading.definitions or b"__global__" in reading.file.data)):
        return reading
    templates = [definition for definition in reading.definitions if definition.is_template]
    if not (is_unsure := _may_need_includer(reading)) and not templates:
        return reading
    includers = project.includers_of(input_.path)
    if templates and not (every_instance or input_.options.kernels or input_.options.instantiate):
        makers = [each for each in includers if project.only_instantiates(each)]
        needs_settings = is_unsure and any(each.instances or not each.is_template for each in reading.definitions)
        if len(makers) > 1 and not needs_settings:
            return replace(reading, instance_files=makers)
    found = replace(input_, folders=reading.kernel_index.unit.input.folders)
    if through := _through_includers(found, includers[:_MAX_INCLUDERS], project):
        through.diagnostics[:0] = (note for note in reading.diagnostics if note.code == "N0140")
    return through or reading


def _check_is_text(path: Path, text: bytes) -> None:
    if len(text) > MAX_FILE_BYTES:
        reject(
            "E0103",
            Span(str(path)),
            f"this file is larger than {MAX_FILE_BYTES >> 20} MiB",
            "move its data to a buffer",
        )
    sample = text[:4096]
    if (
        text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        or sample.count(0) * 3 > len(sample) > sample.count(0) * 3 // 2
    ):
        reject(
            "E0101", Span(str(path)), "this file is saved as UTF-16, which compilers do not read", "save it as UTF-8"
        )
    if (offset := text.find(0)) >= 0:
        span = Span(str(path), text.count(b"\n", 0, offset) + 1)
        reject("E0102", span, "this is not a text file: it holds a zero byte", "name a CUDA source file")


def _read(input_: Input, project: "Project | None", wanted: Path | None = None, extra: Sequence[str] = ()) -> Reading:
    """`wanted` is the included file whose kernels count, and `extra` instances that other files launch."""
    notes: list[Diagnostic] = []
    kernel_index, own_files = _without_ptx(input_, project, notes)
    requests = dict(_requests(kernel_index, notes))
    names, likely, recovery = [*requests, *extra], [], None
    if any(definition.is_template for definition in kernel_index.definitions):
        from transpile.frontends.cuda.recovery import lost_instances

        recovery = lost_instances.recover(kernel_index)
        names += recovery.found
        names += lost_instances.default_instances(kernel_index, [*names, *recovery.lost])
        likely = lost_instances.likely_instances(kernel_index, [*names, *recovery.lost])
    first_line = kernel_index.unit.input.appendix.count("\n")
    kernel_index = _with_instances(kernel_index, names, likely)
    files = kernel_index.preprocessed.files
    file = next((file for file in files if wanted and same_file(file.name, wanted)), kernel_index.unit.main)
    own_files = own_files if wanted is None else {file.name} - {kernel_index.unit.main.name}
    definitions = [
        definition for definition in kernel_index.definitions if definition.declaration.file.name in own_files
    ]
    reading = Reading(kernel_index, file, definitions, diagnostics=notes)
    _settle_requests(reading, list(requests.values()), first_line)
    if recovery:
        _settle_losses(reading, recovery, requests)
    return reading


def _without_ptx(input_: Input, project: "Project | None", notes: list[Diagnostic]) -> tuple[KernelIndex, set[str]]:
    """`_repaired`, with inline PTX rewritten.

    That comes last, as it must see the final text. Most files need no edit, so a quick parse first tries it at once.
    """
    if ptx.is_likely(input_):
        tried: list[Diagnostic] = []
        if early := ptx.rewritten_from_tokens(_preprocessed(replace(input_, heads_only=True), project, tried)):
            kernel_index, own_files = _repaired(early := replace(early, heads_only=False), project, tried)
            final = kernel_index.unit.input
            if replace(final, implied=early.implied, hidden=early.hidden) == early:
                notes += tried
                return kernel_index, own_files
    kernel_index, own_files = _repaired(input_, project, notes)
    rewritten = ptx.rewritten(kernel_index)
    return _with_headers(rewritten, project, notes) if rewritten else kernel_index, own_files


def _repaired(input_: Input, project: "Project | None", notes: list[Diagnostic]) -> tuple[KernelIndex, set[str]]:
    """Also gives the names of the files that it includes itself, and that were not linked to it."""
    kernel_index = _with_headers(input_, project, notes)
    if kernel_index.faults.errors:
        from transpile.frontends.cuda.recovery import nvcc_compatibility

        if respelled := nvcc_compatibility.respelled(kernel_index.unit):
            kernel_index = _with_headers(respelled, project, notes)
    if with_references := texture_references.rewritten(kernel_index):
        kernel_index = _with_headers(with_references, project, notes)
    if implied := _implied_headers(kernel_index):
        implied = (*kernel_index.unit.input.implied, *implied)
        kernel_index = _with_headers(replace(kernel_index.unit.input, implied=implied), project, notes)
    if kernel_index.faults.redefined:
        kernel_index = _with_headers(
            replace(kernel_index.unit.input, hidden=tuple(sorted(kernel_index.faults.redefined))), project, notes
        )
    if project and (settings := _missing_settings(kernel_index, project)):
        notes += (_setting_note(setting, span) for setting, span in settings.items())
        options = replace(input_.options, defines=(*input_.options.defines, *settings))
        kernel_index = _with_headers(replace(kernel_index.unit.input, options=options), project, notes)
    own_files = {file.name for file in kernel_index.preprocessed.files}
    if project:
        kernel_index = _linked(kernel_index, project, notes)
    return kernel_index, own_files


def _with_instances(index: KernelIndex, names: list[str], likely: list[str]) -> KernelIndex:
    """Of the `likely` ones, only those that compile."""
    if not names and not likely:
        return index
    appendix = index.unit.input.appendix + probes.instantiations([*names, *likely])
    made = KernelIndex(Unit(replace(index.unit.input, appendix=appendix)))
    outcomes = (each for definition in made.definitions if likely for each in made.outcomes(definition, {}))
    sound = {each.kernel.name for each in outcomes if not isinstance(each, Refusal)}
    return (
        made if sound.issuperset(likely) else _with_instances(index, names, [each for each in likely if each in sound])
    )


def _linked(kernel_index: KernelIndex, project: "Project", notes: list[Diagnostic]) -> KernelIndex:
    from transpile.frontends.cuda.recovery import linking

    while linked := linking.with_definitions(kernel_index, project, notes):
        kernel_index = _with_headers(linked, project, notes)
        if apart := linking.with_statics_apart(kernel_index):
            kernel_index = _with_headers(apart, project, notes)
    return kernel_index


def _settle_losses(reading: Reading, recovery: "Recovery", requests: Collection[str]) -> None:
    """Where the user names a kernel's instances, those are the ones that are wanted."""
    named = {request.partition("<")[0] for request in requests}
    guessed = recovery.guessed.difference(reading.names)
    index = reading.kernel_index
    for definition in (each for each in reading.definitions if recovery.lost and each.is_template):
        # An error that stops an instance, or all of them, says more than that the instance is a guess.
        reasons = {each: index.reasons(index.reach(definition, each)) for each in (None, *definition.instances)}
        told = {(reason.span.file, reason.span.line) for each in reasons.values() for reason in each}
        definition.instances = [
            each for each in definition.instances if reasons[each] or instance_name(each) not in guessed
        ]
        if definition.name not in named and not reasons[None]:
            reading.refusals += (
                Refusal(name, definition.span, (reason,))
                for name, reason in recovery.lost.items()
                if name.partition("<")[0] == definition.name and (reason.span.file, reason.span.line) not in told
            )


def _with_headers(input_: Input, project: "Project | None", notes: list[Diagnostic]) -> KernelIndex:
    preprocessed = _preprocessed(input_, project, notes)
    return KernelIndex(preprocessed.unit, preprocessed)


def _preprocessed(input_: Input, project: "Project | None", notes: list[Diagnostic]) -> Preprocessed:
    """Each header that is found may ask for more."""
    while True:
        preprocessed = Preprocessed(Unit(input_))
        folders = list(input_.folders)
        for name, span in preprocessed.missing_project_headers if project else ():
            if project and (found := project.find_header(name, Path(span.file))):
                folder = found.parents[len(PurePosixPath(name).parts) - 1]
                if folder not in folders:
                    folders.append(folder)
                    notes.append(
                        Diagnostic("N0140", span, f"`{name}` is taken to be {found}", "choose another with `-I`")
                    )
        if len(folders) == len(input_.folders):
            return preprocessed
        input_ = replace(input_, folders=tuple(folders))


def _blocking_errors(kernel_index: KernelIndex) -> list[Diagnostic]:
    reached = kernel_index.graph.reach(definition.declaration for definition in kernel_index.definitions)
    return [*kernel_index.faults.everywhere, *(fault for declaration in reached for fault in declaration.faults)]


def _implied_headers(kernel_index: KernelIndex) -> tuple[str, ...]:
    preprocessed, causes = kernel_index.preprocessed, kernel_index.faults.causes
    included = [*(header.name for header in preprocessed.missing.values()), *preprocessed.included_ours.values()]
    names = [name for name in preprocessed.undefined if name.isupper()]
    if headers.implied([error.name for error in causes.values()], included):
        names += (causes[error].name for error in _blocking_errors(kernel_index) if error in causes)
        # Host code that lacks a part of the C++ library may hide a launch of a template.
        if any(definition.is_template for definition in kernel_index.definitions):
            names += (error.name for error in causes.values() if error.name.startswith("std"))
    return headers.implied(names, included)


def _missing_settings(kernel_index: KernelIndex, project: "Project") -> dict[str, Span]:
    """Each `-D` of the project's own build without which the file does not compile, and where that first shows."""
    faults, definitions = kernel_index.faults, kernel_index.definitions
    if not faults.switches and not faults.lacking:
        return {}
    # An error in host code matters only if it may hide a launch.
    hiding = [] if all(definition.instances for definition in definitions) else faults.errors
    settings = partial(project.settings, user=kernel_index.unit.path)
    given = {name for name, _ in macro_definitions(kernel_index.unit.input)}
    found: dict[str, Span] = {}
    for fault in (*_blocking_errors(kernel_index), *hiding):
        macros = faults.lacking.get(fault, set())
        if fault in faults.switches:
            macro, switch = faults.switches[fault]
            macros = {macro, switch}
        choices = [setting for macro in macros - given for setting in settings(macro)]
        if len(choices) == 1 and _PLAIN_SETTING.fullmatch(choices[0]):
            found.setdefault(choices[0], fault.span)
    return found


def _requests(kernel_index: KernelIndex, notes: list[Diagnostic]) -> Iterator[tuple[str, str]]:
    """Each `--instantiate` that concerns this file, as C++ and as the user wrote it."""
    kernels = {definition.name: definition for definition in kernel_index.definitions}
    for request in kernel_index.unit.options.instantiate:
        head, bracket, rest = tidy(request).partition("<")
        if "(" in head:
            continue  # a Python kernel's signature
        probes.check_request(request)
        matches = [head] if head in kernels else [name for name in kernels if name.endswith(f"::{head}")]
        if len(matches) == 1 and (bracket or kernels[matches[0]].is_template):
            yield matches[0] + request[request.find("<") :] if bracket else f"{matches[0]}<>", head + bracket + rest
        elif len(matches) != 1 and kernel_index.unit.options.root is None:
            message = f"no kernel in this file matches --instantiate '{request}'"
            notes.append(
                Diagnostic("W0115", Span(kernel_index.unit.main.name), message, did_you_mean(head, list(kernels)))
            )


def _settle_requests(reading: Reading, requests: list[str], first_line: int) -> None:
    kernel_index = reading.kernel_index
    probed = probes.probed_instances(kernel_index.unit) if requests else {}
    errors = dict(reversed(kernel_index.faults.in_appendix))
    for index, request in enumerate(requests):
        if first_line + index not in errors and index in probed:
            reading.names.setdefault(instance_name(probed[index]), request)
            continue
        head = request.partition("<")[0]
        for definition in reading.definitions:
            if f"::{definition.name}".endswith(f"::{head}") and not definition.declaration.faults:
                message = (
                    f"`{request}` is not an instance of this kernel: {errors.get(first_line + index, 'it is unknown')}"
                )
                error = Diagnostic("E0115", definition.span, message, "give one argument for each template parameter")
                reading.refusals.append(Refusal(request, definition.span, (error,)))
                break


def _may_need_includer(reading: Reading) -> bool:
    """Whether the file might mean something else where another includes it."""
    kernel_index = reading.kernel_index
    has_open_question = any(conditional.undefined for conditional in kernel_index.preprocessed.conditionals)
    return has_open_question or any(kernel_index.reasons(kernel_index.reach(d)) for d in reading.definitions)


def _through_includers(input_: Input, includers: list[Path], project: "Project") -> Reading | None:
    """The file as the first includer that reaches its kernels sees it, with the instances that the others launch."""
    readings = []
    for includer in includers:
        reading = _read(replace(input_, path=includer, text=includer.read_bytes()), project, input_.path)
        readings += [reading] if reading.definitions else _with_build_settings(reading, input_.path, project)
        if readings and not any(definition.is_template for definition in readings[0].definitions):
            break
    if not readings:
        return None
    best, *others = readings
    known = set(_instance_names(best))
    if extra := list(dict.fromkeys(name for other in others for name in _instance_names(other) if name not in known)):
        best = _read(replace(best.kernel_index.unit.input, appendix=""), project, input_.path, extra)
    message = f"read as it is when {best.kernel_index.unit.path} includes it"
    best.diagnostics.append(Diagnostic("N0141", Span(str(input_.path)), message))
    return best


def _with_build_settings(reading: Reading, wanted: Path, project: "Project") -> list[Reading]:
    """The includer as its build reads it, if only a `-D` of that makes it include the file."""
    index = reading.kernel_index
    choices = (project.settings(macro, index.unit.path) for macro in sorted(index.preprocessed.undefined))
    for (setting,) in [each for each in choices if len(each) == 1][:_MAX_INCLUDERS]:
        options = replace(index.unit.options, defines=(*index.unit.options.defines, setting))
        input_ = Input(index.unit.path, options, index.unit.path.read_bytes(), index.unit.input.dialect)
        if _PLAIN_SETTING.fullmatch(setting) and (again := _read(input_, project, wanted)).definitions:
            again.diagnostics.append(_setting_note(setting, Span(str(wanted))))
            return [again]
    return []


def _setting_note(setting: str, span: Span) -> Diagnostic:
    message = f"read with -D{setting}, which this needs and the project's build files give"
    return Diagnostic("N0143", span, message, "give another `-D` yourself")


def _instance_names(reading: Reading) -> list[str]:
    return [
        instance_name(cursor)
        for definition in reading.definitions
        if definition.is_template
        for cursor in definition.instances
    ]
