"""Imports calls.

A result that is held in memory goes where an extra first argument points. The extra arguments of a variadic function
are packed into a variable, whose address is an extra last argument.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import FunctionType
from xdsl.ir import SSAValue

from meshcc.compiler.frontend.importer.function import Importer, register_import_rule
from meshcc.compiler.frontend.importer.intrinsics import find_intrinsic, get_library_name
from meshcc.compiler.frontend.importer.subnormals import flush_subnormal
from meshcc.compiler.frontend.importer.values import get_ir_type, is_in_memory
from meshcc.compiler.frontend.llvm.layout import round_up
from meshcc.compiler.frontend.llvm.syntax import Header, Instruction, Local, Operand, Symbol
from meshcc.dialects import mesh
lazy from meshcc.compiler.frontend.importer.ptx.statements import import_assembly

ARGUMENT_VARIABLE = "agg.tmp"  # how clang's name starts for a variable that it makes only to pass
# The functions of the device library that never flush, and those that have a separate version for `--ftz=true`.
_BITWISE_FUNCTIONS = ("copysignf", "__mesh_llvm_is_fpclass_f32")
_FTZ_FUNCTIONS = {"nextafterf": "__mesh_nextafterf_ftz"}


def build_function_type(header: Header) -> FunctionType:
    inputs = [get_ir_type(parameter.type) for parameter in header.parameters]
    if header.is_variadic:
        inputs.append(mesh.ptr)
    if header.result and is_in_memory(header.result):
        return FunctionType.from_lists([mesh.ptr, *inputs], [])
    return FunctionType.from_lists(inputs, [get_ir_type(header.result)] if header.result else [])


def _import_argument(importer: Importer, operand: Operand) -> SSAValue:
    """The callee may change a struct that it gets by value, so it gets a copy, unless `operand` is one already."""
    value = importer.import_operand(operand)
    is_temporary = isinstance(operand.value, Local) and operand.value.name.startswith(ARGUMENT_VARIABLE)
    if operand.byval is None or is_temporary:
        return value
    size = importer.layout.get_size(operand.byval)
    copy = importer.builder.alloca(size, operand.align)
    importer.builder.copy(copy, value, size, operand.align)
    return copy


def _pack_variadic_arguments(importer: Importer, operands: Sequence[Operand]) -> SSAValue:
    """Stores each of `operands` at its own alignment, which is where clang's `va_arg` reads it."""
    builder = importer.builder
    offsets = list[int]()
    end = 0
    for operand in operands:
        extent = importer.layout.get_type_layout(operand.byval or operand.type)
        align = max(extent.align, operand.align) if operand.byval else extent.align
        start = round_up(end, align)
        offsets.append(start)
        end = start + extent.size
    variable = builder.alloca(end, 16, "extra arguments")
    for operand, offset in zip(operands, offsets, strict=True):
        target = builder.offset(variable, offset)
        value = importer.import_operand(operand)
        if operand.byval or is_in_memory(operand.type):
            builder.copy(target, value, importer.layout.get_size(operand.byval or operand.type), operand.align)
        else:
            builder.store(target, value)
    return variable


def _call_by_name(importer: Importer, name: str, arguments: Sequence[SSAValue]) -> SSAValue | None:
    """The device library keeps subnormals, so a caller that does not flushes the arguments and the result."""
    program = importer.program
    if (
        not importer.flushes_subnormals
        or name in _BITWISE_FUNCTIONS
        or program.symbols.is_defined_by_program(importer.unit, name)
    ):
        return importer.build_call(
            program.import_function(importer.unit, name, importer.reported_location, importer.is_ieee), arguments
        )
    function = program.import_function(importer.unit, _FTZ_FUNCTIONS.get(name, name), importer.reported_location)
    result = importer.build_call(function, [flush_subnormal(importer, argument) for argument in arguments])
    return result and flush_subnormal(importer, result)


@register_import_rule("asm")
def _import_asm(importer: Importer, call: Instruction) -> SSAValue | None:
    return import_assembly(importer, call)


@register_import_rule("call")
def _import_call(importer: Importer, call: Instruction) -> SSAValue | None:
    callee, *operands = call.operands
    if isinstance(callee.value, Symbol):
        name = callee.value.name
        if (intrinsic := find_intrinsic(name)) and not importer.program.symbols.is_defined_by_program(
            importer.unit, name
        ):
            return intrinsic(importer, call)
    fixed = call.numbers[0] if call.numbers else len(operands)
    arguments = [_import_argument(importer, operand) for operand in operands[:fixed]]
    if call.numbers:
        arguments.append(_pack_variadic_arguments(importer, operands[fixed:]))
    in_memory = importer.allocate_temporary(call.type) if call.type and is_in_memory(call.type) else None
    if in_memory:
        arguments.insert(0, in_memory)
    if isinstance(callee.value, Symbol):
        return _call_by_name(importer, get_library_name(callee.value.name), arguments) or in_memory
    result = get_ir_type(call.type) if call.type and not in_memory else None
    return (
        importer.builder.insert(mesh.IndirectCallOp(importer.import_operand(callee), arguments, result)).result
        or in_memory
    )
