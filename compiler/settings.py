"""The flags that decide the device's code. An object records its own, since its kernels are made at the link."""

from collections.abc import Iterable, Sequence

from meshcc.sim.support.errors import InputError
from meshcc.sim.target.image import Source
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.placement import Shape
from meshcc.sim.target.records import Record

DEFAULT_LEVEL = 2


class Settings(Record, frozen=True):
    """None stands for a flag that was not given."""

    machine: Machine | None = None
    level: int | None = None
    checked: bool = False
    blocks: tuple[Shape, ...] = ()
    passes: tuple[str, ...] | None = None
    disabled: tuple[str, ...] = ()
    plugins: tuple[Source, ...] = ()


def _merge_tuples[Item](groups: Iterable[tuple[Item, ...]]) -> tuple[Item, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))


def _get_common_value[Item](values: Iterable[Item | None], flag: str) -> Item | None:
    distinct_values = list(dict.fromkeys(value for value in values if value is not None))
    if len(distinct_values) > 1:
        raise InputError(f"error: the objects were compiled with different {flag}; give the link the one to use")
    return distinct_values[0] if distinct_values else None


def merge_settings(link: Settings, objects: Sequence[Settings]) -> Settings:
    """The flags of `link` take precedence. Without an -O there, the highest level of the `objects` applies."""
    all_settings = [*objects, link]
    levels = [DEFAULT_LEVEL if part.level is None else part.level for part in objects]
    return Settings(
        machine=link.machine or _get_common_value((part.machine for part in objects), "--machine or --set"),
        level=max(levels, default=None) if link.level is None else link.level,
        checked=any(part.checked for part in all_settings),
        blocks=_merge_tuples(part.blocks for part in all_settings),
        passes=_get_common_value((part.passes for part in objects), "--passes") if link.passes is None else link.passes,
        disabled=_merge_tuples(part.disabled for part in all_settings),
        plugins=_merge_tuples(part.plugins for part in all_settings),
    )
