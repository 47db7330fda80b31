"""The words that a load, store or atomic puts on the dynamic network, if another PE owns its address."""

from dataclasses import dataclass

from meshcc.sim.target.encoding import Op
from meshcc.sim.target.instruction import Unit
from meshcc.sim.target.machine import Count, Machine, Maximum


def is_access(op: Op) -> bool:
    """Whether `op` accesses shared or global memory."""
    return op.instruction.unit is Unit.REMOTE and op.instruction.name not in ("wait", "fence", "check.shared")


def is_synchronizing(op: Op) -> bool:
    return op.instruction.operation in ("atom", "red") or bool(op.fields.get("volatile"))


@dataclass(frozen=True)
class RemoteAccess:
    """A request goes to the owner PE at one word per cycle. A reply returns if the instruction has a result."""

    kind: str  # ld, st, atom or red
    size: int  # in bytes
    atomic: str  # the operation of an atom or red; else empty
    is_synchronizing: bool  # it is atomic or volatile, so threads may wait for each other through it

    @staticmethod
    def from_op(op: Op) -> RemoteAccess:
        kind = op.instruction.operation.partition(".")[0]
        atomic = op.get_choice("op") if "op" in op.fields else ""
        return RemoteAccess(kind=kind, size=op.access_bytes, atomic=atomic, is_synchronizing=is_synchronizing(op))

    @property
    def writes(self) -> bool:
        return self.kind != "ld"

    @property
    def value_words(self) -> int:
        return (self.size + 3) // 4

    @property
    def request_words(self) -> int:
        """One for the address, and then the operands."""
        if self.kind == "ld":
            return 1
        if self.atomic == "cas":
            return 1 + 2 * self.value_words
        return 1 + self.value_words

    @property
    def reply_words(self) -> int:
        if self.kind in ("ld", "atom"):
            return self.value_words
        return 0

    def compute_arrival(self, issue_cycle: Count, latency: Count) -> Count:
        """Returns the cycle in which the last word of the request reaches the owner PE."""
        return issue_cycle + latency + (self.request_words - 1)

    def compute_port_cycles(self, machine: Machine) -> int:
        """Returns how long the access occupies the owner PE: on the down ramp, in SRAM or on the up ramp."""
        return max(self.request_words, machine.service_cycles, self.reply_words)

    def serve_request(
        self, machine: Machine, arrival: Count, timestamp: Count, maximum: Maximum[Count]
    ) -> tuple[Count, Count]:
        """For an atomic or volatile access, returns the cycle in which it is served and the word's new timestamp.

        A word's timestamp is the cycle of its last such write. A read is served no earlier than the write that it
        reads. An atomic with a result also queues behind the previous one. A write without a result waits for nothing,
        so the order in which an engine executes such writes changes no cycle count.
        """
        if self.kind == "ld":
            return maximum(arrival, timestamp), timestamp
        if self.kind == "atom":
            served = maximum(arrival, timestamp + self.compute_port_cycles(machine))
            return served, served
        return arrival, maximum(arrival, timestamp)
