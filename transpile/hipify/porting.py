"""Ports one CUDA file: gathers the edits, judges the kernels, and puts the text together."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from transpile.core import device_library
from transpile.core.diagnostics import Diagnostic, Error, Refused, Span
from transpile.core.program import Kernel, Program
from transpile.core.splicing import Edit, merged
from transpile.frontends.cuda import CudaSource, read
from transpile.frontends.cuda.syntax import Declaration, Definition, SourceFile, head_of, instance_name, is_nameable
from transpile.frontends.port import Port, SupportHeader
from transpile.frontends.source import Refusal
from transpile.hipify import builtins
from transpile.hipify.atomics import plain_atomics
from transpile.hipify.bindings import keep_bindings
from transpile.hipify.call_sites import keep_call_results
from transpile.hipify.case_ranges import refuse_case_ranges
from transpile.hipify.conditionals import keep_branches
from transpile.hipify.constants import keep_constants
from transpile.hipify.conversions import saturate_conversions
from transpile.hipify.edits import Changes, apply
from transpile.hipify.facts import Facts, ParsedFacts
from transpile.hipify.gaps import set_aside
from transpile.hipify.handovers import RacingStores, fence_stores
from transpile.hipify.host_builtins import host_support
from transpile.hipify.includes import Includes, Place, includes_of, port_toolkit_include
from transpile.hipify.indices import keep_indices
from transpile.hipify.library_uses import Uses, library_uses
from transpile.hipify.overloads import keep_overloads
from transpile.hipify.pasting import pasted_names
from transpile.hipify.preamble import RUNTIME, add_preamble, heading
from transpile.hipify.programs import LENIENCIES, build_options, hip_text, make_program
from transpile.hipify.pytorch import keep_pytorch_warps, uses_pytorch
from transpile.hipify.returns import may_lack_a_return
from transpile.hipify.roundings import keep_roundings
from transpile.hipify.shifts import ShiftCounts, guard_shifts
from transpile.hipify.specifiers import put_alignas_first
from transpile.hipify.spelling import respell
from transpile.hipify.standards import needs_cpp20
from transpile.hipify.support import GUARDED, support_for
from transpile.hipify.support_header import as_block, header_for
from transpile.hipify.traits import keep_traits
from transpile.hipify.unread import bar_unread_branches, report_open_templates, report_unread_lambdas
from transpile.options import Options

# Why a kernel that is sound cannot be launched by us: it has no instance that we can name, or calls a function
# of another file. Its text is ported all the same.
_DEFINED_ELSEWHERE = "E0113"
_KEPT = {"E0112", "E0114", "E0131", _DEFINED_ELSEWHERE}
_SOURCES = (".cu", ".cpp", ".cc", ".cxx", ".c")
_INTERNAL = ("static", "inline", "__inline__", "__forceinline__", "template")
_MATH = {"math_header"}
_SETTINGS = {"narrowing", "register", "COMPAT_CUDA_ARCH"}
"""The words for support that stays in a port's own file, as it would change the meaning of another's."""


class _Analyses(NamedTuple):
    """What only the IR can tell of a source."""

    shift_counts: ShiftCounts
    racing_stores: RacingStores


def port(
    source: CudaSource,
    place: Place | None = None,
    shift_counts: ShiftCounts = lambda _: {},
    undefined: Collection[str] = tuple(LENIENCIES),
    *,
    is_included: bool = False,
    racing_stores: RacingStores = lambda _: (),
) -> Port:
    """With `place`, includes point to the ports of headers. Headers that need edits and have no port are inlined.

    `undefined` are the `LENIENCIES` that the kernels may need.
    """
    analyses = _Analyses(shift_counts, racing_stores)
    edited = _Edited(source, place, analyses)
    changes, includes, verdicts = edited.changes, edited.includes, edited.verdicts
    held = {source.file, *includes.choose_inlined(changes, set(_edited_for_this_use(edited, place, analyses)))}
    words = host_support(edited.facts, source.file).union(*(changes[file].words for file in includes.reached()))
    words -= plain_atomics(edited.facts) if edited.is_read_whole else set()
    if place and (is_included or source.path.suffix not in _SOURCES or includes.has_ported_headers()):
        words.add(GUARDED)
    header = _add_support(edited, words)
    code = includes.text(changes, meets_others=GUARDED in words).strip("\n")

    program = edited.program(verdicts.kernels, verdicts.needed)
    folder = ((place and place(source.path)) or source.path).parent
    top = [heading(source, program.build_options, _leniencies(edited, undefined), folder, includes)]
    if uses_pytorch(edited.facts):
        top.append("// Under ROCm, give these options to PyTorch's CUDAExtension or load().")
    if header and "atomicAdd" in words and "compat_atomic_update" in header.code:
        top.append("// atomicAdd of 16-bit floats is a compare-and-swap loop, except for pairs on gfx942 and newer.")
    if header and "texture_descriptor" in header.code:
        top.append(
            "// Textures are read in software, with CUDA's results on GPUs with and without samplers. So their types"
        )
        top.append("// and functions keep CUDA's names, and cannot be mixed with HIP's.")
    notes = tuple(dict.fromkeys(note for file, change in changes.items() if file in held for note in change.notes))
    kept = tuple((definition.name, definition.span) for definition in verdicts.kept)
    inlined = tuple(includes.inlined_headers)
    text = "\n".join((*top, "", code, ""))
    return Port(text, program, tuple(verdicts.refusals), notes, kept, inlined, header, includes.as_files(changes))


def _add_support(edited: "_Edited", words: set[str]) -> SupportHeader | None:
    """Puts it in the source's text, and returns the part that goes to a header on disk."""
    source, options = edited.source, edited.source.options
    includes_math, settings = (support_for(words & each, edited.builtins, options).text for each in (_MATH, _SETTINGS))
    support = support_for(words - _MATH - _SETTINGS, edited.builtins, options, edited.uses)
    header = header_for(support, source)
    parts = (includes_math, as_block(header) if header else support.text, settings, edited.pasted)
    text = "\n\n".join(filter(None, parts))
    half_operators = "half_operators" in words and not edited.is_program  # PyTorch's builds turn them off.
    add_preamble(edited.changes[source.file], edited.includes, text, options.defines, half_operators=half_operators)
    return header


def _leniencies(edited: "_Edited", of_kernels: Collection[str]) -> set[str]:
    """With those that host code, other `-D` settings or the kernels of other files may need."""
    index = edited.source.kernel_index
    unreached = (each for each in index.graph.device_side if each.is_function and each not in edited.verdicts.needed)
    heads = (index.graph.expanded(head_of(each)) for each in unreached if each.file is edited.source.file)
    exports = not edited.is_program and any("__device__" in head and head.isdisjoint(_INTERNAL) for head in heads)
    needed = set(LENIENCIES if exports else of_kernels) - {"no return"}
    needed |= {"no return"} if may_lack_a_return(edited.facts) else set()
    return needed | ({"punning"} if "reinterpret_cast" in edited.facts.unread_words else set())


def _edited_for_this_use(edited: "_Edited", place: Place | None, analyses: _Analyses) -> Iterator[SourceFile]:
    """The headers whose own ports lack an edit that this source needs, as where it alone uses a macro in a kernel."""
    for header in edited.includes.reached()[1:]:
        if place and place(Path(header.name)) and (needed := set(edited.by_use[header])):
            options = replace(edited.source.options, instantiate=())
            if needed - _own_edits(Path(header.name), header.data, options, analyses):
                yield header


@lru_cache(maxsize=256)
def _own_edits(header: Path, _contents: bytes, options: Options, analyses: _Analyses) -> frozenset[Edit]:
    """Each file of a folder that includes the header asks."""
    try:
        alone = read(header, options)
        return frozenset(_Edited(alone, None, analyses).by_use[alone.file])
    except Error:
        return frozenset()


def kept_program(source: CudaSource, spans: Collection[Span]) -> Program:
    """The device code of some kernels that a port keeps and we cannot launch. It serves only to be compiled."""
    edited, kernels, needed = _Edited(source, None, _Analyses(lambda _: {}, lambda _: ())), [], []
    for definition in (definition for definition in edited.verdicts.kept if definition.span in spans):
        needed += source.kernel_index.reach(definition)
        # A template's instance is compiled only if it is named.
        for cursor in definition.instances if definition.is_template else ():
            if is_nameable(cursor):
                kernels.append(Kernel(name := instance_name(cursor), name, (), (), definition.span))
                needed += source.kernel_index.reach(definition, cursor)
    return edited.program(kernels, needed)


def from_cuda(text: str, options: Options) -> tuple[str, tuple[str, ...]]:
    """HIP for CUDA text of our own making, which needs no parse, and the options to build it with."""
    changes, known = Changes(SourceFile("", text.encode())), builtins.load(options.rules)
    respell(changes, Facts(), known)
    for directive, name in includes_of(changes.file):
        port_toolkit_include(changes, directive, name)
    if changes.gaps:
        raise Refused(*(gap.diagnostic for gap in changes.gaps))
    top, code = re.split(r"^(?!//)", apply(changes.file, changes.edits), maxsplit=1, flags=re.MULTILINE)
    parts = (top.rstrip(), RUNTIME, support_for(changes.words, known, options).text, code.lstrip("\n"))
    return "\n\n".join(filter(None, parts)), build_options(options)


class _Edited:
    """The changes to a source and its headers, and what they leave of its kernels."""

    def __init__(self, source: CudaSource, place: Place | None, analyses: _Analyses) -> None:
        self.source, self.builtins = source, builtins.load(source.options.rules)
        self.facts = facts = ParsedFacts(source.kernel_index)
        self.includes = Includes(source.file, facts, place)
        self.changes = {file: Changes(file) for file in source.kernel_index.preprocessed.files}
        self.changes[source.file].words.update(source.unit.input.implied)
        for change in self.changes.values():
            respell(change, facts, self.builtins)
        if any("alignas" in change.words for change in self.changes.values()):
            for change in self.changes.values():
                put_alignas_first(change, source.kernel_index.graph)
        keep_branches(self.changes, facts)
        bar_unread_branches(self.changes, facts)
        keep_pytorch_warps(self.changes, facts)
        self.pasted = _macros(pasted_names(self.changes, facts, self.builtins))
        made = {file: len(change.edits) for file, change in self.changes.items()}
        keep_overloads(self.changes, facts, self.builtins)
        keep_call_results(self.changes, facts)
        keep_indices(self.changes, facts)
        keep_constants(self.changes, facts)
        keep_bindings(self.changes, facts)
        keep_traits(self.changes, facts)
        saturate_conversions(self.changes, facts)
        keep_roundings(self.changes, facts)
        guard_shifts(self.changes, facts, source, analyses.shift_counts)
        fence_stores(self.changes, facts, analyses.racing_stores(source) if "__shared__" in facts.words else ())
        refuse_case_ranges(self.changes, facts)
        report_unread_lambdas(self.changes, facts)
        self.by_use = {file: change.edits[made[file] :] for file, change in self.changes.items()}
        """The edits that may depend on how a macro or template is used."""
        # The device code has no includes and nothing that is set aside, so it takes only the edits made so far.
        self._device_edits = {file: merged(change.edits) for file, change in self.changes.items()}
        for change in self.changes.values():
            self.includes.port_toolkit_includes(change)
        self.verdicts = _Verdicts(source, set_aside(self.changes, source.kernel_index))
        report_open_templates(self.changes, self.verdicts.kept)

    @property
    def is_program(self) -> bool:
        return any(each.is_definition() for each in self.facts.declarations("main"))

    @property
    def is_read_whole(self) -> bool:
        """Whether the parse shows all the device code that is compiled."""
        has_notes = any(change.notes for change in self.changes.values())
        return bool(self.verdicts.kernels) and not self.source.refusals and not has_notes

    @cached_property
    def uses(self) -> Uses | None:
        """None unless the parse shows every call of the device library."""
        words = set().union(*(change.words for change in self.changes.values()))
        has_library = device_library.files_for((*words, *device_library.implied_by(" ".join(words))))
        return library_uses(self.facts) if has_library and self.is_read_whole else None

    def program(self, kernels: Sequence[Kernel], needed: Iterable[Declaration]) -> Program:
        words = set().union(*(change.words for change in self.changes.values()))
        support = support_for(words, self.builtins, self.source.options, self.uses, standalone=True).text
        code = hip_text(self.source.kernel_index, needed, self._device_edits)
        program = make_program(self.source, kernels, f"{support}\n{self.pasted}\n{code}")
        if needs_cpp20(self.facts):
            return replace(program, build_options=build_options(replace(self.source.options, std="c++20")))
        return program


class _Verdicts:
    """Each kernel is launchable, kept or refused. Those that the reader refused for good are left to it."""

    def __init__(self, source: CudaSource, reasons: Mapping[Declaration, list[Diagnostic]]) -> None:
        self.kernels: list[Kernel] = []
        self.refusals: list[Refusal] = []
        self.kept: list[Definition] = []
        self.needed: dict[Declaration, None] = {}
        """What the launchable kernels depend on."""
        instances = {instance.cursor: instance.kernel for instance in source.instances}
        codes: dict[Span, set[str]] = {}
        for refusal in source.refusals:
            codes.setdefault(refusal.span, set()).update(diagnostic.code for diagnostic in refusal.diagnostics)

        def faults(reached: list[Declaration]) -> tuple[Diagnostic, ...]:
            return tuple(dict.fromkeys(fault for each in reached for fault in reasons.get(each, ())))

        for definition in source.definitions:
            for cursor in definition.instances:
                if kernel := instances.get(cursor):
                    reached = source.kernel_index.reach(definition, cursor)
                    if found := faults(reached):
                        self.refusals.append(Refusal(kernel.name, definition.span, found))
                    else:
                        self.kernels.append(kernel)
                        self.needed.update(dict.fromkeys(reached))
            if definition.span in codes and codes[definition.span] <= _KEPT:
                if found := faults(source.kernel_index.reach(definition)):
                    self.refusals.append(Refusal(definition.name, definition.span, found))
                else:
                    self.kept.append(definition)


def _macros(translations: Mapping[str, str]) -> str:
    lines = [f"#define {name} {text}" for name, text in sorted(translations.items())]
    return "\n".join(("// The names that macros paste together.", *lines)) if lines else ""
