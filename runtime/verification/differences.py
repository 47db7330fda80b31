"""Finds and describes the first difference between two runs of a launch."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from meshcc.runtime.faults import describe_fault
from meshcc.sim.launch import Launch, Outcome
from meshcc.sim.memory import Segment


class Run(NamedTuple):
    launch: Launch  # its memory is as the launch left it
    outcome: Outcome


def _find_element_type(launch: Launch, segment: Segment) -> tuple[str, np.dtype, int]:
    """Returns the name of a parameter that points to `segment`, its element type, and its byte offset."""
    for parameter in launch.program.kernel.declared_parameters:
        address = int.from_bytes(launch.arguments[parameter.offset : parameter.offset + 8], "little")
        is_typed_pointer = parameter.kind[:2] in ("*f", "*i", "*u")
        if is_typed_pointer and launch.memory.find_segment(address) is segment:
            return parameter.name, np.dtype(parameter.kind[1:]), segment.get_offset(address)
    return f"the bytes of {segment.name}", np.dtype(np.uint8), 0


def _describe_buffer_difference(launch: Launch, actual: Segment, expected: Segment) -> str:
    is_different = actual.read(0, actual.size) != expected.data
    name, dtype, start = _find_element_type(launch, actual)
    index = (int(is_different.argmax()) - start) // dtype.itemsize
    offset = max(start + index * dtype.itemsize, 0)
    actual_value, expected_value = (
        np.frombuffer(segment.read(offset, dtype.itemsize).tobytes().ljust(dtype.itemsize, b"\0"), dtype)[0]
        for segment in (actual, expected)
    )
    total = f"{np.count_nonzero(is_different):,} bytes of {actual.name} differ"
    return f"element {index:,} of {name} is {actual_value}, and {expected_value} at -O0; {total}"


def _count_messages(outcome: Outcome) -> Counter[bytes]:
    """The order of messages follows their cycles, which optimization changes."""
    return Counter(text for _, _, text in outcome.printed)


def find_difference(actual: Run, expected: Run) -> str | None:
    """Describes the first difference in faults, memory or printed text. `expected` must not have faulted."""
    if fault := actual.outcome.fault:
        return f"it faults, and does not at -O0:\n{describe_fault(actual.launch, fault)}"
    for number, expected_segment in expected.launch.memory.segments.items():
        actual_segment = actual.launch.memory.segments[number]
        if not np.array_equal(actual_segment.read(0, actual_segment.size), expected_segment.data):
            return _describe_buffer_difference(actual.launch, actual_segment, expected_segment)
    actual_messages = _count_messages(actual.outcome)
    expected_messages = _count_messages(expected.outcome)
    for text in actual_messages - expected_messages:
        return f"it prints {text.decode(errors='replace')!r}, and does not at -O0"
    for text in expected_messages - actual_messages:
        return f"it prints {text.decode(errors='replace')!r} only at -O0"
    return None
