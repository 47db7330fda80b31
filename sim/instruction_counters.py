"""Counters for each traffic instruction, which is one that can move words between PEs. Every engine keeps them.

They are one row of 64-bit counts, which start at zero:
1. for each traffic instruction, its executions, or its elements if it is a vector instruction
2. for each channel, its word-hops
3. for each traffic instruction, its word-hops on the dynamic network
4. for each traffic instruction, the highest pointer that it used, and then `POINTER_LIMIT` minus the lowest

The rows of several host threads are summed, except for the last kind, of which the maximum is taken.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from meshcc.sim.network.accesses import is_access
from meshcc.sim.program import Program, get_sent_channel
from meshcc.sim.target.encoding import Op
from meshcc.sim.target.instruction import CounterKind

POINTER_LIMIT = 1 << 62  # above every pointer


class InstructionTraffic(NamedTuple):
    """`lowest` and `highest` point to the first bytes of accesses, and are 0 if there were none."""

    address: int
    executions: int
    word_hops: int
    lowest: int
    highest: int


def apportion_total(total: int, weights: Sequence[int]) -> list[int]:
    """Returns integer shares of `total` in proportion to `weights`. If all weights are 0, they count equally."""
    if not any(weights):
        weights = [1] * len(weights)
    weight_sum = sum(weights)
    shares: list[int] = []
    cumulative_weight = 0
    for weight in weights:
        shares.append(total * (cumulative_weight + weight) // weight_sum - total * cumulative_weight // weight_sum)
        cumulative_weight += weight
    return shares


def _is_traffic_instruction(op: Op) -> bool:
    return is_access(op) or get_sent_channel(op) is not None or op.instruction.name in ("msg.send", "warp.shuffle")


class CounterLayout:
    """The index of each counter of one program."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._addresses = [address for address, op in program.ops.items() if _is_traffic_instruction(op)]
        self._indices = {address: index for index, address in enumerate(self._addresses)}
        self.channels_offset = len(self._addresses)
        self._hops_offset = self.channels_offset + len(program.variant.channels)
        self.pointers_offset = self._hops_offset + len(self._addresses)
        self.size = self.pointers_offset + 2 * len(self._addresses)

    @property
    def work_rows(self) -> list[int]:
        """For each traffic instruction, the row of `Program.work` that counts its executions."""
        program = self._program
        return [
            program.get_work_row(address, CounterKind.ELEMENTS)
            if address in program.vector_timings
            else program.op_indices[address]
            for address in self._addresses
        ]

    def get_hops_index(self, address: int) -> int:
        return self._hops_offset + self._indices[address]

    def get_pointers_index(self, address: int) -> int:
        return self.pointers_offset + 2 * self._indices[address]

    def _apportion_channel_hops(self, counts: Sequence[int]) -> dict[int, int]:
        """Instructions that send on one channel share its word-hops in proportion to their executions."""
        senders: dict[int, list[int]] = defaultdict(list)
        for address in self._addresses:
            if (channel := get_sent_channel(self._program.ops[address])) is not None:
                senders[channel].append(address)
        hops: dict[int, int] = {}
        for channel, addresses in senders.items():
            executions = [counts[self._indices[address]] for address in addresses]
            hops |= zip(addresses, apportion_total(counts[self.channels_offset + channel], executions), strict=True)
        return hops

    def decode_counters(self, counters: bytes) -> Iterator[InstructionTraffic]:
        """Yields the traffic of each instruction that was executed."""
        counts: list[int] = np.frombuffer(counters, np.int64).tolist()
        channel_hops = self._apportion_channel_hops(counts)
        for address, index in self._indices.items():
            if counts[index]:
                highest, below_limit = counts[self.get_pointers_index(address) :][:2]
                word_hops = counts[self.get_hops_index(address)] + channel_hops.get(address, 0)
                yield InstructionTraffic(
                    address, counts[index], word_hops, POINTER_LIMIT - below_limit if highest else 0, highest
                )
