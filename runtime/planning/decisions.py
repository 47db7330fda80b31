"""The planner's decisions about each buffer of a launch, with reasons. They outlive the plan, so they hold no
tables.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from meshcc.sim.instruction_counters import CounterLayout
from meshcc.sim.mapping.multicast_groups import ThreadPartition
from meshcc.sim.mapping.relations import MAX_THREADS, Relation
from meshcc.sim.program import Program
from meshcc.sim.target.addresses import split_words


class RemoteAccessReason(Enum):
    """Why a thread's words may be owned by other PEs."""

    NO_DESCRIPTORS = "the kernel was compiled without complete access descriptors"
    HOST = "the buffer is pinned memory of the host"
    LARGE = "the buffer has over 3.5 GiB, and such a one is striped over the PEs whatever the kernel does"
    EXPLICIT_LAYOUT = "the program has set the buffer's layout"
    EARLIER_LAYOUT = (
        "the buffer has the layout of an earlier launch, "
        "and the penalty so far is below twice the cost of redistribution"
    )
    UNKNOWN_POINTER = "the pointer was read from memory or made from an integer, so no layout follows it"
    INDIRECT = "the kernel has an index into the buffer that is not known before it runs"
    OUTSIDE_LAUNCH = "part of the buffer is outside the PEs of the launch"
    SHARED = "the words are owned by other threads that use them"


class RejectionReason(Enum):
    """Why a buffer is neither replicated nor privatized."""

    SYNCHRONIZING = "no replica may serve a buffer that has volatile or atomic accesses"
    STALE = "a replica could go stale, since threads read what others write"
    NOT_A_REDUCTION = "atomics are combined on the way only if no result is used and the buffer has no other access"
    UNKNOWN_POINTERS = "the kernel has pointers that may reach any buffer, which rules out replicas and partial results"
    NO_CAPACITY = "the PEs have too little free SRAM for their own copies"
    HIGHER_COST = "a copy on each PE would cost more than it saves"


class BufferName(NamedTuple):
    """The name of a parameter or a variable that points `start` bytes into a buffer."""

    start: int
    text: str


@dataclass(frozen=True, eq=False)
class Decision:
    names: tuple[BufferName, ...]
    remote_reason: RemoteAccessReason
    rejection_reason: RejectionReason | None = None
    local_copy_kind: str = ""  # the kind of instruction that a local copy serves
    relations: tuple[Relation, ...] = ()

    def find_name(self, offset: int) -> str:
        """Returns the names of the nearest pointers at or before `offset`, since several may point into one buffer."""
        starts = [name.start for name in self.names]
        start = max((start for start in starts if start <= offset), default=min(starts))
        return ", ".join(name.text for name in self.names if name.start == start)

    @property
    def has_uniform_access(self) -> bool:
        """Whether some access has the same address in all threads of a block."""
        return any(relation.is_resolved and not relation.thread_steps for relation in self.relations)

    @cached_property
    def max_sharer_count(self) -> int:
        """The most threads that load one word or apply atomics to it, by the access descriptors."""
        max_count = 1
        for relation in self.relations:
            is_plain_store = relation.writes and not relation.is_synchronizing
            if relation.is_resolved and not is_plain_store and relation.threads.count <= MAX_THREADS:
                max_count = max(
                    max_count, int(np.bincount(ThreadPartition.from_relation(relation).member_groups).max(initial=1))
                )
        return max_count


@dataclass(frozen=True, eq=False)
class Decisions:
    program: Program
    buffers: Mapping[int, Decision]  # by segment
    first_numbers: Mapping[int, int]  # of large buffers, by each of their numbers

    def find_segment_number(self, address: int) -> int:
        number, _ = split_words(address)
        return self.first_numbers.get(number, number)

    @cached_property
    def ledger_layout(self) -> CounterLayout:
        return CounterLayout(self.program)
