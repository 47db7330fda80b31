"""Per-thread operations: indices, arithmetic beyond `arith`, barriers and warp operations."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import StringAttr, UnitAttr, f32, f64, i16, i32, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure

from meshcc.dialects.mesh.attributes import make_string_attr, ptr
from meshcc.dialects.mesh.structure import DeviceOp, find_ancestor, verify_that
from meshcc.dialects.mesh.traits import AccessesManyAddresses, IsBarrier, RequiresInlining, SynchronizesThreads
from meshcc.sim.target.instruction import Unit
from meshcc.sim.target.isa import ISA, SPECIAL_REGISTERS, TRAPS
from meshcc.sim.target.numbers import get_width

_TYPES_OF_FORMATS: dict[str, Attribute] = {"f32": f32, "f64": f64, "s64": i64, "u64": i64}


def get_register_type(number_format: str) -> Attribute:
    """Returns the type that holds `number_format` in registers. A narrow integer is in the low bits of an i32."""
    return _TYPES_OF_FORMATS.get(number_format, i32)


def _get_math_type(number_format: str) -> Attribute:
    """Returns the type of `number_format` in a `mesh.math`, where every 16-bit number is an i16."""
    return i16 if get_width(number_format) == 16 else get_register_type(number_format)


class DeviceOnlyOp(IRDLOperation):
    def verify_(self) -> None:
        verify_that(find_ancestor(self, DeviceOp), "it can run only on the device")


@irdl_op_definition
class IndexOp(DeviceOnlyOp):
    """A built-in index or size: "thread.x", "block.y", "block_dim.z", "grid_dim.x" and so on."""

    name = "mesh.index"
    which = prop_def(StringAttr)
    result = result_def(i32)
    traits = traits_def(Pure())
    assembly_format = "$which attr-dict"

    def __init__(self, which: str) -> None:
        super().__init__(result_types=[i32], properties={"which": make_string_attr(which)})

    @property
    def level(self) -> str:
        return self.which.data.partition(".")[0]

    @property
    def axis(self) -> int | None:
        """0 for x, 1 for y and 2 for z; None for a value that has no axis."""
        letter = self.which.data.partition(".")[2]
        return "xyz".index(letter) if letter else None

    def verify_(self) -> None:
        super().verify_()
        verify_that(self.which.data in SPECIAL_REGISTERS, f"the index must be one of {', '.join(SPECIAL_REGISTERS)}")


@irdl_op_definition
class MathOp(IRDLOperation):
    """An arithmetic instruction of the ISA, by name. A number of 16 bits is an i16, and a pair of them an i32.

    A product and a sum that are both `fusable` may become one instruction.
    """

    name = "mesh.math"
    instruction = prop_def(StringAttr)
    fusable = opt_prop_def(UnitAttr)
    arguments = var_operand_def()
    result = result_def()
    traits = traits_def(Pure())
    assembly_format = (
        "$instruction `(` $arguments `)` (`fusable` $fusable^)? attr-dict `:` functional-type($arguments, $result)"
    )

    def __init__(self, instruction: str, arguments: Sequence[SSAValue]) -> None:
        result = _get_math_type(ISA[instruction].results[0])
        super().__init__(
            operands=[arguments], result_types=[result], properties={"instruction": make_string_attr(instruction)}
        )

    def verify_(self) -> None:
        row = ISA.get(self.instruction.data)
        verify_that(row and row.unit is Unit.ARITHMETIC and not row.fields, "there is no such arithmetic instruction")
        assert row
        formats = (*row.sources, *row.results)
        types = list(map(_get_math_type, formats))
        actual_types = [*self.operand_types, self.result.type]
        verify_that(actual_types == types, f"its types must be {', '.join(map(str, types))}")


@irdl_op_definition
class ClockOp(DeviceOnlyOp):
    """The cycle since the launch began. No work moves across it."""

    name = "mesh.clock"
    result = result_def(i64)
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        super().__init__(result_types=[i64])


@irdl_op_definition
class PrintOp(DeviceOnlyOp):
    """`printf`, with its values in eight bytes each of a local variable."""

    name = "mesh.printf"
    format = operand_def(ptr)
    values = operand_def(ptr)
    traits = traits_def(AccessesManyAddresses())
    assembly_format = "$format `,` $values attr-dict"

    def __init__(self, text: SSAValue, values: SSAValue) -> None:
        super().__init__(operands=[text, values])


@irdl_op_definition
class TrapOp(IRDLOperation):
    """Ends the launch with a fault of some `kind`, whose message quotes the `note`."""

    name = "mesh.trap"
    kind = prop_def(StringAttr)
    note = opt_prop_def(StringAttr)
    traits = traits_def(IsTerminator())

    def __init__(self, kind: str, note: str = "") -> None:
        super().__init__(properties={"kind": make_string_attr(kind), "note": StringAttr(note) if note else None})

    # A declarative format would take the location that follows for a note.
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = cls(parser.parse_str_literal(), parser.parse_optional_str_literal() or "")
        op.attributes.update(parser.parse_optional_attr_dict())
        return op

    def print(self, printer: Printer) -> None:
        for text in (self.kind, self.note):
            if text is not None:
                printer.print_string(" ")
                printer.print_attribute(text)
        printer.print_op_attributes(self.attributes)

    def verify_(self) -> None:
        verify_that(self.kind.data in TRAPS, f"the kind must be one of {', '.join(TRAPS)}")


@irdl_op_definition
class ExitOp(DeviceOnlyOp):
    """Ends the thread, from any function. `inline` makes it a return of the kernel."""

    name = "mesh.exit"
    traits = traits_def(RequiresInlining())
    assembly_format = "attr-dict"


@irdl_op_definition
class BarrierOp(DeviceOnlyOp):
    """`__syncthreads`. Given a vote, it counts the threads whose vote is not zero.

    `exchanged` marks one whose shared memory accesses have become communication ops, so that it may be redundant.
    """

    name = "mesh.barrier"
    vote = opt_operand_def(i32)
    count = opt_result_def(i32)
    exchanged = opt_prop_def(UnitAttr)
    traits = traits_def(IsBarrier(), RequiresInlining())
    assembly_format = "(`(` $vote^ `)` `->` type($count))? (`exchanged` $exchanged^)? attr-dict"

    def __init__(self, vote: SSAValue | None = None) -> None:
        super().__init__(operands=[vote], result_types=[i32 if vote else None])

    def verify_(self) -> None:
        super().verify_()
        verify_that((self.vote is None) == (self.count is None), "it gives a count exactly when it takes a vote")


@irdl_op_definition
class GridBarrierOp(DeviceOnlyOp):
    """Waits for every thread of the grid."""

    name = "mesh.grid_barrier"
    traits = traits_def(IsBarrier())
    assembly_format = "attr-dict"


@irdl_op_definition
class VoteOp(DeviceOnlyOp):
    """Waits for the lanes of a mask, and gives the mask of those whose vote is not zero."""

    name = "mesh.vote"
    mask = operand_def(i32)
    vote = operand_def(i32)
    result = result_def(i32)
    traits = traits_def(SynchronizesThreads())
    assembly_format = "$vote `mask` $mask attr-dict"

    def __init__(self, mask: SSAValue, vote: SSAValue) -> None:
        super().__init__(operands=[mask, vote], result_types=[i32])


@irdl_op_definition
class ShuffleOp(DeviceOnlyOp):
    """Waits for the lanes of a mask, and gives the value of one of them."""

    name = "mesh.shuffle"
    mask = operand_def(i32)
    value = operand_def(i32)
    lane = operand_def(i32)
    result = result_def(i32)
    traits = traits_def(SynchronizesThreads(), RequiresInlining())
    assembly_format = "$value `lane` $lane `mask` $mask attr-dict"

    def __init__(self, mask: SSAValue, value: SSAValue, lane: SSAValue) -> None:
        super().__init__(operands=[mask, value, lane], result_types=[i32])


@irdl_op_definition
class ConvergeOp(DeviceOnlyOp):
    """Waits for the lanes of the warp that took the same path, and gives their mask."""

    name = "mesh.converge"
    result = result_def(i32)
    traits = traits_def(SynchronizesThreads(), RequiresInlining())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        super().__init__(result_types=[i32])


@irdl_op_definition
class YieldOp(DeviceOnlyOp):
    """Marks an iteration of a loop that may be waiting for another thread."""

    name = "mesh.yield"
    assembly_format = "attr-dict"


THREAD_OPERATIONS = (
    *(IndexOp, MathOp, ClockOp, PrintOp, TrapOp, ExitOp),
    *(BarrierOp, GridBarrierOp, VoteOp, ShuffleOp, ConvergeOp, YieldOp),
)
