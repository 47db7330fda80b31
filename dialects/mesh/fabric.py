"""The targets of lowering communication ops: words on static channels, messages, and vector operations."""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import IntegerAttr, StringAttr, UnitAttr, f32, i16, i32, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    AttrSetConstraint,
    AttrSizedOperandSegments,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import NoMemoryEffect

from meshcc.dialects.mesh.attributes import (
    WORD,
    VectorOperand,
    VectorShape,
    VectorShapeAttr,
    make_integer_attr,
    make_string_attr,
    ptr,
)
from meshcc.dialects.mesh.structure import ChannelOp, VariantOp, find_ancestor, list_members, verify_that
from meshcc.dialects.mesh.threads import DeviceOnlyOp
from meshcc.dialects.mesh.traits import SynchronizesThreads
from meshcc.sim.target.isa import ISA, STREAM_OPERATIONS


def _verify_channel(op: Operation, name: str) -> None:
    variant = find_ancestor(op, VariantOp)
    is_declared = variant and any(declared.channel.data.name == name for declared in list_members(variant, ChannelOp))
    verify_that(is_declared, f"there is no channel '{name}'")


class ChannelUserOp(DeviceOnlyOp):
    channel = prop_def(StringAttr)

    def verify_(self) -> None:
        _verify_channel(self, self.channel.data)


@irdl_op_definition
class ChannelSendOp(ChannelUserOp):
    """Sends a word on the thread's flow of a channel."""

    name = "mesh.channel_send"
    value = operand_def(WORD)
    traits = traits_def(SynchronizesThreads())
    assembly_format = "$channel `,` $value attr-dict `:` type($value)"

    def __init__(self, channel: str, value: SSAValue) -> None:
        super().__init__(operands=[value], properties={"channel": make_string_attr(channel)})


@irdl_op_definition
class ChannelReceiveOp(ChannelUserOp):
    """The next word from receive port `tap`, or `otherwise` if an optional channel has no route to that port."""

    name = "mesh.channel_recv"
    T: ClassVar = VarConstraint("T", WORD)
    tap = operand_def(i32)
    otherwise = operand_def(T)
    result = result_def(T)
    traits = traits_def(SynchronizesThreads())
    assembly_format = "$channel `tap` $tap `else` $otherwise attr-dict `:` type($result)"

    def __init__(self, channel: str, receive_port: SSAValue, otherwise: SSAValue) -> None:
        properties = {"channel": make_string_attr(channel)}
        super().__init__(operands=[receive_port, otherwise], result_types=[otherwise.type], properties=properties)


@irdl_op_definition
class HasRouteOp(ChannelUserOp):
    """1 if a route ends at the thread's receive port `tap` or, without `tap`, if one starts at the thread."""

    name = "mesh.has_route"
    tap = opt_prop_def(IntegerAttr.constr(i64))
    result = result_def(i32)
    traits = traits_def(NoMemoryEffect())
    assembly_format = "$channel (`tap` $tap^)? attr-dict"

    def __init__(self, channel: str, receive_port: int | None = None) -> None:
        properties = {
            "channel": make_string_attr(channel),
            "tap": None if receive_port is None else make_integer_attr(receive_port),
        }
        super().__init__(result_types=[i32], properties=properties)


class TdmPhaseOp(ChannelUserOp):
    def __init__(self, channel: str) -> None:
        super().__init__(properties={"channel": make_string_attr(channel)})


@irdl_op_definition
class OpenTdmPhaseOp(TdmPhaseOp):
    """Waits until the flows of the preceding TDM phase have cleared the links of the thread's flow."""

    name = "mesh.turn_open"
    assembly_format = "$channel attr-dict"


@irdl_op_definition
class CloseTdmPhaseOp(TdmPhaseOp):
    """Ends the thread's TDM phase on a channel."""

    name = "mesh.turn_close"
    assembly_format = "$channel attr-dict"


@irdl_op_definition
class MessageSendOp(DeviceOnlyOp):
    """Sends a word to a thread of the block, by linear index, on the dynamic network."""

    name = "mesh.message_send"
    thread = operand_def(i32)
    value = operand_def(WORD)
    tag = prop_def(IntegerAttr.constr(i64))
    traits = traits_def(SynchronizesThreads())
    assembly_format = "$value `to` $thread `tag` $tag attr-dict `:` type($value)"

    def __init__(self, thread: SSAValue, value: SSAValue, tag: int) -> None:
        super().__init__(operands=[thread, value], properties={"tag": make_integer_attr(tag)})


@irdl_op_definition
class MessageReceiveOp(DeviceOnlyOp):
    """The next word with this tag from a thread of the block."""

    name = "mesh.message_recv"
    thread = operand_def(i32)
    tag = prop_def(IntegerAttr.constr(i64))
    result = result_def(WORD)
    traits = traits_def(SynchronizesThreads())
    assembly_format = "`from` $thread `tag` $tag attr-dict `:` type($result)"

    def __init__(self, thread: SSAValue, tag: int) -> None:
        super().__init__(operands=[thread], result_types=[i32], properties={"tag": make_integer_attr(tag)})


@irdl_op_definition
class VectorOp(DeviceOnlyOp):
    """A vector operation over `count` elements.

    `parts` has the destination and then the sources. Each is a value, a local pointer, or the first receive port of a
    channel. With a register as the destination, the elements are reduced into the last source. `outer_counts` repeats
    the operation for that many rows and planes. With `background`, it is asynchronous until a `mesh.stream_wait`.
    """

    name = "mesh.stream"
    count = operand_def(i32)
    parts = var_operand_def()
    outer_counts = var_operand_def(i32)
    shape = prop_def(VectorShapeAttr)
    background = opt_prop_def(UnitAttr)
    result = opt_result_def(AttrSetConstraint[Attribute].get(i16, i32, f32))
    traits = traits_def(SynchronizesThreads())
    irdl_options = (AttrSizedOperandSegments(),)
    assembly_format = (
        "(`background` $background^)? $count (`by` $outer_counts^)? `(` $parts `:` type($parts) `)` $shape attr-dict "
        "(`->` type($result)^)?"
    )

    def __init__(
        self,
        operation: str,
        count: SSAValue,
        parts: Sequence[tuple[SSAValue, VectorOperand]],
        outer_counts: Sequence[SSAValue] = (),
    ) -> None:
        destination, destination_operand = parts[0]
        result: Attribute | None = destination.type if destination_operand.mode == "register" else None
        shape = VectorShape(operation, tuple(part for _, part in parts))
        values = [value for value, _ in parts]
        super().__init__(
            operands=[count, values, outer_counts], result_types=[result], properties={"shape": VectorShapeAttr(shape)}
        )

    def verify_(self) -> None:
        super().verify_()
        operation = self.shape.data.operation
        parts = self.shape.data.parts
        verify_that(operation in STREAM_OPERATIONS, f"there is no stream operation '{operation}'")
        arity = 4 if operation == "swap" else 1 + len(ISA[operation].sources)
        verify_that(len(parts) == len(self.parts) == arity, f"`{operation}` has {arity} parts")
        verify_that((parts[0].mode == "register") == (self.result is not None), "only a fold has a result")
        verify_that(len(self.outer_counts) <= 2, "a stream has three dimensions at most")
        for part, value in zip(parts, self.parts, strict=True):
            verify_that(part.mode in ("register", "memory", "channel"), f"there is no mode '{part.mode}'")
            verify_that((part.mode == "memory") == (value.type == ptr), "the parts in memory are the pointers")
            strides = len(self.outer_counts) if part.mode == "memory" else 0
            verify_that(len(part.outer_strides) == strides, "a part in memory has a stride for each count")
            if part.mode == "channel":
                verify_that(not self.outer_counts, "a stream with rows cannot use a channel")
                _verify_channel(self, part.channel)


@irdl_op_definition
class VectorWaitOp(DeviceOnlyOp):
    """Waits until the asynchronous vector operations have ended."""

    name = "mesh.stream_wait"
    assembly_format = "attr-dict"


FABRIC_OPERATIONS = (
    *(ChannelSendOp, ChannelReceiveOp, HasRouteOp, OpenTdmPhaseOp, CloseTdmPhaseOp),
    *(MessageSendOp, MessageReceiveOp, VectorOp, VectorWaitOp),
)
