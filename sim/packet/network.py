"""Builds and loads network.c, and allocates its memory."""

import ctypes
import functools
import sys
from pathlib import Path

import numpy as np

from meshcc.sim.jit.state.structs import WorkerField
from meshcc.sim.llvm.native import Library, get_cached_object
from meshcc.sim.memory import allocate_lazy_zeros, get_address
from meshcc.sim.network.bulk import Burst
from meshcc.sim.support.processes import run_tool
from meshcc.sim.target.machine import Machine

_SOURCE = Path(__file__).with_name("network.c")
# The sizes of network.c's structs, or more.
_ROUTER_BYTES = 128
_PACKET_BYTES = 64
_WORD_BYTES = 16
_QUEUES_PER_ROUTER = 10
_MAX_PACKETS = 1 << 27
_HASH_MULTIPLIER = 2654435761
_CYCLES_PER_SLICE = 1000  # between returns to Python, which is where Ctrl-C is seen


class _State(ctypes.Structure):
    """`struct network`."""

    _fields_ = tuple(
        (name, ctypes.c_int64)
        for name in (
            *("width", "hop_cycles", "ramp_cycles", "queue_words", "service_cycles", "link_words"),
            *("ring", "most_packets"),
            *("routers", "words", "packets", "active", "can_send", "has_replies", "has_landed"),
            *("now", "end", "active_count", "made_packets", "live_packets", "free_packet"),
        )
    )


def _compile_network() -> bytes:
    flags = "-O2", "-fPIC", "-ffreestanding", "-fno-stack-protector", "-c"
    return run_tool([sys.executable, "-P", "-m", "ziglang", "clang", *flags, _SOURCE, "-o", "-"])


@functools.cache
def _load_library() -> Library:
    return Library(
        get_cached_object(_SOURCE.read_bytes(), _compile_network), ("mesh_send", "mesh_advance", "mesh_burst")
    )


class PacketNetwork:
    """The network of one launch. Its memory is committed only where words travel."""

    def __init__(self, machine: Machine) -> None:
        in_flight = max(machine.hop_cycles, 1 + machine.ramp_cycles)
        ring = 1 << ((machine.link_queue_words + in_flight) * machine.link_words - 1).bit_length()
        max_packets = min(4 * _QUEUES_PER_ROUTER * ring * max(machine.pe_count, 1 << 16), _MAX_PACKETS)
        sizes = {
            "routers": machine.pe_count * _ROUTER_BYTES,
            "words": machine.pe_count * _QUEUES_PER_ROUTER * ring * _WORD_BYTES,
            "packets": max_packets * _PACKET_BYTES,
            "active": machine.pe_count * 4,
            "can_send": machine.pe_count * 8,
            "has_replies": machine.pe_count * 8,
            "has_landed": machine.pe_count * 8,
        }
        self._arrays = {name: allocate_lazy_zeros(size) for name, size in sizes.items()}
        self._state = _State(
            width=machine.width,
            hop_cycles=machine.hop_cycles,
            ramp_cycles=machine.ramp_cycles,
            queue_words=machine.link_queue_words,
            service_cycles=machine.service_cycles,
            link_words=machine.link_words,
            ring=ring,
            most_packets=max_packets,
            **{name: get_address(array) for name, array in self._arrays.items()},
        )

    def get_worker_fields(self) -> dict[WorkerField, int]:
        """Returns the addresses through which the JIT's code uses this network."""
        return {
            WorkerField.NETWORK: ctypes.addressof(self._state),
            WorkerField.NETWORK_SEND: _load_library().get_address("mesh_send"),
            WorkerField.NETWORK_ADVANCE: _load_library().get_address("mesh_advance"),
            WorkerField.NETWORK_CAN_SEND: self._state.can_send,
            WorkerField.NETWORK_HAS_REPLIES: self._state.has_replies,
            WorkerField.NETWORK_HAS_LANDED: self._state.has_landed,
        }

    def simulate_stores(self, batch: Burst) -> int:
        """Returns the cycle by which all stores are complete. Each PE visits its targets in a different order."""
        sources, targets, words = (np.concatenate(parts).astype(np.int64) for parts in zip(*batch.flows, strict=True))
        order = np.lexsort(((sources + 1) * (targets + 1) * _HASH_MULTIPLIER % (1 << 31), sources))
        sources, targets, words = (array[order] for array in (sources, targets, words))
        coords, first = np.unique(sources, return_index=True)
        senders = np.stack((coords, first, np.append(first[1:], len(sources))), axis=1)
        send = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 7)(_load_library().get_address("mesh_burst"))
        state = ctypes.addressof(self._state)
        count = len(senders)
        while count:
            limit = self._state.now + _CYCLES_PER_SLICE
            count = send(state, get_address(senders), count, get_address(targets), get_address(words), limit)
        return self.drain()

    def drain(self) -> int:
        """Delivers all words in flight. Returns the cycle by which every store is complete."""
        advance = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)(_load_library().get_address("mesh_advance"))
        while self._state.active_count:
            advance(ctypes.addressof(self._state), self._state.now + _CYCLES_PER_SLICE)
        return self._state.end
