"""The type and the attributes of the `mesh` dialect."""

import functools
from enum import auto
from typing import Any, NamedTuple

from msgspec import field
from xdsl.dialects.builtin import I64, IntegerAttr, StringAttr, UnitAttr, f32, f64, i1, i8, i16, i32, i64
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import Attribute, ParametrizedAttribute, SpacedOpaqueSyntaxAttribute, TypeAttribute
from xdsl.irdl import AttrSetConstraint, irdl_attr_definition
from xdsl.utils.str_enum import StrEnum

from meshcc.dialects.records import RecordAttr
from meshcc.sim.target.channels import Channel
from meshcc.sim.target.image import (
    NO_SPECIALIZATION,
    AccessDescriptor,
    Binding,
    GlobalVariable,
    GridMapping,
    Parameter,
    Remark,
    SpecializationKey,
    Variable,
)
from meshcc.sim.target.machine import Machine, apply_overrides, find_overrides
from meshcc.sim.target.placement import Placement, Shape
from meshcc.sim.target.records import Binary, Record


@irdl_attr_definition
class PointerType(ParametrizedAttribute, TypeAttribute):
    """Points into any memory space. A load or a store says which, where that is known."""

    name = "mesh.ptr"


ptr = PointerType()
SIZES: dict[Attribute, int] = {i1: 1, i8: 1, i16: 2, i32: 4, i64: 8, f32: 4, f64: 8, ptr: 8}
WORD = AttrSetConstraint[Attribute].get(i32, f32)
NUMBER = AttrSetConstraint[Attribute].get(i32, i64, f32, f64)
UNIT = UnitAttr()

# xDSL is slow to construct an attribute, and most of them recur.
make_string_attr = functools.lru_cache(maxsize=1024)(StringAttr)


@functools.lru_cache(maxsize=1024)
def make_integer_attr(value: int) -> IntegerAttr[I64]:
    return IntegerAttr(value, i64)


def make_unit_attr(is_set: bool) -> UnitAttr | None:
    return UNIT if is_set else None


class Space(StrEnum):
    GENERIC = auto()
    LOCAL = auto()
    SHARED = auto()
    GLOBAL = auto()


@irdl_attr_definition
class SpaceAttr(EnumAttribute[Space], SpacedOpaqueSyntaxAttribute):
    """The memory that an access goes to: `local`, `shared`, `global`, or `generic` for any of them."""

    name = "mesh.space"


# The values of the enumerations of <mesh.h>.
DIRECTIONS = ((0, -1), (0, 1), (1, 0), (-1, 0))  # north, south, east and west, as steps in x and y
ROW, COLUMN, BLOCK = range(3)
SUM, MIN, MAX = range(3)


class KernelInfo(Record, frozen=True):
    name: str = field(name="name")
    parameters: tuple[Parameter, ...] = field(name="parameters", default=())
    # The byte offset of each argument of the function in the launch's packed arguments.
    offsets: tuple[int, ...] = field(name="offsets", default=())
    max_threads: int = field(name="max_threads", default=0)
    block_shapes: tuple[Shape, ...] = field(name="blocks", default=())  # the shapes to compile it for
    allows_any_block: bool = field(name="any_block", default=True)  # it may be launched with other shapes too
    shared_bytes: int = field(name="shared_bytes", default=0)  # as `Kernel.shared_bytes`; `specialize` works it out
    # The constants of the launch that it is being compiled for.
    specialization: SpecializationKey = field(name="facts", default=NO_SPECIALIZATION)


class Host(Record, frozen=True):
    """The host program, which is already native code."""

    executable: Binary = field(name="executable", default=b"")
    bindings: tuple[Binding, ...] = field(name="bindings", default=())


class Storage(Record, frozen=True):
    """A local or shared variable. A size of -1 is that of the launch's dynamic shared memory."""

    size: int = field(name="size")
    align: int = field(name="align")
    name: str = field(name="name", default="")

    @property
    def is_dynamic(self) -> bool:
        return self.size < 0


class Element(Record, frozen=True):
    """The elements of a collective's array. `kind` is a number format such as `f32`, where they are to be reduced."""

    size: int = field(name="size")
    align: int = field(name="align")
    kind: str = field(name="kind", default="")


class ReaderRun(NamedTuple):
    """Evenly spaced readers, whose sources are evenly spaced too."""

    first: int
    reader_count: int
    step: int
    first_source: int
    source_step: int


class Pairing(Record, frozen=True):
    """A static permutation along one axis. Threads communicate within groups of `team` indices, or along the whole
    line.
    """

    axis: int = field(name="axis")
    runs: tuple[tuple[int, int, int, int, int], ...] = field(name="runs")  # each is a ReaderRun
    team: int = field(name="team", default=0)
    is_ring: bool = field(name="ring", default=False)  # it wraps around, so the axis should be interleaved

    def list_reader_runs(self) -> list[ReaderRun]:
        return [ReaderRun(*run) for run in self.runs]

    def map_sources(self) -> dict[int, int]:
        """Returns the source index of each reader."""
        return {
            run.first + k * run.step: run.first_source + k * run.source_step
            for run in self.list_reader_runs()
            for k in range(run.reader_count)
        }


class VectorOperand(Record, frozen=True):
    """How a vector operation reads or writes one operand. `stride` counts bytes of memory, or receive ports of the
    channel.
    """

    mode: str = field(name="mode")  # register, memory or channel
    stride: int = field(name="stride", default=0)
    channel: str = field(name="channel", default="")
    outer_strides: tuple[int, ...] = field(name="outer_strides", default=())  # from row to row, and from plane to plane


class VectorShape(Record, frozen=True):
    operation: str = field(name="operation")
    parts: tuple[VectorOperand, ...] = field(name="parts")


class MemoryInfo(Record, frozen=True):
    """What instruction selection decided about a variant's memory."""

    shared_bytes: int = field(name="shared_bytes", default=0)
    indirect: bool = field(name="indirect", default=False)  # some access may be to any buffer
    variables: tuple[Variable, ...] = field(name="variables", default=())
    notes: tuple[str, ...] = field(name="notes", default=())
    # Where each variable is declared.
    source_locations: tuple[tuple[str, int, int], ...] = field(name="places", default=())


@irdl_attr_definition
class MachineAttr(RecordAttr[Machine]):
    """The machine that the program is compiled for, as the keys in which it differs from `wse2`."""

    name = "mesh.machine"
    record = Machine

    @classmethod
    def decode_fields(cls, fields: dict[str, Any]) -> Machine:
        return apply_overrides(fields)

    def encode_fields(self) -> dict[str, Any]:
        return find_overrides(self.data)


@irdl_attr_definition
class KernelAttr(RecordAttr[KernelInfo]):
    """What makes a function a kernel: its name and parameters, and the launches to compile it for."""

    name = "mesh.kernel"
    record = KernelInfo


@irdl_attr_definition
class SpecializationAttr(RecordAttr[SpecializationKey]):
    """The constants of a launch that a variant assumes."""

    name = "mesh.facts"
    record = SpecializationKey


@irdl_attr_definition
class HostAttr(RecordAttr[Host]):
    """The host program, and the symbols by which it names kernels and variables."""

    name = "mesh.host"
    record = Host


@irdl_attr_definition
class GlobalVariableAttr(RecordAttr[GlobalVariable]):
    """A device variable or a string, with its initial contents."""

    name = "mesh.datum"
    record = GlobalVariable


@irdl_attr_definition
class StorageAttr(RecordAttr[Storage]):
    """The size and alignment of a local or shared variable."""

    name = "mesh.storage"
    record = Storage


@irdl_attr_definition
class ElementAttr(RecordAttr[Element]):
    """The elements of a collective's array."""

    name = "mesh.element"
    record = Element


@irdl_attr_definition
class PairingAttr(RecordAttr[Pairing]):
    """The static permutation of a `mesh.fetch`."""

    name = "mesh.pairing"
    record = Pairing


@irdl_attr_definition
class VectorShapeAttr(RecordAttr[VectorShape]):
    """The operation of a `mesh.stream`, and how it reads or writes each operand."""

    name = "mesh.stream"
    record = VectorShape


@irdl_attr_definition
class PlacementAttr(RecordAttr[Placement]):
    """The map from the threads of a block to PEs."""

    name = "mesh.placement"
    record = Placement


@irdl_attr_definition
class GridMappingAttr(RecordAttr[GridMapping]):
    """The map from the blocks of a grid to block regions."""

    name = "mesh.arrangement"
    record = GridMapping


@irdl_attr_definition
class ChannelAttr(RecordAttr[Channel]):
    """A static channel, with its flows."""

    name = "mesh.channel"
    record = Channel


@irdl_attr_definition
class AccessAttr(RecordAttr[AccessDescriptor]):
    """How a kernel indexes a buffer or a shared array, from which the runtime chooses a layout."""

    name = "mesh.access"
    record = AccessDescriptor


@irdl_attr_definition
class RemarkAttr(RecordAttr[Remark]):
    """A pass's note on an access or a communication op, with its source line."""

    name = "mesh.remark"
    record = Remark


@irdl_attr_definition
class MemoryInfoAttr(RecordAttr[MemoryInfo]):
    """What instruction selection decided about a variant's memory."""

    name = "mesh.memories"
    record = MemoryInfo


ATTRIBUTES = (
    *(PointerType, SpaceAttr, MachineAttr, KernelAttr, SpecializationAttr, HostAttr, GlobalVariableAttr, StorageAttr),
    *(
        ElementAttr,
        PairingAttr,
        VectorShapeAttr,
        PlacementAttr,
        GridMappingAttr,
        ChannelAttr,
        AccessAttr,
        MemoryInfoAttr,
    ),
    RemarkAttr,
)
