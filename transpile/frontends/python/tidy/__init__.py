"""Turns the translator's draft into the code that a person would have written, and drops what provably does nothing."""

from transpile import ir
from transpile.frontends.python.assumptions import Assumptions
from transpile.frontends.python.tidy.constness import mark_read_only
from transpile.frontends.python.tidy.declarations import declare_variables
from transpile.frontends.python.tidy.instances import name_instances
from transpile.frontends.python.tidy.integers import simplify_integers
from transpile.frontends.python.tidy.roles import Roles
from transpile.frontends.python.tidy.stops import drop_idle_flags
from transpile.frontends.python.tidy.temporaries import inline_temporaries
from transpile.frontends.python.tidy.unused import drop_unused
from transpile.frontends.python.tidy.versions import merge_versions
from transpile.ir.graph import prune


def tidy(draft: ir.Module, roles: Roles, assumptions: Assumptions) -> ir.Module:
    module = drop_unused(prune(draft), roles)
    module = merge_versions(module, roles)
    module = simplify_integers(module, roles, assumptions)
    # Without their index wrapping, many arrays no longer need their shapes.
    module = drop_unused(drop_idle_flags(prune(module), roles), roles)
    module = inline_temporaries(module, roles)
    module = declare_variables(module, roles)
    return name_instances(mark_read_only(module, assumptions), roles)
