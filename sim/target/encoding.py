"""Instructions to 32-bit words and back.

An instruction is its 10-bit opcode, five bits for each register (results first) and then its fields, packed from the
least significant bit and padded with zeros to whole words. Addresses count words.
"""

import functools
import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from meshcc.sim.target.instruction import REGISTER_COUNT, Instruction
from meshcc.sim.target.isa import BY_OPCODE, OPCODES, STREAM_MODES, STREAM_OPERANDS, get_element_sizes
from meshcc.sim.target.numbers import to_signed, to_unsigned
from meshcc.sim.target.records import RecordError, require

OPCODE_BITS = 10
REGISTER_BITS = 5


@dataclass(frozen=True)
class StreamOperand:
    """An operand of a vector instruction.

    By `mode`, it is a register; SRAM from `register + offset` in steps of `stride`, inside variable number `target`; or
    channel number `target`, whose receive port advances in the same way.
    """

    mode: str
    register: int
    target: int
    offset: int
    stride: int
    size: int = 4  # of an element, in bytes
    row_stride: int = 0
    plane_stride: int = 0

    @property
    def strides(self) -> tuple[int, int, int]:
        return self.stride, self.row_stride, self.plane_stride


@dataclass(frozen=True)
class Op:
    """One instruction with its operands."""

    instruction: Instruction
    results: tuple[int, ...]
    sources: tuple[int, ...]
    fields: Mapping[str, int]

    def get_choice(self, name: str) -> str:
        """Returns the symbolic value of the field `name`."""
        return next(field.choices[self.fields[name]] for field in self.instruction.fields if field.name == name)

    @property
    def access_bytes(self) -> int:
        if self.instruction.name.endswith(".d"):
            return 8
        return self.fields.get("size", 4)

    @property
    def alignment(self) -> int:
        """The first access of a vector checks the alignment of the whole."""
        return self.access_bytes << self.fields.get("vector", 0)

    @property
    def is_remote_load(self) -> bool:
        return self.instruction.operation in ("ld", "ld.shared") or bool(self.fields.get("load"))

    @functools.cached_property
    def stream_operands(self) -> tuple[StreamOperand, ...]:
        registers = self.sources[1 : 1 + len(STREAM_OPERANDS)]
        sizes = dict(zip(STREAM_OPERANDS, get_element_sizes(self.get_choice("op")), strict=False))
        return tuple(
            StreamOperand(
                mode=STREAM_MODES[self.fields[name]],
                register=register,
                target=self.fields[f"{name}_of"],
                offset=self.fields[f"{name}_offset"],
                stride=self.fields[f"{name}_stride"],
                size=sizes.get(name, 4),
                row_stride=self.fields.get(f"{name}_row", 0),
                plane_stride=self.fields.get(f"{name}_plane", 0),
            )
            for name, register in zip(STREAM_OPERANDS, registers, strict=True)
        )

    @property
    def count_register(self) -> int:
        """The register that holds the element count of a vector instruction."""
        return self.sources[0]

    @property
    def outer_count_registers(self) -> tuple[int, ...]:
        """The registers that hold the row count and the plane count of a nested vector instruction."""
        return self.sources[1 + len(STREAM_OPERANDS) :]

    @functools.cached_property
    def stream_channels(self) -> tuple[StreamOperand | None, StreamOperand | None]:
        """The channel operand that a vector instruction receives from, and the one that it sends to."""
        d, a, b, c = self.stream_operands
        if self.get_choice("op") == "swap":
            return _find_channel_operand(a), _find_channel_operand(c)
        return _find_channel_operand(a, b, c), _find_channel_operand(d)


def _find_channel_operand(*operands: StreamOperand) -> StreamOperand | None:
    return next((operand for operand in operands if operand.mode == "channel"), None)


@functools.cache
def count_words(instruction: Instruction) -> int:
    registers = instruction.result_registers + instruction.source_registers
    bits = OPCODE_BITS + registers * REGISTER_BITS + sum(field.bits for field in instruction.fields)
    return (bits + 31) // 32


def encode_ops(ops: Iterable[Op]) -> bytes:
    code = bytearray()
    for op in ops:
        bits = OPCODES[op.instruction.name]
        position = OPCODE_BITS
        for register in op.results + op.sources:
            require(0 <= register < REGISTER_COUNT, f"there is no register r{register}")
            bits |= register << position
            position += REGISTER_BITS
        for field in op.instruction.fields:
            value = op.fields[field.name]
            require(field.can_encode(value), f"{value} does not fit field '{field.name}' of {op.instruction.name}")
            bits |= to_unsigned(value, field.bits) << position
            position += field.bits
        code += bits.to_bytes(4 * count_words(op.instruction), "little")
    return bytes(code)


def decode_ops(code: bytes) -> dict[int, Op]:
    """Returns the instructions of `code` by word address, in order."""
    require(len(code) % 4 == 0, "the code is not a whole number of words")
    ops: dict[int, Op] = {}
    address = 0
    while 4 * address < len(code):
        (first_word,) = struct.unpack_from("<I", code, 4 * address)
        opcode = to_unsigned(first_word, OPCODE_BITS)
        if opcode not in BY_OPCODE:
            raise RecordError(f"unknown opcode {opcode} at address {address}; a newer meshcc may have made it")
        instruction = BY_OPCODE[opcode]
        end = address + count_words(instruction)
        require(4 * end <= len(code), "the last instruction is truncated")
        bits = int.from_bytes(code[4 * address : 4 * end], "little") >> OPCODE_BITS
        ops[address] = _decode_operands(instruction, bits, address)
        address = end
    return ops


def _decode_operands(instruction: Instruction, bits: int, address: int) -> Op:
    registers: list[int] = []
    for _ in range(instruction.result_registers + instruction.source_registers):
        bits, register = divmod(bits, REGISTER_COUNT)
        registers.append(register)
    fields: dict[str, int] = {}
    for field in instruction.fields:
        bits, value = divmod(bits, 1 << field.bits)
        if field.signed:
            value = to_signed(value, field.bits)
        require(field.can_encode(value), f"unknown '{field.name}' at address {address}")
        fields[field.name] = value
    require(bits == 0, f"reserved bits are set at address {address}; a newer meshcc may have made it")
    results = tuple(registers[: instruction.result_registers])
    sources = tuple(registers[instruction.result_registers :])
    return Op(instruction, results, sources, fields)
