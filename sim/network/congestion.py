"""Estimates from sums alone how much words on the dynamic network delay each other.

The fast engines run every access at its zero-load latency, and count the words on each link and ramp. Barriers divide
time into epochs, and each epoch is then lengthened according to its loads. Sums do not depend on the order in which an
engine runs threads, so both engines get the same cycles.

There are two kinds of epoch:
- A block epoch lies between two barriers of a block. It counts only that block's words, and only at their owner PEs, in
  a table of about the block's size. That finds a hot word that moves between iterations.
- A grid epoch lies between two grid barriers or the ends of the launch. It counts the load of every link.

The model assumes uniform traffic within a grid epoch. A burst in a long one is noticed only if a block epoch sees it.

The cost is an addition for each remote access of a kernel with barriers, a pass over the table at each barrier, and a
pass over the PEs at the end of each grid epoch.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from meshcc.sim.network.accesses import RemoteAccess
from meshcc.sim.network.loads import PORTS, UP, Counts
from meshcc.sim.target.coords import unpack_coord
from meshcc.sim.target.machine import Count, Machine, Maximum


class PortTable(NamedTuple):
    """Maps owner PEs to the counters of a block's table. No two PEs of a block-sized rectangle share a counter."""

    pitch: int  # odd, so that the same position in many blocks spreads over the table
    counters: int  # a power of two

    @staticmethod
    def for_block(width: int, height: int) -> PortTable:
        pitch = width | 1
        return PortTable(pitch, counters=max(1 << (pitch * height - 1).bit_length(), 16))


def get_port_counter[Packed: Any](owner: Packed, pitch: Packed | int, counters: Packed | int) -> Packed:
    x, y = unpack_coord(owner)
    return (x + y * pitch) & (counters - 1)


def compute_port_weight(access: RemoteAccess, machine: Machine) -> int:
    """Returns what `access` adds to its owner's counter. Half of a write without a reply overlaps the next epoch."""
    cycles = access.compute_port_cycles(machine)
    return cycles if access.reply_words else cycles // 2


def estimate_block_epoch(
    length: Count, busiest: Count, accesses_per_thread: Count, round_trip: Count, maximum: Maximum[Count]
) -> Count:
    """Returns the cycles of a block epoch whose zero-load duration is `length`.

    Its busiest owner PE is occupied for `busiest` cycles. The work around one of a thread's accesses cannot overlap
    that, but the `round_trip` to the owner does.
    """
    work = maximum(length - round_trip, length * 0)
    return maximum(length, busiest + work // (accesses_per_thread + 1))


def get_dynamic_widths(machine: Machine) -> list[int]:
    """Returns the dynamic words per cycle of each port. A core produces one, and an owner PE consumes one."""
    return [machine.link_words if port < UP else 1 for port in range(len(PORTS))]


class Traffic(NamedTuple):
    """The loads of the dynamic network's links and ramps in one epoch, as the cycles for which they are busy."""

    busiest: int = 0
    total: int = 0
    squares: float = 0.0  # the sum of the squares

    @staticmethod
    def from_loads(words: Counts, machine: Machine) -> Traffic:
        """`words` is indexed by port, row and column. The squares are summed in the same order as in the JIT."""
        loads = -(-words // np.reshape(get_dynamic_widths(machine), (-1, 1, 1)))
        by_port = np.square(loads.reshape(len(loads), -1).astype(np.float64)).cumsum(axis=1)[:, -1]
        return Traffic(int(loads.max()), int(loads.sum()), float(by_port.cumsum()[-1]))

    @property
    def mean_load(self) -> float:
        """The load that the average word meets on its route."""
        return self.squares / self.total


class Progress(NamedTuple):
    """The progress of a launch. All fields but `cycle` are sums over its PEs."""

    cycle: int = 0
    compute_cycles: int = 0
    memory_cycles: int = 0  # of waiting for replies on an empty network
    queued_cycles: int = 0  # of waiting that is due to other threads' accesses, and is in the clocks already


class Epoch(NamedTuple):
    """A grid epoch. Its cycles are those of the average PE."""

    length: int
    compute: float
    memory: float
    queued: float
    traffic: Traffic
    has_barriers: bool


@dataclass(frozen=True)
class CongestionParameters:
    """`bench/congestion.py --fit` fits these to half of its cases on the packet engine."""

    sharpness: float = 2.0  # of the knee between an empty network and a full one
    crowding: float = 2.1  # how much longer a typical link takes than its words, once full queues block each other
    relief: float = 3.23  # of that, for each cycle that threads wait for replies: they send nothing meanwhile
    # Barriers keep threads in step, and the links then rest. These are the shares that cannot overlap the traffic:
    serial_work: float = 1.0
    serial_waiting: float = 1.4  # at barriers, which grows as replies come unevenly
    serial_limit: float = 8.4  # as a multiple of the wait for replies: stores go on through a barrier


FITTED = CongestionParameters()


def estimate_grid_epoch(epoch: Epoch, fit: CongestionParameters = FITTED) -> int:
    """Returns the cycles of `epoch`: never fewer than its `length`, or than the words on its busiest link.

    A closed loop of threads and queues takes as long as the threads if the links are idle, and as long as the links if
    they are full. A norm of the two interpolates between those limits.
    """
    traffic = epoch.traffic
    if not traffic.total:
        return epoch.length
    unqueued_cycles = max(epoch.length - epoch.queued, 0)
    serial = 0.0
    if epoch.has_barriers:
        at_barriers = max(unqueued_cycles - epoch.compute - epoch.memory, 0)
        in_step = fit.serial_work * epoch.compute + fit.serial_waiting * at_barriers
        serial = min(in_step, fit.serial_limit * epoch.memory, unqueued_cycles)
    threads = unqueued_cycles - serial
    links = max(traffic.busiest, fit.crowding * traffic.mean_load - fit.relief * epoch.memory)
    combined_cycles = (threads**fit.sharpness + links**fit.sharpness) ** (1 / fit.sharpness)
    return max(epoch.length, traffic.busiest, int(serial + combined_cycles))


class GridEpochs:
    """The grid epochs of one launch."""

    def __init__(self, pe_count: int, has_barriers: bool) -> None:
        self._pe_count = pe_count
        self._has_barriers = has_barriers
        self.start = Progress()  # of the epoch that is open
        self.closed: list[Epoch] = []

    def close_epoch(self, end: Progress, traffic: Traffic) -> int:
        """Returns the cycles by which congestion lengthens the open epoch."""
        start = self.start
        epoch = Epoch(
            length=end.cycle - start.cycle,
            compute=(end.compute_cycles - start.compute_cycles) / self._pe_count,
            memory=max(end.memory_cycles - start.memory_cycles, 0) / self._pe_count,
            queued=(end.queued_cycles - start.queued_cycles) / self._pe_count,
            traffic=traffic,
            has_barriers=self._has_barriers,
        )
        self.closed.append(epoch)
        return estimate_grid_epoch(epoch) - epoch.length
