"""The state of importing one function: its values, and the means to make operands, variables and calls."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Attribute, SSAValue

from meshcc.compiler.frontend.importer.constants import Address, Contents, evaluate_constant_address, get_float_bits
from meshcc.compiler.frontend.importer.symbols import Definition, LinkedUnit, Symbols
from meshcc.compiler.frontend.importer.thread_variables import ThreadVariable
from meshcc.compiler.frontend.importer.values import get_ir_type, is_in_memory, iterate_covering_scalars
from meshcc.compiler.frontend.llvm.module import LlvmGlobalVariable
from meshcc.compiler.frontend.llvm.syntax import (
    FloatConstant,
    Instruction,
    Integer,
    Local,
    Operand,
    Type,
    UnsupportedError,
)
from meshcc.compiler.ir.builder import UNKNOWN_LOCATION, Builder
from meshcc.compiler.ir.values import INTEGERS, get_bit_width, is_float
from meshcc.dialects import mesh
from meshcc.sim.target.numbers import decode_float

# CUDA's built-in variables. Each is three words, and its name in `mesh.index` is this and the axis.
INDEX_VARIABLES = {"threadIdx": "thread", "blockIdx": "block", "blockDim": "block_dim", "gridDim": "grid_dim"}

type Rule = Callable[[Importer, Instruction], SSAValue | None]
RULES: dict[str, Rule] = {}


def register_import_rule[AnyRule: Rule](*opcodes: str) -> Callable[[AnyRule], AnyRule]:
    """Registers the function that imports the instructions `opcodes`, and returns their result."""

    def register(rule: AnyRule) -> AnyRule:
        RULES.update(dict.fromkeys(opcodes, rule))
        return rule

    return register


class Program(Protocol):
    """Each method imports what it is asked for, once. `origin` is the line of the program that needs it."""

    symbols: Symbols
    carry_flag: ThreadVariable
    grid_constants: ThreadVariable  # the head of a list of the kernel's `__grid_constant__` parameters
    constant_variables: list[str]  # the names of the `__constant__` variables

    def import_function(
        self, unit: LinkedUnit, name: str, origin: LocationAttr, is_ieee: bool = False
    ) -> func.FuncOp: ...
    def import_symbol(self, unit: LinkedUnit, name: str, origin: LocationAttr) -> str: ...
    def get_contents(self, definition: Definition) -> Contents: ...


class ConstantReference(NamedTuple):
    """The constant that a pointer points into, and its offset there."""

    contents: Contents
    type: Type
    offset: int


class Importer:
    def __init__(self, program: Program, unit: LinkedUnit, builder: Builder, origin: LocationAttr) -> None:
        self.program = program
        self.unit = unit
        self.layout = unit.module.layout
        self.builder = builder
        self.values: dict[str, SSAValue] = {}
        self.result_address: SSAValue | None = None  # where a result that is held in memory goes
        self.extra_arguments: SSAValue | None = None  # those of a variadic function, packed
        self.type_tag: int | None = None  # the `!tbaa` of the current instruction
        self.registers: object = None  # those of its inline PTX, from the first `asm` on
        self.is_ieee = False  # whether this function and its callees ignore the unit's `float_mode`
        self._origin = origin

    @property
    def flushes_subnormals(self) -> bool:
        return self.unit.unit.float_mode.flushes_subnormals and not self.is_ieee

    @property
    def approximates_division(self) -> bool:
        return self.unit.unit.float_mode.approximates_division and not self.is_ieee

    @property
    def reported_location(self) -> LocationAttr:
        """The current line or, in a header that is not the program's, the line that led there."""
        return self._origin if self.builder.location == UNKNOWN_LOCATION else self.builder.location

    def import_instruction(self, instruction: Instruction) -> SSAValue | None:
        if instruction.opcode not in RULES:
            raise UnsupportedError(f"LLVM's instruction `{instruction.opcode}` is not supported")
        return RULES[instruction.opcode](self, instruction)

    # Operands.

    def import_operand(self, operand: Operand) -> SSAValue:
        value = operand.value
        kind = operand.type
        if isinstance(value, Local):
            return self.values[value.name]
        if is_in_memory(kind):
            variable = self.allocate_temporary(kind)
            self.store_contents(
                variable, Contents.from_constant(self.layout, operand), kind, self.layout.get_size(kind)
            )
            return variable
        if isinstance(value, FloatConstant):
            return self.build_from_bits(get_float_bits(value, kind), get_ir_type(kind))
        if isinstance(value, int):
            if isinstance(kind, Integer):
                value %= 1 << kind.bits
            return self.builder.constant_from_bits(value, get_ir_type(kind))
        if (address := evaluate_constant_address(self.layout, operand)) is not None:
            return self.builder.reinterpret(self.build_address(address), get_ir_type(kind))
        assert isinstance(value, Instruction)
        result = self.import_instruction(value)
        assert result
        return result

    def build_from_bits(self, bits: int, kind: Attribute) -> SSAValue:
        """A NaN is made from an integer, since the text of the IR could not keep its bits."""
        width = get_bit_width(kind)
        if is_float(kind) and math.isnan(decode_float(bits, width)):
            return self.builder.insert_value(
                arith.BitcastOp(self.builder.constant_from_bits(bits, INTEGERS[width // 8]), kind)
            )
        return self.builder.constant_from_bits(bits, kind)

    def build_address(self, address: Address) -> SSAValue:
        builder = self.builder
        if not address.symbol:
            return builder.constant_from_bits(address.offset, mesh.ptr)
        if address.symbol in INDEX_VARIABLES:
            start = builder.alloca(12, 4, address.symbol)
            for position, axis in enumerate("xyz"):
                which = f"{INDEX_VARIABLES[address.symbol]}.{axis}"
                builder.store(builder.offset(start, 4 * position), builder.index(which))
        else:
            name = self.program.import_symbol(self.unit, address.symbol, self.reported_location)
            start = builder.insert_value(mesh.AddressOp(name))
        return builder.offset(start, address.offset)

    # Constants in memory.

    def find_constant_contents(self, pointer: Operand, size: int) -> ConstantReference | None:
        """Returns the constant that contains all `size` bytes at `pointer`, if there is one."""
        address = evaluate_constant_address(self.layout, pointer)
        entity = self.unit.module.globals.get(address.symbol) if address else None
        if not address or not isinstance(entity, LlvmGlobalVariable) or not entity.is_definition:
            return None
        variable = entity.variable
        if not variable.is_constant or not 0 <= address.offset <= self.layout.get_size(variable.type) - size:
            return None
        return ConstantReference(
            self.program.get_contents(Definition(self.unit, entity)), variable.type, address.offset
        )

    def store_contents(self, target: SSAValue, contents: Contents, kind: Type, size: int) -> None:
        """Stores the first bytes of a constant scalar by scalar, so that each keeps its type."""
        pointers = dict(contents.pointers)
        for offset, scalar in iterate_covering_scalars(self.layout, kind, size):
            if offset in pointers:
                value = self.build_address(pointers[offset])
            else:
                value = self.build_from_bits(contents.read_bits(offset, mesh.SIZES[scalar]), scalar)
            self.builder.store(self.builder.offset(target, offset), value)

    # Variables and calls.

    def allocate_temporary(self, kind: Type) -> SSAValue:
        extent = self.layout.get_type_layout(kind)
        return self.builder.alloca(extent.size, extent.align)

    def build_call(self, callee: func.FuncOp, arguments: Sequence[SSAValue]) -> SSAValue | None:
        signature = callee.function_type
        if tuple(argument.type for argument in arguments) != signature.inputs.data:
            raise UnsupportedError(f"'{callee.sym_name.data}' is defined with other parameters than this call gives it")
        call = self.builder.insert(func.CallOp(callee.sym_name.data, arguments, signature.outputs.data))
        return next(iter(call.results), None)

    def call_library(self, name: str, *arguments: SSAValue) -> SSAValue | None:
        return self.build_call(
            self.program.import_function(self.program.symbols.library, name, self.reported_location), arguments
        )
