"""Managed memory, which migrates to the side that accesses it.

Both sides share its bytes, so a migration costs only time. A launch acquires all of each managed buffer that it may
access, and the program's pages of it are then unmapped. The pages that the program maps again are those that it has
accessed, and Linux lists them in the program's `pagemap`. So a migration to the host is detected late: at the next
launch that acquires the buffer, at an event, or at exit.
"""

import contextlib
import mmap
import os
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meshcc.runtime.context import Context
from meshcc.runtime.copies import Submission
from meshcc.runtime.host.shared_memory import SharedMemory
from meshcc.runtime.timeline import Ordering, Stream
from meshcc.sim.memory import Segment

BoolArray = NDArray[np.bool_]

CHUNK_BYTES = max(64 << 10, mmap.PAGESIZE)  # what moves at once. Linux maps as much for one touch.
_PAGES_PER_CHUNK = CHUNK_BYTES // mmap.PAGESIZE
_ENTRY_BYTES = 8  # of the pagemap, whose top bit says that the page is mapped


@dataclass(eq=False)
class _Residency:
    """The location of each chunk of a buffer. One that neither side has accessed is nowhere, and moves at no cost."""

    on_host: BoolArray
    on_device: BoolArray
    host_waits_at_acquire: int = -1  # the host may touch it again only after it has waited


class ManagedMemory:
    def __init__(self, context: Context, shared: SharedMemory) -> None:
        self._context = context
        self._shared = shared
        self._pagemap: int | None = None
        self._buffers: dict[Segment, _Residency] = {}

    @property
    def is_tracking(self) -> bool:
        return bool(self._buffers)

    def attach_process(self, process: int) -> None:
        """If the system has no pagemap, the program is assumed to access all pages whenever it may."""
        with contextlib.suppress(OSError):
            self._pagemap = os.open(f"/proc/{process}/pagemap", os.O_RDONLY)

    def _get_residency(self, segment: Segment) -> _Residency:
        if segment not in self._buffers:
            chunks = -(-segment.size // CHUNK_BYTES)
            self._buffers[segment] = _Residency(np.zeros(chunks, np.bool_), np.zeros(chunks, np.bool_))
        return self._buffers[segment]

    def _find_accessed_chunks(self, segment: Segment, chunks: int) -> BoolArray:
        if self._pagemap is None:
            return np.ones(chunks, np.bool_)
        mapped = np.zeros(chunks * _PAGES_PER_CHUNK, np.bool_)
        pages = -(-segment.size // mmap.PAGESIZE)
        for address in self._shared.list_addresses(segment):
            entries = os.pread(self._pagemap, pages * _ENTRY_BYTES, address // mmap.PAGESIZE * _ENTRY_BYTES)
            mapped[: len(entries) // _ENTRY_BYTES] |= np.frombuffer(entries, np.int64) < 0
        return np.asarray(mapped.reshape(chunks, -1).any(axis=1))

    def _charge_migration(self, kind: str, segment: Segment, chunks: BoolArray, submission: Submission) -> None:
        size = int(chunks.sum()) * CHUNK_BYTES
        if chunks[-1]:
            size -= -segment.size % CHUNK_BYTES
        if size:
            self._context.copies.charge_copy(kind, size, submission, layout=segment.layout)

    def _migrate_to_host(self, segment: Segment, requested: BoolArray, submission: Submission) -> None:
        residency = self._get_residency(segment)
        self._charge_migration("to_host", segment, requested & residency.on_device, submission)
        if requested.any():
            self._context.invalidate_replicas(segment)
        residency.on_device &= ~requested
        residency.on_host |= requested

    def _migrate_to_device(self, segment: Segment, requested: BoolArray, stream: Stream | None) -> None:
        residency = self._get_residency(segment)
        if residency.on_host.any():
            self._charge_migration(
                "to_device", segment, requested & residency.on_host, Submission(stream, is_async=True)
            )
            self._shared.remap_buffer(segment)
        residency.on_host &= ~requested
        residency.on_device |= requested

    def detect_host_accesses(self, segment: Segment) -> None:
        residency = self._get_residency(segment)
        if residency.host_waits_at_acquire != self._context.timeline.host_waits:
            accessed = self._find_accessed_chunks(segment, len(residency.on_host))
            stream = Stream(Ordering.NON_BLOCKING, done=self._context.timeline.last_host_function)
            self._migrate_to_host(segment, accessed, Submission(stream))

    def detect_all_host_accesses(self) -> None:
        for segment in self._buffers:
            self.detect_host_accesses(segment)

    def acquire_buffers(self, segments: Iterable[Segment], stream: Stream | None) -> None:
        """Migrates the managed ones among `segments`, before the device uses them."""
        for segment in segments:
            residency = self._buffers.get(segment) or (
                self._get_residency(segment) if self._is_managed(segment) else None
            )
            if residency and residency.host_waits_at_acquire != self._context.timeline.host_waits:
                self.detect_host_accesses(segment)
                self._migrate_to_device(segment, np.ones_like(residency.on_host), stream)
                residency.host_waits_at_acquire = self._context.timeline.host_waits

    def prefetch(self, segment: Segment, offset: int, size: int, to_host: bool, stream: Stream) -> None:
        if not self._is_managed(segment) or not size:
            return
        self.detect_host_accesses(segment)
        residency = self._get_residency(segment)
        requested = np.zeros_like(residency.on_host)
        requested[offset // CHUNK_BYTES : -(-(offset + size) // CHUNK_BYTES)] = True
        if to_host:
            self._migrate_to_host(segment, requested, Submission(stream, is_async=True))
        else:
            self._migrate_to_device(segment, requested, stream)
        residency.host_waits_at_acquire = -1

    def release(self, segment: Segment) -> None:
        """Must be called before `segment` is freed."""
        if segment in self._buffers:
            self.detect_host_accesses(segment)
            del self._buffers[segment]

    def _is_managed(self, segment: Segment) -> bool:
        context = self._context
        return context.machine.far_host and context.buffers.kinds[segment.number] == "managed" and segment.size > 0
