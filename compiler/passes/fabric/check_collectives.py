"""Rejects a collective whose arguments provably differ within its axis. Under `--check`, tests the rest at run time."""

from xdsl.dialects import func
from xdsl.ir import SSAValue

from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.indices import IndexAnalysis, compute_thread_strides
from meshcc.compiler.analysis.uniformity import AXIS_DIRECTIONS, UniformityAnalysis, X, Y, Z
from meshcc.compiler.diagnostics import CompileError, get_location
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder, ValueOrInt
from meshcc.compiler.passes.fabric.collectives.arguments import get_constant_arguments
from meshcc.compiler.passes.fabric.collectives.dynamic import emit_uniformity_check
from meshcc.compiler.passes.fabric.collectives.messages import PLANE, Messenger
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.dialects import mesh
from meshcc.sim.target.placement import Shape
lazy from meshcc.compiler.analysis.threads import ThreadEvaluator  # NumPy is slow to load

_SAMPLE_SHAPE = (4, 3, 1)  # stands in for the shape of a generic variant
_AXIS_NAMES = {mesh.ROW: "row", mesh.COLUMN: "column", mesh.BLOCK: "block", PLANE: "plane", None: "axis"}
_DIRECTIONS = AXIS_DIRECTIONS | {PLANE: X | Y}


def _find_minimal_axis(op: mesh.CommunicationOp) -> int | None:
    """Returns an axis within which the arguments must be uniform, whatever their values. None is the row or
    the column.
    """
    constants = get_constant_arguments(op)
    if "axis" in op.UNIFORM_OPERANDS:
        axis = constants.get("axis")
        return axis if axis in AXIS_DIRECTIONS else None
    if "dx" not in op.UNIFORM_OPERANDS:
        return PLANE
    match constants.get("dx"), constants.get("dy"):
        case None, None:
            return None
        case _, 0:
            return mesh.ROW
        case (0 | None, _) | (_, None):
            return mesh.COLUMN
        case _:
            return PLANE


def _build_run_time_axis(builder: Builder, op: mesh.CommunicationOp) -> ValueOrInt:
    operands = op.uniform_operands
    if "axis" in operands:
        return operands["axis"]
    if "dx" not in operands:
        return PLANE
    stays_in_column = builder.compare("eq", operands["dx"], 0)
    stays_in_row = builder.compare("eq", operands["dy"], 0)
    return builder.select(stays_in_row, mesh.ROW, builder.select(stays_in_column, mesh.COLUMN, PLANE))


class _UniformArgumentChecker:
    def __init__(self, function: func.FuncOp, shape: Shape) -> None:
        self.shape = shape
        self.graph = ControlFlowGraph(function)
        self.uniformity = UniformityAnalysis(function, self.graph)
        self.indices = IndexAnalysis(function, self.graph)

    def is_proved_uniform(self, op: mesh.CommunicationOp) -> bool:
        return not self.uniformity.get_control_divergence(op) and not any(
            map(self.uniformity.get_divergence, op.uniform_operands.values())
        )

    def reject_if_divergent(self, op: mesh.CommunicationOp) -> None:
        axis = _find_minimal_axis(op)
        possible_directions = [X, Y] if axis is None else [_DIRECTIONS[axis]]
        for name, value in op.uniform_operands.items():
            if all(self._is_provably_divergent(op, value, directions) for directions in possible_directions):
                rule = f"'{name}' of {op.call_name} must be the same on every thread of the {_AXIS_NAMES[axis]}"
                raise CompileError(get_location(op), f"{rule}, and it differs")

    def _is_provably_divergent(self, op: mesh.CommunicationOp, value: SSAValue, directions: int) -> bool:
        """Whether `value` certainly differs along one of `directions`."""
        if (
            not self.uniformity.get_divergence(value) & directions
            or self.uniformity.get_control_divergence(op) & directions
        ):
            return False
        axes = [axis for axis, direction in enumerate((X, Y, Z)) if directions & direction and self.shape[axis] > 1]
        if (values := ThreadEvaluator(self.shape)(value)) is not None:
            by_xyz = values.reshape(self.shape, order="F")
            return any((by_xyz.min(axis) != by_xyz.max(axis)).any() for axis in axes)
        steps = compute_thread_strides(self.indices(value))
        return steps is not None and any(steps[axis] for axis in axes)


def _insert_run_time_check(op: mesh.CommunicationOp) -> None:
    builder = Builder.before(op)
    messenger = Messenger(builder)
    emit_uniformity_check(messenger, _build_run_time_axis(builder, op), op.uniform_operands, op.call_name)
    op.agreed = mesh.UNIT


def _check_function(function: func.FuncOp, shape: Shape) -> None:
    collectives = [op for op in cfg.list_operations(function, mesh.CommunicationOp) if op.UNIFORM_OPERANDS]
    if not collectives:
        return
    checker = _UniformArgumentChecker(function, shape)
    for op in collectives:
        checker.reject_if_divergent(op)
    if cfg.is_checked(function):
        unproved = [op for op in collectives if not (op.agreed or checker.is_proved_uniform(op))]
        for op in unproved:
            _insert_run_time_check(op)


class CheckCollectives(VariantPass):
    name = "check-collectives"

    def run_on(self, variant: mesh.VariantOp) -> None:
        if variant.keeps_shape:  # only then does it call <mesh.h>
            for function in cfg.list_functions(variant):
                _check_function(function, variant.shape or _SAMPLE_SHAPE)
