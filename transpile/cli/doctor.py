"""`transpile doctor`."""

import platform

from transpile import __version__
from transpile.cli.terminal import paint, printable, say
from transpile.core.storage import cache_folder


def doctor() -> None:
    """List the compilers and devices that were found, what each check will run on, and how to add what is missing."""
    from transpile.runtimes.doctor import languages, tools

    say(f"transpile {__version__}, Python {platform.python_version()}, {platform.system()} {platform.machine()}")
    say(f"cache: {printable(str(cache_folder()))}\n")
    for tool in tools():
        state = printable(tool.found) or f"{paint('missing', 'yellow')}; {tool.remedy}"
        say(f"{paint(tool.role, bold=True)}: {state}")
    for language in languages():
        say(paint("\nCUDA originals" if language.name == "cuda" else f"\n{language.name} ports", bold=True))
        for device in language.devices:
            mark = paint("  <- checks run here", "green") if device.name == language.chosen else ""
            say(f"  --device {device.name:12} {printable(device.description)}{mark}")
        if language.remedy:
            say(f"  {language.remedy}")
