"""Sources, machine files and images, however they were saved or damaged."""

import copy
import struct
import zlib

import numpy as np
import pytest
from harness import ROOT, launch_on_both, meshcc, meshrun

from meshcc.compiler import InputError, compile_file
from meshcc.sim.target.container import decode_image, encode_image
from meshcc.sim.target.machine import load_machine

STORED = ROOT / "test" / "images"
SOURCE = '// café\n__device__ char name[] = "é";\n__global__ void k(int *p) { *p = \\\n __LINE__ + sizeof name; }\n'
SAVED = [("utf-8-sig", "\n"), ("utf-8", "\r\n"), ("cp1252", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\n")]


@pytest.mark.parametrize(("encoding", "newline"), SAVED)
def test_any_encoding_gives_the_same_image(encoding, newline, tmp_path):
    (directory := tmp_path / "dossier d'été").mkdir()
    source, machine, images = directory / "mon noyau.cu", directory / "ma machine.toml", []
    for way in (("utf-8", "\n"), (encoding, newline)):
        source.write_text(SOURCE, way[0], newline=way[1])
        machine.write_text("# größer\nhop_cycles = 3\n", way[0], newline=way[1])
        images.append(compile_file(source, block=1, machine=machine))
    assert encode_image(images[0]) == encode_image(images[1])
    assert images[1].machine.hop_cycles == 3
    assert launch_on_both(images[1], 1, 1, np.zeros(1, np.int32))[0][0][0] == 4 + 3


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("width = 4\nhop_cycle = 2", r":2:1: error: .*'hop_cycle'.*'hop_cycles'"),
        ("width = 0", "'width' must be from 1 to 16384, not 0"),
        ("colours = 2.5", "'colours' must be an integer"),
        ("clock_mhz = nan", "'clock_mhz' must be from"),
        ('base = "wse4"', "'base' must be one of wse2, wse3"),
        ("width = ", ":1:.*error"),
        ("", ":1:1: error: the file is empty"),
        (" \r\n", "the file is empty"),
    ],
)
def test_a_bad_machine_file_is_refused(text, words, source_file):
    with pytest.raises(InputError, match=words):
        load_machine(source_file(text, "machine.toml"))


def test_a_machine_file_builds_on_its_base(source_file):
    machine = load_machine(source_file('base = "wse3"\nwidth = 10', "narrow.toml"))
    assert machine == copy.replace(load_machine("wse3"), name="narrow", width=10)


def append_section(data, tag):
    body = data[24:] + struct.pack("<4sI", tag, 3) + b"abc"
    return data[:12] + struct.pack("<IQ", zlib.crc32(body), len(body)) + body


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[:-9], "truncated"),
        (lambda data: b"", "not a .pe image"),
        (lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:], "damaged"),
        (lambda data: data[:8] + b"\x63" + data[9:], "newer"),
        (lambda data: append_section(data, b"NEXT"), "newer"),
    ],
)
def test_a_bad_image_is_refused_in_one_line(damage, words, tmp_path):
    (image := tmp_path / "bad.pe").write_bytes(damage((STORED / "format1/sections.pe").read_bytes()))
    (line,) = meshrun(image, status=1).stderr.splitlines()
    assert line.startswith(f"{image}: error: ")
    assert words in line


def test_an_unknown_optional_section_is_skipped():
    data = (STORED / "format1/sections.pe").read_bytes()
    assert decode_image(append_section(data, b"next")) == decode_image(data)


@pytest.mark.parametrize("name", ["program.cu", "own.h", "link.pe"])
def test_the_output_never_replaces_an_input(name, source_file):
    header, source = source_file("#define N 1", "own.h"), source_file('#include "own.h"\nint main() {}')
    (source.parent / "link.pe").symlink_to(source)
    assert "would overwrite the input" in meshcc(source, "-o", source.parent / name, status=2).stderr
    assert (header.read_text(), source.read_text()[:8]) == ("#define N 1", "#include")
