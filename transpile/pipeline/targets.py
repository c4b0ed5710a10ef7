"""Each target's passes, in order, and the way from IR to its text."""

import os
from dataclasses import replace

from transpile import ir
from transpile.backends.cuda import Cuda
from transpile.backends.dialect import Dialect
from transpile.backends.metal import Metal
from transpile.backends.opencl import OpenCL
from transpile.backends.program import print_program
from transpile.core import support_code
from transpile.core.diagnostics import NOWHERE
from transpile.core.program import Program
from transpile.core.progress import tracked
from transpile.ir.constants import types_of
from transpile.ir.graph import prune
from transpile.ir.validate import validate
from transpile.options import TargetName
from transpile.passes.accessors import fold_accessors
from transpile.passes.apply_rules import apply_rules
from transpile.passes.compound_assignments import restore_compound_assignments
from transpile.passes.constness import loosen_const
from transpile.passes.context import Context, Pass
from transpile.passes.contraction import keep_products_apart
from transpile.passes.cpu_drivers import choose_workarounds
from transpile.passes.denormals import device_flushes, flush_denormals
from transpile.passes.division import divide_in_software
from transpile.passes.execution import (
    assert_whole_rows,
    check_scheduling,
    lower_execution,
    publish_volatiles,
    waits_for_threads,
)
from transpile.passes.float_atomics import use_float_atomics
from transpile.passes.gotos import structure_gotos
from transpile.passes.gradual_underflow import keep_subnormals
from transpile.passes.group_handles import drop_group_handles
from transpile.passes.half_constants import convert_half_constants
from transpile.passes.hoisting import hoist_variables, place_shared_memory
from transpile.passes.integer_guards import guard_integers
from transpile.passes.kernel_parameters import lower_kernel_parameters
from transpile.passes.literal_conditions import fold_literal_conditions
from transpile.passes.literals import narrow_literals, strings_to_tables
from transpile.passes.local_constants import make_enumerators, promote_hidden_constants
from transpile.passes.lower_fp64 import lower_fp64
from transpile.passes.memory_functions import lower_memory_functions
from transpile.passes.merging import merge_instances
from transpile.passes.metal_buffers import pack_parameters
from transpile.passes.naming import name_everything
from transpile.passes.naming.usings import declare_usings
from transpile.passes.native_instructions import use_native_instructions
from transpile.passes.nesting import limit_nesting
from transpile.passes.operators import name_operators, use_vector_operators
from transpile.passes.overlaps import let_buffers_overlap, let_types_overlap
from transpile.passes.punning import allow_punning
from transpile.passes.reporting import lower_reporting
from transpile.passes.reused_pointers import split_reused_pointers
from transpile.passes.scopes import settle_scopes
from transpile.passes.selected_places import branch_on_selected_places
from transpile.passes.slow_math import replace_slow_math
from transpile.passes.spaces import infer_spaces
from transpile.passes.struct_arguments import copy_struct_arguments
from transpile.passes.synonyms import collapse_synonyms
from transpile.passes.thread_positions import call_work_item_functions, pass_positions_down
from transpile.passes.unset_values import define_unset_values
from transpile.passes.unused_values import drop_unused_values
from transpile.passes.variants import plan_variants
from transpile.passes.vectors import lower_vectors
from transpile.passes.wide_atomics import lower_wide_atomics
from transpile.pipeline.parts import in_parts


def _structure_gotos_if_threads_wait(module: ir.Module, context: Context) -> ir.Module:
    """OpenCL has `goto`, but finding which threads reach a barrier takes structured code."""
    waits = any(map(waits_for_threads, ir.find(ir.Builtin, *module.functions)))
    return structure_gotos(module, context) if waits else module


def _drop_unused(module: ir.Module, context: Context) -> ir.Module:
    return prune(module)


# While pointers are still generic, as in CUDA. Whatever these add is given its spaces with the user's code.
_IN_CUDAS_TERMS: tuple[Pass, ...] = (
    collapse_synonyms,
    drop_group_handles,
    fold_accessors,
    branch_on_selected_places,
    use_native_instructions,  # before any pass adds a parameter
    assert_whole_rows,
    lower_reporting,
    lower_memory_functions,
    keep_products_apart,
    flush_denormals,
    keep_subnormals,
    merge_instances,  # a helper that flushes now differs from one that does not
    replace_slow_math,
    guard_integers,  # before predication, which hides the loops that bound a shift count
    check_scheduling,
    lower_wide_atomics,  # answers for its own locks, which have fences
    lower_execution,  # may add shared variables, so it precedes hoisting
    fold_literal_conditions,
    define_unset_values,  # after predication, which takes threads past assignments
    loosen_const,
)
_TO_SPACES: tuple[Pass, ...] = (
    hoist_variables,
    place_shared_memory,
    lower_kernel_parameters,  # after hoisting, whose buffers may point to pointers too
    split_reused_pointers,
    infer_spaces,  # every pointer now starts at a kernel's parameter or at a variable
    allow_punning,  # sees only the user's casts, not those inside rules
)
_TO_TARGET: tuple[Pass, ...] = (
    convert_half_constants,  # before doubles are lowered: `half(0.1)` needs none
    lower_fp64,
    apply_rules,  # an atomic's rule depends on its space
    lower_vectors,  # after the rules, which are chosen by CUDA's types
    use_vector_operators,
)
# For the compiler's sake. The others leave dead values, and declarations that a case label would jump past.
_FINISH: tuple[Pass, ...] = (drop_unused_values, limit_nesting, settle_scopes, promote_hidden_constants, _drop_unused)

# HIP takes the same way as CUDA, and its text is then edited as a user's CUDA is.
_FOR_CUDA: tuple[Pass, ...] = (structure_gotos, *_IN_CUDAS_TERMS, allow_punning, apply_rules, *_FINISH)

PASSES: dict[TargetName, tuple[Pass, ...]] = {
    "opencl": (
        _structure_gotos_if_threads_wait,
        *_IN_CUDAS_TERMS,
        *_TO_SPACES,
        publish_volatiles,
        *_TO_TARGET,
        divide_in_software,
        use_float_atomics,
        copy_struct_arguments,
        let_types_overlap,
        plan_variants,
        choose_workarounds,
        call_work_item_functions,
        narrow_literals,
        *_FINISH,
        make_enumerators,  # of the constants that stayed local
    ),
    "metal": (
        structure_gotos,
        *_IN_CUDAS_TERMS,
        strings_to_tables,  # those that `printf` has not taken with it
        *_TO_SPACES,
        *_TO_TARGET,
        pass_positions_down,  # after the vectors, since these are Metal's own `uint3`
        pack_parameters,  # once every parameter is there
        let_buffers_overlap,  # those that were not packed
        *_FINISH,
        restore_compound_assignments,
    ),
    "cuda": _FOR_CUDA,
    "hip": _FOR_CUDA,
}
_DIALECTS: dict[TargetName, type[Dialect]] = {"opencl": OpenCL, "metal": Metal, "cuda": Cuda, "hip": Cuda}


def emit(module: ir.Module, context: Context) -> Program:
    """Run the target's passes and its printer. Raises `Refused` if any kernel cannot be ported."""
    module = prune(module)
    context.device_flushes = device_flushes(module, context)
    target, options = context.target.name, replace(context.options, flush_denormals=context.device_flushes)
    module = in_parts(run_passes, module, context)
    support = support_code.render(_support_used(module), target)
    named = name_everything(module, context.target, support)
    if context.target.overloading:
        named = declare_usings(name_operators(named), support)
    program = replace(print_program(named, _DIALECTS[target](target, options), support), options=options)
    return _as_hip(program) if target == "hip" else program


def run_passes(module: ir.Module, context: Context) -> ir.Module:
    every_stage = os.environ.get("TRANSPILE_VALIDATE")
    if every_stage:
        validate(module, "the front end")
    for step in tracked(PASSES[context.target.name], f"porting to {context.target.name}, step"):
        module = step(module, context)
        if every_stage or step is PASSES[context.target.name][-1]:
            validate(module, step.__name__)
    return module


def _support_used(module: ir.Module) -> list[str]:
    users = (*types_of(module), *ir.find(ir.Native | ir.CompileTimeIf, *module.variables, *module.functions))
    names = (user.support for user in users if isinstance(user, ir.NativeType | ir.Native | ir.CompileTimeIf))
    return list(filter(None, dict.fromkeys((*module.support, *names))))


def _as_hip(program: Program) -> Program:
    from transpile import hipify

    source, build_options = hipify.from_cuda(program.source, program.options)
    added = source.count("\n") - program.source.count("\n")
    return replace(program, source=source, build_options=build_options, lines=(*[NOWHERE] * added, *program.lines))
