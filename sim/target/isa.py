"""The ISA table. The `pe` dialect, the assembler, the disassembler and the reference page are derived from it.

opcodes.toml gives each row its number.
"""

import operator
import tomllib
from collections.abc import Callable, Iterator
from copy import replace
from pathlib import Path

from meshcc.sim.target.arithmetic import LITERAL, define_arithmetic_instructions, get_instruction_name
from meshcc.sim.target.halves import HALF_INSTRUCTIONS
from meshcc.sim.target.instruction import Field, Instruction, Unit
from meshcc.sim.target.numbers import get_width
from meshcc.sim.target.subnormals import FTZ_STREAM_OPERATIONS, FTZ_SUFFIX, derive_ftz_rows

SPECIAL_REGISTERS = (
    *(f"{name}.{axis}" for name in ("thread", "block", "block_dim", "grid_dim") for axis in "xyz"),
    "shared_bytes",
    "is_cooperative",
)
ATOMICS = (
    *("add", "fadd", "smin", "smax", "umin", "umax", "and", "or", "xor", "exch", "cas", "inc", "dec"),
    "fadd.ftz",  # it flushes subnormals in global memory, and is `fadd` in shared memory
)
TRAPS = ("trap", "assert", "unreachable", "bad_call", "mismatch", "bad_root")
STREAM_OPERATIONS = (
    *("mov", "swap", "add", "sub", "mul", "mad", "and", "or", "xor", "smin", "smax", "umin", "umax"),
    *("fadd", "fsub", "fmul", "fma", "fmin", "fmax"),
    *("cvt.f16.f32", "cvt.f32.f16"),
    *HALF_INSTRUCTIONS,
    *(operation + FTZ_SUFFIX for operation in FTZ_STREAM_OPERATIONS),
)
STREAM_MODES = ("unused", "register", "memory", "channel")
STREAM_OPERANDS = ("d", "a", "b", "c")

_WORD = "u32"
_PAIR = "u64"
_TARGET = Field("target", 22)
_OFFSET = Field("offset", 32, signed=True, default=0)
_SIZE = Field("size", 3, default=4)
_VARIABLE = Field("variable", 12, default=0)
_VOLATILE = Field("volatile", 1, default=0)
_CHANNEL = Field("channel", 12)
_TAG = Field("tag", 12)
_ATOMIC = Field("op", 5, choices=ATOMICS)


def _define_instruction(
    name: str,
    unit: Unit,
    results: tuple[str, ...],
    sources: tuple[str, ...],
    fields: tuple[Field, ...],
    meaning: str,
    cost: str = "simple",
) -> Instruction:
    return Instruction(
        name=name,
        operation=name.removesuffix(".d"),
        unit=unit,
        results=results,
        sources=sources,
        fields=fields,
        cost=cost,
        meaning=meaning,
    )


def _define_control_instructions() -> Iterator[Instruction]:
    control = Unit.CONTROL
    yield _define_instruction("exit", control, (), (), (), "Ends the thread.")
    yield _define_instruction("jump", control, (), (), (_TARGET,), "Goes to `target`.")
    branches: list[tuple[str, str, str, Callable[..., float]]] = [
        ("eq", "u32", "a == b", operator.eq),
        ("ne", "u32", "a != b", operator.ne),
        ("slt", "s32", "a < b, signed", operator.lt),
        ("sge", "s32", "a >= b, signed", operator.ge),
        ("ult", "u32", "a < b, unsigned", operator.lt),
        ("uge", "u32", "a >= b, unsigned", operator.ge),
    ]
    for name, kind, condition, function in branches:
        row = _define_instruction(
            f"b{name}", control, (), (kind, kind), (_TARGET,), f"Goes to `target` if {condition}."
        )
        yield replace(row, operation=name, function=function)
    frame = Field("frame", 22)
    yield _define_instruction(
        "call", control, (), (), (_TARGET, frame, Field("needs", 22)),
        "Adds `frame` to r31, stores its own address there and goes to `target`. Faults unless the stack has "
        "`needs` bytes from the new r31.",
        "wide",
    )  # fmt: skip
    yield _define_instruction(
        "ret", control, (), (), (), "Undoes the `call` whose address is at r31, and goes on after it.", "wide"
    )
    kind = Field("kind", 4, choices=TRAPS)
    yield _define_instruction(
        "trap", control, (), (), (kind, Field("note", 16, default=0)), "Faults, quoting the variant's `note`."
    )


def _define_state_instructions() -> Iterator[Instruction]:
    state = Unit.STATE
    word = (_WORD,)
    yield _define_instruction("li", state, word, (), (LITERAL,), "The literal.")
    yield _define_instruction(
        "special", state, word, (), (Field("which", 5, choices=SPECIAL_REGISTERS),), "An index or a size of the launch."
    )
    yield _define_instruction("param", state, word, (), (Field("word", 14),), "A word of the kernel's arguments.")
    yield _define_instruction(
        "segment", state, word, (), (Field("datum", 16),), "The high word of the address of a datum."
    )
    yield _define_instruction(
        "clock", state, (_PAIR,), (), (), "The cycle, counted from the start of the launch.", "wide"
    )
    yield _define_instruction(
        "printf", state, (), (_PAIR, _WORD), (), "Prints format a, with 8-byte arguments at b in SRAM.", "print"
    )


def _define_access_instructions(
    suffix: str, value: str, cost: str, size: tuple[Field, ...], vector: Field
) -> Iterator[Instruction]:
    local = _OFFSET, *size, _VARIABLE
    shared = *local, _VOLATILE, vector
    generic = _OFFSET, *size, _VOLATILE, vector
    remote = Unit.REMOTE
    rows = [
        ("ld.local", Unit.LOCAL, (value,), (_WORD,), local, "Loads from a + `offset` in the PE's SRAM."),
        ("st.local", Unit.LOCAL, (), (_WORD, value), local, "Stores b at a + `offset` in the PE's SRAM."),
        ("ld.shared", remote, (value,), (_WORD,), shared, "Starts a load from a + `offset` in shared memory."),
        ("st.shared", remote, (), (_WORD, value), shared, "Stores b at a + `offset` in shared memory."),
        ("ld", remote, (value,), (_PAIR,), generic, "Starts a load from pointer a + `offset`."),
        ("st", remote, (), (_PAIR, value), generic, "Stores b at pointer a + `offset`."),
        ("atom", remote, (value,), (_PAIR, value, value), (_ATOMIC,), "Starts `op` with b (and c for `cas`) at a."),
        ("red", remote, (), (_PAIR, value), (_ATOMIC,), "`atom` without a reply."),
    ]
    for name, unit, results, sources, fields, meaning in rows:
        yield _define_instruction(name + suffix, unit, results, sources, fields, meaning, cost)


def _define_memory_instructions() -> Iterator[Instruction]:
    yield from _define_access_instructions("", _WORD, "simple", size=(_SIZE,), vector=Field("vector", 2, default=0))
    yield from _define_access_instructions(".d", _PAIR, "wide", size=(), vector=Field("vector", 1, default=0))
    yield _define_instruction(
        "wait", Unit.REMOTE, (), (), (), "Stalls until every load that was started has its reply."
    )
    yield _define_instruction("fence", Unit.REMOTE, (), (), (), "Stalls until every store of this PE has landed.")
    yield _define_instruction(
        "check.shared", Unit.REMOTE, (), (_WORD,), (_OFFSET, Field("size", 4), _VARIABLE, Field("load", 1, default=0)),
        "Faults if a store or, with `load`, a load at a + `offset` in shared memory would.",
    )  # fmt: skip
    yield _define_instruction(
        "param.copy", Unit.LOCAL, (), (_WORD,), (Field("word", 14), Field("words", 14)),
        "Copies `words` words of the kernel's arguments, from `word` on, to a in SRAM, one a cycle.",
        "stream_setup",
    )  # fmt: skip


def _define_vector_fields() -> Iterator[Field]:
    yield Field("op", 6, choices=STREAM_OPERATIONS)
    for name in STREAM_OPERANDS:
        yield Field(name, 2, choices=STREAM_MODES, default=0)
        yield Field(f"{name}_of", 12, default=0)
        yield Field(f"{name}_offset", 24, signed=True, default=0)
        yield Field(f"{name}_stride", 18, signed=True, default=0)


def _define_vector_instructions() -> Iterator[Instruction]:
    yield _define_instruction(
        "stream", Unit.STREAM, (_WORD,), (_WORD,) * 5, (*_define_vector_fields(), Field("background", 1, default=0)),
        "d = `op`(a, b, c) for as many elements as the first register says.",
        "stream_setup",
    )  # fmt: skip
    outer_strides = [
        Field(f"{name}_{step}", 18, signed=True, default=0) for name in STREAM_OPERANDS for step in ("row", "plane")
    ]
    nested = _define_instruction(
        "stream.nested", Unit.STREAM, (_WORD,), (_WORD,) * 7, (*_define_vector_fields(), *outer_strides),
        "A `stream` in SRAM for each row of each plane. The last two registers count those.",
        "stream_setup",
    )  # fmt: skip
    yield replace(nested, operation="stream")
    yield _define_instruction(
        "stream.wait", Unit.STATE, (), (), (), "Stalls until every asynchronous vector instruction has ended."
    )


def _define_fabric_instructions() -> Iterator[Instruction]:
    channel = Unit.CHANNEL
    word = (_WORD,)
    yield _define_instruction("send", channel, (), word, (_CHANNEL,), "Sends a on a static channel.")
    yield _define_instruction(
        "recv", channel, word, (_WORD, _WORD), (_CHANNEL, Field("tap", 16, default=0)),
        "The next word on receive port b + `tap`; a, if the channel is optional and has no route to this PE.",
    )  # fmt: skip
    yield _define_instruction("has.flow", channel, word, (), (_CHANNEL,), "1 if this PE is a sender of the channel.")
    yield _define_instruction(
        "has.tap", channel, word, (), (_CHANNEL, Field("tap", 16, default=0)), "1 if this receive port has a route."
    )
    yield _define_instruction(
        "turn.open", channel, (), (), (_CHANNEL,), "Stalls until this PE's TDM phase on a channel."
    )
    yield _define_instruction("turn.close", channel, (), (), (_CHANNEL,), "Ends this PE's TDM phase.")
    yield _define_instruction(
        "msg.send", Unit.MESSAGE, (), (_WORD, _WORD), (_TAG,), "Sends b to thread a on the dynamic network."
    )
    yield _define_instruction(
        "msg.recv", Unit.MESSAGE, word, word, (_TAG,), "The next word with this `tag` from thread a."
    )


def _define_sync_instructions() -> Iterator[Instruction]:
    sync = Unit.SYNC
    word = (_WORD,)
    yield _define_instruction(
        "barrier", sync, word, word, (), "Waits for the block; the number of threads whose a is not 0."
    )
    yield _define_instruction("barrier.grid", sync, (), (), (), "Waits for the grid.")
    yield _define_instruction(
        "warp.vote", sync, word, (_WORD,) * 2, (), "Waits for the lanes of mask a; those whose b is not 0."
    )
    yield _define_instruction(
        "warp.shuffle", sync, word, (_WORD,) * 3, (), "Waits for the lanes of mask a; b of lane c."
    )
    yield _define_instruction(
        "warp.converge", sync, word, (), (), "Waits for the lanes that took this path; their mask."
    )
    yield _define_instruction(
        "yield", sync, (), (), (), "Marks one iteration of a spin loop: other threads may run first."
    )


def _define_machine_instructions() -> Iterator[Instruction]:
    for rows in (
        _define_control_instructions,
        _define_state_instructions,
        _define_memory_instructions,
        _define_fabric_instructions,
        _define_vector_instructions,
        _define_sync_instructions,
    ):
        yield from rows()


_COMPUTING_ROWS = (*define_arithmetic_instructions(), *HALF_INSTRUCTIONS.values())
ISA = {row.name: row for row in (*_define_machine_instructions(), *_COMPUTING_ROWS, *derive_ftz_rows(_COMPUTING_ROWS))}
OPCODES: dict[str, int] = tomllib.loads(Path(__file__).with_name("opcodes.toml").read_text())
BY_OPCODE = {opcode: ISA[name] for name, opcode in OPCODES.items()}


def get_element_sizes(operation: str) -> tuple[int, ...]:
    """Returns the element size in bytes of the destination of a vector `operation`, and then of each source."""
    if operation == "swap":
        return (4,) * len(STREAM_OPERANDS)
    row = ISA[operation]
    return tuple(get_width(number_format) // 8 for number_format in (*row.results, *row.sources))


def evaluate_atomic(operation: str, width: int, old: int, value: int, replacement: int) -> int:
    """Returns the value that an atomic `operation` stores where memory held `old`."""
    match operation:
        case "exch":
            return value
        case "cas":
            return replacement if old == value else old
        case "inc":
            return 0 if old >= value else old + 1
        case "dec":
            return value if old == 0 or old > value else old - 1
        case _:
            return ISA[get_instruction_name(operation, width)].evaluate(old, value)
