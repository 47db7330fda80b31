"""Compiles, runs and times programs through the commands, and prints tables as docs/figures.md quotes them."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
GIVEN = ROOT / "test" / "programs" / "given"
TOOLS = Path(sys.executable).parent
_DIRECTORY = tempfile.TemporaryDirectory(prefix="meshcc-bench")
SCRATCH = Path(_DIRECTORY.name)
IMAGE = SCRATCH / "program.pe"


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float
    output: str  # both streams
    cpu_seconds: float  # of all its threads and children


def time_command(*command: object) -> Measurement:
    started = time.perf_counter()
    with subprocess.Popen(
        [*map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, cwd=SCRATCH
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command[0]} exited {process.returncode}:\n{output}")
    return Measurement(time.perf_counter() - started, usage.ru_maxrss / 1024, output, usage.ru_utime + usage.ru_stime)


def time_best_of_three(*command: object) -> Measurement:
    """Repeating the command also warms the JIT's cache."""
    return min((time_command(*command) for _ in range(3)), key=lambda measurement: measurement.seconds)


def make_compile_command(source: Path, *flags: str, **macros: object) -> list[object]:
    return [TOOLS / "meshcc", source, *flags, *(f"-D{name}={value}" for name, value in macros.items()), "-o", IMAGE]


def run_image(*arguments: object) -> tuple[Measurement, list[dict[str, Any]]]:
    """Runs the program that was compiled last. Returns its measurement and the statistics of its launches."""
    stats = SCRATCH / "stats.json"
    result = time_command(TOOLS / "meshrun", "--stats", stats, IMAGE, *arguments)
    return result, json.loads(stats.read_text())["launches"]


def simulate(source: Path, *flags: str, **macros: object) -> tuple[Measurement, list[dict[str, Any]]]:
    time_command(*make_compile_command(source, *flags, **macros))
    return run_image()


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(headings)} |\n|{' --- |' * len(headings)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(f'{cell:,}' if isinstance(cell, int) else str(cell) for cell in row)} |", flush=True)
