"""The state of instruction selection in one function: which registers hold each value."""

from collections.abc import Callable, Mapping, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Block, Operation, SSAValue

from meshcc.compiler.analysis.pointers import AliasAnalysis, is_entry
from meshcc.compiler.backend.memory_map import MemoryMap
from meshcc.compiler.ir.builder import UNKNOWN_LOCATION
from meshcc.dialects import mesh, pe
from meshcc.sim.target.instruction import STACK_POINTER, ZERO_REGISTER
from meshcc.sim.target.numbers import to_signed

Words = Sequence[SSAValue]
# Selects instructions for one operation, and returns the registers of its result, low word first.
Rule = Callable[..., Words | None]
RULES: dict[object, Rule] = {}


def register_selection_rule[Registered: Rule](*keys: object) -> Callable[[Registered], Registered]:
    """Registers a rule by the class of an operation or, for `arith`, by its opcode."""

    def register(rule: Registered) -> Registered:
        RULES.update(dict.fromkeys(keys, rule))
        return rule

    return register


class InstructionSelector:
    """It emits whatever might be needed; dead instructions are removed afterwards."""

    def __init__(self, variant: mesh.VariantOp, function: func.FuncOp, memory: MemoryMap) -> None:
        self.variant = variant
        self.function = function
        self.memory = memory
        self.pointers = AliasAnalysis(function)
        self.is_entry = is_entry(function)
        declarations = mesh.list_members(variant, mesh.ChannelOp)
        self.channels = {op.channel.data.name: number for number, op in enumerate(declarations)}
        self.block = Block()
        self.location: LocationAttr = UNKNOWN_LOCATION
        self.blocks: dict[Block, Block] = {}
        self.words: dict[SSAValue, Words] = {}
        self.literals: dict[SSAValue, int] = {}  # the registers that are constants
        self.sums: dict[SSAValue, tuple[SSAValue, int]] = {}  # and those that are another plus a constant
        self.zero = self.add_op(pe.FixedOp(ZERO_REGISTER)).result
        self.literals[self.zero] = 0
        stack_pointer = self.add_op(pe.FixedOp(STACK_POINTER)).result
        self.frame = self.zero if self.is_entry else stack_pointer  # a kernel's frame is at address 0

    def add_op[Added: Operation](self, op: Added) -> Added:
        op.location = self.location
        self.block.add_op(op)
        return op

    def emit_instruction(self, name: str, operands: Words, fields: Mapping[str, int]) -> pe.InstructionOp:
        return self.add_op(pe.create_instruction(name, operands, fields))

    def emit(self, name: str, *operands: SSAValue, **fields: int) -> Words:
        return self.emit_instruction(name, operands, fields).results

    def emit_word(self, name: str, *operands: SSAValue, **fields: int) -> SSAValue:
        """Emits an instruction with one result, and returns that."""
        (result,) = self.emit(name, *operands, **fields)
        return result

    def get_low_word(self, value: SSAValue) -> SSAValue:
        return self.words[value][0]

    def flatten_words(self, values: Sequence[SSAValue]) -> list[SSAValue]:
        return [word for value in values for word in self.words[value]]

    def emit_literal(self, number: int) -> SSAValue:
        number = to_signed(number, 32)
        if number == 0:
            return self.zero
        register = self.emit_word("li", value=number)
        self.literals[register] = number
        return register

    def emit_with_literal(self, operation: str, register: SSAValue, number: int) -> SSAValue:
        number = to_signed(number, 32)
        if operation != "add":
            return self.emit_word(f"{operation}.i", register, value=number)
        base, offset = self.split_address(register)
        if base is self.zero:
            return self.emit_literal(offset + number)
        if offset + number == 0:
            return base
        offset = to_signed(offset + number, 32)
        result = self.emit_word("add.i", base, value=offset)
        self.sums[result] = base, offset
        return result

    def split_address(self, register: SSAValue) -> tuple[SSAValue, int]:
        """Returns `register` as a base and a constant offset."""
        if register in self.literals:
            return self.zero, self.literals[register]
        return self.sums.get(register, (register, 0))

    def emit_add(self, first: SSAValue, second: SSAValue) -> SSAValue:
        """Adds two registers. Constants stay outermost, where a load or a store can fold them."""
        first_base, first_offset = self.split_address(first)
        second_base, second_offset = self.split_address(second)
        if first_base is self.zero:
            base = second_base
        elif second_base is self.zero:
            base = first_base
        elif first_offset:
            base = self.emit_word("add", first_base, second_base)
        else:
            return self.emit_word("add", first, second)
        return self.emit_with_literal("add", base, first_offset + second_offset)
