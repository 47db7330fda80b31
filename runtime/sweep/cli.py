"""`mesh-sweep`."""

import argparse
import contextlib
import importlib.util
import itertools
import math
import os
import re
import signal
import sys
from collections.abc import Iterable

from meshcc.runtime.sweep.job import MACHINE, MACHINE_KEYS, Job, collect_files, find_placeholders, get_shipped_path
from meshcc.runtime.sweep.table import COLUMNS, Table
from meshcc.runtime.sweep.workers import run_locally, run_on_cluster
from meshcc.sim.support.errors import InputError, UsageError, suggest_name
from meshcc.sim.support.files import check_writable, decode_text, is_same_file, read_bytes
from meshcc.sim.support.options import VersionAction, count_available_cores, parse_positive_integer, parse_setting
from meshcc.sim.target.machine import list_builtin_machines, load_machine
lazy from meshcc.runtime.sweep.plot import draw_plot

MAX_POINTS = 100_000
_TO_MESHCC = ("-D", "-U", "-O", "--block", "--set", "--fmad", "--disable-pass")
_TO_MESHRUN = ("--max-cycles", "--kernel", "--grid", "--shared", "--stray-loads")


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mesh-sweep",
        usage="mesh-sweep FILE... --vary KEY=A,B,... -o out.csv [options] [-- ARGS]",
        description="Compiles and runs a program for each combination of machines, machine keys, macros and arguments.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="the program's sources")
    add(
        "--vary",
        action="append",
        required=True,
        type=parse_setting,
        metavar="KEY=A,B",
        help="`machine`, a machine key, a macro, or a name that stands as {KEY} in ARGS, --arg, --grid or --block",
    )
    add("-o", dest="output", required=True, metavar="out.csv", help="a row for each point; good rows in it are kept")
    add("--plot", metavar="FILE", help="also draw cycles and energy, as .png, .svg or .pdf")
    add("-j", "--jobs", type=parse_positive_integer, metavar="N", help="points at a time (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, whose workers have meshcc installed")
    add(
        "--timeout",
        type=parse_positive_integer,
        metavar="SECONDS",
        help="give up on a point's compilation or run after this long",
    )
    add("--data", action="append", default=[], metavar="FILE", help="a file that the program reads")
    add("--version", action=VersionAction)
    add = parser.add_argument_group("as for meshcc and meshrun").add_argument
    add("--machine", metavar="NAME|FILE")
    for flag in ("-I", "--load-pass", *_TO_MESHCC, *_TO_MESHRUN, "--arg"):
        add(flag, dest=flag, action="append", default=[], metavar="VALUE")
    return parser


def _parse_varied(settings: list[tuple[str, str]]) -> dict[str, list[str]]:
    varied: dict[str, list[str]] = {}
    for key, text in settings:
        varied[key] = list(dict.fromkeys((*varied.get(key, ()), *(value.strip() for value in text.split(",")))))
        if "" in varied[key]:
            raise UsageError(f"--vary {key}={text} has an empty value")
        if key in COLUMNS:
            raise UsageError(f"'{key}' is a column of the results; give what you vary another name")
    if (count := math.prod(map(len, varied.values()))) > MAX_POINTS:
        raise UsageError(f"that is {count:,} points, and the limit is {MAX_POINTS:,}")
    return varied


def _read_machine_files(machines: list[str]) -> dict[str, bytes]:
    """Returns the contents of the machine files among `machines`, and rejects an invalid one before any point runs."""
    for machine in machines:
        load_machine(machine)
    return {machine: read_bytes(machine) for machine in machines if machine not in list_builtin_machines()}


def _build_job(options: argparse.Namespace, arguments: list[str], machines: list[str], threads: int) -> Job:
    flag_values: dict[str, list[str]] = vars(options)
    files = collect_files(options.files, flag_values["-I"])

    def ship_file(path: str) -> str:
        files[os.path.abspath(path)] = read_bytes(path)
        return get_shipped_path(path)

    def forward_flags(*flags: str) -> list[str]:
        arguments: list[str] = []
        for flag in flags:
            separator = "=" if flag.startswith("--") else ""
            arguments += [f"{flag}{separator}{value}" for value in flag_values[flag]]
        return arguments

    for path in options.data:
        ship_file(path)
    compile_arguments = [
        *map(get_shipped_path, options.files),
        *(f"-I{get_shipped_path(directory)}" for directory in flag_values["-I"]),
        *forward_flags(*_TO_MESHCC),
        *(f"--load-pass={ship_file(path)}" for path in flag_values["--load-pass"]),
    ]
    if machines and options.machine:
        raise UsageError("--machine and --vary machine both choose the machine; give one")
    if machine := options.machine:
        compile_arguments += ["--machine", machine if machine in list_builtin_machines() else ship_file(machine)]
    run_arguments = forward_flags(*_TO_MESHRUN)
    if flag_values["--kernel"]:
        run_arguments += forward_flags("--block")
    for value in flag_values["--arg"]:
        is_one_file = value.endswith(".npy") and not find_placeholders([value])
        run_arguments.append(f"--arg={ship_file(value) if is_one_file else value}")
    return Job(
        files=files,
        compile_arguments=tuple(compile_arguments),
        run_arguments=tuple(run_arguments),
        arguments=tuple(arguments),
        directory=os.getcwd(),
        timeout=options.timeout,
        threads=threads,
        machine_files=_read_machine_files(machines),
    )


def _check_names(names: Iterable[str], job: Job) -> None:
    words = {word for text in job.files.values() for word in re.findall(r"[A-Za-z_]\w*", decode_text(text[: 8 << 20]))}
    known = (MACHINE, *MACHINE_KEYS, *sorted(job.placeholders))
    for name in names:
        if name not in known and name not in words:
            hint = suggest_name(name, (*known, *sorted(filter(str.isupper, words))))
            uses = f"the sources never use it, and no argument has {{{name}}}"
            raise UsageError(f"'{name}' is not a key of the machine, {uses}{hint}")


def _check_before_starting(options: argparse.Namespace, job: Job) -> None:
    for requested, module, extra in ((options.plot, "matplotlib", "plot"), (options.scheduler, "distributed", "dask")):
        if requested and not importlib.util.find_spec(module):
            raise UsageError(f"{module} is not installed; in meshcc's directory, run: pip install '.[{extra}]'")
    if options.plot:
        if not options.plot.lower().endswith((".png", ".svg", ".pdf")) or options.plot == options.output:
            raise UsageError("--plot needs a .png, .svg or .pdf file of its own")
        check_writable(options.plot)
    for output in filter(None, (options.output, options.plot)):
        if any(is_same_file(output, path) for path in (*job.files, *job.machine_files)):
            raise UsageError(f"{output} is an input, and would be overwritten")


def _run_sweep(options: argparse.Namespace, arguments: list[str]) -> int:
    jobs = options.jobs or count_available_cores()
    threads = 1 if options.scheduler else max(count_available_cores() // jobs, 1)
    varied = _parse_varied(options.vary)
    job = _build_job(options, arguments, varied.get(MACHINE, []), threads)
    _check_names(varied, job)
    _check_before_starting(options, job)
    points = [dict(zip(varied, values, strict=True)) for values in itertools.product(*varied.values())]
    table = Table(options.output, points, job)
    pending_points = [point for point in points if not table.find_result(point)]
    results = (
        run_on_cluster(job, pending_points, options.scheduler)
        if options.scheduler
        else run_locally(job, pending_points, jobs)
    )
    with contextlib.closing(results):
        for done, (point, cells) in enumerate(results, len(points) - len(pending_points) + 1):
            table.record_result(point, cells)
            outcome = f"{cells['cycles']:,} cycles" if "cycles" in cells else f"{cells['status']}: {cells['reason']}"
            print(f"[{done}/{len(points)}] {' '.join(map('='.join, point.items()))}: {outcome}", file=sys.stderr)
    successful_rows = list(filter(None, map(table.find_result, points)))
    if options.plot:
        draw_plot(options.plot, varied, successful_rows)
    print(f"{options.output}: {len(successful_rows)} of {len(points)} points ran well", file=sys.stderr)
    return 0 if successful_rows else 1


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    arguments = sys.argv[1:]
    split = arguments.index("--") if "--" in arguments else len(arguments)
    try:
        sys.exit(_run_sweep(_build_parser().parse_intermixed_args(arguments[:split]), arguments[split + 1 :]))
    except InputError as error:
        sys.exit(str(error))
    except UsageError as error:
        print(f"mesh-sweep: error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print("mesh-sweep: interrupted; the same command resumes", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
