"""The specification of a GPU."""

from pathlib import Path

from meshcc.sim.target.record_files import find_file, read_record
from meshcc.sim.target.records import Record, deserialize, require

DEFAULT_GPU = "h100"

_DIRECTORY = Path(__file__).parent / "sheets"
_MINIMUMS = {"fp32_tflop_s": 1e-6, "fp16_tflop_s": 1e-6, "memory_gb_s": 1e-6, "cache_mib": 0}
_MAXIMUM = 1e9


class Gpu(Record, frozen=True):
    """No field has a default, since a wrong value would invalidate the bound."""

    name: str
    fp32_tflop_s: float
    fp16_tflop_s: float
    memory_gb_s: float
    cache_mib: float

    def __post_init__(self) -> None:
        require(self.name.isprintable() and 0 < len(self.name) <= 60, "'name' must be one line of 1 to 60 characters")
        for key, minimum in _MINIMUMS.items():
            value = getattr(self, key)
            require(minimum <= value <= _MAXIMUM, f"'{key}' must be from {minimum:g} to {_MAXIMUM:g}, not {value}")


def load_gpu(name_or_path: str = DEFAULT_GPU) -> Gpu:
    """Loads a built-in GPU specification, or a TOML file."""
    path = find_file(name_or_path, _DIRECTORY, "GPU")
    return read_record(path, lambda values: deserialize(Gpu, {"name": path.stem, **values}))
