"""Functions that are operations: LLVM's intrinsics, some of the C library, and the `__mesh_` ones of our headers."""

import functools
import re
from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import UnitAttr, f32, i8, i32, i64
from xdsl.ir import Operation, SSAValue

from meshcc.compiler.frontend.importer.address_spaces import (
    import_annotation,
    import_grid_constants,
    import_is_constant,
)
from meshcc.compiler.frontend.importer.constants import Address, evaluate_constant_address
from meshcc.compiler.frontend.importer.function import Importer
from meshcc.compiler.frontend.importer.memory import copy_bytes
from meshcc.compiler.frontend.importer.subnormals import build_math, flush_subnormal
from meshcc.compiler.frontend.importer.symbols import demangle_identifiers
from meshcc.compiler.frontend.importer.values import get_ir_type, is_in_memory
from meshcc.compiler.frontend.llvm.syntax import Instruction, Operand, UnsupportedError
from meshcc.compiler.ir.values import get_all_ones, get_bit_width, is_float, select_instruction_name
from meshcc.dialects import mesh
from meshcc.sim.target.arithmetic import MATH_FUNCTIONS

Intrinsic = Callable[[Importer, Instruction], SSAValue | None]

# Functions that are one instruction, by their names in C (for doubles) and in LLVM.
_INSTRUCTIONS = {
    **{name: name for name in (*MATH_FUNCTIONS, "sqrt", "floor", "ceil", "trunc", "rint", "fma", "fmin", "fmax")},
    "nearbyint": "rint",
    "roundeven": "rint",
    "minnum": "fmin",
    "maxnum": "fmax",
    "fmuladd": "fma",
}
_REFINED = ("cbrt", "tanh")  # the device library has these for doubles, since CUDA bounds their errors by 1 ulp
_BIT_INSTRUCTIONS = {"ctpop": "popc", "ctlz": "clz", "bitreverse": "brev"}
# Each takes the arguments of the call.
_OPERATIONS: dict[str, Callable[..., Operation]] = {
    "__mesh_barrier_count": mesh.BarrierOp,
    "__mesh_grid_barrier": mesh.GridBarrierOp,
    "__mesh_exit": mesh.ExitOp,
    "__mesh_fence": mesh.FenceOp,
    "__mesh_clock": mesh.ClockOp,
    "__mesh_shared_bytes": functools.partial(mesh.IndexOp, "shared_bytes"),
    "__mesh_is_cooperative": functools.partial(mesh.IndexOp, "is_cooperative"),
    "__mesh_vote": mesh.VoteOp,
    "__mesh_shuffle": mesh.ShuffleOp,
    "__mesh_converge": mesh.ConvergeOp,
    "__mesh_send": mesh.SendOp,
    "__mesh_shift": mesh.ShiftOp,
    "__mesh_rotate": mesh.RotateOp,
    "__mesh_broadcast": mesh.BroadcastOp,
}
_ARRAY_OPERATIONS: dict[str, type[mesh.ArrayCollective]] = {
    "__mesh_shift_n": mesh.ShiftArrayOp,
    "__mesh_rotate_n": mesh.RotateArrayOp,
    "__mesh_broadcast_n": mesh.BroadcastArrayOp,
    "__mesh_reduce_n": mesh.ReduceArrayOp,
    "__mesh_allreduce_n": mesh.AllreduceArrayOp,
    "__mesh_alltoall_n": mesh.AllToAllOp,
    "__mesh_exchange": mesh.NeighbourhoodOp,
}
_IGNORED_INTRINSICS = (
    "assume",
    "prefetch",
    "lifetime",
    "invariant",
    "experimental",
    "donothing",
    "sideeffect",
    "va_end",
)


def _import_arguments(importer: Importer, call: Instruction, constants: int = 0) -> list[SSAValue]:
    """Returns the arguments of `call` without the last `constants`, which are constants."""
    return [importer.import_operand(operand) for operand in call.operands[1 : len(call.operands) - constants]]


def _get_constants(operands: Sequence[Operand]) -> list[int]:
    numbers = [operand.value for operand in operands if isinstance(operand.value, int)]
    assert len(numbers) == len(operands)
    return numbers


# The calls of our headers.


def _import_operation(construct: Callable[..., Operation], importer: Importer, call: Instruction) -> SSAValue | None:
    op = importer.builder.insert(construct(*_import_arguments(importer, call)))
    return next(iter(op.results), None)


def _import_receive(importer: Importer, call: Instruction) -> SSAValue:
    (direction,) = _import_arguments(importer, call)
    assert call.type
    return importer.builder.insert_value(mesh.ReceiveOp(direction, get_ir_type(call.type)))


def _import_array_operation(kind: type[mesh.ArrayCollective], importer: Importer, call: Instruction) -> None:
    """The call ends with the element's size, its alignment and, for a reduction, the letter of its number format."""
    size, align, letter = _get_constants(call.operands[-3:])
    if letter and size > 8:
        raise UnsupportedError("only numbers of up to 64 bits can be reduced")
    element = mesh.Element(size, align, f"{chr(letter)}{8 * size}" if letter else "")
    importer.builder.insert(kind(element, *_import_arguments(importer, call, constants=3)))


def _import_allreduce(importer: Importer, call: Instruction) -> SSAValue:
    if is_in_memory(call.operands[1].type):
        raise UnsupportedError("only numbers of up to 64 bits can be reduced")
    value, operation, axis = _import_arguments(importer, call, constants=1)
    (letter,) = _get_constants(call.operands[-1:])
    return importer.builder.insert_value(mesh.AllreduceOp(value, operation, axis, unsigned=chr(letter) == "u"))


def _import_view(importer: Importer, call: Instruction) -> SSAValue:
    (handle,) = _import_arguments(importer, call, constants=1)
    (byte_offset,) = _get_constants(call.operands[-1:])
    assert call.type
    return importer.builder.insert_value(mesh.ViewOp(handle, byte_offset, get_ir_type(call.type)))


def _import_atomic(operation: str, importer: Importer, call: Instruction) -> SSAValue:
    return importer.builder.insert_value(mesh.AtomicOp(operation, *_import_arguments(importer, call)))


def _import_named_instruction(name: str, importer: Importer, call: Instruction) -> SSAValue:
    return build_math(importer, name, *_import_arguments(importer, call))


def _import_fusable_instruction(name: str, importer: Importer, call: Instruction) -> SSAValue:
    op = mesh.MathOp(name, _import_arguments(importer, call))
    if importer.unit.unit.fused:
        op.fusable = UnitAttr()
    return importer.builder.insert_value(op)


# Arithmetic.


def _import_math(name: str, importer: Importer, call: Instruction) -> SSAValue:
    arguments = _import_arguments(importer, call)
    return build_math(importer, select_instruction_name(name, arguments[0].type, arguments[0].type), *arguments)


def _import_bit_instruction(name: str, importer: Importer, call: Instruction) -> SSAValue:
    value = importer.import_operand(call.operands[1])
    return importer.builder.math(select_instruction_name(name, value.type, value.type), value)


def _import_fabs(importer: Importer, call: Instruction) -> SSAValue:
    builder = importer.builder
    (value,) = _import_arguments(importer, call)
    bits = builder.reinterpret(value, i32 if value.type == f32 else i64)
    magnitude = builder.reinterpret(builder.binary("and", bits, get_all_ones(bits.type) >> 1), value.type)
    return flush_subnormal(importer, magnitude)


def _import_min_max(operation: str, importer: Importer, call: Instruction) -> SSAValue:
    return importer.builder.binary(operation, *_import_arguments(importer, call))


# Memory, output and faults.


def _import_memory_intrinsic(name: str, importer: Importer, call: Instruction) -> SSAValue:
    """`memcpy`, `memmove` or `memset`. With a constant size it is an operation, which may end in registers."""
    builder = importer.builder
    target, source, count = call.operands[1:4]
    if name == "memmove" or not isinstance(count.value, int):
        second = importer.import_operand(source)
        if name == "memset":
            second = builder.resize(second, i32)
        importer.call_library(
            name, importer.import_operand(target), second, builder.resize(importer.import_operand(count), i64)
        )
    elif name == "memcpy":
        copy_bytes(importer, target, source, count.value)
    elif count.value:
        pointer = importer.import_operand(target)
        byte = builder.resize(importer.import_operand(source), i8)
        builder.insert(mesh.FillOp(pointer, byte, count.value, target.align))
    return importer.import_operand(target)


def _import_printf(importer: Importer, call: Instruction) -> SSAValue:
    builder = importer.builder
    if any(operand.byval or is_in_memory(operand.type) for operand in call.operands):
        raise UnsupportedError("printf cannot print a class or a 128-bit integer")
    text, *values = _import_arguments(importer, call)
    packed = builder.alloca(8 * len(values), 8, "printf arguments")
    for position, value in enumerate(values):
        slot = builder.offset(packed, 8 * position)
        is_full_width = is_float(value.type) or get_bit_width(value.type) == 64
        builder.store(slot, value if is_full_width else builder.resize(value, i64, is_signed=True))
    if evaluate_constant_address(importer.layout, call.operands[1]) not in (None, Address("", 0)):
        builder.insert(mesh.PrintOp(text, packed))
        return builder.constant(len(values))
    has_format = builder.compare("ne", text, 0)
    with builder.build_if(has_format):
        builder.insert(mesh.PrintOp(text, packed))
    return builder.select(has_format, len(values), -1)


def _import_assert_fail(importer: Importer, call: Instruction) -> None:
    known = importer.find_constant_contents(call.operands[1], 1)
    importer.builder.trap("assert", known.contents.data.decode(errors="replace") if known else "")


def _import_trap(importer: Importer, _: Instruction) -> None:
    importer.builder.trap("trap")


def _import_barrier(importer: Importer, _: Instruction) -> None:
    importer.builder.insert(mesh.BarrierOp())


def _import_va_start(importer: Importer, call: Instruction) -> None:
    assert importer.extra_arguments
    importer.builder.store(importer.import_operand(call.operands[1]), importer.extra_arguments)


def _import_va_copy(importer: Importer, call: Instruction) -> None:
    target, source = _import_arguments(importer, call)
    importer.builder.store(target, importer.builder.load(source, mesh.ptr))


def _import_ptrmask(importer: Importer, call: Instruction) -> SSAValue:
    """Builds an offset, so that the result is still known to point into the same variable."""
    builder = importer.builder
    pointer, mask = _import_arguments(importer, call)
    position = builder.resize(builder.reinterpret(pointer, i64), i32)
    return builder.offset(pointer, builder.sub(builder.build_and(position, builder.resize(mask, i32)), position))


def _reject_variable_length_array(_importer: Importer, _call: Instruction) -> None:
    raise UnsupportedError("arrays of variable length are not supported in device code")


def _import_first_argument(importer: Importer, call: Instruction) -> SSAValue:
    return importer.import_operand(call.operands[1])


def _import_as_zero(importer: Importer, call: Instruction) -> SSAValue | None:
    return importer.builder.constant_from_bits(0, get_ir_type(call.type)) if call.type else None


_LLVM_INTRINSICS: dict[str, Intrinsic] = {
    **{name: functools.partial(_import_math, instruction) for name, instruction in _INSTRUCTIONS.items()},
    **{name: functools.partial(_import_memory_intrinsic, name) for name in ("memcpy", "memmove", "memset")},
    **{name: functools.partial(_import_min_max, name) for name in ("smin", "smax", "umin", "umax")},
    **dict.fromkeys(_IGNORED_INTRINSICS, _import_as_zero),
    "fabs": _import_fabs,
    "expect": _import_first_argument,
    "launder": _import_first_argument,
    "trap": _import_trap,
    "debugtrap": _import_trap,
    "va_start": _import_va_start,
    "va_copy": _import_va_copy,
    "ptrmask": _import_ptrmask,
    "var": import_annotation,
    "stacksave": _reject_variable_length_array,
}
_BY_NAME: dict[str, Intrinsic] = {
    **{
        name + suffix: _LLVM_INTRINSICS[name]
        for name in (*_INSTRUCTIONS, "fabs")
        for suffix in ("", "f")
        if name + suffix not in _REFINED
    },
    **{name: _LLVM_INTRINSICS[name] for name in ("memcpy", "memmove", "memset")},
    **{name: functools.partial(_import_operation, kind) for name, kind in _OPERATIONS.items()},
    **{name: functools.partial(_import_array_operation, kind) for name, kind in _ARRAY_OPERATIONS.items()},
    "__mesh_recv": _import_receive,
    "__mesh_allreduce": _import_allreduce,
    "__mesh_view": _import_view,
    "__mesh_is_constant": import_is_constant,
    "__mesh_get_grid_constants": import_grid_constants,
    "__assert_fail": _import_assert_fail,
    "printf": _import_printf,
    "llvm.nvvm.barrier.cta.sync.aligned.all": _import_barrier,
}


def find_intrinsic(symbol: str) -> Intrinsic | None:
    """Returns the rule that imports a call of `symbol`, which the program does not define, if there is one."""
    name = demangle_identifiers(symbol)[-1] if "__mesh_" in symbol else symbol
    if name.startswith("__mesh_atomic_"):
        return functools.partial(_import_atomic, name.removeprefix("__mesh_atomic_"))
    if name.startswith("__mesh_instruction_"):
        return functools.partial(_import_named_instruction, name.removeprefix("__mesh_instruction_").replace("_", "."))
    if name.startswith("__mesh_fusable_"):
        return functools.partial(_import_fusable_instruction, name.removeprefix("__mesh_fusable_").replace("_", "."))
    if name.startswith("llvm.is.constant"):
        return _import_as_zero
    if name in _BY_NAME or not name.startswith("llvm."):
        return _BY_NAME.get(name)
    base_name = name.split(".")[1]
    if base_name in _BIT_INSTRUCTIONS and name.endswith((".i32", ".i64")):
        return functools.partial(_import_bit_instruction, _BIT_INSTRUCTIONS[base_name])
    return None if name.endswith(".i128") else _LLVM_INTRINSICS.get(base_name)


def get_library_name(symbol: str) -> str:
    """The device library has LLVM's other intrinsics: those of mathematics under C's names."""
    if not symbol.startswith("llvm."):
        return symbol
    if math := re.fullmatch(r"llvm\.(copysign|l*round|l+rint|exp10|ldexp)\.(?:i\d+\.)?f(32|64)(\.i32)?", symbol):
        return math[1] + ("f" if math[2] == "32" else "")
    return f"__mesh_{symbol.replace('.', '_')}"
