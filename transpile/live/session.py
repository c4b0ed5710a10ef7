"""The device and the options that the replaced libraries share within one process."""

from functools import cache
from pathlib import Path

from transpile.live import hook
from transpile.live.settings import Settings
from transpile.live.site import Site, require_own_device
from transpile.runtimes.base import Device


def site() -> Site:
    """Its device is opened when it is first used."""
    return _site(hook.settings())


def device() -> Device:
    require_own_device()
    return site().device


def synchronize() -> None:
    if site().is_open:
        site().synchronize()


@cache
def _site(settings: Settings) -> Site:
    made = Site(settings.target, settings.device, settings.options)
    if settings.learn:
        from transpile.live.learning import Learner

        made.observers.append(Learner(Path(settings.learn)))
    for plugin in settings.plugins:
        hook.call(plugin, made)
    return made
