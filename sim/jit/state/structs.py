"""The structs that native code and Python share. Each field is 64 bits, and its value is its index."""

from enum import IntEnum
from typing import Self

from meshcc.sim.llvm.values import F64, I64, PTR, Type


class StructField(IntEnum):
    """A member is declared with its LLVM type."""

    type: Type

    def __new__(cls, kind: Type) -> Self:
        index = len(cls.__members__)
        member = int.__new__(cls, index)
        member._value_ = index
        member.type = kind
        return member


class WorkerField(StructField):
    """One host thread's copy of the launch's constants, and its counters."""

    # Set for each program.
    THREAD_COUNT = I64
    GROUP_COUNT = I64
    BARRIER_CYCLES = I64
    COORDS = PTR  # of each thread, relative to its block
    WARP_CYCLES = PTR
    TABLES = PTR  # see analysis/lane_tables.py
    CALLBACK = PTR
    CONTROL = PTR  # a ControlField struct
    TILE = I64  # see codegen/sweeps.py
    SKEW = I64
    THREAD_X = PTR  # the index of each thread
    THREAD_Y = PTR
    THREAD_Z = PTR
    BLOCK_DIM_X = I64
    BLOCK_DIM_Y = I64
    BLOCK_DIM_Z = I64
    LOADS = PTR  # see codegen/traffic.py
    STATIC_LOADS = PTR
    PORT_PITCH = I64  # see codegen/epochs.py
    PORT_COUNTERS = I64

    # Set for each launch.
    ARGUMENTS = PTR
    SEGMENTS = PTR
    VARIABLE_SEGMENTS = PTR
    REGION_STARTS = PTR  # the cycle at which each region's next block starts
    LOG = PTR
    LOG_CAPACITY = I64
    PROFILE = PTR
    LOG_REGION = PTR
    TIMESTAMP_BASE = I64
    HOST_RANGES = PTR  # see codegen/registered_memory.py
    DEFERRED = PTR  # see host/deferred_atomics.py
    DEFERRED_USED = I64
    TRACE = PTR  # see host/link_load_cache.py
    TRACE_CAPACITY = I64
    TRACE_USED = I64
    TRACE_DIFFERS = I64
    NETWORK = PTR  # the packet engine's
    NETWORK_SEND = PTR
    NETWORK_ADVANCE = PTR
    NETWORK_CAN_SEND = PTR
    NETWORK_HAS_REPLIES = PTR
    NETWORK_HAS_LANDED = PTR

    # Set for each grid.
    GRID_DIM_X = I64
    GRID_DIM_Y = I64
    GRID_DIM_Z = I64
    SHARED_BYTES = I64
    SHARED_SIZE = I64
    SHARED_OWNERS = PTR
    SHARED_OFFSET = I64  # this and the other offsets are into a block state
    IS_COOPERATIVE = I64
    BUCKET_OFFSET = I64
    BUCKET_MASK = I64
    ARENA_OFFSET = I64
    ARENA_UNITS = I64
    BLOCK_REGIONS = PTR
    ORIGINS = PTR
    PER_THREAD_COORDS = PTR
    BLOCKS = PTR
    BLOCK_COUNT = I64
    BLOCK_STATES = PTR
    BLOCK_STATE_COUNT = I64
    RESIDENT_COUNT = I64
    MIN_QUANTUM = I64
    TIMESTAMPS_OFFSET = I64
    PORTS_OFFSET = I64
    OWN_PORTS_OFFSET = I64
    PARTITION = I64
    PARTITION_COUNT = I64
    SWEEP_DEPTH = I64
    RANKS = PTR

    # Counters, which start at zero.
    NEXT_BLOCK = I64  # an index into BLOCKS
    ACTIVE_BLOCKS = I64
    COMPLETED_BLOCKS = I64
    WORK = I64  # the group instructions executed
    PAUSE_AT = I64  # a value of WORK
    RETIRED_BLOCK = PTR  # the state of the block that retired last
    LOG_USED = I64
    END_CYCLE = I64
    LAST_ARRIVAL = I64
    RIGHT = I64  # with BOTTOM, the bounding box of the PEs that were accessed
    BOTTOM = I64
    PREFETCH_DISTANCE = I64
    WORK_IN_LOCKSTEP = I64
    TIME_BOUND = I64  # see codegen/clock_order.py
    QUANTUM = I64
    MEMORY_CHANGES = I64
    CONFLICTS = I64
    FAILED_ATOMICS = I64
    HELD_CYCLES = I64
    QUEUED_CYCLES = I64
    HOST_READS = I64
    HOST_WRITES = I64
    HOPS_CHANNEL = I64
    HOPS_MESSAGE = I64
    HOPS_SHARED = I64
    HOPS_GLOBAL = I64

    # The earliest fault.
    FAULT_CAUSE = I64
    FAULT_CYCLE = I64
    FAULT_BLOCK = I64
    FAULT_THREAD = I64
    FAULT_ADDRESS = I64
    FAULT_VALUE = I64
    FAULT_DETAIL = I64


class BlockField(StructField):
    """The header of a block state."""

    INDEX = I64
    REGION = I64
    ORIGIN = I64  # a packed coordinate
    START_CYCLE = I64
    CYCLE_LIMIT = I64
    FORCE_SPLIT = I64  # blocked lanes do not hold up the rest of their group
    BACKWARD = I64  # the direction of the next sweep
    AT_GRID_BARRIER = I64
    MESSAGES_IN_FLIGHT = I64
    ARENA_USED = I64
    BLOCK_X = I64
    BLOCK_Y = I64
    BLOCK_Z = I64
    DUE_CYCLE = I64
    IS_SPINNING = I64
    CHANGES_SEEN = I64
    EPOCH_START = I64
    HAS_TRAFFIC = I64


class ControlField(StructField):
    """Shared by all workers."""

    STOP = I64
    CYCLE_LIMIT = I64


class SummaryField(StructField):
    """The arguments and the results of `sum_link_loads`."""

    WIDTH = I64
    RIGHT = I64
    BOTTOM = I64
    TABLES = PTR  # of load changes: first those of the dynamic network, then those of channels
    DYNAMIC_COUNT = I64
    TABLE_COUNT = I64
    ROW_ABOVE = PTR
    PORT_MAP = PTR

    # Results: the load, the PE and the port of the busiest link, and the fields of a Traffic.
    WORDS = I64
    PE = I64
    PORT = I64
    BUSIEST = I64
    TOTAL = I64
    SQUARES = F64


THREAD_INDEX_FIELDS = WorkerField.THREAD_X, WorkerField.THREAD_Y, WorkerField.THREAD_Z
BLOCK_DIM_FIELDS = WorkerField.BLOCK_DIM_X, WorkerField.BLOCK_DIM_Y, WorkerField.BLOCK_DIM_Z
GRID_DIM_FIELDS = WorkerField.GRID_DIM_X, WorkerField.GRID_DIM_Y, WorkerField.GRID_DIM_Z
# In the order of SPECIAL_REGISTERS.
SPECIAL_REGISTER_FIELDS = (
    *THREAD_INDEX_FIELDS,
    *(BlockField.BLOCK_X, BlockField.BLOCK_Y, BlockField.BLOCK_Z),
    *BLOCK_DIM_FIELDS,
    *GRID_DIM_FIELDS,
    WorkerField.SHARED_BYTES,
    WorkerField.IS_COOPERATIVE,
)
