"""The errors that every tool reports."""

import difflib
import re
from collections.abc import Iterable


class InputError(Exception):
    """A source, image or machine file that cannot be used. The message is complete and meant for the user."""


class UsageError(Exception):
    """An invalid command line."""


def describe_os_error(error: OSError) -> str:
    """Returns the diagnostic for a failure of the host, such as a full disk."""
    prefix = f"{error.filename}: " if error.filename else ""
    return f"{prefix}error: {error.strerror or error}"


def suggest_name(word: str, known: Iterable[str]) -> str:
    """Returns a "did you mean" clause with the entry of `known` that is closest to `word`, or "" if none is close."""
    matches = difflib.get_close_matches(word, list(known), n=1, cutoff=0.4)
    if not matches:
        return ""
    (match,) = matches
    return f"; did you mean '{match}'?"


def find_column(word: str, text: str, line: int) -> int:
    """Returns the byte column of the first `word` in line `line` of `text`, or 1 if it does not occur there."""
    source = "".join(text.split("\n")[line - 1 : line])
    match = re.search(rf"(?<!\w){re.escape(word)}(?!\w)", source)
    if match is None:
        return 1
    return 1 + len(source[: match.start()].encode(errors="replace"))


def format_diagnostic(name: str, line: int, column: int, message: str, text: str) -> str:
    """Returns `message` prefixed with its location in the file `name`, whose contents are `text`."""
    return f"{name}:{line}:{column}: {message}{quote_source(text, line, column)}"


def quote_source(text: str, line: int, column: int = 0) -> str:
    """Returns line `line` of `text` as it appears under a diagnostic, with a caret at `column` unless that is 0."""
    lines = text.split("\n")
    if not 1 <= line <= len(lines):
        return ""
    source = lines[line - 1].rstrip()
    before = source.encode()[: max(column - 1, 0)].decode(errors="ignore")
    if len(source) > 240:
        skip = max(len(before) - 80, 0)
        source = source[skip : skip + 160]
        before = before[skip:]
    quoted = f"\n{line:5} | {source}"
    if column:
        indent = re.sub(r"[^\t]", " ", before)  # tabs stay, so that the caret lines up
        quoted += f"\n      | {indent}^"
    return quoted
