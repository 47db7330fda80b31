"""Cycles and energy against the first varied key, with a line for each setting of the others."""

# pyright: reportUnknownMemberType=false

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from meshcc.sim.support.files import write_atomically


def draw_plot(path: str, varied: Mapping[str, Sequence[str]], rows: Sequence[Mapping[str, str]]) -> None:
    (first, ticks), *others = varied.items()
    lines: dict[str, list[Mapping[str, str]]] = {}
    for row in rows:
        lines.setdefault(", ".join(f"{key}={row[key]}" for key, _ in others), []).append(row)
    figure = Figure(figsize=(10, 4), layout="constrained")
    for position, (column, label) in enumerate((("cycles", "cycles"), ("energy_joules", "energy (J)")), 1):
        axes = figure.add_subplot(1, 2, position, xlabel=first, ylabel=label)
        for name, members in lines.items():
            axes.plot(
                [ticks.index(row[first]) for row in members], [float(row[column]) for row in members], "o-", label=name
            )
        axes.set_xticks(range(len(ticks)), ticks, parse_math=False)
        axes.set_ylim(bottom=0)
        axes.grid(alpha=0.3)
    if others and lines:
        figure.axes[0].legend()
    picture = io.BytesIO()
    figure.savefig(picture, format=Path(path).suffix[1:].lower())
    write_atomically(path, picture.getvalue())
