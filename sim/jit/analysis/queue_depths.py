"""Bounds the number of words that a channel can hold, so that its queues can be small and need no credits.

A thread's outstanding count is the words that it has sent on a channel, minus those that it has received on some port.
Suppose that thread s sends to r on one channel, and r replies on another. Let a bound the count of s against r's
replies, and b that of r against the words of s. Then `sent(s) <= a + received(s) <= a + sent(r) <= a + b +
received(r)`, so at most a + b words are unread. Without a reply, the only bound is all that s ever sends. If the bound
is within the capacity, back-pressure cannot occur.

All threads run the same code. The analysis first lets them take any path. If that proves nothing, it retries for each
thread class, with only the paths of that class. Sends are over-approximated and receives under-approximated: a vector
of unknown length sends without end, and a receive on an unknown port does not count. Only replies from r itself are
used, so a ring of three threads proves nothing. That is safe: the channel then has full-size queues and credits.

The maximum count is a longest path in the control-flow graph, found by Bellman-Ford in two iterations more than the
graph has backward edges. It is computed once for each pair of a channel and a port that reply to each other.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from meshcc.sim.jit.analysis.control_flow import MAY_USE_CHANNELS, BasicBlock, ControlFlowGraph
from meshcc.sim.jit.analysis.thread_classes import Decisions, classify_threads
from meshcc.sim.program import get_sent_channel
from meshcc.sim.target.channels import Channel, Flow

ReceivePort = tuple[int, int]  # a channel and one of its receive ports
_Pair = tuple[int, int, int, int]  # an axis, a fold, and the positions of a sender and a receiver

_MAX_CLASSES = 81
_MAX_CHANNEL_PAIRS = 2000


class _BlockEffect(NamedTuple):
    """What a basic block adds to the outstanding count."""

    peak: float  # at its highest
    total: float  # at its end


class _ChannelPair(NamedTuple):
    """A port on which one thread receives from another, with the ports on which the other receives its replies."""

    receive_port: ReceivePort
    replies: tuple[ReceivePort, ...]
    sender: Decisions = frozenset()
    receiver: Decisions = frozenset()


class _Paths:
    """The paths that one class of threads can take."""

    def __init__(self, cfg: ControlFlowGraph, decisions: Decisions) -> None:
        self.cfg = cfg
        self._decisions = dict(decisions)

    def get_successors(self, block: BasicBlock) -> list[int]:
        last = block.addresses[-1]
        if last not in self._decisions or "target" not in self.cfg.ops[last].fields:
            return block.successors
        return [
            self.cfg.ops[last].fields["target"] if self._decisions[last] else self.cfg.program.get_next_address(last)
        ]

    def get_vector_length(self, address: int) -> int | None:
        count = self._decisions.get(address, self.cfg.get_literal(address, self.cfg.ops[address].count_register))
        if count is not None and count >= 1 << 31:  # it is negative
            return 0
        return count


def compute_queue_depths(cfg: ControlFlowGraph, flows: Sequence[Sequence[Flow]]) -> list[float]:
    """Returns the maximum unread words in a queue of each channel, or infinity if no bound is proved."""
    channels = cfg.program.variant.channels
    pairs = _find_channel_pairs(channels, flows)
    depths = _bound_depths(cfg, {channel_pair for channel_pairs in pairs.values() for channel_pair in channel_pairs})
    if math.inf not in depths:
        return depths
    classes = classify_threads(cfg, flows)
    distinct_classes = [set(axis_classes) for axis_classes in classes]
    if not 1 < len(distinct_classes[0]) * len(distinct_classes[1]) <= _MAX_CLASSES:
        return depths
    line_pairs = {
        (axis, channel_pair, classes[axis][sender], classes[axis][receiver])
        for (axis, _, sender, receiver), channel_pairs in pairs.items()
        for channel_pair in channel_pairs
    }
    by_class = {
        _ChannelPair(channel_pair.receive_port, channel_pair.replies, sender | line, receiver | line)
        for axis, channel_pair, sender, receiver in line_pairs
        for line in distinct_classes[1 - axis]
    }
    return _bound_depths(cfg, by_class) if len(by_class) <= _MAX_CHANNEL_PAIRS else depths


def _bound_depths(cfg: ControlFlowGraph, channel_pairs: Iterable[_ChannelPair]) -> list[float]:
    @functools.cache
    def bound_outstanding(decisions: Decisions, channel: int, receive_port: ReceivePort | None) -> float:
        return _find_max_outstanding(_Paths(cfg, decisions), channel, receive_port)

    depths = [0.0] * len(cfg.program.variant.channels)
    for receive_port, replies, sender, receiver in channel_pairs:
        channel, _ = receive_port
        if depths[channel] == math.inf:
            continue
        bound = bound_outstanding(sender, channel, None)
        for reply in replies:
            reply_channel, _ = reply
            bound = min(
                bound,
                bound_outstanding(sender, channel, reply) + bound_outstanding(receiver, reply_channel, receive_port),
            )
        depths[channel] = max(depths[channel], bound)
    return depths


def _find_channel_pairs(
    channels: Sequence[Channel], flows: Sequence[Sequence[Flow]]
) -> dict[_Pair, list[_ChannelPair]]:
    ports_by_pair: dict[_Pair, list[ReceivePort]] = defaultdict(list)
    for channel_index, channel in enumerate(channels):
        for flow in flows[channel_index]:
            for receiver, receive_port in flow.iterate_receivers():
                ports_by_pair[channel.axis, flow.fold, flow.sender, receiver].append((channel_index, receive_port))
    pairs: dict[_Pair, list[_ChannelPair]] = {}
    for (axis, fold, sender, receiver), receive_ports in ports_by_pair.items():
        replies = tuple(ports_by_pair.get((axis, fold, receiver, sender), ()))
        pairs[axis, fold, sender, receiver] = [_ChannelPair(receive_port, replies) for receive_port in receive_ports]
    return pairs


def _find_max_outstanding(paths: _Paths, channel: int, receive_port: ReceivePort | None) -> float:
    """Returns the maximum, over all paths, of the sends on `channel` minus the receives on `receive_port`."""
    blocks = paths.cfg.blocks
    effects = {start: _compute_block_effect(paths, block, channel, receive_port) for start, block in blocks.items()}
    edges = [(start, successor) for start, block in blocks.items() for successor in paths.get_successors(block)]
    backward_edges = sum(successor <= start for start, successor in edges)
    outstanding_counts = {0: 0.0}  # at the start of each block that has been reached
    for _ in range(backward_edges + 2):
        before = dict(outstanding_counts)
        for start, successor in edges:
            if start in outstanding_counts:
                outstanding_counts[successor] = max(
                    outstanding_counts.get(successor, -math.inf), outstanding_counts[start] + effects[start].total
                )
        if outstanding_counts == before:
            return max(count + effects[start].peak for start, count in outstanding_counts.items())
    return math.inf  # some loop adds to the count in every iteration


def _compute_block_effect(
    paths: _Paths, block: BasicBlock, channel: int, receive_port: ReceivePort | None
) -> _BlockEffect:
    peak = total = 0.0
    for address in block.addresses:
        if paths.cfg.ops[address].instruction.name not in MAY_USE_CHANNELS:
            continue
        total += _bound_sends(paths, address, channel)
        peak = max(peak, total)
        if receive_port:
            total -= _bound_receives(paths, address, receive_port)
    return _BlockEffect(peak=peak, total=total)


def _bound_sends(paths: _Paths, address: int, channel: int) -> float:
    op = paths.cfg.ops[address]
    if get_sent_channel(op) != channel:
        return 0
    if op.instruction.name == "send":
        return 1
    count = paths.get_vector_length(address)
    return math.inf if count is None else count


def _bound_receives(paths: _Paths, address: int, receive_port: ReceivePort) -> int:
    op = paths.cfg.ops[address]
    if op.instruction.name == "stream":
        return _bound_vector_receives(paths, address, receive_port)
    if op.instruction.name != "recv":
        return 0
    base = paths.cfg.get_literal(address, op.sources[1])
    if base is None:
        return 0
    return int((op.fields["channel"], base + op.fields["tap"]) == receive_port)


def _bound_vector_receives(paths: _Paths, address: int, receive_port: ReceivePort) -> int:
    op = paths.cfg.ops[address]
    channel, expected_port = receive_port
    receive_operand, send_operand = op.stream_channels
    if receive_operand is None or receive_operand.target != channel:
        return 0
    if send_operand and op.get_choice("op") != "swap":  # the instruction is skipped if it has no route to send on
        return 0
    base = paths.cfg.get_literal(address, receive_operand.register)
    count = paths.get_vector_length(address)
    if base is None or count is None:
        return 0
    first = base + receive_operand.offset
    if receive_operand.stride == 0:
        return count if first == expected_port else 0
    if paths.cfg.program.variant.channels[
        channel
    ].optional:  # the instruction is skipped if its first port has no route
        return 0
    return int(expected_port in range(first, first + count * receive_operand.stride, receive_operand.stride))
