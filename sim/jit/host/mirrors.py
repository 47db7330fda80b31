"""Runs a launch on copies of registered memory, since a system call for each access is slow.

A kernel without atomic or volatile accesses cannot synchronize with the host, so a copy gives it the same results.
Each store also sets its bytes in a mask, and only those bytes are written back.
"""

import contextlib
import math
from collections.abc import Generator

import numpy as np

from meshcc.sim.launch import Launch
from meshcc.sim.memory import SEGMENT_FIELDS, Bytes, Segment, allocate_lazy_zeros, get_address

_MAX_BYTES_PER_THREAD = 256  # a launch of few threads probably touches little of a large range
_MIN_THREAD_COUNT = 1024
_COLUMNS = [SEGMENT_FIELDS.index(name) for name in ("data", "file", "store_mask")]


def _select_segments(launch: Launch) -> set[Segment]:
    program = launch.program
    # Printf reads strings from the original.
    if program.has_synchronizing_global_accesses or program.uses_any("printf", "yield"):
        return set()
    max_size = _MAX_BYTES_PER_THREAD * max(program.thread_count * math.prod(launch.grid), _MIN_THREAD_COUNT)
    # An integer that looks like a pointer only costs a needless copy.
    words = np.frombuffer(launch.arguments, np.uint64, len(launch.arguments) // 8).tolist()
    segments = set(map(launch.memory.find_segment, words))
    registered = (segment for segment in segments if segment and segment.host_file and segment.layout)
    return {segment for segment in registered if segment.size <= max_size and not segment.is_large}


def _write_back(segment: Segment, mirror: Bytes, store_mask: Bytes) -> None:
    if not store_mask.max():
        return
    boundaries = np.flatnonzero(np.diff(store_mask != 0, prepend=False, append=False))
    for start, end in boundaries.reshape(-1, 2).tolist():
        segment.write_to_host(start, mirror[start:end].data)


@contextlib.contextmanager
def mirror_registered_memory(launch: Launch) -> Generator[None]:
    mirrors = {
        segment: (segment.read(0, segment.size), allocate_lazy_zeros(segment.size))
        for segment in _select_segments(launch)
    }
    table = launch.memory.table
    for segment, (mirror, store_mask) in mirrors.items():
        table[segment.number, _COLUMNS] = get_address(mirror), 0, get_address(store_mask)
    try:
        yield
    finally:
        for segment, (mirror, store_mask) in mirrors.items():
            table[segment.number, _COLUMNS] = segment.host_address, segment.host_file, 0
            _write_back(segment, mirror, store_mask)
