"""Python runs this at start-up, in each process that `transpile run` or `transpile.install` leads to."""

import importlib.machinery
import importlib.util
import os
import sys


def _run_hidden_module():
    """This file stands first on the path, in front of any `sitecustomize` that the environment has."""
    here = os.path.dirname(__file__)  # noqa: PTH120 (importing pathlib would slow every child)
    spec = importlib.machinery.PathFinder.find_spec(__name__, [folder for folder in sys.path if folder != here])
    if spec:
        sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


_run_hidden_module()
# A child may be another Python, which lacks transpile.
if "TRANSPILE_INSTALL" in os.environ and importlib.util.find_spec("transpile"):
    from transpile.live import hook

    hook.install_inherited()
