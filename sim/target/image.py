"""The records that a `.pe` image holds."""

from msgspec import field

from meshcc.sim.target.channels import Channel
from meshcc.sim.target.machine import MAX_PES, Machine
from meshcc.sim.target.placement import Placement
from meshcc.sim.target.records import Binary, Record, require

IR_VERSION = 2  # of `Recipe.text`; it increases whenever stored IR needs a migration


class Source(Record, frozen=True):
    """A source file, kept so that faults and reports can quote it."""

    name: str = field(name="name")
    text: str = field(name="text", default="")


class Relocation(Record, frozen=True):
    """The pointer at `offset` is the address of another global variable plus `addend`."""

    offset: int = field(name="offset")
    symbol: str = field(name="symbol")
    addend: int = field(name="addend", default=0)


class GlobalVariable(Record, frozen=True):
    """A variable or a string in device memory. Bytes past `contents` are zero."""

    name: str = field(name="name")
    size: int = field(name="size")
    contents: Binary = field(name="contents", default=b"")
    relocations: tuple[Relocation, ...] = field(name="relocations", default=())
    constant: bool = field(name="constant", default=False)
    only_host_writes: bool = field(name="only_host_writes", default=False)  # it is `__constant__`


class Parameter(Record, frozen=True):
    """A kernel parameter. `kind` is a NumPy type code such as `f4`, or `V` for a struct, after a `*` for a pointer."""

    name: str = field(name="name")
    c_type: str = field(name="c_type")
    kind: str = field(name="kind")
    offset: int = field(name="offset")
    size: int = field(name="size")
    # A parameter with these is implicit. The runtime fills it with the view of the texture handle at that byte of the
    # named global variable, or of the arguments.
    handle_offset: int = field(name="handle_at", default=-1)
    handle_variable: str = field(name="handle_in", default="")

    @property
    def is_view(self) -> bool:
        return self.handle_offset >= 0

    @property
    def declaration(self) -> str:
        if self.c_type.endswith("*"):
            return f"{self.c_type}{self.name}".rstrip()
        return f"{self.c_type} {self.name}".rstrip()


class Variable(Record, frozen=True):
    """An array or struct in SRAM or shared memory. A local one starts `start` bytes after r31.

    Instructions name it by its index, counted from 1, so that an out-of-bounds access faults even if it lands in
    another variable.
    """

    name: str = field(name="name")
    start: int = field(name="start")
    size: int = field(name="size")  # -1 is the size of the launch's dynamic shared memory
    shared: bool = field(name="shared", default=False)


ANY_BUFFER = "*"


class AccessDescriptor(Record, frozen=True):
    """Describes how an access, or several that differ by constants, index a buffer or a shared variable.

    Its strings are index expressions. The symbols are `thread.x`, `block.x`, `block_dim.x` and `grid_dim.x` (also y and
    z), `argN` for the 32-bit argument at byte N, `loopN` for the iteration of the enclosing loop at depth N, and
    `unknown`.
    """

    # `argN` for the pointer at byte N, `@name` for a global variable, `shared@name`, or ANY_BUFFER.
    target: str = field(name="target")
    offset: str = field(name="offset")  # in bytes; empty if it is unknown
    size: int = field(name="size")
    is_store: bool = field(name="store", default=False)  # or atomic
    # The span and step of each loop, whose quotient is its trip count.
    loops: tuple[tuple[str, str], ...] = field(name="loops", default=())
    # A thread performs the access only if none of these is 0.
    guards: tuple[str, ...] = field(name="guards", default=())
    # What each of the accesses adds to the offset.
    displacements: tuple[int, ...] = field(name="displacements", default=(0,))
    # The operation of an atomic whose result is unused, if that operation is commutative.
    reduction_operation: str = field(name="combines", default="")
    is_synchronizing: bool = field(name="strong", default=False)  # it is atomic or volatile

    @property
    def texts(self) -> list[str]:
        return [self.offset or "unknown", *self.guards, *(text for loop in self.loops for text in loop)]


class Remark(Record, frozen=True):
    """The compiler's note on an access to a shared array, or on a communication op, which has no `buffer`."""

    file: str = field(name="file")
    line: int = field(name="line")
    text: str = field(name="text")
    buffer: str = field(name="buffer", default="")


class GridMapping(Record, frozen=True):
    """Assigns each block of a grid to a block region of the mesh. Each of the four kinds has fields of its own."""

    kind: str = field(name="kind")
    # `tiles` keeps the grid's shape, with `slabs` z-planes in a row, optionally transposed. It is cut into `folds`
    # serpentine segments. Groups of `blocks_per_region` neighboring blocks share a region.
    slabs: int = field(name="slabs", default=1)
    transposed: bool = field(name="transposed", default=False)
    folds: int = field(name="folds", default=1)
    blocks_per_region: tuple[int, int] = field(name="together", default=(1, 1))
    # `snake` is serpentine over rows of `columns` regions, once for each wave. `listed` names each block's region.
    # `raster` has no rectangles: the threads of a wave fill rows of `columns` PEs, folded as in `tiles`.
    columns: int = field(name="columns", default=1)
    waves: int = field(name="waves", default=1)
    regions: tuple[int, ...] = field(name="places", default=())

    def __post_init__(self) -> None:
        require(self.kind in ("tiles", "snake", "listed", "raster"), f"there is no grid mapping of kind '{self.kind}'")
        sizes = self.slabs, self.folds, *self.blocks_per_region, self.columns, self.waves
        require(min(sizes) >= 1 and max(sizes) < 1 << 31, "a grid mapping's sizes must be positive")
        require(all(0 <= region < MAX_PES for region in self.regions), "a grid mapping has an impossible block region")


class SpecializationKey(Record, frozen=True):
    """The constants of a launch that a variant assumes, besides its block shape. Arguments are named by byte offset."""

    grid: tuple[int, int, int] = field(name="grid", default=(0, 0, 0))  # 0 stands for any size
    # An argument, its size, and its value as a signed number.
    integers: tuple[tuple[int, int, int], ...] = field(name="integers", default=())
    # A pointer argument and a number for its buffer. None of these buffers is a device variable.
    buffers: tuple[tuple[int, int], ...] = field(name="buffers", default=())
    # Any pointer from memory may be into a large buffer.
    has_large_buffers: bool = field(name="has_large", default=False)
    # The pointer arguments that need arithmetic of 64 bits: they are into a large buffer, or outside any buffer.
    wide_pointers: tuple[int, ...] = field(name="large", default=())
    # An integer argument that has been large, and the lowest and the highest power of two that it has reached.
    extremes: tuple[tuple[int, int, int], ...] = field(name="extremes", default=())


NO_SPECIALIZATION = SpecializationKey()


class Variant(Record, frozen=True):
    """A kernel compiled for one block shape or, without a placement, for any."""

    code: Binary = field(name="code", default=b"")
    placement: Placement | None = field(name="placement", default=None)
    keeps_shape: bool = field(name="keeps_shape", default=False)  # it calls <mesh.h>
    stack_bytes: int = field(name="stack_bytes", default=0)
    shared_bytes: int = field(name="shared_bytes", default=0)  # static; the dynamic part follows
    # The dynamic shared array became per-thread values, and takes no shared memory.
    extern_in_sram: bool = field(name="extern_in_sram", default=False)
    indirect: bool = field(name="indirect", default=False)  # it may access buffers that no descriptor names
    variables: tuple[Variable, ...] = field(name="variables", default=())
    notes: tuple[str, ...] = field(name="notes", default=())
    channels: tuple[Channel, ...] = field(name="channels", default=())
    accesses: tuple[AccessDescriptor, ...] = field(name="accesses", default=())
    # The first address, the source index and the line of each run of instructions.
    lines: tuple[tuple[int, int, int], ...] = field(name="lines", default=())
    specialization: SpecializationKey = field(name="facts", default=NO_SPECIALIZATION)
    # For the grid of its specialization key, unless earlier launches have placed that grid.
    grid_mapping: GridMapping | None = field(name="arrangement", default=None)
    # It accesses no global memory except what `accesses` describes.
    accesses_are_complete: bool = field(name="hints_are_exact", default=False)
    remarks: tuple[Remark, ...] = field(name="remarks", default=())


class Kernel(Record, frozen=True):
    name: str = field(name="name")
    parameters: tuple[Parameter, ...] = field(name="parameters", default=())
    max_threads: int = field(name="max_threads", default=0)  # from __launch_bounds__
    variants: tuple[Variant, ...] = field(name="variants", default=())
    # The static shared memory that its source declares, whatever becomes of it.
    shared_bytes: int = field(name="shared_bytes", default=0)

    @property
    def argument_bytes(self) -> int:
        return max((parameter.offset + parameter.size for parameter in self.parameters), default=0)

    @property
    def declared_parameters(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if not parameter.is_view]

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(parameter.declaration for parameter in self.declared_parameters)})"


class KernelIr(Record, frozen=True):
    """The embedded IR of a kernel, from which the compiler makes variants at launch time."""

    kernel: str = field(name="kernel")
    ir_version: int = field(name="ir_version")
    text: str = field(name="text", default="")  # IR, which the runtime passes to the compiler unread
    # The offset and the size of each argument that is worth specializing on.
    integers: tuple[tuple[int, int], ...] = field(name="integers", default=())
    pointers: tuple[int, ...] = field(name="pointers", default=())  # the offsets of the pointer arguments
    offset_bits: int = field(name="offset_bits", default=64)  # of pointer arithmetic; a large buffer needs 64
    # The IR is from before `inline`, and not from before `specialize`.
    is_deferred: bool = field(name="deferred", default=False)
    level: int | None = field(name="level", default=None)  # -O, from which the compiler chooses the remaining passes
    disabled_passes: tuple[str, ...] = field(name="disabled_passes", default=())
    passes: tuple[str, ...] | None = field(name="passes", default=None)  # the remaining ones of --passes


class Binding(Record, frozen=True):
    """The `symbol` under which the host program registers a kernel or a device variable, and its `name` here."""

    symbol: str = field(name="symbol")
    name: str = field(name="name")
    managed: bool = field(name="managed", default=False)


class Image(Record, frozen=True):
    machine: Machine = field(name="machine")
    kernels: tuple[Kernel, ...] = field(name="kernels", default=())
    global_variables: tuple[GlobalVariable, ...] = field(name="data", default=())
    sources: tuple[Source, ...] = field(name="sources", default=())
    checked: bool = field(name="checked", default=False)  # compiled with --check
    executable: Binary = field(name="executable", default=b"")  # the host program; empty without a `main`
    bindings: tuple[Binding, ...] = field(name="bindings", default=())
    kernel_irs: tuple[KernelIr, ...] = field(name="recipes", default=())
    # The files of --load-pass, which the kernel IRs need.
    plugins: tuple[Source, ...] = field(name="plugins", default=())
