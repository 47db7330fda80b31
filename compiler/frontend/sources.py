"""The text of a program's files, in the form that clang needs."""

import re
from dataclasses import dataclass, field

from meshcc.sim.support.errors import InputError, format_diagnostic
from meshcc.sim.support.files import read_bytes, read_text

MAX_SOURCE_BYTES = 8 << 20
MAX_STATEMENT_OPERATORS = 4000

_COMMENT_OR_LITERAL = r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_SPACED_LAUNCH = re.compile(
    rf"{_COMMENT_OR_LITERAL}|operator\s*<<|(<\s*<\s*<)([^;{{}}]*?)(>\s*>\s*>)(?=\s*\()", re.DOTALL
)
_LONG_STATEMENT = re.compile(rf"(?<![^;{{}}])[^;{{}}]{{{MAX_STATEMENT_OPERATORS},}}")


def _close_launch_brackets(text: str) -> str:
    """Editors write `k << <g, b >> >(...)`, which nvcc accepts. Lines and columns stay as they are."""

    def close_brackets(match: re.Match[str]) -> str:
        opening, configuration, closing = match.groups()
        if not opening:
            return match[0]
        return "<<<" + opening.replace("<", "") + configuration + closing.replace(">", "") + ">>>"

    return _SPACED_LAUNCH.sub(close_brackets, text) if re.search(r"<\s+<|>\s+>", text) else text


def _check_lengths(name: str, text: str) -> None:
    """clang recurses once for each operator of a chain, and would overflow its stack."""
    code = re.sub(_COMMENT_OR_LITERAL, lambda match: " " * len(match[0]), text, flags=re.DOTALL)
    for match in _LONG_STATEMENT.finditer(code):
        longest = max(len(re.findall(r"[-+*/%&|^<>=?!~.\[(]", part)) for part in match[0].split(","))
        if longest > MAX_STATEMENT_OPERATORS:
            line = text.count("\n", 0, match.end() - len(match[0].lstrip())) + 1
            message = f"this expression has more than the limit of {MAX_STATEMENT_OPERATORS} operators"
            raise InputError(format_diagnostic(name, line, 1, f"error: {message}", text))


@dataclass
class Sources:
    """The text of each file that has been read, or that is on no disk."""

    texts: dict[str, str] = field(default_factory=dict[str, str])

    def __post_init__(self) -> None:
        self._in_memory = set(self.texts)
        self._overlays: dict[str, bytes | None] = {}

    def get_text(self, name: str) -> str:
        if name not in self.texts:
            self.texts[name] = read_text(name, MAX_SOURCE_BYTES)
        return self.texts[name]

    def get_overlay(self, name: str) -> bytes | None:
        """Returns what clang must read instead of the file `name`, or None if it can read the file itself."""
        if name not in self._overlays:
            text = _close_launch_brackets(self.get_text(name))
            _check_lengths(name, text)
            converted = text.encode(errors="surrogateescape")
            is_unchanged = name not in self._in_memory and read_bytes(name).replace(b"\r\n", b"\n") == converted
            self._overlays[name] = None if is_unchanged else converted
        return self._overlays[name]
