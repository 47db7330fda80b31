"""Asks the compiler to specialize a kernel for a launch. Its process starts only if the cache lacks the variant."""

import contextlib
import os
import subprocess
import sys
import threading

from meshcc.sim.support.cache import compute_compiler_digest, get_or_compute
from meshcc.sim.support.errors import InputError
from meshcc.sim.support.files import read_bytes
from meshcc.sim.support.processes import run_tool
from meshcc.sim.target.container import decode_image
from meshcc.sim.target.image import Image
from meshcc.sim.target.requests import InstanceRequest, VariantReply, VariantRequest, decode_message, encode_message


class _CompilerProcess:
    """Serves every device of this process, and ends with it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def reset_after_fork(self) -> None:
        self._process = None
        self._lock = threading.Lock()

    def _ensure_started(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            command = [sys.executable, "-P", "-m", "meshcc.compiler.server"]
            pipe = subprocess.PIPE
            # In a session of its own, Ctrl-C does not reach it.
            self._process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
            )
        return self._process

    def send_request(self, request: bytes) -> bytes:
        with self._lock:
            process = self._ensure_started()
            reply = b""
            assert process.stdin and process.stdout
            try:
                with contextlib.suppress(BrokenPipeError):
                    process.stdin.write(request)
                    process.stdin.flush()
                reply = process.stdout.readline()
            finally:
                if not reply.endswith(b"\n"):  # its reply must not be mistaken for that of the next request
                    process.terminate()
                    process.wait()
        if not reply.endswith(b"\n"):
            raise InputError(
                f"error: the compiler ended with status {process.returncode} while it was specializing a kernel"
            )
        return reply


_COMPILER = _CompilerProcess()
os.register_at_fork(after_in_child=_COMPILER.reset_after_fork)


class _CompileFailure(Exception):
    """Carries an error reply past the cache, since its cause may be temporary, such as a full disk."""


def specialize_kernel(request: VariantRequest | InstanceRequest) -> VariantReply:
    line = encode_message(request)

    def compile_kernel() -> bytes:
        reply = _COMPILER.send_request(line)
        if error := decode_message(VariantReply, reply).error:
            raise _CompileFailure(error)
        return reply

    try:
        return decode_message(VariantReply, get_or_compute(compute_compiler_digest() + line, compile_kernel))
    except _CompileFailure as failure:
        return VariantReply(error=str(failure))


def compile_executable(path: str) -> Image:
    """A program that another linker made holds device code that is not yet compiled."""
    command = [sys.executable, "-P", "-m", "meshcc.compiler", os.path.abspath(path), "-o", "-"]
    return decode_image(get_or_compute(compute_compiler_digest() + read_bytes(path), lambda: run_tool(command)), path)
