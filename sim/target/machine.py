"""The machine description, and the timing rules that follow from it alone."""

import functools
import math
import numbers
import os
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from meshcc.sim.support.errors import InputError, suggest_name
from meshcc.sim.target.record_files import find_file, list_record_names, read_record
from meshcc.sim.target.records import Record, RecordError, deserialize, get_fields, require, serialize

DEFAULT_MACHINE = "wse2"
MAX_PES = 1 << 24

# A number of hops or cycles: an integer, a NumPy array or a vector of the JIT.
Count = TypeVar("Count", bound=Any)
Maximum = Callable[[Count, Count], Count]  # `max`, for a kind of Count
MachineDescription = str | os.PathLike[str] | Mapping[str, object]  # of a machine

_DIRECTORY = Path(__file__).parent / "machines"
_RANGES: dict[str, tuple[float, float]] = {
    "width": (1, 16384),
    "height": (1, 16384),
    "clock_mhz": (0.001, 1e6),
    "sram_bytes": (256, 1 << 22),
    "hop_cycles": (1, 256),
    "ramp_cycles": (0, 256),
    "colours": (0, 256),
    "queue_words": (1, 4096),
    "host_link_gbit_s": (0.001, 1e9),
    "stream_setup_cycles": (1, 4096),
    "link_queue_words": (1, 256),
    "launch_cycles": (0, 1e9),
    "host_access_us": (0, 1000),
    "branch_penalty_cycles": (0, 4096),
    "stream_dimensions": (1, 3),
    "stream_row_cycles": (0, 4096),
    "sram_banks": (0, 256),
    "link_words": (1, 16),
    "background_streams": (0, 256),
    "offwafer_gib": (0, 1 << 24),
    "offwafer_gbit_s": (0.001, 1e9),
    "offwafer_latency_us": (0, 1e6),
    "offwafer_ports": (1, 16384),
}
_POWERS_OF_TWO = (
    *("simd_move", "simd_f32_add", "simd_f32_multiply", "simd_f16", "simd_mixed", "simd_i16"),
    *("sram_banks", "link_words"),
)
_RANGES_OF_OTHER_KEYS: dict[type, tuple[float, float]] = {int: (1, 4096), float: (0, 1e9)}


class Machine(Record, frozen=True):
    """The field names are the keys of a machine file. An image stores every key, so a new one needs a migration."""

    name: str
    width: int
    height: int
    clock_mhz: float
    sram_bytes: int
    hop_cycles: int
    ramp_cycles: int
    colours: int
    queue_words: int
    host_link_gbit_s: float
    stream_setup_cycles: int
    wide_cycles: int
    wide_multiply_cycles: int
    divide_cycles: int
    wide_divide_cycles: int
    double_cycles: int
    double_divide_cycles: int
    math_cycles: int
    double_math_cycles: int
    print_cycles: int
    fabric_pj_per_bit: float
    compute_pj_per_cycle: float
    sram_pj_per_word: float
    idle_mw_per_pe: float
    contention: bool
    link_queue_words: int
    service_cycles: int
    far_host: bool
    launch_cycles: int
    copy_latency_us: float
    host_access_us: float
    branch_penalty_cycles: int
    simd_move: int
    simd_f32_add: int
    simd_f32_multiply: int
    simd_f16: int
    simd_mixed: int
    simd_i16: int
    sram_banks: int
    stream_dimensions: int
    stream_row_cycles: int
    link_words: int
    background_streams: int
    background_takes_core: bool
    offwafer_gib: float
    offwafer_gbit_s: float
    offwafer_latency_us: float
    offwafer_ports: int
    offwafer_pj_per_bit: float

    def __post_init__(self) -> None:
        for key, field in get_fields(Machine).items():
            if field.type in (int, float):
                low, high = _RANGES.get(key, _RANGES_OF_OTHER_KEYS[field.type])
                value = getattr(self, key)
                require(low <= value <= high, f"'{key}' must be from {low:.10g} to {high:.10g}, not {value}")
        for key in _POWERS_OF_TWO:
            value = getattr(self, key)
            require(value.bit_count() <= 1, f"'{key}' must be a power of two, not {value}")
        require(self.sram_banks != 1, "'sram_banks' must be 0 or at least 2, since banks come in pairs")
        require(self.pe_count <= MAX_PES, f"'width' x 'height' must be at most {MAX_PES:,} PEs, not {self.pe_count:,}")

    @property
    def pe_count(self) -> int:
        return self.width * self.height

    @property
    def total_sram_bytes(self) -> int:
        return self.pe_count * self.sram_bytes

    @property
    def memory_bytes(self) -> int:
        """The total capacity for buffers. Off-wafer memory has a copy of each buffer, so it does not add to
        the SRAM.
        """
        return max(self.total_sram_bytes, int(self.offwafer_gib * (1 << 30)))

    @property
    def can_page(self) -> bool:
        """Whether the off-wafer memory is larger than the SRAM, without which it is of no use."""
        return self.memory_bytes > self.total_sram_bytes

    def get_cycles(self, cost_class: str) -> int:
        """Returns the cycles of an instruction of `cost_class`."""
        if cost_class == "simple":
            return 1
        if cost_class == "pair":
            return 1 if self.simd_f16 > 1 else 2
        return getattr(self, f"{cost_class}_cycles")

    def compute_latency(self, hops: Count) -> Count:
        """Returns the cycles from sending a word until it is usable `hops` away. It crosses a ramp at each end."""
        return hops * self.hop_cycles + (1 + 2 * self.ramp_cycles)

    def compute_capacity(self, hops: Count) -> Count:
        """Returns how many words a sender may be ahead of a receiver that is `hops` away."""
        return (self.compute_latency(hops) + self.queue_words) * self.link_words

    def compute_barrier_cycles(self, width: Count, height: Count) -> Count:
        """Returns the cycles from the last arrival to the release on a rectangle of PEs: to its center and back."""
        return (width + height) * self.hop_cycles + 4 * self.ramp_cycles

    def compute_launch_overhead(self, width: int, height: int) -> int:
        """Returns the cycles to start work on a rectangle of PEs, and to detect its completion."""
        if not self.far_host:
            return 0
        return self.launch_cycles + self.compute_barrier_cycles(width, height)

    @property
    def host_latency(self) -> int:
        """The cycles from the edge of the mesh to the host's memory, one way."""
        return math.ceil(self.host_access_us * self.clock_mhz / 2)

    def compute_host_link_seconds(self, size: int) -> float:
        """Returns the time that `size` bytes take on the host link, in either direction."""
        return 8 * size / (self.host_link_gbit_s * 1e9)

    def convert_to_seconds(self, cycles: float) -> float:
        return cycles / (self.clock_mhz * 1e6)


def list_builtin_machines() -> list[str]:
    return list_record_names(_DIRECTORY)


def load_machine(name_or_path: str | Path = DEFAULT_MACHINE) -> Machine:
    """Loads a built-in machine, or a TOML file whose missing keys come from its `base`, by default wse2."""
    path = find_file(name_or_path, _DIRECTORY, "machine")

    def build_machine(values: dict[str, Any]) -> Machine:
        if name_or_path == DEFAULT_MACHINE:
            return deserialize(Machine, values)
        base = _pop_base(values)
        return deserialize(Machine, {**serialize(base), "name": path.stem, **values})

    return read_record(path, build_machine)


def apply_overrides(overrides: Mapping[str, object]) -> Machine:
    """Returns the default machine with the keys of `overrides` changed."""
    return deserialize(Machine, _load_default_values() | dict(overrides))


def find_overrides(machine: Machine) -> dict[str, Any]:
    """Returns the keys in which `machine` differs from the default machine."""
    return {key: value for key, value in serialize(machine).items() if value != _load_default_values()[key]}


@functools.cache
def _load_default_values() -> dict[str, Any]:
    return serialize(load_machine())


def resolve_machine(description: MachineDescription) -> Machine:
    """Returns the machine for a name, a path, or a mapping with the keys of a machine file."""
    if not isinstance(description, Mapping):
        return load_machine(os.fspath(description))
    values = {str(key): _convert_numpy_number(value) for key, value in description.items()}
    try:
        return deserialize(Machine, serialize(_pop_base(values)) | values)
    except RecordError as error:
        raise InputError(f"error: machine: {error}") from None


def _convert_numpy_number(value: object) -> object:
    """Returns a NumPy number as an int or a float, and any other `value` unchanged."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return value
    return int(value) if isinstance(value, numbers.Integral) else float(value)


def _pop_base(values: dict[str, Any]) -> Machine:
    names = list_builtin_machines()
    base = str(values.pop("base", DEFAULT_MACHINE))
    require(base in names, f"'base' must be one of {', '.join(names)}{suggest_name(base, names)}")
    return load_machine(base)


def apply_settings(machine: Machine, settings: Mapping[str, str]) -> Machine:
    """Returns `machine` with the values of `--set KEY=VALUE`."""
    values: dict[str, Any] = serialize(machine)
    for key, text in settings.items():
        try:
            values[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            values[key] = text
    try:
        return deserialize(Machine, values)
    except RecordError as error:
        raise InputError(f"error: --set: {error}") from None
