"""Writes dialect.md from the definitions of the `mesh` dialect."""

import inspect
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from xdsl.ir import Attribute
from xdsl.irdl import OptPropertyDef, Variadicity
from xdsl.traits import OpTrait

from meshcc.dialects import mesh
from meshcc.dialects.mesh import traits
from meshcc.sim.target.records import get_fields

PAGE = Path(__file__).with_name("dialect.md")
HEAD = """\
# The `mesh` dialect

<!-- Written by update_dialect.py. -->

Device code is in xDSL's `func`, `arith` and `cf`, and in this dialect. The [tutorial](tutorial.md) shows it at work.
It is not public, and may change in any release. A name that ends in `?` is optional, and one that ends in `...` stands
for any number.
"""


def _get_docstring(definition: object) -> str:
    """Ignores an inherited docstring, which would describe something else."""
    return inspect.cleandoc(definition.__doc__ or "").replace("<mesh.h>", "`<mesh.h>`")


def _format_names(definitions: list[tuple[str, Any]]) -> Iterator[str]:
    for name, definition in definitions:
        variadicity = getattr(definition, "variadicity", None)
        if variadicity is Variadicity.OPTIONAL or isinstance(definition, OptPropertyDef):
            yield f"`{name}?`"
        elif variadicity is Variadicity.VARIADIC:
            yield f"`{name}...`"
        else:
            yield f"`{name}`"


def _format_operation(operation: Any) -> Iterator[str]:
    definition = operation.get_irdl_definition()
    yield f"### `{operation.name}`"
    yield _get_docstring(operation)
    properties = [pair for pair in definition.properties.items() if pair[0] != "operandSegmentSizes"]
    parts = {
        "Operands": _format_names(definition.operands),
        "Properties": _format_names(properties),
        "Results": _format_names(definition.results),
        "Traits": sorted(type(trait).__name__.lstrip("_") for trait in definition.traits),
    }
    listed = {heading: ", ".join(names) for heading, names in parts.items()}
    if definition.assembly_format:
        listed["Syntax"] = f"`` {definition.assembly_format} ``"
    yield "\n".join(f"- {heading}: {text}" for heading, text in listed.items() if text)


def _format_attribute(attribute: type[Attribute]) -> str:
    keys = ""
    if record := getattr(attribute, "record", None):
        keys = ", ".join(f"`{key}`" for key in get_fields(record))
    return f"| `{attribute.name}` | {' '.join(_get_docstring(attribute).split())} | {keys} |"


def _generate_paragraphs() -> Iterator[str]:
    for module, operations in itertools.groupby(mesh.Mesh.operations, inspect.getmodule):
        assert module
        yield f"## {module.__name__.rpartition('.')[2].capitalize()}"
        yield _get_docstring(module)
        for operation in operations:
            yield from _format_operation(operation)

    yield "## Attributes"
    yield "One with keys is written `<key = value, ...>`, without the keys that have their default."
    yield "\n".join(["| name | meaning | keys |", "| --- | --- | --- |", *map(_format_attribute, mesh.Mesh.attributes)])

    yield "## Traits"
    yield _get_docstring(traits)
    own = [trait for trait in vars(traits).values() if inspect.getmodule(trait) is traits and trait.__doc__]
    yield "\n".join(f"- **{trait.__name__}.** {_get_docstring(trait)}" for trait in own if issubclass(trait, OpTrait))


def render_page() -> str:
    return HEAD + "".join(f"\n{paragraph}\n" for paragraph in _generate_paragraphs() if paragraph)


if __name__ == "__main__":
    PAGE.write_text(render_page())
