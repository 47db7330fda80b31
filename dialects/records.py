"""Attributes that hold a record, written as `<key = value, ...>`."""

from typing import Any, ClassVar, cast

from xdsl.ir import Data
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from meshcc.sim.target.records import Record, RecordError, deserialize, serialize


def _print_fields(printer: Printer, fields: dict[str, Any]) -> None:
    def print_field(item: tuple[str, Any]) -> None:
        printer.print_string(f"{item[0]} = ")
        _print_value(printer, item[1])

    printer.print_list(fields.items(), print_field)


def _print_value(printer: Printer, value: Any) -> None:
    if isinstance(value, dict):
        with printer.in_braces():
            _print_fields(printer, cast(dict[str, Any], value))
    elif isinstance(value, list):
        items = cast(list[Any], value)
        is_multiline = len(items) > 1 and isinstance(items[0], dict)
        with printer.in_square_brackets(), printer.indented():
            if is_multiline:
                printer.print_string("\n")
            printer.print_list(items, lambda item: _print_value(printer, item), ",\n" if is_multiline else ", ")
    elif isinstance(value, str):
        printer.print_string_literal(value)
    elif isinstance(value, float):
        text = repr(value)
        printer.print_string(text if "." in text else text.replace("e", ".0e"))
    else:
        printer.print_string(str(value).lower())


def _parse_fields(parser: AttrParser, delimiter: AttrParser.Delimiter) -> dict[str, Any]:
    def parse_field() -> tuple[str, Any]:
        key = parser.parse_identifier()
        parser.parse_punctuation("=")
        return key, _parse_value(parser)

    return dict(parser.parse_comma_separated_list(delimiter, parse_field))


def _parse_value(parser: AttrParser) -> Any:
    for parse in (parser.parse_optional_str_literal, parser.parse_optional_boolean, parser.parse_optional_number):
        if (value := parse()) is not None:
            return value
    items = parser.parse_optional_comma_separated_list(parser.Delimiter.SQUARE, lambda: _parse_value(parser))
    return _parse_fields(parser, parser.Delimiter.BRACES) if items is None else items


class RecordAttr[Value: Record](Data[Value]):
    record: ClassVar[type[Record]]

    @classmethod
    def decode_fields(cls, fields: dict[str, Any]) -> Value:
        return cast(Value, deserialize(cls.record, fields))

    def encode_fields(self) -> dict[str, Any]:
        return serialize(self.data)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Value:
        start = parser.pos
        try:
            return cls.decode_fields(_parse_fields(parser, parser.Delimiter.ANGLE))
        except RecordError as error:
            parser.raise_error(str(error), start)

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            _print_fields(printer, self.encode_fields())
