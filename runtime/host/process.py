"""Runs a native host program as a process of its own, and serves it until it ends."""

import contextlib
import ctypes
import os
import resource
import signal
import socket
from collections.abc import Generator, Sequence

from meshcc.runtime.context import Context
from meshcc.runtime.errors import FAULT_STATUS, warn
from meshcc.runtime.host import calls
from meshcc.runtime.host.channel import Channel
from meshcc.runtime.host.client import CRASHES, STACK_BYTES, RepeatedFaultError, format_crash
from meshcc.runtime.host.clocks import HostClocks
from meshcc.runtime.host.session import Session
from meshcc.runtime.modules import Module
from meshcc.sim.support.errors import InputError
from meshcc.sim.support.files import write_to_stdout

_CALL_MODULES = calls  # imported for the calls that they offer
_FORWARDED = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2}
_WATCHED = {*_FORWARDED, signal.SIGCHLD}
_MFD_CLOEXEC = 1
_QUERY_PERSONALITY = 0xFFFFFFFF
_ADDR_NO_RANDOMIZE = 0x40000
_POLL_SECONDS = 0.1  # a thread of some library may take the signal that was meant for us


def _create_memory_file(name: str) -> int:
    """Returns the descriptor of an anonymous file. Some builds of Python have no `os.memfd_create`."""
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(os.fsencode(name), _MFD_CLOEXEC)
    if descriptor < 0:
        raise InputError(f"error: memfd_create failed: {os.strerror(ctypes.get_errno())}")
    return descriptor


@contextlib.contextmanager
def _raise_stack_limit() -> Generator[None]:
    before = soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    if 0 <= soft < STACK_BYTES:
        resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES if hard < 0 else min(STACK_BYTES, hard), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_STACK, before)


@contextlib.contextmanager
def _disable_address_randomization() -> Generator[None]:
    """Kernels use the host's addresses of registered memory, so those should repeat from run to run."""
    personality = ctypes.CDLL(None).personality
    previous: int = personality(ctypes.c_ulong(_QUERY_PERSONALITY))
    personality(ctypes.c_ulong(previous | _ADDR_NO_RANDOMIZE))
    try:
        yield
    finally:
        personality(ctypes.c_ulong(previous))


def _spawn_program(path: str, arguments: Sequence[str], files: Sequence[int]) -> int:
    for file in files:
        os.set_inheritable(file, True)
    environment = os.environ | {"MESHRUN_CHANNEL": ",".join(map(str, files))}
    try:
        with _raise_stack_limit(), _disable_address_randomization():
            return os.posix_spawn(
                path, list(arguments), environment, setsigmask=(), setsigdef=(signal.SIGPIPE, signal.SIGXFSZ)
            )
    except OSError as error:
        raise InputError(f"{arguments[0]}: error: cannot start the host program: {error.strerror}") from None


def _wait_for_exit(child: int) -> int:
    """Forwards the signals that other processes send. Those from the terminal reach the program directly."""
    while True:
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
        received = signal.sigtimedwait(_WATCHED, _POLL_SECONDS)
        if received and received.si_signo in _FORWARDED and received.si_pid not in (0, child):
            os.kill(child, received.si_signo)


class _FailureHandler:
    """Ends the program when a thread of the runtime fails. The main thread stays free for signals."""

    def __init__(self, child: int) -> None:
        self._child = child
        self.error: Exception | None = None

    def __call__(self, error: Exception) -> None:
        self.error = self.error or error
        with contextlib.suppress(ProcessLookupError):
            os.kill(self._child, signal.SIGKILL)


def _exit_by_signal(number: int) -> None:
    """Ends this process as the program ended, so that a shell sees the same status."""
    with contextlib.suppress(OSError):
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


def run_program(
    context: Context, module: Module, arguments: Sequence[str], path: str | None, clocks: HostClocks
) -> int:
    """Returns the exit status. `path` names the executable, if it is on the disk as well as in the image."""
    runtime_end, program_end = socket.socketpair()
    shared_file = _create_memory_file("meshrun")
    session = Session(context, module, Channel(runtime_end), shared_file, clocks)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _WATCHED)
    with program_end, open(_create_memory_file(os.path.basename(arguments[0])[:200]), "wb") as executable:
        executable.write(module.image.executable)
        executable.flush()
        child = _spawn_program(
            path or f"/proc/self/fd/{executable.fileno()}", arguments, (program_end.fileno(), shared_file)
        )
    session.migrator.attach_process(child)
    session.process_id = child
    failure = _FailureHandler(child)
    session.dispatcher.start(failure)
    status = _wait_for_exit(child)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    if status < 0 and -status not in CRASHES and not failure.error:
        _exit_by_signal(-status)
    session.dispatcher.stop()
    if failure.error and not isinstance(failure.error, RepeatedFaultError):
        raise failure.error
    if context.printed:  # the program ended without its destructors
        write_to_stdout(context.take_output())
    if -status in CRASHES:
        warn(format_crash(signal.Signals(-status)))
    if session.has_faulted:
        return FAULT_STATUS
    return status if status >= 0 else 128 - status
