"""The device and the options that the replaced libraries share within one process."""

import os
from functools import cache

from transpile.core.diagnostics import NOWHERE, Diagnostic
from transpile.live import hook
from transpile.live.settings import Settings
from transpile.live.site import Site
from transpile.runtimes.base import Device, Unavailable

_forked_from_open_device = False


def site() -> Site:
    """Its device is opened when it is first used."""
    if _forked_from_open_device:
        message = "this process was forked after its parent had opened the device, which it therefore cannot use"
        raise Unavailable(Diagnostic("E0620", NOWHERE, message, "start it with multiprocessing's `spawn` method"))
    return _site(hook.settings())


def device() -> Device:
    return site().device


def synchronize() -> None:
    if site().is_open:
        device().synchronize()


@cache
def _site(settings: Settings) -> Site:
    made = Site(settings.target, settings.device, settings.options)

    def after_fork() -> None:
        global _forked_from_open_device
        _forked_from_open_device = _forked_from_open_device or made.is_open

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=after_fork)
    for plugin in settings.plugins:
        hook.call(plugin, made)
    return made
