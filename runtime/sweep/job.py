"""One point of a sweep. A job contains all its files, so that it can run on a host with another file system."""

import contextlib
import hashlib
import json
import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from meshcc.runtime.errors import FAULT_STATUS
from meshcc.runtime.sweep.figures import extract_cells
from meshcc.sim.support.files import decode_text, read_bytes
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.records import get_fields

Point = Mapping[str, str]

MACHINE = "machine"  # the name that varies the whole machine
MACHINE_KEYS = tuple(get_fields(Machine))
ROOT = "\0"  # in an argument, the directory into which the job's files are unpacked
_PLACEHOLDER = re.compile(r"\{(\w+)\}")

# A worker of a cluster may serve several sweeps. Each goes by its job's token.
_running: dict[subprocess.Popen[str], str] = {}
_stopped: set[str] = set()


def get_shipped_path(path: str) -> str:
    return ROOT + os.path.abspath(path)


def find_placeholders(words: Iterable[str]) -> set[str]:
    """Returns the names in braces."""
    return {name for argument in words for name in _PLACEHOLDER.findall(argument)}


def _takes_placeholders(argument: str) -> bool:
    """Braces are literal in a macro, and in the path of a shipped file."""
    return not argument.startswith("-D") and ROOT not in argument


def _fill_placeholders(argument: str, point: Point) -> str:
    """Replaces each name in braces that `point` has."""
    return _PLACEHOLDER.sub(lambda match: point.get(match[1], match[0]), argument)


def _fill_flags(words: Iterable[str], point: Point) -> list[str]:
    return [_fill_placeholders(argument, point) if _takes_placeholders(argument) else argument for argument in words]


def collect_files(sources: Iterable[str], directories: Sequence[str]) -> dict[str, bytes]:
    """Returns `sources` and every file that they could include, whatever the macros, by absolute path."""
    files: dict[str, bytes] = {}
    pending = list(sources)
    while pending:
        name = pending.pop()
        path = os.path.abspath(name)
        if path not in files:
            files[path] = read_bytes(name)
            for header in re.findall(r'^\s*#\s*include\s*["<]([^">\n]+)', decode_text(files[path]), re.MULTILINE):
                candidates = (os.path.join(directory, header) for directory in (os.path.dirname(path), *directories))
                pending += filter(os.path.isfile, candidates)
    return files


@dataclass(frozen=True)
class Job:
    files: dict[str, bytes]  # by absolute path
    compile_arguments: tuple[str, ...]
    run_arguments: tuple[str, ...]
    arguments: tuple[str, ...]
    directory: str  # the program's working directory
    timeout: int | None
    threads: int
    machine_files: dict[str, bytes]  # those that are varied, by the value that names each
    token: str = field(default_factory=secrets.token_hex)

    @cached_property
    def digest(self) -> str:
        """A hash of everything that determines a result, but not of the files' locations."""
        words = [
            os.path.basename(argument) if ROOT in argument else argument
            for argument in (*self.compile_arguments, *self.run_arguments)
        ]
        return hashlib.sha256(repr((sorted(self.files.values()), words, self.arguments)).encode()).hexdigest()[:12]

    def compute_inputs_digest(self, point: Point) -> str:
        """Returns `digest`, followed by a hash of the machine file of `point` if it has one."""
        if (text := self.machine_files.get(point.get(MACHINE, ""))) is None:
            return self.digest
        return f"{self.digest}+{hashlib.sha256(text).hexdigest()[:6]}"

    @property
    def placeholders(self) -> set[str]:
        flags = filter(_takes_placeholders, (*self.compile_arguments, *self.run_arguments))
        return find_placeholders((*flags, *self.arguments))


class _PointError(Exception):
    """Its arguments are the status and the reason."""


def _kill_process_group(process: subprocess.Popen[str]) -> None:
    """Kills `process` and its children: clang, or the host program."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def _run_command(job: Job, package: str, words: Iterable[str], root: str, failure: str) -> None:
    command = [sys.executable, "-P", "-m", f"meshcc.{package}", *(argument.replace(ROOT, root) for argument in words)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command,
        cwd=root + job.directory,
        stdin=quiet,
        stdout=quiet,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        process_group=0,
        env=os.environ | {"TMPDIR": os.path.dirname(root)},  # a killed process cannot remove its temporary files
    ) as process:
        _running[process] = job.token
        if job.token in _stopped:
            _kill_process_group(process)
        try:
            lines = process.communicate(timeout=job.timeout)[1].replace(root, "").splitlines()
        except subprocess.TimeoutExpired:
            _kill_process_group(process)
            raise _PointError("timeout", f"still running after {job.timeout} s") from None
        finally:
            del _running[process]
    if process.returncode:
        reason = next((line for line in lines if "error" in line), f"the exit status was {process.returncode}")
        raise _PointError("fault" if process.returncode == FAULT_STATUS and "error" in reason else failure, reason)
    # A program that ignores a refused launch or allocation has not done its work.
    if rejection := next((line for line in lines if line.startswith("meshrun: error:")), None):
        raise _PointError(failure, rejection)


def _build_compile_arguments(job: Job, point: Point) -> list[str]:
    words = _fill_flags(job.compile_arguments, point)
    for name, value in point.items():
        if name == MACHINE:
            words += ["--machine", _get_machine_argument(job, value)]
        elif name not in job.placeholders:
            words.append(f"--set={name}={value}" if name in MACHINE_KEYS else f"-D{name}={value}")
    return words


def _get_machine_argument(job: Job, value: str) -> str:
    if value not in job.machine_files:
        return value
    return ROOT + os.path.normpath(os.path.join(job.directory, value))


def _unpack_files(job: Job, root: str) -> None:
    os.makedirs(root + job.directory)
    files = {ROOT + path: contents for path, contents in job.files.items()}
    files |= {_get_machine_argument(job, value): contents for value, contents in job.machine_files.items()}
    for argument, contents in files.items():
        path = Path(argument.replace(ROOT, root))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)


def run_point(job: Job, point: Point) -> dict[str, object]:
    """Compiles and runs `point`, and returns the cells of its row."""
    with tempfile.TemporaryDirectory(prefix="mesh-sweep") as directory:
        root, image, stats = (os.path.join(directory, name) for name in ("files", "point.pe", "stats.json"))
        _unpack_files(job, root)
        run_arguments = [*_fill_flags(job.run_arguments, point), f"--threads={job.threads}", "--stats", stats]
        arguments = [_fill_placeholders(argument, point) for argument in job.arguments]
        try:
            _run_command(job, "compiler", [*_build_compile_arguments(job, point), "-o", image], root, "compile error")
            _run_command(job, "runtime", [*run_arguments, image, *arguments], root, "run error")
            statistics = json.loads(Path(stats).read_bytes())
        except _PointError as error:
            return dict(zip(("status", "reason"), error.args, strict=True))
        except FileNotFoundError:
            return {"status": "run error", "reason": "the program ended without statistics"}
    return extract_cells(statistics) | {"status": "ok"}


def stop_points(token: str) -> None:
    """Ends a job's points in this process, and any that it starts later."""
    _stopped.add(token)
    for process, owner in list(_running.items()):
        if owner == token:
            _kill_process_group(process)
