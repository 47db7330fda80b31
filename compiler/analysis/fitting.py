"""Finds the linear form behind a table of numbers."""

import numpy as np

from meshcc.sim.mapping.values import Int64Array

_SAMPLES = 4099  # a prime, so that the sample does not fall in step with the rows


def fit_linear_form(inputs: Int64Array, outputs: Int64Array) -> tuple[int, list[int]] | None:
    """The constant, and the factor of each column, that give every output from its row of inputs.

    A least-squares fit on a sample proposes the factors, and every row then checks them.
    """
    input_deltas: Int64Array = inputs - inputs[0]
    output_deltas: Int64Array = outputs - outputs[0]
    sample = np.arange(min(len(outputs), _SAMPLES)) * _SAMPLES**2 % len(outputs)
    solution, *_ = np.linalg.lstsq(input_deltas[sample], output_deltas[sample], rcond=None)
    factors = np.rint(solution).astype(np.int64)
    if (input_deltas @ factors != output_deltas).any():
        return None
    return int(outputs[0] - inputs[0] @ factors), factors.tolist()
