"""The runtime's end of the socket to a host program. compiler/library/client.c is the other, and gives the format."""

import contextlib
import socket
import struct
import time
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from meshcc.sim.memory import Bytes

_REQUEST = struct.Struct("<60sIII")
_COMMAND = struct.Struct("<5q")
_MAX_REQUEST_BYTES = 1 << 20
_POLL_SECONDS = 100e-6  # a call often follows at once, and waking from a blocked read takes longer than a small launch


class _Command(IntEnum):
    RETURN = 0
    READ = 1
    WRITE = 2
    MAP = 3
    MAP_OVER = 4
    UNMAP = 5
    PRINT = 6
    FLUSH = 7
    HAND_OVER = 8
    START_THREAD = 9
    CALL_FUNCTION = 10
    PAUSE_CLOCKS = 11
    RESUME_CLOCKS = 12


class ProgramEndedError(Exception):
    """The host program has closed its end."""


class Request(NamedTuple):
    name: str
    words: tuple[int, ...]  # signed
    payload: bytes
    thread_id: int  # from 1; the client library of an older image sends 0


class Channel:
    """A thread of the program executes commands while it waits for a reply, or always if `start_thread` made it."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection

    def close(self) -> None:
        self._socket.close()

    def shut_down(self) -> None:
        """Unblocks any thread that is receiving."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def _send(self, data: bytes | memoryview) -> None:
        try:
            self._socket.sendall(data, socket.MSG_NOSIGNAL)
        except ConnectionError:
            raise ProgramEndedError from None

    def _receive_into(self, view: memoryview) -> None:
        while view:
            try:
                count = self._socket.recv_into(view, 0, socket.MSG_WAITALL)
            except ConnectionError:
                count = 0
            if not count:
                raise ProgramEndedError
            view = view[count:]

    def _receive(self, size: int) -> bytes:
        data = bytearray(size)
        self._receive_into(memoryview(data))
        return bytes(data)

    def _poll(self) -> bytes:
        deadline = time.perf_counter() + _POLL_SECONDS
        while time.perf_counter() < deadline:
            try:
                return self._socket.recv(4096, socket.MSG_DONTWAIT)
            except BlockingIOError, ConnectionError:
                continue
        return b""

    def receive_request(self) -> Request:
        data = self._poll()
        if len(data) < _REQUEST.size:
            data += self._receive(_REQUEST.size - len(data))
        name, thread_id, count, extra = _REQUEST.unpack_from(data)
        start = _REQUEST.size + 8 * count
        if start + extra > _MAX_REQUEST_BYTES:
            raise ProgramEndedError
        if len(data) < start + extra:
            data += self._receive(start + extra - len(data))
        return Request(
            name.rstrip(b"\0").decode(errors="replace"),
            struct.unpack_from(f"<{count}q", data, _REQUEST.size),
            data[start:],
            thread_id,
        )

    def send_reply(self, code: int, fault: int, host_seconds: float | None) -> None:
        """`host_seconds` is the simulated time that the program has waited so far, if its clocks are to show that."""
        nanoseconds = round(1e9 * (host_seconds or 0))
        self._send(_COMMAND.pack(_Command.RETURN, code, fault, nanoseconds, host_seconds is not None))

    def _receive_status(self) -> bool:
        return not any(self._receive(8))

    def _send_command(self, kind: _Command, address: int = 0, size: int = 0, rows: int = 0, pitch: int = 0) -> bool:
        self._send(_COMMAND.pack(kind, address, size, rows, pitch))
        return self._receive_status()

    # The program's memory. Each of these returns whether it was accessible.

    def read_rows(self, address: int, pitch: int, rows: Bytes) -> bool:
        if not self._send_command(_Command.READ, address, rows.shape[1], len(rows), pitch):
            return False
        packed = rows if rows.flags.c_contiguous else np.empty(rows.shape, np.uint8)
        self._receive_into(packed.data.cast("B"))
        if packed is not rows:
            rows[...] = packed
        return self._receive_status()

    def write_rows(self, address: int, pitch: int, rows: Bytes) -> bool:
        if not self._send_command(_Command.WRITE, address, rows.shape[1], len(rows), pitch):
            return False
        self._send(np.ascontiguousarray(rows).data.cast("B"))
        return self._receive_status()

    def map(self, address: int, size: int, offset: int, replacing: bool = False) -> bool:
        """Maps part of the shared memory file into the program."""
        return self._send_command(_Command.MAP_OVER if replacing else _Command.MAP, address, size, pitch=offset)

    def unmap(self, address: int, size: int) -> bool:
        return self._send_command(_Command.UNMAP, address, size)

    # The program's threads.

    def _open_channel(self, kind: _Command) -> Channel:
        runtime_end, program_end = socket.socketpair()
        with program_end:
            self._send(_COMMAND.pack(kind, 0, 0, 0, 0))
            try:
                socket.send_fds(self._socket, [b"\0"], [program_end.fileno()], socket.MSG_NOSIGNAL)
            except ConnectionError:
                raise ProgramEndedError from None
        self._receive_status()
        return Channel(runtime_end)

    def hand_over(self) -> Channel:
        """Returns the channel for all later calls. This one serves only the call in progress, and must then close."""
        return self._open_channel(_Command.HAND_OVER)

    def start_thread(self) -> Channel:
        return self._open_channel(_Command.START_THREAD)

    def call_function(self, function: int, arguments: Sequence[int]) -> None:
        """Returns when the function does. It may have up to three `arguments`."""
        self._send_command(_Command.CALL_FUNCTION, function, *arguments)

    def pause_clocks(self) -> None:
        """The program's simulated clocks exclude the real time until `resume_clocks`, as they exclude a call's."""
        self._send_command(_Command.PAUSE_CLOCKS)

    def resume_clocks(self) -> None:
        self._send_command(_Command.RESUME_CLOCKS)

    # The program's output.

    def print(self, text: bytes) -> None:
        """Prints through the program's own `stdout`, which keeps the order of output."""
        self._send(_COMMAND.pack(_Command.PRINT, 0, len(text), 0, 0) + text)
        self._receive_status()

    def flush(self) -> None:
        self._send_command(_Command.FLUSH)
