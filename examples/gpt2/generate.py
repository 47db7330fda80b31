"""Continues a text with GPT-2 on the simulated mesh, and says how fast the mesh would be. See docs/gpt2.md."""

import argparse
import json
import math
import signal
import sys
import time
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn
from rich.table import Table

from meshcc.runtime import CudaError, Device, InputError, LaunchRecord

try:
    import reference
    from checkpoint import DEFAULT_MODEL, Checkpoint, ModelError
    from network import Network
except ModuleNotFoundError as missing:
    sys.exit(f"generate.py: error: {missing.name} is not installed; pip install 'meshcc[gpt2]'")


class Step(NamedTuple):
    """One token's pass through the network."""

    launches: Sequence[LaunchRecord]
    cpu_seconds: float  # of the simulation
    chosen: int | None  # the next token, unless the prompt has it


def run_steps(network: Network, device: Device, prompt_length: int, tokens: int) -> Iterator[Step]:
    for position in range(prompt_length + tokens - 1):
        started = time.process_time()
        first = len(device.launches)
        network.read()
        chosen = None
        if position + 1 >= prompt_length:
            network.choose()
            chosen = int(network.tokens[position + 1])
        yield Step(device.launches[first:], time.process_time() - started, chosen)


def summarize_phase(phase: Sequence[Step], device: Device) -> dict[str, float]:
    """Launches count with their overheads and their waits for off-wafer memory. Copies do not count."""
    launches = [launch for step in phase for launch in step.launches]
    cycles = sum(launch.cycles + launch.overhead_cycles for launch in launches) / len(phase)
    return {
        "tokens": len(phase),
        "cycles_a_token": cycles,
        "tokens_a_second": device.machine["clock_mhz"] * 1e6 / cycles,
        "joules_a_token": math.fsum(launch.energy_joules for launch in launches) / len(phase),
        "offwafer_bytes_a_token": sum(launch.offwafer["bytes_in"] for launch in launches) / len(phase),
        "cpu_seconds_a_token": math.fsum(step.cpu_seconds for step in phase) / len(phase),
    }


def _build_table(phases: dict[str, dict[str, float]]) -> Table:
    table = Table("", box=None, pad_edge=False, header_style="bold")
    for heading in ("tokens", "cycles\na token", "tokens\na second", "joules\na token", "MB fetched\na token"):
        table.add_column(heading, justify="right")
    table.add_column("CPU seconds\na token", justify="right")
    for name, phase in phases.items():
        counts = (f"{phase[key]:,.0f}" for key in ("tokens", "cycles_a_token", "tokens_a_second"))
        energy = f"{phase['joules_a_token']:.3g}"
        fetched = f"{phase['offwafer_bytes_a_token'] / 1e6:,.1f}"
        table.add_row(name, *counts, energy, fetched, f"{phase['cpu_seconds_a_token']:.2f}")
    return table


def _parse_setting(text: str) -> tuple[str, object]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not KEY=VALUE")
    if key.strip() == "base":
        raise argparse.ArgumentTypeError("choose the base with --machine")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Continues a text with GPT-2, on a simulated mesh.")
    add = parser.add_argument
    add("--prompt", required=True, metavar="TEXT")
    add("--tokens", type=int, default=8, metavar="N", help="how many to add, unless the text ends (default: 8)")
    add(
        "--model",
        default=DEFAULT_MODEL,
        help=f"a directory, or a name on the Hugging Face Hub (default: {DEFAULT_MODEL})",
    )
    add("--half", action="store_true", help="keep the matrices in f16; sums stay in f32")
    add("--machine", default="wse2", metavar="NAME|FILE")
    add(
        "--set",
        type=_parse_setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a key of the machine",
    )
    add("--stats", type=Path, metavar="FILE", help="write the statistics as JSON")
    add("--check", action="store_true", help="compare the tokens with those of a NumPy reference")
    options = parser.parse_args()
    if options.tokens < 1:
        parser.error("--tokens must be at least 1")
    if options.stats and (options.stats.is_dir() or not options.stats.parent.is_dir()):
        parser.error(f"--stats cannot write {options.stats}")
    return options


def _encode_prompt(model: Checkpoint, text: str, tokens: int) -> list[int]:
    try:
        prompt: list[int] = model.tokenizer.encode(text).ids
    except Exception as error:  # it raises no class of its own
        raise ModelError(f"the tokenizer cannot read the prompt: {error}") from None
    sizes = model.sizes
    if not prompt:
        raise ModelError("the prompt is empty; the model needs a token to go on from")
    if len(prompt) + tokens - 1 > sizes.positions:
        raise ModelError(
            f"the prompt has {len(prompt):,} tokens, and with {tokens:,} more "
            f"that is too long for the model's {sizes.positions:,} positions"
        )
    if max(prompt) >= sizes.vocabulary:
        raise ModelError(f"the tokenizer gives token {max(prompt)}, and the model has only {sizes.vocabulary}")
    return prompt


def _generate(model: Checkpoint, device: Device, prompt: list[int], tokens: int, console: Console) -> list[Step]:
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False)
    done: list[Step] = []
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("compiling the kernels, and laying out the weights")
        network = Network(model, device, prompt, len(prompt) + tokens)
        _show_status(progress, task, "reading the prompt; its first token takes longest")
        for step in run_steps(network, device, len(prompt), tokens):
            done.append(step)
            added = _list_added_tokens(done)
            status = f"token {len(added)} of {tokens}: {model.tokenizer.decode(added)[-50:]!r}"
            _show_status(progress, task, status if added else f"read {len(done)} of the prompt's {len(prompt)} tokens")
            if added and added[-1] == model.end_of_text:
                break
    return done


def _show_status(progress: Progress, task: TaskID, status: str) -> None:
    """A log gets a line for each status. A terminal has one line that changes."""
    progress.update(task, description=status)
    if progress.disable:
        print(status, file=sys.stderr, flush=True)


def _list_added_tokens(done: Sequence[Step]) -> list[int]:
    return [step.chosen for step in done if step.chosen is not None]


def run(options: argparse.Namespace) -> int:
    console = Console(stderr=True, highlight=False, markup=False)
    device = Device(Device(options.machine).machine | dict(options.set))
    model = Checkpoint(options.model, options.half)
    prompt = _encode_prompt(model, options.prompt, options.tokens)
    done = _generate(model, device, prompt, options.tokens, console)
    added = _list_added_tokens(done)
    text = model.tokenizer.decode(added)
    print(text, flush=True)

    by_phase = {"prompt": done[: len(prompt)], "decoding": done[len(prompt) :]}
    phases = {name: summarize_phase(phase, device) for name, phase in by_phase.items() if phase}
    console.print(_build_table(phases))
    if options.stats:
        summary = {"text": text, "tokens": added, "weight_bytes": model.weight_bytes, **phases}
        options.stats.write_text(json.dumps(device.statistics() | {"gpt2": summary}))
    if options.check:
        expected = reference.predict_tokens(model, prompt + added[:-1])[len(prompt) - 1 :]
        console.print("NumPy chooses the same tokens." if added == expected else f"NumPy has {expected}, not {added}.")
        return int(added != expected)
    return 0


def main() -> int:
    try:
        return run(_parse_options())
    except InputError as error:
        print(f"generate.py: {error}", file=sys.stderr)
    except (ModelError, CudaError, OSError) as error:
        print(f"generate.py: error: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 1


if __name__ == "__main__":
    sys.exit(main())
