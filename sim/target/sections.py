"""The bytes of a `.pe` file: a checksummed list of tagged sections. docs/isa.md describes the format."""

import json
import os
import struct
import zlib
from typing import Any, NamedTuple

from meshcc.sim.target.records import require

MAGIC = b"\x89MESHPE\n"
VERSION = 3
MAX_SECTION_BYTES = 1 << 30
# This section is stored raw, since build tools identify a compiler by the strings in what it links.
EXECUTABLE = b"EXEC"

_HEADER = struct.Struct("<8sIIQ")  # magic, version, CRC-32 of the sections, their length
_SECTION = struct.Struct("<4sI")  # tag, length

type Sections = dict[bytes, bytes]  # payloads by tag


class Container(NamedTuple):
    version: int
    sections: Sections


def encode_section(value: Any) -> bytes:
    return zlib.compress(json.dumps(value, separators=(",", ":")).encode())


def decode_section(payload: bytes) -> Any:
    return json.loads(zlib.decompressobj().decompress(payload, MAX_SECTION_BYTES))


def pack_sections(sections: Sections, interpreter: str) -> bytes:
    """`interpreter` is the command on the file's `#!` line."""
    body = b"".join(_SECTION.pack(tag, len(payload)) + payload for tag, payload in sections.items())
    first_line = os.fsencode(f"#!{interpreter}\n")
    return first_line + _HEADER.pack(MAGIC, VERSION, zlib.crc32(body), len(body)) + body


def unpack_sections(data: bytes) -> Container:
    """Raises RecordError unless the header of `data` is valid and its checksum matches."""
    if data.startswith(b"#!"):
        _, _, data = data.partition(b"\n")
    start = data[: len(MAGIC)]
    require(start and MAGIC.startswith(start), "this is not a .pe image")
    require(len(data) >= _HEADER.size, "the image is truncated")
    _, version, checksum, length = _HEADER.unpack_from(data)
    require(version <= VERSION, f"the image has format {version}, newer than the {VERSION} of this meshcc; upgrade it")
    body = data[_HEADER.size :]
    require(len(body) >= length, f"the image is truncated: {len(data)} of {_HEADER.size + length} bytes")
    require(version and len(body) == length and zlib.crc32(body) == checksum, "the image is damaged: bad checksum")

    sections: Sections = {}
    position = 0
    while position < len(body):
        tag, size = _SECTION.unpack_from(body, position)
        payload_start = position + _SECTION.size
        position = payload_start + size
        sections[tag] = body[payload_start:position]
    return Container(version, sections)
