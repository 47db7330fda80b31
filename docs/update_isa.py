"""Rewrites the table at the end of isa.md from the ISA table."""

from collections.abc import Iterator
from pathlib import Path

from meshcc.sim.target.instruction import Field
from meshcc.sim.target.isa import BY_OPCODE

PAGE = Path(__file__).with_name("isa.md")
MARK = "<!-- Written by update_isa.py. -->\n"


def _format_field(field: Field) -> str:
    sign = "s" if field.signed else ""
    return f"`{field.name}`:{sign}{field.bits}"


def _generate_lines() -> Iterator[str]:
    yield "| opcode | name | result | operands | fields | class | meaning |"
    yield "|" + " --- |" * 7
    for opcode, row in BY_OPCODE.items():
        cells = (" ".join(item) for item in (row.results, row.sources, map(_format_field, row.fields)))
        yield f"| {opcode} | `{row.name}` | {' | '.join(cells)} | {row.cost} | {row.meaning.replace('*', '×')} |"  # noqa: RUF001
    yield "\n| field | values, from 0 |\n| --- | --- |"
    named: dict[tuple[str, ...], str] = {}
    for row in BY_OPCODE.values():
        for field in (item for item in row.fields if item.choices):
            named.setdefault(field.choices, f"`{field.name}` of `{row.name}`")
    yield from (f"| {description} | {', '.join(choices)} |" for choices, description in named.items())


def render_page() -> str:
    return PAGE.read_text().partition(MARK)[0] + MARK + "".join(f"\n{line}" for line in _generate_lines()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render_page())
