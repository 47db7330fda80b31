"""Reads records from TOML files, and reports an error at its line."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from meshcc.sim.support.errors import InputError, format_diagnostic, quote_source
from meshcc.sim.support.files import read_text
from meshcc.sim.target.records import RecordError


def list_record_names(directory: Path) -> list[str]:
    return sorted(path.stem for path in directory.glob("*.toml"))


def find_file(name_or_path: str | Path, directory: Path, noun: str) -> Path:
    """Returns the built-in file in `directory` with this name, or else the path itself. `noun` is for the error."""
    names = list_record_names(directory)
    if name_or_path in names:
        return directory / f"{name_or_path}.toml"
    path = Path(name_or_path)
    if not path.suffix and not path.exists():
        raise InputError(f"error: no {noun} or file is called '{name_or_path}'; the {noun}s are {', '.join(names)}")
    return path


def read_record[Record](path: Path, convert: Callable[[dict[str, Any]], Record]) -> Record:
    text = read_text(path, 1 << 20)
    if not text.strip():
        raise InputError(f"{path}:1:1: error: the file is empty")
    try:
        return convert(_parse_toml(path, text))
    except RecordError as error:
        key = re.search(r"'(.*?)'", str(error))
        line = _find_key_line(key[1], text) if key else 1
        raise InputError(f"{path}:{line}:1: error: {error}{quote_source(text, line)}") from None


def _parse_toml(path: Path, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        message = str(error)
    line = text.count("\n") + 1
    column = 1
    if location := re.search(r" \(at line (?P<line>\d+), column (?P<column>\d+)\)", message):
        line = int(location["line"])
        column = int(location["column"])
        message = message.replace(location.group(), "")
    raise InputError(format_diagnostic(str(path), line, column, f"error: {message}", text))


def _find_key_line(key: str, text: str) -> int:
    match = re.search(rf"^[ \t\[\"']*{re.escape(key)}", text, re.MULTILINE)
    if match is None:
        return 1
    return text.count("\n", 0, match.start()) + 1
