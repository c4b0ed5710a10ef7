"""The public functions. Each imports what it needs when called, so `import transpile` is quick."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transpile.core.diagnostics import NOWHERE, Refused, reject
from transpile.core.user_options import make_options, parse_targets
from transpile.options import Options, TargetName

if TYPE_CHECKING:
    from transpile.frontends.port import Port


def port(path: str | PathLike[str], to: str, *, partial: bool = False, **options: Any) -> "Port":
    """Port a file. `.source` is the text, and the keywords are the fields of `transpile.options.Options`.

    Raises `Refused` if any kernel cannot be ported, unless `partial` asks for the others and a list of `.refusals`.
    """
    from transpile.pipeline import porting

    target = _one_target(to)
    result = porting.port_source(porting.read(Path(path), _file_options(Path(path), options)), target)
    if result.errors and not partial:
        raise Refused(*result.errors)
    return result


def load(path: str | PathLike[str], to: str, *, device: str | None = None, **options: Any) -> Any:
    """Port a file and build it on a device, as CuPy's `RawModule` builds CUDA. `to="cuda"` runs a .cu file itself.

    A kernel that cannot be ported raises `Refused` when it is asked for, or at once if the file has no other.
    """
    if Path(path).suffix == ".py":
        from transpile.live.script import ScriptModule
        from transpile.live.site import Site

        return ScriptModule(Path(path), Site(_one_target(to), device, make_options(**options)))
    from transpile.pipeline import loading

    return loading.load(Path(path), _one_target(to), device, _file_options(Path(path), options))


def jit(kernel: Any = None, to: str = "opencl", *, device: str | bool | None = None, **options: Any) -> Any:
    """Make a Numba or CuPy kernel, or a plain function, launchable as `kernel[grid, block](...)` on any vendor.

    With no kernel this is a decorator. `device` names the device to run on, and `device=True` makes a device function,
    as in Numba. Nothing is ported, and no device is opened, until the first launch.
    """
    from transpile.live.definitions import LiveDefinition
    from transpile.live.site import Site
    from transpile.live.ufuncs import wrap

    if kernel is None:
        return lambda function: jit(function, to, device=device, **options)
    site = Site(_one_target(to), device if isinstance(device, str) else None, make_options(**options))
    return wrap(LiveDefinition(getattr(kernel, "original", kernel)), site)


def install(to: str, *, device: str | None = None, learn: str | PathLike[str] | None = None, **options: Any) -> None:
    """From now on `numba.cuda`, `cupy` and `pycuda` run on `to`, in this process and in those that it starts.

    `learn` names a folder. The kernels of its source files that run are saved beside them, for porting those files.
    """
    from transpile.live import hook
    from transpile.live.settings import Settings

    folder = None if learn is None else str(Path(learn).resolve())
    hook.install(Settings(_one_target(to), device, make_options(**options), folder))


def random_states(count: int, seed: int) -> Any:
    """The array that Numba's `create_xoroshiro128p_states` makes, with no GPU."""
    from transpile.live import random

    return random.random_states(count, seed)


def _file_options(path: Path, given: dict[str, Any]) -> Options:
    if given.get("root") is None:
        return make_options(**given)
    from transpile.project.build_flags import options_in_project

    return options_in_project(path, given)


def _one_target(to: str) -> TargetName:
    target, *others = parse_targets(to)
    if others:
        reject("E0002", NOWHERE, f"`{to}` names several targets", "call this once for each")
    return target
