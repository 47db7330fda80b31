"""Communication ops: the calls of <mesh.h>, and those that the compiler derives from shared memory.

An `axis` is 0 for the row, 1 for the column and 2 for the block. An op that is marked `dynamic` will use the dynamic
network. One that is marked `agreed` is preceded by code that checks that all threads pass the same arguments.
"""

from typing import ClassVar

from xdsl.dialects.builtin import IntegerAttr, UnitAttr, i32, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    ParsePropInAttrDict,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)

from meshcc.dialects.mesh.attributes import (
    NUMBER,
    WORD,
    Element,
    ElementAttr,
    Pairing,
    PairingAttr,
    make_integer_attr,
    make_unit_attr,
    ptr,
)
from meshcc.dialects.mesh.structure import verify_that
from meshcc.dialects.mesh.threads import DeviceOnlyOp
from meshcc.dialects.mesh.traits import AccessesManyAddresses, RequiresInlining, SynchronizesThreads

_FORMATS = ("s8", "u8", "s16", "u16", "s32", "u32", "s64", "u64", "f32", "f64")


class CommunicationOp(DeviceOnlyOp):
    """Moves words between threads. `UNIFORM_OPERANDS` names those that must be equal in every thread of the axis."""

    UNIFORM_OPERANDS: ClassVar[tuple[str, ...]] = ()
    dynamic = opt_prop_def(UnitAttr)
    agreed = opt_prop_def(UnitAttr)
    traits = traits_def(SynchronizesThreads(), RequiresInlining())
    irdl_options = (ParsePropInAttrDict(),)

    @property
    def uniform_operands(self) -> dict[str, SSAValue]:
        return {name: getattr(self, name) for name in self.UNIFORM_OPERANDS}

    @property
    def routing_operands(self) -> list[SSAValue]:
        """The operands that its routes may depend on, which are therefore worth specializing on."""
        return list(self.uniform_operands.values())

    @property
    def call_name(self) -> str:
        """The name of the function in <mesh.h>."""
        return self.name.replace(".", "_")


@irdl_op_definition
class SendOp(CommunicationOp):
    """Puts a word in the FIFO to a neighbor."""

    name = "mesh.send"
    value = operand_def(WORD)
    direction = operand_def(i32)
    assembly_format = "$value `to` $direction attr-dict `:` type($value)"

    def __init__(self, value: SSAValue, direction: SSAValue) -> None:
        super().__init__(operands=[value, direction])

    @property
    def routing_operands(self) -> list[SSAValue]:
        return [self.direction]


@irdl_op_definition
class ReceiveOp(CommunicationOp):
    """The next word of the FIFO from a neighbor."""

    name = "mesh.recv"
    direction = operand_def(i32)
    result = result_def(WORD)
    assembly_format = "`from` $direction attr-dict `:` type($result)"

    def __init__(self, direction: SSAValue, kind: Attribute) -> None:
        super().__init__(operands=[direction], result_types=[kind])

    @property
    def routing_operands(self) -> list[SSAValue]:
        return [self.direction]


class ValueCollective(CommunicationOp):
    """Every thread provides a value, which is the first operand, and gets one of the same type."""

    def __init__(self, value: SSAValue, *arguments: SSAValue) -> None:
        super().__init__(operands=[value, *arguments], result_types=[value.type])


@irdl_op_definition
class ShiftOp(ValueCollective):
    """The value of thread (x + dx, y + dy), or the caller's `edge` where there is none."""

    name = "mesh.shift"
    UNIFORM_OPERANDS: ClassVar[tuple[str, ...]] = ("dx", "dy")
    T: ClassVar = VarConstraint("T", WORD)
    value = operand_def(T)
    dx = operand_def(i32)
    dy = operand_def(i32)
    edge = operand_def(T)
    result = result_def(T)
    assembly_format = "$value `by` $dx `,` $dy `edge` $edge attr-dict `:` type($result)"


@irdl_op_definition
class RotateOp(ValueCollective):
    """The value of thread (x + dx, y + dy) on a torus."""

    name = "mesh.rotate"
    UNIFORM_OPERANDS: ClassVar[tuple[str, ...]] = ("dx", "dy")
    T: ClassVar = VarConstraint("T", WORD)
    value = operand_def(T)
    dx = operand_def(i32)
    dy = operand_def(i32)
    result = result_def(T)
    assembly_format = "$value `by` $dx `,` $dy attr-dict `:` type($result)"


@irdl_op_definition
class BroadcastOp(ValueCollective):
    """The value of the thread at index `root` along an axis."""

    name = "mesh.broadcast"
    UNIFORM_OPERANDS: ClassVar[tuple[str, ...]] = ("axis", "root")
    T: ClassVar = VarConstraint("T", WORD)
    value = operand_def(T)
    axis = operand_def(i32)
    root = operand_def(i32)
    result = result_def(T)
    assembly_format = "$value `along` $axis `root` $root attr-dict `:` type($result)"


@irdl_op_definition
class AllreduceOp(ValueCollective):
    """The sum (operation 0), the minimum (1) or the maximum (2) of the values along an axis."""

    name = "mesh.allreduce"
    UNIFORM_OPERANDS: ClassVar[tuple[str, ...]] = ("operation", "axis")
    T: ClassVar = VarConstraint("T", NUMBER)
    value = operand_def(T)
    operation = operand_def(i32)
    axis = operand_def(i32)
    unsigned = opt_prop_def(UnitAttr)
    result = result_def(T)
    assembly_format = "(`unsigned` $unsigned^)? $value `with` $operation `along` $axis attr-dict `:` type($result)"

    def __init__(self, value: SSAValue, operation: SSAValue, axis: SSAValue, unsigned: bool = False) -> None:
        super().__init__(value, operation, axis)
        self.unsigned = make_unit_attr(unsigned)


@irdl_op_definition
class PermuteOp(CommunicationOp):
    """The value of the thread that `pairing` selects along one axis, or `own` for a thread that has no source."""

    name = "mesh.fetch"
    T: ClassVar = VarConstraint("T", WORD)
    value = operand_def(T)
    own = operand_def(T)
    pairing = prop_def(PairingAttr)
    result = result_def(T)
    assembly_format = "$value `else` $own $pairing attr-dict `:` type($result)"

    def __init__(self, value: SSAValue, own: SSAValue, pairing: Pairing) -> None:
        super().__init__(operands=[value, own], result_types=[value.type], properties={"pairing": PairingAttr(pairing)})


class ArrayCollective(CommunicationOp):
    """A collective on arrays, which may be in any memory."""

    element = prop_def(ElementAttr)
    traits = traits_def(AccessesManyAddresses())

    def __init__(self, element: Element, *operands: SSAValue) -> None:
        super().__init__(operands=operands, properties={"element": ElementAttr(element)})

    def verify_(self) -> None:
        super().verify_()
        element = self.element.data
        is_valid = element.size > 0 and element.align > 0 and element.size % element.align == 0
        verify_that(is_valid, "the element's size or alignment is impossible")


class ArrayShift(ArrayCollective):
    UNIFORM_OPERANDS: ClassVar[tuple[str, ...]] = ("count", "dx", "dy")
    target = operand_def(ptr)
    source = operand_def(ptr)
    count = operand_def(i32)
    dx = operand_def(i32)
    dy = operand_def(i32)


@irdl_op_definition
class ShiftArrayOp(ArrayShift):
    """`mesh.shift` for `count` elements. At the edge it leaves `target` as it is."""

    name = "mesh.shift_n"
    assembly_format = "$target `,` $source `count` $count `by` $dx `,` $dy $element attr-dict"


@irdl_op_definition
class RotateArrayOp(ArrayShift):
    """`mesh.rotate` for `count` elements."""

    name = "mesh.rotate_n"
    assembly_format = "$target `,` $source `count` $count `by` $dx `,` $dy $element attr-dict"


@irdl_op_definition
class BroadcastArrayOp(ArrayCollective):
    """`mesh.broadcast` for `count` elements, in place."""

    name = "mesh.broadcast_n"
    UNIFORM_OPERANDS: ClassVar[tuple[str, ...]] = ("count", "axis", "root")
    target = operand_def(ptr)
    count = operand_def(i32)
    axis = operand_def(i32)
    root = operand_def(i32)
    assembly_format = "$target `count` $count `along` $axis `root` $root $element attr-dict"


class ArrayReduction(ArrayCollective):
    UNIFORM_OPERANDS: ClassVar[tuple[str, ...]] = ("count", "operation", "axis")
    target = operand_def(ptr)
    count = operand_def(i32)
    operation = operand_def(i32)
    axis = operand_def(i32)

    def verify_(self) -> None:
        super().verify_()
        verify_that(self.element.data.kind in _FORMATS, f"the elements must be of kind {', '.join(_FORMATS)}")


@irdl_op_definition
class ReduceArrayOp(ArrayReduction):
    """Reduces `count` elements in place. Only the thread at index 0 of the axis gets the results."""

    name = "mesh.reduce_n"
    assembly_format = "$target `count` $count `with` $operation `along` $axis $element attr-dict"


@irdl_op_definition
class AllreduceArrayOp(ArrayReduction):
    """`mesh.allreduce` for `count` elements, in place."""

    name = "mesh.allreduce_n"
    assembly_format = "$target `count` $count `with` $operation `along` $axis $element attr-dict"


@irdl_op_definition
class AllToAllOp(ArrayCollective):
    """A transpose: part i of `target` is the caller's part of `source` on thread i. A part has `count` elements."""

    name = "mesh.alltoall_n"
    UNIFORM_OPERANDS: ClassVar[tuple[str, ...]] = ("count", "axis")
    target = operand_def(ptr)
    source = operand_def(ptr)
    count = operand_def(i32)
    axis = operand_def(i32)
    assembly_format = "$target `,` $source `count` $count `along` $axis $element attr-dict"


@irdl_op_definition
class NeighbourhoodOp(ArrayCollective):
    """Fills the window at `target` with the element at `source` of every thread within a radius."""

    name = "mesh.exchange"
    UNIFORM_OPERANDS: ClassVar[tuple[str, ...]] = ("radius",)
    target = operand_def(ptr)
    source = operand_def(ptr)
    radius = operand_def(i32)
    assembly_format = "$target `,` $source `radius` $radius $element attr-dict"


@irdl_op_definition
class AllgatherOp(CommunicationOp):
    """Each thread of a row or a column gets the `words` words at `source` of them all, in order. Both are local."""

    name = "mesh.allgather"
    target = operand_def(ptr)
    source = operand_def(ptr)
    words = prop_def(IntegerAttr.constr(i64))
    axis = prop_def(IntegerAttr.constr(i64))
    assembly_format = "$target `,` $source `words` $words `axis` $axis attr-dict"

    def __init__(self, target: SSAValue, source: SSAValue, words: int, axis: int) -> None:
        super().__init__(
            operands=[target, source], properties={"words": make_integer_attr(words), "axis": make_integer_attr(axis)}
        )


@irdl_op_definition
class FromDiagonalOp(CommunicationOp):
    """In a square plane, row or column i gets the `words` words at `target` of its own thread i. They are local."""

    name = "mesh.from_diagonal"
    target = operand_def(ptr)
    words = prop_def(IntegerAttr.constr(i64))
    axis = prop_def(IntegerAttr.constr(i64))
    assembly_format = "$target `words` $words `axis` $axis attr-dict"

    def __init__(self, target: SSAValue, words: int, axis: int) -> None:
        super().__init__(
            operands=[target], properties={"words": make_integer_attr(words), "axis": make_integer_attr(axis)}
        )


FifoOp = SendOp | ReceiveOp
# These move one word, and become a `mesh.fetch` if their arguments are constants.
WordMove = ShiftOp | RotateOp | BroadcastOp

COMMUNICATION_OPERATIONS = (
    *(SendOp, ReceiveOp, ShiftOp, RotateOp, BroadcastOp, AllreduceOp, PermuteOp),
    *(ShiftArrayOp, RotateArrayOp, BroadcastArrayOp, ReduceArrayOp, AllreduceArrayOp),
    *(AllToAllOp, NeighbourhoodOp, AllgatherOp, FromDiagonalOp),
)
