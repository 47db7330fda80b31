"""Converts between an `Image` and the sections of a `.pe` file."""

import struct
import zlib
from copy import replace
from pathlib import Path
from typing import Any

from meshcc.sim.support.errors import InputError
from meshcc.sim.support.files import read_bytes, read_header
from meshcc.sim.target.image import IR_VERSION, Image
from meshcc.sim.target.records import RecordError, deserialize, require, serialize
from meshcc.sim.target.sections import (
    EXECUTABLE,
    MAGIC,
    MAX_SECTION_BYTES,
    VERSION,
    Sections,
    decode_section,
    encode_section,
    pack_sections,
    unpack_sections,
)
from meshcc.sim.target.validation import check_image
lazy from meshcc.sim.target.migrations import migrate_ir, migrate_sections

INTERPRETER = "/usr/bin/env meshrun"

# A reader must know every section whose tag starts with a capital, and skips the others that it does not know.
_IMAGE_SECTIONS = {
    b"MACH": "machine",
    b"KERN": "kernels",
    b"DATA": "data",
    b"CHEK": "checked",
    b"BIND": "bindings",
    b"srcs": "sources",
    b"late": "recipes",
    b"plug": "plugins",
}
# These hold one entry for each variant, in order.
_VARIANT_SECTIONS = {b"CODE": "code", b"ROUT": "channels", b"hint": "accesses", b"line": "lines"}


def _list_variants(data: dict[str, Any]) -> list[dict[str, Any]]:
    return [variant for kernel in data.get("kernels", []) for variant in kernel.get("variants", [])]


def encode_image(image: Image, interpreter: str = INTERPRETER) -> bytes:
    """`interpreter` is the command that runs the file, for its `#!` line."""
    data = serialize(replace(image, executable=b""))
    variants = _list_variants(data)
    per_variant = {tag: [variant.pop(key, None) for variant in variants] for tag, key in _VARIANT_SECTIONS.items()}
    values = {tag: data[key] for tag, key in _IMAGE_SECTIONS.items() if key in data} | per_variant
    sections = {tag: encode_section(value) for tag, value in values.items()}
    if image.executable:
        sections[EXECUTABLE] = image.executable
    return pack_sections(sections, interpreter)


def _decode_sections(sections: Sections) -> Image:
    for tag in sections.keys() - {EXECUTABLE, *_IMAGE_SECTIONS, *_VARIANT_SECTIONS}:
        require(tag[:1].islower(), f"the image needs section {tag!r}, which a newer meshcc wrote; upgrade it")
    data = {key: decode_section(sections[tag]) for tag, key in _IMAGE_SECTIONS.items() if tag in sections}
    for tag, key in _VARIANT_SECTIONS.items():
        if tag not in sections:
            continue
        for variant, value in zip(_list_variants(data), decode_section(sections[tag]), strict=True):
            if value is not None:
                variant[key] = value
    image = deserialize(Image, data)
    kernel_irs = tuple(
        kernel_ir if kernel_ir.ir_version == IR_VERSION else migrate_ir(kernel_ir) for kernel_ir in image.kernel_irs
    )
    return replace(image, executable=sections.get(EXECUTABLE, b""), kernel_irs=kernel_irs)


def decode_image(data: bytes, name: str = "image") -> Image:
    """`name` is the file's name in error messages."""
    try:
        version, sections = unpack_sections(data)
        image = _decode_sections(sections if version == VERSION else migrate_sections(version, sections))
        check_image(image)
    except RecordError as error:
        raise InputError(f"{name}: error: {error}") from None
    except ValueError, TypeError, AttributeError, LookupError, RecursionError, struct.error, zlib.error:
        raise InputError(f"{name}: error: the image is damaged: a section cannot be read") from None
    return image


def is_image(path: str | Path) -> bool:
    """Whether `path` is an image, by its suffix or else by its contents."""
    return Path(path).suffix.lower() == ".pe" or MAGIC in read_header(path)


def read_image(path: str | Path) -> Image:
    return decode_image(read_bytes(path, MAX_SECTION_BYTES), str(path))
