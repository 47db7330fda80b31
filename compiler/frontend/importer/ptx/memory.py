"""Addresses, loads and stores."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager

from xdsl.dialects.builtin import i1, i32, i64
from xdsl.ir import Attribute, SSAValue

from meshcc.compiler.frontend.importer.ptx.registers import SINK, TYPES, Registers, get_type_size
from meshcc.compiler.frontend.llvm.syntax import UnsupportedError
from meshcc.compiler.frontend.ptx.syntax import Address, Expression, Instruction, Operand, Vector
from meshcc.compiler.ir.builder import Builder
from meshcc.dialects import mesh
from meshcc.sim.target.addresses import LOCAL_SEGMENT, SHARED_SEGMENT

# An address in one of these spaces is the low word of a pointer. A cluster is always a single block.
_SEGMENTS = {**dict.fromkeys(("shared", "shared::cta", "shared::cluster"), SHARED_SEGMENT), "local": LOCAL_SEGMENT}
SPACES = {*_SEGMENTS, "global", "const"}
SCOPES = {"cta", "cluster", "gpu", "sys"}  # there is one memory, so they are all the same
ORDERS = {"relaxed", "acquire", "release", "acq_rel"}
# Programs poll by way of `cg`, since it passes a GPU's L1.
_SYNCHRONIZING_MODIFIERS = {*ORDERS, "volatile", "mmio", "cv", "cg"}
_CACHE_HINTS = {"weak", "nc", "ca", "cs", "lu", "wb", "wt"}
LANES = {"v2": 2, "v4": 4, "v8": 8}
_MAX_SCALAR_BYTES = 8  # bytes
_MAX_ATOMIC_BYTES = 16


def _split_address(address: Operand) -> tuple[Operand, Operand]:
    if isinstance(address, Expression) and address.operator in "+-":
        base, offset = _split_address(address.left)
        return base, Expression(offset, address.operator, address.right)
    return address, 0


def build_pointer(registers: Registers, operand: Operand, space: str) -> SSAValue:
    """`space` is empty for a generic address."""
    if not isinstance(operand, Address) or len(operand.parts) != 1:
        raise UnsupportedError("this PTX needs an address, such as [%1] or [%1 + 4]")
    builder = registers.builder
    base, offset = _split_address(operand.parts[0])
    if space in _SEGMENTS:
        low = builder.resize(registers.read(base, i32), i64)
        start = builder.reinterpret(builder.binary("or", low, _SEGMENTS[space] << 32), mesh.ptr)
    else:
        start = registers.read(base, mesh.ptr)
    return start if offset == 0 else builder.offset(start, registers.read(offset, i32))


@contextmanager
def insert_fences(builder: Builder, instruction: Instruction) -> Generator[None]:
    """Puts the fences that the memory order of `instruction` requires around an access."""
    if {"release", "acq_rel"} & set(instruction.options):
        builder.insert(mesh.FenceOp())
    yield
    if {"acquire", "acq_rel"} & set(instruction.options):
        builder.insert(mesh.FenceOp())


class PtxAccess:
    """A load or a store. A vector goes through a local variable, so that it is moved as a whole."""

    def __init__(self, registers: Registers, instruction: Instruction, data: Operand, address: Operand) -> None:
        self.registers = registers
        self.builder = registers.builder
        self.instruction = instruction
        options = instruction.options
        (type_name,) = instruction.types
        self.type: Attribute = TYPES[type_name]
        self.is_signed = type_name.startswith("s")
        self.is_synchronizing = not _SYNCHRONIZING_MODIFIERS.isdisjoint(options)
        self.elements: Sequence[Operand] = data.elements if isinstance(data, Vector) else (data,)
        self.size = len(self.elements) * get_type_size(self.type)
        if len(self.elements) != next((LANES[option] for option in options if option in LANES), 1):
            raise UnsupportedError(f"'{instruction.name}' in this PTX has the wrong number of registers")
        self.pointer = build_pointer(registers, address, next(filter(SPACES.__contains__, options), ""))

    @staticmethod
    def is_supported(instruction: Instruction) -> bool:
        known = {*SPACES, *SCOPES, *_SYNCHRONIZING_MODIFIERS, *_CACHE_HINTS, *LANES}
        has_type = len(instruction.types) == 1 and TYPES.get(instruction.types[0], i1) != i1
        return has_type and known.issuperset(instruction.options) and len(instruction.operands) == 2

    def _copy_vector(self, target: SSAValue, source: SSAValue, helper: str) -> None:
        builder = self.builder
        if not self.is_synchronizing:
            builder.copy(target, source, self.size, min(self.size, _MAX_ATOMIC_BYTES))
        elif self.size <= _MAX_SCALAR_BYTES:
            whole = builder.load(source, TYPES[f"b{8 * self.size}"], volatile=source is self.pointer)
            builder.store(target, whole, volatile=target is self.pointer)
        else:
            for start in range(0, self.size, _MAX_ATOMIC_BYTES):
                ends = builder.offset(target, start), builder.offset(source, start)
                self.registers.importer.call_library(helper, *ends)

    def _build_element_pointers(self, variable: SSAValue) -> list[SSAValue]:
        return [self.builder.offset(variable, start) for start in range(0, self.size, get_type_size(self.type))]

    def emit_load(self) -> None:
        builder = self.builder
        with insert_fences(builder, self.instruction):
            if len(self.elements) == 1:
                values = [builder.load(self.pointer, self.type, volatile=self.is_synchronizing)]
            else:
                variable = builder.alloca(self.size, min(self.size, _MAX_ATOMIC_BYTES))
                self._copy_vector(variable, self.pointer, "__mesh_load_16_bytes")
                values = [
                    builder.load(element_pointer, self.type)
                    for element_pointer in self._build_element_pointers(variable)
                ]
        for element, value in zip(self.elements, values, strict=True):
            self.registers.write(element, value, self.is_signed)

    def emit_store(self) -> None:
        builder = self.builder
        if SINK in self.elements:
            raise UnsupportedError("a store of part of a vector is not supported in PTX")
        values = [self.registers.read(element, self.type) for element in self.elements]
        with insert_fences(builder, self.instruction):
            if len(values) == 1:
                builder.store(self.pointer, values[0], volatile=self.is_synchronizing)
                return
            variable = builder.alloca(self.size, min(self.size, _MAX_ATOMIC_BYTES))
            for element_pointer, value in zip(self._build_element_pointers(variable), values, strict=True):
                builder.store(element_pointer, value)
            self._copy_vector(self.pointer, variable, "__mesh_store_16_bytes")
