"""The feedforward network (Definition 3.1) and its adjoint.

`units` holds every layer's values, one after the other, starting with the features; `d_units`
mirrors it. Throughout the rollout, `d_x` is the derivative of the loss with respect to `x`.
"""

import math

from outpace.rollout.jit import stage
from outpace.rollout.lanes import Lanes, exp2, filled, maximum, minimum
from outpace.rollout.rows import Rows, accumulate, skip

LOG2_E = math.log2(math.e)

# Far past where a sigmoid rounds to 0 or 1, and short of the denormal numbers, which are slow.
POWER_LIMIT = 60.0


@stage
def logistic(power: Lanes) -> Lanes:
    """1 / (1 + 2^power), which is sigmoid(x) at power = -x log2(e)."""
    return 1.0 / (1.0 + exp2(minimum(maximum(power, -POWER_LIMIT), POWER_LIMIT)))


@stage
def tanh(value: Lanes) -> Lanes:
    """2 sigmoid(2x) - 1: the paper's hidden unit, centred because it then trains faster."""
    return 2.0 * logistic(value * (-2.0 * LOG2_E)) - 1.0


@stage
def dense(matrix: Rows, inputs: Rows, width: int, outputs: Rows, height: int) -> None:
    for output in range(height):
        row = skip(matrix, output * (width + 1))
        total = filled(inputs, row[width])
        for index in range(width):
            total += row[index] * inputs[index]
        outputs[output] = total


@stage
def dense_adjoint(
    matrix: Rows,
    d_matrix: Rows,
    inputs: Rows,
    d_inputs: Rows,
    width: int,
    d_outputs: Rows,
    height: int,
) -> None:
    for index in range(width):
        total = filled(inputs, 0.0)
        for output in range(height):
            total += matrix[output * (width + 1) + index] * d_outputs[output]
        d_inputs[index] = total
    for output in range(height):
        d_row, d_output = skip(d_matrix, output * (width + 1)), d_outputs[output]
        for index in range(width):
            accumulate(d_row, index, d_output, inputs[index])
        accumulate(d_row, width, d_output, 1.0)


@stage
def feed_forward(parameters: Rows, sizes: Rows, depth: int, units: Rows) -> None:
    """Equation 3.3, through `depth` layers of which the last is linear."""
    for layer in range(depth):
        width, height = sizes[layer], sizes[layer + 1]
        outputs = skip(units, width)
        dense(parameters, units, width, outputs, height)
        if layer < depth - 1:
            for output in range(height):
                outputs[output] = tanh(outputs[output])
        parameters, units = skip(parameters, height * (width + 1)), outputs


@stage
def feed_forward_adjoint(
    parameters: Rows, d_parameters: Rows, sizes: Rows, depth: int, units: Rows, d_units: Rows
) -> None:
    """Takes the outputs' rows of `d_units` back to the features', and adds to `d_parameters`."""
    entry, unit = 0, 0
    for layer in range(depth):
        entry += sizes[layer + 1] * (sizes[layer] + 1)
        unit += sizes[layer]
    for layer in range(depth - 1, -1, -1):
        width, height = sizes[layer], sizes[layer + 1]
        entry -= height * (width + 1)
        unit -= width
        inputs, d_inputs = skip(units, unit), skip(d_units, unit)
        matrix, d_matrix = skip(parameters, entry), skip(d_parameters, entry)
        dense_adjoint(matrix, d_matrix, inputs, d_inputs, width, skip(d_inputs, width), height)
        if layer > 0:
            for index in range(width):
                d_inputs[index] *= 1.0 - inputs[index] * inputs[index]
