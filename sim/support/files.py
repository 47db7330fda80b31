"""Reads text in any common encoding, and writes outputs atomically."""

import os
from pathlib import Path

lazy import charset_normalizer  # most runs read no text, and it is slow to load

from meshcc.sim.support.errors import InputError

MAX_TEXT_BYTES = 64 << 20

_ENCODINGS = ["utf_8", "cp1252", "latin_1", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def read_bytes(path: str | Path, limit: int | None = None) -> bytes:
    try:
        with open(path, "rb") as stream:
            data = stream.read(-1 if limit is None else limit + 1)
    except OSError as error:
        raise InputError(f"{path}: error: cannot read it: {error.strerror}") from None
    if limit is not None and len(data) > limit:
        raise InputError(f"{path}: error: the file is larger than the limit of {limit >> 20} MiB")
    return data


def read_header(path: str | Path) -> bytes:
    """Returns the first 512 bytes of `path`, or none if it is not a readable regular file."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return b""
    with open(path, "rb") as stream:
        return stream.read(512)


def is_executable(path: str | Path) -> bool:
    """Whether `path` is a native executable, and not an object file or a shared library."""
    start = read_header(path)
    elf_type = start[16:17]
    is_linked = start.startswith(b"\x7fELF") and elf_type in (b"\2", b"\3")
    return is_linked and ".so" not in Path(path).suffixes


def normalize_text(text: str) -> str:
    """Returns `text` with Unix line ends, and without a byte order mark or a final Ctrl-Z."""
    return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").rstrip("\x1a")


def decode_text(data: bytes) -> str:
    """Decodes `data` as UTF-8, UTF-16, UTF-32 or Windows-1252, and normalizes it."""
    return normalize_text(str(charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()))


def read_text(path: str | Path, limit: int = MAX_TEXT_BYTES) -> str:
    text = decode_text(read_bytes(path, limit))
    if "\0" in text:
        raise InputError(f"{path}: error: this is not a text file")
    return text


def read_text_or_empty(path: str) -> str:
    """Returns the text of `path`, or "" if it cannot be read."""
    try:
        return read_text(path)
    except InputError:
        return ""


def is_same_file(first: str | Path, second: str | Path) -> bool:
    try:
        return os.path.samefile(first, second)
    except OSError:
        return False


def write_atomically(path: str | Path, data: bytes, executable: bool = False) -> None:
    """Replaces a file in one step, so that a failure leaves the old contents."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device cannot be replaced
            Path(path).write_bytes(data)
            return
        target = Path(os.path.realpath(path))
        temporary_path = target.with_name(f".{os.urandom(8).hex()}.tmp")
        try:
            temporary_path.touch(0o777 if executable else 0o666)
            temporary_path.write_bytes(data)
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: error: cannot write it: {error.strerror}") from None


def write_to_stdout(data: bytes) -> None:
    try:
        with open(1, "wb", closefd=False) as stream:
            stream.write(data)
    except OSError as error:
        raise InputError(f"error: cannot write to standard output: {error.strerror}") from None


def check_writable(path: str | Path) -> None:
    """Raises InputError if `path` cannot be written, so that a long run fails before it starts."""
    directory = Path(os.path.realpath(path)).parent
    if os.path.isdir(path):
        raise InputError(f"{path}: error: cannot write it: it is a directory")
    if os.access(path if os.path.exists(path) else directory, os.W_OK):
        return
    reason = "permission denied" if directory.is_dir() else "no such directory"
    raise InputError(f"{path}: error: cannot write it: {reason}")
