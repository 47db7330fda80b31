"""Index expressions, ranges and algebra against brute force, on random expressions of 4 bits and of wider types."""

import itertools
import random

import numpy as np
import pytest
from ir_models import PREDICATES, bind_arguments, list_boundary_values, parse_kernel, to_signed, trace_blocks
from xdsl.dialects.builtin import IntegerType, i1

from meshcc.compiler.analysis.assumptions import Assumptions
from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.indices import IndexAnalysis
from meshcc.compiler.analysis.linear import compute_initial_distance
from meshcc.compiler.analysis.ranges import compute_unsigned_range
from meshcc.compiler.analysis.threads import ThreadEvaluator
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import BINARY, get_bit_width
from meshcc.compiler.rewrite.expr_expansion import ExprExpander
from meshcc.compiler.rewrite.folding import fold_function
from meshcc.dialects import mesh
from meshcc.sim.mapping.values import Evaluator
from meshcc.sim.target.bounds import Bounds
from meshcc.sim.target.index_exprs import parse_index_expr

OPERATIONS = ["add", "add", "sub", *(name for name in BINARY if not name.startswith("f"))]
WIDTHS = [(4, 8), (8, 32), (32, 64), (64, 32)]  # of the parameters, and of the type to which values are cast
SEED_COUNT = 12


class RandomFunction:
    """Straight code over two parameters and the thread's index, and its values for several inputs."""

    def __init__(self, seed, widths):
        self.rng = random.Random(seed)
        self.widths = widths
        self.function = parse_kernel([f"i{widths[0]}"] * 2, "func.return")
        self.builder = Builder.before(cfg.get_terminator(self.function.body.first_block))
        self.values = [*self.function.args, self.builder.index("thread.x")]
        for _ in range(14):
            self.values.append(self._build_value())
        pairs = list(itertools.product(list_boundary_values(widths[0]), repeat=2))
        self.arguments = self.rng.sample(pairs, 48)
        self.threads = [index % 8 for index in range(len(self.arguments))]

    def _draw_operand(self, width, constant_probability=0.0):
        if self.rng.random() < constant_probability:
            bits = self.rng.choice((self.rng.choice(list_boundary_values(width)), self.rng.randint(-3, 9)))
            return self.builder.constant_from_bits(bits, IntegerType(width))
        return self.builder.resize(self.rng.choice(self.values), IntegerType(width), self.rng.random() < 0.5)

    def _build_value(self):
        width = self.rng.choice(self.widths)
        left = self._draw_operand(width, 0.1)
        right = self._draw_operand(width, 0.6)
        conditions = [value for value in self.values if value.type == i1]
        choice = self.rng.random()
        if choice < 0.3:
            return self.builder.compare(self.rng.choice(PREDICATES), left, right)
        if choice < 0.4 and conditions:
            return self.builder.select(self.rng.choice(conditions), left, right)
        if choice < 0.45 and conditions:
            return self.builder.binary(self.rng.choice(("and", "or", "xor")), *self.rng.choices(conditions, k=2))
        return self.builder.binary(self.rng.choice(OPERATIONS), left, right)

    def run(self):
        """The bits of all values, for each input."""
        inputs = zip(self.arguments, self.threads, strict=True)
        return [next(trace_blocks(self.function, row, thread))[1] for row, thread in inputs]

    def evaluate_expr(self, expr, indices, runs):
        symbols = bind_arguments(self.function, self.arguments) | {"thread.x": np.array(self.threads)}
        for name in expr.symbols - symbols.keys():
            origin = indices.origins[name]
            read = int if origin.type == i1 else lambda bits, origin=origin: to_signed(bits, get_bit_width(origin.type))
            symbols[name] = np.array([read(run[origin]) for run in runs])
        return np.broadcast_to(Evaluator(symbols)(expr), len(runs)).tolist()


def generate_functions(widths):
    return [RandomFunction(seed, widths) for seed in range(SEED_COUNT)]


@pytest.mark.parametrize("widths", WIDTHS, ids=str)
def test_index_expressions_equal_their_values_and_lie_within_their_bounds(widths):
    for seed, model in enumerate(generate_functions(widths)):
        indices = IndexAnalysis(model.function, ControlFlowGraph(model.function))
        runs = model.run()
        for value in model.values:
            width = get_bit_width(value.type)
            signed = [to_signed(run[value], width) for run in runs]
            unsigned = signed if width == 64 else [run[value] for run in runs]
            for expr, expected in ((indices.get_signed(value), signed), (indices.get_unsigned(value), unsigned)):
                assert model.evaluate_expr(expr, indices, runs) == expected, (seed, str(expr))
                low, high = indices.logic.bounds(expr)
                assert low <= min(expected) and max(expected) <= high, (seed, str(expr))


@pytest.mark.parametrize("widths", WIDTHS, ids=str)
def test_ranges_distances_and_thread_values_hold_for_every_input(widths):
    for seed, model in enumerate(generate_functions(widths)):
        runs = model.run()
        thread_values = ThreadEvaluator((8, 1, 1))
        for value in model.values:
            low, high = compute_unsigned_range(value)
            assert all(low <= run[value] <= high for run in runs), seed
            if (numbers := thread_values(value)) is not None:
                assert numbers.tolist() == [to_signed(run[value], get_bit_width(value.type)) for run in runs[:8]], seed
        for start, end in itertools.combinations(model.values, 2):
            if start.type == end.type and (distance := compute_initial_distance(start, end, {})) is not None:
                assert {to_signed(run[end] - run[start], get_bit_width(end.type)) for run in runs} == {distance}, seed


@pytest.mark.parametrize("widths", WIDTHS, ids=str)
def test_an_assumption_implies_only_what_holds(widths):
    for seed, model in enumerate(generate_functions(widths)):
        indices = IndexAnalysis(model.function, ControlFlowGraph(model.function))
        runs = model.run()
        conditions = {value: indices.get_unsigned(value) for value in model.values if value.type == i1}
        nothing = Assumptions(indices.logic.bounds)
        for premise, outcome in itertools.product(conditions, (False, True)):
            is_open = nothing.evaluate(conditions[premise]) is None
            assumed = nothing.assume(conditions[premise], outcome) if is_open else nothing
            for conclusion, expr in conditions.items():
                if (implied := assumed.evaluate(expr)) is not None:
                    assert all(run[conclusion] == implied for run in runs if run[premise] == outcome), seed


@pytest.mark.parametrize("widths", WIDTHS, ids=str)
def test_code_built_from_an_index_expression_gives_its_low_word(widths):
    for seed, model in enumerate(generate_functions(widths)):
        indices = IndexAnalysis(model.function, ControlFlowGraph(model.function))
        builder = ExprExpander(indices)
        exprs = {value: indices.get_signed(value) for value in model.values}
        built = {
            value: builder.build_value(model.builder, expr) for value, expr in exprs.items() if builder.can_build(expr)
        }
        assert built
        for run, (value, copy) in itertools.product(model.run(), built.items()):
            assert run[copy] == to_signed(run[value], get_bit_width(value.type)) % (1 << 32), (seed, str(exprs[value]))


@pytest.mark.parametrize("widths", WIDTHS, ids=str)
def test_folding_keeps_every_value(widths):
    for seed, model in enumerate(generate_functions(widths)):
        expected = [[run[value] for value in model.values] for run in model.run()]
        uses = [
            model.builder.insert(mesh.StoreOp(value, value, mesh.Space.LOCAL)) for value in model.values
        ]  # they are never executed
        fold_function(model.function)
        assert [[run[use.value] for use in uses] for run in model.run()] == expected, seed


def test_a_remainder_by_zero_can_be_the_minimum_integer():
    assert Bounds({})(parse_index_expr("rem(arg0, 0)")).low == -1 << 63
