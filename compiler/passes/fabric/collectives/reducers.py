"""The arithmetic of a reduction."""

from dataclasses import dataclass

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from meshcc.compiler.ir.builder import Builder, ValueOrInt
from meshcc.compiler.ir.values import INTEGERS, get_bit_width, get_constant_int, is_float, select_instruction_name
from meshcc.compiler.passes.fabric.collectives.spans import Span
from meshcc.dialects import mesh
from meshcc.sim.target.numbers import get_width

# By the first letter of a number format.
_INSTRUCTIONS = {
    "f": {mesh.SUM: "fadd", mesh.MIN: "fmin", mesh.MAX: "fmax"},
    "s": {mesh.SUM: "add", mesh.MIN: "smin", mesh.MAX: "smax"},
    "u": {mesh.SUM: "add", mesh.MIN: "umin", mesh.MAX: "umax"},
}


@dataclass(frozen=True)
class Reducer:
    """Combines values of a number format, by an operation that may be known only at run time."""

    operation: SSAValue
    number_format: str

    @staticmethod
    def from_op(op: mesh.AllreduceOp | mesh.ArrayReduction) -> Reducer:
        if isinstance(op, mesh.ArrayReduction):
            return Reducer(op.operation, op.element.data.kind)
        width = get_bit_width(op.value.type)
        if is_float(op.value.type):
            return Reducer(op.operation, f"f{width}")
        return Reducer(op.operation, f"u{width}" if op.unsigned else f"s{width}")

    @property
    def size(self) -> int:
        """The size of an element in memory, in bytes."""
        return get_width(self.number_format) // 8

    @property
    def words(self) -> int:
        """The number of words in which an element is sent. A narrow one is widened."""
        return max(self.size // 4, 1)

    def get_instruction(self, operation: int) -> str:
        """Returns the instruction for `operation`. As at run time, an invalid number counts as the maximum."""
        names = _INSTRUCTIONS[self.number_format[0]]
        return names.get(operation, names[mesh.MAX])

    def combine(self, builder: Builder, first: SSAValue, second: SSAValue) -> SSAValue:
        def build_operation(operation: int) -> SSAValue:
            name = self.get_instruction(operation)
            if name in ("fmin", "fmax"):
                return builder.math(select_instruction_name(name, first.type, first.type), first, second)
            return builder.binary(name, first, second)

        if (operation := get_constant_int(self.operation)) is not None:
            return build_operation(operation)
        extreme = builder.select(
            builder.compare("eq", self.operation, mesh.MIN), build_operation(mesh.MIN), build_operation(mesh.MAX)
        )
        return builder.select(builder.compare("eq", self.operation, mesh.SUM), build_operation(mesh.SUM), extreme)

    def build_identity(self, builder: Builder, value: SSAValue) -> SSAValue:
        """Returns an operand that leaves `value` unchanged under the operation."""
        zero = builder.constant(-0.0, value.type)
        return builder.select(builder.compare("eq", self.operation, mesh.SUM), zero, value)

    def load(self, builder: Builder, span: Span, index: ValueOrInt) -> SSAValue:
        pointer = self._build_element_pointer(builder, span, index)
        if self.size >= 4:
            return builder.load(pointer, mesh.get_register_type(self.number_format), span.space)
        narrow = builder.load(pointer, INTEGERS[self.size], span.space)
        return builder.resize(narrow, i32, is_signed=self.number_format.startswith("s"))

    def store(self, builder: Builder, span: Span, index: ValueOrInt, value: SSAValue) -> None:
        pointer = self._build_element_pointer(builder, span, index)
        if self.size < 4:
            value = builder.resize(value, INTEGERS[self.size])
        builder.store(pointer, value, span.space)

    def _build_element_pointer(self, builder: Builder, span: Span, index: ValueOrInt) -> SSAValue:
        return builder.offset(span.pointer, builder.mul(index, self.size))
