"""Format 2 to 3: the machine has every key, and a kernel's IR has an optimization level instead of a pipeline."""

import functools
import re
import tomllib
from pathlib import Path
from typing import Any

from meshcc.sim.target.sections import Sections, decode_section, encode_section

_PIPELINE_ATTRIBUTE = re.compile(r'mesh\.pipeline = "([^"]*)"(?:, )?')
# The last pipeline of format 2, as LEVEL:PASS with the lowest optimization level that ran the pass.
_PIPELINE = """
    0:inline 0:promote 0:expand-copies 0:promote 0:fuse-multiply-add 0:pass-views
    0:specialize 1:fold 1:if-convert 2:widen-counters 1:fold 1:promote 1:cse 0:infer-spaces 0:synchronize-warps
    2:forward-tiles 2:promote 2:fold 2:cse 2:unroll 2:if-convert 2:fold 2:integer-coordinates 0:check-collectives
    2:warps-to-barriers 2:shared-to-exchange 2:reduce-atomics 2:promote 2:fold 2:cse
    2:shuffles-to-shifts 2:remove-barriers 2:keep-in-registers 2:promote 2:fold 1:layout-hints
    0:choose-networks 0:place 1:place-blocks 0:lower-to-channels 0:lower-to-messages 0:route 0:verify-schedule
    0:promote 1:fold 1:if-convert 1:cse 1:licm 1:infer-spaces 2:narrow-arithmetic 2:fold
    2:split-loops 2:licm 2:unswitch-loops 2:form-streams 2:fold 2:nest-streams 2:unroll 2:form-streams
    1:expand-divisions 1:licm 2:reduce-strength 1:fold 1:cse 2:overlap-exchanges 1:overlap-loads 2:overlap-streams
    0:select-instructions 0:allocate-registers 0:insert-waits
"""


@functools.cache
def _load_machine_defaults() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("format2_machine.toml").read_text())


def is_former_machine_value(key: str, value: object) -> bool:
    """Whether `value` is what an image of format 1 or 2 has for the machine key `key` if it does not state one."""
    return _load_machine_defaults().get(key) == value


def _list_passes(level: int, first_pass: str) -> list[str]:
    entries = (entry.split(":") for entry in _PIPELINE.split())
    names = [name for lowest_level, name in entries if int(lowest_level) <= level]
    return names[names.index(first_pass) :]


def _is_subsequence(names: list[str], pipeline: list[str]) -> bool:
    remaining = iter(pipeline)
    return all(name in remaining for name in names)


def _infer_options(steps: list[str], has_plugins: bool) -> dict[str, Any]:
    """Returns the level and the disabled passes that give `steps`, or else `steps` as an explicit pipeline."""
    names = [step.partition("{")[0] for step in steps]
    is_deferred = names[0] == "inline"
    for level in range(3):
        pipeline = _list_passes(level, "inline" if is_deferred else "specialize")
        if not has_plugins and _is_subsequence(names, pipeline):
            return {"deferred": is_deferred, "level": level, "disabled_passes": sorted(set(pipeline) - set(names))}
    return {"passes": steps}


def _migrate_kernel_ir(kernel_ir: dict[str, Any], has_plugins: bool) -> dict[str, Any]:
    (pipeline,) = _PIPELINE_ATTRIBUTE.findall(kernel_ir["text"].partition("\n")[0])
    return {
        "kernel": kernel_ir["kernel"],
        "ir_version": 1,
        "text": _PIPELINE_ATTRIBUTE.sub("", kernel_ir["text"], count=1),
        "integers": kernel_ir.get("integers", []),
        "pointers": kernel_ir.get("pointers", []),
        "offset_bits": 64 if kernel_ir.get("has_whole_indices") else 32,
        **_infer_options(pipeline.split(","), has_plugins),
    }


def _drop_inexact_accesses(sections: Sections) -> Sections:
    """The earliest access descriptors were only estimates. Without them, a variant may access any buffer."""
    kernels = decode_section(sections[b"KERN"])
    variants = [variant for kernel in kernels for variant in kernel.get("variants", [])]
    accesses = decode_section(sections[b"hint"]) if b"hint" in sections else [None] * len(variants)
    for index, variant in enumerate(variants):
        if not variant.get("hints_are_exact"):
            variant["indirect"] = True
            accesses[index] = None
    return {b"KERN": encode_section(kernels), b"hint": encode_section(accesses)}


def migrate_sections(sections: Sections) -> Sections:
    migrated = dict(sections)
    migrated[b"MACH"] = encode_section(_load_machine_defaults() | decode_section(sections[b"MACH"]))
    if b"KERN" in sections:
        migrated |= _drop_inexact_accesses(sections)
    if b"late" in sections:
        kernel_irs = [
            _migrate_kernel_ir(kernel_ir, b"plug" in sections) for kernel_ir in decode_section(sections[b"late"])
        ]
        migrated[b"late"] = encode_section(kernel_irs)
    return migrated
