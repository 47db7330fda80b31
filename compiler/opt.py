"""`mesh-opt`: xdsl-opt with our dialects and passes."""

import argparse
import contextlib
import os
import sys
from typing import cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.exceptions import DiagnosticException, ParseError
from xdsl.utils.lexer import Span
from xdsl.xdsl_opt_main import xDSLOptMain

from meshcc.compiler.arguments import add_machine_options, select_machine
from meshcc.compiler.driver import run_with_deep_stack
from meshcc.compiler.pipeline import find_builtin_passes, load_passes
from meshcc.compiler.verify import verify_flow
from meshcc.dialects import mesh, pe
from meshcc.sim.support.errors import InputError, quote_source
from meshcc.sim.support.files import is_same_file, read_text
from meshcc.sim.support.options import set_up_process
from meshcc.sim.target.image import Source


class MeshOpt(xDSLOptMain):
    def register_all_dialects(self) -> None:
        super().register_all_dialects()
        self.ctx.register_dialect("mesh", lambda: mesh.Mesh)
        self.ctx.register_dialect("pe", pe.create_dialect)

    def register_all_passes(self) -> None:
        super().register_all_passes()
        self.available_passes |= find_builtin_passes()

    def register_all_arguments(self, arg_parser: argparse.ArgumentParser) -> None:
        super().register_all_arguments(arg_parser)
        add_machine_options(arg_parser)
        arg_parser.add_argument("--remarks", action="store_true", help="print the passes' remarks")
        arg_parser.add_argument(
            "--load-pass", action="append", default=[], metavar="FILE.py", help="add a file's passes"
        )

    def setup_pipeline(self) -> None:
        for path in self.args.load_pass:
            self.available_passes |= load_passes(Source(path, read_text(path)))
        super().setup_pipeline()

    def apply_passes(self, prog: ModuleOp) -> None:
        if self.args.machine or self.args.set:
            mesh.set_machine(prog, select_machine(self.args, mesh.find_machine(prog)))
        if self.args.remarks:
            mesh.set_option(prog, mesh.REMARKS)
        should_verify = not self.args.disable_verify
        if should_verify:
            prog.verify()
            verify_flow(prog)
        super().apply_passes(prog)
        if should_verify and self.pipeline.passes:
            verify_flow(prog)


def _exit_with_error(message: object, status: int) -> None:
    print(str(message).strip(), file=sys.stderr, flush=True)
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    os._exit(status)  # Python would try an output that has failed once more, and complain of it


def main() -> None:
    set_up_process()
    try:
        tool = MeshOpt("Runs passes of meshcc and of xDSL on IR.")
        if tool.args.input_file and tool.args.output_file and is_same_file(tool.args.input_file, tool.args.output_file):
            _exit_with_error("mesh-opt: error: the output would overwrite the input", 2)
        run_with_deep_stack(tool.run)
        sys.stdout.flush()
    except ParseError as error:
        span = cast("Span[str]", error.span)
        position = span.get_location()
        quoted = quote_source(span.input.content, position.line, position.col + 1)
        _exit_with_error(f"{position.file}:{position.line}:{position.col + 1}: error: {error.msg}{quoted}", 1)
    except (InputError, DiagnosticException) as error:
        message = str(error) if "error: " in str(error) else f"error: {error}"
        _exit_with_error("\n".join([message, *getattr(error, "__notes__", ())]), 1)
    except OSError as error:
        _exit_with_error(f"{error.filename or 'mesh-opt'}: error: {error.strerror}", 1)
    except ValueError as error:
        _exit_with_error(f"mesh-opt: error: {error}", 2)
