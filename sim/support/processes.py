"""Child processes, and the temporary directories that hold their files."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Generator, Sequence
from pathlib import Path

from meshcc.sim.support.errors import InputError

_TERMINATING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGPIPE, signal.SIGTERM)

_temporary_directories: set[str] = set()


def run_tool(command: Sequence[str | Path]) -> bytes:
    """Returns the standard output of `command`. Raises InputError with its standard error if it fails."""
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if result.returncode:
        message = result.stderr.decode(errors="replace").strip()
        raise InputError(message or f"error: {command[0]} ended with status {result.returncode}")
    return result.stdout


@contextlib.contextmanager
def create_temporary_directory(parent: Path | None = None) -> Generator[Path]:
    """Yields a new directory in `parent`, or else in $TMPDIR. `clean_up_on_signals` also removes it."""
    with tempfile.TemporaryDirectory(prefix="meshcc", dir=parent) as directory:
        _temporary_directories.add(directory)
        try:
            yield Path(directory)
        finally:
            _temporary_directories.discard(directory)


def _clean_up_and_terminate(signal_number: int, _frame: object) -> None:
    for directory in list(_temporary_directories):
        # Once it is renamed, other threads and child processes cannot create files in it.
        with contextlib.suppress(OSError):
            shutil.rmtree(Path(directory).rename(f"{directory}.removed"), ignore_errors=True)
    signal.signal(signal_number, signal.SIG_DFL)
    os.kill(os.getpid(), signal_number)


@contextlib.contextmanager
def clean_up_on_signals() -> Generator[None]:
    """Within this context, a signal that would terminate the process first removes its temporary directories.

    The main thread must not run native code for long meanwhile, since Python handles signals between bytecodes.
    """
    handled = [number for number in _TERMINATING_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, _clean_up_and_terminate)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
