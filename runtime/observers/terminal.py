"""What `meshrun` shows on a terminal: progress during a long run, and a summary at its end."""

import math
import sys
import time
from collections import Counter

lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from meshcc.runtime.accounting import LaunchRecord, format_si
from meshcc.runtime.context import Context
from meshcc.runtime.errors import warn
from meshcc.runtime.host.clocks import HostClocks
from meshcc.sim.launch import Launch
lazy from meshcc.runtime.observers.advice import format_advice
lazy from meshcc.runtime.observers.gpu_table import print_gpu_bounds
lazy from meshcc.runtime.observers.remarks import format_remarks

QUIET_SECONDS = 2.0
MAX_KERNELS_SHOWN = 8
_ERASE_LINE = "\r\x1b[K"


class ProgressLine:
    """A status line, which is erased before the program can print again."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._started = time.monotonic()
        self._next_update = self._started + QUIET_SECONDS
        self._shown = False

    def before_launch(self, launch: Launch) -> None:
        def show_progress(ended: int) -> None:
            if (now := time.monotonic()) >= self._next_update:
                self._next_update = now + 0.2
                self._shown = True
                blocks = f"{ended:,} of {len(launch.block_placement.block_regions):,} blocks done"
                name = f"launch {len(self._context.launches) + 1:,}, {launch.program.kernel.name[:30]}"
                sys.stderr.write(f"{_ERASE_LINE}meshrun: {name}: {blocks}, {now - self._started:.0f} s")
                sys.stderr.flush()

        launch.progress = show_progress
        show_progress(0)

    def after_launch(self, launch: Launch, record: LaunchRecord) -> None:
        if self._shown:
            self._shown = False
            sys.stderr.write(_ERASE_LINE)
            sys.stderr.flush()


def _format_shares(parts: Counter[str]) -> str:
    total = parts.total() or 1
    return ", ".join(f"{name} {value / total:.0%}" for name, value in parts.most_common() if value / total >= 0.005)


def _describe_offwafer_traffic(context: Context) -> list[str]:
    transfers = context.offwafer_transfers
    if not transfers:
        return []
    bytes_in, bytes_out = (
        sum(transfer.bytes for transfer in transfers if transfer.kind == kind) for kind in ("to_wafer", "from_wafer")
    )
    waited = context.machine.convert_to_seconds(sum(launch.offwafer["cycles"] for launch in context.launches))
    energy = math.fsum(launch.energy_split["offwafer"] for launch in context.launches)
    traffic = f"{format_si(bytes_in, 'B')} in and {format_si(bytes_out, 'B')} out, for {format_si(energy, 'J')}"
    return [f"off-wafer memory: {traffic}; launches waited {format_si(waited, 's')} for it"]


def print_remarks(context: Context) -> None:
    """Prints the remarks. The advice follows them, unless the terminal summary will show it."""
    lines = list(format_remarks(context.launches))
    if not sys.stderr.isatty():
        lines += format_advice(context, MAX_KERNELS_SHOWN)
    for line in lines:
        warn(line)


def print_summary(context: Context, clocks: HostClocks) -> None:
    launches = context.launches
    kernels: dict[str, list[LaunchRecord]] = {}
    for launch in launches:
        kernels.setdefault(launch.kernel, []).append(launch)
    table = Table("kernel", box=None, pad_edge=False, header_style="bold")
    for heading in ("launches", "cycles", "time", "energy", "FLOP/s", "PEs", "bound"):
        table.add_column(heading, justify="right")
    notes: list[str] = []
    for name, records in sorted(kernels.items(), key=lambda item: -sum(record.cycles for record in item[1]))[
        :MAX_KERNELS_SHOWN
    ]:
        seconds = math.fsum(record.seconds for record in records)
        longest = max(records, key=lambda record: record.cycles)
        energy = math.fsum(record.energy_joules for record in records)
        rate = sum(record.flops for record in records) / (seconds or 1)
        counts = f"{len(records):,}", f"{sum(record.cycles for record in records):,}"
        amounts = format_si(seconds, "s"), format_si(energy, "J"), format_si(rate, "")
        table.add_row(Text(name), *counts, *amounts, f"{longest.pes_used:,}", longest.bound)
        if not notes:
            link = longest.busiest_link
            notes.append(f"{name}: cycles {_format_shares(Counter(longest.pe_cycles))}")
            notes.append(f"  energy {_format_shares(Counter(longest.energy_split))}")
            notes.append(
                f"  busiest link {link['words']:,} words ({link['port']} at PE {tuple(link['pe'])}); "
                f"SRAM {longest.sram_bytes:,} of {context.machine.sram_bytes:,} bytes a PE"
            )
    notes += _describe_offwafer_traffic(context)
    copied = f"{format_si(sum(copy.bytes for copy in context.copies.records), 'B')} copied in "
    copied += format_si(math.fsum(copy.seconds for copy in context.copies.records), "s")
    console = Console(stderr=True, highlight=False, markup=False)
    console.print(table if launches else "no launches")
    console.print(
        "\n".join([*notes, f"{context.machine.name}: {format_si(context.seconds, 's')} simulated, with {copied}"])
    )
    print_gpu_bounds(console, context.gpu, kernels)
    for line in format_advice(context, MAX_KERNELS_SHOWN):
        console.print(line)
    if clocks.were_read and not clocks.are_simulated:
        console.print("The program read a clock, which timed the simulator. `--host-clock simulated` times the mesh.")
