"""The C++ functions through which Numba's code reaches the emulator, and the way the emulator calls that code."""

from collections.abc import Sequence
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

_C_TYPES = {"i8": "signed char", "i16": "short", "i32": "int", "i64": "long long", "float": "float", "double": "double"}
_PREFIX = "numba_hook_"
_names: dict[str, str] = {}
"""Each hook's name, by its text. A process compiles one kernel."""

_FIXED = {
    "NRT_MemInfo_call_dtor": "void NRT_MemInfo_call_dtor(void*) {}",
    # Only the arguments of an exception are allocated, and nothing reads them.
    "NRT_Allocate": "void* NRT_Allocate(emu_u64) { static emu_u64 unread[512]; return unread; }",
    "numba_attempt_nocopy_reshape": """int numba_attempt_nocopy_reshape(
    long long, void*, void*, long long rank, const long long* shape, long long* strides, long long step, int) {
    for (; rank--; step *= shape[rank]) strides[rank] = step;
    return 1;
}""",
    **{
        f"numba_cpow{suffix}": f"""void numba_cpow{suffix}(const {real}* a, const {real}* b, {real}* out) {{
    const {real} radius = hypot(a[0], a[1]), angle = atan2(a[1], a[0]);
    const {real} length = pow(radius, b[0]) / (b[1] ? exp(angle * b[1]) : 1);
    const {real} phase = angle * b[0] + (b[1] ? b[1] * log(radius) : 0);
    out[0] = length * cos(phase), out[1] = length * sin(phase);
}}"""
        for suffix, real in (("f", "float"), ("", "double"))
    },
}


def define_for_llvm(result: str, parameters: Sequence[str], body: str) -> str:
    """The name of a function that returns `body`, an expression of CUDA in `a`, `b` and `c`. Integers are signed."""
    declared = ", ".join(f"{_C_TYPES[type_]} {name}" for type_, name in zip(parameters, "abcd", strict=False))
    text = f"{_C_TYPES[result]} NAME({declared}) {{ return {body}; }}"
    name = _names.setdefault(text, f"{_PREFIX}{len(_names)}")
    binding.add_symbol(name, 1)  # Numba links what it compiles into this process too, where it is never run.
    return name


def provide(name: str) -> bool:
    """Whether the glue defines a symbol. Only code that no GPU runs reaches the allocator or the interpreter."""
    if name.startswith(("NRT_", "Py", "_Py", "numba_runtime_", "numba_unpickle")) and name not in _FIXED:
        _FIXED[name] = f'void {name}() {{ emu_fail("it called into Python"); }}'
    return name.startswith(_PREFIX) or name in _FIXED


def call(result: Any, parameters: Sequence[Any], body: str) -> tuple[Any, Any]:
    """What an `@intrinsic` returns to compute `body` from its arguments, converted to `parameters`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        returned = types.int32 if result in (types.none, types.boolean) else result
        function_type = ir.FunctionType(context.get_value_type(returned), [arg.type for arg in args])
        name = define_for_llvm(str(function_type.return_type), [str(arg.type) for arg in args], body)
        value = builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), args)
        return context.get_dummy_value() if result == types.none else context.cast(builder, value, returned, result)

    return result(*parameters), generate


def glue(entry: str) -> str:
    """An exception only ends its thread, as on a GPU, so the status that the kernel returns is dropped."""
    definitions = (*_FIXED.values(), *(text.replace("NAME", name) for text, name in _names.items()))
    return "\n".join(
        (
            *(f'extern "C" {definition}' for definition in definitions),
            f'extern "C" int {entry}(void** result, void** exception, void** arguments);',
            f"EMU_EXPORT void emu_entry_0(void** arguments) {{ void *a, *b; {entry}(&a, &b, arguments); }}",
        )
    )


def make_array(context: Any, builder: Any, type_: Any, data: Any, shape: Sequence[Any], steps: Sequence[Any]) -> Any:
    """`steps` are the strides in elements."""
    from numba.np.arrayobj import populate_array

    array = context.make_array(type_)(context, builder)
    itemsize = context.get_constant(types.intp, context.get_abi_sizeof(context.get_data_type(type_.dtype)))
    strides = [builder.mul(step, itemsize) for step in steps]
    populate_array(array, builder.bitcast(data, array.data.type), list(shape), strides, itemsize, meminfo=None)
    return array._getvalue()


def load_arguments(
    context: Any, builder: Any, argument_types: Sequence[Any], in_memory: Sequence[bool], slots: Any
) -> list[Any]:
    """Each array has a buffer, a start, a shape and strides among the slots, and each other argument its bytes."""
    positions = iter(range(1 << 30))

    def slot(type_: Any) -> Any:
        address = builder.load(builder.gep(slots, [ir.Constant(ir.IntType(32), next(positions))]))
        return builder.bitcast(address, context.get_data_type(type_).as_pointer())

    def load(type_: Any, is_in_memory: bool) -> Any:
        if is_in_memory and isinstance(type_, types.Record):
            array = types.Array(type_, 0, "C")
            return context.unpack_value(
                builder, type_, context.make_array(array)(context, builder, load(array, True)).data
            )
        if isinstance(type_, types.Array):
            data = builder.bitcast(builder.load(slot(types.voidptr)), context.get_data_type(type_.dtype).as_pointer())
            start, *sizes = (builder.load(slot(types.intp)) for _ in range(1 + 2 * type_.ndim))
            return make_array(
                context, builder, type_, builder.gep(data, [start]), sizes[: type_.ndim], sizes[type_.ndim :]
            )
        if isinstance(type_, types.Number | types.Boolean | types.Record | types.BaseTuple):
            return context.unpack_value(builder, type_, slot(type_))
        return context.get_constant_null(type_)

    return list(map(load, argument_types, in_memory))
