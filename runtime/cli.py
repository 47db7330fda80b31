"""`meshrun`."""

import argparse
import json
import os
import re
import shlex
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from meshcc.runtime.compile_client import compile_executable
from meshcc.runtime.context import ENGINES, Context, create_engine
from meshcc.runtime.errors import FAULT_STATUS, CudaError, DeviceFault, warn
from meshcc.runtime.gpu.specification import DEFAULT_GPU, load_gpu
from meshcc.runtime.host.clocks import HostClocks
from meshcc.runtime.observers.checker import start_checking
from meshcc.runtime.observers.out_of_bounds import OutOfBoundsLoadObserver
from meshcc.runtime.observers.terminal import ProgressLine, print_remarks, print_summary
from meshcc.runtime.standalone import SingleLaunch, find_kernel, format_kernel_list
from meshcc.runtime.variants import VariantIrWriter
from meshcc.sim.support.errors import InputError, UsageError, describe_os_error
from meshcc.sim.support.files import check_writable, is_executable, is_same_file, write_atomically
from meshcc.sim.support.options import (
    INTERNAL_ERROR_STATUS,
    VersionAction,
    parse_positive_integer,
    parse_shape,
    set_up_process,
)
from meshcc.sim.support.processes import clean_up_on_signals
from meshcc.sim.target.container import read_image
from meshcc.sim.target.image import Image
lazy from meshcc.runtime.host.process import run_program
lazy from meshcc.runtime.observers.report.page import render_report
lazy from meshcc.runtime.observers.report.profiles import Profiler
lazy from meshcc.runtime.observers.trace import Tracer
lazy from meshcc.runtime.verification.verifier import VariantMismatchError, Verifier


def _parse_region(text: str) -> tuple[int, int, int, int]:
    if not re.fullmatch(r"\d{1,4},\d{1,4}(,[1-9]\d{0,3}){2}", text):
        raise argparse.ArgumentTypeError(
            f"'{text}' is not the corner and the size of a rectangle of PEs, as in 0,0,16,16"
        )
    left, top, width, height = map(int, text.split(","))
    return left, top, width, height


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="meshrun", description="Runs a .pe image on the simulated mesh.", allow_abbrev=False
    )
    add = parser.add_argument
    add(
        "--engine",
        choices=ENGINES,
        default="jit",
        help="jit is fast; interp is the reference; packet simulates congestion word by word (default: jit)",
    )
    add(
        "--host-clock",
        choices=("real", "simulated"),
        default="real",
        help="simulated: the program's clocks count each CUDA call at its simulated length (default: real)",
    )
    add("--threads", type=parse_positive_integer, metavar="N", help="host threads for the JIT (default: every core)")
    add(
        "--max-cycles",
        type=parse_positive_integer,
        metavar="N",
        help="fault if a launch is still running after N cycles",
    )
    add(
        "--stray-loads",
        choices=("fault", "zero"),
        default="fault",
        help="zero: a load outside its buffer gives zero and a warning (default: fault)",
    )
    add("--remarks", action="store_true", help="say what each access became and what it cost, and what to try")
    add("--stats", metavar="FILE", help="write cycles, traffic and energy as JSON")
    add("--report", metavar="FILE", help="write an HTML page that shows where the cycles and the energy go")
    add("--trace", metavar="FILE", help="write what each PE of a region does, in Chrome's trace format")
    add(
        "--trace-region",
        type=_parse_region,
        metavar="X,Y,W,H",
        help="the PEs to trace (default: up to 256 of the first block)",
    )
    add(
        "--gpu",
        default=DEFAULT_GPU,
        metavar="NAME|FILE",
        help="the GPU specification to compare with (default: %(default)s)",
    )
    add("--save-variants", metavar="DIRECTORY", help="write the IR of each variant that is made at a launch")
    add(
        "--verify-variants",
        action="store_true",
        help="run each launch at -O0 too; on a difference, name the pass and exit with status 70",
    )
    add("--traceback", action="store_true", help="show Python's traceback after an internal error")
    add("--version", action=VersionAction)
    add_kernel_option = parser.add_argument_group("launching one kernel, in place of main").add_argument
    add_kernel_option("--kernel", metavar="NAME")
    add_kernel_option("--grid", type=parse_shape, metavar="X[,Y[,Z]]", help="(default: 1)")
    add_kernel_option("--block", type=parse_shape, metavar="X[,Y[,Z]]")
    add_kernel_option("--shared", type=parse_positive_integer, default=0, metavar="BYTES", help="dynamic shared memory")
    add_kernel_option(
        "--arg", action="append", default=[], metavar="VALUE", help="a number or a .npy file, once for each parameter"
    )
    add_kernel_option("--out", metavar="DIRECTORY", help="write the arrays here afterwards, under the same names")
    add("image", metavar="kernel.pe")
    add("arguments", nargs=argparse.REMAINDER, metavar="ARGS", help="for the program's main")
    return parser


def _join_values(arguments: list[str]) -> list[str]:
    """argparse takes `--arg -1e3` for two options."""
    joined: list[str] = []
    for argument in arguments:
        if joined[-1:] == ["--arg"] and "--kernel" in arguments:
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def _create_directory(name: str) -> Path:
    try:
        Path(name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{name}: error: cannot create the directory: {error.strerror}") from None
    return Path(name).absolute()


class _Command:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.context: Context | None = None
        self.clocks = HostClocks()
        self.verifier: Verifier | None = None
        self.outputs: list[tuple[str, Callable[[], str]]] = []

    def run(self) -> NoReturn:
        options = self.options
        is_native = is_executable(options.image)
        with clean_up_on_signals():
            image = compile_executable(options.image) if is_native else read_image(options.image)
        if not options.kernel:
            self._check_main(image)
        context = Context(image.machine, options.engine, options.threads, options.max_cycles)
        context.gpu = load_gpu(options.gpu)
        self._plan_outputs(context)
        if options.stray_loads == "zero":
            context.observers.append(OutOfBoundsLoadObserver())
        if sys.stderr.isatty():
            context.observers.append(ProgressLine(context))
        if options.verify_variants:
            self.verifier = context.verifier = Verifier(create_engine(options.engine, image.machine, options.threads))
        if image.checked:
            start_checking(context)
        if options.kernel:
            self._run_kernel(context, image)
        self._run_main(context, image, is_native)

    def _check_main(self, image: Image) -> None:
        options = self.options
        if options.grid or options.block or options.arg or options.out or options.shared:
            raise UsageError("--grid, --block, --shared, --arg and --out go with --kernel")
        if not image.executable:
            warn(format_kernel_list(image, options.image))
            sys.exit(2)

    def _run_main(self, context: Context, image: Image, is_native: bool) -> NoReturn:
        path = self.options.image
        arguments = [path, *self.options.arguments]
        module = context.loader.load(image)
        self.context = context
        self.clocks = HostClocks(are_simulated=self.options.host_clock == "simulated")
        self.finish(run_program(context, module, arguments, path if is_native else None, self.clocks))

    def _run_kernel(self, context: Context, image: Image) -> NoReturn:
        options = self.options
        module = context.loader.load(image)
        kernel = find_kernel(image, options.kernel)
        if options.arguments:
            raise UsageError(f"'{options.arguments[0]}' follows the image; options go before it")
        if not options.block:
            raise UsageError("--kernel needs --block")
        self.context = context
        launch = SingleLaunch(context, kernel, options.arg, options.out)
        launch.run(module, options.grid or (1, 1, 1), options.block, options.shared)
        self.finish(0)

    def _plan_outputs(self, context: Context) -> None:
        options = self.options

        def format_statistics() -> str:
            return json.dumps(context.build_statistics()) + "\n"

        if options.save_variants:
            context.loader.ir_writer = VariantIrWriter(_create_directory(options.save_variants))
        if options.stats:
            self.outputs.append((options.stats, format_statistics))
        if options.report:
            profiler = Profiler()
            context.observers.append(profiler)
            self.outputs.append((options.report, lambda: render_report(context, profiler, options.image)))
        if options.trace:
            tracer = Tracer(options.trace_region)
            context.observers.append(tracer)
            self.outputs.append((options.trace, lambda: tracer.format_trace(context)))
        elif options.trace_region:
            raise UsageError("--trace-region goes with --trace")
        if len({os.path.realpath(path) for path, _ in self.outputs}) < len(self.outputs):
            raise UsageError("--stats, --report and --trace each need a file of their own")
        for path, _ in self.outputs:
            if any(is_same_file(path, source) for source in (options.image, options.gpu, *options.arg)):
                raise UsageError(f"{path} is an input, and would be overwritten")
            check_writable(path)

    def finish(self, status: int) -> NoReturn:
        context = self.context
        self.context = None
        try:
            if context:
                for path, text in self.outputs:
                    write_atomically(path, text().encode())
            if context and self.verifier:
                warn(self.verifier.format_summary())
            if context and self.options.remarks:
                print_remarks(context)
            if context and sys.stderr.isatty():
                print_summary(context, self.clocks)
        except Exception as error:
            self.fail(error)
        os._exit(status)

    def fail(self, error: BaseException) -> NoReturn:
        status = FAULT_STATUS if isinstance(error, CudaError) else 1
        if isinstance(error, InputError | DeviceFault):
            warn(str(error))
        elif isinstance(error, UsageError | CudaError):
            warn(f"meshrun: error: {error}")
            status = 2
            self.context = None
        elif isinstance(error, VariantMismatchError):
            warn(f"meshrun: error: {error}")
            status = INTERNAL_ERROR_STATUS
            self.context = None
        elif isinstance(error, OSError):
            warn(f"meshrun: {describe_os_error(error)}")
        elif isinstance(error, MemoryError):
            warn("meshrun: error: the host is out of memory")
        else:
            status = INTERNAL_ERROR_STATUS
            self.context = None
            if self.options.traceback:
                traceback.print_exception(error)
            warn(f"meshrun: internal error: {type(error).__name__}: {error}")
            warn(f"To reproduce it with a traceback: meshrun --traceback {' '.join(sys.argv[1:])}")
        self.finish(status)


def main() -> None:
    set_up_process()
    parser = _create_parser()
    try:
        preset = shlex.split(os.environ.get("MESHRUN_FLAGS", ""))
    except ValueError:
        parser.error("a quote is not closed in MESHRUN_FLAGS")
    command = _Command(parser.parse_args(_join_values([*preset, *sys.argv[1:]])))
    try:
        command.run()
    except Exception as error:
        command.fail(error)
