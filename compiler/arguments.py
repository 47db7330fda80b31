"""The command line of `meshcc`."""

import argparse
from collections.abc import Sequence

from meshcc.compiler.nvcc import NvccFlags, read_nvcc_flags
from meshcc.sim.support.options import parse_setting, parse_shape
from meshcc.sim.target.machine import Machine, apply_settings, load_machine

_NVCC_FLAGS = """\
nvcc's flags:
  -D, -U, -I, -isystem, -include, -std, -x   as for any compiler of C++
  -dc, -rdc=true                             relocatable device code
  -M, -MM, -MD, -MMD, -MP, -MF, -MT          write dependencies for make
  -l, -L, -Xlinker                           for the host's linker; CUDA's own libraries are ignored
  -Xcompiler, -ccbin, -g                     for the host program
  --fmad=false                               do not contract a * b + c on the device
  --ftz=true, --use_fast_math                flush single-precision subnormals to zero on the device
  -arch, -gencode                            set __CUDA_ARCH__ and the compute capability (default: sm_70)
  --default-stream per-thread                stream 0 is cudaStreamPerThread
  --options-file FILE, -odir DIRECTORY
Those that only tune code for a GPU (-lineinfo, -maxrregcount, -Xptxas and so on) are accepted and ignored.
"""


def add_machine_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--machine", metavar="NAME|FILE", help="wse2 (the default), wse3, or a TOML file")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=parse_setting,
        metavar="KEY=VALUE",
        help="change one key of the machine",
    )


def select_machine(options: argparse.Namespace, recorded: Machine | None) -> Machine:
    """Returns the machine that `options` select. `recorded` is the one that the input records, if any."""
    machine = load_machine(options.machine) if options.machine else recorded
    return apply_settings(machine or load_machine(), dict(options.set))


def _add_output_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to make, in place of an image").add_argument
    add("-c", "--compile", action="store_true", help="an object for each source")
    add("-lib", "--lib", action="store_true", help="an archive of objects")
    add("-dlink", "--device-link", action="store_true", help="an empty object, since the link does that work")
    add("-E", "--preprocess", action="store_true", help="the preprocessed source, as the host sees it")
    add("-cuda", "--cuda", action="store_true", help="the same as -E, but into FILE.cpp.ii")
    add("-S", dest="assembly", action="store_true", help="assembly")
    add("--emit-ir", action="store_true", help="the frontend's IR or, with --passes, the IR after them")
    add("--run", "-run", action="store_true", help="compile, then run with meshrun")
    add(
        "--print-toolkit",
        action="store_true",
        help="print a directory that replaces CUDA's toolkit, with bin/nvcc in it",
    )
    add("--print-pipeline", action="store_true", help="list the passes that would run")
    add("--version", "-V", action="store_true", help="show the version")


def _add_inspection_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("looking inside").add_argument
    add("--remarks", action="store_true", help="say what each access became, or why it stayed remote")
    add("--print-ir-after-all", action="store_true", help="print the IR after every pass")
    add("--print-ir-after", action="append", default=[], metavar="PASS", help="print the IR after one")
    add("--time-passes", action="store_true", help="print the time that each pass took")
    add("--passes", metavar="A,B", help="run these passes in place of the usual ones")
    add("--disable-pass", action="append", default=[], metavar="PASS", help="leave one out")
    add("--load-pass", action="append", default=[], metavar="FILE.py", help="add the xDSL passes that a file defines")
    add("--verify-each", action="store_true", help="verify the IR after every pass")
    add(
        "-v", "--verbose", action="store_true", help="print the directories and libraries that build tools ask nvcc for"
    )
    add("--traceback", action="store_true", help="show Python's traceback after an internal error")


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="meshcc",
        usage="meshcc [options] FILE... [-o OUTPUT]\n       meshcc [options] --run FILE... [-- ARGS]",
        description="Compiles CUDA for a mesh of processing elements.",
        epilog=_NVCC_FLAGS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="sources, objects and archives; or one .mlir, .s or .pe file")
    default = "(default: the first source's name with .pe, or a.out; text goes to standard output)"
    add("-o", "--output-file", dest="output", metavar="OUTPUT", help=default)
    add("-O", dest="level", type=int, choices=range(4), metavar="0..3", help="optimisation (default: 2; 3 is the same)")
    block_help = "also compile every kernel for this block ahead of its launch"
    add("--block", action="append", default=[], type=parse_shape, metavar="X[,Y[,Z]]", help=block_help)
    add_machine_options(parser)
    add(
        "--check",
        action="store_true",
        help="look for races, uninitialised reads and mismatched collectives at run time",
    )
    _add_output_options(parser)
    _add_inspection_options(parser)
    return parser


def parse_arguments(arguments: Sequence[str]) -> tuple[argparse.Namespace, NvccFlags]:
    parser = _create_parser()
    flags = read_nvcc_flags(arguments, ("-o", "--output-file", "--machine", "--load-pass"))
    options, unknown = parser.parse_known_intermixed_args(flags.rest)
    if unknown and not flags.forwards_unknown:
        parser.error(
            f"unrecognized arguments: {' '.join(argument for argument in unknown if argument.startswith('-'))}"
        )
    flags.host += [argument for argument in unknown if argument.startswith("-")]
    options.files += [argument for argument in unknown if not argument.startswith("-")]
    return options, flags
