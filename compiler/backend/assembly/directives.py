"""The directives that represent the records of an image."""

import hashlib
import json
import re
from typing import Any, NamedTuple, get_args

from meshcc.sim.target.image import Image, Kernel
from meshcc.sim.target.records import get_fields, require, serialize

SerializedRecord = dict[str, Any]


class Nesting(NamedTuple):
    owner: str  # the directive that it belongs to
    key: str  # of its list there
    indent: int = 0


RECORDS = {
    "source": Nesting("image", "sources"),
    "recipe": Nesting("image", "recipes"),
    "plugin": Nesting("image", "plugins"),
    "binding": Nesting("image", "bindings"),
    "datum": Nesting("image", "data"),
    "kernel": Nesting("image", "kernels"),
    "parameter": Nesting("kernel", "parameters", indent=2),
    "variant": Nesting("kernel", "variants"),
    "variable": Nesting("variant", "variables", indent=2),
    "access": Nesting("variant", "accesses", indent=2),
    "remark": Nesting("variant", "remarks", indent=2),
    "channel": Nesting("variant", "channels", indent=2),
    "flows": Nesting("channel", "flows", indent=4),
}
WITH_TEXT = ("source", "recipe", "plugin")  # each line of their text is a `.text`

_KEY = re.compile(r"\s*(\w+)=")
_DECODER = json.JSONDecoder()


def get_record_type(directive: str) -> type[Any]:
    if directive == "image":
        return Image
    owner, key, _ = RECORDS[directive]
    element, _ = get_args(get_fields(get_record_type(owner))[key].type)
    return element


def format_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def format_pairs(serialized: SerializedRecord) -> str:
    return " ".join(f"{key}={format_json(value)}" for key, value in serialized.items())


def parse_pairs(text: str) -> SerializedRecord:
    pairs: SerializedRecord = {}
    position = 0
    while match := _KEY.match(text, position):
        value, position = _DECODER.raw_decode(text, match.end())
        pairs[match[1]] = value
    require(not strip_comment(text[position:]), "expected key=value")
    return pairs


def strip_comment(text: str) -> str:
    return text.partition(";")[0].strip()


def compute_code_digest(kernel: Kernel) -> str:
    """Returns the `digest` of a `.recipe` directive, by which the assembler detects that `kernel` has been edited."""
    return hashlib.sha256(format_json(serialize(kernel)).encode()).hexdigest()[:16]
