"""The arrays that communication ops move."""

from copy import replace
from dataclasses import dataclass

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from meshcc.compiler.analysis.pointers import AliasAnalysis, list_pointer_operands
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder, ValueOrInt, get_known_integer
from meshcc.compiler.ir.values import INTEGERS
from meshcc.dialects import mesh

_MAX_SCALAR_UNITS = 4  # more would gain few cycles for their code


@dataclass(frozen=True)
class Span:
    """Memory as a sequence of *units*, each of which is sent as one word. A unit is smaller only if alignment requires
    it.
    """

    pointer: SSAValue
    unit: int = 4  # in bytes
    space: mesh.Space = mesh.Space.LOCAL

    @staticmethod
    def allocate_scratch(builder: Builder, units: int, unit: int) -> Span:
        return Span(builder.alloca(units * unit, 8, "exchange scratch"), unit)

    @staticmethod
    def from_value(builder: Builder, value: SSAValue) -> Span:
        """Returns an array with the single element `value`, which `promote` puts back in registers."""
        return Span(builder.create_variable(value).pointer)

    @property
    def is_vectorizable(self) -> bool:
        """Whether a vector instruction can read and write it."""
        return self.unit == 4 and self.space is mesh.Space.LOCAL

    def slice_from(self, builder: Builder, index: ValueOrInt) -> Span:
        offset = index * self.unit if isinstance(index, int) else builder.mul(index, self.unit)
        return replace(self, pointer=builder.offset(self.pointer, offset))

    def load(self, builder: Builder, index: ValueOrInt) -> SSAValue:
        return builder.resize(
            builder.load(self.slice_from(builder, index).pointer, INTEGERS[self.unit], self.space), i32
        )

    def store(self, builder: Builder, index: ValueOrInt, word: SSAValue) -> None:
        builder.store(self.slice_from(builder, index).pointer, builder.resize(word, INTEGERS[self.unit]), self.space)


def _get_unit_size(op: mesh.ArrayCollective) -> int:
    return min(op.element.data.align, 4)


def count_element_units(op: mesh.ArrayCollective) -> int:
    return op.element.data.size // _get_unit_size(op)


def get_spans(op: mesh.ArrayCollective, pointers: AliasAnalysis) -> tuple[Span, Span]:
    """Returns the target and the source of `op`, which are the same for a call that works in place."""
    spans = [Span(pointer, _get_unit_size(op), pointers.get_space(pointer)) for pointer in list_pointer_operands(op)]
    return spans[0], spans[-1]


def is_worth_vectorizing(builder: Builder, count: ValueOrInt) -> bool:
    """Without a vector instruction, a unit takes two instructions, and the test for a route about as many."""
    units = get_known_integer(count)
    machine = cfg.get_machine(cfg.get_function(builder.block))
    return units is None or units > _MAX_SCALAR_UNITS or 2 * units + 2 > machine.stream_setup_cycles + units


def emit_copy(builder: Builder, target: Span, source: Span, count: ValueOrInt) -> None:
    if target.is_vectorizable and source.is_vectorizable and is_worth_vectorizing(builder, count):
        contiguous = mesh.VectorOperand("memory", 4)
        parts = [(target.pointer, contiguous), (source.pointer, contiguous)]
        builder.insert(mesh.VectorOp("mov", builder.materialize(count), parts))
    elif target.pointer is not source.pointer:
        with builder.build_loop_unless_single(count) as index:
            target.store(builder, index, source.load(builder, index))
