"""The device's side of one CUDA file, and how an object carries it to the link.

It is stored in a section of its own, which linkers copy and programs do not load. So the system's linker chooses the
members of archives, and the units of a program are whichever end up in its executable.
"""

import json
import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from meshcc.compiler.frontend.float_mode import FloatMode
from meshcc.compiler.frontend.launches import Launch
from meshcc.compiler.settings import Settings
from meshcc.sim.support.cache import compute_toolchain_digest
from meshcc.sim.support.errors import InputError
from meshcc.sim.target.image import Source
from meshcc.sim.target.records import Record, deserialize, serialize

_MAGIC = b"\x89meshcc unit\n"
_HEADER = struct.Struct("<32sQ")  # the digest of the meshcc that wrote it, and the length
_SYMBOL = re.compile(r"^(?:(define|declare) ([^@\n]*))?@([\w$.]+)(?: = ([\w ]*))?", re.MULTILINE)
_PRIVATE = re.compile(r"\b(private|internal|available_externally|appending)\b")


class Unit(Record, frozen=True):
    name: str
    key: str  # what its host code calls it
    ir: str  # LLVM's
    sources: tuple[Source, ...] = ()  # the program's own files that have device code
    stubs: tuple[tuple[str, str], ...] = ()
    launches: tuple[Launch, ...] = ()
    relocatable: bool = False
    fused: bool = True
    float_mode: FloatMode = FloatMode()
    settings: Settings = Settings()


def find_device_symbols(ir: str) -> tuple[set[str], set[str]]:
    """Returns the symbols that the device code `ir` defines for other units, and those that it needs from them."""
    defined: set[str] = set()
    needed: set[str] = set()
    for keyword, function_words, name, variable_words in _SYMBOL.findall(ir):
        if keyword == "declare" or variable_words.startswith("external "):
            needed.add(name)
        elif not _PRIVATE.search(function_words + variable_words):
            defined.add(name)
    return defined, needed


def generate_symbol_directives(ir: str) -> Iterator[str]:
    """Shows the host's linker the device's symbols, so that it takes a member of an archive that only device code
    needs. One that stays undefined is no error there, as nothing refers to it."""
    defined, needed = find_device_symbols(ir)
    for name in sorted(defined):
        yield f'.weak "__mesh_device.{name}"'
        yield f'.set "__mesh_device.{name}", 0'
    for name in sorted(needed):
        yield f'.globl "__mesh_device.{name}"'


def generate_embedding_directives(unit: Unit, scratch: Path) -> Iterator[str]:
    payload = zlib.compress(json.dumps(serialize(unit)).encode())
    scratch.write_bytes(_MAGIC + _HEADER.pack(compute_toolchain_digest(), len(payload)) + payload)
    yield '.pushsection .meshcc,"",%progbits'
    yield f".incbin {json.dumps(str(scratch), ensure_ascii=False)}"
    yield ".popsection"


def extract_embedded_units(executable: bytes) -> list[Unit]:
    units: list[Unit] = []
    position = executable.find(_MAGIC)
    while position >= 0:
        start = position + len(_MAGIC) + _HEADER.size
        digest, length = _HEADER.unpack_from(executable, start - _HEADER.size)
        serialized = json.loads(zlib.decompress(executable[start : start + length]))
        if digest != compute_toolchain_digest():
            raise InputError(
                f"{serialized['name']}: error: its object came from another version of meshcc; compile it again"
            )
        units.append(deserialize(Unit, serialized))
        position = executable.find(_MAGIC, start + length)
    return units
