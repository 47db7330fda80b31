"""Immutable records, and their conversion to and from JSON-like data, which msgspec validates.

Images, assembly, IR attributes and machine files all go through this module. A record that is stored gives each field
an explicit key, `field(name=...)`, so that renaming the field does not change the stored form. A field that has its
default value is omitted, so changing a key or a default needs a migration.
"""

import functools
import re
from typing import TYPE_CHECKING, Any, cast

import msgspec

from meshcc.sim.support.errors import suggest_name

if TYPE_CHECKING:
    Binary = bytes
else:

    class Binary(bytes):
        """The annotation for bytes that are serialized in hexadecimal. msgspec's own encoding is base64."""


_TYPE_NAMES = {"int": "an integer", "float": "a number", "bool": "true or false", "str": "a string", "array": "a list"}


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """`copy.replace` makes a modified copy."""


class RecordError(ValueError):
    """Data that does not describe a valid record. The message quotes the offending key first."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise RecordError(message)


@functools.cache
def get_fields(record_class: type[Record]) -> dict[str, msgspec.structs.FieldInfo]:
    """Returns the fields of `record_class` by their serialized keys."""
    return {field.encode_name: field for field in msgspec.structs.fields(record_class)}


def serialize(value: Any) -> Any:
    """Returns `value` as JSON-like data. Equal records give equal data: msgspec would compare defaults by identity."""
    if isinstance(value, Record):
        items = ((key, getattr(value, field.name), field.default) for key, field in get_fields(type(value)).items())
        return {key: serialize(item) for key, item, default in items if item != default}
    if isinstance(value, tuple):
        return [serialize(item) for item in cast(tuple[Any, ...], value)]
    if isinstance(value, bytes):
        return value.hex()
    return value


def deserialize[Result: Record](record_class: type[Result], data: Any) -> Result:
    """Raises RecordError if `data` does not describe a valid `record_class`."""
    _check_integer_range(data, "")
    try:
        return msgspec.convert(data, record_class, dec_hook=lambda binary_class, text: binary_class.fromhex(text))
    except msgspec.ValidationError as error:
        raise RecordError(_describe_error(error, record_class)) from None


def _check_integer_range(data: Any, key: str) -> None:
    """Native code and NumPy hold these integers in 64 bits."""
    if isinstance(data, dict):
        for item_key, item in cast(dict[str, Any], data).items():
            _check_integer_range(item, item_key)
    elif isinstance(data, list):
        for item in cast(list[Any], data):
            _check_integer_range(item, key)
    elif isinstance(data, int) and abs(data) >= 1 << 63:
        raise RecordError(f"'{key}' is too large")


def _describe_error(error: msgspec.ValidationError, record_class: type[Record]) -> str:
    if isinstance(error.__cause__, RecordError):
        return str(error.__cause__)
    problem, _, path = str(error).partition(" - at `")
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        suggestion = "" if path else suggest_name(unknown[1], get_fields(record_class))
        return f"unknown key '{unknown[1]}'{suggestion}"
    if missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return f"'{missing[1]}' is missing"
    *_, key = record_class.__name__.lower(), *re.findall(r"\.(\w+)", path)
    mismatch = re.fullmatch(r"Expected `(\w+)[^`]*`, got `(.*)`", problem)
    if mismatch and mismatch[1] in _TYPE_NAMES:
        return f"'{key}' must be {_TYPE_NAMES[mismatch[1]]}, not {_TYPE_NAMES.get(mismatch[2], mismatch[2])}"
    return f"'{key}' is not valid: {problem}"
