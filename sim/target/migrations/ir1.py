"""IR version 1 to 2: the 16-bit operand or result of a `mesh.math` conversion is an i16, where it could be an i32."""

import re

_INDENT = r"(?P<indent>^ *)"
_FROM_HALF = re.compile(
    _INDENT + r'%(?P<result>\S+) = (?P<call>mesh\.math "cvt\.\w+\.b?f16")\((?P<operand>%\S+)\) : \(i32\)(?P<rest>.*)',
    re.MULTILINE,
)
_TO_HALF = re.compile(
    _INDENT + r'%(?P<result>\S+) = (?P<call>mesh\.math "cvt\.b?f16\.\w+"\(%\S+\) : \(\w+\)) -> i32(?P<rest>.*)',
    re.MULTILINE,
)


def migrate_text(text: str) -> str:
    text = _FROM_HALF.sub(
        r"\g<indent>%half.\g<result> = arith.trunci \g<operand> : i32 to i16\n"
        r"\g<indent>%\g<result> = \g<call>(%half.\g<result>) : (i16)\g<rest>",
        text,
    )
    return _TO_HALF.sub(
        r"\g<indent>%half.\g<result> = \g<call> -> i16\g<rest>\n"
        r"\g<indent>%\g<result> = arith.extui %half.\g<result> : i16 to i32\g<rest>",
        text,
    )
