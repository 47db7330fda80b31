"""Static permutes on static channels.

Permutes that do not depend on each other form a *batch*. All its sends go first, and each receive comes as late as
possible, so that their latencies overlap. The permutes of one value along one axis are one multicast.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Block, Operation, SSAValue

from meshcc.compiler.analysis.effects import is_unsynchronized
from meshcc.compiler.analysis.lines import Line
from meshcc.compiler.analysis.reachability import find_reachable_after
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_defining_op
from meshcc.compiler.passes.fabric.collectives.endpoints import ChannelEndpoint
from meshcc.compiler.passes.fabric.collectives.plan import ChannelPlan, PlannedChannel, Rewrite, build_receiver_map
from meshcc.compiler.rewrite.motion import find_hoistable_definitions, hoist_operations, sink_to_first_use
from meshcc.dialects import mesh

MAX_PERMUTES_IN_FLIGHT = 32
MAX_WORDS_ON_A_CHANNEL = 8


def _hoist_next_to(permute: mesh.PermuteOp, earlier: mesh.PermuteOp) -> None:
    """Moves `permute` next to `earlier`, if another permute is between them."""
    *between, _ = find_reachable_after(earlier, lambda op: op is permute)
    if not any(isinstance(op, mesh.PermuteOp) for op in between):
        return
    definitions = find_hoistable_definitions([permute.own], between)
    if definitions is not None:
        staying = hoist_operations(definitions, between)
        cfg.move_before(permute, staying[0])


def group_permutes(block: Block) -> None:
    """Makes the permutes of one value adjacent and removes duplicates, as among the diagonals of a stencil.

    All threads must run `block`.
    """
    by_value: dict[SSAValue, list[mesh.PermuteOp]] = defaultdict(list)
    for op in list(block.ops):
        if is_unsynchronized(op):
            continue
        if not isinstance(op, mesh.PermuteOp) or op.dynamic:
            by_value.clear()
            continue
        group = by_value[op.value]
        duplicates = [earlier for earlier in group if earlier.own is op.own and earlier.pairing == op.pairing]
        if duplicates:
            cfg.replace(op, duplicates[0].result)
            continue
        if group:
            _hoist_next_to(op, group[-1])
        group.append(op)


@dataclass
class _Batch:
    permutes: list[mesh.PermuteOp]
    spanned_ops: list[Operation]  # from its first permute on, without `definitions`
    # Of the values that it sends; they must be hoisted.
    definitions: list[Operation] = field(default_factory=list[Operation])

    def try_add(self, permute: mesh.PermuteOp, capacity: int) -> bool:
        """Adds `permute` unless a channel would get more than `capacity` words. Returns whether it did."""
        axis = permute.pairing.data.axis
        same_axis_ops = [
            other for other in self.permutes if other.pairing.data.axis == axis and other.value is not permute.value
        ]
        if len(same_axis_ops) >= capacity or len(self.permutes) >= MAX_PERMUTES_IN_FLIGHT:
            return False
        definitions = find_hoistable_definitions([permute.value], self.spanned_ops)
        if definitions is None:
            return False
        self.permutes.append(permute)
        self.definitions += definitions
        self.spanned_ops = [op for op in (*self.spanned_ops, permute) if op not in definitions]
        return True


def _form_batches(block: Block, capacity: int) -> list[_Batch]:
    """Returns the batches of `block`. Only unsynchronized operations may be between the permutes of a batch."""
    batches: list[_Batch] = []
    current_batch: _Batch | None = None
    for op in block.ops:
        if isinstance(op, mesh.PermuteOp) and not op.dynamic:
            if current_batch is None or not current_batch.try_add(op, capacity):
                current_batch = _Batch(permutes=[op], spanned_ops=[op])
                batches.append(current_batch)
        elif current_batch and is_unsynchronized(op):
            current_batch.spanned_ops.append(op)
        else:
            current_batch = None
    return batches


def _merge_into_multicasts(permutes: list[mesh.PermuteOp]) -> list[list[mesh.PermuteOp]] | None:
    """Groups `permutes` into multicasts. Returns None if two would share a channel and be read out of order."""
    groups: dict[Hashable, list[mesh.PermuteOp]] = defaultdict(list)
    repeats: Counter[Hashable] = Counter()
    for op in permutes:
        repeats[op.value, op.pairing] += 1
        groups[op.value, op.pairing.data.axis, op.pairing.data.team, repeats[op.value, op.pairing]].append(op)
    for earlier, later in itertools.combinations(groups.values(), 2):
        if [op.pairing for op in earlier] != [op.pairing for op in later]:
            continue
        if any(permutes.index(first) > permutes.index(second) for first, second in zip(earlier, later, strict=True)):
            return None
    return list(groups.values())


@dataclass(frozen=True)
class _Multicast:
    channel: PlannedChannel
    permutes: list[mesh.PermuteOp]  # indexed by receive port


def _plan_multicast(plan: ChannelPlan, permutes: list[mesh.PermuteOp]) -> _Multicast:
    pairings = tuple(op.pairing.data for op in permutes)
    axis = pairings[0].axis
    length = plan.placement.extent[axis]
    line = Line(axis, length, group_size=pairings[0].team or length)

    def declare_channel(channel_group: str) -> PlannedChannel:
        return plan.declare_channel(
            channel_group, line, build_receiver_map(*(pairing.map_sources() for pairing in pairings)), burst=True
        )

    with plan.attribute_to(*permutes):
        return _Multicast(plan.get_or_declare_group("fetch", pairings, declare_channel), permutes)


def _lower_batch(permutes: Sequence[mesh.PermuteOp], multicasts: Sequence[_Multicast]) -> None:
    send_builder = Builder.before(permutes[0])
    receive_ports: dict[mesh.PermuteOp, tuple[PlannedChannel, int]] = {}
    for multicast in multicasts:
        first = multicast.permutes[0]
        send_builder.location = first.location
        endpoint = ChannelEndpoint(send_builder, multicast.channel)
        with endpoint.open_tdm_phase():
            endpoint.send_value(first.value)
        receive_ports |= {op: (multicast.channel, receive_port) for receive_port, op in enumerate(multicast.permutes)}
    received: list[SSAValue] = []
    for op in permutes:
        channel, receive_port = receive_ports[op]
        value = ChannelEndpoint(Builder.before(op), channel).receive_value(receive_port, op.own)
        cfg.replace(op, value)
        received.append(value)
    for receive in filter(None, map(get_defining_op, reversed(received))):
        sink_to_first_use(receive)


def plan_permutes(plan: ChannelPlan, block: Block, is_uniform: bool) -> Rewrite:
    """Plans the permutes of `block`. They may share a multicast only if all threads run them, as `is_uniform` says."""
    batches = _form_batches(block, min(plan.machine.queue_words, MAX_WORDS_ON_A_CHANNEL))
    multicasts: list[list[_Multicast]] = []
    for batch in batches:
        groups = _merge_into_multicasts(batch.permutes) if is_uniform else None
        multicasts.append([_plan_multicast(plan, group) for group in groups or [[op] for op in batch.permutes]])

    def apply_rewrite() -> None:
        for batch in batches:
            for definition in batch.definitions:
                cfg.move_before(definition, batch.permutes[0])
        for batch, planned in zip(batches, multicasts, strict=True):
            _lower_batch(batch.permutes, planned)

    return apply_rewrite
