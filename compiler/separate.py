"""The steps of a build that come before the link: -E, -M, -c, -lib and -dlink."""

import shlex
from collections.abc import Sequence
from pathlib import Path
lazy from importlib.metadata import version

from meshcc.compiler.frontend import toolchain
from meshcc.compiler.frontend.architectures import select_target
from meshcc.compiler.frontend.build import is_linker_input
from meshcc.compiler.frontend.clang import CUDA_RELEASE, SourceFlags, get_host_flags, run_clang
from meshcc.compiler.frontend.libraries import ensure_complete_toolkit
from meshcc.compiler.frontend.objects import compile_sources, write_standalone_object
from meshcc.compiler.frontend.sources import Sources
from meshcc.compiler.frontend.toolkit import find_toolkit
from meshcc.compiler.settings import Settings
from meshcc.sim.support.files import read_bytes
from meshcc.sim.support.processes import create_temporary_directory


def format_version() -> str:
    """Build tools recognize nvcc by the last two lines."""
    major, minor, patch = CUDA_RELEASE
    return (
        f"meshcc {version('meshcc')}\n"
        "It is not NVIDIA's. It takes the flags of nvcc: NVIDIA (R) Cuda compiler driver\n"
        f"Cuda compilation tools, release {major}.{minor}, V{major}.{minor}.{patch}\n"
    )


def format_verbose_output(flags: SourceFlags) -> str:
    """Returns the toolkit's paths and the link command, in the form in which CMake reads them from `nvcc -v`."""
    toolkit = ensure_complete_toolkit()
    libraries = f'"-L{toolkit.libraries}"'
    lines = [
        f"TOP={toolkit.root}",
        f"NVVMIR_LIBRARY_DIR={toolkit.device_library.parent}",
        f"PATH={toolkit.root / 'bin'}",
        f'INCLUDES="-I{toolkit.root / "include"}"',
        f"LIBRARIES={libraries}",
        f"meshcc -arch compute_{select_target(flags.targets).virtual}",
        f"{shlex.join(flags.toolchain.linker)} {libraries} -lcudadevrt -lcudart_static",
    ]
    return "".join(f"#$ {line}\n" for line in lines)


def preprocess_source(name: str, flags: SourceFlags, sources: Sources, extra: Sequence[str]) -> bytes:
    """Returns the preprocessed file `name` or, with -M or -MM in `extra`, its dependencies."""
    with create_temporary_directory() as directory:
        output = Path(directory, "output")
        run_clang(name, flags, [*get_host_flags(flags.get_language(name), flags), "-E", *extra], output, sources)
        return output.read_bytes() if output.exists() else b""


def compile_object(
    name: str, flags: SourceFlags, sources: Sources, settings: Settings, extra: Sequence[str] = ()
) -> bytes:
    with create_temporary_directory() as directory:
        (compiled,) = compile_sources([name], flags, sources, directory, extra)
        return write_standalone_object(compiled, flags, settings).read_bytes()


def build_archive(names: Sequence[str], flags: SourceFlags, sources: Sources, settings: Settings) -> bytes:
    with create_temporary_directory() as directory:
        members: list[Path] = []
        for number, name in enumerate(names):
            members.append(Path(directory, str(number), f"{Path(name).stem}.o"))
            members[-1].parent.mkdir()
            members[-1].write_bytes(
                read_bytes(name) if is_linker_input(name) else compile_object(name, flags, sources, settings)
            )
        result = Path(directory, "archive.a")
        toolchain.run_or_raise([*toolchain.get_zig_command("ar"), "qcsL", result, *members])
        return result.read_bytes()


def read_device_link_object() -> bytes:
    """Device code is linked with the program, so this object only holds the client library."""
    return find_toolkit().client.read_bytes()
