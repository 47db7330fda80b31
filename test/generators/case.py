"""What a generator makes."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Case:
    """`source` defines `kernel`, which has no undefined behaviour, and no race whose outcome a GPU leaves open."""

    source: str
    grid: tuple
    block: tuple
    arguments: tuple  # ints and arrays; an array that stands twice is one buffer
    shared_bytes: int = 0
    knowledge: str = "block"  # what the compiler is told at -O2: "nothing", the "block", or the whole "launch"
    ordered: bool = False  # its counters depend on the order of its atomics
    machine: dict = field(default_factory=dict)  # changes to wse2
    replicates_all: bool = False  # the runtime makes replicas and partial results wherever it may
    expected: list | None = None  # the arrays afterwards, if the CPU cannot run it
    compared_buffer_count: int | None = None  # the later buffers are scratch memory
    max_cycles: int = 10_000_000

    def list_buffers(self):
        """Each array once."""
        arrays = (each for each in self.arguments if isinstance(each, np.ndarray))
        return list({id(array): array for array in arrays}.values())

    def substitute_buffers(self, buffers):
        """The arguments, with something else in place of each of `buffers()`."""
        replacements = dict(zip(map(id, self.list_buffers()), buffers, strict=True))
        return [replacements.get(id(each), each) for each in self.arguments]


def draw_words(rng, count, limit):
    return np.random.default_rng(rng.getrandbits(32)).integers(0, limit, count, np.uint32)
