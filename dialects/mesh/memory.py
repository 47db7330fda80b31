"""Pointers and memory."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerAttr, StringAttr, SymbolRefAttr, UnitAttr, f32, f64, i8, i32, i64
from xdsl.ir import Attribute, Operation, SSAValue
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
from xdsl.traits import MemoryAllocEffect, MemoryReadEffect, MemoryWriteEffect, Pure, SymbolUserOpInterface

from meshcc.dialects.mesh.attributes import (
    NUMBER,
    SIZES,
    Space,
    SpaceAttr,
    Storage,
    StorageAttr,
    make_integer_attr,
    make_unit_attr,
    ptr,
)
from meshcc.dialects.mesh.structure import verify_symbol_use, verify_that
from meshcc.dialects.mesh.traits import (
    AccessesManyAddresses,
    OnlyMayFault,
    ReadsUnlessVolatile,
    RequiresInlining,
    SynchronizesThreads,
)
from meshcc.sim.target.isa import ATOMICS
from meshcc.sim.target.views import VIEW

SPACES = {space: SpaceAttr(space) for space in Space}
_VECTOR_ALIGNMENTS = ((4, 8), (4, 16), (8, 16))  # the size of an access, and the size of a vector that it can start


@irdl_op_definition
class AllocaOp(IRDLOperation):
    """A variable of the function, which lasts until it returns."""

    name = "mesh.alloca"
    storage = prop_def(StorageAttr)
    result = result_def(ptr)
    traits = traits_def(MemoryAllocEffect())
    assembly_format = "$storage attr-dict"

    def __init__(self, storage: Storage) -> None:
        super().__init__(result_types=[ptr], properties={"storage": StorageAttr(storage)})

    def verify_(self) -> None:
        storage = self.storage.data
        is_power_of_two = storage.align > 0 and storage.align.bit_count() == 1
        verify_that(storage.size >= 0 and is_power_of_two, "the size or the alignment is impossible")


class _AddressSymbolUser(SymbolUserOpInterface):
    def verify(self, op: Operation) -> None:
        assert isinstance(op, AddressOp)
        verify_symbol_use(op, op.symbol_name)


@irdl_op_definition
class AddressOp(IRDLOperation):
    """The address of a global, a shared variable, or a function."""

    name = "mesh.address"
    symbol = prop_def(SymbolRefAttr)
    result = result_def(ptr)
    traits = traits_def(Pure(), _AddressSymbolUser())
    assembly_format = "$symbol attr-dict"

    def __init__(self, symbol: str) -> None:
        super().__init__(result_types=[ptr], properties={"symbol": SymbolRefAttr(symbol)})

    @property
    def symbol_name(self) -> str:
        return self.symbol.root_reference.data


@irdl_op_definition
class OffsetOp(IRDLOperation):
    """A pointer plus a signed number of bytes.

    Until `specialize`, it may also have the source's `index` and `stride`. The bytes are the low word of their product,
    and `specialize` decides whether the high word matters.
    """

    name = "mesh.offset"
    base = operand_def(ptr)
    bytes = operand_def(i32)
    index = opt_operand_def(i64)
    stride = opt_prop_def(IntegerAttr.constr(i64))
    result = result_def(ptr)
    traits = traits_def(Pure())
    assembly_format = "$base `,` $bytes (`of` $index^ `times` $stride)? attr-dict `:` type($bytes)"

    def __init__(self, base: SSAValue, count: SSAValue, index: SSAValue | None = None, stride: int = 1) -> None:
        properties = {"stride": IntegerAttr(stride, i64) if index else None}
        super().__init__(operands=[base, count, index], result_types=[ptr], properties=properties)

    def verify_(self) -> None:
        verify_that((self.index is None) == (self.stride is None), "an index and a stride go together")


@irdl_op_definition
class ToIntOp(IRDLOperation):
    """The bits of a pointer."""

    name = "mesh.to_int"
    pointer = operand_def(ptr)
    result = result_def(i64)
    traits = traits_def(Pure())
    assembly_format = "$pointer attr-dict"

    def __init__(self, pointer: SSAValue) -> None:
        super().__init__(operands=[pointer], result_types=[i64])


@irdl_op_definition
class ToPointerOp(IRDLOperation):
    """The pointer that has these bits. It may point into anything."""

    name = "mesh.to_ptr"
    bits = operand_def(i64)
    result = result_def(ptr)
    traits = traits_def(Pure())
    assembly_format = "$bits attr-dict"

    def __init__(self, bits: SSAValue) -> None:
        super().__init__(operands=[bits], result_types=[ptr])


@irdl_op_definition
class IndirectCallOp(IRDLOperation):
    """A call through a pointer."""

    name = "mesh.call_indirect"
    callee = operand_def(ptr)
    arguments = var_operand_def()
    result = opt_result_def()
    traits = traits_def(SynchronizesThreads(), AccessesManyAddresses())
    assembly_format = "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $result)"

    def __init__(self, callee: SSAValue, arguments: Sequence[SSAValue], result: Attribute | None) -> None:
        super().__init__(operands=[callee, arguments], result_types=[result])


class _LoadOrStore(IRDLOperation):
    space = prop_def(SpaceAttr)
    volatile = opt_prop_def(UnitAttr)
    align = opt_prop_def(IntegerAttr.constr(i64))

    def verify_access_type(self, kind: Attribute, verb: str) -> None:
        verify_that(kind in SIZES, f"only numbers and pointers can be {verb}")
        verify_that(
            self.align is None or (SIZES[kind], self.align.value.data) in _VECTOR_ALIGNMENTS, "there is no such vector"
        )


@irdl_op_definition
class LoadOp(_LoadOrStore):
    """Reads a value. It faults unless the address is a multiple of its size, and of `align` if it starts a vector."""

    name = "mesh.load"
    pointer = operand_def(ptr)
    result = result_def()
    traits = traits_def(ReadsUnlessVolatile())
    assembly_format = "$space (`volatile` $volatile^)? $pointer (`align` $align^)? attr-dict `:` type($result)"

    def __init__(self, pointer: SSAValue, kind: Attribute, space: Space, volatile: bool = False) -> None:
        properties = {"space": SPACES[space], "volatile": make_unit_attr(volatile)}
        super().__init__(operands=[pointer], result_types=[kind], properties=properties)

    @property
    def accessed_value(self) -> SSAValue:
        return self.result

    def verify_(self) -> None:
        self.verify_access_type(self.result.type, "loaded")


@irdl_op_definition
class StoreOp(_LoadOrStore):
    """Writes a value. Its address must be aligned as that of a load."""

    name = "mesh.store"
    pointer = operand_def(ptr)
    value = operand_def()
    traits = traits_def(MemoryWriteEffect())
    assembly_format = (
        "$space (`volatile` $volatile^)? $pointer `,` $value (`align` $align^)? attr-dict `:` type($value)"
    )

    def __init__(self, pointer: SSAValue, value: SSAValue, space: Space, volatile: bool = False) -> None:
        super().__init__(
            operands=[pointer, value], properties={"space": SPACES[space], "volatile": make_unit_attr(volatile)}
        )

    @property
    def accessed_value(self) -> SSAValue:
        return self.value

    def verify_(self) -> None:
        self.verify_access_type(self.value.type, "stored")


@irdl_op_definition
class AtomicOp(IRDLOperation):
    """Atomically updates 32 or 64 bits of shared or global memory, and returns the previous value."""

    name = "mesh.atomic"
    operation = prop_def(StringAttr)
    pointer = operand_def(ptr)
    value = operand_def(NUMBER)
    replacement = opt_operand_def(NUMBER)
    result = result_def(NUMBER)
    traits = traits_def(MemoryReadEffect(), MemoryWriteEffect())
    assembly_format = (
        "$operation $pointer `,` $value (`,` $replacement^ `:` type($replacement))? attr-dict"
        "`:` type($value) `->` type($result)"
    )

    def __init__(self, operation: str, pointer: SSAValue, value: SSAValue, replacement: SSAValue | None = None) -> None:
        properties = {"operation": StringAttr(operation)}
        super().__init__(operands=[pointer, value, replacement], result_types=[value.type], properties=properties)

    @property
    def accessed_value(self) -> SSAValue:
        return self.result

    def verify_(self) -> None:
        operation = self.operation.data
        kinds = {value.type for value in (self.value, self.replacement, self.result) if value}
        verify_that(operation in ATOMICS, f"the operation must be one of {', '.join(ATOMICS)}")
        verify_that((operation == "cas") == (self.replacement is not None), "`cas` alone takes a replacement")
        verify_that(len(kinds) == 1, "the values must have one type")
        verify_that(operation != "fadd" or self.result.type in (f32, f64), "`fadd` needs floats")


# Each has a `pointer` and an `accessed_value`.
LoadOrStore = LoadOp | StoreOp
MemoryAccess = LoadOp | StoreOp | AtomicOp


@irdl_op_definition
class CopyOp(IRDLOperation):
    """Copies bytes between objects that are identical or disjoint, and both aligned to `align`."""

    name = "mesh.copy"
    pointer = operand_def(ptr)
    source = operand_def(ptr)
    size = prop_def(IntegerAttr.constr(i64))
    align = prop_def(IntegerAttr.constr(i64))
    traits = traits_def(MemoryReadEffect(), MemoryWriteEffect(), AccessesManyAddresses())
    assembly_format = "$pointer `,` $source `size` $size `align` $align attr-dict"

    def __init__(self, target: SSAValue, source: SSAValue, size: int, align: int) -> None:
        super().__init__(
            operands=[target, source], properties={"size": make_integer_attr(size), "align": make_integer_attr(align)}
        )


@irdl_op_definition
class FillOp(IRDLOperation):
    """Sets every byte of an object."""

    name = "mesh.fill"
    pointer = operand_def(ptr)
    byte = operand_def(i8)
    size = prop_def(IntegerAttr.constr(i64))
    align = prop_def(IntegerAttr.constr(i64))
    traits = traits_def(MemoryWriteEffect(), AccessesManyAddresses())
    assembly_format = "$pointer `,` $byte `size` $size `align` $align attr-dict"

    def __init__(self, target: SSAValue, byte: SSAValue, size: int, align: int) -> None:
        super().__init__(
            operands=[target, byte], properties={"size": make_integer_attr(size), "align": make_integer_attr(align)}
        )


@irdl_op_definition
class CopyArgumentsOp(IRDLOperation):
    """Copies `words` words of the launch's arguments, from the `first` on, to a local variable."""

    name = "mesh.copy_arguments"
    pointer = operand_def(ptr)
    first = prop_def(IntegerAttr.constr(i64))
    words = prop_def(IntegerAttr.constr(i64))
    traits = traits_def(MemoryWriteEffect())
    assembly_format = "$pointer `first` $first `words` $words attr-dict"

    def __init__(self, target: SSAValue, first: int, words: int) -> None:
        super().__init__(
            operands=[target], properties={"first": make_integer_attr(first), "words": make_integer_attr(words)}
        )


@irdl_op_definition
class ViewOp(IRDLOperation):
    """The field at byte `at` of the *view* that a texture or surface handle points to.

    A view describes where the texels are and how to read them. It is constant during a launch.
    """

    name = "mesh.view"
    handle = operand_def(i64)
    at = prop_def(IntegerAttr.constr(i64))
    result = result_def()
    traits = traits_def(Pure(), RequiresInlining())
    assembly_format = "$handle `at` $at attr-dict `:` type($result)"

    def __init__(self, handle: SSAValue, at: int, kind: Attribute) -> None:
        super().__init__(operands=[handle], result_types=[kind], properties={"at": make_integer_attr(at)})

    def verify_(self) -> None:
        size = SIZES.get(self.result.type, 0)
        is_within = size > 0 and 0 <= self.at.value.data <= VIEW.size - size
        verify_that(is_within and self.at.value.data % size == 0, "a view has no such field")


@irdl_op_definition
class FenceOp(IRDLOperation):
    """Waits until the thread's stores have completed."""

    name = "mesh.fence"
    traits = traits_def(SynchronizesThreads())
    assembly_format = "attr-dict"


@irdl_op_definition
class CheckSharedOp(IRDLOperation):
    """Faults if the access would. It replaces an access to dynamic shared memory that has become a communication op."""

    name = "mesh.check_shared"
    pointer = operand_def(ptr)
    size = prop_def(IntegerAttr.constr(i64))
    load = opt_prop_def(UnitAttr)
    traits = traits_def(OnlyMayFault())
    assembly_format = "(`load` $load^)? $pointer `size` $size attr-dict"

    def __init__(self, access: LoadOrStore) -> None:
        properties = {
            "size": make_integer_attr(SIZES[access.accessed_value.type]),
            "load": make_unit_attr(isinstance(access, LoadOp)),
        }
        super().__init__(operands=[access.pointer], properties=properties)


MEMORY_OPERATIONS = (
    *(AllocaOp, AddressOp, OffsetOp, ToIntOp, ToPointerOp, IndirectCallOp),
    *(LoadOp, StoreOp, AtomicOp, CopyOp, FillOp, CopyArgumentsOp, ViewOp, FenceOp, CheckSharedOp),
)
