"""From a program's files to its linked host program and the units of its device code."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from meshcc.compiler.frontend.clang import SourceFlags
from meshcc.compiler.frontend.link import link_host
from meshcc.compiler.frontend.objects import compile_sources, write_object
from meshcc.compiler.frontend.sources import Sources
from meshcc.compiler.frontend.units import Unit, extract_embedded_units
from meshcc.compiler.settings import Settings, merge_settings
from meshcc.sim.support.errors import InputError
from meshcc.sim.support.files import read_bytes, read_header
from meshcc.sim.support.processes import create_temporary_directory

_LINKER_FILES = (b"\x7fELF", b"!<arch>\n", b"!<thin>\n")
_LINKER_SUFFIXES = (".o", ".obj", ".a", ".lib", ".so")
_CLIENT_MARKER = b"MESHRUN_CHANNEL"
_NVCC_SECTIONS = b"__nv_module_id\0"


@dataclass(frozen=True)
class LinkerFlag:
    text: str


@dataclass(frozen=True)
class Build:
    executable: bytes  # empty for a program that has no `main`
    own_units: tuple[Unit, ...]  # of the source files
    linked_units: tuple[Unit, ...]  # of objects

    @property
    def units(self) -> tuple[Unit, ...]:
        return self.own_units + self.linked_units

    def merge_unit_settings(self, link_settings: Settings) -> Settings:
        return merge_settings(link_settings, [unit.settings for unit in self.linked_units])


def is_linker_input(name: str) -> bool:
    return name.endswith(_LINKER_SUFFIXES) or read_header(name).startswith(_LINKER_FILES)


def load_executable(name: str) -> Build:
    """Returns the build of a program that another linker made."""
    executable = read_bytes(name)
    if _CLIENT_MARKER not in executable:
        raise InputError(f"{name}: error: this is not a .pe image, nor a program with objects from meshcc")
    return Build(executable, (), tuple(extract_embedded_units(executable)))


def build_program(
    inputs: Sequence[str | LinkerFlag], flags: SourceFlags, sources: Sources, host_extra: Sequence[str] = ()
) -> Build:
    """`inputs` has source files, objects, archives and the linker's flags, in order."""
    files = [word for word in inputs if isinstance(word, str)]
    names = [name for name in files if name in sources.texts or not is_linker_input(name)]
    with create_temporary_directory() as directory:
        compiled = compile_sources(names, flags, sources, directory, host_extra)
        units = tuple(result.unit for result in compiled if result.unit)
        if len(names) == len(files) and not any(result.has_main for result in compiled):
            return Build(b"", units, ())
        # The files of one command may use each other's device variables, with or without -rdc.
        objects = {
            result.name: str(write_object(result, flags, shares_variables=len(files) > 1)) for result in compiled
        }
        arguments = [objects.get(word, word) if isinstance(word, str) else word.text for word in inputs]
        origins = {path: name for name, path in objects.items()}
        executable = link_host(arguments, flags, Path(directory, "program"), origins, sources.texts)
    if _NVCC_SECTIONS in executable:
        raise InputError("error: an object or a library was compiled by nvcc, for a GPU; compile it with meshcc")
    return Build(executable, units, tuple(extract_embedded_units(executable)))
