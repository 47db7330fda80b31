"""`meshcc`."""

import argparse
import gc
import os
import shlex
import shutil
import signal
import subprocess
import sys
import traceback
from copy import replace
from pathlib import Path

from meshcc.compiler import separate
from meshcc.compiler.arguments import parse_arguments, select_machine
from meshcc.compiler.frontend.build import Build, LinkerFlag, build_program, is_linker_input, load_executable
from meshcc.compiler.frontend.libraries import ensure_complete_toolkit
from meshcc.compiler.frontend.objects import RUNNER
from meshcc.compiler.frontend.sources import Sources
from meshcc.compiler.nvcc import LINKER_MARK, NvccFlags
from meshcc.compiler.settings import Settings
from meshcc.sim.support.errors import InputError, UsageError, describe_os_error
from meshcc.sim.support.files import (
    check_writable,
    is_executable,
    is_same_file,
    read_text,
    write_atomically,
    write_to_stdout,
)
from meshcc.sim.support.options import INTERNAL_ERROR_STATUS, set_up_process
from meshcc.sim.support.processes import clean_up_on_signals, create_temporary_directory
from meshcc.sim.target.container import INTERPRETER, encode_image, is_image, read_image
from meshcc.sim.target.image import Image, Source
lazy from meshcc.compiler.backend.assembly.assembler import assemble
lazy from meshcc.compiler.backend.assembly.disassembler import disassemble
lazy from meshcc.compiler.driver import Compilation, InspectionOptions, run_with_deep_stack
lazy from meshcc.dialects.mesh import find_machine

_SOLE_INPUT_SUFFIXES = (".mlir", ".s", ".pe")
_GPU_SUFFIXES = (".ptx", ".cubin", ".fatbin")
_STANDARD_OUTPUT = "-"


def _split_comma_lists(values: list[str]) -> tuple[str, ...]:
    return tuple(name for value in values for name in value.split(","))


def _run_image(image: str, arguments: list[str]) -> int:
    """Runs `image` in another process, since the compiler and the runtime share only the image format."""
    # The child ends on Ctrl-C, and this then cleans up.
    handler = signal.signal(signal.SIGINT, lambda _number, _frame: None)
    status = subprocess.run([sys.executable, "-P", "-m", "meshcc.runtime", image, *arguments], check=False).returncode
    signal.signal(signal.SIGINT, handler)
    return 128 - status if status < 0 else status


class _Command:
    def __init__(self, options: argparse.Namespace, nvcc: NvccFlags) -> None:
        self.options = options
        self.nvcc = nvcc
        self.flags = nvcc.source_flags
        self.sources = Sources()
        self.inputs = [LinkerFlag(word[1:]) if word.startswith(LINKER_MARK) else word for word in options.files]
        self.files = [word for word in self.inputs if isinstance(word, str)]
        self.source_files = [name for name in self.files if not is_linker_input(name)]

    @property
    def settings(self) -> Settings:
        options = self.options
        return Settings(
            machine=select_machine(options, None) if options.machine or options.set else None,
            level=options.level,
            checked=options.check,
            blocks=tuple(options.block),
            passes=None if options.passes is None else _split_comma_lists([options.passes]),
            disabled=_split_comma_lists(options.disable_pass),
            plugins=tuple(Source(os.path.abspath(path), read_text(path)) for path in options.load_pass),
        )

    # Outputs.

    def _check_output(self, output: str) -> None:
        """Called before the work, and again after it, when the headers are known."""
        inputs = [*self.files, *self.sources.texts, *self.options.load_pass, self.options.machine or ""]
        if output != _STANDARD_OUTPUT:
            if conflict := next((name for name in inputs if is_same_file(name, output)), None):
                raise UsageError(f"the output would overwrite the input {conflict}")
            check_writable(output)

    def _write_output(self, output: str, data: bytes | str, executable: bool = False) -> None:
        self._check_output(output)
        if isinstance(data, str):
            data = data.encode(errors="surrogateescape")
        if output == _STANDARD_OUTPUT:
            write_to_stdout(data)
        else:
            write_atomically(output, data, executable)

    # The steps before a link.

    def _get_object_name(self, source: str) -> str:
        return self.options.output or os.path.join(self.nvcc.output_directory, f"{Path(source).stem}.o")

    def _get_dependency_flags(self, target: str) -> list[str]:
        """clang writes to a temporary file, so it must be told the names."""
        flags = list(self.nvcc.dependencies)
        if flags and "-MT" not in flags:
            flags += ["-MQ", target]
        if ("-MD" in flags or "-MMD" in flags) and "-MF" not in flags:
            flags += ["-MF", str(Path(target).with_suffix(".d"))]
        return flags

    def _preprocess(self) -> None:
        texts = (
            separate.preprocess_source(
                name, self.flags, self.sources, self._get_dependency_flags(f"{Path(name).stem}.o")
            )
            for name in self.source_files
        )
        self._write_output(self.options.output or _STANDARD_OUTPUT, b"".join(texts))

    def _preprocess_to_files(self) -> None:
        print("meshcc: warning: -cuda only preprocesses; a host compiler cannot take its output", file=sys.stderr)
        for name in self.source_files:
            output = self.options.output or f"{Path(name).name}.cpp.ii"
            self._write_output(output, separate.preprocess_source(name, self.flags, self.sources, ()))

    def _compile_objects(self) -> None:
        if not self.source_files:
            raise UsageError("-c needs a source file")
        if self.options.output and len(self.source_files) > 1:
            raise UsageError("-o names one file, and -c makes one for each source")
        for name in self.source_files:
            output = self._get_object_name(name)
            self._check_output(output)
            extra = self._get_dependency_flags(output)
            self._write_output(output, separate.compile_object(name, self.flags, self.sources, self.settings, extra))

    # The whole program.

    def _create_compilation(self, settings: Settings) -> Compilation:
        options = self.options
        dumped = _split_comma_lists(options.print_ir_after)
        inspection = InspectionOptions(
            options.remarks, options.verify_each, lambda name: options.print_ir_after_all or name in dumped
        )
        compilation = Compilation(settings, self.sources.texts, inspection)
        for name in (*settings.disabled, *(name for name in dumped if name != "frontend")):
            compilation.registry.require_pass(name)
        compilation.registry.parse_passes(settings.passes or ())
        return compilation

    def _lower_program(self, built: Build | None) -> Image | str:
        """Compiles `built` or, if that is None, the IR of the input file."""
        options = self.options
        settings = self.settings
        if built:
            compilation = self._create_compilation(built.merge_unit_settings(settings))
            module = compilation.import_build(built)
        else:
            if not self.flags.fused:
                settings = replace(settings, disabled=(*settings.disabled, "fuse-multiply-add"))
            compilation = self._create_compilation(settings)
            module = compilation.parse_ir(self.files[0], read_text(self.files[0]))
            compilation.configure(module, select_machine(options, find_machine(module)))
        if options.emit_ir and options.passes:
            compilation.run_passes(module, compilation.select_passes(module))
        result = compilation.format_ir(module) if options.emit_ir else compilation.compile_to_image(module)
        if options.time_passes:
            timings = [*compilation.timings, ("total", sum(seconds for _, seconds in compilation.timings))]
            print("\n".join(f"{1000 * seconds:9.1f} ms  {name}" for name, seconds in timings), file=sys.stderr)
        return result

    def _build_program(self, output: str) -> Image | str:
        options = self.options
        first = self.files[0]
        suffix = Path(first).suffix.lower()
        if len(self.files) > 1 and any(name.lower().endswith(_SOLE_INPUT_SUFFIXES) for name in self.files):
            raise UsageError(f"a {', '.join(_SOLE_INPUT_SUFFIXES)} file must be the only input")
        if suffix == ".s" or is_image(first):
            if options.emit_ir or options.machine or options.set or options.block:
                raise UsageError(f"{first} is compiled already, so only -S, --run and -o apply to it")
            return assemble(read_text(first), first) if suffix == ".s" else read_image(first)
        built = None
        if len(self.files) == 1 and is_executable(first):
            built = load_executable(first)
        elif suffix != ".mlir":
            dependencies = self._get_dependency_flags(output) if len(self.source_files) == 1 else []
            built = build_program(self.inputs, self.flags, self.sources, dependencies)
        return run_with_deep_stack(lambda: self._lower_program(built))

    def _link_program(self, arguments: list[str]) -> int:
        options = self.options
        is_text = options.assembly or options.emit_ir
        default = f"{Path(self.source_files[0]).stem}.pe" if self.source_files else "a.out"
        output = options.output or (_STANDARD_OUTPUT if is_text or options.run else default)
        self._check_output(output)
        result = self._build_program(output)
        if isinstance(result, Image) and options.assembly:
            result = disassemble(result)
        if isinstance(result, str):
            self._write_output(output, result)
            return 0
        data = encode_image(result, INTERPRETER if shutil.which("meshrun") else RUNNER)
        if options.output or not options.run:
            self._write_output(output, data, executable=True)
        if not options.run:
            return 0
        with create_temporary_directory() as directory:
            image = Path(directory, default)
            write_atomically(image, data)
            return _run_image(str(image), arguments)

    def _get_information_text(self) -> str | None:
        if self.options.version:
            return separate.format_version()
        if self.options.print_toolkit:
            return f"{ensure_complete_toolkit().root}\n"
        if self.options.print_pipeline:
            return "".join(f"{step}\n" for step in self._create_compilation(self.settings).select_passes())
        return None

    def _check_usage(self, arguments: list[str]) -> None:
        options = self.options
        modes = (
            options.run,
            options.assembly,
            options.emit_ir,
            options.print_pipeline,
            options.compile,
            options.lib,
            options.device_link,
        )
        if sum(modes) > 1:
            raise UsageError("give only one of --run, -S, --emit-ir, --print-pipeline, -c, -lib and -dlink")
        if self.nvcc.shared and not (options.compile or options.device_link):
            raise UsageError("device code cannot be in a shared library; make an archive with -lib or ar")
        if arguments and not options.run:
            raise UsageError("arguments after -- go with --run")
        if gpu_file := next((name for name in self.files if name.endswith(_GPU_SUFFIXES)), None):
            raise UsageError(f"{gpu_file} is code for a GPU; give meshcc its source")

    def run(self, arguments: list[str]) -> int:
        options = self.options
        self._check_usage(arguments)
        if options.verbose:
            print(separate.format_verbose_output(self.flags), end="", file=sys.stderr)
        if (text := self._get_information_text()) is not None:
            self._write_output(options.output or _STANDARD_OUTPUT, text)
        elif not self.files:
            raise UsageError("no input files")
        elif options.preprocess or "-M" in self.nvcc.dependencies or "-MM" in self.nvcc.dependencies:
            self._preprocess()
        elif options.cuda:
            self._preprocess_to_files()
        elif options.compile:
            self._compile_objects()
        elif options.lib:
            self._write_output(
                options.output or "a.a", separate.build_archive(self.files, self.flags, self.sources, self.settings)
            )
        elif options.device_link:
            if self.source_files:
                raise UsageError(f"-dlink takes objects; compile {self.source_files[0]} with -dc first")
            self._write_output(options.output or "a_dlink.o", separate.read_device_link_object())
        else:
            return self._link_program(arguments)
        return 0


def _report_internal_error(error: Exception, argv: list[str]) -> None:
    if "--traceback" in argv:
        traceback.print_exception(error)
    text = str(error)
    if not text.startswith("internal error"):
        text = f"internal error: {type(error).__name__}: {text}"
    print(f"meshcc: {text}\nTo reproduce it with a traceback: meshcc --traceback {shlex.join(argv)}", file=sys.stderr)


def main() -> None:
    gc.disable()  # a compilation is short, and nearly all that it makes stays live
    set_up_process()
    argv = sys.argv[1:]
    split = argv.index("--") if "--" in argv else len(argv)
    try:
        with clean_up_on_signals():
            status = _Command(*parse_arguments(argv[:split])).run(argv[split + 1 :])
    except OSError as error:
        print(f"meshcc: {describe_os_error(error)}", file=sys.stderr)
        status = 1
    except InputError as error:
        print(error, file=sys.stderr)
        status = 1
    except UsageError as error:
        print(f"meshcc: error: {error}", file=sys.stderr)
        status = 2
    except Exception as error:
        _report_internal_error(error, argv)
        status = INTERNAL_ERROR_STATUS
    gc.freeze()  # freeing the IR object by object would only take time
    sys.exit(status)
