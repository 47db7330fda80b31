"""The faults that stop a launch. All engines report the same one: the earliest by cycle, block and thread."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum


class FaultCause(IntEnum):
    ACCESS = 1  # the value is the pointer, and the detail r31
    NO_NEIGHBOR = 2  # the value is the receive port or thread asked for
    UNRECEIVED = 3  # the value is the number of words
    STACK_OVERFLOW = 4
    BAD_RETURN = 5
    TRAP = 6
    CYCLE_LIMIT = 7
    DEADLOCK = 8
    HOST_MEMORY = 9  # the simulator has no memory left for messages in flight


@dataclass(frozen=True)
class ThreadWait:
    """The state of one thread in a deadlock.

    `reason` is `receive`, `send`, `turn`, `barrier`, `grid`, `warp` or, for a thread that has exited, `exit`. `partner`
    is the first thread of the block that it waits for.
    """

    thread: int
    address: int
    cycle: int
    reason: str
    partner: int | None = None


@dataclass(frozen=True)
class Fault:
    cycle: int
    block: int
    thread: int
    address: int
    cause: FaultCause
    value: int = 0
    detail: int = 0
    # In a deadlock, each waits for the next, and the last has exited or closes a cycle.
    waits: tuple[ThreadWait, ...] = ()

    @property
    def sort_key(self) -> tuple[int, int, int]:
        """Deadlocks sort last, since any other fault may cause one. Those at a grid barrier sort last of all."""
        if self.cause is FaultCause.DEADLOCK:
            return 1 << 62, self.waits[-1].reason == "grid", self.block
        return self.cycle, self.block, self.thread


def diagnose_deadlock(block: int, first: int, get_wait: Callable[[int], ThreadWait]) -> Fault:
    """Follows the wait chain from thread `first`, and blames the last thread that is still waiting."""
    chain = {first: get_wait(first)}
    last = chain[first]
    while last.partner is not None and last.partner not in chain:
        last = chain.setdefault(last.partner, get_wait(last.partner))
    waits = tuple(chain.values())
    if last.partner is not None:
        waits = waits[list(chain).index(last.partner) :]
    blamed = waits[0]
    if last.reason == "exit":
        blamed = waits[-2]
    return Fault(blamed.cycle, block, blamed.thread, blamed.address, FaultCause.DEADLOCK, waits=waits)
