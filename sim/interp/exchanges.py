"""Sends, receives and TDM phases."""

from collections.abc import Callable

from meshcc.sim.faults import FaultCause
from meshcc.sim.interp.block import Steps, Thread, ThreadFault
from meshcc.sim.interp.clock import Action
from meshcc.sim.interp.queues import Inbox, Queue
from meshcc.sim.probes import Event
from meshcc.sim.target.addresses import WORD_MASK, join_words
from meshcc.sim.target.coords import Coord
from meshcc.sim.target.encoding import Op


def _sleep_while(thread: Thread, reason: str, partner: Callable[[], int | None]) -> Steps:
    while partner() is not None:
        thread.state = reason
        thread.find_partner = partner
        yield None
    thread.state = "running"
    thread.find_partner = lambda: None


def await_word(thread: Thread, inbox: Inbox | None, queue: Queue | None, is_async: bool = False) -> Steps:
    """Stalls until a word can be taken from `inbox` and one put on `queue` in the same cycle."""
    clock = thread.launch_state.clock
    start = clock.now
    if inbox:
        yield from _sleep_while(thread, "receive", lambda: None if inbox.words else inbox.queue.sender)
    if queue:
        yield from _sleep_while(thread, "send", queue.find_slowest_receiver)
        if slot_delay := (queue.slot - (clock.now - thread.block.start)) % queue.period:
            yield clock.now + slot_delay
    if is_async:
        thread.lag_cycles += clock.now - start
    else:
        thread.count_wait("channel", start, clock.now)


def get_send_queue(thread: Thread, channel: int) -> Queue | None:
    queue = thread.block.queues.send_endpoints.get((channel, thread.index))
    if queue is None and not thread.launch_state.program.variant.channels[channel].optional:
        raise ThreadFault(FaultCause.NO_NEIGHBOR)
    return queue


def get_inbox(thread: Thread, channel: int, receive_port: int) -> Inbox | None:
    inbox = thread.block.queues.receive_endpoints.get((channel, receive_port & WORD_MASK, thread.index))
    if inbox is None and not thread.launch_state.program.variant.channels[channel].optional:
        raise ThreadFault(FaultCause.NO_NEIGHBOR, receive_port & WORD_MASK)
    return inbox


def put_word(thread: Thread, channel: int, queue: Queue, word: int) -> None:
    queues = thread.block.queues
    assert queue.route
    queue.sent += 1
    deliveries: dict[Coord, list[Action]] = {}
    for inbox in queue.inboxes:  # a PE may receive one flow on several ports
        deliveries.setdefault(queues.coords[inbox.receiver], []).append(queues.make_delivery(inbox, word))
    thread.launch_state.fabric.inject_word(queue.route, deliveries)
    thread.count_hops(queue.route.link_count, channel)
    thread.log_event(Event.SEND, channel)


def take_word(thread: Thread, channel: int, receive_port: int, inbox: Inbox) -> int:
    thread.log_event(Event.RECEIVE, join_words(receive_port & WORD_MASK, channel))
    return thread.block.queues.take_word(inbox)


def execute_channel_op(thread: Thread, op: Op, inputs: list[int], results: list[int]) -> Steps:
    name = op.instruction.name
    channel = op.fields["channel"]
    queues = thread.block.queues
    if name == "recv":
        receive_port = inputs[1] + op.fields["tap"]
        inbox = get_inbox(thread, channel, receive_port)
        yield from await_word(thread, inbox, None)
        results.append(take_word(thread, channel, receive_port, inbox) if inbox else inputs[0])
    elif name == "has.flow":
        results.append((channel, thread.index) in queues.send_endpoints)
    elif name == "has.tap":
        results.append((channel, op.fields["tap"], thread.index) in queues.receive_endpoints)
    elif name == "send":
        if queue := get_send_queue(thread, channel):
            yield from await_word(thread, None, queue)
            put_word(thread, channel, queue, inputs[0])
    elif queue := queues.send_endpoints.get((channel, thread.index)):
        clock = thread.launch_state.clock
        if name == "turn.open":
            yield from _sleep_while(thread, "turn", lambda: queue.find_phase_holder(clock.now))
            thread.count_wait("channel", thread.issue_cycle, clock.now)
        else:
            queues.close_phase(queue)


def execute_message_op(thread: Thread, op: Op, inputs: list[int], results: list[int]) -> Steps:
    launch_state = thread.launch_state
    queues = thread.block.queues
    other = inputs[0]
    tag = op.fields["tag"]
    if other >= launch_state.program.thread_count:
        raise ThreadFault(FaultCause.NO_NEIGHBOR, other)
    if op.instruction.name == "msg.recv":
        (inbox,) = queues.get_pair_queue(other, thread.index, tag).inboxes
        yield from await_word(thread, inbox, None)
        thread.log_event(Event.RECEIVE, join_words(tag, other))
        results.append(queues.take_word(inbox))
        return
    queue = queues.get_pair_queue(thread.index, other, tag)
    yield from await_word(thread, None, queue)
    queue.sent += 1
    queue.address = thread.address
    hops = launch_state.fabric.count_dynamic_words("message", thread.coord, queues.coords[other], 1)
    launch_state.clock.schedule_fabric(
        launch_state.clock.now + launch_state.machine.compute_latency(hops),
        queues.make_delivery(queue.inboxes[0], inputs[1]),
    )
    thread.count_hops(hops)
    thread.log_event(Event.SEND, join_words(tag, other))
