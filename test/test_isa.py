"""The ISA table: its opcodes never change, every row round-trips, and the engines agree on all arithmetic."""

import itertools
import random

import numpy as np
from harness import ROOT, launch_on_both

from meshcc.compiler.backend.assembly.assembler import assemble
from meshcc.compiler.backend.assembly.instructions import format_instruction
from meshcc.sim.target.encoding import Op, decode_ops, encode_ops
from meshcc.sim.target.instruction import Unit
from meshcc.sim.target.isa import BY_OPCODE, ISA

# As words: small numbers, the ends of the integers, and the high words of special floats and doubles.
EDGES = [0, 1, 31, 32, 0xFFFFFFFF, 0x7FFFFFFF, 0x80000000, 0x3F000000, 0x40200000, 0xC0490FDB, 0x4F800000, 0x7F800000]
EDGES += [0x7FF00000, 0x43E00000, 0x7C00, 0x477FF000, 0x00800000, 0x80C00000]


def test_instructions_are_encoded_as_stored_images_have_them():
    stored = [line.split(" ", 1) for line in (ROOT / "test/images/encodings.txt").read_text().splitlines()]
    for code, text in stored:
        assert format_instruction(decode_ops(bytes.fromhex(code))[0]).split() == text.split()
    assert {text.split()[0] for _, text in stored} == set(ISA) == {row.name for row in BY_OPCODE.values()}


def test_every_instruction_decodes_to_itself():
    rng = random.Random(0)
    for row in BY_OPCODE.values():
        results, sources = (tuple(rng.choices(range(32), k=n)) for n in (row.result_registers, row.source_registers))
        fields = {
            f.name: rng.randrange(len(f.choices) or 1 << f.bits) - f.signed * (1 << f.bits - 1) for f in row.fields
        }
        op = Op(row, results, sources, fields)
        assert decode_ops(encode_ops([op])) == {0: op}


def test_the_engines_agree_on_every_arithmetic_row():
    """Each thread has six words of operands, and then two words for each row's result."""
    rows = [row for row in ISA.values() if row.unit is Unit.ARITHMETIC]
    width = 6 + 2 * len(rows)
    lines = ['.kernel name="k"', '.parameter name="p" c_type="unsigned *" kind="*u4" offset=0 size=8', ".variant"]
    lines += [
        "param r1, word=0",
        "param r2, word=1",
        "special r3, thread.x",
        f"mul.i r3, r3, {4 * width}",
        "add r1, r1, r3",
    ]
    lines += [*(f"ld r{10 + k}, r1:r2, offset={4 * k}" for k in range(6)), "wait"]
    for number, row in enumerate(rows):
        sources = [(10 + 2 * k, 11 + 2 * k)[0 if kind.endswith("64") else 1 :] for k, kind in enumerate(row.sources)]
        op = Op(row, (4, 5)[: row.result_registers], sum(sources, ()), {field.name: 33 for field in row.fields})
        lines += [format_instruction(op), f"st.d r1:r2, r4:r5, offset={24 + 8 * number}"]
    data = np.zeros((len(EDGES) ** 2, width), np.uint32)
    data[:, :6] = np.random.default_rng(0).choice([0, 0, 0xFFFFFFFF, 0x3FC00001], (len(data), 6))
    data[:, [1, 3]] = list(itertools.product(EDGES, repeat=2))
    (got,), _ = launch_on_both(assemble("\n".join([*lines, "exit"]), "test.s"), 1, len(data), data)
    np.testing.assert_array_equal(got[:, 6 + 2 * [row.name for row in rows].index("add")], data[:, 1] + data[:, 3])
