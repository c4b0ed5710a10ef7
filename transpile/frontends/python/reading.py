"""From a script to its kernels' instances."""

from pathlib import Path

from transpile.core.diagnostics import Refused
from transpile.frontends.python.assumptions import Assumptions
from transpile.frontends.python.instances import Instance, instances_of
from transpile.frontends.python.script.discovery import definitions, is_only_called
from transpile.frontends.python.script.project import Project
from transpile.frontends.python.source import PythonSource
from transpile.frontends.source import Refusal
from transpile.options import Options


def read_script(path: Path, options: Options, text: bytes | None) -> PythonSource:
    project = Project(options)
    script = project.read(path, text)
    instances: list[Instance] = []
    refusals: list[Refusal] = []
    for found in definitions(script):
        try:
            if found.kernel is None:
                raise Refused(*found.problems)
            instances += instances_of(found.name, found.span, found.kernel, found.scope, options.instantiate)
        except Refused as refused:
            if refused.diagnostics[0].code != "E0603" or not is_only_called(found):
                refusals.append(Refusal(found.name, found.span, refused.diagnostics))
    return PythonSource(path, options, instances, Assumptions(), refusals, script)
