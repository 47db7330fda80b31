"""A directory shaped like a CUDA toolkit, with compiler/library compiled into it. It is made once, in the cache."""

import atexit
import contextlib
import functools
import hashlib
import os
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from meshcc.compiler.frontend import toolchain
from meshcc.compiler.frontend.clang import SourceFlags, get_device_flags, run_clang
from meshcc.compiler.frontend.sources import Sources
from meshcc.compiler.frontend.toolchain import INCLUDE, Toolchain, find_toolchain
from meshcc.sim.support.cache import compute_toolchain_digest, ensure_built, get_cache_directory, get_or_compute
from meshcc.sim.support.processes import create_temporary_directory

LIBRARY = INCLUDE.parent / "library"

_REMOTE_CALL = re.compile(r"^__MESH_REMOTE (\w+)\(([^;]*)\);", re.MULTILINE)
_ANY_CALL = re.compile(r"^__MESH_(?:REMOTE|LOCAL \w+) (\w+)\(", re.MULTILINE)
_STRUCTS = ("cudaExtent", "cudaPitchedPtr", "cudaMemLocation")
# Parts of the runtime API that only some programs link. Each has library/NAME.c, and meshcc/NAME_api.h.
CLIENT_PARTS = ("texture", "graph")
_RUNTIME_LIBRARIES = ("cudart", "cudart_static")
_EMPTY_LIBRARIES = ("cuda", "cudadevrt", "culibos", "nvToolsExt")


@dataclass(frozen=True)
class Toolkit:
    root: Path

    @property
    def libraries(self) -> Path:
        return self.root / "lib64"

    @property
    def client(self) -> Path:
        return self.libraries / "client.o"

    def get_client_part(self, part: str) -> Path:
        return self.libraries / f"{part}.o"

    @property
    def client_parts(self) -> Path:
        """The archive of all client parts."""
        return self.libraries / "libmeshcc_parts.a"

    @property
    def openmp(self) -> Path:
        return self.libraries / "openmp.o"

    @property
    def device_library(self) -> Path:
        return self.root / "nvvm" / "libdevice" / "device.ll"

    @property
    def nvcc(self) -> Path:
        return self.root / "bin" / "nvcc"

    @property
    def core_files(self) -> list[Path]:
        """All files but those of cuBLAS and the other libraries, which are built on demand."""
        archives = [self.libraries / f"lib{name}.a" for name in (*_RUNTIME_LIBRARIES, *_EMPTY_LIBRARIES)]
        objects = [self.client, *map(self.get_client_part, CLIENT_PARTS)]
        if find_toolchain().has_openmp:
            objects.append(self.openmp)
        return [self.nvcc, self.device_library, self.client_parts, *objects, *archives]


def _read_api_header(part: str | None) -> str:
    return (INCLUDE / (f"meshcc/{part}_api.h" if part else "cuda_runtime_api.h")).read_text()


def find_called_client_parts(host_ir: str) -> list[str]:
    declared = set(re.findall(r"^declare [^@]*@(\w+)", host_ir, re.MULTILINE))
    return [part for part in CLIENT_PARTS if declared & set(_ANY_CALL.findall(_read_api_header(part)))]


def iterate_remote_calls(part: str | None = None) -> Iterator[tuple[str, list[str]]]:
    """Yields each call that the client library only forwards, with the declarations of its parameters."""
    for name, listed in _REMOTE_CALL.findall(_read_api_header(part)):
        plain = re.sub(r" __MESH_DEFAULT\(\w+\)", "", " ".join(listed.split()))
        plain = plain.replace("__MESH_STREAM", "cudaStream_t __stream")
        yield name, [] if plain == "void" else plain.split(", ")


def _format_as_word(parameter: str) -> str:
    """Returns the C expression that passes `parameter` in 64 bits. A struct is passed by its address."""
    kind, name = re.split(r"(?=__\w+$)", parameter, maxsplit=1)
    return f"(int64_t)&{name}" if kind.strip() in _STRUCTS else f"(int64_t){name}"


def _generate_remote_definition(name: str, parameters: list[str]) -> str:
    if not parameters:
        return f'cudaError_t {name}(void) {{ return CALL_WITHOUT_ARGUMENTS("{name}"); }}\n'
    words = ", ".join(map(_format_as_word, parameters))
    return f'cudaError_t {name}({", ".join(parameters)}) {{ return CALL("{name}", {words}); }}\n'


def _build_toolkit(toolkit: Toolkit, tools: Toolchain, scratch: Path) -> None:
    for directory in (toolkit.root / "bin", toolkit.libraries, toolkit.device_library.parent):
        directory.mkdir(parents=True, exist_ok=True)
    for path in (*toolkit.core_files, toolkit.root / "include", toolkit.root / "lib"):
        path.unlink(missing_ok=True)
    (toolkit.root / "include").symlink_to(INCLUDE)
    (toolkit.root / "lib").symlink_to("lib64")
    toolkit.nvcc.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m meshcc.compiler "$@"\n')
    toolkit.nvcc.chmod(0o755)

    for part in (None, *CLIENT_PARTS):
        definitions = "".join(_generate_remote_definition(*call) for call in iterate_remote_calls(part))
        (scratch / f"{part or 'remote'}_calls.inc").write_text(definitions)
    compile_c = [
        *toolchain.get_clang_command(),
        *tools.get_header_flags(cxx=False),
        "-I",
        scratch,
        "-O1",
        "-fPIC",
        "-w",
        "-c",
    ]
    toolchain.run_or_raise([*compile_c, LIBRARY / "client.c", "-o", toolkit.client])
    parts = [toolkit.get_client_part(part) for part in CLIENT_PARTS]
    for part in parts:
        toolchain.run_or_raise([*compile_c, LIBRARY / f"{part.stem}.c", "-o", part])
    toolchain.run_or_raise([*toolchain.get_zig_command("ar"), "rcs", toolkit.client_parts, *parts])
    if tools.has_openmp:
        toolchain.run_or_raise([*compile_c, "-ffunction-sections", LIBRARY / "openmp.c", "-o", toolkit.openmp])
    for name in (*_RUNTIME_LIBRARIES, *_EMPTY_LIBRARIES):
        members = [toolkit.client, *parts] if name in _RUNTIME_LIBRARIES else []
        toolchain.run_or_raise([*toolchain.get_zig_command("ar"), "rcs", toolkit.libraries / f"lib{name}.a", *members])

    flags = SourceFlags(relocatable=True)
    run_clang(str(LIBRARY / "device.cu"), flags, get_device_flags(flags), scratch / "device.ll", Sources())
    (scratch / "device.ll").rename(toolkit.device_library)


@functools.cache
def _ensure_toolkit(cache_directory: Path) -> Toolkit:
    tools = find_toolchain()
    identity = hashlib.sha256(compute_toolchain_digest() + os.fsencode(f"{sys.executable} {INCLUDE} {tools}"))
    toolkit = Toolkit(cache_directory / f"toolkit-{identity.hexdigest()[:12]}")
    ensure_built(
        toolkit.root / "core.sha256", toolkit.core_files, lambda scratch: _build_toolkit(toolkit, tools, scratch)
    )
    return toolkit


@functools.cache
def _create_private_cache() -> Path:
    """Returns a temporary directory that lasts until the process ends."""
    cleanup = contextlib.ExitStack()
    atexit.register(cleanup.close)
    return cleanup.enter_context(create_temporary_directory())


def find_toolkit() -> Toolkit:
    """If the cache is read-only and lacks the toolkit, this process builds one of its own."""
    try:
        return _ensure_toolkit(get_cache_directory())
    except OSError:
        return _ensure_toolkit(_create_private_cache())


def load_ptx_library() -> str:
    """Returns the LLVM IR of PTX's instructions. It is compiled when a program first needs it."""

    def compile_library() -> bytes:
        with create_temporary_directory() as directory:
            output = directory / "ptx.ll"
            flags = SourceFlags(relocatable=True)
            run_clang(str(LIBRARY / "ptx.cu"), flags, [*get_device_flags(flags), "-g0"], output, Sources())
            return output.read_bytes()

    return get_or_compute(b"ptx library" + compute_toolchain_digest(), compile_library).decode()
