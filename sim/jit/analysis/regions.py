"""Finds the code that a group can run in lockstep (see codegen/lockstep.py), and the registers that are scalars there.

A basic block is eligible if it is in a loop or has a vector instruction on a channel, and lockstep supports all its
instructions. A lockstep region is a connected set of eligible blocks. Its entries are the blocks that lanes enter from
outside, and its loop headers.

A register is a scalar if it is computed by integer arithmetic from thread-uniform values. That ignores which path a
thread took, so a group is checked when it enters.
"""

from collections import defaultdict
from dataclasses import dataclass

from meshcc.sim.jit.analysis.channel_tables import ChannelConfig, ChannelTables
from meshcc.sim.jit.analysis.control_flow import BasicBlock, ControlFlowGraph
from meshcc.sim.program import get_sent_channel
from meshcc.sim.target.addresses import WORD_MASK
from meshcc.sim.target.encoding import Op
from meshcc.sim.target.halves import HALF_INSTRUCTIONS
from meshcc.sim.target.instruction import REGISTER_COUNT, STACK_POINTER, ZERO_REGISTER, Unit
from meshcc.sim.target.isa import SPECIAL_REGISTERS

ReceivePort = tuple[int, int]  # a channel and one of its receive ports

MAX_CASES = 2  # offsets of the senders to one receive port, and capacities of one channel. A ring has two of each.
_UNSUPPORTED_UNITS = (Unit.MESSAGE, Unit.SYNC)
_UNSUPPORTED = ("exit", "trap", "call", "ret", "printf", "turn.open", "turn.close")
_WORDS = {"u32", "s32"}


@dataclass(frozen=True, eq=False)
class LockstepRegion:
    number: int
    blocks: list[int]
    entry_blocks: list[int]
    receive_ports: list[ReceivePort]  # that it receives from
    send_channels: list[int]  # the channels that it sends on
    written: frozenset[int]  # registers


def is_scalar(op: Op, scalars: set[int] | frozenset[int]) -> bool:
    """Whether an instruction does the same for all lanes, given the registers that are scalars before it."""
    instruction = op.instruction
    if instruction.name == "special":
        return "thread" not in SPECIAL_REGISTERS[op.fields["which"]]
    if instruction.name in ("li", "param", "segment"):
        return True
    computes = instruction.unit in (Unit.ARITHMETIC, Unit.CONTROL) and instruction.operation not in HALF_INSTRUCTIONS
    return computes and _WORDS.issuperset((*instruction.sources, *instruction.results)) and scalars >= set(op.sources)


def _transfer_scalars(op: Op, scalars: frozenset[int]) -> frozenset[int]:
    if op.instruction.name in ("call", "ret"):
        return scalars - {STACK_POINTER}
    if is_scalar(op, scalars):
        return scalars.union(op.results)
    return scalars.difference(op.results) | {ZERO_REGISTER}


def _find_scalars(cfg: ControlFlowGraph) -> dict[int, frozenset[int]]:
    entries = {0: frozenset(range(REGISTER_COUNT))}
    before: dict[int, frozenset[int]] = {}
    pending = {0}
    while pending:
        start = min(pending)
        pending.remove(start)
        scalars = entries[start]
        for address in cfg.blocks[start].addresses:
            before[address] = scalars
            scalars = _transfer_scalars(cfg.ops[address], scalars)
        for successor in cfg.blocks[start].successors:
            agreed = entries.get(successor, scalars) & scalars
            if agreed != entries.get(successor):
                entries[successor] = agreed
                pending.add(successor)
    return before


def _get_received_port(cfg: ControlFlowGraph, address: int) -> tuple[int, int | None] | None:
    """Returns the channel that an instruction receives on, and its port if that is constant."""
    op = cfg.ops[address]
    if op.instruction.name == "recv":
        channel = op.fields["channel"]
        base = cfg.get_literal(address, op.sources[1])
        offset = op.fields["tap"]
    elif op.instruction.name == "stream" and (source := op.stream_channels[0]):
        channel = source.target
        base = None if source.stride else cfg.get_literal(address, source.register)
        offset = source.offset
    else:
        return None
    return channel, None if base is None else (base + offset) & WORD_MASK


def _has_few_cases(channel: ChannelConfig, receive_port: int | None) -> bool:
    return (
        channel.dense
        and receive_port is not None
        and receive_port < channel.receive_ports
        and len(channel.offsets[receive_port]) <= MAX_CASES
    )


def _is_channel_vector(op: Op) -> bool:
    return op.instruction.name == "stream" and any(op.stream_channels)


class LockstepRegions:
    def __init__(self, cfg: ControlFlowGraph, channel_tables: ChannelTables, is_allowed: bool) -> None:
        self._cfg = cfg
        self._channel_tables = channel_tables
        self.all: list[LockstepRegion] = []
        if is_allowed:
            eligible = {start for start, block in cfg.blocks.items() if self._is_eligible(block)}
            for blocks in filter(self._is_profitable, self._find_components(eligible)):
                self.all.append(self._create_region(blocks))
        self.by_block = {start: region for region in self.all for start in region.blocks}
        self.scalars = _find_scalars(cfg) if self.all else {}  # before each instruction

    def _is_eligible(self, block: BasicBlock) -> bool:
        repeats = self._cfg.loop_depths[block.addresses[0]] or self._has_channel_vector(block)
        return bool(repeats) and all(map(self._is_supported, block.addresses))

    def _has_channel_vector(self, block: BasicBlock) -> bool:
        return any(_is_channel_vector(self._cfg.ops[address]) for address in block.addresses)

    def _is_supported(self, address: int) -> bool:
        op = self._cfg.ops[address]
        channels = self._channel_tables.channels
        if op.instruction.unit in _UNSUPPORTED_UNITS or op.instruction.name in _UNSUPPORTED:
            return False
        if received := _get_received_port(self._cfg, address):
            number, receive_port = received
            if not _has_few_cases(channels[number], receive_port):
                return False
        if (number := get_sent_channel(op)) is not None:
            return channels[number].dense and len(channels[number].capacities) <= MAX_CASES
        return True

    def _find_components(self, eligible: set[int]) -> list[list[int]]:
        neighbors: dict[int, set[int]] = defaultdict(set)
        for start in eligible:
            for successor in eligible.intersection(self._cfg.blocks[start].successors):
                neighbors[start].add(successor)
                neighbors[successor].add(start)
        remaining = set(eligible)
        components: list[list[int]] = []
        while remaining:
            found: set[int] = set()
            new = {min(remaining)}
            while new:
                found |= new
                new = {other for start in new for other in neighbors[start]} - found
            remaining -= found
            components.append(sorted(found))
        return components

    def _find_loop_headers(self, blocks: list[int]) -> set[int]:
        successors = ((start, successor) for start in blocks for successor in self._cfg.blocks[start].successors)
        return {successor for start, successor in successors if successor <= start}.intersection(blocks)

    def _is_profitable(self, blocks: list[int]) -> bool:
        """Whether a group may stay long enough to amortize entering."""
        return bool(self._find_loop_headers(blocks)) or any(
            self._has_channel_vector(self._cfg.blocks[start]) for start in blocks
        )

    def _create_region(self, blocks: list[int]) -> LockstepRegion:
        cfg = self._cfg
        inside = set(blocks)
        others = (block for start, block in cfg.blocks.items() if start not in inside)
        external_entries = inside & {0}.union(*(block.successors for block in others))
        addresses = [address for start in blocks for address in cfg.blocks[start].addresses]
        received = filter(None, (_get_received_port(cfg, address) for address in addresses))
        sent = (get_sent_channel(cfg.ops[address]) for address in addresses)
        return LockstepRegion(
            number=len(self.all),
            blocks=blocks,
            entry_blocks=sorted(external_entries | self._find_loop_headers(blocks)),
            receive_ports=sorted(
                {(number, receive_port) for number, receive_port in received if receive_port is not None}
            ),
            send_channels=sorted({number for number in sent if number is not None}),
            written=frozenset(register for address in addresses for register in cfg.ops[address].results),
        )

    def is_entry(self, start: int) -> bool:
        return start in self.by_block and start in self.by_block[start].entry_blocks

    def list_live_scalars(self, address: int) -> list[int]:
        return sorted(self.scalars[address] & self._cfg.live[address])

    @property
    def used_vectors(self) -> list[int]:
        """The registers that regions read, and that a group in lockstep keeps for each lane."""
        cfg = self._cfg
        blocks = [cfg.blocks[start] for start in self.by_block]
        read = {
            register for block in blocks for address in block.addresses for register in cfg.get_read_registers(address)
        }
        return sorted(
            {register for start in self.by_block for register in cfg.live[start] - self.scalars[start]} & read
        )

    @property
    def stored_scalars(self) -> list[int]:
        """The registers that are scalars, and live, where a group in lockstep may wait."""
        cfg = self._cfg
        addresses = {address for start in self.by_block for address in cfg.blocks[start].addresses}
        waits = {address for address, _ in cfg.resume_points if address in addresses}
        return sorted({register for address in waits for register in self.list_live_scalars(address)})
