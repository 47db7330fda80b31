"""Profiles and event logs, which an engine collects only on request."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from meshcc.sim.memory import Int64Array
from meshcc.sim.target.instruction import CounterKind


@dataclass(eq=False)
class Profile:
    """Where one launch's cycles and traffic went. The maps are by row and column of the mesh."""

    executed: Int64Array  # for each row of Program.work
    waited: Int64Array  # cycles, for each instruction
    word_hops: Int64Array  # for each instruction
    alive_map: Int64Array  # cycles in which the PE held a running thread
    waited_map: Int64Array
    port_map: Int64Array  # words, with a last axis for the port
    extent: tuple[int, int] = (0, 0)  # the bounding box of the loads in `port_map`

    def add_loads(self, loads: Int64Array) -> None:
        bottom, right, _ = loads.shape
        self.port_map[:bottom, :right] += loads
        self.extent = max(self.extent[0], right), max(self.extent[1], bottom)

    @staticmethod
    def create_empty(instructions: int, width: int, height: int, ports: int) -> Profile:
        return Profile(
            executed=np.zeros(len(CounterKind) * instructions, np.int64),
            waited=np.zeros(instructions, np.int64),
            word_hops=np.zeros(instructions, np.int64),
            alive_map=np.zeros((height, width), np.int64),
            waited_map=np.zeros((height, width), np.int64),
            port_map=np.zeros((height, width, ports), np.int64),
        )


class Event(IntEnum):
    """The first column of a logged row. The others are the instruction address, block, thread, cycle and a value."""

    ACCESS = 0  # to shared or global memory; the value is the pointer
    FENCE = 1
    RELEASE = 2  # from a barrier or a warp operation; the value is the mask of lanes released together
    WAIT = 3  # the value is the cycle in which the wait ended
    SEND = 4  # the value is the channel, or the tag << 32 and the receiver
    RECEIVE = 5  # the value is the receive port << 32 and the channel, or the tag << 32 and the sender
    START = 6
    EXIT = 7
    OUT_OF_BOUNDS = 8  # a load outside its buffer or shared variable, which gave zero


EVENT_COLUMNS = 6
ORDER_EVENTS = frozenset({Event.ACCESS, Event.FENCE, Event.RELEASE})
TIME_EVENTS = frozenset({Event.WAIT, Event.SEND, Event.RECEIVE, Event.START, Event.EXIT})


def sort_by_cycle(rows: Int64Array) -> Int64Array:
    """Breaks ties by block and thread. The events of one thread keep their order."""
    _, _, blocks, threads, cycles, _ = rows.T
    return rows[np.lexsort((threads, blocks, cycles))]


@dataclass(frozen=True, eq=False)
class EventLog:
    """Rows reach `consume` in an order that agrees with each thread's program and with every synchronisation.
    Timing events are logged only for the PEs of `region`: left, top, right and bottom, the last two excluded."""

    events: frozenset[Event]
    consume: Callable[[Int64Array], None]
    region: tuple[int, int, int, int] = (0, 0, 0, 0)

    def merge_with(self, other: EventLog | None) -> EventLog:
        """Returns one log that feeds both."""
        if other is None:
            return self

        def consume(rows: Int64Array) -> None:
            for log in (self, other):
                log.consume(rows[np.isin(rows[:, 0], list(log.events))])

        return EventLog(self.events | other.events, consume, max(self.region, other.region))
