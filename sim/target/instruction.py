"""The types of the ISA table."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from functools import cached_property

from meshcc.sim.target.numbers import flush_subnormal_bits, get_integer_range, get_width, make_decoder, make_encoder

REGISTER_COUNT = 32
ZERO_REGISTER = 0
STACK_POINTER = 31
WARP_SIZE = 32


class Unit(Enum):
    """The functional unit that executes an instruction."""

    ARITHMETIC = auto()
    STATE = auto()
    CONTROL = auto()
    LOCAL = auto()
    REMOTE = auto()
    CHANNEL = auto()
    MESSAGE = auto()
    STREAM = auto()
    SYNC = auto()


class CounterKind(IntEnum):
    """What the engines count for each instruction."""

    EXECUTIONS = 0
    ELEMENTS = 1  # of a stream
    CYCLES = 2  # besides those of its class: a stream's beats, and the penalties of a branch


@dataclass(frozen=True)
class Field:
    """An immediate operand. One with `choices` is written by name, and one with a `default` may be left out."""

    name: str
    bits: int
    signed: bool = False
    choices: tuple[str, ...] = ()
    default: int | None = None

    def can_encode(self, value: int) -> bool:
        allowed = get_integer_range(self.bits, self.signed)
        if self.choices:
            allowed = range(len(self.choices))
        return allowed.start <= value < allowed.stop


def count_registers(number_format: str) -> int:
    return 2 if get_width(number_format) == 64 else 1


@dataclass(frozen=True, eq=False)
class Instruction:
    """A row of the ISA table.

    `operation` is the name without suffixes: `add`, `add.i` and `add.d` share one. A 64-bit operand takes any two
    registers, low word first. `function` gives the semantics of arithmetic and of branch conditions.
    """

    name: str
    operation: str
    unit: Unit
    results: tuple[str, ...]
    sources: tuple[str, ...]
    fields: tuple[Field, ...]
    cost: str
    meaning: str
    function: Callable[..., float] | None = field(default=None, repr=False)
    flops: int = 0
    flushes_subnormals: bool = False  # in its operands and its result

    @cached_property
    def result_registers(self) -> int:
        return sum(map(count_registers, self.results))

    @cached_property
    def source_registers(self) -> int:
        return sum(map(count_registers, self.sources))

    @cached_property
    def input_formats(self) -> tuple[str, ...]:
        """The formats of the arguments of `function`: the sources, and then the literal of an `.i` variant."""
        if self.name.endswith(".i"):
            return *self.sources, self.sources[-1]
        return self.sources

    @cached_property
    def evaluate(self) -> Callable[..., int]:
        """`function`, with bit patterns as its arguments and its result."""
        function = self.function
        decoders = [make_decoder(number_format) for number_format in self.input_formats]
        # A branch has no result, and gives its condition.
        encode = make_encoder(self.results[0] if self.results else "u32")
        assert function is not None

        def evaluate_bits(*inputs: int) -> int:
            return encode(function(*[decode(bits) for decode, bits in zip(decoders, inputs, strict=True)]))

        def evaluate_flushed_bits(*inputs: int) -> int:
            flushed_inputs = map(flush_subnormal_bits, inputs, self.input_formats, strict=True)
            return flush_subnormal_bits(evaluate_bits(*flushed_inputs), self.results[0])

        return evaluate_flushed_bits if self.flushes_subnormals else evaluate_bits
