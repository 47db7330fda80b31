"""The structure of a program: the device, its kernels, and the decisions about each variant."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from xdsl.dialects import func
from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, ModuleOp, StringAttr, SymbolRefAttr, UnitAttr, i64
from xdsl.ir import Block, Operation, Region
from xdsl.irdl import IRDLOperation, irdl_op_definition, opt_prop_def, prop_def, region_def, traits_def
from xdsl.traits import HasParent, NoTerminator, SymbolOpInterface, SymbolTable
from xdsl.utils.exceptions import VerifyException

from meshcc.dialects.mesh.attributes import (
    SIZES,
    AccessAttr,
    ChannelAttr,
    GlobalVariableAttr,
    GridMappingAttr,
    KernelAttr,
    KernelInfo,
    MemoryInfo,
    MemoryInfoAttr,
    PlacementAttr,
    RemarkAttr,
    SpecializationAttr,
    Storage,
    StorageAttr,
    make_integer_attr,
    make_unit_attr,
)
from meshcc.sim.target.channels import Channel
from meshcc.sim.target.image import (
    NO_SPECIALIZATION,
    AccessDescriptor,
    GlobalVariable,
    GridMapping,
    Remark,
    SpecializationKey,
)
from meshcc.sim.target.placement import Placement, Shape
from meshcc.sim.target.records import RecordError
from meshcc.sim.target.schedule import check_pattern


def list_members[Member: Operation](container: Operation, kind: type[Member]) -> list[Member]:
    return [op for block in container.regions[0].blocks for op in block.ops if isinstance(op, kind)]


def find_ancestor[Member: Operation](op: Operation, kind: type[Member]) -> Member | None:
    parent = op.parent_op()
    if parent is None or isinstance(parent, kind):
        return parent
    return find_ancestor(parent, kind)


def verify_that(condition: object, message: str) -> None:
    if not condition:
        raise VerifyException(message)


def get_symbol_name(op: Operation) -> str | None:
    """Returns the name of a function or a device variable, and None for any other `op`."""
    interface = op.get_trait(SymbolOpInterface)
    name = interface and interface.get_sym_attr_name(op)
    return name.data if name else None


def verify_symbol_use(user: Operation, name: str) -> None:
    device = find_ancestor(user, DeviceOp)
    is_defined = device and SymbolTable.lookup_symbol(device, name)
    verify_that(is_defined, f"there is no variable or function @{name}")


class _NamedVariable(SymbolOpInterface):
    def get_sym_attr_name(self, op: Operation) -> StringAttr:
        assert isinstance(op, GlobalOp | SharedOp)
        return StringAttr(op.symbol_name)


@irdl_op_definition
class DeviceOp(IRDLOperation):
    """Everything that runs on the mesh or lives in its memory."""

    name = "mesh.device"
    body = region_def("single_block")
    traits = traits_def(NoTerminator(), SymbolTable(), HasParent(ModuleOp))
    assembly_format = "attr-dict-with-keyword $body"

    def __init__(self, contents: Iterable[Operation] = ()) -> None:
        super().__init__(regions=[Region(Block(contents))])

    def verify_(self) -> None:
        for name, count in Counter(filter(None, map(get_symbol_name, self.body.ops))).items():
            verify_that(count == 1, f"@{name} is defined twice")


@irdl_op_definition
class GlobalOp(IRDLOperation):
    """A variable or a string in global memory."""

    name = "mesh.global"
    datum = prop_def(GlobalVariableAttr)
    traits = traits_def(_NamedVariable())
    assembly_format = "$datum attr-dict"

    def __init__(self, global_variable: GlobalVariable) -> None:
        super().__init__(properties={"datum": GlobalVariableAttr(global_variable)})

    @property
    def symbol_name(self) -> str:
        return self.datum.data.name

    def verify_(self) -> None:
        global_variable = self.datum.data
        verify_that(len(global_variable.contents) <= global_variable.size, "the contents are larger than the global")
        for symbol in {relocation.symbol for relocation in global_variable.relocations}:
            verify_symbol_use(self, symbol)


@irdl_op_definition
class SharedOp(IRDLOperation):
    """A variable in shared memory, of which each block has one instance."""

    name = "mesh.shared"
    symbol = prop_def(SymbolRefAttr)
    storage = prop_def(StorageAttr)
    traits = traits_def(HasParent(DeviceOp), _NamedVariable())
    assembly_format = "$symbol $storage attr-dict"

    def __init__(self, symbol: str, storage: Storage) -> None:
        super().__init__(properties={"symbol": SymbolRefAttr(symbol), "storage": StorageAttr(storage)})

    @property
    def symbol_name(self) -> str:
        return self.symbol.root_reference.data


@irdl_op_definition
class KernelOp(IRDLOperation):
    """Declares that a device function can be launched, and how its arguments are packed."""

    name = "mesh.kernel"
    symbol = prop_def(SymbolRefAttr)
    info = prop_def(KernelAttr)
    traits = traits_def(HasParent(DeviceOp))
    assembly_format = "$symbol $info attr-dict"

    def __init__(self, function: str, info: KernelInfo) -> None:
        super().__init__(properties={"symbol": SymbolRefAttr(function), "info": KernelAttr(info)})

    @property
    def function_name(self) -> str:
        return self.symbol.root_reference.data

    def verify_(self) -> None:
        device = self.parent_op()
        assert device
        entry = SymbolTable.lookup_symbol(device, self.symbol)
        if not isinstance(entry, func.FuncOp):
            is_specialized = any(variant.kernel == self.symbol for variant in list_members(device, VariantOp))
            verify_that(is_specialized, f"there is no function @{self.function_name}")
            return
        inputs = entry.function_type.inputs.data
        verify_that(not entry.function_type.outputs, "a kernel returns nothing")
        verify_that(len(inputs) == len(self.info.data.offsets), "each argument needs an offset")
        verify_that(all(kind in SIZES for kind in inputs), "a kernel's arguments are numbers and pointers")


@irdl_op_definition
class VariantOp(IRDLOperation):
    """A kernel specialized for one block shape or, without one, for any. Its first function is the entry.

    `facts` has the other constants of a launch that it assumes. `row` is the length of the rows along which its
    communication ops run, if that is not the block's own. With `keeps_shape` it calls <mesh.h>. With `extern_in_sram`,
    its dynamic shared array has become per-thread values. With `described`, its `mesh.access` operations cover all its
    accesses to global memory.
    """

    name = "mesh.variant"
    kernel = prop_def(SymbolRefAttr)
    block = opt_prop_def(DenseArrayBase.constr(i64))
    facts = opt_prop_def(SpecializationAttr)
    row = opt_prop_def(IntegerAttr.constr(i64))
    keeps_shape = opt_prop_def(UnitAttr)
    extern_in_sram = opt_prop_def(UnitAttr)
    described = opt_prop_def(UnitAttr)
    body = region_def("single_block")
    traits = traits_def(NoTerminator(), SymbolTable(), HasParent(DeviceOp))
    assembly_format = (
        "$kernel (`block` $block^)? (`facts` $facts^)? (`row` $row^)? (`keeps_shape` $keeps_shape^)? "
        "(`extern_in_sram` $extern_in_sram^)? (`described` $described^)? attr-dict-with-keyword $body"
    )

    def __init__(self, kernel: KernelOp, shape: Shape | None, functions: Iterable[Operation]) -> None:
        facts = kernel.info.data.specialization
        properties = {
            "kernel": kernel.symbol,
            "block": DenseArrayBase.from_list(i64, shape) if shape else None,
            "facts": SpecializationAttr(facts) if facts != NO_SPECIALIZATION else None,
        }
        super().__init__(properties=properties, regions=[Region(Block(functions))])

    @property
    def shape(self) -> Shape | None:
        if self.block is None:
            return None
        x, y, z = self.block.get_values()
        return x, y, z

    @property
    def specialization(self) -> SpecializationKey:
        return self.facts.data if self.facts else NO_SPECIALIZATION

    def _find_kernel(self) -> KernelOp | None:
        device = find_ancestor(self, DeviceOp)
        return device and next((op for op in list_members(device, KernelOp) if op.symbol == self.kernel), None)

    @property
    def info(self) -> KernelInfo:
        kernel = self._find_kernel()
        assert kernel, "the verifier has checked this"
        return kernel.info.data

    @property
    def plane(self) -> tuple[int, int] | None:
        """The lengths of the rows and of the columns along which its communication ops run."""
        if self.shape is None:
            return None
        row = self.row.value.data if self.row else self.shape[0]
        return row, math.prod(self.shape) // row

    @property
    def placement(self) -> Placement | None:
        return next((op.placement.data for op in list_members(self, PlacementOp)), None)

    def add_declaration(self, op: Operation) -> None:
        """Adds an operation after the other declarations and before the code."""
        first_function = next(member for member in self.body.ops if member.regions)
        self.body.block.insert_op_before(op, first_function)

    def verify_(self) -> None:
        sizes = self.block.get_values() if self.block else (1, 1, 1)
        verify_that(len(sizes) == 3 and min(sizes) > 0, "a block shape is three positive sizes")
        row = self.row.value.data if self.row else 1
        verify_that(row > 0 and math.prod(sizes) % row == 0, "the row must divide the number of threads")
        verify_that(any(op.regions for op in self.body.ops), "a variant needs an entry function")
        names = [op.channel.data.name for op in list_members(self, ChannelOp)]
        verify_that(len(set(names)) == len(names), "two channels have the same name")
        verify_that(self._find_kernel(), f"there is no kernel {self.kernel}")


@irdl_op_definition
class PlacementOp(IRDLOperation):
    """The map from the variant's threads to PEs, and the estimated word-hops of its communication ops."""

    name = "mesh.placement"
    placement = prop_def(PlacementAttr)
    word_hops = prop_def(IntegerAttr.constr(i64))
    traits = traits_def(HasParent(VariantOp))
    assembly_format = "$placement `word_hops` $word_hops attr-dict"

    def __init__(self, placement: Placement, word_hops: int) -> None:
        super().__init__(properties={"placement": PlacementAttr(placement), "word_hops": make_integer_attr(word_hops)})

    def verify_(self) -> None:
        variant = find_ancestor(self, VariantOp)
        verify_that(variant and variant.shape == self.placement.data.block, "it places a block of another shape")


@irdl_op_definition
class BlocksOp(IRDLOperation):
    """Where the blocks of the variant's grid run, unless an earlier launch has placed a grid of that shape."""

    name = "mesh.blocks"
    arrangement = prop_def(GridMappingAttr)
    traits = traits_def(HasParent(VariantOp))
    assembly_format = "$arrangement attr-dict"

    def __init__(self, grid_mapping: GridMapping) -> None:
        super().__init__(properties={"arrangement": GridMappingAttr(grid_mapping)})

    def verify_(self) -> None:
        variant = find_ancestor(self, VariantOp)
        verify_that(variant and all(variant.specialization.grid), "the grid must be a fact")


@irdl_op_definition
class ChannelOp(IRDLOperation):
    """A static channel, with or without routes.

    A `burst` channel never carries more in one TDM phase than its queues hold, so the router may time-multiplex its
    flows. A `bulk` channel carries long vectors, and gets the better slots.
    """

    name = "mesh.channel"
    channel = prop_def(ChannelAttr)
    burst = opt_prop_def(UnitAttr)
    bulk = opt_prop_def(UnitAttr)
    traits = traits_def(HasParent(VariantOp))
    assembly_format = "(`burst` $burst^)? (`bulk` $bulk^)? $channel attr-dict"

    def __init__(self, channel: Channel, burst: bool = False, bulk: bool = False) -> None:
        super().__init__(
            properties={"channel": ChannelAttr(channel), "burst": make_unit_attr(burst), "bulk": make_unit_attr(bulk)}
        )

    def verify_(self) -> None:
        variant = find_ancestor(self, VariantOp)
        if not variant or not variant.placement:
            raise VerifyException("a channel needs a placement")
        try:
            check_pattern(self.channel.data, variant.placement)
        except RecordError as error:
            raise VerifyException(str(error)) from None


@irdl_op_definition
class AccessOp(IRDLOperation):
    """An access descriptor: how one access indexes a buffer or a shared variable."""

    name = "mesh.access"
    access = prop_def(AccessAttr)
    traits = traits_def(HasParent(VariantOp))
    assembly_format = "$access attr-dict"

    def __init__(self, access: AccessDescriptor) -> None:
        super().__init__(properties={"access": AccessAttr(access)})


@irdl_op_definition
class RemarkOp(IRDLOperation):
    """A remark that the image keeps, for `meshrun --remarks`."""

    name = "mesh.remark"
    remark = prop_def(RemarkAttr)
    traits = traits_def(HasParent(VariantOp))
    assembly_format = "$remark attr-dict"

    def __init__(self, remark: Remark) -> None:
        super().__init__(properties={"remark": RemarkAttr(remark)})


@irdl_op_definition
class MemoryInfoOp(IRDLOperation):
    """The sizes of the variant's stack and shared memory, and the variables in them."""

    name = "mesh.memories"
    memories = prop_def(MemoryInfoAttr)
    traits = traits_def(HasParent(VariantOp))
    assembly_format = "$memories attr-dict"

    def __init__(self, memories: MemoryInfo) -> None:
        super().__init__(properties={"memories": MemoryInfoAttr(memories)})


STRUCTURE_OPERATIONS = (
    *(DeviceOp, GlobalOp, SharedOp, KernelOp, VariantOp),
    *(PlacementOp, BlocksOp, ChannelOp, AccessOp, RemarkOp, MemoryInfoOp),
)


def iterate_kernels(module: ModuleOp) -> Iterator[KernelOp]:
    for device in list_members(module, DeviceOp):
        yield from list_members(device, KernelOp)


def iterate_variants(module: ModuleOp) -> Iterator[VariantOp]:
    for device in list_members(module, DeviceOp):
        yield from list_members(device, VariantOp)
