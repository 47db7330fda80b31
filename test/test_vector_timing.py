"""The pace of streams and the cost of branches, on hand-written assembly whose cost is worked out on paper."""

import random

import numpy as np
import pytest
from harness import capture_fault, launch_on, launch_on_both
from test_timing import assemble_kernel, run_kernel

from meshcc.sim.support.errors import InputError
from meshcc.sim.target.isa import STREAM_OPERATIONS, get_element_sizes
from meshcc.sim.target.machine import resolve_machine
from meshcc.sim.target.records import RecordError
from meshcc.sim.target.validation import check_image

SETUP = 10


def format_operand(name, offset, stride):
    return f"{name}=memory, {name}_offset={offset}, {name}_stride={stride}"


def count_beats(operation, *places, count=32, **machine):
    """The cycles of a stream after its set-up. A place is an offset and a stride, or None for a register."""
    named = zip("dabc", places, strict=False)
    operands = [format_operand(name, *place) if place else f"{name}=register" for name, place in named]
    code = f"li r1, {count} | stream r0, r1, r0, r0, r0, r0, op={operation}, {', '.join(operands)}"
    return run_kernel(code, **machine).cycles - SETUP - 2


def test_a_taken_branch_and_a_jump_have_a_penalty():
    """Five rounds of two instructions, of which four branch back."""
    code = "li r1, 5 | again: | sub.i r1, r1, 1 | bne r1, r0, again | jump end | end:"
    assert run_kernel(code).cycles == 1 + 5 * 2 + 4 * 2 + 3 + 1
    assert run_kernel(code, branch_penalty_cycles=7).pe_cycles["compute"] == 1 + 5 * 2 + 4 * 7 + 8 + 1


@pytest.mark.parametrize(
    ("operation", "width", "key"),
    [
        ("mov", 2, "simd_move"),
        ("fadd", 2, "simd_f32_add"),
        ("fma", 1, "simd_f32_multiply"),
        ("fma.f16", 4, "simd_f16"),
        ("fmul.bf16", 4, "simd_f16"),
        ("fma.f32.f16", 2, "simd_mixed"),
        ("add.u16", 4, "simd_i16"),
    ],
)
def test_each_kind_has_its_width(operation, width, key):
    target, source, *others = get_element_sizes(operation)
    places = (0, target), (256, source), *[None] * len(others)
    assert count_beats(operation, *places, count=31) == -(-31 // width)
    assert count_beats(operation, *places, **{key: 2 * width}) == 16 // width


def test_a_pair_is_two_halves():
    assert [count_beats("fadd.f16x2", (0, 4), (256, 4), None, simd_f16=width) for width in (1, 2, 4)] == [64, 32, 16]
    assert [run_kernel("fadd.f16x2 r1, r1, r1", simd_f16=width).cycles for width in (1, 2)] == [3, 2]


def test_what_is_not_contiguous_or_needs_its_own_results_has_a_width_of_one():
    assert count_beats("mov", (0, 8), (256, 4)) == 32
    assert count_beats("fadd", None, (0, 4), None) == 32
    assert count_beats("fadd", (4, 4), (0, 4), None) == 32
    assert count_beats("fadd", (8, 4), (0, 4), None) == count_beats("fadd", (0, 4), (4, 4), None) == 16


def test_two_reads_conflict_in_a_bank():
    """The pattern of wse2's banks repeats after four words."""
    assert [count_beats("fmul", (0, 4), (0, 4), (256 + 4 * words, 4)) for words in range(5)] == [64, 32, 32, 32, 64]
    assert [count_beats("fadd", (0, 4), (0, 4), (256 + 4 * words, 4)) for words in range(5)] == [32, 32, 16, 32, 32]
    assert count_beats("fmul", (0, 4), (0, 4), (256, 4), sram_banks=0) == 32
    assert count_beats("fmul", (0, 4), (0, 4), (256 + 16, 4), sram_banks=16) == 32


def test_reads_with_different_strides_conflict_now_and_then():
    assert count_beats("fmul", (0, 4), (0, 4), (256, 8)) == 32 + 8
    assert count_beats("fmul", (0, 4), (0, 4), (256 + 4, 12), count=16) == 16


def test_sram_has_two_read_ports():
    assert count_beats("fma", (0, 4), (0, 4), (132, 4), (264, 4)) == 64
    assert count_beats("fma", (0, 4), (132, 4), (132, 4), (264, 4)) == 32
    assert count_beats("fma", (0, 4), (0, 0), (132, 4), (264, 4)) == 32


NESTED = """li r1, 6 | li r2, {rows} | li r3, 2
    stream.nested r0, r1, r0, r0, r0, r0, r2, r3, op=mov, d=memory, d_stride=4, d_row=32, d_plane=256, a=register"""


def test_rows_share_a_set_up():
    assert run_kernel(NESTED.format(rows=5)).cycles == 3 + SETUP + 10 * 3 + 9 + 1
    assert run_kernel(NESTED.format(rows=5), stream_row_cycles=4).cycles == 3 + SETUP + 10 * 3 + 9 * 4 + 1
    assert run_kernel(NESTED.format(rows=-1)).cycles == 3 + SETUP + 1


def test_the_last_row_must_lie_in_sram():
    assert "at offset 532 of local memory" in str(
        capture_fault(assemble_kernel(NESTED.format(rows=9), 1), 1, 1, np.zeros(1, np.int32))
    )


def test_a_machine_refuses_more_dimensions_than_it_has():
    with pytest.raises(RecordError, match="3 dimensions, and the machine's `stream_dimensions` is 2"):
        check_image(assemble_kernel(NESTED.format(rows=1), 1, stream_dimensions=2))


@pytest.mark.parametrize("changes", [{"simd_f16": 3}, {"sram_banks": 1}, {"link_words": 0}])
def test_impossible_machines(changes):
    with pytest.raises(InputError, match=next(iter(changes))):
        resolve_machine(changes)


# Thread 0 sends 20 words after 200 cycles. Thread 1 starts to receive them in cycle 5 + 10, and has work of its own.
LATE = """special r2, thread.x | li r1, 20 | bne r2, r0, receiver | sdiv r3, r1, r1 | sdiv r3, r1, r1 | sdiv r3, r1, r1
    sdiv r3, r1, r1 | stream r0, r1, r0, r0, r0, r0, op=mov, d=channel, a=register | exit
receiver: | stream r0, r1, r0, r0, r0, r0, op=mov, d=memory, d_stride=4, a=channel, background=1 | {} stream.wait"""


def test_the_thread_works_while_a_vector_instruction_in_the_background_waits():
    """The first word comes in cycle 3 + 200 + 10 + 6."""
    short, long = (LATE.format("sdiv r3, r1, r1 |" * count) for count in (3, 6))
    assert run_kernel(short, 2, 1).cycles == 219 + 20 + 2
    assert run_kernel(short, 2, 1).pe_cycles["channel"] == 219 - 15 - 150
    assert run_kernel(short, 2, 1, background_streams=0).cycles == 219 + 20 + 150 + 2
    assert run_kernel(long, 2, 1).cycles == 15 + 300 + 20 + 2
    assert run_kernel(long, 2, 1, background_takes_core=False).cycles == 15 + 300 + 2


def test_one_vector_instruction_too_many_waits_for_the_others():
    empty = "stream r0, r0, r0, r0, r0, r0, op=mov, d=memory, a=channel, background=1 | sdiv r3, r1, r1 |"
    assert run_kernel(LATE.format(empty), 2, 1, background_streams=2).cycles == 239 + 2
    assert run_kernel(LATE.format(empty), 2, 1, background_streams=1).cycles == 239 + SETUP + 50 + 2


WIDE = """special r2, thread.x | li r1, 100 | bne r2, r0, receiver
    stream r0, r1, r0, r0, r0, r0, op=mov, d=channel, a=memory, a_stride=4 | exit
receiver: | stream r0, r1, r0, r0, r0, r0, op=mov, d=memory, d_stride=4, a=channel"""


@pytest.mark.parametrize(("link_words", "simd_move", "width"), [(1, 2, 1), (2, 2, 2), (4, 2, 2), (4, 4, 4)])
def test_a_wide_link_carries_a_beat_of_a_vector_instruction(link_words, simd_move, width):
    record = run_kernel(WIDE, 31, 30, link_words=link_words, simd_move=simd_move)
    assert record.cycles == 3 + SETUP + 35 + 100 // width + 1


@pytest.mark.slow
def test_a_wide_link_relieves_the_dynamic_network_but_not_an_owner_pe():
    """Each thread of the western half stores 40 words at the like place in the eastern half, or all at one place."""
    code = (
        """special r3, thread.x | li r4, 16 | bsge r3, r4, end | param r1, word=0 | param r2, word=1
        mul.i r3, r3, {step} | add r1, r1, r3 |"""
        + "st r1:r2, r0, offset=64 |" * 40
        + "end:"
    )

    def cycles(engine, step, link_words):
        image = assemble_kernel(code.format(step=step), 32, link_words=link_words)
        return launch_on(engine, image, 1, 32, np.zeros(32, np.int32))[1].cycles

    for engine in ("jit", "interp", "packet"):
        assert cycles(engine, 4, link_words=1) >= 16 * 80
        assert 4 * 80 <= cycles(engine, 4, link_words=4) < 8 * 80
        assert cycles(engine, 0, link_words=4) >= 16 * 80


def draw_vector_instruction(rng, operation):
    """On 128 words of SRAM, from addresses that differ between the threads."""
    operands = []
    sizes = get_element_sizes(operation)
    folds = rng.random() < 0.15 and sizes[0] == sizes[-1]
    for position, (name, size) in enumerate(zip("dabc", sizes, strict=False)):
        if (position in (0, len(sizes) - 1) and folds) or (position and rng.random() < 0.2):
            operands.append(f"{name}=register")
            continue
        stride, row, plane = (size * rng.choice(choices) for choices in ((1, 1, 1, 0, 2, -1), (0, 3, -4), (0, 5)))
        operands.append(
            f"{format_operand(name, 192 + size * rng.randrange(16), stride)}, {name}_row={row}, {name}_plane={plane}"
        )
    registers = ", ".join(rng.choice(("r0", "r6")) if "memory" in text else "r7" for text in operands)
    registers += ", r0" * (4 - len(operands))
    return f"stream.nested r8, r5, {registers}, r9, r9, op={operation}, {', '.join(operands)} | xor r7, r7, r8"


@pytest.mark.slow
@pytest.mark.parametrize("machine", [{}, {"simd_f16": 8, "simd_move": 8, "simd_mixed": 4, "sram_banks": 16}])
def test_the_engines_agree_on_every_vector_instruction(machine):
    rng = random.Random(len(machine))
    data = np.random.default_rng(0).integers(0, 1 << 32, (20, 128), np.uint32).view(np.int32)
    copy = "mov r4, r0 | {name}: | add r10, r1, r4 | {move} | add.i r4, r4, 4 | bne r4, r11, {name}"
    lines = ["special r3, thread.x | param r1, word=0 | param r2, word=1 | li r11, 512 | mad r1, r3, r11, r1"]
    lines += ["and.i r5, r3, 11 | and.i r6, r3, 12 | and.i r9, r3, 1 | add.i r9, r9, 1 | mul.i r7, r3, 0x3c213f07"]
    lines += [copy.format(name="fill", move="ld r8, r10:r2 | wait | st.local r4, r8")]
    lines += [draw_vector_instruction(rng, operation) for operation in STREAM_OPERATIONS if operation != "swap"]
    lines += ["st.local r0, r7", copy.format(name="drain", move="ld.local r8, r4 | st r10:r2, r8")]
    (result,), _ = launch_on_both(assemble_kernel("|".join(lines), 20, **machine), 1, 20, data)
    assert (result[1:4, 40:70] != data[1:4, 40:70]).any()
