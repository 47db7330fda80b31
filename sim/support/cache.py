"""The cache on disk. A damaged entry is rebuilt, and a read-only cache costs only time. A full disk is an error."""

import contextlib
import errno
import functools
import hashlib
import importlib.util
import os
import shutil
import sqlite3
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any

import diskcache  # pyright: ignore[reportMissingTypeStubs]
import platformdirs
lazy from filelock import FileLock

from meshcc.sim.support.errors import InputError
from meshcc.sim.support.processes import create_temporary_directory

_MAX_CACHE_BYTES = 4 << 30
_CHECKSUM_BYTES = 32
_PACKAGE = Path(__file__).resolve().parents[2]
_COMPILER_DIRECTORIES = ("compiler", "dialects", "sim")  # all that the compiler may import
_COMPILER_LIBRARIES = ("lark", "msgspec", "networkx", "numpy", "xdsl", "ziglang")


def get_cache_directory() -> Path:
    return Path(os.environ.get("MESHCC_CACHE") or platformdirs.user_cache_dir("meshcc")).absolute()


@functools.cache
def compute_source_digest(*directories: str) -> bytes:
    """Hashes the names and contents of all files in these directories of the package."""
    digest = hashlib.sha256()
    for top in directories:
        for directory, subdirectories, names in (_PACKAGE / top).walk():
            subdirectories[:] = sorted(set(subdirectories) - {"__pycache__"})
            for name in sorted(names):
                digest.update(os.fsencode(name) + (directory / name).read_bytes())
    return digest.digest()


def compute_toolchain_digest() -> bytes:
    """Hashes the compiler's own files. It is the same for every installation of one version."""
    return hashlib.sha256(b"".join(map(compute_source_digest, _COMPILER_DIRECTORIES))).digest()


@functools.cache
def compute_compiler_digest() -> bytes:
    """Identifies the compiler and its installed libraries, without importing them."""
    specs = (importlib.util.find_spec(name) for name in _COMPILER_LIBRARIES)
    modification_times = [os.stat(spec.origin).st_mtime_ns for spec in specs if spec and spec.origin]
    return compute_toolchain_digest() + repr(modification_times).encode()


@contextlib.contextmanager
def _report_full_disk() -> Generator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        if is_full or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            remedy = "free some space, or set MESHCC_CACHE to another directory"
            raise InputError(f"{get_cache_directory()}: error: the cache's disk is full; {remedy}") from None
        raise


@functools.cache
def _connect(directory: Path) -> Any:
    directory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # SQLite's write-ahead log does not work on network file systems. Entries have checksums, so none needs an fsync.
    return diskcache.Cache(directory, size_limit=_MAX_CACHE_BYTES, sqlite_journal_mode="delete", sqlite_synchronous=0)


@contextlib.contextmanager
def _tolerate_unusable_database(directory: Path) -> Generator[None]:
    """Suppresses errors of the database in `directory`, except a full disk, and deletes a corrupt database."""
    try:
        with _report_full_disk():
            yield
    except OSError, sqlite3.OperationalError, diskcache.Timeout:
        pass
    except sqlite3.DatabaseError:
        _connect.cache_clear()
        shutil.rmtree(directory, ignore_errors=True)


def get_or_compute(key: bytes, compute: Callable[[], bytes]) -> bytes:
    """Returns the cached result of `compute`. `key` covers all that it depends on. An exception is not cached."""
    directory = get_cache_directory() / "entries"
    digest = hashlib.sha256(key).digest()
    with _tolerate_unusable_database(directory):
        entry: bytes = _connect(directory).get(digest, b"")
        value = entry[_CHECKSUM_BYTES:]
        if entry[:_CHECKSUM_BYTES] == hashlib.sha256(digest + value).digest():
            return value
    value = compute()
    with _tolerate_unusable_database(directory):
        _connect(directory).set(digest, hashlib.sha256(digest + value).digest() + value)
    return value


def ensure_built(checksum_path: Path, outputs: Sequence[Path], build: Callable[[Path], None]) -> None:
    """Calls `build` unless all of `outputs` match the checksum in `checksum_path`.

    `build` gets a temporary directory on the same file system. One process builds at a time.
    """

    def compute_checksum() -> bytes:
        return hashlib.sha256(b"".join(path.read_bytes() for path in outputs)).digest()

    def is_intact() -> bool:
        with contextlib.suppress(FileNotFoundError):
            return checksum_path.read_bytes() == compute_checksum()
        return False

    if is_intact():
        return
    with _report_full_disk():
        checksum_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(checksum_path.with_suffix(".lock")):
            if not is_intact():
                with create_temporary_directory(checksum_path.parent) as scratch:
                    build(scratch)
                checksum_path.write_bytes(compute_checksum())
