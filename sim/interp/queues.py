"""FIFOs between the threads of one block. Static flows and message pairs share one back-pressure rule."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from meshcc.sim.interp.clock import Action, Clock
from meshcc.sim.interp.fabric import Route
from meshcc.sim.program import Program
from meshcc.sim.target.channels import PhaseDependency, compute_phase_dependencies, count_hops_to, expand_flows
from meshcc.sim.target.coords import Coord


@dataclass(eq=False)
class Inbox:
    """One receiver's end of a queue."""

    queue: Queue
    receiver: int
    words: deque[int] = field(default_factory=deque[int])
    taken: int = 0
    credited: int = 0  # `taken`, a cycle later


@dataclass(eq=False)
class Queue:
    sender: int
    capacity: int
    address: int  # of an instruction that sends on it
    inboxes: list[Inbox] = field(default_factory=list[Inbox])
    sent: int = 0
    route: Route | None = None
    period: int = 1
    slot: int = 0
    dependencies: list[tuple[Queue, PhaseDependency]] = field(default_factory=list[tuple["Queue", PhaseDependency]])
    dependents: list[tuple[int, int]] = field(default_factory=list[tuple[int, int]])  # thread and delay in cycles
    phase_close_cycles: list[int] = field(default_factory=list[int])  # one for each of its TDM phases so far

    def find_slowest_receiver(self) -> int | None:
        """Returns the first receiver that has no credit for the next word."""
        return next((inbox.receiver for inbox in self.inboxes if self.sent - inbox.credited >= self.capacity), None)

    def find_phase_holder(self, now: int) -> int | None:
        """Returns the first sender that prevents this one from opening its TDM phase."""
        for other, dependency in self.dependencies:
            needed = len(self.phase_close_cycles) + dependency.same_cycle
            if needed and (
                len(other.phase_close_cycles) < needed or other.phase_close_cycles[needed - 1] + dependency.delay > now
            ):
                return other.sender
        return None


class Queues:
    def __init__(self, program: Program, clock: Clock, coords: list[Coord], wake: Callable[[int], None]) -> None:
        self.program = program
        self.clock = clock
        self.coords = coords
        self.wake = wake
        self.send_endpoints: dict[tuple[int, int], Queue] = {}  # by channel and sender
        self.receive_endpoints: dict[tuple[int, int, int], Inbox] = {}  # by channel, receive port and receiver
        self.pairs: dict[tuple[int, int, int], Queue] = {}  # by receiver, sender and tag
        if program.variant.channels:
            self._connect_channels()

    def _connect_channels(self) -> None:
        placement = self.program.placement
        machine = self.program.machine
        channels = self.program.variant.channels
        dependencies_by_flow = compute_phase_dependencies(channels, placement, machine)
        pending_dependencies: list[tuple[Queue, PhaseDependency, int]] = []
        for channel_index, channel in enumerate(channels):
            flows = {(flow.fold, flow.sender): flow for flow in expand_flows(channel)}
            stride = placement.get_stride(channel.axis)
            address = self.program.find_first_sender(channel_index)
            for thread, coord in enumerate(self.coords):
                if (flow := flows.get(placement.locate_in_strip(channel.axis, thread))) is None:
                    continue
                route = Route.from_text(channel.name, coord, flow.route or "")
                queue = Queue(thread, 0, address, route=route, period=channel.period, slot=flow.slot)
                self.send_endpoints[channel_index, thread] = queue
                for position, receive_port in sorted(flow.iterate_receivers()):
                    inbox = Inbox(queue, thread + (position - flow.sender) * stride)
                    hops = count_hops_to(flow, coord, self.coords[inbox.receiver])
                    queue.capacity = max(queue.capacity, machine.compute_capacity(hops))
                    queue.inboxes.append(inbox)
                    self.receive_endpoints[channel_index, receive_port, inbox.receiver] = inbox
                for dependency in dependencies_by_flow.get((channel_index, flow.fold, flow.sender), ()):
                    pending_dependencies.append(
                        (queue, dependency, thread + (dependency.sender - flow.sender) * stride)
                    )
        for queue, dependency, sender in pending_dependencies:
            other = self.send_endpoints[dependency.channel, sender]
            queue.dependencies.append((other, dependency))
            other.dependents.append((queue.sender, dependency.delay))

    def get_pair_queue(self, sender: int, receiver: int, tag: int) -> Queue:
        if (receiver, sender, tag) not in self.pairs:
            capacity = self.program.machine.compute_capacity(self.program.placement.count_hops(sender, receiver))
            queue = self.pairs[receiver, sender, tag] = Queue(sender, capacity, 0)
            queue.inboxes.append(Inbox(queue, receiver))
        return self.pairs[receiver, sender, tag]

    def make_delivery(self, inbox: Inbox, word: int) -> Action:
        def deliver() -> None:
            inbox.words.append(word)
            self.wake(inbox.receiver)

        return deliver

    def take_word(self, inbox: Inbox) -> int:
        def credit() -> None:
            inbox.credited += 1
            self.wake(inbox.queue.sender)

        inbox.taken += 1
        self.clock.schedule_fabric(self.clock.now + 1, credit)
        return inbox.words.popleft()

    def close_phase(self, queue: Queue) -> None:
        queue.phase_close_cycles.append(self.clock.now)
        for thread, delay in queue.dependents:
            self.clock.schedule_fabric(self.clock.now + max(delay, 1), lambda thread=thread: self.wake(thread))

    def find_unreceived(self) -> tuple[Queue, int] | None:
        """Returns the first queue, by sender, that has unreceived words, and their count at the slowest receiver."""
        queues = [*self.send_endpoints.values(), *(self.pairs[key] for key in sorted(self.pairs))]
        for queue in sorted(queues, key=lambda queue: queue.sender):
            if words := max(queue.sent - inbox.taken for inbox in queue.inboxes):
                return queue, words
        return None
