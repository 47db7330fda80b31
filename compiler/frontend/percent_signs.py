"""Lets inline PTX name a register with one percent sign, as in `%laneid`. nvcc takes that, where clang wants two."""

import re

LONE_PERCENT_ERROR = "error: invalid % escape in inline assembly string"

_STRING = rb'"(?:\\.|[^"\\\n])*"'
_COMMENT = rb"//[^\n]*|/\*.*?\*/"
# Up to its first colon. A statement that has none keeps its percent signs as they are.
_TEMPLATE = re.compile(rb"\b(?:__)?asm(?:__)?\b[\w\s\\]*\((?:%s|%s|[\w\s\\#])*+(?=:)" % (_STRING, _COMMENT), re.DOTALL)
# One letter before an operand, as in `%k0` or `%l[name]`, is a modifier of the host's assembly.
_PERCENT = re.compile(rb"%%|%(?![a-zA-Z][\d\[])(?=[a-zA-Z_])")


def escape_percent_signs(text: bytes) -> bytes:
    return _TEMPLATE.sub(lambda template: _PERCENT.sub(b"%%", template[0]), text)
