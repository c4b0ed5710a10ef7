"""From a file to kernels that can be called."""

from dataclasses import replace
from pathlib import Path

from transpile.core.deep_stack import with_deep_stack
from transpile.core.diagnostics import Refused
from transpile.frontends.port import Port
from transpile.options import Options, TargetName
from transpile.pipeline import porting
from transpile.runtimes import open_device
from transpile.runtimes.module import Module


def load(path: Path, target: TargetName, device_name: str | None, options: Options) -> Module:
    device = open_device(target, device_name)
    options = replace(device.fitted(options), status_buffer=True)
    source = porting.read(path, options)
    if target == "cuda":
        program = with_deep_stack(source.original, path)
        port = Port(program.source, program, source.refusals, source.diagnostics)
    else:
        port = porting.port_source(source, target)
    if port.errors and not port.program.kernels:
        raise Refused(*port.errors)
    refused = {refusal.kernel: refusal.diagnostics for refusal in port.refusals}
    return Module(port.program, device, refused, lambda: porting.overlapping_form(source, target))
