"""Block epochs, as `sim.network.congestion` describes them.

Each worker that shares a block has its own table in the block state, and a barrier sums the tables.
"""

from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.state.structs import BlockField, WorkerField
from meshcc.sim.llvm.values import I32, I64, LANES, V64, Value, Variable
from meshcc.sim.network.congestion import estimate_block_epoch, get_port_counter


def count_owner_cycles(scope: CodegenContext, lanes: Value, owners: Value, cycles: int) -> None:
    code = scope.code
    table = scope.block_state.at(scope.load_field(WorkerField.OWN_PORTS_OFFSET))
    pitch = scope.load_field(WorkerField.PORT_PITCH).zext(I32)
    counter_of = code.make_lane_reader(
        get_port_counter(owners, pitch, scope.load_field(WorkerField.PORT_COUNTERS).zext(I32))
    )
    with code.for_each_lane(lanes) as lane:
        Variable(table.at(counter_of(lane), 8), I64).add(cycles)
    has_traffic = scope.get_block_field(BlockField.HAS_TRAFFIC)
    with code.if_then(has_traffic.get().eq(0)):  # workers that only read it do not contend for its cache line
        has_traffic.set(1)


def compute_epoch_delay(scope: CodegenContext, last_arrival: Value) -> Value:
    """Returns the cycles by which congestion lengthens the epoch that ends at `last_arrival`."""
    code = scope.code
    delay = code.create_variable(I64, 0)
    with code.if_then(scope.get_block_field(BlockField.HAS_TRAFFIC).get().ne(0)):
        tables = scope.block_state.at(scope.load_field(WorkerField.PORTS_OFFSET))
        vectors = scope.load_field(WorkerField.PORT_COUNTERS) // LANES
        busiest = code.create_variable(V64, 0)
        total = code.create_variable(V64, 0)
        with code.for_range(0, vectors) as vector:
            cycles = code.create_variable(V64, 0)
            with code.for_range(0, scope.load_field(WorkerField.PARTITION_COUNT)) as table:
                cycles.add(tables.at(table * vectors + vector, V64.size).load(V64))
            busiest.update_max(cycles.get())
            total.add(cycles.get())
        length = last_arrival - scope.get_block_field(BlockField.EPOCH_START).get()
        accesses_per_thread = (total.get().reduce("add") - 1) // scope.load_field(WorkerField.THREAD_COUNT)
        round_trip = scope.load_field(WorkerField.BARRIER_CYCLES)
        delay.set(
            estimate_block_epoch(length, busiest.get().reduce("smax"), accesses_per_thread, round_trip, Value.max)
            - length
        )
    return delay.get()


def start_epoch(scope: CodegenContext, cycle: Value) -> None:
    has_traffic = scope.get_block_field(BlockField.HAS_TRAFFIC)
    scope.get_block_field(BlockField.EPOCH_START).set(cycle)
    with scope.code.if_then(has_traffic.get().ne(0)):
        size = scope.load_field(WorkerField.PORT_COUNTERS) * scope.load_field(WorkerField.PARTITION_COUNT) * 8
        scope.code.zero_memory(scope.block_state.at(scope.load_field(WorkerField.PORTS_OFFSET)), size)
        has_traffic.set(0)
