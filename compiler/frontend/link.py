"""Links the host program."""

import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from meshcc.compiler.frontend import toolchain
from meshcc.compiler.frontend.clang import SourceFlags
from meshcc.compiler.frontend.libraries import find_missing_archives
from meshcc.compiler.frontend.messages import format_linker_errors
from meshcc.compiler.frontend.toolkit import find_toolkit
from meshcc.sim.support.errors import InputError

# NVIDIA's libraries are for a GPU, even where they are installed. meshcc has its own, or rejects a call by name.
_CUDA_LIBRARY = re.compile(
    r"(-l|.*\blib)(cuda|cudart|cudadevrt|culibos|nvToolsExt|nvrtc|nvidia-ml|nvJitLink|npp\w*"
    r"|cu(blas|blasLt|fft|fftw|rand|sparse|solver|dnn|pti))(_static)?(\.a|\.so[\d.]*)?"
)
_MISSING_LIBRARY = re.compile(r"cannot find -l([^\s:]+)|unable to find \w+ system library '([^']+)'")
_LINKER_FLAG_PREFIXES = ("-Wl,", "-l", "-L", "-static", "-fsanitize", "-pg", "--coverage", "-rdynamic", "-fuse-ld")


def _warn_about_slow_link() -> None:
    marker = find_toolkit().root / "linked"
    if not marker.exists():
        message = "there is no g++, so the first link builds a C++ library, which takes a minute or more"
        print(f"meshcc: note: {message}", file=sys.stderr, flush=True)
        marker.touch()


def link_host(
    inputs: Sequence[str], flags: SourceFlags, output: Path, names: Mapping[str, str], texts: Mapping[str, str]
) -> bytes:
    """`inputs` has objects, archives and the linker's flags, in order. `names` and `texts` are for messages."""
    tools = flags.toolchain
    toolkit = find_toolkit()
    # As under nvcc, libraries may come in any order.
    kept = [argument for argument in inputs if not _CUDA_LIBRARY.fullmatch(argument)]
    arguments = ["-Wl,--start-group", *kept, "-Wl,--end-group"]
    arguments += [flag for flag in flags.host if flag.startswith(_LINKER_FLAG_PREFIXES)]
    arguments += [str(toolkit.client), str(toolkit.client_parts), "-pthread", "-lm", "-ldl", "-lrt"]
    if tools.is_bundled:
        _warn_about_slow_link()
    else:
        arguments += ["-Wl,--as-needed", "-lstdc++"]
    if tools.has_openmp:
        arguments += [str(toolkit.openmp), "-lgomp"] if flags.openmp else ["-lgomp"]
    if not flags.debug:
        arguments.append("-Wl,-S")
    while (result := toolchain.run_tool([*tools.linker, *arguments, "-o", output])).returncode:
        # A library is built and searched only once the program turns out to call it.
        if missing_archives := [
            str(path) for path in find_missing_archives(result.stderr) if str(path) not in arguments
        ]:
            arguments[1:1] = missing_archives
            continue
        absent = {f"-l{first or second}" for first, second in _MISSING_LIBRARY.findall(result.stderr)} & set(arguments)
        if not absent:
            raise InputError(format_linker_errors(result.stderr, names, texts))
        print(f"meshcc: warning: cannot find {', '.join(sorted(absent))}; linking without", file=sys.stderr)
        arguments = [argument for argument in arguments if argument not in absent]
    return output.read_bytes()
