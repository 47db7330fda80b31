"""The programs that meshcc runs, and the system's headers.

clang comes from the ziglang package. The host's libraries and linker are those of the system's g++, since objects from
g++ need them anyway. Without a g++ they are the ones that ziglang holds.
"""

import errno
import functools
import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from meshcc.sim.support.errors import InputError

INCLUDE = Path(__file__).resolve().parents[1] / "include"
FALLBACK_INCLUDE = INCLUDE / "fallback"  # headers that give way to the program's own copies, and to the system's
LIBRARY_PREFIXES = ("cub::", "thrust::")  # how the names of those libraries' kernels start
TRIPLE = f"{platform.machine()}-linux-gnu"

_CCCL_DIRECTORY = "nvidia/cu13/include/cccl"  # within site-packages
_HEADER_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")


def is_toolkit_include(directory: str) -> bool:
    """Whether it has NVIDIA's headers, or a link to ours. Debian puts NVIDIA's among the system's, after ours."""
    has_cuda = any(os.path.exists(os.path.join(directory, name)) for name in ("crt/host_config.h", "meshcc/base.h"))
    is_old_toolkit = all(os.path.exists(os.path.join(directory, name)) for name in ("host_config.h", "cuda_runtime.h"))
    return (has_cuda or is_old_toolkit) and not os.path.exists(os.path.join(directory, "stdio.h"))


def _build_environment() -> dict[str, str]:
    environment = os.environ | {"LC_ALL": "C"}  # the tools' messages are parsed
    for name in _HEADER_VARIABLES:
        if name in environment:
            directories = environment[name].split(os.pathsep)
            environment[name] = os.pathsep.join(
                directory for directory in directories if not is_toolkit_include(directory)
            )
    return environment


def run_tool(command: Sequence[str | Path]) -> subprocess.CompletedProcess[str]:
    """Raises OSError if the tool fails on a full disk, which is no fault of its input."""
    try:
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            env=_build_environment(),
            check=False,
        )
    except OSError as error:
        raise InputError(f"error: cannot run {command[0]}: {error.strerror}") from None
    for code in (errno.ENOSPC, errno.EDQUOT):
        if result.returncode and os.strerror(code) in result.stderr:
            raise OSError(code, f"cannot write a temporary file: {os.strerror(code)}")
    return result


def run_or_raise(command: Sequence[str | Path]) -> None:
    """Runs a step whose input meshcc generated, so that a failure is an internal error."""
    result = run_tool(command)
    if result.returncode:
        raise RuntimeError(f"{' '.join(map(str, command[:2]))} failed: {result.stderr.strip()[:2000]}")


@functools.cache
def _find_zig_directory() -> Path:
    spec = importlib.util.find_spec("ziglang")
    if spec is None or spec.origin is None:
        raise InputError("error: the ziglang package, which holds clang, is not installed; install meshcc with pip")
    return Path(spec.origin).parent


@functools.cache
def _find_cccl_headers() -> tuple[str, ...]:
    """The include directories of Thrust, CUB and libcu++: meshcc's overrides, then the package's headers."""
    candidates = (os.path.abspath(os.path.join(entry, _CCCL_DIRECTORY)) for entry in sys.path)
    directory = next(filter(os.path.isdir, candidates), None)
    if directory is None:
        raise InputError(
            "error: the nvidia-cuda-cccl package, which holds Thrust, CUB and libcu++, is not installed; "
            "install meshcc with pip"
        )
    return str(INCLUDE / "cccl"), directory


def get_zig_command(tool: str) -> list[str]:
    return [str(_find_zig_directory() / "zig"), tool]


def get_clang_command() -> list[str]:
    return [*get_zig_command("clang"), f"--target={TRIPLE}", "-resource-dir", str(_find_zig_directory() / "lib")]


@dataclass(frozen=True)
class Toolchain:
    linker: tuple[str, ...]
    cxx_headers: tuple[str, ...]
    c_headers: tuple[str, ...]
    macros: tuple[str, ...] = ()
    has_openmp: bool = False
    is_bundled: bool = False

    def get_header_flags(self, cxx: bool) -> list[str]:
        directories = (*self.cxx_headers, *self.c_headers) if cxx else self.c_headers
        flags = ["-nostdinc", *self.macros, "-isystem", str(INCLUDE)]
        for directory in _find_cccl_headers():
            flags += ["-isystem", directory]
        for directory in (*directories, str(FALLBACK_INCLUDE)):
            flags += ["-idirafter", directory]
        return flags

    def is_system_header(self, path: str) -> bool:
        """Whether `path` is a header of meshcc or of the system, and so not one of the program's."""
        directories = (str(INCLUDE), *_find_cccl_headers(), *self.cxx_headers, *self.c_headers)
        return path.startswith(tuple(directory + os.sep for directory in directories))


def _probe_system_toolchain(compiler: str) -> Toolchain:
    report = run_tool([compiler, "-x", "c++", "-E", "-v", os.devnull]).stderr
    listing = re.search(r"<\.\.\.> search starts here:\n(.*)End of search list", report, re.DOTALL)
    if not listing:
        raise InputError(f"error: {compiler} cannot compile C++, so it cannot be the host compiler")
    directories = [os.path.normpath(line.strip()) for line in listing[1].splitlines()]
    cxx = [directory for directory in directories if "c++" in Path(directory).parts]
    # The compiler's private headers come last, for omp.h and its like: clang has its own stddef.h and intrinsics.
    private = [directory for directory in directories if Path(directory, "stdarg.h").exists()]
    plain = [directory for directory in directories if directory not in (*cxx, *private)]
    has_openmp = any(Path(directory, "omp.h").exists() for directory in private)
    return Toolchain(
        (compiler,), tuple(cxx), (str(_find_zig_directory() / "lib/include"), *plain, *private), (), has_openmp
    )


def _probe_bundled_toolchain() -> Toolchain:
    target = f"{TRIPLE}.{platform.libc_ver()[1]}".rstrip(".")
    linker = (*get_zig_command("c++"), "-target", target)
    report = run_tool([*linker, "-x", "c++", "-E", "-###", os.devnull]).stderr
    directories = [os.path.abspath(directory) for directory in re.findall(r'"-isystem" "([^"]+)"', report)]
    macros = [f"-D{macro}" for macro in re.findall(r'"-D" "((?:_LIBCPP|__GLIBC)[^"]+)"', report)]
    cxx = [directory for directory in directories if "libcxx" in directory]
    plain = [directory for directory in directories if directory not in cxx]
    return Toolchain(linker, tuple(cxx), tuple(plain), tuple(macros), is_bundled=True)


@functools.cache
def find_toolchain(host_compiler: str = "") -> Toolchain:
    """`host_compiler` is nvcc's -ccbin: a program, or the directory of a g++. It is ignored if it does not exist."""
    requested = os.path.join(host_compiler, "g++") if os.path.isdir(host_compiler) else host_compiler
    compiler = shutil.which(requested) or shutil.which("g++")
    return _probe_system_toolchain(compiler) if compiler else _probe_bundled_toolchain()
