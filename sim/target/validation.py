"""Validates an image before an engine runs it. The engines rely on these checks."""

import math
import re

from meshcc.sim.target.addresses import MAX_SMALL_BYTES
from meshcc.sim.target.encoding import Op, decode_ops
from meshcc.sim.target.image import AccessDescriptor, GlobalVariable, Image, Kernel, Parameter, Variable, Variant
from meshcc.sim.target.index_exprs import parse_index_expr
from meshcc.sim.target.instruction import ZERO_REGISTER, Unit
from meshcc.sim.target.isa import ISA
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.records import RecordError, require
from meshcc.sim.target.schedule import check_schedule

MAX_ARGUMENT_BYTES = 32764
NEVER_FALL_THROUGH = ("exit", "jump", "ret", "trap")
UNITS_THAT_OVERLAP_LOADS = (Unit.ARITHMETIC, Unit.STATE, Unit.LOCAL, Unit.REMOTE)
_ACCESS_SYMBOL = r"(thread|block|block_dim|grid_dim)\.[xyz]|arg\d+|loop\d+|unknown"


class CodeError(RecordError):
    """An error in one instruction of a variant."""

    def __init__(self, message: str, variant: Variant, address: int) -> None:
        super().__init__(message)
        self.variant = variant
        self.address = address


def check_image(image: Image) -> None:
    variable_names = {global_variable.name for global_variable in image.global_variables}
    require(len(variable_names) == len(image.global_variables), "two global variables have the same name")
    for global_variable in image.global_variables:
        _check_global_variable(global_variable, variable_names)
    require(len({kernel.name for kernel in image.kernels}) == len(image.kernels), "two kernels have the same name")
    for kernel in image.kernels:
        for parameter in kernel.parameters:
            require(_is_well_formed(parameter), f"parameter '{parameter.name}' is malformed")
            require(
                parameter.handle_variable in ("", *variable_names), f"the texture '{parameter.name}' is in no datum"
            )
        for variant in kernel.variants:
            _check_variant(image, kernel, variant)
            _check_code(image, kernel, variant)


def _check_global_variable(global_variable: GlobalVariable, variable_names: set[str]) -> None:
    require(
        len(global_variable.contents) <= global_variable.size <= MAX_SMALL_BYTES,
        f"datum '{global_variable.name}' has an impossible size",
    )
    for relocation in global_variable.relocations:
        fits = 0 <= relocation.offset <= global_variable.size - 8
        require(fits and relocation.symbol in variable_names, f"datum '{global_variable.name}' has a bad relocation")


def _is_well_formed(parameter: Parameter) -> bool:
    if parameter.offset < 0 or parameter.offset + parameter.size > MAX_ARGUMENT_BYTES:
        return False
    if not re.fullmatch(r"\*?([iu][1248]|f[248]|b1|V)", parameter.kind):
        return False
    if parameter.kind.startswith("*"):
        return parameter.size == 8
    if parameter.kind == "V":
        return parameter.size > 0
    return parameter.size == int(parameter.kind[1:])


def _check_variant(image: Image, kernel: Kernel, variant: Variant) -> None:
    machine = image.machine
    description = f"kernel '{kernel.name}'"
    is_word_aligned = variant.stack_bytes >= 0 and variant.stack_bytes % 4 == 0
    fits = len(variant.code) + variant.stack_bytes <= machine.sram_bytes
    require(is_word_aligned and fits, f"the code and stack of {description} do not fit a PE's SRAM")
    require(0 <= variant.shared_bytes < 1 << 31, f"{description} has an impossible amount of shared memory")
    for variable in variant.variables:
        require(
            _is_in_bounds(variable, variant), f"variable '{variable.name}' of {description} lies outside its memory"
        )
    if variant.placement is None:
        require(not variant.channels, f"{description} has channels but no placement")
    else:
        require(variant.placement.fits_machine(machine), f"the block of {description} does not fit the mesh")
        check_schedule(variant.channels, variant.placement, machine)
    if grid_mapping := variant.grid_mapping:
        blocks = math.prod(variant.specialization.grid)
        covers_grid = grid_mapping.kind != "listed" or len(grid_mapping.regions) == blocks
        require(
            blocks and covers_grid and grid_mapping.kind != "raster",
            f"the arrangement of {description} is not for its grid",
        )
    for access in variant.accesses:
        _check_access(access)


def _is_in_bounds(variable: Variable, variant: Variant) -> bool:
    capacity = variant.shared_bytes if variable.shared else variant.stack_bytes
    is_dynamic = variable.shared and variable.size == -1
    if is_dynamic:
        return 0 <= variable.start <= capacity
    return variable.size >= 0 and 0 <= variable.start <= capacity - variable.size


def _check_access(access: AccessDescriptor) -> None:
    require(
        re.fullmatch(r"arg\d+|(shared)?@.+|\*", access.target) and access.size in (1, 2, 4, 8),
        "invalid access descriptor",
    )
    require(access.displacements, "invalid access descriptor")
    for text in access.texts:
        for symbol in parse_index_expr(text).symbols:
            require(re.fullmatch(_ACCESS_SYMBOL, symbol), "invalid access descriptor")


def _check_code(image: Image, kernel: Kernel, variant: Variant) -> None:
    description = f"kernel '{kernel.name}'"
    ops = decode_ops(variant.code)
    require(ops and ops[max(ops)].instruction.name in NEVER_FALL_THROUGH, f"the code of {description} runs off its end")
    targets = {op.fields["target"] for op in ops.values() if "target" in op.fields}
    pending: set[int] = set()
    for address, op in ops.items():
        try:
            require(op.fields.get("target", 0) in ops, "its target is not an instruction")
            _check_op(image, kernel, variant, op)
            _check_waits(op, pending, address in targets)
        except RecordError as error:
            raise CodeError(f"{op.instruction.name} at {address} in {description}: {error}", variant, address) from None


def _check_waits(op: Op, pending: set[int], is_target: bool) -> None:
    """Checks that a load's result is used only after a `wait` in the same basic block, since registers have no
    interlock.

    `pending` has the registers of the loads in flight, and is updated.
    """
    instruction = op.instruction
    if pending:
        may_overlap = instruction.unit in UNITS_THAT_OVERLAP_LOADS and not is_target
        require(may_overlap, "a load is still in flight; put a `wait` before it")
        used = set(op.sources + op.results) - {ZERO_REGISTER}
        require(pending.isdisjoint(used), "it uses the register of a load before the `wait`")
    if instruction.name == "wait":
        pending.clear()
    elif instruction.unit is Unit.REMOTE:
        pending.update(op.results)


def _check_variable(variant: Variant, number: int, shared: bool) -> None:
    if number != 0:
        exists = number <= len(variant.variables) and variant.variables[number - 1].shared == shared
        require(exists, "it names a variable that is not there")


def _check_op(image: Image, kernel: Kernel, variant: Variant, op: Op) -> None:
    fields = op.fields
    name = op.instruction.name
    require(op.access_bytes in (1, 2, 4, 8), "the size must be 1, 2 or 4")
    if "variable" in fields:
        _check_variable(variant, fields["variable"], op.instruction.unit is Unit.REMOTE)
    require(fields.get("channel", -1) < len(variant.channels), "it names a channel that is not there")
    require(fields.get("datum", -1) < len(image.global_variables), "it names a datum that is not there")
    require(fields.get("note", 0) <= len(variant.notes), "it names a note that is not there")
    last_word = fields.get("word", -1) + fields.get("words", 1) - 1
    require(fields.get("words", 1) > 0, "it copies nothing")
    require(4 * last_word < kernel.argument_bytes, "it reads past the kernel's arguments")
    require(fields.get("frame", 0) % 4 == 0 and fields.get("needs", 4) >= 4, "the frame sizes are impossible")
    if name.startswith("red"):
        require(op.get_choice("op") != "cas", "`cas` needs `atom`")
    if op.instruction.unit is Unit.STREAM:
        _check_vector_instruction(variant, op)
    if name == "stream.nested":
        _check_nested_vector_instruction(image.machine, op)


def _check_vector_modes(operation: str, modes: list[str]) -> None:
    arity = len(ISA[operation].sources)
    target, *others = modes
    inputs = others[:arity]
    unused_modes = others[arity:]
    has_operands = "unused" not in (target, *inputs) and all(mode == "unused" for mode in unused_modes)
    require(has_operands, f"`{operation}` takes {arity} operands")
    require(inputs.count("channel") <= 1, "a stream can receive from one channel")
    if target == "register":
        accumulates = inputs[-1] == "register"
        require(accumulates and "channel" not in inputs, "only SRAM can be folded into a register")


def _check_vector_instruction(variant: Variant, op: Op) -> None:
    operation = op.get_choice("op")
    operands = op.stream_operands
    modes = [operand.mode for operand in operands]
    if operation == "swap":
        require(modes == ["memory", "channel", "memory", "channel"], "a swap is memory, channel, memory, channel")
    else:
        _check_vector_modes(operation, modes)
    require(not op.fields.get("background") or any(op.stream_channels), "only a stream on a channel has a background")
    for operand in operands:
        if operand.mode == "channel":
            require(operand.target < len(variant.channels), "it names a channel that is not there")
        elif operand.mode == "memory":
            _check_variable(variant, operand.target, shared=False)
            unit_name = "words" if operand.size == 4 else "halves of words"
            require(
                all(stride % operand.size == 0 for stride in operand.strides), f"a stride must be whole {unit_name}"
            )


def _check_nested_vector_instruction(machine: Machine, op: Op) -> None:
    require(not any(op.stream_channels), "it cannot use a channel")
    has_planes = any(operand.plane_stride for operand in op.stream_operands)
    dimensions = 3 if has_planes else 2
    message = f"it has {dimensions} dimensions, and the machine's `stream_dimensions` is {machine.stream_dimensions}"
    require(dimensions <= machine.stream_dimensions, message)
