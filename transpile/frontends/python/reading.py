"""From a script to its kernels' instances."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from transpile.core.diagnostics import Diagnostic, Refused, Span
from transpile.frontends.python import types as t
from transpile.frontends.python.assumptions import Assumptions
from transpile.frontends.python.instances import Instance, instances_of
from transpile.frontends.python.learned import Lesson, Lessons
from transpile.frontends.python.script.discovery import Definition, definitions, is_only_called, lines_of
from transpile.frontends.python.script.objects import Function, RawKernel, RawModule
from transpile.frontends.python.script.project import Project
from transpile.frontends.python.script.scopes import Scope
from transpile.frontends.python.source import PythonSource
from transpile.frontends.source import Refusal
from transpile.options import Options

Typed = tuple[Definition, list[tuple[t.Type, ...]]]
"""With the argument types that a run has met."""


def read_script(path: Path, options: Options, text: bytes | None) -> PythonSource:
    script, lessons = Project(options).read(path, text), Lessons(path)
    instances: list[Instance] = []
    refusals: list[Refusal] = []
    for found, met in _taught(script, lessons.read(script)):
        try:
            if found.kernel is None:
                raise Refused(*found.problems)
            instances += instances_of(found.name, found.span, found.kernel, found.scope, options.instantiate, met)
        except Refused as refused:
            if refused.diagnostics[0].code != "E0603" or not is_only_called(found):
                refusals.append(Refusal(found.name, found.span, refused.diagnostics))
    source = PythonSource(path, options, instances, Assumptions(), refusals, script)
    source.dependencies = tuple(dict.fromkeys((*source.dependencies, *lessons.dependencies)))
    if lessons.changed and source.refusals:
        message = f"{lessons.changed} has changed since the run that this was learned from, so only its types are used"
        hint = "run the program with `--learn` again"
        source.diagnostics = (Diagnostic("W0624", Span(str(lessons.path)), message, hint),)
    return source


def _taught(script: Scope, lessons: Sequence[Lesson]) -> Iterator[Typed]:
    """The script's kernels. Where a run saw more of one than reading does, the run's stands in its place."""
    untold = list(lessons)
    standing_for: dict[Lesson, Definition] = {}
    names: set[str] = set()
    for found in definitions(script):
        same = [each for each in lessons if _is_same(found, each)]
        from_here = [each for each in lessons if each.kernel and each.line in lines_of(found)]
        untold = [each for each in untold if each not in same]
        if from_here and not same and not _is_one_of_several(found):
            standing_for |= dict.fromkeys(from_here, found)
        else:
            names.add(found.name)
            yield found, [each.types for each in same or from_here]
    variants: defaultdict[str | RawModule, list[Lesson]] = defaultdict(list)
    for lesson in (each for each in untold if each.kernel):
        variants[_whole_module(script, lesson) or lesson.identity].append(lesson)
    for key, (first, *others) in variants.items():
        found = standing_for.get(first) or Definition(first.name, first.span, script, None)
        base = first.name if isinstance(first.kernel, RawKernel) or found.scope is not script else found.name
        name = next(each for each in (base, *(f"{base}@{n}" for n in range(2, len(names) + 3))) if each not in names)
        names.add(name)
        yield (
            replace(found, name=name, kernel=key if isinstance(key, RawModule) else first.kernel),
            [each.types for each in (first, *others)],
        )


def _whole_module(script: Scope, lesson: Lesson) -> RawModule | None:
    """The other kernels of a `RawModule` or `SourceModule` are the script's too, though they did not run."""
    is_of_module = "Module" in "".join(script.file.lines[lesson.line - 1 : lesson.line])
    return lesson.kernel.module if is_of_module and isinstance(lesson.kernel, RawKernel) else None


def _is_same(found: Definition, lesson: Lesson) -> bool:
    if not lesson.kernel:
        return lesson.name in (found.name, getattr(found.kernel, "name", None))
    if isinstance(found.kernel, RawModule):
        return isinstance(lesson.kernel, RawKernel) and lesson.kernel.module == found.kernel
    return lesson.is_about(found.kernel)


def _is_one_of_several(found: Definition) -> bool:
    """Whether a factory may have made it, and made the run's kernels from other arguments."""
    if isinstance(found.kernel, Function):
        return found.made_at != found.kernel.span
    return found.kernel is not None
