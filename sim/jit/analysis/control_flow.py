"""The control flow of PE code: basic blocks, resume points, known values and liveness."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from meshcc.sim.program import Program
from meshcc.sim.target.encoding import Op
from meshcc.sim.target.instruction import REGISTER_COUNT, STACK_POINTER, ZERO_REGISTER, Unit
from meshcc.sim.target.isa import SPECIAL_REGISTERS

# A block-uniform value that can be rematerialized, and so needs no state: its instruction and that one's field.
KnownValue = tuple[str, int]
# An address, and whether lanes wait inside the instruction there, after its first half, or before it.
ResumePoint = tuple[int, bool]

MAY_BLOCK = ("send", "recv", "turn.open", "msg.send", "msg.recv")
MAY_USE_CHANNELS = ("send", "recv", "stream")
_IGNORES_NAN_PAYLOAD = (
    "fadd",
    "fsub",
    "fmul",
    "fdiv",
    "fma",
    "fmin",
    "fmax",
    "sqrt",
    "feq",
    "fne",
    "flt",
    "fle",
    "fgt",
    "fge",
)
_ENDS_BLOCK = ("turn.close", "yield")


def waits_inside(op: Op) -> bool:
    if op.instruction.name == "stream":
        return any(op.stream_channels)
    return op.instruction.name == "call" or (op.instruction.unit is Unit.SYNC and op.instruction.name != "yield")


@dataclass(eq=False)
class BasicBlock:
    addresses: list[int]
    successors: list[int] = field(default_factory=list[int])


class ControlFlowGraph:
    def __init__(self, program: Program, is_gated: Callable[[Op], bool]) -> None:
        self.program = program
        self.ops = program.ops
        self.blocks = self._find_blocks()
        resume_points = {(start, False) for start in self.blocks}
        resume_points |= {(a, False) for a, op in self.ops.items() if op.instruction.name in MAY_BLOCK or is_gated(op)}
        resume_points |= {(a, True) for a, op in self.ops.items() if waits_inside(op)}
        # Numbered in address order: running the lowest first is what brings diverged lanes back together.
        self.resume_points: dict[ResumePoint, int] = {
            point: number for number, point in enumerate(sorted(resume_points))
        }
        self.known: dict[int, dict[int, KnownValue]] = {}  # before each reachable instruction
        self._propagate_constants()
        self.live: dict[int, frozenset[int]] = {}  # before each reachable instruction
        self.live_out: dict[int, frozenset[int]] = {}  # after each block
        self._find_liveness()

    def _find_blocks(self) -> dict[int, BasicBlock]:
        ops = self.ops
        after = self.program.get_next_address
        starts = {0} | {op.fields["target"] for op in ops.values() if "target" in op.fields}
        starts |= {after(a) for a, op in ops.items() if op.instruction.unit is Unit.CONTROL}
        starts |= {after(a) for a, op in ops.items() if op.instruction.name in _ENDS_BLOCK}
        starts |= {a for a, op in ops.items() if op.instruction.name == "turn.open"}  # lockstep ends before it
        blocks: dict[int, BasicBlock] = {}
        current = BasicBlock([])
        for address in ops:
            if address in starts:
                current = blocks[address] = BasicBlock([])
            current.addresses.append(address)
        returns = [after(address) for address, op in ops.items() if op.instruction.name == "call"]
        for block in blocks.values():
            last = ops[block.addresses[-1]]
            if last.instruction.name == "ret":
                block.successors += returns
            if "target" in last.fields:
                block.successors.append(last.fields["target"])
            if last.instruction.name not in ("exit", "jump", "ret", "trap", "call"):
                block.successors.append(after(block.addresses[-1]))
        return blocks

    def _propagate_constants(self) -> None:
        entries: dict[int, dict[int, KnownValue]] = {0: dict.fromkeys(range(REGISTER_COUNT), ("li", 0))}
        pending = {0}
        while pending:
            start = min(pending)
            pending.remove(start)
            known = entries[start]
            for address in self.blocks[start].addresses:
                self.known[address] = known
                known = _transfer_known_values(self.ops[address], known)
            for successor in self.blocks[start].successors:
                before = entries.get(successor)
                merged = known if before is None else {r: v for r, v in before.items() if known.get(r) == v}
                if merged != before:
                    entries[successor] = merged
                    pending.add(successor)
        self.blocks = {start: block for start, block in self.blocks.items() if start in entries}

    def get_literal(self, address: int, register: int) -> int | None:
        kind, value = self.known[address].get(register, ("", 0))
        return value & 0xFFFFFFFF if kind == "li" else None

    def get_read_registers(self, address: int) -> set[int]:
        """Returns the registers that an instruction reads from the state. The bounds of a variable need r31."""
        op = self.ops[address]
        registers = set(op.sources)
        if op.instruction.unit in (Unit.LOCAL, Unit.STREAM) or op.instruction.name in ("call", "ret"):
            registers.add(STACK_POINTER)
        return registers - self.known[address].keys()

    def _find_liveness(self) -> None:
        changed = True
        while changed:
            changed = False
            for start, block in reversed(self.blocks.items()):
                live = self.live_out[start] = _unite_sets(self.live.get(s, frozenset()) for s in block.successors)
                before = self.live.get(start)
                for address in reversed(block.addresses):
                    live = self.live[address] = live.difference(self.ops[address].results) | self.get_read_registers(
                        address
                    )
                changed |= live != before

    @cached_property
    def payload_sensitive_registers(self) -> dict[int, frozenset[int]]:
        """After each instruction, the registers in which a later one could tell one NaN from another."""
        at_start = dict.fromkeys(self.blocks, frozenset[int]())
        after: dict[int, frozenset[int]] = {}
        changed = True
        while changed:
            changed = False
            for start, block in reversed(self.blocks.items()):
                registers = _unite_sets(at_start[successor] for successor in block.successors)
                for address in reversed(block.addresses):
                    after[address] = registers
                    registers = _transfer_payload_uses(self.ops[address], registers)
                changed |= registers != at_start[start]
                at_start[start] = registers
        return after

    @cached_property
    def loop_depths(self) -> Counter[int]:
        """The loop depth of each instruction in a loop, by the targets of backward branches."""
        ends: dict[int, int] = {}
        for address, op in self.ops.items():
            if op.instruction.name != "call" and op.fields.get("target", address + 1) <= address:
                ends[op.fields["target"]] = address
        return Counter(address for address in self.known for start, end in ends.items() if start <= address <= end)

    def saves_on_edge(self, start: int, successor: int) -> bool:
        """Whether lanes save their registers on the edge from `start` to `successor`.

        They do so before a loop, which then saves only its own registers whenever it waits.
        """
        last = self.blocks[start].addresses[-1]
        is_break = self.ops[last].instruction.name in ("call", "ret", *_ENDS_BLOCK)
        return is_break or self.loop_depths[successor] > self.loop_depths[last]

    @cached_property
    def dirty_registers(self) -> dict[int, frozenset[int]]:
        """At the start of each block, the registers that may be newer than the state."""
        dirty_registers = dict.fromkeys(self.blocks, frozenset[int]())
        pending = set(self.blocks)
        while pending:
            start = pending.pop()
            block = self.blocks[start]
            at_end = dirty_registers[start].union(*(self.ops[address].results for address in block.addresses))
            for successor in block.successors:
                added = (at_end & self.live[successor]) - dirty_registers[successor]
                if added and not self.saves_on_edge(start, successor):
                    dirty_registers[successor] |= added
                    pending.add(successor)
        return dirty_registers

    @property
    def stored_registers(self) -> list[int]:
        return sorted(_unite_sets(self.live.values()))


def _unite_sets(sets: Iterable[frozenset[int]]) -> frozenset[int]:
    return frozenset[int]().union(*sets)


def _transfer_payload_uses(op: Op, after: frozenset[int]) -> frozenset[int]:
    before = after.difference(op.results)
    instruction = op.instruction
    ignores_payload = instruction.operation in _IGNORES_NAN_PAYLOAD and set(instruction.sources) in ({"f32"}, {"f64"})
    if ignores_payload or (instruction.name == "mov" and after.isdisjoint(op.results)):
        return before
    return before.union(op.sources)


def _transfer_known_values(op: Op, known: dict[int, KnownValue]) -> dict[int, KnownValue]:
    name = op.instruction.name
    written = set(op.results) - {ZERO_REGISTER}
    if name in ("call", "ret"):
        written.add(STACK_POINTER)
    if not written:
        return known
    value: KnownValue | None = None
    if name in ("li", "param", "segment") or (
        name == "special" and "thread" not in SPECIAL_REGISTERS[op.fields["which"]]
    ):
        value = name, next(iter(op.fields.values()))
    elif name == "mov":
        value = known.get(op.sources[0])
    after = {register: known_value for register, known_value in known.items() if register not in written}
    if value:
        after[op.results[0]] = value
    return after
