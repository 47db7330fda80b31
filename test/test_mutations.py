"""However an input is changed, the outcome is success or a clear error."""

import contextlib
import json
import re
import struct
import zlib

import numpy as np
import pytest
from harness import ROOT, build_image
from hypothesis import given, settings
from hypothesis import strategies as st

from meshcc.compiler import InputError
from meshcc.compiler.backend.assembly.assembler import assemble
from meshcc.compiler.backend.assembly.disassembler import disassemble
from meshcc.runtime import CudaError, Device
from meshcc.sim.target.container import decode_image, encode_image
from meshcc.sim.target.machine import load_machine

pytestmark = pytest.mark.slow


SOURCE = (ROOT / "test/images/sections.cu").read_text()
IMAGE = (ROOT / "test/images/format1/sections.pe").read_bytes()
MACHINE = (ROOT / "sim/target/machines/wse2.toml").read_text()
ASSEMBLY = re.sub(r"(?m)^\s*\.(host|text).*\n", "", disassemble(decode_image(IMAGE)))
ODD = ["0", "-1", "1", "7", "4096", "99999999999999999999", "1e9", '""', "[]", "{}", "null", "true", "*", "(", "\0"]


@st.composite
def mutated(draw, text):
    """Drops, repeats or replaces a few tokens."""
    tokens = re.findall(r"\w+\s*|\W\s*", text)
    rng = draw(st.randoms(use_true_random=True))
    for _ in range(rng.randint(1, 2)):
        numbers = [index for index, token in enumerate(tokens) if token[:1].isdigit()]
        at = rng.choice(numbers if numbers and rng.random() < 0.5 else range(len(tokens)))
        ending = tokens[at][len(tokens[at].rstrip()) :]
        tokens[at] = rng.choice(
            ["", tokens[at] * 2, rng.choice(tokens), rng.choice(ODD) + ending, rng.choice(ODD[:4]) + ending]
        )
    return "".join(tokens)


@contextlib.contextmanager
def expect_success_or_clear_error():
    try:
        yield
    except InputError as error:
        assert re.match(r"(\S.*: )?error: \S", str(error))


def create_argument(parameter, device):
    """The change may have been to the kernel's signature."""
    if parameter.kind.startswith("*"):
        return device.zeros(2, np.int32 if parameter.kind == "*V" else parameter.kind[1:])
    return {"V": bytes(parameter.size), "b1": 1}.get(parameter.kind, 23)


def run_kernels(image):
    """Only device code runs: a changed host program could do anything."""
    device = Device(engine="interp", max_cycles=3000)
    with contextlib.suppress(CudaError):
        launchers = device.load(image)
        for kernel in image.kernels:
            launchers[kernel.name][1, (6, 4)](*(create_argument(each, device) for each in kernel.parameters))


def test_the_unmutated_inputs_run():
    """Otherwise an error on every input would pass the tests below."""
    run_kernels(build_image(SOURCE.partition("\n")[2]))
    run_kernels(assemble(ASSEMBLY, "test.s"))
    run_kernels(decode_image(IMAGE))


@settings(max_examples=40)
@given(mutated(SOURCE.partition("\n")[2]))
def test_source(text):
    with expect_success_or_clear_error():
        run_kernels(build_image(text))


@settings(max_examples=150)
@given(mutated(ASSEMBLY))
def test_assembly(text):
    with expect_success_or_clear_error():
        image = assemble(text, "test.s")
        assert encode_image(assemble(disassemble(image), "again.s")) == encode_image(image)
        run_kernels(image)


@settings(max_examples=150)
@given(st.data())
def test_image_with_a_good_checksum(data):
    sections, position = [], 24
    while position < len(IMAGE):
        tag, size = struct.unpack_from("<4sI", IMAGE, position)
        sections.append((tag, json.dumps(json.loads(zlib.decompress(IMAGE[position + 8 :][:size])))))
        position += 8 + size
    chosen = data.draw(st.sampled_from([b"MACH", b"KERN", b"DATA", b"CODE", b"ROUT", b"hint", b"line"]))
    payloads = [(tag, zlib.compress((data.draw(mutated(t)) if tag == chosen else t).encode())) for tag, t in sections]
    body = b"".join(struct.pack("<4sI", tag, len(payload)) + payload for tag, payload in payloads)
    with expect_success_or_clear_error():
        run_kernels(decode_image(IMAGE[:12] + struct.pack("<IQ", zlib.crc32(body), len(body)) + body))


@settings(max_examples=100)
@given(st.integers(0, len(IMAGE) - 1), st.integers(0, 255))
def test_image_with_a_changed_byte(position, byte):
    with expect_success_or_clear_error():
        assert decode_image(IMAGE[:position] + bytes([byte]) + IMAGE[position + 1 :]) == decode_image(IMAGE)


@settings(max_examples=150)
@given(text=mutated(re.sub("#.*", "", MACHINE)))
def test_machine_file(text, tmp_path_factory):
    (path := tmp_path_factory.getbasetemp() / "machine.toml").write_text(text)
    with expect_success_or_clear_error():
        assert load_machine(path).pe_count > 0
