"""Alias facts against brute force: random pointers through offsets, selects and block arguments, for every input."""

import itertools
import random

from ir_models import parse_kernel, to_signed, trace_blocks

from meshcc.compiler.analysis.pointers import AliasAnalysis, get_access_size, split_constant_offset
from meshcc.compiler.ir import cfg
from meshcc.dialects import mesh

DECLARATIONS = """mesh.shared @s <size = 64, align = 8, name = "s">
mesh.shared @t <size = 64, align = 8, name = "t">
mesh.global <name = "g", size = 64>"""
VARIABLES = """%s = mesh.address @s
%t = mesh.address @t
%g = mesh.address @g
%a = mesh.alloca <size = 64, align = 8>
%b = mesh.alloca <size = 64, align = 8>"""
# For each set of facts, the objects into which the two pointer parameters can point.
LAUNCHES = {
    "": [("x", "y"), ("x", "x"), ("g", "x")],
    "facts <buffers = [[0, 0], [8, 1]]>": [("x", "y")],
    "facts <buffers = [[0, 0], [8, 0]]>": [("x", "x")],
}
OBJECTS = "xystgab"
SPACES = {"x": "global", "y": "global", "g": "global", "s": "shared", "t": "shared", "a": "local", "b": "local"}


def draw_body(rng):
    """`%p2` and `%p3` are conditions, and `%p4` is a variable offset."""
    pointers = ["%p0", "%p1", "%s", "%t", "%g", "%a", "%b"]
    lines = [VARIABLES]
    for index in range(10):
        name = f"%q{index}"
        first, second = (rng.choice(pointers[rng.choice((0, -3)) :]) for _ in range(2))
        condition = rng.choice(("%p2", "%p3"))
        constant_offset = f"%c{index} = arith.constant {rng.randint(-3, 9)} : i32\n{name} = mesh.offset {first}, %c{index} : i32"  # fmt: skip
        choices = (
            constant_offset,
            constant_offset,
            f"{name} = mesh.offset {first}, %p4 : i32",
            f"{name} = arith.select {condition}, {first}, {second} : !mesh.ptr",
            f"cf.cond_br {condition}, ^b{index}({first} : !mesh.ptr), ^b{index}({second} : !mesh.ptr)\n^b{index}({name}: !mesh.ptr):",
            f"%n{index} = mesh.to_int {first}\n{name} = mesh.to_ptr %n{index}",
        )
        lines.append(rng.choice(choices))
        pointers.append(name)
    for index, pointer in enumerate(pointers):
        lines.append(f"%v{index} = mesh.load generic {pointer} : {rng.choice(('i8', 'i16', 'i32', 'i64'))}")
    return "\n".join([*lines, "func.return"])


def get_address(name):
    return (OBJECTS.index(name) + 1) << 32


def evaluate_pointer(op, values):
    """Gives whether `op` is an operation on memory or pointers."""
    match op:
        case mesh.AddressOp():
            values[op.result] = get_address(op.symbol_name)
        case mesh.AllocaOp():
            values[op.result] = get_address(op.result.name_hint)
        case mesh.OffsetOp():
            values[op.result] = values[op.base] + to_signed(values[op.bytes], 32)
        case mesh.ToIntOp() | mesh.ToPointerOp():
            values[op.result] = values[op.operands[0]]
        case _:
            return isinstance(op, mesh.LoadOp)
    return True


def test_alias_results_hold_in_every_execution():
    disjoint_count = 0
    for seed, (facts, launches) in itertools.product(range(12), LAUNCHES.items()):
        types = ["!mesh.ptr", "!mesh.ptr", "i1", "i1", "i32"]
        function = parse_kernel(types, draw_body(random.Random(seed)), DECLARATIONS, facts)
        pointers = AliasAnalysis(function)
        loads = cfg.list_operations(function, mesh.LoadOp)
        disjoint = [pair for pair in itertools.permutations(loads, 2) if not pointers.may_alias(*pair)]
        disjoint_count += len(disjoint)
        for objects, *scalars in itertools.product(launches, (0, 1), (0, 1), (0, 3)):
            arguments = [*map(get_address, objects), *scalars]
            *_, (_, values) = trace_blocks(function, arguments, evaluate_other=evaluate_pointer)
            for first, second in disjoint:
                distance = values[first.pointer] - values[second.pointer]
                assert not -get_access_size(first) < distance < get_access_size(second), (seed, facts)
            for load in loads:
                address = values[load.pointer]
                name = OBJECTS[round(address / (1 << 32)) - 1]
                base, constant = split_constant_offset(load.pointer)
                assert values[base] + constant == address
                assert pointers.get_space(load.pointer).value in ("generic", SPACES[name]), (seed, facts)
                if pointers.cannot_fault(load):
                    offset = address - get_address(name)
                    assert 0 <= offset <= 64 - get_access_size(load) and offset % get_access_size(load) == 0, (
                        seed,
                        facts,
                    )
    assert disjoint_count > 1000
