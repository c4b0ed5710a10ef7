"""What each target's language and devices can do. A pass reads this record, and never asks for a target's name.

No field has a default, so a new target must answer every question.
"""

from transpile.core.frozen import frozen
from transpile.options import TargetName


@frozen
class Synchronization:
    """How barriers and warp operations are spelled, on a target that does not have CUDA's own."""

    barrier: str
    memory_flags: str
    """The argument by which a barrier or fence orders both shared and global memory."""
    block_fence: str
    """The function for `__threadfence_block`, or empty where support code supplies it."""
    lane_attribute: str
    """The attribute of the parameter that holds the lane, or empty where support code computes it."""
    warp_any: str
    """A vote among the active lanes, or empty where support code supplies it."""
    cooperation_support: str
    """The support template that code with barriers or shared memory needs, if any."""
    late_returns: bool
    """Some threads may return, and others go on, after a barrier that the whole block could have gone round."""
    warps_in_memory: bool
    """Some devices have no warps. Their lanes talk through shared memory, so the whole block must take part."""


@frozen
class Target:
    name: TargetName
    """Its key in `rules/` and `templates/`."""
    title: str
    suffix: str
    dialect: TargetName
    """The target whose types, address spaces and reserved words it is printed with."""

    cuda_builtins: bool
    """It has CUDA's built-in functions, under their own names."""
    inline_ptx: bool
    """Its compiler takes inline PTX on NVIDIA GPUs, so a rule's `ptx` form serves there."""
    overloading: bool
    """Its language is C++, so functions can be operators."""
    has_doubles: bool
    optional_doubles: bool
    """Some of its devices lack doubles, so the options may ask for them in software."""
    flushes_doubles_too: bool
    """The build option that takes subnormal floats for zero may do the same to doubles."""
    has_printf: bool
    has_trap: bool
    saturating_casts: bool
    """A cast from floating point to an integer clamps, as on NVIDIA GPUs."""
    cheap_float_casts: bool
    """The rules' `__cast_float2int` and its kin cost less than the full conversions."""
    signed_remainder: bool
    """`%` is defined for negative operands."""

    synchronization: Synchronization | None
    """None where barriers and warp operations keep CUDA's spelling."""
    independent_threads: bool
    """Every thread makes progress, and threads can meet from different places in the code."""
    grid_barriers: bool
    """It has cooperative launches, whose blocks can wait for each other."""
    lockstep_width: int
    """How many threads take one arm of a branch after the other, or 0 where predication makes that the block."""

    wide_atomics: bool
    """It has atomics on 64 bits."""
    coherent_memory: bool
    """Blocks see each other's writes after a fence, with no qualifier on the pointer."""
    bool_parameters: bool
    constant_parameters: bool
    """A kernel's by-value arguments arrive in the constant address space."""
    array_pointer_parameters: bool
    nested_pointers: bool
    """A struct behind a kernel's parameter may have a pointer that leads to another."""
    aligned_dynamic_shared: bool
    """Dynamic shared memory is aligned to 16 bytes, whatever its type."""
    fixed_shared_limit: bool
    """No device has more static shared memory than `rules/spaces.toml` says."""
    stored_pointer_hint: str
    """What a host must do to store a device pointer in device memory."""


def _cuda_like(name: TargetName, title: str, suffix: str, *, nvidia: bool, lockstep_width: int) -> Target:
    return Target(
        name=name,
        title=title,
        suffix=suffix,
        dialect="cuda",
        cuda_builtins=True,
        inline_ptx=False,
        overloading=True,
        has_doubles=True,
        optional_doubles=False,
        flushes_doubles_too=False,
        has_printf=True,
        has_trap=True,
        saturating_casts=nvidia,
        cheap_float_casts=False,
        signed_remainder=True,
        synchronization=None,
        independent_threads=nvidia,
        grid_barriers=True,
        lockstep_width=lockstep_width,
        wide_atomics=True,
        coherent_memory=True,
        bool_parameters=True,
        constant_parameters=False,
        array_pointer_parameters=True,
        nested_pointers=True,
        aligned_dynamic_shared=True,
        fixed_shared_limit=False,
        stored_pointer_hint="",
    )


_OPENCL = Target(
    name="opencl",
    title="OpenCL",
    suffix=".cl",
    dialect="opencl",
    cuda_builtins=False,
    inline_ptx=True,
    overloading=False,
    has_doubles=True,
    optional_doubles=True,
    flushes_doubles_too=True,
    has_printf=True,
    has_trap=False,
    saturating_casts=False,
    cheap_float_casts=True,
    signed_remainder=True,
    synchronization=Synchronization(
        barrier="barrier",
        memory_flags="CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE",
        block_fence="mem_fence",
        lane_attribute="",
        warp_any="",
        cooperation_support="pocl",
        late_returns=False,
        warps_in_memory=True,
    ),
    independent_threads=False,
    grid_barriers=False,
    lockstep_width=0,
    wide_atomics=True,
    coherent_memory=True,
    bool_parameters=False,
    constant_parameters=False,
    array_pointer_parameters=True,
    nested_pointers=True,
    aligned_dynamic_shared=False,
    fixed_shared_limit=False,
    stored_pointer_hint=(
        "store pointers to shared virtual memory there, and name them with CL_KERNEL_EXEC_INFO_SVM_PTRS"
    ),
)
_METAL = Target(
    name="metal",
    title="Metal",
    suffix=".metal",
    dialect="metal",
    cuda_builtins=False,
    inline_ptx=False,
    overloading=True,
    has_doubles=False,
    optional_doubles=False,
    flushes_doubles_too=False,
    has_printf=False,
    has_trap=False,
    saturating_casts=False,
    cheap_float_casts=False,
    signed_remainder=False,
    synchronization=Synchronization(
        barrier="metal::threadgroup_barrier",
        memory_flags="metal::mem_flags::mem_threadgroup | metal::mem_flags::mem_device",
        block_fence="",
        lane_attribute="thread_index_in_simdgroup",
        warp_any="metal::simd_any",
        cooperation_support="",
        late_returns=True,
        warps_in_memory=False,
    ),
    independent_threads=False,
    grid_barriers=False,
    lockstep_width=0,
    wide_atomics=False,
    coherent_memory=False,
    bool_parameters=True,
    constant_parameters=True,
    array_pointer_parameters=False,
    nested_pointers=False,
    aligned_dynamic_shared=True,
    fixed_shared_limit=True,
    stored_pointer_hint="store each buffer's `gpuAddress` there, and call `useResource` on it",
)
_HIP = _cuda_like("hip", "HIP", ".hip", nvidia=False, lockstep_width=64)
_CUDA = _cuda_like("cuda", "CUDA", ".cu", nvidia=True, lockstep_width=0)

TARGETS: dict[TargetName, Target] = {target.name: target for target in (_OPENCL, _HIP, _METAL, _CUDA)}
SUFFIXES: dict[TargetName, str] = {name: target.suffix for name, target in TARGETS.items()}
USUAL_TARGETS: tuple[TargetName, ...] = ("opencl", "hip", "metal")
"""Those that every source can be ported to."""
